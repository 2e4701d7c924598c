import json
import warnings
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from crestline.core.errors import AssumptionWarning, InputError
from crestline.core.stored_keys import get_stored_values
from crestline.ensemble.store import MemberResult
from crestline.flume import run_case, run_sweep
from crestline.flume.simulation.compute.sea_state.discharge_interval import estimate_discharge
from crestline.flume.simulation.compute.sea_state.statistics import describe_unvalidated_regime
from crestline.flume.simulation.compute.sea_state.wave_signal import build_jonswap_signal
from crestline.flume.simulation.readers.case_file import parse_case
from crestline.flume.simulation.readers.sweep_file import parse_sweep
from crestline.flume.simulation.report.summary import list_findings
from crestline.flume.simulation.writers.case_results import encode_case_results
from crestline.flume.simulation.writers.sweep_table import encode_sweep_tables

REGULAR_CASE = {
    "flume": {"depth": 0.3},
    "wave": {"kind": "regular", "height": 0.09, "period": 1.1, "count": 10},
    "dike": {"slope_deg": 60, "height": 0.33},
    "numerics": {"spacing": 0.03},
}
JONSWAP_WAVE = {"kind": "jonswap", "hm0": 0.09, "peak_period": 1.3}


@pytest.fixture(scope="module")
def regular_run():
    return run_case(REGULAR_CASE)


def test_incident_height_meets_target_in_front_of_reflecting_dike(regular_run):
    # Without absorption, re-reflection from the paddle would change it by tens of per cent.
    assert regular_run.results.reflection_coefficient > 0.3
    assert regular_run.results.incident_height_m == pytest.approx(0.09, rel=0.05)


def test_return_flow_holds_level(regular_run):
    results, toe = regular_run.results, regular_run.record.plan.bed.toe
    drawdown_without_return = results.overtopping_m3_per_m / toe
    assert drawdown_without_return > 0.02
    assert abs(results.mean_level_m) < 0.2 * drawdown_without_return
    assert abs(regular_run.record.series["paddle_x_m"][-200:].mean()) < 0.03


def test_return_flow_conserves_mass(regular_run):
    assert regular_run.results.mass_error == pytest.approx(0, abs=1e-6)
    assert regular_run.results.escaped_particles == 0


def test_mean_discharge_is_slope_of_cumulative_volume(regular_run):
    series, results = regular_run.record.series, regular_run.results
    rows = series["time_s"] > results.analysis_start_s
    slope = np.polyfit(series["time_s"][rows], series["overtopping_m3_per_m"][rows], 1)[0]
    assert results.mean_discharge_m2_s == pytest.approx(slope, rel=0.1)
    assert results.mean_discharge_low_m2_s < results.sampling_low_m2_s < results.mean_discharge_m2_s
    assert (
        results.mean_discharge_m2_s < results.sampling_high_m2_s < results.mean_discharge_high_m2_s
    )


def test_outputs_lead_with_mean_discharge(regular_run):
    files = encode_case_results(regular_run)
    assert list_findings(regular_run)[0][0] == "Mean discharge:"
    assert json.loads(files["summary.json"])["array_gauges"] == [1, 2, 3, 4, 5]
    assert "mean_discharge_m2_s" in json.loads(files["summary.json"])["ranges"]
    assert "waves.csv" not in files


def test_sweep_over_seeds_tabulates_mean_discharge(regular_run, tmp_path):
    tables = REGULAR_CASE | {"wave": JONSWAP_WAVE, "vary": {"wave.seed": [1, 2]}}
    cases = parse_sweep(tables, "the sweep", tmp_path, [])
    result = MemberResult(get_stored_values(regular_run.results), cautions=[])
    table = encode_sweep_tables([(case, result) for case in cases])["table.csv"].decode()
    assert [case.plan.case.wave.seed for case in cases] == [1, 2]
    assert {"wave_seed", "mean_discharge_high_m2_s"} <= set(table.splitlines()[0].split(","))


@pytest.mark.parametrize("seed", range(3))
def test_jonswap_signal_has_target_height_and_rayleigh_envelope(seed):
    signal = build_jonswap_signal(hm0=0.1, peak_period=1.5, gamma=3.3, count=100, seed=seed)
    time = np.linspace(0, signal.duration, 2000, endpoint=False)
    analytic = np.exp(2j * np.pi * time[:, None] * signal.frequency) @ signal.amplitude
    assert 4 * analytic.real.std() == pytest.approx(0.1)
    assert signal.sample_elevation(2000) == pytest.approx(analytic.real, abs=1e-9)
    # Rayleigh: 13.5 % of the heights exceed Hm0.
    assert np.mean(2 * np.abs(analytic) > 0.1) == pytest.approx(np.exp(-2), abs=0.02)
    assert time[np.abs(analytic).argmax()] == pytest.approx(signal.find_highest_group(), abs=0.3)


def test_jonswap_signal_has_eurotop_period_ratio():
    signal = build_jonswap_signal(hm0=0.1, peak_period=1.5, gamma=3.3, count=100, seed=0)
    tm10 = np.average(1 / signal.frequency, weights=np.abs(signal.amplitude) ** 2)
    # EurOtop: Tp = 1.1 Tm-1,0. The truncated tail lengthens Tm-1,0 by about 1 %.
    assert 1.5 / tm10 == pytest.approx(1.1, rel=0.015)


def test_jonswap_signal_depends_only_on_seed():
    first, repeated, other = (
        build_jonswap_signal(hm0=0.1, peak_period=1.5, gamma=3.3, count=20, seed=seed).amplitude
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, repeated)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("events_per_batch", [0.5, 1, 5])
def test_sampling_interval_covers_compound_poisson_mean(events_per_batch):
    # EurOtop's individual volumes are Weibull with shape 0.75, whose mean is Γ(7/3) = 1.1906.
    random, covered = np.random.default_rng(0), []
    for counts in random.poisson(events_per_batch, (300, 20)):
        batches = np.array([random.weibull(0.75, count).sum() for count in counts])
        estimate = estimate_discharge(batches, spacing=0.01, error_factor=2)
        covered.append(estimate.sampling_low < 1.1906 * events_per_batch < estimate.sampling_high)
    # The nominal coverage is 90 %; a skewed sample of 20 batches gives a little less.
    assert 0.8 < np.mean(covered) < 0.97


@pytest.mark.parametrize("batches", [[0] * 20, [1e-7] * 20, [0.01] + [0] * 19])
def test_unresolved_discharge_is_only_a_range(batches):
    estimate = estimate_discharge(np.array(batches), spacing=0.01, error_factor=2)
    assert np.isnan(estimate.mean)
    assert estimate.high > max(np.mean(batches), 1e-5)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"wave": JONSWAP_WAVE | {"hm0": 0.25}}, "would break at the paddle"),
        ({"wave": JONSWAP_WAVE | {"peak_period": 0.5}}, "kh is 4.83"),
        ({"wave": JONSWAP_WAVE | {"peak_period": 1300}}, "Check the period's unit"),
        ({"wave": JONSWAP_WAVE | {"distance": 1}}, "needs a flat floor up to"),
        ({"wave": JONSWAP_WAVE | {"hm0": 0.01}, "numerics": {}}, "too coarse for waves"),
        ({"wave": JONSWAP_WAVE | {"height": 0.1}}, "not 'height'"),
        ({"numerics": {"duration": 10}}, "wave.count sets the duration"),
        ({"gauges": {"incident_x": 1}}, "Remove gauges.incident_x"),
        ({"gauges": {"runup": "wedge"}}, "Remove gauges.runup"),
        ({"flume": {"depth": 0.3, "roughness": 2}}, 'write "2 mm"'),
    ],
)
def test_invalid_sea_state_is_refused(tables, message, tmp_path):
    with pytest.raises(InputError, match=message):
        parse_case(REGULAR_CASE | tables, "the case", tmp_path)


def test_runup_of_wave_train_includes_tip(regular_run):
    series = regular_run.record.series
    assert np.array_equal(series["runup_m"], series["runup_tip_m"])


@pytest.mark.parametrize("key", ["peak_discharge_m2_s", "crest_depth_m", "peak_wall_force_n_per_m"])
def test_maximum_of_wave_train_has_range(regular_run, key):
    low, high = regular_run.ranges[key]
    assert low < getattr(regular_run.results, key) < high


def test_ru2_range_has_margin_of_breaking_wave(regular_run):
    results = replace(regular_run.results, ru2_m=1.0, ru2_error_m=0.0)
    low, high = replace(regular_run, results=results).ranges["ru2_m"]
    # The simulated Ru2% was from 0.88 to 1.17 times that of EurOtop's formula.
    assert low < 1 / 1.17
    assert high > 1 / 0.88


def test_refined_wave_train_lists_changes(regular_run):
    run = replace(regular_run, refined=regular_run.results)
    assert "mean overtopping discharge +0.0 %" in dict(list_findings(run))["At a finer spacing:"]


@pytest.mark.parametrize(("count", "is_validated"), [(20, False), (40, True)])
def test_short_sea_state_is_unvalidated(count, is_validated, tmp_path):
    tables = REGULAR_CASE | {
        "wave": JONSWAP_WAVE | {"count": count},
        "dike": {"slope_deg": 30, "height": 0.4},
        "numerics": {},
    }
    plan = parse_case(tables, "the case", tmp_path)
    assert (describe_unvalidated_regime(plan) is None) == is_validated


@pytest.mark.parametrize(
    ("run_job", "tables"),
    [(run_case, {}), (partial(run_sweep, jobs=1), {"vary": {"wave.seed": [1, 2]}})],
)
def test_long_run_states_its_cpu_time_before_it_starts(run_job, tables, tmp_path, monkeypatch):
    # Without the warning, fail at once.
    monkeypatch.delattr("crestline.flume.simulation.workflow.timing.simulate_plan")
    long_case = {"wave": JONSWAP_WAVE | {"count": 2000}, "numerics": {"spacing": 0.007}}
    with (
        warnings.catch_warnings(action="error", category=AssumptionWarning),
        pytest.raises(AssumptionWarning, match="CPU hours"),
    ):
        run_job(REGULAR_CASE | long_case | tables, out=tmp_path)
