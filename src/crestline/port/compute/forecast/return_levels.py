"""Return levels of a gauge record, by peaks over a threshold and the generalised Pareto law."""

from dataclasses import dataclass, field

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.stored_keys import stored_as
from crestline.core.timestamps import DAY, YEAR
from crestline.port.compute.observations.gridded_gauge import GriddedGauge

MIN_RECORD_YEARS = 3
STORM_SEPARATION = 3 * DAY
"""Exceedances at most this far apart belong to one storm [s]."""
_MIN_TREND_YEARS = 10
_PEAKS_PER_YEAR, _MIN_PEAK_COUNT = 4, 20
_RETURN_PERIODS = np.array([1.0, 2, 5, 10, 20, 50, 100, 200])
_MAX_EXTRAPOLATION = 10
_MAX_ABS_SHAPE = 0.5  # maximum likelihood is irregular below -0.5; the variance is infinite above
_CHI_SQUARED_95 = 3.841


@dataclass(frozen=True)
class ReturnLevel:
    """Level that is exceeded on average once in `period_years`, with its 95 % interval [m]."""

    period_years: float = field(metadata=stored_as("period_years"))
    level: float = field(metadata=stored_as("level_m"))
    low: float = field(metadata=stored_as("low_m"))
    high: float = field(metadata=stored_as("high_m"))


@dataclass(frozen=True)
class ExtremeValueFit:
    """Generalised Pareto fit to a record's storm peaks.

    Attributes
    ----------
    record_years : float
        Time with readings [years].
    trend : float
        Linear trend removed from the levels, which refer to the end of the record [m/year].
    threshold, scale : float
        Location and scale of the distribution [m].
    shape : float
        Its shape parameter; negative for a bounded tail.
    peaks : tuple[float, ...]
        Storm peaks over the threshold, highest first [m].
    levels : tuple[ReturnLevel, ...]
        Return levels, for periods up to `record_years`, or ten times that given 10 years.
    """

    record_years: float = field(metadata=stored_as("record_years"))
    trend: float = field(metadata=stored_as("trend_m_per_year"))
    threshold: float = field(metadata=stored_as("threshold_m"))
    scale: float = field(metadata=stored_as("scale_m"))
    shape: float = field(metadata=stored_as("shape"))
    peaks: tuple[float, ...] = field(metadata=stored_as("peaks_m"))
    levels: tuple[ReturnLevel, ...] = field(metadata=stored_as("levels"))


def estimate_return_levels(gauge: GriddedGauge) -> ExtremeValueFit | None:
    """Estimate return levels from the four highest storm peaks a year, on average.

    Parameters
    ----------
    gauge : GriddedGauge
        Gauge on the time grid.

    Returns
    -------
    ExtremeValueFit | None
        Fit at the mean sea level of the end of the record; None for under `MIN_RECORD_YEARS` of
        readings, or too few distinct peaks.
    """
    grid, is_known = gauge.grid, np.isfinite(gauge.max_level)
    record_years = float((gauge.surge.is_recent | is_known).sum() * grid.step / YEAR)
    if record_years < MIN_RECORD_YEARS - 0.1:
        return None
    times, surge = grid.compute_times()[is_known], gauge.surge.measured[is_known]
    years, has_surge, trend = (times - times[-1]) / YEAR, np.isfinite(surge), 0.0
    if record_years >= _MIN_TREND_YEARS:
        # The surge is relative to a tide with one mean level, so it carries the whole trend.
        trend = float(np.polyfit(years[has_surge], surge[has_surge], 1)[0])
    levels = gauge.max_level[is_known] - trend * years
    peak_count = max(round(_PEAKS_PER_YEAR * record_years), _MIN_PEAK_COUNT)
    peaks = []
    for _ in range(peak_count + 1):
        index = levels.argmax()
        peaks.append(levels[index])
        first, stop = np.searchsorted(times, times[index] + STORM_SEPARATION * np.array([-1, 1]))
        levels[first : stop + 1] = -np.inf
    if not np.isfinite(peaks).all() or len(set(peaks)) < _MIN_PEAK_COUNT // 2:
        return None
    return fit_generalised_pareto(np.array(peaks[:-1]), float(peaks[-1]), record_years, trend)


def fit_generalised_pareto(
    peaks: Floats, threshold: float, record_years: float, trend: float = 0.0
) -> ExtremeValueFit:
    """Fit Poisson arrivals with generalised Pareto sizes, by maximum likelihood.

    The intervals are from the profile likelihood of all three parameters (Coles 2001, chapter 4).

    Parameters
    ----------
    peaks : Floats
        Independent peaks, at or over `threshold` [m].
    threshold : float
        Threshold [m].
    record_years : float
        Length of the record [years].
    trend : float, optional
        Trend that was removed from the peaks, for the result [m/year].

    Returns
    -------
    ExtremeValueFit
        Parameters and return levels.
    """
    from scipy.stats import genpareto

    excess, count = peaks - threshold, len(peaks)
    shapes = np.linspace(-_MAX_ABS_SHAPE, _MAX_ABS_SHAPE, 101)[:, None]
    # The grid spans over four standard errors of the scale and of the rate.
    factors = np.exp(np.linspace(-1, 1, 121) / np.sqrt(count) * 7)
    scales = excess.mean() * (1 - np.minimum(shapes, 0.25)) * factors
    likelihood = np.array(
        [
            genpareto.logpdf(excess, shape, scale=row[:, None]).sum(axis=1)
            for shape, row in zip(shapes, scales, strict=True)
        ]
    )
    best = np.unravel_index(likelihood.argmax(), likelihood.shape)
    shape, scale = float(shapes[best[0], 0]), float(scales[best])
    rate_ratios = factors[::3, None, None] ** 0.5
    rate_likelihood = count * (np.log(rate_ratios) - rate_ratios + 1)
    is_inside = 2 * (likelihood.max() - likelihood - rate_likelihood) <= _CHI_SQUARED_95
    inside = [array[is_inside] for array in np.broadcast_arrays(shapes, scales, rate_ratios)]
    levels = []
    # A short record samples only part of the nodal cycle, which the interval does not cover.
    max_period = record_years * (_MAX_EXTRAPOLATION if record_years >= _MIN_TREND_YEARS else 1)
    for period in _RETURN_PERIODS[max_period >= _RETURN_PERIODS]:
        expected_count = count / record_years * period
        bounds = threshold + _compute_excess(inside[0], inside[1], inside[2] * expected_count)
        level = threshold + _compute_excess(shape, scale, expected_count)
        levels.append(ReturnLevel(*map(float, (period, level, bounds.min(), bounds.max()))))
    ranked = tuple(np.sort(peaks)[::-1].tolist())
    return ExtremeValueFit(record_years, trend, threshold, scale, shape, ranked, tuple(levels))


def _compute_excess(shape: Floats | float, scale: Floats | float, count: Floats | float) -> Floats:
    """Compute the excess over the threshold [m] that one in `count` peaks exceeds."""
    from scipy.special import exprel

    return np.asarray(scale * np.log(count) * exprel(shape * np.log(count)))
