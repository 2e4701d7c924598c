"""Conditioning a surrogate on readings and past forcing: the current state and its error."""

from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Floats
from crestline.flood_surrogate.decoder import MapDecoder
from crestline.flood_surrogate.intervals import IntervalModel
from crestline.flood_surrogate.model import FloodSurrogate
from crestline.flood_surrogate.records import pad_series
from crestline.flood_surrogate.routing.spin_up import MATCHED_HOURS, prepend_antecedent_rain
from crestline.flood_surrogate.scenarios import Projection, bind_state
from crestline.flood_surrogate.site import (
    FORCING_HISTORY_HOURS,
    HISTORY_HOURS,
    SAMPLES_PER_HOUR,
    WET_DEPTH,
)

_EXTRAPOLATION_EXPONENT = 2
_MAX_MISFIT_RATIO = 5.0
"""Beyond this multiple of the typical misfit, the rain does not explain the readings."""
_MAX_PARAMETER_SCORE = 6.0
"""Nor does a forcing that needs a hidden parameter of this many training standard deviations."""


@dataclass(frozen=True, eq=False)
class ConditionedState:
    """What is known now.

    Attributes
    ----------
    project_states : callable
        Gives the states under future forcing.
    initial_state : ndarray
        The regression's current state, by which scenarios are chosen.
    decoder : MapDecoder
    intervals : IntervalModel
        Those that fit the projected states.
    error_factors : ndarray
        Factor of the model error by lead.
    routing_note : str
        Why a model's storage network is not in use, or what it assumes; otherwise empty.
    warnings : tuple of str
        Inputs that contradict each other, as those of no training storm do.
    """

    project_states: Projection
    initial_state: Floats
    decoder: MapDecoder
    intervals: IntervalModel
    error_factors: Floats
    routing_note: str = ""
    warnings: tuple[str, ...] = ()


def condition_model(model: FloodSurrogate, readings: Floats, past: Floats) -> ConditionedState:
    """Estimate the current state from all usable inputs, without checking the gauges.

    Parameters
    ----------
    model : FloodSurrogate
        A fitted surrogate.
    readings : ndarray
        Hourly depth [m] up to now, indexed [hour, gauge]; NaN is missing.
    past : ndarray
        Forcing samples up to now [m/s, m³/s or m]; NaN is unknown.

    Returns
    -------
    ConditionedState
    """
    estimator, routed = model.estimator, model.routed
    rain, storm_readings = _select_known_record(readings, past)
    is_from_start = model.site.kind != "coastal" and _starts_at_rest(model, storm_readings)
    if is_from_start:
        sample_count = FORCING_HISTORY_HOURS * SAMPLES_PER_HOUR
        past = pad_series(rain.ravel(), sample_count, model.records.initial_forcing)
    observation = estimator.build_observation(readings, past)
    noise = estimator.estimate_noise(observation)
    state, pattern_error = estimator.estimate_state(observation, noise)
    projection = bind_state(model.dynamics, state)
    factors = model.intervals.compute_lead_factors(pattern_error)

    def use_regression(note: str) -> ConditionedState:
        scores = np.abs(state[model.basis.mode_count :])
        is_implausible = model.site.kind != "coastal" and (scores > _MAX_PARAMETER_SCORE).any()
        if is_implausible and not np.isnan(past).all() and not np.isnan(readings).all():
            return _discard_past_forcing(model, readings)
        return ConditionedState(projection, state, model.decoder, model.intervals, factors, note)

    if routed is None or model.routed_intervals is None:
        return use_regression("")
    intervals, typical_misfit, note = model.routed_intervals, routed.typical_misfit, ""
    noise_ratio = intervals.compute_lead_factors(noise) / (intervals.lead_factors[0] + 1e-9)
    is_unobserved = len(rain) > HISTORY_HOURS and np.isnan(storm_readings[0]).all()
    if not (is_from_start or is_unobserved or len(rain) >= FORCING_HISTORY_HOURS):
        is_matchable = not np.isnan(storm_readings[:MATCHED_HOURS]).all()
        if routed.spin_up is None or len(rain) < HISTORY_HOURS or not is_matchable:
            return use_regression(
                "The rain is not known without gaps from the start of the storm, so it is not"
                " routed over the terrain, and the interval is wider."
            )
        intervals, typical_misfit = routed.spin_up.intervals, routed.spin_up.typical_misfit
        note = (
            f"The rain before the last {len(rain)} h is unknown. That of a similar training storm"
            " is used, and the interval is wider."
        )
        storm_readings, rain = prepend_antecedent_rain(
            routed.tracker, model.records, storm_readings, rain
        )
    storm = routed.tracker.track_storm(storm_readings, rain, noise)
    # Beyond the training range both maps fit worse, but the network extrapolates better.
    max_depths = model.records.gauge_depths.max(axis=0) + WET_DEPTH
    ratios = np.fmax.reduce(pad_series(readings, HISTORY_HOURS + 1), initial=0) / max_depths
    extrapolation = max(float(ratios.max()), 1.0) ** _EXTRAPOLATION_EXPONENT
    misfit_ratio = float(np.fmax(storm.misfit / typical_misfit / extrapolation, 1))
    if misfit_ratio > _MAX_MISFIT_RATIO:
        return _discard_past_forcing(model, readings)
    # Weights are inverse variances: scale each by how much worse its inputs are than in training.
    regression_ratio = (factors + 1e-9) / (model.intervals.lead_factors[0] + 1e-9)
    weights = routed.blend_weights * (regression_ratio * extrapolation) ** 2
    weights /= weights + (1 - routed.blend_weights) * misfit_ratio**2
    gauge_fraction = max((~np.isnan(storm_readings)).any(axis=0).mean(), 0.1)
    routed_ratio = misfit_ratio / np.sqrt(gauge_fraction)
    ratio = weights * routed_ratio + (1 - weights) * regression_ratio
    return ConditionedState(
        routed.build_projection(storm, noise, projection, model.basis.mode_count, weights),
        state,
        model.routed_decoder,
        intervals,
        intervals.lead_factors[0] * noise_ratio * ratio,
        note,
    )


def _discard_past_forcing(model: FloodSurrogate, readings: Floats) -> ConditionedState:
    """Condition on the `readings` alone, with a warning that the forcing contradicts them."""
    name = model.site.forcing_name
    warning = (
        f"The past {name} does not explain the gauge readings, so it is left out. Check the gauges,"
        f" and the unit and clock of the {name}: the future {name} is used as given."
    )
    state = condition_model(model, readings, np.empty(0))
    return replace(state, routing_note="", warnings=(warning,))


def _select_known_record(readings: Floats, past: Floats) -> tuple[Floats, Floats]:
    """Return the latest whole hours of forcing without a gap, and the readings of that time."""
    unknown = np.flatnonzero(np.isnan(past))
    hour_count = (len(past) - 1 - int(unknown.max(initial=-1))) // SAMPLES_PER_HOUR
    forcing = pad_series(past, hour_count * SAMPLES_PER_HOUR).reshape(-1, SAMPLES_PER_HOUR)
    return forcing, pad_series(readings, hour_count + 1)


def _starts_at_rest(model: FloodSurrogate, readings: Floats) -> bool:
    """Check that the gauges first read the depths with which the training storms start."""
    initial_depths = model.records.gauge_depths[model.records.hours == 0].mean(axis=0)
    deviations = np.abs(readings[0] - initial_depths)
    is_read = ~np.isnan(deviations)
    if len(readings) < 2 or 2 * is_read.sum() < len(is_read):
        return False
    return bool((deviations[is_read] < max(WET_DEPTH, 3.5 * model.gauge_noise)).all())
