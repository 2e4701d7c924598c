"""Put the latest readings on the surrogate's time steps, with NaN wherever a value is unknown."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats
from crestline.flood_surrogate.site import (
    FORCING_STEP,
    HORIZON_HOURS,
    SAMPLES_PER_HOUR,
)

MAX_HISTORY_HOURS = 720
"""Older readings are not passed to the surrogate."""
MAX_GAP = 7200.0
"""The longest interval between readings that is interpolated [s]."""
MAX_HOLD = 900.0
"""A reading stands for times up to this far from it [s]."""


@dataclass(frozen=True)
class GaugeDepthReadings:
    """The depth at a site's gauges.

    Attributes
    ----------
    times : ndarray
        Strictly increasing [s]. The last is the issue time of the forecast.
    depths : ndarray
        Indexed [time, gauge], in the site's order [m]; NaN where missing.
    contradictions : dict
        Why a gauge's columns were not used, by its name.
    """

    times: Floats
    depths: Floats
    contradictions: dict[str, str]


@dataclass(frozen=True)
class RainIntervals:
    """Rain `rates` [m/s] from `starts` to `ends` [s], sorted and disjoint; unknown elsewhere."""

    starts: Floats
    ends: Floats
    rates: Floats

    def sample_values(self, times: Floats) -> Floats:
        """Average the rain over the `FORCING_STEP` that ends at each time.

        Parameters
        ----------
        times : ndarray
            In s.

        Returns
        -------
        ndarray
            In m/s; NaN unless the whole step is known.
        """
        edges, lengths = np.column_stack([self.starts, self.ends]).ravel(), self.ends - self.starts

        def integrate_steps(amounts: Floats) -> Floats:
            totals = np.append(0, np.cumsum(amounts)).repeat(2)[1:-1]
            before, after = np.interp([times - FORCING_STEP, times], edges, totals)
            return np.asarray(after - before)

        is_known = integrate_steps(lengths) > 0.999 * FORCING_STEP
        rates = np.maximum(integrate_steps(lengths * self.rates), 0) / FORCING_STEP
        return np.where(is_known, rates, np.nan)


@dataclass(frozen=True)
class PointReadings:
    """Instantaneous `values`, which may be NaN, at strictly increasing `times` [s]."""

    times: Floats
    values: Floats

    def sample_values(self, times: Floats) -> Floats:
        """Interpolate across gaps of up to `MAX_GAP`, or else hold a reading for `MAX_HOLD`.

        Parameters
        ----------
        times : ndarray
            In s.

        Returns
        -------
        ndarray
            In the unit of `values`; NaN where unknown.
        """
        is_valid = np.isfinite(self.values)
        if not is_valid.any():
            return np.full(len(times), np.nan)
        padded_times = np.concatenate([[-np.inf], self.times[is_valid], [np.inf]])
        after = np.searchsorted(padded_times, times)
        ages, waits = times - padded_times[after - 1], padded_times[after] - times
        nearest = np.pad(self.values[is_valid], 1)[after - (ages <= waits)]
        held = np.where(np.minimum(ages, waits) <= MAX_HOLD, nearest, np.nan)
        interpolated = np.interp(times, self.times[is_valid], self.values[is_valid])
        return np.where(ages + waits <= MAX_GAP, interpolated, held)


def sample_gauge_history(readings: GaugeDepthReadings) -> Floats:
    """Sample the gauges hourly, backwards from their last row.

    Parameters
    ----------
    readings : GaugeDepthReadings
        The gauges' records.

    Returns
    -------
    ndarray
        Depth [m], indexed [hour, gauge]; the last row is at the issue time.
    """
    hour_count = min(int((np.ptp(readings.times) + MAX_HOLD) // 3600), MAX_HISTORY_HOURS)
    times = readings.times[-1] - 3600.0 * np.arange(hour_count, -1, -1)
    history = np.empty((len(times), readings.depths.shape[1]))
    for index, depths in enumerate(readings.depths.T):
        history[:, index] = PointReadings(readings.times, depths).sample_values(times)
    return history


def sample_forcing(record: RainIntervals | PointReadings, now: float) -> tuple[Floats, Floats]:
    """Sample the rain, inflow or boundary level before and after the issue time.

    Parameters
    ----------
    record : RainIntervals or PointReadings
        The forcing.
    now : float
        The issue time [s].

    Returns
    -------
    past, future : ndarray
        Samples `FORCING_STEP` apart, NaN where unknown. `past` runs from its first known
        sample to `now`, and `future` from the next sample to the horizon.
    """
    past_steps = np.arange(-MAX_HISTORY_HOURS * SAMPLES_PER_HOUR, 1)
    future_steps = np.arange(1, HORIZON_HOURS * SAMPLES_PER_HOUR + 1)
    past, future = (
        record.sample_values(now + FORCING_STEP * steps) for steps in (past_steps, future_steps)
    )
    return past[np.argmax(np.append(np.isfinite(past[:-1]), True)) :], future
