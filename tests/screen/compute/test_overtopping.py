from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crestline.screen.compute.hazard.model_chain import ModelChain
from crestline.screen.compute.surrogates.overtopping import (
    compute_overtopping_volume,
    predict_overtopping_flow,
)
from crestline.screen.data import load_overtopping_model
from crestline.screen.settings.document import UncertaintySettings
from validation.metrics import compute_r2
from validation.screen.overtopping_model.__main__ import add_predictions
from validation.screen.overtopping_model.runs import read_campaign_runs


def test_volume_matches_held_out_simulations():
    runs = add_predictions(read_campaign_runs().query("use == 'test'"))
    inside, outside = (runs[runs.overtopping_is_upper_bound == kind] for kind in (False, True))
    assert len(inside) > 40 and compute_r2(inside.overtopping_m3_per_m, inside.predicted) > 0.95
    assert (outside.predicted > outside.overtopping_m3_per_m).all()


@given(
    height=st.floats(0.01, 1),
    length=st.floats(3, 60),
    slope=st.floats(5, 90),
    width=st.floats(0, 3),
    errors=st.tuples(st.floats(-4, 4), st.floats(-4, 4)),
)
def test_volume_is_positive_bounded_and_decreases_with_freeboard(
    height, length, slope, width, errors
):
    freeboards = np.r_[np.linspace(0, 0.999, 60), 1, 1.5]
    case = {
        **dict.fromkeys(["amplitude_m", "relative_amplitude"], height),
        **dict.fromkeys(["wavelength_m", "relative_wavelength"], length),
        **dict.fromkeys(["net_freeboard_m", "freeboard_m"], freeboards),
        **dict.fromkeys(["runup_m", "toe_depth_m", "crest_length_m", "lake_area_m2"], 1.0),
        **{"slope_deg": slope, "crest_width_m": width, "lake_rise_m": 0.0},
    }
    sampled = dict(
        zip(("error.flume_runup", "error.overtopping"), map(np.array, errors), strict=True)
    )
    values = SimpleNamespace(**{name: np.array(value) for name, value in case.items()})
    chain = ModelChain("both", UncertaintySettings(), load_overtopping_model)
    volumes = compute_overtopping_volume(
        values, values, values.runup_m, chain, sampled
    ).overtopping_m3_per_m
    assert (volumes[:-2] > 0).all() and not volumes[-2:].any()
    assert volumes.max() <= height * length / np.pi and (np.diff(volumes) <= 1e-12).all()


def test_volume_outside_campaign_is_flagged_upper_bound(screen_scenario, tmp_path):
    nominal = screen_scenario(dam={"slope_deg": 11}, out=tmp_path).nominal
    assert nominal["overtopping_is_upper_bound"] and np.isnan(nominal["peak_discharge_m2_s"])
    period_times_celerity = 27.36685 * np.sqrt(9.81 * (40 + 6.929756))
    assert nominal["overtopping_m3_per_m"] == pytest.approx(
        6.929756 * period_times_celerity / np.pi
    )
    assert "outside the simulated range of β" in (tmp_path / "report.html").read_text("utf-8")


def test_lake_rise_above_crest_spills(screen_scenario):
    nominal = screen_scenario(reservoir={"area": 5000}).nominal
    assert nominal["lake_spill_m3"] == pytest.approx(50_000 - 8 * 5000)
    assert nominal["overtopping_is_upper_bound"]


def test_duration_is_base_of_triangular_hydrograph():
    run = next(
        add_predictions(read_campaign_runs().query("share > 0.2 and use == 'test'")).itertuples()
    )
    flow = predict_overtopping_flow(run, run, run, load_overtopping_model)
    area = flow["overtopping_duration_s"] * flow["peak_discharge_m2_s"] / 2
    assert area == pytest.approx(run.overtopping_m3_per_m)
    assert flow["overtopping_duration_s_lower"] < flow["overtopping_duration_s_upper"]
