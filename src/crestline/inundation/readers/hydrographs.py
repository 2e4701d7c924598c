"""Water levels and discharges against time, in SI units."""

from dataclasses import replace

import numpy as np

from crestline.core.errors import InputError
from crestline.inundation.readers.series import (
    DISCHARGE,
    LEVEL,
    SeriesRecord,
    check_non_negative,
    read_series,
)
from crestline.inundation.readers.times import (
    check_overlap,
)
from crestline.inundation.settings import (
    BoundarySettings,
    InflowSettings,
    SeriesSettings,
)
from crestline.io.terrain.checks import identify_datum
from crestline.io.terrain.context import ReadContext, convert_values
from crestline.shallow_water.time_series import LinearSeries
from crestline.units import has_dimension


def read_levels(
    settings: SeriesSettings,
    context: ReadContext,
    key: str,
    duration: float,
    terrain_datum: str | None,
    *,
    allows_gaps: bool = False,
) -> LinearSeries:
    """Read water levels [m] on the terrain's datum.

    Parameters
    ----------
    settings : SeriesSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.
    key : str
        The setting's name, for messages.
    duration : float
        Of the run [s].
    terrain_datum : str or None
        A heading that names another datum is refused unless the settings have an offset.
    allows_gaps : bool
        Whether rows without a value are skipped.

    Returns
    -------
    LinearSeries
    """
    record = read_series(settings, context, key, LEVEL, duration, allows_gaps=allows_gaps)
    check_overlap(record.times, duration, record.location)
    has_offset = "offset" in settings.model_fields_set
    datums = {identify_datum(datum) for datum in (record.datum, terrain_datum) if datum}
    if len(datums) > 1 and not has_offset:
        raise InputError(
            f"{record.location} is on {record.datum}, but the terrain is on {terrain_datum}.",
            hint="Give the height of its datum above the terrain's as offset beside its name.",
        )
    levels = context.convert_to_si(record.values, record.unit, "m", record.location)
    return LinearSeries(record.times, levels + settings.offset)


def read_discharges(
    settings: InflowSettings | BoundarySettings,
    context: ReadContext,
    key: str,
    duration: float,
    width: float | None,
) -> LinearSeries:
    """Read a hydrograph, which may be per metre of width.

    Parameters
    ----------
    settings : SeriesSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.
    key : str
        The setting's name, for messages.
    duration : float
        Simulated time [s].
    width : float or None
        Multiplies a discharge per metre [m].

    Returns
    -------
    LinearSeries
        In m³/s, >= 0.
    """
    record = read_series(settings, context, key, DISCHARGE, duration)
    check_overlap(record.times, duration, record.location)
    if record.is_simulated:
        record = _remove_reverse_flow(record, context)
    check_non_negative(record)
    if record.unit != "m3/s" and has_dimension(record.unit, "m2/s"):
        return _convert_unit_discharges(record, context, width)
    if settings.width:
        raise InputError(
            f"{context.location}, {key}: width = {width:g} m needs a discharge per metre, but"
            f" {record.location} is in {record.unit or 'm3/s'}.",
            hint='Remove width, or add unit = "m2/s" beside the file\'s name.',
        )
    discharges = context.convert_to_si(record.values, record.unit, "m3/s", record.location)
    for index, is_outside in ((0, record.times[0] > 0), (-1, record.times[-1] < duration)):
        if is_outside and discharges[index] > 0:
            context.add_note(
                f"{record.location}: {discharges[index]:.4g} m³/s is held"
                f" {'after' if index else 'before'} {record.times[index]:g} s."
            )
    return LinearSeries(record.times, discharges)


def _convert_unit_discharges(
    record: SeriesRecord, context: ReadContext, width: float | None
) -> LinearSeries:
    """Multiply an overtopping hydrograph per metre by `width` [m]; it is zero outside its times."""
    if width is None:
        raise InputError(
            f"{record.location} is a discharge per metre of crest.",
            hint="Add width, the overtopped length of crest, beside the file's name.",
        )
    discharges = width * convert_values(record.values, str(record.unit), "m2/s", record.location)
    first, last = record.times[[0, -1]]
    context.add_note(
        f"{record.location} was multiplied by a width of {width:.4g} m, which gives"
        f" {np.trapezoid(discharges, record.times):.4g} m³. The inflow is 0 outside {first:.4g} to"
        f" {last:.4g} s."
    )
    margin = 1e-6 * max(abs(first), abs(last), 1)
    return LinearSeries([first - margin, *record.times, last + margin], np.pad(discharges, 1))


def _remove_reverse_flow(record: SeriesRecord, context: ReadContext) -> SeriesRecord:
    """Set the flow that drains back from a crest to zero, and keep the net volume."""
    forward = np.maximum(record.values, 0)
    net_volume, forward_volume = np.trapezoid([record.values, forward], record.times)
    if not 0 <= net_volume < forward_volume:
        return record
    context.add_note(
        f"{record.location}: reverse flow, {100 * (1 - net_volume / forward_volume):.2g} % of the"
        " volume, was set to 0, and the rest was scaled to the net volume."
    )
    return replace(record, values=forward * net_volume / forward_volume)
