from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stainwise.errors import InputError
from stainwise.phenotype.assign import assign_phenotypes
from stainwise.phenotype.checks import unreachable
from stainwise.phenotype.rules import KEYWORDS, Condition, Rule, Workflow

MARKERS = ["a", "b", "c"]
GRID = np.array(list(product([0.1, 0.5, 0.6, 0.75, 0.95], repeat=3)), np.float32)


def workflow(*rows):
    """Rows such as "all T a:pos b:neg"."""
    split = [row.split() for row in rows]
    return Workflow(tuple(Rule(p, n, tuple(Condition(*c.split(":")) for c in rest)) for p, n, *rest in split))


def names(rules, *cells):
    return list(assign_phenotypes(np.array(cells, np.float32), MARKERS, rules).phenotype)


@st.composite
def workflows(draw):
    rules, parents = [], ["all", "all-rest"]
    for name in sorted(draw(st.lists(st.sampled_from("ABCDE"), min_size=1, max_size=8))):
        parent = draw(st.sampled_from([parent for parent in parents if not parent.startswith(name)]))
        words = draw(st.dictionaries(st.sampled_from(MARKERS), st.sampled_from(KEYWORDS), min_size=1))
        rules.append(Rule(parent, name, tuple(Condition(*pair) for pair in words.items()), len(rules)))
        parents += [name, f"{name}-rest"]
    return Workflow(tuple(rules))


def meets(cell, rule):
    held = {}
    for marker, word in rule.conditions:
        x = cell[MARKERS.index(marker)]
        held.setdefault(word, []).append(
            {"pos": x > 0.5, "neg": x <= 0.5, "low": 0.5 < x <= 0.75}.get(word[-3:], x > 0.75)
        )
    return all(any(truths) if word.startswith("any") else all(truths) for word, truths in held.items())


def met_below(cell, parent, rules):
    return [rule for rule in rules.rules if rule.parent == parent and meets(cell, rule)]


def may_reach(cell, name, rules):
    if name.endswith("-rest"):
        return may_reach(cell, name[:-5], rules) and not met_below(cell, name[:-5], rules)
    return name == "all" or any(
        r.name == name and meets(cell, r) and may_reach(cell, r.parent, rules) for r in rules.rules
    )


@given(workflows())
def test_a_plain_name_meets_its_whole_path_and_no_rule_below(rules):
    found = assign_phenotypes(GRID, MARKERS, rules)
    by_text = {str(rule): rule for rule in rules.rules}
    for cell, name, text in zip(GRID, found.phenotype, found.rule, strict=True):
        last = "all" if name == "Unknown" else name
        if name.startswith("likely-"):
            last = by_text[text].parent.removesuffix("-rest")
            assert by_text[text].name == name[7:]
            assert len(by_text[text].conditions) > 1
        elif name != "Unknown":
            assert by_text[text].name == name
            assert meets(cell, by_text[text])
        assert may_reach(cell, last, rules)
        assert met_below(cell, last, rules) == met_below(cell, f"{last}-rest", rules) == []


@given(workflows())
def test_a_rule_called_unreachable_takes_no_cell(rules):
    passed = assign_phenotypes(GRID, MARKERS, rules).passed
    assert not any(passed[rule.line] for rule in unreachable(rules, after_siblings=True))


def test_the_strongest_sibling_wins_and_ties_go_to_the_earlier():
    rules = workflow("all A a:pos", "all B b:pos", "A C c:pos")
    cells = (0.7, 0.9, 0.9), (0.9, 0.7, 0.9), (0.8, 0.8, 0.1), (0.5, 0.5, 0.9)
    assert names(rules, *cells) == ["B", "C", "A", "Unknown"]
    assert names(workflow("all A a:pos", "all AB a:allpos b:allpos"), (0.9, 0.6, 0)) == ["AB"]


def test_a_partial_match_is_only_likely_and_goes_no_deeper():
    rules = workflow("all A a:pos b:neg", "A C c:pos")
    assert names(rules, (0.95, 0.7, 0.9), (0.3, 0.05, 0.9), (0.6, 0.99, 0)) == ["likely-A", "Unknown", "Unknown"]
    assert names(workflow("all A a:pos b:pos", "all C c:pos"), (1, 0.4, 0.1), (1, 0.4, 0.6)) == ["likely-A", "C"]
    assert names(workflow("all A a:allpos b:allneg"), (0.1, 0.01, 0), (0.99, 0.9, 0)) == ["Unknown"] * 2


def test_levels_rest_and_missing_values():
    rules = workflow("all Dim a:low", "all Bright a:high", "all-rest T-resting b:neg")
    cells = (0.75, 0, 0), (0.76, 0, 0), (np.nan, 0, 0), (0, np.nan, 0)
    assert names(rules, *cells) == ["Dim", "Bright", "T-resting", "Unknown"]
    assert names(workflow("all A a:anypos b:anypos"), (np.nan, 0.9, 0)) == ["A"]


def test_blocks_and_empty_samples():
    rules = workflow("all A a:pos b:pos", "A C c:neg")
    once, often = (assign_phenotypes(np.tile(GRID, (n, 1)), MARKERS, rules) for n in (1, 600))
    assert list(often.phenotype) == list(once.phenotype) * 600
    assert (once.passed.tolist(), often.passed.tolist()) == ([45, 18], [27000, 10800])
    assert often.likely[0] == (often.phenotype == "likely-A").sum() > 0
    assert len(assign_phenotypes(GRID[:0], MARKERS, rules).phenotype) == 0


def test_markers_are_matched_by_name():
    rules = workflow("all T cd-8a:pos")
    assert list(assign_phenotypes(np.array([[0, 1.0]]), ["CD4", "CD8A"], rules).phenotype) == ["T"]
    with pytest.raises(InputError, match=r"\(T\) uses the marker cd-8a \(did you mean CD8"):
        assign_phenotypes(np.array([[0, 1.0]]), ["CD4", "CD8"], rules)
