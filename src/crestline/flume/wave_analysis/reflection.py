"""Separation of incident and reflected waves by least squares (Mansard & Funke 1980)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import irfft, rfft, rfftfreq

from crestline.core.arrays import Array, Bools, Floats
from crestline.flume.wave_analysis.spectra import (
    build_taper,
    estimate_dominant_period,
    filter_band,
    remove_trend,
    select_band,
)
from crestline.physics.linear_waves import compute_group_velocity, compute_wavenumber

MAX_UNRESOLVED_FRACTION = 0.3
"""Above this fraction of the variance at singular frequencies, there is no result."""
_MIN_DETERMINANT = 0.01
"""Normalised determinant of the normal equations below which a frequency is singular."""
_MAX_LEAKAGE = 0.02
"""Spurious reflected variance, relative to the incident, above which a frequency is singular."""
_FREE_WAVE_BAND = (0.5, 2.5)
"""Band of the reflection coefficient, as multiples of the dominant frequency.

Outside it, bound waves dominate, which do not obey the dispersion relation.
"""
_MIN_WIND_SEA_FRACTION = 0.1
"""Above that band, a larger fraction of the variance is a second sea, and not bound waves."""


@dataclass(frozen=True)
class SeparatedWaves:
    """Incident waves, which travel towards increasing x, and reflected waves.

    Attributes
    ----------
    incident, reflected : Floats
        Surface elevation at the first gauge [m], without one period at each end of the record.
        Empty if there is no coefficient.
    start_index : int
        Index in the record of their first sample.
    coefficient, coefficient_error : float
        Reflection coefficient √(m0 reflected / m0 incident), and its standard error. NaN if
        `unresolved_fraction` exceeds `MAX_UNRESOLVED_FRACTION`.
    unresolved_fraction : float
        Fraction of the variance at frequencies where the spacings are singular.
    misfit : float
        Fraction of the variance that two linear wave trains do not explain.
    """

    incident: Floats
    reflected: Floats
    start_index: int
    coefficient: float
    coefficient_error: float
    unresolved_fraction: float
    misfit: float


def separate_waves(
    elevations: Floats,
    time_step: float,
    positions: ArrayLike,
    depths: ArrayLike,
    band: tuple[float, float] | None = None,
) -> SeparatedWaves:
    """Separate the incident and reflected waves at an array of gauges.

    The residual of each frequency's fit estimates its noise, whose variance is subtracted. At a
    singular frequency, both trains are interpolated from the neighbouring frequencies.

    Parameters
    ----------
    elevations : Floats
        Evenly sampled surface elevation, one row for each of three or more gauges [m].
    time_step : float
        Sampling interval [s].
    positions : array_like
        Position of each gauge, increasing in the direction of the incident waves [m].
    depths : array_like
        Still-water depth, common or at each gauge [m]. A mild slope is allowed for by shoaling.
    band : tuple[float, float] | None, optional
        Band of the free waves [Hz]; by default 0.5 to 2.5 times the dominant frequency.

    Returns
    -------
    SeparatedWaves
        The two wave trains and the reflection coefficient.
    """
    sample_count = elevations.shape[1]
    elevations = remove_trend(elevations)
    period = estimate_dominant_period(elevations[elevations.var(axis=1).argmax()], time_step)
    band = band or (_FREE_WAVE_BAND[0] / period, _FREE_WAVE_BAND[1] / period)
    frequency = rfftfreq(sample_count, time_step)[1:]
    frequency = frequency[frequency <= max(select_band(period)[1], 2 * band[1])]
    forward, delay = _build_transfer(frequency, np.asarray(positions), np.asarray(depths))
    is_in_range = frequency <= band[1]
    is_free = is_in_range & (frequency >= band[0])
    # The Hann window resolves the most frequencies, but weights the record unevenly. It only
    # supplies estimates for those that a short taper leaves unresolved.
    hann = _fit_window(
        elevations, build_taper(sample_count, sample_count / 2), time_step, forward, delay
    )
    is_resolved = is_in_range & (hann.determinant > _MIN_DETERMINANT)
    is_resolved &= hann.leakage < _MAX_LEAKAGE
    is_used = is_resolved & is_free
    unresolved = float(1 - hann.total[is_used].sum() / hann.total[is_free].sum())
    if unresolved > MAX_UNRESOLVED_FRACTION:
        return SeparatedWaves(np.empty(0), np.empty(0), 0, math.nan, math.nan, unresolved, math.nan)
    misfit = float(hann.noise[is_used].sum() / hann.total[is_used].sum())
    taper = build_taper(sample_count, 2 * period / time_step)
    fit = _fit_window(elevations, taper, time_step, forward, delay)
    is_stable = is_resolved & (fit.determinant > 5 * _MIN_DETERMINANT)
    is_stable &= fit.leakage < _MAX_LEAKAGE
    group_size = max(round(0.015 / period / frequency[0]), 4)
    estimates = _interpolate_variances(hann, is_resolved, fit.total, group_size)
    variances = np.where(is_stable, fit.variances, estimates)
    coefficient, error = _compute_coefficient(*variances[:, is_free])
    # The waves that are between the gauges at either end of the record resemble reflection.
    transit_time = float(np.ptp(delay[:, np.abs(frequency - 1 / period).argmin()]))
    error = math.hypot(error, 1.5 * transit_time / (sample_count * time_step))
    rescaled = np.sqrt(np.maximum(estimates, 0)) * np.exp(1j * np.angle(fit.trains))
    spectra = np.pad(np.where(is_stable, fit.trains, rescaled), ((0, 0), (1, 0)))
    kept = np.flatnonzero(taper >= 0.5)
    incident, reflected = irfft(spectra, sample_count)[:, kept] / taper[kept]
    return SeparatedWaves(incident, reflected, int(kept[0]), coefficient, error, unresolved, misfit)


def select_free_band(
    elevations: Floats, time_step: float, split_frequency: float
) -> tuple[float, float]:
    """Select the band of the free waves, which holds both peaks of a bimodal sea.

    Parameters
    ----------
    elevations : Floats
        Evenly sampled surface elevation without high-frequency noise, one row per gauge [m].
    time_step : float
        Sampling interval [s].
    split_frequency : float
        Boundary between long and short waves [Hz].

    Returns
    -------
    tuple[float, float]
        Minimum and maximum frequency [Hz].
    """
    elevation = elevations[elevations.var(axis=1).argmax()]
    period = estimate_dominant_period(elevation, time_step)
    low, high = (limit / period for limit in _FREE_WAVE_BAND)
    remainder = filter_band(elevation, time_step, (high, math.inf))
    if remainder.var() > _MIN_WIND_SEA_FRACTION * elevation.var():
        high = _FREE_WAVE_BAND[1] / estimate_dominant_period(remainder, time_step)
    return min(low, split_frequency), high


def estimate_relative_gains(
    elevations: Floats,
    time_step: float,
    positions: ArrayLike,
    depths: ArrayLike,
    band: tuple[float, float],
) -> Floats | None:
    """Estimate the gauges' calibration factors, as those that minimise the misfit of two trains.

    Parameters
    ----------
    elevations : Floats
        Evenly sampled irregular waves, one row for each of three or more gauges [m].
    time_step : float
        Sampling interval [s].
    positions, depths : array_like
        As for `separate_waves` [m].
    band : tuple[float, float]
        Band of the free waves [Hz].

    Returns
    -------
    Floats | None
        Each gauge's gain relative to the median gauge; None if the record does not determine the
        gains, or if they explain under half of the misfit.
    """
    gauge_count, sample_count = elevations.shape
    frequency = rfftfreq(sample_count, time_step)
    in_band = (frequency > 0) & (frequency >= band[0]) & (frequency <= band[1])
    taper = build_taper(sample_count, sample_count / 2)
    measured = rfft(remove_trend(elevations) * taper)[:, in_band]
    forward, _ = _build_transfer(frequency[in_band], np.asarray(positions), np.asarray(depths))
    basis = np.linalg.qr(np.stack([forward.T, forward.T.conj()], axis=-1)).Q
    projector = np.eye(gauge_count) - basis @ basis.conj().mT
    # With the rows divided by their norms and multiplied by w, the squared residual is wᵀ M w.
    norms = np.linalg.norm(measured, axis=1)
    unit_rows = measured / norms[:, None]
    matrix = np.einsum("if,fij,jf->ij", unit_rows.conj(), projector, unit_rows).real
    misfits, weights = np.linalg.eigh(matrix)
    gains = norms / weights[:, 0]
    is_determined = misfits[1] > 10 * misfits[0] and np.ptp(np.sign(gains)) == 0
    is_explained = misfits[0] < 0.5 * (norms @ matrix @ norms) / (norms @ norms)
    return np.asarray(gains / np.median(gains)) if is_determined and is_explained else None


@dataclass(frozen=True)
class _WindowFit:
    """The fit to a windowed record. Each array has one column per frequency.

    Attributes
    ----------
    trains, variances : Array
        Complex amplitude of the two trains, and their squares without noise and leakage.
    total, noise : Floats
        Mean square over the gauges, and the noise's part of it.
    determinant, leakage : Floats
        See `_MIN_DETERMINANT` and `_MAX_LEAKAGE`.
    """

    trains: Array
    variances: Floats
    total: Floats
    noise: Floats
    determinant: Floats
    leakage: Floats


def _fit_window(
    elevations: Floats, taper: Floats, time_step: float, forward: Array, delay: Floats
) -> _WindowFit:
    """Fit both trains to the tapered record; `forward` and `delay` are from `_build_transfer`."""
    measured = rfft(elevations * taper)[:, 1 : forward.shape[1] + 1]
    norm = (np.abs(forward) ** 2).sum(axis=0)
    determinant = np.maximum(1 - np.abs((forward**2).sum(axis=0) / norm) ** 2, 1e-12)
    trains = _fit_trains(forward, measured, determinant)
    residual = measured - forward * trains[0] - forward.conj() * trains[1]
    noise = (np.abs(residual) ** 2).sum(axis=0) / (len(elevations) - 2) / norm
    # A wave group reaches each gauge at another weight of the taper, which resembles reflection.
    leakage = np.abs(_fit_trains(forward, forward * delay, determinant)[1]) ** 2
    leakage *= np.sum(np.diff(taper) ** 2) / (taper @ taper) / time_step**2
    variances = np.abs(trains) ** 2 - noise / determinant
    variances -= leakage / (1 + 2 * leakage) * variances.sum(axis=0)
    total = (np.abs(measured) ** 2).sum(axis=0) / norm
    return _WindowFit(trains, variances, total, noise, determinant, leakage)


def _fit_trains(forward: Array, measured: Array, determinant: Floats) -> Array:
    """Solve the normal equations for the incident and reflected amplitudes of each frequency."""
    norm, overlap = (np.abs(forward) ** 2).sum(axis=0), (forward**2).sum(axis=0)
    along, against = (forward.conj() * measured).sum(axis=0), (forward * measured).sum(axis=0)
    numerators = [norm * along - overlap.conj() * against, norm * against - overlap * along]
    return np.asarray(numerators / (norm**2 * determinant))


def _build_transfer(frequency: Floats, positions: Floats, depths: Floats) -> tuple[Array, Floats]:
    """Return an incident wave's complex amplitude and group delay [s], by gauge and frequency.

    Both are relative to the first gauge.
    """
    order = np.argsort(positions)
    levels, level_index = np.unique(np.broadcast_to(depths, order.shape), return_inverse=True)
    wavenumber = compute_wavenumber(frequency, levels[:, None])
    slowness = 1 / compute_group_velocity(wavenumber, levels[:, None])[level_index]

    def integrate_along_flume(values: Floats) -> Floats:
        integral = np.zeros(values.shape)
        steps = np.diff(positions[order])[:, None] * (values[order[1:]] + values[order[:-1]]) / 2
        integral[order[1:]] = np.cumsum(steps, axis=0)
        return np.asarray(integral - integral[0])

    phase = integrate_along_flume(wavenumber[level_index])
    return np.sqrt(slowness / slowness[0]) * np.exp(-1j * phase), integrate_along_flume(slowness)


def _interpolate_variances(
    fit: _WindowFit, is_resolved: Bools, total: Floats, group_size: int
) -> Floats:
    """Estimate both trains' variances from groups of `group_size` resolved frequencies of `fit`.

    `total` is the gauges' mean square at each frequency, without the weighting of `fit`.
    """
    resolved, index = np.flatnonzero(is_resolved), np.arange(len(total))
    starts = np.arange(0, len(resolved), group_size)
    counts = np.diff(starts, append=len(resolved))
    centres = np.add.reduceat(resolved, starts) / counts
    sums = np.add.reduceat(fit.variances[:, resolved], starts, axis=1)
    weights = np.maximum(np.add.reduceat(fit.total[resolved], starts), 1e-300)
    # Noise is amplified at the edges of the resolved band; the clipping bounds its effect.
    shares = np.array([np.interp(index, centres, row) for row in (sums / weights).clip(-0.1, 4)])
    mean_shares = np.maximum(sums.sum(axis=1, keepdims=True), 0) / weights.sum()
    # Strong reflection may put every gauge at a node, where `total` says nothing of either train.
    direct = np.array([np.interp(index, centres, row) for row in sums / counts])
    direct *= total.sum() / fit.total.sum()
    blend = min(4 * float(mean_shares.min()), 1)
    is_outside = (index < resolved[0]) | (index > resolved[-1])
    inside = (1 - blend) * shares * total + blend * direct
    return np.asarray(np.where(is_outside, mean_shares * total, inside))


def _compute_coefficient(incident: Floats, reflected: Floats) -> tuple[float, float]:
    """Return the reflection coefficient and its standard error, from variances by frequency."""
    if incident.sum() <= 0:
        return math.inf, math.nan
    ratio = max(float(reflected.sum() / incident.sum()), 0)
    ratio_error = float(np.linalg.norm(reflected - ratio * incident) / incident.sum())
    return math.sqrt(ratio), math.sqrt(ratio + ratio_error) - math.sqrt(ratio)
