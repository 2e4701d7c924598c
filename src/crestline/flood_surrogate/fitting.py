"""Fitting a flood surrogate to storms that stay on disk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from crestline.core.arrays import Array, Ints, sample_indices
from crestline.core.errors import InputError
from crestline.flood_surrogate.basis import SpatialBasis, compute_basis
from crestline.flood_surrogate.calibration import (
    CalibrationCase,
    CalibrationData,
    calibrate_intervals,
)
from crestline.flood_surrogate.decoder import MapDecoder, compute_target_maps
from crestline.flood_surrogate.dynamics import fit_coastal_dynamics, fit_rainfall_dynamics
from crestline.flood_surrogate.estimation import NOISE_FACTORS, PatternRegression, StateEstimator
from crestline.flood_surrogate.model import FloodSurrogate
from crestline.flood_surrogate.records import MIN_STORM_COUNT, TrainingRecords
from crestline.flood_surrogate.routed_fitting import MAX_ROUTED_CELL_COUNT, fit_routed_model
from crestline.flood_surrogate.scenarios import bind_state
from crestline.flood_surrogate.site import SAMPLES_PER_HOUR, WET_DEPTH, FloodSite, TrainingStorm

_SAMPLE_CELL_COUNT = 1500
"""Number of cells on which the intervals are calibrated."""


def fit_surrogate(
    site: FloodSite, storms: Sequence[TrainingStorm], *, gauge_noise: float = 0.02, seed: int = 0
) -> FloodSurrogate:
    """Fit a surrogate, and calibrate its intervals by cross-validation over whole storms.

    Parameters
    ----------
    site : FloodSite
        Terrain, gauges and kind of forcing.
    storms : sequence of TrainingStorm
        At least `MIN_STORM_COUNT`. The maps of one are in memory at a time.
    gauge_noise : float, optional
        Nominal standard deviation of a gauge reading [m].
    seed : int, optional
        Seed of the noise added in training.

    Returns
    -------
    FloodSurrogate

    Raises
    ------
    InputError
        If there are too few storms, or if none wets a cell.
    """
    if len(storms) < MIN_STORM_COUNT:
        raise InputError(f"A surrogate needs at least {MIN_STORM_COUNT} storms, got {len(storms)}.")
    if not gauge_noise > 0:
        raise InputError(f"gauge_noise must be > 0, got {gauge_noise}.")
    if site.spill_level is not None:
        initial_depth = storms[0].read_checked_depth(site)[0].reshape(site.bed.shape)
        is_lake = (site.spill_level >= storms[0].forcing[0]) & (initial_depth > WET_DEPTH)
        site = replace(site, lake_depth=initial_depth * is_lake if is_lake.any() else None)
        del initial_depth
    is_ever_wet = np.zeros(site.bed.size, bool)

    def read_target_maps() -> Iterator[Array]:
        for storm in storms:
            depth = storm.read_checked_depth(site)
            np.logical_or(is_ever_wet, depth.max(axis=0) > WET_DEPTH, out=is_ever_wet)
            yield compute_target_maps(site, depth, storm.forcing)

    basis = compute_basis(read_target_maps())
    if not is_ever_wet.any():
        raise InputError(
            f"No training storm floods any cell deeper than {WET_DEPTH:g} m.",
            hint="Check the unit of the forcing, or train on larger storms.",
        )
    is_land = site.find_land_cells(float(np.median([storm.forcing[0] for storm in storms])))
    wet_cells = np.flatnonzero(is_ever_wet & is_land if is_land[is_ever_wet].any() else is_ever_wet)
    sample_cells = wet_cells[sample_indices(len(wet_cells), _SAMPLE_CELL_COUNT)]
    records, sample_depths = _project_storms(site, storms, basis, sample_cells)

    is_coastal = site.kind == "coastal"
    dynamics = fit_coastal_dynamics(records, seed) if is_coastal else fit_rainfall_dynamics(records)
    estimator = StateEstimator(records, is_coastal, gauge_noise, seed)
    value_indices, exact_noise = (
        np.arange(estimator.observations.shape[1]),
        NOISE_FACTORS[0] * gauge_noise,
    )
    best = degraded = estimator.get_regression(value_indices >= 0, exact_noise)
    if site.gauges:
        degraded = estimator.get_regression(value_indices < estimator.reading_count, gauge_noise)
    data = CalibrationData(site, storms, records, sample_cells, sample_depths)

    def list_held_out_cases(regression: PatternRegression) -> list[CalibrationCase]:
        cases = []
        for origin in data.select_origins():
            state = estimator.complete_state(regression, origin)
            projection = bind_state(dynamics[1 + records.folds[origin]], state)
            cases.append(CalibrationCase(origin, state, projection))
        return cases

    cases = list_held_out_cases(best)
    intervals = calibrate_intervals(
        data,
        MapDecoder.from_site(site, basis),
        cases,
        list_held_out_cases(degraded),
        (max(best.error, 1e-9), max(degraded.error, 1e-9)),
    )
    routed = None
    if site.kind == "rainfall" and site.bed.size <= MAX_ROUTED_CELL_COUNT:
        routed = fit_routed_model(data, basis, cases, gauge_noise, seed)
    return FloodSurrogate(
        site,
        basis,
        records,
        dynamics[0],
        intervals,
        float(gauge_noise),
        seed,
        *routed or (None, None),
    )


def _project_storms(
    site: FloodSite, storms: Sequence[TrainingStorm], basis: SpatialBasis, sample_cells: Ints
) -> tuple[TrainingRecords, Array]:
    """Return the records, and the depths at `sample_cells`."""
    gauge_depths, scores, sample_depths, forcing = [], [], [], []
    for storm in storms:
        depth = storm.read_checked_depth(site)
        maps = compute_target_maps(site, depth, storm.forcing)
        scores.append(basis.compute_scores(maps))
        gauge_depths.append(depth[:, site.gauge_cells])
        sample_depths.append(depth[:, sample_cells])
        samples = np.pad(storm.forcing, (SAMPLES_PER_HOUR - 1, 0), "edge")
        forcing.append(samples.reshape(-1, SAMPLES_PER_HOUR))
        del depth, maps  # before the next storm is read
    row_counts = [len(storm_scores) for storm_scores in scores]
    parameters = np.array([storm.parameters for storm in storms], float)
    parameters = parameters[:, np.ptp(parameters, axis=0) > 0]
    parameters = (parameters - parameters.mean(axis=0)) / parameters.std(axis=0)
    records = TrainingRecords(
        np.concatenate([np.arange(count) for count in row_counts]),
        np.concatenate(gauge_depths, dtype=float),
        np.concatenate(forcing, dtype=float),
        np.concatenate(scores),
        np.repeat(parameters, row_counts, axis=0),
    )
    return records, np.concatenate(sample_depths)
