"""Outlined example cells for a marker, drawn at random from a few blocks of the image."""

from dataclasses import dataclass

import cv2
import numpy as np

from stainwise.io.raster import Raster
from stainwise.palette import NEGATIVE
from stainwise.report.histogram import brief
from stainwise.report.pictures import picture
from stainwise.windows import Window

PER_ROW = 6
DOUBT = 0.3  # a cell is borderline when its probability is this near one half
_TILE = 80
_BLOCK = 512
_SHARED_BLOCKS = 4
_PEN = np.ones((3, 3), np.uint8)
_BRIGHT_POSITIVE = (255, 140, 0)  # the maps' orange is too dark for a thin line on black
_NUCLEI = np.array([0.06, 0.13, 0.48], np.float32)


@dataclass(frozen=True)
class Row:
    title: str
    picture: str
    cells: list[tuple[int, str]]
    """Each cell's id, and the words that go with it."""


@dataclass(frozen=True)
class Examples:
    rows: list[Row]
    black: str
    white: str


class Gallery:
    """Every marker prefers the same few blocks, so little of a large image is decoded."""

    def __init__(
        self, image: Raster, mask: Raster, nuclei: int | None, ids: np.ndarray, points: np.ndarray, area: float
    ) -> None:
        self._image, self._mask, self._nuclei, self._ids = image, mask, nuclei, ids
        self._x, self._y = (np.nan_to_num(points[:, axis], nan=-1).astype(np.int32) for axis in (0, 1))
        self._half = int(np.clip(1.7 * np.sqrt(area), 8, 200))
        self._blocks = (self._y // _BLOCK) * (image.shape[1] // _BLOCK + 1) + self._x // _BLOCK
        self._placed = (self._x >= 0) & (self._y >= 0) & (self._x < image.shape[1]) & (self._y < image.shape[0])
        rng, rows = np.random.default_rng(0), np.flatnonzero(self._placed)
        small = image.shape[0] * image.shape[1] <= 16 * _BLOCK**2
        if not small and len(rows):
            rows = rows[np.isin(self._blocks[rows], self._blocks[rng.choice(rows, _SHARED_BLOCKS)])]
        # Cells whose surroundings cross a block's edge come last: they cost another block, or are cut off.
        edges = [np.abs((place[rows] % _BLOCK) - _BLOCK / 2) > _BLOCK / 2 - self._half for place in (self._x, self._y)]
        cut = (self._x[rows] > image.shape[1] - self._half) | (self._y[rows] > image.shape[0] - self._half)
        self._preferred = rows[np.argsort(rng.random(len(rows)) + (edges[0] | edges[1] | cut))]

    def examples(self, channel: int, means: np.ndarray, probability: np.ndarray, positive: np.ndarray) -> Examples:
        doubtful = np.abs(probability - 0.5) < DOUBT
        chosen = {
            "Positive": self._choose(positive & ~doubtful),
            "Borderline": self._choose(doubtful),
            "Negative": self._choose(~positive & ~doubtful),
        }
        if not positive.any():
            brightness = np.where(self._placed, np.nan_to_num(means, nan=-np.inf), -np.inf)
            brightest = np.argpartition(-brightness, min(PER_ROW, len(means)) - 1)[:PER_ROW]
            chosen = {"Brightest": brightest[self._placed[brightest]], **chosen}
        chosen = {
            title: rows[np.argsort(-probability[rows], kind="stable")] for title, rows in chosen.items() if len(rows)
        }
        crops = {title: self._tiles(channel, rows) for title, rows in chosen.items()}
        if not crops:
            return Examples([], "", "")
        black, white = _contrast(list(crops.values()))
        rows = [
            Row(
                title,
                picture(self._strip(rows, crops[title], black, white, positive), photo=True),
                [(self._ids[row], self._words(row, means[row], probability[row], positive[row])) for row in rows],
            )
            for title, rows in chosen.items()
        ]
        return Examples(rows, brief(black), brief(white))

    def _choose(self, wanted: np.ndarray) -> np.ndarray:
        rows = self._preferred[wanted[self._preferred]][:PER_ROW]
        if len(rows) < PER_ROW:
            others = np.setdiff1d(np.flatnonzero(wanted & self._placed), rows, assume_unique=True)
            _, block, crowd = np.unique(self._blocks[others], return_inverse=True, return_counts=True)
            rows = np.append(rows, others[np.lexsort((block, -crowd[block]))[: PER_ROW - len(rows)]])
        return rows

    def _crop(self, raster: Raster, channel: int, row: int) -> np.ndarray:
        y, x = int(self._y[row]), int(self._x[row])
        window = Window(y, x, y + 1, x + 1).grown(self._half)
        inside, crop = window.clipped(Window.of(raster.shape)), np.zeros(window.shape, raster.dtype)
        crop[inside.within(window)] = raster.read(channel, inside)
        return crop

    def _tiles(self, channel: int, rows: np.ndarray) -> np.ndarray:
        """The cells side by side. Shrinking comes before contrast, so that sparse ion counts merge into a stain."""
        crops = np.array([self._crop(self._image, channel, row) for row in rows], np.float32)
        how = cv2.INTER_AREA if 2 * self._half > _TILE else cv2.INTER_LINEAR
        return np.hstack(
            [cv2.resize(crop, (_TILE, _TILE), interpolation=how) for crop in np.nan_to_num(crops, False, 0, 0, 0)]
        )

    def _strip(
        self, rows: np.ndarray, tiles: np.ndarray, black: float, white: float, positive: np.ndarray
    ) -> np.ndarray:
        stain = _stretched(tiles, black, white)
        rgb = cv2.merge([stain] * 3)
        if self._nuclei is not None:
            nuclei = self._tiles(self._nuclei, rows)
            shown = _stretched(nuclei, *_contrast([nuclei]))
            rgb = cv2.add(rgb, cv2.merge([cv2.convertScaleAbs(shown, alpha=float(gain)) for gain in _NUCLEI]))
        for place, row in enumerate(rows):
            own = (self._crop(self._mask, 0, row).astype(np.int64) == self._ids[row]).view(np.uint8) * np.uint8(255)
            # The line runs just outside the cell, where it hides none of a membrane stain's inner half.
            inside = (cv2.resize(own, (_TILE, _TILE)) >= 128).view(np.uint8)
            outline = cv2.dilate(inside, _PEN) > inside
            tile = rgb[:, place * _TILE : (place + 1) * _TILE]
            tile[outline] = _BRIGHT_POSITIVE if positive[row] else NEGATIVE
            tile[:, -2:] = 255
        return rgb

    def _words(self, row: int, mean: float, probability: float, positive: bool) -> str:
        return (
            f"Cell {self._ids[row]} at x={self._x[row]}, y={self._y[row]}: {'positive' if positive else 'negative'}, "
            f"probability {probability:.2f}, mean intensity {brief(mean)}"
        )


def _contrast(strips: list[np.ndarray]) -> tuple[float, float]:
    """One black and one white for all strips, so that their brightness can be compared. No one speck sets white."""
    by_cell = [np.sort(strip.T[::2, ::2].reshape(strip.shape[1] // _TILE, -1)) for strip in strips]
    pixels = by_cell[0].shape[1]
    black = min(float(np.median(cells[:, pixels // 20])) for cells in by_cell)
    white = max(float(np.median(cells[:, pixels - 1 - pixels // 200])) for cells in by_cell)
    if white <= black:
        white = max(float(strip.max()) for strip in strips)
    return black, white if white > black else black + 1


def _stretched(strip: np.ndarray, black: float, white: float) -> np.ndarray:
    return (np.clip((strip - black) / (white - black), 0, 1) * 255).astype(np.uint8)
