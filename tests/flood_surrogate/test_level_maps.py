"""The reference floods a beach with a level surface that lags the boundary by 20 minutes."""

import numpy as np
import pytest

from crestline.core.errors import InputError
from crestline.flood_surrogate.evaluation import evaluate_surrogate
from crestline.flood_surrogate.level_maps import LevelMapper
from crestline.flood_surrogate.prediction import predict_flood
from tests.support.reservoir_valley import simulate_beach_storms

CELLS = np.arange(41)


def map_storm(mapper, storm):
    levels = storm.forcing[::3]
    return mapper.map_levels(1800 * np.arange(len(levels)), levels, levels + 0.1)


def test_map_levels_learns_the_lag_that_the_bathtub_lacks(beach_model):
    [storm] = simulate_beach_storms(1, seed=5, scale=2)
    mappers = (
        LevelMapper.from_model(beach_model, CELLS),
        LevelMapper.from_bathtub(beach_model.site.bathtub, CELLS),
    )
    learned, plain = (
        np.linalg.norm(map_storm(mapper, storm).compute_depth()[::2] - storm.read_depth()[:, 0])
        for mapper in mappers
    )
    assert learned < plain / 3


def test_map_levels_falls_back_on_the_bathtub_far_beyond_training(beach_model):
    maps = LevelMapper.from_model(beach_model, CELLS).map_levels([0, 3600], [6, 6], [6, 6.5])
    assert not maps.is_in_domain.any()
    np.testing.assert_allclose(maps.compute_peak_depth(), 6 - beach_model.site.bed[0], atol=1e-5)
    assert (maps.compute_peak_depth(upper=True) >= 6.5 - beach_model.site.bed[0] - 1e-5).all()


def test_map_levels_refuses_a_missing_level(beach_model):
    with pytest.raises(ValueError, match="finite"):
        LevelMapper.from_model(beach_model, CELLS).map_levels([0], [np.nan], [1])


def test_level_mapper_refuses_a_rainfall_model(valley_model):
    with pytest.raises(InputError, match="driven by rain"):
        LevelMapper.from_model(valley_model, CELLS)


@pytest.mark.parametrize("has_gauge", [True, False])
def test_predict_flood_maps_a_coast_from_the_gauge_or_from_the_level(beach_model, has_gauge):
    [storm] = simulate_beach_storms(1, seed=5, scale=2)
    depth = storm.read_depth()
    readings = depth[:14, 1, :1] if has_gauge else np.full((1, 1), np.nan)
    forecast = predict_flood(beach_model, readings, None if has_gauge else storm.forcing[:79])
    np.testing.assert_allclose(forecast.compute_depth()[0], depth[13], atol=0.08)


def test_interval_covers_held_out_storm_tides_without_the_future_level(beach_model):
    # The nominal coverage is 90 %; four storm tides sample it to about 10 points.
    storms = simulate_beach_storms(4, seed=1)
    coverage = evaluate_surrogate(beach_model, storms).scores["unknown future forcing"].coverage
    assert np.nanmean(coverage) >= 0.8
