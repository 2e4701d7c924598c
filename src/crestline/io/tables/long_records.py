"""Fast reading of long numeric records: the table reader parses the head, and NumPy the rest."""

import io
import os
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.errors import InputError
from crestline.io.files import decode_text, read_bytes
from crestline.io.tables.cell_grid import check_table_size
from crestline.io.tables.reader import MAX_FILE_BYTES, TableSource, parse_table, read_table
from crestline.io.tables.workbook import is_workbook
from crestline.tables.numbers import DecimalMark
from crestline.tables.table import Table

if TYPE_CHECKING:
    import pandas as pd

_HEAD_LINES = 150


def read_record(
    source: TableSource, *, sheet: str | None = None, decimal: DecimalMark | None = None
) -> Table:
    """Read a table as `read_table` does, but faster if it is a long, purely numeric record.

    Parameters
    ----------
    source : TableSource
        Path of a file, DataFrame or Table.
    sheet : str | None, optional
        Name of the workbook's sheet.
    decimal : DecimalMark | None, optional
        Decimal mark, "point" or "comma", for numbers that are ambiguous.

    Returns
    -------
    Table
        The table. From the fast path it has no `Column.cells` and an empty `sha256`.
    """
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        return _read_float_frame(source) or read_table(source, decimal=decimal)
    data, name = read_bytes(Path(source), MAX_FILE_BYTES), Path(source).name
    if (
        sheet is None
        and not is_workbook(data)
        and (table := _parse_numeric_record(data, name, decimal))
    ):
        return table
    return parse_table(data, name, sheet, decimal)


def _read_float_frame(frame: pd.DataFrame) -> Table | None:
    """Convert a long DataFrame of floats; None if it needs the general reader."""
    if len(getattr(frame, "index", ())) < 3 * _HEAD_LINES or not np.all(frame.dtypes == np.float64):
        return None
    head, values = read_table(frame.iloc[:_HEAD_LINES]), frame.to_numpy().T
    expected = [column.values for column in head.columns.values()]
    if not np.array_equal(values[:, :_HEAD_LINES], expected, equal_nan=True):
        return None
    return _replace_values(head, values, head.lines[0] + np.arange(len(frame)))


def _replace_values(head: Table, values: Floats, lines: Ints) -> Table:
    """Return `head` with the `values` (columns, rows) and `lines` of the whole record."""
    columns = {
        heading: replace(column, values=column_values.copy(), cells=None)
        for (heading, column), column_values in zip(head.columns.items(), values, strict=True)
    }
    return replace(head, columns=columns, lines=lines, sha256="")


def _parse_numeric_record(data: bytes, name: str, decimal: DecimalMark | None) -> Table | None:
    """Parse a long record with NumPy; None unless the general reader agrees on its head."""
    if b"\0" in data[:100]:  # UTF-16
        data = decode_text(data, name).encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    head_lines = list(islice(io.BytesIO(data), 3 * _HEAD_LINES))
    if len(head_lines) < 3 * _HEAD_LINES:
        return None
    # A stopped logger may truncate its last line, so the general reader parses that too.
    end = data.rstrip().rfind(b"\n") + 1
    try:
        head = parse_table(b"".join(head_lines[:_HEAD_LINES]) + data[end:], name, None, decimal)
    except InputError:
        return None
    columns = list(head.columns.values())
    is_truncated = [row.line for row in head.skipped_rows] == [_HEAD_LINES + 1]
    if (head.skipped_rows and not is_truncated) or any(
        c.is_text or c.problem or c.unreadable for c in columns
    ):
        return None
    start = int(head.lines[0])
    offset = sum(map(len, head_lines[: start - 1]))
    body = data[offset : end if is_truncated else None].rstrip(b"\n")
    line_count = body.count(b"\n") + 1
    check_table_size(name, line_count, len(columns))
    values = _parse_matrix(body, b"".join(head_lines[start - 1 : _HEAD_LINES]), decimal)
    if values is None or not np.isnan(values[:, len(columns) :]).all():
        return None
    lines = np.arange(start, start + line_count)
    if len(values) < line_count:
        lines = lines[[bool(line.strip()) for line in body.split(b"\n")]]
    if len(values) != len(lines):
        return None
    if np.isnan(values[:, 0]).any():
        is_filled = ~np.isnan(values).all(axis=1)
        values, lines = values[is_filled], lines[is_filled]
    head_indices = list(range(len(head))) if is_truncated else [*range(len(head) - 1), -1]
    expected = [column.values for column in columns]
    if not np.array_equal(values[head_indices, : len(columns)].T, expected, equal_nan=True):
        return None
    skipped = tuple(replace(row, line=data.count(b"\n", 0, end) + 1) for row in head.skipped_rows)
    return _replace_values(replace(head, skipped_rows=skipped), values.T[: len(columns)], lines)


def _parse_matrix(body: bytes, sample: bytes, decimal: DecimalMark | None) -> Floats | None:
    """Parse one row per non-blank line, with NaN for empty cells; None if non-numeric or ragged."""
    delimiter = next((mark for mark in (b";", b"\t", b",") if mark in sample), None)
    if delimiter != b"," and b"," in sample:
        if b"." in body:
            return None
        body = body.replace(b",", b".")
    elif decimal == "comma" or b"." not in sample:
        return None
    values = _load_matrix(body, delimiter)
    if values is None and delimiter:
        gap, filled = delimiter * 2, delimiter + b"nan" + delimiter
        body = (b"\n" + body + b"\n").replace(gap, filled).replace(gap, filled)
        body = body.replace(delimiter + b"\n", delimiter + b"nan\n")
        values = _load_matrix(body.replace(b"\n" + delimiter, b"\nnan" + delimiter), delimiter)
    return values


def _load_matrix(body: bytes, delimiter: bytes | None) -> Floats | None:
    """Parse `body` with `numpy.loadtxt`; None if it fails."""
    separator = delimiter.decode() if delimiter else None
    try:
        return np.loadtxt(
            io.BytesIO(body), delimiter=separator, comments=None, ndmin=2, encoding="ascii"
        )
    except ValueError:
        return None
