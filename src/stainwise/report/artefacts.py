"""Patches that are bright, or dark, in nearly every channel at once. No cell type looks like that."""

from collections.abc import Iterator

import cv2
import numpy as np

from stainwise.report.attention import Finding
from stainwise.report.page import counted

MIN_MARKERS = 6
_EXTREME_PERCENT, _SHARE_OF_MARKERS = 15, 0.75
_BLOCK_SPACINGS, _BLOCK_CELLS, _PATCH_CELLS = 3, 5, 15
_MOST_BLOCKS_A_SIDE, _MOST_LISTED, _RANKED_CELLS = 4000, 6, 10_000
_ADVICE = {
    "bright": "A fold, debris or a saturated spot looks like this. Positive calls there may be false.",
    "dark": "A bubble, poor focus or a cell type that the panel lacks looks like this. Negative calls may be false.",
}


def artefact_findings(points: np.ndarray, means: np.ndarray, columns: np.ndarray, spacing: float) -> Iterator[Finding]:
    """`means` is cells by markers, of which `columns` are judged."""
    if len(columns) < MIN_MARKERS or not np.isfinite(points).all():
        return
    limits = np.nanpercentile(
        means[:: len(means) // _RANKED_CELLS + 1, columns], [_EXTREME_PERCENT, 100 - _EXTREME_PERCENT], axis=0
    )
    x, y = (points[:, axis] - points[:, axis].min() for axis in (0, 1))
    side = max(_BLOCK_SPACINGS * spacing, max(x.max(), y.max()) / _MOST_BLOCKS_A_SIDE)
    shape = int(y.max() / side) + 1, int(x.max() / side) + 1
    block = (y / side).astype(np.intp) * shape[1] + (x / side).astype(np.intp)
    cells = np.bincount(block, minlength=shape[0] * shape[1])
    for how, beyond, limit in (("dark", np.less, limits[0]), ("bright", np.greater, limits[1])):
        extremes = np.zeros(len(points), np.uint16)
        for column, value in zip(columns, limit.astype(means.dtype), strict=True):
            extremes += beyond(means[:, column], value)
        odd = np.bincount(block, extremes, len(cells)) > _SHARE_OF_MARKERS * len(columns) * cells
        if patches := _patches((odd & (cells >= _BLOCK_CELLS)).reshape(shape), block, points):
            title = f"{counted(len(patches), 'area')} {how} in nearly every channel"
            yield Finding(title, _ADVICE[how], [(words, "markers") for words in patches[:_MOST_LISTED]])


def _patches(odd: np.ndarray, block: np.ndarray, points: np.ndarray) -> list[str]:
    """Where each group of touching blocks is, the largest first."""
    if not odd.any():
        return []
    patch = cv2.connectedComponents(odd.view(np.uint8))[1].astype(np.intp).ravel()[block]
    cells, x, y = (np.bincount(patch, weights)[1:] for weights in (None, *points.T))
    largest = [number for number in np.argsort(-cells, kind="stable") if cells[number] >= _PATCH_CELLS]
    return [f"{cells[n]:,} cells around x={x[n] / cells[n]:.0f}, y={y[n] / cells[n]:.0f}" for n in largest]
