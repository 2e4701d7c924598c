from dataclasses import replace

import numpy as np
import pytest

from crestline.flood_surrogate.prediction import predict_flood
from crestline.flood_surrogate.routing.fitting import compute_gradients
from crestline.flood_surrogate.routing.inference import mask_constant_runs
from crestline.flood_surrogate.routing.network import FACTOR_COUNT, DepthTables, StorageNetwork
from crestline.flood_surrogate.routing.residuals import fit_residual_regression
from crestline.flood_surrogate.site import HISTORY_HOURS, SAMPLES_PER_HOUR
from tests.support.reservoir_valley import POND_DEPTH, SHAPE

# Node 0 collects rain on 100 cells, and feeds a pond (1) and an outlet (2); the pond feeds it too.
NETWORK = StorageNetwork(
    np.array([[0, 1, 0.5, 1], [2, 0.5, 0.2, 0.5], [0, 2, 1, 0]], np.float32),
    np.array([100.0, 0, 0]),
    np.zeros((3, 2)),
    np.zeros(3, np.float32),
    np.array([0, 2, 3, 3]),
    np.array([1, 2, 2]),
    np.array([0.25, 0.75, 1], np.float32),
)
FACTORS = np.zeros((1, FACTOR_COUNT))


def test_compute_volumes_reaches_the_exact_steady_state():
    # 40 mm/h on 100 cells is Q = 4, and V = capacity + a √Q + b Q.
    rain = np.full((1, 60, 6), 0.04 / 3600)
    volumes = NETWORK.compute_volumes(NETWORK.initial_volumes, FACTORS, rain)
    np.testing.assert_allclose(volumes[0, -1], [4, 2.7, 8], rtol=1e-4)


def test_compute_volumes_applies_each_roughness_exponent():
    # A roughness factor of 16 and exponents of 1, 0.5 and 0 give n = 16, 4 and 1.
    factors = np.log(16) * np.eye(1, FACTOR_COUNT)
    rain = np.full((1, 200, 6), 0.04 / 3600)
    volumes = NETWORK.compute_volumes(NETWORK.initial_volumes, factors, rain)
    np.testing.assert_allclose(volumes[0, -1], [40, 3.8, 8], rtol=1e-4)


def test_compute_gradients_matches_finite_differences():
    factors = 0.8 * np.eye(1, FACTOR_COUNT)
    rain = np.random.default_rng(0).uniform(0, 0.08 / 3600, (1, 10, 6))

    def compute_slope(name, index):
        losses = []
        for step in (-0.01, 0.01):
            values = getattr(NETWORK, name).copy()
            values[index] += step
            network = replace(NETWORK, **{name: values})
            losses.append(
                np.square(network.compute_volumes(network.initial_volumes, factors, rain)).sum() / 2
            )
        return (losses[1] - losses[0]) / 0.02

    nodes, edges = compute_gradients(
        NETWORK, factors, rain, np.zeros((10, 3, 1)), np.ones((10, 3, 1))
    )
    expected = [compute_slope("coefficients", (1, column)) for column in range(4)]
    np.testing.assert_allclose(nodes[:4, 1], expected, rtol=0.02, atol=0.02)
    assert edges[0] == pytest.approx(compute_slope("edge_fractions", 0), rel=0.02)


def test_fit_network_recovers_the_planted_pond_and_catchment(valley_model):
    network = valley_model.routed.tracker.network
    assert network.coefficients[valley_model.routed.tracker.gauge_nodes[1], 0] == pytest.approx(
        POND_DEPTH, rel=0.2
    )
    assert network.areas.sum() == pytest.approx(np.prod(SHAPE), rel=0.2)


def test_mask_constant_runs_masks_a_stuck_gauge_unless_most_are_constant():
    readings = np.arange(24.0).reshape(8, 3)
    readings[3:, 0] = 0
    expected = readings.copy()
    expected[3:, 0] = np.nan
    np.testing.assert_array_equal(mask_constant_runs(readings), expected)
    readings[:, 1] = 0
    np.testing.assert_array_equal(mask_constant_runs(readings), readings)


def test_fit_residual_regression_learns_backwater_from_another_node():
    knots = np.tile(np.float32([0, 1]), (3, 1))
    volumes = np.random.default_rng(0).uniform(0, 1, (200, 3)).astype(np.float32)
    backwater = np.sqrt(volumes[:, 2:], dtype=float)
    regression, _, held_out_scores = fit_residual_regression(
        DepthTables(knots, knots, np.arange(3)), volumes, backwater, np.arange(200) % 4
    )
    np.testing.assert_allclose(held_out_scores, backwater, atol=0.02)
    # Beyond the training range, the correction is held.
    assert regression.compute_scores(np.float32([[0.5, 0.5, 100]])) == pytest.approx(1, abs=0.02)


def test_predict_flood_routes_a_record_that_starts_during_a_storm(valley_model, valley_storms):
    errors, norms = [], []
    for storm in valley_storms:
        depth = storm.read_checked_depth(valley_model.site)
        hour = int(depth[:-HISTORY_HOURS].sum(axis=1).argmax()) + HISTORY_HOURS
        readings = depth[hour - HISTORY_HOURS : hour + 1, valley_model.site.gauge_cells]
        rain = storm.forcing[: hour * SAMPLES_PER_HOUR + 1][-HISTORY_HOURS * SAMPLES_PER_HOUR :]
        forecast = predict_flood(valley_model, readings, rain, horizon_hours=0)
        assert any("before the last 12 h is unknown" in note for note in forecast.notes)
        errors.append(np.linalg.norm(forecast.compute_depth().ravel() - depth[hour]))
        norms.append(np.linalg.norm(depth[hour]))
    assert np.linalg.norm(errors) < 0.04 * np.linalg.norm(norms)
