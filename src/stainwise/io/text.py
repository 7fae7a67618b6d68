"""The one reader of delimited text and of JSON, as people and spreadsheets save them."""

import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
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
_NOT_DATA = re.compile(r"sep=.?$|```", re.IGNORECASE)  # Excel's first line, and the fence around pasted text

Row = tuple[int, list[str]]


class MissingColumnsError(InputError):
    """No row of the file names the required columns."""


class _QuoteError(InputError):
    """The quotes of a file make no sense with the separator tried."""


@dataclass(frozen=True)
class Header:
    """A file's header row: its separator, its first line and the column names, canonical where we know them."""

    separator: str
    line: int
    names: list[str]


def read_rows(path: Path) -> list[Row]:
    """Each row that holds anything, as its line number and its stripped cells."""
    _refuse_oversized(path)
    rows = list(iter_rows(path, _separators(path)[0]))
    width = max((_filled_width(cells) for _, cells in rows), default=0)
    return [(line, cells[:width]) for line, cells in rows]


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
    """The row that names every required column, whatever their case, spaces and underscores."""
    known = {*required, *(aliases or {}).values()}
    candidates = [
        (Header(separator, line, _canonical_names(cells, known, aliases or {})), cells)
        for separator in _separators(path)
        for line, cells in _first_rows(path, separator)
    ]
    if not candidates:
        read_rows(path)  # reports an unclosed quote
        raise InputError(f"{path} is empty; it needs a header row with {', '.join(required)}")

    def fit(candidate: tuple[Header, list[str]]) -> tuple[int, ...]:
        """A title such as "Markers" may look like a header too, but less so than the real one."""
        names, cells = set(candidate[0].names), candidate[1]
        return len(names.intersection(required)), len(names & known), len(known.intersection(cells))

    header, cells = max(candidates, key=fit)
    if missing := [name for name in required if name not in header.names]:
        raise MissingColumnsError(
            f"{path} has no column {' or '.join(missing)}; line {header.line} holds {_abridged(cells)}. "
            f"It needs a header row with {', '.join(required)}, separated by commas, semicolons or tabs"
        )
    return header


def iter_body(path: Path, header: Header, least: int = 0) -> Iterator[Row]:
    """The rows below `header`, padded to its width if they have `least` cells. A repeated header is dropped."""
    width = len(header.names)
    named = _filled_width(header.names)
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
        # Strict, since an unclosed quote would otherwise swallow the rows after it unnoticed.
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for row in reader:
                cells = [unguard(cell.replace("\xa0", " ").strip()) for cell in row]
                if any(cells) and not _NOT_DATA.match(cells[0]):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise _QuoteError(
                f"{path} line {line} has an unclosed or stray quote, or is not text ({error}); correct it"
            ) from error


def read_json(path: Path) -> Any:
    _refuse_oversized(path)
    with _opened(path) as text:
        content = text.read()
    try:
        return json.loads(content, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not valid JSON: {error.msg} at line {error.lineno}, column {error.colno}"
        ) from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path} is not usable JSON: {error}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """The parser would keep the last of two equal keys, and lose the other's outlines without a word."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) != value:
            raise ValueError(f"the key {key!r} appears twice in one object; merge the two")
    return found


def first_line(path: Path) -> str:
    with _opened(path) as text:
        return text.readline(1 << 16)


def header_key(name: str) -> str:
    """What two spellings of one column name have in common."""
    return re.sub(r"[\s_.-]+", "", name.casefold())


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
    if declared := re.match(r'"?sep=([^"\r\n])', first_line(path), re.IGNORECASE):
        return [declared[1]]
    split = {mark: sum(len(cells) > 1 for _, cells in _first_rows(path, mark)) for mark in _SEPARATORS}
    return sorted(filter(split.get, split), key=lambda mark: -split[mark]) or [","]


def _first_rows(path: Path, separator: str) -> Iterator[Row]:
    with suppress(_QuoteError):  # reported when the file is read in full, if this separator is the right one
        yield from islice(iter_rows(path, separator), _SAMPLED_ROWS)


def _canonical_names(cells: list[str], known: set[str], aliases: Mapping[str, str]) -> list[str]:
    keys = [header_key(cell) for cell in cells]
    canonical = {header_key(name): name for name in known}
    names = [canonical.get(key, cell) for key, cell in zip(keys, cells, strict=True)]
    # An alias stands in only for a column that is missing, so `marker` may sit beside `marker_name`.
    for alias, name in aliases.items():
        if name not in names and (wanted := header_key(alias)) in keys:
            names = [name if key == wanted and old not in known else old for key, old in zip(keys, names, strict=True)]
    return names


def _refuse_repeats(path: Path, line: int, names: list[str]) -> None:
    seen = set()
    for name in filter(None, names):
        if name in seen:
            raise InputError(f"{path} line {line} has two columns named {name}; rename or remove one")
        seen.add(name)


def _filled_width(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells) if cell) + 1


def _abridged(cells: list[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in cells[:8]) + (", ..." if len(cells) > 8 else "")
