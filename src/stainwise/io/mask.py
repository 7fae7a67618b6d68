"""Opening a cell mask: one plane of cell ids, with 0 for background."""

from pathlib import Path

import numpy as np

from stainwise.errors import InputError
from stainwise.io.chunked import ChunkedRaster
from stainwise.io.image import open_stack
from stainwise.io.raster import Raster
from stainwise.windows import Window

CACHE_BYTES = 128 << 20


def open_mask(path: Path, plane: int | None = None) -> Raster:
    """`plane` counts from 1, and is needed only if the file has several."""
    return MaskRaster(ChunkedRaster(str(path), open_stack(path, labels=True), CACHE_BYTES), plane)


class MaskRaster:
    """One plane of a raster, checked as it is read. Integers keep their type; floats become int64."""

    names = (None,)

    def __init__(self, planes: Raster, plane: int | None = None) -> None:
        self.source, self.shape, self.chunk = planes.source, planes.shape, planes.chunk
        count = len(planes.names)
        if (plane is None and count > 1) or (plane is not None and not 1 <= plane <= count):
            raise InputError(
                f"{self.source} has {count} plane{'s' * (count > 1)}; "
                f"choose the one with the cell ids by --mask-plane N, from 1 to {count}"
            )
        if planes.dtype.kind == "b":
            raise InputError(f"{self.source} is black and white; give a label image, with one number per cell")
        self.dtype = np.dtype(np.int64) if planes.dtype.kind == "f" else planes.dtype
        self._planes = planes
        self._plane = (plane or 1) - 1

    def read(self, channel: int, window: Window) -> np.ndarray:
        stored = self._planes.read(self._plane, window)
        if stored.dtype.kind == "u" and stored.itemsize < 8:
            return stored
        if stored.dtype.kind == "f":
            with np.errstate(invalid="ignore"):
                ids = stored.astype(np.int64)
            wrong = (ids != stored) | (ids < 0)
            if wrong.any():
                raise self._not_an_id(stored, wrong, window)
            return ids
        # Cell ids are int64 in every table, where the top half of uint64 would turn negative.
        signed = stored.view(np.int64) if stored.dtype.kind == "u" else stored
        if signed.min(initial=0) < 0:
            raise self._not_an_id(stored, signed < 0, window)
        return stored

    def release(self) -> None:
        self._planes.release()

    def _not_an_id(self, stored: np.ndarray, wrong: np.ndarray, window: Window) -> InputError:
        row, column = np.unravel_index(np.argmax(wrong), wrong.shape)
        return InputError(
            f"{self.source} holds {stored[row, column]} at x={window.left + column}, y={window.top + row}, but cell "
            "ids "
            "are whole numbers from 0 to 2^63 - 1; give a label image, saved in a type wide enough for its ids"
        )
