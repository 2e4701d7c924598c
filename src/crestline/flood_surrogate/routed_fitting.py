"""Fitting the routed part of a rainfall surrogate, and blending it with the regression."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.flood_surrogate.basis import SpatialBasis, compute_basis
from crestline.flood_surrogate.calibration import (
    LEADS,
    CalibrationCase,
    CalibrationData,
    calibrate_intervals,
    smooth_by_lead,
)
from crestline.flood_surrogate.decoder import MapDecoder
from crestline.flood_surrogate.estimation import NOISE_FACTORS
from crestline.flood_surrogate.intervals import IntervalModel
from crestline.flood_surrogate.routed_model import RoutedModel, SpinUpCalibration
from crestline.flood_surrogate.routing.fitting import fit_network, get_storm_inputs
from crestline.flood_surrogate.routing.inference import StormTracker, TrackedStorm
from crestline.flood_surrogate.routing.residuals import fit_residual_regression
from crestline.flood_surrogate.routing.spin_up import prepend_antecedent_rain
from crestline.flood_surrogate.site import HISTORY_HOURS

MAX_ROUTED_CELL_COUNT = 500_000
_MIN_BLEND_WEIGHT = 0.2
"""A network with a lower mean weight is dropped: the case has processes that it lacks."""
_MAX_BLEND_WEIGHT = 0.98


class _TrackedCase(NamedTuple):
    """A case, its fold's model, and the storm tracked from readings with `noise` [m]."""

    case: CalibrationCase
    model: RoutedModel
    storm: TrackedStorm
    noise: float


def fit_routed_model(
    data: CalibrationData,
    basis: SpatialBasis,
    cases: list[CalibrationCase],
    gauge_noise: float,
    seed: int,
) -> tuple[RoutedModel, IntervalModel] | None:
    """Fit a storage network, weight it against the regression, and calibrate the blend.

    Parameters
    ----------
    data : CalibrationData
        The simulations of a rainfall site.
    basis : SpatialBasis
        EOFs of their depth.
    cases : list of CalibrationCase
        The regression's cross-validated forecasts.
    gauge_noise : float
        Nominal standard deviation of a reading [m].
    seed : int
        Seed of the noise added for the calibration.

    Returns
    -------
    tuple or None
        The routed model and its intervals; None if it does not improve the maps.
    """
    records = data.records
    model, fold_models = _fit_fold_models(data)
    noises = NOISE_FACTORS[0] * gauge_noise, gauge_noise
    errors = np.random.default_rng(seed).normal(0, gauge_noise, records.gauge_depths.shape)

    def track_case(
        case: CalibrationCase, depths: Floats, noise: float, is_truncated: bool = False
    ) -> _TrackedCase:
        fold_model, end = fold_models[records.folds[case.origin]], case.origin + 1
        start = case.origin - (HISTORY_HOURS if is_truncated else records.hours[case.origin])
        record = depths[start:end], records.forcing[start + 1 : end]
        if is_truncated:
            is_donor = records.storm_indices != records.storm_indices[case.origin]
            record = prepend_antecedent_rain(fold_model.tracker, records, *record, is_donor)
        return _TrackedCase(case, fold_model, fold_model.tracker.track_storm(*record, noise), noise)

    def blend_cases(tracked: list[_TrackedCase], weights: Floats) -> list[CalibrationCase]:
        return [
            replace(
                case,
                project_states=fold_model.build_projection(
                    storm, noise, case.project_states, basis.mode_count, weights
                ),
            )
            for case, fold_model, storm, noise in tracked
        ]

    decoder = MapDecoder.from_site(data.site, basis)
    decoder = replace(decoder, tables=model.tables, residual_basis=model.residual_basis)
    exact = [track_case(case, records.gauge_depths, noises[0]) for case in cases]
    weights = _fit_blend_weights(data, decoder, cases, blend_cases(exact, model.blend_weights))
    if weights.mean() < _MIN_BLEND_WEIGHT:
        return None
    noisy_depths = np.maximum(records.gauge_depths + errors, 0)
    noisy = [track_case(case, noisy_depths, gauge_noise) for case in cases]
    intervals = calibrate_intervals(
        data, decoder, blend_cases(exact, weights), blend_cases(noisy, weights), noises
    )
    late_cases = [case for case in cases if records.hours[case.origin] > HISTORY_HOURS]
    spin_up = None
    if truncated := [
        track_case(case, records.gauge_depths, noises[0], is_truncated=True)
        for case in late_cases[::2]
    ]:
        spin_up = SpinUpCalibration(
            calibrate_intervals(data, decoder, blend_cases(truncated, weights)),
            _compute_typical_misfit(truncated),
        )
    misfit = _compute_typical_misfit(exact)
    return replace(model, blend_weights=weights, typical_misfit=misfit, spin_up=spin_up), intervals


def _compute_typical_misfit(tracked: list[_TrackedCase]) -> float:
    """Return the upper decile of the misfit, or 1 if that is larger."""
    return float(np.fmax(np.quantile([each.storm.misfit for each in tracked], 0.9), 1))


def _fit_fold_models(data: CalibrationData) -> tuple[RoutedModel, list[RoutedModel]]:
    """Return the unblended model, and a copy for each fold whose residual regression omits it."""
    site, records = data.site, data.records
    network, tables = fit_network(site, data.storms)
    storm_volumes = [
        network.compute_volumes(network.initial_volumes, *get_storm_inputs(storm))[0]
        for storm in data.storms
    ]

    def read_table_errors() -> Iterator[Array]:
        for storm, each in zip(data.storms, storm_volumes, strict=True):
            yield storm.read_checked_depth(site) - tables.compute_depth(each)

    basis, volumes = compute_basis(read_table_errors()), np.vstack(storm_volumes)
    scores = np.vstack([basis.compute_scores(errors) for errors in read_table_errors()])
    regression, fold_regressions, held_out_scores = fit_residual_regression(
        tables, volumes, scores, records.folds
    )
    gauge_tables = tables.select_cells(site.gauge_cells)
    gauge_modes = basis.select_cells(site.gauge_cells).compute_maps(np.eye(basis.mode_count))
    gauge_errors = records.gauge_depths - gauge_tables.compute_depth(volumes)
    gauge_errors -= held_out_scores @ gauge_modes
    tracker = StormTracker.from_training(
        network, gauge_tables, regression, gauge_modes, volumes, gauge_errors
    )
    model = RoutedModel(
        tracker,
        tables,
        basis,
        gauge_errors.T @ gauge_errors / len(scores),
        (scores - held_out_scores).T @ gauge_errors / len(scores),
        blend_weights=np.ones(len(LEADS)),
        typical_misfit=1.0,
        spin_up=None,
    )
    trackers = [replace(tracker, residuals=each) for each in fold_regressions]
    return model, [replace(model, tracker=each) for each in trackers]


def _fit_blend_weights(
    data: CalibrationData,
    decoder: MapDecoder,
    regression_cases: list[CalibrationCase],
    routed_cases: list[CalibrationCase],
) -> Floats:
    """Return, by lead, the weight of the routed map with the least squared error."""
    decoder = decoder.select_cells(data.sample_cells)
    products: Array = np.zeros((2, len(LEADS)))
    for regression_case, routed_case in zip(regression_cases, routed_cases, strict=True):
        scores, actual = data.project_case(regression_case)
        depth = decoder.basis.compute_maps(scores)
        change = decoder.compute_signed_depth(data.project_case(routed_case)[0]) - depth
        products[:, : len(actual)] += np.sum([change * (actual - depth), change**2], axis=2)
    weights = {lead: top / bottom for lead, (top, bottom) in enumerate(products.T) if bottom > 0}
    return smooth_by_lead(weights, 0).clip(1 - _MAX_BLEND_WEIGHT, _MAX_BLEND_WEIGHT)
