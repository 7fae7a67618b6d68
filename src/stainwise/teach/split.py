"""Parting thumbnails 60:20:20 for training, validation and test, so that no two parts share pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from stainwise.io.thumbnails import Thumbnail

MIN_OF_EACH_CLASS = 5
_HELD_OUT = 0.2
_BLOCK = 6


@dataclass(frozen=True)
class Split:
    training: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    apart: int  # centres in different parts are at least this many pixels apart


def split_thumbnails(thumbnails: Sequence[Thumbnail], seed: int) -> Split:
    """Overlapping thumbnails stay together. Where they chain across a whole image, less distance has to do."""
    positive = np.array([thumbnail.positive for thumbnail in thumbnails])
    one, other, distance = overlaps(thumbnails).T
    apart = len(thumbnails[0].picture)
    while True:
        near = distance < apart
        links = coo_array((np.ones(near.sum()), (one[near], other[near])), (len(positive),) * 2)
        parts = _deal(connected_components(links, directed=False)[1], positive, np.random.default_rng(seed))
        if parts is not None:
            return Split(np.flatnonzero(parts == 0), np.flatnonzero(parts == 1), np.flatnonzero(parts == 2), apart)
        apart = apart * 3 // 4


def _deal(groups: np.ndarray, positive: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """Each thumbnail's part, or None if whole groups cannot nearly fill the held-out parts with both classes."""
    counts = np.column_stack([np.bincount(groups, positive == side) for side in (False, True)])
    wanted = np.rint(_HELD_OUT * counts.sum(axis=0))
    room = np.stack([wanted, wanted])
    parts = np.zeros(len(counts), int)
    for group in rng.permutation(len(counts)):
        if (fits := (counts[group] <= room).all(axis=1)).any():
            part = int(np.argmax(fits * (room @ counts[group])))
            parts[group] = part + 1
            room[part] -= counts[group]
    return parts[groups] if (room <= wanted // 4).all() else None


def overlaps(thumbnails: Sequence[Thumbnail]) -> np.ndarray:
    """A row for each pair that shares pixels: the two, and how far apart their centres are along either axis."""
    pairs = [np.zeros((0, 3), int)]
    for source in sorted({thumbnail.source for thumbnail in thumbnails}):
        rows = np.array([row for row, thumbnail in enumerate(thumbnails) if thumbnail.source == source])
        group = [thumbnails[row] for row in rows]
        places = np.rint([(each.cell.x, each.cell.y) for each in group if each.cell])
        found = _by_place(places, len(group[0].picture)) if len(places) else _by_pixels([t.picture for t in group])
        pairs.append(np.column_stack([rows[found[:, :2]], found[:, 2]]))
    return np.concatenate(pairs)


def _by_place(places: np.ndarray, side: int) -> np.ndarray:
    pairs = KDTree(places).query_pairs(side - 0.5, np.inf, output_type="ndarray")
    return np.column_stack([pairs, np.abs(places[pairs[:, 0]] - places[pairs[:, 1]]).max(axis=1)]).astype(int)


def _by_pixels(pictures: Sequence[np.ndarray]) -> np.ndarray:
    """CSPOT's thumbnails do not say where they were cut; but of two that overlap, each holds a corner of the other."""
    weights = np.random.default_rng(0).integers(2**40, size=(_BLOCK, _BLOCK))
    last = len(pictures[0]) - _BLOCK
    corners: dict[int, list[tuple[int, int, int]]] = {}
    for index, picture in enumerate(pictures):
        for top, left in ((0, 0), (0, last), (last, 0), (last, last)):
            block = picture[top : top + _BLOCK, left : left + _BLOCK].astype(np.int64)
            if np.unique(block, return_counts=True)[1].max() <= block.size * 2 // 3:  # a flat one is found anywhere
                corners.setdefault(int((block * weights).sum()), []).append((index, top, left))
    pairs, keys = [], np.sort(np.array([*corners, -1]))
    for index, picture in enumerate(pictures):
        hashes = np.einsum("ijkl,kl->ij", sliding_window_view(picture.astype(np.int64), weights.shape), weights)
        for y, x in np.argwhere(keys.take(np.searchsorted(keys, hashes), mode="clip") == hashes):
            matches = corners.get(hashes[y, x], [])
            pairs += [
                (index, other, max(abs(y - top), abs(x - left))) for other, top, left in matches if other != index
            ]
    return np.array(pairs, int).reshape(-1, 3)
