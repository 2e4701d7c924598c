"""Open the tables of a forecast, and put their times on one clock."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.errors import InputError, MissingKeyError
from crestline.core.timestamps import format_iso_time
from crestline.inundation.readers.tables import (
    find_first,
    list_other_columns,
    open_table,
    read_numbers,
)
from crestline.inundation.readers.times import (
    find_time_columns,
    find_time_unit,
    is_dated,
    read_times,
)
from crestline.inundation.settings import SeriesSettings
from crestline.io.terrain.context import ReadContext
from crestline.tables import Column, Table

type ClockKind = Literal["elapsed times", "dates with a time zone", "dates without a time zone"]


@dataclass(frozen=True)
class TimedTable:
    """A table whose rows have been sorted by time, with repeated rows removed.

    Attributes
    ----------
    columns : list of Column
        Those besides the time, in the file's row order.
    times : ndarray
        Strictly increasing [s].
    rows : ndarray
        The file's row index for each time.
    end_times : ndarray or None
        The end of each row's interval [s], if the file states it.
    """

    table: Table
    columns: list[Column]
    times: Floats
    rows: Ints
    end_times: Floats | None

    @property
    def lines(self) -> Ints:
        """The file's line for each of the times."""
        return self.table.lines[self.rows]

    def read_values(self, column: Column, context: ReadContext) -> Floats:
        """Read a column, in which a cell that is not a number is a missing value.

        Parameters
        ----------
        column : Column
            One of `columns`.
        context : ReadContext
            Collects notes.

        Returns
        -------
        ndarray
            One value for each of `times`; NaN where missing.
        """
        column.require_valid()
        if column.is_text:
            texts = {row: text for row, text in enumerate(column.values) if text}
            values = np.full(len(self.table), np.nan)
        else:
            texts = column.unreadable
            values = read_numbers(self.table, replace(column, unreadable={}), allows_gaps=True)
        if texts:
            row = min(texts)
            context.add_note(
                f"{self.table.source}, column {column.name!r}: {len(texts):,} of the cells were"
                f" read as missing, such as {texts[row]!r} in line {self.table.lines[row]}."
            )
        return np.where(np.isfinite(values), values, np.nan)[self.rows]


@dataclass
class RecentTableReader:
    """Reads tables whose times must share a clock.

    Attributes
    ----------
    timezone : str or None
        Of dates that state none. If None, such dates are compared as they stand.
    day_first : bool or None
        The order of ambiguous dates.
    decimal : {"point", "comma"} or None
        The decimal mark of ambiguous numbers.
    context : ReadContext
        Collects paths and notes. Its `start` is the time 0 of dated tables.
    clock : ClockKind or None
        That of the tables read so far.
    """

    timezone: str | None = None
    day_first: bool | None = None
    decimal: Literal["point", "comma"] | None = None
    context: ReadContext = field(default_factory=lambda: ReadContext("The forecast", Path()))
    clock: ClockKind | None = None

    def read_table(self, source: Any, key: str) -> TimedTable:
        """Read a table and its times.

        Parameters
        ----------
        source : path, pandas.DataFrame or pandas.Series
            The time may be the index.
        key : str
            The argument's name, for messages.

        Returns
        -------
        TimedTable
        """
        if not isinstance(source, str | os.PathLike):
            if not hasattr(source, "to_numpy"):
                raise InputError(f"{key} must be a path or a table, got {type(source).__name__}.")
            if source.ndim == 1 and source.index.name:
                source = source.to_frame(source.name or key)
            if source.ndim == 2 and (source.index.name or source.index.dtype.kind == "M"):
                source = source.rename_axis(source.index.name or "time").reset_index()
        settings = SeriesSettings(
            file=source, decimal=self.decimal, timezone=self.timezone, day_first=self.day_first
        )
        table = open_table(settings, self.context, key)
        if not len(table):
            raise InputError(f"{table.source} has no rows.")
        (first, *others), end_column = find_time_columns(table)
        # A gauge may be called T, as in T_level_m.
        time_columns = [first, *(c for c in others if not re.search("(?i)level|depth", c.name))]
        columns = list_other_columns(table, [*time_columns, end_column])
        for column in filter(None, [*time_columns, end_column]):
            column.require_valid()  # Its message names the command's option, not a case's key.
        try:
            times, clock = self._read_times(table, time_columns, settings)
            ends = self._read_times(table, [end_column], settings)[0] if end_column else None
        except MissingKeyError as error:
            hint = "Add --day-first or --month-first (day_first in Python)."
            raise InputError(str(error).partition("\n")[0], hint=hint) from None
        if self.clock not in (None, clock):
            raise InputError(
                f"{table.source} has {clock}, but the gauges have {self.clock}.",
                hint="Use one clock in both files. --timezone gives dates their zone.",
            )
        self.clock = clock
        rows = _sort_rows(table, times)
        return TimedTable(table, columns, times[rows], rows, None if ends is None else ends[rows])

    def format_time(self, time: float) -> float | str:
        """Express a time on the tables' own clock.

        Parameters
        ----------
        time : float
            One of `TimedTable.times` [s].

        Returns
        -------
        float or str
            Elapsed seconds, or a date in ISO 8601, in UTC if its zone is known.
        """
        if self.context.start is None:
            return time
        text = format_iso_time(round(self.context.start.timestamp() + time))
        return text if self.clock == "dates with a time zone" else text.removesuffix("Z")

    def _read_times(
        self, table: Table, columns: list[Column], settings: SeriesSettings
    ) -> tuple[Floats, ClockKind]:
        """Return the time of each row [s], and the kind of clock."""
        has_dates = is_dated(columns, settings)
        if not (has_dates or columns[0].is_text or find_time_unit(columns[0])):
            raise InputError(
                f"{table.source}: the times in column {columns[0].name!r} have no unit.",
                hint='Head it "time_s" or "time [h]", or use dates.',
            )
        clock: ClockKind = "dates with a time zone"
        context = replace(self.context, notes=[])  # The notes of `read_times` describe a run.
        try:
            times = read_times(table, columns, settings, context, duration=0)
        except MissingKeyError as error:
            if error.key != "timezone":
                raise
            settings = settings.model_copy(update={"timezone": "UTC"})
            times = read_times(table, columns, settings, context, duration=0)
            clock = "dates without a time zone"
            self.context.add_note(
                "The dates state no time zone, and were read on a clock without daylight saving."
            )
        self.context.start = context.start
        return times, clock if has_dates else "elapsed times"


def _sort_rows(table: Table, times: Floats) -> Ints:
    """Order the rows by time, without exact repeats."""
    rows = np.argsort(times, kind="stable")
    is_repeat = np.diff(times[rows]) == 0
    for column in table.columns.values():
        is_missing, values = column.missing_mask[rows], column.values[rows]
        is_repeat &= (values[1:] == values[:-1]) | (is_missing[1:] & is_missing[:-1])
    rows = np.delete(rows, 1 + np.flatnonzero(is_repeat))
    if (index := find_first(np.diff(times[rows]) <= 0)) is not None:
        raise InputError(
            f"{table.source}, line {table.lines[rows[index + 1]]}: the time is not after that of"
            f" line {table.lines[rows[index]]}.",
            hint="Keep one row for each time, with its date. For local time, add --timezone.",
        )
    return rows
