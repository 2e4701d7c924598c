"""Updating a port's stored forecasts and episodes from its stored readings.

A late reading causes recomputation from its time onwards, so the store equals a replay of the same
readings, except that an issued alert remains until its high water has passed.
"""

import json
from dataclasses import replace

import numpy as np

from crestline.core.errors import InputError
from crestline.core.timestamps import DAY, HOUR, format_datetime
from crestline.port.compute.alerts.episodes import find_episodes
from crestline.port.compute.alerts.explanations import describe_datum_offset, explain_forecasts
from crestline.port.compute.alerts.outlook import build_outlook_curves, list_coming_high_waters
from crestline.port.compute.alerts.scoring import STATES, ScoredPeriod, score_period
from crestline.port.compute.alerts.state_machine import (
    WARNING,
    AlertHolds,
    AlertState,
    retain_issued_alerts,
)
from crestline.port.compute.forecast.forecaster import PeakForecast
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.datum_offset import DATUM_LOOKBACK
from crestline.port.compute.observations.gridded_gauge import STALE_REASONS
from crestline.port.compute.observations.records import LevelSeries, PortRecords, TimeSeries
from crestline.port.compute.observations.time_grid import LOOKBACK
from crestline.port.monitor.database import (
    port_queries,
    reading_queries,
    score_queries,
    source_queries,
)
from crestline.port.monitor.database.store import GAUGE_SOURCE, MonitorStore
from crestline.port.monitor.input_problems import list_input_problems
from crestline.port.monitor.monitored_ports import WEATHER_SOURCES, MonitoredPort, index_by_source

HISTORY_DURATION = DATUM_LOOKBACK + 2 * DAY
"""History that a score needs, with a margin for quality control to converge [s]."""
_MAX_RECOMPUTE_DURATION = 35 * DAY


def update_forecasts(store: MonitorStore, port: MonitoredPort, now: int) -> bool:
    """Recompute a port's forecasts, episodes and outlook from its earliest changed reading.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port : MonitoredPort
        Registered port.
    now : int
        Current time [Unix s].

    Returns
    -------
    bool
        Whether anything was recomputed.

    Raises
    ------
    InputError
        If another monitor has registered the port with a different model.
    """
    model, time_step = port.model, port.model.step
    with store.open_transaction():
        row = port_queries.get_port(store, port.id)
        if row.model_digest != port.digest:
            raise InputError(f"Another monitor has registered {port.name} with another model.")
        latest = reading_queries.get_latest_time(store, port.sources[GAUGE_SOURCE], now) or 0
        last_score = score_queries.get_last_score(store, port.id)
        # Round up: a step is scored as soon as it has a reading, and again after each later one.
        last = -(-latest // time_step) * time_step
        if last_score is None:
            first = last - model.horizon - 12 * HOUR  # enough to detect an alert in progress
        else:
            oldest = score_queries.get_first_score_time(store, port.id)
            first = max(min(row.changed_from or last + 1, last_score.time + 1), oldest)
        first = -(-max(first, last - _MAX_RECOMPUTE_DURATION) // time_step) * time_step
        # With the clock set back, scores that are now in the future are left as they are.
        if last < (last_score.time if last_score else 0) - time_step:
            return False
        if first > last or not latest:  # the changes are later than the last step
            if row.changed_from:
                port_queries.mark_scored(store, port.id)
            return False
        conditions = model.build_conditions(_load_records(store, port, first, last), first, last)
        scores = _score_from_stored_state(store, port, conditions, first)
        _save_scores(store, port.id, scores)
        _save_episodes(store, port, conditions, scores, is_new=last_score is None)
        _save_outlook(store, port, conditions, scores)
        if port.flood_map:
            port.flood_map.save_forecast(store, port, conditions, scores)
    return True


def _score_from_stored_state(
    store: MonitorStore, port: MonitoredPort, conditions: PortConditions, first: int
) -> ScoredPeriod:
    """Score from `first` [Unix s]; no restart, revision or new model ends an alert early."""
    model = port.model
    stored = score_queries.list_alert_holds(store, port.id, first - HOUR)
    times, watch_until, warning_until = np.array(stored, np.int64).reshape(-1, 3).T
    earlier = [AlertState(*holds) for time, *holds in stored if time < first]
    state = earlier[-1] if earlier else AlertState()
    scores = score_period(model, conditions, first, state)
    if not stored or not watch_until[-1]:
        return scores
    issued = AlertHolds(watch_until, warning_until)
    return replace(
        scores, holds=retain_issued_alerts(scores.evidence, model.scorer, state, times, issued)
    )


def _load_records(store: MonitorStore, port: MonitoredPort, first: int, last: int) -> PortRecords:
    """Load each source's readings for the forecasts from `first` through `last` [Unix s]."""
    sources = source_queries.get_sources(store, port.id)

    def load_series(source: str) -> TimeSeries:
        duration = LOOKBACK + 2 * DAY if source in WEATHER_SOURCES else HISTORY_DURATION
        start = min(sources[source].anchor or first, first - duration)
        return reading_queries.get_readings(store, sources[source].id, start, last)

    def load_levels(role: str) -> dict[str, LevelSeries]:
        loaded = {name: load_series(name) for name in port.gauges if name.startswith(role)}
        return {
            port.gauges[name][0].name: LevelSeries(
                s.times, s.values, None, port.predictions.get(name)
            )
            for name, s in loaded.items()
        }

    weather = {name: load_series(source) for source, name in WEATHER_SOURCES.items()}
    return PortRecords(
        load_levels(GAUGE_SOURCE)[port.model.name],
        load_levels("upstream"),
        load_levels("pooled"),
        {name: series for name, series in weather.items() if len(series)},
        forecasts={
            name: f.select_period(first - LOOKBACK - DAY, last)
            for name, f in port.forecasts.items()
        },
    )


def _save_scores(store: MonitorStore, port_id: int, scores: ScoredPeriod) -> None:
    """Store the forecast and alert level of each time step."""
    forecast, peak_time = scores.forecast, scores.times[scores.is_fresh] + scores.forecast.lead
    fresh_columns = (scores.probability, forecast.peak, *forecast.interval, peak_time)
    forecasts = map(scores.expand_to_all_times, fresh_columns)
    holds = scores.holds.watch_until, scores.holds.warning_until
    columns = (scores.times, scores.alert, scores.evidence.risk, *forecasts, *holds)
    score_queries.replace_scores(store, port_id, [column.tolist() for column in columns])


def _save_episodes(
    store: MonitorStore,
    port: MonitoredPort,
    conditions: PortConditions,
    scores: ScoredPeriod,
    *,
    is_new: bool,
) -> None:
    """Update the episodes. Each keeps the row, and acknowledgements, of one that it overlaps."""
    model, first = port.model, int(scores.times[0])
    since = score_queries.get_last_clear_time(store, port.id, first) or 0
    history = score_queries.list_alert_history(store, port.id, since)
    times, alert, probability, peak = np.array(history, float).T
    episodes = find_episodes(times.astype(np.int64), alert, probability, peak, model.step)
    stored = score_queries.list_episodes_after(store, port.id, since + model.step)
    for episode in episodes:
        match = next((r for r in stored if r.start < episode.end and episode.start < r.end), None)
        if match is not None and episode.explained_at < first:
            explanation = match.reasons
        else:
            index = np.searchsorted(scores.times, [episode.explained_at])
            slot = conditions.grid.find_slots(scores.times[index])
            explanation = explain_forecasts(model, conditions, slot, scores.datum_offset[index])[0]
        stored = [row for row in stored if row is not match]
        row_id, announced = match.id if match else None, WARNING if is_new else 0
        score_queries.upsert_episode(store, port.id, row_id, episode, explanation, announced)
    for row in stored:
        score_queries.withdraw_episode(store, row.id)


def _save_outlook(
    store: MonitorStore, port: MonitoredPort, conditions: PortConditions, scores: ScoredPeriod
) -> None:
    """Store the explanation and curves of the last forecast, and each gauge's anchor."""
    last, valid = int(scores.times[-1]), conditions.gauge.checked.good
    slot = np.array([conditions.grid.size - 1])
    forecast = (
        PeakForecast.from_parts([scores.forecast], slice(-1, None)) if scores.is_fresh[-1] else None
    )
    model, offset, levels = port.model, float(scores.datum_offset[-1]), port.settings.levels
    state = scores.holds.final_state
    held_until = state.warning_until or state.watch_until or None
    reasons = explain_forecasts(model, conditions, slot, scores.datum_offset[-1:], forecast)[0]
    if held_until and scores.is_fresh[-1]:
        reasons += (
            f" The {STATES[scores.alert[-1]]} stays in force until the high water has passed, at"
            f" least until {format_datetime(held_until)}."
        )
    probabilities = {
        name: scores.compute_level_probability(model, conditions, level)[-1]
        for name, level in levels.items()
    }
    outlook = {
        "stale_because": STALE_REASONS.get(scores.staleness[-1]),
        "level": float(valid.values[-1]) if len(valid) else None,
        "reasons": reasons,
        "doubts": [describe_datum_offset(offset)] if offset else [],
        "input_problems": list_input_problems(model, conditions),
        "curves": build_outlook_curves(model, conditions),
        "held_until": held_until,
        "datum_offset_m": offset,
        "horizon_hours": model.horizon // HOUR,
        "high_waters": list_coming_high_waters(model, conditions, scores, last, levels),
        "levels": [
            {
                "name": name,
                "level_m": level,
                "probability": probabilities[name] if forecast else None,
            }
            for name, level in levels.items()
        ],
    }
    last_good = int(valid.times[-1]) if len(valid) else None
    port_queries.set_outlook(store, port.id, json.dumps(outlook), last_good)
    tracks = index_by_source(conditions.gauge, conditions.upstream, conditions.pooled)
    # Starting quality control at a valid reading keeps a datum jump flagged while it lasts.
    for name, track in tracks.items():
        times = track.checked.good.times
        if len(times):
            anchor = times[max(int(np.searchsorted(times, last - HISTORY_DURATION)) - 1, 0)]
            source_queries.set_anchor(store, port.sources[name], int(anchor))
