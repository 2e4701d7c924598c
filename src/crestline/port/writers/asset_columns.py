"""The columns of a replay's assets.csv."""

import numpy as np

from crestline.core.timestamps import format_iso_time
from crestline.port.compute.flooding.replay import ReplayFlooding
from crestline.port.writers.results import ResultColumns


def build_asset_columns(flooding: ReplayFlooding) -> ResultColumns:
    """Build a row for each alert episode and asset.

    Parameters
    ----------
    flooding : ReplayFlooding
        Terrain and forecasts of a replay.

    Returns
    -------
    ResultColumns
        Values by heading; an unknown depth is NaN, never 0.
    """
    rows = flooding.list_episode_assets()
    assets = [asset for _, asset, _ in rows]

    def format_times(times: list[int | None]) -> list[str]:
        return ["" if time is None else format_iso_time(time) for time in times]

    columns: ResultColumns = {
        "time": format_times([time for time, *_ in rows]),
        "asset": [asset.name for asset in assets],
        "state": [asset.state for asset in assets],
        "depth_m": np.array([asset.depth for asset in assets], float),
        "upper_depth_m": np.array([asset.upper_depth for asset in assets], float),
        "start": format_times([asset.start for asset in assets]),
        "earliest_start": format_times([asset.earliest_start for asset in assets]),
        "peak_time": format_times([asset.peak_time for asset in assets]),
        "unknown_because": [asset.unknown_reason or "" for asset in assets],
        "depth_at_observed_level_m": np.array([depth for *_, depth in rows], float),
    }
    return columns | flooding.origin.build_column(len(rows))
