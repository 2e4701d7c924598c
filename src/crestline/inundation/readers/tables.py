"""A case's tables: opening them, and reading their columns of numbers."""

from collections.abc import Sequence

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.core.errors import InputError
from crestline.inundation.settings import TableFileSettings
from crestline.io.tables import read_table
from crestline.io.terrain.context import ReadContext
from crestline.tables import Column, Table, parse_number
from crestline.tables.table import COMMENT_REASON

_DECIMAL_KEYS = 'decimal = "comma" or decimal = "point" beside the file\'s name'
_SENTINELS = (-999.0, -999.9, -999.99, -9999.0, 9999.0, -99999.0, 99999.0, -32768.0)


def find_first(mask: Bools) -> int | None:
    """Find the first true element.

    Parameters
    ----------
    mask : ndarray
        One-dimensional.

    Returns
    -------
    int or None
        Its index; None if there is none.
    """
    return int(mask.argmax()) if mask.any() else None


def open_table(settings: TableFileSettings, context: ReadContext, key: str) -> Table:
    """Read a table from a file, or from a pandas or xarray object.

    Parameters
    ----------
    settings : TableFileSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.
    key : str
        The setting's name, for messages.

    Returns
    -------
    Table
    """
    source = settings.file
    if not hasattr(source, "ndim"):
        source = context.resolve_path(source, key)
    elif source.ndim == 1:  # a pandas Series or an xarray DataArray
        unit = source.attrs.get("units")
        series = source.to_series() if hasattr(source, "to_series") else source
        name = str(series.name or "value")
        source = (
            series.rename(f"{name} [{unit}]" if unit else name).rename_axis("time").reset_index()
        )
    table = read_table(source, sheet=settings.sheet, decimal=settings.decimal).require_well_formed()
    skipped = [row for row in table.skipped_rows if row.reason != COMMENT_REASON]
    if skipped:
        others = f" So are {len(skipped) - 1} more lines." if len(skipped) > 1 else ""
        context.add_note(skipped[0].format_note(table.source) + others)
    return table


def list_other_columns(table: Table, excluded: Sequence[Column | None]) -> list[Column]:
    """List a table's columns except some, which are compared by identity.

    Parameters
    ----------
    table : Table
        The table.
    excluded : sequence of Column or None
        The columns to omit.

    Returns
    -------
    list of Column
    """
    columns = table.columns.values()
    return [column for column in columns if all(column is not other for other in excluded)]


def read_numbers(table: Table, column: Column, *, allows_gaps: bool = False) -> Floats:
    """Read a numeric column, with the usual missing-value codes as gaps.

    Parameters
    ----------
    table : Table
        The table, for its name and line numbers.
    column : Column
        One of the table's columns.
    allows_gaps : bool
        If false, a gap is an error.

    Returns
    -------
    ndarray
        With NaN for gaps.
    """
    if column.problem:
        option = "--decimal comma or --decimal point"
        raise InputError(column.problem.replace(option, _DECIMAL_KEYS))
    values = column.values
    if column.is_text:
        index = (
            find_first(np.array([bool(cell) and not parse_number(cell) for cell in values])) or 0
        )
        raise InputError(
            f"{table.source}, line {table.lines[index]}: column {column.name!r} holds text, such as"
            f" {values[index]!r}; expected numbers."
        )
    values = np.where(np.isin(values, _SENTINELS), np.nan, values)
    row = min(column.unreadable, default=None) if allows_gaps else find_first(~np.isfinite(values))
    if row is not None:
        cell = column.cells[row] if column.cells else str(column.values[row])
        raise InputError(
            f"{table.source}, line {table.lines[row]}, column {column.name!r}: expected a number,"
            f" got {cell!r}.",
            hint="Fill in the value, or delete the line.",
        )
    return values
