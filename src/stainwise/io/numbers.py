"""Numbers in delimited text, as any locale's spreadsheet writes them."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

from stainwise.errors import InputError

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})
_GROUPING = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
_POINT = re.compile(r"[+-]?(([1-9]\d{0,2}(,\d{3})+|\d+)(\.\d*)?|\.\d+)(e[+-]?\d{1,3})?")
_SWAP_MARKS = str.maketrans(".,", ",.")


def parse_number(text: str, path: Path, line: int) -> float:
    """One finite number. A decimal comma is read where it cannot be a thousands mark."""
    return float(parse_numbers(pd.Series([text], index=[line]), path)[0])


def parse_numbers(cells: pd.Series, path: Path, *, missing: bool = False, mark: str | None = None) -> np.ndarray:
    """A column of `read_sheet` as float64. With `missing`, empty, NA and infinite cells become NaN.

    Unless the decimal `mark` is given, the column as a whole decides whether 1,234 holds a decimal comma.
    """
    if mark != ",":
        with suppress(ValueError):  # the usual column, at a tenth of the cost
            values = cells.to_numpy().astype(np.float64)
            if np.isfinite(values).all() and "_" not in "".join(cells):
                return values
    texts = [_tidy(text) for text in cells]
    mark = mark or decimal_mark(texts)
    values = np.full(len(texts), np.nan)
    for row, text in enumerate(texts):
        if missing and (text in MISSING or text.lstrip("+-") in ("inf", "infinity")):
            continue
        plain = _plain(text, mark or ".")
        if plain is None or not math.isfinite(float(plain)):
            raise _not_a("a number", cells, row, path)
        if mark is None and "," in text:
            raise InputError(
                f"{_where(cells, row, path)} is ambiguous; write {text.replace(',', '.')} or {text.replace(',', '')}"
            )
        values[row] = float(plain)
    return values


def parse_integers(cells: pd.Series, path: Path) -> np.ndarray:
    """A column of `read_sheet` as int64, exactly. 12.0 is 12, and 1,234 can only be 1234."""
    if all(text.isdecimal() and len(text) < 19 for text in cells):
        return np.fromiter(map(int, cells), np.int64, len(cells))
    texts = [_tidy(text) for text in cells]
    mark = decimal_mark(texts) or _mark_of_whole_numbers(texts)
    values = np.empty(len(texts), np.int64)
    for row, text in enumerate(texts):
        plain = _plain(text, mark)
        if plain is None or abs(number := Decimal(plain)) >= 2**63 or number != int(number):
            raise _not_a("a whole number", cells, row, path)
        values[row] = int(number)
    return values


def is_number(text: str) -> bool:
    return any(_plain(_tidy(text), mark) for mark in ".,")


def decimal_mark(texts: Iterable[str]) -> str | None:
    """The point or the comma, from the first number that can be read in only one way; None if there is none."""
    for text in texts:
        marks = [mark for mark in ".," if _plain(_tidy(text), mark)]
        if len(marks) == 1:
            return marks[0]
    return None


def _mark_of_whole_numbers(texts: list[str]) -> str:
    """Every mark here is followed by three digits: it is a decimal mark only if all of them end in 000."""
    for mark, other in (".,", ",."):
        if any(mark in text for text in texts):
            return mark if all(text.endswith(f"{mark}000") for text in texts) else other
    return "."


def _tidy(text: str) -> str:
    return _GROUPING.sub("", text.strip().lower().replace("\u2212", "-"))


def _plain(text: str, mark: str) -> str | None:
    """`text` as Python spells it, if it is a number with this decimal mark."""
    pointed = text if mark == "." else text.translate(_SWAP_MARKS)
    return pointed.replace(",", "") if _POINT.fullmatch(pointed) else None


def _where(cells: pd.Series, row: int, path: Path) -> str:
    column = "" if cells.name is None else f" in column {cells.name}"
    return f"{path} line {cells.index[row]}: {cells.iloc[row][:40]!r}{column}"


def _not_a(kind: str, cells: pd.Series, row: int, path: Path) -> InputError:
    return InputError(f"{_where(cells, row, path)} is not {kind} written like the others; correct it")
