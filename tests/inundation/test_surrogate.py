"""`inundation train` and `inundation predict`, against runs of the simulator."""

import json
import shutil
import tomllib

import numpy as np
import pandas as pd
import pytest
import rasterio
import xarray as xr
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from crestline.core.errors import InputError
from crestline.inundation import predict_inundation, run_inundation, train_surrogate
from crestline.inundation.report.site_view import SiteView
from crestline.inundation.workflow import storms, training
from tests.support.displays import assert_result_displays, draw_plot
from tests.support.surrogate_cases import write_catchment_case, write_coast_case

NOTICE = "Simulated data: not measurements."
RAIN = pd.DataFrame({"time [h]": range(40), "rain [mm/h]": 0.0})
RAIN.loc[6:9, "rain [mm/h]"], RAIN.loc[18:21, "rain [mm/h]"] = [3, 7, 5, 2], [2, 6, 4, 1]
NOW = 12 * 3600


def train_without_figures(case, out):
    """Train; tests/cli/test_outputs.py renders the report."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "render_training_report", lambda *_: {})
        return train_surrogate(case, out=out, storms=8, jobs=1)


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("surrogate")


@pytest.fixture(scope="module")
def trained(directory):
    return train_without_figures(write_catchment_case(directory), directory / "model")


@pytest.fixture(scope="module")
def simulation(directory, trained):
    """A storm that is not in the record."""
    case = tomllib.loads((directory / "catchment.toml").read_text())
    case["terrain"]["file"] = directory / "valley.tif"
    return run_inundation(case | {"rain": {"file": RAIN}, "output_interval": 3600}, threads=1)


def compute_relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def test_training_beats_the_baselines_on_held_out_storms(trained):
    errors = trained.to_frame().relative_l2_error
    assert errors["surrogate", 0] < 0.5 * errors["mean map", 0]
    assert errors["surrogate", 12] < 0.5 * errors["persistence", 12]
    assert trained.summary["held_out_storm_count"] == 2


def test_training_displays_its_scope_and_plots(trained):
    assert_result_displays(trained, "against the simulator", "not comparable", notice=NOTICE)
    draw_plot(trained.plot_errors, notice=NOTICE)
    draw_plot(trained.plot_map, "gauge_sites", notice=NOTICE)


def test_interrupted_training_simulates_only_the_missing_storm(trained, directory, monkeypatch):
    out = shutil.copytree(directory / "model", directory / "resumed")
    next((out / "cases").glob("*.json")).unlink()
    calls, simulate = [], storms._simulate_storm
    monkeypatch.setattr(storms, "_simulate_storm", lambda case: calls.append(1) or simulate(case))
    monkeypatch.setattr(training, "fit_and_validate", lambda *_: trained._results.surrogate)
    resumed = train_without_figures(directory / "catchment.toml", out)
    assert len(calls) == 1
    assert resumed.summary["reused_storm_count"] == 7


def test_forecast_files_match_the_simulator(trained, simulation, directory, tmp_path):
    simulation.gauges.loc[:NOW].to_csv(tmp_path / "gauges.csv")
    RAIN.to_csv(tmp_path / "rain.csv", index=False)
    forecast = predict_inundation(
        directory / "model" / "model.crest",
        tmp_path / "gauges.csv",
        rain=tmp_path / "rain.csv",
        out=tmp_path / "out",
    )
    maps, expected = xr.load_dataset(tmp_path / "out" / "depth.nc"), simulation.depth.values[12:]
    assert maps.depth.dims == ("lead_hours", "y", "x")
    assert maps.lead_hours.values.tolist() == list(range(25))
    # Eight storms of a single design storm; a shift of one hour would exceed these limits.
    assert compute_relative_error(maps.depth.values[0], expected[0]) < 0.1
    assert compute_relative_error(maps.depth.values, expected) < 0.15
    assert ((maps.lower >= 0) & (maps.lower <= maps.depth) & (maps.depth <= maps.upper)).all()
    assert maps.attrs["in_domain"] == 1
    xr.testing.assert_allclose(maps, forecast.to_xarray())
    with rasterio.open(tmp_path / "out" / "max_depth_upper.tif") as raster:
        assert np.array_equal(raster.read(1), maps.upper.max("lead_hours"))
    assert json.loads((tmp_path / "out" / "summary.json").read_bytes()) == forecast.summary
    assert forecast.to_frame().share.sum() == pytest.approx(1)


def test_rain_that_stops_short_is_unknown_and_not_zero(trained, simulation):
    def predict_last_upper_bound(rain):
        forecast = predict_inundation(trained.model, simulation.gauges.loc[:NOW], rain=rain)
        return forecast.summary["unknown_future_hours"], forecast.to_xarray().upper[-1].sum()

    unknown_hours, short_upper = predict_last_upper_bound(RAIN[:16])
    dry_rain = RAIN.copy()
    dry_rain.loc[16:, "rain [mm/h]"] = 0
    _, dry_upper = predict_last_upper_bound(dry_rain)
    assert unknown_hours == 20
    assert short_upper > 1.5 * dry_upper


@pytest.mark.parametrize(("depth", "status"), [(0.0, "stuck"), (np.nan, "missing")])
def test_faulty_gauge_is_left_out_by_name(trained, simulation, depth, status):
    gauges = simulation.gauges.loc[: 2 * NOW].filter(like="depth").assign(middle_depth_m=depth)
    forecast = predict_inundation(trained.model, gauges, rain=RAIN)
    assert forecast.summary["excluded_gauges"] == ["middle"]
    assert_result_displays(forecast, f"left out: {status}", "Gauge left out: middle", notice=NOTICE)
    draw_plot(forecast.plot_gauge, "middle", notice=NOTICE)


def test_rain_beyond_the_training_range_is_flagged(trained, simulation):
    rain = RAIN.copy()
    rain.loc[20, "rain [mm/h]"] = 36  # twice the training peak
    forecast = predict_inundation(trained.model, simulation.gauges.loc[:NOW], rain=rain)
    assert not forecast.summary["in_domain"]
    assert "Warning: Outside the training range" in str(forecast)


def test_forcing_of_another_kind_and_too_few_storms_are_refused(trained, simulation, tmp_path):
    with pytest.raises(InputError, match="cannot use level"):
        predict_inundation(trained.model, simulation.gauges, level=RAIN)
    with pytest.raises(InputError, match="storms must be 8 to 200, got 3"):
        train_surrogate("case.toml", out=tmp_path, storms=3)


def test_coastal_model_maps_a_known_boundary_level_without_gauges(tmp_path):
    model = train_without_figures(case := write_coast_case(tmp_path), tmp_path / "model").model
    expected = run_inundation(case, threads=1).depth.sel(time=3600 * np.arange(6, 25)).values
    now = pd.DataFrame({"time [h]": [6]})
    depth = predict_inundation(model, now, level=tmp_path / "tide.csv").to_xarray().depth
    assert model.site.vertical_datum == "ODN"
    assert np.sqrt(np.mean((depth.values[:19] - expected) ** 2)) < 0.05


def test_colour_bar_of_small_errors_has_no_common_factor(trained):
    view = SiteView(trained.model)
    colours = ScalarMappable(Normalize(0, 0.0005))
    figure = view.create_figure(np.zeros((5, 8, 3)), colours, "RMSE of depth [m]")
    figure.draw_without_rendering()
    assert "0.0004" in [label.get_text() for label in figure.axes[-1].get_yticklabels()]
