"""Ages of development: days since fertilisation (E16.5) or since birth (P7)."""

import re
from typing import NamedTuple

_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_NUMBERS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen twenty"
)
_WORDS = {word: number for number, word in enumerate(_NUMBERS.split(), 1)}
# "PO", with a letter, is how the LungMAP ontology spells the day of birth.
_NAMED = {"po": "p0", "birth": "p0", "newborn": "p0", "adult": "p56"}


class Age(NamedTuple):
    """Ages sort in the order of life."""

    born: bool
    days: float

    def __str__(self) -> str:
        return f"{'P' if self.born else 'E'}{self.days:g}"


def parse_age(text: str) -> Age | None:
    """The age that `text` spells ("E16.5", "P07", "embryonic day 18", "nine months old"), if any."""
    text = re.sub(r"[\s_'-]+", " ", text.casefold()).strip()
    text = _NAMED.get(text, text)
    if day := re.fullmatch(r"(e|ed|embryonic day|p|pn|pnd|postnatal day) ?(\d+(?:[.,]\d+)?)", text):
        return Age(day[1].startswith("p"), float(day[2].replace(",", ".")))
    # Weeks without "old" may be weeks of gestation.
    if span := re.fullmatch(rf"(\d+(?:\.\d+)?|{'|'.join(_WORDS)}) ?(?:(day|week)s? old|(month|year)s?(?: old)?)", text):
        return Age(True, float(_WORDS.get(span[1], span[1])) * _DAYS[span[2] or span[3]])
    return None
