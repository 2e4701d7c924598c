"""Reading of a gauge record: its time column, gauge columns and units."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.flume.recordings.gauges.readers.time_column import (
    COUNTER_PATTERN,
    TIME_PATTERN,
    check_shared_time_base,
    find_time_channel,
    order_rows,
    parse_times,
)
from crestline.flume.recordings.headings import (
    RecordChannel,
    check_units_agree,
    find_channel,
    format_skipped_rows,
    list_channels,
    match_channels,
)
from crestline.flume.settings.recordings import WaveSettings
from crestline.flume.wave_analysis.gauge_analysis import MIN_READINGS, WaveGauge
from crestline.io.tables import TableSource
from crestline.io.tables.long_records import read_record
from crestline.tables import Table
from crestline.units import convert_units, is_length
from crestline.units.spellings import normalise_unit

RUNUP_PATTERN = r".*\brun ?up(?![a-z]).*|ru"
OVERTOPPING_PATTERN = r".*\bovertop.*"
_NON_GAUGE = (
    rf".*\b(paddle|piston|stroke|wavemaker|trigger|temp(erature)?)\b.*|{RUNUP_PATTERN}"
    rf"|{OVERTOPPING_PATTERN}|swl[xy]|pos ?\d? ?[xyz]"
)
"""The last two are the coordinates that DualSPHysics writes beside a gauge's level, swlz."""
_TITLE_POSITIONS = re.compile(r"^PosX \[m\]:((?: -?\d+(?:\.\d*)?)+)$", re.MULTILINE)
"""The line of DualSPHysics's MeasureTool with the position of each column."""
_TITLE_UNIT = re.compile(
    r"\b(?:units? ?(?:[=:]|of|are|in|is)? ?|(?:elevations?|levels?|heights?|data|values) (?:are )?"
    r"in )\[?([mc]?m|ft|feet|inches|(?:milli|centi)?met(?:re|er)s?)\b(?!/)",
    re.IGNORECASE,
)
_POSITION = re.compile(r"(?:\bx ?= ?|@ ?|\bat )(-?\d+(?:[.,]\d+)?) ?([mc]?m)\b", re.IGNORECASE)
_MISSING_SENTINELS = (99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 32767, 32768, 99999, 999999)


@dataclass(frozen=True)
class GaugeRecord:
    """The gauges of one record, with notes on skipped data, and the data's origin.

    Attributes
    ----------
    other_channels : list[RecordChannel]
        The columns that are neither the time nor a gauge.
    rows : Ints
        Indices of the channels' values that match the gauges' times.
    """

    gauges: list[WaveGauge]
    notes: list[str]
    origin: DataOrigin
    other_channels: list[RecordChannel]
    rows: Ints


def read_gauges(
    source: TableSource,
    settings: WaveSettings,
    depth: float,
    reserved: Sequence[str] = (),
    reserved_pattern: str = "(?!)",
) -> GaugeRecord:
    """Read the gauges of one record, converted to seconds and metres.

    Parameters
    ----------
    source : TableSource
        Path or DataFrame.
    settings : WaveSettings
        Options that select the columns, units and time range.
    depth : float
        Still-water depth [m], used unless `settings.gauge_depths` is set.
    reserved : Sequence[str], optional
        Names of columns that the caller reads from `other_channels`; the first ones there.
    reserved_pattern : str, optional
        Regular expression for further columns that the caller reads, so that they get no note.

    Returns
    -------
    GaugeRecord
        The gauges, on a common increasing time base.

    Raises
    ------
    InputError
        If the time column, the gauge columns or their units cannot be determined.
    """
    table = read_record(source, sheet=settings.sheet, decimal=settings.decimal)
    channels = list_channels(table, keep_empty=True)
    notes = format_skipped_rows(table)
    if len(table) < MIN_READINGS or not channels:
        raise InputError(f"{table.source}: a gauge record needs at least {MIN_READINGS} rows.")
    origin = _read_origin(table)
    time_channel = find_time_channel(table, channels, settings)
    time = parse_times(table, time_channel, settings, notes)
    rows = np.flatnonzero((time >= settings.start) & (time <= settings.until))
    if len(rows) < MIN_READINGS:
        raise InputError(
            f"{table.source} has fewer than {MIN_READINGS} readings between --start and --until."
            f" The record runs from {np.nanmin(time):g} to {np.nanmax(time):g} s."
        )
    rows = order_rows(table, time, rows, notes)
    candidates = [channel for channel in channels if channel is not time_channel]
    named = [find_channel(table, candidates, name) for name in reserved]
    candidates = _exclude_channels(candidates, named)
    matched = [] if settings.gauges else match_channels(candidates, reserved_pattern)
    selected = _select_gauge_channels(
        table, _exclude_channels(candidates, matched), settings, notes, origin
    )
    if not settings.gauges:
        # Include text columns with a length unit, so that they raise below and are not ignored.
        selected += [c for c in channels if c.column.is_text and c.unit in ("m", "cm", "mm")]
    if time_channel and not settings.time:
        check_shared_time_base(time_channel, channels, selected)
    unit = _resolve_default_unit(table, selected, settings)
    positions = settings.positions or _find_positions(table, candidates, selected)
    depths = settings.gauge_depths or [depth] * len(selected)
    for key, values in (("positions", positions), ("gauge depths", depths)):
        if len(values) != len(selected):
            raise InputError(
                f"There are {len(values)} {key} for the {len(selected)} gauges of {table.source}.",
                hint=f"The gauges are {format_list(channel.column.name for channel in selected)}.",
            )
    if settings.wall is not None and np.isnan(positions).any():
        raise InputError("--wall requires the position of each gauge.", hint="Add --positions.")
    time, sign = time[rows], -1 if settings.downward else 1
    gauges = [
        WaveGauge(channel.column.name, time, sign * convert_levels(channel, unit)[rows], h, x)
        for channel, h, x in zip(selected, depths, positions, strict=True)
    ]
    return GaugeRecord(gauges, notes, origin, named + _exclude_channels(candidates, selected), rows)


def _exclude_channels(
    channels: list[RecordChannel], excluded: list[RecordChannel]
) -> list[RecordChannel]:
    """Return the `channels` that are not among `excluded`."""
    return [channel for channel in channels if all(channel is not other for other in excluded)]


def _read_origin(table: Table) -> DataOrigin:
    """Read the data origin from the "data" column that Crestline's own outputs have."""
    column = table.columns.get("data")
    return DataOrigin.parse_value(column and column.values[0])


def _select_gauge_channels(
    table: Table,
    candidates: list[RecordChannel],
    settings: WaveSettings,
    notes: list[str],
    origin: DataOrigin,
) -> list[RecordChannel]:
    """Select the gauge columns, and append a note on the other columns to `notes`."""
    if settings.gauges:
        return [find_channel(table, candidates, name) for name in settings.gauges]
    if origin is DataOrigin.SIMULATED and (simulated := match_channels(candidates, r"gauge \d+")):
        return simulated
    lengths = [c for c in candidates if not c.column.is_text and _is_gauge_candidate(c)]
    with_unit = [channel for channel in lengths if channel.unit]
    selected = with_unit if with_unit and not settings.unit else lengths
    # A constant column, such as a position or the depth, is no gauge unless numbered as one.
    varying = [channel for channel in selected if not _is_constant(channel)]
    series = {re.sub(r"[\d.,]+", "", channel.name) for channel in varying}
    selected = [c for c in selected if re.sub(r"[\d.,]+", "", c.name) in series or not varying]
    if not selected:
        raise InputError(
            f"{table.source} has no water-level column with a unit of length.",
            hint=f"Its columns are {format_list(c.label for c in table.columns.values())}.",
        )
    unused = [channel.column.label for channel in _exclude_channels(candidates, selected)]
    if unused := [label for label in unused if label not in ("data", "frame")]:
        notes.append(f"{table.source}: non-gauge columns: {format_list(unused)}. See --gauge.")
    return selected


def _is_constant(channel: RecordChannel) -> bool:
    """Test whether a column repeats one number in every row."""
    return bool((channel.column.values == channel.column.values[0]).all())


def _is_gauge_candidate(channel: RecordChannel) -> bool:
    """Test whether a column's heading, unit and values are consistent with a water level."""
    if re.fullmatch(f"{TIME_PATTERN}|{COUNTER_PATTERN}|{_NON_GAUGE}", channel.words):
        return False
    if channel.unit is None:
        values = channel.column.values
        return bool(np.count_nonzero(np.diff(values) > 0) < len(values) - 1)  # not a counter
    try:
        return channel.unit in ("m", "cm", "mm") or is_length(channel.unit)
    except InputError:
        return False


def _resolve_default_unit(
    table: Table, selected: list[RecordChannel], settings: WaveSettings
) -> str | None:
    """Return the unit of gauges without one, from --unit or the title; None if all have one."""
    option_unit = settings.unit and normalise_unit(settings.unit)
    for channel in selected:
        check_units_agree(channel.unit, option_unit, f"{table.source} states {channel.name!r}", "m")
    if all(channel.unit for channel in selected):
        return None
    title_units = {normalise_unit(unit.lower()) for unit in _TITLE_UNIT.findall(table.title)}
    title_unit = title_units.pop() if len(title_units) == 1 else None
    check_units_agree(title_unit, option_unit, f"{table.source} states its levels", "m")
    if not (option_unit or title_unit):
        raise InputError(
            f"{table.source} states no unit for its water levels.",
            hint="Add --unit m, --unit cm or --unit mm.",
        )
    return option_unit or title_unit


def _find_positions(
    table: Table, candidates: list[RecordChannel], selected: list[RecordChannel]
) -> list[float]:
    """Find each gauge's position [m] in its heading, or where DualSPHysics writes it; else NaN."""
    columns = match_channels(candidates, r"elevation \d+")
    match = _TITLE_POSITIONS.search(table.title)
    stated = dict(zip(map(id, columns), match[1].split() if match else (), strict=False))
    return [float(stated.get(id(channel), _parse_position(channel))) for channel in selected]


def _parse_position(channel: RecordChannel) -> float:
    """Parse a position [m] from a heading such as "x = 2 m"; NaN if there is none."""
    if not (match := _POSITION.search(channel.column.name)):
        return math.nan
    return float(convert_units(np.array(float(match[1].replace(",", "."))), match[2].lower(), "m"))


def convert_levels(channel: RecordChannel, unit: str | None, target_unit: str = "m") -> Floats:
    """Convert an instrument's readings, with NaN for missing-value sentinels such as -9999.

    Parameters
    ----------
    channel : RecordChannel
        The instrument's column.
    unit : str | None
        Its unit, if the heading states none.
    target_unit : str, optional
        Unit of the result.

    Returns
    -------
    Floats
        One value per row of the table.
    """
    raw = channel.parse_numbers()
    if not (np.abs(raw) >= _MISSING_SENTINELS[0]).any():
        return channel.convert_values(target_unit, unit)
    is_sentinel = np.isin(np.abs(raw), _MISSING_SENTINELS) | (np.abs(raw) > 1e9)
    if is_sentinel.any() and len(others := raw[~is_sentinel & ~np.isnan(raw)]):
        is_sentinel &= np.abs(raw - np.median(others)) > 1.5 * np.ptp(others)
    return np.where(is_sentinel, np.nan, channel.convert_values(target_unit, unit))
