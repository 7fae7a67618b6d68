"""Candidates that need no training: colour and saturation stages, grown against a mask of the probes' signal."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from stainwise.io.lut import Lut, Structure
from stainwise.io.region_settings import COLOR_CLASSES, ColorClasses, Settings, Stage
from stainwise.regions.colors import APPEARS_AS, color_mask
from stainwise.regions.correction import tissue_sample
from stainwise.regions.evidence import split_probes
from stainwise.regions.field import Panel
from stainwise.regions.patches import Patch, disc, inner_distance, pieces

# Lengths are in cell radii.
_FINE, _COARSE = 0.27, 1.9
_MIN_SIGNAL_WIDTH = 4
_CLOSE, _ERODE = 0.75, 0.4
_MARGIN = 0.75  # probes stain parts of cells, and a structure ends where its cells do
_MIN_RING_SIGNAL = 0.7
_MAX_GROWTH = 3


def default_stages(interior: Sequence[str], surrounding: Sequence[str], classes: ColorClasses) -> list[Stage]:
    """Stages for probes shown in these colours: what fills structures, then saturated patches, then walls."""

    def stage(colors: Sequence[str], blur: float) -> list[Stage]:
        names = dict.fromkeys(name for color in colors for name in APPEARS_AS[color] if name in classes)
        return [Stage("color", blur, tuple(names))] if names else []

    return [*stage(interior, 1), *(Stage("saturation", blur) for blur in (4, 2, 1)), *stage(surrounding, 0.5)]


def with_stages(settings: Settings, panel: Panel, structures: Sequence[Structure], lut: Lut) -> Settings:
    """Unless the settings have stages, those that follow from where the probes lie in these structures."""
    if settings.stages is not None:
        return settings
    color = dict(zip(panel.probes, panel.colors, strict=True))
    interior, surrounding = ([color[p] for p in probes] for probes in split_probes(panel.probes, structures, lut))
    return Settings(default_stages(interior, surrounding, settings.color_classes), settings.color_classes)


def suppress_blue(rgb: np.ndarray) -> np.ndarray:
    """Blue capped at the brighter of red and green, which darkens whatever no probe stains."""
    suppressed = rgb.copy()
    suppressed[..., 2] = np.minimum(rgb[..., 2], np.maximum(rgb[..., 0], rgb[..., 1]))
    return suppressed


def signal_mask(rgb: np.ndarray, radius: float) -> np.ndarray:
    """Where the probes are brighter than their surroundings, by a difference of Gaussians."""
    value = cv2.cvtColor(suppress_blue(rgb), cv2.COLOR_RGB2HSV)[..., 2]
    brighter = cv2.GaussianBlur(value, (0, 0), _FINE * radius) > cv2.GaussianBlur(value, (0, 0), _COARSE * radius)
    mask = np.zeros(value.shape, bool)
    for piece in pieces(brighter, least=(_MIN_SIGNAL_WIDTH * radius) ** 2):
        mask[piece.window.slices] |= piece.mask
    return mask & (color_mask(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV), ["black"], COLOR_CLASSES) == 0)


def _probes_alone(rgb: np.ndarray) -> np.ndarray:
    """Without the nuclei, over which a probe would count as blue, and without the tissue's own cast."""
    cast = np.median(tissue_sample(rgb.transpose(2, 0, 1)), axis=1)
    cast[2] = cast[:2].min()
    return cv2.subtract(suppress_blue(rgb), cast)


def _seeds(rgb: np.ndarray, stage: Stage, radius: float, classes: ColorClasses) -> np.ndarray:
    width = int(stage.blur * radius) // 2 * 2 + 1
    if stage.type == "color":
        picture = rgb if "blue" in stage.colors else _probes_alone(rgb)
        hsv = cv2.cvtColor(cv2.blur(picture, (width, width)), cv2.COLOR_RGB2HSV)
        return cv2.morphologyEx(color_mask(hsv, stage.colors, classes), cv2.MORPH_CLOSE, disc(_CLOSE * radius))
    saturation = cv2.GaussianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 1], (width, width), 0)
    median = np.median(saturation[saturation > 0]) if saturation.any() else 0
    return cv2.erode((saturation > median).view(np.uint8), disc(_ERODE * radius))


def grow(seed: Patch, signal: np.ndarray, taken: np.ndarray, margin: int) -> Patch | None:
    """The seed, widened ring by ring until the signal falls off; None if no ring lies mostly on signal."""
    reach = int((np.sqrt(_MAX_GROWTH) - 1) * np.sqrt(seed.area / np.pi)) + 1
    window, mask = seed.padded(reach + margin, signal.shape)
    # Ring 0 is the seed's own edge, where a seed that is already whole has its signal.
    rings = np.ceil(inner_distance(~mask)).astype(int)
    free = ~taken[window.slices]
    counted = free & (inner_distance(mask) < 1.5) & (rings <= reach)
    sizes = np.bincount(rings[counted], minlength=reach + 2)
    shares = np.bincount(rings[counted], signal[window.slices][counted], reach + 2) / np.maximum(sizes, 1)
    peak = int(shares.argmax())
    if shares[peak] < _MIN_RING_SIGNAL:
        return None
    last = peak + int(np.argmax(shares[peak:] < shares[peak] / 2)) - 1
    grown = max(pieces((rings <= last + margin) & free, window.top, window.left), key=lambda piece: piece.area)
    return Patch(grown.window, grown.mask & ~taken[grown.window.slices])


def stage_candidates(
    rgb: np.ndarray, stages: Sequence[Stage], radius: float, classes: ColorClasses, *, residual: bool
) -> Iterator[tuple[str, Patch]]:
    """Each candidate with its stage's type. With `residual`, each sees only what all earlier ones have left."""
    signal, taken = signal_mask(rgb, radius), np.zeros(rgb.shape[:2], bool)
    cell = np.pi * radius**2
    for stage in stages:
        seeds = (_seeds(rgb, stage, radius, classes) > 0) & ~taken
        # As for the signal mask, the least size is that of the bounding box: an open wall has little area of its own.
        for seed in pieces(seeds, least=stage.min_size * cell):
            grown = grow(seed, signal, taken, round(_MARGIN * radius)) if seed.area <= stage.max_size * cell else None
            if grown is not None and stage.min_size * cell <= grown.area <= stage.max_size * cell:
                if residual:
                    taken[grown.window.slices] |= grown.mask
                yield stage.type, grown
