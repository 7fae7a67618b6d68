"""Samples that stand out from the rest of their cohort."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from stainwise.cohort.summary import Tables
from stainwise.io.results import ABSENT, NOT_ASSESSABLE, PRESENT

MIN_SAMPLES = 4
LIMIT = 3.5
# Samples that agree closely must not make a trifling difference look huge.
_LEAST_SHARE_SPREAD = 0.05  # of the arcsine of the square root: 5 points of a share near one half
_LEAST_LOG_SPREAD = np.log(3) / LIMIT
_USUALLY = 2 / 3


Scale = Callable[[np.ndarray], np.ndarray]


class Outlier(NamedTuple):
    """`what` is cells, status, share, brightness or type; `name` is the marker or type."""

    sample: str
    what: str
    name: str
    value: float | str
    usual: float | str


def find_outliers(tables: Tables) -> list[Outlier]:
    cells = tables.cells
    found = [Outlier(str(sample), "cells", "", 0, cells.median()) for sample in cells.index[cells == 0] if cells.any()]
    found += _far("cells", cells.where(cells > 0).to_frame(""), np.log, 2 * _LEAST_LOG_SPREAD)
    failed = list(_failed(tables.status[cells > 0]))
    shares = tables.shares[cells > 0].copy()
    for outlier in failed:
        shares.loc[outlier.sample, outlier.name] = np.nan
    # A share of few cells is uncertain in itself.
    spread = np.hypot(_LEAST_SHARE_SPREAD, 0.5 / np.sqrt(cells[cells > 0].to_numpy()))[:, None]
    types = tables.types.div(cells, axis=0)[cells > 0]
    found += [*failed, *_far("share", shares, _angle, spread), *_far("type", types, _angle, spread)]
    return [*found, *_far("brightness", tables.brightness.where(tables.brightness > 0), np.log, _LEAST_LOG_SPREAD)]


def _angle(shares: np.ndarray) -> np.ndarray:
    """On this scale, a share varies about as much whatever its size."""
    return np.arcsin(np.sqrt(shares))


def _failed(status: pd.DataFrame) -> Iterator[Outlier]:
    for marker, verdicts in status.items():
        missing = verdicts[verdicts.isin([ABSENT, NOT_ASSESSABLE])]
        present = (verdicts == PRESENT).sum()
        if present >= _USUALLY * (present + len(missing)):
            yield from (Outlier(str(name), "status", str(marker), value, PRESENT) for name, value in missing.items())


def _far(what: str, table: pd.DataFrame, scale: Scale, least_spread: float | np.ndarray) -> Iterator[Outlier]:
    """Values more than LIMIT robust standard deviations from their column's median."""
    table = table.loc[:, table.count() >= MIN_SAMPLES]
    if table.empty:
        return
    scaled = scale(table.to_numpy(float))
    away = np.abs(scaled - np.nanmedian(scaled, axis=0))
    far = away > LIMIT * np.maximum(1.4826 * np.nanmedian(away, axis=0), least_spread)
    usual = table.median()
    for row, column in np.argwhere(far):
        yield Outlier(table.index[row], what, table.columns[column], table.iloc[row, column], usual.iloc[column])
