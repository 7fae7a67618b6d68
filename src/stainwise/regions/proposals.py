"""Learned candidates: the hills of the network's depth map, alone and joined to their neighbours."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from stainwise.regions.maps import Maps, signed_depth
from stainwise.regions.patches import Patch, inner_distance, pieces
from stainwise.windows import Window

_EDGE = 0.0
_MIN_PEAK = 0.2
_MIN_LIFE = 0.05
_SPUR = 0.4


def _passes(basins: np.ndarray, depth: np.ndarray) -> list[tuple[float, int, int]]:
    """For each pair of basins that touch, the highest point of their border; highest first."""
    highest: dict[tuple[int, int], float] = {}
    for labels, heights in ((basins, depth), (basins.T, depth.T)):
        border = (labels[1:] != labels[:-1]) & (labels[1:] > 0) & (labels[:-1] > 0)
        sides = zip(labels[1:][border].tolist(), labels[:-1][border].tolist(), strict=True)
        for (a, b), height in zip(sides, np.minimum(heights[1:][border], heights[:-1][border]).tolist(), strict=True):
            pair = min(a, b), max(a, b)
            highest[pair] = max(height, highest.get(pair, _EDGE))
    return sorted(((height, *pair) for pair, height in highest.items()), reverse=True)


def _groups(peaks: np.ndarray, passes: list[tuple[float, int, int]]) -> Iterator[list[int]]:
    """As the water falls, hills join at their passes. A group that lasts until much lower is a candidate."""
    group = {basin: ([basin], float(peak)) for basin, peak in enumerate(peaks, 1)}
    for height, first, second in passes:
        if group[first] is group[second]:
            continue
        yield from (members for members, born in (group[first], group[second]) if born - height >= _MIN_LIFE)
        joined = group[first][0] + group[second][0], height
        group.update(dict.fromkeys(joined[0], joined))
    last = {members[0]: (members, born) for members, born in group.values()}
    yield from (members for members, born in last.values() if born - _EDGE >= _MIN_LIFE)


def _without_spurs(mask: np.ndarray) -> np.ndarray:
    """A basin takes in the low ridges that lead to it. They go, as does anything much thinner than its body."""
    depth = inner_distance(np.pad(mask, 1))[1:-1, 1:-1]
    reach = _SPUR * depth.max()
    return mask & (inner_distance(depth <= reach) <= reach + 1)


def learned_candidates(depth: np.ndarray, least: float, most: float) -> Iterator[Patch]:
    """Candidates with an area from `least` to `most` pixels. They may overlap."""
    count, islands, boxes, _ = cv2.connectedComponentsWithStats((depth > _EDGE).view(np.uint8), connectivity=4)
    for island in range(1, count):
        left, top, width, height, area = boxes[island].tolist()
        if area < least:
            continue
        window = Window(top, left, top + height, left + width)
        land = islands[window.slices] == island
        heights = np.where(land, depth[window.slices], _EDGE)
        summits = (heights == cv2.dilate(heights, np.ones((5, 5)))) & (heights > _MIN_PEAK)
        markers, found = ndimage.label(summits, np.ones((3, 3)))
        if not found:
            continue
        basins = watershed(-heights, markers, mask=land)
        peaks = np.zeros(found)
        peaks[markers[summits] - 1] = heights[summits]
        spans = np.array([(y.start, x.start, y.stop, x.stop) for y, x in ndimage.find_objects(basins)])
        areas = np.bincount(basins.ravel())
        for members in _groups(peaks, _passes(basins, heights)):
            if least <= areas[members].sum() <= most:
                own = spans[np.array(members) - 1]
                box = Window(*own[:, :2].min(axis=0).tolist(), *own[:, 2:].max(axis=0).tolist())
                mask = _without_spurs(np.isin(basins[box.slices], members))
                yield max(pieces(mask, top + box.top, left + box.left), key=lambda piece: piece.area)


def opinion(patch: Patch, maps: Maps) -> np.ndarray:
    """What the network makes of an outline: the probability of each label, background first, and then the misfit.

    Pixels count for more toward the region's heart. The misfit is how far the network's depth is from the one that
    this outline would have; that of a part or a clump is large.
    """
    wide = patch.padded(1, maps.depth.shape)
    depth = signed_depth(wide)[wide.mask]
    votes = wide.of(maps.classes) @ depth / (255 * depth.sum())
    return np.append(votes, np.sqrt(np.mean((depth - wide.of(maps.depth)) ** 2)))
