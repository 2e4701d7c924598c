"""Replay: scoring past readings in time order, as in live operation."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.errors import InputError
from crestline.core.timestamps import DAY, format_date
from crestline.port.compute.alerts.episodes import OUTCOMES, AlertEpisode, find_episodes
from crestline.port.compute.alerts.evidence import EvidenceBuilder
from crestline.port.compute.alerts.explanations import explain_forecasts
from crestline.port.compute.alerts.scoring import ScoredPeriod, score_period
from crestline.port.compute.alerts.state_machine import compute_alert_holds
from crestline.port.compute.evaluation.hindcast import Hindcast, MethodAlerts
from crestline.port.compute.forecast.input_status import describe_fallbacks
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import GriddedGauge
from crestline.port.compute.observations.records import FORECAST_SOURCES, PortRecords
from crestline.port.compute.port_model import PortModel

_HISTORY = 365 * DAY
"""Period before a replay in which quality control looks for a datum jump [s]."""


@dataclass(frozen=True)
class ReplayResult:
    """Output of a replay.

    Attributes
    ----------
    scores : ScoredPeriod
        Forecast and alert level at each time.
    episodes : list[AlertEpisode]
        Alert episodes, with outcomes and explanations.
    hindcast : Hindcast
        Scores of all methods, with the observed labels.
    notes : tuple[str, ...]
        Data notes.
    """

    scores: ScoredPeriod
    episodes: list[AlertEpisode]
    hindcast: Hindcast
    notes: tuple[str, ...]


def run_replay(
    model: PortModel,
    records: PortRecords,
    first: int | None,
    last: int | None,
    levels: Mapping[str, float] | None = None,
) -> ReplayResult:
    """Score a past period with every method of a model.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    records : PortRecords
        Gauge, weather and warning records of the port.
    first : int | None
        Start [Unix time, s]. None starts after training if over a day of readings follows it, else
        at the first reading.
    last : int | None
        End [Unix time, s]; None for the last reading.
    levels : Mapping[str, float] | None, optional
        Named levels whose probabilities are reported [m].

    Returns
    -------
    ReplayResult
        Scores, episodes and labels.

    Raises
    ------
    InputError
        If the period has no readings, or they do not match the model's gauge.
    """
    times = records.gauge.times
    end = min(int(times[-1]) + (0 if last is None else DAY), 2**62 if last is None else last)
    if first is None:
        first = model.trained_until + 1 if end > model.trained_until + DAY else int(times[0])
    first = -(-max(first, int(times[0])) // model.step) * model.step
    if first > min(end, times[-1] + model.step):
        raise InputError(
            f"There is nothing to replay between --from and --until: {model.name} has readings from"
            f" {format_date(times[0])} to {format_date(times[-1])}."
        )
    conditions = model.build_conditions(records.select_period(first - _HISTORY, None), first, end)
    conditions.gauge.station.require_same_gauge(conditions.gauge.checked)
    notes = [*records.notes]

    def drop_mismatched_gauges(gauges: Mapping[str, GriddedGauge]) -> dict[str, GriddedGauge]:
        valid = dict(gauges)
        for name, gauge in gauges.items():
            try:
                gauge.station.require_same_gauge(gauge.checked)
            except InputError as error:
                notes.append(f"{name} is not used. {' '.join(str(error).split())}")
                del valid[name]
        return valid

    upstream, pooled = map(drop_mismatched_gauges, (conditions.upstream, conditions.pooled))
    conditions = replace(conditions, upstream=upstream, pooled=pooled)
    all_gauges = (conditions.gauge, *conditions.upstream.values(), *conditions.pooled.values())
    scores = score_period(model, conditions, first)
    alerts = _score_all_methods(model, conditions, scores)
    labels = model.build_labels(conditions, records)
    is_held_out = first > model.trained_until or end < model.trained_from
    hindcast = Hindcast(
        model,
        conditions,
        first,
        scores.rows,
        scores.forecast,
        labels,
        alerts,
        scores.datum_offset,
        is_held_out,
        levels or {},
    )
    notes += [
        n for t in all_gauges for n in t.checked.select_since(first).describe_faults(t.station.name)
    ]
    notes += [
        f"The forecast omits {name}, which is unavailable."
        for name in model.forecaster.design.source_names
        if name not in FORECAST_SOURCES and not conditions.get_channels(name)
    ]
    notes += describe_fallbacks(model.forecaster, conditions, scores.rows)
    return ReplayResult(scores, _build_episodes(hindcast, scores), hindcast, tuple(notes))


def _score_all_methods(
    model: PortModel, conditions: PortConditions, scores: ScoredPeriod
) -> dict[str, MethodAlerts]:
    """Pass each baseline's probabilities through the same state machine as the model's."""
    first, alerts = int(scores.times[0]), dict[str, MethodAlerts]()
    builder = EvidenceBuilder(conditions, first, scores.forecast, model.effective_flood_level)
    for scorer in model.scorers:
        if scorer is model.scorer:
            alerts[scorer.method] = MethodAlerts(scores.probability, scores.alert)
        else:
            probability = model.predict_probability(
                scorer, conditions, scores.rows, scores.forecast
            )
            holds = compute_alert_holds(builder.build_evidence(probability), scorer)
            alerts[scorer.method] = MethodAlerts(probability, holds.alert)
    return alerts


def _build_episodes(hindcast: Hindcast, scores: ScoredPeriod) -> list[AlertEpisode]:
    """Find the alert episodes, and add each one's outcome and explanation."""
    model, conditions = hindcast.model, hindcast.conditions
    probability, peak = map(scores.expand_to_all_times, (scores.probability, scores.forecast.peak))
    episodes = find_episodes(scores.times, scores.alert, probability, peak, model.step)
    starts = np.searchsorted(scores.times, [episode.explained_at for episode in episodes])
    stops = np.searchsorted(scores.times, [e.warning_end or e.end for e in episodes])
    outcomes = hindcast.verifier.classify_alerts(starts, stops)
    reasons = explain_forecasts(
        model, conditions, hindcast.slots[starts], scores.datum_offset[starts]
    )
    return [
        replace(episode, outcome=OUTCOMES[outcome], reasons=text)
        for episode, outcome, text in zip(episodes, outcomes, reasons, strict=True)
    ]
