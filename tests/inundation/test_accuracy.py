"""The warnings about resolution and boundaries, against the errors that theory gives."""

import re

import numpy as np
import pytest

from crestline.core.errors import InputError
from crestline.inundation.compute.accuracy import list_resolution_warnings
from crestline.inundation.compute.model_run import ModelRun
from tests.inundation.test_forcing import build_case, run_case, tabulate_levels
from tests.support.geodata import create_data_array
from validation.inundation.breach.__main__ import compute_discharge_coefficient, run_breach


def extract_number(result, pattern):
    return float(
        re.search(pattern.replace("#", r"([\d.]+)"), "\n".join(result.summary["warnings"]))[1]
    )


def run_river(bed, side, **initial):
    inflow_side = {"east": "west", "north": "south"}[side]
    boundaries = {inflow_side: {"kind": "inflow", "discharge": 40}, side: "open"}
    return run_case(bed, duration=4000, initial=initial, boundaries=boundaries)


RIVER_BED = np.tile(10 - 0.01 * np.arange(50), (2, 1))


@pytest.mark.parametrize(("side", "bed"), [("east", RIVER_BED), ("north", RIVER_BED.T[::-1])])
def test_river_leaves_a_shallow_level_pool_at_its_normal_depth(side, bed):
    result = run_river(bed, side, level=9.8)
    # Manning: (q·n/√S)^0.6. Holding the pool's level gives 0.88 m at the outlet.
    expected = (2 * 0.03 / np.sqrt(0.001)) ** 0.6
    axis = "x" if side == "east" else "y"
    outlet = result.depth[-1].sortby(axis).isel({axis: -1})
    assert float(outlet.mean()) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize(("side", "bed"), [("east", RIVER_BED), ("south", RIVER_BED.T)])
def test_rain_leaves_a_shallow_level_pool_at_its_normal_depth(side, bed):
    case = {"rain": {"rate": "1440 mm/h"}, "initial": {"level": 9.6}, "boundaries": {side: "open"}}
    result = run_case(bed, duration=3000, **case)
    # Manning for q = 0.2 m²/s. Rain steepens the surface, hence 10 %; the pool alone gives 0.19 m.
    expected = (0.2 * 0.03 / np.sqrt(0.001)) ** 0.6
    outlet = result.depth[-1].isel({"x" if side == "east" else "y": -1})
    assert float(outlet.mean()) == pytest.approx(expected, rel=0.1)


def test_run_resumes_with_the_river_outlet_that_a_reservoir_opened():
    bed = np.where(np.arange(50) == 10, 15, RIVER_BED)
    model = build_case(
        bed,
        duration=200,
        initial={"level": 9.6},
        reservoir=[{"x": 15, "y": 5, "level": 13}],
        breach=[
            {"line": [[85, 10], [125, 10]], "width": 20, "bottom_level": 9.9, "formation_time": 0}
        ],
        boundaries={"east": "open"},
    )
    run = ModelRun(model, 1)
    for time in (50, 100, 150):
        run.advance_to(time)
    resumed = ModelRun(model, 1, run.export_state())
    for continued in (run, resumed):
        continued.advance_to(200)
    assert "river's outlet" in resumed.model.inputs.notes[-1]
    np.testing.assert_array_equal(resumed.solver.get_depth(), run.solver.get_depth())


@pytest.mark.parametrize(("side", "bed"), [("east", RIVER_BED), ("north", RIVER_BED.T[::-1])])
def test_river_into_a_deep_level_pool_reports_its_depth_and_the_normal_depth(side, bed):
    result = run_river(bed, side, level=11.51)
    # Manning: (q·n/√S)^0.6.
    expected = (2 * 0.03 / np.sqrt(0.001)) ** 0.6
    assert extract_number(result, "normal depth is about #") == pytest.approx(expected, rel=0.03)
    # A simple wave into still water 2 m deep: q = 2h(√(gh) - √(2g)) at h = 2.39 m.
    assert extract_number(result, "up to # m deep") == pytest.approx(2.39, rel=0.05)


@pytest.mark.parametrize("initial", [{}, {"depth": 0.2}, {"level": 30}])
def test_free_outflow_and_a_deep_sea_give_no_outlet_warning(initial):
    assert run_river(RIVER_BED, "east", **initial).summary["warnings"] == []


def create_sine_boundary(kind, period, duration, amplitude=0.002):
    times = np.linspace(0, duration, 2001)
    levels = amplitude * np.sin(2 * np.pi * times / period)
    return {"west": {"kind": kind, "file": tabulate_levels(times, levels)}}


@pytest.mark.parametrize(("period", "is_flagged"), [(240, True), (1200, False)])
def test_fast_total_level_is_held_and_flagged(period, is_flagged):
    result = run_case(
        np.full((2, 40), -10),
        duration=3 * period,
        initial={"level": 0},
        boundaries=create_sine_boundary("tide", period, 3 * period, 0.5),
        gauge=[{"name": "side", "x": 5, "y": 5}],
    )
    assert result.summary["gauges"]["side"]["max_level_m"] == pytest.approx(0.5, rel=0.05)
    assert ["can resonate" in text for text in result.summary["warnings"]].count(True) == is_flagged


def test_wave_that_the_terrain_cells_would_damp_away_is_refused():
    # The wave is 100 m, or 10 cells, long, and crosses 20 wavelengths.
    case = {"initial": {"level": 0}, "boundaries": create_sine_boundary("wave", 32, 640)}
    with pytest.raises(InputError, match=r"10 cells long.*Set cell_size in \[terrain\] to 2.5 m"):
        run_case(np.full((2, 200), -1), duration=640, **case)


def test_overshoot_of_a_constant_level_is_measured():
    result = run_case(
        np.full((2, 40), -10),
        duration=300,
        initial={"level": 0},
        boundaries={"west": {"kind": "tide", "level": 1}},
    )
    expected = float(result.maps.max_level[0, 0]) - 1
    assert extract_number(result, "peaks # m above") == pytest.approx(expected, rel=0.06)


@pytest.mark.parametrize("dispersion", [False, True])
def test_under_resolved_wave_reports_its_loss_and_the_cell_size(dispersion):
    # 15 cells in a wavelength of 300 m. Without friction, theory keeps the height.
    period = 300 / np.sqrt(9.81 * 10)
    result = run_case(
        np.full((2, 150), -10),
        20,
        duration=20 * period,
        terrain={"manning": 0},
        initial={"level": 0},
        boundaries=create_sine_boundary("wave", period, 20 * period) | {"east": "open"},
        physics={"dispersion": dispersion},
        gauge=[{"name": "end", "x": 2950, "y": 5}],
    )
    loss = 100 * (1 - np.ptp(result.gauges.end_level_m.loc[17 * period :]) / 0.004)
    assert extract_number(result, "about # % of its height") == pytest.approx(loss, abs=7)
    assert extract_number(result, "to # m or less") == pytest.approx(300 / 40, rel=0.04)


@pytest.mark.parametrize(("cell_size", "warning_count"), [(2, 1), (1.6, 0)])
def test_wave_resolution_uses_airys_wavelength(cell_size, warning_count):
    # At 8 s in 10 m of water, Airy's wavelength is 70.9 m, and a long wave's 79.2 m.
    model = build_case(
        np.full((2, 200), -10),
        cell_size,
        initial={"level": 0},
        boundaries=create_sine_boundary("wave", 8, 100),
    )
    assert len(list_resolution_warnings(model)) == warning_count


@pytest.mark.parametrize(("width", "warning_count"), [(20, 1), (200, 0)])
def test_under_resolved_initial_hump_is_flagged(width, warning_count):
    hump = np.tile(np.exp(-(((np.arange(200) - 100) * 10 / width) ** 2)), (2, 1))
    initial = {"level_file": create_data_array(hump, 10, (0, 0))}
    model = build_case(np.full((2, 200), -10), initial=initial)
    assert len(list_resolution_warnings(model)) == warning_count


@pytest.mark.parametrize("cell_count", [2, 4, 6])
@pytest.mark.parametrize("geometry", [{}, {"offset": 0.5, "crest_level": 6}, {"skew": 0.5}])
def test_narrow_breach_passes_the_discharge_of_a_fine_grid(cell_count, geometry):
    # Critical flow, less 8 % for the contraction at the corners.
    result = run_breach(cell_count, **geometry)
    assert compute_discharge_coefficient(result) == pytest.approx(0.92, rel=0.1)
    assert ("Warning: Breach 1" in str(result)) == (cell_count < 4)


def test_run_without_refinement_says_that_grid_dependence_is_unmeasured():
    assert "cell size is unmeasured" in str(run_case(initial={"level": 1}))
