"""scimap's phenotype workflow CSV: a parent, a name, then a column of keywords for each marker."""

import csv
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from io import StringIO
from itertools import takewhile, zip_longest
from pathlib import Path

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path
from stainwise.io.formulas import guard
from stainwise.io.text import Row, header_key, read_rows
from stainwise.phenotype.checks import check
from stainwise.phenotype.rules import KEYWORDS, REST, ROOT, Condition, Rule, Workflow

MAX_RULES = 2000
_KEYWORDS = {str(keyword): keyword for keyword in KEYWORDS}
_EMPTY = ("", "NA", "nan", "NaN")  # as R and pandas write a missing value
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "description")
_LAYOUT = (
    "a header row names the markers from the third column on, and each row below has a parent, a name and keywords"
)


def read_workflow(path: Path) -> Workflow:
    """The rules in `path`, checked for everything but their markers."""
    (header_line, header), rows = _split(path, read_rows(path))
    if len(rows) > MAX_RULES:
        raise InputError(f"{path} has {len(rows)} rules; the limit is {MAX_RULES}")
    rules = [_rule(path, line, cells, header, header_line) for line, cells in rows]
    workflow = Workflow(_with_parents_spelt_as_names(rules), str(path))
    check(workflow)
    return workflow


def _split(path: Path, rows: list[Row]) -> tuple[Row, list[Row]]:
    """The header, which is the fullest row above the first keyword, and the rules below it."""
    above = list(takewhile(lambda row: _KEYWORDS.keys().isdisjoint(map(header_key, row[1][2:])), rows))
    header = max(above, key=lambda row: sum(map(bool, row[1][2:])), default=None)
    if header is None or not any(header[1][2:]):
        raise InputError(f"{path} has no header row of markers; {_LAYOUT}")
    body = [(line, cells) for line, cells in rows if line > header[0] and cells != header[1]]
    if not body:
        raise InputError(f"{path} has no rules; {_LAYOUT}")
    columns = zip_longest(header[1], *(cells for _, cells in body), fillvalue="")
    kept = [column for column in columns if any(column) and header_key(column[0]) not in _REMARKS]
    header, *body = [(line, [column[row] for column in kept]) for row, (line, _) in enumerate([header, *body])]
    return header, body


def _rule(path: Path, line: int, cells: list[str], header: list[str], header_line: int) -> Rule:
    parent, name = [*cells, "", ""][:2]
    if not parent or not name:
        raise InputError(f"{path} row {line} lacks its {'name' if parent else 'parent'}; fill in the first two columns")
    where = f"{path} row {line} ({name})"
    conditions = []
    for marker, cell in zip_longest(header[2:], cells[2:], fillvalue=""):
        if cell in _EMPTY:
            continue
        if not marker:
            raise InputError(f"{where} has {cell!r} in a column with no marker; name the column in row {header_line}")
        if header_key(cell) not in _KEYWORDS:
            raise InputError(f"{where} has the unknown keyword {cell!r} under {marker}; use {', '.join(KEYWORDS)}")
        conditions.append(Condition(marker, _KEYWORDS[header_key(cell)]))
    if not conditions:
        raise InputError(f"{where} has no keyword; put one of {', '.join(KEYWORDS)} under a marker, or remove the row")
    return Rule(parent, name, tuple(conditions), line)


def _with_parents_spelt_as_names(rules: list[Rule]) -> tuple[Rule, ...]:
    # Only case and spacing are forgiven: punctuation is what separates "CD4+ T" from "CD4- T".
    def fold(name: str) -> str:
        return "".join(unicodedata.normalize("NFKC", name).casefold().split())

    names = [ROOT, *(rule.name for rule in rules)]
    spelt = {fold(name): name for name in [*(name + REST for name in names), *reversed(names)]}
    if all(fold(rule.parent) != ROOT for rule in rules):
        # scimap takes the first parent for every cell, whatever it is called.
        spelt.setdefault(fold(rules[0].parent), ROOT)
        spelt.setdefault(fold(rules[0].parent + REST), ROOT + REST)
    spelt |= {name: name for name in names}
    return tuple(
        replace(rule, parent=spelt.get(rule.parent) or spelt.get(fold(rule.parent), rule.parent)) for rule in rules
    )


def workflow_text(workflow: Workflow, markers: Sequence[str] = ()) -> str:
    """The CSV, with a column for each of `markers` too, ready for the user's own rules."""
    columns = list(dict.fromkeys([*markers, *workflow.markers]))
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["", "", *map(guard, columns)])
    for rule in workflow.rules:
        keywords = dict(rule.conditions)
        writer.writerow([guard(rule.parent), guard(rule.name), *(keywords.get(marker, "") for marker in columns)])
    return text.getvalue()


def write_workflow(workflow: Workflow, path: Path, markers: Sequence[str] = ()) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(workflow_text(workflow, markers).encode())
