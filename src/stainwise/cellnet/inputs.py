"""A channel on a scale of its own, and the facts about the whole channel that the network is told."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stainwise.labels import CellPixels, cell_borders

CONTEXT = 16
CONTEXT_STRIDE = 4
_COMPARTMENTS = {"nucleus": 0, "cytoplasm": 1, "extracellular": 1, "membrane": 2}
_MAX_PIXELS = 400_000


class Patch:
    """A piece of the mask on the network's grid, in which channels are sampled."""

    def __init__(self, labels: np.ndarray) -> None:
        self.cells = CellPixels(labels)
        self.on_border = self.cells.gather(cell_borders(labels))
        self.outside = np.flatnonzero(labels == 0)[::7]


@dataclass(frozen=True)
class ChannelProfile:
    """The brightness range of a channel within cells, and how its pixels and cells spread over that range.

    Nothing in `facts` changes when the channel is multiplied by a constant.
    """

    low: float
    high: float
    facts: tuple[float, ...]


def profile_channel(planes: Sequence[np.ndarray], patches: Sequence[Patch]) -> ChannelProfile:
    """From samples of a channel on the network's grid, one for each patch of the mask."""
    inside, means, steps, outside, border = [], [], [], [], []
    thinning = 1 + sum(len(patch.cells.pixels) for patch in patches) // _MAX_PIXELS
    for plane, patch in zip(planes, patches, strict=True):
        values = patch.cells.gather(plane)
        means.append(patch.cells.sums(values) / patch.cells.areas)
        inside.append(values[::thinning])
        border.append(patch.on_border[::thinning])
        steps.append(np.abs(values[1::thinning] - values[:-1:thinning]))
        outside.append(plane.take(patch.outside[::thinning]))
    pixels, on_border = np.concatenate(inside), np.concatenate(border)
    if not len(pixels):
        return ChannelProfile(0.0, 1.0, (0.0,) * 11)
    low, *middle, high, top = np.percentile(pixels, [10, 50, 90, 99, 99.9, 100])
    # A channel that was cleaned of its background can be zero nearly everywhere.
    high = next((level for level in (high, top) if level > low), low + max(abs(low), 1.0))

    def level(values: np.ndarray) -> np.ndarray:
        return compress((np.asarray(values, np.float32) - low) / (high - low))

    def mean(values: np.ndarray) -> float:
        return float(values.mean()) if len(values) else 0.0

    levels = level(pixels)
    facts = (
        np.clip(low / high, 0, 1) ** 0.5 if high > 0 else 0,
        *level(np.array(middle)),
        *level(np.percentile(np.concatenate(means), [10, 50, 90, 99])),
        level(np.array([low + 3 * mean(np.concatenate(steps))]))[0],
        mean(level(np.concatenate(outside))),
        4 * (mean(levels[on_border]) - mean(levels[~on_border])),
    )
    return ChannelProfile(float(low), float(high), tuple(map(float, facts)))


def compress(stretched: np.ndarray) -> np.ndarray:
    """Linear near 0 and logarithmic above, so that neither an aggregate nor a rare bright cell hides the rest."""
    return np.arcsinh(12 * np.clip(stretched, -0.25, 30)) / 3


def context_vector(profile: ChannelProfile, compartment: str | None, size: float, step: float) -> np.ndarray:
    """`size` is the median cell's area on the grid over the area aimed for. An unknown compartment sets no flag."""
    flags = [float(_COMPARTMENTS.get(compartment or "") == index) for index in range(3)]
    sizes = [np.clip(np.log(size), -0.6, 0.6), np.clip(np.log(step), -0.8, 0.3)]
    return np.array([*flags, *sizes, *profile.facts], np.float32)


def context_row(context: np.ndarray, width: int) -> np.ndarray:
    """The context vector, repeated along an input of this width. The network adds it to every row."""
    return np.tile(context.astype(np.float32), (1, width // CONTEXT_STRIDE, 1))


def stretch(plane: np.ndarray, profile: ChannelProfile) -> np.ndarray:
    stretched = plane - np.float32(profile.low)
    stretched *= np.float32(1 / (profile.high - profile.low))
    return stretched
