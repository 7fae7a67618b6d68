"""`regions find` and `regions cells`: from an image and its metadata to files of structures and of their cells."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_paths, refuse_overwriting
from stainwise.io.chunked import ChunkedRaster
from stainwise.io.csv_out import write_csv
from stainwise.io.image import open_stack
from stainwise.io.lut import Lut, read_lut
from stainwise.io.metadata import Metadata, read_metadata
from stainwise.io.polygons import Region, read_regions, write_geojson
from stainwise.io.raster import Raster
from stainwise.io.region_images import write_label_image, write_overlay
from stainwise.io.region_model import RegionModel, read_region_model
from stainwise.io.region_settings import Settings, read_settings
from stainwise.names import sample_name
from stainwise.progress import log
from stainwise.regions import evidence, finder
from stainwise.regions.colors import compose
from stainwise.regions.correction import color_profile, correct_illumination, transfer_color
from stainwise.regions.field import DEFAULT_CELL_RADIUS, Field, Panel, resolve_panel, same_probe
from stainwise.regions.stages import stage_candidates, with_stages

CANDIDATE = "candidate"
_STAGE_RADIUS = 4  # with no model, images are reduced until a cell has about this radius in pixels
_CACHE_BYTES = 128 << 20  # each tile is read once, and the memory is needed for the maps
_GOOD_AGREEMENT = 0.5


@dataclass(frozen=True)
class Specimen:
    """An image with all that is known about it."""

    image: Raster
    metadata: Metadata
    panel: Panel
    lut: Lut

    @classmethod
    def open(cls, image: Path, metadata: Path, lut: Path | None = None, markers: Path | None = None) -> "Specimen":
        raster = ChunkedRaster(str(image), open_stack(image), _CACHE_BYTES)
        facts, table = read_metadata(metadata), read_lut(lut)
        panel = resolve_panel(raster, facts, metadata, table, markers)
        table.warn_of_unknown(panel.probes)
        return cls(raster, facts, panel, table)

    @property
    def cell_radius(self) -> float:
        return self.metadata.scale or DEFAULT_CELL_RADIUS

    def at_stage_scale(self, threads: int | None) -> Field:
        return Field(self.image, self.panel, max(1, round(self.cell_radius / _STAGE_RADIUS)), threads)


def find_regions(
    image: Path,
    metadata: Path,
    out: Path,
    *,
    model: Path | None = None,
    lut: Path | None = None,
    markers: Path | None = None,
    settings: Path | None = None,
    reference: Path | None = None,
    terms: Mapping[str, str] | None = None,
    min_probability: float = finder.MIN_PROBABILITY,
    cells: bool = False,
    sample: str | None = None,
    threads: int | None = None,
) -> list[Region]:
    """Write ID_regions.geojson, .csv, .ome.tif (labels) and .png (overlay); with `cells`, what `find_cells` writes."""
    name = sample_name(sample, image)
    if model and (settings or reference):
        raise InputError(f"{model} holds its own settings and reference; give --settings to `regions train` instead")
    if terms and not model:
        raise InputError("--term maps the labels of a model; give --model too")
    specimen = Specimen.open(image, metadata, lut, markers)
    targets = [out / f"{name}_regions.{kind}" for kind in ("geojson", "csv", "ome.tif", "png")]
    refuse_overwriting([image, metadata], targets)
    if model:
        learnt = read_region_model(model)
        field, regions = named_regions(specimen, learnt, terms or {}, min_probability, threads)
        columns = ["probability", "term", "term_id", "source", "ontology_agreement", "p_background"]
        columns += [f"p_{label}" for label in learnt.labels]
    else:
        chosen = read_settings(settings)
        profile = _profile(Specimen.open(reference, metadata, lut, markers), threads) if reference else None
        field, regions = candidate_regions(specimen, chosen, profile, threads)
        columns = ["suggested", "ontology_agreement", "allowed", "source"]
    with atomic_paths(*targets) as (geojson, table, labels, overlay):
        write_geojson(geojson, regions)
        write_csv(table, _table(regions, "region_id", columns))
        write_label_image(labels, regions, specimen.image.shape)
        write_overlay(overlay, regions, compose(field.planes, field.panel.all_colors), field.shrink)
    log.info("%s: %s", name, _tally(regions) or "no structures")
    if cells:
        _write_cells(specimen, field, regions, out, name, threads)
    return regions


def find_cells(
    image: Path,
    metadata: Path,
    regions: Path,
    out: Path,
    *,
    lut: Path | None = None,
    markers: Path | None = None,
    sample: str | None = None,
    threads: int | None = None,
) -> list[Region]:
    """Outline and name the cells in given structures: ID_region_cells.geojson and .csv."""
    name = sample_name(sample, image)
    specimen, structures = Specimen.open(image, metadata, lut, markers), read_regions(regions, image.name)
    height, width = specimen.image.shape
    for number, structure in enumerate(structures, 1):
        left, top, right, bottom = structure.shape.bounds
        if left >= width or top >= height or min(right, bottom) <= 0:
            raise InputError(f"{regions}: outline {number} lies outside {image}; outline in its full-resolution pixels")
    return _write_cells(specimen, specimen.at_stage_scale(threads), structures, out, name, threads)


def probes_for_model(specimen: Specimen, model: RegionModel) -> list[str | None]:
    """The specimen's name for each of the model's probes. A panel that the model cannot work on is refused."""
    lut, panel = specimen.lut, specimen.panel
    present = [same_probe(probe, panel.probes, lut) for probe in model.probes]
    if (model.probes and not any(present)) or (model.has_nuclei and not panel.has_nuclei):
        raise InputError(
            f"the model needs {'nuclei and ' * model.has_nuclei}{', '.join(model.probes)}, but {specimen.image.source} "
            f"shows {', '.join(['nuclei'] * panel.has_nuclei + list(panel.probes))}; train a model for this panel"
        )
    return present


def named_regions(
    specimen: Specimen, model: RegionModel, terms: Mapping[str, str], least: float, threads: int | None
) -> tuple[Field, list[Region]]:
    lut, panel = specimen.lut, specimen.panel
    known = {label: term for label, term in zip(model.labels, model.terms, strict=True) if term and lut.structure(term)}
    structures = evidence.structures_of(model.labels, {**known, **terms}, lut)
    present = probes_for_model(specimen, model)
    missing = [probe for probe, found in zip(model.probes, present, strict=True) if not found]
    allowed = evidence.reportable(model.labels, structures, panel.probes, missing, specimen.metadata, lut)
    scale = specimen.metadata.scale
    shrink = model.shrink * (scale / model.cell_radius if scale and model.cell_radius else 1)
    field = Field(specimen.image, panel.only([probe for probe in present if probe]), shrink, threads)
    planes = correct_illumination(field.planes_of(model.probes, lut))
    planes[0] *= model.has_nuclei
    candidates = [finder.constrained(each, allowed) for each in finder.weigh(finder.Survey(planes, model, threads))]
    chosen = finder.select(candidates, planes.shape[1:], least)
    shapes = finder.separate_outlines([each.patch for each in chosen], shrink, specimen.image.shape)
    regions = []
    for candidate, shape in zip(chosen, shapes, strict=True):
        best = int(candidate.probabilities[1:].argmax())
        measurements = {"probability": candidate.probabilities[best + 1], "p_background": candidate.probabilities[0]}
        measurements |= {f"p_{label}": p for label, p in zip(model.labels, candidate.probabilities[1:], strict=True)}
        notes = {"source": candidate.source}
        if (structure := structures[best]) is not None:
            notes |= {"term": structure.label, "term_id": structure.id}
        if any(model.roles[best]):
            measurements["ontology_agreement"] = candidate.agreements[best]
        regions.append(Region(model.labels[best], shape, measurements, notes))
    return field, _in_reading_order(regions)


def candidate_regions(
    specimen: Specimen, settings: Settings, reference: np.ndarray | None, threads: int | None
) -> tuple[Field, list[Region]]:
    """Unnamed regions, each with the structures that the ontology allows, those that fit its staining first."""
    lut, panel = specimen.lut, specimen.panel
    structures = evidence.allowed_structures(panel.probes, specimen.metadata, lut)
    settings = with_stages(settings, panel, structures, lut)
    field = specimen.at_stage_scale(threads)
    planes, radius = correct_illumination(field.planes), specimen.cell_radius / field.shrink
    rgb = compose(planes, panel.all_colors)
    rgb = rgb if reference is None else transfer_color(rgb, reference)
    found = list(stage_candidates(rgb, settings.stages or (), radius, settings.color_classes, residual=True))
    shapes = finder.separate_outlines([patch for _, patch in found], field.shrink, specimen.image.shape)
    stains = evidence.Stains(planes, radius)
    roles = {structure.label: evidence.roles_of(structure, panel.probes, lut) for structure in structures}
    regions = []
    for (source, patch), shape in zip(found, shapes, strict=True):
        staining = stains(patch)
        fits = {label: round(evidence.agreement(staining, each), 2) * any(each) for label, each in roles.items()}
        ranked, best = sorted(fits, key=lambda label: -fits[label]), max(fits.values(), default=0)
        suggested = [label for label in ranked if fits[label] >= max(best - 0.05, _GOOD_AGREEMENT)]
        notes = {"suggested": "; ".join(suggested), "allowed": "; ".join(ranked), "source": source}
        regions.append(Region(CANDIDATE, shape, {"ontology_agreement": best}, notes))
    return field, _in_reading_order(regions)


def _profile(reference: Specimen, threads: int | None) -> np.ndarray:
    planes = correct_illumination(reference.at_stage_scale(threads).planes)
    return color_profile(compose(planes, reference.panel.all_colors))


def _write_cells(
    specimen: Specimen, field: Field, structures: Sequence[Region], out: Path, name: str, threads: int | None
) -> list[Region]:
    from stainwise.regions.cells import cells_in_regions

    cells = cells_in_regions(field, structures, specimen.cell_radius, specimen.lut, threads)
    columns = ["region_id", "region", "term_id", "positive", *(f"mean_{probe}" for probe in field.panel.probes)]
    with atomic_paths(out / f"{name}_region_cells.geojson", out / f"{name}_region_cells.csv") as (geojson, table):
        write_geojson(geojson, cells, object_type="detection")
        write_csv(table, _table(cells, "cell_id", columns))
    log.info("%s: %s", name, _tally(cells) or "no cells")
    return cells


def _in_reading_order(regions: Sequence[Region]) -> list[Region]:
    kept = sorted((each for each in regions if each.shape.area), key=lambda each: each.shape.bounds[1::-1])
    return [
        Region(each.label, each.shape, {"region_id": number, **each.measurements}, each.notes)
        for number, each in enumerate(kept, 1)
    ]


def _table(regions: Sequence[Region], key: str, columns: Sequence[str]) -> pd.DataFrame:
    rows = [
        {
            key: number,
            "label": region.label,
            "X_centroid": round(region.shape.centroid.x, 1),
            "Y_centroid": round(region.shape.centroid.y, 1),
            "Area": round(region.shape.area),
            **region.measurements,
            **region.notes,
        }
        for number, region in enumerate(regions, 1)
    ]
    return pd.DataFrame(rows, columns=[key, "label", "X_centroid", "Y_centroid", "Area", *columns]).round(4)


def _tally(regions: Sequence[Region]) -> str:
    return ", ".join(f"{count} of {label}" for label, count in Counter(each.label for each in regions).most_common())
