"""Cell tables: MCQuant's, and ours with the network's scores."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from stainwise.errors import InputError
from stainwise.io.atomic import atomic_path
from stainwise.io.columns import CELL_ID, GEOMETRY, SCORE_SUFFIX, TABLE_ALIASES, assign_roles, number_repeats
from stainwise.io.csv_out import write_csv
from stainwise.io.formulas import unguard
from stainwise.io.numbers import MISSING, decimal_mark, is_number, parse_integers, parse_numbers
from stainwise.io.text import Header, MissingColumnsError, find_header, first_line, iter_body

_SAMPLED_ROWS = 50
_ROWS_AT_ONCE = 1 << 14
_QUPATH_COLUMN = re.compile(r"Object ID|Object type|Centroid X")

Columns = dict[str, list[pa.Array]]


@dataclass
class CellTable:
    """`means` and `scores` are float32, cells by markers, in Fortran order; NaN where there is no value.

    `obs` holds X_centroid, Y_centroid and Area when known, then the other columns that are not markers.
    """

    ids: np.ndarray
    markers: list[str]
    means: np.ndarray
    scores: np.ndarray | None
    obs: pd.DataFrame


def read_table(path: Path, markers: Sequence[str] | None = None) -> CellTable:
    """The cells in the file's order, with `markers` under those names and in that order, else with every marker."""
    header = _find_table_header(path)
    sample = [cells for _, cells in islice(iter_body(path, header), _SAMPLED_ROWS)]
    samples = {name: [cells[place] for cells in sample] for place, name in enumerate(header.names)}
    roles = assign_roles(path, header.names, {name for name in samples if _is_textual(samples[name])}, markers)
    types = {
        CELL_ID: pa.int64(),
        **dict.fromkeys((*roles.means.values(), *roles.scores.values()), pa.float32()),
        **dict.fromkeys(roles.numbers, pa.float64()),
        **dict.fromkeys(roles.others, pa.string()),
    }
    mark = decimal_mark(text for name, kind in types.items() if pa.types.is_floating(kind) for text in samples[name])
    columns = _read_columns(path, header, types, mark)
    ids = np.array(pa.chunked_array(columns.pop(CELL_ID), pa.int64()))
    _refuse_repeated_ids(path, ids)
    means = _matrix(columns, list(roles.means.values()), len(ids))
    scores = _matrix(columns, [roles.scores.get(name) for name in roles.means], len(ids)) if roles.scores else None
    order = [name for name in GEOMETRY if name in columns] + [
        n for n in header.names if n in columns and n not in GEOMETRY
    ]
    obs = {name: _obs_column(pa.chunked_array(columns.pop(name), types[name])) for name in order}
    pa.default_memory_pool().release_unused()
    return CellTable(ids, list(roles.means), means, scores, pd.DataFrame(obs, pd.RangeIndex(len(ids)), copy=False))


def write_table(path: Path, table: CellTable) -> None:
    columns = {CELL_ID: table.ids, **dict(zip(table.markers, table.means.T, strict=True))}
    if table.scores is not None:
        columns |= {name + SCORE_SUFFIX: values for name, values in zip(table.markers, table.scores.T, strict=True)}
    columns |= {name: values.array for name, values in table.obs.items() if name not in columns}
    with atomic_path(path) as partial:
        write_csv(partial, pd.DataFrame(columns, copy=False))


def _find_table_header(path: Path) -> Header:
    try:
        header = find_header(path, required=[CELL_ID], aliases=TABLE_ALIASES)
    except MissingColumnsError as error:
        if _QUPATH_COLUMN.search(first_line(path)):
            raise InputError(
                f"{path} is a QuPath export, which has no CellID to tie its rows to a mask; "
                "export the cells as a label "
                "image and give that as --mask with no table, or add a CellID column"
            ) from error
        raise
    if header.names.count(CELL_ID) > 1:
        raise InputError(f"{path} line {header.line} has two columns named {CELL_ID}; remove one")
    return replace(header, names=number_repeats(header.names, path))


def _is_textual(cells: list[str]) -> bool:
    """A few words among numbers are mistakes, to be reported with their line."""
    filled = [text for text in cells if text.lower().lstrip("+-") not in (*MISSING, "inf", "infinity")]
    return 2 * sum(map(is_number, filled)) < len(filled)


def _read_columns(path: Path, header: Header, types: dict[str, pa.DataType], mark: str | None) -> Columns:
    # Arrow reads a regular file many times faster, but cannot read untidy rows or say on which line a fault is.
    with suppress(pa.ArrowInvalid):
        return _collect(_regular_blocks(path, header, types, mark), types)
    return _collect(_untidy_blocks(path, header, types, mark), types)


def _collect(blocks: Iterator[pa.RecordBatch], types: dict[str, pa.DataType]) -> Columns:
    columns: Columns = {name: [] for name in types}
    for block in blocks:
        for name, pieces in columns.items():
            pieces.append(block[name])
    return columns


def _regular_blocks(
    path: Path, header: Header, types: dict[str, pa.DataType], mark: str | None
) -> Iterator[pa.RecordBatch]:
    missing = [spelling for text in MISSING for spelling in (text, text.upper(), text.title())]
    with pa.OSFile(str(path)) as file:
        for block in pyarrow.csv.open_csv(
            file,
            pyarrow.csv.ReadOptions(skip_rows=header.line, column_names=header.names, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=header.separator, newlines_in_values=pa.string() in types.values()),
            pyarrow.csv.ConvertOptions(
                column_types=types, include_columns=list(types), null_values=missing, decimal_point=mark or "."
            ),
        ):
            if block[CELL_ID].null_count:
                raise pa.ArrowInvalid("a row has no CellID")
            yield block


def _untidy_blocks(
    path: Path, header: Header, types: dict[str, pa.DataType], mark: str | None
) -> Iterator[pa.RecordBatch]:
    numeric = [place for place, name in enumerate(header.names) if types.get(name, pa.string()) != pa.string()]
    body = iter_body(path, header, least=max(numeric) + 1)
    while rows := dict(islice(body, _ROWS_AT_ONCE)):
        sheet = pd.DataFrame(list(rows.values()), list(rows), header.names, dtype=object)
        yield pa.record_batch({name: _parse(sheet[name], kind, path, mark) for name, kind in types.items()})


def _parse(cells: pd.Series, kind: pa.DataType, path: Path, mark: str | None) -> pa.Array:
    if kind == pa.string():
        return pa.array(cells, kind)
    if kind == pa.int64():
        return pa.array(parse_integers(cells, path))
    return pa.array(parse_numbers(cells, path, missing=True, mark=mark)).cast(kind)


def _refuse_repeated_ids(path: Path, ids: np.ndarray) -> None:
    ordered = np.sort(ids)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated):
        raise InputError(
            f"{path} has CellID {repeated[0]} more than once ({len(repeated):,} repeats in all); "
            "give one row per cell, and one table per image"
        )


def _matrix(columns: Columns, names: Sequence[str | None], cells: int) -> np.ndarray:
    """Moves the named columns, one at a time, so that the table is never in memory twice."""
    matrix = np.empty((cells, len(names)), np.float32, order="F")
    for values, name in zip(matrix.T, names, strict=True):
        values[:] = np.nan if name is None else pa.chunked_array(columns.pop(name), pa.float32()).to_numpy()
        values[np.isinf(values)] = np.nan
    return matrix


def _obs_column(column: pa.ChunkedArray) -> np.ndarray:
    """Text stays text unless nothing would be lost: 7 is a number, but 007 is a name."""
    if column.type != pa.string():
        return np.array(column)
    coded = column.combine_chunks().dictionary_encode()
    texts = np.array(
        [unguard(text.replace("\xa0", " ").strip()) for text in coded.dictionary.to_pylist()], dtype=object
    )
    if not any(re.match(r"0\d|.*_", text) for text in texts):
        with suppress(ValueError):
            texts = pd.to_numeric(texts) if any(texts) else texts
    return texts[coded.indices.to_numpy()]
