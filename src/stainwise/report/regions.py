"""Regions over the image, and what each kind holds."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import cv2
import numpy as np
import pandas as pd
import shapely

from stainwise.io.raster import Raster
from stainwise.palette import Color
from stainwise.regions.colors import compose
from stainwise.regions.field import Field, Panel
from stainwise.report.pictures import picture

SIDE = 1200
LISTED = 20
_MOST_KINDS = 100
_EXAMPLES, _EXAMPLE_SIDE = 8, 128
_EXAMPLE_LINE = (240, 228, 66)
_SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Backdrop:
    """A picture whose pixel (0, 0) starts at `origin`, with `zoom` of its pixels to one of the image's."""

    rgb: np.ndarray
    zoom: float
    origin: tuple[float, float] = (0, 0)
    what: str = ""


def image_backdrop(image: Raster, channel: int | None, name: str, threads: int | None) -> Backdrop:
    """One channel in grey or, with no `channel`, an RGB picture as it is."""
    shrink = max(1, max(image.shape) // SIDE)
    panel = Panel(("", ""), ("red", "green"), None, True) if channel is None else Panel((), (), (channel,), True)
    planes = Field(image, panel, shrink, threads).planes
    zoom = min(SIDE / max(planes.shape[1:]), 8)
    rgb = compose(planes, panel.all_colors if channel is None else ["white"])
    size = [max(1, round(side * zoom)) for side in rgb.shape[1::-1]]
    return Backdrop(cv2.resize(rgb, size, interpolation=cv2.INTER_LINEAR), zoom / shrink, what=name)


def blank_backdrop(shapes: np.ndarray) -> Backdrop:
    left, top, right, bottom = shapely.total_bounds(shapes)
    zoom = SIDE / max(right - left, bottom - top)
    return Backdrop(
        np.full((int((bottom - top) * zoom) + 1, int((right - left) * zoom) + 1, 3), 40, np.uint8), zoom, (left, top)
    )


def _rings(shapes: np.ndarray, backdrop: Backdrop) -> list[list[np.ndarray]]:
    """For each shape, its rings as OpenCV's fixed-point corners."""
    parts, shape_of_part = shapely.get_parts(shapes, return_index=True)
    rings, part_of_ring = shapely.get_rings(parts, return_index=True)
    corners = (shapely.get_coordinates(rings) - backdrop.origin) * backdrop.zoom - 0.5
    fixed = np.rint(corners.clip(-1e6, 1e6) * (1 << _SUBPIXEL_BITS)).astype(np.int32)
    by_shape: list[list[np.ndarray]] = [[] for _ in shapes]
    pieces = np.split(fixed, np.cumsum(shapely.get_num_coordinates(rings))[:-1])
    for shape, ring in zip(shape_of_part[part_of_ring], pieces, strict=True):
        by_shape[shape].append(ring)
    return by_shape


def overlay(backdrop: Backdrop, shapes: np.ndarray, colors: list[Color], opacity: float) -> np.ndarray:
    rings, filled = _rings(shapes, backdrop), backdrop.rgb.copy()
    largest_first = np.argsort(-shapely.area(shapes))
    for number in largest_first:
        cv2.fillPoly(filled, rings[number], colors[number], shift=_SUBPIXEL_BITS)
    rgb = cv2.addWeighted(filled, opacity, backdrop.rgb, 1 - opacity, 0)
    few = sum(len(ring) for each in rings for ring in each) < 50_000
    for number in largest_first:
        style = (2, cv2.LINE_AA) if few else (1, cv2.LINE_8)
        cv2.polylines(rgb, rings[number], True, colors[number], *style, _SUBPIXEL_BITS)
    return rgb


def region_section(
    table: pd.DataFrame, shapes: np.ndarray, colors: dict[str, Color], backdrop: Backdrop | None
) -> dict[str, Any]:
    """`table` has a row for each shape. Those with a `probability` are listed least sure first, others by size."""
    backdrop = backdrop or blank_backdrop(shapes)
    table = table.reset_index(drop=True)
    has_cells, has_probability = "cells" in table, "probability" in table
    # Over a stain of their own colour, outlines could not be seen.
    grey = replace(backdrop, rgb=cv2.merge([reduce(cv2.max, cv2.split(backdrop.rgb))] * 3))
    drawn = overlay(grey, shapes, [colors[label] for label in table["region"]], 0.28 if has_cells else 0.45)
    listed = table.nsmallest(LISTED, "probability") if has_probability else table.nlargest(LISTED, "Area")
    places = shapely.get_coordinates(shapely.point_on_surface(shapes[listed.index]))
    x, y = (100 * (places - backdrop.origin) * backdrop.zoom / drawn.shape[1::-1]).clip(2, 98).round(1).T
    kinds = []
    for label in table.groupby("region")["Area"].sum().nlargest(_MOST_KINDS).index:
        rows = table[table["region"] == label]
        totals = rows.filter(["Area", "cells", "unexpected_cells"]).sum().to_dict()
        kind = {"label": label, "color": colors[label], "count": len(rows), "median_area": rows["Area"].median()}
        if backdrop.what and not has_cells:
            spread = rows.index[np.unique(np.linspace(0, len(rows) - 1, _EXAMPLES).astype(int))]
            kind["examples"] = [(row + 1, _example(backdrop, shapes[row : row + 1])) for row in spread]
        kinds.append(kind | totals | rows[["term", "term_id"]].iloc[0].to_dict())
    return {
        "overlay": picture(drawn, photo=True),
        "plain": picture(backdrop.rgb, photo=True) if backdrop.what else None,
        "backdrop": backdrop.what,
        "kinds": kinds,
        "kind_count": len(colors),
        "count": len(table),
        "listed": listed.assign(x=x, y=y).to_dict("records"),
        "has_cells": has_cells,
        "has_probability": has_probability,
    }


def _example(backdrop: Backdrop, shape: np.ndarray) -> str:
    left, top, right, bottom = shapely.total_bounds(shape)
    half = 0.7 * max(right - left, bottom - top)
    origin, zoom = ((left + right) / 2 - half, (top + bottom) / 2 - half), _EXAMPLE_SIDE / (2 * half)
    gain = zoom / backdrop.zoom
    move = np.array([[gain, 0, gain / 2 - 0.5 - origin[0] * zoom], [0, gain, gain / 2 - 0.5 - origin[1] * zoom]])
    rgb = cv2.warpAffine(backdrop.rgb, move, (_EXAMPLE_SIDE, _EXAMPLE_SIDE))
    return picture(overlay(Backdrop(rgb, zoom, origin), shape, [_EXAMPLE_LINE], 0), photo=True)
