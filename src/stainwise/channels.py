"""Channels that are not markers, known by their names."""

import re

from stainwise.io.lut import Lut

_BLANK = re.compile(
    r"(blank|empty|autofluo)\w*|(unused|none|bg|(sample)?af)\d*|(a|alexa)(488|555|594|647|750)\d?"
    r"|(a|af|alexa|cy|atto|fitc)?\d*(background|control|secondaryonly)\d*(nm)?"
)


def why_not_a_marker(name: str, lut: Lut) -> str | None:
    """The reason that a channel of this name gets no calls, if there is one."""
    if (protein := lut.protein(name)) is not None:
        return "a DNA stain, which every cell has" if protein.label == "DNA" else None
    if _BLANK.fullmatch(re.sub(r"[\W_]+", "", name.casefold())):
        return "a blank channel, with no antibody"
    return None
