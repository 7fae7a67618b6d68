"""What an OWL graph states about its classes, read with SPARQL into plain sets."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from urllib.parse import unquote

from rdflib import OWL, RDF, RDFS, Graph, Literal, URIRef
from rdflib.plugins.sparql import prepareQuery
from rdflib.plugins.sparql.sparql import Query
from rdflib.term import Identifier

from stainwise.ontology.spelling import key


class Link(Enum):
    """The relations that we follow, each with the ids and names that it goes by."""

    IS_A = ("subClassOf",)
    HAS_PART = ("BFO_0000051", "has part")
    LACKS = ("has part not", "lacks part")
    PART_OF = ("BFO_0000050", "part of")
    SURROUNDED_BY = ("RO_0002219", "surrounded by")
    LOCATED_IN = ("RO_0001025", "located in", "localizes to")
    RECOGNIZES = ("recognizes", "recognises")
    IDENTIFIABLE_AT = ("identifiable at",)
    STARTS_AT = ("RO_0002583", "existence starts at point")
    ENDS_AT = ("existence ends at point",)
    IDENTIFIED_BY = ("identified by",)
    SUGGESTED_BY = ("suggested by",)
    MAY_CONTAIN = ("may contain",)


_ALIASES = ("altLabel", "prefLabel", "has synonym", "hasExactSynonym", "IAO_0000118", "lungmap preferred label")
_SAME_AS = ("exactMatch", "isDefinedBy")
_OUTSIDE_ID = re.compile(r"\b(UBERON|CL|PR)[_:](\w\d\w{4,7})\b")

_SOME = "?restriction owl:onProperty ?property ; owl:someValuesFrom|owl:hasValue ?value"
# From a condition, out through any intersections that hold it, to the class that it is stated of.
_STATED_OF = "(^rdf:first/(^rdf:rest)*/^owl:intersectionOf)*/(^rdfs:subClassOf|^owl:equivalentClass)"


def _select(pattern: str) -> Query:
    return prepareQuery(f"SELECT ?term ?value WHERE {{ {pattern} }}", initNs={"owl": OWL, "rdf": RDF, "rdfs": RDFS})


# rdflib takes quadratic time over a third group, or over a path that does not start at a bound variable.
_DIRECT = _select("?term ?property ?value")
_RESTRICTED = _select(f"{{ {_SOME} }} {{ ?restriction {_STATED_OF} ?term }}")
_NEGATED = _select(f"{{ {_SOME} }} {{ ?restriction ^owl:complementOf/{_STATED_OF} ?term }}")
_DEFINED_AS = _select(
    f"{{ ?condition owl:intersectionOf/rdf:rest*/rdf:first ?value }} {{ ?condition {_STATED_OF} ?term }}"
)


@dataclass
class Axioms:
    """Terms are IRIs. Nothing here is inferred."""

    labels: dict[str, str] = field(default_factory=dict)
    aliases: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    outside_ids: dict[str, str] = field(default_factory=dict)
    links: defaultdict[tuple[str, Link], set[str]] = field(default_factory=lambda: defaultdict(set))

    def label(self, term: str) -> str:
        return self.labels.get(term) or local_name(term).replace("_", " ")

    def stated(self, term: str, link: Link) -> set[str]:
        return self.links.get((term, link), set())

    def terms(self) -> list[str]:
        return sorted({term for term, _ in self.links}.union(*self.links.values()))


def local_name(iri: str) -> str:
    return unquote(iri.partition("#")[2] or re.split("[/:]", iri)[-1] or iri)


def read_axioms(graph: Graph) -> Axioms:
    axioms = Axioms()
    # Sorted in reverse so that the same label wins on every run, and an English one over others.
    for term, label in sorted(_texts(graph, RDFS.label), key=_label_rank, reverse=True):
        axioms.labels[term] = " ".join(label.replace("_", " ").split())
        axioms.aliases[term].add(axioms.labels[term])
    properties = {*graph.predicates(), *graph.objects(predicate=OWL.onProperty)}
    for prop in sorted(p for p in properties if isinstance(p, URIRef)):
        names = {key(local_name(prop)), key(axioms.label(str(prop)))}
        if names.intersection(map(key, _ALIASES)):
            for term, alias in _texts(graph, prop):
                axioms.aliases[term].add(alias.strip())
        if names.intersection(map(key, _SAME_AS)):
            for term, source in sorted(_rows(graph, _DIRECT, prop)):
                if found := _OUTSIDE_ID.search(source):
                    axioms.outside_ids.setdefault(term, f"{found[1]}:{found[2]}")
        for link in Link:
            if names.intersection(map(key, link.value)):
                _read_link(graph, prop, link, axioms)
    _add(axioms, Link.IS_A, _rows(graph, _DEFINED_AS, RDFS.subClassOf))
    return axioms


def _read_link(graph: Graph, prop: URIRef, link: Link, axioms: Axioms) -> None:
    _add(axioms, link, _rows(graph, _DIRECT, prop))
    _add(axioms, link, _rows(graph, _RESTRICTED, prop))
    if link is Link.HAS_PART:
        _add(axioms, Link.LACKS, _rows(graph, _NEGATED, prop))


def _add(axioms: Axioms, link: Link, rows: Iterator[tuple[str, Identifier]]) -> None:
    for term, value in rows:
        if isinstance(value, URIRef | Literal):
            axioms.links[term, link].add(str(value))


def _rows(graph: Graph, query: Query, prop: URIRef) -> Iterator[tuple[str, Identifier]]:
    for row in graph.query(query, initBindings={"property": prop}).bindings:
        bound = {str(variable): value for variable, value in row.items()}
        if isinstance(bound["term"], URIRef):
            yield str(bound["term"]), bound["value"]


def _texts(graph: Graph, prop: URIRef) -> list[tuple[str, Literal]]:
    return [(term, text) for term, text in _rows(graph, _DIRECT, prop) if isinstance(text, Literal) and text.strip()]


def _label_rank(row: tuple[str, Literal]) -> tuple[bool, str]:
    return not (row[1].language or "en").startswith("en"), str(row[1])
