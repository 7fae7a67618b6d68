"""Results out as ID_cells.geojson; QuPath's export back as a labels file."""

from pathlib import Path

import pandas as pd
from anndata import AnnData

from stainwise.errors import InputError
from stainwise.handoff.corrections import corrected_labels
from stainwise.handoff.outlines import ORIGIN, outlines_path, write_outlines
from stainwise.io.anatomy import read_current
from stainwise.io.atomic import refuse_overwriting
from stainwise.io.columns import CELL_ID
from stainwise.io.earlier import set_aside
from stainwise.io.labels import read_labels, write_labels
from stainwise.io.lut import Lut, read_lut
from stainwise.io.mask import open_mask
from stainwise.io.qupath import has_origin
from stainwise.io.results import NOT_ASSESSABLE, read_results
from stainwise.names import sample_name
from stainwise.phenotype.rules import Workflow
from stainwise.phenotype.stage import TREE, choose_workflow
from stainwise.progress import log


def export_file(
    source: Path,
    mask: Path,
    out: Path,
    *,
    marker: str | None = None,
    plane: int | None = None,
    threads: int | None = None,
) -> Path:
    cells, labels = read_current(source), open_mask(mask, plane)
    target = outlines_path(out, sample_name(cells.uns["stainwise"]["sample"], source))
    refuse_overwriting([source, mask], [target])
    if target.is_file() and not has_origin(target, ORIGIN):
        set_aside([target], [])
    write_outlines(cells, labels, target, marker, threads)
    log.info("Drop %s on the open image in QuPath", target)
    return target


def import_file(
    source: Path,
    objects: Path,
    out: Path,
    *,
    phenotypes: Path | None = None,
    lut: Path | None = None,
    confirmed: bool = False,
) -> pd.DataFrame:
    """Labels that `out` already has are kept, unless the same cell and marker is labelled anew."""
    refuse_overwriting([source, objects, phenotypes, lut], [out])
    if out.is_dir():
        raise InputError(f"{out} is a folder; give --out a file name, such as labels.csv")
    earlier = [read_labels(out)] if out.exists() else []
    cells = read_results(source)
    labels = corrected_labels(cells, objects, workflow_of(cells, phenotypes, read_lut(lut)), confirmed=confirmed)
    merged = pd.concat([*earlier, labels]).drop_duplicates(["sample", "marker", CELL_ID], keep="last")
    if earlier:
        # Columns and undecided rows that labels do not have would be lost otherwise.
        set_aside([out], [])
    write_labels(out, merged)
    log.info("%d labels for %d cells are in %s; give it as --labels", len(labels), labels[CELL_ID].nunique(), out)
    return labels


def workflow_of(cells: AnnData, path: Path | None, lut: Lut) -> Workflow | None:
    """The rules in `path`; with no path, the ontology's, provided that they are the ones that typed these cells."""
    assessed = cells.var.get("status", pd.Series("", cells.var_names)) != NOT_ASSESSABLE
    workflow = choose_workflow(path, lut, list(cells.var_names if path else cells.var_names[assessed]))
    if path is None and TREE in cells.uns:
        used = set(zip(cells.uns[TREE]["name"], cells.uns[TREE]["conditions"], strict=True))
        if workflow is None or used != {(rule.name, rule.wording) for rule in workflow.rules}:
            raise InputError(
                f"the cells of {cells.uns['stainwise']['sample']} were not typed by the ontology's rules; "
                "give the same --phenotypes or --lut as then"
            )
    return workflow
