"""Giving each cell the deepest name whose rule, and every rule above it, the cell meets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from stainwise.phenotype.checks import bind
from stainwise.phenotype.rules import LIKELY, NEGATIVE, ROOT, UNKNOWN, Keyword, Rule, Workflow

POSITIVE_ABOVE = 0.5
HIGH_ABOVE = 0.75
NO_RULE = "no rule met"
# As in scimap: lets "A and B, both allpos" beat its siblings "A" and "B".
_STRICT_BONUS = 0.01
_BLOCK_CELLS = 1 << 16


@dataclass(frozen=True)
class Phenotypes:
    phenotype: pd.Categorical
    rule: pd.Categorical
    """The rule that decided each cell's phenotype."""
    passed: np.ndarray
    """For each rule, how many cells it took, including those that went on to its children."""
    likely: np.ndarray
    """For each rule, how many cells ended as `likely-` its name."""


def assign_phenotypes(values: np.ndarray, markers: Sequence[str], workflow: Workflow) -> Phenotypes:
    """Name each row of `values` (cells by `markers`, on 0..1, positive above 0.5). A NaN meets no condition."""
    workflow = bind(workflow, markers)
    columns = {marker: list(markers).index(marker) for marker in workflow.markers}
    rules, order = workflow.rules, workflow.order()
    # An outcome is a rule's number, that plus len(rules) for `likely-`, or 2 * len(rules) for Unknown.
    outcomes = np.full(len(values), 2 * len(rules), np.min_scalar_type(2 * len(rules)))
    passed = np.zeros(len(rules), np.int64)
    tally = np.zeros(2 * len(rules) + 1, np.int64)
    for start in range(0, len(values), _BLOCK_CELLS):
        block = slice(start, start + _BLOCK_CELLS)
        by_marker = {marker: np.ascontiguousarray(values[block, column]) for marker, column in columns.items()}
        passed += _descend(by_marker, workflow, order, outcomes[block])
        tally += np.bincount(outcomes[block], minlength=len(tally))
    drawn = [number + shift for _, number in workflow.walk() for shift in (0, len(rules))] + [2 * len(rules)]
    seen = [outcome for outcome in drawn if tally[outcome]]
    names = [rule.name for rule in rules] + [LIKELY + rule.name for rule in rules] + [UNKNOWN]
    wordings = [*map(str, rules), *map(str, rules), NO_RULE]
    return Phenotypes(
        _categorical(outcomes, names, seen), _categorical(outcomes, wordings, seen), passed, tally[len(rules) : -1]
    )


def _categorical(outcomes: np.ndarray, texts: list[str], seen: list[int]) -> pd.Categorical:
    categories = pd.Index(dict.fromkeys(texts[outcome] for outcome in seen), dtype=object)
    codes = categories.get_indexer(pd.Index(texts)).astype(np.min_scalar_type(-len(texts)))
    return pd.Categorical.from_codes(codes[outcomes], categories, validate=False)


def _descend(values: dict[str, np.ndarray], workflow: Workflow, order: list[str], outcomes: np.ndarray) -> np.ndarray:
    """Fill `outcomes` for one block of cells, and count the cells that each rule takes."""
    passed = np.zeros(len(workflow.rules), np.int64)
    arrivals = {ROOT: [np.arange(len(outcomes))]}
    for parent in order:
        if parent not in arrivals:
            continue
        cells = np.concatenate(arrivals.pop(parent))
        unmatched = np.ones(len(cells), bool)
        if numbers := workflow.children.get(parent):
            siblings = [workflow.rules[number] for number in numbers]
            used = {marker for rule in siblings for marker, _ in rule.conditions}
            winner, met = _compete(siblings, {marker: values[marker][cells] for marker in used}, len(cells))
            unmatched = ~met
            for place, (number, rule) in enumerate(zip(numbers, siblings, strict=True)):
                won = winner == place
                taken = cells[won & met]
                outcomes[taken] = number
                outcomes[cells[won & unmatched]] = number + len(workflow.rules)
                passed[number] += len(taken)
                arrivals.setdefault(rule.name, []).append(taken)
        if parent in workflow.rests:
            arrivals[workflow.rests[parent]] = [cells[unmatched]]
    return passed


def _compete(siblings: list[Rule], values: dict[str, np.ndarray], cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's best sibling (-1 for none) and whether it is fully met. Ties go to the earlier row."""
    winner, best = np.full(cells, -1, np.int32), np.zeros(cells)
    for place, rule in enumerate(siblings):
        met, nearly, score = _judge(rule, values)
        # Scores are under 2, so any rule that is met outranks any that is nearly met.
        rank = (score + 2 * met) * (met | nearly)
        winner += (rank > best) * (place - winner)
        np.maximum(best, rank, out=best)
    return winner, best >= 2


def _judge(rule: Rule, values: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which cells meet `rule`, which nearly do, and scimap's score: the mean over the rule's kinds of keyword."""
    holds: dict[Keyword, np.ndarray] = {}
    scores = []
    for keyword in dict.fromkeys(keyword for _, keyword in rule.conditions):
        columns = [values[marker] for marker in rule.markers(keyword)]
        holds[keyword] = reduce(np.logical_or if "any" in keyword else np.logical_and, _holds(keyword, columns))
        evidence = [np.fmax(1 - x if keyword in NEGATIVE else x, 0) for x in columns]
        if keyword.startswith(("any", "all")):
            scores.append(reduce(np.maximum, evidence) + _STRICT_BONUS * keyword.startswith("all"))
        else:
            scores.append(reduce(np.add, evidence) / len(evidence))
    met, score = reduce(np.logical_and, holds.values()), reduce(np.add, scores) / len(scores)
    if len(rule.conditions) == 1:
        return met, met, score
    needed = [score > POSITIVE_ABOVE, *(held for keyword, held in holds.items() if keyword.startswith("all"))]
    if expressed := [values[marker] > POSITIVE_ABOVE for marker, word in rule.conditions if word not in NEGATIVE]:
        needed.append(reduce(np.logical_or, expressed))
    return met, reduce(np.logical_and, needed), score


def _holds(keyword: Keyword, columns: list[np.ndarray]) -> list[np.ndarray]:
    if keyword in NEGATIVE:
        return [x <= POSITIVE_ABOVE for x in columns]
    if keyword == "low":
        return [(x > POSITIVE_ABOVE) & (x <= HIGH_ABOVE) for x in columns]
    return [x > (HIGH_ABOVE if keyword == "high" else POSITIVE_ABOVE) for x in columns]
