"""The report of a cohort."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from stainwise.cohort.outliers import MIN_SAMPLES, Outlier
from stainwise.cohort.summary import NOT_IN_PANEL, Tables
from stainwise.report.attention import Finding
from stainwise.report.histogram import brief
from stainwise.report.page import percent, write_page

_MOST_ITEMS = 12


def write_cohort_report(tables: Tables, outliers: Sequence[Outlier], path: Path) -> None:
    numbers = {sample: number for number, sample in enumerate(tables.cells.index, 1)}
    by_sample: dict[str, list[Outlier]] = {}
    for outlier in outliers:
        by_sample.setdefault(outlier.sample, []).append(outlier)
    findings = [
        Finding(
            f"{sample} stands out",
            f"And {len(own) - _MOST_ITEMS} more, in cohort_outliers.csv." if len(own) > _MOST_ITEMS else "",
            [
                (_words(each), f"{'type' if each.what == 'type' else 'share'}-{numbers[sample]}")
                for each in own[:_MOST_ITEMS]
            ],
        )
        for sample, own in sorted(by_sample.items(), key=lambda entry: -len(entry[1]))
    ]
    areas = tables.regions.pivot(index="sample", columns="region", values="Area").reindex(tables.cells.index)
    areas = areas.astype(float).fillna(0)
    in_panels = (tables.status != NOT_IN_PANEL).sum()
    shares = {
        "share": tables.shares[sorted(tables.shares, key=lambda name: (-in_panels[name], name.casefold()))],
        "type": tables.types.div(tables.cells, axis=0),
        "region": areas.div(areas.sum(axis=1), axis=0),
    }
    write_page(
        path,
        "cohort.html",
        cells=tables.cells.to_dict(),
        findings=findings,
        least=MIN_SAMPLES,
        tables={what: _rows(table) for what, table in shares.items() if table.shape[1]},
        status=tables.status.to_dict("index"),
        odd={(each.sample, "share" if each.what == "status" else each.what, each.name) for each in outliers},
    )


def _rows(table: pd.DataFrame) -> dict[str, object]:
    return {"columns": list(table.columns), "rows": list(zip(table.index, table.to_numpy(float), strict=True))}


def _words(outlier: Outlier) -> str:
    _, what, name, value, usual = outlier
    if isinstance(value, str) or isinstance(usual, str):
        return f"{name} is {value}, but {usual} in most samples"
    if what == "cells":
        return f"{value:,.0f} cells (median {usual:,.0f})"
    if what == "brightness":
        how = "dim" if value < usual else "bright"
        return f"{name} is {how}: positive cells at {brief(value)} (median {brief(usual)})"
    return f"{name}: {percent(value)} {'positive' if what == 'share' else 'of cells'} (median {percent(usual)})"
