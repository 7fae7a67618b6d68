"""Colours that people with any common colour blindness can tell apart, the same in reports and in QuPath."""

from collections.abc import Iterable

import pandas as pd

from stainwise.phenotype.rules import LIKELY, UNKNOWN

Color = tuple[int, int, int]

POSITIVE: Color = (213, 94, 0)
NEGATIVE: Color = (86, 180, 233)
OTHER: Color = (150, 150, 150)
FAINT: Color = (214, 218, 222)
# Okabe and Ito's seven, then three of Paul Tol's.
_DISTINCT: list[Color] = [
    (230, 159, 0),
    (86, 180, 233),
    (0, 158, 115),
    (240, 228, 66),
    (204, 121, 167),
    (0, 114, 178),
    (213, 94, 0),
    (136, 34, 85),
    (51, 34, 136),
    (153, 153, 51),
]


def colors_of(names: Iterable[str]) -> dict[str, Color]:
    """`names` come most important first. More colours could not be told apart, so the rest share a grey."""
    return {name: _DISTINCT[place] if place < len(_DISTINCT) else OTHER for place, name in enumerate(names)}


def type_colors(types: pd.Categorical) -> dict[str, Color]:
    """The commonest types get colours of their own. A `likely-` cell looks like its type."""
    counts = types.value_counts().sort_values(ascending=False, kind="stable")
    named = [str(name).removeprefix(LIKELY) for name in counts.index[counts > 0] if name != UNKNOWN]
    colors = colors_of(dict.fromkeys(named)) | {UNKNOWN: FAINT}
    return {name: colors.get(str(name).removeprefix(LIKELY), OTHER) for name in counts.index}
