"""Samples' results in; one h5ad, the cohort's tables and its report out. One sample is in memory at a time."""

import gc
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.cohort.outliers import Outlier, find_outliers
from stainwise.cohort.summary import Summary, Tables, cohort_names, respell_types, summarise, tabulate
from stainwise.errors import InputError
from stainwise.io.anatomy import forget_anatomy, is_outdated, read_current, sample_of_regions
from stainwise.io.atomic import atomic_paths, refuse_overwriting
from stainwise.io.csv_out import write_csv
from stainwise.io.earlier import is_among
from stainwise.io.lut import read_lut
from stainwise.io.merged import Layout, is_merged, write_merged
from stainwise.io.polygons import read_regions
from stainwise.io.results import read_results
from stainwise.names import same_sample
from stainwise.progress import log, track
from stainwise.report.cohort import write_cohort_report

NAME = "cohort"


def merge_samples(paths: Sequence[Path], out: Path) -> Tables:
    merged, report = out / f"{NAME}.h5ad", out / f"{NAME}_report.html"
    if (out / f"{NAME}_cells.csv").exists():
        raise InputError(f"{out} holds a sample named {NAME}, whose results would be replaced; choose another --out")
    if len(paths) > 1 and is_merged(merged):  # *.h5ad catches the last merge too
        paths = [path for path in paths if not is_among(merged, [path])]
    refuse_overwriting(paths, [merged])
    spellings: dict[str, str] = {}
    layout, summaries = _survey(paths, spellings)
    tables = tabulate(summaries)
    outliers = find_outliers(tables)
    sheets = _sheets(tables, outliers)
    var = pd.concat([each.markers[[]] for each in summaries]).index.value_counts(sort=False).to_frame("samples")
    var = var.set_axis(pd.Index(list(var.index), dtype=object)).assign(
        in_all_samples=var["samples"].to_numpy() == len(paths)
    )

    def samples() -> Iterator[tuple[AnnData, Sequence[int]]]:
        for path, summary in track(zip(paths, summaries, strict=True), "Merging", len(paths)):
            gc.collect()
            yield respell_types(_read_again(path), spellings), var.index.get_indexer(summary.markers.index).tolist()

    status = {
        "samples": list(tables.status.index),
        "markers": list(tables.status),
        "status": tables.status.to_numpy(object),
    }
    with atomic_paths(merged, report, *(out / f"{NAME}_{name}.csv" for name in sheets)) as (h5ad, page, *files):
        write_merged(h5ad, layout, var, samples(), status)
        write_cohort_report(tables, outliers, page)
        for file, sheet in zip(files, sheets.values(), strict=True):
            write_csv(file, sheet)
    odd = ", ".join(dict.fromkeys(outlier.sample for outlier in outliers)) or "none"
    log.info("%d samples, %s cells. Standing out: %s. The report is %s", len(paths), f"{layout.cells:,}", odd, report)
    return tables


def _survey(paths: Sequence[Path], spellings: dict[str, str]) -> tuple[Layout, list[Summary]]:
    layout, summaries, sources = Layout(), [], dict[str, Path]()
    markers: dict[str, None] = {}
    for path in track(paths, "Reading samples", len(paths)):
        cells = respell_types(_read_field(path) if _is_field(path) else read_current(path), spellings)
        name = cells.uns["stainwise"]["sample"]
        if twin := next((sources[other] for other in sources if same_sample(name, other)), None):
            raise InputError(
                f"{twin} and {path} are both the sample {name}; give each once, or run one with another --sample"
            )
        sources[name] = path
        names = cohort_names(list(cells.var_names), list(markers))
        markers |= dict.fromkeys(names)
        layout.add(cells)
        summaries.append(summarise(cells, names))
        del cells
        gc.collect()  # an AnnData refers to itself, so only the collector frees it
    return layout, summaries


def _is_field(path: Path) -> bool:
    return path.suffix.lower() == ".geojson"


def _read_field(path: Path) -> AnnData:
    """An image's structures, as a sample with no cells."""
    from stainwise.anatomy.join import join_regions  # a cohort of cells does without its libraries

    cells = AnnData(np.empty((0, 0), np.float32), uns={"stainwise": {"sample": sample_of_regions(None, path)}})
    join_regions(cells, read_regions(path), read_lut())
    return cells


def _read_again(path: Path) -> AnnData:
    cells = _read_field(path) if _is_field(path) else read_results(path)
    if is_outdated(cells):
        forget_anatomy(cells)
    return cells


def _sheets(tables: Tables, outliers: Sequence[Outlier]) -> dict[str, pd.DataFrame]:
    def by_sample(table: pd.DataFrame) -> pd.DataFrame:
        first = pd.DataFrame({"sample": tables.cells.index, "cells": tables.cells})
        return pd.concat([first, table], axis=1)

    regions = tables.regions
    return {
        "markers": by_sample(tables.shares.round(6)),
        "marker_status": by_sample(tables.status),
        "phenotypes": by_sample(tables.types),
        "regions": regions[["sample", *regions.columns.drop("sample")]],
        "outliers": pd.DataFrame(outliers, columns=Outlier._fields),
    }
