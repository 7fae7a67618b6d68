"""The pipeline's samplesheet: a row per sample, naming its files. And the plan, which is the same rows as JSON."""

import json
from collections.abc import Sequence
from pathlib import Path

from stainwise import __version__
from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path
from stainwise.io.numbers import parse_integers
from stainwise.io.text import read_sheet
from stainwise.names import near_matches, sample_key, sample_name

FILES = ("image", "mask", "markers", "table", "metadata", "regions", "truth")
_COLUMNS = ("sample", *FILES, "mask_plane")
_ALIASES = {
    **{name: name for name in _COLUMNS},
    **dict.fromkeys(("sample_id", "sample_name", "imageid", "id"), "sample"),
    **{f"{name}_{kind}": name for name in FILES for kind in ("path", "file")},
    **{"images": "image", "masks": "mask", "marker": "markers", "marker_sheet": "markers", "tables": "table"},
}

Row = dict[str, str]


def read_samplesheet(path: Path) -> list[Row]:
    """Each row's filled cells. Paths stay text, as they may be addresses that only Nextflow can open."""
    sheet = read_sheet(path, required=["sample", "image"], aliases=_ALIASES)
    _refuse_misspelt_columns(path, list(sheet.columns))
    if sheet.empty:
        raise InputError(f"{path} lists no samples; add a row for each below the header")
    if "mask" not in sheet and "metadata" not in sheet:
        raise InputError(f"{path} has no mask column; add one, or a metadata column to find regions alone")
    sheet = sheet.reindex(columns=_COLUMNS, fill_value="")
    planes = sheet["mask_plane"][sheet["mask_plane"] != ""]
    sheet.loc[planes.index, "mask_plane"] = [str(plane) for plane in parse_integers(planes, path)]
    lines: dict[str, int] = {}
    for line, name in sheet["sample"].items():
        try:
            sample_name(name, path)
        except InputError as error:
            raise InputError(f"{path} line {line}: {str(error).replace('--sample', 'it')}") from error
        if (first := lines.setdefault(sample_key(name), line)) != line:
            raise InputError(f"{path} has the sample {name} on lines {first} and {line}; give each a name of its own")
    return [{column: text for column, text in row.items() if text} for row in sheet.to_dict("records")]


def write_plan(path: Path, rows: Sequence[Row]) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps({"stainwise": __version__, "samples": rows}, indent=2) + "\n")


def _refuse_misspelt_columns(path: Path, columns: list[str]) -> None:
    """Other columns are the user's own, but a misspelt one would silently drop its files."""
    missing = set(_COLUMNS) - set(columns)
    for column in columns:
        for name in near_matches(column, missing) if column not in _COLUMNS else ():
            if len(set(column.lower()) ^ set(name)) < 2 and abs(len(column) - len(name)) < 2:
                raise InputError(f"{path} has the unknown column {column}; did you mean {name}? If not, rename it")
