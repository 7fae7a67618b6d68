"""An image and its mask, as the cell network sees them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from stainwise.cellnet.grid import Grid
from stainwise.cellnet.inputs import ChannelProfile, Patch, context_vector, profile_channel
from stainwise.io.raster import Raster
from stainwise.windows import Window

STRIDE = 16  # of the network's coarsest level
HALO = 48  # it looks 45 pixels around


class NetworkView:
    """Windows are on the network's grid, within `bounds`; past the image's far edges, its pixels are mirrored."""

    def __init__(
        self, image: Raster, mask: Raster, samples: Sequence[Window], median_area: float, working_area: float
    ) -> None:
        self._image, self._mask = image, mask
        self.grid = Grid.for_cells(median_area, working_area)
        self.bounds = self.grid.covering(Window.of(image.shape)).aligned(STRIDE)
        self._size = median_area / self.grid.step**2 / working_area
        self._samples = [self.grid.covering(window) for window in samples]

    def channel(self, channel: int, window: Window) -> np.ndarray:
        return self.grid.resample(self._read(self._image, channel, window), window.shape)

    def labels(self, window: Window) -> np.ndarray:
        return self.grid.resample_labels(self._read(self._mask, 0, window), window.shape)

    def profile(self, channel: int) -> ChannelProfile:
        return profile_channel([self.channel(channel, window) for window in self._samples], self.patches)

    def context(self, profile: ChannelProfile, compartment: str | None) -> np.ndarray:
        return context_vector(profile, compartment, self._size, self.grid.step)

    @cached_property
    def patches(self) -> list[Patch]:
        return [Patch(self.labels(window)) for window in self._samples]

    def _read(self, raster: Raster, channel: int, window: Window) -> np.ndarray:
        source = self.grid.source(window)
        inside = source.clipped(Window.of(raster.shape))
        pixels = raster.read(channel, inside)
        if inside == source:
            return pixels
        return np.pad(pixels, ((0, source.bottom - inside.bottom), (0, source.right - inside.right)), "reflect")
