"""The first crest and the following trough of a zeroed, filtered record."""

import math

import numpy as np

from crestline.core.arrays import Floats
from crestline.flume.wave_analysis.crest_detection import (
    Crest,
    find_down_crossing,
    find_first_crest,
)


def find_leading_crest(
    time: Floats, elevation: Floats, threshold: float, noise_floor: float
) -> Crest | None:
    """Find the first crest of a gauge record.

    A dip of under 20 % is a shoulder of the same crest, unless the record has no deeper dip.

    Parameters
    ----------
    time : Floats
        Sample times [s].
    elevation : Floats
        Surface elevation above still water [m].
    threshold : float
        Minimum amplitude, as a fraction of the maximum elevation.
    noise_floor : float
        Smaller rises and drops are treated as noise [m].

    Returns
    -------
    Crest | None
        The crest, or None if none has passed within the record.
    """
    if elevation[0] > max(threshold * elevation.max(), noise_floor) and (elevation <= 0).any():
        start = int((elevation <= 0).argmax())
        if elevation[:start].max() < elevation[0] + noise_floor:  # the peak precedes the record
            time, elevation = time[start:], elevation[start:]
    max_index = int(elevation.argmax())
    noise_floor = max(noise_floor, min(threshold, 0.1) / 2 * elevation[max_index])
    # Ignore the record after its highest crest has passed.
    passed = elevation[max_index:] < min(0, elevation[max_index] - noise_floor)
    end = max_index + int(passed.argmax()) + 2 if passed.any() else None
    time, elevation = time[:end], elevation[:end]
    return find_first_crest(
        time, elevation, min_fraction=threshold, drop_fraction=0.2, noise_floor=noise_floor
    ) or find_first_crest(time, elevation, min_fraction=1, noise_floor=noise_floor)


def find_crest_top(elevation: Floats, peak: int, fraction: float) -> slice:
    """Find the samples around a peak that exceed a fraction of it, excluding any higher crest.

    Parameters
    ----------
    elevation : Floats
        Surface elevation above still water [m].
    peak : int
        Index of the peak.
    fraction : float
        Threshold relative to the peak's elevation, in (0, 1).

    Returns
    -------
    slice
        The contiguous samples.
    """
    height = elevation[peak]

    def count_samples(side: Floats) -> int:
        outside = np.flatnonzero((side < fraction * height) | (side > 1.02 * height))
        if not len(outside):
            return len(side)
        end = int(outside[0])
        return end if side[end] < height else int(side[:end].argmin()) + 1

    start = peak - count_samples(elevation[peak::-1]) + 1
    return slice(start, peak + count_samples(elevation[peak:]))


def is_flat(elevation: Floats, peak: int) -> bool:
    """Detect the noisy plateau with steep flanks that an overtopped gauge records, unlike a bore.

    Parameters
    ----------
    elevation : Floats
        Filtered surface elevation [m].
    peak : int
        Index of the crest.

    Returns
    -------
    bool
        Whether the crest is such a plateau.
    """
    flat, wider = find_crest_top(elevation, peak, 0.96), find_crest_top(elevation, peak, 0.85)
    length, flank = flat.stop - flat.start, max(flat.start - wider.start, wider.stop - flat.stop)
    if length < 10 or flank >= 0.2 * length or elevation[peak] <= 0.96 * elevation.max():
        return False
    half = find_crest_top(elevation, peak, 0.5)
    front, rear = flat.start - half.start, half.stop - flat.stop
    is_bore = rear > 3 * front + 2 or has_rounded_shoulder(elevation, peak)
    return not is_bore


def has_rounded_shoulder(elevation: Floats, peak: int) -> bool:
    """Test whether a flank levels off into a plateau, as a bore's does, instead of being cut off.

    Parameters
    ----------
    elevation : Floats
        Filtered surface elevation [m].
    peak : int
        Index of the crest.

    Returns
    -------
    bool
        Whether either flank is under half as steep from 96 to 85 % as from 85 to 50 %.
    """
    top, upper, half = (find_crest_top(elevation, peak, level) for level in (0.96, 0.85, 0.5))
    flanks = (
        (top.start - upper.start, upper.start - half.start),
        (upper.stop - top.stop, half.stop - upper.stop),
    )
    # Each count is uncertain by one sample.
    return any((shoulder - 1) / 0.11 > 2 * (middle + 1) / 0.35 for shoulder, middle in flanks)


def interpolate_peak_rise(before: float, peak: float, after: float) -> float:
    """Compute how far the parabola through three samples peaks above the middle one.

    Parameters
    ----------
    before, peak, after : float
        Consecutive elevations [m].

    Returns
    -------
    float
        The amplitude correction [m]; 0 at a bore front.
    """
    curvature = 2 * peak - before - after
    return (after - before) ** 2 / (8 * curvature) if 0 < curvature < peak / 2 else 0.0


def find_trough(
    time: Floats,
    elevation: Floats,
    crest: Crest,
    noise_floor: float,
    width: int,
    flags: dict[str, bool],
) -> tuple[float, float]:
    """Find the trough that follows a crest, and the end of the wave.

    Parameters
    ----------
    time : Floats
        Times from the crest to the end of the analysis window [s].
    elevation : Floats
        Surface elevation at those times [m].
    crest : Crest
        The first crest.
    noise_floor : float
        Smaller rises and drops are treated as noise [m].
    width : int
        Width of the crest at half height [samples].
    flags : dict[str, bool]
        Quality flags; "overlap" or "wave cut short" is set in place.

    Returns
    -------
    trough : float
        Trough elevation [m]; 0 without a trough, NaN if the record ends too early.
    end_time : float
        End of the wave [s]; NaN if unknown.
    """
    amplitude = crest.amplitude
    edge, running_min = 0.05 * amplitude, np.minimum.accumulate(elevation)
    # Below still water, the trough lasts until the surface recovers, regardless of ripples.
    next_wave = (elevation > running_min + max(4 * edge, noise_floor)) & (elevation > -edge)
    end = min(int(next_wave.argmax()) if next_wave.any() else len(time), 8 * width)
    index = int(elevation[:end].argmin())
    trough = float(elevation[index])
    is_truncated = end == len(time)
    if trough > edge + noise_floor / 4:
        flags["wave cut short" if is_truncated else "overlap"] = True
        return (math.nan if is_truncated else 0.0), math.nan
    if trough > -max(2 * edge, noise_floor):  # a solitary wave, perhaps with a slight tail
        rear = find_down_crossing(max(edge, trough), time[:end], elevation[:end])
        is_falling = (
            is_truncated and index > end - 1 - width // 4 and time[-1] - rear < (rear - time[0]) / 2
        )
        if is_falling:
            flags["wave cut short"] = True
            return math.nan, math.nan
        return (trough if trough < -noise_floor * 2 / 3 else 0.0), rear
    after = slice(index, index + 8 * width)
    lower_time = find_down_crossing(edge, time[after], -elevation[after])
    upper_time = find_down_crossing(-edge, time[after], -elevation[after])
    # Without a following crest, the surface recovers slowly and only noise crosses the upper level.
    has_next_crest = upper_time - lower_time < (lower_time - time[index]) / 2
    end_time = upper_time if has_next_crest else lower_time
    if is_truncated and math.isnan(end_time):
        flags["wave cut short"] = True
        if elevation[-1] < trough + max(edge, noise_floor / 2):
            return math.nan, math.nan
    return trough, end_time
