"""Training forecasts: an archive if it is long enough, else measurements plus an assumed error."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crestline.core.arrays import Floats, Ints
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.core.timestamps import DAY, HOUR
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_channel import GriddedChannel
from crestline.port.compute.observations.issued_forecasts import build_gridded_forecasts
from crestline.port.compute.observations.records import (
    FORECAST_SOURCES,
    PRESSURE_FORECAST,
    SURGE_FORECAST,
    IssuedForecasts,
)
from crestline.port.compute.observations.tide import count_days

_ISSUE_INTERVAL_HOURS = 12
_MAX_GAP_HOURS = 6
# Assumed standard deviation of the error at leads of 0 and 48 h, and its decorrelation time [h].
_PRESSURE_ERROR = 0.5, 1.5, 12  # hPa
_WIND_ERROR = 0.25, 0.45, 6  # per component, relative to the measured standard deviation
_SURGE_ERROR = 0.4, 0.6, 8  # relative to the measured standard deviation
_AMPLITUDE_ERROR = 0.2  # of one issue's wind stress or surge, relative


def add_training_forecasts(
    conditions: PortConditions, forecasts: Mapping[str, IssuedForecasts], fold_starts: Ints
) -> tuple[PortConditions, list[str]]:
    """Add a forecast of each variable to train on.

    An archive is used if it spans two folds, and a year or half the record, or if the variable was
    not measured. Otherwise forecasts are simulated from the measurements.

    Parameters
    ----------
    conditions : PortConditions
        Gauge and weather records of the training period.
    forecasts : Mapping[str, IssuedForecasts]
        Issues of the training period by source name; they may be empty.
    fold_starts : Ints
        Start of each fold but the first [Unix time, s].

    Returns
    -------
    conditions : PortConditions
        The same records with their forecasts.
    notes : list[str]
        Data notes.

    Raises
    ------
    InputError
        If there are forecast variables, but none has an archive or measurements.
    """
    gauge, times = conditions.gauge, conditions.grid.compute_times()
    archives, selected, notes = build_gridded_forecasts(forecasts, conditions), {}, []
    min_days = min(365, count_days(times[gauge.surge.is_recent]) / 2)
    for name in forecasts:
        is_covered = gauge.surge.is_recent & (name in archives and archives[name].is_usable)
        day_count = count_days(times[is_covered])
        spans_folds = len(np.unique(np.searchsorted(fold_starts, times[is_covered], "right"))) > 1
        if spans_folds and day_count >= min_days:
            selected[name] = archives[name]
        elif simulated := simulate_forecasts(name, conditions):
            selected |= build_gridded_forecasts({name: simulated}, conditions)
        elif spans_folds:
            selected[name] = archives[name]
        else:
            notes.append(f"The {name} is not used: there is no archive or measurement to train on.")
    if forecasts and not selected:
        raise InputError(
            f"[forecast]: the training period has no archive of the"
            f" {format_list(list(forecasts), quote=False)}, and no measurements of it.",
            hint="Add past forecasts to its files, or measured wind and pressure under [weather].",
        )
    return replace(conditions, forecasts=selected), notes


def simulate_forecasts(name: str, conditions: PortConditions) -> IssuedForecasts | None:
    """Simulate 12-hourly forecasts by adding seeded errors to the measurements that follow.

    Parameters
    ----------
    name : str
        Source name, one of `FORECAST_SOURCES`.
    conditions : PortConditions
        Gauge and weather records on the time grid.

    Returns
    -------
    IssuedForecasts | None
        Issues marked as simulated; None if the variable was not measured.
    """
    grid, is_surge = conditions.grid, name == SURGE_FORECAST
    channels = (
        [conditions.gauge.surge] if is_surge else conditions.get_channels(FORECAST_SOURCES[name])
    )
    if not channels or not all(channel.is_recent.any() for channel in channels):
        return None
    times = np.arange(-(-grid.start // DAY) * DAY, grid.compute_times()[-1], HOUR)
    measured = np.array([_interpolate_gaps(channel, times) for channel in channels])
    hour_count = grid.horizon // HOUR + _ISSUE_INTERVAL_HOURS + 1
    rng = np.random.default_rng(list(FORECAST_SOURCES).index(name))
    if is_surge:  # a surge model does not resolve hourly noise in the residual
        measured[:, 1:-1] = (measured[:, :-2] + 2 * measured[:, 1:-1] + measured[:, 2:]) / 4
    padded = np.pad(measured, ((0, 0), (0, hour_count - 1)), constant_values=np.nan)
    truth = sliding_window_view(padded, hour_count, axis=1)[:, ::_ISSUE_INTERVAL_HOURS]
    amplitude = np.exp(_AMPLITUDE_ERROR * rng.standard_normal((truth.shape[1], 1)))
    if name == PRESSURE_FORECAST:
        values = truth + _draw_errors(rng, truth.shape, *_PRESSURE_ERROR)
    elif is_surge:
        errors = np.nanstd(measured) * _draw_errors(rng, truth.shape, *_SURGE_ERROR)
        values = amplitude * (truth - np.nanmean(measured)) + errors
    else:
        velocity = truth / np.sqrt(np.maximum(np.hypot(*truth), 1e-12))
        velocity_std = np.sqrt(np.nanvar(velocity, axis=(1, 2)).mean())
        velocity += velocity_std * _draw_errors(rng, truth.shape, *_WIND_ERROR)
        values = amplitude * velocity * np.hypot(*velocity)
    hour_counts = np.isfinite(values).all(axis=0).cumprod(axis=1).sum(axis=1)
    has_values = hour_counts > 0
    return IssuedForecasts(
        issue_times=times[::_ISSUE_INTERVAL_HOURS][has_values],
        hour_counts=hour_counts[has_values],
        values=np.nan_to_num(values[:, has_values]),
        spread=np.zeros((has_values.sum(), hour_count)),
        max_age=_ISSUE_INTERVAL_HOURS * HOUR,
        is_simulated=True,
    )


def compute_reference_spread(issued: IssuedForecasts, surge_std: float) -> float:
    """Compute the ensemble spread that the training errors already include.

    Parameters
    ----------
    issued : IssuedForecasts
        Surge forecasts used in training.
    surge_std : float
        Standard deviation of the measured surge [m].

    Returns
    -------
    float
        The larger of the archive's RMS spread and the assumed error at lead 0 [m].
    """
    return max(float(np.sqrt(np.mean(issued.spread**2))), _SURGE_ERROR[0] * surge_std)


def _interpolate_gaps(channel: GriddedChannel, times: Ints) -> Floats:
    """Interpolate a channel at `times` [Unix time, s]; NaN over 6 hours after a sample."""
    grid, is_known = channel.grid, np.isfinite(channel.measured)
    values = np.interp(times, grid.compute_times()[is_known], channel.measured[is_known])
    is_covered = channel.age[grid.find_slots(times)] <= grid.count_slots(_MAX_GAP_HOURS * HOUR)
    return np.where(is_covered, values, np.nan)


def _draw_errors(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    initial_std: float,
    final_std: float,
    decorrelation_hours: float,
) -> Floats:
    """Draw AR(1) errors along the hourly last axis, with `final_std` at a lead of 48 h."""
    errors, correlation = rng.standard_normal(shape), np.exp(-1 / decorrelation_hours)
    for hour in range(1, shape[-1]):
        errors[..., hour] *= np.sqrt(1 - correlation**2)
        errors[..., hour] += correlation * errors[..., hour - 1]
    return errors * (initial_std + (final_std - initial_std) * np.arange(shape[-1]) / 48)
