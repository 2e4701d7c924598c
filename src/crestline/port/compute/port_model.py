"""The fitted port model. Its stored keys, and those of its parts, define the file format."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

import numpy as np

from crestline.core.arrays import Floats, Ints, check_consistency
from crestline.core.data_origin import DataOrigin
from crestline.core.stored_keys import stored_as
from crestline.core.timestamps import HOUR
from crestline.port.compute.alerts.scorers import (
    BASELINE_FEATURE_COUNTS,
    SECOND_STAGE_TOPICS,
    AlertMethod,
    AlertScorer,
    build_baseline_features,
    build_second_stage_features,
)
from crestline.port.compute.evaluation.sparse.window_features import (
    compute_window_features,
    list_predictor_families,
)
from crestline.port.compute.forecast.forecaster import PeakForecast, PeakForecaster
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_channel import (
    WEATHER_CHANNELS,
    build_weather_channels,
)
from crestline.port.compute.observations.gridded_gauge import GriddedGauge
from crestline.port.compute.observations.issued_forecasts import build_gridded_forecasts
from crestline.port.compute.observations.labels import (
    IncidentLabels,
    build_level_labels,
    build_warning_labels,
)
from crestline.port.compute.observations.records import (
    FORECAST_SOURCES,
    HORIZON,
    LevelSeries,
    PortRecords,
)
from crestline.port.compute.observations.stations import GaugeStation
from crestline.port.compute.observations.time_grid import TimeGrid
from crestline.port.settings import MAX_HORIZON_HOURS

FORMAT, FORMAT_VERSION = "Crestline port model", 2
"""A field added after version 1 has a default, with which older models forecast unchanged."""


@dataclass(frozen=True)
class PortModel:
    """Tide, surge forecast and alert models of one port.

    Attributes
    ----------
    gauge : GaugeStation
        The port's gauge.
    upstream, pooled : tuple[GaugeStation, ...]
        Further gauges used in training.
    step : int
        Time step between scores [s].
    trained_from, trained_until : int
        Training period [Unix time, s].
    target : Literal["level", "warnings"]
        Whether an incident is an exceedance of `flood_level` or an official warning.
    flood_level : float | None
        Flood level on the gauge's datum [m], if set.
    forecaster : PeakForecaster
        Peak level forecast.
    scorers : tuple[AlertScorer, ...]
        Alert model of each method.
    method : AlertMethod
        Method that raises the alerts; the others are reported as baselines.
    cautions : tuple[str, ...]
        Limitations found in training.
    synthetic : bool
        Whether the records are simulated.
    horizon : int
        Forecast horizon [s].
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {"arbitrary_types_allowed": True}

    gauge: GaugeStation = field(metadata=stored_as("gauge"))
    upstream: tuple[GaugeStation, ...] = field(metadata=stored_as("upstream"))
    pooled: tuple[GaugeStation, ...] = field(metadata=stored_as("pooled"))
    step: int = field(metadata=stored_as("step"))
    trained_from: int = field(metadata=stored_as("trained_from"))
    trained_until: int = field(metadata=stored_as("trained_until"))
    target: Literal["level", "warnings"] = field(metadata=stored_as("target"))
    flood_level: float | None = field(metadata=stored_as("flood_level"))
    forecaster: PeakForecaster = field(metadata=stored_as("forecaster"))
    scorers: tuple[AlertScorer, ...] = field(metadata=stored_as("scorers"))
    method: AlertMethod = field(metadata=stored_as("method"))
    cautions: tuple[str, ...] = field(metadata=stored_as("cautions"))
    synthetic: bool = field(metadata=stored_as("synthetic"))
    horizon: int = field(default=HORIZON, metadata=stored_as("horizon"))

    @property
    def name(self) -> str:
        """Name of the port."""
        return self.gauge.name

    @property
    def origin(self) -> DataOrigin:
        """Data origin for outputs, which label synthetic records as simulated."""
        return DataOrigin.SIMULATED if self.synthetic else DataOrigin.AS_GIVEN

    @property
    def scorer(self) -> AlertScorer:
        """Scorer that raises the alerts."""
        return next(scorer for scorer in self.scorers if scorer.method == self.method)

    @property
    def effective_flood_level(self) -> float:
        """Flood level [m]; infinite if none is set."""
        return np.inf if self.flood_level is None else self.flood_level

    def validate_fields(self) -> None:
        """Raise ValueError if the fields of a loaded model are inconsistent."""
        check_consistency(self.step in (HOUR // 4, HOUR // 2, HOUR), "step")
        check_consistency(
            self.horizon in range(HORIZON, MAX_HORIZON_HOURS * HOUR + 1, HOUR), "horizon"
        )
        check_consistency(self.target == "warnings" or self.flood_level is not None, "target")
        check_consistency(self.method in [scorer.method for scorer in self.scorers], "method")
        check_consistency(
            0 <= self.trained_until - self.trained_from < 2**34 > abs(self.trained_from), "dates"
        )
        for station in (self.gauge, *self.upstream, *self.pooled):
            station.tide.validate_fields()
        sources = {
            *WEATHER_CHANNELS,
            *FORECAST_SOURCES,
            *(station.name for station in self.upstream),
        }
        check_consistency(set(self.forecaster.design.source_names) <= sources, "sources")
        self.forecaster.validate_fields(self.step, self.horizon)
        predictors = set(list_predictor_families(1 + len(self.pooled)))
        for scorer in self.scorers:
            check_consistency(set(scorer.predictors) <= predictors, "predictors")
            check_consistency(
                0 <= scorer.watch_threshold <= scorer.warning_threshold <= 1, "thresholds"
            )
            check_consistency(1 <= scorer.early_odds_ratio < np.inf, "early_odds_ratio")
            feature_counts = BASELINE_FEATURE_COUNTS | {
                "default": len(SECOND_STAGE_TOPICS),
                "sparse": len(scorer.predictors),
            }
            if scorer.logistic is None:
                check_consistency(scorer.method == "default" and self.target == "level", "scorer")
            else:
                scorer.logistic.validate_shapes(feature_counts[scorer.method])
                has_means = len(scorer.feature_means) == feature_counts[scorer.method]
                check_consistency(scorer.predictors or has_means, "means")

    def build_conditions(self, records: PortRecords, first: int, last: int) -> PortConditions:
        """Check the records and put them on a grid, ignoring readings after `last`.

        Parameters
        ----------
        records : PortRecords
            Gauge, weather and warning records of the port.
        first, last : int
            First and last time to score [Unix time, s].

        Returns
        -------
        PortConditions
            Gridded records.

        Raises
        ------
        InputError
            If a gauge's stated datum differs from the model's.
        """
        grid = TimeGrid.from_scoring_period(first, last, self.step, self.horizon)
        past = records.select_period(None, last)

        def build_gauge(station: GaugeStation, readings: LevelSeries) -> GriddedGauge:
            station.require_same_datum(readings)
            tide = station.tide.predict_levels(
                grid.compute_times(grid.tide_lookahead), readings.predictions
            )
            return GriddedGauge(grid, station, station.check_readings(readings), tide)

        gauge = build_gauge(self.gauge, past.gauge)
        upstream, pooled = (
            {s.name: build_gauge(s, levels[s.name]) for s in stations if s.name in levels}
            for stations, levels in ((self.upstream, past.upstream), (self.pooled, past.pooled))
        )
        weather = build_weather_channels(grid, past.weather)
        conditions = PortConditions(grid, gauge, upstream, pooled, weather)
        return replace(conditions, forecasts=build_gridded_forecasts(past.forecasts, conditions))

    def predict_probability(
        self, scorer: AlertScorer, conditions: PortConditions, rows: Ints, forecast: PeakForecast
    ) -> Floats:
        """Predict the probability of an incident within the horizon.

        Parameters
        ----------
        scorer : AlertScorer
            One of `scorers`.
        conditions : PortConditions
            Gauge and weather records on the time grid.
        rows : Ints
            Indices of the grid slots to evaluate.
        forecast : PeakForecast
            Peak forecast at `rows`.

        Returns
        -------
        Floats
            Probability at each row.
        """
        level = (self.flood_level or 0.0) if self.target == "level" else 0.0
        if scorer.logistic is None:
            return forecast.compute_exceedance_probability(level)
        if scorer.method == "sparse":
            pooled = [station.name for station in self.pooled]
            features = compute_window_features(conditions, pooled, rows, scorer.predictors)
            return features.merge_by_maximum(
                scorer.logistic.predict_probability(features.X), len(rows)
            )
        if scorer.method == "default":
            columns = build_second_stage_features(
                conditions, rows, forecast, self.forecaster.design.seasonal
            )
            return scorer.logistic.predict_probability(columns)
        return scorer.logistic.predict_probability(
            build_baseline_features(scorer.method, conditions, rows, level)
        )

    def build_labels(self, conditions: PortConditions, records: PortRecords) -> IncidentLabels:
        """Build the observed labels for the model's target.

        Parameters
        ----------
        conditions : PortConditions
            Gauge and weather records on the time grid.
        records : PortRecords
            Gauge, weather and warning records of the port.

        Returns
        -------
        IncidentLabels
            Labels of all slots; all unknown if official warnings are the target and none are given.
        """
        if self.target == "level":
            return build_level_labels(conditions.gauge, self.flood_level or 0.0)
        if records.warnings is None:
            all_false, no_incidents = np.zeros(conditions.grid.size, bool), np.zeros(0, np.int64)
            return IncidentLabels(all_false, all_false, no_incidents, no_incidents)
        return build_warning_labels(conditions.grid, records.warnings)
