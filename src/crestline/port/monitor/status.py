"""A port's current status. It is computed on each read, so a dead monitor cannot freeze it."""

import json
import os
import time
from contextlib import closing
from typing import Any, NamedTuple

from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.core.timestamps import HOUR, MINUTE, format_iso_time
from crestline.port.monitor.database import (
    acknowledgement_queries,
    flood_map_queries,
    notice_queries,
    port_queries,
    score_queries,
    source_queries,
)
from crestline.port.monitor.database.notice_queries import DeliveryBacklog
from crestline.port.monitor.database.port_queries import PortRow
from crestline.port.monitor.database.score_queries import EpisodeRow, ScoreRow
from crestline.port.monitor.database.store import (
    CLOCK_TOLERANCE,
    FUTURE_READINGS_PROBLEM,
    GAUGE_SOURCE,
    MonitorStore,
)
from crestline.port.monitor.flood_status import describe_flood_map, find_terrain_problem

PortStatus = dict[str, Any]
ALERT_NAMES = ("clear", "watch", "warning")
"""Name by stored alert level."""
STATES_BY_URGENCY = ("clear", "stale", "watch", "warning")
_OVERDUE_AFTER = MINUTE
_FORMAT_1_HORIZON_HOURS = 12


class ActiveAlert(NamedTuple):
    """The episode in force at a port, and its current level: 1 for a watch, 2 for a warning."""

    episode_id: int
    level: int


def get_active_alert(store: MonitorStore, port_id: int) -> ActiveAlert | None:
    """Return the alert in force at a port.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.

    Returns
    -------
    ActiveAlert | None
        The alert of the newest score, or None.
    """
    score = score_queries.get_last_score(store, port_id)
    if score is None or not score.alert:
        return None
    rows = score_queries.list_newest_episodes(store, port_id, 1, include_withdrawn=False)
    return ActiveAlert(rows[0].id, score.alert)


def format_optional_time(seconds: int | None) -> str | None:
    """Format a time that may be missing.

    Parameters
    ----------
    seconds : int | None
        Time [Unix s], or None.

    Returns
    -------
    str | None
        ISO 8601 time in UTC, or None.
    """
    return None if seconds is None else format_iso_time(seconds)


def compute_status(store: MonitorStore, port_id: int, now: int) -> PortStatus:
    """Compute a port's status from the store.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.
    now : int
        Current time [Unix s].

    Returns
    -------
    PortStatus
        The status as `port status` prints it. Levels are in metres on the port's datum.
    """
    with store.open_transaction(read_only=True):
        row, score = (
            port_queries.get_port(store, port_id),
            score_queries.get_last_score(store, port_id),
        )
        sources = source_queries.get_sources(store, port_id).values()
        episode = since = None
        if score and score.alert:
            (active,) = score_queries.list_newest_episodes(
                store, port_id, 1, include_withdrawn=False
            )
            episode = _describe_episode(store, active, score.alert)
            since = score_queries.get_alert_start(store, score, active.start)
        backlog = notice_queries.summarise_pending_deliveries(store, port_id)
        flood_map = flood_map_queries.find_flood_map(store, port_id)
    problems = [(source.name, source.problem) for source in sources if source.problem]
    if flood_map and (terrain_problem := find_terrain_problem(flood_map)):
        problems.append(("flood map", terrain_problem))
    about, outlook = json.loads(row.about), json.loads(row.outlook or "{}")
    stale_reason = _find_stale_reason(row, score, about, outlook, now)
    if any(
        name == GAUGE_SOURCE and FUTURE_READINGS_PROBLEM in problem for name, problem in problems
    ):
        stale_reason = stale_reason or FUTURE_READINGS_PROBLEM
    alert = ALERT_NAMES[score.alert if score else 0]
    scored_at = score.time if score else None
    if stale_reason and alert == "clear":
        score = None  # a forecast from stale data is shown only to explain an active alert
    numbers = (score.probability, score.peak, score.low, score.high) if score else (None,) * 4
    probability, peak, low, high = (
        None if number is None else round(number, digits)
        for number, digits in zip(numbers, (8, 3, 3, 3), strict=True)
    )
    doubts = outlook.get("doubts", []) + outlook.get("input_problems", [])
    messages = [f"{name}: {problem}" for name, problem in problems] + doubts
    if delivery_error := _find_delivery_error(backlog, now):
        messages.insert(
            0, f"alert delivery is failing, with {backlog.row_count} undelivered: {delivery_error}"
        )
    return {
        "port": row.name,
        "state": "stale" if stale_reason and alert == "clear" else alert,
        "stale": stale_reason is not None,
        "stale_because": stale_reason,
        "data_age_s": None if row.last_good is None else now - row.last_good,
        "monitor_running": now < row.alive_until,
        "time": format_iso_time(now),
        "scored_at": format_optional_time(scored_at),
        "level_m": outlook.get("level"),
        "probability": probability,
        "peak_m": peak,
        "peak_low_m": low,
        "peak_high_m": high,
        "peak_time": format_optional_time(score.peak_time if score else None),
        "reasons": outlook.get("reasons") if score else None,
        **_describe_outlook(outlook, has_forecast=score is not None),
        "flood_map": flood_map and describe_flood_map(flood_map, scored_at, stale_reason),
        "doubts": doubts,
        "since": format_optional_time(since),
        "episode": episode,
        **{key: about[key] for key in ("target", "flood_level_m", "datum", "cautions")},
        **{key: about[key] for key in ("exercise", "simulated")},
        "problems": messages,
        "alerts_waiting": backlog.row_count,
        "alert_error": delivery_error,
    }


def _describe_outlook(outlook: PortStatus, *, has_forecast: bool) -> PortStatus:
    """Convert a stored outlook to status fields. One from format 1 has none of these keys."""
    high_waters, levels = outlook.get("high_waters", []), outlook.get("levels", [])
    if not has_forecast:
        high_waters, levels = [], [level | {"probability": None} for level in levels]
    return {
        "horizon_hours": outlook.get("horizon_hours", _FORMAT_1_HORIZON_HOURS),
        "held_until": format_optional_time(outlook.get("held_until")),
        "high_waters": [item | {"time": format_iso_time(item["time"])} for item in high_waters],
        "levels": levels,
        "datum_offset_m": outlook.get("datum_offset_m", 0.0),
    }


def _find_delivery_error(backlog: DeliveryBacklog, now: int) -> str | None:
    """Return why a port's notices are undelivered; None if there are none, or they are recent."""
    if backlog.error is None and backlog.oldest_time is not None:
        age = now - backlog.oldest_time
        if age > _OVERDUE_AFTER:
            return f"a notice has been waiting for {age // MINUTE} min"
    return backlog.error


def _find_stale_reason(
    row: PortRow, score: ScoreRow | None, about: PortStatus, outlook: PortStatus, now: int
) -> str | None:
    """Return why the port's data are stale, or None. Clients may match these strings."""
    if now >= row.alive_until:
        return "the monitor has stopped"
    if score is None or row.last_good is None:
        return outlook.get("stale_because") or "there is no usable reading yet"
    if now < score.time - about["step"] - CLOCK_TOLERANCE:
        return "this computer's clock is behind the last score"
    if outlook.get("stale_because"):
        return str(outlook["stale_because"])
    # Feeds run up to half an hour late, on top of the time between readings.
    if now - row.last_good > max(HOUR, about["step"] + 45 * MINUTE):
        return "the gauge has gone silent"
    return None


def list_episodes(store: MonitorStore, port_id: int, limit: int) -> list[PortStatus]:
    """List a port's most recent alert episodes.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.
    limit : int
        Maximum number of episodes.

    Returns
    -------
    list[PortStatus]
        The episodes as the API returns them, newest first; an active one has no `end`.
    """
    active = get_active_alert(store, port_id)
    return [
        _describe_episode(store, row, active.level if active and active.episode_id == row.id else 0)
        for row in score_queries.list_newest_episodes(store, port_id, limit, include_withdrawn=True)
    ]


def _describe_episode(store: MonitorStore, row: EpisodeRow, active_level: int) -> PortStatus:
    """Convert an episode to its JSON form; `active_level` is its alert level now, 0 if it ended."""
    acknowledgements = acknowledgement_queries.list_acknowledgements(store, row.id)
    state = ALERT_NAMES[active_level or row.alert]
    return {
        "id": row.id,
        "kind": ALERT_NAMES[row.alert],
        "escalation": row.escalation,
        "start": format_iso_time(row.start),
        "end": None if active_level else format_iso_time(row.end),
        "warning_from": format_optional_time(row.warning_from),
        "highest_probability": row.highest_probability,
        "forecast_peak_m": row.forecast_peak,
        "reasons": row.reasons,
        "withdrawn": bool(row.withdrawn),
        "acknowledged": any(
            item.escalation == row.escalation and item.kind in (state, "warning")
            for item in acknowledgements
        ),
        "acknowledgements": [
            {
                "time": format_iso_time(item.time),
                "state": item.kind,
                "name": item.name,
                "note": item.note,
            }
            for item in acknowledgements
        ],
    }


def is_unacknowledged(status: PortStatus) -> bool:
    """Check whether a port has an alert in force that awaits acknowledgement.

    Parameters
    ----------
    status : PortStatus
        Result of `compute_status`.

    Returns
    -------
    bool
        False if it has no alert, or the alert is acknowledged.
    """
    return status["episode"] is not None and not status["episode"]["acknowledged"]


def rank_urgency(status: PortStatus) -> tuple[int, bool]:
    """Rank a port by its state, and an unacknowledged alert above an acknowledged one.

    Parameters
    ----------
    status : PortStatus
        Result of `compute_status`.

    Returns
    -------
    tuple[int, bool]
        Sort key, which increases with urgency.
    """
    return STATES_BY_URGENCY.index(status["state"]), is_unacknowledged(status)


def list_statuses(store: MonitorStore, now: int) -> list[PortStatus]:
    """Compute the status of each port that is not retired.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    now : int
        Current time [Unix s].

    Returns
    -------
    list[PortStatus]
        The statuses, most urgent first.
    """
    port_ids = port_queries.get_port_ids(store).values()
    statuses = [compute_status(store, port_id, now) for port_id in port_ids]
    return sorted(statuses, key=rank_urgency, reverse=True)


def port_status(
    store: str | os.PathLike[str], name: str | None = None, *, now: int | None = None
) -> PortStatus:
    """Read a port's current status from a monitor's store.

    Parameters
    ----------
    store : str | os.PathLike[str]
        Path of the database.
    name : str | None, optional
        Name of the port; by default the most urgent one.
    now : int | None, optional
        Current time [Unix s]; by default the system clock's.

    Returns
    -------
    PortStatus
        The status as `port status` prints it, with `state`, `stale`, `stale_because` and
        `data_age_s`. Without `name`, a store with several ports also lists them all under "ports".

    Raises
    ------
    InputError
        If the store is unusable or has no port `name`.
    """
    with closing(MonitorStore(store)) as database:
        statuses = list_statuses(database, int(time.time()) if now is None else now)
    if name is not None:
        names = [status["port"] for status in statuses]
        if name not in names:
            raise InputError(
                f"The store has no port {name!r}.", hint=f"It has {format_list(names)}."
            )
        return statuses[names.index(name)]
    if not statuses:
        return {"state": "stale", "stale_because": "no monitor has run", "data_age_s": None}
    return statuses[0] | ({"ports": statuses} if len(statuses) > 1 else {})


def retire_port(store: str | os.PathLike[str], name: str) -> None:
    """Exclude a port from the status, the page and the watchdog.

    Its history is kept, and monitoring it again reactivates it.

    Parameters
    ----------
    store : str | os.PathLike[str]
        Path of the database.
    name : str
        Name of the port.

    Raises
    ------
    InputError
        If the port is unknown or its monitor is still running.
    """
    if port_status(store, name)["monitor_running"]:
        raise InputError(
            f"A monitor is still running for {name}.", hint="Stop it, and wait for it to time out."
        )
    with closing(MonitorStore(store)) as database:
        port_queries.mark_retired(database, name)
