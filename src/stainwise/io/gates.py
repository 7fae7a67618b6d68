"""Gates set by hand, in log1p units: scimap's file, or one row per sample, marker and value."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from stainwise.errors import InputError
from stainwise.io.numbers import MISSING, parse_numbers
from stainwise.io.text import read_sheet
from stainwise.names import match_name, same_sample, with_near_matches
from stainwise.progress import log

MAX_GATE = 30  # log1p of the largest 32-bit intensity is 22
_ALIASES = {
    **dict.fromkeys(("markers", "marker_name"), "marker"),
    **dict.fromkeys(("gates", "gate", "threshold"), "value"),
    **dict.fromkeys(("sample_id", "imageid", "image"), "sample"),
}


def read_gates(path: Path, sample: str, markers: Sequence[str]) -> dict[str, float]:
    """The gates that apply to `sample`, under the names in `markers`. Its own gates win over those for all samples."""
    sheet = read_sheet(path, required=["marker"], aliases=_ALIASES)
    gates: dict[str, float] = {}
    for values in _long_values(sheet, sample, path) if "sample" in sheet else _wide_values(sheet, sample, path):
        gates |= _by_marker(sheet["marker"], values.dropna(), markers, path)
    if not gates:
        log.warning(
            "Note: %s sets no gate for sample %s",
            path,
            with_near_matches(sample, set(sheet.get("sample", ())) - {sample}),
        )
    return gates


def _long_values(sheet: pd.DataFrame, sample: str, path: Path) -> list[pd.Series]:
    if "value" not in sheet:
        raise InputError(f"{path} has a sample column but no value column; it needs sample, marker and value")
    values = _numbers(sheet["value"], path)
    own = sheet["sample"].isin(_own_names(sample, set(sheet["sample"])))
    return [values[sheet["sample"].isin(("", "*"))], values[own]]


def _wide_values(sheet: pd.DataFrame, sample: str, path: Path) -> list[pd.Series]:
    images = [name for name in sheet.columns if name not in ("marker", "value")]
    own = [sample] if sample in images else _own_names(sample, images)
    if len(own) > 1:
        raise InputError(f"{path} has several columns for sample {sample}: {', '.join(own)}; name one exactly {sample}")
    columns = [name for name in ("value", *own) if name in sheet]
    if not columns:
        raise InputError(
            f"{path} has no column for sample {with_near_matches(sample, images)} among "
            f"{', '.join(images[:8]) or 'none'}; "
            "name a column after the sample (it may be empty), or name it gates to serve every sample"
        )
    return [_numbers(sheet[name], path) for name in columns]


def _own_names(sample: str, names: Collection[str]) -> list[str]:
    """scimap names an image after its MCMICRO table, SAMPLE--SEGMENTER_MASK."""
    same = [name for name in names if same_sample(name, sample)]
    return same or [name for name in names if same_sample(name.rpartition("--")[0], sample)]


def _numbers(cells: pd.Series, path: Path) -> pd.Series:
    filled = cells[~cells.str.lower().isin(MISSING)]
    return pd.Series(parse_numbers(filled, path), filled.index).reindex(cells.index)


def _by_marker(names: pd.Series, values: pd.Series, markers: Sequence[str], path: Path) -> dict[str, float]:
    gates: dict[str, float] = {}
    unmatched = []
    for line, value in values.items():
        marker = match_name(names[line], markers)
        if marker is None:
            unmatched.append(f"{with_near_matches(names[line], markers) or 'no name'} on line {line}")
        elif value > MAX_GATE:
            raise InputError(
                f"{path} line {line}: gates are log1p of the intensity, so {value:g} is too large; "
                f"for that intensity write {np.log1p(value):.3f}"
            )
        elif gates.setdefault(marker, value) != value:
            raise InputError(f"{path} line {line} sets a second, different gate for {marker}; keep one")
    if unmatched:
        raise InputError(f"{path} has gates for unknown markers: {', '.join(unmatched)}; correct or remove them")
    return gates
