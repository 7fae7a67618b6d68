"""The default workflow: the ontology's cell types that a panel can tell apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from stainwise.io.lut import CellType, Lut, Protein
from stainwise.phenotype.checks import unreachable
from stainwise.phenotype.rules import ROOT, Condition, Keyword, Rule, Workflow


@dataclass
class _Node:
    cell: CellType
    own: list[str]
    """The markers that put this type in the tree."""
    keyword: Keyword
    identifying: list[str]
    """The markers that are enough for this type or for one below it."""
    parent: str = ROOT
    negated: list[str] = field(default_factory=list)
    tentative: bool = False
    """Whether its markers only suggest it, so that it gives way to the siblings that are identified."""


class _Panel:
    def __init__(self, lut: Lut, markers: Sequence[str]) -> None:
        self.proteins: dict[str, Protein] = {marker: found for marker in markers if (found := lut.protein(marker))}

    def showing(self, labels: Iterable[str]) -> list[str]:
        """The markers for these proteins, or for any form of them."""
        labels = set(labels)
        return [marker for marker, protein in self.proteins.items() if any(map(protein.is_a, labels))]

    def exactly(self, labels: Iterable[str]) -> list[str]:
        labels = set(labels)
        return [marker for marker, protein in self.proteins.items() if protein.label in labels]


def default_workflow(lut: Lut, markers: Sequence[str]) -> Workflow | None:
    """Rules for the cell types that `markers` can name, or None when there is no such type."""
    panel = _Panel(lut, markers)
    nodes: dict[str, _Node] = {}
    # Parents come first; then, of types that the panel cannot tell apart, the one that assumes least.
    for cell in sorted(lut.cell_types.values(), key=lambda cell: (len(cell.parents), len(cell.proteins))):
        node = _by_lineage_marker(cell, panel, nodes) or _as_subtype(cell, lut, panel, nodes)
        if node and _is_distinct(node, nodes):
            nodes[cell.label] = node
            for ancestor in _path(node, nodes):
                ancestor.identifying += node.identifying
    if not nodes:
        return None
    workflow = Workflow(tuple(_rule(node, nodes, panel) for node in nodes.values()))
    impossible = set(unreachable(workflow))
    drawn = (workflow.rules[number] for _, number in workflow.walk())
    return Workflow(tuple(rule for rule in drawn if rule not in impossible))


def _path(node: _Node, nodes: dict[str, _Node]) -> list[_Node]:
    return [nodes[node.parent], *_path(nodes[node.parent], nodes)] if node.parent in nodes else []


def _by_lineage_marker(cell: CellType, panel: _Panel, nodes: dict[str, _Node]) -> _Node | None:
    identifying = panel.showing(cell.identified_by)
    if not (own := identifying or panel.showing(cell.suggested_by)):
        return None
    # An identifying marker is added to every rule above it. Without one, a cell must get there by its other proteins.
    usual = set(panel.exactly(cell.proteins))
    parent = next((p for p in cell.parents if p in nodes and (identifying or usual & set(nodes[p].own))), ROOT)
    return _Node(cell, own, "anypos", list(identifying), parent, panel.showing(cell.negated), not identifying)


def _as_subtype(cell: CellType, lut: Lut, panel: _Panel, nodes: dict[str, _Node]) -> _Node | None:
    """A type with no lineage marker is its parent plus the proteins that it adds. The organ is not known."""
    if cell.identified_by or cell.suggested_by or cell.organs:
        return None
    above = [lut.cell_types[label] for label in cell.parents if label in lut.cell_types]
    parent = next((ancestor for ancestor in above if ancestor.proteins), None)
    if parent and parent.label not in nodes:
        return None
    own = panel.exactly(set(cell.proteins).difference(parent.proteins if parent else ()))
    if not own:
        return None
    negated = panel.showing(set(cell.negated).difference(parent.negated if parent else ()))
    return _Node(cell, own, "allpos", [], parent.label if parent else ROOT, negated)


def _is_distinct(node: _Node, nodes: dict[str, _Node]) -> bool:
    demands = node.parent, node.own, node.negated
    return all((other.parent, other.own, other.negated) != demands for other in nodes.values())


def _rule(node: _Node, nodes: dict[str, _Node], panel: _Panel) -> Rule:
    positive = list(dict.fromkeys(node.own + node.identifying if node.keyword == "anypos" else node.own))
    negative = set(node.negated)
    if node.tentative:
        rivals = [other for other in nodes.values() if other.parent == node.parent and not other.tentative]
        shared = panel.showing(node.cell.proteins)
        negative.update(marker for rival in rivals for marker in rival.identifying if marker not in shared)
    conditions = [Condition(marker, node.keyword if len(positive) > 1 else "pos") for marker in positive]
    conditions += [Condition(marker, "allneg") for marker in negative.difference(positive)]
    place = list(panel.proteins).index
    return Rule(node.parent, node.cell.label, tuple(sorted(conditions, key=lambda condition: place(condition.marker))))
