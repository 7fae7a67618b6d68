"""The cells within a structure, outlined on its nuclear probes and its nuclei, and named by the ontology."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import shapely
from scipy import ndimage
from skimage.segmentation import expand_labels

from stainwise.io.lut import CellType, Lut, Structure
from stainwise.io.polygons import Region
from stainwise.parallel import map_ordered
from stainwise.progress import track
from stainwise.regions.bisection import bisect
from stainwise.regions.correction import tissue_sample
from stainwise.regions.field import Field, reduced
from stainwise.regions.patches import Patch, disc, inner_distance, outline, rasterize
from stainwise.windows import Window, tile_windows

UNNAMED = "cell"
_RADIUS = 8  # crops are reduced until a cell has about this radius in pixels
_SMOOTH, _FRINGE = 0.16, 0.15  # cell radii
_THINNEST = 0.6  # cell radii; along the outline, anything thinner is the sliver of a neighbour
_LEAST, _MOST = 0.25, 2.0  # cell areas
_FLOOR = 2 / 3  # of the gate: nothing dimmer is stain
_POSITIVE = 45  # of 255, as a mean over the cell
_OVER_BACKGROUND = 2.5
_CUT = 0.8  # of Otsu's threshold, which by itself loses the dim cells beside bright ones
_TILE, _HALO = 48, 4  # cell radii


def cell_patches(signals: Sequence[tuple[np.ndarray, float]], inside: np.ndarray, radius: float) -> Iterator[Patch]:
    """The cells on each 8-bit plane in turn, given with its gate; each sees only what the earlier ones have left."""
    free, cell = inside.copy(), np.pi * radius**2
    rim = inner_distance(inside) <= 1
    for plane, gate in signals:
        if not free.any():
            return
        signal = cv2.GaussianBlur(plane, (0, 0), _SMOOTH * radius)
        cut = max(_CUT * cv2.threshold(signal[free], 0, 1, cv2.THRESH_OTSU)[0], _FLOOR * gate)
        mask = cv2.morphologyEx(((signal > cut) & free).view(np.uint8), cv2.MORPH_OPEN, disc(radius / 4)).view(bool)
        labels = bisect(signal.astype(np.float32), mask, _LEAST * cell, _MOST * cell)
        labels = expand_labels(labels, _FRINGE * radius) * free
        for number, (rows, columns) in enumerate(ndimage.find_objects(labels), 1):
            patch = Patch(Window(rows.start, columns.start, rows.stop, columns.stop), labels[rows, columns] == number)
            cut_off = patch.of(rim).sum() > radius
            if not cut_off or inner_distance(np.pad(patch.mask, 1)).max() >= _THINNEST * radius:
                yield patch
        free &= cv2.dilate((labels > 0).view(np.uint8), np.ones((3, 3))) == 0


def name_cell(positive: Sequence[str], negative: Sequence[str], types: Sequence[CellType], lut: Lut) -> CellType | None:
    """The type that explains the most positive probes and lacks none of them; None if unrelated types tie.

    Among equals, the one with the fewest of its probes unseen wins, and then the one that the others are kinds of.
    """

    def count(probes: Sequence[str], proteins: Sequence[str]) -> int:
        return sum(any(map(protein.is_a, proteins)) for protein in map(lut.protein, probes) if protein)

    ranks = {
        kind: (count(positive, kind.proteins), -count(negative, kind.proteins))
        for kind in types
        if count(positive, kind.proteins) and not count(positive, kind.negated)
    }
    best = [kind for kind in ranks if ranks[kind] == max(ranks.values())]
    return next((kind for kind in best if all(other.is_a(kind.label) for other in best)), None)


def _outlining(field: Field, structure: Structure | None, lut: Lut) -> list[int]:
    """Planes: each nuclear probe, which shows its cells most clearly, then the nuclei; else the interior probes."""
    probes = dict(enumerate(field.panel.probes, 1))
    interior = [plane for plane, probe in probes.items() if not structure or lut.role(structure, probe) == "interior"]
    nuclear = [plane for plane in interior if lut.compartment(probes[plane]) == "nucleus"]
    return [*nuclear, 0] if field.panel.has_nuclei else nuclear or interior


def _cells_in_tile(
    field: Field, region: Region, number: int, tile: Window, radius: float, gates: np.ndarray, lut: Lut
) -> list[Region]:
    factor, probes = max(1, round(radius / _RADIUS)), field.panel.probes
    window = tile.grown(round(_HALO * radius)).clipped(Window.of(field.image.shape))
    planes = np.stack([reduced(plane, factor) for plane in field.detail(window)])
    local = shapely.transform(region.shape, lambda points: points - (window.left, window.top))
    # An outline of a few corners cuts through the outermost nuclei.
    inside = rasterize(local.buffer(radius / 4), Window.of(planes.shape[1:]), factor).on(Window.of(planes.shape[1:]))
    structure = lut.structure(region.notes.get("term", region.label))
    listed = structure.cell_types + structure.surrounding_cell_types if structure else ()
    types = [lut.cell_types[label] for label in listed]
    signals, cells = [(planes[index], gates[index]) for index in _outlining(field, structure, lut)], []
    for patch in cell_patches(signals, inside.mask, radius / factor):
        shape = shapely.transform(outline(patch, factor), lambda points: points + np.array([window.left, window.top]))
        x, y = shape.centroid.coords[0]
        if not (tile.left <= x < tile.right and tile.top <= y < tile.bottom and region.shape.contains(shape.centroid)):
            continue
        means = patch.of(planes[1:]).mean(axis=1)
        positive = [probe for probe, mean, gate in zip(probes, means, gates[1:], strict=True) if mean > gate]
        kind = name_cell(positive, [probe for probe in probes if probe not in positive], types, lut)
        measurements = {"region_id": number, **{f"mean_{p}": m / 255 for p, m in zip(probes, means, strict=True)}}
        notes = {"region": region.label, "term_id": kind.id if kind else "", "positive": "; ".join(positive)}
        cells.append(Region(kind.label if kind else UNNAMED, shape, measurements, notes))
    return cells


def cells_in_regions(
    field: Field, regions: Sequence[Region], radius: float, lut: Lut, threads: int | None
) -> list[Region]:
    """`radius` is a cell's, in the image's pixels. A large structure goes by tiles."""
    # Where the background is high, or is all that a channel holds, a positive cell must stand clear of it.
    gates = np.maximum(_POSITIVE, _OVER_BACKGROUND * np.percentile(tissue_sample(field.planes), 25, axis=1))
    gates[0] = _POSITIVE  # nuclei fill the tissue, so they have no background to measure
    jobs = []
    for number, region in enumerate(regions, 1):
        left, top, right, bottom = (int(edge) for edge in region.shape.bounds)
        box = Window(top, left, bottom + 1, right + 1).clipped(Window.of(field.image.shape))
        for part in tile_windows(box.shape, round(_TILE * radius)):
            tile = Window(*np.add(part, box[:2] * 2).tolist())
            if region.shape.intersects(shapely.box(tile.left, tile.top, tile.right, tile.bottom)):
                jobs.append((region, number, tile))
    found = map_ordered(lambda job: _cells_in_tile(field, *job, radius, gates, lut), jobs, threads)
    return [cell for cells in track(found, "Finding cells", len(jobs)) for cell in cells]
