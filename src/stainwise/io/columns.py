"""The column names of cell tables, and which of a table's columns are markers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stainwise.errors import InputError
from stainwise.io.text import header_key
from stainwise.names import match_name, with_near_matches
from stainwise.progress import log

CELL_ID = "CellID"
GEOMETRY = ("X_centroid", "Y_centroid", "Area")
SCORE_SUFFIX = "_cspotScore"
ID_ALIASES = dict.fromkeys(("cell_label", "label", "Object", "ObjectNumber", "cell", "ID"), CELL_ID)
TABLE_ALIASES = {
    **ID_ALIASES,
    **dict.fromkeys(("X_position", "centroid_x", "column_centroid", "centroid-1", "X"), "X_centroid"),
    **dict.fromkeys(("Y_position", "centroid_y", "row_centroid", "centroid-0", "Y"), "Y_centroid"),
    "cell_size": "Area",
}
_OUTPUT_KEYS = {header_key(name) for name in (CELL_ID, *GEOMETRY, "phenotype", "region")}
# The patterns below are matched against `header_key` of a name. MCQuant takes its shapes from scikit-image.
_MEASUREMENT = re.compile(
    r"(convex|filled|bbox)?area(convex|filled|bbox)?|(major|minor)axislength|axis(major|minor)length|eccentricity"
    r"|solidity|extent|orientation|perimeter(crofton)?|eulernumber|feretdiametermax|equivalentdiameter(area)?|numpixels"
    r"|.*centroid.*|[xyz](position)?|cellsize|bbox\d|(weighted)?moments.*\d|inertiatensor.*\d"
    r"|.+(intensity(median|sum|min|max|std)|(median|min|max)intensity|giniindex)"
    r"|.+(contrast|dissimilarity|homogeneity|energy|correlation)"
)
_ANNOTATION = re.compile(
    r"(image|sample|slide|patient|roi|fov|core|region|batch|cell|object)(id|name|number|label)?|id|label|index|set"
    r"|unnamed:\d+|phenotype|celltype|cluster|leiden|louvain|kmeans"
    r"|region(term|distance)|distanceto.+|unexpectedinregion"
)
_MASK_SUFFIX = re.compile(r"_(cell|nuclei|nucleus|cyto)(Ring)?Mask$", re.IGNORECASE)


@dataclass(frozen=True)
class Roles:
    """What each column of a table is for. `means` and `scores` map a marker's name to its column."""

    means: dict[str, str]
    scores: dict[str, str]
    numbers: list[str]
    others: list[str]


def is_output_column(name: str) -> bool:
    """Whether a marker of this name would collide with a column that we write."""
    return header_key(name) in _OUTPUT_KEYS or name.endswith(SCORE_SUFFIX)


def number_repeats(names: Sequence[str], source: Path | str) -> list[str]:
    """As MCQuant does: three channels named DAPI become DAPI_1, DAPI_2 and DAPI_3."""
    totals, seen = Counter(names), Counter[str]()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name}_{seen[name]}" if name and totals[name] > 1 else name)
    for name, count in Counter(filter(None, numbered)).items():
        if count > 1:
            raise InputError(f"{source} has two markers named {name} once repeated names are numbered; rename one")
    return numbered


def assign_roles(path: Path, names: list[str], textual: set[str], wanted: Sequence[str] | None) -> Roles:
    """`textual` are the columns that mostly hold words. Markers that are not `wanted` get no role."""
    names = [name for name in names if name and name != CELL_ID]
    score_columns = [name for name in names if name.endswith(SCORE_SUFFIX) and name.removesuffix(SCORE_SUFFIX) in names]
    rest = [name for name in names if name not in score_columns]
    found = _marker_columns(rest, textual, {name.removesuffix(SCORE_SUFFIX) for name in score_columns})
    means = _without_mask_suffix(found)
    if wanted is not None:
        means = _match_wanted(path, wanted, {name: name for name in rest if not is_output_column(name)} | means)
    elif not means:
        raise InputError(f"{path} has no marker columns; it needs CellID and a column of mean intensities per marker")
    rest = [name for name in rest if name not in found and name not in means.values()]
    numbers = [name for name in rest if name in GEOMETRY or (_is_measurement(name) and name not in textual)]
    others = [name for name in rest if name not in numbers]
    passed_over = [name for name in others if name not in textual and not _ANNOTATION.fullmatch(header_key(name))]
    if wanted is None and passed_over and not score_columns:
        log.warning(
            "Note: in %s, %s follow X_centroid and are not taken as markers; to use them, list them in --markers",
            path,
            ", ".join(passed_over),
        )
    scores = {
        marker: column + SCORE_SUFFIX for marker, column in means.items() if column + SCORE_SUFFIX in score_columns
    }
    return Roles(means, scores, numbers, others)


def _is_measurement(name: str) -> bool:
    return bool(_MEASUREMENT.fullmatch(header_key(_MASK_SUFFIX.sub("", name))))


def _marker_columns(names: list[str], textual: set[str], scored: set[str]) -> list[str]:
    """Numeric columns that we know no other meaning for; only those before X_centroid, if there are any."""
    unknown = [
        name
        for name in names
        if name in scored or not (name in textual or _is_measurement(name) or _ANNOTATION.fullmatch(header_key(name)))
    ]
    leading = set(names[: names.index("X_centroid")] if "X_centroid" in names else names)
    if not leading.intersection(unknown):
        return unknown
    return [name for name in unknown if name in leading or name in scored]


def _without_mask_suffix(columns: list[str]) -> dict[str, str]:
    """Old MCQuant tables name the mask in each column. Of several masks, the whole cell's is used."""
    suffixes = [match[0] for column in columns if (match := _MASK_SUFFIX.search(column))]
    if not suffixes or len(suffixes) < len(columns):
        return {column: column for column in columns}
    chosen = next((suffix for suffix in suffixes if suffix.lower().startswith("_cell")), suffixes[0])
    return {column.removesuffix(chosen): column for column in columns if column.endswith(chosen)}


def _match_wanted(path: Path, wanted: Sequence[str], known: dict[str, str]) -> dict[str, str]:
    matched: dict[str, str] = {}
    # Exact names go first, so that CD-4 never takes the column of CD4.
    for marker in sorted(wanted, key=lambda marker: marker not in known):
        name = match_name(marker, known)
        if name is not None and known[name] not in matched.values():
            matched[marker] = known[name]
    if missing := [with_near_matches(marker, known) for marker in wanted if marker not in matched]:
        raise InputError(
            f"{path} has no column for {', '.join(missing)}; correct the names, or list only its markers in --markers"
        )
    return {marker: matched[marker] for marker in wanted}
