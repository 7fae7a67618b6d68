"""Marker sheets: which channels to use, and what they are called."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from stainwise.errors import InputError
from stainwise.io.columns import is_output_column, number_repeats
from stainwise.io.numbers import is_number, parse_integers
from stainwise.io.raster import Raster
from stainwise.io.text import MissingColumnsError, read_rows, read_sheet
from stainwise.names import fold_name, match_name, with_near_matches
from stainwise.progress import log

_ALIASES = {
    **dict.fromkeys(("marker", "markers", "marker_names", "target", "antibody", "antigen", "protein"), "marker_name"),
    **dict.fromkeys(("name", "names", "channel_name", "channel_names"), "marker_name"),
    **dict.fromkeys(("channel", "channels"), "channel_number"),
    **dict.fromkeys(("cspotmodel", "cspotmodels", "gatormodel"), "model"),
    "compartment": "compartment",
    "remove": "remove",
}
_COMPARTMENTS = {
    **{name: name for name in ("nucleus", "cytoplasm", "membrane", "extracellular", "unknown")},
    **{"nuclear": "nucleus", "nuclei": "nucleus", "cytoplasmic": "cytoplasm", "membranous": "membrane"},
    "surface": "membrane",
}
_PLACEHOLDER = re.compile(r"(channel|ch|c)?[\W\d_]*", re.IGNORECASE)


@dataclass(frozen=True)
class Marker:
    """`channel` counts from 0. `compartment` is nucleus, cytoplasm, membrane, extracellular, unknown or None."""

    name: str
    channel: int
    compartment: str | None = None
    model: str | None = None


def resolve_markers(image: Raster, sheet: Path | None) -> list[Marker]:
    """The markers that `sheet` lists, in its order; with no sheet, every channel of the image."""
    if sheet is None:
        names = [name or f"Channel_{channel + 1}" for channel, name in enumerate(image.names)]
        return [Marker(name, channel) for channel, name in enumerate(_usable_names(names, image.source))]
    rows = _read_marker_rows(sheet)
    kept = rows[~rows["remove"].str.lower().isin(("true", "1", "yes"))]
    if len(rows) > len(kept) == len(image.names):  # the image has been through background subtraction
        rows = kept.assign(channel_number="")
    names = _usable_names(list(rows["marker_name"]), sheet)
    channels = _channels(rows, names, image, sheet)
    _warn_of_disagreement(list(rows["marker_name"]), channels, image, sheet)
    return [
        Marker(name, channel, _compartment(compartment, line, sheet), model or None)
        for name, channel, line, compartment, model in zip(
            names, channels, rows.index, rows["compartment"], rows["model"], strict=True
        )
        if name
    ]


def read_marker_names(sheet: Path) -> list[str]:
    return [name for name in _usable_names(list(_read_marker_rows(sheet)["marker_name"]), sheet) if name]


def _read_marker_rows(sheet: Path) -> pd.DataFrame:
    try:
        rows = read_sheet(sheet, required=["marker_name"], aliases=_ALIASES)
    except MissingColumnsError:
        bare = read_rows(sheet)  # MCQuant also takes a list of names with no header
        if any(any(cells[1:]) or is_number(cells[0]) for _, cells in bare):
            raise
        rows = pd.DataFrame({"marker_name": {line: cells[0] for line, cells in bare}})
    if not any(rows["marker_name"]):
        raise InputError(f"{sheet} lists no markers; add a row for each, under marker_name")
    if unnamed := [str(line) for line, name in rows["marker_name"].items() if not name]:
        log.warning("Note: %s has no marker_name on line %s; those channels are not used", sheet, ", ".join(unnamed))
    return rows.reindex(columns=["marker_name", "channel_number", "compartment", "model", "remove"], fill_value="")


def _usable_names(names: list[str], source: Path | str) -> list[str]:
    names = number_repeats([unicodedata.normalize("NFC", " ".join(name.split())) for name in names], source)
    for name in names:
        if is_output_column(name):
            raise InputError(
                f"{source} has a marker named {name}, which is a column of the results; rename it in a marker sheet"
            )
    return names


def _channels(rows: pd.DataFrame, names: list[str], image: Raster, sheet: Path) -> list[int]:
    count = len(image.names)
    if not any(map(is_number, rows["channel_number"])):  # some sheets name the dye or the metal there
        return list(range(count)) if len(rows) == count else _channels_by_name(names, image, sheet)
    numbers = parse_integers(rows["channel_number"], sheet).tolist()
    outside = [place for place, number in enumerate(numbers) if not 1 <= number <= count]
    repeated = [place for place, number in enumerate(numbers) if number in numbers[:place]]
    if not outside and not repeated:
        return [number - 1 for number in numbers]
    if len(rows) == count:  # MCMICRO goes by row order, and its numbers may start anywhere
        return list(range(count))
    place = (outside or repeated)[0]
    raise InputError(
        f"{sheet} lists {len(rows)} markers but {image.source} has {count} channels, and channel_number "
        f"{numbers[place]} on line {rows.index[place]} is {f'not within 1 to {count}' if outside else 'repeated'}; "
        "list every channel in order, or correct the numbers"
    )


def _channels_by_name(names: list[str], image: Raster, sheet: Path) -> list[int]:
    known = number_repeats([name or "" for name in image.names], image.source)
    matches = [match_name(name, filter(None, known)) for name in names]
    if None not in matches and len(set(matches)) == len(matches):
        return [known.index(match) for match in matches if match]
    unmatched = [
        with_near_matches(name, filter(None, known)) for name, match in zip(names, matches, strict=True) if not match
    ]
    detail = f", none named {', '.join(unmatched[:5])}" if any(known) and unmatched else ""
    raise InputError(
        f"{sheet} lists {len(names)} markers but {image.source} has {len(known)} channels{detail}; "
        "list every channel in order, or add a channel_number column"
    )


def _compartment(text: str, line: int, sheet: Path) -> str | None:
    if text and text.lower() not in _COMPARTMENTS:
        raise InputError(
            f"{sheet} line {line}: {text!r} is not a compartment; write nucleus, cytoplasm, membrane, extracellular "
            "or unknown, or leave it empty"
        )
    return _COMPARTMENTS.get(text.lower())


def _warn_of_disagreement(names: list[str], channels: list[int], image: Raster, sheet: Path) -> None:
    stored = [image.names[channel] or "" for channel in channels]
    differing = [
        f"channel {channel + 1} is {name} in the sheet but {other} in the image"
        for name, other, channel in zip(names, stored, channels, strict=True)
        if name
        and not _PLACEHOLDER.fullmatch(other)
        and fold_name(other) not in (fold_name(name), fold_name(re.sub(r"_\d+$", "", name)))
    ]
    if differing:
        more = f" and {len(differing) - 3} more" if len(differing) > 3 else ""
        log.warning(
            "Warning: %s and %s disagree: %s%s. The sheet's names are used",
            sheet,
            image.source,
            "; ".join(differing[:3]),
            more,
        )
