"""A marker's probability map, computed by the cell network on the tile in hand."""

import numpy as np

from stainwise.cellnet.inputs import context_row, stretch
from stainwise.cellnet.planes import MARGIN, input_planes, mask_plane, probability_bytes
from stainwise.cellnet.view import HALO, STRIDE, NetworkView
from stainwise.network.session import Session, input_window
from stainwise.predict.sweep import Tile


class _Frame:
    """What the markers of a tile share: the windows, the mask in them, and where each pixel's output lies."""

    def __init__(self, view: NetworkView, tile: Tile) -> None:
        top, left, bottom, right = tile.window
        occupied = view.grid.covering(tile.cells.occupied().moved(top, left))
        self.shown = input_window(occupied, halo=HALO, stride=STRIDE).clipped(view.bounds)
        self.read = self.shown.grown(MARGIN).clipped(view.bounds)
        self.mask = mask_plane(view.labels(self.read))
        # The output comes in squares of 2 x 2 pixels.
        down = view.grid.positions(top, bottom) - self.shown.top
        across = view.grid.positions(left, right) - self.shown.left
        offsets = down // 2 * 2 * self.shown.shape[1] + down % 2 * 2, across // 2 * 4 + across % 2
        self.outputs = tile.cells.gather(np.add.outer(*offsets, dtype=np.int32)).astype(np.intp)


class NetworkMap:
    def __init__(self, session: Session, view: NetworkView, channel: int, compartment: str | None) -> None:
        self._session, self._view, self._channel = session, view, channel
        self._profile = view.profile(channel)
        self._context = view.context(self._profile, compartment)

    def __call__(self, tile: Tile) -> np.ndarray:
        frame = tile.shared(self._view, lambda: _Frame(self._view, tile))
        stretched = stretch(self._view.channel(self._channel, frame.read), self._profile)
        planes = input_planes(stretched, frame.mask, frame.shown.within(frame.read))
        logits = self._session(planes, context_row(self._context, frame.shown.shape[1]))
        return probability_bytes(logits).take(frame.outputs)
