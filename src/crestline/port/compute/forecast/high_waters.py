"""Forecast of each tidal high water within the horizon."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.timestamps import HOUR
from crestline.port.compute.forecast.forecaster import PeakForecast, PeakForecaster
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import GriddedGauge
from crestline.port.compute.observations.window_statistics import compute_rolling_max

HIGH_WATER_WINDOW = 3 * HOUR
"""A high water's level is the maximum within this time of the tidal high water [s]."""
_MIN_SEPARATION = 4 * HOUR  # a double high water counts once


@dataclass(frozen=True)
class HighWaterForecast:
    """One entry for each forecast time and coming high water, sorted in that order.

    Attributes
    ----------
    row_indices : Ints
        Index of the forecast's row.
    tide_time : Ints
        Time of the tidal high water, which identifies it across rows [Unix time, s].
    tide : Floats
        Level of the tidal high water [m].
    time : Ints
        Forecast time of the maximum level [Unix time, s].
    levels : PeakForecast
        Predictive distribution of the maximum level.
    """

    row_indices: Ints
    tide_time: Ints
    tide: Floats
    time: Ints
    levels: PeakForecast

    @property
    def skew_surge(self) -> Floats:
        """Expected maximum level minus the tidal high water, regardless of timing [m]."""
        return self.levels.peak - self.tide


def find_high_waters(gauge: GriddedGauge) -> Ints:
    """Find the slots at which the tide is the highest within 4 hours.

    Parameters
    ----------
    gauge : GriddedGauge
        Gauge on the time grid.

    Returns
    -------
    Ints
        Indices into `gauge.tide`; the first of equal values, and none without a tide model.
    """
    width = gauge.grid.count_slots(_MIN_SEPARATION)
    maxima = compute_rolling_max(gauge.tide, width, np.maximum)
    tide = gauge.tide[width:-width]
    return width + np.flatnonzero((tide > maxima[: -width - 1]) & (tide >= maxima[width + 1 :]))


def predict_high_waters(
    forecaster: PeakForecaster,
    conditions: PortConditions,
    rows: Ints,
    *,
    include_partial: bool = False,
) -> HighWaterForecast:
    """Forecast each high water whose tidal time is after a row and within its horizon.

    Parameters
    ----------
    forecaster : PeakForecaster
        Fitted forecaster.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    rows : Ints
        Indices of grid slots at which the port's gauge is fresh.
    include_partial : bool, optional
        Also include a high water outside the horizon whose window overlaps it. Its level is the
        maximum over the overlap.

    Returns
    -------
    HighWaterForecast
        Level and time of each high water, as forecast at each row.
    """
    grid, high_waters = conditions.grid, find_high_waters(conditions.gauge)
    margin = grid.count_slots(HIGH_WATER_WINDOW) if include_partial else 0
    bounds = [rows - margin, rows + grid.lead_count + margin]
    first, stop = np.searchsorted(high_waters, bounds, "right")
    counts = stop - first
    offsets = np.cumsum(counts) - counts
    row_indices = np.repeat(np.arange(len(rows)), counts)
    slots = high_waters[np.arange(counts.sum()) + (first - offsets)[row_indices]]
    leads, chunks = np.arange(1, grid.lead_count + 1), []
    for member, indices, anomalies in forecaster.predict_anomalies(conditions, rows):
        for ordinal in range(counts[indices].max()):
            has_entry = counts[indices] > ordinal
            entries, chunk = offsets[indices[has_entry]] + ordinal, rows[indices[has_entry]]
            distances = abs(leads - (slots[entries] - chunk)[:, None])
            is_in_window = distances <= grid.count_slots(HIGH_WATER_WINDOW)
            forecast = forecaster.summarise_curves(
                member, conditions, chunk, anomalies[has_entry], is_in_window
            )
            chunks.append((entries, forecast))
    levels = forecaster.merge_chunks(chunks)
    return HighWaterForecast(
        row_indices,
        grid.start + grid.step * slots,
        conditions.gauge.tide[slots],
        grid.start + grid.step * rows[row_indices] + levels.lead,
        levels,
    )


def compute_observed_levels(gauge: GriddedGauge, tide_times: Ints) -> Floats:
    """Compute the highest reading within `HIGH_WATER_WINDOW` of tidal high waters.

    Parameters
    ----------
    gauge : GriddedGauge
        Gauge on the time grid.
    tide_times : Ints
        Times of the tidal high waters [Unix time, s].

    Returns
    -------
    Floats
        Level [m]; NaN if the window has a gap of an hour.
    """
    grid = gauge.grid
    width, hour = grid.count_slots(HIGH_WATER_WINDOW), grid.count_slots(HOUR)
    padded = np.append(gauge.max_level, np.full(grid.count_slots(grid.tide_lookahead), np.nan))
    hourly = compute_rolling_max(padded, hour)
    maxima = compute_rolling_max(hourly, 2 * width + 2 - hour, np.maximum)
    return np.asarray(maxima[grid.find_slots(tide_times) - width])
