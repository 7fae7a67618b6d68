"""OWL files in, look-up table out."""

from collections.abc import Sequence
from pathlib import Path

from rdflib import Graph

from stainwise.errors import InputError
from stainwise.io.lut import BUILT_IN, Lut, read_lut
from stainwise.io.owl import read_owl
from stainwise.names import with_near_matches
from stainwise.ontology.alignment import merge, name_proteins
from stainwise.ontology.axioms import Axioms, local_name, read_axioms
from stainwise.ontology.reasoning import BUILT_IN_NAMESPACE, build_table


def build_lut(owl: Sequence[Path] = (), *, extend: bool = False) -> Lut:
    """The table of the `owl` files, or of the built-in ontology when there are none.

    The files add to the built-in ontology when `extend` is set or they use any of its terms.
    """
    if not owl:
        return build_table(_built_in_axioms())
    graph = _union(owl)
    try:
        axioms = read_axioms(graph)
        name_proteins(axioms, read_lut())
        if extend or any(str(node).startswith(BUILT_IN_NAMESPACE) for triple in graph for node in triple):
            built_in = _built_in_axioms()
            _refuse_undefined(axioms, built_in)
            axioms = merge(built_in, axioms)
        lut = build_table(axioms)
        if not lut.proteins:
            raise InputError(
                "has no protein; put proteins under a class labelled 'protein', or add it to the built-in "
                "ontology with --extend"
            )
    except InputError as error:
        raise InputError(f"{', '.join(map(str, owl))} {error}") from error
    return lut


def _union(paths: Sequence[Path]) -> Graph:
    graph = read_owl(paths[0])
    for path in paths[1:]:
        graph += read_owl(path)
    return graph


def _built_in_axioms() -> Axioms:
    return read_axioms(_union(sorted(BUILT_IN.parent.glob("*.ttl"))))


def _refuse_undefined(axioms: Axioms, built_in: Axioms) -> None:
    """A mistyped built-in term would otherwise drop its axiom without a word."""
    defined = {*built_in.labels, *axioms.labels, *(term for term, _ in axioms.links)}
    for term in axioms.terms():
        if term.startswith(BUILT_IN_NAMESPACE) and term not in defined:
            name = with_near_matches(local_name(term), sorted(map(local_name, defined)))
            raise InputError(f"uses the term {name}, which the built-in ontology lacks; correct or define it")
