"""The few numbers that are kept of each sample, and the cohort's tables made from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.io import anatomy
from stainwise.io.results import NOT_ASSESSABLE, PRESENT
from stainwise.names import match_name
from stainwise.phenotype.rules import LIKELY, UNKNOWN

NOT_IN_PANEL = "not in panel"


@dataclass(frozen=True)
class Summary:
    """`markers` is indexed by the cohort's names for them."""

    name: str
    cells: int
    markers: pd.DataFrame
    types: dict[str, int]
    regions: pd.DataFrame


def cohort_names(markers: Sequence[str], known: Sequence[str]) -> list[str]:
    """Ki-67 here is Ki67 in an earlier sample, unless this sample has both."""
    names: list[str] = []
    for marker in markers:
        names.append(match_name(marker, [n for n in known if n == marker or n not in (*markers, *names)]) or marker)
    return names


def respell_types(cells: AnnData, spellings: dict[str, str]) -> AnnData:
    """Macrophage here is macrophage in an earlier sample. `spellings` learns the names that are new."""
    tree = cells.uns.get("phenotype_tree")
    if "phenotype" in cells.obs:
        types = cells.obs["phenotype"].astype("category")
        names = list(dict.fromkeys([*types.cat.categories, *([] if tree is None else tree["name"])]))
        spelt = {name: spellings.setdefault(str(name).casefold(), name) for name in names}
        if len(set(spelt.values())) == len(spelt):
            cells.obs["phenotype"] = types.cat.rename_categories(spelt)
            if tree is not None:
                tree["name"] = tree["name"].map(spelt)
    return cells


def summarise(cells: AnnData, names: Sequence[str]) -> Summary:
    positive = np.ascontiguousarray((np.asarray(cells.X) > 0.5).T)
    means = None if cells.raw is None else np.asarray(cells.raw.X)
    facts = cells.var.astype(object)
    markers = pd.DataFrame(
        {
            "status": facts["status"].to_numpy() if "status" in facts else PRESENT,
            "is_marker": facts["source"].to_numpy() != "name" if "source" in facts else True,
            "share": positive.sum(axis=1) / max(cells.n_obs, 1),
            "brightness": [
                np.median(means[rows, column]) if means is not None and rows.sum() >= 10 else np.nan
                for column, rows in enumerate(positive)
            ],
        },
        list(names),
    )
    markers["share"] = markers["share"].where(markers["status"] != NOT_ASSESSABLE)
    return Summary(cells.uns["stainwise"]["sample"], cells.n_obs, markers, _types(cells), _regions(cells))


def _types(cells: AnnData) -> dict[str, int]:
    """A count for every type that the sample's rules could have given."""
    if "phenotype" not in cells.obs or not cells.n_obs:
        return {}
    rules = cells.uns["phenotype_tree"]["name"] if "phenotype_tree" in cells.uns else []
    possible = [UNKNOWN, *rules, *(LIKELY + name for name in rules)]
    return dict.fromkeys(possible, 0) | {str(name): n for name, n in cells.obs["phenotype"].value_counts().items()}


def _regions(cells: AnnData) -> pd.DataFrame:
    """A row for each kind of region, with its cells by type."""
    if anatomy.stored_source(cells) is None or (table := anatomy.stored_structures(cells)).empty:
        return pd.DataFrame()
    totals = {name: (name, "sum") for name in ("Area", "cells", "unexpected_cells")}
    kinds = table.groupby("region").agg(term_id=("term_id", "first"), structures=("Area", "size"), **totals).round(1)
    kinds["cells_per_megapixel"] = (1e6 * kinds["cells"] / kinds["Area"]).round(1)
    if "phenotype" not in cells.obs:
        return kinds
    labels, types = pd.Categorical(cells.obs["region"], kinds.index), pd.Categorical(cells.obs["phenotype"])
    counts = anatomy.count_types(labels.codes, len(kinds), types)
    by_type = pd.DataFrame(counts, kinds.index, types.categories.map(str))
    return kinds.join(by_type.reindex(columns=list(_types(cells)), fill_value=0).add_prefix("cells: "))


@dataclass(frozen=True)
class Tables:
    """All but `regions` have a row for each sample. A gap is something that the sample could not show."""

    cells: pd.Series
    status: pd.DataFrame
    shares: pd.DataFrame
    brightness: pd.DataFrame
    types: pd.DataFrame
    regions: pd.DataFrame


def tabulate(summaries: Sequence[Summary]) -> Tables:
    names = pd.Index([summary.name for summary in summaries], dtype=object)

    def by_marker(column: str) -> pd.DataFrame:
        return pd.DataFrame(
            [each.markers.loc[each.markers["is_marker"], column].to_dict() for each in summaries], names
        )

    types = pd.DataFrame([each.types for each in summaries], names, dtype=float)
    totals = types.sum().sort_values(ascending=False, kind="stable")
    regions = [each.regions.reset_index().assign(sample=each.name) for each in summaries if len(each.regions)]
    unseen = [f"cells: {name}" for name in totals.index[totals == 0]]
    by_region = (
        pd.concat(regions, ignore_index=True)
        if regions
        else pd.DataFrame(columns=["region", "Area", "cells", "sample"])
    )
    return Tables(
        pd.Series([summary.cells for summary in summaries], names),
        by_marker("status").fillna(NOT_IN_PANEL),
        by_marker("share"),
        by_marker("brightness"),
        types[totals.index[totals > 0]],
        by_region.drop(columns=unseen, errors="ignore"),
    )
