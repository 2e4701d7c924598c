"""Reading of an irregular-wave test: its gauges, run-up gauge and overtopping tank."""

import math
from dataclasses import replace

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.flume.recordings.gauges.logged_tests import SimulatedLayout
from crestline.flume.recordings.gauges.readers.gauge_records import (
    OVERTOPPING_PATTERN,
    RUNUP_PATTERN,
    convert_levels,
    read_gauges,
)
from crestline.flume.recordings.headings import RecordChannel, match_channels
from crestline.flume.settings.recordings import SpectrumSettings
from crestline.flume.wave_analysis.gauge_analysis import WaveGauge
from crestline.flume.wave_analysis.sea_state_analysis import SeaStateRecord
from crestline.io.tables import TableSource
from crestline.units import convert_units

_WATER_DENSITY = 1000.0
"""Of the fresh water in a weighing tank [kg/m³]."""


def read_sea_state_record(
    source: TableSource, settings: SpectrumSettings, depth: float
) -> SeaStateRecord:
    """Read the instruments of one test, in SI units.

    Parameters
    ----------
    source : TableSource
        Path or DataFrame.
    settings : SpectrumSettings
        Options that select the columns and their units.
    depth : float
        Still-water depth [m], used unless `settings.gauge_depths` is set.

    Returns
    -------
    SeaStateRecord
        The instruments, including any still water before `settings.start`.

    Raises
    ------
    InputError
        If a column that an option names cannot be read.
    """
    named = [name for name in (settings.runup, settings.overtopping) if name]
    record = read_gauges(
        source,
        settings.model_copy(update={"start": -math.inf}),
        depth,
        named,
        f"{RUNUP_PATTERN}|{OVERTOPPING_PATTERN}",
    )
    named_channels, notes = iter(record.other_channels), list(record.notes)
    instruments: list[WaveGauge | None] = []
    for option, name, pattern, convert in (
        ("--runup", settings.runup, RUNUP_PATTERN, _convert_runup),
        ("--overtopping", settings.overtopping, OVERTOPPING_PATTERN, _convert_overtopping),
    ):
        matches = [next(named_channels)] if name else match_channels(record.other_channels, pattern)
        instrument = None
        if len(matches) > 1:
            names = format_list(channel.column.name for channel in matches)
            notes.append(f"{matches[0].source}: choose one of {names} with {option}.")
        elif matches:
            try:
                values = convert(matches[0], settings)[record.rows]
                instrument = WaveGauge(matches[0].name, record.gauges[0].time, values, depth)
            except InputError as error:
                if name:
                    raise
                notes.append(f"Not analysed: {' '.join(str(error).splitlines())}")
        instruments.append(instrument)
    return SeaStateRecord(record.gauges, instruments[0], instruments[1], notes, record.origin)


def apply_layout(
    record: SeaStateRecord, layout: SimulatedLayout, settings: SpectrumSettings
) -> tuple[SeaStateRecord, SpectrumSettings]:
    """Add a simulation's gauge positions, depths and warm-up, unless options give them.

    Parameters
    ----------
    record : SeaStateRecord
        The instruments of series.csv.
    layout : SimulatedLayout
        The layout in summary.json.
    settings : SpectrumSettings
        Analysis options.

    Returns
    -------
    tuple[SeaStateRecord, SpectrumSettings]
        The completed record, and the options with the simulation's array and start.
    """
    names = [f"gauge_{number}_m" for number in range(1, len(layout.positions) + 1)]
    positions = {} if settings.positions else dict(zip(names, layout.positions, strict=True))
    depths = {} if settings.gauge_depths else dict(zip(names, layout.depths, strict=False))
    gauges = [
        replace(g, position=positions.get(g.name, g.position), depth=depths.get(g.name) or g.depth)
        for g in record.gauges
    ]
    array = tuple(f"gauge_{number}_m" for number in layout.array_numbers)
    # --gauge may leave out gauges of the array.
    defaults = {"start": layout.start, "array": () if settings.gauges else array}
    runup = None if layout.is_runup_limited else record.runup
    notes = list(record.notes)
    if layout.discharge_interval:
        low, high = layout.discharge_interval
        notes.append(
            f"With the solver's own error, the mean discharge is between {low:.2g} and {high:.2g}"
            " m²/s. Its standard error here is that of sampling only."
        )
    update = {key: value for key, value in defaults.items() if key not in settings.model_fields_set}
    return replace(record, gauges=gauges, runup=runup, notes=notes), settings.model_copy(
        update=update
    )


def _convert_runup(channel: RecordChannel, settings: SpectrumSettings) -> Floats:
    """Convert a run-up gauge's readings to vertical levels [m]."""
    if not (channel.unit or settings.unit):
        raise InputError(
            f"{channel.source}, column {channel.name!r} states no unit.", hint="Add --unit."
        )
    return convert_levels(channel, settings.unit) * math.sin(math.radians(settings.runup_slope_deg))


def _convert_overtopping(channel: RecordChannel, settings: SpectrumSettings) -> Floats:
    """Convert a tank's volume, mass or level to the volume per metre of crest [m³/m]."""
    subject = f"{channel.source}, column {channel.column.name!r}"
    unit = "m2" if channel.column.name.endswith("_m3_per_m") else channel.unit
    si_unit = next((si for si in ("m2", "m3", "kg", "m") if _is_convertible(unit, si)), None)
    if si_unit is None:
        raise InputError(
            f"{subject}: overtopping needs a unit of volume, mass or level, got {unit!r}.",
            hint="Write it in the heading, such as [l], [l/m], [kg] or [mm].",
        )
    values = convert_levels(replace(channel, unit=unit), None, si_unit)
    if si_unit == "m2":
        return values
    volume_per_unit = {"m3": 1.0, "kg": 1 / _WATER_DENSITY, "m": settings.tank_area}[si_unit]
    if volume_per_unit is None or settings.tray_width is None:
        options = "--tray-width and --tank-area" if si_unit == "m" else "--tray-width"
        raise InputError(f"{subject} is in {unit}, not per metre of crest.", hint=f"Add {options}.")
    return values * volume_per_unit / settings.tray_width


def _is_convertible(unit: str | None, si_unit: str) -> bool:
    """Test whether `unit` is given, and has the dimension of `si_unit`."""
    try:
        return unit is not None and bool(convert_units(np.array(1.0), unit, si_unit))
    except InputError:
        return False
