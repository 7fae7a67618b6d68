"""A marker's probability map, computed by the cell network on the tile in hand."""

import numpy as np

from stainwise.cellnet.inputs import context_planes, input_planes, mask_plane, stretch
from stainwise.cellnet.view import HALO, STRIDE, NetworkView
from stainwise.network.session import Session, input_window
from stainwise.predict.sweep import Tile
from stainwise.windows import Window


class _Frame:
    """What the markers of a tile share: the network's window, the mask in it, and where each pixel's output lies."""

    def __init__(self, view: NetworkView, tile: Tile) -> None:
        rows, columns = tile.cells.coordinates()
        top, left, bottom, right = tile.window
        occupied = Window(top + rows.min(), left + columns.min(), top + rows.max() + 1, left + columns.max() + 1)
        self.window = input_window(view.grid.covering(occupied), halo=HALO, stride=STRIDE).clipped(view.bounds)
        self.mask = mask_plane(view.labels(self.window))
        # The output is four planes at half the resolution, one for each pixel of a 2 x 2 square.
        height, width = (side // 2 for side in self.window.shape)
        down = view.grid.positions(top, bottom) - self.window.top
        across = view.grid.positions(left, right) - self.window.left
        row_offsets = (down % 2 * 2 * height + down // 2) * width
        column_offsets = across % 2 * height * width + across // 2
        self.outputs = row_offsets[rows] + column_offsets[columns]


class NetworkMap:
    def __init__(self, session: Session, view: NetworkView, channel: int, compartment: str | None) -> None:
        self._session, self._view, self._channel = session, view, channel
        self._profile = view.profile(channel)
        self._context = view.context(self._profile, compartment)

    def __call__(self, tile: Tile) -> np.ndarray:
        frame = tile.shared(self._view, lambda: _Frame(self._view, tile))
        plane = self._view.channel(self._channel, frame.window)
        planes = input_planes(stretch(plane, self._profile), frame.mask)
        logits = self._session(planes, context_planes(self._context, plane.shape))
        return (127.5 * np.tanh(0.5 * logits) + 128).astype(np.uint8).take(frame.outputs)
