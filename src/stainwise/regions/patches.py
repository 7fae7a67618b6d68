"""Regions as small masks, and their conversion to and from polygons.

Polygons are in full-resolution pixels, with (0, 0) at the top left corner of the first pixel. Masks are `shrink`
times coarser.
"""

from typing import NamedTuple

import cv2
import numpy as np
import shapely

from stainwise.windows import Window


class Patch(NamedTuple):
    """A boolean mask and where it lies."""

    window: Window
    mask: np.ndarray

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def of(self, image: np.ndarray) -> np.ndarray:
        """The region's pixels in an image or in a stack of planes."""
        return image[(..., *self.window.slices)][..., self.mask]

    def on(self, window: Window) -> "Patch":
        """The same region on a window that holds its own."""
        mask = np.zeros(window.shape, bool)
        mask[self.window.within(window)] = self.mask
        return Patch(window, mask)

    def padded(self, margin: int, shape: tuple[int, ...]) -> "Patch":
        return self.on(self.window.grown(margin).clipped(Window.of(shape)))

    def trimmed(self) -> "Patch":
        left, top, width, height = cv2.boundingRect(self.mask.astype(np.uint8))
        y, x = self.window.top + top, self.window.left + left
        return Patch(Window(y, x, y + height, x + width), self.mask[top : top + height, left : left + width])


def overlap(first: Patch, second: Patch) -> int:
    """How many pixels two regions share."""
    both = first.window.clipped(second.window)
    if min(both.shape) <= 0:
        return 0
    return int(np.count_nonzero(first.mask[both.within(first.window)] & second.mask[both.within(second.window)]))


def disc(radius: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (round(radius) * 2 + 1,) * 2)


def inner_distance(mask: np.ndarray) -> np.ndarray:
    """The distance from each pixel to the nearest one outside the mask. The array's edge is no outline."""
    distance = cv2.distanceTransform(mask.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    return np.minimum(distance, max(mask.shape))


def pieces(mask: np.ndarray, top: int = 0, left: int = 0, *, least: float = 0) -> list[Patch]:
    """The connected pieces of a mask whose bounding box holds `least` pixels, with their holes filled."""
    found = []
    for contour in cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        if width * height < least:
            continue
        filled = cv2.drawContours(np.zeros((height, width), np.uint8), [contour], 0, 1, cv2.FILLED, offset=(-x, -y))
        found.append(Patch(Window(top + y, left + x, top + y + height, left + x + width), filled.astype(bool)))
    return found


def rasterize(shape: shapely.Geometry, frame: Window, shrink: float = 1) -> Patch:
    """The pixels of `frame` whose centres lie in a polygon; the patch is empty if none does."""
    left, top, right, bottom = np.array(shape.bounds) / shrink
    window = Window(int(top // 1), int(left // 1), int(bottom // 1) + 1, int(right // 1) + 1).clipped(frame)
    if min(window.shape) <= 0:
        return Patch(Window(frame.top, frame.left, frame.top, frame.left), np.zeros((0, 0), bool))
    y, x = np.ogrid[window.slices]
    shapely.prepare(shape)
    return Patch(window, shapely.contains_xy(shape, (x + 0.5) * shrink, (y + 0.5) * shrink))


def outline(patch: Patch, shrink: float, tolerance: float = 0.6) -> shapely.Polygon:
    """The outer outline of the largest piece, smoothed by Douglas-Peucker to `tolerance` pixels of the mask."""
    # Traced four times finer, the outline follows the pixels' edges and not their centres, and never crosses itself.
    fine = cv2.resize(patch.mask.astype(np.uint8), None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    contour = max(cv2.findContours(fine, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)
    corners = (contour[:, 0] + 0.5) / 4 + (patch.window.left, patch.window.top)
    # The middles of the steps of a staircase lie on the smooth line that it stands for.
    steps = shapely.get_coordinates(shapely.segmentize(shapely.LinearRing(corners), 1.0))
    smooth = shapely.Polygon((steps[:-1] + steps[1:]) / 2 * shrink)
    return largest_part(shapely.make_valid(smooth.simplify(tolerance * shrink)))


def largest_part(shape: shapely.Geometry) -> shapely.Polygon:
    parts = [part for part in shapely.get_parts(shapely.get_parts(shape)) if isinstance(part, shapely.Polygon)]
    return max(parts, key=lambda part: part.area, default=shapely.Polygon())
