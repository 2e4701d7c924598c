"""Variance spectra of surface elevation, and the parameters derived from them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dct, idct, rfft, rfftfreq

from crestline.core.arrays import Floats

_DRIFT_LIMIT, _NOISE_LIMIT = 0.01, 10.0
"""Default limits of the analysed band, as multiples of the dominant frequency."""
_LONG_WAVE_LIMIT = 0.45
"""Long waves lie below this multiple of 1 / Tm-1,0 of the whole band."""
_SEGMENT_DURATION = 100.0
"""Duration of a Welch segment [s], for the conventional resolution of 0.01 Hz."""
_RESAMPLE_COUNT = 200


@dataclass(frozen=True)
class SpectralParameters:
    """Parameters of a variance spectrum.

    Attributes
    ----------
    hm0, hm0_short, hm0_long : float
        4 √m0 of the whole band, and of its parts above and below `split_frequency` [m].
    tp, tm10, tm01, tm02 : float
        Peak period, m-1/m0, m0/m1 and √(m0/m2) of the short waves [s].
    tm10_total : float
        m-1/m0 of the whole band, with the long waves [s].
    split_frequency : float
        Boundary between long and short waves [Hz].
    hm0_error, tp_error, tm10_error : float
        Standard errors of sampling [m, s, s].
    frequency, density : Floats
        Welch spectrum within the band [Hz, m²/Hz].
    """

    hm0: float
    hm0_short: float
    hm0_long: float
    tp: float
    tm10: float
    tm01: float
    tm02: float
    tm10_total: float
    split_frequency: float
    hm0_error: float
    tp_error: float
    tm10_error: float
    frequency: Floats
    density: Floats


def remove_trend(values: Floats) -> Floats:
    """Subtract the least-squares line from a series.

    Parameters
    ----------
    values : Floats
        Evenly sampled series along the last axis.

    Returns
    -------
    Floats
        The residuals.
    """
    ramp = np.arange(values.shape[-1]) - (values.shape[-1] - 1) / 2
    centred = values - values.mean(axis=-1, keepdims=True)
    return np.asarray(centred - (centred @ ramp / (ramp @ ramp))[..., None] * ramp)


def estimate_dominant_period(values: Floats, time_step: float) -> float:
    """Estimate the period of the most energetic half octave, regardless of drift and noise.

    Parameters
    ----------
    values : Floats
        At least 8 evenly sampled water levels [m].
    time_step : float
        Sampling interval [s].

    Returns
    -------
    float
        Period [s]; at most a third of the duration. NaN for a constant series.
    """
    first = 6  # a DCT index counts half cycles
    energy = dct(remove_trend(values))[first:] ** 2
    index = np.arange(first, len(values))
    cumulative = np.r_[0, np.cumsum(energy)]
    ends = np.minimum((index * 2**0.5).astype(int) + 1, len(values)) - first
    start = int((cumulative[ends] - cumulative[:-1]).argmax())
    band = slice(start, ends[start])
    if not np.ptp(values) or not energy[band].any():
        return math.nan
    return float(2 * len(values) * time_step / np.average(index[band], weights=energy[band]))


def select_band(period: float) -> tuple[float, float]:
    """Select the band that excludes a gauge's drift and its high-frequency noise.

    Parameters
    ----------
    period : float
        Dominant wave period [s].

    Returns
    -------
    tuple[float, float]
        Minimum and maximum frequency [Hz].
    """
    return _DRIFT_LIMIT / period, _NOISE_LIMIT / period


def filter_band(values: Floats, time_step: float, band: tuple[float, float]) -> Floats:
    """Remove the trend and all frequencies outside a band.

    The cosine transform extends the series without a jump, so its ends do not ring.

    Parameters
    ----------
    values : Floats
        Evenly sampled series along the last axis.
    time_step : float
        Sampling interval [s].
    band : tuple[float, float]
        Minimum and maximum frequency [Hz].

    Returns
    -------
    Floats
        The filtered series, with zero mean.
    """
    coefficients = dct(remove_trend(values))
    frequency = np.arange(values.shape[-1]) / (2 * values.shape[-1] * time_step)
    return np.asarray(idct(coefficients * ((frequency >= band[0]) & (frequency <= band[1]))))


def build_taper(sample_count: int, ramp_count: float) -> Floats:
    """Build a Tukey window, which limits the leakage from a record's ends.

    Parameters
    ----------
    sample_count : int
        Length of the window.
    ramp_count : float
        Length of each cosine ramp [samples]; limited to half the window.

    Returns
    -------
    Floats
        Weights from 0 to 1.
    """
    index = np.arange(sample_count)
    distance = np.minimum(index, sample_count - index) / min(ramp_count, sample_count / 2)
    taper = np.ones(sample_count)
    taper[distance < 1] = np.sin(np.pi / 2 * distance[distance < 1]) ** 2
    return taper


def compute_spectral_parameters(
    elevation: Floats,
    time_step: float,
    band: tuple[float, float] | None = None,
    split_frequency: float | None = None,
) -> SpectralParameters:
    """Compute Hm0 and the spectral periods of a stationary record, with their sampling errors.

    The moments come from the periodogram of the whole record. The peak comes from Welch's estimate
    (Hann window, 50 % overlap), and the errors from a bootstrap over its segments.

    Parameters
    ----------
    elevation : Floats
        Evenly sampled surface elevation of at least five waves, without NaN [m].
    time_step : float
        Sampling interval [s].
    band : tuple[float, float] | None, optional
        Minimum and maximum frequency [Hz]; by default from `select_band`.
    split_frequency : float | None, optional
        Boundary between long and short waves [Hz]; by default 0.45 / Tm-1,0 of the whole band.

    Returns
    -------
    SpectralParameters
        The parameters.
    """
    period = estimate_dominant_period(elevation, time_step)
    band = band or select_band(period)
    elevation = remove_trend(elevation)
    taper = build_taper(len(elevation), period / time_step)
    frequency, variance = _compute_periodogram(elevation, time_step, taper, band)
    tm10_total = float(variance @ (1 / frequency) / variance.sum())
    split = _LONG_WAVE_LIMIT / tm10_total if split_frequency is None else split_frequency
    is_short = frequency >= split
    m_1, m0, m1, m2 = (float(variance[is_short] @ frequency[is_short] ** n) for n in (-1, 0, 1, 2))
    # At least seven segments, unless they would hold under four waves each.
    size = min(max(_SEGMENT_DURATION, 10 * period) / time_step, len(elevation) / 4)
    size = min(round(max(size, 4 * period / time_step)), len(elevation))
    segments = sliding_window_view(elevation, size)[:: size // 2]
    segments = segments - segments.mean(axis=1, keepdims=True)
    bins, spectra = _compute_periodogram(segments, time_step, build_taper(size, size / 2), band)
    spectrum = spectra.mean(axis=0)
    errors = _estimate_relative_errors(bins, spectra, split)
    hm0 = 4 * math.sqrt(variance.sum())
    tp = float(_find_peak_periods(bins[bins >= split], spectrum[None, bins >= split])[0])
    return SpectralParameters(
        hm0=hm0,
        hm0_short=4 * math.sqrt(m0),
        hm0_long=4 * math.sqrt(variance[~is_short].sum()),
        tp=tp,
        tm10=m_1 / m0,
        tm01=m0 / m1,
        tm02=math.sqrt(m0 / m2),
        tm10_total=tm10_total,
        split_frequency=split,
        hm0_error=errors[0] * hm0,
        tp_error=errors[1] * tp,
        tm10_error=errors[2] * m_1 / m0,
        frequency=bins,
        density=spectrum * size * time_step,
    )


def apply_hm0_error_floor(spectrum: SpectralParameters, duration: float) -> SpectralParameters:
    """Raise Hm0's error to that of a Gaussian sea, which a bootstrap of few segments may miss.

    The variance of m0 is ∫ S² df / `duration`.

    Parameters
    ----------
    spectrum : SpectralParameters
        Parameters of irregular waves.
    duration : float
        Duration of their record [s].

    Returns
    -------
    SpectralParameters
        The parameters, with the larger of the two errors.
    """
    density, resolution = spectrum.density, spectrum.frequency[1] - spectrum.frequency[0]
    relative_error = math.sqrt(density @ density / (resolution * duration)) / density.sum() / 2
    error = np.fmax(spectrum.hm0_error, relative_error * spectrum.hm0)
    return replace(spectrum, hm0_error=float(error))


def _compute_periodogram(
    series: Floats, time_step: float, taper: Floats, band: tuple[float, float]
) -> tuple[Floats, Floats]:
    """Return the frequencies in `band` [Hz], and each one's variance along the last axis [m²]."""
    frequency = rfftfreq(len(taper), time_step)
    in_band = (frequency > 0) & (frequency >= band[0]) & (frequency <= band[1])
    amplitude = rfft(series * taper)[..., in_band]
    return frequency[in_band], 2 * np.abs(amplitude) ** 2 / (len(taper) * (taper @ taper))


def _find_peak_periods(frequency: Floats, spectra: Floats) -> Floats:
    """Return each row's peak period [s], from a parabola through the logarithms of three bins."""
    peak = spectra.argmax(axis=1)
    neighbours = np.clip(peak[:, None] + np.arange(-1, 2), 0, len(frequency) - 1)
    before, top, after = np.log(np.take_along_axis(spectra, neighbours, axis=1) + 1e-300).T
    offset = (after - before) / np.maximum(2 * (2 * top - before - after), 1e-300)
    return np.asarray(1 / np.interp(peak + offset, np.arange(len(frequency)), frequency))


def _estimate_relative_errors(frequency: Floats, spectra: Floats, split: float) -> list[float]:
    """Bootstrap the segments' `spectra` for the relative errors of Hm0, Tp and Tm-1,0."""
    if (count := len(spectra)) < 3:
        return [math.nan] * 3
    weights = np.random.default_rng(0).multinomial(count, [1 / count] * count, _RESAMPLE_COUNT)
    resampled = weights @ spectra
    short_frequency, short = frequency[frequency >= split], resampled[:, frequency >= split]
    estimates = (
        np.sqrt(resampled.sum(axis=1)),
        _find_peak_periods(short_frequency, short),
        short @ (1 / short_frequency) / short.sum(axis=1),
    )
    # Overlapping Hann segments are correlated, which adds 1/18 to the variance (Welch 1967).
    inflation = math.sqrt(count / (count - 1) * 19 / 18)
    return [inflation * float(values.std() / values.mean()) for values in estimates]
