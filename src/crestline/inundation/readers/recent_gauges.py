"""Match the columns of a gauge table to a surrogate's gauges, and convert them to depths."""

import re

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.flood_surrogate.site import HISTORY_HOURS, FloodSite
from crestline.inundation.compute.recent_records import GaugeDepthReadings
from crestline.inundation.readers.recent_tables import TimedTable
from crestline.inundation.readers.series import LEVEL, find_series_unit
from crestline.io.terrain.checks import identify_datum
from crestline.io.terrain.context import ReadContext
from crestline.tables import Column, parse_heading
from crestline.units.datums import find_datum

_QUANTITY = r"(?:water )?(level|elevation|depth)"
_PLAUSIBLE_DEPTHS = (-0.5, 20.0)
"""A column that names no quantity holds the one whose median depth is in this range [m]."""
_MIN_DEPTH = -3.0
"""A channel may lie this far below its cell [m]. A lower reading is a fault, not a dry gauge."""
_MAX_BED_VARIATION = 0.15
"""Of level minus depth, between its 10th and 90th percentiles [m]."""


def read_gauge_readings(
    timed: TimedTable, site: FloodSite, context: ReadContext
) -> GaugeDepthReadings:
    """Read the depth at each of a site's gauges.

    Where a gauge has both columns, a coast uses the level, since the sea's depth depends on the
    cell, and other sites use the depth. The other column fills blank cells.

    Parameters
    ----------
    timed : TimedTable
        With columns such as NAME_level_m, NAME_depth_m or "NAME level [cm]", in any order.
    site : FloodSite
        The surrogate's site.
    context : ReadContext
        Collects notes.

    Returns
    -------
    GaugeDepthReadings
        A gauge without a column is NaN throughout.
    """
    depths = np.full((len(timed.times), len(site.gauges)), np.nan)
    is_recent = timed.times >= timed.times[-1] - 3600 * HISTORY_HOURS
    order = ("level", "depth") if site.kind == "coastal" else ("depth", "level")
    contradictions = {}
    for index, columns in _match_columns(timed, site, context).items():
        series, name = _read_depths(timed, columns, site, index, context), site.gauge_names[index]
        values, *others = (series[quantity] for quantity in order if quantity in series)
        variation = 0.0
        if others:
            offsets = (values - others[0])[is_recent & np.isfinite(values + others[0])]
            low, median, high = np.percentile(offsets, (10, 50, 90)) if len(offsets) else (0, 0, 0)
            values, variation = np.where(np.isnan(values), others[0] + median, values), high - low
        lowest = np.fmin.reduce(values[is_recent])
        if site.kind != "coastal" and lowest < _MIN_DEPTH:
            contradictions[name] = f"{name} read {-lowest:.1f} m below the bed of its cell."
        elif variation > _MAX_BED_VARIATION:
            contradictions[name] = (
                f"{name} is inconsistent: its level minus its depth varies by {variation:.2f} m."
            )
        else:
            depths[:, index] = values
    if contradictions and np.isnan(depths).all():
        raise InputError(
            f"{timed.table.source} has no usable gauge. {' '.join(contradictions.values())}",
            hint="Check the units, and that levels are on the terrain's datum.",
        )
    return GaugeDepthReadings(timed.times, depths, contradictions)


def _read_depths(
    timed: TimedTable,
    columns: list[tuple[str | None, Column]],
    site: FloodSite,
    index: int,
    context: ReadContext,
) -> dict[str, Floats]:
    """Convert each column of gauge `index` to depths [m], by the quantity that it holds."""
    source, bed, series = timed.table.source, site.gauge_bed[index], {}
    for stated_quantity, column in columns:
        if stated_quantity != "depth":
            check_level_datum(column, site, source)
        values = read_lengths(timed, column, context)
        quantity = stated_quantity or _infer_quantity(values, bed, source, column, context)
        if quantity in series:
            raise InputError(
                f"{source} has two columns with the {quantity} at {site.gauge_names[index]!r}.",
                hint="Remove one.",
            )
        series[quantity] = values - bed if quantity == "level" else values
    return series


def read_lengths(timed: TimedTable, column: Column, context: ReadContext) -> Floats:
    """Read a column of levels or depths.

    Parameters
    ----------
    timed : TimedTable
        The table.
    column : Column
        One of its columns.
    context : ReadContext
        Collects notes.

    Returns
    -------
    ndarray
        In m, at `timed.times`; NaN where missing.
    """
    location = f"{timed.table.source}, column {column.name!r}"
    unit = find_series_unit(column, LEVEL)
    return context.convert_to_si(timed.read_values(column, context), unit, "m", location)


def check_level_datum(column: Column, site: FloodSite, source: str) -> None:
    """Raise InputError if a column's heading names a datum other than the terrain's.

    Parameters
    ----------
    column : Column
        A column of levels.
    site : FloodSite
        The surrogate's site.
    source : str
        The file's name, for messages.
    """
    label = column.label
    for name in site.gauge_names:  # a gauge may be called CD
        label = re.sub(rf"(?i)(?<![^\W_]){re.escape(name)}(?![^\W_])", "", label, count=1)
    datum = find_datum(column.unit or "") or find_datum(label)
    if datum and site.vertical_datum and identify_datum(site.vertical_datum) != datum:
        raise InputError(
            f"{source}, column {column.name!r} is on {datum}, but the model's terrain is on"
            f" {site.vertical_datum}.",
            hint="Convert the levels to the terrain's datum.",
        )


def _fold_name(name: str) -> str:
    """Reduce a name to lower-case words."""
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _match_columns(
    timed: TimedTable, site: FloodSite, context: ReadContext
) -> dict[int, list[tuple[str | None, Column]]]:
    """List each gauge's columns with their quantity, which is None if the heading names none."""
    matches: dict[int, list[tuple[str | None, Column]]] = {}
    ignored_names = []
    for column in timed.columns:
        if match := _match_heading(column, site.gauge_names):
            matches.setdefault(match[0], []).append((match[1], column))
        elif column.name != "data":
            ignored_names.append(column.name)
    source = timed.table.source
    if site.gauges and not matches and site.kind != "coastal":
        raise InputError(
            f"{source} has no column for any of the model's gauges,"
            f" {format_list(site.gauge_names)}; it has {format_list(timed.table.columns)}.",
            hint=f'Head the columns as in "{site.gauge_names[0]}_level_m" or "…_depth_m".',
        )
    if ignored_names:
        names = format_list(ignored_names, max_items=8)
        context.add_note(f"{source}: no gauge of the model matches {names}.")
    return matches


def _match_heading(column: Column, names: tuple[str, ...]) -> tuple[int, str | None] | None:
    """Return the index of the gauge that a heading names, and its quantity if stated."""
    stem = parse_heading(column.name, None, ("length",)).stem
    for index, name in enumerate(names):  # Names may differ only in case or punctuation.
        if stem in (f"{name}_level", f"{name}_depth"):
            return index, stem[-5:]
    candidates = []
    for index, name in enumerate(names):
        folded = re.escape(_fold_name(name))
        patterns = (f"{folded}(?: {_QUANTITY})?", f"{_QUANTITY} (?:at )?{folded}")
        for pattern in patterns:
            if match := re.fullmatch(pattern, _fold_name(stem)):
                candidates.append((index, "level" if match[1] == "elevation" else match[1]))
    return candidates[0] if len(candidates) == 1 else None


def _infer_quantity(
    values: Floats, bed: float, source: str, column: Column, context: ReadContext
) -> str:
    """Tell levels from depths by the `bed` elevation [m], or raise InputError."""
    if np.isnan(values).all() or find_datum(column.unit or ""):
        return "level"
    median, (low, high) = np.nanmedian(values), _PLAUSIBLE_DEPTHS
    is_level, is_depth = low <= median - bed <= high, low <= median <= high
    if is_level == is_depth:
        raise InputError(
            f"{source}, column {column.name!r}: values near {median:.4g} m over a bed at"
            f" {bed:.4g} m could be levels or depths.",
            hint='Add "level" or "depth" to the heading.',
        )
    quantity = "level" if is_level else "depth"
    context.add_note(f"{source}, column {column.name!r} was read as a {quantity}.")
    return quantity
