"""A table of means, with or without scores, in; a sample's results out."""

from pathlib import Path

from anndata import AnnData

from stainwise.call.overrides import Overrides
from stainwise.call.sample import call_cells
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.lut import Lut, read_lut
from stainwise.io.markers import read_marker_names
from stainwise.io.results import PRESENT, result_paths, write_results
from stainwise.io.table import CellTable, read_table
from stainwise.names import sample_name
from stainwise.progress import log


def call_sample(table: CellTable, sample: str, lut: Lut, overrides: Overrides, threads: int | None) -> AnnData:
    cells = call_cells(table, sample, lut, gates=overrides.gates, labels=overrides.labels(table.ids), threads=threads)
    log.info("%s: %s cells, %d of %d markers present", sample, f"{cells.n_obs:,}", *_counts(cells))
    for status, markers in cells.var[cells.var["status"] != PRESENT].groupby("status"):
        log.info("  %s: %s", status, ", ".join(markers.index))
    if blind := list(cells.var_names[cells.var["source"] == "table"]):
        which = "" if table.scores is None else f" of {', '.join(blind)}"
        log.warning("Saw no pixels%s: the calls rest on mean intensities, and are better with image and mask", which)
    return cells


def _counts(cells: AnnData) -> tuple[int, int]:
    return (cells.var["status"] == PRESENT).sum(), cells.n_vars


def call_table(
    table: Path,
    out: Path,
    *,
    sample: str | None = None,
    markers: Path | None = None,
    gates: Path | None = None,
    labels: Path | None = None,
    lut: Path | None = None,
    threads: int | None = None,
) -> AnnData:
    name = sample_name(sample, table.with_name(table.name.replace("_scores.csv", ".csv")))
    refuse_overwriting([table, markers, gates, labels], result_paths(out, name))
    cells = read_table(table, read_marker_names(markers) if markers else None)
    results = call_sample(cells, name, read_lut(lut), Overrides(name, cells.markers, gates, labels), threads)
    write_results(results, out)
    return results
