"""Refusing workflows with a rule that could never name a cell."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from graphlib import CycleError
from typing import NoReturn

from stainwise.errors import InputError
from stainwise.names import match_name, with_near_matches
from stainwise.phenotype.rules import REST, ROOT, Condition, Keyword, Rule, Workflow

# A marker is negative, low or high; a keyword allows some of the three, as bits.
_ANY_LEVEL = 0b111
_LEVELS: dict[Keyword, int] = {
    "neg": 0b001,
    "anyneg": 0b001,
    "allneg": 0b001,
    "low": 0b010,
    "high": 0b100,
    "pos": 0b110,
    "anypos": 0b110,
    "allpos": 0b110,
}
_MOST_PATHS = 64

Clause = frozenset[tuple[str, int]]
"""Markers with their allowed levels, of which at least one must hold."""
Path = frozenset[Clause]


def _refuse(workflow: Workflow, rule: Rule, cause: str) -> NoReturn:
    raise InputError(f"{workflow.source or 'the workflow'} row {rule.line} ({rule.name}) {cause}")


def bind(workflow: Workflow, markers: Sequence[str]) -> Workflow:
    """`workflow` with each marker spelt as in `markers`."""
    spelt = {marker: match_name(marker, markers) for marker in workflow.markers}
    rules = []
    for rule in workflow.rules:
        conditions = []
        for marker, keyword in rule.conditions:
            if (name := spelt[marker]) is None:
                unknown = with_near_matches(marker, markers)
                _refuse(
                    workflow, rule, f"uses the marker {unknown}, which the sample lacks; rename or clear its column"
                )
            conditions.append(Condition(name, keyword))
        rules.append(replace(rule, conditions=tuple(conditions)))
    return replace(workflow, rules=tuple(rules))


def check(workflow: Workflow) -> None:
    """Refuse a missing parent, a loop, and a rule that contradicts itself or every path to it."""
    names = sorted({ROOT, *(rule.name for rule in workflow.rules)})
    for rule in workflow.rules:
        if rule.parent not in names and rule.parent.removesuffix(REST) not in names:
            parent = with_near_matches(rule.parent.removesuffix(REST), names)
            _refuse(workflow, rule, f"has the parent {parent}, which no row defines; add a row for it, or use {ROOT}")
        if not _possible(_clauses(rule)):
            _refuse(workflow, rule, f"contradicts itself ({rule.wording}); keep one keyword for each marker")
    try:
        workflow.order()
    except CycleError as error:
        loop = error.args[1]
        last = [rule for rule in workflow.rules if rule.name in loop and rule.parent in loop][-1]
        _refuse(workflow, last, f"closes a loop, {' > '.join(loop)}; give one of these another name or parent")
    for rule in unreachable(workflow):
        cause = f"no cell of {rule.parent} can be {rule.wording}"
        _refuse(workflow, rule, f"can never be reached: {cause}; change its parent or keywords")


def unreachable(workflow: Workflow, *, after_siblings: bool = False) -> Iterator[Rule]:
    """The rules that contradict every path to them.

    With `after_siblings`, also the harmless ones below some `X-rest` whose cells X's own children always take.
    """
    order = workflow.order()
    paths: dict[str, set[Path]] = {name: set() for name in order} | {ROOT: {frozenset()}}
    for parent in order:
        # Forgetting what a great many paths demand can only let a rule pass.
        above = paths[parent] if len(paths[parent]) <= _MOST_PATHS else {frozenset()}
        rules = [workflow.rules[number] for number in workflow.children.get(parent, ())]
        for rule in rules:
            onward = set(filter(_possible, (path | _clauses(rule) for path in above)))
            if not onward:
                yield rule
            paths[rule.name] |= onward
        if parent in workflow.rests:
            unmet = frozenset(clause for rule in rules if after_siblings for clause in _opposite(_clauses(rule)))
            paths[workflow.rests[parent]] = {path | unmet for path in above}


def _clauses(rule: Rule) -> Path:
    clauses = [[(marker, _LEVELS[word])] for marker, word in rule.conditions if "any" not in word]
    clauses += [[(marker, _LEVELS[word]) for marker in rule.markers(word)] for word in _LEVELS if "any" in word]
    return frozenset(frozenset(clause) for clause in clauses if clause)


def _opposite(clauses: Path) -> list[Clause]:
    """What is sure of a cell that fails `clauses`."""
    flipped = [(marker, _ANY_LEVEL & ~levels) for clause in clauses for marker, levels in clause]
    return [frozenset([option]) for option in flipped] if len(clauses) == 1 else [frozenset(flipped)]


def _possible(clauses: Iterable[Clause]) -> bool:
    """False only when no cell can meet all `clauses`: each one with a single option left narrows its marker."""
    allowed: dict[str, int] = {}
    while True:
        before = dict(allowed)
        for clause in clauses:
            options = [
                (marker, left) for marker, levels in clause if (left := levels & allowed.get(marker, _ANY_LEVEL))
            ]
            if not options:
                return False
            if len(options) == 1:
                allowed.update(options)
        if allowed == before:
            return True
