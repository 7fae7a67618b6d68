"""CSPOT's score table, and results in the form that CSPOT leaves them."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_paths
from stainwise.io.columns import CELL_ID
from stainwise.io.csv_out import write_csv
from stainwise.io.results import write_h5ad
from stainwise.io.table import read_table


def read_cspot_scores(path: Path) -> pd.DataFrame:
    """Indexed by CellID, which CSPOT calls `label`, with a column per marker."""
    table = read_table(path)
    if (table.means < 0).any() or (table.means > 1).any():
        raise InputError(f"{path} has values outside 0 to 1, so they are not scores; give the CSV in CSPOT/csScore")
    return pd.DataFrame(table.means, table.ids, table.markers)


def export_paths(out: Path, sample: str) -> list[Path]:
    return [out / f"{sample}_{end}" for end in ("cspot.h5ad", "cspot.csv", "cspotOutput.csv", "csScore.csv")]


def write_cspot_results(cells: AnnData, paths: list[Path]) -> None:
    """`cells` has CSPOT's keys; `paths` are from `export_paths`."""
    ids = cells.obs[[CELL_ID]]
    values = pd.DataFrame(np.asarray(cells.X), cells.obs_names, cells.var_names)
    tables = [[values, cells.obs.drop(columns=CELL_ID)], [cells.uns["cspotOutput"]], [cells.uns["csScore"]]]
    with atomic_paths(*paths) as (h5ad, *csvs):
        write_h5ad(h5ad, cells)
        for path, parts in zip(csvs, tables, strict=True):
            write_csv(path, pd.concat([ids, *parts], axis=1))
