"""Maps of cells. Which cell each map pixel shows is worked out once, and every map is then one look-up."""

from collections.abc import Sequence

import cv2
import numpy as np

from stainwise.anatomy.areas import cell_spacing
from stainwise.labels import cell_borders
from stainwise.palette import FAINT, Color

_WHITE = (255, 255, 255)
_RARE = 0.01


class CellMap:
    """Where cells are smaller than its pixels, each pixel shows one of its cells, so shares look as they are."""

    def __init__(self, points: np.ndarray, frame: tuple[float, float, float, float], side: int, spacing: float) -> None:
        self.spacing = spacing
        left, top, right, bottom = frame
        zoom = side / max(right - left, bottom - top)
        width, height = max(1, round((right - left) * zoom)), max(1, round((bottom - top) * zoom))
        self._placed = np.isfinite(points[:, 0] + points[:, 1])
        self._x, self._y = (
            np.nan_to_num((points[:, axis].astype(np.float32) - float(frame[axis])) * float(zoom), copy=False)
            .clip(0, size - 1)
            .astype(np.int16)
            for axis, size in enumerate((width, height))
        )
        self._shown = np.full((height, width), -1, np.int32)
        rows = np.flatnonzero(self._placed)
        self._shown[self._y[rows], self._x[rows]] = rows
        self._radius = min(0.5 * spacing * zoom, side / 25)
        if self._radius > 0.4 and len(rows):
            empty = (self._shown < 0).view(np.uint8)
            distance, nearest = cv2.distanceTransformWithLabels(empty, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
            # OpenCV numbers the filled pixels from 1, row by row.
            self._shown = np.where(
                distance <= max(self._radius, 1), self._shown[self._shown >= 0][nearest.astype(int) - 1], -1
            )
        if self._radius > 5:
            self._shown[cell_borders(self._shown + 1)] = -1

    def draw(self, codes: np.ndarray, colors: Sequence[Color]) -> np.ndarray:
        """`codes` gives each cell's place in `colors`."""
        table = np.array([*colors, _WHITE], np.uint8)
        return table.take(np.where(self._shown < 0, len(colors), codes.take(self._shown)), axis=0)

    def highlight(self, chosen: np.ndarray, color: Color) -> np.ndarray:
        """Rare cells are all drawn, and large enough to see."""
        rgb = self.draw(chosen.view(np.uint8), [FAINT, color])
        if self._radius < 2 and np.count_nonzero(chosen) < _RARE * min(len(chosen), 0.5 * self._shown.size):
            dots, rows = np.zeros(self._shown.shape, np.uint8), np.flatnonzero(chosen & self._placed)
            dots[self._y[rows], self._x[rows]] = 1
            rgb[cv2.dilate(dots, np.ones((3, 3), np.uint8)) > 0] = color
        return rgb


def cell_maps(points: np.ndarray, shape: tuple[int, int] | None, sides: Sequence[int]) -> list[CellMap] | None:
    """Maps of the whole image if its shape is known, else of the cells' extent; None if no cell has a place."""
    finite = np.isfinite(points[:, 0] + points[:, 1])
    placed = points if finite.all() else points[finite]
    if not len(placed):
        return None
    spacing = cell_spacing(placed)
    x, y = placed.T
    around = x.min() - spacing, y.min() - spacing, x.max() + spacing, y.max() + spacing
    return [CellMap(points, (0, 0, shape[1], shape[0]) if shape else around, side, spacing) for side in sides]
