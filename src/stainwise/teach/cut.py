"""Cutting a cell's thumbnail: a picture for people, and the same place as the network sees it."""

import hashlib
from collections.abc import Callable
from functools import cache

import numpy as np

from stainwise.cellnet.inputs import ChannelProfile, stretch
from stainwise.cellnet.view import NetworkView
from stainwise.io.lut import Lut
from stainwise.io.markers import Marker
from stainwise.io.raster import Raster
from stainwise.io.thumbnails import Cell
from stainwise.predict.census import Census
from stainwise.sample import Sample
from stainwise.windows import Window

GRID_SIDE = 80  # about eight cells


class Cutter:
    def __init__(self, sample: Sample, census: Census, lut: Lut, cell_area: float, size: int) -> None:
        self._sample, self._census, self._lut, self._cell_area, self._size = sample, census, lut, cell_area, size
        self._median_area = census.median_area
        self._view = NetworkView(sample.image, sample.mask, census.sample_windows(), self._median_area, cell_area)
        self._profile = cache(self._view.profile)
        self._dna = next((m.channel for m in sample.markers if (p := lut.protein(m.name)) and p.label == "DNA"), None)
        self.mask_id = hashlib.sha256(np.stack([census.ids, census.areas]).tobytes()).hexdigest()[:12]

    def cut(self, marker: Marker, row: int, score: float | None, guess: bool | None) -> tuple[np.ndarray, Cell]:
        """`row` is the cell's place in the census. Past the image's edge everything is 0."""
        view, profile = self._view, self._profile(marker.channel)
        cell_id, y, x = int(self._census.ids[row]), float(self._census.y[row]), float(self._census.x[row])
        window = _around(y, x, self._size)
        on_grid = _around(y / view.grid.step, x / view.grid.step, GRID_SIDE)
        picture = self._picture(marker.channel, window)
        stretched = _padded(lambda part: stretch(view.channel(marker.channel, part), profile), on_grid, view.bounds)
        grid_mask = _renumbered(_padded(view.labels, on_grid, view.bounds), cell_id)
        if not (grid_mask == 1).any():  # a speck can fall between the grid's pixels
            grid_mask[GRID_SIDE // 2, GRID_SIDE // 2] = 1
        return picture, Cell(
            sample=self._sample.name,
            mask_id=self.mask_id,
            cell_id=cell_id,
            x=round(x, 2),
            y=round(y, 2),
            median_area=self._median_area,
            score=score,
            guess=guess,
            cell_area=self._cell_area,
            context=view.context(profile, marker.compartment or self._lut.compartment(marker.name)).tolist(),
            dna=np.zeros_like(picture) if self._dna is None else self._picture(self._dna, window),
            mask=_renumbered(_read(self._sample.mask, 0, window, np.asarray), cell_id),
            stretched=stretched.clip(-1, 30).astype(np.float16),
            grid_mask=grid_mask,
        )

    def _picture(self, channel: int, window: Window) -> np.ndarray:
        return _read(self._sample.image, channel, window, lambda pixels: _to_bytes(pixels, self._profile(channel)))


def _to_bytes(pixels: np.ndarray, profile: ChannelProfile) -> np.ndarray:
    return np.rint(255 * np.nan_to_num(stretch(pixels.astype(np.float32), profile)).clip(0, 1)).astype(np.uint8)


def _around(y: float, x: float, side: int) -> Window:
    top, left = round(y) - side // 2, round(x) - side // 2
    return Window(top, left, top + side, left + side)


def _read(raster: Raster, channel: int, window: Window, convert: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    return _padded(lambda part: convert(raster.read(channel, part)), window, Window.of(raster.shape))


def _padded(read: Callable[[Window], np.ndarray], window: Window, bounds: Window) -> np.ndarray:
    # The network's grid is read in whole blocks of 8, with a margin for its smoothing.
    inside, wider = window.clipped(bounds), window.grown(2).aligned(8).clipped(bounds)
    pixels = read(wider)
    plane = np.zeros(window.shape, pixels.dtype)
    plane[inside.within(window)] = pixels[inside.within(wider)]
    return plane


def _renumbered(labels: np.ndarray, cell_id: int) -> np.ndarray:
    ranks = np.unique(labels, return_inverse=True)[1].reshape(labels.shape)
    return np.select([labels == 0, labels == cell_id], [0, 1], ranks + 2).astype(np.uint16)
