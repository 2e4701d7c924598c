"""Spectra, reflection and wave-by-wave statistics, against planted linear seas."""

import numpy as np
import pytest
from scipy.signal import welch

from crestline.flume.wave_analysis.individual_waves import (
    compute_exceedance_value,
    find_zero_crossing_waves,
)
from crestline.flume.wave_analysis.overtopping_volumes import measure_overtopping
from crestline.flume.wave_analysis.reflection import separate_waves
from crestline.flume.wave_analysis.spectra import compute_spectral_parameters
from crestline.physics.linear_waves import compute_group_velocity, compute_wavenumber
from tests.support.sea_states import build_components, build_sea, solve_wavenumber

PEAK_WAVELENGTH = float(2 * np.pi / solve_wavenumber(1 / 1.5, 0.5))


def test_compute_wavenumber_solves_the_dispersion_relation():
    frequency = np.geomspace(1e-3, 30, 50)
    assert compute_wavenumber(frequency, 0.5) == pytest.approx(solve_wavenumber(frequency, 0.5))


def test_compute_group_velocity_is_the_derivative_of_frequency():
    frequency = np.geomspace(0.01, 5, 20)
    lower, upper = (solve_wavenumber(frequency + step, 0.5) for step in (-1e-4, 1e-4))
    actual = compute_group_velocity((lower + upper) / 2, 0.5)
    assert actual == pytest.approx(2 * np.pi * 2e-4 / (upper - lower), rel=1e-4)


@pytest.mark.parametrize("tp", [0.8, 1.5, 9.0])
def test_spectral_parameters_match_the_planted_spectrum(tp):
    frequency, amplitude = build_components(tp=tp, duration=400 * tp)
    time, (elevation,) = build_sea(tp=tp, duration=400 * tp, rate=20 / tp)
    actual = compute_spectral_parameters(elevation, time[1])
    assert actual.hm0 == pytest.approx(0.1, rel=0.005)
    expected = np.average(1 / frequency, weights=np.abs(amplitude) ** 2)
    assert actual.tm10 == pytest.approx(expected, rel=0.005)
    assert actual.tp == pytest.approx(tp, rel=0.03)


def test_spectrum_matches_scipy_welch():
    _, (elevation,) = build_sea()
    actual = compute_spectral_parameters(elevation, 0.05)
    expected = np.interp(actual.frequency, *welch(elevation, 20, nperseg=2000))
    assert actual.density == pytest.approx(expected, abs=1e-4 * expected.max())


def test_sampling_error_matches_the_scatter_between_records():
    _, (elevation,) = build_sea(duration=18000, rate=8)
    results = [compute_spectral_parameters(part, 1 / 8) for part in np.split(elevation, 60)]
    # The standard deviation of 60 values is itself uncertain by 9 %.
    for name in ("hm0", "tm10"):
        stated = np.mean([getattr(result, f"{name}_error") for result in results])
        assert stated == pytest.approx(np.std([getattr(r, name) for r in results]), rel=0.3)


@pytest.mark.parametrize("reflection", [0.0, 0.1, 0.5, 0.95])
@pytest.mark.parametrize("spacings", [(0, 0.1, 0.25), (0, 0.5, 1), (0.4, 0, 0.13, 0.7)])
def test_separate_waves_recovers_the_reflection_coefficient(spacings, reflection):
    # The second array is singular at the peak frequency.
    positions = PEAK_WAVELENGTH * np.array(spacings)
    elevations = build_sea(positions, reflection, duration=700)[1][:, :12000]
    elevations += np.random.default_rng(1).normal(0, 0.001, elevations.shape)
    actual = separate_waves(elevations, 0.05, positions, 0.5)
    assert actual.coefficient == pytest.approx(reflection, abs=0.02)
    assert 4 * actual.incident.std() == pytest.approx(0.1, rel=0.04)


def test_separate_waves_recovers_the_incident_series():
    actual = separate_waves(build_sea([0, 0.3, 0.7], 0.5)[1], 0.05, [0, 0.3, 0.7], 0.5)
    expected = build_sea()[1][0, actual.start_index :][: len(actual.incident)]
    assert np.std(actual.incident - expected) < 0.15 * expected.std()


def test_separate_waves_gives_no_coefficient_for_regular_waves_at_a_singular_spacing():
    phase = 2 * np.pi * np.arange(0, 61, 0.05) / 1.5
    kx = np.pi * np.arange(3)[:, None]
    elevations = np.cos(kx - phase) + 0.3 * np.cos(kx + phase)
    actual = separate_waves(elevations, 0.05, PEAK_WAVELENGTH / 2 * np.arange(3), 0.5)
    assert np.isnan(actual.coefficient)


def test_zero_crossing_waves_ignore_noise_within_the_hysteresis():
    time = np.arange(0, 20.2, 0.005)
    elevation = np.sin(np.pi * time) + np.random.default_rng(0).uniform(-0.03, 0.03, len(time))
    waves = find_zero_crossing_waves(elevation, 0.005, hysteresis=0.05)
    assert waves.periods == pytest.approx([2] * 9, abs=0.03)
    assert waves.average_highest(1 / 3)[0] == pytest.approx(2, abs=0.06)


def test_exceedance_value_counts_incident_waves_not_events():
    assert compute_exceedance_value(np.arange(1.0, 101), 0.02, 500)[0] == 91
    assert np.isnan(compute_exceedance_value(np.arange(1.0, 41), 0.02, 40)[0])


@pytest.mark.parametrize(("noise", "pumped_volume"), [(0, 0), (1e-5, 0), (1e-5, 0.02)])
def test_measure_overtopping_recovers_planted_volumes(noise, pumped_volume):
    random, time = np.random.default_rng(0), np.arange(0, 300, 0.04)
    starts = 1.5 * np.sort(random.choice(np.r_[3:95, 110:195], 30, replace=False))
    volumes = 3e-4 + 1e-3 * random.weibull(0.75, 30)
    cumulative = np.clip((time[:, None] - starts) / 0.4, 0, 1) @ volumes
    cumulative += random.normal(0, noise, len(time)) - pumped_volume * np.clip(time / 5 - 30, 0, 1)
    actual = measure_overtopping(cumulative, 0.04, 1.3)
    assert actual.volumes == pytest.approx(volumes, abs=1e-9 + 4 * noise)
    expected = volumes.sum() / (300 - actual.pumped_duration)
    assert actual.mean_discharge == pytest.approx(expected, rel=0.005)
