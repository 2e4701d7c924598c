"""Predictive distribution of the peak level within the horizon, and of its time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints, check_consistency, check_shapes, split_range
from crestline.core.stored_keys import stored_as
from crestline.core.timestamps import DAY, HOUR, MINUTE
from crestline.port.compute.forecast.error_distribution import ErrorDistribution
from crestline.port.compute.forecast.surge import SurgeDesign, SurgeSource, compute_level_curves
from crestline.port.compute.forecast.surge_override import raise_to_surge_forecast
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.records import FORECAST_SOURCES, SURGE_FORECAST
from crestline.port.compute.observations.time_grid import TimeGrid

INTERVAL_LEVEL = 0.9
STORM_FRACTION = 0.02
"""Fraction of the forecasts, those with the largest forecast surge, that count as storms."""
CHUNK_ROWS = 2048
_SURGE_TIMING_ERROR = 90 * MINUTE
# Horizons [h] and factors for a stored model that has no `window_scale_factors`.
_DEFAULT_WINDOW_SCALE = (12, 48), (1.0, 1.15)


@dataclass(frozen=True)
class ForecastMember:
    """Surge regression for one set of available sources.

    Attributes
    ----------
    source_mask : int
        Bit mask of the sources in use; bit i is source i of the design.
    weights : Floats
        Regression coefficients, shape (features, leads).
    lead_rmse : Floats
        Cross-validated RMSE at each lead [m].
    scale_weights : Floats
        Coefficients of the log-linear model of the error scale.
    min_scale : float
        Lower bound of the error scale [m].
    storm_error_ratio : float
        Error scale per metre of `ErrorFeatures.excess_surge`, added in quadrature.
    """

    source_mask: int = field(metadata=stored_as("uses"))
    weights: Floats = field(metadata=stored_as("weights"))
    lead_rmse: Floats = field(metadata=stored_as("lead_errors"))
    scale_weights: Floats = field(metadata=stored_as("spread_weights"))
    min_scale: float = field(metadata=stored_as("least_spread"))
    storm_error_ratio: float = field(default=0.0, metadata=stored_as("storm_error_ratio"))

    def predict_error_scale(self, features: ErrorFeatures) -> Floats:
        """Predict the mean absolute error of the peak forecast.

        Parameters
        ----------
        features : ErrorFeatures
            Predictors of the error scale.

        Returns
        -------
        Floats
            Error scale at each row [m].
        """
        scale = features.base_rmse * np.exp(self.scale_weights @ features.columns)
        storm_scale = self.storm_error_ratio * features.excess_surge
        return np.asarray(np.hypot(np.maximum(scale, self.min_scale), storm_scale))


@dataclass(frozen=True)
class ErrorFeatures:
    """Predictors of the peak forecast's error scale.

    Attributes
    ----------
    base_rmse : Floats
        RMSE averaged over the leads at which the peak may occur [m].
    columns : Floats
        Dimensionless predictors, shape (predictors, rows).
    excess_surge : Floats
        Surge anomaly at the peak in excess of one standard deviation [m], >= 0.
    """

    base_rmse: Floats
    columns: Floats
    excess_surge: Floats


def compute_error_features(
    design: SurgeDesign,
    member: ForecastMember,
    conditions: PortConditions,
    rows: Ints,
    anomalies: Floats,
    curves: Floats,
) -> ErrorFeatures:
    """Compute the predictors of the peak forecast's error scale.

    Parameters
    ----------
    design : SurgeDesign
        Feature specification of the surge regression.
    member : ForecastMember
        Member that predicted `anomalies`.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    rows : Ints
        Indices of the grid slots to evaluate.
    anomalies, curves : Floats
        Forecast surge anomaly and level [m], shape (rows, leads).

    Returns
    -------
    ErrorFeatures
        Predictors at each row.
    """
    grid, surge, surge_std = conditions.grid, conditions.gauge.surge, design.surge_std
    lead_rmse, at_peak = member.lead_rmse, (np.arange(len(rows)), curves.argmax(axis=1))
    peak = curves[at_peak]
    leads = np.minimum(np.arange(len(lead_rmse)) + surge.age[rows, None], len(lead_rmse) - 1)
    errors = lead_rmse[leads]
    for index, source in enumerate(design.sources):
        if member.source_mask >> index & 1 and source.name in FORECAST_SOURCES:
            errors = np.hypot(errors, _compute_input_error(conditions, rows, source, surge_std))
    lead_weights = np.exp((curves - peak[:, None]) / errors)
    base_rmse = np.sqrt((lead_weights * errors**2).sum(axis=1) / lead_weights.sum(axis=1))
    hourly_rmse = lead_rmse[grid.count_slots(HOUR) - 1]
    windows = (np.array([0, grid.count_slots(duration)]) for duration in (6 * HOUR, DAY, 5 * DAY))
    changes = [surge.hourly_change.compute_means(rows, edges)[0] for edges in windows]
    volatilities = [np.nan_to_num(change / hourly_rmse, nan=1) for change in changes]
    columns = [
        np.ones(len(rows)),
        np.log(base_rmse / surge_std),
        *(np.log(0.2 + volatility) for volatility in volatilities),
        np.log1p(np.maximum(anomalies.max(axis=1), 0) / surge_std),
        np.log1p(np.maximum(-anomalies.min(axis=1), 0) / surge_std),
        np.log1p(np.ptp(anomalies, axis=1) / surge_std),
        np.tanh((peak - design.tide_mean) / design.tide_std / 2),
        *design.compute_seasonal_terms(grid.start + grid.step * rows),
    ]
    # Inflate the error for gaps in the last day: they are imputed, and the training rows may have
    # had none.
    base_rmse *= 1.5 - surge.compute_valid_fraction(rows, DAY) / 2
    excess_surge = np.maximum(anomalies[at_peak] - surge_std, 0)
    return ErrorFeatures(base_rmse, np.array(columns), excess_surge)


def _compute_input_error(
    conditions: PortConditions, rows: Ints, source: SurgeSource, surge_std: float
) -> Floats:
    """Compute the added RMSE [m] after a forecast ends, and from a surge's spread and timing."""
    grid, forecast = conditions.grid, conditions.forecasts[source.name]
    leads = grid.step * np.arange(1, grid.lead_count + 1)
    uncovered = np.maximum(leads - forecast.remaining[rows, None], 0)
    variance = surge_std**2 * np.minimum(uncovered / DAY, 1)
    if source.name == SURGE_FORECAST:
        spread = forecast.interpolate_spread(rows, leads).T
        variance += np.maximum(spread**2 - source.reference_spread**2, 0)
        # A sharp surge that arrives early or late may coincide with high water.
        surge, earlier, later = (
            forecast.interpolate_values(rows, leads + shift)[0].T
            for shift in (0, -_SURGE_TIMING_ERROR, _SURGE_TIMING_ERROR)
        )
        variance += np.maximum(np.maximum(earlier, later) - surge - surge_std, 0) ** 2 / 2
    return np.asarray(np.sqrt(variance))


@dataclass(frozen=True)
class PeakForecast:
    """Forecast of the peak level at each row.

    Attributes
    ----------
    curve_max : Floats
        Maximum of the forecast curve, relative to which errors are measured [m].
    error_scale : Floats
        Predicted mean absolute error [m].
    lead : Ints
        Lead time of the peak [s].
    earliest, latest : Ints
        Bounds of the 90 % interval of the lead time [s].
    tide : Floats
        Tide at the time of the peak [m].
    source_mask : Ints
        Bit mask of the sources in use; bit i is source i of the design.
    """

    curve_max: Floats
    error_scale: Floats
    lead: Ints
    earliest: Ints
    latest: Ints
    tide: Floats
    source_mask: Ints
    error_distribution: ErrorDistribution

    @classmethod
    def from_parts(
        cls, parts: Sequence[PeakForecast], selection: slice | Ints = slice(None)
    ) -> PeakForecast:
        """Concatenate forecasts that have the same error distribution.

        Parameters
        ----------
        parts : Sequence[PeakForecast]
            Forecasts, in order.
        selection : slice | Ints, optional
            Rows of the concatenation to keep.

        Returns
        -------
        PeakForecast
            Combined forecast.
        """
        names = [field.name for field in fields(cls) if field.name != "error_distribution"]
        rows = {
            name: np.concatenate([getattr(part, name) for part in parts])[selection]
            for name in names
        }
        return cls(**rows, error_distribution=parts[0].error_distribution)

    @property
    def peak(self) -> Floats:
        """Expected peak level [m]."""
        return self.curve_max + self.error_distribution.mean * self.error_scale

    def compute_quantile(self, probability: float) -> Floats:
        """Compute a quantile of the peak level.

        Parameters
        ----------
        probability : float
            Non-exceedance probability, in (0, 1).

        Returns
        -------
        Floats
            Level at each row [m].
        """
        error = self.error_distribution.compute_quantile(probability)
        return self.curve_max + error * self.error_scale

    @property
    def interval(self) -> tuple[Floats, Floats]:
        """Lower and upper bound of the 90 % prediction interval [m]."""
        return self.compute_quantile((1 - INTERVAL_LEVEL) / 2), self.compute_quantile(
            (1 + INTERVAL_LEVEL) / 2
        )

    def compute_exceedance_probability(self, level: float | Floats) -> Floats:
        """Compute the probability that the peak exceeds a level.

        Parameters
        ----------
        level : float | Floats
            Level on the gauge's datum, common or for each row [m].

        Returns
        -------
        Floats
            Probability at each row.
        """
        return self.error_distribution.compute_exceedance_probability(
            (level - self.curve_max) / self.error_scale
        )


@dataclass(frozen=True)
class PeakForecaster:
    """Surge regressions for each useful set of sources, with their error distribution.

    Attributes
    ----------
    design : SurgeDesign
        Feature specification of the regressions.
    members : tuple[ForecastMember, ...]
        Regressions by increasing error; the last needs only the port's gauge.
    error_distribution : ErrorDistribution
        Distribution of the standardised peak errors.
    timing_margin : float
        With 90 % probability, the peak occurs where the forecast curve is within this many error
        scales of its maximum.
    window_scale_factors : tuple[float, ...]
        Factors for one high water's error scale, for equal parts of the horizon. The scale is
        fitted to the maximum of all high waters, which varies less than each of them.
    """

    design: SurgeDesign = field(metadata=stored_as("design"))
    members: tuple[ForecastMember, ...] = field(metadata=stored_as("members"))
    error_distribution: ErrorDistribution = field(metadata=stored_as("shape"))
    timing_margin: float = field(metadata=stored_as("timing"))
    window_scale_factors: tuple[float, ...] = field(
        default=(), metadata=stored_as("window_scale_factors")
    )

    @property
    def used_source_names(self) -> list[str]:
        """Names of the sources that any member uses."""
        masks = [member.source_mask for member in self.members]
        return self.design.select_sources(int(np.bitwise_or.reduce(masks)))

    def validate_fields(self, step: int, horizon: int) -> None:
        """Raise ValueError if the arrays of a loaded forecaster do not match its design.

        Parameters
        ----------
        step : int
            Time step between scores [s].
        horizon : int
            Forecast horizon [s].
        """
        self.error_distribution.validate_fields()
        design = self.design
        check_consistency(self.members and self.members[-1].source_mask == 0, "members")
        check_consistency(
            min(design.tide_std, design.surge_std) > 0 and self.timing_margin >= 0, "design"
        )
        check_consistency(design.forecast_hours in (0, horizon // HOUR), "forecast_hours")
        check_consistency(all(f >= 1 for f in self.window_scale_factors), "window_scale_factors")
        for member in self.members:
            sizes = check_shapes(
                (member.weights, "float64 columns leads"),
                (member.lead_rmse, "float64 leads"),
                (member.scale_weights, "float64 signs"),
            )
            feature_count = design.count_features(step, member.source_mask)
            expected = feature_count, horizon // step, 9 + 2 * design.seasonal
            check_consistency(tuple(sizes.values()) == expected, "member")
            check_consistency(0 <= member.source_mask < 2 ** len(design.sources), "sources")
            check_consistency(member.min_scale > 0 and (member.lead_rmse > 0).all(), "scale")

    def predict_anomalies(
        self, conditions: PortConditions, rows: Ints, allowed_mask: int = -1
    ) -> Iterator[tuple[ForecastMember, Ints, Floats]]:
        """Predict the surge anomaly at each row with the best member whose sources are usable.

        Parameters
        ----------
        conditions : PortConditions
            Gauge and weather records on the time grid.
        rows : Ints
            Indices of the grid slots to evaluate.
        allowed_mask : int, optional
            Bit mask of the sources that may be used; all by default.

        Yields
        ------
        member : ForecastMember
            Member used for this chunk.
        indices : Ints
            Indices into `rows`.
        anomalies : Floats
            Surge minus its 30-day mean [m], shape (indices, leads).
        """
        available = conditions.compute_source_mask(self.design.source_names, rows) & allowed_mask
        is_pending = np.ones(len(rows), bool)
        for member in self.members:
            member_rows = np.flatnonzero(is_pending & (member.source_mask & ~available == 0))
            is_pending[member_rows] = False
            for indices in (
                member_rows[part]
                for part in split_range(len(member_rows), CHUNK_ROWS)
                if len(member_rows)
            ):
                columns = self.design.build_features(conditions, rows[indices], member.source_mask)
                anomalies = columns.T @ member.weights
                if SURGE_FORECAST in self.design.select_sources(member.source_mask):
                    anomalies = raise_to_surge_forecast(
                        conditions, rows[indices], anomalies, self.design.surge_std
                    )
                yield member, indices, anomalies

    def predict_peaks(self, conditions: PortConditions, rows: Ints) -> PeakForecast:
        """Forecast the level and time of the peak within the horizon.

        Parameters
        ----------
        conditions : PortConditions
            Gauge and weather records on the time grid.
        rows : Ints
            Indices of grid slots at which the port's gauge is fresh.

        Returns
        -------
        PeakForecast
            Forecast at each row.
        """
        chunks = (
            (indices, self.summarise_curves(member, conditions, rows[indices], anomalies))
            for member, indices, anomalies in self.predict_anomalies(conditions, rows)
        )
        return self.merge_chunks(list(chunks))

    def merge_chunks(self, chunks: Sequence[tuple[Ints, PeakForecast]]) -> PeakForecast:
        """Merge forecasts of disjoint rows into index order.

        Parameters
        ----------
        chunks : Sequence[tuple[Ints, PeakForecast]]
            Row indices and their forecast; may be empty.

        Returns
        -------
        PeakForecast
            Forecast of all rows.
        """
        if not chunks:
            floats, ints = np.zeros(0), np.zeros(0, np.int64)
            return PeakForecast(
                floats, floats, ints, ints, ints, floats, ints, self.error_distribution
            )
        order = np.argsort(np.concatenate([indices for indices, _ in chunks]))
        return PeakForecast.from_parts([forecast for _, forecast in chunks], order)

    def summarise_curves(
        self,
        member: ForecastMember,
        conditions: PortConditions,
        rows: Ints,
        anomalies: Floats,
        is_in_window: Bools | None = None,
    ) -> PeakForecast:
        """Reduce forecast curves to the distribution of their maximum.

        Parameters
        ----------
        member : ForecastMember
            Member that predicted `anomalies`.
        conditions : PortConditions
            Gauge and weather records on the time grid.
        rows : Ints
            Indices of the grid slots to evaluate.
        anomalies : Floats
            Surge minus its 30-day mean [m], shape (rows, leads).
        is_in_window : Bools | None, optional
            Leads over which the maximum is taken, shape (rows, leads); all by default.

        Returns
        -------
        PeakForecast
            Forecast at each row.
        """
        curves = compute_level_curves(conditions, rows, anomalies)
        if is_in_window is not None:
            curves = np.where(is_in_window, curves, -np.inf)
            # A storm after the window says nothing of the error within it.
            is_later = np.cumsum(is_in_window[:, ::-1], axis=1)[:, ::-1] == 0
            anomalies = np.where(is_later, anomalies[:, :1], anomalies)
        features = compute_error_features(self.design, member, conditions, rows, anomalies, curves)
        curve_max, scale = curves.max(axis=1), member.predict_error_scale(features)
        if is_in_window is not None:
            scale *= self._interpolate_window_scale(conditions.grid, curves.argmax(axis=1))
        is_near = curves >= (curve_max - self.timing_margin * scale)[:, None]
        last = curves.shape[1] - 1 - is_near[:, ::-1].argmax(axis=1)
        leads = np.array([curves.argmax(axis=1), is_near.argmax(axis=1), last]) + 1
        lead, earliest, latest = leads * conditions.grid.step
        tide, masks = conditions.gauge.tide[rows + leads[0]], np.full(len(rows), member.source_mask)
        return PeakForecast(
            curve_max, scale, lead, earliest, latest, tide, masks, self.error_distribution
        )

    def _interpolate_window_scale(self, grid: TimeGrid, lead_indices: Ints) -> float | Floats:
        """Interpolate `window_scale_factors` between the centres of their parts of the horizon."""
        factors = self.window_scale_factors
        if not factors:
            return float(np.interp(grid.horizon / HOUR, *_DEFAULT_WINDOW_SCALE))
        positions = (lead_indices + 0.5) * len(factors) / grid.lead_count - 0.5
        return np.asarray(np.interp(positions, np.arange(len(factors)), factors))
