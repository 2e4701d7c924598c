"""A case's rain, inflow and sea level records, on the time step of the training storms."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.flood_surrogate.site import FORCING_STEP, SiteKind
from crestline.inundation.compute.initial_state import EDGES
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.settings import SIDES, Side
from crestline.shallow_water.sources import Rain
from crestline.shallow_water.time_series import LinearSeries, estimate_period

type ForcingName = Literal["rain", "level", "inflow"]

SITE_KINDS: dict[ForcingName, SiteKind] = {
    "rain": "rainfall",
    "level": "coastal",
    "inflow": "river",
}
"""In the order of preference of the forcing that becomes the surrogate's input."""
MIN_TIDE_PERIOD = 3600.0
"""Shorter waves are not tides or surges [s]."""
_MAX_RECORD_STEP_COUNT = 200 * 365 * 144


@dataclass(frozen=True)
class StormRecords:
    """The records from which storms are drawn; None for a forcing that is absent or held constant.

    Attributes
    ----------
    rain : ndarray or None
        Basin-mean rate in each step [m/s].
    discharge : ndarray or None
        Sum of all inflows above their base flows [m³/s].
    level : ndarray or None
        Level of the first of `level_sides` above `still_level` [m].
    still_level : float
        Initial level on that side [m].
    level_sides : tuple of Side
        The sides whose level follows the storm tide.
    forcing : {"rain", "level", "inflow"}
        The one that the surrogate takes as an input. The others vary unobserved.
    """

    rain: Floats | None
    discharge: Floats | None
    level: Floats | None
    still_level: float
    level_sides: tuple[Side, ...]
    forcing: ForcingName

    @property
    def is_tide_only(self) -> bool:
        """Whether nothing but the sea level varies."""
        return self.rain is None and self.discharge is None


def extract_records(model: InundationModel, forcing: ForcingName | None = None) -> StormRecords:
    """Resample a case's forcing. Tables count in full, also beyond the case's duration.

    Parameters
    ----------
    model : InundationModel
        The case.
    forcing : {"rain", "level", "inflow"}, optional
        The surrogate's input; by default the first of these that the case has.

    Returns
    -------
    StormRecords

    Raises
    ------
    InputError
        If the case has no forcing from which storms can be drawn, or has a single timed event.
    """
    inputs = model.inputs
    settings = inputs.settings
    if settings.slide or settings.has_timed_failure or settings.initial.uplift_file:
        raise InputError(
            f"{inputs.location} has a slide, an uplift or a timed failure, which gauges and rain"
            " cannot predict.",
            hint="Remove it, or use `crestline inundation ensemble`. A [[breach]] with a trigger"
            " can stay.",
        )
    rain = None if inputs.rain is None else _average_rain(inputs.rain, model)
    if rain is not None and not rain.any():
        rain = None
    hydrographs = list_hydrographs(model)
    sides = [s for s in inputs.boundary_series if settings.boundaries.get_side(s).kind != "inflow"]
    level_sides = [side for side in sides if np.ptp(inputs.boundary_series[side].values) > 0]
    discharge = None
    if any(np.ptp(series.values) > 0 for series in hydrographs):
        times = _list_record_times(hydrographs)
        discharge = np.sum(
            [np.interp(times, s.times, s.values) - s.values.min() for s in hydrographs], axis=0
        )
    level, still_level = None, 0.0
    if level_sides:
        level, still_level = _extract_level(model, level_sides[0])
    pairs = zip(SITE_KINDS, (rain, level, discharge), strict=True)
    available = [name for name, record in pairs if record is not None]
    if not available:
        raise InputError(
            f"{inputs.location} has no rain, and no inflow or boundary level that varies in time,"
            " so there is no record from which to draw storms.",
            hint='Add [rain], or a file to an inflow or to a boundary of kind = "tide".',
        )
    if forcing not in (None, *available):
        raise InputError(
            f"{inputs.location} has no record for forcing = {forcing!r}.",
            hint=f"Use {format_list(available, 'or')}.",
        )
    return StormRecords(
        rain, discharge, level, still_level, tuple(level_sides), forcing or available[0]
    )


def list_inflow_sides(model: InundationModel) -> list[Side]:
    """List the sides through which a discharge enters.

    Parameters
    ----------
    model : InundationModel
        The case.

    Returns
    -------
    list of Side
    """
    boundaries = model.inputs.settings.boundaries
    return [side for side in SIDES if boundaries.get_side(side).kind == "inflow"]


def list_hydrographs(model: InundationModel) -> list[LinearSeries]:
    """List the discharges of the [[inflow]] tables, then of the inflow sides.

    Parameters
    ----------
    model : InundationModel
        The case.

    Returns
    -------
    list of LinearSeries
        In m³/s.
    """
    inputs = model.inputs
    return [*inputs.inflow_series, *(inputs.boundary_series[s] for s in list_inflow_sides(model))]


def _list_steps(start: float, end: float) -> Floats:
    """List the times [s] from `start` to at least `end`, `FORCING_STEP` apart."""
    step_count = max(math.ceil((end - start) / FORCING_STEP), 1)
    if step_count > _MAX_RECORD_STEP_COUNT:
        raise InputError(
            f"A forcing record spans {(end - start) / 3.156e7:,.0f} years; the limit is 200.",
            hint="Check the unit of its time column.",
        )
    return start + FORCING_STEP * np.arange(step_count + 1.0)


def _list_record_times(records: list[LinearSeries]) -> Floats:
    """List the steps [s] that span all of `records`."""
    return _list_steps(min(s.times[0] for s in records), max(s.times[-1] for s in records))


def _average_rain(rain: Rain, model: InundationModel) -> Floats:
    """Average the rain over the terrain and over each step [m/s]."""
    if isinstance(rain.rates, np.ndarray) and rain.rates.ndim == 1:
        rates = rain.rates
    else:
        has_terrain = np.isfinite(model.problem.grid.bed)
        frames = map(rain.read_rates, range(len(rain.rates)))
        rates = np.array(
            [np.broadcast_to(f, has_terrain.shape)[has_terrain].mean() for f in frames]
        )
    totals = np.append(0, np.cumsum(rates * np.diff(rain.times)))
    steps = _list_steps(rain.times[0], rain.times[-1])
    step_rates: Floats = np.diff(np.interp(steps, rain.times, totals)) / FORCING_STEP
    return step_rates


def _extract_level(model: InundationModel, side: Side) -> tuple[Floats, float]:
    """Return the side's record above its initial level, and that level [m]."""
    series, location = model.inputs.boundary_series[side], model.inputs.location
    period = estimate_period(series)
    if model.inputs.settings.boundaries.get_side(side).kind == "wave" or (period < MIN_TIDE_PERIOD):
        raise InputError(
            f"{location}, boundaries.{side}: the record is a wave with a period of about"
            f" {period:.0f} s, which hourly maps cannot resolve.",
            hint='Train on tides and surges: kind = "tide", with a period of an hour or more.',
        )
    depths = model.edge_depths[side]
    levels = (model.bed[EDGES[side]] + depths)[depths > 0]
    still_level = float(np.median(levels) if len(levels) else series.values.min())
    record = np.interp(_list_record_times([series]), series.times, series.values)
    return record - still_level, still_level
