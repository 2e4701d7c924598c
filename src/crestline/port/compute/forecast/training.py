"""Training and blocked cross-validation of the peak forecaster."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Floats, Ints, split_range
from crestline.core.errors import InputError
from crestline.core.timestamps import DAY, HOUR
from crestline.port.compute.forecast.error_distribution import ErrorDistribution
from crestline.port.compute.forecast.forecaster import (
    CHUNK_ROWS,
    INTERVAL_LEVEL,
    STORM_FRACTION,
    ErrorFeatures,
    ForecastMember,
    PeakForecast,
    PeakForecaster,
    compute_error_features,
)
from crestline.port.compute.forecast.high_waters import compute_observed_levels, predict_high_waters
from crestline.port.compute.forecast.ridge import RidgeSolution, RidgeTrainer
from crestline.port.compute.forecast.simulated_forecasts import compute_reference_spread
from crestline.port.compute.forecast.surge import (
    SurgeDesign,
    SurgeSource,
    compute_level_curves,
)
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_channel import WEATHER_CHANNELS
from crestline.port.compute.observations.gridded_gauge import FRESH
from crestline.port.compute.observations.labels import compute_future_peaks
from crestline.port.compute.observations.quality_control import compute_robust_std
from crestline.port.compute.observations.records import FORECAST_SOURCES
from crestline.port.compute.observations.tide import count_days

_MAX_HELD_OUT_ROWS = 40_000
_MAX_WINDOW_ROWS = 8_000
_WINDOW_BIN_WIDTH = 12 * HOUR
_STORM_ERROR_RATIOS = np.arange(0.04, 0.37, 0.02)
# Above `INTERVAL_LEVEL`, since later storms exceed those in training.
_STORM_COVERAGE = 0.91


@dataclass(frozen=True)
class _MemberFit:
    """A member, its regression, and its out-of-fold errors at `indices` of the training rows."""

    member: ForecastMember
    solution: RidgeSolution
    indices: Ints
    residuals: Floats
    error_scale: Floats
    timing_margins: Floats


def fit_forecaster(
    conditions: PortConditions, fold_starts: Ints
) -> tuple[PeakForecaster, list[PeakForecaster]]:
    """Fit the forecaster to the full record, and with each fold held out.

    A set of sources gets a member only if that reduces the cross-validated error of every retained
    subset.

    Parameters
    ----------
    conditions : PortConditions
        Gauge and weather records on the time grid.
    fold_starts : Ints
        Start of each fold but the first [Unix time, s].

    Returns
    -------
    forecaster : PeakForecaster
        Fit to all rows.
    fold_forecasters : list[PeakForecaster]
        For each fold, the fit to the other folds.

    Raises
    ------
    InputError
        If under four days of readings are followed by a horizon of data.
    """
    grid, gauge = conditions.grid, conditions.gauge
    peaks, is_known = compute_future_peaks(gauge)
    rows = np.flatnonzero(is_known & (gauge.staleness == FRESH))
    if len(rows) < grid.count_slots(4 * DAY):
        raise InputError(
            f"{gauge.station.name} has too many gaps: training requires at least 4 days of readings"
            f" that are each followed by {grid.horizon // HOUR} hours of data."
        )
    rows = rows[:: int(np.clip(len(rows) // 20_000, 1, grid.count_slots(HOUR)))]
    design = _build_design(conditions, rows)
    trainer = RidgeTrainer(design, conditions, rows, fold_starts)
    fits = _select_members(trainer, peaks)
    errors = np.concatenate([fit.residuals / fit.error_scale for fit in fits])
    distribution = ErrorDistribution.from_errors(errors, 2 * count_days(trainer.times))
    margin = float(np.quantile(np.hstack([fit.timing_margins for fit in fits]), INTERVAL_LEVEL))
    forecaster = PeakForecaster(design, tuple(fit.member for fit in fits), distribution, margin)
    fold_members = (
        tuple(replace(fit.member, weights=fit.solution.fold_weights[fold]) for fit in fits)
        for fold in range(trainer.fold_count)
    )
    fold_forecasters = [replace(forecaster, members=members) for members in fold_members]
    factors = _calibrate_window_scale(trainer, fold_forecasters)
    return replace(forecaster, window_scale_factors=factors), [
        replace(other, window_scale_factors=factors) for other in fold_forecasters
    ]


def _calibrate_window_scale(
    trainer: RidgeTrainer, fold_forecasters: list[PeakForecaster]
) -> tuple[float, ...]:
    """Find the lowest factors, >= 1, at which held-out high waters have the nominal coverage."""
    conditions, horizon = trainer.conditions, trainer.conditions.grid.horizon
    if horizon <= _WINDOW_BIN_WIDTH:  # the scale is already fitted to a single high water
        return (1.0,)
    stride = -(-len(trainer.rows) // _MAX_WINDOW_ROWS)
    rows, folds = trainer.rows[::stride], trainer.folds[::stride]
    parts = [
        predict_high_waters(
            replace(forecaster, window_scale_factors=(1.0,)), conditions, rows[folds == fold]
        )
        for fold, forecaster in enumerate(fold_forecasters)
    ]
    levels = PeakForecast.from_parts([part.levels for part in parts])
    tide_times = np.concatenate([part.tide_time for part in parts])
    errors = compute_observed_levels(conditions.gauge, tide_times) - levels.curve_max
    low, high = levels.interval
    ratios = errors / (np.where(errors > 0, high, low) - levels.curve_max)
    bin_count = -(-horizon // _WINDOW_BIN_WIDTH)
    bins = (levels.lead - 1) * bin_count // horizon
    samples = (ratios[(bins == index) & np.isfinite(ratios)] for index in range(bin_count))
    return tuple(
        max(float(np.quantile(sample, INTERVAL_LEVEL)), 1.0) if len(sample) else 1.0
        for sample in samples
    )


def _select_members(trainer: RidgeTrainer, peaks: Floats) -> list[_MemberFit]:
    """Fit the useful sets of sources, and return them by increasing error."""
    design, fits = trainer.design, list[_MemberFit]()
    forecast_mask = _compute_mask(design, FORECAST_SOURCES)
    weather_mask = _compute_mask(design, WEATHER_CHANNELS)
    gauge_mask = _compute_mask(design, trainer.conditions.upstream)
    # To limit the number of fits, forecasts are combined only with whole groups of measurements.
    groups = {0, weather_mask, gauge_mask, weather_mask | gauge_mask}
    for mask in sorted(range(2 ** len(design.sources)), key=int.bit_count):
        if mask & forecast_mask and mask & ~forecast_mask not in groups:
            continue
        if mask == 0 or trainer.has_enough_rows(mask):
            candidate = _fit_member(trainer, trainer.solve_unweighted(mask), peaks)
            simpler = (other for other in fits if other.member.source_mask & ~mask == 0)
            if all(_compute_error_ratio(candidate, other) < 1 for other in simpler):
                fits.append(candidate)
    gauge_only = fits[0]
    fits.sort(key=lambda fit: _compute_error_ratio(fit, gauge_only))
    if design.has_storm_terms:
        fallback = next(n for n, f in enumerate(fits) if not f.member.source_mask & forecast_mask)
        for index in {0, fallback, len(fits) - 1}:
            fits[index] = _refine_member(trainer, fits[index], peaks)
    return fits


def _compute_mask(design: SurgeDesign, names: Container[str]) -> int:
    """Compute the bit mask of the design's sources that are in `names`."""
    return sum(1 << index for index, name in enumerate(design.source_names) if name in names)


def _refine_member(trainer: RidgeTrainer, fit: _MemberFit, peaks: Floats) -> _MemberFit:
    """Refit with row weights, if that reduces the storm-weighted error of the peak."""
    solution = trainer.solve_weighted(fit.solution, float(fit.residuals.std()))
    weighted = _fit_member(trainer, solution, peaks)
    row_weights = trainer.compute_storm_weights(trainer.rows[fit.indices])
    return min(fit, weighted, key=lambda candidate: row_weights @ candidate.residuals**2)


def _compute_error_ratio(fit: _MemberFit, reference: _MemberFit) -> float:
    """Return the squared error of `fit` relative to `reference`, on their common rows."""
    _, indices, reference_indices = np.intersect1d(
        fit.indices, reference.indices, True, return_indices=True
    )
    reference_error = max((reference.residuals[reference_indices] ** 2).sum(), 1e-300)
    return float((fit.residuals[indices] ** 2).sum() / reference_error)


def _build_design(conditions: PortConditions, rows: Ints) -> SurgeDesign:
    """Build the feature specification from the training rows."""
    gauge = conditions.gauge
    surge_std = max(float(np.std(gauge.surge.values[rows])), 1e-3)
    sources = []
    for name in (*conditions.upstream, *WEATHER_CHANNELS):
        values = [channel.values[rows] for channel in conditions.get_channels(name)]
        if values and np.isfinite(values).any():
            finite = np.array(values)[np.isfinite(values)]
            max_anomaly = float(abs(finite - finite.mean()).max())
            limit = 1.25 * max_anomaly if name in WEATHER_CHANNELS else 100.0
            scale = surge_std / max(float(finite.std()), compute_robust_std(finite))
            sources.append(SurgeSource(name, scale, limit))
    for name, forecast in conditions.forecasts.items():
        if forecast.is_usable[rows].any():
            scale = surge_std / max(float(np.nanstd(forecast.current_values[:, rows])), 1e-3)
            spread = compute_reference_spread(forecast.issued, surge_std)
            sources.append(SurgeSource(name, scale, 0.0, forecast.issued.is_simulated, spread))
    tide = gauge.tide[rows]
    seasonal = count_days(conditions.grid.compute_times()[rows]) > 700
    return SurgeDesign(
        tuple(sources),
        float(tide.mean()),
        max(float(tide.std()), 0.01),
        surge_std,
        seasonal,
        has_storm_terms=seasonal,
        forecast_hours=conditions.grid.horizon // HOUR,
    )


def _fit_member(trainer: RidgeTrainer, solution: RidgeSolution, peaks: Floats) -> _MemberFit:
    """Fit the error scale of a regression to its out-of-fold errors of `peaks` [m]."""
    mask, stride = solution.source_mask, -(-len(trainer.rows) // _MAX_HELD_OUT_ROWS)
    indices = trainer.find_usable_indices(mask)
    indices = indices[indices % stride == 0]
    member = ForecastMember(mask, solution.weights, solution.lead_rmse, np.zeros(0), 1e-3)
    parts = [
        _evaluate_held_out(trainer, replace(member, weights=weights), fold_rows[part], peaks)
        for fold, weights in enumerate(solution.fold_weights)
        if len(fold_rows := trainer.rows[indices[trainer.folds[indices] == fold]])
        for part in split_range(len(fold_rows), CHUNK_ROWS)
    ]
    residuals, shortfall, surges, *columns = map(np.hstack, zip(*parts, strict=True))
    # The maximum of a mean curve underestimates the mean maximum. A storm model has that bias in
    # its intercept, since the mean of the standardised errors would scale it up in storms.
    features = ErrorFeatures(*columns)
    bias = residuals.mean() if trainer.design.has_storm_terms else 0.0
    residuals, shift = residuals - bias, np.zeros_like(solution.weights)
    shift[0] = bias / trainer.design.constant_feature
    solution = replace(
        solution, weights=solution.weights + shift, fold_weights=solution.fold_weights + shift
    )
    member = replace(
        member, weights=solution.weights, scale_weights=_fit_error_scale(features, residuals)
    )
    min_scale = float(np.quantile(member.predict_error_scale(features), 0.005))
    member = replace(member, min_scale=min_scale)
    member = _calibrate_storm_error(member, features, residuals, surges)
    scale = member.predict_error_scale(features)
    return _MemberFit(member, solution, indices, residuals, scale, shortfall / scale)


def _evaluate_held_out(
    trainer: RidgeTrainer, member: ForecastMember, rows: Ints, peaks: Floats
) -> tuple[Floats, ...]:
    """Return peak residuals, deficits at the true peak, forecast surges [m] and error features."""
    design, conditions = trainer.design, trainer.conditions
    anomalies = design.build_features(conditions, rows, member.source_mask).T @ member.weights
    curves = compute_level_curves(conditions, rows, anomalies)
    observed = compute_level_curves(conditions, rows, trainer.compute_targets(rows))
    true_lead, curve_max = observed.argmax(axis=1), curves.max(axis=1)
    features = compute_error_features(design, member, conditions, rows, anomalies, curves)
    shortfall = curve_max - curves[np.arange(len(rows)), true_lead]
    residuals = peaks[rows] - curve_max
    tide = conditions.gauge.select_tide_ahead(rows)[np.arange(len(rows)), curves.argmax(axis=1)]
    surges = curve_max - tide
    return residuals, shortfall, surges, features.base_rmse, features.columns, features.excess_surge


def _calibrate_storm_error(
    member: ForecastMember, features: ErrorFeatures, residuals: Floats, surges: Floats
) -> ForecastMember:
    """Set the lowest storm error ratio whose interval covers the highest forecast surges."""
    is_storm = surges >= np.quantile(surges, 1 - STORM_FRACTION)
    for ratio in _STORM_ERROR_RATIOS:
        member = replace(member, storm_error_ratio=float(ratio))
        errors = residuals / member.predict_error_scale(features)
        low, high = np.quantile(errors, [(1 - INTERVAL_LEVEL) / 2, (1 + INTERVAL_LEVEL) / 2])
        if ((errors >= low) & (errors <= high))[is_storm].mean() >= _STORM_COVERAGE:
            break
    return member


def _fit_error_scale(features: ErrorFeatures, residuals: Floats) -> Floats:
    """Fit a gamma regression of the absolute residuals, shrunk towards the base RMSE."""
    X, sizes = features.columns.T, abs(residuals) / features.base_rmse
    centre = np.append(0, X[:, 1:].mean(axis=0))
    X, weights = X - centre, np.zeros(X.shape[1])
    weights[0] = np.log(max(sizes.mean(), 1e-6))
    prior = np.diag(np.append(1e-9, np.full(X.shape[1] - 1, 300.0)))
    normal = X.T @ X + prior
    for _ in range(25):
        gradient = np.minimum(sizes / np.exp(X @ weights), 10) - 1
        weights += np.linalg.solve(normal, X.T @ gradient - prior @ weights)
    weights[0] -= weights @ centre
    return weights
