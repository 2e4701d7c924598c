"""The part of a record in which the wave maker runs steadily, and recognition of a sea state."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from crestline.core.arrays import Floats
from crestline.flume.wave_analysis.individual_waves import find_zero_crossing_waves
from crestline.flume.wave_analysis.spectra import (
    estimate_dominant_period,
    filter_band,
    remove_trend,
)

MIN_SAMPLES_PER_PERIOD = 4
"""A shorter dominant period is that of noise, or of waves that are too coarsely sampled."""
MAX_REGULAR_VARIATION = 0.2
"""Coefficient of variation of the heights of regular waves; a Rayleigh sea has 0.52."""
_MAX_PADDLE_LONG_FRACTION = 0.03
"""Of the variance, below half the dominant frequency. An impulse's spectrum extends to 0 Hz."""


@dataclass(frozen=True)
class ActiveWindow:
    """The samples with fully developed waves.

    Attributes
    ----------
    samples : slice
        The record without still water, ramp-up and decay.
    still_count : int
        Number of leading samples in still water.
    is_stationary : bool
        False if the waves pause within `samples`, or change by more than sampling explains.
    """

    samples: slice
    still_count: int
    is_stationary: bool


def find_active_window(values: Floats, period_size: float) -> ActiveWindow:
    """Find where the waves are fully developed, from their RMS over two periods.

    Parameters
    ----------
    values : Floats
        Evenly sampled water levels, without NaN [m].
    period_size : float
        Dominant wave period [samples].

    Returns
    -------
    ActiveWindow
        The window; the whole record if both of its ends have waves.
    """
    size = round(period_size)
    variance = uniform_filter1d(_remove_slow_motion(values, size) ** 2, 2 * size)
    envelope = np.sqrt(np.maximum(variance, 0))
    envelope /= math.sqrt(variance[envelope > 0.15 * envelope.max()].mean())
    start, end = _count_ramp_samples(envelope, size), _count_ramp_samples(envelope[::-1], size)
    samples = slice(start, max(len(values) - end, start))
    still_count = max(int((envelope > 0.15).argmax()) - 2 * size, 0)
    active = envelope[samples]
    if len(active) < 10 * size:
        return ActiveWindow(samples, still_count, True)
    has_pause = uniform_filter1d(active, 8 * size).min() < 0.15
    thirds = [math.sqrt(np.mean(part**2)) for part in np.array_split(active, 3)]
    # Between thirds of a JONSWAP sea of N waves, log Hm0 differs by about 1.8 / √N.
    tolerance = max(0.2, 7 / math.sqrt(len(active) / size))
    is_level = max(thirds) < min(thirds) * math.exp(tolerance)
    return ActiveWindow(samples, still_count, bool(is_level and not has_pause))


def _remove_slow_motion(values: Floats, period_size: int) -> Floats:
    """Subtract the moving average over two periods."""
    return np.asarray(values - uniform_filter1d(values, 2 * period_size))


def _count_ramp_samples(envelope: Floats, period_size: int) -> int:
    """Count the leading samples of still water and ramp-up, given the relative RMS `envelope`."""
    if envelope[:period_size].max() > 0.3:
        return 0
    onset, developed = int((envelope > 0.15).argmax()), int((envelope >= 0.9).argmax())
    # A high group reaches the typical level before the ramp has ended.
    return developed + max((developed - onset) // 2, period_size)


def is_sea_state(values: Floats) -> bool:
    """Test whether a record holds sustained irregular waves, which have no first wave.

    Parameters
    ----------
    values : Floats
        Evenly sampled water levels, without NaN [m].

    Returns
    -------
    bool
        False for single waves, their reflections and decaying seiches, regular waves, and noise.
    """
    period_size = estimate_dominant_period(values, 1.0) if len(values) >= 50 else math.nan
    if not period_size >= MIN_SAMPLES_PER_PERIOD:
        return False
    size = round(period_size)
    window = find_active_window(values, period_size)
    is_still = np.ptp(values[: max(size // 2, 4)]) < 0.03 * np.ptp(values)
    starts_at_rest = window.still_count > 0 or is_still
    if starts_at_rest and _is_paddle_sea(values, period_size):
        return True
    waves = _remove_slow_motion(values, size)[window.samples]
    if len(waves) < (30 if starts_at_rest else 10) * period_size or not _is_random(waves):
        return False
    first, _, last = np.array_split(waves, 3)
    if not starts_at_rest:
        return bool(last.std() > 0.4 * first.std())
    # The reflections of an impulse wave are random too, but they decay.
    initial = values[: window.still_count + 7 * size]
    is_initially_high = np.ptp(initial) > 0.8 * np.ptp(values)
    return bool(last.std() > (0.85 if is_initially_high else 0.7) * first.std())


def _is_random(waves: Floats) -> bool:
    """Test whether `waves` [m], with zero mean, are 7 or more, nearly Gaussian, and irregular."""
    heights = find_zero_crossing_waves(waves, 1.0, 0.1 * float(waves.std())).heights
    if len(heights) < 7 or heights.std() < MAX_REGULAR_VARIATION * heights.mean():
        return False
    # A ramp or a dispersive train has a smooth envelope. This ratio is about 0.6 in a JONSWAP sea.
    roughness = np.abs(np.diff(heights, 2)).mean() / heights.mean()
    # A Gaussian sea has a kurtosis of 3, and shoaling waves up to about 6.
    return bool(roughness > 0.25 and np.mean(waves**4) < 7 * np.mean(waves**2) ** 2)


def _is_paddle_sea(values: Floats, period_size: float) -> bool:
    """Test whether waves that start from rest are random, and lack the traits of an impulse."""
    elevation = values - np.median(values[: max(round(period_size / 2), 4)])
    moving = np.flatnonzero(np.abs(elevation) > 0.1 * np.abs(elevation).max())
    if len(moving) < 5 * MIN_SAMPLES_PER_PERIOD:
        return False
    waves = remove_trend(elevation[moving[0] : moving[-1] + 1])
    if not _is_random(waves):
        return False
    # An impulse disperses, so that each of its first waves is shorter than the one before.
    periods = find_zero_crossing_waves(waves, 1.0, 0.05 * float(waves.std())).periods[:6]
    if np.diff(periods).max() < 0.03 * period_size and periods[0] > 1.1 * periods[-1]:
        return False
    long_waves = filter_band(values, 1.0, (0.03 / period_size, 0.5 / period_size))
    long_fraction = long_waves.var() / remove_trend(values).var()
    leading_fraction = np.ptp(waves[: round(2 * period_size)]) / np.ptp(waves)
    first, _, last = np.array_split(waves, 3)
    if long_fraction < _MAX_PADDLE_LONG_FRACTION:
        return bool(last.std() > (0.6 if leading_fraction > 0.8 else 0.3) * first.std())
    # The surf zone has long waves too, but its sea rises with the paddle's ramp, and persists.
    return bool(long_fraction < 0.15 and leading_fraction < 0.8 and last.std() > 0.9 * first.std())
