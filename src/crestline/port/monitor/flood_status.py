"""The flood map's part of a port's status. Without a current forecast, no asset is dry."""

import json
from typing import Any

from crestline.core.timestamps import format_iso_time
from crestline.port.monitor.database.flood_map_queries import FloodMapRow
from crestline.port.report.flood_legend import OUTSIDE_DOMAIN_NOTE

FloodStatus = dict[str, Any]
ASSET_STATES = ("expected", "possible", "unknown", "dry")
"""In descending order of urgency."""
_TIME_KEYS = ("start", "earliest_start", "peak_time")


def describe_flood_map(
    row: FloodMapRow, scored_at: int | None, stale_reason: str | None
) -> FloodStatus:
    """Convert a stored flood map to its JSON form.

    Parameters
    ----------
    row : FloodMapRow
        The port's flood map.
    scored_at : int | None
        Time of the port's last score [Unix s].
    stale_reason : str | None
        Why the port's data are stale, if they are.

    Returns
    -------
    FloodStatus
        `flood_map` of the status, with the most urgent assets first.
    """
    about, forecast = json.loads(row.about), json.loads(row.forecast or "{}")
    reason = stale_reason or find_terrain_problem(row)
    if not forecast or forecast["time"] != scored_at:
        reason = reason or "there is no flood map for the last forecast"
    last_assets = sorted(forecast.get("assets", []), key=_rank_asset)
    notes = about["notes"]
    if reason:
        unknown = dict.fromkeys(("depth_m", "upper_depth_m", *_TIME_KEYS))
        assets = [
            {"name": name, "state": "unknown", **unknown, "unknown_because": reason}
            for name in about["positions"]
        ]
    else:
        assets = [
            asset | {key: format_iso_time(asset[key]) for key in _TIME_KEYS if asset[key]}
            for asset in last_assets
        ]
        if not forecast["in_domain"]:
            notes = [OUTSIDE_DOMAIN_NOTE, *notes]
    return {
        "available": reason is None,
        "unavailable_because": reason,
        "time": format_iso_time(forecast["time"]) if forecast else None,
        "method": about["method"],
        "simulated": about["simulated"],
        **{
            key: None if reason else forecast[key]
            for key in ("level_m", "upper_level_m", "in_domain")
        },
        "assets": assets,
        "at_risk": [a["name"] for a in last_assets if a["state"] in ("expected", "possible")],
        "notes": notes,
    }


def find_terrain_problem(row: FloodMapRow) -> str | None:
    """Find why a port's terrain is not in use.

    Parameters
    ----------
    row : FloodMapRow
        The port's flood map.

    Returns
    -------
    str | None
        The cause, or None if it is in use.
    """
    problem: str | None = json.loads(row.about).get("problem")
    return problem


def _rank_asset(asset: dict[str, Any]) -> tuple[int, int]:
    """Rank a stored asset by its state, and then by the start of flooding."""
    return ASSET_STATES.index(asset["state"]), asset["start"] or asset["earliest_start"] or 0


def list_asset_names(flood_map: FloodStatus | None, state: str) -> list[str]:
    """List the assets that are in one state.

    Parameters
    ----------
    flood_map : FloodStatus | None
        `flood_map` of a status.
    state : str
        One of `ASSET_STATES`.

    Returns
    -------
    list[str]
        Their names; empty without a flood map.
    """
    assets = flood_map["assets"] if flood_map else []
    return [asset["name"] for asset in assets if asset["state"] == state]
