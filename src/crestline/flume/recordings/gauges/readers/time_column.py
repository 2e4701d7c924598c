"""Detection, parsing and validation of a gauge record's time column."""

import math
import re

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.errors import InputError
from crestline.flume.recordings.headings import (
    RecordChannel,
    check_units_agree,
    find_channel,
    match_channels,
)
from crestline.flume.settings.recordings import WaveSettings
from crestline.io.timestamps import parse_elapsed_seconds
from crestline.report.number_formatting import format_ranges
from crestline.tables import Table

MAX_STEPS = 20_000_000
_MAX_REPEAT_FRACTION = 0.05
"""Maximum fraction of rows that may repeat a time."""
TIME_PATTERN = (
    r"t|(elapsed |rel(ative)? |date ?)?time( ?stamp| elapsed)?|zeit|temps|tiempo|tempo|sec(ond)?s?"
)
COUNTER_PATTERN = (
    r"|n|no|nr|i|index|row|scan|step|frame|part|sample( no| number)?s?|unnamed \d+|date"
)


def find_time_channel(
    table: Table, channels: list[RecordChannel], settings: WaveSettings
) -> RecordChannel | None:
    """Find the time column: by --time, by its heading, or as a leading column that increases.

    Parameters
    ----------
    table : Table
        The record.
    channels : list[RecordChannel]
        Its channels.
    settings : WaveSettings
        Analysis options; `time`, `time_unit` and `rate` are used.

    Returns
    -------
    RecordChannel | None
        The time channel, or None if the times follow from `settings.rate`.

    Raises
    ------
    InputError
        If there is neither a time column nor a rate, or there are both.
    """
    if settings.time:
        return find_channel(table, channels, settings.time)
    if matches := match_channels(channels, TIME_PATTERN):
        time_channel = min(matches, key=lambda c: (c.column.is_text, c.name == "T"))
        if not settings.rate:
            return time_channel
        values = time_channel.column.values
        if np.mean(values[1:] == values[:-1]) > _MAX_REPEAT_FRACTION:  # timestamps too coarse
            return None
        raise InputError(f"{table.source} has the time in {time_channel.name!r}: omit --rate.")
    for channel in channels[:2]:
        if (
            channel.column.is_text
            or channel.column.missing_mask.all()
            or re.fullmatch(COUNTER_PATTERN, channel.words)
        ):
            continue
        steps = np.diff(channel.parse_numbers())
        is_increasing = np.count_nonzero(steps > 0) > 0.95 * len(steps)
        is_counter = bool((steps == 1).all()) and channel.unit is None and not settings.time_unit
        if is_increasing and not settings.rate and not is_counter:
            return channel
    if not settings.rate:
        raise InputError(
            f"{table.source} has no time column.",
            hint="Name it with --time, or give the sampling rate [Hz] with --rate.",
        )
    return None


def parse_times(
    table: Table, time_channel: RecordChannel | None, settings: WaveSettings, notes: list[str]
) -> Floats:
    """Compute the time of each row.

    Parameters
    ----------
    table : Table
        The record.
    time_channel : RecordChannel | None
        The time column, or None to use `settings.rate`.
    settings : WaveSettings
        Analysis options; `time_unit` and `rate` are used.
    notes : list[str]
        Receives a note on rows without a time.

    Returns
    -------
    Floats
        Times [s]; NaN where missing.

    Raises
    ------
    InputError
        If the unit is ambiguous, or a time cannot be parsed.
    """
    if time_channel is None:
        return np.arange(len(table)) / (settings.rate or math.nan)
    if time_channel.column.is_text:
        time = _parse_clock_times(time_channel)
    else:
        time = _parse_numeric_times(time_channel, settings)
    if (untimed := np.isnan(time)).any():
        notes.append(
            f"{table.source}: line {format_ranges(table.lines[untimed][:50])} has no time."
        )
    return time


def _parse_numeric_times(time_channel: RecordChannel, settings: WaveSettings) -> Floats:
    """Convert a numeric time column to seconds."""
    check_units_agree(
        time_channel.unit, settings.time_unit, f"{time_channel.source} states its times", "s"
    )
    if time_channel.unit is None and settings.time_unit is None:
        step = np.nanmedian(np.abs(np.diff(time_channel.parse_numbers())))
        if step >= 1:
            raise InputError(
                f"{time_channel.source} states no unit of time, and its step is {step:g}.",
                hint="Add --time-unit ms or --time-unit s.",
            )
    return time_channel.convert_values("s", settings.time_unit)


def _parse_clock_times(time_channel: RecordChannel) -> Floats:
    """Convert times of day or stopwatch readings to seconds since the first row."""
    cells = [cell or "" for cell in time_channel.column.values]
    time = parse_elapsed_seconds(cells)
    if (unreadable := np.isnan(time) & ~time_channel.column.missing_mask).any():
        raise InputError(
            f"{time_channel.source}, column {time_channel.name!r}:"
            f" {cells[unreadable.argmax()]!r} is not a time in a supported format.",
            hint="Write seconds, or hh:mm:ss.sss.",
        )
    return time


def check_shared_time_base(
    time_channel: RecordChannel, channels: list[RecordChannel], gauges: list[RecordChannel]
) -> None:
    """Raise InputError if side-by-side records have time columns that differ.

    Parameters
    ----------
    time_channel : RecordChannel
        The selected time column.
    channels : list[RecordChannel]
        All channels, in column order.
    gauges : list[RecordChannel]
        The selected gauge channels.
    """
    indices = {id(channel): index for index, channel in enumerate(channels)}
    between = channels[indices[id(time_channel)] + 1 : max(indices[id(gauge)] for gauge in gauges)]
    for other in match_channels(between, f"({TIME_PATTERN}) ?\\d*"):
        is_text = other.column.is_text or time_channel.column.is_text
        if is_text or other.unit != time_channel.unit or any(other is gauge for gauge in gauges):
            continue
        steps = np.diff(times := other.parse_numbers())
        offsets = np.abs(times - time_channel.parse_numbers())
        if np.mean(steps > 0) > 0.5 and (offsets > np.nanmedian(steps) / 2).any():
            raise InputError(
                f"{time_channel.source} has several time columns, and they differ.",
                hint="Choose one with --time, and its gauges with --gauge.",
            )


def order_rows(table: Table, time: Floats, rows: Ints, notes: list[str]) -> Ints:
    """Order rows by increasing time, and drop those that repeat a time.

    Parameters
    ----------
    table : Table
        The record, for line numbers.
    time : Floats
        Time of every row of `table` [s].
    rows : Ints
        Indices of the rows to use; reversed if their times decrease.
    notes : list[str]
        Receives a note on dropped rows.

    Returns
    -------
    Ints
        Row indices with strictly increasing times.

    Raises
    ------
    InputError
        If the time is not monotonic, repeats in over 5 % of rows, or has a gap too long to
        resample.
    """
    rows = rows[::-1] if time[rows[0]] > time[rows[-1]] else rows
    steps = np.diff(time[rows])
    repeats = steps == 0
    if (steps < 0).any() or repeats.mean() > _MAX_REPEAT_FRACTION:
        row = rows[1 + (steps < 0 if (steps < 0).any() else repeats).argmax()]
        raise InputError(
            f"{table.source}, line {table.lines[row]}: time {time[row]:g} s does not increase.",
            hint="Keep one test in a file, in order. If the times have too few digits, add --rate.",
        )
    if steps.sum() > min(MAX_STEPS, 100 * len(steps)) * np.median(steps):
        line = table.lines[rows[1 + steps.argmax()]]
        raise InputError(f"{table.source}, line {line}: the time jumps by {steps.max():g} s.")
    if repeats.any():
        notes.append(f"{table.source}: {repeats.sum()} rows repeat a time and were skipped.")
    return np.asarray(rows[np.r_[True, ~repeats]])
