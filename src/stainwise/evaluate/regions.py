"""Scoring outlines against true ones: one-to-one matches within each label, at an IoU of 0.5 or more."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from stainwise.errors import InputError
from stainwise.io.polygons import Region, connected, outlines_of, read_outlines

MIN_IOU = 0.5
_MAX_MASK_SIDE = 4096


@dataclass(frozen=True)
class Counts:
    true: int = 0
    predicted: int = 0
    matched: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.true + other.true, self.predicted + other.predicted, self.matched + other.matched)

    @property
    def f1(self) -> float:
        return 2 * self.matched / max(self.true + self.predicted, 1)

    def as_dict(self) -> dict[str, float]:
        rates = {"precision": self.matched / max(self.predicted, 1), "recall": self.matched / max(self.true, 1)}
        return {**vars(self), **rates, "f1": self.f1}


@dataclass(frozen=True)
class RegionReport:
    by_label: dict[str, Counts]

    @property
    def overall(self) -> Counts:
        return sum(self.by_label.values(), Counts())

    @property
    def macro_f1(self) -> float:
        """The mean over the labels that are true or predicted anywhere."""
        return float(np.mean([counts.f1 for counts in self.by_label.values()] or [0]))

    def as_dict(self) -> dict[str, Any]:
        labels = {label: counts.as_dict() for label, counts in self.by_label.items()}
        return {"labels": labels, "overall": self.overall.as_dict(), "macro_f1": self.macro_f1}

    def __str__(self) -> str:
        rows = [*self.by_label.items(), ("all", self.overall)]
        width = max(len(label) for label in ("label", *self.by_label))
        lines = [f"{'label':{width}}   true  predicted  matched  precision  recall     F1"]
        for label, counts in rows:
            numbers = "{true:6d} {predicted:10d} {matched:8d} {precision:10.3f} {recall:7.3f} {f1:6.3f}"
            lines.append(f"{label:{width}} " + numbers.format(**counts.as_dict()))
        return "\n".join([*lines, f"macro F1 {self.macro_f1:.3f}"])


def mask_iou(first: shapely.Geometry, second: shapely.Geometry) -> float:
    """IoU of the two shapes drawn as masks, outlines included, which is how published figures are measured."""
    left, top, right, bottom = shapely.total_bounds([first, second])
    origin, step = np.floor([left, top]), max(1.0, max(right - left, bottom - top) / _MAX_MASK_SIDE)
    masks = np.zeros((2, int((bottom - top) / step) + 3, int((right - left) / step) + 3), np.uint8)
    for mask, shape in zip(masks, (first, second), strict=True):
        rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(shape))]
        cv2.fillPoly(mask, [np.rint((ring - origin) / step).astype(np.int32) for ring in rings], 1)
    return np.count_nonzero(masks[0] & masks[1]) / np.count_nonzero(masks[0] | masks[1])


def count_matches(predicted: Sequence[shapely.Geometry], true: Sequence[shapely.Geometry], iou: float = MIN_IOU) -> int:
    if not predicted or not true:
        return 0
    ours, theirs = np.array(predicted), np.array(true)
    rows, columns = shapely.STRtree(theirs).query(ours, "intersects")
    close = np.array([mask_iou(*pair) >= iou for pair in zip(ours[rows], theirs[columns], strict=True)], bool)
    pairs = csr_array((np.ones(close.sum()), (rows[close], columns[close])), shape=(len(ours), len(theirs)))
    return int((maximum_bipartite_matching(pairs) >= 0).sum())


def score_regions(images: Iterable[tuple[Sequence[Region], Sequence[Region]]], iou: float = MIN_IOU) -> RegionReport:
    """Counts summed over (predicted, true) pairs, one pair per image. Labels are compared without letter case."""
    spelling: dict[str, str] = {}
    totals: dict[str, Counts] = {}
    for predicted, true in images:
        shapes: dict[str, tuple[list[shapely.Geometry], list[shapely.Geometry]]] = {}
        for side, regions in ((1, true), (0, predicted)):
            for region in connected(regions):
                label = spelling.setdefault(region.label.casefold(), region.label)
                shapes.setdefault(label, ([], []))[side].append(region.shape)
        for label, (ours, theirs) in shapes.items():
            counts = Counts(len(theirs), len(ours), count_matches(ours, theirs, iou))
            totals[label] = totals.get(label, Counts()) + counts
    return RegionReport(dict(sorted(totals.items())))


def evaluate_regions(
    predicted: Path | Sequence[Path], truth: Path, *, image: str | None = None, iou: float = MIN_IOU
) -> RegionReport:
    """Score GeoJSON or `regions.json` files against one that holds the truth.

    Where the truth lists several images, a GeoJSON file is that of `image`, or else of the sample it is named for.
    """
    true = read_outlines(truth)
    pairs = []
    for path in [predicted] if isinstance(predicted, Path) else predicted:
        found = read_outlines(path)
        if None in true and len(found) > 1:
            if (chosen := outlines_of(found, image or _sample(truth))) is None:
                raise InputError(f"{path} lists several images but {truth} is for one; name that image")
            found = {None: chosen}
        for listed, outlines in found.items():
            name = listed or image or _sample(path)
            expected = outlines_of(true, name)
            if expected is None and len(true) == 1 and not (listed or image):
                expected = next(iter(true.values()))
            if expected is None:
                raise InputError(
                    f"{truth} has no image {name}, which {path} is for; name one of {', '.join(map(str, true))}"
                )
            pairs.append((outlines.regions, expected.regions))
    return score_regions(pairs, iou)


def _sample(path: Path) -> str:
    return path.stem.removesuffix("_regions")
