"""Which outline holds each point, and how far away its border is."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from stainwise.parallel import thread_count

_GRID = 256  # squares a side; their numbers fit 16 bits, which sort fastest
_STEP = 4.0  # pixels between the border points that are searched
_MOST_BORDER_POINTS = 4_000_000
_POINTS_AT_ONCE = 1 << 18


def containing(points: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """For each point, the index of the smallest shape that holds it or has it on its border; -1 for none."""
    holder = np.full(len(points), -1, np.int32)
    if not len(shapes):
        return holder
    # Points are filed on a grid over the shapes, so that each shape tests only those near it.
    low, high = shapely.total_bounds(shapes).reshape(2, 2)

    def square(values: np.ndarray, axis: int) -> np.ndarray:
        return ((values - low[axis]) * (_GRID / (high[axis] - low[axis] + 1))).clip(0, _GRID - 1).astype(np.uint16)

    filed = square(points[:, 1], 1) * _GRID + square(points[:, 0], 0)
    order, starts = np.argsort(filed, kind="stable"), np.append(0, np.cumsum(np.bincount(filed, minlength=_GRID**2)))
    boxes = np.column_stack([square(edge, place % 2) for place, edge in enumerate(shapely.bounds(shapes).T)]).tolist()
    for number in np.argsort(shapely.area(shapes), kind="stable"):
        left, top, right, bottom = boxes[number]
        rows = range(top * _GRID, (bottom + 1) * _GRID, _GRID)
        near = np.concatenate([order[starts[row + left] : starts[row + right + 1]] for row in rows])
        near = near[holder[near] < 0]
        holder[near[shapely.intersects_xy(shapes[number], points[near, 0], points[near, 1])]] = number
    return holder


def signed_distances(points: np.ndarray, shapes: np.ndarray, holder: np.ndarray, threads: int | None = 1) -> np.ndarray:
    """Negative inside, to the border of the point's own shape; positive outside, to the nearest shape."""
    distances = np.full(len(points), np.nan, np.float32)
    if not len(shapes) or not len(points):
        return distances
    starts, ends, owners = _pieces(shapes)
    middles, inside = (starts + ends) / 2, holder >= 0
    # Each shape is lifted to a level of its own, so that one search never leaves the shape that it starts in.
    gap = 2 * float(np.ptp(middles, axis=0).sum()) + 4 * _STEP
    for chosen, lift, sign in ((inside, gap, -1), (~inside, 0.0, 1)):
        if not len(rows := np.flatnonzero(chosen)):
            continue
        tree = KDTree(np.column_stack([middles, lift * owners]), leafsize=64, balanced_tree=False, compact_nodes=False)
        for part in np.array_split(rows, -(-len(rows) // _POINTS_AT_ONCE)):
            _, pieces = tree.query(np.column_stack([points[part], lift * holder[part]]), workers=thread_count(threads))
            distances[part] = sign * _to_pieces(points[part], starts, ends, pieces)
    return distances


def _pieces(shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The borders as short straight pieces: their starts, their ends and their shapes."""
    parts, shape_of_part = shapely.get_parts(shapes, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    sides = np.flatnonzero(ring[:-1] == ring[1:])
    spans = corners[sides + 1] - corners[sides]
    lengths = np.hypot(*spans.T)
    counts = np.ceil(lengths / max(_STEP, lengths.sum() / _MOST_BORDER_POINTS)).astype(np.int64)
    steps = np.repeat(spans / np.maximum(counts, 1)[:, None], counts, axis=0)
    places = np.arange(len(steps)) - np.repeat(np.cumsum(counts) - counts, counts)
    starts = np.repeat(corners[sides], counts, axis=0) + places[:, None] * steps
    return starts, starts + steps, np.repeat(shape_of_part[part_of_ring[ring[sides]]], counts)


def _to_pieces(points: np.ndarray, starts: np.ndarray, ends: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    start = starts.take(pieces, axis=0)
    (x, y), (span_x, span_y) = (points - start).T, (ends.take(pieces, axis=0) - start).T
    along = np.clip((x * span_x + y * span_y) / (span_x**2 + span_y**2 + 1e-12), 0, 1)
    return np.sqrt((x - along * span_x) ** 2 + (y - along * span_y) ** 2)
