"""A region's colour, shape and texture: 8 features of the whole, and 19 for each colour class."""

import cv2
import numpy as np

from stainwise.io.region_settings import ColorClasses
from stainwise.regions.colors import color_mask
from stainwise.regions.patches import Patch

_TONE = ("saturation_mean", "saturation_variance", "value_mean", "value_variance")
_FORM = ("eccentricity", "circularity", "convexity")
_WHOLE = tuple(f"region_{name}" for name in ("area", *_TONE, *_FORM))
_PER_COLOR = (
    "percent",
    "contour_count",
    *(f"{name}_{moment}" for name in ("distance", "area", "perimeter", "har") for moment in ("mean", "variance")),
    *(f"largest_contour_{name}" for name in ("area", *_TONE, *_FORM, "har")),
)
_MIN_BLOB = 3
_MAX_PAIRED = 300


def feature_names(classes: ColorClasses) -> list[str]:
    return [*_WHOLE, *(f"{name} ({color})" for color in classes for name in _PER_COLOR)]


class ColorFeatures:
    """Measures regions of one picture."""

    def __init__(self, rgb: np.ndarray, classes: ColorClasses) -> None:
        self._hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)
        self._count = len(classes)
        self._classes = np.full(rgb.shape[:2], len(classes), np.uint8)
        for number, name in reversed(list(enumerate(classes))):
            self._classes[color_mask(self._hsv, [name], classes).view(bool)] = number

    def __call__(self, patch: Patch) -> np.ndarray:
        hsv, mask, area = self._hsv[patch.window.slices], patch.mask.astype(np.uint8), patch.area
        contour = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
        values = [area, *_tone(hsv, mask), *_form(contour, area)]
        classes = np.where(patch.mask, self._classes[patch.window.slices], self._count)
        for number, pixels in enumerate(np.bincount(classes.ravel(), minlength=self._count)[: self._count]):
            blobs = _blobs(hsv, (classes == number).view(np.uint8), area) if pixels >= _MIN_BLOB else []
            values += [pixels / area, *(blobs or [0.0] * (len(_PER_COLOR) - 1))]
        return np.array(values, np.float32)


def _tone(hsv: np.ndarray, mask: np.ndarray) -> list[float]:
    mean, spread = (values[:, 0] / 255 for values in cv2.meanStdDev(hsv, mask=mask))
    return [mean[1], spread[1] ** 2, mean[2], spread[2] ** 2]


def _form(contour: np.ndarray, area: float) -> list[float]:
    short, long = sorted(cv2.minAreaRect(contour)[1])
    perimeter = max(cv2.arcLength(contour, True), 1)
    hull = cv2.arcLength(cv2.convexHull(contour), True)
    return [short / max(long, 1), 4 * np.pi * area / perimeter**2, hull / perimeter]


def _moments(values: np.ndarray) -> list[float]:
    if not len(values):
        return [0.0, 0.0]
    mean = values.sum() / len(values)
    return [mean, (values - mean) @ (values - mean) / len(values)]


def _blobs(hsv: np.ndarray, mask: np.ndarray, region_area: int) -> list[float]:
    """All but the first feature of one colour; empty if it forms no blob."""
    _, labels, stats, centres = cv2.connectedComponentsWithStats(mask)
    contours, family = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    outer = {labels[c[0, 0, 1], c[0, 0, 0]]: c for c, kin in zip(contours, family[0], strict=True) if kin[3] < 0}
    kept = np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] >= _MIN_BLOB) + 1
    if not kept.size:
        return []
    areas = stats[kept, cv2.CC_STAT_AREA].astype(float)
    perimeters = np.array([cv2.arcLength(outer[label], True) for label in kept])
    # Pick's theorem counts the pixels inside an outline without drawing it.
    filled = np.array([cv2.contourArea(outer[label]) + len(outer[label]) / 2 + 1 for label in kept])
    holes = np.maximum(1 - areas / filled, 0)
    points = centres[kept[:: -(-len(kept) // _MAX_PAIRED)]] @ [1, 1j]
    distances = np.abs(points[:, None] - points)[np.tri(len(points), k=-1, dtype=bool)] / np.hypot(*mask.shape)
    top = int(areas.argmax())
    return [
        len(kept),
        *(value for each in (distances, areas / region_area, perimeters, holes) for value in _moments(each)),
        areas[top] / region_area,
        *_tone(hsv, (labels == kept[top]).view(np.uint8)),
        *_form(outer[kept[top]], areas[top]),
        holes[top],
    ]
