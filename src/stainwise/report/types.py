"""The cell types of a sample: their tree, their maps and the markers that they carry."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.palette import OTHER, POSITIVE, type_colors
from stainwise.phenotype.rules import UNKNOWN
from stainwise.report.attention import anchor
from stainwise.report.maps import CellMap
from stainwise.report.pictures import picture

_MOST_MAPS, _MOST_ROWS = 24, 100


def type_section(
    cells: AnnData, types: pd.Categorical, calls: np.ndarray, large: CellMap | None, small: CellMap | None
) -> dict[str, Any]:
    """`calls` is markers by cells."""
    colors, counts = type_colors(types), types.value_counts()
    seen = counts[counts > 0].sort_values(ascending=False, kind="stable")
    words = type_wording(cells, types)
    section = {
        "count": len(seen.drop(UNKNOWN, errors="ignore")),
        "tree": _tree(cells, counts),
        "legend": [(words[name], colors[name], count) for name, count in seen.items() if colors[name] != OTHER],
        "others": sum(count for name, count in seen.items() if colors[name] == OTHER),
        "map": large and picture(large.draw(types.codes, [colors[name] for name in types.categories])),
        "maps": [
            (words[name], count, picture(small.highlight(np.asarray(types == name), POSITIVE)))
            for name, count in seen.head(_MOST_MAPS).items()
            if small
        ],
    }
    return section | _heat_map(cells.var, types, calls, counts[counts.index.isin(seen.index[:_MOST_ROWS])], words)


def type_wording(cells: AnnData, types: pd.Categorical) -> dict[str, str]:
    """Ten cells named "T cell" beside hundreds of CD4 T cells are those with no subtype, not all T cells."""
    tree = cells.uns.get("phenotype_tree")
    divided = set() if tree is None else set(tree.loc[tree["cells"] > 0, "parent"])
    return {name: f"{name} (no subtype)" if name in divided else str(name) for name in types.categories}


def _tree(cells: AnnData, counts: pd.Series) -> list[dict[str, Any]]:
    """A branch with no cells is shown by its first rule alone."""
    rows, skipped_below = [], np.inf
    for rule in cells.uns.get("phenotype_tree", pd.DataFrame()).to_dict("records"):
        if rule["depth"] <= skipped_below:
            rows.append(rule)
            skipped_below = np.inf if rule["cells"] else rule["depth"]
    if not rows:
        rows = [
            {"depth": 0, "name": name, "conditions": "", "cells": count, "likely": 0}
            for name, count in counts.items()
            if name != UNKNOWN
        ]
    unknown = {"depth": 0, "name": UNKNOWN, "conditions": "no rule met", "cells": counts.get(UNKNOWN, 0), "likely": 0}
    return [*rows, unknown]


def _heat_map(
    var: pd.DataFrame, types: pd.Categorical, calls: np.ndarray, counts: pd.Series, words: dict[str, str]
) -> dict[str, Any]:
    """Markers are in the order of the types that they mark most, so the pattern runs down the diagonal."""
    columns, codes = np.flatnonzero(calls.any(axis=1)), types.codes.astype(np.intp)
    if not len(columns):
        return {"heat_markers": [], "heat_rows": []}
    positive = np.array([np.bincount(codes[calls[column]], minlength=len(types.categories)) for column in columns])
    shares = positive[:, types.categories.get_indexer(counts.index)] / counts.to_numpy()
    # A type of a few cells is all positive for many markers by chance.
    weighed = shares * (counts / (counts + 10)).to_numpy()
    order = np.lexsort((-weighed.max(axis=1), weighed.argmax(axis=1)))
    return {
        "heat_markers": [(var.index[column], anchor(column)) for column in columns[order]],
        "heat_rows": list(zip(counts.index.map(words), counts, shares[order].T, strict=True)),
    }
