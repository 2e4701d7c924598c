"""The content and timing of notices. A notice and its outbox rows are stored in one transaction."""

import json
import uuid
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from crestline.core.timestamps import HOUR, MINUTE, format_datetime, format_iso_time, to_datetime
from crestline.port.monitor.database import notice_queries, score_queries
from crestline.port.monitor.database.notice_queries import STATE_EVENTS
from crestline.port.monitor.database.store import MonitorStore
from crestline.port.monitor.flood_status import list_asset_names
from crestline.port.monitor.notifications.flood_text import describe_assets
from crestline.port.monitor.status import ALERT_NAMES, PortStatus, compute_status

Notice = dict[str, Any]
NOTICE_LIFETIME = 12 * HOUR
"""Time from the issue of a state notice to its expiry [s]."""
_MIN_ASSET_UPDATE_INTERVAL = 15 * MINUTE


def parse_iso_time(text: str) -> int:
    """Parse a time from a notice or a status.

    Parameters
    ----------
    text : str
        ISO 8601 time with a zone.

    Returns
    -------
    int
        Time [Unix s].
    """
    return int(datetime.fromisoformat(text).timestamp())


def format_day(text: str) -> str:
    """Format the day of a time from a notice or a status.

    Parameters
    ----------
    text : str
        ISO 8601 time with a zone.

    Returns
    -------
    str
        The day in UTC, such as "Thu 5 Dec".
    """
    time = to_datetime(parse_iso_time(text))
    return f"{time:%a} {time.day} {time:%b}"


def format_headline(status: PortStatus) -> str:
    """Format a port's state as a headline.

    Parameters
    ----------
    status : PortStatus
        Result of `compute_status`.

    Returns
    -------
    str
        Text such as "Flood warning, on old data".
    """
    titles = {
        "warning": "Flood warning",
        "watch": "Flood watch",
        "stale": "Stale, no forecast",
        "clear": "Clear",
    }
    suffix = ", on old data" if status["stale"] and status["state"] != "stale" else ""
    return f"{titles[status['state']]}{suffix}"


def format_description(status: PortStatus) -> str:
    """Describe a port's state in sentences.

    Parameters
    ----------
    status : PortStatus
        Result of `compute_status`.

    Returns
    -------
    str
        Where available: the cause of stale data, the probability, the forecast's explanation,
        doubts about its inputs, the assets at risk, each coming high water and each named level.
    """
    parts = []
    if status["stale"]:
        parts.append(f"{status['stale_because'].capitalize()}.")
        if status["state"] == "stale":
            parts.append("This is not an all-clear.")
        else:
            parts.append("The alert remains until fresh data end it.")
    if status["probability"] is not None:
        target = "an official warning" if status["target"] == "warnings" else "flooding"
        issue_time = format_datetime(parse_iso_time(status["scored_at"]))
        parts.append(
            f"The probability of {target} within {status['horizon_hours']} hours of {issue_time}"
            f" is {format_probability(status['probability'])}."
        )
    parts += [status["reasons"], *status["doubts"]]
    lines = [" ".join(filter(None, parts))]
    if status["flood_map"]:
        lines += describe_assets(status["flood_map"], status["horizon_hours"])
    lines += map(_describe_high_water, status["high_waters"])
    lines += [
        f"Probability of reaching {level['name']} ({level['level_m']:.2f} m) within"
        f" {status['horizon_hours']} hours: {format_probability(level['probability'])}."
        for level in status["levels"]
        if level["probability"] is not None
    ]
    return "\n".join(lines)


def _describe_high_water(high_water: Mapping[str, Any]) -> str:
    """Describe one of a status's `high_waters`."""
    text = (
        f"High water {format_datetime(parse_iso_time(high_water['time']))}:"
        f" {high_water['level_m']:.2f} m ({high_water['low_m']:.2f} to {high_water['high_m']:.2f})"
    )
    if high_water["probability"] is not None:
        text += f", probability of flooding {format_probability(high_water['probability'])}"
    return f"{text}."


def format_probability(value: float) -> str:
    """Format a probability as a percentage.

    Parameters
    ----------
    value : float
        Probability, from 0 to 1.

    Returns
    -------
    str
        A whole percentage, "under 1 %" or "over 99 %".
    """
    return "under 1 %" if value < 0.01 else "over 99 %" if value > 0.99 else f"{100 * value:.0f} %"


def issue_due_notices(
    store: MonitorStore, port_id: int, receivers: Iterable[str], now: int
) -> Notice | None:
    """Issue a state notice if the state has changed or the last notice is at half its lifetime.

    Episodes that ended without a notice are reported too. An exercise queues nothing for delivery.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.
    receivers : Iterable[str]
        Keys of the port's receivers.
    now : int
        Current time [Unix s].

    Returns
    -------
    Notice | None
        The new state notice, or None.
    """
    with store.open_transaction():
        status, last = compute_status(store, port_id, now), get_last_notice(store, port_id)
        receivers = [] if status["exercise"] else list(receivers)
        _report_past_episodes(store, port_id, status, receivers, now)
        is_open = last is not None and last["event"] != "cancel"
        if status["state"] == "clear":
            event = "cancel" if is_open else None
        elif last is None or not is_open:
            event = "alert"
        elif (
            (last["state"], last["stale"]) != (status["state"], status["stale"])
            or _is_new_warning(status, last)
            or _has_new_flooded_asset(status, last, now)
        ):
            event = "update"
        else:
            age = abs(now - parse_iso_time(last["sent"]))
            event = "reminder" if age >= NOTICE_LIFETIME // 2 else None
        if event is None:
            for receiver in receivers if is_open else ():  # new or corrected receivers
                notice_queries.queue_last_state_notice(store, port_id, receiver)
            return None
        # CAP requires a reference to each superseded message that is still in force.
        references = []
        if last and is_open:
            cutoff = now - NOTICE_LIFETIME
            references = [r for r in last["references"] if parse_iso_time(r["sent"]) > cutoff]
            references.append({key: last[key] for key in ("id", "sent")})
        notice = build_state_notice(status, event, now, references)
        if status["flood_map"]:
            announced = list_asset_names(status["flood_map"], "expected")
            if last and is_open and not _is_new_warning(status, last):
                announced += last.get("announced_assets", [])
            notice["announced_assets"] = sorted(set(announced))
        return issue_notice(store, port_id, notice, receivers)


def _is_new_warning(status: PortStatus, last: Notice) -> bool:
    """Check whether a warning other than that of the `last` notice is in force."""
    return bool(status["state"] == "warning" and status["episode"]["id"] != last["episode"])


def _has_new_flooded_asset(status: PortStatus, last: Notice, now: int) -> bool:
    """Check whether flooding is expected at an asset for the first time in the current alert."""
    names = set(list_asset_names(status["flood_map"], "expected"))
    is_due = abs(now - parse_iso_time(last["sent"])) >= _MIN_ASSET_UPDATE_INTERVAL
    return is_due and not names <= set(last.get("announced_assets", []))


def build_state_notice(
    status: PortStatus, event: str, now: int, references: Iterable[Notice] = ()
) -> Notice:
    """Build a notice of a port's state.

    Parameters
    ----------
    status : PortStatus
        Result of `compute_status`.
    event : str
        One of `STATE_EVENTS`.
    now : int
        Time of issue [Unix s].
    references : Iterable[Notice], optional
        `id` and `sent` of each notice that this one supersedes.

    Returns
    -------
    Notice
        The webhook payload: the status without its diagnostics, and the notice's fields.
    """
    diagnostics = ("problems", "alerts_waiting", "alert_error")
    return {key: value for key, value in status.items() if key not in diagnostics} | {
        "id": str(uuid.uuid4()),
        "event": event,
        "sent": format_iso_time(now),
        "expires": format_iso_time(now + NOTICE_LIFETIME),
        "references": list(references),
        "episode": status["episode"] and status["episode"]["id"],
        "headline": f"{status['port']}: {format_headline(status)}",
        "text": format_description(status),
    }


def build_info_notice(port_name: str, event: str, title: str, text: str, now: int) -> Notice:
    """Build an informational notice, which carries no state and has no expiry time.

    Parameters
    ----------
    port_name : str
        Name of the port.
    event : str
        "past", "undelivered", "failure" or "recovery".
    title : str
        Headline, without the port's name.
    text : str
        Body of the notice.
    now : int
        Time of issue [Unix s].

    Returns
    -------
    Notice
        The webhook payload.
    """
    return {
        "id": str(uuid.uuid4()),
        "event": event,
        "port": port_name,
        "sent": format_iso_time(now),
        "expires": None,
        "headline": f"{port_name}: {title}",
        "text": text,
    }


def issue_notice(
    store: MonitorStore, port_id: int, notice: Notice, receivers: Iterable[str]
) -> Notice:
    """Store a notice and queue it for delivery.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.
    notice : Notice
        Notice to store.
    receivers : Iterable[str]
        Keys of the receivers; CAP receivers get only state notices.

    Returns
    -------
    Notice
        `notice`.
    """
    if notice["event"] not in STATE_EVENTS:
        receivers = [receiver for receiver in receivers if not receiver.startswith("cap")]
    notice_queries.add_notice(store, port_id, notice["event"], json.dumps(notice), receivers)
    return notice


def get_last_notice(store: MonitorStore, port_id: int) -> Notice | None:
    """Return a port's newest state notice.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.

    Returns
    -------
    Notice | None
        The notice, or None.
    """
    body = notice_queries.get_last_state_notice(store, port_id)
    return None if body is None else dict(json.loads(body))


def _report_past_episodes(
    store: MonitorStore, port_id: int, status: PortStatus, receivers: list[str], now: int
) -> None:
    """Report each episode that ended while readings were late or the monitor was down."""
    active_id = status["episode"] and status["episode"]["id"]
    for row in score_queries.list_unannounced_episodes(store, port_id, now - 80 * NOTICE_LIFETIME):
        kind = ALERT_NAMES[row.alert]
        if row.id != active_id or status["state"] != kind:
            start = format_datetime(row.warning_from or row.start)
            text = f"Late readings show a {kind} from {start}. It has ended. {row.reasons}"
            notice = build_info_notice(status["port"], "past", f"A past {kind}", text, now)
            issue_notice(store, port_id, notice, receivers)
        score_queries.mark_announced(store, row)
