"""Convergence of the headline results, their ranges, and how the ranges reach a study."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from crestline.core.errors import AssumptionWarning
from crestline.flume import run_case, run_sweep
from crestline.flume.simulation.report.summary import list_findings
from crestline.io.tables import read_table
from crestline.report.number_formatting import format_limits
from crestline.tables.declarations import ColumnRole, find_declared_roles
from crestline.tables.known_errors import find_known_errors
from tests.support.flume_cases import SOLITARY_WAVE_CASE

SNAPSHOT = Path(__file__).parents[2] / "snapshots" / "sweep_v1"
BREAKING_CASE = {
    "flume": {"depth": 0.1},
    "wave": {"kind": "dam-break", "reservoir_length": 0.2, "reservoir_depth": 0.35, "distance": 1},
    "dike": {"slope_deg": 45, "height": 1.0},
    "numerics": {"spacing": 0.0125},
}
FLOW_KEYS = ("overtopping_m3_per_m", "peak_discharge_m2_s", "overtopping_duration_s")


@pytest.fixture(scope="module")
def refined_run():
    case = {
        "flume": {"depth": 0.3},
        "wave": {"kind": "solitary", "height": 0.12, "distance": 1.2},
        "dike": {"slope_deg": 30, "height": 0.42, "crest_width": 0.15},
        "numerics": {"spacing": 0.024},
    }
    return run_case(case, refine=True)


@pytest.fixture(scope="module")
def breaking_run():
    return run_case(BREAKING_CASE)


@pytest.mark.parametrize("key", [*FLOW_KEYS, "peak_wall_pressure_pa"])
def test_result_converges_at_twice_default_spacing(refined_run, key):
    assert abs(refined_run.changes[key]) < 0.1


def test_ranges_contain_refined_results(refined_run):
    assert refined_run.ranges.keys() >= set(FLOW_KEYS)
    for key, (low, high) in refined_run.ranges.items():
        assert low < getattr(refined_run.refined, key) < high, key


def test_refinement_finding_lists_each_change(refined_run):
    text = dict(list_findings(refined_run))["At a finer spacing:"]
    for label in ("volume", "peak discharge", "duration", "flow depth", "pressure", "force"):
        assert label in text
    assert "run-up" not in text  # it equals the freeboard at both spacings


def test_range_widens_to_refined_value(refined_run):
    refined = replace(refined_run.refined, peak_wall_force_n_per_m=1e6)
    assert replace(refined_run, refined=refined).ranges["peak_wall_force_n_per_m"][1] == 1e6


def test_finding_reports_overtopping_that_only_refinement_shows(refined_run):
    run = replace(refined_run, results=replace(refined_run.results, overtopping_m3_per_m=0.0))
    assert "at a finer one" in dict(list_findings(run))["Overtopping:"]


def test_unbroken_runup_range_contains_hall1953():
    run = run_case(SOLITARY_WAVE_CASE | {"wave": SOLITARY_WAVE_CASE["wave"] | {"height": 0.4}})
    low, high = run.ranges["runup_m"]
    assert low < 3.1 * 0.4**1.15 < high
    assert run.results.runup_m == run.results.runup_tip_m


def test_breaking_runup_is_reported_as_range_that_contains_tip(breaking_run):
    low, high = breaking_run.ranges["runup_m"]
    assert low < breaking_run.results.runup_m <= breaking_run.results.runup_tip_m <= high * 1.001
    assert dict(list_findings(breaking_run))["Run-up:"].startswith(format_limits((low, high)))


def test_rough_slope_has_caution():
    run = run_case(BREAKING_CASE | {"flume": {"depth": 0.1, "roughness": "2 mm"}})
    assert any("rough slope" in caution for caution in run.cautions)


def test_tip_option_reports_tip_as_runup(breaking_run):
    results = run_case(BREAKING_CASE | {"gauges": {"runup": "tip"}}).results
    assert results.runup_m == breaking_run.results.runup_tip_m


def test_impact_pressure_is_inside_pressure_range(breaking_run):
    assert breaking_run.results.impact_pressure_pa < breaking_run.ranges["peak_wall_pressure_pa"][1]


def test_format_limits_rounds_outwards():
    assert format_limits((0.199, 0.261)) == "0.19 to 0.27"


def test_sweep_states_range_once_as_known_error(breaking_run, tmp_path):
    outcome = run_sweep(BREAKING_CASE | {"vary": {"flume.roughness": [0.0]}}, out=tmp_path, jobs=1)
    table = read_table(outcome.table)
    (error,) = find_known_errors(table, "runup_m")
    actual = breaking_run.results.runup_m / (1 + error.bounds[0, ::-1])
    assert actual == pytest.approx(breaking_run.ranges["runup_m"], rel=1e-3)
    assert find_declared_roles(table)["runup_m_known_error_min"][0] is ColumnRole.DIAGNOSTIC


def test_incomplete_released_sweep_is_simulated_again(tmp_path):
    directory = shutil.copytree(SNAPSHOT, tmp_path / "sweep")
    deleted, kept = sorted((directory / "cases").iterdir())
    deleted.unlink()
    with pytest.warns(AssumptionWarning, match="does not mix"):
        assert run_sweep(directory / "sweep.toml", out=directory, jobs=1).reused == 0
    assert kept.read_bytes() == (SNAPSHOT / "cases" / kept.name).read_bytes()
