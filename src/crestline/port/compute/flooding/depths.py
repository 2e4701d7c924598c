"""Depth maps, and the depth and time of flooding at assets."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from crestline.core.arrays import Array, Bools, Ints
from crestline.core.stored_keys import stored_as
from crestline.core.timestamps import MINUTE
from crestline.flood_surrogate.level_maps import LevelMaps
from crestline.geospatial.grid import Raster
from crestline.port.compute.flooding.levels import LevelOutlook
from crestline.port.compute.flooding.terrain import LAND, FloodTerrain, MappedAsset, TerrainCells

MIN_FLOOD_DEPTH = 0.01
"""Smallest depth that counts as flooding [m]."""
_ASSET_TIME_STEP = 5 * MINUTE


@dataclass(frozen=True)
class AssetForecast:
    """Flooding at one asset within the horizon.

    Attributes
    ----------
    name : str
        Name of the asset.
    state : Literal["expected", "possible", "unknown", "dry"]
        Whether it floods at the expected level, only at the upper bound, or at neither.
    depth, upper_depth : float | None
        Expected greatest depth, and its upper bound [m]; None if unknown.
    start, earliest_start : int | None
        Start of flooding at the expected level and at the upper bound [Unix time, s], if any.
    peak_time : int | None
        Time of the greatest depth, if it floods [Unix time, s].
    unknown_reason : str | None
        Why the state is "unknown".
    """

    name: str = field(metadata=stored_as("name"))
    state: Literal["expected", "possible", "unknown", "dry"] = field(metadata=stored_as("state"))
    depth: float | None = field(default=None, metadata=stored_as("depth_m"))
    upper_depth: float | None = field(default=None, metadata=stored_as("upper_depth_m"))
    start: int | None = field(default=None, metadata=stored_as("start"))
    earliest_start: int | None = field(default=None, metadata=stored_as("earliest_start"))
    peak_time: int | None = field(default=None, metadata=stored_as("peak_time"))
    unknown_reason: str | None = field(default=None, metadata=stored_as("unknown_because"))


@dataclass(frozen=True)
class PeakDepthMaps:
    """Greatest depth at each pixel within the horizon.

    Attributes
    ----------
    expected, upper : Raster
        Expected depth and its upper bound [m]; NaN on the sea and without terrain data.
    is_in_domain : bool
        False if levels that reach the land are outside those that the flood model was trained on.
    """

    expected: Raster
    upper: Raster
    is_in_domain: bool


def compute_peak_maps(terrain: FloodTerrain, levels: LevelOutlook) -> PeakDepthMaps:
    """Compute the greatest depth from a forecast's time to its horizon.

    Parameters
    ----------
    terrain : FloodTerrain
        The port's terrain.
    levels : LevelOutlook
        Levels at the gauge.

    Returns
    -------
    PeakDepthMaps
        Expected and upper-bound maps.
    """
    cells = terrain.land_cells
    maps = _map_levels(cells, levels, terrain.offset)
    expected, upper = np.full((2, *terrain.surface.shape), np.nan, np.float32)
    is_land = terrain.surface == LAND
    expected[is_land] = maps.compute_peak_depth(levels.coming)
    peak, highest = levels.upper[levels.coming].max(), levels.upper.max()
    unresolved = _compute_unresolved_depth(cells, peak - terrain.offset, highest - terrain.offset)
    upper[is_land] = np.maximum(maps.compute_peak_depth(levels.coming, upper=True), unresolved)
    is_below_land = levels.upper - terrain.offset < cells.lowest_spill_level.min()
    is_in_domain = bool((maps.is_in_domain | is_below_land)[levels.coming].all())
    return PeakDepthMaps(expected, np.maximum(upper, expected), is_in_domain)


def forecast_assets(terrain: FloodTerrain, levels: LevelOutlook) -> list[AssetForecast]:
    """Forecast the depth and time of flooding at each asset.

    Parameters
    ----------
    terrain : FloodTerrain
        The port's terrain.
    levels : LevelOutlook
        Levels at the gauge.

    Returns
    -------
    list[AssetForecast]
        In the order of `terrain.assets`. An area or a line has the depth of its deepest cell.
    """
    cells, levels = terrain.asset_cells, levels.interpolate_forecast(_ASSET_TIME_STEP)
    maps, coming = _map_levels(cells, levels, terrain.offset), levels.coming
    expected, upper = (maps.compute_depth(coming, upper=bound) for bound in (False, True))
    upper_levels = levels.upper[:, None] - terrain.offset
    highest = np.maximum.accumulate(upper_levels)
    unresolved = _compute_unresolved_depth(cells, upper_levels[coming], highest[coming])
    upper = np.maximum.reduce([upper, expected, unresolved])
    return [
        _summarise_asset(asset, levels.times[coming], expected, upper) for asset in terrain.assets
    ]


def _map_levels(cells: TerrainCells, levels: LevelOutlook, offset: float) -> LevelMaps:
    """Apply the bathtub or the flood model to `levels`, lowered by the datum's `offset` [m]."""
    seconds = (levels.times - levels.times[0]).astype(float)
    return cells.mapper.map_levels(seconds, levels.expected - offset, levels.upper - offset)


def _compute_unresolved_depth(
    cells: TerrainCells, level: float | Array, highest_level: float | Array
) -> Array:
    """Bound the depth [m] of water that passes through gaps in the data, or has not drained.

    A depression stays full to its spill level once `highest_level` [m] has exceeded that.
    """
    spill_level, bed = cells.lowest_spill_level, cells.mapper.bathtub.bed
    return np.where(highest_level > spill_level, np.maximum(level, spill_level) - bed, 0)


def _summarise_asset(
    asset: MappedAsset, times: Ints, all_expected: Array, all_upper: Array
) -> AssetForecast:
    """Reduce the depths [m] of all asset cells, shape (times, cells), to one asset's forecast."""
    expected, upper = (
        depths[:, asset.cells].max(axis=1, initial=0) for depths in (all_expected, all_upper)
    )

    def find_start(is_flooded: Bools) -> int | None:
        """Return the last dry time, so that flooding never starts before the stated time."""
        return int(times[max(int(is_flooded.argmax()) - 1, 0)]) if is_flooded.any() else None

    start, earliest_start = (find_start(depth >= MIN_FLOOD_DEPTH) for depth in (expected, upper))
    if earliest_start is None:
        if asset.gap:
            return AssetForecast(asset.name, "unknown", unknown_reason=asset.gap)
        return AssetForecast(asset.name, "dry", 0.0, 0.0)
    return AssetForecast(
        asset.name,
        "possible" if start is None else "expected",
        depth=0.0 if start is None else round(float(expected.max()), 2),
        upper_depth=round(float(upper.max()), 2),
        start=start,
        earliest_start=earliest_start,
        peak_time=int(times[(upper if start is None else expected).argmax()]),
    )
