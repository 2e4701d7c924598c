"""Reading a table from a file or a DataFrame."""

import gc
import hashlib
import os
from bisect import bisect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, repeat, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from crestline.core.arrays import Ints
from crestline.core.errors import InputError
from crestline.core.text import (
    format_cell_label,
    format_list,
    match_labels,
    normalise_text,
    replace_surrogates,
)
from crestline.io.files import MEGABYTE, decode_text, read_bytes
from crestline.io.tables.cell_grid import CellGrid
from crestline.io.tables.column_parsing import ColumnParser
from crestline.io.tables.delimited_text import split_text
from crestline.io.tables.layout import TableLayout, find_layout, restore_labelled_rows
from crestline.io.tables.workbook import is_workbook, read_sheet_grids
from crestline.tables.headings import split_stated_unit
from crestline.tables.numbers import DecimalMark
from crestline.tables.packed_cells import PackedCells
from crestline.tables.table import Column, Table, index_by_heading

if TYPE_CHECKING:
    import pandas as pd

MAX_FILE_BYTES = 100 * MEGABYTE
type TableSource = str | os.PathLike[str] | pd.DataFrame | Table


class NoRowsError(InputError):
    """A readable file contains no data rows."""


def read_table(
    source: TableSource,
    *,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    expected: Sequence[str] = (),
) -> Table:
    """Read a table with one case per row, detecting its format from its content.

    Parameters
    ----------
    source : TableSource
        Path of a CSV, TSV, aligned text, xlsx, xls or ods file; or a DataFrame or Table.
    sheet : str | None, optional
        Name of the workbook's sheet; required only if several contain the `expected` columns.
    decimal : DecimalMark | None, optional
        Decimal mark, "point" or "comma", for numbers such as 1,250 that the file leaves ambiguous.
    expected : Sequence[str], optional
        Column names that the caller needs; they help to locate the sheet and the header.

    Returns
    -------
    Table
        The columns with their units, the line of each row, and the skipped rows.

    Raises
    ------
    InputError
        If the file is unreadable, exceeds a size limit or contains no single table.
    """
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | os.PathLike):
        return _convert_frame(source, decimal)
    path = Path(source)
    return parse_table(read_bytes(path, MAX_FILE_BYTES), path.name, sheet, decimal, expected)


def read_sheets(
    source: TableSource, *, sheet: str | None = None, decimal: DecimalMark | None = None
) -> dict[str, Table]:
    """Read every sheet of a workbook that contains a table.

    Parameters
    ----------
    source : TableSource
        Path of a file, DataFrame or Table.
    sheet : str | None, optional
        Name of the only sheet to read.
    decimal : DecimalMark | None, optional
        Decimal mark, "point" or "comma", for numbers that are ambiguous.

    Returns
    -------
    dict[str, Table]
        Tables by sheet name. Any source other than a workbook is one sheet named "".
    """
    if not isinstance(source, str | os.PathLike):
        return {"": read_table(source, decimal=decimal)}
    data = read_bytes(Path(source), MAX_FILE_BYTES)
    source_name = replace_surrogates(Path(source).name)
    if not is_workbook(data):
        return {"": parse_table(data, source_name, sheet, decimal)}
    return _parse_sheets(data, source_name, sheet, decimal, [])


def parse_table(
    data: bytes,
    source_name: str,
    sheet: str | None,
    decimal: DecimalMark | None,
    expected: Sequence[str] = (),
) -> Table:
    """Parse the content of a text file or workbook as a table.

    Parameters
    ----------
    data : bytes
        Content of the file.
    source_name : str
        File name, for error messages.
    sheet, decimal, expected
        As in `read_table`.

    Returns
    -------
    Table
        The table, with the SHA-256 of `data`.
    """
    source_name = replace_surrogates(source_name)
    with pause_garbage_collection():
        if is_workbook(data):
            table = _parse_workbook(data, source_name, sheet, decimal, list(expected))
        elif sheet is not None:
            raise InputError(f"{source_name} is not a workbook, so it has no sheet {sheet!r}.")
        else:
            table = _parse_grid(
                split_text(decode_text(data, source_name), source_name), decimal, list(expected)
            )
    return replace(table, sha256=hashlib.sha256(data).hexdigest())


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    """Disable cycle detection: it takes a third of the parse time, and rows form no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _parse_sheets(
    data: bytes,
    source_name: str,
    sheet: str | None,
    decimal: DecimalMark | None,
    expected: list[str],
) -> dict[str, Table]:
    """Parse each sheet that contains a table; raise the last error if none does."""
    tables, last_error = {}, InputError(f"{source_name} contains no table.")
    for sheet_name, grid in read_sheet_grids(data, source_name, sheet):
        try:
            tables[sheet_name] = _parse_grid(grid, decimal, expected)
        except InputError as error:
            # Skip a sheet of notes or charts, but not a faulty one that has the expected columns.
            if not isinstance(error, NoRowsError) and _has_headings(grid, expected):
                raise
            last_error = error
    if not tables:
        raise last_error
    return tables


def _has_headings(grid: CellGrid, names: list[str]) -> bool:
    """Check whether one of the first 100 rows contains all of `names`."""
    rows = grid.rows[:100] if names else []
    return any(all(match_labels(heading, row.cells) for heading in names) for row in rows)


def _parse_workbook(
    data: bytes,
    source_name: str,
    sheet: str | None,
    decimal: DecimalMark | None,
    expected: list[str],
) -> Table:
    """Parse the sheet that has most of the `expected` columns; raise InputError on a tie."""
    tables = _parse_sheets(data, source_name, sheet, decimal, expected)

    def rank_table(table: Table) -> tuple[int, bool]:
        has_numbers = any(not column.is_text for column in table.columns.values())
        return sum(map(table.has_column, expected)), has_numbers

    best = max(map(rank_table, tables.values()))
    sheet_names = [sheet_name for sheet_name, table in tables.items() if rank_table(table) == best]
    if len(sheet_names) > 1:
        raise InputError(
            f"{source_name} has a table on each of the sheets {format_list(sheet_names)}.",
            hint="Choose one with --sheet.",
        )
    return tables[sheet_names[0]]


def _parse_grid(grid: CellGrid, decimal: DecimalMark | None, expected: list[str]) -> Table:
    """Detect the layout of `grid`, and parse its columns."""
    if restored := restore_labelled_rows(grid.rows):
        grid = replace(grid, rows=[restored.get(row.line, row) for row in grid.rows])
    layout = find_layout(grid, expected)
    if not layout.data_rows:
        raise NoRowsError(f"{grid.source} has no rows of data.")
    lines, cells_by_column = _collect_columns(layout)
    parts = zip(
        chain(layout.headings, repeat("")),
        chain(layout.units, repeat(None)),
        cells_by_column,
        strict=False,
    )
    filled = [part for part in parts if part[0] or any(part[2])]
    parsers = [
        ColumnParser(heading or f"column_{position}", unit, cells)
        for position, (heading, unit, cells) in enumerate(filled, start=1)
    ]
    marks = set().union(*(cells.marks for cells in parsers))
    if not marks and grid.default_mark:
        marks = {grid.default_mark}
    columns = [cells.parse_column(marks, decimal, grid.source, lines) for cells in parsers]
    notes = []
    if not layout.headings:
        notes.append(f"{grid.source} has no header: its columns are column_1, column_2 and so on.")
    if restored_lines := [str(row.line) for row in layout.data_rows if row.line in restored]:
        notes.append(
            f"{grid.source}, line {format_list(restored_lines, quote=False, max_items=5)}: a full"
            " row is read as data, although its label starts with a comment marker."
        )
    indexed = index_by_heading((cells.heading for cells in parsers), columns)
    head = list(takewhile(lambda row: row.line < lines[0], grid.rows))
    title_rows = list(takewhile(lambda row: row.cells != layout.headings, head))
    title_rows += [row for row in head[len(title_rows) + 1 :] if row.is_comment]
    title = "\n".join(" ".join(row.cells).strip() for row in title_rows)
    skipped = tuple(layout.skipped_rows)
    skipped_lines = {row.line for row in skipped}
    texts = {r.line: " ".join(r.cells).strip() for r in grid.rows if r.line in skipped_lines}
    return Table(
        grid.source, indexed, lines, skipped, tuple(notes), title=title, skipped_text=texts
    )


def _collect_columns(layout: TableLayout) -> tuple[Ints, Sequence[Sequence[str]]]:
    """Return the line of each data row and the cells of each column, merging rows and blocks."""
    row_lines = [row.line for row in layout.data_rows]
    row_columns = list(zip(*(row.cells for row in layout.data_rows), strict=True))
    if not layout.blocks:
        return np.array(row_lines), row_columns
    lines: list[Ints] = []
    chunks: list[list[str]] = []
    start = 0
    for block in [*layout.blocks, None]:
        stop = bisect(row_lines, block.lines[0]) if block else len(row_lines)
        if start < stop:
            lines.append(np.array(row_lines[start:stop]))
            chunks.append(["\n".join(cells[start:stop]) for cells in row_columns])
        if block:
            lines.append(np.arange(block.lines.start, block.lines.stop))
            chunks.append(block.columns)
        start = stop
    return np.concatenate(lines), [PackedCells(column) for column in zip(*chunks, strict=True)]


def _convert_frame(frame: pd.DataFrame, decimal: DecimalMark | None) -> Table:
    """Convert a DataFrame to a table, parsing its non-numeric columns as text cells."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"A table must be a path or a DataFrame, got {type(frame).__name__}.")
    source, lines = "the DataFrame", np.arange(1, len(frame) + 1)
    headings, columns = [normalise_text(str(heading)) for heading in frame.columns], []
    for heading, (_, series) in zip(headings, frame.items(), strict=True):
        if pd.api.types.is_numeric_dtype(series):
            values = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
            columns.append(Column(*split_stated_unit(heading), values))
        else:
            texts = [
                format_cell_label(cell) or ""
                for cell in series.astype(object).where(series.notna(), None)
            ]
            cells = ColumnParser(heading, None, [normalise_text(text) for text in texts])
            columns.append(cells.parse_column({"point"}, decimal, source, lines))
    digest = hashlib.sha256(pd.util.hash_pandas_object(frame.astype(str), index=False).to_numpy())
    return Table(source, index_by_heading(headings, columns), lines, sha256=digest.hexdigest())
