"""Server-side rendering of the status page, so that the templates escape all text."""

import json
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from crestline.core.timestamps import HOUR, format_datetime, to_datetime
from crestline.port.monitor.database import port_queries
from crestline.port.monitor.database.store import MonitorStore
from crestline.port.monitor.flood_status import list_asset_names
from crestline.port.monitor.notifications.notices import (
    format_day,
    format_headline,
    format_probability,
    parse_iso_time,
)
from crestline.port.monitor.status import (
    PortStatus,
    is_unacknowledged,
    list_episodes,
    list_statuses,
    rank_urgency,
)
from crestline.port.monitor.web import chart
from crestline.port.monitor.web.flood_panel import read_flood_panel

_MAX_EPISODES = 12


def _format_age(seconds: int) -> str:
    """Format a duration in whole minutes, hours or days."""
    minutes = max(seconds, 0) // 60
    if minutes < 120:
        return f"{minutes} min"
    return f"{minutes // 60} hours" if minutes < 48 * 60 else f"{minutes // 1440} days"


def _format_short_probability(value: float | None) -> str:
    """Format a probability for a table cell; a dash if it is unknown."""
    if value is None:
        return "–"
    return format_probability(value).replace("under ", "<").replace("over ", ">")


@cache
def _load_templates() -> Environment:
    """Create the Jinja environment with the page's filters."""
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "age": _format_age,
        "probability": _format_short_probability,
        "day": lambda text: format_day(text).replace(" ", "\N{NO-BREAK SPACE}"),
        "weekday": lambda text: format_day(text).split()[0],
        "asset_names": list_asset_names,
        "headline": format_headline,
        "time_of_day": lambda text: f"{to_datetime(parse_iso_time(text)):%H:%M}",
        "date_time": lambda text: format_datetime(parse_iso_time(text)).removesuffix(" UTC"),
        "metres": lambda level: "–" if level is None else f"{level:.2f}",
    }
    environment.tests["unacknowledged"] = is_unacknowledged
    return environment


def collect_page_data(store: MonitorStore, name: str | None, now: int) -> dict[str, Any]:
    """Read what the page shows, in one transaction.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    name : str | None
        Name of the port; None for the most urgent one.
    now : int
        Current time [Unix s].

    Returns
    -------
    dict[str, Any]
        "ports" and "status", and "curves" and "episodes" unless the port is unknown and "status" is
        None.
    """
    with store.open_transaction(read_only=True):
        ports = list_statuses(store, now)
        status = next((item for item in ports if name in (None, item["port"])), None)
        if status is None:
            return {"ports": ports, "status": None}
        port_id = port_queries.get_port_ids(store)[status["port"]]
        outlook = json.loads(port_queries.get_port(store, port_id).outlook or "{}")
        episodes = list_episodes(store, port_id, _MAX_EPISODES)
    curves = outlook.get("curves", {})
    if status["peak_m"] is None:
        curves = {key: points for key, points in curves.items() if key in ("observed", "tide")}
    return {"ports": ports, "status": status, "curves": curves, "episodes": episodes}


def render_page(
    store: MonitorStore,
    name: str | None,
    now: int,
    template: str,
    refresh_s: float | None,
    playback_end: int | None = None,
) -> str:
    """Render the status page or its refreshable panel.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    name : str | None
        Name of the port; None for the most urgent one.
    now : int
        Current time [Unix s].
    template : str
        "page" or "panel".
    refresh_s : float | None
        Refresh interval [s]; None renders a static page that is labelled as a snapshot.
    playback_end : int | None, optional
        Time of the last step, if the store is a playback's [Unix s].

    Returns
    -------
    str
        HTML text.
    """
    with store.open_transaction(read_only=True):
        data = collect_page_data(store, name, now)
        status = data["status"]
        flood_panel = status and read_flood_panel(
            store,
            port_queries.get_port_ids(store)[status["port"]],
            status,
            is_snapshot=refresh_s is None,
        )
    other_alerts = [
        item for item in data["ports"] if item is not status and is_unacknowledged(item)
    ]
    level_chart = status and chart.build_chart(
        data["curves"], status["flood_level_m"], now, status["horizon_hours"] * HOUR
    )
    playback = None
    if playback_end is not None:
        playback = "ended" if now >= playback_end else "running"
    return (
        _load_templates()
        .get_template(f"{template}.html")
        .render(
            data,
            title=_format_title([status, *other_alerts] if status else other_alerts),
            other_alerts=other_alerts,
            shown_alert=_describe_shown_alert(status),
            playback=playback,
            chart=level_chart,
            frame=chart,
            flood_map=status and status["flood_map"],
            flood_panel=flood_panel,
            refresh_s=refresh_s,
        )
    )


def _format_title(statuses: list[PortStatus]) -> str:
    """Format the document's title from the most urgent of `statuses`."""
    if not statuses:
        return "Stale, no forecast"
    status = max(statuses, key=rank_urgency)
    return f"{format_headline(status)}: {status['port']}"


def _describe_shown_alert(status: PortStatus | None) -> dict[str, Any] | None:
    """Return what identifies the shown alert in an acknowledgement; None without an alert."""
    if status is None or (episode := status["episode"]) is None:
        return None
    return {
        "port": status["port"],
        "episode": episode["id"],
        "state": status["state"],
        "escalation": episode["escalation"],
    }
