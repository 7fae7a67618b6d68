"""Fields like embryonic mouse lung, with the true outline of every structure.

SOX9 is green, SFTPC red, ACTA2 white and the nuclei blue.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely

from stainwise.errors import InputError
from stainwise.io.metadata import Metadata, write_metadata
from stainwise.io.png import write_png
from stainwise.io.polygons import Outlines, Region, write_regions_json
from stainwise.regions.colors import compose
from stainwise.regions.patches import inner_distance, rasterize
from stainwise.simulate.noise import Noise, blur, ramp
from stainwise.windows import Window

METADATA = Metadata(("SOX9", "SFTPC", "ACTA2"), ("green", "red", "white"), "mouse", "lung", "E16.5", magnification=10)
MIN_SIZE, MAX_SIZE = 128, 8192
_CELL = 8.0  # the radius of a cell at 10X
_NUCLEUS = 6.0


@dataclass(frozen=True)
class _Kind:
    """Lengths are in cell radii: `radius` is a range, `muscle` and `lining` are thicknesses from the outside in."""

    label: str
    per_megapixel: float
    radius: tuple[float, float]
    muscle: float
    lining: float
    sox9: float = 0.0
    sftpc: float = 0.0


# Largest first, while there is room.
_KINDS = (
    _Kind("bronchiole", 7, (6.5, 10), muscle=0.9, lining=3.6),
    _Kind("blood vessel", 7, (3.5, 6), muscle=1.5, lining=0.3),
    _Kind("proximal acinar tubule", 18, (3.4, 4.6), muscle=0, lining=2.5, sftpc=0.6),
    _Kind("distal acinar tubule bud", 50, (2.9, 4.2), muscle=0, lining=2.4, sox9=0.85, sftpc=1),
)


def _outline(rng: np.random.Generator, centre: np.ndarray, radius: float) -> shapely.Polygon:
    angles = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    waves = sum(rng.uniform(0, most) * np.cos(n * angles + rng.uniform(0, 7)) for n, most in ((2, 0.2), (3, 0.08)))
    return shapely.Polygon(centre + (radius * (1 + waves) * np.array([np.cos(angles), np.sin(angles)])).T)


def _lay_out(rng: np.random.Generator, size: int) -> list[tuple[_Kind, shapely.Polygon]]:
    taken, placed = np.zeros((size, size), bool), []
    for kind in _KINDS:
        wanted = max(1, round(kind.per_megapixel * size**2 / 1e6))
        for _ in range(30 * wanted):
            radius = min(_CELL * rng.uniform(*kind.radius), size / 5)
            shape = _outline(rng, rng.uniform(radius / 2, size - radius / 2, 2), radius)
            room = rasterize(shape.buffer(2), Window.of(taken.shape))
            if not room.of(taken).any():
                taken[room.window.slices] |= room.mask
                placed.append((kind, shape))
                wanted -= 1
            if not wanted:
                break
    return placed


def _nucleus(plane: np.ndarray, rng: np.random.Generator, point: np.ndarray, level: float) -> None:
    axes = _NUCLEUS * 2 * rng.uniform(0.85, 1.15, 2)
    cv2.ellipse(plane, (tuple(point), tuple(axes), rng.uniform(0, 180)), level, cv2.FILLED)


def _draw(planes: np.ndarray, rng: np.random.Generator, kind: _Kind, shape: shapely.Polygon) -> None:
    nuclei, sox9, sftpc, acta2 = planes
    left, top, right, bottom = (int(edge) for edge in shape.bounds)
    whole = rasterize(shape, Window(top, left, bottom, right).grown(2)).on(Window(top, left, bottom, right).grown(2))
    window = whole.window.clipped(Window.of(nuclei.shape))
    depth = inner_distance(whole.mask)[window.within(whole.window)] / _CELL
    inside, lumen = depth > 0, kind.muscle + kind.lining
    planes[(..., *window.slices)] *= ~inside
    nuclei[window.slices] += 0.3 * inside * ramp(4 * (lumen - depth))
    fibres = ramp(Noise(rng, 1.5, 3).over(window) + 0.8)
    acta2[window.slices] += rng.uniform(0.6, 1) * fibres * (inside & (depth < kind.muscle))
    granules = ramp(2 * (Noise(rng, 1.2).over(window) - 0.3))
    sftpc[window.slices] += kind.sftpc * granules * (np.abs(depth - lumen + 0.2) < 0.5)
    for layer in np.arange(kind.muscle + 0.95, lumen - 0.6, 1.6):
        ring = shape.buffer(-layer * _CELL).boundary
        count = int(ring.length / (2.25 * _NUCLEUS))
        places = (np.arange(count) + rng.uniform(-0.1, 0.1, count)) / max(count, 1)
        for point in shapely.get_coordinates(shapely.line_interpolate_point(ring, places, normalized=True)):
            positive = rng.random() < kind.sox9
            _nucleus(nuclei, rng, point, rng.uniform(0.4, 0.6) if positive else rng.uniform(0.6, 0.9))
            if positive:
                _nucleus(sox9, rng, point, rng.uniform(0.6, 1))


def structure_field(seed: int | list[int], size: int) -> tuple[np.ndarray, list[Region]]:
    """Planes from 0 to 255 (nuclei, then the probes of `METADATA`), and the structures in them."""
    rng, frame = np.random.default_rng(seed), Window(0, 0, size, size)
    planes = np.zeros((4, size, size), np.float32)
    planes[0] = 0.25
    grid = np.mgrid[0 : size : 1.8 * _CELL, 0 : size : 1.8 * _CELL].reshape(2, -1).T
    for point in grid + rng.uniform(-4, 4, grid.shape):
        _nucleus(planes[0], rng, point, rng.uniform(0.4, 0.8))
        if rng.random() < 0.008:  # a lone SOX9-positive cell is no bud
            _nucleus(planes[1], rng, point, rng.uniform(0.3, 0.8))
    planes[3] = 0.1 * ramp(Noise(rng, 1.5, 3).over(frame) - 0.5)
    placed = _lay_out(rng, size)
    for kind, shape in placed:
        _draw(planes, rng, kind, shape)
    y, x = (np.ogrid[:size, :size][axis] / size - rng.uniform(0.3, 0.7) for axis in (0, 1))
    light = np.exp(-rng.uniform(0.2, 0.8) * (x * x + y * y)).astype(np.float32)
    for plane in planes:
        photons = 60 * rng.uniform(0.8, 1.1) * light * (blur(plane, 0.8) + rng.uniform(0.01, 0.04))
        plane[:] = rng.poisson(photons) * (255 / 60)
    border = shapely.box(0, 0, size, size)
    regions = [Region(kind.label, shape.intersection(border)) for kind, shape in placed]
    return np.clip(planes, 0, 255).astype(np.uint8), regions


def write_structure_fields(out: Path, *, seed: int = 0, fields: int = 3, size: int = 1024) -> list[Path]:
    """Write RGB fields, `regions.json` and `metadata.json` as `regions train` reads them; return the images."""
    if not MIN_SIZE <= size <= MAX_SIZE:
        raise InputError(f"a field of structures is {MIN_SIZE} to {MAX_SIZE} pixels wide, not {size}")
    outlines = {}
    for number in range(1, fields + 1):
        planes, regions = structure_field([seed, number], size)
        write_png(out / f"field_{number}.png", compose(planes, ("blue", *METADATA.colors)))
        outlines[f"field_{number}.png"] = Outlines(regions)
    write_regions_json(out / "regions.json", outlines)
    write_metadata(out / "metadata.json", METADATA)
    return [out / name for name in outlines]
