"""MCMICRO's downstream step: one table in, and results out where MCMICRO publishes them from."""

from pathlib import Path

from stainwise.anatomy.stage import join_cells, write_anatomy
from stainwise.call.overrides import Overrides
from stainwise.call.stage import call_sample
from stainwise.errors import InputError
from stainwise.io.anatomy import regions_path
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.lut import read_lut
from stainwise.io.results import result_paths, write_results
from stainwise.io.table import read_table
from stainwise.mcmicro.project import Project
from stainwise.names import sample_name
from stainwise.phenotype.stage import choose_workflow, phenotype_cells, save_derived_workflow
from stainwise.progress import log
from stainwise.report.sample import report_path, write_sample_report
from stainwise.run import Extras, run_sample
from stainwise.sample import open_sample


def run_module(table: Path, out: Path, project: Path | None, extras: Extras, threads: int | None) -> None:
    """Every file's name starts with the table's, since all of MCMICRO's tasks publish into one folder."""
    name = sample_name(None, table)
    if project:
        _from_pixels(name, table, project, out, extras, threads)
    else:
        _from_table(name, table, out, extras, threads)
    # At the top of the folder, MCMICRO publishes only CSV and h5ad files.
    (out / "plots").mkdir(exist_ok=True)
    for path in (report_path(out, name), regions_path(out, name)):
        path.replace(out / "plots" / path.name)
    log.info("The report and the outlines are now in %s", out / "plots")


def _from_pixels(name: str, table: Path, folder: Path, out: Path, extras: Extras, threads: int | None) -> None:
    project = Project.read(folder)
    found = project.behind(table.name)
    markers = project.markers(found.image)
    log.info("%s: using the pixels of %s, with %s", name, found.image.path, found.mask)
    sample = open_sample(folder / found.image.path, folder / found.mask, folder / markers if markers else None, name)
    run_sample(sample, out, extras, threads=threads)


def _from_table(name: str, table: Path, out: Path, extras: Extras, threads: int | None) -> None:
    if extras.model:
        raise InputError(f"{extras.model} judges pixels; give --project too, or leave --model out")
    refuse_overwriting(vars(extras).values(), result_paths(out, name))
    log.info("%s: using the table alone; give --project to use pixels", name)
    lut, measured = read_lut(extras.lut), read_table(table)
    choose_workflow(extras.phenotypes, lut, measured.markers)
    cells = call_sample(measured, name, lut, Overrides(name, measured.markers, extras.gates, extras.labels), threads)
    workflow = phenotype_cells(cells, extras.phenotypes, lut)
    join_cells(cells, None, lut, threads=threads)
    write_results(cells, out, threads)
    save_derived_workflow(workflow, cells, out)
    write_anatomy(cells, out, None)
    write_sample_report(cells, report_path(out, name), None, lut, threads)
