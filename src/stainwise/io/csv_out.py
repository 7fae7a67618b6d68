"""The one writer of CSV files."""

import csv
import io
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from stainwise.io.formulas import guard
from stainwise.parallel import map_ordered

_ROWS_AT_ONCE = 1 << 15


def write_csv(path: Path, frame: pd.DataFrame, threads: int | None = 1) -> None:
    """Write `frame` without its index, a block of rows at a time. Callers wrap this in `atomic_path`.

    Floats get the fewest digits that read back to the same value in their own type; missing values are empty.
    """
    heading = io.StringIO()
    csv.writer(heading, lineterminator="\n").writerow(guard(str(name)) for name in frame.columns)
    blocks = (frame.iloc[start : start + _ROWS_AT_ONCE] for start in range(0, len(frame), _ROWS_AT_ONCE))
    with path.open("wb") as out:
        out.write(heading.getvalue().encode())
        out.writelines(map_ordered(_lines, blocks, threads))


def _lines(block: pd.DataFrame) -> pa.Buffer:
    columns = [_arrow_column(column) for _, column in block.items()]
    # Arrow quotes all text or none, so quotes appear only where some value needs them.
    quoting = "needed" if len(columns) == 1 or any(needs_quotes for _, needs_quotes in columns) else "none"
    table, lines = pa.table([values for values, _ in columns], names=[""] * len(columns)), pa.BufferOutputStream()
    pyarrow.csv.write_csv(table, lines, pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting))
    return lines.getvalue()


def _arrow_column(column: pd.Series) -> tuple[pa.Array, bool]:
    """The values, with text guarded, and whether any of them needs quotes."""
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True), False
    codes, distinct = pd.factorize(column)
    texts = [guard(str(value)) for value in distinct]
    values = pa.array(texts, pa.string()).take(pa.array(codes, mask=codes < 0))
    return values, any(mark in text for text in texts for mark in ',"\r\n')
