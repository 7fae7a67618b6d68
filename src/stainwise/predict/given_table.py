"""A user's cell table, joined to the mask's cells on CellID."""

from pathlib import Path

import numpy as np
import pandas as pd

from stainwise.errors import InputError
from stainwise.io.table import CellTable, read_table
from stainwise.predict.census import Census
from stainwise.progress import log
from stainwise.sample import Sample

_WAY_OUT = "give the table that was measured on this mask"


class GivenTable:
    def __init__(self, path: Path, sample: Sample) -> None:
        self._path, self._mask = path, sample.mask.source
        self._table = read_table(path, sample.marker_names)

    def check(self, census: Census) -> None:
        """Refuses a table of another mask. One that only leaves cells out was filtered on purpose."""
        ids = self._table.ids
        if len(strays := ids[~np.isin(ids, census.ids)]):
            raise InputError(f"{self._path} has {_some(strays)} that are not in {self._mask}; {_WAY_OUT}")
        rows = np.searchsorted(census.ids, ids)
        if len(rows) and {"X_centroid", "Y_centroid"} <= set(self._table.obs):
            self._check_positions(np.column_stack([census.x[rows], census.y[rows]]), census.median_area**0.5)
        if len(left_out := np.delete(census.ids, rows)):
            log.warning("%s has %s that are not in %s; they are left out", self._mask, _some(left_out), self._path)

    def join(self, measured: CellTable) -> CellTable:
        """The table's cells in order of id, with its means and further columns, and our scores and positions."""
        order = np.argsort(self._table.ids)
        rows = np.searchsorted(measured.ids, self._table.ids[order])
        extra = self._table.obs.drop(columns=measured.obs.columns, errors="ignore")
        parts = [measured.obs.iloc[rows], extra.iloc[order]]
        obs = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
        scores = None if measured.scores is None else np.asfortranarray(measured.scores[rows])
        return CellTable(measured.ids[rows], measured.markers, np.asfortranarray(self._table.means[order]), scores, obs)

    def _check_positions(self, in_mask: np.ndarray, cell_width: float) -> None:
        in_table = self._table.obs[["X_centroid", "Y_centroid"]].to_numpy(float)

        def apart(scale: float) -> float:
            return float(np.nanmedian(np.linalg.norm(in_table / scale - in_mask, axis=1)))

        if not apart(1) > cell_width:
            return
        scale = float(np.nanmedian((in_table.sum(axis=1) + 1e-3) / (in_mask.sum(axis=1) + 1e-3)))
        cause = f"its coordinates are {scale:.3g} times the mask's, as if in microns; give them in pixels"
        raise InputError(
            f"{self._path} puts its cells about {apart(1):.0f} pixels from where {self._mask} has them; "
            + (cause if apart(scale) < cell_width else _WAY_OUT)
        )


def _some(ids: np.ndarray) -> str:
    return f"{len(ids):,} cells (CellID {', '.join(map(str, ids[:5]))}{', ...' * (len(ids) > 5)})"
