"""A fitted model as plain arrays: predictions, intervals, Shapley values and domain check."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist

import numpy as np

from crestline.core.arrays import Bools, Floats, check_consistency, check_indices, check_shapes
from crestline.core.errors import InputError
from crestline.core.parallel import limit_blas_threads, map_row_chunks
from crestline.core.stored_keys import stored_as
from crestline.learn.covariance import PredictiveDeviation
from crestline.learn.detection_limits import REFERENCE_LEVEL, compute_detection_probability
from crestline.learn.domain import ApplicabilityDomain, DomainCheck
from crestline.learn.encoding import IS_MISSING, FeatureEncoding, TargetScale
from crestline.learn.functions.composite import FittedFunction
from crestline.learn.intervals import IntervalCalibration
from crestline.learn.schema import FeatureSchema
from crestline.learn.shapley import Explanation, ShapleyGame

# Cross-validation cannot measure the error of extrapolation. It is assumed to grow by this many
# standard deviations of the target per standard deviation that an input is outside its training
# range, and more slowly after the first few.
_DRIFT = 0.3
_CLIPPED_REASON = "the fitted trend is below 0, but the target was positive in every test"


@dataclass(frozen=True)
class PredictionUncertainty:
    """The components of a model's prediction intervals.

    Attributes
    ----------
    deviation : PredictiveDeviation
        Predictive standard deviation, relative to `target_std`.
    target_std : float
        Standard deviation of the fitted target.
    missing_variance : Floats
        Per feature, the mean squared change in prediction when it is missing.
    new_test : IntervalCalibration
        Calibration for a new test in a known campaign.
    new_campaign : IntervalCalibration | None
        Calibration for a new campaign; None unless there were several.
    extrapolation_widening : float
        Relative increase in width at one standard deviation or more outside the training range.
    """

    deviation: PredictiveDeviation = field(metadata=stored_as("spread"))
    target_std: float = field(metadata=stored_as("unit"))
    missing_variance: Floats = field(metadata=stored_as("missing_variance"))
    new_test: IntervalCalibration = field(metadata=stored_as("new_test"))
    new_campaign: IntervalCalibration | None = field(metadata=stored_as("new_campaign"))
    extrapolation_widening: float = field(default=0.0, metadata=stored_as("widening"))


@dataclass(frozen=True)
class RegressionModel:
    """A fitted model. Every method takes the matrix from `schema.build_matrix`."""

    schema: FeatureSchema = field(metadata=stored_as("schema"))
    encoding: FeatureEncoding = field(metadata=stored_as("encoding"))
    scale: TargetScale = field(metadata=stored_as("scale"))
    function: FittedFunction = field(metadata=stored_as("function"))
    uncertainty: PredictionUncertainty = field(metadata=stored_as("uncertainty"))
    domain: ApplicabilityDomain = field(metadata=stored_as("domain"))
    background: Floats = field(metadata=stored_as("background"))
    """The training rows that are the reference for Shapley values."""
    never_negative: bool = field(default=False, metadata=stored_as("never_negative"))
    """The scale is linear and no training target was negative, so no result is either."""
    always_positive: bool = field(default=False, metadata=stored_as("always_positive"))
    """No target was zero either, so no prediction is, and a trend below 0 is out of domain."""

    def __post_init__(self) -> None:
        features, columns = len(self.schema.names), len(self.encoding.feature)
        check_indices(self.encoding.feature, features, "encoding")
        self.function.validate_shapes(columns)
        self.uncertainty.deviation.validate_shapes(columns)
        self.domain.validate_shapes(features)
        sizes = check_shapes((self.uncertainty.missing_variance, "float64 features"))
        check_consistency(sizes["features"] == features, "uncertainty")
        check_consistency(
            self.background.shape[1:] == (features,) and len(self.background), "background"
        )
        check_consistency(self.background.dtype == float, "background")
        check_consistency(self.scale.name == "linear" or not self.never_negative, "scale")

    def predict_scaled(self, X: Floats) -> Floats:
        """Evaluate the fitted function.

        Parameters
        ----------
        X : Floats
            Feature matrix.

        Returns
        -------
        Floats
            One unclipped prediction per row, on the model's scale.
        """
        return np.concatenate(
            map_row_chunks(lambda rows: self.function.predict(self.encoding(X[rows])), len(X))
        )

    def predict(self, X: Floats, *, scaled: Floats | None = None) -> Floats:
        """Predict the target; for a model on the log scale, its median rather than its mean.

        Parameters
        ----------
        X : Floats
            Feature matrix.
        scaled : Floats | None, optional
            The result of `predict_scaled(X)`, to save evaluating the function again.

        Returns
        -------
        Floats
            One prediction per row, in the target's unit.
        """
        scaled = self.predict_scaled(X) if scaled is None else scaled
        return self.scale.inverse_transform(self._clip_negative(scaled))

    def is_clipped_to_zero(self, scaled: Floats) -> Bools:
        """Find the predictions that were negative before `never_negative` clipped them.

        Parameters
        ----------
        scaled : Floats
            The result of `predict_scaled`.

        Returns
        -------
        Bools
            Mask of those rows; none with a detection limit, since zero is then a regular result.
        """
        if not self.never_negative or self.scale.detection_limit is not None:
            return np.zeros(len(scaled), dtype=bool)
        return scaled < 0

    def predict_interval(
        self,
        X: Floats,
        level: float,
        new_campaign: Bools | bool = True,
        *,
        scaled: Floats | None = None,
    ) -> tuple[Floats, Floats]:
        """Compute the prediction interval of a new measurement.

        Parameters
        ----------
        X : Floats
            Feature matrix.
        level : float
            Nominal coverage, in (0, 1).
        new_campaign : Bools | bool, optional
            Whether each row is from a new campaign; ignored without that calibration.
        scaled : Floats | None, optional
            The result of `predict_scaled(X)`, to save evaluating the function again.

        Returns
        -------
        tuple[Floats, Floats]
            lower, upper: bounds per row, in the target's unit.
        """
        return self.predict_intervals(X, [level], new_campaign, scaled=scaled)[0]

    def predict_intervals(
        self,
        X: Floats,
        levels: list[float],
        new_campaign: Bools | bool = True,
        *,
        scaled: Floats | None = None,
    ) -> list[tuple[Floats, Floats]]:
        """Compute prediction intervals at several levels, evaluating the model once.

        Parameters
        ----------
        X : Floats
            Feature matrix.
        levels : list[float]
            Nominal coverages, each in (0, 1).
        new_campaign : Bools | bool, optional
            Whether each row is from a new campaign; ignored without that calibration.
        scaled : Floats | None, optional
            The result of `predict_scaled(X)`, to save evaluating the function again.

        Returns
        -------
        list[tuple[Floats, Floats]]
            Lower and upper bounds for each level.
        """
        scaled = self.predict_scaled(X) if scaled is None else scaled
        limit = self.scale.detection_limit
        # Without a detection limit, the clipped prediction keeps the upper bound above zero.
        middle = self._clip_negative(scaled) if limit is None else scaled
        bounds = []
        for half in self._compute_half_widths(X, scaled, levels, new_campaign):
            lower = self.scale.inverse_transform(self._clip_bound(middle - half))
            upper = self.scale.inverse_transform(middle + half)
            if threshold := limit or 2 * self.scale.zero:  # a smaller measurement would read zero
                lower[lower <= threshold] = 0.0
            if limit and self.scale.name == "linear":
                upper = np.maximum(upper, limit)
            bounds.append((lower, upper))
        return bounds

    def predict_detection_probability(
        self, X: Floats, new_campaign: Bools | bool = True, *, scaled: Floats | None = None
    ) -> Floats:
        """Compute the probability that a new measurement is not zero.

        Parameters
        ----------
        X : Floats
            Feature matrix.
        new_campaign : Bools | bool, optional
            As for `predict_interval`.
        scaled : Floats | None, optional
            The result of `predict_scaled(X)`, to save evaluating the function again.

        Returns
        -------
        Floats
            One probability per row.

        Raises
        ------
        InputError
            If the model has no detection limit.
        """
        if (limit := self.scale.transformed_limit) is None:
            raise InputError(
                "This model has no detection limit, so it has no probability of a non-zero target.",
                hint="Fit it to a target that is zero in some rows and positive in the others.",
            )
        scaled = self.predict_scaled(X) if scaled is None else scaled
        (half,) = self._compute_half_widths(X, scaled, [REFERENCE_LEVEL], new_campaign)
        offset = self.uncertainty.new_test.detection_offset
        return compute_detection_probability(scaled - limit, half, offset)

    def _compute_half_widths(
        self, X: Floats, scaled: Floats, levels: list[float], new_campaign: Bools | bool
    ) -> Floats:
        """Return each level's half-widths around the predictions `scaled`, on the model's scale."""
        is_new = np.broadcast_to(new_campaign, len(X))

        def compute_chunk(rows: slice) -> list[Floats]:
            return self._compute_chunk_half_widths(X[rows], scaled[rows], levels, is_new[rows])

        return np.concatenate(map_row_chunks(compute_chunk, len(X)), axis=1)

    def _compute_chunk_half_widths(
        self, X: Floats, scaled: Floats, levels: list[float], new_campaign: Bools
    ) -> list[Floats]:
        """Compute `_compute_half_widths` for one chunk of rows."""
        uncertainty = self.uncertainty
        Z, tested = self.encoding(X), self.encoding(self.domain.tested)
        deviation = uncertainty.target_std * uncertainty.deviation(Z)
        excess = np.arcsinh(Z - np.clip(Z, tested.min(axis=0), tested.max(axis=0)))
        distance = np.sqrt((excess**2).sum(axis=1))
        widening = 1 + uncertainty.extrapolation_widening * np.minimum(distance, 1)
        extra_variance = (_DRIFT * uncertainty.target_std * distance) ** 2
        extra_variance += self._find_unseen_missing(X) @ uncertainty.missing_variance
        half_widths = []
        for level in levels:
            base = uncertainty.new_test.compute_half_width(deviation, scaled, level)
            half = widening * base
            if uncertainty.new_campaign is not None:
                # The held-out campaigns were outside the range too, so they limit the widening.
                wider = uncertainty.new_campaign.compute_half_width(deviation, scaled, level)
                wider = np.maximum(base, wider)
                half = np.where(new_campaign, wider, np.minimum(half, wider))
            extra = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(extra_variance)
            half_widths.append(np.hypot(half, extra))
        return half_widths

    def check_domain(
        self, X: Floats, *, schema: FeatureSchema | None = None, scaled: Floats | None = None
    ) -> DomainCheck:
        """Check rows against the applicability domain.

        Parameters
        ----------
        X : Floats
            Feature matrix.
        schema : FeatureSchema | None, optional
            The schema whose names the reasons use; by default the model's.
        scaled : Floats | None, optional
            The result of `predict_scaled(X)`, to save evaluating the function again.

        Returns
        -------
        DomainCheck
            The reason why each row is outside, if it is.
        """
        check = self.domain.check_rows(X, schema or self.schema, self.encoding)
        if self.always_positive:
            scaled = self.predict_scaled(X) if scaled is None else scaled
            for row in np.flatnonzero(scaled <= 0):
                check.reasons[row] = check.reasons[row] or _CLIPPED_REASON
        return check

    def explain(self, X: Floats) -> Explanation:
        """Compute Shapley values and pair interactions against `background`.

        Parameters
        ----------
        X : Floats
            Feature matrix.

        Returns
        -------
        Explanation
            The effects, on the model's scale.
        """
        game = ShapleyGame(
            self.encoding(self.background), self.encoding.feature, len(self.schema.names)
        )
        with limit_blas_threads():
            effects = self.function.compute_effects(self.encoding(X), game)
        # The effects are those of the unclipped function; clipping at zero adds to the row's base.
        scaled = self.predict_scaled(X)
        floored = self._clip_negative(scaled)
        base = self.predict_scaled(self.background).mean() + (floored - scaled)
        prediction = self.scale.inverse_transform(floored)
        return Explanation(self.schema.names, self.scale.name, prediction, base, effects)

    @cached_property
    def _low_error(self) -> float:
        """The standard error of the lowest prediction among the background rows."""
        scaled = self.predict_scaled(self.background)
        lowest = [scaled.argmin()]
        half = self._compute_half_widths(self.background[lowest], scaled[lowest], [0.68], False)
        return float(half.item())

    def _clip_negative(self, values: Floats) -> Floats:
        """Keep predictions within the sign that every training target had."""
        if not self.always_positive or not 0 < (error := self._low_error) < np.inf:
            return self._clip_bound(values)
        # A hyperbola that is near the median of the predictive distribution, truncated at zero.
        return np.where(values < error, error**2 / (2 * error - np.minimum(values, error)), values)

    def _clip_bound(self, values: Floats) -> Floats:
        """Clip `values` at zero if the target is never negative."""
        return np.maximum(values, 0) if self.never_negative else values

    def _find_unseen_missing(self, X: Floats) -> Bools:
        """Mark unknown categories, and missing values of features that had none in training."""
        marked = self.encoding.feature[self.encoding.kind == IS_MISSING]
        is_category = np.array([labels is not None for labels in self.schema.categories])
        unseen = np.isnan(X) & ~np.isin(np.arange(X.shape[1]), marked)
        return np.asarray(unseen | ((X < 0) & is_category))
