"""Fit a surrogate to a case's simulated storms, and validate it on those held out."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from crestline.core.arrays import Array, Bools, Floats
from crestline.core.errors import InputError
from crestline.core.parallel import Progress
from crestline.flood_surrogate.evaluation import SurrogateEvaluation, evaluate_surrogate
from crestline.flood_surrogate.fitting import fit_surrogate
from crestline.flood_surrogate.gauge_placement import GaugeCandidate, rank_gauge_sites
from crestline.flood_surrogate.model import FloodSurrogate
from crestline.flood_surrogate.site import HORIZON_HOURS, FloodSite, SurrogateGauge, TrainingStorm
from crestline.inundation.compute.initial_state import EDGES
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.compute.storm_design import DesignStorm
from crestline.inundation.compute.storm_records import SITE_KINDS, StormRecords, list_hydrographs

MIN_STORM_COUNT, MAX_STORM_COUNT = 8, 200
HELD_OUT_FRACTION = 0.25


@dataclass(frozen=True)
class ValidatedSurrogate:
    """A surrogate fitted to all storms, with the errors of one that did not see the last few."""

    model: FloodSurrogate
    evaluation: SurrogateEvaluation
    held_out_count: int
    gauge_candidates: tuple[GaugeCandidate, ...]


@dataclass(frozen=True)
class TrainingResults:
    """Everything that a training's report and summary show.

    Attributes
    ----------
    storms, forcings : list
        Each simulated storm, and its series of the surrogate's input in SI units.
    reused_count : int
        The storms that the output directory already held.
    solver_cpu_time : float
        Of all storms [s].
    warnings, notes : tuple of str
        From the case and its simulations.
    """

    surrogate: ValidatedSurrogate
    storms: list[DesignStorm]
    forcings: list[Floats]
    reused_count: int
    solver_cpu_time: float
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def longest_lead(self) -> int:
        """The longest lead [h] at which the held-out storms include their peaks."""
        return min(HORIZON_HOURS, self.storms[0].hour_count // 12 * 6)


def get_default_storm_count(records: StormRecords) -> int:
    """Return the number of storms to simulate. A correction to the bathtub needs fewer.

    Parameters
    ----------
    records : StormRecords
        The case's forcing.

    Returns
    -------
    int
    """
    return MIN_STORM_COUNT if records.is_tide_only else 16


def create_site(model: InundationModel, records: StormRecords) -> FloodSite:
    """Describe a case's terrain and gauges for the surrogate.

    Parameters
    ----------
    model : InundationModel
        The case.
    records : StormRecords
        Its forcing.

    Returns
    -------
    FloodSite
    """
    inputs, is_coastal = model.inputs, records.forcing == "level"
    if not inputs.settings.gauge and not is_coastal:
        raise InputError(
            f"{inputs.location} has no gauge to predict from.",
            hint="Add a [[gauge]] with name, x and y for each, on a cell of the channel.",
        )
    return FloodSite.from_grid(
        inputs.grid,
        model.bed,
        [SurrogateGauge(gauge.name, gauge.x, gauge.y) for gauge in inputs.settings.gauge],
        kind=SITE_KINDS[records.forcing],
        vertical_datum=inputs.vertical_datum,
        sea_mask=_find_sea(model, records) if is_coastal else None,
        title=inputs.settings.title or inputs.location,
    )


def _find_sea(model: InundationModel, records: StormRecords) -> Bools:
    """Find the initial water at the tidal sides, or else their lowest cell."""
    is_edge = np.zeros(model.bed.shape, bool)
    for side in records.level_sides:
        is_edge[EDGES[side]] = True
    regions, _ = ndimage.label(model.is_initially_wet)
    sea = np.isin(regions, regions[is_edge & model.is_initially_wet])
    return sea if sea.any() else is_edge & (model.bed == np.nanmin(model.bed[is_edge]))


def create_training_storm(
    model: InundationModel,
    records: StormRecords,
    storm: DesignStorm,
    read_depth: Callable[[], Array],
) -> TrainingStorm:
    """Pair a storm's maps with its observed forcing and its hidden parameters.

    Parameters
    ----------
    model : InundationModel
        The case.
    records : StormRecords
        Its forcing.
    storm : DesignStorm
        A simulated storm.
    read_depth : callable
        Returns its hourly maps [m].

    Returns
    -------
    TrainingStorm
    """
    forcing = {"rain": storm.rain, "level": storm.level, "inflow": storm.discharge}[records.forcing]
    assert forcing is not None
    if records.forcing == "level":
        forcing = forcing + records.still_level
    elif records.forcing == "inflow":
        forcing = forcing + sum(series.values.min() for series in list_hydrographs(model))
    parameters = [math.log(storm.roughness_factor)]
    if storm.rain is not None:
        parameters += storm.rain_pattern
    return TrainingStorm(storm.name, forcing, read_depth, parameters)


def fit_and_validate(
    site: FloodSite, storms: list[TrainingStorm], seed: int, progress: Progress
) -> ValidatedSurrogate:
    """Score a fit on the last `HELD_OUT_FRACTION` of the storms, then refit to all of them.

    Parameters
    ----------
    site : FloodSite
        The terrain and gauges.
    storms : list of TrainingStorm
        The first, which is the largest, is never held out.
    seed : int
        Of the fit and of the gauge noise in the evaluation.
    progress : callable
        Receives the stage's progress.

    Returns
    -------
    ValidatedSurrogate
    """
    stage, held_out_count = "Fitting and validating", math.ceil(HELD_OUT_FRACTION * len(storms))
    progress(stage, 0, 3)
    model = fit_surrogate(site, storms[:-held_out_count], seed=seed)
    progress(stage, 1, 3)
    evaluation = evaluate_surrogate(model, storms[-held_out_count:], seed=seed)
    progress(stage, 2, 3)
    model = fit_surrogate(site, storms, seed=seed)
    candidates = rank_gauge_sites(model)
    progress(stage, 3, 3)
    return ValidatedSurrogate(model, evaluation, held_out_count, candidates)
