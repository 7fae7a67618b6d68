"""Marker values on 0..1 that another tool scaled: a cell table, or scimap's h5ad after `pp.rescale`."""

from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData, read_h5ad

from stainwise.errors import InputError
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.columns import CELL_ID
from stainwise.io.results import FORMAT_VERSION, read_results, result_paths
from stainwise.io.table import read_table
from stainwise.names import sample_name

# scimap's own arithmetic can land just outside 0..1.
_ROUNDING = 1e-4


def read_scaled(path: Path, sample: str | None, out: Path) -> AnnData:
    """Any of these, or our own ID.h5ad, as results that can be written to `out`."""
    cells = _from_h5ad(path) if path.suffix.lower() == ".h5ad" else _from_table(path)
    if "stainwise" in cells.uns:
        cells.uns["stainwise"]["sample"] = sample_name(sample or cells.uns["stainwise"]["sample"], path)
        return cells
    sample = sample_name(sample, path)
    refuse_overwriting([path], result_paths(out, sample))
    if cells.X is None or not cells.var_names.is_unique:
        raise InputError(f"{path} needs values in X, under marker names that are all different")
    cells.X = cells.to_df().to_numpy()
    if (outside := (np.abs(cells.X - 0.5) > 0.5 + _ROUNDING).any(axis=0)).any():
        raise InputError(
            f"{path} has values outside 0..1 under {cells.var_names[outside][0]}; "
            "phenotypes need scaled values, which `stainwise call` makes from intensities"
        )
    if CELL_ID not in cells.obs:
        cells.obs[CELL_ID] = cells.obs_names
    cells.uns["stainwise"] = {"sample": sample, "format_version": FORMAT_VERSION}
    return cells


def _from_h5ad(path: Path) -> AnnData:
    # read_results also words the error for a file that cannot be opened.
    with suppress(OSError, KeyError, TypeError), h5py.File(path) as file:
        if "uns/stainwise" not in file:
            return read_h5ad(path)
    return read_results(path)


def _from_table(path: Path) -> AnnData:
    table = read_table(path)
    obs = table.obs.assign(**{CELL_ID: table.ids}).set_index(table.ids.astype(str))
    return AnnData(table.means, obs, pd.DataFrame(index=table.markers))
