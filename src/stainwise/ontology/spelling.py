"""Probe names as people type them. A name that could mean two proteins means neither."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

_GREEK = {
    ord(unicodedata.lookup(f"greek small letter {name}")): name.replace("lamda", "lambda")
    for name in ("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "kappa", "lamda")
}
_LETTER_NAMES = re.compile("alpha|beta|gamma|delta|epsilon|zeta")
_CATALOGUE_WORDS = re.compile(
    r"^anti|(?<![a-z0-9])(anti|antibody|(mono|poly)clonal|produced in|ab-\d"
    r"|mouse|rabbit|goat|rat|sheep|donkey|chicken|human)(?![a-z0-9])"
)
_METAL = "(y|in|la|ce|pr|nd|sm|eu|gd|tb|dy|ho|er|tm|yb|lu|ir|pt|bi)"
_MASS = r"(89|1[1-9]\d|209)"
# "Cd111" alone is left out: it reads as a CD antigen.
_TAG = (
    rf"{_MASS}({_METAL}|cd)(di)?|{_METAL}{_MASS}(di)?|cd{_MASS}di"
    r"|cy\d(\.5)?|(a|af|alexa|alexa ?fluor|opal|atto|argo|ef|efluor|bv|cf|dylight)[ _-]?\d{3}"
    r"|fitc|tritc|pe|apc|texas ?red|488|555|568|570|594|647|660|750"
    r"|(cycle|cyc|round|ch|channel)[ _]?\d+|[cr]0*[1-9]\d?"
    r"|(cell|nuclei|cyto)(ring)?(mask)?|nucleus|cytoplasm|membrane|mean|median"
)
_TAG_AT_AN_END = re.compile(rf"[\s_:.-]+({_TAG})$|^({_TAG})[\s_:-]+")
_NUMBER_AT_THE_END = re.compile(r"(.*\d)[\s_.-]+\d+|(.*[a-z])_\d+")
_NUMBERED_DNA = re.compile(r"(dna|dapi|hoechst)[\s_.-]*\d+")
_BRACKETS = re.compile(r"(.*?)[(\[]([^()\[\]]*)[)\]](.*)")
_MODIFICATION = re.compile(r"phos|cleav|acetyl|methyl|\bp\b|\b(p?[sty]|ser|thr|tyr|lys|asp) ?\d|k\d+(me|ac)")
_LONGEST_PROBE = 200


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().translate(_GREEK)


def key(name: str) -> str:
    """`name` without case or punctuation. A break between digits stays, since CD3_2 is not CD32."""
    text = _LETTER_NAMES.sub(lambda found: found[0][0], _plain(name))
    text = re.sub(r"(?<=\d)[\W_]+(?=\d)", "\0", text)
    return re.sub(r"[^\w\0]|_", "", text).replace("\0", ".")


def index(names: Iterable[tuple[str, Iterable[str]]]) -> dict[str, str]:
    """The key of each label and alias, to its label. Labels outrank aliases, and a shared key is left out."""
    by_label: dict[str, set[str]] = {}
    by_alias: dict[str, set[str]] = {}
    for label, aliases in names:
        by_label.setdefault(key(label), set()).add(label)
        for alias in aliases:
            by_alias.setdefault(key(alias), set()).add(label)
    return {known: min(labels) for known, labels in (by_alias | by_label).items() if known and len(labels) == 1}


def resolve(probe: str, known: Mapping[str, str]) -> str | None:
    """The label in `known` (an `index`) that `probe` spells, with or without its dye, metal or cycle."""
    if len(probe) > _LONGEST_PROBE:
        return None
    return known.get(key(probe)) or _resolve(_CATALOGUE_WORDS.sub(" ", _plain(probe)), known)


def _resolve(text: str, known: Mapping[str, str]) -> str | None:
    text = text.strip(" \t_-,:;.")
    if label := known.get(key(text)):
        return label
    if brackets := _BRACKETS.fullmatch(text):
        before, inside, after = brackets.groups()
        outer, inner = _resolve(f"{before} {after}", known), known.get(key(inside))
        if inner is None and _MODIFICATION.search(inside):
            return None
        return outer if inner in (None, outer) else None
    if tag := _TAG_AT_AN_END.search(text):
        return _resolve(text[: tag.start()] + text[tag.end() :], known)
    if dna := _NUMBERED_DNA.fullmatch(text):
        return known.get(dna[1])
    if numbered := _NUMBER_AT_THE_END.fullmatch(text):
        stem = numbered[1] or numbered[2]
        # Cytokeratin_13 is a keratin that the table lacks, not pan-cytokeratin in cycle 13.
        family = re.compile(re.escape(key(stem)) + r"\d")
        return None if numbered[2] and any(map(family.match, known)) else _resolve(stem, known)
    return _two_names_of_one(text, known)


def _two_names_of_one(text: str, known: Mapping[str, str]) -> str | None:
    for gap in re.finditer(r"[\s_/-]+", text):
        first = known.get(key(text[: gap.start()]))
        if first and first == known.get(key(text[gap.end() :])):
            return first
    return None
