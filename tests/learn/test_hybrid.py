import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from crestline.core.errors import OutOfRangeWarning
from crestline.learn.metrics import compute_coverage
from crestline.study import HybridRegressor, PowerLawRegressor

pytestmark = pytest.mark.filterwarnings("ignore::crestline.core.errors.OutOfRangeWarning")


def sample_power_law(row_count, seed=0, noise=0.05):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0.5, 3, (row_count, 3)), columns=["a", "b", "c"])
    return X, 2 * X.a**1.3 * X.b**-0.5 * rng.lognormal(0, noise, row_count)


@parametrize_with_checks([HybridRegressor(), PowerLawRegressor()])
def test_estimators_pass_scikit_learn_checks(estimator, check):
    check(estimator)


def test_fit_is_invariant_to_order_and_group_names():
    X, y = sample_power_law(80)
    X["kind"], groups = np.tile(["x", "y"], 40), np.arange(80) // 2
    order = np.random.default_rng(1).permutation(80)
    first = HybridRegressor().fit(X, y, groups)
    second = HybridRegressor().fit(
        X.iloc[order, ::-1], y[order], [f"g{99 - g}" for g in groups[order]]
    )
    np.testing.assert_array_equal(first.predict(X), second.predict(X))
    np.testing.assert_array_equal(first.predict_interval(X), second.predict_interval(X))


@pytest.mark.parametrize(
    ("row_count", "transform"),
    [
        (15, lambda y: y),
        (100, lambda y: y * 1e-9),
        (100, lambda y: y - 5),
        (100, lambda y: np.maximum(y - 2, 0)),
        (1500, lambda y: y),
    ],
    ids=["15 rows", "tiny", "negative", "zeros", "large"],
)
def test_fit_handles_extreme_targets_and_sizes(row_count, transform):
    (X, y), (new, truth) = sample_power_law(row_count), sample_power_law(200, seed=1, noise=0)
    assert r2_score(transform(truth), HybridRegressor().fit(X, transform(y)).predict(new)) > 0.95


def test_predict_clips_non_negative_target_at_zero():
    x, far = np.linspace(0, 3, 40)[:, None], np.linspace(0, 6, 25)[:, None]
    y = np.maximum(2.9 - x[:, 0] + np.random.default_rng(0).normal(0, 0.05, 40), 0)
    model = HybridRegressor().fit(x, y)
    (lower, upper), explanation = model.predict_interval(far), model.explain(far)
    assert model.predict(far).min() == lower.min() == 0 < upper.min()
    np.testing.assert_allclose(
        explanation.base + explanation.values.sum(axis=1), model.predict(far), atol=1e-9
    )
    assert HybridRegressor().fit(x, y - 0.1).predict(far).min() < -1


def test_clipped_prediction_of_positive_target_is_out_of_domain():
    # The linear law reaches zero at a = b = 0.5, just beyond the tests but inside their ranges.
    X = np.random.default_rng(0).uniform(-1, 1, (50, 2))
    X = X[X.sum(axis=1) < 0.95]
    model = HybridRegressor().fit(X, 1 - X.sum(axis=1))
    cases = np.array([[0.4, 0.4], [0.52, 0.52]])
    assert model.predict(cases) == pytest.approx([0.2, 0], abs=0.02)
    assert model.model_.check_domain(cases).reasons == [
        "",
        "the fitted trend is below 0, but the target was positive in every test",
    ]


def test_positive_target_has_positive_prediction_where_its_trend_is_negative():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (120, 2))
    y = 1 - X.sum(axis=1) + rng.normal(0, 0.1, 120)
    model = HybridRegressor().fit(X[y > 0], y[y > 0]).model_
    scaled = np.array([-0.1, 0, 1])
    # The medians of N(scaled, 0.1), truncated at zero. The hyperbola is up to a quarter lower.
    actual = model.predict(X[:3], scaled=scaled)
    assert actual == pytest.approx([0.041, 0.067, 1], rel=0.5)


def test_fit_keeps_log_scale_with_zeros_below_detection_limit():
    freeboard = np.linspace(0, 4, 120)[:, None]
    discharge = 0.09 * np.exp(-3 * freeboard[:, 0])
    model = HybridRegressor().fit(freeboard, np.where(discharge > 5e-6, discharge, 0))
    assert model.predict([[2.0]]) == pytest.approx(0.09 * np.exp(-6), rel=0.1)
    assert model.predict_interval([[3.9]])[0] == 0


def test_predict_handles_categories_and_missing_inputs():
    X, y = sample_power_law(200)
    X["kind"] = np.tile(["rock", "smooth", None, "grass"], 50)
    y = y * X.kind.map({"rock": 0.5, "smooth": 1, "grass": 0.9}).fillna(0.7)
    X.loc[::10, "a"] = np.nan
    model = HybridRegressor().fit(X, y)
    new = pd.DataFrame(
        {
            "a": [2, 2, np.nan, 2, 2],
            "b": [1, 1, 1, np.nan, 1],
            "c": 1,
            "kind": ["rock", "smooth", "smooth", "smooth", "ice"],
        }
    )
    lower, upper = model.predict_interval(new)
    assert model.predict(new)[:2] == pytest.approx(2 * 2**1.3 * np.array([0.5, 1]), rel=0.1)
    assert (upper[2:] / lower[2:] > 1.2 * upper[1] / lower[1]).all()
    assert model.describe_domain_violations(new) == [
        "",
        "",
        "",
        "b is missing",
        "kind is an untested category",
    ]


def test_power_law_matches_scipy_and_covers_true_exponents():
    X, y = sample_power_law(300)
    law = PowerLawRegressor().fit(X[["a"]], y).power_law_
    peer, (term,) = linregress(np.log(X.a), np.log(y)), law.terms
    assert (term.value, law.intercept) == pytest.approx((peer.slope, peer.intercept), rel=1e-5)
    assert term.high - term.value == pytest.approx(1.968 * peer.stderr, rel=0.1)
    assert law.equation("y") == f"y = {np.exp(peer.intercept):.4g} · a^{peer.slope:.3f}"
    terms = PowerLawRegressor().fit(X, y).power_law_.terms
    assert all(t.low < true < t.high for t, true in zip(terms, (1.3, -0.5, 0), strict=True))


def test_power_law_omits_interval_of_collinear_exponents():
    X, y = sample_power_law(60)
    terms = PowerLawRegressor().fit(X.assign(ratio=X.a / X.b), y).power_law_.terms
    assert [np.isnan(term.low) for term in terms] == [True, True, False, True]


def test_predict_interval_covers_and_widens_outside_data():
    model, (new, measured) = (
        HybridRegressor().fit(*sample_power_law(300)),
        sample_power_law(3000, seed=5),
    )
    # 300 calibration rows leave a standard error of 1.7 points.
    assert compute_coverage(measured, *model.predict_interval(new)) == pytest.approx(0.9, abs=0.04)
    lower, upper = model.predict_interval(pd.DataFrame({"a": [2, 4, 8, 30], "b": 1.5, "c": 1.5}))
    assert (np.diff(upper / lower) > 0).all()


def test_predict_interval_covers_new_groups_with_random_offsets():
    def sample_campaigns(count, seed):
        X, y = sample_power_law(12 * count, seed)
        groups = np.arange(len(y)) // 12
        X["c"] = 1 + groups % 29 / 10 + seed / 100  # lets a model recognise a group it has seen
        return X, y * np.random.default_rng(seed).lognormal(0, 0.3, count)[groups], groups

    model, (new, measured, _) = (
        HybridRegressor().fit(*sample_campaigns(29, 0)),
        sample_campaigns(200, 1),
    )
    assert 0.84 < compute_coverage(measured, *model.predict_interval(new)) < 0.99


def test_domain_rejects_untested_combinations():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"height": rng.uniform(1, 3, 200), "other": rng.uniform(1, 3, 200)})
    X["period"] = X.height * rng.uniform(0.95, 1.05, 200)
    model = HybridRegressor().fit(X, X.height * X.other)
    new = pd.DataFrame({"height": [2, 1.2, 1000], "other": 2, "period": [2, 2.8, 2]})
    inside, crossed, far = model.describe_domain_violations(new)
    assert model.in_domain(X).all() and not inside
    assert crossed.startswith("no test combined") and "height" in crossed and "period" in crossed
    assert far.startswith("height = 1000 is outside")


def test_domain_rejects_gap_in_data():
    x = np.r_[np.linspace(-3, -2, 40), np.linspace(2, 3, 40)][:, None]
    assert HybridRegressor().fit(x, x[:, 0] ** 3).in_domain([[0.0], [2.5]]).tolist() == [
        False,
        True,
    ]


def test_predict_warns_of_impossible_input():
    model = HybridRegressor().fit(*sample_power_law(40))
    with pytest.warns(OutOfRangeWarning, match="a = -5 is impossible"):
        model.predict(pd.DataFrame({"a": [-5], "b": 1, "c": 1}))
