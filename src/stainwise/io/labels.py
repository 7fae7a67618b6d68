"""Labels: which cells are known to be positive or negative for which marker."""

from pathlib import Path

import pandas as pd

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path
from stainwise.io.columns import CELL_ID
from stainwise.io.csv_out import write_csv
from stainwise.io.numbers import parse_integers
from stainwise.io.text import read_sheet

_KEY = ["sample", "marker", CELL_ID]
_ALIASES = {
    **dict.fromkeys(("set", "sample_id", "imageid"), "sample"),
    **dict.fromkeys(("marker_name", "markers"), "marker"),
    **dict.fromkeys(("label", "call"), "positive"),
}
_VERDICTS = {
    **dict.fromkeys(("1", "true", "t", "pos", "positive", "yes", "y", "+"), True),
    **dict.fromkeys(("0", "false", "f", "neg", "negative", "no", "n", "-"), False),
}
_UNDECIDED = ("", "skip", "unsure", "?", "na", "n/a", "nan")


def read_labels(path: Path) -> pd.DataFrame:
    """Columns sample ("" if the file has none), marker, CellID and positive: a row per decided cell and marker."""
    sheet = read_sheet(path, required=["marker", CELL_ID, "positive"], aliases=_ALIASES)
    sheet = sheet[~sheet["positive"].str.lower().isin(_UNDECIDED)]
    verdicts = (
        sheet["positive"].str.lower().str.replace(r"(?<=^[01])([.,]0*)?(e\+?0+)?$", "", regex=True).map(_VERDICTS)
    )
    if len(wrong := sheet.index[verdicts.isna()]):
        raise InputError(
            f"{path} line {wrong[0]}: {sheet['positive'][wrong[0]]!r} in column positive is not 1, 0 or skip; "
            "correct it"
        )
    if len(wrong := sheet.index[sheet["marker"] == ""]):
        raise InputError(f"{path} line {wrong[0]} names no marker; fill it in")
    labels = pd.DataFrame(
        {
            "sample": sheet.get("sample", ""),
            "marker": sheet["marker"],
            CELL_ID: parse_integers(sheet[CELL_ID], path),
            "positive": verdicts.astype(bool),
        }
    ).drop_duplicates()
    if len(wrong := labels.index[labels.duplicated(_KEY)]):
        _, marker, cell = labels.loc[wrong[0], _KEY]
        raise InputError(
            f"{path} line {wrong[0]} contradicts an earlier line: cell {cell} is both positive and negative for "
            f"{marker}; keep one"
        )
    return labels.reset_index(drop=True)


def write_labels(path: Path, frame: pd.DataFrame) -> None:
    labels = frame.reindex(columns=[*_KEY, "positive"], fill_value="").astype({CELL_ID: "int64", "positive": "int8"})
    with atomic_path(path) as partial:
        write_csv(partial, labels)
