"""Causal detection of a shift in a gauge's datum that is too small for quality control to reject.

Such a shift appears as a mean surge that weather does not explain, or as a step between two
readings. The limits scale with the gauge's surge statistics, so they need no fitted parameter.
"""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.timestamps import DAY, HOUR
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import GriddedGauge
from crestline.port.compute.observations.records import TimeSeries
from crestline.port.compute.observations.time_grid import TimeGrid
from crestline.port.compute.observations.window_statistics import RunningSums

DATUM_LOOKBACK = 90 * DAY
"""History of the port's gauge on which the offset depends [s]."""
MIN_DATUM_OFFSET = 0.15
"""Smallest offset that is distinguished from a change in mean sea level [m]."""
_WINDOW_HOURS = np.array([13, 25, 50, 100, 200, 400, 672, 1200, DATUM_LOOKBACK // HOUR])
_PAIRED_HOURS = 672  # longest window of a comparison with an upstream gauge
_STORM_HOURS = 200  # weather dominates the mean of a shorter window
_STEP_DURATION = 21 * DAY
_NEVER = 2**62
_UPWARD_FACTOR = 1.4  # positive surges are larger than negative ones


@dataclass(frozen=True)
class _Residual:
    """Hourly series whose long-term mean is the datum offset.

    Attributes
    ----------
    sums : RunningSums
        Running sums of the series [m].
    scale : Floats
        Its variability at each hour, as an equivalent standard deviation of surge [m].
    """

    sums: RunningSums
    scale: Floats

    def compute_mean(self, hours: Ints, window_hours: int | Ints) -> tuple[Floats, Floats]:
        """Return the trailing mean, and the magnitude that weather rarely exceeds [m]."""
        total, count = self.sums.sum_trailing(hours, window_hours)
        # Fitted to the 0.1 to 1 % quantiles of 1 to 30 day means at three gauges.
        limit = 3.9 * self.scale[hours] * (np.maximum(count, 1) / 24) ** -0.35
        limit = np.where(count > 0, np.maximum(limit, MIN_DATUM_OFFSET), np.inf)
        return total / np.maximum(count, 1), limit


def estimate_datum_offset(conditions: PortConditions, first: int) -> tuple[Floats, Floats]:
    """Estimate the datum error of the port's gauge at each slot, from earlier readings only.

    Parameters
    ----------
    conditions : PortConditions
        Gauge and weather records on the time grid.
    first : int
        Time of the first slot to evaluate [Unix time, s].

    Returns
    -------
    offset : Floats
        Reading minus true level [m], to 0.01 m; 0 while the datum is not in doubt.
    recent_offset : Floats
        Part of a negative offset that is too recent to show in the monthly mean surge [m].
    """
    grid, gauge = conditions.grid, conditions.gauge
    times = grid.compute_times()[grid.list_slots_from(first)]
    if gauge.station.tide.kind == "none":
        return np.zeros(len(times)), np.zeros(len(times))
    start = (first - DATUM_LOOKBACK) // HOUR * HOUR
    hourly = TimeGrid(start, HOUR, int(times[-1] - start) // HOUR + 1)
    surge = gauge.checked.surge
    hourly_surge = hourly.resample_series(surge)
    surge_std = np.full(hourly.size, gauge.station.limits.surge_std)
    primary = _Residual(RunningSums(hourly_surge), surge_std)
    paired = [
        _pair_with_upstream(hourly, gauge, hourly_surge, other)
        for other in conditions.upstream.values()
    ]
    hours = (times - start) // HOUR
    offset = _test_window_means(primary, paired, np.arange(hours[0], hourly.size))[hours - hours[0]]
    for time, size in _find_steps(gauge, surge.select_period(first - _STEP_DURATION - DAY, None)):
        end = min(time + _STEP_DURATION, _find_reversal(surge, time, size))
        end = min(end, _find_contradiction([primary, *paired], hourly, time, size))
        span = slice(*np.searchsorted(times, [time, end]))
        offset[span] = np.where(offset[span] < 0, np.minimum(offset[span], size), size)
    means = [residual.compute_mean(hours, _PAIRED_HOURS)[0] for residual in (primary, *paired)]
    established = np.min([*means, primary.compute_mean(hours, _WINDOW_HOURS[-1])[0]], axis=0)
    return offset.round(2), np.minimum(offset - np.minimum(established, 0), 0).round(2)


def compute_gauge_level(level: float, datum_offset: Floats) -> Floats:
    """Compute the reading that means `level`, on the more severe reading of the datum.

    Parameters
    ----------
    level : float
        Level on the model's datum [m].
    datum_offset : Floats
        Suspected reading minus true level [m].

    Returns
    -------
    Floats
        `level`, lowered where the gauge may read low [m].
    """
    return level + np.minimum(datum_offset, 0)


def _pair_with_upstream(
    hourly: TimeGrid, gauge: GriddedGauge, surge: Floats, upstream: GriddedGauge
) -> _Residual:
    """Subtract an upstream gauge's surge, which cancels the weather that both gauges share."""
    surge_std, hours = gauge.station.limits.surge_std, np.arange(hourly.size)
    ratio = 0.9 * surge_std / upstream.station.limits.surge_std
    difference = surge - ratio * hourly.resample_series(upstream.checked.surge)

    def measure_variability(values: Floats) -> tuple[Floats, Floats]:
        """Sum the change between consecutive 25-hour means, on which a step has little effect."""
        recent, earlier = RunningSums(values).compute_means(hours, np.array([0, 25, 50]))
        return RunningSums(abs(recent - earlier)).sum_trailing(hours, _PAIRED_HOURS)

    remaining, count = measure_variability(difference)
    total, _ = measure_variability(surge + 0 * difference)
    fraction = np.where(count >= 72, remaining / np.maximum(total, 1e-6), np.inf)
    sums, long_window = RunningSums(difference), np.array([0, _WINDOW_HOURS[-1]])
    relative = sums.compute_means(hours, long_window)[0]
    absolute = RunningSums(surge + 0 * difference).compute_means(hours, long_window)[0]
    # A lasting difference that the port's own mean does not share is the upstream gauge's shift.
    is_upstream_shift = abs(relative - absolute) > np.maximum(MIN_DATUM_OFFSET, 2 * abs(absolute))
    is_upstream_shift &= abs(relative) > MIN_DATUM_OFFSET
    is_upstream_shift &= sums.count_values(hours, long_window)[0] > _PAIRED_HOURS
    return _Residual(sums, np.where(is_upstream_shift, np.inf, surge_std * fraction))


def _test_window_means(primary: _Residual, paired: list[_Residual], hours: Ints) -> Floats:
    """Return the window mean that most exceeds its limit at each hour [m], or 0 if none does."""
    offset, significance = np.zeros(len(hours)), np.ones(len(hours))
    for window in _WINDOW_HOURS:
        primary_mean, primary_limit = primary.compute_mean(hours, window)
        tests = [r.compute_mean(hours, window) for r in paired if window <= _PAIRED_HOURS]
        if window < _STORM_HOURS:  # a gauge upstream tells a negative surge from a shift
            for _, limit in tests:
                primary_limit = np.where(limit < primary_limit, np.inf, primary_limit)
        for mean, limit in [(primary_mean, primary_limit), *tests]:
            ratio = -mean / limit
            if window >= _STORM_HOURS:
                ratio = np.maximum(ratio, mean / (_UPWARD_FACTOR * limit))
            is_better = ratio > significance
            offset[is_better], significance[is_better] = mean[is_better], ratio[is_better]
    return offset


def _find_steps(gauge: GriddedGauge, surge: TimeSeries) -> list[tuple[int, float]]:
    """List the time [Unix s] and size [m] of each isolated step in `surge`."""
    changes, steps = np.diff(surge.values), []
    is_large = abs(changes) > max(MIN_DATUM_OFFSET, 2 * gauge.station.limits.surge_step)
    for index in np.flatnonzero(is_large & (np.diff(surge.times) <= gauge.grid.step)):
        first = np.searchsorted(surge.times, surge.times[index] - 3 * HOUR)
        # A seiche, or the return from a spike, follows other large changes.
        if index - first >= 2 and abs(changes[index]) > 2.5 * abs(changes[first:index]).max():
            steps.append((int(surge.times[index + 1]), float(changes[index])))
    return steps


def _find_reversal(surge: TimeSeries, time: int, size: float) -> int:
    """Find when a step decays within an hour, or an opposite one follows [Unix s]."""
    later = surge.select_period(time, time + _STEP_DURATION)
    is_reversed = ((later.values[0] - later.values) / size > 0.5) & (later.times <= time + HOUR)
    is_reversed[1:] |= (-np.diff(later.values) / size > 0.7) & (np.diff(later.times) <= HOUR)
    return int(later.times[is_reversed].min(initial=_NEVER))


def _find_contradiction(
    residuals: list[_Residual], hourly: TimeGrid, time: int, size: float
) -> int:
    """Find when the mean since a step first shows that the datum has not moved by it [Unix s]."""
    first = (time - hourly.start) // HOUR + 2
    hours = np.arange(first, min(first + _STEP_DURATION // HOUR, hourly.size))
    is_contradicted = np.zeros(len(hours), bool)
    for residual in residuals:
        mean, limit = residual.compute_mean(hours, hours - first + 1)
        is_contradicted |= (mean / size < 0.5) & (abs(mean - size) > 0.8 * limit)
    return int((hourly.start + HOUR * hours[is_contradicted]).min(initial=_NEVER))
