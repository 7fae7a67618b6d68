"""Recognising the built-in ontology's terms in a user's, which has its own IRIs and its own synonyms."""

from collections import Counter

from stainwise.io.lut import Lut, Protein
from stainwise.ontology.axioms import Axioms, Link, local_name
from stainwise.ontology.reasoning import BUILT_IN_NAMESPACE, Kind, Reasoner
from stainwise.ontology.spelling import index, key


def name_proteins(axioms: Axioms, built_in: Lut) -> None:
    """Give each protein that the built-in ontology also has its label and spellings.

    A synonym that names another protein there ("actin" for ACTA2) is dropped, as it would be a wrong match.
    """
    known = Reasoner(axioms)
    spellings = index((protein.label, protein.aliases) for protein in built_in.proteins.values())
    for antibody in axioms.terms():
        if len(targets := axioms.stated(antibody, Link.RECOGNIZES)) == 1:
            axioms.aliases[min(targets)] |= {axioms.label(antibody), *axioms.aliases[antibody]}
    own = [term for term in known.of_kind(Kind.PROTEIN) if not term.startswith(BUILT_IN_NAMESPACE)]
    names = {term: {axioms.label(term), *axioms.aliases[term]} for term in own}
    twins = {term: found for term in own if (found := _twin(names[term], spellings))}
    claims = Counter(twins.values())
    for term, label in twins.items():
        if claims[label] == 1:
            twin = built_in.proteins[label]
            axioms.labels[term] = label
            axioms.aliases[term] = {name for name in names[term] if spellings.get(key(name), label) == label}
            axioms.aliases[term].update(twin.aliases)
            _keep_main_location(known, term, twin)


def _twin(names: set[str], spellings: dict[str, str]) -> str | None:
    votes = Counter(spellings[key(name)] for name in names if key(name) in spellings).most_common(2)
    return votes[0][0] if votes and (len(votes) == 1 or votes[0][1] > votes[1][1]) else None


def _keep_main_location(known: Reasoner, term: str, twin: Protein) -> None:
    """Of the several places that a file may list, prefer the one where the staining is mainly seen."""
    stated = known.compartments(term)
    if twin.compartment in stated or not stated:
        known.axioms.links[term, Link.LOCATED_IN] = {twin.compartment}


def merge(built_in: Axioms, addition: Axioms) -> Axioms:
    """Add `addition` to `built_in`. Terms of one kind with the same label become one term."""
    ours, theirs = Reasoner(built_in), Reasoner(addition)
    by_name = {(kind, key(built_in.label(term))): term for term, kind in ours.kinds.items()}
    same = {}
    for term in addition.terms():
        if not term.startswith(BUILT_IN_NAMESPACE):
            kinds = [theirs.kinds[term]] if term in theirs.kinds else list(Kind)
            names = (key(addition.label(term)), key(local_name(term)))
            same[term] = next((by_name[k, name] for name in names for k in kinds if (k, name) in by_name), term)
    for term, label in addition.labels.items():
        built_in.labels.setdefault(same.get(term, term), label)
    for term, outside_id in addition.outside_ids.items():
        built_in.outside_ids.setdefault(same.get(term, term), outside_id)
    for term, aliases in addition.aliases.items():
        built_in.aliases[same.get(term, term)] |= aliases
    for (term, link), values in addition.links.items():
        if link in (Link.LOCATED_IN, Link.STARTS_AT, Link.ENDS_AT):
            built_in.links.pop((same.get(term, term), link), None)
        built_in.links[same.get(term, term), link] |= {same.get(value, value) for value in values}
    return built_in
