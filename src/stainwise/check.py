"""`stainwise check`: whether the stages will accept one sample's files, found out with their own readers."""

from dataclasses import dataclass
from pathlib import Path

from stainwise.call.overrides import Overrides
from stainwise.errors import InputError
from stainwise.io.image import open_image
from stainwise.io.lut import Lut, read_lut
from stainwise.io.raster import Raster
from stainwise.io.region_model import read_region_model
from stainwise.io.workflow import read_workflow
from stainwise.names import sample_name
from stainwise.phenotype.checks import bind
from stainwise.predict.census import take_census
from stainwise.predict.given_table import GivenTable
from stainwise.predict.models import choose_networks
from stainwise.progress import log
from stainwise.sample import Sample, open_sample
from stainwise.windows import Window

MAX_COUNTED_PIXELS = 400_000_000  # a larger mask takes more than seconds to read


@dataclass(frozen=True)
class Inputs:
    image: Path
    mask: Path | None = None
    markers: Path | None = None
    table: Path | None = None
    metadata: Path | None = None
    regions: Path | None = None
    truth: Path | None = None
    phenotypes: Path | None = None
    gates: Path | None = None
    labels: Path | None = None
    model: Path | None = None
    regions_model: Path | None = None
    lut: Path | None = None


def check_sample(
    inputs: Inputs, sample: str | None = None, *, mask_plane: int | None = None, threads: int | None = None
) -> str:
    """Raises the error that a later stage would; otherwise says in one line what was found."""
    name = sample_name(sample, inputs.image)
    if inputs.mask is None and (inputs.metadata is None or inputs.table):
        raise InputError(f"{inputs.image} has no mask; give one, or give metadata and no table to find regions alone")
    if inputs.metadata and inputs.regions:
        raise InputError(f"{inputs.regions} holds regions, and {inputs.metadata} asks to find them; give only one")
    found = []
    if inputs.mask:
        opened = open_sample(inputs.image, inputs.mask, inputs.markers, name, mask_plane)
        found.append(_check_cells(opened, inputs, read_lut(inputs.lut), threads))
    if inputs.metadata:
        found.append(_check_specimen(inputs, inputs.metadata))
    if inputs.regions:
        found.append(_check_outlines(inputs.regions, name, inputs.image))
    if inputs.truth and not inputs.truth.is_file():
        raise InputError(f"{inputs.truth} is not a file; give labelled cells or true outlines")
    return f"{name}: {'; '.join(found)}"


def _check_cells(sample: Sample, inputs: Inputs, lut: Lut, threads: int | None) -> str:
    choose_networks(sample.markers, inputs.model, lut)
    if inputs.phenotypes:
        bind(read_workflow(inputs.phenotypes), sample.marker_names)
    overrides = Overrides(sample.name, sample.marker_names, inputs.gates, inputs.labels)
    table = GivenTable(inputs.table, sample) if inputs.table else None
    _decode_a_little(sample.image, sample.markers[0].channel, sample.markers[-1].channel)
    height, width = sample.image.shape
    found = f"{width} x {height} pixels, {len(sample.markers)} markers"
    if height * width > MAX_COUNTED_PIXELS:
        _decode_a_little(sample.mask, 0)
        log.info("Note: %s is too large to read now; later stages compare it with tables and labels", inputs.mask)
        return found
    census = take_census(sample.mask, threads)
    if table:
        table.check(census)
    overrides.labels(census.ids)
    return f"{found}, {len(census.ids):,} cells"


def _check_specimen(inputs: Inputs, metadata: Path) -> str:
    from stainwise.regions.stage import Specimen, probes_for_model  # slow to import, and most samples have no regions

    specimen = Specimen.open(inputs.image, metadata, inputs.lut, inputs.markers)
    _decode_a_little(specimen.image, 0)
    if inputs.regions_model:
        probes_for_model(specimen, read_region_model(inputs.regions_model))
    return f"probes {', '.join(specimen.panel.probes) or 'none'}"


def _check_outlines(path: Path, sample: str, image: Path) -> str:
    from stainwise.anatomy.stage import check_against_image, read_sample_regions  # likewise

    regions = read_sample_regions(path, sample)
    check_against_image(regions, open_image(image).shape, path)
    return f"{len(regions)} regions"


def _decode_a_little(raster: Raster, *channels: int) -> None:
    """Headers do not show whether the pixels can be decoded."""
    y, x = (side // 2 for side in raster.shape)
    for channel in channels:
        raster.read(channel, Window(y, x, y + 1, x + 1))
