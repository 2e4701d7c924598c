"""A regular time grid. A slot contains no reading later than its time."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.timestamps import DAY, HOUR, MINUTE
from crestline.port.compute.observations.records import HORIZON, TimeSeries

LOOKBACK = 30 * DAY
"""Averaging period of the mean surge [s]; no feature looks further back."""


def choose_time_step(interval: int) -> int:
    """Choose the time step between scores.

    Parameters
    ----------
    interval : int
        Sampling interval of the gauge [s].

    Returns
    -------
    int
        15, 30 or 60 minutes [s].
    """
    return next((step for step in (15 * MINUTE, 30 * MINUTE) if interval <= step + 30), HOUR)


@dataclass(frozen=True)
class TimeGrid:
    """Regular grid of time slots. Slot i covers (t - step, t], where t = start + i step.

    Attributes
    ----------
    start : int
        Time of slot 0 [Unix time, s].
    step : int
        Slot length [s].
    size : int
        Number of slots.
    horizon : int
        Forecast horizon [s].
    """

    start: int
    step: int
    size: int
    horizon: int = HORIZON

    @classmethod
    def from_scoring_period(
        cls, first: int, last: int, step: int, horizon: int = HORIZON
    ) -> TimeGrid:
        """Build a grid that includes the `LOOKBACK` period before `first`.

        Parameters
        ----------
        first, last : int
            First and last time to score [Unix time, s].
        step : int
            Time step between scores [s].
        horizon : int, optional
            Forecast horizon [s].

        Returns
        -------
        TimeGrid
            Grid aligned to multiples of `step`.
        """
        start = first // step * step - LOOKBACK
        return cls(start, step, (last - start) // step + 1, horizon)

    @property
    def lead_count(self) -> int:
        """Number of slots in the forecast horizon."""
        return self.count_slots(self.horizon)

    @property
    def tide_lookahead(self) -> int:
        """Period beyond the grid for which the tide is needed [s]."""
        return self.horizon + 12 * HOUR

    def count_slots(self, duration: int) -> int:
        """Count the complete slots in a duration.

        Parameters
        ----------
        duration : int
            Length of time [s].

        Returns
        -------
        int
            Number of slots.
        """
        return duration // self.step

    def compute_times(self, extension: int = 0) -> Ints:
        """Compute the time of each slot.

        Parameters
        ----------
        extension : int, optional
            Period to append after the last slot [s].

        Returns
        -------
        Ints
            Slot times [Unix time, s].
        """
        return self.start + self.step * np.arange(self.size + self.count_slots(extension))

    def find_slots(self, times: Ints) -> Ints:
        """Find the slot that contains each time.

        Parameters
        ----------
        times : Ints
            Times [Unix time, s].

        Returns
        -------
        Ints
            Slot indices, not clipped to the grid.
        """
        return -((self.start - times) // self.step)

    def list_slots_from(self, time: int) -> Ints:
        """List the slots at or after `time`.

        Parameters
        ----------
        time : int
            Inclusive start [Unix time, s].

        Returns
        -------
        Ints
            Slot indices.
        """
        return np.arange(-((self.start - time) // self.step), self.size)

    def resample_series(self, series: TimeSeries, reduction: np.ufunc | None = None) -> Floats:
        """Reduce the samples in each slot to one value.

        Parameters
        ----------
        series : TimeSeries
            Series to resample.
        reduction : np.ufunc | None, optional
            Binary ufunc such as `np.maximum`; the mean by default.

        Returns
        -------
        Floats
            Value of each slot; NaN for an empty slot.
        """
        inside = series.select_period(
            self.start - self.step + 1, self.start + self.step * (self.size - 1)
        )
        result, slots = np.full(self.size, np.nan), self.find_slots(inside.times)
        if len(slots):
            starts = np.flatnonzero(np.diff(slots, prepend=-1))
            counts = 1 if reduction else np.diff(starts, append=len(slots))
            result[slots[starts]] = (reduction or np.add).reduceat(inside.values, starts) / counts
        return result
