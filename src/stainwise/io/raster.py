"""What every image and mask offers, whatever file it comes from."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from stainwise.windows import Window


class Raster(Protocol):
    """Planes of pixels, read a window at a time and from any thread."""

    @property
    def source(self) -> str:
        """How messages name it: the path, as the user gave it."""

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def names(self) -> Sequence[str | None]:
        """One entry per channel: its name in the file's metadata, if it has one."""

    @property
    def chunk(self) -> tuple[int, int]:
        """Height and width of the smallest piece that can be decoded alone."""

    def read(self, channel: int, window: Window) -> np.ndarray:
        """The pixels of `window`, which lies inside the image, in the stored type. Callers must not modify them."""

    def release(self) -> None:
        """Frees whatever was kept to make further reads quick."""


class ArrayRaster:
    """A raster over an array in memory: (height, width) or (channels, height, width)."""

    chunk = (1, 1)

    def __init__(self, pixels: np.ndarray, names: Sequence[str | None] | None = None, source: str = "array") -> None:
        self._planes = pixels[np.newaxis] if pixels.ndim == 2 else pixels
        self.source = source
        self.shape = (self._planes.shape[1], self._planes.shape[2])
        self.dtype = pixels.dtype
        self.names = [None] * len(self._planes) if names is None else list(names)

    def read(self, channel: int, window: Window) -> np.ndarray:
        return self._planes[channel][window.slices]

    def release(self) -> None:
        """It keeps nothing of its own."""
