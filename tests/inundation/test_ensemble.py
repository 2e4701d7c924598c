"""Ensembles, against basins whose depth follows from the volume of water."""

import json

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from scipy.stats import binomtest

from crestline.core.errors import InputError
from crestline.inundation import run_ensemble, run_inundation
from crestline.inundation.compute.ensemble_design import (
    GENERATION_ERROR_KEY,
    GenerationError,
    sample_design,
)
from crestline.inundation.compute.ensemble_member import build_member_model
from crestline.inundation.compute.ensemble_statistics import estimate_probability
from crestline.inundation.compute.error_factors import RUNUP_EXPONENT, LognormalFactor
from crestline.inundation.readers.case import open_case, read_inputs
from crestline.inundation.report import ensemble as ensemble_report
from crestline.inundation.settings import EnsembleSettings
from crestline.inundation.workflow import ensemble as ensemble_workflow
from crestline.io.tables import read_table
from crestline.tables.declarations import ColumnRole, find_declared_roles
from tests.support.cluster import start_cluster_that_loses_worker
from tests.support.displays import assert_result_displays, draw_plot
from tests.support.hostile import HOSTILE_NAME

# 2,400 m² behind a crest at 1 m, so the basin overflows if the discharge exceeds 2.4 m³/s.
CASE = """
duration = 1000
boundaries = { west = "wall", north = "wall", south = "wall" }
terrain = { file = "bed.asc", manning = { low = 0.02, high = 0.04 } }
dam = [{ line = [[65, 0], [65, 40]], crest_level = 1 }]
inflow = [{ line = [[5, 1], [5, 39]], discharge = { low = 1, high = "3000 l/s" } }]
gauge = [{ name = "Basin", x = 35, y = 15 }]
ensemble = { members = 20, depth_thresholds = ["75 cm"] }
"""


def write_case(directory, text=CASE):
    header = "ncols 10\nnrows 4\nxllcorner 0\nyllcorner 0\ncellsize 10\n"
    (directory / "bed.asc").write_text(header + "0 0 0 0 0 0 0 -1 -2 -3\n" * 4)
    (directory / "case.toml").write_text(text)
    return directory / "case.toml"


@pytest.fixture
def without_report(monkeypatch):
    monkeypatch.setattr(ensemble_report, "render_ensemble_report", lambda *_: {})


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    directory = tmp_path_factory.mktemp("ensemble")
    return run_ensemble(write_case(directory), out=directory / "out", jobs=1), directory / "out"


def test_overtopping_probability_is_that_of_exceeding_the_capacity(finished):
    # P(Q > 2.4) = 0.3 for Q uniform on 1 to 3; one stratum is 0.05.
    assert finished[0].summary["overtopping_probability"] == pytest.approx(0.3, abs=0.051)


def test_depth_maps_follow_from_volume(finished):
    # The depth is Q / 2.4, so it exceeds 0.75 m with probability 0.6. A stratum is 0.04 m.
    with rasterio.open(finished[1] / "exceedance/depth_over_750_mm.tif") as raster:
        assert raster.read(1)[1, 3] == pytest.approx(0.6, abs=0.051)
    basin = finished[0].maps.sel(x=35, y=15)
    assert basin.max_depth_p05 == pytest.approx(1.1 / 2.4, abs=0.04)
    assert basin.max_depth_p50 == pytest.approx(2 / 2.4, abs=0.04)


def test_arrival_quantile_is_missing_where_too_few_members_arrive(finished):
    # The largest discharges fill the basin at 2400 / Q = 814 to 842 s.
    below_dam = finished[0].maps.sel(x=75, y=15)
    assert 800 < below_dam.arrival_time_p05 < 900
    assert np.isnan(below_dam.arrival_time_p50)


def test_sensitivity_ranks_discharge_over_roughness(finished):
    fractions = finished[0].summary["sensitivity"]["Basin_max_depth_m"]
    assert fractions == pytest.approx({"inflow.1.discharge": 1, "terrain.manning": 0}, abs=0.2)


def test_table_declares_only_the_varied_settings_as_inputs(finished):
    roles = find_declared_roles(table := read_table(finished[1] / "table.csv"))
    assert roles.keys() == table.columns.keys()
    inputs = {heading for heading, (role, _) in roles.items() if role is ColumnRole.INPUT}
    assert inputs == {"terrain_manning", "inflow_1_discharge_m3_s"}


def test_run_takes_central_values_and_says_so(tmp_path):
    result = run_inundation(write_case(tmp_path), threads=1)
    assert result.gauges.Basin_depth_m.iloc[-1] == pytest.approx(2 / 2.4, abs=0.01)
    assert "central values of terrain.manning and inflow.1.discharge" in str(result)


def test_ensemble_resumes_unless_an_input_file_changed(tmp_path, without_report):
    case = write_case(tmp_path)

    def interrupt_after_two(stage, completed_count, total_count):
        if completed_count == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_ensemble(case, out=tmp_path, members=3, jobs=1, progress=interrupt_after_two)
    assert "of which 2 were" in str(run_ensemble(case, out=tmp_path, members=3, jobs=1))
    (tmp_path / "bed.asc").write_text((tmp_path / "bed.asc").read_text().replace("-3", "-4"))
    assert "of which 0 were" in str(run_ensemble(case, out=tmp_path, members=3, jobs=1))


def test_a_member_with_a_corrupt_outcome_is_simulated_again(tmp_path, without_report):
    case = write_case(tmp_path, CASE.replace("duration = 1000", "duration = 1"))
    run_ensemble(case, out=tmp_path, members=2, jobs=1)
    record = next(tmp_path.glob("cases/*.json"))
    record.write_text(record.read_text().replace('"results": {', '"results": {"area_m2": "x", '))
    assert "of which 1 w" in str(run_ensemble(case, out=tmp_path, members=2, jobs=1))


def test_cluster_with_killed_worker_gives_the_local_result(finished, tmp_path, without_report):
    with start_cluster_that_loses_worker() as address:
        write_case(tmp_path)
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(tmp_path)  # the workers cannot resolve these relative paths
            result = run_ensemble("case.toml", out="out", cluster=address)
    pd.testing.assert_frame_equal(result.table, finished[0].table)
    assert result.maps.identical(finished[0].maps)


@pytest.mark.parametrize(("min_failing_discharge", "is_refused"), [(2.9, False), (2.7, True)])
def test_failed_members_count_as_overtopping_or_stop_the_result(
    tmp_path, monkeypatch, without_report, min_failing_discharge, is_refused
):
    simulate_model = ensemble_workflow.simulate_model

    def fail_at_high_discharge(model, **options):
        if model.inputs.settings.inflow[0].discharge > min_failing_discharge:
            raise InputError("The run became unstable.")
        return simulate_model(model, **options)

    monkeypatch.setattr(ensemble_workflow, "simulate_model", fail_at_high_discharge)
    case = write_case(tmp_path, CASE.replace("duration = 1000", "duration = 1"))
    if is_refused:
        with pytest.raises(InputError, match=r"3 of 20 members failed.*became unstable"):
            run_ensemble(case, out=tmp_path, jobs=1)
        return
    run_ensemble(case, out=tmp_path, jobs=1)
    assert json.loads((tmp_path / "summary.json").read_text())["overtopping_probability"] == 0.05
    assert pd.read_csv(tmp_path / "failures.csv").inflow_1_discharge_m3_s.tolist() == [2.95]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("file =", "cell_size = { low = 5, high = 10 }, file =", "cell_size cannot be a distrib"),
        ("low = 0.02", "low = -1", r"terrain.manning: -1 is outside 0 to 2"),
        ("low = 0.02", "lwo = 0.02", r"'lwo' is unknown"),
        ("members = 20", 'correlations = [["terrain.maning", "x", 0.5]]', "has no range"),
        ("members = 20", "members = 1000000", "ensemble.members"),
        ("dam =", 'section = [{ name = "overtopping", line = [[9, 0], [9, 9]] }]\ndam =', "Rename"),
        ("line = [[5, 1]", "radius = 20, line = [[5, 1]", "give line or radius, not both"),
    ],
)
def test_invalid_ensemble_is_refused_before_any_work(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        run_ensemble(write_case(tmp_path, CASE.replace(old, new)), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_generation_error_scales_volume_by_the_inverse_exponent():
    runup = LognormalFactor(0.8**RUNUP_EXPONENT, 0.3 * RUNUP_EXPONENT)
    error = GenerationError(LognormalFactor(0.7, 0.2), runup, volume=1000, volume_exponent=0.5)
    design = sample_design({}, EnsembleSettings(members=500), error)
    factors = design.samples[GENERATION_ERROR_KEY]
    assert np.median(factors) == pytest.approx(0.8, rel=0.01)
    assert np.log(factors).std() == pytest.approx(0.3, rel=0.01)
    volumes = [design.get_member_values(index)["slide.volume"] for index in range(500)]
    np.testing.assert_allclose(volumes, 1000 * factors**2, rtol=1e-5)


@pytest.mark.parametrize("event_count", [0, 7, 30])
def test_probability_interval_matches_scipy(event_count):
    actual = estimate_probability(np.arange(30) < event_count, np.zeros(30, bool))
    expected = binomtest(event_count, 30).proportion_ci(0.9)
    assert (actual.lower, actual.upper) == pytest.approx(tuple(expected))


def test_ensemble_displays_plots_and_converts(finished):
    ensemble, notice = finished[0], "Simulated data: not measurements."
    assert_result_displays(ensemble, "Ensemble:", notice=notice)
    assert ensemble.to_frame().data.tolist() == ["simulated"] * 20
    assert ensemble.to_xarray().flood_probability.sel(x=35, y=15) == 1
    assert draw_plot(ensemble.plot_map, notice=notice).images[0].get_extent() == [0, 100, 0, 40]
    bars = draw_plot(ensemble.plot_sensitivity, notice=notice)
    assert bars.get_yticklabels()[-1].get_text() == "inflow.1.discharge"


def test_run_displays_plots_and_converts(tmp_path):
    text = (
        CASE.replace("Basin", HOSTILE_NAME)
        + 'section = [{ name = "Mid", line = [[50, 0], [50, 40]] }]\n'
    )
    result = run_inundation(write_case(tmp_path, f'title = "{HOSTILE_NAME}"{text}'), threads=1)
    notice = "Simulated data: not measurements."
    assert_result_displays(result, HOSTILE_NAME, "central values", notice=notice)
    # 2 m³/s for 1,000 s over 2,400 m².
    final_depth = pytest.approx(2 / 2.4, abs=0.01)
    assert result.to_xarray().depth.sel(x=35, y=15)[-1] == final_depth
    assert set(result.to_frame().data) == {"simulated"}
    assert result.to_frame().filter(like="depth").iloc[-1, 0] == final_depth
    assert draw_plot(result.plot_gauge, notice=notice).lines[0].get_ydata()[-1] == final_depth
    for plot in (result.plot_map, result.plot_section, result.plot_overtopping):
        draw_plot(plot, notice=notice)


def build_slide_case(**slide):
    """Return a block of 3,200 m³ on a slope of 26.6°, a lake, a ridge at 3 m and a dry basin."""
    coordinates = {"y": np.arange(55, 0, -10), "x": np.arange(5, 300, 10)}
    x, y = np.meshgrid(coordinates["x"], coordinates["y"])
    bed = np.interp(x, [0, 120, 200, 225, 250], [40, -20, -20, 3, -20])
    thickness = 2.0 * ((abs(x - 40) < 20) & (abs(y - 30) < 20))
    bed, thickness = (xr.DataArray(values, coordinates) for values in (bed, thickness))
    defaults = {"kind": "granular", "density": 1900, "friction_angle_deg": 15}
    return {
        "duration": 10,
        "terrain": {"file": bed, "manning": 0.03},
        "boundaries": dict.fromkeys(("west", "east", "south", "north"), "wall"),
        "initial": {"level": 0},
        "physics": {"dispersion": False},
        "slide": defaults | {"thickness_file": thickness} | slide,
    }


def test_generation_error_reaches_thickness_raster_without_volume(tmp_path, without_report):
    table = run_ensemble(build_slide_case(), out=tmp_path, members=2, jobs=1).table
    masses = table.sort_values("simulated_volume_m3").entry_mass_kg
    # The two volumes differ by a factor of about 2, and not all of a slide enters.
    assert masses.iloc[1] > 1.3 * masses.iloc[0]


@pytest.mark.parametrize("volume_factor", [0.5, 3])
def test_generation_error_keeps_the_scar_of_a_cut_out_slide(volume_factor):
    case = open_case(build_slide_case(cut_out=True, volume=3200 * volume_factor))
    inputs = read_inputs(case, case.terrain.grid)
    problem = build_member_model(inputs, volume_factor).problem
    assert 100 * (inputs.bed - problem.grid.bed[::-1]).sum() == pytest.approx(3200, rel=1e-4)
    assert 100 * problem.slides[0].thickness.sum() == pytest.approx(3200 * volume_factor, rel=1e-4)


def test_rigid_slide_at_rest_is_no_failure_and_ranks_lowest(tmp_path, without_report):
    # The members have 10°, 20° and 30°, so the last does not start.
    friction = {"low": 5, "high": 35}
    case = build_slide_case(kind="rigid", path=[[40, 30], [150, 30]], friction_angle_deg=friction)
    result = run_ensemble(case, out=tmp_path, members=3, jobs=1)
    quantiles, velocities = result.summary["quantiles"], result.table.entry_velocity_m_s
    assert result.summary["failed_member_count"] == 0
    assert quantiles["entry_velocity_m_s"]["p05"] is None
    assert quantiles["entry_velocity_m_s"]["p95"] == pytest.approx(velocities.max())
    assert quantiles["entry_time_s"]["p95"] is None


def test_pool_that_spills_into_another_basin_is_refused(tmp_path, without_report):
    case = build_slide_case() | {"duration": 0.1, "initial": {"level": {"low": 0, "high": 6}}}
    with pytest.raises(InputError, match=r"initial.level reaches 4.5 m.*spills over the terrain"):
        run_ensemble(case, out=tmp_path, members=2, jobs=1)
    case["initial"]["level"]["high"] = 3
    assert run_ensemble(case, out=tmp_path, members=2, jobs=1).summary["member_count"] == 2


def test_rain_on_the_crest_is_not_overtopping(tmp_path, without_report):
    # The rain adds 33 m³ to the basin, so only the member with 2.5 m³/s overflows.
    case = write_case(tmp_path, CASE + 'rain = { rate = "50 mm/h" }')
    result = run_ensemble(case, out=tmp_path, members=2, jobs=1)
    assert result.summary["overtopping_probability"] == 0.5


def test_changed_thresholds_reuse_members_and_replace_maps(tmp_path, without_report):
    text = CASE.replace("duration = 1000", "duration = 1")
    run_ensemble(write_case(tmp_path, text), out=tmp_path, members=2, jobs=1)
    case = write_case(tmp_path, text.replace("75 cm", "30 cm"))
    assert "of which 2 were" in str(run_ensemble(case, out=tmp_path, members=2, jobs=1))
    assert [path.name for path in tmp_path.glob("exceedance/*")] == ["depth_over_300_mm.tif"]
