"""From gauge histories and forcing to a flood forecast."""

import math

import numpy as np
from numpy.typing import ArrayLike

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.flood_surrogate.conditioning import condition_model
from crestline.flood_surrogate.forcing_checks import LEVEL_CONFLICT_HINT
from crestline.flood_surrogate.forecast import FloodForecast
from crestline.flood_surrogate.gauge_checks import GaugeFault
from crestline.flood_surrogate.model import FloodSurrogate
from crestline.flood_surrogate.records import pad_series
from crestline.flood_surrogate.scenarios import forecast_states
from crestline.flood_surrogate.site import (
    FORCING_HISTORY_HOURS,
    HISTORY_HOURS,
    HORIZON_HOURS,
    SAMPLES_PER_HOUR,
    WET_DEPTH,
    FloodSite,
)

_MIN_GAUGE_FRACTION = 1 / 3
_OUT_OF_DOMAIN_FACTOR = 1.5
"""Factor of the model error outside the training range, where it is not calibrated."""


def predict_flood(
    model: FloodSurrogate,
    gauge_depths: ArrayLike,
    past_forcing: ArrayLike | None = None,
    future_forcing: ArrayLike | None = None,
    *,
    horizon_hours: int = HORIZON_HOURS,
) -> FloodForecast:
    """Check the gauges, estimate the current state, and forecast it hourly.

    Parameters
    ----------
    model : FloodSurrogate
        A fitted surrogate.
    gauge_depths : array_like
        Hourly depth [m], indexed [hour, gauge] in the site's order; the last row is now. NaN is
        missing.
    past_forcing, future_forcing : array_like, optional
        Samples as in `TrainingStorm` [m/s, m³/s or m]. The past ends now, and the future starts
        one `FORCING_STEP` later. NaN, and any time that they do not cover, is unknown.
    horizon_hours : int, optional
        Longest lead [h], at most `HORIZON_HOURS`.

    Returns
    -------
    FloodForecast

    Raises
    ------
    InputError
        If too few gauges are usable, if they contradict the forcing, or if an input is invalid.
    """
    site = model.site
    if not 0 <= horizon_hours <= HORIZON_HOURS:
        raise InputError(f"horizon_hours must be 0 to {HORIZON_HOURS}, got {horizon_hours}.")
    readings = _check_readings(site, gauge_depths)
    past, future = _check_forcing(site, past_forcing), _check_forcing(site, future_forcing)
    future = pad_series(future[::-1], horizon_hours * SAMPLES_PER_HOUR)[::-1]
    is_forcing_current = past.size > 0 and not np.isnan(past[-1])

    faults = model.gauge_checker.find_faults(model.estimator.build_observation(readings, past))
    if site.kind != "coastal" or not is_forcing_current:
        _check_usable_count(site, list(faults.values()))
    warnings = _compare_forcing(model, readings, past, faults)
    readings[:, list(faults)] = np.nan
    history = pad_series(readings, HISTORY_HOURS + 1)
    forcing = np.concatenate([pad_series(past, FORCING_HISTORY_HOURS * SAMPLES_PER_HOUR), future])
    warnings += model.domain_checker.list_warnings(history, forcing)
    if site.kind == "river":
        # Below the base flow of training, the hourly step is unstable.
        past, future = (np.maximum(each, model.forcing_range[0]) for each in (past, future))
    state = condition_model(model, readings, past)
    future_hours = future.reshape(horizon_hours, SAMPLES_PER_HOUR)
    states = forecast_states(
        state.project_states,
        model.records,
        site.kind == "coastal",
        state.initial_state,
        future_hours,
    )

    warnings += state.warnings
    warnings = warnings or model.domain_checker.list_state_warnings(states.expected)
    unknown_counts = np.concatenate([[0], np.isnan(future_hours).any(axis=1).cumsum()])
    notes = _list_notes(site, history, is_forcing_current, int(unknown_counts[-1]), horizon_hours)
    return FloodForecast(
        model,
        tuple(faults.values()),
        warnings,
        (*notes, state.routing_note) if state.routing_note else notes,
        int(unknown_counts[-1]),
        readings,
        past,
        state.decoder,
        state.intervals,
        states,
        state.error_factors * (_OUT_OF_DOMAIN_FACTOR if warnings else 1),
        state.intervals.spread_factors[unknown_counts],
    )


def _check_readings(site: FloodSite, gauge_depths: ArrayLike) -> Floats:
    """Return a copy of the readings [m], in which a negative depth is dry."""
    depths = np.asarray(gauge_depths, float)
    if depths.ndim != 2 or depths.shape[1] != len(site.gauges):
        raise InputError(
            f"gauge_depths must have shape (hours, {len(site.gauges)}), got {depths.shape}."
        )
    return np.where(np.isinf(depths), np.nan, depths.clip(min=0))


def _check_forcing(site: FloodSite, forcing: ArrayLike | None) -> Floats:
    """Return the forcing samples as an array, which is empty for None."""
    values = np.asarray(() if forcing is None else forcing, float)
    if values.ndim != 1 or np.isinf(values).any():
        raise InputError(f"The {site.forcing_name} must be a series of finite numbers or NaN.")
    if site.kind != "coastal" and (values < 0).any():
        raise InputError(f"The {site.forcing_name} must be >= 0, got {np.nanmin(values):g}.")
    return values


def _check_usable_count(site: FloodSite, faults: list[GaugeFault]) -> None:
    """Raise InputError if too few gauges remain, or if most of those with readings disagree."""
    if not site.gauges:
        raise InputError("The model has no gauges, so it needs the boundary level up to now.")
    usable_count = len(site.gauges) - len(faults)
    inconsistent_count = sum(fault.kind == "inconsistent" for fault in faults)
    required_count = max(math.ceil(_MIN_GAUGE_FRACTION * len(site.gauges)), inconsistent_count + 1)
    if usable_count < required_count:
        raise InputError(
            f"Too few gauges are usable: {usable_count} of {len(site.gauges)}. A map needs a third"
            " of them, and more than are inconsistent. "
            + " ".join(fault.reason for fault in faults),
            hint="Check the gauges' names, units, datum and clock, and those of the"
            f" {site.forcing_name}.",
        )


def _compare_forcing(
    model: FloodSurrogate, readings: Floats, past: Floats, faults: dict[int, GaugeFault]
) -> tuple[str, ...]:
    """Refuse gauges and forcing whose conflict could give a dry map; describe a lesser conflict."""
    if np.isnan(past).all():
        return ()
    usable = readings.copy()
    usable[:, list(faults)] = np.nan
    if model.site.kind != "coastal":
        model.rise_checker.check_rise(usable, past)
        return ()
    too_high = [gauge for gauge, fault in faults.items() if fault.excess_depth > 0]
    if too_high and not (usable[-HISTORY_HOURS:] > WET_DEPTH).any():
        raise InputError(
            "The gauges contradict the boundary level, so the map could be too dry. "
            + " ".join(faults[gauge].reason for gauge in too_high),
            hint=LEVEL_CONFLICT_HINT,
        )
    usable[:, too_high] = readings[:, too_high]  # The level may be at fault, and not these gauges.
    return model.sea_level_checker.list_warnings(usable, past)


def _list_notes(
    site: FloodSite,
    history: Floats,
    is_forcing_current: bool,
    unknown_hours: int,
    horizon_hours: int,
) -> tuple[str, ...]:
    """Describe the inputs that are unknown."""
    notes = []
    is_missing = np.isnan(history)
    is_used = ~is_missing.all(axis=0)
    if missing_count := int(is_missing[:, is_used].sum()):
        notes.append(
            f"{missing_count} of the {is_used.sum() * len(history)} hourly readings of the last"
            f" {HISTORY_HOURS} h are missing; the interval allows for that."
        )
    if not is_forcing_current:
        notes.append(f"The current {site.forcing_name} is unknown; the gauges give the state.")
    if unknown_hours:
        notes.append(
            f"The {site.forcing_name} is unknown in {unknown_hours} of the next {horizon_hours} h;"
            " scenarios from the training storms stand for it, and widen the interval."
        )
    return tuple(notes)
