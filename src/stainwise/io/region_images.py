"""Regions as pictures: a label image at full resolution, and an overlay to look at."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import shapely

from stainwise.io.png import write_png
from stainwise.io.polygons import Region, label_colors
from stainwise.io.tiled_tiff import TIFF_TILE, tiled_tiff
from stainwise.windows import tile_windows

_OVERLAY_SIDES = (1200, 4000)
_LEGEND_LINE = 26
_SUBPIXEL_BITS = 4


def _rings(shape: shapely.Geometry, left: float, top: float, zoom: float) -> list[np.ndarray]:
    """OpenCV's fixed-point corners, which count from the centre of the first pixel."""
    rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(shape)))
    return [np.rint((((ring - (left, top)) * zoom) - 0.5) * (1 << _SUBPIXEL_BITS)).astype(np.int32) for ring in rings]


def write_label_image(path: Path, regions: Sequence[Region], shape: tuple[int, int]) -> None:
    """Each region's number, from 1, on its pixels; written by tiles."""
    index = shapely.STRtree([region.shape for region in regions])
    with tiled_tiff(path, shape, ["regions"], np.uint16 if len(regions) < 1 << 16 else np.uint32) as spool:
        for window in tile_windows(shape, 4 * TIFF_TILE):
            labels = np.zeros(window.shape, np.int32)
            near = sorted(index.query(shapely.box(window.left, window.top, window.right, window.bottom)).tolist())
            for number in near:
                rings = _rings(regions[number].shape, window.left, window.top, 1)
                cv2.fillPoly(labels, rings, number + 1, shift=_SUBPIXEL_BITS)
            if near:
                spool.put(0, window, labels)


def write_overlay(path: Path, regions: Sequence[Region], rgb: np.ndarray, shrink: float) -> None:
    """Outlines on a picture that is `shrink` times coarser than the image, above a legend."""
    zoom = float(np.clip(max(rgb.shape), *_OVERLAY_SIDES)) / max(rgb.shape)
    size = [max(1, round(side * zoom)) for side in rgb.shape[1::-1]]
    picture = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    colors = label_colors(regions)
    for region in regions:
        rings, width = _rings(region.shape, 0, 0, zoom / shrink), 2 if zoom >= 1 else 1
        cv2.polylines(picture, rings, True, colors[region.label], width, cv2.LINE_AA, _SUBPIXEL_BITS)
    labels, counts = np.unique([region.label for region in regions], return_counts=True)
    legend = np.zeros((_LEGEND_LINE * len(labels) + 10, size[0], 3), np.uint8)
    for line, (label, count) in enumerate(zip(labels, counts, strict=True), 1):
        place = 10, line * _LEGEND_LINE - 3
        cv2.putText(legend, f"{label}: {count}", place, cv2.FONT_HERSHEY_SIMPLEX, 0.65, colors[label], 1, cv2.LINE_AA)
    write_png(path, np.vstack([picture, legend]))
