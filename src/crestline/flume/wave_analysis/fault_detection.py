"""Detection and repair of gauge faults: gaps, frozen readings, spikes and clipping."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from crestline.core.arrays import Bools, Floats
from crestline.numerics.statistics import estimate_robust_std


@dataclass(frozen=True)
class RepairedRecord:
    """An evenly sampled record whose faults are replaced by linear interpolation.

    Attributes
    ----------
    time : Floats
        Sample times [s].
    values : Floats
        Water levels [m]; the caller may remove drift from them.
    readings : Floats
        Water levels with any drift retained [m], on which clipping is detected.
    dropouts, spikes : Bools
        Masks of the replaced samples.
    noise : float
        Standard deviation of one reading [m].
    resolution : float
        Smallest difference between distinct readings [m].
    """

    time: Floats
    values: Floats
    readings: Floats
    dropouts: Bools
    spikes: Bools
    noise: float
    resolution: float


def repair_record(time: Floats, values: Floats, min_wave_duration: float) -> RepairedRecord:
    """Resample a record evenly, estimate its noise, and interpolate across its faults.

    Parameters
    ----------
    time : Floats
        Increasing times [s].
    values : Floats
        Water levels [m]; NaN where missing.
    min_wave_duration : float
        An excursion shorter than this may be a spike [s].

    Returns
    -------
    RepairedRecord
        The repaired record.
    """
    time, values = _drop_held_samples(*_resample_evenly(time, values))
    valid = values[~np.isnan(values)]
    steps = np.diff(np.unique(valid))
    resolution = float(steps.min()) if len(steps) else 0.0
    # A fourth difference cancels the wave, and multiplies white noise by √70.
    scatter = estimate_robust_std(np.diff(valid, 4)) / 70**0.5
    noise = max(scatter, min(resolution / 12**0.5, np.ptp(valid) / 50))
    dropouts = np.isnan(values)
    values = _interpolate_faults(values, dropouts)
    spikes = _detect_spikes(values, noise, min_wave_duration / (time[1] - time[0]))
    dropouts |= _detect_frozen_runs(_interpolate_faults(values, spikes), noise)
    values = _interpolate_faults(values, dropouts | spikes)
    return RepairedRecord(time, values, values, dropouts, spikes & ~dropouts, noise, resolution)


def _resample_evenly(time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Trim missing ends and resample at a constant step, with NaN in gaps."""
    is_valid = ~np.isnan(values)
    first, last = np.flatnonzero(is_valid)[[0, -1]]
    time, values = time[first : last + 1], values[first : last + 1]
    steps = np.diff(time)
    if np.ptp(steps) < 1e-3 * steps[0]:
        return time, values
    step = float(np.median(steps))
    # Times are often rounded, as 0.008, 0.016, 0.023 at 128 Hz; only a longer step is a gap.
    mean_step = steps[steps < 1.6 * step].mean()
    indices = np.r_[0, np.cumsum(np.rint(steps / mean_step))].astype(int)
    grid = np.linspace(time[0], time[-1], indices[-1] + 1)
    if np.diff(indices).min() > 0 and np.abs(grid[indices] - time).max() < 0.25 * mean_step:
        resampled = np.full(len(grid), np.nan)
        resampled[indices] = values
        return grid, resampled
    grid = np.linspace(time[0], time[-1], round((time[-1] - time[0]) / step) + 1)
    interval = np.searchsorted(time, grid).clip(1, len(steps)) - 1
    return grid, np.where(steps[interval] > 4 * step, np.nan, np.interp(grid, time, values))


def _drop_held_samples(time: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Remove the repeats that a logger writes when it samples faster than its sensor."""
    run_lengths = np.diff(np.flatnonzero(values[1:] != values[:-1]))
    if (
        len(run_lengths) < 30
        or run_lengths.min() < 2
        or np.mean(run_lengths <= run_lengths.min() + 1) < 0.6
    ):
        return time, values
    step = math.ceil(np.median(run_lengths))
    return time[::step], values[::step]


def _interpolate_faults(values: Floats, faulty: Bools) -> Floats:
    """Replace the `faulty` samples by linear interpolation."""
    if not faulty.any() or faulty.all():
        return values
    indices = np.arange(len(values))
    return np.asarray(np.interp(indices, indices[~faulty], values[~faulty]))


def _detect_spikes(values: Floats, noise: float, max_length: float) -> Bools:
    """Mask runs of up to three outliers; `max_length` is the shortest real wave [samples]."""
    # If a real wave may last only one sample, require a larger deviation.
    half_width, margin = int(np.clip(max_length, 1, 3)), 2 if max_length >= 1 else 4
    median = median_filter(values, 2 * half_width + 1, mode="mirror")
    deviation = np.abs(values - median)
    spikes = deviation > max(7 * noise, 0.02 * np.ptp(median))
    indices = np.flatnonzero(spikes)
    nearby = median.take(indices[:, None] + np.arange(-half_width - 1, half_width + 2), mode="clip")
    spikes[indices] = deviation[indices] > margin * np.ptp(nearby, axis=1)
    return np.asarray(spikes)


def _detect_frozen_runs(values: Floats, noise: float) -> Bools:
    """Mask runs of a constant value that begin or end with a jump."""
    frozen = np.zeros(len(values), dtype=bool)
    edges = np.flatnonzero(np.diff(np.r_[False, values[1:] == values[:-1], False]))
    starts, ends = edges[::2], edges[1::2]
    steps = np.r_[0, 0, np.abs(np.diff(values)), 0, 0]
    min_jump = max(8 * noise, 0.05 * np.ptp(values))
    jumps_in = steps[starts + 1] > np.maximum(3 * steps[starts], min_jump)
    jumps_out = steps[ends + 2] > np.maximum(3 * steps[ends + 3], min_jump)
    # Exempt a bore, which jumps from still water and may saturate the gauge.
    was_moving = np.abs(values[starts] - values[0]) > min_jump
    is_inner = (values[starts] < values.max()) & (values[starts] > values.min())
    is_ceiling = (values[starts] == values.max()) & ~jumps_out
    is_long = ends - starts > 1  # two equal readings occur by chance
    faulty = is_long & ((jumps_in & ~is_ceiling) | (jumps_out & was_moving & is_inner))
    for start, end in zip(starts[faulty], ends[faulty], strict=True):
        frozen[start : end + 1] = True
    return frozen


def is_clipped(record: RepairedRecord, index: int, half_width: int, sign: int = 1) -> bool:
    """Test whether an extreme is flatter than quantisation explains.

    Parameters
    ----------
    record : RepairedRecord
        The repaired record.
    index : int
        Sample index of the crest or trough.
    half_width : int
        Search radius around `index` [samples].
    sign : int, optional
        1 for a crest, -1 for a trough.

    Returns
    -------
    bool
        Whether the gauge saturated there.
    """
    values, start = sign * record.readings, max(index - half_width, 0)
    window = values[start : index + half_width + 1]
    top = start + np.flatnonzero(window == window.max())
    if len(top) < 3 or window.max() < values.max():
        return False
    # At twice the plateau's half-length, a parabolic crest has dropped by four quantisation steps.
    half_length = (top[-1] - top[0] + 2) // 2
    flanks = values[np.clip([top[0] - half_length, top[-1] + half_length], 0, len(values) - 1)]
    return bool(window.max() - flanks.mean() > 10 * record.resolution + 4 * record.noise)
