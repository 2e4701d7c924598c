"""Irregular-wave recordings become a study table, a model and a crest height."""

import pytest
from scipy.optimize import brentq

from crestline.flume import measure_spectrum
from crestline.study import design_crest, run_study
from tests.support.sea_states import compute_dike_discharge, write_overtopping_campaign


@pytest.mark.filterwarnings("ignore:The model has no input for cot_slope")
def test_crest_height_from_recordings_follows_the_planted_law(tmp_path):
    write_overtopping_campaign(tmp_path, 16, duration=100)
    options = {"log": tmp_path / "runs.csv", "positions": "0,0.3,0.75", "tray_width": 0.2}
    measure_spectrum(tmp_path / "tests", out=tmp_path / "table.csv", **options)
    study = run_study(tmp_path / "table.csv", target="mean_discharge_m2_s", scale_by="hm0_m")
    inputs = [column.name for column in study.predictor.preprocessing.inputs.values()]
    assert "tm10_total_s" in inputs
    assert "tm10_s" not in inputs
    design = design_crest(
        study.predictor, discharge="10 l/s/m", wave_height=2, period=7, cot_slope=2, depth=10
    )
    expected = brentq(lambda freeboard: compute_dike_discharge(2, freeboard) - 0.01, 1, 10)
    # With the reflected waves included, Hm0 would be 12 % too high, and the freeboard 10 % too low.
    assert design.model.freeboard == pytest.approx(expected, rel=0.04)
