"""The calls of every marker in a sample, as the AnnData that later stages add to."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise import __version__
from stainwise.call.marker import Labels, MarkerCalls, call_marker, no_calls
from stainwise.channels import why_not_a_marker
from stainwise.io.columns import CELL_ID
from stainwise.io.lut import Lut
from stainwise.io.results import FORMAT_VERSION
from stainwise.io.table import CellTable
from stainwise.memory import give_back_memory
from stainwise.parallel import map_ordered
from stainwise.progress import track

_RESULT_COLUMNS = ("phenotype", "phenotype_rule", "region", "imageid")


def call_cells(
    table: CellTable,
    sample: str,
    lut: Lut,
    *,
    gates: Mapping[str, float] | None = None,
    labels: Mapping[str, Labels] | None = None,
    threads: int | None = None,
) -> AnnData:
    gates, labels = gates or {}, labels or {}

    def call(column: int) -> MarkerCalls:
        name = table.markers[column]
        scores = None if table.scores is None else table.scores[:, column]
        if scores is not None and len(scores) and np.isnan(scores).all():
            scores = None
        if name not in gates and name not in labels and (reason := why_not_a_marker(name, lut)):
            return no_calls(len(table.ids), reason, "name")
        return call_marker(table.means[:, column], scores, gate=gates.get(name), labels=labels.get(name))

    values, probability = np.empty_like(table.means), np.empty_like(table.means)
    evidence = []
    columns = range(len(table.markers))
    for column, calls in enumerate(track(map_ordered(call, columns, threads), "Calling markers", len(columns))):
        values[:, column], probability[:, column] = calls.values, calls.probability
        evidence.append(_evidence(calls))

    give_back_memory()
    var = pd.DataFrame(evidence, index=table.markers)
    layers = {"probability": probability, "call": values > 0.5}
    if table.scores is not None:
        layers["score"] = table.scores
    obs = _obs(table, sample)
    located = {"X_centroid", "Y_centroid"} <= set(obs)
    cells = AnnData(
        values,
        obs=obs,
        var=var,
        layers=layers,
        obsm={"spatial": obs[["X_centroid", "Y_centroid"]].to_numpy(float)} if located else {},
        raw={"X": table.means, "var": pd.DataFrame(index=var.index)},
        uns={
            "stainwise": {"format_version": FORMAT_VERSION, "version": __version__, "sample": sample},
            "all_markers": list(table.markers),  # where scimap looks
        },
    )
    # Checking that the names are unique left a hash table on the index, as large as a whole slide's values.
    cells.obs.index = pd.Index(cells.obs.index.to_numpy(), dtype=object, copy=False)
    return cells


def _evidence(calls: MarkerCalls) -> dict[str, object]:
    positive, count = calls.values > 0.5, max(len(calls.values), 1)
    return {
        "status": calls.verdict.status,
        "positive_fraction": round(positive.sum() / count, 8),
        "positive_cells": positive.sum(),
        "gate": round(calls.gate, 4),
        "source": calls.source,
        "confident_cells": calls.verdict.confident_cells,
        "doubtful_fraction": round((np.abs(calls.probability - 0.5) < 0.3).sum() / count, 4),
        "reason": calls.verdict.reason,
    }


def _obs(table: CellTable, sample: str) -> pd.DataFrame:
    """A table's own column is kept under another name where a result will take its name."""
    obs = table.obs.rename(columns={name: f"table_{name}" for name in _RESULT_COLUMNS})
    obs.insert(0, CELL_ID, table.ids)
    obs["imageid"] = pd.Categorical.from_codes(np.zeros(len(obs), np.int8), [sample])
    obs.index = pd.Index([f"{sample}_{cell}" for cell in table.ids.tolist()], dtype=object)
    return obs
