"""One sample from start to end, in one process: the stages of the pipeline, with no file between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from anndata import AnnData

from stainwise.anatomy.join import labels_meant
from stainwise.anatomy.stage import check_against_image, join_cells, read_sample_regions, write_anatomy
from stainwise.call.overrides import Overrides
from stainwise.call.stage import call_sample
from stainwise.handoff.outlines import outlines_path
from stainwise.io.anatomy import structures_path
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.earlier import set_aside
from stainwise.io.lut import read_lut
from stainwise.io.maps import maps_path
from stainwise.io.results import result_paths, write_results
from stainwise.phenotype.stage import choose_workflow, phenotype_cells, save_derived_workflow
from stainwise.predict.stage import predict_and_score
from stainwise.progress import log
from stainwise.report.sample import Pixels, report_path, write_sample_report
from stainwise.sample import Sample


@dataclass(frozen=True)
class Extras:
    """The optional inputs of a run."""

    table: Path | None = None
    phenotypes: Path | None = None
    model: Path | None = None
    gates: Path | None = None
    labels: Path | None = None
    lut: Path | None = None
    regions: Path | None = None


def run_sample(
    sample: Sample,
    out: Path,
    extras: Extras,
    *,
    distance_to: Sequence[str] = (),
    keep_maps: bool = False,
    tile: int | None = None,
    threads: int | None = None,
) -> AnnData:
    name, inputs = sample.name, [*sample.files, *vars(extras).values()]
    report, maps = report_path(out, name), maps_path(out, name)
    refuse_overwriting(inputs, [*result_paths(out, name), structures_path(out, name), report, *[maps] * keep_maps])
    lut = read_lut(extras.lut)
    choose_workflow(extras.phenotypes, lut, sample.marker_names)
    overrides = Overrides(name, sample.marker_names, extras.gates, extras.labels)
    regions = read_sample_regions(extras.regions, name, Path(sample.image.source).name) if extras.regions else None
    check_against_image(regions or [], sample.image.shape, extras.regions)
    labels_meant(distance_to, regions, lut)
    out.mkdir(parents=True, exist_ok=True)

    table = predict_and_score(
        sample,
        lut,
        model=extras.model,
        table=extras.table,
        maps=maps if keep_maps else None,
        tile=tile,
        threads=threads,
    )
    cells = call_sample(table, name, lut, overrides, threads)
    del table  # a whole slide's positions are now in `cells` too
    workflow = phenotype_cells(cells, extras.phenotypes, lut)
    join_cells(cells, regions, lut, distance_to, threads)

    # The old report goes first, so that a run stopped from here on leaves none beside its new tables.
    report.unlink(missing_ok=True)
    write_results(cells, out, threads)
    save_derived_workflow(workflow, cells, out)
    write_anatomy(cells, out, extras.regions)
    unwritten = [out / f"{name}_scores.csv", outlines_path(out, name), *[maps] * (not keep_maps)]
    set_aside(unwritten + [out / f"{name}_workflow.csv"] * (workflow is None or bool(workflow.source)), inputs)
    write_sample_report(cells, report, Pixels(sample.image, sample.mask, sample.markers), lut, threads)
    log.info("The report is %s", report)
    return cells
