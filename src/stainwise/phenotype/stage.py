"""A sample's results and a workflow in, the same results with phenotypes out."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.io.earlier import set_aside_summaries
from stainwise.io.lut import Lut, read_lut
from stainwise.io.results import NOT_ASSESSABLE, write_results
from stainwise.io.scaled import read_scaled
from stainwise.io.workflow import read_workflow, workflow_text, write_workflow
from stainwise.phenotype.assign import assign_phenotypes
from stainwise.phenotype.checks import bind, unreachable
from stainwise.phenotype.derive import default_workflow
from stainwise.phenotype.rules import UNKNOWN, Workflow, format_tree
from stainwise.progress import log

TREE = "phenotype_tree"


def phenotype_file(
    source: Path, out: Path, *, phenotypes: Path | None = None, lut: Path | None = None, sample: str | None = None
) -> None:
    table = read_lut(lut)
    cells = read_scaled(source, sample, out)
    workflow = phenotype_cells(cells, phenotypes, table)
    if "anatomy" in cells.uns:
        from stainwise.io.anatomy import forget_outdated_anatomy  # it needs Shapely, which only joined cells do

        forget_outdated_anatomy(cells, source)
    write_results(cells, out)
    save_derived_workflow(workflow, cells, out)
    if "anatomy" not in cells.uns:
        set_aside_summaries(out, cells.uns["stainwise"]["sample"])


def choose_workflow(path: Path | None, lut: Lut, markers: Sequence[str]) -> Workflow | None:
    """The workflow in `path`, checked against `markers`; with no path, the ontology's for them, if it has one."""
    return default_workflow(lut, markers) if path is None else bind(read_workflow(path), markers)


def phenotype_cells(cells: AnnData, path: Path | None, lut: Lut) -> Workflow | None:
    """Add phenotypes to `cells`, print the tree, and return the workflow that was used.

    A derived workflow leaves out the markers that could not be assessed. An absent marker stays, as evidence.
    """
    status = cells.var.get("status", pd.Series(dtype=object))
    doubtful = set(status.index[status == NOT_ASSESSABLE])
    workflow = choose_workflow(path, lut, [marker for marker in cells.var_names if path or marker not in doubtful])
    add_phenotypes(cells, workflow)
    if workflow is None:
        log.info("No phenotypes: the ontology knows no lineage marker in this panel; give rules with --phenotypes")
        return None
    unknown = (cells.obs["phenotype"] == UNKNOWN).sum()
    tree = format_tree(workflow, cells.uns[TREE].sort_values("number")["cells"].tolist())
    log.info("Phenotypes, from %s:\n%s\n  %s: %s", path or "the ontology", tree, UNKNOWN, f"{unknown:,}")
    if used := sorted(doubtful.intersection(workflow.markers)):
        log.warning("%s uses markers that were not assessable: %s", path, ", ".join(used))
    for rule in unreachable(workflow, after_siblings=True):
        log.info("%s row %d (%s) takes no cell, as a rule above it takes them all", path, rule.line, rule.name)
    return workflow


def add_phenotypes(cells: AnnData, workflow: Workflow | None) -> None:
    """Set obs `phenotype` and `phenotype_rule`, and uns `phenotype_tree`; with no workflow, remove any old ones."""
    if workflow is None:
        cells.obs = cells.obs.drop(columns=["phenotype", "phenotype_rule"], errors="ignore")
        cells.uns.pop(TREE, None)
        return
    found = assign_phenotypes(np.asarray(cells.X), list(cells.var_names), workflow)
    cells.obs["phenotype"] = found.phenotype
    cells.obs["phenotype_rule"] = found.rule
    rows = []
    for depth, number in workflow.walk():
        rule = workflow.rules[number]
        rows.append((depth, number, rule.parent, rule.name, rule.wording, found.passed[number], found.likely[number]))
    columns = ["depth", "number", "parent", "name", "conditions", "cells", "likely"]
    cells.uns[TREE] = pd.DataFrame(rows, [str(place) for place in range(len(rows))], columns)


def save_derived_workflow(workflow: Workflow | None, cells: AnnData, out: Path) -> None:
    """Write a workflow from the ontology as ID_workflow.csv. One that the user has edited is renamed, not lost."""
    if workflow is None or workflow.source:
        return
    markers, target = list(cells.var_names), out / f"{cells.uns['stainwise']['sample']}_workflow.csv"
    earlier = target.read_bytes() if target.is_file() else None
    if earlier is not None and earlier != workflow_text(workflow, markers).encode():
        kept = next(path for number in count(1) if not (path := target.with_suffix(f".{number}.csv")).exists())
        target.rename(kept)
        log.warning("%s was not used and is kept as %s; give it as --phenotypes to use it", target, kept.name)
    write_workflow(workflow, target, markers)
