"""Results in; ID_report.html out."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from anndata import AnnData

from stainwise.anatomy.join import cell_points, join_regions, structure_table
from stainwise.anatomy.stage import check_against_cells, check_against_image, read_sample_regions
from stainwise.errors import InputError
from stainwise.handoff.outlines import refuse_other_mask
from stainwise.io import anatomy
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.image import open_image
from stainwise.io.lut import Lut, read_lut
from stainwise.io.markers import resolve_markers
from stainwise.io.mask import open_mask
from stainwise.io.polygons import Region
from stainwise.io.qupath import read_properties
from stainwise.io.raster import Raster
from stainwise.names import sample_name, with_near_matches
from stainwise.palette import colors_of
from stainwise.progress import log
from stainwise.report.attention import Finding
from stainwise.report.page import counted, write_page
from stainwise.report.regions import Backdrop, image_backdrop, region_section
from stainwise.report.sample import Pixels, report_path, write_sample_report
from stainwise.sample import refuse_other_size

_UNSURE = 0.6


def report_files(
    out: Path,
    *,
    cells: Path | None = None,
    image: Path | None = None,
    mask: Path | None = None,
    markers: Path | None = None,
    regions: Path | None = None,
    lut: Path | None = None,
    sample: str | None = None,
    mask_plane: int | None = None,
    threads: int | None = None,
) -> Path:
    if mask and not image:
        raise InputError(f"{mask} is of no use without its image; give --image too")
    table, raster = read_lut(lut), open_image(image) if image else None
    results = anatomy.read_current(cells) if cells else None
    if cells and results is not None:
        name = results.uns["stainwise"]["sample"] = sample_name(sample or results.uns["stainwise"]["sample"], cells)
    elif regions:
        name = anatomy.sample_of_regions(sample, regions)
    else:
        raise InputError("there is nothing to report; give --cells, --regions or both")
    target = report_path(out, name)
    refuse_overwriting([cells, image, mask, markers, regions, lut], [target])
    outlines = read_sample_regions(regions, name, *([image.name] if image else [])) if regions else None
    if outlines and raster:
        check_against_image(outlines, raster.shape, regions)

    if results is not None:
        if outlines is not None and not _is_joined_to(results, outlines):
            check_against_cells(outlines, results, regions)
            join_regions(results, outlines, table)
            log.warning(
                "%s was not joined to %s: the report shows these regions, but its tables do not", cells, regions
            )
        labels = open_mask(mask, mask_plane) if mask else None
        pixels = Pixels(raster, labels, resolve_markers(raster, markers)) if raster else None
        if pixels:
            check_pixels(results, pixels)
        write_sample_report(results, target, pixels, table, threads)
    elif regions and outlines is not None:
        backdrop = _backdrop(raster, markers, table, threads) if raster else None
        write_field_report(name, outlines, _probabilities(regions, len(outlines)), target, backdrop, table)
    log.info("The report is %s", target)
    return target


def check_pixels(cells: AnnData, pixels: Pixels) -> None:
    """Examples from another image or channel would look like wrong calls."""
    known = [marker.name for marker in pixels.markers]
    if not set(known) & set(cells.var_names):
        raise InputError(
            f"{pixels.image.source} has no channel named {with_near_matches(cells.var_names[0], known)}, nor any other "
            "marker of the results; give the --markers sheet that they were made with"
        )
    if missing := [name for name in cells.var_names if name not in known]:
        log.warning("%s has no channel for %s, so no examples are shown", pixels.image.source, ", ".join(missing))
    if (cell_points(cells) > pixels.image.shape[::-1]).any():
        raise InputError(f"some cells lie outside {pixels.image.source}; give the image that they were called on")
    if pixels.mask:
        refuse_other_size(pixels.mask, pixels.image)
        refuse_other_mask(pixels.mask, cells)


def _is_joined_to(cells: AnnData, outlines: Sequence[Region]) -> bool:
    if anatomy.stored_source(cells) is None:
        return False
    if list(anatomy.stored_structures(cells)["region"]) != [region.label for region in outlines]:
        return False
    stored, given = anatomy.stored_shapes(cells), np.array([region.shape for region in outlines], object)
    return all(np.allclose(size(stored), size(given), 1e-3, 0.1) for size in (shapely.area, shapely.bounds))


def _backdrop(image: Raster, markers: Path | None, lut: Lut, threads: int | None) -> Backdrop:
    if markers is None and [(name or "?")[0].lower() for name in image.names[:3]] in (["?"] * 3, ["r", "g", "b"]):
        return image_backdrop(image, None, "the image", threads)
    return Pixels(image, None, resolve_markers(image, markers)).backdrop(lut, threads)


def _probabilities(path: Path, count: int) -> list[float] | None:
    """How sure `regions find` was of each structure, if the file is its and says so."""
    if path.suffix.lower() != ".geojson":
        return None
    found = [properties.measurements.get("probability", np.nan) for _, properties in read_properties(path)]
    return found if len(found) == count and np.isfinite(found).any() else None


def write_field_report(
    name: str,
    regions: Sequence[Region],
    probabilities: Sequence[float] | None,
    path: Path,
    backdrop: Backdrop | None,
    lut: Lut,
) -> None:
    """The report of an image that has structures and no cells."""
    table = structure_table(regions, lut)
    if probabilities is not None:
        table["probability"] = probabilities
    shapes = np.array([region.shape for region in regions], object)
    section = region_section(table, shapes, colors_of(sorted(set(table["region"]))), backdrop) if regions else None
    write_page(path, "field.html", sample=name, findings=list(_field_findings(table)), regions=section)


def _field_findings(table: pd.DataFrame) -> Iterator[Finding]:
    if table.empty:
        yield Finding("No structures were found", "Check the probes, colours and magnification in the metadata.")
    elif set(table["region"]) == {"candidate"}:
        yield Finding(
            "These regions have no names",
            "They were found from their staining alone. Name them in QuPath, then teach a model with "
            "stainwise regions train and give it as --model.",
        )
    elif unknown := sorted(set(table.loc[table["term"] == "", "region"])):
        advice = "The ontology has no structure of these names, so they have no term here."
        yield Finding(
            f"{counted(len(unknown), 'label')} not in the ontology", advice, [(n, "regions") for n in unknown[:20]]
        )
    if "probability" in table and (unsure := int((table["probability"] < _UNSURE).sum())):
        yield Finding(
            f"{counted(unsure, 'structure')} named with a probability under {_UNSURE}",
            "The least sure are numbered on the picture. Correct them in QuPath, and train again.",
            [("See them", "regions")],
        )
