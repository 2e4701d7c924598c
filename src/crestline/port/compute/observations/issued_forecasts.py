"""External forecasts on the time grid. A slot sees only the latest issue at or before its time."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.core.timestamps import HOUR
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_channel import GriddedChannel
from crestline.port.compute.observations.gridded_gauge import GriddedGauge
from crestline.port.compute.observations.records import (
    SURGE_FORECAST,
    IssuedForecasts,
    TimeSeries,
)
from crestline.port.compute.observations.time_grid import LOOKBACK

USABLE, NOT_ISSUED, LATE, ENDS_EARLY, INCLUDES_TIDE = range(5)
STATUS_NAMES = (
    "available",
    "missing",
    "late",
    "too short for the horizon",
    "a total level with the tide",
)
"""Values of the status outputs, by status code."""
_MIN_COVERED_FRACTION = 0.75
_TIDE_CHECK_HOURS = 24


class GriddedForecast:
    """The issues of one forecast variable, as known at each slot.

    Parameters
    ----------
    name : str
        Source name, one of `FORECAST_SOURCES`.
    issued : IssuedForecasts
        Its issues; at least one.
    gauge : GriddedGauge
        The port's gauge.
    wind : Sequence[GriddedChannel]
        East and north channel of the measured wind; empty if there is none.

    Attributes
    ----------
    status
        Index into `STATUS_NAMES` at each slot.
    is_usable
        Whether the status is `USABLE`.
    remaining
        Time from each slot to the last valid time of its issue [s].
    """

    def __init__(
        self,
        name: str,
        issued: IssuedForecasts,
        gauge: GriddedGauge,
        wind: Sequence[GriddedChannel],
    ) -> None:
        self.issued, self._gauge, grid = issued, gauge, gauge.grid
        self._wind, times = wind, grid.compute_times()
        latest = np.searchsorted(issued.issue_times, times, "right") - 1
        self._issue_indices = np.maximum(latest, 0)
        self._elapsed = times - issued.start_times[self._issue_indices]
        self.remaining = (issued.hour_counts[self._issue_indices] - 1) * HOUR - self._elapsed
        problems = {
            NOT_ISSUED: latest < 0,
            LATE: times - issued.issue_times[self._issue_indices] > issued.max_age,
            ENDS_EARLY: self.remaining < _MIN_COVERED_FRACTION * grid.horizon,
        }
        if name == SURGE_FORECAST:
            problems[INCLUDES_TIDE] = self._find_tidal_issues()[self._issue_indices]
        self.status: Ints = np.select(list(problems.values()), list(problems), USABLE)
        self.is_usable: Bools = self.status == USABLE

    def _find_tidal_issues(self) -> Bools:
        """Test whether the first day of each issue follows the tide, as a total level would."""
        issued, grid, hours = self.issued, self._gauge.grid, np.arange(_TIDE_CHECK_HOURS)
        slots = grid.find_slots(issued.start_times[:, None] + HOUR * hours)
        pairs = np.array(
            [
                self._gauge.tide.take(slots, mode="clip"),
                issued.values[0].take(hours, 1, mode="clip"),
            ]
        )
        is_valid = (hours < issued.hour_counts[:, None]) & np.isfinite(pairs[0])
        means = pairs.sum(axis=2, where=is_valid) / np.maximum(is_valid.sum(axis=1), 1)
        tide, values = np.where(is_valid, pairs - means[..., None], 0)
        tide_squares = (tide**2).sum(axis=1)
        return np.asarray(((values - tide) ** 2).sum(axis=1) < 0.2 * tide_squares)

    def _interpolate(self, table: Floats, rows: Ints, leads: Ints) -> Floats:
        """Interpolate `table`, shape (..., issues, hours), holding each issue's last value."""
        issues = self._issue_indices[rows]
        last = self.issued.hour_counts[issues] - 1
        position = np.clip((self._elapsed[rows] + leads[:, None]) / HOUR, 0, last)
        before = position.astype(np.int64)
        first, second = table[..., issues, before], table[..., issues, np.minimum(before + 1, last)]
        return np.asarray(first + (position - before) * (second - first))

    def interpolate_values(self, rows: Ints, leads: Ints) -> Floats:
        """Interpolate the forecast, or the ensemble mean.

        Parameters
        ----------
        rows : Ints
            Indices of grid slots at which the forecast is usable.
        leads : Ints
            Times after each row [s].

        Returns
        -------
        Floats
            Values in the unit of `IssuedForecasts.values`, shape (channels, leads, rows).
        """
        return self._interpolate(self.issued.values, rows, leads)

    def interpolate_spread(self, rows: Ints, leads: Ints) -> Floats:
        """Interpolate the standard deviation of a surge ensemble.

        Parameters
        ----------
        rows : Ints
            Indices of grid slots at which the forecast is usable.
        leads : Ints
            Times after each row [s].

        Returns
        -------
        Floats
            Standard deviation [m], shape (leads, rows); 0 for a deterministic forecast.
        """
        return self._interpolate(self.issued.spread, rows, leads)

    @cached_property
    def current_values(self) -> Floats:
        """Forecast for each slot's own time, shape (channels, slots); NaN where unusable."""
        values = self.interpolate_values(np.arange(len(self.status)), np.zeros(1, np.int64))[:, 0]
        return np.where(self.is_usable, values, np.nan)

    @cached_property
    def surge_error(self) -> GriddedChannel:
        """Forecast minus observed surge at each slot [m]."""
        grid, errors = self._gauge.grid, self.current_values[0] - self._gauge.surge.values
        is_known = np.isfinite(errors)
        return GriddedChannel(grid, TimeSeries(grid.compute_times()[is_known], errors[is_known]))

    @cached_property
    def stress_ratio(self) -> Floats:
        """Factor at each slot that scales a wind forecast to the anemometer's exposure.

        It is the measured over the forecast squared speed in the last 30 days, shrunk towards 1 by
        a day at 5 m/s.
        """
        grid = self._gauge.grid
        if not self._wind:
            return np.ones(grid.size)
        east, north = self._wind
        pairs = np.array([np.hypot(east.values, north.values), np.hypot(*self.current_values)])
        sums = np.cumsum(np.where(np.isfinite(pairs).all(axis=0), pairs, 0), axis=1)
        window = grid.count_slots(LOOKBACK)
        sums[:, window:] -= sums[:, :-window].copy()
        measured, forecast = sums + 5.0**2 * grid.count_slots(24 * HOUR)
        return np.asarray(measured / forecast)


def build_gridded_forecasts(
    forecasts: Mapping[str, IssuedForecasts], conditions: PortConditions
) -> dict[str, GriddedForecast]:
    """Put each forecast variable that has an issue on the grid.

    Parameters
    ----------
    forecasts : Mapping[str, IssuedForecasts]
        Issues by source name.
    conditions : PortConditions
        Gauge and weather records on the time grid.

    Returns
    -------
    dict[str, GriddedForecast]
        Forecasts by source name.
    """
    return {
        name: GriddedForecast(name, issued, conditions.gauge, conditions.get_channels("wind"))
        for name, issued in forecasts.items()
        if len(issued.issue_times)
    }
