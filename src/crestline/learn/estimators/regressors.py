"""The default model and the power law as scikit-learn estimators."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from crestline.core.arrays import Array, Bools, Floats, Ints
from crestline.core.errors import InputError, OutOfRangeWarning
from crestline.core.text import find_label
from crestline.learn.fitting.hybrid import fit_hybrid, fit_power_law
from crestline.learn.fitting.power_law import describe_power_law
from crestline.learn.model import RegressionModel
from crestline.learn.schema import encode_labels, infer_schema
from crestline.learn.shapley import Explanation
from crestline.learn.training_sample import TrainingSample

ColumnSelection = Sequence[str | int]
_NUMERIC_DTYPES = ("floating", "integer", "mixed-integer-float", "decimal")


class TableRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Base class of the regressors. A non-numeric column of a DataFrame is categorical.

    After fitting, `model_` holds the model as plain arrays, and `background_` the training rows
    that `explain` uses as its reference, with categories as their codes.
    """

    random_state: Any
    model_: RegressionModel

    def _fit_sample(self, sample: TrainingSample, seed: int) -> RegressionModel:
        """Fit the subclass's model to a validated sample."""
        raise NotImplementedError

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        campaigns: ArrayLike | None = None,
        lower_bound: ArrayLike | None = None,
        upper_bound: ArrayLike | None = None,
    ) -> Self:
        """Fit the model, its prediction intervals and its applicability domain.

        Parameters
        ----------
        X : ArrayLike
            Features, shape (rows, features); missing values are allowed.
        y : ArrayLike
            Target per row.
        groups : ArrayLike | None, optional
            Label per row; rows with the same label stay together in the inner folds.
        campaigns : ArrayLike | None, optional
            Label of each row's experiment, used to calibrate the interval for a new one.
        lower_bound : ArrayLike | None, optional
            True for censored rows, whose real target is only known to be at least `y`.
        upper_bound : ArrayLike | None, optional
            True for censored rows, whose real target is only known to be at most `y`. The zeros of
            a non-negative target are censored without it, at an estimated detection limit.

        Returns
        -------
        Self
            The fitted estimator.
        """
        target = validate_data(self, y=y, y_numeric=True).astype(float)
        columns = self._extract_columns(X, reset=True)
        check_consistent_length(columns[0], target, groups, campaigns, lower_bound, upper_bound)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(columns))])
        schema = infer_schema(list(names), columns)
        matrix = check_array(
            schema.build_matrix(columns), ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        lower, upper = (
            None if mask is None else np.asarray(mask, dtype=bool)
            for mask in (lower_bound, upper_bound)
        )
        group_codes, campaign_codes = map(_encode_optional_labels, (groups, campaigns))
        sample = TrainingSample(
            schema, matrix, target, group_codes, campaign_codes, lower, upper_bound=upper
        )
        self.model_ = self._fit_sample(sample, resolve_seed(self.random_state))
        self.background_ = self.model_.background
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Predict the target, with an OutOfRangeWarning if rows are outside the domain.

        Parameters
        ----------
        X : ArrayLike
            Features, as in `fit`.

        Returns
        -------
        Floats
            One prediction per row.
        """
        matrix = self._build_checked_matrix(X)
        return self.model_.predict(matrix)

    def predict_interval(
        self, X: ArrayLike, level: float = 0.9, *, new_campaign: bool = True
    ) -> tuple[Floats, Floats]:
        """Compute the prediction interval of a measurement from a new group.

        Parameters
        ----------
        X : ArrayLike
            Features, as in `fit`.
        level : float, optional
            Nominal coverage, in (0, 1).
        new_campaign : bool, optional
            Whether to cover a new campaign; applies only if fitted with `campaigns`.

        Returns
        -------
        tuple[Floats, Floats]
            lower, upper: bounds per row, in the target's unit.
        """
        matrix = self._build_checked_matrix(X)
        return self.model_.predict_interval(matrix, level, new_campaign)

    def predict_detection_probability(self, X: ArrayLike, *, new_campaign: bool = True) -> Floats:
        """Compute the probability of a non-zero measurement, if the target had censored zeros.

        Parameters
        ----------
        X : ArrayLike
            Features, as in `fit`.
        new_campaign : bool, optional
            As for `predict_interval`.

        Returns
        -------
        Floats
            One probability per row.
        """
        matrix = self._build_checked_matrix(X)
        return self.model_.predict_detection_probability(matrix, new_campaign)

    def explain(self, X: ArrayLike) -> Explanation:
        """Compute interventional Shapley values and pair interactions.

        Parameters
        ----------
        X : ArrayLike
            Features, as in `fit`.

        Returns
        -------
        Explanation
            The effects, relative to `background_`.
        """
        matrix = self._build_checked_matrix(X)
        return self.model_.explain(matrix)

    def in_domain(self, X: ArrayLike) -> Bools:
        """Check rows against the applicability domain.

        Parameters
        ----------
        X : ArrayLike
            Features, as in `fit`.

        Returns
        -------
        Bools
            True for each row inside the domain.
        """
        matrix = self._build_matrix(X)
        return self.model_.check_domain(matrix).inside

    def describe_domain_violations(self, X: ArrayLike) -> list[str]:
        """Describe why rows are outside the applicability domain.

        Parameters
        ----------
        X : ArrayLike
            Features, as in `fit`.

        Returns
        -------
        list[str]
            One reason per row; empty for a row inside.
        """
        matrix = self._build_matrix(X)
        return self.model_.check_domain(matrix).reasons

    def _build_checked_matrix(self, X: ArrayLike) -> Floats:
        """Return the feature matrix, with a warning if rows are outside the domain."""
        matrix = self._build_matrix(X)
        check = self.model_.check_domain(matrix)
        outside = np.flatnonzero(check.impossible if check.impossible.any() else ~check.inside)
        if len(outside):
            warnings.warn(
                f"{(~check.inside).sum()} of {len(matrix)} rows are outside the training domain,"
                f" such as row {outside[0]}: {check.reasons[outside[0]]}.",
                OutOfRangeWarning,
                stacklevel=3,
            )
        return matrix

    def _build_matrix(self, X: ArrayLike) -> Floats:
        """Convert `X` to the fitted model's feature matrix."""
        check_is_fitted(self)
        return self.model_.schema.build_matrix(self._extract_columns(X, reset=False))

    def _extract_columns(self, X: Any, *, reset: bool) -> list[Array]:
        """Validate `X` and split it into columns; `reset` records the feature names."""
        if not isinstance(X, pd.DataFrame):
            return list(
                validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", reset=reset).T
            )
        if not reset and set(X.columns) == set(getattr(self, "feature_names_in_", [])):
            X = X[self.feature_names_in_]
        validate_data(self, X, reset=reset, skip_check_array=True)
        return [_convert_series(series.infer_objects()) for _, series in X.items()]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _convert_series(series: Any) -> Array:
    """Return a float array for a numeric series, else an object array with None for missing."""
    if pd.api.types.is_numeric_dtype(series) or pd.api.types.infer_dtype(series) in _NUMERIC_DTYPES:
        return np.array(pd.to_numeric(series).to_numpy(dtype=float, na_value=np.nan))
    return np.array(series.astype(object).where(series.notna(), None), dtype=object)


def _encode_optional_labels(labels: ArrayLike | None) -> Ints | None:
    """Return integer codes of `labels`, or None."""
    return None if labels is None else encode_labels(np.asarray(labels).ravel())


def resolve_column_indices(estimator: Any, columns: ColumnSelection) -> list[int]:
    """Resolve column names or indices against an estimator's inputs.

    Parameters
    ----------
    estimator : Any
        Estimator that has validated its `X`.
    columns : ColumnSelection
        Names or zero-based indices.

    Returns
    -------
    list[int]
        One index per column.

    Raises
    ------
    InputError
        If a name is unknown or an index is out of range.
    """
    names, count = list(getattr(estimator, "feature_names_in_", [])), estimator.n_features_in_
    selection = [columns] if isinstance(columns, str) else columns
    indices = [
        names.index(find_label(c, names, "X")) if isinstance(c, str) else c for c in selection
    ]
    if not all(0 <= index < count for index in indices):
        raise InputError(f"Column indices must be from 0 to {count - 1}, got {indices}.")
    return indices


def resolve_seed(random_state: Any) -> int:
    """Convert a scikit-learn `random_state` to an integer seed.

    Parameters
    ----------
    random_state : Any
        Integer, RandomState or None.

    Returns
    -------
    int
        The integer itself, or one drawn from the generator.
    """
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


class HybridRegressor(TableRegressor):
    """A stack of a power law, Gaussian processes and CatBoost, weighted on grouped inner folds.

    Parameters
    ----------
    increasing, decreasing : column names or indices
        The prediction is monotone in these columns everywhere, also outside the data.
    start_from : column name or index, optional
        Column that holds a formula's prediction; the model is fitted to its residuals.
    random_state : int, optional
        Random seed.

    Attributes
    ----------
    weights_ : dict
        The weight of each retained member of the stack.
    power_law_ : PowerLaw
        The power law alone, with intervals on its exponents; see its `equation`.
    """

    def __init__(
        self,
        *,
        increasing: ColumnSelection = (),
        decreasing: ColumnSelection = (),
        start_from: str | int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.increasing = increasing
        self.decreasing = decreasing
        self.start_from = start_from
        self.random_state = random_state

    def _fit_sample(self, sample: TrainingSample, seed: int) -> RegressionModel:
        """Fit the power law and the constrained stack."""
        self.power_law_ = describe_power_law(sample)
        model, self.weights_ = fit_hybrid(self._apply_constraints(sample), seed)
        return model

    def _apply_constraints(self, sample: TrainingSample) -> TrainingSample:
        """Return `sample` with the monotone constraints and the starting formula set."""
        increasing = resolve_column_indices(self, self.increasing)
        decreasing = resolve_column_indices(self, self.decreasing)
        start = [] if self.start_from is None else resolve_column_indices(self, [self.start_from])
        if any(sample.schema.categories[feature] for feature in (*increasing, *decreasing, *start)):
            raise InputError("increasing, decreasing and start_from must name numeric columns.")
        if set(decreasing) & {*increasing, *start}:
            raise InputError("A column in decreasing cannot also be in increasing or start_from.")
        if np.isnan(sample.X[:, start]).any():
            raise InputError(f"The start_from column {self.start_from!r} has missing values.")
        signs = np.zeros(sample.X.shape[1], dtype=np.int64)
        signs[increasing], signs[decreasing] = 1, -1
        baseline = start[0] if start else None
        return replace(sample, signs=signs if signs.any() else None, baseline_feature=baseline)


class PowerLawRegressor(TableRegressor):
    """The power law y = C Π xᵢ^aᵢ by least squares on logarithms.

    An input or target that is not positive enters linearly.

    Parameters
    ----------
    random_state : int | None, optional
        Random seed of the folds that calibrate the intervals.
    """

    def __init__(self, *, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _fit_sample(self, sample: TrainingSample, seed: int) -> RegressionModel:
        """Fit the power law as an equation and as a model with intervals."""
        self.power_law_ = describe_power_law(sample)
        return fit_power_law(sample, seed)
