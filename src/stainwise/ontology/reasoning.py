"""From stated axioms to the look-up table: inheritance, parts of parts, and negations."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from enum import Enum
from functools import cache, cached_property
from typing import Any

from stainwise.errors import InputError
from stainwise.io.lut import CellType, Compartment, Labels, Lut, Protein, Structure
from stainwise.ontology.ages import Age, parse_age
from stainwise.ontology.axioms import Axioms, Link, local_name
from stainwise.ontology.spelling import key

BUILT_IN_NAMESPACE = "urn:stainwise:"


class Kind(Enum):
    """The ids and names of each root class. A term under several roots takes the first."""

    PROTEIN = ("protein", "macromolecule", "PR_000000001", "CHEBI_36080")
    CELL = ("cell", "CL_0000000")
    TISSUE = ("tissue", "UBERON_0000479")
    ORGAN = ("organ",)
    STRUCTURE = ("anatomical structure", "complex structure", "structure", "tissue area")


# In order of precedence, for a protein that is found in several places.
_COMPARTMENTS: dict[Compartment, tuple[str, ...]] = {
    "nucleus": ("nucleus", "GO_0005634"),
    "membrane": ("plasma membrane", "membrane", "cell membrane", "GO_0005886"),
    "cytoplasm": ("cytoplasm", "cytosol", "GO_0005737"),
    "extracellular": ("extracellular space", "extracellular matrix", "extracellular", "GO_0005615"),
}


def _reach(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> list[str]:
    """`start` and all that `step` leads to, nearest first; cycles are harmless."""
    found = sorted(start)
    seen = set(found)
    for term in found:
        new = sorted(set(step(term)) - seen)
        seen.update(new)
        found.extend(new)
    return found


class Reasoner:
    """Answers questions about the terms of `axioms`, with what they inherit."""

    def __init__(self, axioms: Axioms) -> None:
        self.axioms = axioms
        self.lineage = cache(lambda term: _reach([term], lambda child: axioms.stated(child, Link.IS_A)))
        self.names = cache(lambda term: {key(local_name(term)), key(axioms.label(term))})
        self.root = cache(lambda term: next((kind for kind in Kind if self._is_named(term, kind.value)), None))

    def _is_named(self, term: str, names: Iterable[str]) -> bool:
        return not self.names(term).isdisjoint(map(key, names))

    def inherited(self, term: str, link: Link) -> set[str]:
        return {value for ancestor in self.lineage(term) for value in self.axioms.stated(ancestor, link)}

    def nearest(self, term: str, link: Link) -> set[str]:
        """For values that a subclass narrows rather than adds to: those of the nearest class that states any."""
        return next(filter(None, (self.axioms.stated(ancestor, link) for ancestor in self.lineage(term))), set())

    def parts(self, terms: Iterable[str]) -> set[str]:
        """`terms`, their parts to any depth, and the markers that the cell types among them are known by."""
        found = _reach(terms, lambda term: self.inherited(term, Link.HAS_PART))
        links = (Link.IDENTIFIED_BY, Link.SUGGESTED_BY)
        return {*found, *(marker for term in found for link in links for marker in self.axioms.stated(term, link))}

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """The kind of each term below a root. A file with no such roots is judged by how it uses its terms."""
        terms = [term for term in self.axioms.terms() if self.root(term) is None]
        kinds = {}
        for term in terms:
            roots = {self.root(ancestor) for ancestor in self.lineage(term)}
            if kind := next((kind for kind in Kind if kind in roots), None):
                kinds[term] = kind
            elif self.compartments(term):
                kinds[term] = Kind.PROTEIN
        for term in terms:
            for recognized in self.axioms.stated(term, Link.RECOGNIZES):
                kinds.setdefault(recognized, Kind.PROTEIN)
        for term in terms:
            parts = self.inherited(term, Link.HAS_PART) | self.inherited(term, Link.SURROUNDED_BY)
            if term not in kinds and any(kinds.get(part) is Kind.PROTEIN for part in self.parts(parts)):
                kinds[term] = Kind.CELL if all(kinds.get(part) is Kind.PROTEIN for part in parts) else Kind.STRUCTURE
        return kinds

    def of_kind(self, kind: Kind) -> list[str]:
        return sorted(
            (term for term, its in self.kinds.items() if its is kind), key=lambda t: self.labels[t].casefold()
        )

    @cached_property
    def labels(self) -> dict[str, str]:
        """A label for each term that is unique within its kind."""
        labels, uses = {}, Counter[tuple[Kind, str]]()
        for term, kind in sorted(self.kinds.items()):
            label = self.axioms.label(term)
            uses[kind, key(label)] += 1
            labels[term] = label if uses[kind, key(label)] == 1 else f"{label} ({term})"
        return labels

    def labels_of(self, terms: Iterable[str], kind: Kind) -> Labels:
        return tuple(sorted({self.labels[term] for term in terms if self.kinds.get(term) is kind}))

    def compartments(self, term: str) -> list[Compartment]:
        places = {place for stated in self.nearest(term, Link.LOCATED_IN) for place in self.lineage(stated)}
        return [name for name, names in _COMPARTMENTS.items() if any(self._is_named(place, names) for place in places)]

    def organs(self, term: str) -> Labels:
        return self.labels_of(_reach([term], lambda part: self.inherited(part, Link.PART_OF)), Kind.ORGAN)

    def age(self, term: str) -> Age | None:
        return parse_age(self.axioms.label(term)) or parse_age(local_name(term))

    def ages(self, term: str, link: Link) -> Labels:
        ages = set()
        for value in self.nearest(term, link):
            if (age := self.age(value)) is None:
                raise InputError(
                    f"gives {self.labels[term]} the age {self.axioms.label(value)!r}; label ages like E16.5 or P7"
                )
            ages.add(age)
        return tuple(map(str, sorted(ages)))


def build_table(axioms: Axioms) -> Lut:
    """Raises InputError, with a message that lacks only the file's name, for an age that cannot be read."""
    known = Reasoner(axioms)
    cells = [_cell_type(known, term) for term in known.of_kind(Kind.CELL)]
    structures = [_structure(known, term) for term in known.of_kind(Kind.STRUCTURE)]
    tissues = {known.labels[t]: known.labels_of(known.parts([t]), Kind.PROTEIN) for t in known.of_kind(Kind.TISSUE)}
    proteins = [_protein(known, term) for term in known.of_kind(Kind.PROTEIN)]
    holders = {
        "cell_types": {cell.label: cell.proteins for cell in cells},
        "tissues": tissues,
        "interior_of": {structure.label: structure.interior for structure in structures},
        "surrounds": {structure.label: structure.surrounding for structure in structures},
    }
    places: dict[str, Any] = {field: _shown_by(proteins, held) for field, held in holders.items()}
    proteins = [replace(p, **{field: shown[p.label] for field, shown in places.items()}) for p in proteins]
    ages = sorted({age for term in axioms.terms() if term not in known.kinds and (age := known.age(term))})
    return Lut(
        {protein.label: protein for protein in proteins},
        {cell.label: cell for cell in cells},
        {structure.label: structure for structure in structures},
        tuple(map(str, ages)),
    )


def _term(known: Reasoner, term: str) -> dict[str, Any]:
    label = known.labels[term]
    local = term.replace(BUILT_IN_NAMESPACE, "stainwise:") if term.startswith(BUILT_IN_NAMESPACE) else term
    above = [ancestor for ancestor in known.lineage(term)[1:] if known.kinds.get(ancestor) is known.kinds[term]]
    areas = {"tissue area"}.intersection(map(known.axioms.label, known.lineage(term)))
    aliases = {key(alias): alias for alias in sorted(known.axioms.aliases.get(term, ()))}
    return {
        "id": known.axioms.outside_ids.get(term) or local.replace("http://purl.obolibrary.org/obo/", "", 1),
        "label": label,
        "aliases": tuple(alias for spelt, alias in aliases.items() if spelt != key(label)),
        "parents": (*(known.labels[ancestor] for ancestor in above), *areas),
    }


def _protein(known: Reasoner, term: str) -> Protein:
    places = known.compartments(term)
    return Protein(**_term(known, term), compartment=places[0] if places else "unknown")


def _cell_type(known: Reasoner, term: str) -> CellType:
    return CellType(
        **_term(known, term),
        proteins=known.labels_of(known.parts([term]), Kind.PROTEIN),
        negated=known.labels_of(known.inherited(term, Link.LACKS), Kind.PROTEIN),
        identified_by=known.labels_of(known.axioms.stated(term, Link.IDENTIFIED_BY), Kind.PROTEIN),
        suggested_by=known.labels_of(known.axioms.stated(term, Link.SUGGESTED_BY), Kind.PROTEIN),
        organs=known.organs(term),
    )


def _structure(known: Reasoner, term: str) -> Structure:
    inside = known.parts([term])
    around = known.parts(known.inherited(term, Link.SURROUNDED_BY))
    lacking = {protein for part in inside for protein in known.inherited(part, Link.LACKS)}
    return Structure(
        **_term(known, term),
        interior=known.labels_of(inside, Kind.PROTEIN),
        surrounding=known.labels_of(around, Kind.PROTEIN),
        negated=known.labels_of(lacking - inside - around, Kind.PROTEIN),
        tissues=known.labels_of(inside, Kind.TISSUE),
        cell_types=known.labels_of(inside, Kind.CELL),
        surrounding_cell_types=known.labels_of(around, Kind.CELL),
        expected_cell_types=known.labels_of(known.inherited(term, Link.MAY_CONTAIN), Kind.CELL),
        organs=known.organs(term),
        ages=known.ages(term, Link.IDENTIFIABLE_AT),
        starts=next(iter(known.ages(term, Link.STARTS_AT)), None),
        ends=next(reversed(known.ages(term, Link.ENDS_AT)), None),
    )


def _shown_by(proteins: list[Protein], holders: dict[str, Labels]) -> dict[str, Labels]:
    """For each protein, the `holders` that its probe may show: those with it, a form of it, or what it is a form of."""
    forms = {protein.label: {protein.label, *protein.parents} for protein in proteins}
    for protein in proteins:
        for parent in protein.parents:
            forms[parent].add(protein.label)
    shown: dict[str, list[str]] = {label: [] for label in forms}
    for holder, held in holders.items():
        for label in {form for protein in held for form in forms[protein]}:
            shown[label].append(holder)
    return {label: tuple(found) for label, found in shown.items()}
