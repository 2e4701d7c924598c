"""The time column of a table: elapsed times, clock times or dates."""

import itertools
import re

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.errors import InputError
from crestline.core.text import split_words
from crestline.core.timestamps import DAY, format_iso_time, to_datetime
from crestline.inundation.readers.tables import find_first, read_numbers
from crestline.inundation.settings import SeriesSettings
from crestline.io.terrain.context import ReadContext, convert_values
from crestline.io.timestamps import is_date, join_timestamp_columns, parse_timestamps
from crestline.tables import Column, Table, parse_heading
from crestline.units import has_dimension

_TIME_UNIT_WORDS = {"h": "h|hrs?|hours?", "min": "mins?|minutes?", "day": "d|days?"}
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")
_MIN_UNITLESS_COVERAGE = 0.04
"""The fraction of the run below which times without a unit may be minutes or hours."""
_TIME_NAME = re.compile(
    r"(t|time(stamp)?|date(time)?|elapsed|hours?|minutes?|seconds?)(\W|_|$)", re.IGNORECASE
)
_CALENDAR_NAMES = ("year|yyyy|yr", "month|mm|mon?", "day|dd", "hours?|hh|hr|time", "min(ute)?s?")
_MIN_TIMESTAMP, _MIN_SERIAL_DAY = 1e9, 20_000
"""A Unix time of 2001, which compact dates exceed, and a spreadsheet's day number of 1954."""


def find_time_columns(table: Table) -> tuple[list[Column], Column | None]:
    """Find the columns that hold each row's time.

    Parameters
    ----------
    table : Table
        A time series.

    Returns
    -------
    columns : list of Column
        For `read_times`; the first column if none can be identified.
    end_column : Column or None
        The end of each row's interval, if `columns` is its start.
    """
    columns = list(table.columns.values())

    def find_named(pattern: str) -> Column | None:
        return next((c for c in columns if re.fullmatch(pattern, split_words(c.name))), None)

    calendar = list(itertools.takewhile(bool, map(find_named, _CALENDAR_NAMES)))
    if len(calendar) >= 3:
        return [column for column in calendar if column], None
    start, end = (
        find_named(rf"((date ?)?time |date )?({words})( date)?( ?time)?( (s|min|h|utc))?")
        for words in ("start|begin|from", "end|stop|to")
    )
    if start and end:
        return [start], end
    named = [column for column in columns if _TIME_NAME.match(column.name)] or [
        column
        for column in columns
        if _has_dates(column) or (column.unit and has_dimension(column.unit, "s"))
    ]
    if named and named[0].is_text:
        named.sort(key=lambda column: not _has_dates(column))
    return named or columns[:1], None


def is_dated(columns: list[Column], settings: SeriesSettings) -> bool:
    """Check whether columns hold dates, as opposed to times since the start.

    Parameters
    ----------
    columns : list of Column
        From `find_time_columns`.
    settings : SeriesSettings
        A `time_unit` makes numbers elapsed times.

    Returns
    -------
    bool
    """
    column = columns[0]
    if column.is_text:
        return _has_dates(column)
    if settings.time_unit or find_time_unit(column):
        return False
    minimum = _MIN_SERIAL_DAY if "date" in column.name.lower() else _MIN_TIMESTAMP
    return _is_calendar(columns) or bool(np.fmin.reduce(column.values) >= minimum)


def _has_dates(column: Column) -> bool:
    """Return whether a column's first cell is a date in text."""
    return column.is_text and is_date(column.values[0] or "")


def _is_calendar(columns: list[Column]) -> bool:
    """Return whether the columns are a year, a month and a day, and any time of day."""
    return len(columns) >= 3 and bool(re.fullmatch(_CALENDAR_NAMES[0], columns[0].name.lower()))


def _join_cells(table: Table, columns: list[Column]) -> list[str]:
    """Join a date with the time of day in the next columns, unless it includes one."""

    def format_cells(column: Column) -> list[str]:
        if column.is_text:
            return [cell or "" for cell in column.values]
        return [f"{value:.15g}" for value in read_numbers(table, column)]

    first = format_cells(columns[0])
    if _is_calendar(columns):
        parts = [first, *map(format_cells, columns[1:])]
        return join_timestamp_columns(parts if len(parts) > 3 else [*parts, ["0"] * len(first)])
    has_clock = any(":" in cell and not cell.endswith(" 00:00:00") for cell in first)
    # A numeric column beside a date is its hour, unless its unit shows an elapsed time.
    clocks = [c for c in columns[1:2] if not _has_dates(c) and (c.is_text or not c.unit)]
    if has_clock or not clocks:
        return first
    if not clocks[0].is_text:
        clocks += [c for c in columns[2:3] if re.fullmatch(_CALENDAR_NAMES[4], c.name.lower())]
    return join_timestamp_columns([first, *map(format_cells, clocks)])


def read_times(
    table: Table,
    columns: list[Column],
    settings: SeriesSettings,
    context: ReadContext,
    duration: float,
) -> Floats:
    """Read elapsed times, clock times or dates as seconds since the start of the run.

    Parameters
    ----------
    table : Table
        The table, for its name and line numbers.
    columns : list of Column
        Its column of times, or its columns of dates and of clock times.
    settings : SeriesSettings
        The table of the case file.
    context : ReadContext
        Gives the start, and collects notes.
    duration : float
        Simulated time [s].

    Returns
    -------
    ndarray
        One time for each row [s].
    """
    column, has_dates = columns[0], is_dated(columns, settings)
    if not column.is_text and not has_dates:
        unit = settings.time_unit or find_time_unit(column)
        times = read_numbers(table, column)
        if unit is None:
            if 0 < np.ptp(times) < _MIN_UNITLESS_COVERAGE * duration:
                raise InputError(
                    f"{table.source}: the times, {times.min():g} to {times.max():g}, have no unit."
                    f" As seconds they would cover little of duration = {duration:g} s.",
                    hint=(
                        'Add time_unit = "s", "min" or "h" beside the file\'s name, or head the'
                        ' column "date" if it holds a spreadsheet\'s day numbers.'
                    ),
                )
            context.add_note(f"{table.source}: the times have no unit, and were read as seconds.")
        return convert_values(times, unit or "s", "s", table.source)
    cells = _join_cells(table, columns)

    def locate_row(row: int) -> str:
        return f"{table.source}, line {table.lines[row]}"

    if has_dates:
        dates = parse_timestamps(
            cells, zone=settings.timezone, day_first=settings.day_first, locate_row=locate_row
        )
        times = convert_timestamps(dates.seconds, context, table.source)
        is_valid = dates.is_readable & dates.is_unambiguous
    else:
        clocks = [_CLOCK.fullmatch(cell) for cell in cells]
        is_valid = np.array([clock is not None for clock in clocks])
        is_stopwatch = re.search(r"(?<!:)\bm(m|in):s", column.label.lower()) is not None
        weights = (60, 1, 0) if is_stopwatch else (3600, 60, 1)
        times = np.array([np.dot(np.array(c.groups("0"), float), weights) for c in clocks if c])
        if is_valid.all() and (row := find_first(np.diff(times) < -DAY / 2)) is not None:
            raise InputError(
                f"{locate_row(row + 1)}: the times pass midnight, so they are not times since the"
                " start.",
                hint="Add a column of dates, or give the elapsed time.",
            )
        if not is_stopwatch:
            context.add_note(
                f"{table.source}: the times were read as hours:minutes since the start."
            )
    if (row := find_first(~is_valid)) is not None:
        raise InputError(f"{locate_row(row)}: {cells[row]!r} is not an unambiguous time.")
    return times


def find_time_unit(column: Column) -> str | None:
    """Find the unit in a heading such as "time [h]", "t_s" or "hours".

    Parameters
    ----------
    column : Column
        A column of times.

    Returns
    -------
    str or None
        None if the heading states none.
    """
    unit = parse_heading(column.name, column.unit, ("time",)).unit
    last_word = re.findall(r"[a-z]+|$", (unit or column.name).lower())[-2:][0]
    words = (name for name, pattern in _TIME_UNIT_WORDS.items() if re.fullmatch(pattern, last_word))
    return next(words, unit or ("s" if last_word.startswith("sec") else None))


def convert_timestamps(seconds: Ints, context: ReadContext, name: str) -> Floats:
    """Convert instants to times of the run.

    Parameters
    ----------
    seconds : ndarray
        Since 1970, in UTC.
    context : ReadContext
        Gives the start; if it has none, the first instant becomes the start.
    name : str
        The file's name, for messages.

    Returns
    -------
    ndarray
        Since the start [s].
    """
    if context.start is None:
        first = int(seconds.min())
        context.start = to_datetime(first)
        context.add_note(f"The run starts at {format_iso_time(first)}, the first time in {name}.")
    times: Floats = seconds.astype(float) - context.start.timestamp()
    return times


def check_overlap(times: Floats, duration: float, location: str) -> None:
    """Raise InputError if a record lies wholly outside the run.

    Parameters
    ----------
    times : ndarray
        Increasing [s].
    duration : float
        Simulated time [s].
    location : str
        The file or setting, for messages.
    """
    if len(times) > 1 and (times[0] >= duration or times[-1] <= 0):
        raise InputError(
            f"{location}: the times, {times[0]:.9g} to {times[-1]:.9g} s, lie outside the run,"
            f" 0 to {duration:g} s.",
            hint="Check their unit, or shift them with time_offset beside the file's name.",
        )
