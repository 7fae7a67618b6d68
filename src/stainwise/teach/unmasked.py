"""An image as it is seen by a network that was trained on thumbnails with no cell mask."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from stainwise.cellnet.inputs import CONTEXT, ChannelProfile, Patch
from stainwise.cellnet.view import NetworkView
from stainwise.io.raster import Raster
from stainwise.windows import Window


class UnmaskedView(NetworkView):
    """The image's own pixels, on the channel's own range; the mask serves only to find that range."""

    def __init__(self, image: Raster, mask: Raster, samples: Sequence[Window]) -> None:
        super().__init__(image, mask, samples, median_area=1, working_area=1)

    def labels(self, window: Window) -> np.ndarray:
        return np.zeros(window.shape, np.uint8)

    def context(self, profile: ChannelProfile, compartment: str | None) -> np.ndarray:
        return np.zeros(CONTEXT, np.float32)

    @cached_property
    def patches(self) -> list[Patch]:
        return [Patch(NetworkView.labels(self, window)) for window in self._samples]
