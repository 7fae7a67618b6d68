"""Classes that were corrected in QuPath, as labels for markers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from stainwise.errors import InputError
from stainwise.io.columns import CELL_ID
from stainwise.io.qupath import read_properties, split_class
from stainwise.names import match_name, with_near_matches
from stainwise.phenotype.assign import assign_phenotypes
from stainwise.phenotype.rules import LIKELY, NEGATIVE, REST, UNKNOWN, Rule, Workflow
from stainwise.progress import log

_OBJECT_NAME = re.compile(r"(\d{1,18}) \((.*)\)", re.DOTALL)
_CALL = re.compile(r"(.+?)\s*(\+|-|\bpos(?:itive)?|\bneg(?:ative)?)", re.IGNORECASE)
_IGNORED = ("ignore*", "ignore", "unclassified")
# A label decides a call but not its strength, so the new type must win with the weakest of calls.
_POSITIVE, _NEGATIVE = 0.501, 0.499
_MOST_ROUNDS = 50


def corrected_labels(cells: AnnData, path: Path, workflow: Workflow | None, *, confirmed: bool = False) -> pd.DataFrame:
    """Labels for the cells whose class is no longer the exported one or, if all are `confirmed`, for every cell."""
    markers, index, labels = list(cells.var_names), pd.Index(cells.obs[CELL_ID]), []
    types = [UNKNOWN, *(rule.name for rule in workflow.rules)] if workflow else []
    for (classes, exported), ids in _read_classes(path, confirmed).items():
        if ((rows := index.get_indexer(pd.Index(ids))) < 0).any():
            raise InputError(
                f"{path} has cell {ids[rows.argmin()]}, which these results lack; give its own sample's h5ad"
            )
        name = _known_type(classes, types)
        if calls := None if name else _calls(classes, exported, markers):
            verdicts = pd.DataFrame({marker: float(positive) for marker, positive in calls}, range(len(ids)))
        elif name and workflow:
            verdicts = _verdicts_for_type(name, cells, rows, workflow)
        elif not ": ".join(classes).startswith(LIKELY):
            raise InputError(
                f"{path} classes cell {ids[0]} as {with_near_matches(': '.join(classes), types)}, which is neither a "
                f"cell type of the workflow nor a call such as {markers[-1]}+; rename the class, or add a rule for it"
            )
        else:
            continue
        labels.append(
            verdicts.assign(**{CELL_ID: ids}).melt(CELL_ID, var_name="marker", value_name="positive").dropna()
        )
    found = pd.concat(labels) if labels else pd.DataFrame(columns=[CELL_ID, "marker", "positive"])
    found = found.astype({"positive": bool}).drop_duplicates().sort_values(["marker", CELL_ID], ignore_index=True)
    if (twice := found.duplicated(["marker", CELL_ID])).any():
        raise InputError(f"{path} has cell {found[CELL_ID][twice].iloc[0]} twice, in classes that disagree; delete one")
    return found.assign(sample=cells.uns["stainwise"]["sample"])[["sample", "marker", CELL_ID, "positive"]]


def _read_classes(path: Path, confirmed: bool) -> dict[tuple[tuple[str, ...], str], list[int]]:
    """The ids of the cells to be labelled, by their class now and the class that they were exported with."""
    groups, ours, drawn = defaultdict(list), 0, 0
    for kind, properties in read_properties(path):
        if (named := _OBJECT_NAME.fullmatch(properties.name)) is None:
            drawn += kind in ("cell", "detection")
            continue
        ours += 1
        classes = properties.classes
        if classes and classes[0].lower() not in _IGNORED and (confirmed or classes != split_class(named[2])):
            groups[classes, named[2]].append(int(named[1]))
    if not ours:
        raise InputError(f"{path} has no cell from `stainwise export`; export the cells from QuPath, with their names")
    if drawn:
        log.warning("%s has %d cells that were drawn or renamed in QuPath; they are left out", path, drawn)
    return groups


def _known_type(classes: tuple[str, ...], types: Sequence[str]) -> str | None:
    by_class = {": ".join(split_class(name)): name for name in types}
    return by_class.get(match_name(": ".join(classes), by_class) or "")


def _calls(classes: Sequence[str], exported: str, markers: Sequence[str]) -> list[tuple[str, bool]]:
    """`CD3+`, `CD3+: CD8-`, or QuPath's own `Positive` and `Negative` for cells exported by one marker's call."""
    calls = []
    for part in classes:
        call = _CALL.fullmatch(f"{exported[:-1]} {part}" if part.lower() in ("positive", "negative") else part)
        if call is None or (marker := match_name(call[1], markers)) is None:
            return []
        calls.append((marker, call[2][0] in "+pP"))
    return calls


def _verdicts_for_type(name: str, cells: AnnData, rows: np.ndarray, workflow: Workflow) -> pd.DataFrame:
    """Cells by markers: 1 or 0 for the fewest calls that give these cells this type, and NaN for all others."""
    markers = list(cells.var_names)
    calls = pd.DataFrame(np.asarray(cells.X)[rows], columns=markers)
    verdicts, path = pd.DataFrame(np.nan, calls.index, calls.columns), list(_lineage(name, workflow))
    # A T cell is "CD3 or FOXP3", but FOXP3 would make it a regulatory one, and an absent marker is no good guess.
    last_resort = {marker for rule in workflow.rules if rule not in path for marker in _expressed(rule)}
    last_resort.update(cells.var_names[cells.var.get("positive_cells", np.ones(cells.n_vars)) == 0])

    def settled() -> pd.DataFrame:
        return calls.mask(verdicts == 1, _POSITIVE).mask(verdicts == 0, _NEGATIVE)

    for rule in path:
        _meet(rule, settled(), verdicts, last_resort, own=rule is path[0])
    for _ in range(_MOST_ROUNDS):
        now = settled()
        given = assign_phenotypes(now.to_numpy(), markers, workflow).phenotype
        decided = verdicts.count().sum()
        for wrong in given.categories.drop(name, errors="ignore"):
            # The rule to undo is the one at which the cell leaves the wanted lineage.
            for rule in [rule for rule in _lineage(wrong.removeprefix(LIKELY), workflow) if rule not in path][-1:]:
                for marker in _expressed(rule):
                    verdicts.loc[(given == wrong) & (now[marker] > 0.5) & verdicts[marker].isna(), marker] = 0
        for rule in path:
            _meet(rule, settled(), verdicts, last_resort, own=False)
        if verdicts.count().sum() == decided:
            break
    if missed := int((given != name).sum()):
        log.warning("No labels can make %d of the cells classed as %s that type; check its rule", missed, name)
    return verdicts


def _expressed(rule: Rule) -> list[str]:
    return [marker for marker, word in rule.conditions if word not in NEGATIVE]


def _lineage(name: str, workflow: Workflow) -> Iterator[Rule]:
    """The first rule for this name, then those above it."""
    while rule := next((rule for rule in workflow.rules if rule.name == name), None):
        yield rule
        name = rule.parent.removesuffix(REST) if rule.parent in workflow.rests.values() else rule.parent


def _meet(rule: Rule, values: pd.DataFrame, verdicts: pd.DataFrame, last_resort: set[str], *, own: bool) -> None:
    """Label what `rule` needs and the cells lack. A type's `own` positive markers are labelled in any case."""
    for marker, word in rule.conditions:
        if "any" not in word:
            wanted = word not in NEGATIVE
            lacking = (values[marker] > 0.5) != wanted
            verdicts.loc[(lacking | (own and wanted)) & verdicts[marker].isna(), marker] = float(wanted)
    for word, sign in (("anypos", 1), ("anyneg", -1)):
        if options := rule.markers(word):
            evidence = (sign * (values[options] - 0.5)).fillna(-0.5)
            needed = own | (evidence.max(axis=1) <= 0)
            rank = (evidence - evidence.columns.isin(last_resort)).mask(verdicts[options] == float(sign < 0), -2)
            best = rank.idxmax(axis=1)
            for marker in options:
                verdicts.loc[needed & (best == marker) & verdicts[marker].isna(), marker] = float(sign > 0)
