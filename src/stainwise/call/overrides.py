"""A user's gates and labels, checked against one sample."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from stainwise.errors import InputError
from stainwise.io.columns import CELL_ID
from stainwise.io.gates import read_gates
from stainwise.io.labels import read_labels
from stainwise.names import match_name, same_sample, with_near_matches
from stainwise.progress import log


class Overrides:
    """Reading them is quick, so that a fault shows before any heavy work."""

    def __init__(self, sample: str, markers: Sequence[str], gates: Path | None, labels: Path | None) -> None:
        self.gates = read_gates(gates, sample, markers) if gates else {}
        self._path = labels
        self._labels = labels_of_sample(labels, sample, markers) if labels else None

    def labels(self, ids: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each labelled marker, the rows of its cells among `ids`, and whether each is positive."""
        if self._labels is None:
            return {}
        rows = pd.Index(ids).get_indexer(self._labels[CELL_ID])
        if (rows < 0).any():
            raise InputError(
                f"{self._path} labels cell {self._labels[CELL_ID][rows < 0].iloc[0]}, which this sample does not have; "
                "give the labels that were made on this mask"
            )
        groups = self._labels.assign(row=rows).groupby("marker")
        return {str(name): (group["row"].to_numpy(), group["positive"].to_numpy()) for name, group in groups}


def labels_of_sample(path: Path, sample: str, markers: Sequence[str]) -> pd.DataFrame:
    """The labels for this sample or for no sample in particular, under the sample's own marker names."""
    labels = read_labels(path)
    samples = set(labels["sample"])
    labels = labels[labels["sample"].isin([name for name in samples if not name or same_sample(name, sample)])]
    if labels.empty:
        log.warning("Note: %s has no labels for sample %s", path, with_near_matches(sample, samples))
    names = {name: match_name(name, markers) for name in labels["marker"].unique()}
    if unknown := [with_near_matches(name, markers) for name, found in names.items() if found is None]:
        raise InputError(f"{path} has labels for unknown markers: {', '.join(unknown)}; correct or remove them")
    return labels.assign(marker=labels["marker"].map(names))
