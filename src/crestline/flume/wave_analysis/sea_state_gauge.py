"""The sea state at one gauge: repair of its record, its spectrum and its individual waves."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.fft import dct, idct
from scipy.ndimage import uniform_filter1d

from crestline.core.arrays import Bools, Floats
from crestline.core.constants import GRAVITY
from crestline.core.stored_keys import stored_as
from crestline.flume.settings.recordings import SpectrumSettings
from crestline.flume.wave_analysis.fault_detection import RepairedRecord, is_clipped, repair_record
from crestline.flume.wave_analysis.gauge_analysis import MIN_READINGS, WaveGauge
from crestline.flume.wave_analysis.individual_waves import (
    ZeroCrossingWaves,
    compute_exceedance_value,
    find_zero_crossing_waves,
)
from crestline.flume.wave_analysis.spectra import (
    SpectralParameters,
    apply_hm0_error_floor,
    compute_spectral_parameters,
    estimate_dominant_period,
    filter_band,
    select_band,
)
from crestline.flume.wave_analysis.stationarity import (
    MAX_REGULAR_VARIATION,
    MIN_SAMPLES_PER_PERIOD,
    ActiveWindow,
    find_active_window,
)
from crestline.numerics.statistics import estimate_robust_std

MIN_WAVE_COUNT = 8
_SHORT_RECORD_WAVE_COUNT = 200
_MAX_GAP_FRACTION, _MAX_GAPS_PER_WAVE = 0.3, 0.1
_MAX_CLIPPED_FRACTION = 0.005
"""Clipping this fraction of a Gaussian sea's samples lowers Hm0 by 0.5 %."""
_MIN_SWELL_FRACTION, _MAX_SWELL_PERIOD_RATIO = 0.03, 8
"""Of the variance, and of the short waves' Tm-1,0. Bound waves are smaller, and seiches longer."""
_SURF_ZONE_HM0_OVER_DEPTH = 0.35
_MIN_CREST_RESOLUTION = 16
"""Samples per period below which the record is upsampled, so that no crest falls between two."""


@dataclass(frozen=True)
class SeaState:
    """The sea state at one gauge. The fields are columns of sea_states.csv; NaN if not measured."""

    gauge: str = field(metadata=stored_as("gauge"))
    hm0_m: float = field(default=math.nan, metadata=stored_as("hm0_m"))
    tp_s: float = field(default=math.nan, metadata=stored_as("tp_s"))
    tm10_s: float = field(default=math.nan, metadata=stored_as("tm10_s"))
    h13_m: float = field(default=math.nan, metadata=stored_as("h13_m"))
    tm10_total_s: float = field(default=math.nan, metadata=stored_as("tm10_total_s"))
    hm0_error_m: float = field(default=math.nan, metadata=stored_as("hm0_error_m"))
    tp_error_s: float = field(default=math.nan, metadata=stored_as("tp_error_s"))
    tm10_error_s: float = field(default=math.nan, metadata=stored_as("tm10_error_s"))
    tm01_s: float = field(default=math.nan, metadata=stored_as("tm01_s"))
    tm02_s: float = field(default=math.nan, metadata=stored_as("tm02_s"))
    hm0_short_m: float = field(default=math.nan, metadata=stored_as("hm0_short_m"))
    hm0_long_m: float = field(default=math.nan, metadata=stored_as("hm0_long_m"))
    split_frequency_hz: float = field(default=math.nan, metadata=stored_as("split_frequency_hz"))
    wave_count: float = field(default=math.nan, metadata=stored_as("wave_count"))
    hmean_m: float = field(default=math.nan, metadata=stored_as("hmean_m"))
    hrms_m: float = field(default=math.nan, metadata=stored_as("hrms_m"))
    h110_m: float = field(default=math.nan, metadata=stored_as("h110_m"))
    h2_m: float = field(default=math.nan, metadata=stored_as("h2_m"))
    hmax_m: float = field(default=math.nan, metadata=stored_as("hmax_m"))
    tm_s: float = field(default=math.nan, metadata=stored_as("tm_s"))
    t13_s: float = field(default=math.nan, metadata=stored_as("t13_s"))
    start_s: float = field(default=math.nan, metadata=stored_as("start_s"))
    end_s: float = field(default=math.nan, metadata=stored_as("end_s"))
    position_m: float = field(default=math.nan, metadata=stored_as("position_m"))
    depth_m: float = field(default=math.nan, metadata=stored_as("depth_m"))
    flags: tuple[str, ...] = field(default=(), metadata=stored_as("flags"))


@dataclass(frozen=True)
class PreparedGauge:
    """A gauge's repaired record from `settings.start` on.

    Attributes
    ----------
    period : float
        Dominant wave period [s].
    gaps : Bools
        Samples in gaps too long to interpolate; `record.values` has the mean level there.
    """

    record: RepairedRecord
    period: float
    gaps: Bools
    window: ActiveWindow

    @property
    def time_step(self) -> float:
        """Sampling interval [s]."""
        return float(np.ptp(self.record.time) / (len(self.record.time) - 1))


@dataclass(frozen=True)
class SeaStateTrace:
    """A sea state with the data behind it, which is empty or None if nothing was measured.

    Attributes
    ----------
    time, elevation : Floats
        The analysed window [s], and its surface elevation without drift [m]; NaN in gaps.
    """

    gauge: WaveGauge
    sea_state: SeaState
    time: Floats = field(default_factory=lambda: np.empty(0))
    elevation: Floats = field(default_factory=lambda: np.empty(0))
    spectrum: SpectralParameters | None = None
    waves: ZeroCrossingWaves | None = None


def prepare_gauge(gauge: WaveGauge, start: float) -> PreparedGauge | str:
    """Repair a gauge's record, and find its dominant period and its fully developed waves.

    Parameters
    ----------
    gauge : WaveGauge
        The raw record.
    start : float
        Earlier readings are ignored [s].

    Returns
    -------
    PreparedGauge | str
        The prepared record, or the flag that says why there is none.
    """
    time, level = gauge.time[gauge.time >= start], gauge.level[gauge.time >= start]
    if np.count_nonzero(~np.isnan(level)) < 2 * MIN_READINGS:
        return "no data"
    record = repair_record(time, level, min_wave_duration=math.sqrt(gauge.depth / GRAVITY) / 4)
    period_size = estimate_dominant_period(record.values, 1.0)
    if not period_size >= MIN_SAMPLES_PER_PERIOD:
        return "no sea state"
    gaps = _mask_long_runs(record.dropouts, period_size / 6)
    values = _fill_with_mean_level(record.values, gaps, round(5 * period_size))
    if gaps.any():  # the line across a gap is not a wave
        period_size = estimate_dominant_period(values, 1.0)
        if not period_size >= MIN_SAMPLES_PER_PERIOD:
            return "no sea state"
    present = np.flatnonzero(~gaps)
    window = find_active_window(values[present], period_size)
    if window.samples.stop - window.samples.start < MIN_WAVE_COUNT * period_size / 2:
        return "too few waves"
    samples = slice(present[window.samples.start], present[window.samples.stop - 1] + 1)
    period = period_size * float(np.ptp(record.time)) / (len(values) - 1)
    return PreparedGauge(
        replace(record, values=values), period, gaps, replace(window, samples=samples)
    )


def _mask_long_runs(mask: Bools, min_length: float) -> Bools:
    """Keep the runs of True in `mask` that are longer than `min_length` samples."""
    edges = np.flatnonzero(np.diff(np.r_[False, mask, False]))
    is_long = edges[1::2] - edges[::2] > max(min_length, 1)
    changes = np.zeros(len(mask) + 1, dtype=np.int8)
    changes[edges[::2][is_long]], changes[edges[1::2][is_long]] = 1, -1
    return np.asarray(changes.cumsum()[:-1] > 0)


def _fill_with_mean_level(values: Floats, gaps: Bools, size: int) -> Floats:
    """Replace `gaps` by the moving average over `size` of the other samples."""
    if not gaps.any():
        return values
    index = np.arange(len(values))
    mean = np.interp(index, index[~gaps], uniform_filter1d(values[~gaps], size))
    return np.where(gaps, mean, values)


def resolve_band(period: float, depth: float, settings: SpectrumSettings) -> tuple[float, float]:
    """Combine the frequency options with the default band.

    Parameters
    ----------
    period : float
        Dominant wave period [s].
    depth : float
        Still-water depth [m].
    settings : SpectrumSettings
        Analysis options; `min_frequency` and `max_frequency` are used.

    Returns
    -------
    tuple[float, float]
        Minimum and maximum frequency [Hz].
    """
    low, high = select_band(period)
    # Where long waves dominate, the short ones lie above `high`. This limit is at kh = 10.
    high = max(high, math.sqrt(GRAVITY / depth) / 2)
    return settings.min_frequency or low, settings.max_frequency or high


def measure_sea_state(
    gauge: WaveGauge,
    prepared: PreparedGauge,
    interval: tuple[float, float],
    settings: SpectrumSettings,
) -> SeaStateTrace:
    """Measure the spectral and zero-crossing parameters at one gauge.

    Parameters
    ----------
    gauge : WaveGauge
        The raw record.
    prepared : PreparedGauge
        The repaired record.
    interval : tuple[float, float]
        Start and end of the window [s].
    settings : SpectrumSettings
        Analysis options; the frequencies are used.

    Returns
    -------
    SeaStateTrace
        The sea state; only its flags, if a fault would bias it.
    """
    record, step = prepared.record, prepared.time_step
    rows = slice(*np.searchsorted(record.time, [interval[0] - step / 2, interval[1] + step / 2]))
    time, values, gaps = record.time[rows], record.values[rows], prepared.gaps[rows]
    period_size = prepared.period / step
    sea_state = SeaState(gauge.name, position_m=gauge.position, depth_m=gauge.depth)
    if len(time) < MIN_WAVE_COUNT * period_size:
        return SeaStateTrace(gauge, replace(sea_state, flags=("too few waves",)))
    clipped_fraction = _measure_clipping(record, rows, round(period_size / 2))
    gap_count = np.count_nonzero(np.diff(gaps)) / 2
    faults: dict[str, bool | np.bool_] = {
        "not stationary": not prepared.window.is_stationary,
        "heavily clipped": clipped_fraction > _MAX_CLIPPED_FRACTION,
        "too many gaps": (gaps | record.dropouts[rows]).mean() > _MAX_GAP_FRACTION
        or gap_count > max(_MAX_GAPS_PER_WAVE * len(time) / period_size, 2),
    }
    if any(faults.values()):
        return SeaStateTrace(gauge, replace(sea_state, flags=list_raised_flags(faults)))
    band = resolve_band(prepared.period, gauge.depth, settings)
    # A cut near the Nyquist frequency removes little noise, but rings at the front of a bore.
    passband = band if settings.max_frequency or band[1] * step < 0.3 else (band[0], math.inf)
    elevation = np.where(gaps, 0, filter_band(values, step, passband))
    rescaled = elevation / math.sqrt(1 - gaps.mean())
    spectrum = compute_spectral_parameters(rescaled, step, band, settings.split_frequency)
    if settings.split_frequency is None and (swell := _find_swell_frequency(spectrum, gauge.depth)):
        spectrum = compute_spectral_parameters(rescaled, step, band, swell / 2)
    waves = _find_waves(elevation, gaps, step, period_size, _estimate_noise(values, step, band))
    if len(waves.heights) < MIN_WAVE_COUNT - 2:
        return SeaStateTrace(gauge, replace(sea_state, flags=("too few waves",)))
    heights = waves.heights
    is_regular = heights.std() < MAX_REGULAR_VARIATION * heights.mean()
    if not is_regular:
        spectrum = apply_hm0_error_floor(spectrum, len(time) * step)
    slow_motion = uniform_filter1d(values - elevation, round(10 * period_size))
    flags: dict[str, bool | np.bool_] = {
        "regular waves": is_regular,
        "short record": len(heights) < _SHORT_RECORD_WAVE_COUNT and not is_regular,
        "long waves": spectrum.tm10_total > 1.1 * spectrum.tm10,
        "drift removed": np.ptp(slow_motion) > 0.2 * spectrum.hm0,
        "spikes": record.spikes[rows][1:-1].any(),
        "gaps": record.dropouts[rows].any(),
        "extremes clipped": clipped_fraction > 0,
    }
    h13, t13 = waves.average_highest(1 / 3)
    sea_state = replace(
        sea_state,
        hm0_m=spectrum.hm0,
        tp_s=spectrum.tp,
        tm10_s=spectrum.tm10,
        h13_m=h13,
        hm0_error_m=spectrum.hm0_error,
        tp_error_s=spectrum.tp_error,
        tm10_error_s=spectrum.tm10_error,
        tm01_s=spectrum.tm01,
        tm02_s=spectrum.tm02,
        tm10_total_s=spectrum.tm10_total,
        hm0_short_m=spectrum.hm0_short,
        hm0_long_m=spectrum.hm0_long,
        split_frequency_hz=spectrum.split_frequency,
        wave_count=len(heights),
        hmean_m=float(heights.mean()),
        hrms_m=math.sqrt(np.mean(heights**2)),
        tm_s=float(waves.periods.mean()),
        t13_s=t13,
        start_s=float(time[0]),
        end_s=float(time[-1]),
        flags=list_raised_flags(flags),
    )
    if not clipped_fraction:
        sea_state = replace(
            sea_state,
            h110_m=waves.average_highest(0.1)[0],
            h2_m=compute_exceedance_value(heights, 0.02, len(heights))[0],
            hmax_m=float(heights.max()),
        )
    return SeaStateTrace(gauge, sea_state, time, np.where(gaps, np.nan, elevation), spectrum, waves)


def _find_swell_frequency(spectrum: SpectralParameters, depth: float) -> float | None:
    """Return the peak frequency [Hz] of a bimodal sea's swell, if it is below the split."""
    is_long = spectrum.frequency < spectrum.split_frequency
    if not is_long.any() or spectrum.hm0 > _SURF_ZONE_HM0_OVER_DEPTH * depth:
        return None
    is_split_in_swell = spectrum.density[is_long][-1] > 0.1 * spectrum.density.max()
    if not is_split_in_swell and spectrum.hm0_long**2 < _MIN_SWELL_FRACTION * spectrum.hm0**2:
        return None
    peak = float(spectrum.frequency[spectrum.density[is_long].argmax()])
    return peak if peak * spectrum.tm10 * _MAX_SWELL_PERIOD_RATIO > 1 else None


def list_raised_flags(flags: dict[str, bool | np.bool_]) -> tuple[str, ...]:
    """List the flags whose condition holds.

    Parameters
    ----------
    flags : dict[str, bool]
        The condition of each flag.

    Returns
    -------
    tuple[str, ...]
        The raised flags, in order.
    """
    return tuple(flag for flag, is_raised in flags.items() if is_raised)


def _measure_clipping(record: RepairedRecord, rows: slice, half_width: int) -> float:
    """Return the fraction of `rows` in which the gauge is saturated, at either limit."""
    fraction = 0.0
    for sign, limit in ((1, record.readings.max()), (-1, record.readings.min())):
        is_at_limit = record.readings[rows] == limit
        if np.count_nonzero(is_at_limit) >= 3:
            longest = rows.start + int(uniform_filter1d(is_at_limit * 1.0, half_width).argmax())
            if is_clipped(record, longest, half_width, sign):
                fraction += float(is_at_limit.mean())
    return fraction


def _estimate_noise(values: Floats, time_step: float, band: tuple[float, float]) -> float:
    """Estimate the standard deviation [m] of the white noise that remains within `band`."""
    if 0.8 / (2 * time_step) < 1.5 * band[1]:  # the top fifth of the spectrum may hold harmonics
        return 0.0
    coefficients = dct(values, norm="ortho")[-len(values) // 5 :]
    return estimate_robust_std(coefficients) * math.sqrt(2 * band[1] * time_step)


def _find_waves(
    elevation: Floats, gaps: Bools, time_step: float, period_size: float, noise: float
) -> ZeroCrossingWaves:
    """Find the zero-crossing waves that do not touch a gap."""
    factor = math.ceil(_MIN_CREST_RESOLUTION / period_size)
    if factor > 1:
        elevation = factor * idct(dct(elevation), n=factor * len(elevation))
    waves = find_zero_crossing_waves(elevation, time_step / factor, hysteresis=noise)
    gap_counts = np.r_[0, gaps.cumsum()]
    limits = np.array([waves.start_times - time_step, waves.start_times + waves.periods])
    first, last = (limits / time_step + [[0], [2]]).astype(int).clip(0, len(gaps))
    is_whole = gap_counts[first] == gap_counts[last]
    return ZeroCrossingWaves(
        waves.start_times[is_whole], waves.heights[is_whole], waves.periods[is_whole]
    )
