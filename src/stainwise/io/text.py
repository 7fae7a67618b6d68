"""The one reader of delimited text and of JSON, as people and spreadsheets save them."""

import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from stainwise.errors import InputError
from stainwise.io.formulas import unguard

MAX_TEXT_BYTES = 1 << 30
_SEPARATORS = "\t;,"  # ties go to the first, because commas also occur inside numbers
_SAMPLED_ROWS = 100

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Header:
    """A file's header row: its separator, its first line and the column names, canonical where we know them."""

    separator: str
    line: int
    names: list[str]


def read_rows(path: Path) -> list[Row]:
    """Each row that holds anything, as its line number and its stripped cells."""
    _refuse_oversized(path)
    return list(iter_rows(path, _separators(path)[0]))


def read_sheet(path: Path, *, required: Sequence[str], aliases: Mapping[str, str] | None = None) -> pd.DataFrame:
    """The rows below the header, as strings ("" when empty), indexed by line number.

    `aliases` maps other spellings to canonical names; list an optional column as its own alias.
    """
    _refuse_oversized(path)
    header = find_header(path, required=required, aliases=aliases)
    _refuse_repeats(path, header.line, header.names)
    rows = dict(iter_body(path, header))
    sheet = pd.DataFrame(
        list(rows.values()), index=pd.Index(list(rows), dtype="int64"), columns=header.names, dtype=object
    )
    return sheet.loc[:, [bool(name) for name in header.names]]


def find_header(path: Path, *, required: Sequence[str], aliases: Mapping[str, str] | None = None) -> Header:
    """The first row that names every required column, whatever their case, spaces and underscores."""
    closest: tuple[int, int, list[str], list[str]] | None = None
    for separator in _separators(path):
        for line, cells in islice(iter_rows(path, separator), _SAMPLED_ROWS):
            names = _canonical_names(cells, required, aliases or {})
            missing = [name for name in required if name not in names]
            if not missing:
                return Header(separator, line, names)
            if closest is None or len(missing) < closest[0]:
                closest = len(missing), line, cells, missing
    if closest is None:
        raise InputError(f"{path} is empty; it needs a header row with {', '.join(required)}")
    _, line, cells, missing = closest
    raise MissingColumnsError(
        f"{path} has no column {' or '.join(missing)}; line {line} holds {_abridged(cells)}. "
        f"It needs a header row with {', '.join(required)}, separated by commas, semicolons or tabs"
    )


class MissingColumnsError(InputError):
    """No row of the file names the required columns."""


def iter_body(path: Path, header: Header, least: int = 0) -> Iterator[Row]:
    """The rows below `header`, padded to its width if they have `least` cells. A repeated header is dropped."""
    width = len(header.names)
    named = max(place for place, name in enumerate(header.names) if name) + 1
    heading: list[str] = []
    for line, cells in iter_rows(path, header.separator):
        if line <= header.line:
            heading = cells
        elif any(cells[named:]):
            raise InputError(
                f"{path} line {line} has more cells than the header on line {header.line}: {_abridged(cells)}; "
                f"name every column, and put quotes around a value that holds {header.separator!r}"
            )
        elif len(cells) < least:
            raise InputError(
                f"{path} line {line} has {len(cells)} cells but the header has {named}; "
                "if the file is not truncated, complete or remove that line"
            )
        elif cells != heading:
            yield line, cells if len(cells) == width else (cells + [""] * width)[:width]


def iter_rows(path: Path, separator: str) -> Iterator[Row]:
    """`read_rows` for a known separator, without holding the file in memory."""
    with _opened(path) as text:
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for row in reader:
                if reader.line_num > line and (open_quote := _open_quote(row, separator)):
                    raise _QuoteError(
                        f"{path} line {line} has a quote that is not closed, before {open_quote!r}; close or remove it"
                    )
                cells = [unguard(cell) if cell[:1] == "'" else cell for cell in map(str.strip, row)]
                if any(cells) and not (line == 1 and cells[0].lower().startswith("sep=")):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise _QuoteError(
                f"{path} line {line} is not delimited text ({error}); look for an unclosed quote"
            ) from error


def read_json(path: Path) -> Any:
    _refuse_oversized(path)
    with _opened(path) as text:
        content = text.read()
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}"
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is not usable JSON: {error}") from error


def header_key(name: str) -> str:
    """What two spellings of one column name have in common."""
    return re.sub(r"[\s_.-]+", "", name.casefold())


class _QuoteError(InputError):
    """The quotes of a file make no sense with the separator tried."""


def _open_quote(row: list[str], separator: str) -> str | None:
    """The start of a cell that has swallowed the lines after it, which would otherwise vanish unnoticed."""
    last = row[-1]
    return last[:20] if last.endswith(("\n", "\r")) and len(last.strip().splitlines()) > 1 else None


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as text:
            yield text
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8 (in Excel, as 'CSV UTF-8')") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from error


def _refuse_oversized(path: Path) -> None:
    if path.is_file() and path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} is larger than the limit for this kind of file, {MAX_TEXT_BYTES >> 30} GB")


def _separators(path: Path) -> list[str]:
    """The separators worth trying, likeliest first: Excel's `sep=` line decides, else the most rows split."""
    with _opened(path) as text:
        declared = re.match(r'"?sep=([^"\r\n])', text.readline(16), re.IGNORECASE)
    if declared:
        return [declared[1]]
    split_rows = {}
    for separator in _SEPARATORS:
        try:
            split_rows[separator] = sum(
                len(cells) > 1 for _, cells in islice(iter_rows(path, separator), _SAMPLED_ROWS)
            )
        except _QuoteError:
            if separator == _SEPARATORS[-1] and not any(split_rows.values()):
                raise
    return sorted(
        split_rows, key=lambda separator: (-split_rows[separator], not split_rows[separator] and separator != ",")
    )


def _canonical_names(cells: list[str], required: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    canonical = {header_key(name): name for name in (*aliases.values(), *required)}
    names = [canonical.get(header_key(cell), cell) for cell in cells]
    # An alias stands in only for a column that is missing, so `marker` may sit beside `marker_name`.
    for alias, name in aliases.items():
        if name not in names:
            names = [name if header_key(cell) == header_key(alias) else cell for cell in names]
    return names


def _refuse_repeats(path: Path, line: int, names: list[str]) -> None:
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise InputError(f"{path} line {line} has two columns named {name}; rename or remove one")
        seen.add(name)


def _abridged(cells: list[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in cells[:8]) + (", ..." if len(cells) > 8 else "")
