"""A marker's probability map, computed by an imported CSPOT network on the tile in hand."""

import numpy as np

from stainwise.io.raster import Raster
from stainwise.network.session import Session, input_window
from stainwise.predict.sweep import Tile
from stainwise.windows import Window, tile_windows

_PIECE = 512  # the network works at full resolution, and a whole tile would take a gigabyte
_MARGIN = 8  # of zeros, which CSPOT puts around an image


def cspot_scale(pixels: np.ndarray) -> np.ndarray:
    """CSPOT takes uint16 and float32 to span 0 to 65535 and 0 to 1, and leaves other types as they are."""
    factor = {"uint16": 1 / 257, "float32": 255}.get(pixels.dtype.name, 1)
    return np.nan_to_num(pixels.astype(np.float32) * np.float32(factor), posinf=0, neginf=0)


class CspotMap:
    """The network sees the image whole, in effect, where CSPOT blends windows of 64 pixels."""

    def __init__(self, session: Session, image: Raster, channel: int, halo: int, stride: int) -> None:
        self._session, self._image, self._channel, self._halo, self._stride = session, image, channel, halo, stride
        self._bounds = Window.of(image.shape).grown(_MARGIN).aligned(stride)

    def __call__(self, tile: Tile) -> np.ndarray:
        top, left = tile.window[:2]
        in_cells = tile.cells.scatter(np.ones(len(tile.cells.pixels), bool))
        plane = np.zeros(tile.window.shape, np.uint8)
        for piece in tile_windows(plane.shape, _PIECE):
            if in_cells[piece.slices].any():
                placed = piece.moved(top, left)
                plane[piece.slices] = self._probabilities(placed)
        return tile.cells.gather(plane)

    def _probabilities(self, piece: Window) -> np.ndarray:
        window = input_window(piece, halo=self._halo, stride=self._stride).clipped(self._bounds)
        inside = window.clipped(Window.of(self._image.shape))
        pixels = np.zeros(window.shape, np.float32)
        pixels[inside.within(window)] = cspot_scale(self._image.read(self._channel, inside))
        logits = self._session(pixels[np.newaxis])[0][piece.within(window)]
        return (127.5 * np.tanh(0.5 * logits) + 127.5).astype(np.uint8)  # rounded down, as in CSPOT
