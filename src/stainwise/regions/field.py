"""An image as one 8-bit plane per stain, read by tiles and reduced to the scale at which structures are found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from stainwise.errors import InputError
from stainwise.io.image import open_stack
from stainwise.io.lut import Lut
from stainwise.io.markers import resolve_markers
from stainwise.io.metadata import COLORS, Metadata
from stainwise.io.raster import Raster
from stainwise.names import fold_name, match_name, with_near_matches
from stainwise.parallel import map_ordered
from stainwise.progress import log, track
from stainwise.regions.colors import unmix
from stainwise.regions.correction import thinned
from stainwise.windows import Window, tile_windows

DEFAULT_CELL_RADIUS = 16.0
MAX_REDUCED_PIXELS = 200_000_000
_READ_TILE = 1536
_RGB_NAMES = (["r", "g", "b"], ["red", "green", "blue"])


@dataclass(frozen=True)
class Panel:
    """The stains of an image. The first is that of the nuclei, and blank if the image has none.

    `channels` says where each stain is stored, and is None for an RGB composite.
    """

    probes: tuple[str, ...]
    colors: tuple[str, ...]
    channels: tuple[int | None, ...] | None
    has_nuclei: bool

    @property
    def all_colors(self) -> tuple[str, ...]:
        return ("blue", *self.colors)

    def only(self, probes: Sequence[str]) -> "Panel":
        """Leave channels unread. A composite keeps them all, since one colour cannot be unmixed without the others."""
        if self.channels is None:
            return self
        kept = [self.probes.index(probe) for probe in probes]
        channels = (self.channels[0], *(self.channels[index + 1] for index in kept))
        return Panel(tuple(probes), tuple(self.colors[index] for index in kept), channels, self.has_nuclei)


def same_probe(probe: str, others: Sequence[str], lut: Lut) -> str | None:
    """The one of `others` that is `probe`, by spelling or by its protein."""
    if (match := match_name(probe, others)) is not None:
        return match
    protein = lut.protein(probe)
    return next((other for other in others if protein and lut.protein(other) == protein), None)


def _is_dna(name: str, lut: Lut) -> bool:
    protein = lut.protein(name)
    return protein.label == "DNA" if protein else fold_name(name).startswith(("dapi", "dna", "hoechst", "nucle"))


def resolve_panel(image: Raster, metadata: Metadata, source: Path, lut: Lut, markers: Path | None = None) -> Panel:
    """Where the probes of the metadata in `source` are in the image."""
    if markers is None and _is_composite(image):
        return _composite_panel(image, metadata, source, lut)
    if markers is None and not any(image.names):
        raise InputError(
            f"{image.source} has {len(image.names)} unnamed channels and is not RGB; name them with --markers"
        )
    channels = {marker.name: marker.channel for marker in resolve_markers(image, markers)}

    def channel(name: str) -> int:
        if (found := same_probe(name, list(channels), lut)) is None:
            raise InputError(
                f"{source} names {with_near_matches(name, channels)}, which is no channel of {image.source}; "
                f"its channels are {', '.join(channels)}"
            )
        return channels[found]

    nuclei = metadata.nuclei or next((name for name in channels if _is_dna(name, lut)), None)
    if nuclei is None:
        log.warning('%s has no nuclear channel that is known by name; give it as "nuclei" in %s', image.source, source)
    listed = zip(metadata.probes or channels, metadata.colors or cycle(COLORS[:-1]), strict=False)
    shown = {probe: color for probe, color in listed if probe != nuclei and not _is_dna(probe, lut)}
    if not metadata.colors:
        shown = dict(zip(shown, cycle(COLORS[:-1]), strict=False))
    places = (channel(nuclei) if nuclei else None, *map(channel, shown))
    return Panel(tuple(shown), tuple(shown.values()), places, nuclei is not None)


def _is_composite(image: Raster) -> bool:
    if any(image.names):
        return [(name or "").lower() for name in image.names] in _RGB_NAMES
    if len(image.names) == 4 and image.dtype == np.uint8:  # RGB with an opaque alpha channel
        return bool((image.read(3, Window(0, 0, 256, 256).clipped(Window.of(image.shape))) == 255).all())
    # Three pages of deep pixels are a microscope's channels, in an order that cannot be guessed.
    return len(image.names) == 3 and (image.dtype == np.uint8 or open_stack(Path(image.source)).layers[0].samples == 3)


def _composite_panel(image: Raster, metadata: Metadata, source: Path, lut: Lut) -> Panel:
    if not metadata.colors:
        raise InputError(f'{image.source} is an RGB composite, so {source} must list its "probes" and their "colors"')
    if len(set(metadata.colors)) < len(metadata.colors):
        raise InputError(f"{source} gives two probes one color, so {image.source} cannot tell them apart")
    shown = dict(zip(metadata.probes, metadata.colors, strict=True))
    for probe in [probe for probe in shown if probe == metadata.nuclei or _is_dna(probe, lut)]:
        if shown.pop(probe) != "blue":
            raise InputError(f"{source} shows {probe} in another color than blue; give the image as named channels")
    return Panel(tuple(shown), tuple(shown.values()), None, "blue" not in shown.values())


class Field:
    """`planes` follows the panel, nuclei first, and is `shrink` times coarser than the image."""

    def __init__(self, image: Raster, panel: Panel, shrink: float, threads: int | None = None) -> None:
        if image.shape[0] * image.shape[1] / shrink**2 > MAX_REDUCED_PIXELS:
            raise InputError(
                f"{image.source} is {image.shape[1]:,} x {image.shape[0]:,} pixels; at 1/{shrink:.3g} scale that is "
                f"past the limit for regions, {MAX_REDUCED_PIXELS // 10**6} megapixels; split it"
            )
        self.image, self.panel, self.shrink = image, panel, shrink
        if panel.channels is None:
            reduced = _reduce(self._unmixed, image.shape, shrink, threads)
            top = 255.0 if image.dtype == np.uint8 else max(_limits(plane)[1] for plane in reduced)
            self._limits = [(0.0, top)] * len(reduced)
            self.planes = np.stack([_stretch(plane, 0, top) for plane in reduced])
            return
        self._limits, planes = [], []
        for channel in panel.channels:
            (plane,) = _reduce(partial(self._stored, [channel]), image.shape, shrink, threads)
            self._limits.append(_limits(plane))
            planes.append(_stretch(plane, *self._limits[-1]))
        self.planes = np.stack(planes)

    def planes_of(self, probes: Sequence[str], lut: Lut) -> np.ndarray:
        """The nuclei, then these probes; one that the image lacks is blank."""
        by_probe = dict(zip(self.panel.probes, self.planes[1:], strict=True))
        names = (same_probe(probe, self.panel.probes, lut) for probe in probes)
        return np.stack([self.planes[0], *(by_probe[name] if name else 0 * self.planes[0] for name in names)])

    def detail(self, window: Window) -> np.ndarray:
        """The planes on a window of the image itself, at full resolution."""
        stored = self._unmixed(window) if self.panel.channels is None else self._stored(self.panel.channels, window)
        return np.stack([_stretch(plane, *limits) for plane, limits in zip(stored, self._limits, strict=True)])

    def _stored(self, channels: Sequence[int | None], window: Window) -> list[np.ndarray]:
        planes = [np.zeros(window.shape, np.uint8) if c is None else self.image.read(c, window) for c in channels]
        return [
            plane if plane.dtype in (np.uint8, np.uint16) else np.nan_to_num(plane.astype(np.float32), False, 0, 0, 0)
            for plane in planes
        ]

    def _unmixed(self, window: Window) -> list[np.ndarray]:
        planes = unmix(self._stored(range(3), window), self.panel.all_colors)
        return planes if self.panel.has_nuclei else [np.zeros_like(planes[0]), *planes[1:]]


def reduced(plane: np.ndarray, factor: int) -> np.ndarray:
    """Means of squares of `factor` pixels; the last row and column are repeated to fill the squares at the edges."""
    padded = np.pad(plane, [(0, -side % factor) for side in plane.shape], "edge")
    return cv2.resize(padded, (padded.shape[1] // factor, padded.shape[0] // factor), interpolation=cv2.INTER_AREA)


def _reduce(
    read: Callable[[Window], list[np.ndarray]], shape: tuple[int, int], shrink: float, threads: int | None
) -> list[np.ndarray]:
    """Tiles shrink by a whole factor, so that they join exactly; what is left of `shrink` is done at the end."""
    factor = max(1, int(shrink))
    windows = tile_windows(shape, max(1, _READ_TILE // factor) * factor)
    tiles = map_ordered(lambda window: [reduced(plane, factor) for plane in read(window)], windows, threads)
    planes: list[np.ndarray] = []
    for window, tile in zip(windows, track(tiles, "Reading", len(windows)), strict=True):
        planes = planes or [np.empty([-(-side // factor) for side in shape], part.dtype) for part in tile]
        for plane, part in zip(planes, tile, strict=True):
            plane[window.top // factor :, window.left // factor :][: part.shape[0], : part.shape[1]] = part
    if factor == shrink or min(planes[0].shape) < 2:
        return planes
    how = cv2.INTER_AREA if shrink > 1 else cv2.INTER_LINEAR
    return [cv2.resize(plane, None, fx=factor / shrink, fy=factor / shrink, interpolation=how) for plane in planes]


def _limits(plane: np.ndarray) -> tuple[float, float]:
    """Black and white, set among the pixels above the lowest value so that the padding of a slide has no say."""
    sample = thinned(plane)
    lit = sample[sample > sample.min()]
    if not lit.size:
        return float(sample.min()), float(sample.min()) + 1
    low, top = np.percentile(lit, [0.5, 99.8])
    return (float(low), float(top)) if top > low else (float(sample.min()), float(top))


def _stretch(plane: np.ndarray, low: float, top: float) -> np.ndarray:
    gain = 255 / (top - low)
    return cv2.addWeighted(plane, gain, plane, 0, -low * gain, dtype=cv2.CV_8U)
