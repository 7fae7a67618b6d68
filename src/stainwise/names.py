"""Matching the names that people type, and naming samples."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from stainwise.errors import InputError

MAX_SAMPLE_BYTES = 200  # leaves room for our suffixes within the 255 bytes of a file name
_EXTENSIONS = re.compile(r"(\.ome)?\.(tiff?|btf|tf[28]|qptiff|zarr|png|jpe?g|csv|tsv|txt|h5ad)$", re.IGNORECASE)


def fold_name(name: str) -> str:
    """`name` without case, spaces or punctuation. A closing sign is kept: CD4+ is not CD4-."""
    return re.sub(r"[\W_]+", "", sample_key(name)) + name[len(name.rstrip("+-")) :]


def match_name(name: str, known: Iterable[str]) -> str | None:
    """`name` if it is known, else the only known name that equals it apart from case and punctuation."""
    known = list(known)
    if name in known:
        return name
    folded = fold_name(name)
    matches = {candidate for candidate in known if fold_name(candidate) == folded}
    return matches.pop() if folded and len(matches) == 1 else None


def near_matches(name: str, known: Iterable[str]) -> list[str]:
    """Up to three known names that the user may have meant, best first."""
    folded = fold_name(name)
    likeness = {other: difflib.SequenceMatcher(None, folded, fold_name(other)).ratio() for other in known}
    near = [other for other in likeness if likeness[other] >= 0.6 or (folded and fold_name(other).startswith(folded))]
    return sorted(near, key=lambda other: -likeness[other])[:3]


def with_near_matches(name: str, known: Iterable[str]) -> str:
    """`name` for a message about unknown names: `CD8 (did you mean CD8A or CD68?)`."""
    near = near_matches(name, known)
    return f"{name} (did you mean {' or '.join(near)}?)" if near else name


def same_sample(one: str, other: str) -> bool:
    """Case does not count, but punctuation does: 1-12 and 11-2 are different samples."""
    return sample_key(one) == sample_key(other)


def sample_key(name: str) -> str:
    """What two spellings of one sample's name have in common."""
    return unicodedata.normalize("NFKC", name).casefold()


def sample_name(given: str | None, path: Path) -> str:
    """The name that starts every output file: `given`, else the name of `path` less its extension and `.ome`."""
    name = _EXTENSIONS.sub("", path.name or path.resolve().name) if given is None else given
    if not name.strip(". ") or re.search(r"[/\\\x00-\x1f\x7f\ud800-\udfff]", name):
        raise InputError(
            f"the sample name {name!r} cannot start a file name; give --sample a plain name, with no / or \\"
        )
    if len(name.encode()) > MAX_SAMPLE_BYTES:
        raise InputError(f"the sample name {name!r} is longer than {MAX_SAMPLE_BYTES} bytes; give a shorter --sample")
    return name
