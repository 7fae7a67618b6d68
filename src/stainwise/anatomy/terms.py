"""The ontology's cell type behind each phenotype, whatever the user calls it."""

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.io.lut import CellType, Lut
from stainwise.phenotype.assign import assign_phenotypes
from stainwise.phenotype.derive import default_workflow
from stainwise.phenotype.rules import LIKELY, REST, UNKNOWN

_JUDGED_CELLS = 500
_AGREEMENT = 2 / 3


def cell_terms(cells: AnnData, types: pd.Categorical, lut: Lut) -> list[CellType | None]:
    """By its name; else by the markers that its cells carry, as for `ECAD+`; else by its nearest known ancestor."""
    terms = {name: lut.cell_type(str(name)) for name in types.categories}
    if unknown := [name for name, term in terms.items() if term is None and name != UNKNOWN]:
        markers, tree = list(cells.var_names), cells.uns.get("phenotype_tree")
        workflow = default_workflow(lut, markers)
        for name in unknown:
            rows = np.flatnonzero(types == name)
            values = np.asarray(cells.X)[rows[:: len(rows) // _JUDGED_CELLS + 1]]
            agreed = _agreed(assign_phenotypes(values, markers, workflow).phenotype, lut) if workflow else None
            terms[name] = agreed or (None if tree is None else _ancestor(name, tree, lut))
    return list(terms.values())


def _agreed(derived: pd.Categorical, lut: Lut) -> CellType | None:
    """The most specific type that most of the cells are of."""
    votes: dict[str, int] = {}
    for name, count in derived.value_counts().items():
        if cell := lut.cell_type(str(name)):
            votes |= {label: votes.get(label, 0) + count for label in (cell.label, *cell.parents)}
    agreed = [
        lut.cell_types[label] for label in votes if label in lut.cell_types and votes[label] > _AGREEMENT * len(derived)
    ]
    return max(agreed, key=lambda cell: len(cell.parents), default=None)


def _ancestor(name: str, tree: pd.DataFrame, lut: Lut) -> CellType | None:
    parents = dict(zip(tree["name"][::-1], tree["parent"][::-1], strict=True))
    while name := parents.pop(name.removeprefix(LIKELY), "").removesuffix(REST):
        if found := lut.cell_type(name):
            return found
    return None
