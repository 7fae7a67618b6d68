"""The network's pixel grid, on which a typical cell has the size that it was trained on."""

from dataclasses import dataclass

import cv2
import numpy as np

from stainwise.windows import Window

_EIGHTHS = 8


@dataclass(frozen=True)
class Grid:
    """`step` image pixels make one of the network's.

    It is a multiple of 1/8, and windows on the grid start and end at multiples of 8. They are then whole image pixels,
    and every interpolation weight is exact, so a pixel's value does not depend on the tile that it was computed in.
    """

    step: float

    @classmethod
    def for_cells(cls, median_area: float, working_area: float) -> "Grid":
        return cls(max(round(_EIGHTHS * (median_area / working_area) ** 0.5), 3) / _EIGHTHS)

    def covering(self, window: Window) -> Window:
        """The smallest window on the grid that holds this window of the image."""
        top, left = (int(edge // self.step) for edge in window[:2])
        bottom, right = (-int(-edge // self.step) for edge in window[2:])
        return Window(top, left, bottom, right).aligned(_EIGHTHS)

    def source(self, window: Window) -> Window:
        """The image pixels under a window on the grid."""
        return Window(*(round(edge * self.step) for edge in window))

    def positions(self, start: int, stop: int) -> np.ndarray:
        """For a range of image rows or columns, the grid row or column that each lies in."""
        return ((np.arange(start, stop) + 0.5) // self.step).astype(np.intp)

    def resample(self, pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The intensities of a source window on the grid, lightly smoothed; missing values count as 0."""
        plane: np.ndarray = pixels.astype(np.float32)
        if pixels.dtype.kind == "f":
            plane[~np.isfinite(plane)] = 0
        if self.step > 0.7:
            side = 2 * max(1, round(self.step)) + 1
            plane = cv2.GaussianBlur(plane, (side, side), 0.47 * self.step)
        return cv2.resize(plane, shape[::-1], interpolation=cv2.INTER_LINEAR)

    def resample_labels(self, labels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        rows, columns = (((np.arange(size) + 0.5) * self.step).astype(np.intp) for size in shape)
        return labels.take(rows, axis=0).take(columns, axis=1)
