"""A sample's results and its regions in; the same results with their anatomy out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely
from anndata import AnnData

from stainwise.anatomy.join import cell_points, join_regions
from stainwise.errors import InputError
from stainwise.io import anatomy
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.earlier import is_among, set_aside
from stainwise.io.lut import Lut, read_lut
from stainwise.io.polygons import Region, read_outlines, read_regions
from stainwise.io.qupath import has_origin, object_types
from stainwise.io.results import read_results, result_paths, write_results
from stainwise.names import sample_name
from stainwise.progress import log

_FOUND_REGION_FILES = ("_regions.csv", "_regions.png", "_regions.ome.tif", "_region_cells.csv", "_region_cells.geojson")


def join_file(
    source: Path, out: Path, *, regions: Path | None = None, lut: Path | None = None, distance_to: Sequence[str] = ()
) -> AnnData:
    table, cells = read_lut(lut), read_results(source)
    name = sample_name(cells.uns["stainwise"]["sample"], source)
    refuse_overwriting([regions, lut], [*result_paths(out, name), anatomy.structures_path(out, name)])
    given = read_sample_regions(regions, name) if regions else None
    if given is not None:
        check_against_cells(given, cells, regions)
    join_cells(cells, given, table, distance_to)
    write_results(cells, out)
    write_anatomy(cells, out, regions)
    set_aside([out / f"{name}_report.html"], [])
    return cells


def read_sample_regions(path: Path, *names: str) -> list[Region]:
    """`names` are those under which a file of several images may list this one."""
    by_image = read_outlines(path)
    if "cell" in (kinds := object_types(path)) or {"annotation", "detection"} <= kinds:
        raise InputError(
            f"{path} holds cells, which would each become a region; export only the annotations from QuPath"
        )
    if len(by_image) == 1:
        return next(iter(by_image.values())).regions
    return read_regions(path, next((name for name in names if name in by_image), names[-1]))


def check_against_image(regions: Sequence[Region], shape: tuple[int, int], path: Path | None) -> None:
    height, width = shape
    shapes = [region.shape for region in regions]
    if not shapes:
        return
    left, top, right, bottom = shapely.total_bounds(shapes)
    outside = ~shapely.intersects(shapes, shapely.box(0, 0, width, height))
    if outside.mean() > 0.25 or right - left > 1.5 * width + 50 or bottom - top > 1.5 * height + 50:
        raise InputError(
            f"{path} has outlines from x={left:.0f}, y={top:.0f} to x={right:.0f}, y={bottom:.0f}, but the image is "
            f"{width} x {height} pixels; give outlines made on this image, in its full-resolution pixels"
        )


def check_against_cells(regions: Sequence[Region], cells: AnnData, path: Path | str | None) -> None:
    if cells.n_obs and regions and not np.isfinite(cell_points(cells)).all(axis=1).any():
        raise InputError(
            f"the cells have no X_centroid and Y_centroid, so cannot be placed in {path}; "
            "call them from a table that has these columns, in pixels"
        )


def join_cells(
    cells: AnnData, regions: Sequence[Region] | None, lut: Lut, distance_to: Sequence[str] = (), threads: int | None = 1
) -> None:
    """`join_regions`, with a summary for the user."""
    join_regions(cells, regions, lut, distance_to, threads)
    table = anatomy.stored_structures(cells)
    if table.empty:
        why = "no cell types here make up an area that the ontology knows" if regions is None else "no outlines"
        log.info("No regions: %s", why)
        return
    kinds = table.groupby("region")["cells"].agg(["size", "sum"]).nlargest(12, "sum")
    lines = [f"  {label}: {count:,}, with {held:,} cells" for label, count, held in kinds.itertuples()]
    log.info("Regions, from the %s:\n%s", anatomy.stored_source(cells), "\n".join(lines))
    if cells.n_obs and not table["cells"].any():
        log.warning("No cell lies in any outline. Are both in full-resolution pixels of the same image, not microns?")


def write_anatomy(cells: AnnData, out: Path, given: Path | None) -> None:
    """Outlines that are already at ID_regions.geojson are left as they are if given, and kept aside if not ours."""
    name = cells.uns["stainwise"]["sample"]
    target = anatomy.regions_path(out, name)
    anatomy.write_structures(cells, anatomy.structures_path(out, name))
    if is_among(target, [given]) and not target.is_symlink():
        return
    if target.is_file() and not target.is_symlink() and not has_origin(target, anatomy.ORIGIN):
        set_aside([target, *(out / f"{name}{ending}" for ending in _FOUND_REGION_FILES)], [given])
    anatomy.write_regions(cells, target)
