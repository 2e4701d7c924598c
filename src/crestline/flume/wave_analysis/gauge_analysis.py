"""Analysis of one gauge record: zeroing, filtering and the parameters of the first wave."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from crestline.core.arrays import Floats
from crestline.core.constants import GRAVITY
from crestline.core.stored_keys import stored_as
from crestline.flume.settings.recordings import WaveSettings
from crestline.flume.wave_analysis.crest_detection import Crest
from crestline.flume.wave_analysis.crest_fit import FittedCrest, fit_crest
from crestline.flume.wave_analysis.fault_detection import RepairedRecord, is_clipped, repair_record
from crestline.flume.wave_analysis.filtering import filter_adaptively
from crestline.flume.wave_analysis.stationarity import is_sea_state
from crestline.flume.wave_analysis.still_water import (
    DETECTION_SIGMAS,
    GaugeNoise,
    estimate_drift_rate,
    estimate_noise,
    find_still_water,
)
from crestline.flume.wave_analysis.wave_shape import (
    find_crest_top,
    find_leading_crest,
    find_trough,
    has_rounded_shoulder,
    interpolate_peak_rise,
    is_flat,
)

MIN_READINGS = 8


@dataclass(frozen=True)
class WaveGauge:
    """The raw record of one wave gauge.

    Attributes
    ----------
    time : Floats
        Increasing times [s].
    level : Floats
        Water levels above any datum [m]; NaN where missing.
    depth : float
        Still-water depth [m].
    position : float
        Distance along the flume [m]; NaN if unknown.
    """

    name: str
    time: Floats
    level: Floats
    depth: float
    position: float = math.nan


@dataclass(frozen=True)
class MeasuredWave:
    """The first wave at one gauge. The fields are the columns of waves.csv; NaN if not measured."""

    gauge: str = field(metadata=stored_as("gauge"))
    amplitude_m: float = field(default=math.nan, metadata=stored_as("amplitude_m"))
    height_m: float = field(default=math.nan, metadata=stored_as("height_m"))
    period_s: float = field(default=math.nan, metadata=stored_as("period_s"))
    arrival_s: float = field(default=math.nan, metadata=stored_as("arrival_s"))
    celerity_m_s: float = field(default=math.nan, metadata=stored_as("celerity_m_s"))
    length_m: float = field(default=math.nan, metadata=stored_as("length_m"))
    celerity_from: str = field(default="", metadata=stored_as("celerity_from"))
    crest_time_s: float = field(default=math.nan, metadata=stored_as("crest_time_s"))
    trough_m: float = field(default=math.nan, metadata=stored_as("trough_m"))
    leading_trough_m: float = field(default=math.nan, metadata=stored_as("leading_trough_m"))
    highest_m: float = field(default=math.nan, metadata=stored_as("highest_m"))
    amplitude_error_m: float = field(default=math.nan, metadata=stored_as("amplitude_error_m"))
    amplitude_is_lower_bound: bool = field(
        default=False, metadata=stored_as("amplitude_is_lower_bound")
    )
    zero_m: float = field(default=math.nan, metadata=stored_as("zero_m"))
    window_end_s: float = field(default=math.nan, metadata=stored_as("window_end_s"))
    position_m: float = field(default=math.nan, metadata=stored_as("position_m"))
    depth_m: float = field(default=math.nan, metadata=stored_as("depth_m"))
    flags: tuple[str, ...] = field(default=(), metadata=stored_as("flags"))


@dataclass(frozen=True)
class GaugeTrace:
    """A gauge's first wave, with the processed record on which it was measured.

    Attributes
    ----------
    time : Floats
        Evenly spaced times [s].
    elevation : Floats
        Zeroed and filtered surface elevation [m].
    centroid_time : float
        Centroid of the top of the crest [s], which is less noisy than the peak time.
    """

    gauge: WaveGauge
    wave: MeasuredWave
    time: Floats
    elevation: Floats
    centroid_time: float = math.nan


def measure_gauge(gauge: WaveGauge, settings: WaveSettings) -> GaugeTrace:
    """Measure the first wave at one gauge.

    Parameters
    ----------
    gauge : WaveGauge
        The raw record.
    settings : WaveSettings
        Analysis options.

    Returns
    -------
    GaugeTrace
        The trace, without celerity and length, which `measure_gauges` adds.
    """
    wave = MeasuredWave(gauge.name, position_m=gauge.position, depth_m=gauge.depth)
    if np.count_nonzero(~np.isnan(gauge.level)) < MIN_READINGS:
        return GaugeTrace(gauge, replace(wave, flags=("no data",)), np.empty(0), np.empty(0))
    time_scale = math.sqrt(gauge.depth / GRAVITY)
    record = repair_record(gauge.time, gauge.level, min_wave_duration=time_scale / 4)
    time = record.time
    # This window attenuates the crest, but locates it in heavy noise.
    window = int(np.clip(time_scale / (time[1] - time[0]), 1, len(time) / 8)) | 1
    smoothed = uniform_filter1d(record.values, window)
    if is_sea_state(uniform_filter1d(record.values, window // 4 | 1)[:: window // 6 or 1]):
        zero = float(record.values.mean())
        wave = replace(wave, zero_m=zero, flags=("sea state",))
        return GaugeTrace(gauge, wave, time, record.values - zero)
    smoothed_noise = record.noise / window**0.5
    drift = estimate_drift_rate(smoothed, smoothed_noise, 4 * window) if settings.zero else 0.0
    if drift:
        trend = drift * np.arange(len(time))
        record, smoothed = replace(record, values=record.values - trend), smoothed - trend
    zero, still = find_still_water(record, smoothed, smoothed_noise, settings)
    elevation, error, noise = _filter_record(
        record, smoothed - zero, zero, still, window, settings.threshold, gauge.depth
    )
    flags: dict[str, bool] = {
        "no still water": still is None and settings.zero,
        "spikes": bool(record.spikes.any()),
    }
    flags["dropout"] = bool(record.dropouts.any()) or bool(np.ptp(time) < 0.9 * np.ptp(gauge.time))
    wave = replace(
        wave, zero_m=zero, highest_m=float(elevation.max()), window_end_s=float(time[-1])
    )
    noise_floor = DETECTION_SIGMAS * float(np.median(error))
    crest = find_leading_crest(time, elevation, settings.threshold, noise_floor)
    centroid_time = math.nan
    if crest is None and (front := _find_bore_front(record, elevation, noise_floor)):
        flags["bore"] = True
        plateau = elevation[front.stop :]
        wave = replace(
            wave,
            amplitude_m=float(plateau.mean()),
            amplitude_error_m=math.hypot(float(plateau.std()), noise.zero * settings.zero),
            arrival_s=float(time[front.start]),
        )
    elif crest is None:
        flags["crest not passed" if elevation.max() > noise_floor else "no wave"] = True
        flags["deep trough first"] = bool(elevation.min() < -3 * max(elevation.max(), noise_floor))
    else:
        if settings.wall is not None:
            speed = math.sqrt(GRAVITY * (gauge.depth + crest.amplitude))
            return_time = crest.front + 2 * abs(settings.wall - gauge.position) / speed
            wave = replace(wave, window_end_s=min(return_time, float(time[-1])))
        wave, centroid_time = _measure_crest(
            wave, flags, record, elevation, error, crest, noise_floor, noise
        )
        drift_offset = drift * int(np.searchsorted(time, crest.position))
        flags["drift"] = abs(drift_offset) > 0.02 * wave.amplitude_m
        total_error = math.hypot(wave.amplitude_error_m, noise.zero * settings.zero)
        wave = replace(wave, zero_m=zero + drift_offset, amplitude_error_m=total_error)
        flags["noisy"] = wave.amplitude_error_m > 0.05 * wave.amplitude_m
        period = wave.period_s
        flags["period implausible"] = period < time_scale / 2 or period > 500 * time_scale
    raised = tuple(flag for flag, is_raised in flags.items() if is_raised)
    return GaugeTrace(gauge, replace(wave, flags=raised), time, elevation, centroid_time)


def _filter_record(
    record: RepairedRecord,
    smoothed: Floats,
    zero: float,
    still: slice | None,
    window: int,
    threshold: float,
    depth: float,
) -> tuple[Floats, Floats, GaugeNoise]:
    """Return the zeroed, filtered record, its standard errors near the wave [m], and the noise."""
    crest = find_leading_crest(
        record.time, smoothed, threshold, DETECTION_SIGMAS * record.noise / window**0.5
    )
    peak = int(np.searchsorted(record.time, crest.position)) if crest else 0
    top = find_crest_top(smoothed, peak, 0.5) if crest else slice(0, window)
    # This fraction of the crest's width at half height attenuates a solitary wave by under 0.5 %.
    width_ratio = max(0.57 - 0.45 * (crest.amplitude if crest else 0) / depth, 0.25)
    max_half_width = min(int(width_ratio * (top.stop - top.start)), (len(smoothed) - 1) // 2)
    noise = estimate_noise(record, still, max_half_width)
    end = len(smoothed)
    if crest:  # skip the tail after the last reading comparable to the crest
        high_indices = np.flatnonzero(record.values - zero > 0.9 * crest.amplitude)
        end = int(high_indices.max(initial=peak)) + 60 * (top.stop - top.start)
    filtered, error = filter_adaptively(record.values[:end] - zero, noise.reading, max_half_width)
    return np.r_[filtered, smoothed[end:]], np.maximum(error, noise.low_frequency), noise


def _find_bore_front(record: RepairedRecord, elevation: Floats, noise_floor: float) -> slice | None:
    """Return the samples of a rise to a level that lasts until the record ends; else None."""
    level = float(np.median(elevation[-len(elevation) // 10 :]))
    if level < 2 * noise_floor or level <= 0:
        return None
    top = int((elevation > 0.95 * level).argmax())
    below = np.flatnonzero(elevation[:top] < 0.05 * level)
    if not len(below):
        return None
    start = int(below[-1])
    front = slice(start, top + (top - start) // 2)
    plateau = record.readings[front.stop :]
    if top - start < 3 or len(plateau) < 3 * (top - start):
        return None
    # A saturated gauge has a plateau too, but without the noise, and with a sharp shoulder.
    is_saturated = np.mean(plateau == plateau.max()) > 0.5 and (
        record.noise > max(0.6 * record.resolution, 1e-4 * level)
        or record.readings[top + 1] == plateau.max()
    )
    return None if is_saturated or elevation[front.stop :].std() > 0.05 * level else front


def _refine_crest(
    wave: MeasuredWave, record: RepairedRecord, elevation: Floats, peak: int, noise: GaugeNoise
) -> FittedCrest | None:
    """Fit the whole crest; None if the fit fails or contradicts the filtered peak."""
    half, foot = find_crest_top(elevation, peak, 0.5), find_crest_top(elevation, peak, 0.1)
    width = half.stop - half.start
    rows = np.arange(max(foot.start, half.start - width), min(foot.stop, half.stop + width))
    rows = rows[~(record.dropouts[rows] | record.spikes[rows])]
    readings = record.values[rows] - wave.zero_m
    fit = fit_crest(
        record.time[rows], readings, elevation[rows], noise=noise.reading, depth=wave.depth_m
    )
    if fit is None or abs(fit.amplitude - wave.amplitude_m) > 4 * wave.amplitude_error_m:
        return None
    return replace(fit, error=max(fit.error, noise.low_frequency))


def _measure_crest(
    wave: MeasuredWave,
    flags: dict[str, bool],
    record: RepairedRecord,
    elevation: Floats,
    error: Floats,
    crest: Crest,
    noise_floor: float,
    noise: GaugeNoise,
) -> tuple[MeasuredWave, float]:
    """Return `wave` with its crest and trough, and the centroid time [s]. Updates `flags`."""
    time, amplitude = record.time, crest.amplitude
    peak = int(np.searchsorted(time, crest.position))
    half, top = find_crest_top(elevation, peak, 0.5), find_crest_top(elevation, peak, 0.7)
    width = half.stop - half.start
    weights = elevation[top] - 0.7 * amplitude
    centroid_time = float(weights @ time[top] / weights.sum())
    tip = find_crest_top(elevation, peak, 0.9)
    gaps = record.dropouts[max(tip.start - 1, 0) : tip.stop + 1]
    longest_gap = np.diff(np.flatnonzero(np.r_[True, ~gaps, True])).max() - 1
    flags["dropout at crest"] = longest_gap > 0.15 * width
    # Noise that stops at a limit proves saturation. Without noise, only the shape can show it.
    is_noisy = record.noise > max(0.6 * record.resolution, 1e-4 * amplitude)
    flags["clipped"] = is_clipped(record, peak, width // 2 + 1) and (
        is_noisy or not has_rounded_shoulder(elevation, peak)
    )
    if flags["clipped"]:  # a quartic overshoots a flat top
        amplitude = float(record.values[half].max()) - wave.zero_m
    elif is_flat(elevation, peak):
        flags["clipped"] = True
    elif error[peak] >= noise.reading and 0 < peak < len(time) - 1:
        amplitude += interpolate_peak_rise(*elevation[peak - 1 : peak + 2])
    is_lower_bound = bool(flags["clipped"] or flags["dropout at crest"])
    wave = replace(wave, amplitude_m=amplitude, amplitude_error_m=float(error[peak]))
    if not is_lower_bound and (fit := _refine_crest(wave, record, elevation, peak, noise)):
        wave = replace(wave, amplitude_m=fit.amplitude, amplitude_error_m=fit.error)
        amplitude, centroid_time = fit.amplitude, fit.centroid_time
    end = max(int(np.searchsorted(time, wave.window_end_s, side="right")), peak + 1)
    trough, end_time = find_trough(
        time[peak:end], elevation[peak:end], crest, noise_floor, width, flags
    )
    if trough < -0.05 * amplitude:
        trough_index = peak + int((elevation[peak:end] == trough).argmax())
        flags["trough clipped"] = is_clipped(record, trough_index, width, sign=-1)
    highest = max(float(elevation[half.stop : end].max(initial=0)), amplitude)
    flags["later crest higher"] = highest > 1.1 * amplitude + noise_floor / 2
    flags["reflection at crest"] = wave.window_end_s < crest.position
    flags["undersampled"] = width < 4
    leading_trough = float(elevation[:peak].min())
    flags["deep trough first"] = leading_trough < -3 * amplitude
    has_leading_trough = leading_trough < -max(noise_floor, 0.05 * amplitude)
    arrival = crest.front if crest.front > time[0] else math.nan
    wave = replace(
        wave,
        height_m=math.nan if flags.get("trough clipped") else amplitude - trough,
        period_s=end_time - arrival,
        arrival_s=arrival,
        crest_time_s=crest.position,
        trough_m=trough,
        leading_trough_m=leading_trough if has_leading_trough else 0.0,
        highest_m=highest,
        amplitude_is_lower_bound=is_lower_bound,
    )
    return wave, centroid_time
