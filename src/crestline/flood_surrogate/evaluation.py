"""Validation on whole held-out storms, beside baselines and ablations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from crestline.core.arrays import Array, Bools, Floats, Ints, sample_indices, split_range
from crestline.core.errors import InputError
from crestline.flood_surrogate.conditioning import condition_model
from crestline.flood_surrogate.forecast import FloodForecast
from crestline.flood_surrogate.model import FloodSurrogate
from crestline.flood_surrogate.prediction import predict_flood
from crestline.flood_surrogate.site import (
    HISTORY_HOURS,
    HORIZON_HOURS,
    SAMPLES_PER_HOUR,
    WET_DEPTH,
    TrainingStorm,
)

_ORIGIN_INTERVAL_HOURS = 4
_MAX_CELL_COUNT = 50_000
"""On a larger grid, the scores come from a random sample of this many cells."""
_LEAD_COUNT = HORIZON_HOURS + 1


@dataclass(frozen=True, eq=False)
class LeadScores:
    """Errors against the simulator by lead, on land cells; NaN where there is no case.

    Attributes
    ----------
    relative_error : ndarray
        L2 norm of the depth error, over that of the simulated depth.
    wet_rmse : ndarray
        RMSE [m] over the cells that are wet in the simulation or in the prediction.
    csi : ndarray
        Critical success index of the wet extent.
    coverage : ndarray
        Fraction of the simulation's wet cells within the 90 % interval; NaN without intervals.
    """

    relative_error: Floats
    wet_rmse: Floats
    csi: Floats
    coverage: Floats


@dataclass(frozen=True, eq=False)
class SurrogateEvaluation:
    """The result of `evaluate_surrogate`.

    Attributes
    ----------
    lead_hours : ndarray of int
    scores : dict
        By method. "surrogate" knows the past and future forcing. The baselines are
        "persistence" (of the true map), "mean map" and, on a coast, "bathtub". The others take
        something away: "unknown future forcing", "without forcing" (past and future), "without
        gauges", "without terrain" (inverse-distance interpolation of the gauges' true rise) and
        "gauge noise and one stuck gauge".
    error_maps : dict
        Raster of the surrogate's RMSE [m], at lead 0 and at the longest lead evaluated.
    gauge_errors : dict
        By gauge name, the relative error at lead 0 without that gauge.
    false_fault_rate : float
        Fraction of the forecasts from exact readings that excluded a gauge.
    """

    lead_hours: Ints
    scores: dict[str, LeadScores]
    error_maps: dict[int, Array]
    gauge_errors: dict[str, float]
    false_fault_rate: float


class _ScoreSums:
    """Accumulates the sums behind `LeadScores`."""

    def __init__(self) -> None:
        self._sums = np.zeros((7, _LEAD_COUNT))

    def add_maps(self, actual: Array, depth: Array, is_covered: Bools | None = None) -> None:
        """Add simulated and predicted depths [m], indexed [lead, cell]."""
        squared_error = np.square(depth - actual)
        is_wet, is_predicted_wet = actual > WET_DEPTH, depth > WET_DEPTH
        is_either = is_wet | is_predicted_wet
        terms = [squared_error, actual**2, squared_error * is_either]
        terms += [is_either, is_wet & is_predicted_wet]
        if is_covered is not None:
            terms += [is_wet & is_covered, is_wet]
        self._sums[: len(terms), : len(actual)] += [term.sum(axis=1) for term in terms]

    def compute_scores(self) -> LeadScores:
        """Return the scores so far."""
        error, norm, wet_error, either_count, hit_count, covered_count, wet_count = self._sums
        with np.errstate(invalid="ignore", divide="ignore"):
            return LeadScores(
                np.sqrt(error / norm),
                np.sqrt(wet_error / either_count),
                hit_count / either_count,
                covered_count / wet_count,
            )


def evaluate_surrogate(
    model: FloodSurrogate, storms: Sequence[TrainingStorm], *, seed: int = 0
) -> SurrogateEvaluation:
    """Forecast held-out storms every four hours, from `HISTORY_HOURS` after their start.

    Parameters
    ----------
    model : FloodSurrogate
        A fitted surrogate.
    storms : sequence of TrainingStorm
        Storms that it was not trained on. The maps of one are in memory at a time.
    seed : int, optional
        Seed of the gauge noise.

    Returns
    -------
    SurrogateEvaluation
    """
    site, generator = model.site, np.random.default_rng(seed)
    cells = np.flatnonzero(site.find_land_cells(model.records.initial_forcing))
    if cells.size == 0:
        cells = np.flatnonzero(~np.isnan(site.bed))
    cells = cells[sample_indices(len(cells), _MAX_CELL_COUNT)]
    evaluator = _Evaluator(model, cells)
    hour_counts = [len(storm.forcing) // SAMPLES_PER_HOUR for storm in storms]
    first_origins = [min(HISTORY_HOURS, count // 4) for count in hour_counts]
    last_lead = min(HORIZON_HOURS, int(np.subtract(hour_counts, first_origins).max()))
    squared_errors = {lead: np.zeros(site.bed.size) for lead in (0, last_lead)}
    map_counts, has_fault = dict.fromkeys(squared_errors, 0), []
    for storm, first_origin in zip(storms, first_origins, strict=True):
        depth = storm.read_checked_depth(site)
        for origin in range(first_origin, len(depth), _ORIGIN_INTERVAL_HOURS):
            actual = depth[origin : origin + _LEAD_COUNT]
            readings = depth[:, site.gauge_cells].astype(float)
            forecast = evaluator.add_origin(
                actual[:, cells], readings, storm.forcing, origin, generator
            )
            has_fault.append(forecast is None or bool(forecast.excluded_gauges))
            for lead, total in squared_errors.items():
                if forecast is not None and lead < len(actual):
                    predicted = forecast.compute_depth(slice(lead, lead + 1)).ravel()
                    total += (predicted - actual[lead]) ** 2
                    map_counts[lead] += 1
    return SurrogateEvaluation(
        np.arange(_LEAD_COUNT),
        {method: sums.compute_scores() for method, sums in evaluator.sums.items()},
        {
            lead: np.sqrt(total / max(map_counts[lead], 1), dtype=np.float32).reshape(
                site.bed.shape
            )
            for lead, total in squared_errors.items()
        },
        {
            name: float(sums.compute_scores().relative_error[0])
            for name, sums in evaluator.gauge_sums.items()
        },
        float(np.mean(has_fault)),
    )


class _Evaluator:
    """Scores every method on some cells."""

    def __init__(self, model: FloodSurrogate, cells: Ints) -> None:
        self._model = model
        self._restrict = cache(
            lambda decoder_or_intervals: decoder_or_intervals.select_cells(cells)
        )
        self.sums: dict[str, _ScoreSums] = defaultdict(_ScoreSums)
        self.gauge_sums: dict[str, _ScoreSums] = defaultdict(_ScoreSums)
        records, site = model.records, model.site
        self._decoder = self._restrict(model.decoder)
        states = records.scores
        if site.kind == "coastal":
            states = np.column_stack([states, records.forcing[:, -1], records.peak_forcing])
        blocks = split_range(len(states), 256)
        totals = [self._decoder.compute_depth(states[block]).sum(axis=0) for block in blocks]
        self._mean_map = np.sum(totals, axis=0) / len(states)
        rows, columns = np.divmod(cells, site.bed.shape[1])
        gauge_rows, gauge_columns = np.divmod(site.gauge_cells[:, None], site.bed.shape[1])
        weights = 1 / ((rows - gauge_rows) ** 2 + (columns - gauge_columns) ** 2 + 1e-6)
        self._gauge_weights = weights / weights.sum(axis=0)

    def add_origin(
        self,
        actual: Array,
        readings: Floats,
        forcing: Floats,
        origin: int,
        generator: np.random.Generator,
    ) -> FloodForecast | None:
        """Score the forecasts from hour `origin`; return the one with all inputs, if any."""
        model, site, sums = self._model, self._model.site, self.sums
        history, horizon = readings[: origin + 1], len(actual) - 1
        past, future = np.split(forcing, [origin * SAMPLES_PER_HOUR + 1])

        def score_inputs(
            total: _ScoreSums, depths: Floats, *forcings: Floats | None
        ) -> FloodForecast | None:
            try:
                forecast = predict_flood(model, depths, *forcings, horizon_hours=horizon)
            except InputError:  # too few gauges: a refusal has no score
                return None
            depth, below, above = forecast.compute_distribution(
                self._restrict(forecast.decoder), self._restrict(forecast.intervals)
            )
            is_covered = (depth - below <= actual) & (actual <= depth + above)
            total.add_maps(actual, self._decoder.clip_depth(depth), is_covered)
            return forecast

        forecast = score_inputs(sums["surrogate"], history, past, future)
        score_inputs(sums["unknown future forcing"], history, past, None)
        sums["persistence"].add_maps(actual, actual[:1])
        sums["mean map"].add_maps(actual, self._mean_map[None])
        if (bathtub := self._decoder.bathtub) is not None:
            levels = forcing[::SAMPLES_PER_HOUR][origin : origin + len(actual), None]
            sums["bathtub"].add_maps(actual, bathtub.compute_depth(levels))
        if not site.gauges:
            return forecast
        score_inputs(sums["without forcing"], history, None, None)
        rises = readings[origin : origin + len(actual)] - readings[0]
        interpolated = rises.clip(min=0) @ self._gauge_weights
        sums["without terrain"].add_maps(actual, interpolated)
        sums["without gauges"].add_maps(
            actual, self._map_unchecked(history * np.nan, past, future, horizon)
        )
        faulty = history + generator.normal(0, model.gauge_noise, history.shape)
        faulty[:, generator.integers(len(site.gauges))] = 0
        score_inputs(sums["gauge noise and one stuck gauge"], faulty, past, future)
        for gauge, name in enumerate(site.gauge_names):
            others = np.where(np.arange(len(site.gauges)) == gauge, np.nan, history)
            self.gauge_sums[name].add_maps(actual[:1], self._map_unchecked(others, past, future, 0))
        return forecast

    def _map_unchecked(self, history: Floats, past: Floats, future: Floats, horizon: int) -> Array:
        """Return the expected depths [m] from inputs that `predict_flood` might refuse."""
        state = condition_model(self._model, history, past)
        forcing = future[: horizon * SAMPLES_PER_HOUR].reshape(1, horizon, SAMPLES_PER_HOUR)
        depth: Array = self._restrict(state.decoder).compute_depth(state.project_states(forcing)[0])
        return depth
