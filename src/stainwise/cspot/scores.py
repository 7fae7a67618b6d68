"""CSPOT's median scores, joined to a table and put on the scale that calling expects."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from stainwise.call.intensity_gate import gate_intensities
from stainwise.call.levels import LogScale, spaced_sample
from stainwise.call.status import judge_intensities
from stainwise.errors import InputError
from stainwise.io.cspot_results import read_cspot_scores
from stainwise.io.results import PRESENT
from stainwise.io.table import CellTable
from stainwise.names import match_name
from stainwise.progress import log

_STEP = 1 / 255
_CUT = 0.35  # of the way from negative to positive cells: a ring's median is often nearer the first
_TYPICAL = 80  # percentile of the cells above the cut, the lowest of which may be noise
_CLEAR = 4  # spreads of the negative cells
_FITTED_CELLS = 50_000


def with_cspot_scores(table: CellTable, path: Path) -> tuple[CellTable, list[str]]:
    """The table with the scores in `path`, joined on CellID, and the markers that they are for."""
    given = read_cspot_scores(path)
    if len(missing := table.ids[~np.isin(table.ids, given.index)]):
        raise InputError(
            f"{path} has no score for {len(missing):,} cells of the table, such as CellID {missing[0]}; "
            "give the scores and the table that were made on one mask"
        )
    columns = {marker: column for marker in table.markers if (column := match_name(marker, given.columns))}
    if not columns:
        raise InputError(f"{path} scores {', '.join(given.columns)}, none of which the table has; correct the names")
    if unused := [name for name in given.columns if name not in columns.values()]:
        log.warning("Note: %s also scores %s, which are not markers here", path, ", ".join(unused))
    scores = np.full_like(table.means, np.nan) if table.scores is None else table.scores.copy("F")
    for marker, column in columns.items():
        scores[:, table.markers.index(marker)] = given.loc[table.ids, column]
    return replace(table, scores=scores), list(columns)


def on_our_scale(table: CellTable, from_cspot: Sequence[str]) -> CellTable:
    """Rescales the scores of the markers named, and all that are medians. Those of our own networks are left alone."""
    if table.scores is None:
        return table
    columns = [
        column
        for column, marker in enumerate(table.markers)
        if marker in from_cspot or _are_medians(table.scores[spaced_sample(len(table.ids), 1000), column])
    ]
    scores = table.scores.copy("F") if columns else table.scores
    if faint := [table.markers[column] for column in columns if not (scores[:, column] > 0.5).any()]:
        log.warning(
            "No median score reaches 0.5 for %s: the stain is absent, or the image is much dimmer than those that "
            "its model was trained on. The built-in network does not depend on brightness.",
            ", ".join(faint),
        )
    for column in columns:
        scores[:, column] = as_our_scores(scores[:, column], table.means[:, column])
    return replace(table, scores=scores)


def _are_medians(scores: np.ndarray) -> bool:
    """A median of an 8-bit map is a whole or half step, which the means of many cells never all are."""
    halves = scores[(scores > 0) & (scores < 1)] * 2 / _STEP
    return len(halves) >= 10 and bool(np.abs(halves - halves.round()).max() < 0.03)


def as_our_scores(scores: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Negative cells go near 0, typical positive ones near 1, and the cut between them to 0.5; order is kept.

    A CSPOT network may score bare background 0.2, and positive cells 0.3 in an image dimmer than its thumbnails.
    Where intensities show no second population, what stands out of the scores is noise, and is not enlarged.
    """
    known = np.flatnonzero(np.isfinite(scores) & np.isfinite(means))
    fitted = known[spaced_sample(len(known), _FITTED_CELLS)]
    if not len(fitted) or not _has_bright_cells(means[fitted]):
        return scores
    ranked = np.sort(scores[fitted])
    low = ranked[ranked < 0.5]
    if len(low) < 10:
        return scores
    below, negative = np.percentile(low, [16, 50])
    cut = lowest = min(negative + _CLEAR * max(negative - below, _STEP), 0.5)
    if ranked[-1] <= lowest:
        return scores
    for _ in range(20):
        positive = float(np.percentile(ranked[ranked > cut], _TYPICAL))
        cut = max(lowest, negative + _CUT * (positive - negative))
    return np.interp(scores, [-_STEP, negative, cut, positive, 1 + _STEP], [0, 0.03, 0.5, 0.93, 1]).astype(np.float32)


def _has_bright_cells(means: np.ndarray) -> bool:
    if means.min() == means.max():
        return False
    return judge_intensities(gate_intensities(LogScale.of(means).levels(means)).clear, len(means)).status == PRESENT
