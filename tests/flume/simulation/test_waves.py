"""Whole cases against theory and measurements. validation/ has the full comparisons."""

from dataclasses import asdict

import numpy as np
import pytest

from crestline.flume import run_case
from crestline.flume.wave_analysis.crest_detection import find_first_crest


def build_solitary_case(ratio, *, depth=1.0, distance=7, spacing=None, **dike):
    return {
        "flume": {"depth": depth},
        "wave": {"kind": "solitary", "height": ratio * depth, "distance": distance * depth},
        "dike": {"slope_deg": 45, "height": 4 * depth} | dike,
        "numerics": {"spacing": spacing and spacing * depth},
    }


def test_solitary_wave_propagation_and_wall_runup_match_theory():
    run = run_case(build_solitary_case(0.3, distance=14, slope_deg=90) | {"gauges": {"x": [10]}})
    results = run.results
    assert run.record.series["gauge_1_m"][
        : int(0.8 * run.record.series["runup_m"].argmax())
    ].max() == pytest.approx(0.3, rel=0.01)
    # Su & Mirie (1980), to third order; and Fenton's (1972) celerity.
    assert results.runup_m == pytest.approx(0.6 + 0.3**2 / 2 + 0.75 * 0.3**3, rel=0.03)
    assert results.celerity_m_s == pytest.approx(np.sqrt(9.81 * (1.3 - 0.3**2 / 20)), rel=0.015)
    assert results.incident_height_m == pytest.approx(0.3, rel=0.01)
    # First-order theory, between the points at 5 % of the height, is a tenth short for this wave.
    assert 1 < results.wavelength_m / (2 * np.arccosh(20**0.5) / (0.75 * 0.3) ** 0.5) < 1.15
    assert results.crest_to_toe_m - results.distance_m == pytest.approx(
        results.wavelength_m / 2, rel=0.03
    )
    assert not results.runup_is_lower_bound and results.overtopping_m3_per_m == 0
    assert not run.cautions


def test_runup_on_45_degree_slope_matches_hall1953():
    assert run_case(build_solitary_case(0.4)).results.runup_m == pytest.approx(
        3.1 * 0.4**1.15, rel=0.06
    )


def test_results_obey_froude_similarity():
    model, lake = (
        run_case(
            build_solitary_case(0.4, depth=depth, spacing=0.08, height=1.3 * depth)
            | {"flume": {"depth": depth, "friction": False}}
        ).results
        for depth in (0.05, 80)
    )
    assert lake.overtopping_m3_per_m == pytest.approx(
        model.overtopping_m3_per_m * 1600**2, rel=0.05
    )
    assert lake.celerity_m_s == pytest.approx(model.celerity_m_s * 40, rel=0.01)


def test_overtopping_decreases_with_freeboard_and_conserves_mass():
    runs = [
        run_case(build_solitary_case(0.4, spacing=0.08, height=height, crest_width=0.5))
        for height in (1.1, 1.5, 2.6)
    ]
    low, high, dry = (run.results for run in runs)
    wave_volume = 4 * np.sqrt(0.4 / 3)
    assert (
        wave_volume
        > low.overtopping_m3_per_m
        > high.overtopping_m3_per_m
        > dry.overtopping_m3_per_m
        == 0
    )
    assert [run.results.runup_is_lower_bound for run in runs] == [True, True, False]
    assert low.runup_m == pytest.approx(0.1) and not low.overtopping_is_lower_bound
    # A broad-crested weir passes at most sqrt(g) (2E/3)^1.5, and the head E is under the run-up.
    assert low.overtopping_m3_per_m / low.overtopping_duration_s < low.peak_discharge_m2_s
    assert low.peak_discharge_m2_s < np.sqrt(9.81) * (2 / 3 * dry.runup_m) ** 1.5
    outflow_mass = runs[0].record.series["outflow_kg_per_m"][-1]
    assert (
        0.5 < outflow_mass / (1000 * low.overtopping_m3_per_m) <= 1 and abs(low.mass_error) < 1e-9
    )


def test_default_duration_captures_all_overtopping():
    case = build_solitary_case(0.4, spacing=0.08, height=1.3, crest_width=3)
    results = run_case(case).results
    # A longer distance delays the reflection from the flume's near end.
    case["wave"]["distance"], case["numerics"]["duration"] = 16, 17
    expected = run_case(case).record.series["overtopping_m3_per_m"][-1]
    assert results.overtopping_m3_per_m == pytest.approx(expected, rel=0.1)
    assert not results.overtopping_is_lower_bound


def test_default_duration_excludes_reflected_wave():
    run = run_case(build_solitary_case(0.3, spacing=0.06, height=1.1, crest_width=4))
    series = run.record.series
    is_flooded = series["crest_depth_m"] > 0.3 * series["crest_depth_m"].max()
    # The way to the near end and back is over 25 depths, at 3.6 m/s.
    assert np.ptp(series["time_s"][is_flooded]) < 4 and run.results.duration_s < 2 + 28 / 3.6


def test_default_duration_includes_berm_crossing():
    case = {
        "flume": {"depth": 1, "bed": [[7, 0], [9, 1.2], [14, 1.2], [15, 2.5]]},
        "wave": {"kind": "solitary", "height": 0.4},
        "numerics": {"spacing": 0.08},
    }
    default_run = run_case(case)
    case["numerics"]["duration"] = 9
    assert default_run.record.series["waterline_x_m"].max() > 14
    assert default_run.results.runup_m == run_case(case).results.runup_m


def test_incident_height_is_nan_if_reflection_overlaps():
    wave = {"kind": "dam-break", "reservoir_length": 2, "reservoir_depth": 1.6, "distance": 2}
    run = run_case({"flume": {"depth": 1}, "wave": wave, "numerics": {"spacing": 0.1}})
    assert np.isnan(run.results.incident_height_m) and "No incident wave" in run.cautions[-1]


@pytest.mark.parametrize("duration", [0.3, 1.9])
def test_truncated_run_reports_lower_bounds(duration):
    run = run_case(build_solitary_case(0.4) | {"numerics": {"spacing": 0.1, "duration": duration}})
    assert run.results.runup_is_lower_bound and run.results.overtopping_is_lower_bound
    assert "longer numerics.duration" in run.cautions[0]


def test_still_water_stays_at_rest_with_hydrostatic_pressure():
    run = run_case(
        {
            "flume": {"depth": 1},
            "wave": {"kind": "still", "distance": 2},
            "dike": {"slope_deg": 45, "height": 2},
            "gauges": {"x": [1], "pressure_z": [0.5, 1.5]},
            "numerics": {"spacing": 0.0625, "duration": 120},
        }
    )
    series = run.record.series
    froude = np.sqrt(2 * series["kinetic_j_per_m"] / series["mass_kg_per_m"] / 9.81)
    # The particles settle at first, and then come to rest.
    assert froude.max() < 0.01 and froude[-1] < 0.001
    assert np.abs(series["gauge_1_m"]).max() < 0.01 and run.results.runup_m < 0.01
    assert series["pressure_1_pa"][-50:].mean() == pytest.approx(9810 / 2, rel=0.03)
    assert series["wall_force_n_per_m"][-50:].mean() == pytest.approx(9810 / 2, rel=0.03)
    assert not series["pressure_2_pa"].any()


def test_gate_speed_limits_reservoir_drawdown():
    def measure_drawdown(**gate):
        wave = {"kind": "dam-break", "reservoir_length": 1, "reservoir_depth": 1, **gate}
        tables = {"gauges": {"x": [0.5]}, "numerics": {"spacing": 0.04, "duration": 0.6}}
        results = run_case({"flume": {"depth": 0.3, "length": 3}, "wave": wave, **tables})
        assert results.results.escaped_particles == 0
        return 0.7 - results.record.series["gauge_1_m"][-1]

    closed = measure_drawdown(gate_speed=1e-6)
    slow = measure_drawdown(gate_speed=0.7)
    sudden = measure_drawdown()
    assert abs(closed) < 0.01 and 0.05 < slow < 0.8 * sudden


def test_paddle_generates_goring1978_wave_and_conserves_energy(write_file):
    # Goring (1978): the paddle moves with the water under a first-order solitary wave.
    height, k, celerity = 0.2, np.sqrt(0.75 * 0.2), np.sqrt(9.81 * 1.2)
    phase = np.linspace(-3.5, 3.5, 60)
    position = height / k * np.tanh(phase)
    rows = "".join(
        f"{t:.5f},{100 * x:.4f}\n"
        for t, x in zip((phase / k + position) / celerity, position, strict=True)
    )
    file = write_file("time [s],position [cm]\n" + rows)
    run = run_case(
        {
            "flume": {"depth": 1},
            "wave": {"kind": "paddle", "file": str(file), "distance": 22},
            "numerics": {"spacing": 0.0625, "duration": 8.5},
        }
    )
    # First-order paddles are known to fall a few per cent short.
    assert run.results.incident_height_m == pytest.approx(height, rel=0.07)
    wave_energy = 8 / 3**1.5 * 9810 * height**1.5
    series = run.record.series
    assert 2 * series["kinetic_j_per_m"].max() == pytest.approx(wave_energy, rel=0.15)
    assert (
        run.results.energy_kept == pytest.approx(1, abs=0.002) and not run.results.escaped_particles
    )


@pytest.fixture(scope="module")
def collapsing_column():
    wave = {"kind": "dam-break", "reservoir_length": 1.0, "reservoir_depth": 2.0}
    numerics = {"spacing": 0.02, "duration": 1.0}
    flume = {"depth": 0.0, "length": 4.0, "friction": False}  # so that only the scheme dissipates
    return run_case({"flume": flume, "wave": wave, "numerics": numerics})


def test_collapsing_column_conserves_particles_and_energy(collapsing_column):
    results = asdict(collapsing_column.results)
    assert (results["particles"], results["escaped_particles"], results["duration_s"]) == (
        5000,
        0,
        1,
    )
    assert 0.95 < results["energy_kept"] < 1 and results["runup_is_lower_bound"]


def test_collapsing_column_front_matches_koshizuka_and_oka(real_data, collapsing_column):
    time, front = np.loadtxt(
        real_data / "flume" / "dambreak-front" / "koshizuka_oka.txt", skiprows=2, encoding="cp1252"
    )[:12].T
    series = collapsing_column.record.series
    # Other SPH codes lead the column tests by 13 to 14 %.
    lead = np.interp(time, series["time_s"], series["front_x_m"]) / front - 1
    assert 0 < lead.mean() < 0.14 and np.abs(lead).max() < 0.2


def test_crest_detection_selects_first_crest_before_higher_crest():
    time = np.linspace(0, 30, 3001)
    record = sum(
        a / np.cosh(time - crest_time) ** 2 for a, crest_time in ((0.02, 1), (0.7, 10), (1.0, 22))
    )
    crest = find_first_crest(time, record)
    assert (crest.amplitude, crest.position) == pytest.approx((0.7, 10), abs=1e-3)
    assert (crest.front, crest.rear) == pytest.approx(
        10 + np.arccosh(20**0.5) * np.array([-1, 1]), abs=1e-3
    )
    assert find_first_crest(time, record, min_separation=13).position == pytest.approx(22)
    assert find_first_crest(time[:900], record[:900]) is None
