"""The files that `screen` writes on a terrain, through `inundation` to `study`."""

import re

import numpy as np
import pandas as pd
import pytest

from crestline.inundation import run_ensemble, run_inundation
from crestline.inundation.readers.case import open_case, read_inputs
from crestline.inundation.report import ensemble as ensemble_report
from crestline.screen import run_screen
from crestline.study import run_study
from tests.support.valley import LEVEL, build_valley_scenario, write_bed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def screened_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("valley")
    slide = {"volume": {"low": 1e5, "high": 3e5}}
    scenario = build_valley_scenario(write_bed(directory / "bed.tif"), slide, {"freeboard": 1})
    return directory, run_screen(scenario, samples=100, out=directory / "screen")


def test_hydrograph_is_inflow_with_screened_volume(screened_directory):
    directory, screening = screened_directory
    inflow = {"file": str(directory / "screen/hydrograph.csv"), "x": 2200, "y": 2200}
    terrain = {"file": str(directory / "bed.tif"), "manning": 0.03}
    case = open_case({"duration": 600, "terrain": terrain, "inflow": [inflow]})
    (series,) = read_inputs(case, case.terrain.grid).inflow_series
    volume = np.trapezoid(series.values, series.times)
    assert volume == pytest.approx(screening.nominal["overtopping_m3"])


def test_written_case_has_screened_slide_and_pool(screened_directory):
    case = open_case(screened_directory[0] / "screen/inundation-case/case.toml")
    settings = read_inputs(case, case.terrain.grid).settings
    assert settings.initial.level == LEVEL
    assert settings.slide.friction_angle_deg == pytest.approx(15)
    assert np.mean(settings.slide.outline, axis=0) == pytest.approx([1200, 400])
    assert settings.dam[0].crest_level == LEVEL + 1
    assert np.array(settings.dam[0].line) == pytest.approx(
        np.array([[2300, 2004], [2100, 2004]]), abs=15
    )


def test_written_case_runs_unedited(screened_directory):
    result = run_inundation(screened_directory[0] / "screen/inundation-case/case.toml", threads=1)
    assert abs(result.summary["mass_balance_error"]) < 1e-5
    assert result.gauges["dam_level_m"].max() > LEVEL + 0.5
    assert "dam_discharge_m3_s" in result.overtopping


def test_written_case_gives_an_ensemble_and_a_predictor(screened_directory, monkeypatch):
    monkeypatch.setattr(ensemble_report, "render_ensemble_report", lambda *_: {})
    directory = screened_directory[0]
    text = (directory / "screen/inundation-case/case.toml").read_text()
    case = directory / "screen/inundation-case/short.toml"
    case.write_text(re.sub(r"duration = \d+", "duration = 45", text))
    table = run_ensemble(case, out=directory / "ensemble", members=12, jobs=1).table
    assert table.slide_volume_m3.between(1e5, 3e5).all()
    model = run_study(directory / "ensemble/table.csv", target="max_runup_m").predictor
    predicted = model.predict(pd.DataFrame({"slide_volume_m3": [1.5e5, 2e5, 2.5e5]}))
    assert predicted.prediction.is_monotonic_increasing
    assert predicted.in_domain[1]
    # The single run corrects its run-up by a factor, where the members scale their slides.
    expected = run_inundation(case, threads=1).summary["runup"]["max_runup_estimate_m"]
    assert predicted.prediction[1] == pytest.approx(expected, rel=0.25)
