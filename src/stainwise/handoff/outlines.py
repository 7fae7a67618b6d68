"""Cell outlines with their classes and measurements, traced from the mask a tile at a time."""

import json
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import shapely
from anndata import AnnData

from stainwise.anatomy.join import cell_points, phenotypes
from stainwise.errors import InputError
from stainwise.io.anatomy import DISTANCE_TO
from stainwise.io.atomic import atomic_path
from stainwise.io.columns import CELL_ID
from stainwise.io.qupath import Properties, write_objects
from stainwise.io.raster import Raster
from stainwise.labels import CellPixels
from stainwise.names import match_name, with_near_matches
from stainwise.palette import NEGATIVE, POSITIVE, Color, type_colors
from stainwise.parallel import map_ordered
from stainwise.progress import log, track
from stainwise.windows import Window, tile_windows

ORIGIN = "export"
_TILE, _HALO = 1024, 64
_CHECKED_CELLS = 12


def outlines_path(out: Path, sample: str) -> Path:
    return out / f"{sample}_cells.geojson"


def object_name(cell: int, exported_as: str) -> str:
    """QuPath keeps a name exactly, but rounds a measurement to 24 bits. The class tells later what was corrected."""
    return f"{cell} ({exported_as})"


def refuse_other_mask(mask: Raster, cells: AnnData) -> None:
    """In their own mask, most cells are found at their centroid."""
    if not pd.api.types.is_numeric_dtype(cells.obs[CELL_ID]):
        raise InputError(f"the cells have no numbers as {CELL_ID} to find them by in {mask.source}; add that column")
    points = cell_points(cells)
    rows = np.flatnonzero(np.isfinite(points[:, 0] + points[:, 1]))
    rows = rows[:: len(rows) // _CHECKED_CELLS + 1]
    found = 0
    for cell, (x, y) in zip(cells.obs[CELL_ID].to_numpy(np.int64)[rows], points[rows].astype(int), strict=True):
        near = Window(y, x, y + 1, x + 1).grown(8).clipped(Window.of(mask.shape))
        found += min(near.shape) > 0 and bool((mask.read(0, near).astype(np.int64) == cell).any())
    if 2 * found < len(rows):
        raise InputError(
            f"{mask.source} does not have the cells of these results; give the mask that they were made with"
        )


def write_outlines(
    cells: AnnData, mask: Raster, path: Path, marker: str | None = None, threads: int | None = None
) -> None:
    """Cells are classed by type or, with `marker`, by their call for it."""
    points = cell_points(cells)
    if not np.isfinite(points).all():
        raise InputError("some cells have no X_centroid and Y_centroid; call them from the image and mask")
    refuse_other_mask(mask, cells)
    classes, colors = _classes(cells, marker)
    ids, values = cells.obs[CELL_ID].to_numpy(np.int64), np.asarray(cells.X)
    numbers = cells.obs[[name for name in cells.obs if _is_measurement(name)]]
    names = [*numbers, *cells.var_names]
    windows = tile_windows(mask.shape, _TILE)
    x, y = (points // _TILE).astype(int).T
    by_tile = pd.Series(np.arange(cells.n_obs)).groupby(y * -(-mask.shape[1] // _TILE) + x).indices

    def trace(tile: int) -> tuple[np.ndarray, dict[int, str]]:
        return by_tile[tile], trace_cells(mask, windows[tile], ids[by_tile[tile]])

    def objects() -> Iterator[tuple[str, Properties]]:
        tiles, written = [tile for tile in by_tile if 0 <= tile < len(windows)], 0
        for rows, outlines in track(map_ordered(trace, tiles, threads), "Outlining cells", len(tiles)):
            measured = np.column_stack([numbers.iloc[rows].to_numpy(float), values[rows]]).round(4).tolist()
            for cell, name, row in zip(ids[rows].tolist(), classes[rows], measured, strict=True):
                if cell in outlines:
                    written += 1
                    measurements = dict(zip(names, row, strict=True))
                    yield outlines[cell], Properties((name,), object_name(cell, name), colors[name], measurements)
        if written < cells.n_obs:
            log.warning(
                "%d cells are not in %s near their centroid, and have no outline", cells.n_obs - written, mask.source
            )

    with atomic_path(path) as partial:
        write_objects(partial, objects(), "cell", ORIGIN)


def _is_measurement(name: str) -> bool:
    return name in (CELL_ID, "Area", "region_id", "region_distance", "unexpected_in_region") or name.startswith(
        DISTANCE_TO
    )


def _classes(cells: AnnData, marker: str | None) -> tuple[pd.Categorical, dict[str, Color]]:
    if marker is None:
        types = phenotypes(cells)
        return types, type_colors(types)
    if (name := match_name(marker, cells.var_names)) is None:
        raise InputError(f"the results have no marker {with_near_matches(marker, cells.var_names)}; name one of theirs")
    colors = {f"{name}-": NEGATIVE, f"{name}+": POSITIVE}
    positive = np.asarray(cells.X)[:, cells.var_names.get_loc(name)] > 0.5
    return pd.Categorical.from_codes(positive.astype(np.int8), list(colors)), colors


def trace_cells(mask: Raster, tile: Window, ids: np.ndarray, halo: int = _HALO) -> dict[int, str]:
    """GeoJSON geometries of those of `ids` that are in or near `tile`. One that runs past the halo gets a wider one."""
    whole = Window.of(mask.shape)
    window = tile.grown(halo).clipped(whole)
    labels = mask.read(0, window)
    pixels = CellPixels(labels)
    if not len(pixels.ids):
        return {}
    rows, columns = pixels.coordinates()
    first = [np.minimum.reduceat(axis, pixels.starts) for axis in (rows, columns)]
    last = [np.maximum.reduceat(axis, pixels.starts) + 1 for axis in (rows, columns)]
    boxes = np.column_stack([*first, *last])
    cut = ((boxes == Window.of(window.shape)) & np.not_equal(window, whole)).any(axis=1)
    wanted = np.isin(pixels.ids, ids)
    outlines = trace_cells(mask, tile, pixels.ids[wanted & cut], 4 * halo) if (wanted & cut).any() else {}
    for cell, box in zip(pixels.ids[wanted & ~cut].tolist(), boxes[wanted & ~cut].tolist(), strict=True):
        top, left, bottom, right = box
        outlines[cell] = _outline(labels[top:bottom, left:right] == cell, window.left + left, window.top + top)
    return outlines


def _outline(inside: np.ndarray, left: int, top: int) -> str:
    """Along the pixels' edges, so that the polygon covers exactly the cell's pixels."""
    # At twice the size, the centre of each border pixel rounds to the nearest corner of the original pixel.
    doubled = cv2.resize(inside.view(np.uint8), None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(2 * left + 1, 2 * top + 1))
    x, y = (contours[0][:, 0].T // 2).tolist()
    corners = [corner for corner, _ in groupby(zip(x, y, strict=True))]
    if len(contours) == 1 and len(set(corners)) == len(corners):
        return json.dumps({"type": "Polygon", "coordinates": [[*corners, corners[0]]]}, separators=(",", ":"))
    # A cell with holes, in pieces or touching itself at a corner is put together from its runs of pixels.
    rows, edges = np.nonzero(np.diff(inside, axis=1, prepend=False, append=False))
    runs = shapely.box(edges[::2] + left, rows[::2] + top, edges[1::2] + left, rows[::2] + top + 1)
    return shapely.to_geojson(shapely.simplify(shapely.union_all(runs), 0))
