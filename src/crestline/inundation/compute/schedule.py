"""The times at which a run stops to write a frame, report progress or save a checkpoint."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.inundation.settings import InundationSettings

MAX_FRAME_COUNT = 10_000
MAX_SAMPLE_COUNT = 1_000_000
_DEFAULT_FRAME_COUNT = 30
_MIN_SAMPLE_COUNT = 2000
_STEPS_PER_STOP = 200
_STEPS_PER_TRIGGER_CHECK = 20
_MAX_STOP_COUNT = 2000


@dataclass(frozen=True)
class Schedule:
    """Times [s] from 0 to the duration, which depend only on the case.

    Attributes
    ----------
    stop_times : ndarray
        The solver lands on each, so a resumed run takes the same steps.
    frame_times : ndarray
        Those of `stop_times` at which the depth is stored.
    sample_times : ndarray
        The rows of the gauge and section tables.
    """

    stop_times: Floats
    frame_times: Floats
    sample_times: Floats


def list_frame_times(settings: InundationSettings) -> Floats:
    """List the times of the depth frames.

    Parameters
    ----------
    settings : InundationSettings
        The case.

    Returns
    -------
    ndarray
        From 0 to the duration [s].
    """
    interval = settings.output_interval or _round_down(settings.duration / _DEFAULT_FRAME_COUNT)
    return _list_times(settings.duration, interval, MAX_FRAME_COUNT, "output_interval")


def create_schedule(
    settings: InundationSettings, time_step: float, checks_outlet: bool = False
) -> Schedule:
    """Create a run's schedule.

    Parameters
    ----------
    settings : InundationSettings
        The case.
    time_step : float
        An estimate [s], which sets how often progress is reported and breach triggers are checked.
    checks_outlet : bool
        Whether the outflow of a level pool is checked as often as a trigger.

    Returns
    -------
    Schedule
    """
    frame_times = list_frame_times(settings)
    has_trigger = any(breach.has_trigger for breach in settings.breach)
    step_count = _STEPS_PER_TRIGGER_CHECK if has_trigger or checks_outlet else _STEPS_PER_STOP
    stop_interval = max(step_count * time_step, settings.duration / _MAX_STOP_COUNT)
    stop_times = [np.zeros(1)]
    for start, end in itertools.pairwise(frame_times):
        stop_times.append(np.linspace(start, end, math.ceil((end - start) / stop_interval) + 1)[1:])
    default_interval = _round_down(min(settings.duration / _MIN_SAMPLE_COUNT, frame_times[1] / 10))
    sample_times = _list_times(
        settings.duration,
        settings.gauge_interval or default_interval,
        MAX_SAMPLE_COUNT,
        "gauge_interval",
    )
    return Schedule(np.concatenate(stop_times), frame_times, sample_times)


def _round_down(interval: float) -> float:
    """Round an interval [s] down to 1, 2 or 5 times a power of ten, or to a round clock time."""
    if 60 <= interval < 200_000:
        clock_intervals = (60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)
        return max(candidate for candidate in clock_intervals if candidate <= interval)
    power = 10.0 ** math.floor(math.log10(interval) + 1e-9)
    return max(factor * power for factor in (1, 2, 5) if factor * power <= interval * (1 + 1e-8))


def _list_times(duration: float, interval: float, max_count: int, key: str) -> Floats:
    """List the multiples of `interval` below `duration`, and `duration`."""
    if duration / interval > max_count:
        raise InputError(
            f"{key} = {interval:g} s gives {duration / interval:,.0f} output times; the limit is"
            f" {max_count:,}.",
            hint=f"Set {key} to {duration / max_count:g} s or more.",
        )
    count = max(math.ceil(duration / interval - 1e-6), 1)
    return np.append(np.round(np.arange(count) * float(interval), 12), duration)
