"""The intervals of a rain record, and the conversion of its values to rates."""

import re

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.errors import InputError
from crestline.inundation.readers.series import SeriesRecord
from crestline.inundation.readers.tables import find_first
from crestline.inundation.readers.times import check_overlap
from crestline.inundation.settings import MAX_RAIN_RATE, MM_PER_HOUR, RainSettings
from crestline.io.terrain.context import convert_values
from crestline.units import has_dimension

_DEPTH_PER_STEP = re.compile(r"(.+?) ?(?:/|per) ?([1-9]\d{0,3}) ?(min|hr?)")
"""Such as mm/5min."""
_RATE_AND_DEPTH_UNITS = (("m/s", "m", 1.0), ("kg/m2/s", "kg/m2", 1e-3))
"""With the factor to metres: a kilogram of water covers a square metre to a millimetre."""
_MIN_REGULAR_STEPS = 3


def parse_rain_unit(unit: str | None, location: str) -> tuple[float, bool]:
    """Interpret a unit of rain.

    Parameters
    ----------
    unit : str or None
        A rate or a depth, such as "mm/h", "mm/5min", "in" or "kg m-2 s-1".
    location : str
        The file and column, for messages.

    Returns
    -------
    factor : float
        To m/s for a rate, and to m for a depth.
    is_depth : bool
    """
    if unit is None:
        raise InputError(
            f"{location} has no unit.",
            hint='Head it "rain [mm/h]", or add unit = "mm/h" or unit = "mm" to [rain].',
        )
    if match := _DEPTH_PER_STEP.fullmatch(unit):
        return parse_rain_unit(f"{match[1]}/{match[3]}", location)[0] / int(match[2]), False
    for *targets, factor in _RATE_AND_DEPTH_UNITS:
        for target, is_depth in zip(targets, (False, True), strict=True):
            if has_dimension(unit, target):
                return factor * float(convert_values(1.0, unit, target, location)), is_depth
    raise InputError(
        f"{location}: {unit!r} is neither a rate nor a depth of rain.",
        hint='Add unit = "mm/h" or unit = "mm" to [rain].',
    )


def check_intervals(starts: Floats, ends: Floats, lines: Ints, location: str) -> None:
    """Raise InputError at the first interval that is empty or overlaps the next.

    Parameters
    ----------
    starts, ends : ndarray
        Of each interval, sorted by start [s].
    lines : ndarray of int
        The line of the file for each interval.
    location : str
        The file and column, for messages.
    """
    is_invalid = (ends <= starts) | (ends > np.append(starts[1:], np.inf))
    if (row := find_first(is_invalid)) is not None:
        raise InputError(
            f"{location}, line {lines[row]}: the end must be after the start, and not after the"
            " next start.",
            hint="Correct the times, so that no interval is empty and none overlap.",
        )


def check_rain_rates(rates: Floats, lines: Ints, location: str) -> None:
    """Raise InputError at the first rate that is negative or above `MAX_RAIN_RATE`.

    Parameters
    ----------
    rates : ndarray
        In m/s; NaN where unknown.
    lines : ndarray of int
        The line of the file for each rate.
    location : str
        The file and column, for messages.
    """
    if (row := find_first((rates < 0) | (rates > MAX_RAIN_RATE))) is not None:
        raise InputError(
            f"{location}, line {lines[row]}: the rate is {rates[row] / MM_PER_HOUR:.6g} mm/h;"
            f" expected 0 to {MAX_RAIN_RATE / MM_PER_HOUR:g}.",
            hint="Check the units of rain and time.",
        )


def plan_intervals(
    times: Floats,
    unit: str | None,
    settings: RainSettings,
    location: str,
    duration: float,
    stated_edges: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Find the interval to which each value of a record applies.

    Parameters
    ----------
    times : ndarray
        Increasing [s].
    unit : str or None
        Of the values.
    settings : RainSettings
        The table of the case file.
    location : str
        The file and column, for messages.
    duration : float
        Of the run [s].
    stated_edges : ndarray, optional
        The edges that the file states [s], which replace those derived from `times`.

    Returns
    -------
    edges : ndarray
        Of the intervals [s].
    factors : ndarray
        For each interval, from its value, or its increment if cumulative, to m/s.
    """
    factor, is_depth = parse_rain_unit(unit, location)
    if settings.interval == "cumulative" and not is_depth:
        raise InputError(
            f'{location} is a rate in {unit}, but interval = "cumulative" needs a depth.',
            hint="Correct unit or interval in [rain].",
        )
    if stated_edges is not None:
        edges = stated_edges
    elif is_depth and (settings.interval is None or len(times) < 2):
        raise InputError(
            f"{location} holds depths in {unit}, so it needs two or more times and their meaning.",
            hint=(
                'Add interval = "ending" to [rain] if each fell in the interval before its time,'
                ' "starting" if after it, or "cumulative" for a running total.'
            ),
        )
    elif settings.interval == "cumulative":
        edges = times
    elif len(times) == 1:
        edges = np.array([times[0], max(duration, times[0] + 1)])
    elif settings.interval == "ending":
        edges = np.append(2 * times[0] - times[1], times)
    else:
        edges = np.append(times, 2 * times[-1] - times[-2])
    check_overlap(edges, duration, location)
    return edges, factor / np.diff(edges) if is_depth else np.full(len(edges) - 1, factor)


def compute_record_rates(
    record: SeriesRecord, settings: RainSettings, duration: float
) -> tuple[Floats, Floats]:
    """Convert a table's column to rates that are constant over intervals.

    Parameters
    ----------
    record : SeriesRecord
        Rates, depths or a running total.
    settings : RainSettings
        The table of the case file.
    duration : float
        Of the run [s].

    Returns
    -------
    edges : ndarray
        Of the intervals [s].
    rates : ndarray
        In m/s.
    """
    amounts, lines, stated_edges = record.values, record.lines, None
    if settings.interval == "cumulative":
        amounts, lines = np.diff(amounts), lines[1:]
    elif record.end_times is not None:
        starts, ends = record.times, record.end_times
        check_intervals(starts, ends, lines, record.location)
        stated_edges = np.union1d(starts, ends)
        rows = np.searchsorted(starts, stated_edges[:-1], "right") - 1
        amounts, lines = np.where(stated_edges[:-1] < ends[rows], amounts[rows], 0), lines[rows]
    edges, factors = plan_intervals(
        record.times, record.unit, settings, record.location, duration, stated_edges
    )
    if record.is_dated and stated_edges is None and settings.interval != "cumulative":
        is_raining = (amounts > 0) & (edges[1:] > 0) & (edges[:-1] < duration)
        steps = np.diff(record.times)
        step = np.median(steps) if len(steps) >= _MIN_REGULAR_STEPS else np.inf
        is_regular = 2 * np.count_nonzero(steps == step) > len(steps)
        row = find_first(is_raining & (np.diff(edges) > 1.5 * step))
        if is_regular and row is not None:
            raise InputError(
                f"{record.location}, line {lines[row]}: the rows are {step:g} s apart, but this"
                f" value would apply for {np.diff(edges)[row]:g} s, so rows seem to be missing.",
                hint="Add them, with 0 if it was dry, or give the columns start and end.",
            )
    rates = amounts * factors
    check_rain_rates(rates, lines, record.location)
    return edges, rates
