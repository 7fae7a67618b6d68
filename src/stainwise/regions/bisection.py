"""Splitting touching nuclei by recursive spectral bisection.

The graph's nodes are not pixels but the basins around local maxima, a few to a nucleus, which makes it tiny.
"""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from skimage.segmentation import watershed

from stainwise.regions.patches import inner_distance

_VALLEY = 3  # how steeply a border's strength falls with its darkness
_MAX_NECK = 0.35  # a cut is made if it is weaker than this share of the smaller side's width
_DENSE = 150


def _graph(basins: np.ndarray, signal: np.ndarray) -> sparse.csr_array:
    """Edge weights are the lengths of shared borders, less where a border is darker than the basins beside it."""
    count = basins.max() + 1
    peaks = np.full(count, 1e-6)
    np.maximum.at(peaks, basins.ravel(), signal.ravel())
    parts = []
    for labels, values in ((basins, signal), (basins.T, signal.T)):
        border = (labels[1:] != labels[:-1]) & (labels[1:] > 0) & (labels[:-1] > 0)
        first, second = labels[1:][border], labels[:-1][border]
        level = np.minimum(values[1:][border], values[:-1][border]) / np.sqrt(peaks[first] * peaks[second])
        parts.append((level**_VALLEY + 1e-6, first, second))
    weights, first, second = map(np.concatenate, zip(*parts, strict=True))
    half = sparse.csr_array((weights, (first, second)), shape=(count, count))
    return half + half.T


def _fiedler(weights: sparse.csr_array, areas: np.ndarray) -> np.ndarray:
    """The second eigenvector of the Laplacian, with areas as masses: the slowest way to vary over the graph."""
    scale = 1 / np.sqrt(areas)
    if len(areas) <= _DENSE:
        dense = weights.toarray()
        return np.linalg.eigh((np.diag(dense.sum(axis=1)) - dense) * scale * scale[:, None])[1][:, 1] * scale
    laplacian = (sparse.diags_array(weights.sum(axis=1)) - weights).multiply(scale).multiply(scale[:, None])
    values, vectors = eigsh(laplacian.tocsc(), 2, sigma=-1e-6, v0=np.linspace(1, 2, len(areas)))
    return vectors[:, values.argmax()] * scale


def _halves(weights: sparse.csr_array, areas: np.ndarray, least: float, most: float) -> list[np.ndarray] | None:
    """The weakest cut along the Fiedler vector that leaves `least` on each side, if it is weak or `most` is passed."""
    order = np.argsort(_fiedler(weights, areas), kind="stable")
    rank, edges = np.argsort(order), weights.tocoo()
    cuts = np.cumsum(np.bincount(rank[edges.row], edges.data * np.sign(rank[edges.col] - rank[edges.row])))[:-1]
    before = np.cumsum(areas[order])[:-1]
    smaller = np.minimum(before, areas.sum() - before)
    necks = np.where(smaller >= least, cuts / (2 * np.sqrt(smaller / np.pi)), np.inf)
    best = int(necks.argmin())
    if necks[best] < _MAX_NECK or (areas.sum() > most and np.isfinite(necks[best])):
        return [order[: best + 1], order[best + 1 :]]
    return None


def _groups(weights: sparse.csr_array, areas: np.ndarray, least: float, most: float) -> Iterator[np.ndarray]:
    waiting = [np.arange(1, len(areas))]
    while waiting:
        nodes = waiting.pop()
        if areas[nodes].sum() < least:
            continue
        if len(nodes) == 1 or areas[nodes].sum() < 2 * least:
            yield nodes
            continue
        own = weights[nodes][:, nodes]
        count, piece = connected_components(own, directed=False)
        parts = (
            [np.flatnonzero(piece == n) for n in range(count)] if count > 1 else _halves(own, areas[nodes], least, most)
        )
        if parts is None:
            yield nodes
        else:
            waiting += [nodes[part] for part in parts]


def bisect(signal: np.ndarray, mask: np.ndarray, least: float, most: float) -> np.ndarray:
    """Labels, from 1, for the pieces into which `mask` splits; none has fewer than `least` pixels."""
    # Saturated nuclei have no valley between them, but they have a waist.
    heights = signal * (1 + 0.1 * np.sqrt(inner_distance(mask))) * mask
    markers, count = ndimage.label(mask & (heights == cv2.dilate(heights, np.ones((3, 3)))), np.ones((3, 3)))
    if not count:
        return markers
    basins = watershed(-heights, markers, mask=mask)
    areas = np.bincount(basins.ravel()).astype(float)
    labels = np.zeros(len(areas), np.int32)
    for number, nodes in enumerate(_groups(_graph(basins, signal), areas, least, most), 1):
        labels[nodes] = number
    return labels[basins]
