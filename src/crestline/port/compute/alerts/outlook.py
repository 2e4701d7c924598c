"""Level curves and coming high waters of one forecast, for the operator's page and the report."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.timestamps import DAY
from crestline.port.compute.alerts.scoring import ScoredPeriod
from crestline.port.compute.forecast.forecaster import (
    INTERVAL_LEVEL,
    PeakForecaster,
    compute_error_features,
)
from crestline.port.compute.forecast.high_waters import predict_high_waters
from crestline.port.compute.forecast.surge import compute_level_curves
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import FRESH
from crestline.port.compute.port_model import PortModel

LevelCurve = list[tuple[int, float | None]]


def build_outlook_curves(model: PortModel, conditions: PortConditions) -> dict[str, LevelCurve]:
    """Build the curves around the last slot of the grid.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    conditions : PortConditions
        Gauge and weather records on the time grid.

    Returns
    -------
    dict[str, LevelCurve]
        (time [Unix time, s], level [m] or None) points under "observed", "tide" if a tide is known,
        and "forecast", "low" and "high" if the data are fresh.
    """
    grid, gauge = conditions.grid, conditions.gauge
    start, times = grid.size - grid.count_slots(DAY), grid.compute_times(grid.horizon)

    def build_curve(first: int, levels: Floats) -> LevelCurve:
        values = (level if level == level else None for level in levels.round(3).tolist())
        return list(zip(times[first:].tolist(), values, strict=False))

    curves = {"observed": build_curve(start, gauge.max_level[start:])}
    if model.gauge.tide.kind != "none":
        curves["tide"] = build_curve(start, gauge.tide[start:])
    if gauge.staleness[-1] == FRESH:
        forecasts = predict_level_curves(model.forecaster, conditions, np.array([grid.size - 1]))
        for name, levels in zip(("forecast", "low", "high"), forecasts[:, 0], strict=True):
            curves[name] = build_curve(grid.size, levels)
    return curves


def predict_level_curves(
    forecaster: PeakForecaster, conditions: PortConditions, rows: Ints
) -> Floats:
    """Forecast the level at each lead, with the peak's prediction interval scaled by its RMSE.

    Parameters
    ----------
    forecaster : PeakForecaster
        Fitted forecaster.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    rows : Ints
        Indices of grid slots at which the port's gauge is fresh.

    Returns
    -------
    Floats
        Level, and the lower and upper bound of its 90 % interval [m], shape (3, rows, leads).
    """
    distribution, tail = forecaster.error_distribution, (1 - INTERVAL_LEVEL) / 2
    errors = np.array([0, *map(distribution.compute_quantile, (tail, 1 - tail))])
    curves = np.empty((3, len(rows), conditions.grid.lead_count))
    for member, indices, anomalies in forecaster.predict_anomalies(conditions, rows):
        levels = compute_level_curves(conditions, rows[indices], anomalies)
        features = compute_error_features(
            forecaster.design, member, conditions, rows[indices], anomalies, levels
        )
        scale = np.outer(
            member.predict_error_scale(features) / features.base_rmse, member.lead_rmse
        )
        curves[:, indices] = levels + errors[:, None, None] * scale
    return curves


def list_coming_high_waters(
    model: PortModel,
    conditions: PortConditions,
    scores: ScoredPeriod,
    time: int,
    levels: Mapping[str, float],
) -> list[dict[str, Any]]:
    """List each high water within the horizon of one forecast.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    scores : ScoredPeriod
        Forecasts of a period.
    time : int
        Time of the forecast, one of `scores.times` [Unix time, s].
    levels : Mapping[str, float]
        Named levels [m].

    Returns
    -------
    list[dict[str, Any]]
        In time order: "time" [Unix time, s]; "level_m", "low_m", "high_m", "tide_m" and
        "skew_surge_m"; the "probability" of the flood level, or None without one; and that of each
        of the "levels" by name. Empty if the data are stale.
    """
    selected = np.flatnonzero(scores.times[scores.is_fresh] == time)
    high_waters = predict_high_waters(model.forecaster, conditions, scores.rows[selected])
    forecast = high_waters.levels
    low, high = forecast.interval
    heights = {
        "level_m": forecast.peak,
        "low_m": low,
        "high_m": high,
        "tide_m": high_waters.tide,
        "skew_surge_m": high_waters.skew_surge,
    }

    def compute_probability(level: float, index: int) -> float:
        probability = scores.compute_high_water_probability(model, high_waters, selected, level)
        return float(probability[index])

    flood_level = model.flood_level
    return [
        {
            "time": peak_time,
            **{key: round(float(values[n]), 3) for key, values in heights.items()},
            "probability": None if flood_level is None else compute_probability(flood_level, n),
            "levels": {name: compute_probability(level, n) for name, level in levels.items()},
        }
        for n, peak_time in enumerate(high_waters.time.tolist())
    ]
