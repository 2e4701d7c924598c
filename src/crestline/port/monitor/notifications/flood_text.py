"""The lines of a notice that name the assets."""

from datetime import datetime
from typing import Any

from crestline.core.text import format_list
from crestline.core.timestamps import format_datetime
from crestline.port.monitor.flood_status import FloodStatus, list_asset_names
from crestline.port.report.flood_legend import OUTSIDE_DOMAIN_NOTE

_MAX_DETAILED_ASSETS = 15
"""Further assets are only named, since chat services cut off long messages."""


def describe_assets(flood_map: FloodStatus, horizon_hours: int) -> list[str]:
    """Describe each asset that may flood, or whose state is unknown.

    Parameters
    ----------
    flood_map : FloodStatus
        `flood_map` of a status.
    horizon_hours : int
        Forecast horizon [h].

    Returns
    -------
    list[str]
        Lines of text; empty if the port has no assets.
    """
    if not flood_map["assets"]:
        return []
    if not flood_map["available"]:
        text = "Flooding at the assets is unknown."
        if flood_map["at_risk"]:
            text += (
                f" At risk in the last forecast, of {_format_time(flood_map['time'])}:"
                f" {_format_names(flood_map['at_risk'])}."
            )
        return [text]
    assets = [asset for asset in flood_map["assets"] if asset["state"] != "dry"]
    lines = [f"{a['name']}: {describe_asset(a)}." for a in assets[:_MAX_DETAILED_ASSETS]]
    remaining = {"assets": assets[_MAX_DETAILED_ASSETS:]}
    for state in ("expected", "possible", "unknown"):
        if names := list_asset_names(remaining, state):
            lines.append(f"Flooding is also {state} at {_format_names(names)}.")
    if lines:
        lines.insert(0, f"Assets within {horizon_hours} hours:")
    else:
        lines.append(f"No asset floods within {horizon_hours} hours, even at the upper bound.")
    if not flood_map["in_domain"]:
        lines.append(OUTSIDE_DOMAIN_NOTE)
    if flood_map["simulated"]:
        lines.append("The terrain is simulated.")
    return lines


def describe_asset(asset: dict[str, Any]) -> str:
    """Describe the flooding of one asset that is not dry.

    Parameters
    ----------
    asset : dict[str, Any]
        One of a flood map's `assets`.

    Returns
    -------
    str
        A phrase without the asset's name.
    """
    if asset["state"] == "unknown":
        return f"flooding unknown, because {asset['unknown_because']}"
    if asset["state"] == "possible":
        return (
            f"flooding possible from {_format_time(asset['earliest_start'])}, up to"
            f" {asset['upper_depth_m']:.2f} m deep"
        )
    return (
        f"flooding expected from {_format_time(asset['start'])}, {asset['depth_m']:.2f} m deep (up"
        f" to {asset['upper_depth_m']:.2f} m, from {_format_time(asset['earliest_start'])})"
    )


def _format_names(names: list[str]) -> str:
    """List all `names` in a phrase."""
    return format_list(names, quote=False, max_items=len(names))


def _format_time(text: str) -> str:
    """Format an ISO 8601 time for a notice."""
    return format_datetime(int(datetime.fromisoformat(text).timestamp()))
