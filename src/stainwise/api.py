"""The stages as functions on arrays and AnnData, for notebooks. `import stainwise` offers them all.

Bad input raises `stainwise.errors.InputError`, a ValueError.
"""

from collections.abc import Iterable, Sequence
from os import PathLike, fspath
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from anndata import AnnData

from stainwise.anatomy import join
from stainwise.anatomy.stage import check_against_cells, read_sample_regions, write_anatomy
from stainwise.call.overrides import Overrides
from stainwise.call.stage import call_sample
from stainwise.errors import InputError
from stainwise.handoff import outlines
from stainwise.handoff.corrections import corrected_labels
from stainwise.handoff.stage import workflow_of
from stainwise.io import anatomy, results
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.columns import is_output_column, number_repeats
from stainwise.io.earlier import set_aside
from stainwise.io.image import open_image
from stainwise.io.lut import read_lut
from stainwise.io.markers import Marker, resolve_markers
from stainwise.io.mask import MaskRaster, open_mask
from stainwise.io.polygons import Region
from stainwise.io.raster import ArrayRaster, Raster
from stainwise.names import sample_name
from stainwise.phenotype.stage import phenotype_cells
from stainwise.predict.stage import predict_and_score
from stainwise.report.sample import Pixels, report_path, write_sample_report
from stainwise.report.stage import check_pixels
from stainwise.sample import Sample

File = str | PathLike[str]


def call_markers(
    image: np.ndarray | File,
    mask: np.ndarray | File,
    markers: Sequence[str] | File | None = None,
    *,
    sample: str = "sample",
    model: File | None = None,
    gates: File | None = None,
    labels: File | None = None,
    lut: File | None = None,
    threads: int | None = None,
) -> AnnData:
    """Call every marker in every cell.

    An `image` array is channels, height, width. `markers` is a name for each channel, or a marker sheet.
    """
    raster, table = _image(image), read_lut(_path(lut))
    opened = Sample(sample_name(sample, Path()), raster, _mask(mask), _markers(raster, markers))
    overrides = Overrides(opened.name, opened.marker_names, _path(gates), _path(labels))
    scored = predict_and_score(opened, table, model=_path(model), threads=threads)
    return call_sample(scored, opened.name, table, overrides, threads)


def assign_types(cells: AnnData, phenotypes: File | None = None, *, lut: File | None = None) -> None:
    """Add `obs["phenotype"]`, by a workflow CSV or else by the ontology. Regions joined before are dropped."""
    phenotype_cells(_ours(cells), _path(phenotypes), read_lut(_path(lut)))
    anatomy.forget_anatomy(cells)


def join_regions(
    cells: AnnData,
    regions: Iterable[tuple[str, shapely.Geometry]] | File | None = None,
    *,
    distance_to: Sequence[str] = (),
    lut: File | None = None,
) -> pd.DataFrame:
    """Add `obs["region"]` and its companions, and return a row for each structure.

    `regions` is a GeoJSON file, or labels with Shapely polygons; by default, areas are found from the cell types.
    """
    name, given = _ours(cells).uns["stainwise"]["sample"], None
    if isinstance(regions, str | PathLike):
        given = read_sample_regions(Path(regions), name)
    elif regions is not None:
        given = [_region(label, shape) for label, shape in regions]
    check_against_cells(given or [], cells, "the regions")
    targets = [distance_to] if isinstance(distance_to, str) else distance_to
    join.join_regions(cells, given, read_lut(_path(lut)), targets)
    return anatomy.composition_table(cells)


def write_report(
    cells: AnnData,
    path: File,
    image: np.ndarray | File | None = None,
    mask: np.ndarray | File | None = None,
    markers: Sequence[str] | File | None = None,
    *,
    lut: File | None = None,
    threads: int | None = None,
) -> None:
    """Write the report. An array with a channel for each of the results' markers needs no `markers`."""
    refuse_overwriting(map(_file, (image, mask, markers, lut)), [Path(path)])
    _refuse_outdated(_ours(cells))
    pixels = None
    if image is not None:
        raster = _image(image)
        if markers is None and not any(raster.names) and len(raster.names) == cells.n_vars:
            markers = list(cells.var_names)
        pixels = Pixels(raster, None if mask is None else _mask(mask), _markers(raster, markers))
        check_pixels(cells, pixels)
    write_sample_report(cells, Path(path), pixels, read_lut(_path(lut)), threads)


def write_outlines(cells: AnnData, mask: np.ndarray | File, path: File, *, marker: str | None = None) -> None:
    """Write the cells as GeoJSON for QuPath, classed by type or by their call for `marker`."""
    refuse_overwriting([_file(mask)], [Path(path)])
    outlines.write_outlines(_ours(cells), _mask(mask), Path(path), marker)


def read_corrections(
    cells: AnnData, path: File, *, phenotypes: File | None = None, lut: File | None = None, confirmed: bool = False
) -> pd.DataFrame:
    """Labels (sample, marker, CellID, positive) for the classes that were changed in QuPath, or for all `confirmed`."""
    workflow = workflow_of(_ours(cells), _path(phenotypes), read_lut(_path(lut)))
    return corrected_labels(cells, Path(path), workflow, confirmed=confirmed)


def read_results(path: File) -> AnnData:
    """Read an ID.h5ad."""
    return results.read_results(Path(path))


def write_results(cells: AnnData, out: File) -> None:
    """Write ID.h5ad and its tables into the folder `out`, with the regions if they were joined."""
    _refuse_outdated(_ours(cells))
    results.write_results(cells, Path(out))
    set_aside([report_path(Path(out), cells.uns["stainwise"]["sample"])], [])
    if anatomy.stored_source(cells):
        write_anatomy(cells, Path(out), None)


def _path(file: File | None) -> Path | None:
    return None if file is None else Path(file)


def _file(given: object) -> Path | None:
    return Path(fspath(given)) if isinstance(given, str | PathLike) else None


def _image(image: np.ndarray | File) -> Raster:
    if isinstance(image, str | PathLike):
        return open_image(Path(image))
    return ArrayRaster(_planes(image, "the image", (2, 3)), source="the image (channels, height, width)")


def _mask(mask: np.ndarray | File) -> Raster:
    if isinstance(mask, str | PathLike):
        return open_mask(Path(mask))
    return MaskRaster(ArrayRaster(_planes(mask, "the mask", (2,)), source="the mask"))


def _planes(given: np.ndarray, what: str, dimensions: tuple[int, ...]) -> np.ndarray:
    array = np.asarray(given)
    if array.ndim not in dimensions or not array.size or array.dtype.kind not in "buif":
        axes = "channels, height, width" if 3 in dimensions else "height, width"
        raise InputError(f"{what} is an array of {array.dtype} with shape {array.shape}; give numbers as ({axes})")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _markers(image: Raster, markers: Sequence[str] | File | None) -> list[Marker]:
    if markers is None or isinstance(markers, str | PathLike):
        return resolve_markers(image, _path(markers))
    if len(markers) != len(image.names):
        raise InputError(
            f"{len(markers)} markers are named but {image.source} has {len(image.names)} channels; name each"
        )
    names = number_repeats([str(name) for name in markers], "the list of markers")
    if clashing := list(filter(is_output_column, names)):
        raise InputError(f"the marker {clashing[0]} is named like a column of the results; rename it")
    return [Marker(name, channel) for channel, name in enumerate(names)]


def _region(label: str, shape: shapely.Geometry) -> Region:
    if not isinstance(shape, shapely.Polygon | shapely.MultiPolygon) or not shape.is_valid or not shape.area:
        raise InputError(f"the region {label!r} is not a valid polygon with an area; mend it with shapely.make_valid")
    return Region(str(label), shape)


def _ours(cells: AnnData) -> AnnData:
    if "stainwise" not in cells.uns:
        raise InputError("this AnnData is not a sample's results; make it with call_markers or read_results")
    return cells


def _refuse_outdated(cells: AnnData) -> None:
    if anatomy.is_outdated(cells):
        raise InputError(
            "the cells or their types have changed since their regions were joined; call join_regions again"
        )
