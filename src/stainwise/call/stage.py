"""A table of means, with or without scores, in; a sample's results out."""

from collections.abc import Sequence
from pathlib import Path

from anndata import AnnData

from stainwise.call.overrides import Overrides
from stainwise.call.sample import call_cells
from stainwise.cspot.scores import on_our_scale, with_cspot_scores
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.earlier import set_aside_summaries
from stainwise.io.lut import Lut, read_lut
from stainwise.io.markers import read_marker_names
from stainwise.io.results import PRESENT, result_paths, write_results
from stainwise.io.table import CellTable, read_table
from stainwise.names import sample_name
from stainwise.progress import log


def call_sample(
    table: CellTable, sample: str, lut: Lut, overrides: Overrides, threads: int | None, from_cspot: Sequence[str] = ()
) -> AnnData:
    scaled = on_our_scale(table, from_cspot)
    cells = call_cells(scaled, sample, lut, gates=overrides.gates, labels=overrides.labels(table.ids), threads=threads)
    if table.scores is not None:
        cells.layers["score"] = table.scores  # as the network gave them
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
    scores: Path | None = None,
    gates: Path | None = None,
    labels: Path | None = None,
    lut: Path | None = None,
    threads: int | None = None,
) -> AnnData:
    name = sample_name(sample, table.with_name(table.name.replace("_scores.csv", ".csv")))
    refuse_overwriting([table, markers, scores, gates, labels], result_paths(out, name))
    cells = read_table(table, read_marker_names(markers) if markers else None)
    cells, from_cspot = with_cspot_scores(cells, scores) if scores else (cells, [])
    results = call_sample(
        cells, name, read_lut(lut), Overrides(name, cells.markers, gates, labels), threads, from_cspot
    )
    write_results(results, out, threads)
    set_aside_summaries(out, name)
    return results
