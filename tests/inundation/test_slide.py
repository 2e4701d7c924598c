"""The chain from a slide to the flood below a dam."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr

from crestline.core.errors import InputError
from crestline.inundation import run_inundation
from crestline.inundation.compute.error_factors import LognormalFactor, estimate_slide_errors
from crestline.inundation.compute.model import build_model
from crestline.inundation.readers.case import open_case, read_inputs
from tests.support.displays import draw_plot
from tests.support.geodata import write_geojson, write_raster
from validation.inundation.channel_cases import build_beach_case, build_dike_case, get_unit_volume
from validation.inundation.slide_lakes import build_lake_case

CELL_SIZE, LEVEL, VOLUME, SLOPE = 10.0, 100.0, 1e5, 0.7
X, Y = np.arange(5, 900, CELL_SIZE), np.arange(5, 200, CELL_SIZE)
OUTLINE = [[40, -50], [140, -50], [140, 250], [40, 250]]
GRANULAR = {"kind": "granular", "density": 1900, "friction_angle_deg": 15}
FLUME_COLUMNS_FILE = Path(__file__).parents[1] / "compatibility/release_0.2.0/flume_solitary.json"
BREACH = {"line": [[580, 100], [630, 100]], "width": 60, "bottom_level": 85, "formation_time": 20}


def create_raster(values):
    return xr.DataArray(np.broadcast_to(values, (len(Y), len(X))), {"y": Y, "x": X})


def build_case(crest_level=104, slide=None, **tables):
    """Return a lake 40 m deep, from a 35° slope at x = 250 m to a dam at x = 605 m."""
    bed = np.maximum(LEVEL + SLOPE * (250 - X), 60) - 0.02 * np.maximum(X - 605, 0)
    return {
        "duration": 60,
        "output_interval": 15,
        "terrain": {"file": create_raster(bed), "manning": 0.03},
        "initial": {"level": LEVEL},
        "boundaries": {"north": "wall", "south": "wall"},
        "slide": slide or GRANULAR | {"outline": OUTLINE, "volume": VOLUME},
        "dam": [{"name": "Main", "line": [[605, 200], [605, 0]], "crest_level": crest_level}],
    } | tables


def create_model(case):
    opened = open_case(case)
    return build_model(read_inputs(opened, opened.terrain.grid))


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("slide")


@pytest.fixture(scope="module")
def result(output_directory):
    return run_inundation(build_case(), out=output_directory, threads=1)


def test_water_and_slide_volumes_are_conserved(result):
    assert result.summary["mass_balance_error"] < 1e-5
    assert float(result.maps.slide_deposit.sum()) * CELL_SIZE**2 == pytest.approx(VOLUME, rel=1e-5)


def test_level_fills_only_the_lake(result):
    assert not result.depth[0].sel(x=slice(600, None)).any()


def test_entry_velocity_matches_the_energy_balance(result):
    # Evers et al. (2019), equation 3.5, for the centroid's drop of 112 m. The slide also spreads.
    expected = np.sqrt(2 * 9.81 * 112 * (1 - np.tan(np.radians(15)) / SLOPE))
    assert result.summary["slide"]["entry_velocity_m_s"] == pytest.approx(expected, rel=0.1)


def test_overtopping_volume_equals_the_water_downstream(result):
    summary = result.summary
    stored = float(result.depth[-1].sel(x=slice(610, None)).sum()) * CELL_SIZE**2
    expected = stored + summary["mass_balance"]["boundary_outflow_m3"]
    assert summary["dams"]["Main"]["overtopping_volume_m3"] == pytest.approx(expected, rel=1e-4)


def test_downstream_area_is_the_flooded_ground_beyond_the_crest(result):
    expected = int((result.maps.max_depth.sel(x=slice(610, None)) > 0.01).sum()) * CELL_SIZE**2
    assert result.summary["dams"]["Main"]["downstream_area_m2"] == expected > 0


def test_runup_points_lie_on_the_still_shoreline(result, output_directory):
    features = json.loads((output_directory / "runup.geojson").read_text())["features"]
    x = np.array([feature["geometry"]["coordinates"][0] for feature in features])
    assert x[x < 400] == pytest.approx(np.full(len(Y), 250), abs=1e-3)


def test_report_shows_the_formulas_beside_the_simulation(result, output_directory):
    assert "VAW, channel" in (output_directory / "report.html").read_text()


def test_overtopping_hydrograph_is_an_inflow(result, output_directory):
    inflow = {"file": str(output_directory / "overtopping.csv"), "x": 700, "y": 100}
    series = create_model(build_case(inflow=[inflow])).inputs.inflow_series[0]
    expected = result.summary["dams"]["Main"]["overtopping_volume_m3"]
    assert series.integrate(0, 60) == pytest.approx(expected, rel=0.01)


def test_dry_crest_near_the_wave_has_a_probability_of_overtopping():
    dam = run_inundation(build_case(crest_level=200), threads=1).summary
    crest_level = dam["runup"]["still_level_m"] + dam["runup"]["max_runup_estimate_m"]
    dam = run_inundation(build_case(crest_level), threads=1).summary["dams"]["Main"]
    assert dam["overtopping_volume_m3"] == 0 < dam["overtopping_volume_interval_m3"][1]
    assert 0.1 < dam["overtopping_probability"] < 0.7


def test_overtopping_estimate_depends_less_on_the_grid_than_the_simulated_volume():
    dams = [
        run_inundation(build_lake_case(1, cells_per_depth), threads=1).summary["dams"]["Dam"]
        for cells_per_depth in (2.5, 5)
    ]
    assert dams[0]["overtopping_volume_m3"] < 0.01 * dams[1]["overtopping_volume_m3"]
    coarse, fine = (dam["overtopping_volume_estimate_m3"] for dam in dams)
    assert 1 / 3 < coarse / fine < 3


def test_runup_interval_of_small_slide_covers_its_far_field():
    # M is 0.15 and 1.5. Against Heller & Hager, the far field of the first is half as high.
    small, large = (
        estimate_slide_errors(
            create_model(build_case(slide=GRANULAR | {"outline": OUTLINE, "volume": volume}))
        ).runup
        for volume in (25_263, 252_630)
    )
    assert small.compute_interval()[0] == pytest.approx(large.compute_interval()[0])
    assert small.compute_interval()[1] / large.compute_interval()[1] == pytest.approx(2**1.15, 0.01)


def test_lognormal_factor_has_the_normal_quantiles():
    factor = LognormalFactor(1.1, 0.3)
    assert factor.compute_interval(2) == pytest.approx(2.2 * np.exp([-0.49346, 0.49346]), rel=1e-4)
    assert factor.compute_exceedance(factor.compute_interval()[1]) == pytest.approx(0.05)


def test_breach_starts_when_the_volume_passes_its_trigger(result):
    hydrograph = result.overtopping.Main_volume_m3
    threshold = hydrograph.iloc[-1] / 2
    breached = run_inundation(build_case(breach=[BREACH | {"trigger_volume": threshold}]))
    expected = hydrograph.index[hydrograph >= threshold][0]
    assert breached.summary["breach_start_times_s"] == pytest.approx([expected], abs=0.5)
    assert breached.overtopping.Main_volume_m3.iloc[-1] > 2 * hydrograph.iloc[-1]
    assert breached.summary["mass_balance_error"] < 1e-5


def test_breach_below_its_trigger_does_not_start():
    summary = run_inundation(build_case(breach=[BREACH | {"trigger_depth": 50}])).summary
    assert summary["breach_start_times_s"] == [None]


def test_triggered_breach_resumes_bit_for_bit(tmp_path, monkeypatch):
    monkeypatch.setattr("crestline.inundation.report.page.render_flood_report", lambda *_: {})
    case = build_case(breach=[BREACH | {"trigger_discharge": 10}])
    expected = run_inundation(case, threads=1)

    def interrupt_run(stage, done, total):
        if done > 0.8 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_inundation(case, out=tmp_path, checkpoint_interval=0, progress=interrupt_run, threads=1)
    actual = run_inundation(case, out=tmp_path, resume=True, threads=1)
    assert expected.summary["breach_start_times_s"][0] < 0.8 * case["duration"]
    np.testing.assert_array_equal(actual.depth, expected.depth)
    np.testing.assert_array_equal(actual.slide_thickness, expected.slide_thickness)


def test_rigid_slide_follows_its_path_file():
    path = pd.DataFrame({"time_s": [0, 10, 20], "y_m": 0, "x_m": [0, 100, 300]})
    slide = {"kind": "rigid", "outline": OUTLINE, "volume": VOLUME, "path_file": path}
    deposit = run_inundation(build_case(slide=slide, duration=25)).maps.slide_deposit
    assert float((deposit * deposit.x).sum() / deposit.sum()) == pytest.approx(390, abs=0.1)


@pytest.mark.parametrize(
    ("times", "x", "expected"),
    [([10, 20], [100, 300], 300), ([20], [300], 300), ([10, 20], [500_100, 500_300], 200)],
)
def test_path_file_that_starts_late_keeps_its_displacement_or_origin(times, x, expected):
    path = pd.DataFrame({"time_s": times, "x_m": x, "y_m": 0})
    slide = {"kind": "rigid", "outline": OUTLINE, "volume": VOLUME, "path_file": path}
    displacement, _ = create_model(build_case(slide=slide)).inputs.slide.displacements
    assert [displacement.interpolate(0), displacement.interpolate(20)] == [0, expected]


def test_rigid_slide_from_an_outline_file_accelerates_along_its_path_without_water(tmp_path):
    write_geojson(tmp_path / "outline.geojson", (shapely.box(40, 60, 100, 140), {}))
    slide = GRANULAR | {"kind": "rigid", "path": [[70, 100], [400, 100]], "volume": 2e4}
    slide["outline_file"] = str(tmp_path / "outline.geojson")
    result = run_inundation(build_case(slide=slide, duration=8, initial={}, dam=[]), threads=1)
    deposit, angle = result.maps.slide_deposit, np.arctan(SLOPE)
    # A block on an incline with Coulomb friction.
    acceleration = 9.81 * (np.sin(angle) - np.tan(np.radians(15)) * np.cos(angle))
    displacement = float((deposit * deposit.x).sum() / deposit.sum()) - 70
    assert displacement == pytest.approx(acceleration * 8**2 / 2 * np.cos(angle), rel=0.02)
    assert "no water in this run" in str(result)


def test_overtopping_by_a_wave_under_one_cell_high_is_flagged(result):
    assert any("under 2 cells of 10 m" in warning for warning in result.summary["warnings"])


def test_dam_line_on_the_upstream_face_is_flagged(result):
    case = build_case(dam=[{"line": [[635, 0], [635, 200]]}])
    face = np.minimum(102 + 0.5 * (X - 635), 135 - 0.5 * (X - 700))
    case["terrain"]["file"] = np.maximum(case["terrain"]["file"], face)
    assert "flows back" in " ".join(run_inundation(case, threads=1).summary["warnings"])
    assert "flows back" not in " ".join(result.summary["warnings"])


def test_submerged_slide_in_under_four_cells_of_depth_is_flagged():
    slide = GRANULAR | {"thickness_file": create_raster(np.where(abs(X - 400) < 40, 5.0, 0))}
    case = build_case(slide=slide, duration=1, initial={"level": 80})
    assert "is 2 cells deep" in " ".join(run_inundation(case, threads=1).summary["warnings"])


def test_runup_in_the_slide_track_is_reported_if_it_is_the_highest():
    # A block that crosses the lake pushes water up the opposite shore.
    path = pd.DataFrame({"time_s": [0, 25], "x_m": [0, 420], "y_m": 0})
    outline = [[40, 60], [140, 60], [140, 140], [40, 140]]
    slide = {"kind": "rigid", "outline": outline, "volume": VOLUME, "path_file": path}
    case = build_case(slide=slide, duration=25, dam=[])
    case["terrain"]["file"] = np.maximum(case["terrain"]["file"], LEVEL + 0.3 * (X - 480))
    result = run_inundation(case, threads=1)
    runup = result.summary["runup"]
    assert runup["max_runup_with_slide_track_m"] > runup["max_runup_m"]
    assert "In the slide's track" in str(result)


def test_refinement_states_the_change_of_the_overtopping_volume():
    case = build_case(duration=40)
    case["terrain"]["cell_size"] = 20
    assert "volume over Main changes from" in str(run_inundation(case, refine=True, threads=1))


def test_thickness_beyond_the_grid_is_reported(tmp_path):
    write_raster(tmp_path / "slide.tif", np.full((40, 5), 4.0), 10, (50, 0))
    slide = GRANULAR | {"thickness_file": str(tmp_path / "slide.tif")}
    notes = create_model(build_case(slide=slide)).inputs.notes
    assert any("grid has 40,000 m³; the rest is left out" in note for note in notes)


def test_slide_under_its_yield_stress_is_not_reported_as_safe():
    material = {"density": 1900, "yield_stress": 5e6, "consistency": 100, "flow_index": 0.5}
    slide = {"kind": "viscoplastic", "outline": OUTLINE, "volume": VOLUME} | material
    warnings = run_inundation(build_case(slide=slide, duration=5)).summary["warnings"]
    assert any("not evidence that the slope is safe" in warning for warning in warnings)


def test_circular_outline_is_a_paraboloid_at_its_offset():
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    outline = np.column_stack([100 + 60 * np.cos(angles), 100 + 60 * np.sin(angles)]).tolist()
    slide = GRANULAR | {"outline": outline, "volume": VOLUME, "offset_x": 15, "offset_y": -25}
    thickness = create_model(build_case(slide=slide)).problem.slides[0].thickness
    squared_radii = (X - 115) ** 2 + (Y[:, None] - 75) ** 2
    peak = 2 * VOLUME / (np.pi * 60**2)
    assert thickness == pytest.approx(
        peak * np.maximum(1 - squared_radii / 60**2, 0), abs=peak / 10
    )


def test_resampled_thickness_keeps_its_volume(tmp_path):
    write_raster(tmp_path / "slide.tif", np.full((15, 17), 4.0), (3, 3), (52, 63))
    slide = GRANULAR | {"thickness_file": str(tmp_path / "slide.tif")}
    thickness = create_model(build_case(slide=slide)).problem.slides[0].thickness
    assert thickness.sum() * CELL_SIZE**2 == pytest.approx(15 * 17 * 9 * 4, rel=1e-5)


def test_cut_out_slide_keeps_the_terrain_as_its_surface():
    slide = GRANULAR | {"outline": OUTLINE, "volume": VOLUME, "cut_out": True}
    problem = create_model(case := build_case(slide=slide, dam=[])).problem
    surface = problem.grid.bed + problem.slides[0].thickness
    assert surface == pytest.approx(case["terrain"]["file"].to_numpy(), abs=1e-4)


@pytest.mark.parametrize("includes_slide", [False, True])
def test_depth_file_gives_a_flat_surface_over_a_submerged_slide(includes_slide):
    thickness = np.where(abs(X - 400) < 40, 5.0, 0)
    case = build_case(slide=GRANULAR | {"thickness_file": create_raster(thickness)})
    bed = case["terrain"]["file"].to_numpy()[0]
    depth = np.maximum(LEVEL - bed - includes_slide * thickness, 0) * (X < 600)
    model = create_model(case | {"initial": {"depth_file": create_raster(depth)}})
    assert model.problem.initial_depth[0, X == 405] == pytest.approx(35)


@pytest.mark.parametrize(
    ("slide", "message"),
    [
        (GRANULAR | {"outline": OUTLINE}, "outline needs volume"),
        (GRANULAR | {"outline": OUTLINE, "volume": 1, "yield_stress": 1}, "does not apply"),
        (GRANULAR | {"outline": OUTLINE, "volume": 1e9}, "thick, but only"),
        (GRANULAR | {"outline": OUTLINE, "volume": 1, "offset_x": -90}, "off the terrain"),
        (
            GRANULAR | {"outline": [[0, 0], [90, 90], [90, 0], [0, 90]], "volume": 1},
            "valid polygon",
        ),
        (GRANULAR | {"outline": [[1, 1], [9, 1], [9, 9]], "volume": 1}, "covers 1 cells"),
        (GRANULAR | {"thickness_file": create_raster(-3.0)}, "not its elevation"),
        ({"kind": "rigid", "outline": OUTLINE, "volume": 1}, "path_file, path"),
    ],
)
def test_invalid_slide_is_refused(slide, message):
    with pytest.raises(InputError, match=message):
        create_model(build_case(slide=slide))


def test_level_on_both_sides_of_a_dam_is_refused():
    with pytest.raises(InputError, match="fills both sides"):
        create_model(build_case(crest_level=90))


def test_trigger_without_a_dam_is_refused():
    with pytest.raises(InputError, match="crosses no"):
        create_model(build_case(dam=[], breach=[BREACH | {"bottom_level": 50, "trigger_depth": 1}]))


@pytest.mark.parametrize(
    ("location", "width"),
    [({"x": 700, "y": 100, "width": 50}, 50), ({"line": [[700, 20], [700, 100]]}, 80)],
)
def test_flume_hydrograph_is_multiplied_by_a_width(location, width):
    columns = json.loads(FLUME_COLUMNS_FILE.read_text())["series.csv"]
    series = dict.fromkeys(columns, 0) | {"time_s": [0, 1, 2, 3], "discharge_m2_s": [0, 4, -1, 2]}
    inflow = {"file": pd.DataFrame(series).assign(data="simulated")} | location
    hydrograph = create_model(build_case(inflow=[inflow])).inputs.inflow_series[0]
    assert hydrograph.integrate(0, 60) == pytest.approx(4 * width, rel=1e-5)


def test_hydrograph_per_metre_needs_a_width():
    table = pd.DataFrame({"time_s": [0, 1], "discharge_m2_s": [0, 4]})
    with pytest.raises(InputError, match="per metre of crest"):
        create_model(build_case(inflow=[{"file": table, "x": 700, "y": 100}]))


def test_breaking_runup_matches_synolakis1987():
    # Measured R/d = 0.527 for H/d = 0.283 in 0.196 m of water.
    summary = run_inundation(build_beach_case(0.283, 0.196, 19.85, 5, 0.01), threads=1).summary
    assert summary["runup"]["max_runup_m"] / 0.196 == pytest.approx(0.527, rel=0.12)


def test_overtopping_of_a_wall_matches_the_flume():
    # The SPH flume gives V/h² = 0.382. Treating the overfall as a bore gives 16 % less.
    result = run_inundation(build_dike_case(0.3, np.sqrt(0.225), 7, (90, 0.1, 0.4), 10), threads=1)
    assert get_unit_volume(result) == pytest.approx(0.382, rel=0.1)


def test_result_plots_runup_and_converts_the_slide(result):
    heights = draw_plot(result.plot_runup).lines[0].get_ydata()
    assert np.nanmax(heights) == pytest.approx(result.summary["runup"]["max_runup_m"], rel=1e-3)
    assert draw_plot(result.plot_map).get_title().startswith("Maximum level")
    assert result.to_xarray().slide_thickness.dims == ("time", "y", "x")
