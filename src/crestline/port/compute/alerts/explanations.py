"""Plain-language explanations of forecasts and alerts."""

from collections.abc import Iterator

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.text import format_list
from crestline.core.timestamps import format_datetime
from crestline.port.compute.alerts.scorers import SECOND_STAGE_TOPICS, build_second_stage_features
from crestline.port.compute.forecast.forecaster import PeakForecast
from crestline.port.compute.forecast.surge import compute_level_curves
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_channel import WEATHER_CHANNELS
from crestline.port.compute.observations.gridded_gauge import FRESH, STALE_REASONS
from crestline.port.compute.observations.records import FORECAST_SOURCES
from crestline.port.compute.port_model import PortModel

_NON_GAUGE_SOURCES = {*WEATHER_CHANNELS, *FORECAST_SOURCES}


def decompose_peak(
    model: PortModel, conditions: PortConditions, rows: Ints, forecast: PeakForecast
) -> dict[str, Floats]:
    """Decompose the expected peak into additive components.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    rows : Ints
        Indices of the grid slots to evaluate.
    forecast : PeakForecast
        Peak forecast at `rows`.

    Returns
    -------
    dict[str, Floats]
        Contribution at each row [m] under "tide", "surge" (forecast from the port's gauge alone)
        and "from NAME" (what each source adds to the preceding ones).
    """
    forecaster, lead = model.forecaster, forecast.lead // model.step - 1
    parts, previous = {"tide": forecast.tide}, forecast.tide - (forecast.peak - forecast.curve_max)
    for count, name in enumerate(["surge", *forecaster.design.source_names]):
        # Only rows that use a source beyond the first `count` need another forecast.
        level, subset = forecast.curve_max.copy(), np.flatnonzero(forecast.source_mask >> count)
        chunks = forecaster.predict_anomalies(conditions, rows[subset], 2**count - 1)
        for _, indices, anomalies in chunks:
            chunk = subset[indices]
            curves = compute_level_curves(conditions, rows[chunk], anomalies)
            level[chunk] = curves[np.arange(len(chunk)), lead[chunk]]
        parts[name if count == 0 else f"from {name}"], previous = level - previous, level
    return parts


def explain_forecasts(
    model: PortModel,
    conditions: PortConditions,
    slots: Ints,
    datum_offset: Floats,
    forecast: PeakForecast | None = None,
) -> list[str]:
    """Explain the forecast, or its absence, at each slot.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    slots : Ints
        Indices of the grid slots, fresh or stale.
    datum_offset : Floats
        Suspected reading minus true level at each of `slots` [m].
    forecast : PeakForecast | None, optional
        Peak forecast at the fresh slots; computed if omitted.

    Returns
    -------
    list[str]
        One explanation per slot.
    """
    gauge, flood_level = conditions.gauge, model.effective_flood_level
    rows = slots[gauge.staleness[slots] == FRESH]
    forecast = forecast or model.forecaster.predict_peaks(conditions, rows)
    peaks = _describe_peaks(model, conditions, rows, forecast)
    drivers = iter(_describe_drivers(model, conditions, rows, forecast))
    explanations = []
    for slot, offset in zip(slots, datum_offset, strict=True):
        sentences = [describe_datum_offset(offset)] if offset < 0 else []
        if gauge.suspect_level[slot] >= flood_level:
            sentences.append("Readings over the flood level failed the checks, but may be real.")
        if (level := gauge.max_level[slot]) >= flood_level:
            sentences.append(f"The observed level is {level:.2f} m, at or over the flood level.")
        elif level - offset >= flood_level:
            sentences.append(f"The corrected level is {level - offset:.2f} m, a flood.")
        if gauge.staleness[slot] == FRESH:
            sentences += [next(peaks), next(drivers)]
        else:
            sentences.append(f"There is no forecast: {STALE_REASONS[gauge.staleness[slot]]}.")
        explanations.append(" ".join(sentences).strip())
    return explanations


def describe_datum_offset(offset: float) -> str:
    """Describe a suspected datum error and its effect on the alerts.

    Parameters
    ----------
    offset : float
        Suspected reading minus true level [m], not 0.

    Returns
    -------
    str
        One sentence.
    """
    if offset > 0:
        return (
            f"The datum is in doubt: the gauge may read {offset:.2f} m high, but alerts take its"
            " readings as they are."
        )
    return (
        f"The datum is in doubt: the gauge may read {-offset:.2f} m low, so alerts and flood"
        " probabilities add that to the levels shown."
    )


def _describe_peaks(
    model: PortModel, conditions: PortConditions, rows: Ints, forecast: PeakForecast
) -> Iterator[str]:
    """Yield the level, time and components of the forecast peak at each row."""
    grid, parts = conditions.grid, decompose_peak(model, conditions, rows, forecast)
    for n, peak in enumerate(forecast.peak):
        time = format_datetime(grid.start + grid.step * rows[n] + forecast.lead[n])
        text = f"Forecast peak {peak:.2f} m on {time}"
        if model.flood_level is not None:
            margin = peak - model.flood_level
            text += f", {abs(margin):.2f} m {'above' if margin >= 0 else 'below'} the flood level"
        if model.gauge.tide.kind == "none":
            text += ". There is no tide model, so the forecast uses the last two days' levels."
        else:
            text += f". The tide is {parts['tide'][n]:.2f} m, and the local surge"
            text += f" {_format_contribution(parts['surge'][n])}."
        for index, name in enumerate(model.forecaster.design.source_names):
            source = f"The {name}" if name in _NON_GAUGE_SOURCES else f"The surge at {name}"
            if forecast.source_mask[n] >> index & 1:
                text += f" {source} {_format_contribution(parts[f'from {name}'][n])}."
            elif model.forecaster.members[0].source_mask >> index & 1:
                text += f" {source} is unavailable, so the forecast is more uncertain."
        yield text


def _format_contribution(metres: float) -> str:
    """Format a contribution to the peak as a verb phrase."""
    if abs(metres) < 0.005:
        return "is negligible"
    return f"{'adds' if metres > 0 else 'subtracts'} {abs(metres):.2f} m"


def _describe_drivers(
    model: PortModel, conditions: PortConditions, rows: Ints, forecast: PeakForecast
) -> list[str]:
    """Describe what raises each row's probability, if a classifier predicts it."""
    logistic, seasonal = model.scorer.logistic, model.forecaster.design.seasonal
    if model.method == "sparse":
        return ["The alert is from the sparse classifier of the last eight readings."] * len(rows)
    if logistic is None:
        return [""] * len(rows)
    features = build_second_stage_features(conditions, rows, forecast, seasonal)
    effects = (features - model.scorer.feature_means) * logistic.slopes
    topics = list(dict.fromkeys(SECOND_STAGE_TOPICS))
    sums = effects @ np.equal.outer(SECOND_STAGE_TOPICS, topics)
    drivers = [[topics[n] for n in np.argsort(-row)[:3] if row[n] > 0.3] for row in sums]
    prefix = "The probability of an official warning is increased by"
    return [f"{prefix} {format_list(names, quote=False)}." if names else "" for names in drivers]
