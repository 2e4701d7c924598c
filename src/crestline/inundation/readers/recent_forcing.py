"""Read the rain, inflow or boundary level of a forecast. What a file omits is unknown, not zero."""

import re
from typing import Literal

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.flood_surrogate.site import FloodSite
from crestline.inundation.compute.recent_records import PointReadings, RainIntervals
from crestline.inundation.readers.rain_intervals import (
    check_intervals,
    check_rain_rates,
    parse_rain_unit,
)
from crestline.inundation.readers.recent_gauges import check_level_datum, read_lengths
from crestline.inundation.readers.recent_tables import TimedTable
from crestline.inundation.readers.series import DISCHARGE, LEVEL, RAIN, SeriesKind, find_series_unit
from crestline.inundation.readers.tables import find_first
from crestline.io.terrain.context import ReadContext
from crestline.tables import Column

type RainInterval = Literal["starting", "ending", "cumulative"]

_MIN_REGULAR_FRACTION = 0.7
"""A record with this fraction of equal steps is regular, so a longer step is a gap."""


def read_rain_intervals(
    timed: TimedTable, interval: RainInterval | None, context: ReadContext
) -> RainIntervals:
    """Read basin-mean rain.

    Parameters
    ----------
    timed : TimedTable
        With one column of rates or depths.
    interval : {"starting", "ending", "cumulative"} or None
        As in the table [rain]: required for depths, and "starting" by default for rates.
    context : ReadContext
        Collects notes.

    Returns
    -------
    RainIntervals
        Without blank cells, and without the rows that are missing from a regular record.
    """
    column = _select_column(timed, RAIN)
    location = f"{timed.table.source}, column {column.name!r}"
    if (unit := find_series_unit(column, RAIN)) is None:
        raise InputError(f"{location} has no unit.", hint='Head it "rain [mm/h]" or "rain [mm]".')
    factor, is_depth = parse_rain_unit(unit, location)
    times, values = timed.times, factor * timed.read_values(column, context)
    lines = timed.lines
    if interval == "cumulative" and not is_depth:
        raise InputError(f"{location} is a rate in {unit}, but a cumulative record needs a depth.")
    if interval == "cumulative":
        starts, ends, values, lines = times[:-1], times[1:], np.diff(values), lines[1:]
    elif timed.end_times is not None:
        starts, ends = times, timed.end_times
        check_intervals(starts, ends, lines, location)
    elif is_depth and (interval is None or len(times) < 2):
        raise InputError(
            f"{location} holds depths in {unit}, so it needs two or more times and their meaning.",
            hint="Add --rain-interval ending if each fell in the interval before its time,"
            " starting if after it, or cumulative for a running total.",
        )
    elif interval == "ending":
        starts, ends = times - np.roll(_measure_intervals(timed), 1), times
    else:
        starts, ends = times, times + _measure_intervals(timed)
    rates = values / (ends - starts) if is_depth else values
    check_rain_rates(rates, lines, location)
    is_known = np.isfinite(rates)
    if not is_known.any():
        raise InputError(f"{location} has no values.", hint="Leave out --rain if it is unknown.")
    return RainIntervals(starts[is_known], ends[is_known], rates[is_known])


def read_boundary_levels(timed: TimedTable, site: FloodSite, context: ReadContext) -> PointReadings:
    """Read the sea level at the model's boundary.

    Parameters
    ----------
    timed : TimedTable
        With one column of levels on the terrain's datum.
    site : FloodSite
        The surrogate's site.
    context : ReadContext
        Collects notes.

    Returns
    -------
    PointReadings
        In m.
    """
    column = _select_column(timed, LEVEL)
    check_level_datum(column, site, timed.table.source)
    return PointReadings(timed.times, read_lengths(timed, column, context))


def read_total_inflow(timed: TimedTable, context: ReadContext) -> PointReadings:
    """Read the sum of the model's inflows.

    Parameters
    ----------
    timed : TimedTable
        With one column of discharges.
    context : ReadContext
        Collects notes.

    Returns
    -------
    PointReadings
        In m³/s.
    """
    column = _select_column(timed, DISCHARGE)
    location = f"{timed.table.source}, column {column.name!r}"
    unit = find_series_unit(column, DISCHARGE)
    values = context.convert_to_si(timed.read_values(column, context), unit, "m3/s", location)
    if (index := find_first(values < 0)) is not None:
        raise InputError(
            f"{location}, line {timed.lines[index]}: the discharge must be >= 0,"
            f" got {values[index]:g} m³/s."
        )
    return PointReadings(timed.times, values)


def _select_column(timed: TimedTable, kind: SeriesKind) -> Column:
    """Select the only numeric column, or the only one with a fitting name."""
    numeric = [column for column in timed.columns if not column.is_text]
    if kind.excluded_pattern:
        numeric = [c for c in numeric if not re.search(f"(?i){kind.excluded_pattern}", c.name)]
    named = [c for c in numeric if re.search(f"(?i){kind.name_pattern}", c.name)]
    for candidates in (numeric, named):
        if len(candidates) == 1:
            return candidates[0]
    raise InputError(
        f"{timed.table.source} needs a column of times and one of {kind.quantities[0]}; it has"
        f" {format_list(timed.table.columns)}."
    )


def _measure_intervals(timed: TimedTable) -> Floats:
    """Return the known length of the interval after each time [s], without any gap.

    The last length is the record's usual step, and at most an hour if the record is irregular.
    """
    lengths = np.diff(timed.times)
    if not len(lengths):
        return np.array([3600.0])
    step = float(np.quantile(lengths, 0.5, method="lower"))
    is_usual = np.isclose(lengths, step, rtol=0.02)
    is_regular = len(lengths) > 2 and is_usual.mean() >= _MIN_REGULAR_FRACTION
    is_gap = is_regular & (lengths > 1.5 * step)
    return np.append(np.where(is_gap, step, lengths), step if is_regular else min(step, 3600))
