"""One sample from start to end, in one process: the stages of the pipeline, with no file between them."""

from dataclasses import dataclass
from pathlib import Path

from anndata import AnnData

from stainwise.call.overrides import Overrides
from stainwise.call.stage import call_sample
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.lut import read_lut
from stainwise.io.maps import maps_path
from stainwise.io.results import result_paths, write_results
from stainwise.phenotype.stage import choose_workflow, phenotype_cells, save_derived_workflow
from stainwise.predict.stage import predict_and_score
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


def run_sample(
    sample: Sample,
    out: Path,
    extras: Extras,
    *,
    keep_maps: bool = False,
    tile: int | None = None,
    threads: int | None = None,
) -> AnnData:
    refuse_overwriting([*sample.files, *vars(extras).values()], result_paths(out, sample.name))
    lut = read_lut(extras.lut)
    choose_workflow(extras.phenotypes, lut, sample.marker_names)
    overrides = Overrides(sample.name, sample.marker_names, extras.gates, extras.labels)
    out.mkdir(parents=True, exist_ok=True)

    maps = maps_path(out, sample.name) if keep_maps else None
    table = predict_and_score(
        sample, lut, model=extras.model, table=extras.table, maps=maps, tile=tile, threads=threads
    )
    cells = call_sample(table, sample.name, lut, overrides, threads)
    workflow = phenotype_cells(cells, extras.phenotypes, lut)
    write_results(cells, out)
    save_derived_workflow(workflow, cells, out)
    return cells
