"""Calibration of the intervals on forecasts of whole storms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Array, Floats, Ints
from crestline.flood_surrogate.decoder import MapDecoder
from crestline.flood_surrogate.intervals import (
    COVERAGE,
    IntervalModel,
    compute_error_amplitude,
    compute_spreads,
)
from crestline.flood_surrogate.records import TrainingRecords, compute_rms
from crestline.flood_surrogate.scenarios import Projection, forecast_states
from crestline.flood_surrogate.site import HORIZON_HOURS, WET_DEPTH, FloodSite, TrainingStorm

LEADS = np.arange(HORIZON_HOURS + 1)
_ORIGINS_PER_STORM = 8
_MAX_ORIGIN_COUNT = 160
_MAP_LEAD_INTERVAL = 4
"""The error maps use every fourth lead."""
_MIN_ERROR = 0.001
"""Lower bound of an error map [m]."""
_SPREAD_FACTOR_RANGE = (0.3, 5.0)
_INDEPENDENT_SAMPLES_PER_STORM = 2
_MAX_QUANTILE_LEVEL = 0.96


@dataclass(frozen=True, eq=False)
class CalibrationCase:
    """A forecast from the training row `origin`, with the fields of `ConditionedState`."""

    origin: int
    initial_state: Floats
    project_states: Projection


@dataclass(frozen=True, eq=False)
class CalibrationData:
    """The training storms, and their depths [m] at a sample of wet cells, indexed [row, cell]."""

    site: FloodSite
    storms: Sequence[TrainingStorm]
    records: TrainingRecords
    sample_cells: Ints
    sample_depths: Array

    @property
    def spread_quantile_level(self) -> float:
        """The quantile that is expected to give `COVERAGE` in new storms with unknown forcing.

        The cells of a rain storm share its future rain, so the conformal margin counts storms.
        """
        if self.site.kind == "coastal":
            return COVERAGE
        sample_count = _INDEPENDENT_SAMPLES_PER_STORM * self.records.storm_count
        return min(COVERAGE * (1 + 1 / sample_count), _MAX_QUANTILE_LEVEL)

    def select_origins(self) -> list[int]:
        """Select training rows evenly, outside the first quarter of each storm.

        Returns
        -------
        list of int
            Increasing rows.
        """
        records = self.records
        rows = np.flatnonzero(3 * records.hours >= records.remaining_hours)
        count = min(_ORIGINS_PER_STORM * records.storm_count, _MAX_ORIGIN_COUNT, len(rows))
        return [int(rows[index * len(rows) // count]) for index in range(count)]

    def project_case(self, case: CalibrationCase) -> tuple[Floats, Array]:
        """Forecast with the true forcing, to the horizon or to the end of the storm.

        Parameters
        ----------
        case : CalibrationCase
            The forecast.

        Returns
        -------
        states, depths : ndarray
            The predicted states and the simulated sample depths [m], by lead.
        """
        rows = case.origin + LEADS[: self.records.remaining_hours[case.origin] + 1]
        states = case.project_states(self.records.forcing[None, rows[1:]])[0]
        return states, self.sample_depths[rows]


def calibrate_intervals(
    data: CalibrationData,
    decoder: MapDecoder,
    cases: list[CalibrationCase],
    degraded_cases: list[CalibrationCase] | None = None,
    pattern_errors: tuple[float, float] = (1.0, 1.0),
) -> IntervalModel:
    """Choose the interval factors that give `COVERAGE` on wet cells.

    Parameters
    ----------
    data : CalibrationData
        The simulations.
    decoder : MapDecoder
        Of the whole grid.
    cases, degraded_cases : list of CalibrationCase
        Forecasts for the two patterns of `IntervalModel`, by increasing origin; by default the
        second are the first.
    pattern_errors : tuple of float, optional
        As in `IntervalModel`.

    Returns
    -------
    IntervalModel
    """
    forecasts = [data.project_case(case) for case in cases]
    size_scale = compute_rms(decoder.compute_sizes(np.array([each[0] for each, _ in forecasts])))
    error_maps = _compute_error_maps(data, decoder, cases, forecasts, size_scale)
    ones = np.ones((2, len(LEADS)))
    intervals = IntervalModel(error_maps, size_scale, ones, pattern_errors, ones[0])
    decoder = decoder.select_cells(data.sample_cells)
    sampled = intervals.select_cells(data.sample_cells)
    degraded = forecasts if degraded_cases is None else list(map(data.project_case, degraded_cases))
    factors = np.array([_calibrate_error(decoder, sampled, each) for each in (forecasts, degraded)])
    spread_factors = _calibrate_spread(data, decoder, replace(sampled, lead_factors=factors), cases)
    return replace(intervals, lead_factors=factors, spread_factors=spread_factors)


def smooth_by_lead(values: dict[int, float], default: float) -> Floats:
    """Interpolate to all leads, and smooth from the third hour on.

    Parameters
    ----------
    values : dict
        By increasing lead [h].
    default : float
        The result if `values` is empty.

    Returns
    -------
    ndarray
        By lead.
    """
    from scipy.ndimage import gaussian_filter1d

    smoothed: Floats = np.interp(LEADS, list(values) or [0], list(values.values()) or [default])
    smoothed[3:] = gaussian_filter1d(smoothed[3:], 2, mode="nearest")
    return smoothed


def _compute_error_maps(
    data: CalibrationData,
    decoder: MapDecoder,
    cases: list[CalibrationCase],
    forecasts: list[tuple[Floats, Array]],
    size_scale: float,
) -> Array:
    """Return each cell's mean absolute error [m] per unit of amplitude, now and at later leads."""
    totals, counts = np.zeros((2, data.site.bed.size)), np.zeros((2, 1))
    storm_index = -1
    for case, (states, _) in zip(cases, forecasts, strict=True):
        if storm_index != data.records.storm_indices[case.origin]:
            storm_index = data.records.storm_indices[case.origin]
            depth = data.storms[storm_index].read_checked_depth(data.site)
        selected = states[::_MAP_LEAD_INTERVAL]
        actual = depth[data.records.hours[case.origin] :: _MAP_LEAD_INTERVAL][: len(selected)]
        errors = np.abs(np.nan_to_num(decoder.compute_depth(selected)) - actual)
        errors /= compute_error_amplitude(decoder.compute_sizes(selected), size_scale)[:, None]
        totals += errors[0], errors.sum(axis=0)
        counts[:, 0] += 1, len(errors)
    # A cell that is rarely wet has a small mean error, but not when it is wet.
    means = totals / counts
    return np.sqrt(
        means * (means + means[:, data.sample_cells].mean(1, keepdims=True)) + _MIN_ERROR**2
    ).astype(np.float32)


def _calibrate_error(
    decoder: MapDecoder, intervals: IntervalModel, forecasts: list[tuple[Floats, Array]]
) -> Floats:
    """Return, by lead, the factor of the model error with known forcing."""
    ratios = []
    for states, actual in forecasts:
        leads = LEADS[: len(states)]
        width = intervals.compute_error(decoder.compute_sizes(states), leads, np.ones(len(leads)))
        ratio = np.abs(actual - decoder.compute_signed_depth(states)) / width
        ratios.append(np.where(actual > WET_DEPTH, ratio, np.nan))
    if decoder.bathtub is not None:
        # With a known level the error does not grow with lead, and few maps have wet land.
        return _compute_quantiles([each.reshape(1, -1) for each in ratios], COVERAGE)
    return _compute_quantiles(ratios, COVERAGE)


def _calibrate_spread(
    data: CalibrationData,
    decoder: MapDecoder,
    intervals: IntervalModel,
    cases: list[CalibrationCase],
) -> Floats:
    """Return, by lead, the factor of the scenarios' spread that completes the coverage."""
    records, ratios = data.records, []
    # Without itself, the largest storm has no scenario of its size, as every storm in use has.
    largest_storm = np.bincount(records.storm_indices, records.forcing.sum(axis=1)).argmax()
    for case in cases:
        if records.storm_indices[case.origin] == largest_storm:
            continue
        leads = LEADS[: records.remaining_hours[case.origin] + 1]
        states = forecast_states(
            case.project_states,
            records,
            data.site.kind == "coastal",
            case.initial_state,
            np.full((len(leads) - 1, records.forcing.shape[1]), np.nan),
            is_donor=records.storm_indices != records.storm_indices[case.origin],
        )
        depth = decoder.compute_signed_depth(states.expected)
        actual, sizes = (
            data.sample_depths[case.origin + leads],
            decoder.compute_sizes(states.expected),
        )
        width = intervals.compute_error(sizes, leads, intervals.lead_factors[0, leads])
        below, above = compute_spreads(decoder, states, leads, depth)
        excess = np.sqrt(np.maximum((actual - depth) ** 2 - width**2, 0))
        ratio = excess / np.maximum(np.where(actual < depth, below, above), 1e-4)
        ratios.append(np.where(actual > WET_DEPTH, ratio, np.nan))
    factors = _compute_quantiles(ratios, data.spread_quantile_level)
    if data.site.kind == "coastal":
        factors = np.maximum(factors, 1)  # never exclude a surge that training contains
    return np.where(LEADS > 0, factors.clip(*_SPREAD_FACTOR_RANGE), 0)


def _compute_quantiles(ratios: list[Array], level: float) -> Floats:
    """Return the `level` quantile by lead of arrays indexed [lead, cell], ignoring NaN."""
    quantiles = {}
    for lead in range(max(map(len, ratios), default=0)):
        values = np.concatenate([each[lead] for each in ratios if lead < len(each)])
        if (values := values[~np.isnan(values)]).size:
            quantiles[lead] = float(np.quantile(values, level))
    return smooth_by_lead(quantiles, 2.0)
