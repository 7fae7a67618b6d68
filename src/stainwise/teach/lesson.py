"""A marker's thumbnails, checked and turned into the network's examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from stainwise.cellnet.examples import Example
from stainwise.cellnet.grid import Grid
from stainwise.cellnet.inputs import CONTEXT, Patch, profile_channel, stretch
from stainwise.cellnet.planes import mask_plane
from stainwise.cellnet.view import STRIDE
from stainwise.errors import InputError
from stainwise.io.thumbnails import Cell, Thumbnail
from stainwise.progress import log
from stainwise.teach.split import MIN_OF_EACH_CLASS, Split, split_thumbnails


class TooFewError(InputError):
    """These thumbnails cannot teach their marker, though other markers' may."""


@dataclass(frozen=True)
class Lesson:
    marker: str
    examples: list[Example]
    positive: np.ndarray
    ranges: np.ndarray  # for each example, the least value and 99th percentile over its image's thumbnails
    split: Split
    cell_area: float | None  # None: the thumbnails have no cell masks, and Otsu masks stand in for them
    samples: list[str]


def prepare_lesson(marker: str, thumbnails: Sequence[Thumbnail], seed: int) -> Lesson:
    kept = _usable(marker, thumbnails)
    cells = [thumbnail.cell for thumbnail in kept if thumbnail.cell]
    sources = np.array([thumbnail.source for thumbnail in kept])
    examples: dict[int, Example] = {}
    ranges = np.zeros((len(kept), 2))
    for source in np.unique(sources):
        rows = np.flatnonzero(sources == source).tolist()
        group = [kept[row] for row in rows]
        made = [_cell_example(t.cell, t.positive) for t in group if t.cell] or _otsu_examples(group)
        examples.update(zip(rows, made, strict=True))
        ranges[rows] = _range(np.stack([example.stretched for example in made]))
    split = split_thumbnails(kept, seed)
    if split.apart < len(kept[0].picture):
        log.warning(
            "%s: the thumbnails lie too close to be parted with no overlap. Held-out cells are %d pixels or more from "
            "the others, so the figures may flatter.",
            *(marker, split.apart),
        )
    return Lesson(
        marker,
        [examples[row] for row in range(len(kept))],
        np.array([thumbnail.positive for thumbnail in kept]),
        ranges,
        split,
        cells[0].cell_area if cells else None,
        sorted({cell.sample for cell in cells}),
    )


def _usable(marker: str, thumbnails: Sequence[Thumbnail]) -> list[Thumbnail]:
    kinds = {(t.cell.cell_area, t.cell.stretched.shape) if t.cell else t.picture.shape for t in thumbnails}
    if len(kinds) > 1:
        raise InputError(
            f"the thumbnails of {marker} are of different kinds (with and without cell masks, or of several sizes or "
            "versions of stainwise); train on one kind at a time"
        )
    # A blank negative is a true example, as in a channel that was cleaned of its background.
    kept = [thumbnail for thumbnail in thumbnails if not thumbnail.positive or np.ptp(thumbnail.picture)]
    if blank := len(thumbnails) - len(kept):
        log.warning("%s: %d positive thumbnails are blank, and are left out", marker, blank)
    positive = sum(thumbnail.positive for thumbnail in kept)
    if min(positive, len(kept) - positive) < MIN_OF_EACH_CLASS:
        raise TooFewError(
            f"{marker} has {positive} positive and {len(kept) - positive} negative thumbnails"
            + (f", besides {blank} blank positive ones" if blank else "")
            + f"; training needs at least {MIN_OF_EACH_CLASS} of each, and does well from 20"
        )
    return kept


def _cell_example(cell: Cell, positive: bool) -> Example:
    """Only the centre cell has a label yet. Neighbours that the window's edge cuts will get none."""
    labels = cell.grid_mask
    cut = np.setdiff1d([labels[0], labels[-1], labels[:, 0], labels[:, -1]], [1])
    whole = np.where(np.isin(labels, cut), 0, labels)
    return Example(
        cell.stretched, mask_plane(labels), np.array(cell.context, np.float32), (labels == 1) & positive, whole
    )


def otsu_mask(picture: np.ndarray) -> np.ndarray:
    grey = picture if picture.dtype == np.uint8 else np.interp(picture, (picture.min(), picture.max()), (0, 255))
    blurred = cv2.GaussianBlur(grey.astype(np.uint8), (3, 3), 1)
    return cv2.threshold(blurred, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1].astype(bool)


def _otsu_examples(thumbnails: Sequence[Thumbnail]) -> list[Example]:
    """The thumbnails of one image stand in for it: their range of brightness becomes 0 to 1, as the image's will."""
    shape = thumbnails[0].picture.shape
    planes = [Grid(1).resample(thumbnail.picture, shape) for thumbnail in thumbnails]
    profile = profile_channel(planes, [Patch(np.ones(shape, np.uint8))] * len(planes))
    part = np.s_[: shape[0] // STRIDE * STRIDE, : shape[1] // STRIDE * STRIDE]
    everywhere, nowhere = np.ones(shape, bool)[part], np.zeros(shape, np.int8)[part]
    return [
        Example(
            stretch(plane, profile).clip(-1, 30).astype(np.float16)[part],
            nowhere,
            np.zeros(CONTEXT, np.float32),
            otsu_mask(thumbnail.picture)[part] & thumbnail.positive,
            everywhere,
        )
        for plane, thumbnail in zip(planes, thumbnails, strict=True)
    ]


def _range(values: np.ndarray) -> np.ndarray:
    return np.percentile(values.astype(np.float32), [0, 99])


def rescaled(example: Example, image_range: np.ndarray, rng: np.random.Generator) -> Example:
    """CSPOT's augmentation: 60 % as they are, 20 % on their image's range and 20 % on their own."""
    draw = rng.random()
    if draw < 0.6:
        return example
    low, high = image_range if draw < 0.8 else _range(example.stretched)
    # A blank thumbnail has no range of its own.
    return replace(example, stretched=(example.stretched - low) / (high - low)) if high > low else example


def jittered(example: Example, rng: np.random.Generator) -> Example:
    """As another field would differ: in brightness, and in the facts about its channel."""
    gain, offset = np.float32(rng.lognormal(0, 0.15)), np.float32(rng.normal(0, 0.015))
    context = example.context + rng.normal(0, 0.05, CONTEXT).astype(np.float32)
    return replace(example, stretched=example.stretched * gain + offset, context=context)
