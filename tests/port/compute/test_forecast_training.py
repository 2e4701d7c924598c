"""Robust weights and interval calibration, on an hourly simulated port."""

import numpy as np
import pytest

from crestline.core.errors import InputError
from crestline.port.compute.forecast.high_waters import compute_observed_levels, predict_high_waters
from crestline.port.compute.forecast.ridge import RidgeTrainer
from crestline.port.compute.forecast.training import fit_forecaster
from crestline.port.compute.observations.gridded_gauge import FRESH
from crestline.port.compute.observations.records import LevelSeries, PortRecords
from crestline.port.compute.training import prepare_record, train_port_model
from crestline.port.settings import PortSettings
from tests.support.forecast_port import HOUR, SPLIT, ForecastPort

HOURS = np.arange(24 * 200)


def fit_levels(surge, horizon_hours):
    """Return the prepared record, the forecaster, its fold forecasters and the scored rows."""
    settings = PortSettings(
        name="Quay", latitude=52, flood_level=1.75, gauge={}, horizon_hours=horizon_hours
    )
    gauge = LevelSeries(SPLIT + HOUR * HOURS, ForecastPort.compute_tide(HOURS) + surge)
    record = prepare_record(settings, PortRecords(gauge, {}))
    rows = np.flatnonzero(record.conditions.gauge.staleness == FRESH)[:-horizon_hours]
    return record, *fit_forecaster(record.conditions, record.fold_starts), rows


def test_high_water_interval_has_nominal_coverage_at_each_lead():
    # The maximum of four independent errors has 0.70 of their standard deviation.
    surge = np.random.default_rng(0).normal(0, 0.1, len(HOURS) // 4).repeat(4)
    record, forecaster, fold_forecasters, rows = fit_levels(surge, 48)
    conditions, factors = record.conditions, forecaster.window_scale_factors
    assert len(factors) == 4 and min(factors[1:]) > 1.05
    rows = rows[conditions.grid.compute_times()[rows] < record.fold_starts[0]]
    forecast = predict_high_waters(fold_forecasters[0], conditions, rows)
    observed = compute_observed_levels(conditions.gauge, forecast.tide_time)
    low, high = forecast.levels.interval
    for half_day in range(4):
        is_selected = (forecast.levels.lead - 1) // (12 * HOUR) == half_day
        coverage = ((low <= observed) & (observed <= high))[is_selected].mean()
        assert coverage == pytest.approx(0.9, abs=0.06)


def test_solve_weighted_limits_influence_of_unpredictable_surges():
    surge = np.random.default_rng(1).normal(0, 0.03, len(HOURS))
    for start in (700, 1900, 3100, 4300):
        surge[start : start + 24] += 0.6 * np.hanning(24)
    record, forecaster, _, rows = fit_levels(surge, 12)
    conditions, design = record.conditions, forecaster.design
    trainer = RidgeTrainer(design, conditions, rows, record.fold_starts)
    targets, unweighted = trainer.compute_targets(rows), trainer.solve_unweighted(0)
    is_calm = abs(targets).max(axis=1) < 0.15
    features = design.build_features(conditions, rows, 0).T
    robust_error, squared_loss_error = (
        np.std((features @ trainer.solve_weighted(unweighted, rmse).weights - targets)[is_calm])
        for rmse in (0.04, 1e3)
    )
    assert robust_error < 0.95 * squared_loss_error


def test_train_port_model_refuses_tide_predictions(port):
    times = port.records.gauge.times[: 96 * 40]
    levels = 3.3 + 1.6 * np.cos(2 * np.pi * times / (12.4206012 * 3600))
    records = PortRecords(LevelSeries(times, levels.round(3)))
    with pytest.raises(InputError, match="seem to be tide predictions"):
        train_port_model(port.build_settings(flood_level=4.8, upstream=[]), records)
