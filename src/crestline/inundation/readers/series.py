"""One column of a table against time: its selection, its unit and its gaps."""

import re
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.inundation.readers.tables import (
    find_first,
    list_other_columns,
    open_table,
    read_numbers,
)
from crestline.inundation.readers.times import (
    find_time_columns,
    is_dated,
    read_times,
)
from crestline.inundation.settings import (
    SeriesSettings,
)
from crestline.io.terrain.context import ReadContext
from crestline.tables import Column, Table, parse_heading
from crestline.units.datums import find_datum
from crestline.units.spellings import normalise_unit

_FLOW_UNIT = re.compile(
    r"[ _(]((?:m3|m³|ft3|ml|l|gal)[/_](?:s|min|hr?|d|day)|kcfs|mgd|gpm)\)?$", re.IGNORECASE
)
"""Units of discharge beyond those that `parse_heading` knows, which must not pass as m³/s."""
_OUTPUT_DISCHARGE_NAME = re.compile(r"(^|_)discharge_m[23]_s$")
"""The hydrograph among the other columns of a table that Crestline wrote."""


@dataclass(frozen=True)
class SeriesKind:
    """What a series measures.

    Attributes
    ----------
    name_pattern : str
        Matches the heading of its column, if the table has several.
    quantities : tuple of str
        For `parse_heading`.
    heading : str
        An example, for messages.
    excluded_pattern : str or None
        Matches the heading of another quantity, which is refused even as the only column.
    """

    name_pattern: str
    quantities: tuple[str, ...]
    heading: str = ""
    excluded_pattern: str | None = None


LEVEL = SeriesKind(
    r"level|stage|eta|η|surface|elev|tide|wave|\bwl\b",
    ("length",),
    excluded_pattern="discharge|flow",
)
DISCHARGE = SeriesKind(
    r"discharge|flow|^q(\b|_)", ("discharge",), excluded_pattern="level|stage|rain"
)
RAIN = SeriesKind(r"rain|precip|intensity", ("rain rate", "length"))


@dataclass(frozen=True)
class SeriesRecord:
    """A column against time [s], in the file's own `unit`, which may be None.

    `end_times` [s] are given if the file has columns for the start and end of each interval.
    """

    location: str
    times: Floats
    values: Floats
    unit: str | None
    lines: Ints
    datum: str | None
    is_simulated: bool
    is_dated: bool = False
    end_times: Floats | None = None


def read_series(
    settings: SeriesSettings,
    context: ReadContext,
    key: str,
    kind: SeriesKind,
    duration: float,
    *,
    allows_gaps: bool = False,
    requires_name: bool = False,
) -> SeriesRecord:
    """Read one column of a table against time.

    Parameters
    ----------
    settings : SeriesSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.
    key : str
        The setting's name, for messages.
    kind : SeriesKind
        What the series measures.
    duration : float
        Simulated time [s].
    allows_gaps : bool
        Whether rows without a value are skipped within the run too, as opposed to refused.
    requires_name : bool
        Whether the column's heading must fit `kind`, even if there is no other column.

    Returns
    -------
    SeriesRecord
        With strictly increasing times.
    """
    table = open_table(settings, context, key)
    time_columns, end_column = find_time_columns(table)
    others = list_other_columns(table, [*time_columns, end_column])
    column = (
        table.get_column(settings.column)
        if settings.column
        else _select_column(table, others, kind, requires_name)
    )
    times = read_times(table, time_columns, settings, context, duration) + settings.time_offset
    values, lines = read_numbers(table, column, allows_gaps=True), table.lines
    ends = times
    if end_column:
        ends = read_times(table, [end_column], settings, context, duration) + settings.time_offset
    if times[0] > times[-1]:
        times, ends, values, lines = times[::-1], ends[::-1], values[::-1], lines[::-1]
    is_used = np.isfinite(values)
    if not allows_gaps:
        _check_gaps(table, times, lines, is_used, duration)
    is_used[1:] &= (np.diff(times) != 0) | (np.diff(values) != 0)  # a row that is repeated
    times, ends, values, lines = times[is_used], ends[is_used], values[is_used], lines[is_used]
    if (row := find_first(np.diff(times, prepend=-np.inf) <= 0)) is not None:
        raise InputError(
            f"{table.source}, line {lines[row]}: the time is not after that of line"
            f" {lines[row - 1]}.",
            hint="Sort the rows by time, with one row for each time.",
        )
    if not len(times):
        raise InputError(f"{table.source}: column {column.name!r} has no values.")
    unit = settings.unit or find_series_unit(column, kind)
    location = f"{table.source}, column {column.name!r}"
    return SeriesRecord(
        location=location,
        times=times,
        values=values,
        unit=unit,
        lines=lines,
        datum=find_datum(column.label),
        is_simulated=_is_simulated(table),
        is_dated=is_dated(time_columns, settings),
        end_times=ends if end_column else None,
    )


def find_series_unit(column: Column, kind: SeriesKind) -> str | None:
    """Find the unit in a column's heading.

    Parameters
    ----------
    column : Column
        The column.
    kind : SeriesKind
        What it measures.

    Returns
    -------
    str or None
        None if the heading states none.
    """
    unit = parse_heading(column.name, column.unit, kind.quantities).unit
    if unit is None and kind is DISCHARGE and (match := _FLOW_UNIT.search(column.name)):
        return re.sub(r"(?i)^ml", "Ml", match[1].replace("_", "/"))  # megalitres
    if unit and find_datum(unit):  # as in "ft NAVD88"
        return normalise_unit(unit.split()[0])
    return unit


def _is_simulated(table: Table) -> bool:
    """Check whether a table is labelled as simulated, as Crestline's outputs are."""
    origin = table.columns.get("data")
    return origin is not None and DataOrigin.SIMULATED.value in list(origin.values[:1])


def _check_gaps(
    table: Table, times: Floats, lines: Ints, has_value: Bools, duration: float
) -> None:
    """Refuse a row without a value among those that span the run; `times` [s] are increasing."""
    rows = slice(
        max(int(np.searchsorted(times, 0, "right")) - 1, 0),
        int(np.searchsorted(times, duration)) + 1,
    )
    if gaps := lines[rows][~has_value[rows]].tolist():
        raise InputError(
            f"{table.source}, line {min(gaps)} has no value, which leaves a gap within the run.",
            hint="Fill in the value, or delete the line.",
        )


def _select_column(
    table: Table, columns: list[Column], kind: SeriesKind, requires_name: bool
) -> Column:
    """Select the only numeric column besides the time, or the only one with a fitting name."""
    fitting = [c for c in columns if re.search(kind.name_pattern, c.name, re.IGNORECASE)]
    columns, named = ([c for c in group if not c.is_text] for group in (columns, fitting))
    if kind is DISCHARGE and _is_simulated(table):
        named = [column for column in named if _OUTPUT_DISCHARGE_NAME.search(column.name)] or named
    if requires_name and len(named) != 1:
        raise InputError(
            f"{table.source} needs one column {kind.heading} that holds plain numbers; its columns"
            f" are {format_list(table.columns)}."
        )
    if not named and len(columns) == 1 and kind.excluded_pattern:
        name = columns[0].name
        if re.search(kind.excluded_pattern, name, re.IGNORECASE):
            raise InputError(
                f"{table.source}: column {name!r} seems to hold another quantity than the expected"
                f" {kind.quantities[0]}.",
                hint=f'If it is the right one, add column = "{name}" beside the file\'s name.',
            )
    for candidates in (columns, named, [] if columns else fitting):
        if len(candidates) == 1:
            return candidates[0]
    if not columns:
        raise InputError(
            f"{table.source} needs a column of times and a column of numbers; it has"
            f" {format_list(table.columns)}."
        )
    raise InputError(
        f"{table.source} has the columns {format_list(column.name for column in columns)}.",
        hint='Choose one with column = "NAME" beside the file\'s name.',
    )


def check_non_negative(record: SeriesRecord) -> None:
    """Raise InputError at the first negative value.

    Parameters
    ----------
    record : SeriesRecord
        A column against time.
    """
    if (row := find_first(record.values < 0)) is not None:
        raise InputError(
            f"{record.location}, line {record.lines[row]}: the value must be >= 0, got"
            f" {record.values[row]:g}."
        )
