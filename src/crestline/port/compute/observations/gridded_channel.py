"""One measured quantity on the time grid, with its trailing means."""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.core.timestamps import DAY, HOUR
from crestline.port.compute.observations.quality_control import drop_weather_spikes
from crestline.port.compute.observations.records import TimeSeries
from crestline.port.compute.observations.time_grid import LOOKBACK, TimeGrid
from crestline.port.compute.observations.window_statistics import RunningSums

_M2_PERIOD = 12.4206012 * HOUR
MAX_READING_AGE = HOUR
"""Maximum age of a recent reading [s]."""
WEATHER_CHANNELS = {"pressure": ("pressure",), "wind": ("wind east", "wind north")}


class GriddedChannel:
    """One quantity on the grid, forward-filled for up to `MAX_READING_AGE`.

    Parameters
    ----------
    grid : TimeGrid
        Time grid.
    series : TimeSeries
        Samples of the quantity.

    Attributes
    ----------
    age
        Number of slots since the last sample.
    is_recent
        Whether that sample is at most `MAX_READING_AGE` old.
    values
        Forward-filled values; NaN where there is no recent sample.
    """

    def __init__(self, grid: TimeGrid, series: TimeSeries) -> None:
        self.grid, self.measured = grid, grid.resample_series(series)
        slots = np.arange(grid.size)
        latest = np.maximum.accumulate(np.where(np.isnan(self.measured), -grid.size, slots))
        self.age = slots - latest
        self.is_recent = self.age <= grid.count_slots(MAX_READING_AGE)
        self.values = np.where(self.is_recent, self.measured[np.maximum(latest, 0)], np.nan)
        self._running_sums = RunningSums(self.values)

    def compute_mean(self, rows: Ints, duration: int) -> Floats:
        """Compute the trailing mean, ignoring gaps.

        Parameters
        ----------
        rows : Ints
            Indices of the grid slots to evaluate.
        duration : int
            Window length [s].

        Returns
        -------
        Floats
            Mean at each row; NaN for an empty window.
        """
        edges = np.array([0, self.grid.count_slots(duration)])
        return np.asarray(self._running_sums.compute_means(rows, edges)[0])

    def compute_valid_fraction(self, rows: Ints, duration: int) -> Floats:
        """Compute the fraction of a trailing window that has values.

        Parameters
        ----------
        rows : Ints
            Indices of the grid slots to evaluate.
        duration : int
            Window length [s].

        Returns
        -------
        Floats
            Fraction at each row, in [0, 1].
        """
        slots = self.grid.count_slots(duration)
        return np.asarray(self._running_sums.count_values(rows, np.array([0, slots]))[0] / slots)

    def is_usable(self, rows: Ints) -> Bools:
        """Test for a recent sample, and for values in at least 3 of the last 24 hours.

        Parameters
        ----------
        rows : Ints
            Indices of the grid slots to evaluate.

        Returns
        -------
        Bools
            Result at each row.
        """
        return np.asarray(self.is_recent[rows] & (self.compute_valid_fraction(rows, DAY) >= 1 / 8))

    def compute_anomalies(self, rows: Ints, edges: Ints) -> Floats:
        """Compute means over lag windows, minus the `LOOKBACK` mean.

        An empty window takes the value of the next more recent one.

        Parameters
        ----------
        rows : Ints
            Indices of the grid slots to evaluate.
        edges : Ints
            Increasing lags that bound the windows [slots].

        Returns
        -------
        Floats
            Anomalies, shape (windows, rows); 0 where undefined.
        """
        means = self._running_sums.compute_means(rows, edges)
        for newer, older in pairwise(means):
            np.copyto(older, newer, where=np.isnan(older))
        return np.asarray(np.nan_to_num(means - self.compute_mean(rows, LOOKBACK), copy=False))

    @cached_property
    def cycle_means(self) -> Floats:
        """Means at the tidal phase of 12 hours after each slot, shape (2, slots).

        They cover the M2 cycles of the last four days, and of the rest of `LOOKBACK`. In a surge,
        they measure the tide model's recent error at that phase. NaN where half are missing.
        """
        size, is_known = self.grid.size, np.isfinite(self.values)
        series = np.array([np.nan_to_num(self.values), is_known])
        sums = np.zeros((2, 2, size))
        for cycle in range(2, 58):
            lag = round((cycle * _M2_PERIOD - 12 * HOUR) / self.grid.step)
            sums[int(cycle > 8), :, lag:] += series[:, : max(size - lag, 0)]
        return np.asarray(sums[:, 0] / np.where(sums[:, 1] >= [[4], [25]], sums[:, 1], np.nan))

    @cached_property
    def hourly_change(self) -> RunningSums:
        """Running sums of the absolute change over one hour."""
        hour = self.grid.count_slots(HOUR)
        return RunningSums(abs(self.values - np.pad(self.values, (hour, 0), "edge")[:-hour]))


def build_weather_channels(
    grid: TimeGrid, weather: Mapping[str, TimeSeries]
) -> dict[str, GriddedChannel]:
    """Remove spikes from the weather series and put them on the grid.

    Parameters
    ----------
    grid : TimeGrid
        Time grid.
    weather : Mapping[str, TimeSeries]
        Series by name, as in `PortRecords.weather`.

    Returns
    -------
    dict[str, GriddedChannel]
        Channels by name.
    """
    return {
        name: GriddedChannel(grid, drop_weather_spikes(name, series))
        for name, series in weather.items()
    }
