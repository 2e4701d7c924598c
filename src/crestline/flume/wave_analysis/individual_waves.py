"""Wave-by-wave statistics: zero-crossing heights and periods, and run-up maxima."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d

from crestline.core.arrays import Floats, Ints


@dataclass(frozen=True)
class ZeroCrossingWaves:
    """The waves between successive zero down-crossings.

    Attributes
    ----------
    start_times : Floats
        Time of each wave's first crossing, from the first sample [s].
    heights, periods : Floats
        Trough-to-crest height [m] and duration [s] of each wave.
    """

    start_times: Floats
    heights: Floats
    periods: Floats

    def average_highest(self, fraction: float) -> tuple[float, float]:
        """Average the highest waves.

        Parameters
        ----------
        fraction : float
            Fraction of the waves, such as 1/3.

        Returns
        -------
        tuple[float, float]
            Their mean height [m] and period [s]; NaN if the fraction is under one wave.
        """
        highest = np.argsort(-self.heights)[: int(len(self.heights) * fraction + 1e-9)]
        if not len(highest):
            return math.nan, math.nan
        return float(self.heights[highest].mean()), float(self.periods[highest].mean())


def find_zero_crossing_waves(
    elevation: Floats, time_step: float, hysteresis: float = 0.0
) -> ZeroCrossingWaves:
    """Split a record into waves at its zero down-crossings.

    Parameters
    ----------
    elevation : Floats
        Evenly sampled surface elevation about the mean level [m].
    time_step : float
        Sampling interval [s].
    hysteresis : float, optional
        A crest or trough within this distance of zero is noise [m].

    Returns
    -------
    ZeroCrossingWaves
        The complete waves, in order.
    """
    outside = np.flatnonzero(np.abs(elevation) >= hysteresis)
    is_above = elevation[outside] >= 0
    falls = np.flatnonzero(is_above[:-1] & ~is_above[1:])
    before, after = outside[falls], outside[falls + 1]
    fraction = elevation[before] / (elevation[before] - elevation[after])
    times = np.asarray((before + fraction * (after - before)) * time_step, dtype=float)
    heights = np.maximum.reduceat(elevation, after) - np.minimum.reduceat(elevation, after)
    return ZeroCrossingWaves(times[:-1], heights[:-1], np.diff(times))


def find_separated_peaks(values: Floats, min_distance: float) -> Ints:
    """Find the samples that are the maximum of their neighbourhood.

    Parameters
    ----------
    values : Floats
        Evenly sampled series.
    min_distance : float
        Radius of the neighbourhood [samples].

    Returns
    -------
    Ints
        Increasing indices; the first sample of a plateau.
    """
    radius = max(round(min_distance), 1)
    is_peak = values == maximum_filter1d(values, 2 * radius + 1)
    peaks = np.flatnonzero(is_peak[1:] & (values[1:] > values[:-1])) + 1
    return peaks[np.diff(peaks, prepend=-radius - 1) > radius]


def compute_exceedance_value(
    maxima: Floats, probability: float, wave_count: float
) -> tuple[float, float]:
    """Compute the value that a given fraction of the incident waves exceeds, such as Ru2%.

    Parameters
    ----------
    maxima : Floats
        Maximum of each event. There may be fewer events than waves.
    probability : float
        Exceedance probability per wave, such as 0.02.
    wave_count : float
        Number of incident waves.

    Returns
    -------
    tuple[float, float]
        The value, and its standard error from the binomial scatter of its rank; NaN if
        `probability` × `wave_count` is under 1 or exceeds the number of events.
    """
    rank = probability * wave_count
    if not 1 <= rank <= len(maxima):
        return math.nan, math.nan
    # High waves come in groups, which roughly doubles the variance of the count.
    spread = math.sqrt(2 * rank * (1 - probability))
    ranks = np.clip([rank - spread, rank, rank + spread], 1, len(maxima))
    upper, value, lower = np.interp(ranks, np.arange(1, len(maxima) + 1), -np.sort(-maxima))
    return float(value), float((upper - lower) * spread / max(ranks[2] - ranks[0], 1))
