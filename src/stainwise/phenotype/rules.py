"""A workflow: rules that form a tree, in which a name may have several parents."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Literal, NamedTuple, get_args

ROOT = "all"
REST = "-rest"
LIKELY = "likely-"
UNKNOWN = "Unknown"

Keyword = Literal["pos", "neg", "anypos", "anyneg", "allpos", "allneg", "low", "high"]
KEYWORDS: tuple[Keyword, ...] = get_args(Keyword)
NEGATIVE: tuple[Keyword, ...] = ("neg", "anyneg", "allneg")


class Condition(NamedTuple):
    marker: str
    keyword: Keyword


@dataclass(frozen=True)
class Rule:
    parent: str
    name: str
    conditions: tuple[Condition, ...]
    line: int = 0
    """Its line in the workflow file; 0 for a derived rule."""

    def markers(self, *keywords: Keyword) -> list[str]:
        return [marker for marker, keyword in self.conditions if keyword in keywords]

    @property
    def wording(self) -> str:
        """The conditions in words: `CD3 pos, CD68 or CD163 pos, CD20 neg`."""
        ordered = sorted(self.conditions, key=lambda condition: condition.keyword in NEGATIVE)
        words = [f"{marker} {word.removeprefix('all')}" for marker, word in ordered if "any" not in word]
        anypos, anyneg = (" or ".join(self.markers(word)) for word in KEYWORDS if "any" in word)
        return ", ".join([f"{anypos} pos"] * bool(anypos) + words + [f"{anyneg} neg"] * bool(anyneg))

    def __str__(self) -> str:
        return f"{self.parent} > {self.name}: {self.wording}"


@dataclass(frozen=True)
class Workflow:
    rules: tuple[Rule, ...]
    source: str = ""
    """The file that it was read from; empty when it was derived from the ontology."""

    @property
    def markers(self) -> list[str]:
        return list(dict.fromkeys(marker for rule in self.rules for marker, _ in rule.conditions))

    @cached_property
    def children(self) -> dict[str, list[int]]:
        """The numbers of the rules under each parent."""
        under: dict[str, list[int]] = {}
        for number, rule in enumerate(self.rules):
            under.setdefault(rule.parent, []).append(number)
        return under

    @cached_property
    def rests(self) -> dict[str, str]:
        """For each X whose leftover cells have rules of their own, the parent `X-rest`."""
        names = {rule.name for rule in self.rules}
        return {p.removesuffix(REST): p for p in self.children if p.endswith(REST) and p not in names}

    def order(self) -> list[str]:
        """Every name and parent, each after all that lead to it. Raises graphlib.CycleError for a loop."""
        sorter: TopologicalSorter[str] = TopologicalSorter()
        for rule in self.rules:
            sorter.add(rule.name, rule.parent)
        for name, rest in self.rests.items():
            sorter.add(rest, name)
        return list(sorter.static_order())

    def walk(self) -> Iterator[tuple[int, int]]:
        """The depth and number of each rule, as a tree is drawn. A name's children follow its first mention."""
        stack, seen = [(0, number) for number in reversed(self._below(ROOT))], set()
        while stack:
            depth, number = stack.pop()
            yield depth, number
            if (name := self.rules[number].name) not in seen:
                seen.add(name)
                stack += [(depth + 1, child) for child in reversed(self._below(name))]

    def _below(self, name: str) -> list[int]:
        return self.children.get(name, []) + self.children.get(self.rests.get(name, ""), [])


def format_tree(workflow: Workflow, counts: Sequence[int] | None = None) -> str:
    """One indented line per rule, with the number of cells that it took if `counts` has them."""
    lines = []
    for depth, number in workflow.walk():
        rule = workflow.rules[number]
        otherwise = "otherwise " if rule.parent in workflow.rests.values() else ""
        count = f": {counts[number]:,}" if counts is not None else ""
        lines.append(f"{'  ' * (depth + 1)}{otherwise}{rule.name} ({rule.wording}){count}")
    return "\n".join(lines)
