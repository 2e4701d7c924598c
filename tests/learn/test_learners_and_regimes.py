from itertools import product

import numpy as np
import pandas as pd
import pytest
import shap
from catboost import CatBoostRegressor
from sklearn import cluster, ensemble, linear_model, metrics, neighbors, svm
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks
from xgboost import XGBRegressor

from crestline.learn.fitting import learners
from crestline.learn.fitting.clustering import count_distinct_clusters
from crestline.learn.fitting.training_rows import EncodedRows
from crestline.learn.shapley import Explanation, ShapleyGame
from crestline.study import (
    BestLearnerRegressor,
    KMeansRegimes,
    RegimeRegressor,
    TunedCatBoostRegressor,
    WardRegimes,
    shapley_values,
)

pytestmark = pytest.mark.filterwarnings("ignore::crestline.core.errors.OutOfRangeWarning")
rng = np.random.default_rng(0)
Z, NEW = rng.normal(size=(2, 60, 3)).round(1)
Y = scale(Z[:, 0] * Z[:, 1] + Z[:, 2] + rng.normal(0, 0.1, 60))
CENTRES = np.array([[1.0, 10, 100], [3, 10, 400], [5, 30, 100]])
TRUE_LABELS = np.repeat([0, 1, 2], 40)
BLOBS = CENTRES[TRUE_LABELS] + rng.normal(size=(120, 3)) * [0.2, 1, 15]


@parametrize_with_checks(
    [
        WardRegimes(),
        KMeansRegimes(),
        RegimeRegressor(linear_model.Ridge()),
        BestLearnerRegressor((learners.LINEAR, learners.SVR)),
    ]
)
def test_estimators_pass_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@parametrize_with_checks([TunedCatBoostRegressor(evaluations=1, n_jobs=1, random_state=3)])
def test_tuned_catboost_passes_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        (
            learners.CATBOOST,
            CatBoostRegressor(random_seed=0, verbose=0, allow_writing_files=False, thread_count=1),
        ),
        (learners.XGBOOST, XGBRegressor(base_score=0.0, n_jobs=1)),
        (learners.EXTRA_TREES, ensemble.ExtraTreesRegressor(random_state=0)),
        (learners.RANDOM_FOREST, ensemble.RandomForestRegressor(random_state=0)),
        (
            learners.GRADIENT_BOOSTING,
            ensemble.GradientBoostingRegressor(init="zero", random_state=0),
        ),
        (learners.SVR, svm.SVR()),
        (learners.LINEAR, linear_model.LinearRegression()),
        (learners.NEIGHBOURS, neighbors.KNeighborsRegressor()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_converted_learner_matches_library_predictions(name, peer):
    # Rounded inputs land exactly on thresholds; neighbours would then tie, so they are nudged.
    new = NEW + rng.normal(0, 1e-3, NEW.shape) * (name == learners.NEIGHBOURS)
    function = learners.fit_learner(name, EncodedRows(Z, Y), seed=0).to_function(3)
    function.validate_shapes(3)
    target = (Y - Y.mean()) / Y.std()  # to the last bit, which breaks ties between splits
    np.testing.assert_allclose(function.predict(new), peer.fit(Z, target).predict(new), atol=1e-4)


def test_xgboost_learns_tiny_targets():
    assert (
        metrics.r2_score(
            1e-7 * Y,
            learners.fit_learner(learners.XGBOOST, EncodedRows(Z, 1e-7 * Y), 0).predict(Z),
        )
        > 0.9
    )


def test_node_tree_interactions_match_tree_shap():
    grid = np.array(list(product(range(4), repeat=3)), dtype=float)
    peer = ensemble.GradientBoostingRegressor(n_estimators=15, init="zero").fit(
        grid, grid.prod(axis=1)
    )
    effects = learners.extract_sklearn_trees(peer.estimators_, 0.1).compute_effects(
        grid, ShapleyGame(grid, np.arange(3), 3)
    )
    expected = sum(
        0.1 * shap.TreeExplainer(tree).shap_interaction_values(grid) for (tree,) in peer.estimators_
    )
    actual = Explanation(tuple("abc"), "linear", grid[:, 0], grid[:, 0], effects).interactions
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize(
    "model", [svm.SVR(), CatBoostRegressor(iterations=20, verbose=0, allow_writing_files=False)]
)
def test_shapley_values_match_shap_for_third_party_regressors(model):
    X = pd.DataFrame(Z, columns=["a", "b", "c"])
    explanation = shapley_values(model.fit(X, Y), X[:4], X[:20])
    peer = shap.ExactExplainer(
        lambda rows: model.predict(pd.DataFrame(rows, columns=X.columns)), Z[:20]
    )
    np.testing.assert_allclose(explanation.values, peer(Z[:4]).values, atol=1e-8)


def test_ward_calinski_harabasz_matches_scikit_learn():
    regimes = WardRegimes().fit(Z)
    for count, index in regimes.criteria_["Calinski-Harabasz index"].items():
        labels = cluster.AgglomerativeClustering(count).fit_predict(scale(Z))
        assert index == pytest.approx(metrics.calinski_harabasz_score(scale(Z), labels))


@pytest.mark.parametrize(
    "regimes", [WardRegimes(), KMeansRegimes(), KMeansRegimes(log_columns=[2], weights=(2, 1, 1))]
)
def test_regimes_recover_true_labels_and_centroids(regimes):
    np.testing.assert_array_equal(regimes.fit(BLOBS).labels_, TRUE_LABELS)
    np.testing.assert_allclose(regimes.centroids_, CENTRES, rtol=0.08)
    assert regimes.predict(CENTRES).tolist() == [0, 1, 2]


def test_count_distinct_clusters_ignores_unstructured_data():
    assert [
        count_distinct_clusters(scale(points), 0) for points in (Z, rng.random((200, 2)), BLOBS)
    ] == [1, 1, 3]


def test_regime_regressor_handles_single_row_regime():
    y = BLOBS[:, 0] * np.array([1, -2, 3])[TRUE_LABELS]
    model = RegimeRegressor(linear_model.LinearRegression(), regimes=WardRegimes(4))
    model.fit(np.vstack([BLOBS, [20, 10, 100]]), np.append(y, 0))
    np.testing.assert_allclose(model.predict(BLOBS), y)
    assert np.isfinite(model.predict([[20, 10, 100]])).all()
