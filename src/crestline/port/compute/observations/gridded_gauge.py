"""A tide gauge on the time grid: its level, surge and staleness."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crestline.core.arrays import Bools, Floats, Ints
from crestline.core.timestamps import DAY, HOUR
from crestline.port.compute.observations.gridded_channel import MAX_READING_AGE, GriddedChannel
from crestline.port.compute.observations.quality_control import FAULTS, GOOD
from crestline.port.compute.observations.stations import CheckedReadings, GaugeStation
from crestline.port.compute.observations.time_grid import TimeGrid
from crestline.port.compute.observations.window_statistics import RunningSums, compute_rolling_max

FRESH, NO_READING, TOO_SHORT, TOO_LOW, NO_TIDE_AHEAD, PHASE_SHIFTED = 0, 10, 11, 12, 13, 14
STALE_REASONS = {
    **{code: f"the last reading is {fault}" for code, fault in FAULTS.items()},
    NO_READING: "there is no usable reading from the last hour",
    TOO_SHORT: "there are too few usable readings from the last day",
    TOO_LOW: "the level has long been far below the tide, as if the datum had changed",
    PHASE_SHIFTED: "the readings are out of step with the tide, as if in another time zone",
    NO_TIDE_AHEAD: "the tide predictions do not cover the forecast horizon",
}
"""Values of the `stale_because` output, by staleness code."""


class GriddedGauge:
    """Level, surge and data status of one gauge on the grid.

    Parameters
    ----------
    grid : TimeGrid
        Time grid.
    station : GaugeStation
        Fitted model of the gauge.
    checked : CheckedReadings
        Its flagged readings.
    tide : Floats
        Tide at the grid times, extended by `grid.tide_lookahead` [m].
    """

    def __init__(
        self, grid: TimeGrid, station: GaugeStation, checked: CheckedReadings, tide: Floats
    ) -> None:

        self.grid, self.station, self.checked, self.tide = grid, station, checked, tide
        self.surge = GriddedChannel(grid, checked.surge)

    @cached_property
    def max_level(self) -> Floats:
        """Highest accepted reading in each slot [m]."""
        return self.grid.resample_series(self.checked.accepted, np.maximum)

    @cached_property
    def suspect_level(self) -> Floats:
        """Highest suspect reading in each slot [m]."""
        return self.grid.resample_series(self.checked.suspect, np.maximum)

    @cached_property
    def level(self) -> Floats:
        """Tide plus forward-filled surge in each slot [m]."""
        return np.asarray(self.tide[: self.grid.size] + self.surge.values)

    @cached_property
    def staleness(self) -> Ints:
        """Code of each slot: `FRESH`, or the key in `STALE_REASONS` that prevents a forecast."""
        rows, surge, readings = np.arange(self.grid.size), self.surge, self.checked.readings
        times = self.grid.compute_times()
        last = np.searchsorted(readings.times, times, "right")
        is_new = times - np.append(-(2**62), readings.times)[last] <= MAX_READING_AGE
        flag = np.append(GOOD, self.checked.flags)[last]
        # Without a tide model, the forecast relies on the last two high waters.
        has_enough = (
            self.station.tide.kind != "none" or surge.compute_valid_fraction(rows, 26 * HOUR) > 0.9
        )
        has_three_days = surge.compute_valid_fraction(rows, 3 * DAY) > 0.3
        is_low = surge.compute_mean(rows, 3 * DAY) < -self.station.limits.max_sustained_drop
        causes: list[tuple[Bools, Any]] = [
            (is_new & (flag != GOOD), flag),
            (~surge.is_recent, NO_READING),
            (~(surge.is_usable(rows) & has_enough), TOO_SHORT),
            (has_three_days & is_low, TOO_LOW),
            (self._is_phase_shifted(rows), PHASE_SHIFTED),
            (np.isnan(self.compute_tide_peak(0, self.grid.horizon, np.maximum)), NO_TIDE_AHEAD),
        ]
        codes: Ints = np.select([cause for cause, _ in causes], [code for _, code in causes], FRESH)
        return codes

    def _is_phase_shifted(self, rows: Ints) -> Bools:
        """Test whether a tidal phase shift over 40 minutes explains the last 13 hours' surge."""
        surge, edges = self.surge.measured, np.array([0, self.grid.count_slots(13 * HOUR)])
        rate = np.gradient(self.tide)[: len(surge)] * HOUR / self.grid.step + 0 * surge
        s, r, ss, rr, sr = (
            RunningSums(values).compute_means(rows, edges)[0]
            for values in (surge, rate, surge**2, rate**2, surge * rate)
        )
        surge_variance, rate_variance, covariance = ss - s**2, rr - r**2, sr - s * r
        # Where the tide is small relative to the surge, a storm could correlate by chance.
        is_tidal = rate_variance > (2 * self.station.limits.surge_std) ** 2
        is_tidal &= self.surge.compute_valid_fraction(rows, 13 * HOUR) > 0.8
        is_correlated = covariance**2 > 0.8 * surge_variance * rate_variance
        return np.asarray(is_tidal & is_correlated & (abs(covariance) > rate_variance * 2 / 3))

    def select_tide_ahead(self, rows: Ints) -> Floats:
        """Return the tide over the forecast horizon.

        Parameters
        ----------
        rows : Ints
            Indices of the grid slots to evaluate.

        Returns
        -------
        Floats
            Tide [m], shape (rows, leads).
        """
        return np.asarray(sliding_window_view(self.tide[1:], self.grid.lead_count)[rows])

    def compute_tide_peak(
        self, min_lead: int, max_lead: int, reduction: np.ufunc = np.fmax
    ) -> Floats:
        """Compute the highest tide in a window ahead of each slot.

        Parameters
        ----------
        min_lead, max_lead : int
            Exclusive start and inclusive end of the window [s].
        reduction : np.ufunc, optional
            `np.fmax` to ignore NaN, or `np.maximum` to propagate it.

        Returns
        -------
        Floats
            Peak tide of each slot [m].
        """
        first = self.grid.count_slots(min_lead) + 1
        width = self.grid.count_slots(max_lead - min_lead)
        return compute_rolling_max(self.tide[first:], width, reduction)[: self.grid.size]
