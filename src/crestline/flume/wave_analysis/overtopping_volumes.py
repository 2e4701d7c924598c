"""Mean discharge and individual volumes from a record of cumulative overtopping."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from crestline.core.arrays import Bools, Floats
from crestline.flume.wave_analysis.individual_waves import find_separated_peaks
from crestline.numerics.statistics import estimate_robust_std

_BATCH_COUNT = 10


@dataclass(frozen=True)
class OvertoppingVolumes:
    """The overtopping of one test, per metre of crest.

    Attributes
    ----------
    times, volumes : Floats
        Time of each event's peak discharge, from the first sample [s], and its volume [m³/m].
    mean_discharge, mean_discharge_error : float
        Mean discharge, and its standard error from ten batch means [m³/s/m].
    min_volume : float
        Detection limit of an event [m³/m]. Smaller ones count in the mean discharge only.
    pumped_duration : float
        Time during which the tank was being emptied [s]; it is excluded from the mean.
    """

    times: Floats
    volumes: Floats
    mean_discharge: float
    mean_discharge_error: float
    min_volume: float
    pumped_duration: float

    @property
    def has_reliable_count(self) -> bool:
        """Whether the detection limit is under a fifth of the mean volume, or the tank is dry."""
        if not len(self.volumes):
            return self.mean_discharge <= 0
        return bool(self.min_volume < 0.2 * self.volumes.mean())


def measure_overtopping(cumulative: Floats, time_step: float, period: float) -> OvertoppingVolumes:
    """Split a record of cumulative overtopping into the volumes of individual waves.

    Parameters
    ----------
    cumulative : Floats
        Evenly sampled volume in the collection tank, without NaN [m³/m]. It may be noisy, slosh,
        and be pumped out.
    time_step : float
        Sampling interval [s].
    period : float
        Mean wave period [s].

    Returns
    -------
    OvertoppingVolumes
        The events and the mean discharge.
    """
    from scipy.optimize import isotonic_regression  # slow to import

    period_size = period / time_step
    is_pumped = _detect_pumping(cumulative, max(round(period_size), 1))
    steps = np.where(is_pumped, 0, np.diff(cumulative))
    collected = np.r_[0, np.cumsum(steps)]
    monotonic = isotonic_regression(collected).x
    scatter = float((collected - monotonic).std())
    if scatter > 1e-9 * np.ptp(monotonic):  # the fit follows the noise at its two ends
        edge = min(round(period_size / 2), len(monotonic) // 4)
        monotonic = np.clip(monotonic, monotonic[edge], monotonic[-edge - 1])
    steps = np.diff(monotonic)
    window = round(period_size / 4) | 1
    rate = uniform_filter1d(uniform_filter1d(steps, window), window)
    min_volume = max(4 * scatter, 1e-6 * float(np.ptp(monotonic)))
    peaks = find_separated_peaks(rate, 0.4 * period_size)
    peaks = peaks[rate[peaks] * period_size > min_volume]
    limits = [a + int(rate[a:b].argmin()) for a, b in pairwise(peaks)]
    volumes = np.diff(monotonic[[0, *limits, -1]])[: len(peaks)]
    batches = np.array_split(steps[~is_pumped] / time_step, _BATCH_COUNT)
    return OvertoppingVolumes(
        times=(peaks[volumes > min_volume] + 0.5) * time_step,
        volumes=volumes[volumes > min_volume],
        mean_discharge=float(steps[~is_pumped].mean() / time_step),
        mean_discharge_error=float(np.std([batch.mean() for batch in batches], ddof=1))
        / math.sqrt(_BATCH_COUNT),
        min_volume=min_volume,
        pumped_duration=float(is_pumped.sum() * time_step),
    )


def _detect_pumping(cumulative: Floats, period_size: int) -> Bools:
    """Mask the sampling intervals in which the volume falls for longer than it does by sloshing."""
    trend = median_filter(cumulative, 3 * period_size | 1, mode="mirror")
    detail = median_filter(cumulative, period_size // 4 | 1, mode="mirror")
    noise = estimate_robust_std(cumulative - trend)
    is_pumped = np.zeros(len(trend) - 1, dtype=bool)
    min_drop = max(8 * noise, 0.02 * float(np.ptp(trend)))
    lag = period_size
    is_falling = trend[lag:] - trend[:-lag] < -noise
    edges = np.flatnonzero(np.diff(np.r_[False, is_falling, False]))
    for start, end in zip(edges[::2], edges[1::2] + lag, strict=True):
        if trend[start] - trend[end - 1] > min_drop:
            # `trend` cuts off the event that starts the pump, and the one that follows it.
            lower, upper = max(start - lag, 0), min(end + lag, len(trend))
            before = detail[lower : min(start + 3 * lag, (start + end) // 2 + 1)]
            first = lower + int(np.flatnonzero(before >= before.max() - noise)[-1])
            after = detail[max(end - 3 * lag, first) : upper]
            last = upper - len(after) + int((after <= after.min() + noise).argmax())
            is_pumped[first:last] = True
    return is_pumped
