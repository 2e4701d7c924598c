"""Inputs that contradict each other give a refusal or a flag, never a confident wrong map."""

from dataclasses import replace

import numpy as np
import pytest

from crestline.core.errors import InputError
from crestline.flood_surrogate.fitting import fit_surrogate
from crestline.flood_surrogate.prediction import predict_flood
from tests.support.reservoir_valley import build_valley_site, simulate_beach_storms

BASE_FLOW = 10.0
CATCHMENT_AREA = 3.6e7


def split_inputs(model, storm, hour):
    """Return the readings, and the past and future forcing."""
    depth = storm.read_depth()
    readings = depth.reshape(len(depth), -1)[: hour + 1, model.site.gauge_cells].astype(float)
    return readings, *np.split(storm.forcing, [6 * hour + 1])


def split_at_peak(model, storm):
    return split_inputs(model, storm, 12 + int(storm.read_depth()[12:].sum(axis=(1, 2)).argmax()))


@pytest.fixture(scope="module")
def river_storms(valley_storms):
    """The valley's storms, with the rain expressed as a discharge above a base flow."""
    return [replace(s, forcing=BASE_FLOW + CATCHMENT_AREA * s.forcing) for s in valley_storms]


@pytest.fixture(scope="module")
def river_model(river_storms):
    return fit_surrogate(replace(build_valley_site(), kind="river"), river_storms)


def test_predict_flood_refuses_noisy_dry_gauges_in_heavy_rain(valley_model):
    readings = np.random.default_rng(0).normal(0, 0.005, (13, 5)) + 0.02
    with pytest.raises(InputError, match="gauges contradict the rain"):
        predict_flood(valley_model, readings, np.full(72, 8 / 3.6e6))


def test_predict_flood_refuses_gauges_that_all_drop_to_zero(valley_model, valley_storms):
    readings, _, _ = split_at_peak(valley_model, valley_storms[0])
    readings[-1] = 0
    with pytest.raises(InputError, match=r"pond is inconsistent: its depth fell from .* to 0\.00"):
        predict_flood(valley_model, readings)


@pytest.mark.parametrize("offset", [0.3, 0.5, 1.0])
def test_predict_flood_refuses_two_gauges_that_disagree(valley_model, valley_storms, offset):
    readings, _, _ = split_at_peak(valley_model, valley_storms[0])
    readings[:, [0, 1, 4]] = np.nan
    readings[-1, 2] += offset
    with pytest.raises(InputError, match="Too few gauges are usable: 0 of 5"):
        predict_flood(valley_model, readings)


def test_predict_flood_flags_and_bounds_an_inflow_in_the_wrong_unit(river_model, river_storms):
    readings, past, future = split_at_peak(river_model, river_storms[0])
    forecast = predict_flood(river_model, readings, past / 35.3, future / 35.3)
    assert "The inflow falls to" in forecast.domain_warnings[0]
    assert forecast.compute_depth().max() < 2 * readings.max()


def test_compute_states_stays_bounded_for_an_implausible_state(river_model):
    state = np.r_[river_model.records.scores.max(axis=0), 1000.0]
    states = river_model.dynamics.compute_states(state[None], np.full((1, 24, 6), BASE_FLOW))
    assert np.abs(states).max() < 100 * np.abs(states[:, 0]).max()


def test_list_state_warnings_flags_a_flood_beyond_training(river_model):
    checker, scores = river_model.domain_checker, river_model.records.scores
    assert checker.list_state_warnings(scores) == ()
    assert "2 times the most in training" in checker.list_state_warnings(2 * scores)[0]


def test_predict_flood_refuses_a_boundary_level_below_the_gauge(beach_model):
    readings, past, future = split_inputs(beach_model, simulate_beach_storms(1, seed=1)[0], 14)
    assert predict_flood(beach_model, readings, past, future).is_in_domain
    with pytest.raises(InputError, match="could be too dry"):
        predict_flood(beach_model, readings, past - 1, future - 1)


def test_predict_flood_warns_of_a_boundary_level_above_the_gauge(beach_model):
    readings, past, future = split_inputs(beach_model, simulate_beach_storms(1, seed=1)[0], 14)
    forecast = predict_flood(beach_model, readings, past + 0.4, future + 0.4)
    assert forecast.excluded_gauges or not forecast.is_in_domain
