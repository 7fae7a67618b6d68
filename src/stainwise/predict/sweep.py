"""The order in which a slide's tiles and channels are visited, so that each stored chunk is decoded once."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from stainwise.io.raster import Raster
from stainwise.labels import CellPixels
from stainwise.windows import Window, tile_windows

T = TypeVar("T")

_PANEL = 8192
_BAND_BYTES = 350 << 20  # within what a raster keeps of its decoded chunks


class Tile:
    """A window with its cells, and whatever work on the mask its markers share."""

    def __init__(self, mask: Raster, window: Window) -> None:
        self.window = window
        self.cells = CellPixels(mask.read(0, window))
        self._shared: dict[Hashable, Any] = {}

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]


def plan_sweep(image: Raster, channels: int, tile: int) -> tuple[list[range], list[Window]]:
    """Groups of channels, and the windows to visit for each group.

    Neighbouring tiles overlap by their halo, so a band of chunks is needed again a row later. Going down panels of a
    fixed width, with only as many channels as fit, keeps that band in memory however large the slide is.
    """
    chunk_height, chunk_width = image.chunk
    panel = max(_PANEL, chunk_width)
    windows = sorted(tile_windows(image.shape, tile), key=lambda window: window.left // panel)
    band = min(tile + 2 * max(chunk_height, 256), image.shape[0]) * min(panel, image.shape[1]) * image.dtype.itemsize
    groups = -(-channels // max(_BAND_BYTES // band, 1))
    return [range(channels * index // groups, channels * (index + 1) // groups) for index in range(groups)], windows
