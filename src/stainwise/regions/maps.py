"""What the region network sees and what it says. Nothing here needs TensorFlow."""

from typing import NamedTuple

import cv2
import numpy as np

from stainwise.network.session import Session, input_window
from stainwise.parallel import map_ordered, thread_count
from stainwise.progress import track
from stainwise.regions.correction import tissue_sample
from stainwise.regions.patches import Patch, inner_distance
from stainwise.windows import Window, tile_windows

STEM = 2  # the network's output is this many times coarser than its input
FILTERS = (32, 48, 64, 64, 64)
RIM = 0.5  # how far the depth goes on outside a structure, as a share of the structure's own depth
_STRIDE = STEM << (len(FILTERS) - 1)
_HALO = 160
_TILE = 896
_MAX_THREADS = 4  # each holds a tile's activations, some 200 MB
_MIN_SPAN = 0.15  # a stain that is absent from a field must not have its noise stretched


class Maps(NamedTuple):
    """`classes` holds a plane of probabilities per label, background first; `depth` is as `signed_depth` gives."""

    classes: np.ndarray
    depth: np.ndarray


def signed_depth(patch: Patch) -> np.ndarray:
    """1 at the heart of a region, 0 on its outline and negative outside, whatever its size."""
    inside = inner_distance(patch.mask)
    return np.where(patch.mask, inside - 0.5, 0.5 - inner_distance(~patch.mask)) / (inside.max() - 0.5)


def input_tables(planes: np.ndarray) -> np.ndarray:
    """Per plane, the network's input for each 8-bit value: its root, 0 at the tissue's median and 1 at its top."""
    median, top = np.sqrt(np.percentile(tissue_sample(planes), [50, 99], axis=1) / 255)[..., None]
    return ((np.sqrt(np.arange(256) / 255) - median) / np.maximum(top - median, _MIN_SPAN)).astype(np.float32)


def network_input(planes: np.ndarray, tables: np.ndarray, window: Window) -> np.ndarray:
    """The input on a window, zero where that lies outside the image."""
    inside = window.clipped(Window.of(planes.shape[1:]))
    values = np.zeros((len(planes), *window.shape), np.float32)
    for plane, table, target in zip(planes, tables, values, strict=True):
        target[inside.within(window)] = table[plane[inside.slices]]
    return values


def _all_ways(session: Session, values: np.ndarray) -> np.ndarray:
    """The mean output over the eight rotations and reflections."""
    total = np.zeros((), np.float32)
    for side in (1, -1):
        for turns in range(4):
            output = session(np.ascontiguousarray(np.rot90(values[:, ::side], turns, (1, 2))))
            odds = np.exp(output[1:] - output[1:].max(axis=0))
            output[1:] = odds / odds.sum(axis=0)
            total = total + np.rot90(output, -turns, (1, 2))[:, ::side]
    return total / 8


def predict_maps(session: Session, planes: np.ndarray, threads: int | None, tile: int = _TILE) -> Maps:
    """The network's maps at the size of `planes`, computed by tiles. Probabilities are stored in 255ths."""
    tables, shape = input_tables(planes), planes.shape[1:]
    # Everything past this margin is blank, so the edge tiles need not look further.
    frame = Window.of(shape).grown(_STRIDE).aligned(_STRIDE)

    def work(part: Window) -> np.ndarray:
        seen = input_window(part, halo=_HALO, stride=_STRIDE).clipped(frame)
        output = _all_ways(session, network_input(planes, tables, seen))
        return np.stack([cv2.resize(plane, seen.shape[::-1])[part.within(seen)] for plane in output])

    parts, workers = tile_windows(shape, tile), min(thread_count(threads), _MAX_THREADS)
    depth, classes = np.empty(shape, np.float32), None
    for part, output in zip(parts, track(map_ordered(work, parts, workers), "Outlining", len(parts)), strict=True):
        if classes is None:
            classes = np.empty((len(output) - 1, *shape), np.uint8)
        depth[part.slices] = output[0]
        classes[(..., *part.slices)] = np.rint(output[1:] * 255)
    return Maps(np.asarray(classes), depth)
