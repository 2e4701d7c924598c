"""Cross-validation of the study's model and its baselines on the same folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.core.errors import InputError
from crestline.core.parallel import limit_blas_threads
from crestline.learn.cross_validation import (
    are_campaigns,
    build_block_folds,
    find_dominant_feature,
    label_blocks,
    renumber_labels,
    select_top_blocks,
)
from crestline.learn.fitting.boosting import fit_booster
from crestline.learn.fitting.hybrid import fit_hybrid
from crestline.learn.fitting.linear import fit_linear
from crestline.learn.fitting.scale_selection import (
    fit_linear_scales,
    fit_power_law_scales,
    select_scales,
)
from crestline.learn.fitting.training import ModelTraining
from crestline.learn.metrics import (
    RegressionMetrics,
    compute_coverage,
    compute_regression_metrics,
    compute_rmse_ratio,
)
from crestline.learn.model import RegressionModel
from crestline.learn.training_sample import TrainingSample
from crestline.study.compute.dataset.assembly import StudyDataset

MODEL, POWER_LAW, CATBOOST, MEAN = "Crestline", "Power law", "Plain CatBoost", "Mean"
LEVELS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
MAX_FOLDS = 10
_MIN_TRAINING_ROWS = 4

FoldFitter = Callable[[TrainingSample, Floats, int], tuple[RegressionModel, dict[str, Floats]]]
"""Maps (training rows, test inputs, seed) to a model and named predictions, the model's first."""


def _predict_mean(train: TrainingSample, X: Floats, seed: int) -> Floats:
    """Predict the mean of the training target."""
    return np.full(len(X), train.y.mean())


def _predict_power_law(train: TrainingSample, X: Floats, seed: int) -> Floats:
    """Fit a power law to `train`, and predict `X`."""
    training = ModelTraining.from_sample(train, fit_power_law_scales, seed)
    regression = fit_linear(training.rows.Z, training.rows.y)
    return training.scale.inverse_transform(regression.predict(training.encoding(X)))


def _predict_catboost(train: TrainingSample, X: Floats, seed: int) -> Floats:
    """Fit untuned CatBoost on the default model's target scale."""
    training = ModelTraining.from_sample(
        train, lambda sample: (fit_linear_scales(sample)[0], select_scales(sample)[1]), seed
    )
    # CatBoost raises its learning rate to match. On the landslide tables the RMSE moves by 1 %.
    iterations = 350 if len(train) <= 1000 else 1000
    booster = fit_booster(training.rows.Z, training.rows.y, seed, iterations=iterations)
    return training.scale.inverse_transform(booster.predict(training.encoding(X)))


BASELINES = {POWER_LAW: _predict_power_law, CATBOOST: _predict_catboost, MEAN: _predict_mean}


def fit_default_models(
    train: TrainingSample, X: Floats, seed: int
) -> tuple[RegressionModel, dict[str, Floats]]:
    """Fit the default model and the unconstrained baselines to one fold.

    Parameters
    ----------
    train : TrainingSample
        Training rows.
    X : Floats
        Test inputs, shape (rows, features).
    seed : int
        Seed of the fits.

    Returns
    -------
    model : RegressionModel
        The default model.
    predictions : dict[str, Floats]
        Predictions for `X` by model name, the default model's first.
    """
    model = fit_hybrid(train, seed)[0]
    baselines = {
        name: predict(train.drop_constraints(), X, seed) for name, predict in BASELINES.items()
    }
    return model, {MODEL: model.predict(X), **baselines}


@dataclass(frozen=True)
class ValidationScheme:
    """A set of test folds, and the models to evaluate on them.

    Attributes
    ----------
    key : str
        Name in summary.json.
    title : str
        Name in the report.
    folds : list[Bools]
        Test mask of each fold.
    campaigns : Ints | None
        Campaign index of each row, if whole campaigns are held out; the interval for a new campaign
        is then the one evaluated.
    fitter : FoldFitter
        Fits the models of one fold.
    evaluates_training : bool
        Also predict the training rows, as the dike paper does for its single split.
    """

    key: str
    title: str
    folds: list[Bools]
    campaigns: Ints | None = None

    fitter: FoldFitter = fit_default_models
    evaluates_training: bool = False

    def assign_campaigns(self, sample: TrainingSample) -> TrainingSample:
        """Label the rows with campaigns only if this scheme evaluates the campaign interval.

        Campaigns affect only the interval, and need more inner folds. They are also omitted if the
        groups are the campaigns, and so already calibrate that interval.

        Parameters
        ----------
        sample : TrainingSample
            All rows.

        Returns
        -------
        TrainingSample
            A copy with `campaigns` set or cleared.
        """
        is_same_partition = self.campaigns is not None and np.array_equal(
            label_blocks(sample.X, self.campaigns, sample.groups), sample.blocks
        )
        is_redundant = is_same_partition and are_campaigns(sample.blocks)
        return replace(sample, campaigns=None if is_redundant else self.campaigns)


@dataclass(frozen=True)
class FoldResult:
    """One fold's predictions by model name, interval bounds by level, and domain flags."""

    predicted: dict[str, Floats]
    bounds: dict[float, tuple[Floats, Floats]]
    in_domain: Bools


@dataclass(frozen=True)
class Holdout:
    """A scheme's results on uncensored rows. With repeated folds, a row occurs once per repeat.

    Attributes
    ----------
    scheme : ValidationScheme
        Validation scheme.
    rows : Ints
        Index of each result's row in the sample.
    block : Ints
        Resampling unit of each result.
    measured : Floats
        Observed target.
    predicted : dict[str, Floats]
        Predictions by model name, the study's model first. A formula has NaN where an input is
        missing.
    bounds : dict[float, tuple[Floats, Floats]]
        Lower and upper prediction bounds by nominal coverage.
    in_domain : Bools
        Whether each row was within its fold's training domain.
    training : tuple[Floats, dict[str, Floats]] | None
        Observed and fitted values of the training rows, if the scheme evaluates them.
    """

    scheme: ValidationScheme
    rows: Ints
    block: Ints
    measured: Floats
    predicted: dict[str, Floats]
    bounds: dict[float, tuple[Floats, Floats]]
    in_domain: Bools
    training: tuple[Floats, dict[str, Floats]] | None

    @property
    def model_name(self) -> str:
        """The name of the study's model."""
        return next(iter(self.predicted))

    @property
    def prediction(self) -> Floats:
        """The held-out predictions of the study's model."""
        return self.predicted[self.model_name]

    @cached_property
    def scores(self) -> dict[str, RegressionMetrics]:
        """The error metrics of each model, by name."""
        return {
            name: compute_regression_metrics(self.measured, values)
            for name, values in self.predicted.items()
        }

    def compute_rmse_ratio(self, name: str, reference: str) -> tuple[float, float, float]:
        """Compare two models on the rows that both predict.

        Parameters
        ----------
        name : str
            Model in the numerator.
        reference : str
            Model in the denominator.

        Returns
        -------
        tuple[float, float, float]
            The ratio of their RMSEs, and the bounds of its 95 % block-bootstrap confidence
            interval.
        """
        errors = self.measured - np.array([self.predicted[name], self.predicted[reference]])
        valid = ~np.isnan(errors).any(axis=0)
        return compute_rmse_ratio(errors[0, valid], errors[1, valid], self.block[valid])

    def compute_coverage(self, level: float) -> float:
        """Compute the empirical coverage of a prediction interval.

        Parameters
        ----------
        level : float
            Nominal coverage; a key of `bounds`.

        Returns
        -------
        float
            The fraction of observations within the interval.
        """
        return compute_coverage(self.measured, *self.bounds[level])

    @property
    def unique_indices(self) -> Ints:
        """The index of each row's first result."""
        return np.unique(self.rows, return_index=True)[1]


def plan_schemes(dataset: StudyDataset, seed: int) -> list[ValidationScheme]:
    """Plan repeated k-fold, leave-group-out, leave-campaign-out and extrapolation schemes.

    Parameters
    ----------
    dataset : StudyDataset
        Training data.
    seed : int
        Seed of the fold assignment.

    Returns
    -------
    list[ValidationScheme]
        The schemes that apply; the first gives the headline metrics.
    """
    sample, block = dataset.sample, dataset.sample.blocks
    # Small samples get more repeats. With five blocks or fewer, all repeats would be identical.
    repeats = 1 if len(sample) > 2000 or block.max() < 5 else 2 if len(sample) > 60 else 4
    folds = [fold for n in range(repeats) for fold in build_block_folds(block, 5, seed + n)]
    title = f"{len(folds) // repeats} folds"
    if repeats > 1:
        title += f", repeated {repeats} times"
    if dataset.group:
        title += f", each {dataset.group} kept whole"
    if dataset.dependence.condition_count:
        title += ", replicates kept together"
    if dataset.dependence.order_name:
        title += f", in consecutive blocks along {dataset.dependence.order_name}"
    schemes = [ValidationScheme("repeated", title, folds)]

    partitions = []
    for key in dataset.campaigns:
        labels = dataset.encode_labels(key)
        partitions.append(partition := label_blocks(sample.X, labels, sample.groups))
        name = "campaigns" if key == dataset.campaigns[0] else f"campaigns:{key}"
        folds = build_block_folds(partition, MAX_FOLDS, seed)
        schemes.append(ValidationScheme(name, f"Each {key} left out", folds, labels))
    if (
        dataset.group
        and not dataset.dependence.order_name
        and not any(np.array_equal(renumber_labels(p), renumber_labels(block)) for p in partitions)
    ):
        by_group = build_block_folds(block, MAX_FOLDS, seed + repeats)
        schemes.insert(1, ValidationScheme("groups", f"Each {dataset.group} left out", by_group))

    title, ranks = f"Largest {dataset.target} held out", sample.y
    if dominant := find_dominant_feature(sample.X, sample.y, sample.numeric_features):
        feature, ranks = dominant
        values = sample.X[:, feature]
        extreme = "highest" if values[ranks.argmax()] > values[ranks.argmin()] else "lowest"
        title = f"Largest cases held out ({extreme} {dataset.features[feature]})"
    schemes.append(ValidationScheme("largest", title, [select_top_blocks(ranks, block)]))
    return drop_unusable_folds(sample, schemes)


def drop_unusable_folds(
    sample: TrainingSample, schemes: list[ValidationScheme]
) -> list[ValidationScheme]:
    """Remove the folds with too few uncensored training rows, or no uncensored test row.

    Parameters
    ----------
    sample : TrainingSample
        All rows.
    schemes : list[ValidationScheme]
        Planned schemes.

    Returns
    -------
    list[ValidationScheme]
        The schemes that still have a fold.

    Raises
    ------
    InputError
        If the first scheme has none.
    """

    def is_usable(test: Bools) -> bool:
        return bool(sample.exact[~test].sum() >= _MIN_TRAINING_ROWS and sample.exact[test].any())

    trimmed = [replace(scheme, folds=list(filter(is_usable, scheme.folds))) for scheme in schemes]
    if not trimmed[0].folds:
        raise InputError(
            f"{schemes[0].title} leaves too few uncensored rows to train on, or none to test.",
            hint="Use another split, or a finer group.",
        )
    return [scheme for scheme in trimmed if scheme.folds]


def build_fold_tasks(
    sample: TrainingSample, schemes: list[ValidationScheme], level: float, seed: int
) -> list[Callable[[], FoldResult]]:
    """Build one task for each fold of each scheme.

    Parameters
    ----------
    sample : TrainingSample
        All rows.
    schemes : list[ValidationScheme]
        Validation schemes.
    level : float
        Nominal coverage to evaluate in addition to `LEVELS`.
    seed : int
        Seed of the fits.

    Returns
    -------
    list[Callable[[], FoldResult]]
        The tasks, in the order that `collect_holdouts` expects.
    """
    levels, tasks = sorted({*LEVELS, level}), list[Callable[[], FoldResult]]()
    for scheme in schemes:
        labelled = scheme.assign_campaigns(sample)
        for test in scheme.folds:
            X = sample.X[sample.exact if scheme.evaluates_training else sample.exact & test]
            tasks.append(partial(_run_fold, scheme.fitter, labelled, test, X, levels, seed))
    return tasks


def _run_fold(
    fitter: FoldFitter,
    sample: TrainingSample,
    test: Bools,
    X: Floats,
    levels: list[float],
    seed: int,
) -> FoldResult:
    """Fit to the rows outside `test`, and predict `X` with intervals and domain flags."""
    with limit_blas_threads():
        model, predicted = fitter(sample.select_rows(~test), X, seed)
        bounds = dict(zip(levels, model.predict_intervals(X, levels), strict=True))
        return FoldResult(predicted, bounds, model.check_domain(X).inside)


def collect_holdouts(
    dataset: StudyDataset, schemes: list[ValidationScheme], results: list[FoldResult]
) -> list[Holdout]:
    """Combine fold results by scheme.

    Parameters
    ----------
    dataset : StudyDataset
        Training data.
    schemes : list[ValidationScheme]
        Validation schemes.
    results : list[FoldResult]
        Results of the tasks from `build_fold_tasks`, in order.

    Returns
    -------
    list[Holdout]
        One result per scheme.
    """
    remaining = iter(results)
    return [
        _merge_folds(dataset, scheme, [next(remaining) for _ in scheme.folds]) for scheme in schemes
    ]


def _merge_folds(
    dataset: StudyDataset, scheme: ValidationScheme, folds: list[FoldResult]
) -> Holdout:
    """Concatenate one scheme's folds, and add the predictions of the baseline formulas."""
    sample, exact = dataset.sample, dataset.sample.exact
    rows = np.concatenate([np.flatnonzero(test & exact) for test in scheme.folds])
    is_test = (
        scheme.folds[0][exact] if scheme.evaluates_training else np.ones(len(rows), dtype=bool)
    )
    merged = {
        name: np.concatenate([f.predicted[name] for f in folds]) for name in folds[0].predicted
    }
    predicted = {name: values[is_test] for name, values in merged.items()}
    for name, key in dataset.formulas.items():
        values = dataset.columns.values.compute_scaled(key)[dataset.rows[rows]]
        if np.isfinite(values).any():
            predicted[name] = np.where(np.isfinite(values), values, np.nan)
    bounds = {
        level: tuple(np.hstack([fold.bounds[level] for fold in folds])[:, is_test])
        for level in folds[0].bounds
    }
    inside = np.concatenate([fold.in_domain for fold in folds])[is_test]
    training = None
    if scheme.evaluates_training:
        fitted = {name: values[~is_test] for name, values in merged.items()}
        training = sample.y[exact][~is_test], fitted
    block = sample.blocks if scheme.campaigns is None else scheme.campaigns
    return Holdout(
        scheme=scheme,
        rows=rows,
        block=block[rows],
        measured=sample.y[rows],
        predicted=predicted,
        bounds=bounds,
        in_domain=inside,
        training=training,
    )
