"""Areas with no training: outlined from the local make-up of cell types, and named by the ontology's parts.

Each cell holds a belief about its area, from its own type and from its neighbours' beliefs (a Potts model, solved by
mean field). Beliefs are shared on a grid about one cell apart, so the cost is linear in the number of cells.
"""

from collections.abc import Sequence
from typing import Any

import contourpy
import cv2
import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from stainwise.io.lut import CellType, Lut, Structure
from stainwise.io.polygons import Region

MIN_CELLS = 20
MIN_WALLED_CELLS = 6  # a vessel in cross-section is a few cells

# How well a cell type fits an area, and how well it fits tissue that is none of the areas. With these, an area needs
# about a quarter of its cells to be its parts.
_PART, _EXPECTED, _UNEXPECTED = 1.0, 0.15, 0.04
_PART_ELSEWHERE, _PART_OF_NONE = 0.08, 0.35
# Lengths are in distances between neighbouring cells.
_PITCH = 1.0
_FIRST_REACH, _REACH, _LAST_REACH, _TISSUE_REACH = 1.2, 1.2, 0.5, 1.5
_COUPLING = 4.0
_ROUNDS = 2
_LEAST_DENSITY, _DENSITY_BESIDE_CELL = 0.1, 0.15
_MOST_GRID_POINTS = 12_000_000


def is_part(cell: CellType | None, structure: Structure) -> bool:
    return cell is not None and any(map(cell.is_a, structure.cell_types))


def cell_spacing(points: np.ndarray) -> float:
    """The side of the square that a typical cell has to itself."""
    neighbours = min(8, len(points) - 1)
    if neighbours < 1:
        return 10.0
    tree = KDTree(points, leafsize=64, balanced_tree=False, compact_nodes=False)
    radii, _ = tree.query(points[:: len(points) // 2000 + 1], [neighbours + 1])
    return float(np.median(radii) * np.sqrt(np.pi / neighbours)) or 1.0


class _Grid:
    """Moves values between cells and grid points, bilinearly."""

    def __init__(self, points: np.ndarray) -> None:
        spacing = cell_spacing(points)
        low, high = points.min(axis=0), points.max(axis=0) + spacing / 4
        low = np.where(low > 0, np.maximum(low - spacing / 4, 0), low - spacing / 4)
        pitch = max(_PITCH * spacing, np.sqrt(np.prod(high - low) / _MOST_GRID_POINTS), max(high - low) / 30_000)
        width, height = np.ceil((high - low) / pitch).astype(int) + 1
        self.x, self.y = np.linspace(low[0], high[0], width), np.linspace(low[1], high[1], height)
        self.shape = height, width
        self._per_spacing = spacing / pitch
        places = points - low
        places *= np.array([width - 1, height - 1]) / (high - low)
        corners = places.astype(np.int32)
        places -= corners
        x, y = places.astype(np.float32).T
        del places
        first = corners[:, 1] * np.int32(width) + corners[:, 0]
        self.nearest = first + (x > 0.5) + np.int32(width) * (y > 0.5)
        weights = np.column_stack([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y])
        columns = first[:, None] + np.array([0, 1, width, width + 1], np.int32)
        rows = np.arange(0, weights.size + 1, 4, dtype=np.int32)
        self._weights = csr_array((weights.ravel(), columns.ravel(), rows), (len(points), height * width))

    def spread(self, values: np.ndarray, reach: float) -> np.ndarray:
        """Smoothed planes from rows of values by cell, scaled so that ones give 1 in typical tissue."""
        planes = np.empty((len(values), *self.shape), np.float32)
        for plane, row in zip(planes, values, strict=True):
            summed = (self._weights.T @ row).reshape(self.shape) * np.float32(self._per_spacing**2)
            cv2.GaussianBlur(summed, (0, 0), reach * self._per_spacing, plane)
        return planes

    def at_cells(self, planes: np.ndarray) -> np.ndarray:
        values = np.empty((len(planes), len(self.nearest)), np.float32)
        for row, plane in zip(values, planes, strict=True):
            row[:] = self._weights @ plane.ravel()
        return values


def find_areas(points: np.ndarray, codes: np.ndarray, types: Sequence[CellType | None], lut: Lut) -> list[Region]:
    """`points` are x and y in the frame of the outlines; `codes` gives each cell's place in `types`."""
    seen = [cell for cell, count in zip(types, np.bincount(codes, minlength=len(types)), strict=True) if count]
    areas = [area for area in lut.structures.values() if area.is_area and any(is_part(cell, area) for cell in seen)]
    if not areas or len(points) < MIN_WALLED_CELLS:
        return []
    grid = _Grid(points)
    fits = np.log([_fits(cell, areas, lut) for cell in types], dtype=np.float32).T
    support = _support(grid, fits, codes)
    least = [MIN_WALLED_CELLS if area.surrounding_cell_types else MIN_CELLS for area in areas]
    winner, margin = _winners(support, grid, _tissue(grid, len(points)), least)
    regions = [
        Region(area.label, shape)
        for number, area in enumerate(areas)
        for shape in _outlines(grid, np.where(winner == number, margin, -margin))
    ]
    return sorted(regions, key=lambda region: -region.shape.area)


def _fits(cell: CellType | None, areas: Sequence[Structure], lut: Lut) -> list[float]:
    """One number for each area, and a last for none of them."""
    fits = [
        _PART if is_part(cell, area) else _UNEXPECTED if cell and lut.expects(area, cell.label) is False else _EXPECTED
        for area in areas
    ]
    return [*fits, _PART_ELSEWHERE if _PART in fits else _PART_OF_NONE]


def _support(grid: _Grid, fits: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each area, the share of the nearby cells that believe they lie in it."""
    ones = np.ones((1, len(codes)), np.float32)

    def mean_nearby(values: np.ndarray, reach: float) -> np.ndarray:
        planes = grid.spread(values, reach)
        planes /= grid.spread(ones, reach) + np.float32(1e-6)
        return planes

    # A whole slide has millions of cells, so only one value for each cell and area is held at a time.
    beliefs = _normalised(grid.at_cells(_COUPLING * mean_nearby(fits.take(codes, axis=1), _FIRST_REACH)))
    for _ in range(_ROUNDS):
        nearby = _COUPLING * mean_nearby(beliefs, _REACH)
        del beliefs
        beliefs = grid.at_cells(nearby)
        for row, own in zip(beliefs, fits, strict=True):
            row += own[codes]
        _normalised(beliefs)
    # The wide term decides only in the gaps between cells.
    return mean_nearby(beliefs, _LAST_REACH) + np.float32(0.2) * mean_nearby(beliefs, _TISSUE_REACH)


def _normalised(logs: np.ndarray) -> np.ndarray:
    """The softmax, in place."""
    logs -= logs.max(axis=0)
    np.exp(logs, out=logs)
    logs /= logs.sum(axis=0)
    return logs


def _tissue(grid: _Grid, cells: int) -> np.ndarray:
    """Above 1 in tissue. Gaps between sparse cells count, but the blur's spread past the outermost cells does not."""
    ones = np.ones((1, cells), np.float32)
    wide = grid.spread(ones, _TISSUE_REACH)[0] / _LEAST_DENSITY
    beside_cell = grid.spread(ones, _LAST_REACH)[0] / _DENSITY_BESIDE_CELL
    return np.minimum(wide, np.maximum(cv2.erode(wide, np.ones((3, 3), np.uint8)), beside_cell))


def _winners(
    support: np.ndarray, grid: _Grid, tissue: np.ndarray, least: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Each grid point's area (the last is none) and its lead over the next. Specks go to what is around them."""
    bare = tissue < 1
    cells = np.bincount(grid.nearest, minlength=bare.size)
    for attempt in range(3):
        winner = np.where(bare, len(support) - 1, support.argmax(axis=0))
        for number, plane in enumerate(support[:-1]):
            _, pieces = cv2.connectedComponents((winner == number).view(np.uint8), connectivity=4)
            specks = np.bincount(pieces.ravel(), cells) < least[number]
            specks[0] = False
            plane[specks[pieces]] = -1
            if attempt == 2:
                winner[specks[pieces]] = len(support) - 1
    best = support.max(axis=0)
    second = np.where(support == best, 0, support).max(axis=0)
    return winner, np.clip(np.minimum(best - second, np.abs(tissue - 1)), 0.05, 1)


def _outlines(grid: _Grid, field: np.ndarray) -> list[shapely.Polygon]:
    """Neighbouring areas have opposite fields along their border, so their outlines meet exactly."""
    tracer = contourpy.contour_generator(grid.x, grid.y, field, fill_type=contourpy.FillType.ChunkCombinedOffsetOffset)
    traced: Any = tracer.filled(0, np.inf)
    (corners,), (rings,), (polygons,) = traced
    if corners is None:
        return []
    offsets = rings.astype(np.int64), polygons.astype(np.int64)
    return list(shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners.round(2), offsets))
