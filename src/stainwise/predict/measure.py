"""Per cell and marker: the mean intensity, and the score from the probability map. One pass, a tile at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from stainwise.io.raster import Raster
from stainwise.labels import CellPixels
from stainwise.parallel import map_ordered
from stainwise.predict.census import Census
from stainwise.predict.sweep import Tile, plan_sweep
from stainwise.progress import track
from stainwise.windows import Window

MapSink = Callable[[int, Window, np.ndarray], None]  # marker's place, window, its probabilities
_Values = list[tuple[np.ndarray, np.ndarray]]  # for each marker, intensities and probabilities of the same pixels
_SETTLE_EVERY = 8


@dataclass(frozen=True)
class MappedChannel:
    channel: int
    probabilities: Callable[[Tile], np.ndarray] | None  # 0..255 in the order of `gather`; None: all 0
    statistic: str  # "mean" or "median"


def measure_cells(
    image: Raster,
    mask: Raster,
    census: Census,
    channels: Sequence[MappedChannel],
    *,
    tile: int,
    threads: int | None = None,
    sink: MapSink | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Means and scores, both (cells, markers)."""
    means, scores = (np.full((len(census.ids), len(channels)), np.nan, np.float32, order="F") for _ in range(2))

    def record(group: range, cells: CellPixels, values: _Values) -> np.ndarray:
        """Stores the cells that are all here, and says which those are."""
        rows = np.searchsorted(census.ids, cells.ids)
        whole = cells.areas == census.areas[rows]
        for marker, (intensities, probabilities) in zip(group, values, strict=True):
            means[rows[whole], marker] = _finite_means(cells, intensities)[whole]
            scores[rows[whole], marker] = _summarise(cells, probabilities, channels[marker].statistic)[whole] / 255
        return whole

    def visit(job: tuple[range, Window]) -> tuple[np.ndarray, _Values] | None:
        group, window = job
        here = Tile(mask, window)
        if not len(here.cells.ids):
            return None
        values = []
        for marker in group:
            source = channels[marker].probabilities
            probabilities = source(here) if source else np.zeros(len(here.cells.pixels), np.uint8)
            values.append((here.cells.gather(image.read(channels[marker].channel, window)), probabilities))
            if sink and source:
                sink(marker, window, here.cells.scatter(probabilities))
        return _unfinished(here.cells, values, record(group, here.cells, values))

    def settle(group: range, pieces: list[tuple[np.ndarray, _Values]]) -> tuple[np.ndarray, _Values]:
        """A cell across a tile edge waits, pixel by pixel, for its other parts."""
        cells = CellPixels(np.concatenate([ids for ids, _ in pieces])[np.newaxis])
        values = [
            (cells.gather(np.concatenate([i for i, _ in parts])), cells.gather(np.concatenate([p for _, p in parts])))
            for parts in zip(*(piece for _, piece in pieces), strict=True)
        ]
        return _unfinished(cells, values, record(group, cells, values))

    groups, windows = plan_sweep(image, len(channels), tile)
    jobs = [(group, window) for group in groups for window in windows]
    waiting: list[tuple[np.ndarray, _Values]] = []
    for (group, window), piece in track(zip(jobs, map_ordered(visit, jobs, threads), strict=True), "Tiles", len(jobs)):
        if piece is not None and len(piece[0]):
            waiting.append(piece)
        if waiting and (len(waiting) > _SETTLE_EVERY or window == windows[-1]):
            rest = settle(group, waiting)
            waiting = [rest] if len(rest[0]) else []
    return means, scores


def _unfinished(cells: CellPixels, values: _Values, whole: np.ndarray) -> tuple[np.ndarray, _Values]:
    pixels = np.flatnonzero(np.repeat(~whole, cells.areas))
    return np.repeat(cells.ids[~whole], cells.areas[~whole]), [(i[pixels], p[pixels]) for i, p in values]


def _finite_means(cells: CellPixels, values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f" or (finite := np.isfinite(values)).all():
        return cells.sums(values) / cells.areas
    counts = cells.sums(finite)
    return cells.sums(np.where(finite, values, 0)) / np.where(counts, counts, np.nan)


def _summarise(cells: CellPixels, probabilities: np.ndarray, statistic: str) -> np.ndarray:
    if statistic == "mean":
        return cells.sums(probabilities) / cells.areas
    ranked = np.sort(np.repeat(np.arange(len(cells.ids)) << 8, cells.areas) | probabilities) & 255
    return (ranked[cells.starts + (cells.areas - 1) // 2] + ranked[cells.starts + cells.areas // 2]) / 2
