"""Where the cells of a simulated tissue lie, and how big they are."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.special import ndtri

from stainwise.simulate.noise import Noise


@dataclass(frozen=True)
class Architecture:
    """Lengths other than `diameter` are in cell diameters; the rest are shares of the cells or of the area."""

    diameter: float = 14.0  # of a small packed cell, in pixels
    nucleus: float = 0.74  # width of its nucleus
    size_spread: float = 0.1
    large: float = 0.02
    sheets: float = 0.0  # area where all cells are large
    confluence: float = 1.0  # multiplies the cytoplasm's reach; at 3 no space is left between cells
    lopsided: float = 0.2  # log-sd of the cytoplasm's reach around a nucleus
    sparse: float = 0.25  # area of loose stroma, with few and spindle-shaped cells
    epithelium: float = 0.3  # area of cells with more cytoplasm
    holes: float = 0.05  # area with no tissue
    patch: float = 8.0  # size of those areas


LYMPHOID, EPITHELIUM, STROMA = range(3)


@dataclass(frozen=True)
class Layout:
    """One entry per cell in each array, in order of `y`."""

    diameter: float
    lopsided: float
    y: np.ndarray
    x: np.ndarray
    radius: np.ndarray  # of the nucleus
    elongation: np.ndarray
    angle: np.ndarray
    reach: np.ndarray  # of the cytoplasm beyond the nucleus, where no neighbour is in the way
    zone: np.ndarray  # LYMPHOID, EPITHELIUM or STROMA
    tissue: Noise  # tissue lies where this is above `tissue_level`
    tissue_level: float

    def __len__(self) -> int:
        return len(self.y)


def lay_out(rng: np.random.Generator, shape: tuple[int, int], plan: Architecture) -> Layout:
    diameter = plan.diameter
    y, x = _packed_points(rng, shape, diameter)
    tissue, level = Noise(rng, 1.5 * plan.patch * diameter), float(ndtri(max(plan.holes, 1e-6)))
    zoning = Noise(rng, plan.patch * diameter).at(y, x)
    zone = np.select([zoning < ndtri(plan.sparse), zoning > -ndtri(plan.epithelium)], [STROMA, EPITHELIUM], LYMPHOID)
    stroma, epithelium = zone == STROMA, zone == EPITHELIUM

    size = rng.lognormal(0, plan.size_spread, len(y))
    size[epithelium] *= 1.15
    sheet = Noise(rng, plan.patch * diameter).at(y, x) < ndtri(plan.sheets)
    large = rng.random(len(y)) < np.where(sheet, 0.7, plan.large)
    size[large] *= rng.uniform(1.3, 2.6, large.sum())
    kept = (tissue.at(y, x) > level) & (rng.random(len(y)) < np.array([0.97, 0.72, 0.42])[zone])
    kept &= ~_crowded_out(y, x, np.where(large & kept, size * diameter * 0.62, 0))

    spindle = stroma & (rng.random(len(y)) < 0.6)
    elongation = np.where(spindle, rng.uniform(1.6, 3.5, len(y)), 1 + rng.exponential(0.2, len(y)))
    angle = np.where(spindle, Noise(rng, 6 * diameter).at(y, x), rng.uniform(0, np.pi, len(y)))
    radius = size * diameter * plan.nucleus / 2 * np.where(spindle, 0.85, 1)
    reach = plan.confluence * diameter * size * np.where(epithelium, 0.42, 0.19) * rng.lognormal(0, 0.25, len(y))
    order = np.flatnonzero(kept)[np.argsort(y[kept])]
    columns = (y, x, radius, elongation, angle, np.minimum(reach, diameter), zone)
    y, x, radius, elongation, angle, reach, zone = (column[order] for column in columns)
    return Layout(diameter, plan.lopsided, y, x, radius, elongation, angle, reach, zone, tissue, level)


def _packed_points(rng: np.random.Generator, shape: tuple[int, int], spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """A honeycomb, bent and shaken until no rows show."""
    rows, columns = np.mgrid[-2 : int(shape[0] / spacing / 0.866) + 3, -2 : int(shape[1] / spacing) + 3]
    y, x = (rows * 0.866 * spacing).ravel(), ((columns + rows % 2 / 2) * spacing).ravel()
    bend_y, bend_x = (0.35 * Noise(rng, 1.8 * spacing).at(y, x) + rng.normal(0, 0.11, len(y)) for _ in range(2))
    return y + spacing * bend_y, x + spacing * bend_x


def _crowded_out(y: np.ndarray, x: np.ndarray, claim: np.ndarray) -> np.ndarray:
    """The cells that lie within the radius that a large cell claims."""
    lost = np.zeros(len(y), bool)
    claimants = np.flatnonzero(claim)
    points = np.column_stack([y, x])
    for cell, near in zip(claimants, KDTree(points).query_ball_point(points[claimants], claim[claimants]), strict=True):
        if not lost[cell]:
            lost[near] = True
            lost[cell] = False
    return lost
