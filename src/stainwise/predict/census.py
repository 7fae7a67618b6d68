"""One pass over the mask: which cells there are, where, and how big."""

from dataclasses import dataclass

import cv2
import numpy as np

from stainwise.errors import InputError
from stainwise.io.raster import Raster
from stainwise.labels import CellPixels
from stainwise.parallel import map_ordered
from stainwise.progress import track
from stainwise.windows import Window, tile_windows

MAX_MEDIAN_AREA = 40_000
_BLOCK = 512
_MIN_SAMPLES, _MAX_SAMPLES = 16, 96


@dataclass(frozen=True)
class Census:
    """One entry per cell, in order of id. Centroids are in pixels, with the first pixel's centre at (0, 0)."""

    shape: tuple[int, int]
    ids: np.ndarray
    areas: np.ndarray
    y: np.ndarray
    x: np.ndarray

    @property
    def median_area(self) -> float:
        return float(np.median(self.areas)) if len(self.areas) else 1.0

    def sample_windows(self) -> list[Window]:
        """A few percent of a slide, or all of a small image, spread as its cells are. It depends on the mask alone."""
        blocks = tile_windows(self.shape, _BLOCK)
        homes = np.sort((self.y // _BLOCK) * -(-self.shape[1] // _BLOCK) + self.x // _BLOCK).astype(int)
        chosen = np.unique(homes)
        wanted = int(np.clip(len(chosen) // 32, _MIN_SAMPLES, _MAX_SAMPLES))
        if len(chosen) > wanted:
            # Even steps through the blocks could all land in one column; those of the golden ratio never do.
            places = np.arange(1, wanted + 1) * (5**0.5 - 1) / 2 % 1
            chosen = np.unique(homes[(places * len(homes)).astype(int)])
        return [blocks[index] for index in chosen]


def take_census(mask: Raster, threads: int | None = None) -> Census:
    def count(window: Window) -> tuple[np.ndarray, np.ndarray]:
        cells = CellPixels(mask.read(0, window))
        y, x = cells.coordinate_sums() + np.outer(window[:2], cells.areas)
        return cells.ids, np.stack([cells.areas, y, x])

    windows = tile_windows(mask.shape, 2 * _BLOCK)
    pieces, sums = zip(*track(map_ordered(count, windows, threads), "Finding cells", len(windows)), strict=True)
    ids, cell = np.unique(np.concatenate(pieces), return_inverse=True)
    areas, y, x = (np.bincount(cell, part, len(ids)) for part in np.concatenate(sums, axis=1))
    census = Census(mask.shape, ids, areas.astype(np.int64), y / areas, x / areas)
    if census.median_area > MAX_MEDIAN_AREA or (len(ids) == 1 and _is_scattered(mask, census)):
        raise InputError(
            f"{mask.source} does not look like a cell mask: it has {len(ids)} label(s), typically of "
            f"{census.median_area:.0f} pixels (the limit is {MAX_MEDIAN_AREA}, in one piece); give each cell its own id"
        )
    return census


def _is_scattered(mask: Raster, census: Census) -> bool:
    """A black-and-white mask has one label, in many pieces."""
    labels = mask.read(0, census.sample_windows()[0])
    return bool(cv2.connectedComponents((labels != 0).astype(np.uint8))[0] > 4)
