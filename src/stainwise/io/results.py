"""A sample's results: an AnnData in memory, and ID.h5ad, ID_cells.csv and ID_markers.csv on disk."""

from functools import partial
from operator import call
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_paths
from stainwise.io.columns import CELL_ID
from stainwise.io.csv_out import write_csv
from stainwise.io.hdf5 import new_hdf5
from stainwise.parallel import map_ordered

FORMAT_VERSION = 1
PRESENT, ABSENT, NOT_ASSESSABLE = "present", "absent", "not assessable"


def result_paths(out: Path, sample: str) -> list[Path]:
    return [out / f"{sample}{ending}" for ending in (".h5ad", "_cells.csv", "_markers.csv")]


def write_results(cells: AnnData, out: Path, threads: int | None = 1) -> None:
    columns = {CELL_ID: cells.obs[CELL_ID].to_numpy(), **dict(zip(cells.var_names, np.asarray(cells.X).T, strict=True))}
    columns |= {name: values.array for name, values in cells.obs.items() if name not in columns}
    with atomic_paths(*result_paths(out, cells.uns["stainwise"]["sample"])) as (h5ad, cell_csv, marker_csv):
        table = pd.DataFrame(columns, copy=False)
        jobs = partial(write_h5ad, h5ad, cells), partial(write_csv, cell_csv, table, threads)
        list(map_ordered(call, jobs, threads))
        write_csv(marker_csv, cells.var.rename_axis("marker").reset_index())


def write_h5ad(path: Path, cells: AnnData) -> None:
    # HDF5 reads a slash in a column's name as a group.
    names = cells.obs.columns
    cells.obs.columns = names.str.replace("/", "_")
    # Written as plain strings, the index opens in the older anndata that scimap installs.
    for frame in (cells.obs, cells.var):
        frame.index = frame.index.astype(object)
    try:
        cells.strings_to_categoricals()
        with new_hdf5(path) as file:
            anndata.io.write_elem(file, "/", cells)
    finally:
        cells.obs.columns = names


def read_results(path: Path) -> AnnData:
    try:
        cells = anndata.read_h5ad(path)
    except (OSError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a readable h5ad file: {error}") from error
    version = cells.uns.get("stainwise", {}).get("format_version")
    if version is None:
        raise InputError(f"{path} was not written by stainwise; give the ID.h5ad of `stainwise run` or `call`")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has result format {version}, newer than this stainwise reads; upgrade stainwise")
    return cells
