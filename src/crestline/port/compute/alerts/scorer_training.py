"""Training of each alert method, and selection of its thresholds by cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints, sample_indices
from crestline.core.errors import InputError
from crestline.core.timestamps import DAY, YEAR
from crestline.learn.classification import LogisticModel, select_threshold
from crestline.learn.fitting.logistic import fit_logistic
from crestline.port.compute.alerts.episodes import NO_INCIDENT, AlertVerifier
from crestline.port.compute.alerts.evidence import AlertEvidence, EvidenceBuilder
from crestline.port.compute.alerts.scorers import (
    AlertMethod,
    AlertScorer,
    build_baseline_features,
    build_second_stage_features,
    raise_to_flood_risk,
)
from crestline.port.compute.alerts.state_machine import compute_alert_holds
from crestline.port.compute.evaluation.hindcast import MethodAlerts
from crestline.port.compute.evaluation.sparse.feature_selection import (
    fit_balanced_elastic_net,
    select_top_columns,
)
from crestline.port.compute.evaluation.sparse.window_features import (
    compute_window_features,
    list_predictor_families,
)
from crestline.port.compute.forecast.forecaster import PeakForecast, PeakForecaster
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import GriddedGauge
from crestline.port.compute.observations.labels import (
    IncidentLabels,
    build_level_labels,
    build_warning_labels,
)
from crestline.port.compute.observations.records import PortRecords
from crestline.port.settings import PortSettings

_MIN_EXCEEDANCE_DAYS = 12
_MIN_WARNINGS = 5
_MAX_ROWS = 60_000
_MAX_WATCH_THRESHOLD = 0.05
_EARLY_ODDS_RATIO = 16.0  # a threshold of 0.2 becomes 0.8
_BUDGET_THRESHOLDS = np.r_[np.arange(98, 10, -2) / 100, np.arange(20, 1, -1) / 200].tolist()
_MIN_BUDGET_THRESHOLD = min(_BUDGET_THRESHOLDS)
_BASELINES: tuple[AlertMethod, ...] = ("tide plus persistence", "tide table", "context only")


@dataclass(frozen=True)
class TrainingLabels:
    """Labels for fitting the alert methods, and the labels of the actual target.

    Attributes
    ----------
    labels : IncidentLabels
        Labels for fitting and threshold selection.
    true_labels : IncidentLabels
        Labels of the actual target.
    level : float
        Level of `labels` [m]: the flood level, or a lower proxy if that is rarely reached; 0 for
        official warnings.
    true_level : float
        Flood level [m]; 0 for official warnings.
    cautions : tuple[str, ...]
        Limitations to report.
    """

    labels: IncidentLabels
    true_labels: IncidentLabels
    level: float = 0.0
    true_level: float = 0.0
    cautions: tuple[str, ...] = ()


def build_training_labels(
    settings: PortSettings, gauge: GriddedGauge, records: PortRecords
) -> TrainingLabels:
    """Build the training labels, at a lower proxy level if floods are too rare to fit to.

    Parameters
    ----------
    settings : PortSettings
        Port settings.
    gauge : GriddedGauge
        Gauge on the time grid.
    records : PortRecords
        Gauge, weather and warning records of the port.

    Returns
    -------
    TrainingLabels
        Training and true labels.

    Raises
    ------
    InputError
        If the flood level is implausible for the record, or there are under 5 official warnings.
    """
    if records.warnings is not None or settings.flood_level is None:
        return _build_labels_from_warnings(gauge, records)
    good, flood = gauge.checked.good, settings.flood_level
    days = np.split(good.values, np.flatnonzero(np.diff(good.times // DAY)) + 1)
    surge_std = gauge.station.limits.surge_std
    daily_maxima = np.sort([day.max() for day in days])[::-1]
    if flood <= np.median(good.values) or flood > daily_maxima[0] + max(2.5, 16 * surge_std):
        raise InputError(
            f"flood_level = {flood:g} m is implausible for {gauge.station.name}, whose readings"
            f" have a median of {np.median(good.values):.2f} m and a maximum of"
            f" {daily_maxima[0]:.2f} m.",
            hint="Give flood_level in metres, on the gauge's datum.",
        )
    level = min(flood, float(daily_maxima[min(_MIN_EXCEEDANCE_DAYS, len(daily_maxima) // 4)]))
    labels = build_level_labels(gauge, flood)
    if level == flood:
        return TrainingLabels(labels, labels, flood, flood)
    caution = (
        f"The flood level was reached on {(daily_maxima >= flood).sum()} days of training (the"
        f" highest reading is {daily_maxima[0]:.2f} m). Its probability is derived from the"
        " forecast errors on all tides. The thresholds were chosen, and the baselines fitted,"
        f" at a proxy level of {level:.2f} m."
    )
    if flood > daily_maxima[0] + max(1, 8 * surge_std):
        caution += " That is far below the flood level: check that both use the same datum."
    return TrainingLabels(build_level_labels(gauge, level), labels, level, flood, (caution,))


def _build_labels_from_warnings(gauge: GriddedGauge, records: PortRecords) -> TrainingLabels:
    """Build training labels from official warnings, of which at least 5 must have data."""
    if records.warnings is None:
        raise InputError("The port needs a flood_level, or a [warnings] table.")
    labels = build_warning_labels(gauge.grid, records.warnings)
    before = gauge.grid.find_slots(labels.starts) - 1
    count = int((gauge.staleness[before[(before >= 0) & (before < gauge.grid.size)]] == 0).sum())
    if count < _MIN_WARNINGS:
        raise InputError(
            f"Only {count} official warnings coincide with usable training readings; at least"
            f" {_MIN_WARNINGS} are required.",
            hint="Add more years or areas, or set a flood_level instead.",
        )
    caution = f"Training had only {count} official warnings, so the probabilities are approximate."
    return TrainingLabels(labels, labels, cautions=(caution,) if count < 20 else ())


@dataclass(frozen=True)
class _FittedScorer:
    """An alert method fitted to a subset of the rows.

    Attributes
    ----------
    predict : Callable[[Ints, float], Floats]
        Function of row indices and a level [m] that returns probabilities.
    """

    logistic: LogisticModel | None
    predictors: tuple[str, ...]
    predict: Callable[[Ints, float], Floats]
    feature_means: tuple[float, ...] = ()


def fit_scorers(
    settings: PortSettings,
    conditions: PortConditions,
    rows: Ints,
    folds: Ints,
    forecast: PeakForecast,
    targets: TrainingLabels,
    fold_forecasters: Sequence[PeakForecaster],
    alert_method: AlertMethod,
) -> list[tuple[AlertScorer, MethodAlerts]]:
    """Fit every alert method and cross-validate it.

    Parameters
    ----------
    settings : PortSettings
        Port settings.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    rows : Ints
        Indices of the grid slots to evaluate.
    folds : Ints
        Fold index of each row.
    forecast : PeakForecast
        Out-of-fold peak forecast at `rows`.
    targets : TrainingLabels
        Training and true labels.
    fold_forecasters : Sequence[PeakForecaster]
        Forecaster of each fold, fitted to the others.
    alert_method : AlertMethod
        Method that raises the alerts.

    Returns
    -------
    list[tuple[AlertScorer, MethodAlerts]]
        Each method's scorer, and its alerts with each fold excluded from both the fit and the
        threshold.
    """
    positive, is_known = targets.labels.positive[rows], targets.labels.is_known[rows]
    first, forecast_folds = int(conditions.gauge.checked.good.times[0]), folds
    if not is_known.all() and settings.warnings:  # the list may cover only the last quarter
        folds = np.minimum((folds.max() + 1) * np.cumsum(is_known) // is_known.sum(), folds.max())
    pooled = list(conditions.pooled)

    def fit_regression(
        X: Floats, is_level_relative: bool, penalty: float, train: Ints
    ) -> _FittedScorer:
        train = train[:: len(train) // _MAX_ROWS + 1]
        logistic = fit_logistic(X[train], positive[train], penalty=penalty / max(len(train), 1))

        def predict_probability(indices: Ints, level: float) -> Floats:
            offset = level - targets.level if is_level_relative else 0.0
            return logistic.predict_probability(X[indices] - offset)

        means = tuple(X[train].mean(axis=0).tolist()) if len(train) else ()
        return _FittedScorer(logistic, (), predict_probability, means)

    def fit_sparse(train: Ints) -> _FittedScorer:
        # The classes are weighted equally, so subsampling each one loses little.
        classes = (train[positive[train]], train[~positive[train]])
        train = np.concatenate([members[sample_indices(len(members), 8000)] for members in classes])
        names = list(list_predictor_families(1 + len(pooled)))
        features = compute_window_features(conditions, pooled, rows[train], names)
        labels = positive[train][features.indices]
        top = select_top_columns(features.X, labels)
        logistic = fit_balanced_elastic_net(features.X[:, top], labels)
        chosen = [names[n] for n in top]

        def predict_probability(indices: Ints, level: float) -> Floats:
            selected = compute_window_features(conditions, pooled, rows[indices], chosen)
            return selected.merge_by_maximum(logistic.predict_probability(selected.X), len(indices))

        return _FittedScorer(logistic, tuple(chosen), predict_probability)

    fits: dict[AlertMethod, Callable[[Ints], _FittedScorer]] = {
        "default": lambda _: _FittedScorer(
            None, (), lambda at, level: forecast.compute_exceedance_probability(level)[at]
        ),
        "sparse": fit_sparse,
    }
    if settings.warnings:
        X = build_second_stage_features(
            conditions, rows, forecast, fold_forecasters[0].design.seasonal
        )
        fits["default"] = partial(fit_regression, X, False, 30.0)
    for method in _BASELINES:
        X = build_baseline_features(method, conditions, rows, targets.level)
        fits[method] = partial(fit_regression, X, method != "context only", 0.1)
    flood_level = np.inf if settings.flood_level is None else settings.flood_level
    builder = EvidenceBuilder(conditions, first, forecast, flood_level)
    exceedance = forecast.compute_exceedance_probability(flood_level)
    is_selected = (exceedance >= _MIN_BUDGET_THRESHOLD) & (settings.warnings is None)
    high_waters = [
        builder.predict_high_water_threats(forecaster, is_selected & (forecast_folds == fold))
        for fold, forecaster in enumerate(fold_forecasters)
    ]

    def build_evidence(scorer: AlertScorer, probability: Floats) -> AlertEvidence:
        if scorer.logistic is None:
            return builder.build_evidence(probability, high_waters)
        if scorer.method == alert_method:
            probability = raise_to_flood_risk(scorer, probability, exceedance)
        return builder.build_evidence(probability)

    slots = conditions.grid.list_slots_from(first)
    slot_folds = folds[np.maximum(np.searchsorted(rows, slots, "right") - 1, 0)]
    verifier = AlertVerifier(conditions.gauge, targets.true_labels, first, flood_level)
    tuner = _ScorerTuner(
        settings, conditions.grid.step, rows, folds, slot_folds, targets, verifier, build_evidence
    )
    return [tuner.fit_scorer(method, fit) for method, fit in fits.items()]


@dataclass(frozen=True)
class _ScorerTuner:
    """Cross-validation and threshold selection, common to all alert methods.

    Attributes
    ----------
    folds, slot_folds : Ints
        Fold index of each row, and of each slot of the period.
    """

    settings: PortSettings
    step: int
    rows: Ints
    folds: Ints
    slot_folds: Ints
    targets: TrainingLabels
    verifier: AlertVerifier
    build_evidence: Callable[[AlertScorer, Floats], AlertEvidence]

    def fit_scorer(
        self, method: AlertMethod, fit: Callable[[Ints], _FittedScorer]
    ) -> tuple[AlertScorer, MethodAlerts]:
        """Fit a method to all rows, and choose its thresholds from out-of-fold probabilities."""
        targets, is_known = self.targets, self.targets.labels.is_known[self.rows]
        proxy, actual = np.zeros((2, len(self.rows)))
        for fold in np.unique(self.folds):
            indices = np.flatnonzero(self.folds == fold)
            fitted = fit(np.flatnonzero(is_known & (self.folds != fold)))
            proxy[indices] = actual[indices] = fitted.predict(indices, targets.level)
            if targets.level != targets.true_level:
                actual[indices] = fitted.predict(indices, targets.true_level)
        final = fit(np.flatnonzero(is_known))
        watch = self._choose_f_score_threshold(proxy, is_known, beta=4)
        is_direct = final.logistic is None

        def build_scorer(warning: float) -> AlertScorer:
            return AlertScorer(
                method,
                final.logistic,
                final.predictors,
                final.feature_means,
                min(watch, warning, _MAX_WATCH_THRESHOLD if is_direct else 1.0),
                warning,
                _EARLY_ODDS_RATIO if is_direct else 1.0,
            )

        def compute_alerts(warning: float) -> Ints:
            scorer = build_scorer(warning)
            return compute_alert_holds(self.build_evidence(scorer, actual), scorer).alert

        @cache
        def find_false_warnings(warning: float) -> Ints:
            starts, outcomes = self.verifier.classify_warnings(compute_alerts(warning))
            return np.asarray(starts[outcomes == NO_INCIDENT])

        def choose_warning_threshold(excluded_fold: int) -> float:
            if (budget := self.settings.false_alerts_per_year) is not None:
                is_used = self.slot_folds != excluded_fold
                return self._choose_budget_threshold(find_false_warnings, is_used, budget)
            is_used = is_known & (self.folds != excluded_fold)
            best = self._choose_f_score_threshold(proxy, is_used, beta=2)
            # For a calibrated probability the F2 optimum is below 0.2; more is sampling noise.
            return min(best, 0.2 if is_direct else 0.3) if method == "default" else best

        alert = np.zeros(len(self.slot_folds), np.int64)
        for fold in np.unique(self.folds):
            in_fold = self.slot_folds == fold
            alert[in_fold] = compute_alerts(choose_warning_threshold(fold))[in_fold]
        return build_scorer(choose_warning_threshold(-1)), MethodAlerts(actual, alert)

    def _choose_f_score_threshold(self, proxy: Floats, is_used: Bools, beta: float) -> float:
        """Maximise F-beta on the rows in `is_used`, but exceed the base rate, up to 0.1."""
        positive = self.targets.labels.positive[self.rows]
        base_rate = positive[self.targets.labels.is_known[self.rows]].mean()
        best = select_threshold(proxy[is_used], positive[is_used], beta=beta)
        return max(best, float(np.clip(base_rate, 0.01, 0.1)))

    def _choose_budget_threshold(
        self, find_false_warnings: Callable[[float], Ints], is_used: Bools, max_per_year: float
    ) -> float:
        """Choose the lowest threshold that meets the budget in `is_used`, as all higher ones do.

        At still lower thresholds warnings merge and their count falls, which is no improvement.
        """
        years = (self.verifier.is_verified & is_used).sum() * self.step / YEAR
        chosen = 0.995
        for threshold in _BUDGET_THRESHOLDS:
            if is_used[find_false_warnings(threshold)].sum() > max_per_year * years:
                break
            chosen = threshold
        return chosen
