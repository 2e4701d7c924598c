"""Expected depths come from the reference models in tests/support/reservoir_valley.py."""

import numpy as np
import pytest

from crestline.core.errors import InputError
from crestline.flood_surrogate.evaluation import evaluate_surrogate
from crestline.flood_surrogate.fitting import fit_surrogate
from crestline.flood_surrogate.gauge_placement import rank_gauge_sites
from crestline.flood_surrogate.prediction import predict_flood
from tests.support.reservoir_valley import simulate_valley_storms


def split_storm(model, storm, hour=None):
    """Return the readings, past and future forcing, and the true maps; at the peak by default."""
    depth = storm.read_depth()
    hour = hour or 12 + int(depth[12:35].sum(axis=(1, 2)).argmax())
    readings = depth.reshape(len(depth), -1)[: hour + 1, model.site.gauge_cells].astype(float)
    return readings, *np.split(storm.forcing, [6 * hour + 1]), depth[hour : hour + 25]


def compute_error(forecast, actual):
    return np.linalg.norm(forecast.compute_depth(slice(len(actual))) - actual) / np.linalg.norm(
        actual
    )


def compute_width(forecast, lead):
    lower, upper = forecast.compute_interval(slice(lead, lead + 1))
    return (upper - lower).sum()


def test_evaluate_surrogate_beats_the_baselines_with_calibrated_intervals(
    valley_model, valley_storms
):
    evaluation = evaluate_surrogate(valley_model, valley_storms[:2])
    errors = {name: each.relative_error[6] for name, each in evaluation.scores.items()}
    assert errors["surrogate"] < 0.06
    assert min(errors["persistence"], errors["mean map"], errors["without terrain"]) > 0.25
    assert errors["unknown future forcing"] > 2 * errors["surrogate"]
    assert 0.75 < evaluation.scores["surrogate"].coverage.mean() < 0.99
    # Two storms give only about ten independent outcomes of the future rain.
    assert 0.65 < evaluation.scores["unknown future forcing"].coverage.mean() < 0.99
    # The gauge on the rim is truly dry throughout.
    assert evaluation.false_fault_rate == 0


def test_predict_flood_orders_its_maps(valley_model, valley_storms):
    readings, past, _, _ = split_storm(valley_model, valley_storms[0])
    forecast = predict_flood(valley_model, readings, past)
    (lower, upper), depth = forecast.compute_interval(), forecast.compute_depth()
    assert ((lower >= 0) & (lower <= depth) & (depth <= upper)).all()
    probability = forecast.compute_probability(0.1)
    assert (probability[lower > 0.1] > 0.95).all()
    assert (probability[upper < 0.1] < 0.05).all()


def test_predict_flood_does_not_take_unknown_rain_as_zero(valley_model, valley_storms):
    readings, past, _, _ = split_storm(valley_model, valley_storms[0], 12)
    dry, partial, unknown = (
        predict_flood(valley_model, readings, past, np.zeros(6 * hours)) for hours in (24, 6, 0)
    )
    assert partial.unknown_future_hours == 18
    assert compute_width(partial, 6) == pytest.approx(compute_width(dry, 6), rel=1e-3)
    assert compute_width(unknown, 6) > 2 * compute_width(dry, 6)
    assert compute_width(partial, 18) > 2 * compute_width(dry, 18)
    assert unknown.compute_depth()[18].sum() > 1.2 * dry.compute_depth()[18].sum()


@pytest.mark.parametrize(
    ("kind", "hours", "change_reading"),
    [
        ("missing", slice(None), lambda depth: depth * np.nan),
        ("stuck", slice(None), lambda depth: depth * 0),
        ("stuck", slice(None), lambda depth: depth * 0 + 0.9),
        ("inconsistent", slice(None), lambda depth: depth + 0.5),
        ("inconsistent", slice(-1, None), lambda depth: depth * 100),
    ],
)
def test_predict_flood_excludes_a_faulty_gauge(
    valley_model, valley_storms, kind, hours, change_reading
):
    readings, past, future, actual = split_storm(valley_model, valley_storms[0])
    readings[hours, 2] = change_reading(readings[hours, 2])
    forecast = predict_flood(valley_model, readings, past, future)
    assert [(fault.name, fault.kind) for fault in forecast.excluded_gauges] == [("middle", kind)]
    assert compute_error(forecast, actual[:1]) < 0.06


def test_predict_flood_leaves_out_past_rain_that_contradicts_the_gauges(
    valley_model, valley_storms
):
    readings, past, future, actual = split_storm(valley_model, valley_storms[0])
    forecast = predict_flood(valley_model, readings, 0 * past, future)
    assert "does not explain" in forecast.domain_warnings[-1]
    assert compute_error(forecast, actual[:1]) < 0.06


def test_predict_flood_accepts_dry_gauges_in_dry_weather(valley_model):
    forecast = predict_flood(valley_model, np.zeros((13, 5)), np.zeros(72), np.zeros(144))
    assert forecast.excluded_gauges == ()
    assert forecast.compute_depth().max() < 0.05


def test_predict_flood_refuses_dry_gauges_in_heavy_rain(valley_model):
    with pytest.raises(InputError, match=r"Too few gauges are usable.*lower is stuck"):
        predict_flood(valley_model, np.zeros((13, 5)), np.full(72, 8 / 3.6e6))


def test_predict_flood_widens_the_interval_for_one_reading_without_rain(
    valley_model, valley_storms
):
    readings, past, future, actual = split_storm(valley_model, valley_storms[0])
    forecast = predict_flood(valley_model, readings[-1:], None, future)
    assert compute_error(forecast, actual[:1]) < 0.15
    assert compute_width(forecast, 0) > compute_width(
        predict_flood(valley_model, readings, past), 0
    )


def test_predict_flood_extrapolates_and_flags_twice_the_training_peak(valley_model):
    scale = 2 * valley_model.forcing_range[1] / simulate_valley_storms(1, seed=1)[0].forcing.max()
    [storm] = simulate_valley_storms(1, seed=1, scale=scale)
    *inputs, actual = split_storm(valley_model, storm)
    forecast = predict_flood(valley_model, *inputs)
    assert not forecast.is_in_domain
    assert forecast.excluded_gauges == ()
    assert compute_error(forecast, actual) < 0.12


def test_compute_contributions_gives_a_dry_gauge_little(valley_model, valley_storms):
    forecast = predict_flood(valley_model, split_storm(valley_model, valley_storms[0])[0])
    shares = {each.name: each.share for each in forecast.compute_contributions()}
    assert sum(shares.values()) == pytest.approx(1)
    assert min(shares, key=shares.get) == "rim"


def test_rank_gauge_sites_prefers_the_channel(valley_model):
    assert rank_gauge_sites(valley_model, 2)[0].row == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((np.zeros((13, 2)),), r"shape \(hours, 5\)"), ((np.zeros((1, 5)), [-1]), "must be >= 0")],
)
def test_predict_flood_refuses_invalid_input(valley_model, arguments, message):
    with pytest.raises(InputError, match=message):
        predict_flood(valley_model, *arguments)


def test_fit_surrogate_refuses_too_few_storms(valley_model, valley_storms):
    with pytest.raises(InputError, match="at least 4 storms, got 2"):
        fit_surrogate(valley_model.site, valley_storms[:2])
