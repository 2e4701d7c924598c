"""Training of a port model, cross-validated on four consecutive blocks of the record."""

from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.errors import InputError
from crestline.core.parallel import Progress, ignore_progress
from crestline.core.text import format_list
from crestline.core.timestamps import HOUR
from crestline.port.compute.alerts.scorer_training import (
    TrainingLabels,
    build_training_labels,
    fit_scorers,
)
from crestline.port.compute.alerts.scorers import AlertMethod
from crestline.port.compute.evaluation.hindcast import Hindcast, MethodAlerts
from crestline.port.compute.forecast.forecaster import PeakForecast, PeakForecaster
from crestline.port.compute.forecast.simulated_forecasts import add_training_forecasts
from crestline.port.compute.forecast.training import fit_forecaster
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_channel import build_weather_channels
from crestline.port.compute.observations.gridded_gauge import FRESH, GriddedGauge
from crestline.port.compute.observations.records import LevelSeries, PortRecords
from crestline.port.compute.observations.stations import (
    CheckedReadings,
    GaugeStation,
    fit_station,
    is_same_gauge,
    refit_station_tide,
)
from crestline.port.compute.observations.tide import MIN_TIDE_DAYS, count_days
from crestline.port.compute.observations.time_grid import TimeGrid, choose_time_step
from crestline.port.compute.port_model import PortModel
from crestline.port.settings import NamedGaugeSettings, PortSettings

FOLD_COUNT = 4


@dataclass(frozen=True)
class PreparedRecord:
    """Training record on the grid, each fold with the tide fitted to the other three.

    Attributes
    ----------
    conditions : PortConditions
        Gauge and weather records on the time grid.
    fold_starts : Ints
        Start of each fold but the first [Unix time, s].
    notes : list[str]
        Data notes.
    """

    conditions: PortConditions
    fold_starts: Ints
    notes: list[str]


@dataclass(frozen=True)
class PortTraining:
    """Result of training.

    Attributes
    ----------
    model : PortModel
        Fitted port model.
    hindcast : Hindcast
        Out-of-fold scores of the training period.
    labels : TrainingLabels
        Training and true labels.
    notes : tuple[str, ...]
        Data notes.
    """

    model: PortModel
    hindcast: Hindcast
    labels: TrainingLabels
    notes: tuple[str, ...]


def prepare_record(settings: PortSettings, records: PortRecords) -> PreparedRecord:
    """Check the readings, fit the tides and put all records on one grid.

    An upstream or pooled gauge that is unusable or a duplicate is dropped with a note.

    Parameters
    ----------
    settings : PortSettings
        Port settings.
    records : PortRecords
        Gauge, weather and warning records of the port.

    Returns
    -------
    PreparedRecord
        Gridded record and its folds.

    Raises
    ------
    InputError
        If the port's gauge is unusable; see `fit_station`.
    """
    station, checked = fit_station(settings.name, records.gauge, settings.latitude)
    good, notes = checked.good, [*records.notes]
    step = choose_time_step(records.gauge.interval)
    grid = TimeGrid.from_scoring_period(
        int(good.times[0]), int(good.times[-1]), step, settings.horizon_hours * HOUR
    )
    fold_starts = good.times[len(good) * np.arange(1, FOLD_COUNT) // FOLD_COUNT]

    def build_gauge(station: GaugeStation, checked: CheckedReadings) -> GriddedGauge:
        station, tides = refit_station_tide(station, checked, fold_starts)

        def predict_held_out_tide(times: Ints) -> Floats:
            parts = zip(tides, np.split(times, np.searchsorted(times, fold_starts)), strict=True)
            predictions = checked.readings.predictions
            return np.hstack([tide.predict_levels(part, predictions) for tide, part in parts])

        notes.extend(checked.describe_faults(station.name))
        checked = replace(checked, tide=predict_held_out_tide(checked.readings.times))
        return GriddedGauge(
            grid, station, checked, predict_held_out_tide(grid.compute_times(grid.tide_lookahead))
        )

    def build_gauges(
        gauges: tuple[NamedGaugeSettings, ...], readings: dict[str, LevelSeries]
    ) -> dict[str, GriddedGauge]:
        gridded: dict[str, GriddedGauge] = {}
        for gauge in (gauge for gauge in gauges if gauge.name in readings):
            earlier = {settings.name: records.gauge} | {name: readings[name] for name in gridded}
            duplicates = [
                name for name in earlier if is_same_gauge(earlier[name], readings[gauge.name])
            ]
            if duplicates:
                notes.append(
                    f"{gauge.name} is not used: it duplicates {duplicates[0]}, up to an offset."
                )
                continue
            try:
                latitude = settings.latitude if gauge.latitude is None else gauge.latitude
                gridded[gauge.name] = build_gauge(
                    *fit_station(gauge.name, readings[gauge.name], latitude)
                )
            except InputError as error:
                notes.append(f"{gauge.name} is not used. {' '.join(str(error).split())}")
        return gridded

    conditions = PortConditions(
        grid,
        build_gauge(station, checked),
        build_gauges(settings.upstream, dict(records.upstream)),
        build_gauges(settings.pooled, dict(records.pooled)),
        build_weather_channels(grid, records.weather),
    )
    conditions, forecast_notes = add_training_forecasts(conditions, records.forecasts, fold_starts)
    return PreparedRecord(conditions, fold_starts, [*notes, *forecast_notes])


def train_port_model(
    settings: PortSettings,
    records: PortRecords,
    method: AlertMethod = "default",
    progress: Progress = ignore_progress,
) -> PortTraining:
    """Fit the tide, the peak forecaster and all alert methods.

    Parameters
    ----------
    settings : PortSettings
        Port settings.
    records : PortRecords
        Records of the training period.
    method : AlertMethod, optional
        Method that raises the alerts.
    progress : Progress, optional
        Callback that receives the stage, the completed steps and the total steps.

    Returns
    -------
    PortTraining
        Model and its cross-validated hindcast.

    Raises
    ------
    InputError
        If the records or the flood level are unusable.
    """
    progress("Fitting", 0, 3)
    prepared = prepare_record(settings, records)
    conditions = prepared.conditions
    grid, gauge = conditions.grid, conditions.gauge
    targets = build_training_labels(settings, gauge, records)
    if not settings.synthetic:
        _require_observed_levels(gauge.station)
    progress("Fitting", 1, 3)
    forecaster, fold_forecasters = fit_forecaster(conditions, prepared.fold_starts)
    factor, cautions = _choose_interval_factor(gauge)
    forecaster = _widen_interval(forecaster, factor)
    rows = np.flatnonzero(gauge.staleness == FRESH)
    folds = np.searchsorted(prepared.fold_starts, grid.compute_times()[rows], "right")
    fold_forecasters = [_widen_interval(other, factor) for other in fold_forecasters]
    parts = [
        fold_forecaster.predict_peaks(conditions, rows[folds == fold])
        for fold, fold_forecaster in enumerate(fold_forecasters)
    ]
    forecast = PeakForecast.from_parts(parts)
    progress("Fitting", 2, 3)
    fitted = fit_scorers(
        settings, conditions, rows, folds, forecast, targets, fold_forecasters, method
    )
    times = gauge.checked.good.times
    model = PortModel(
        gauge=gauge.station,
        upstream=tuple(other.station for other in conditions.upstream.values()),
        pooled=tuple(other.station for other in conditions.pooled.values()),
        step=grid.step,
        trained_from=int(times[0]),
        trained_until=int(times[-1]),
        target="warnings" if settings.warnings else "level",
        flood_level=settings.flood_level,
        forecaster=forecaster,
        scorers=tuple(scorer for scorer, _ in fitted),
        method=method,
        cautions=(*cautions, *_describe_simulated_sources(forecaster), *targets.cautions),
        synthetic=settings.synthetic,
        horizon=grid.horizon,
    )
    alerts: dict[str, MethodAlerts] = {scorer.method: held_out for scorer, held_out in fitted}
    labels = model.build_labels(conditions, records)
    no_offset = np.zeros(len(alerts[method].alert))
    hindcast = Hindcast(
        model,
        conditions,
        int(times[0]),
        rows,
        forecast,
        labels,
        alerts,
        no_offset,
        levels=settings.levels,
    )
    progress("Fitting", 3, 3)
    notes = (*prepared.notes, *_describe_unused_sources(conditions, forecaster))
    return PortTraining(model, hindcast, targets, notes)


def _require_observed_levels(station: GaugeStation) -> None:
    """Refuse a record without surge, from which a model would forecast with false certainty."""
    if station.tide.kind != "none" and station.limits.surge_std < 0.005:
        raise InputError(
            f"The readings of {station.name} are within 5 mm of the tide, so they seem to be tide"
            " predictions, from which no surge can be learned.",
            hint="Use observed levels, or set `synthetic = true` if these are simulated.",
        )


def _choose_interval_factor(gauge: GriddedGauge) -> tuple[float, list[str]]:
    """Return the factor that widens the prediction interval, and cautions about the record.

    A short record lacks some seasons, so its cross-validated errors understate future ones.
    """
    day_count = count_days(gauge.checked.good.times)
    if gauge.station.tide.kind == "none":
        return 2.0, [
            f"The record has {day_count} days, too short for a tidal analysis, which requires"
            f" {MIN_TIDE_DAYS}. The level is forecast from the last two days' readings instead,"
            " with a prediction interval twice as wide as the cross-validated errors. Supplying"
            " tide predictions would greatly improve it."
        ]
    if day_count < 350:
        return 1.25, [
            f"The record has only {day_count} days, so it does not cover all seasons. The"
            " prediction interval is 25 % wider than the cross-validated errors; refit when a year"
            " of data is available."
        ]
    return 1.0, []


def _widen_interval(forecaster: PeakForecaster, factor: float) -> PeakForecaster:
    """Scale the error distribution about its mean by `factor`."""
    distribution = forecaster.error_distribution
    quantiles = distribution.mean + factor * (distribution.quantiles - distribution.mean)
    return replace(forecaster, error_distribution=replace(distribution, quantiles=quantiles))


def _describe_simulated_sources(forecaster: PeakForecaster) -> list[str]:
    """Return a caution if the forecaster was trained on simulated external forecasts."""
    used = forecaster.used_source_names
    names = [s.name for s in forecaster.design.sources if s.is_simulated and s.name in used]
    if not names:
        return []
    return [
        f"Training had no archive of the {format_list(names, quote=False)}, and used later"
        " measurements with a simulated forecast error instead. The cross-validated skill is"
        " therefore an upper bound; only a replay of real forecasts measures it."
    ]


def _describe_unused_sources(conditions: PortConditions, forecaster: PeakForecaster) -> list[str]:
    """Return a note for each source that no forecast member uses."""
    names, used = forecaster.design.source_names, forecaster.used_source_names
    return [
        f"The forecast does not use {name}: it is too rarely available, or did not reduce the RMSE."
        for name in dict.fromkeys([*conditions.upstream, *names])
        if name not in used
    ]
