"""Reader of the table [flood_map]: a DEM or a flood model, checked against the port's gauge."""

import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.core.timestamps import DAY, HOUR
from crestline.flood_surrogate.bathtub import ConnectedBathtub
from crestline.flood_surrogate.model import FloodSurrogate, load_surrogate
from crestline.geospatial.crs import WGS84, transform_points
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.io.terrain.bed import open_terrain, read_bed
from crestline.io.terrain.checks import find_flat_cells, identify_datum
from crestline.io.terrain.context import ReadContext
from crestline.io.terrain.rasters import compute_unit_factor, open_sources
from crestline.port.compute.flooding.connectivity import (
    MAX_SHORE_HEIGHT,
    SEA_SURFACE_TOLERANCE,
    Cell,
    connect_to_sea,
)
from crestline.port.compute.flooding.terrain import LAND, FloodTerrain, reduce_terrain
from crestline.port.compute.port_model import PortModel
from crestline.port.readers.assets import read_assets
from crestline.port.readers.gauges import read_predictions
from crestline.port.settings import FloodMapSettings, PortSettings

MAX_FLOOD_MAP_CELLS = 25_000_000
_MAX_LATITUDE_ERROR_DEG = 0.5
_MAX_LISTED_ASSETS = 10
_CASE_TABLE_NAME = re.compile(r"(?<=\[)terrain(?=\])|\bterrain(?=\.(file|bounds|bathymetry)\b)")
"""The table of an inundation case, which the messages of the shared terrain readers name."""
_OFFSET_HINT = (
    "Check the datum and unit of the terrain, and `offset`: the height of its datum above the"
    " gauge's."
)


def read_flood_terrain(
    model: PortModel, settings: PortSettings, context: ReadContext
) -> FloodTerrain:
    """Read a port's DEM or flood model and its assets.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    settings : PortSettings
        Port settings, with a `flood_map`.
    context : ReadContext
        Resolves paths, and collects them.

    Returns
    -------
    FloodTerrain
        The cells that the map and the assets need.

    Raises
    ------
    InputError
        If a datum or unit is unstated, the datums differ without an `offset`, the terrain is of
        another location, or the flood model is not coastal.
    """
    try:
        return _read_terrain(model, settings, context)
    except InputError as error:
        raise InputError(_CASE_TABLE_NAME.sub("flood_map", str(error))) from None


def _read_terrain(model: PortModel, settings: PortSettings, context: ReadContext) -> FloodTerrain:
    """Read, check and reduce the terrain; see `read_flood_terrain`."""
    table = settings.flood_map
    assert table is not None
    gauge_datum = model.gauge.datum or settings.gauge.datum
    if gauge_datum is None:
        raise InputError(
            f"{context.location}: [flood_map] needs the datum of the gauge, which is not stated.",
            hint='Add datum = "..." to [gauge].',
        )
    surrogate = _load_coastal_model(table, gauge_datum, context) if table.model else None
    if surrogate:
        grid, bed = surrogate.site.grid, surrogate.site.bed
    else:
        grid, bed = _read_dem(table, gauge_datum, context)
    _require_same_latitude(grid, settings, context.location)
    offset = table.offset or 0.0
    mean_level, amplitude = _estimate_mean_tide(model, settings, context.directory)
    high_water = mean_level + amplitude - offset
    sea_cells = _locate_points(table.sea, grid, f"{context.location}: flood_map.sea")
    source: FloodSurrogate | ConnectedBathtub
    if surrogate:
        assert surrogate.site.bathtub is not None
        source, spill_level = surrogate, surrogate.site.bathtub.spill_level
    else:
        connectivity = connect_to_sea(
            bed,
            find_flat_cells(bed),
            sea_cells,
            _locate_points(table.inland, grid, f"{context.location}: flood_map.inland"),
            low_water=high_water - 2 * amplitude,
            high_water=high_water,
            cell_area=math.prod(grid.cell_size_m),
        )
        source, spill_level = connectivity.bathtub, connectivity.lowest_spill_level
        if connectivity.isolated_water:
            context.add_note(_describe_isolated_water(connectivity.isolated_water, grid))
    for point, cell in zip(table.sea, sea_cells, strict=True):
        if not spill_level[cell] <= high_water + SEA_SURFACE_TOLERANCE:
            raise InputError(
                f"{context.location}: flood_map.sea = {point} is not in the sea. The ground"
                f" there is at {bed[cell] + offset:.2f} m, and mean high water at"
                f" {high_water + offset:.2f} m on the gauge's datum.",
                hint=f"Choose a point in open water near the gauge. {_OFFSET_HINT}",
            )
    sea_surface = max(float(spill_level[cell]) for cell in sea_cells)
    terrain = reduce_terrain(
        source,
        spill_level,
        grid,
        read_assets(table, grid, context),
        mean_level=max(mean_level - offset, sea_surface),
        high_water=max(high_water, sea_surface),
        offset=offset,
    )
    _require_floodable_land(terrain, high_water, context.location)
    notes = (*context.notes, *_describe_low_assets(terrain, model.flood_level))
    return replace(terrain, is_simulated=table.synthetic, notes=notes)


def _require_floodable_land(terrain: FloodTerrain, high_water: float, location: str) -> None:
    """Raise InputError unless a storm tide can reach land above `high_water` [m, DEM's datum]."""
    tide_text = f"mean high water, {high_water + terrain.offset:.2f} m on the gauge's datum"
    if not (terrain.surface == LAND).any():
        raise InputError(
            f"{location}: the terrain of [flood_map] has no land above {tide_text}, or no-data"
            " separates it from flood_map.sea.",
            hint=f"{_OFFSET_HINT} Add a point in any no-data along the shore to `sea`.",
        )
    height = terrain.land_cells.lowest_spill_level.min() - high_water
    if height > MAX_SHORE_HEIGHT:
        raise InputError(
            f"{location}: the lowest shore of flood_map.sea is {height:.1f} m above {tide_text}, so"
            " every map would be dry.",
            hint=f"Choose a point in open water near the gauge. {_OFFSET_HINT}",
        )


def _load_coastal_model(
    table: FloodMapSettings, gauge_datum: str, context: ReadContext
) -> FloodSurrogate:
    """Load the flood model, and check its kind and datum."""
    path = context.resolve_path(table.model, "flood_map.model")
    surrogate = load_surrogate(path)
    if surrogate.site.kind != "coastal":
        raise InputError(
            f"{path.name} was trained on {surrogate.site.forcing_name}, so it cannot map the level"
            " of a tide gauge.",
            hint="Train a model on a case with a level boundary, or give the DEM as `file`.",
        )
    _check_datum(path.name, surrogate.site.vertical_datum, table, gauge_datum)
    return surrogate


def _read_dem(
    table: FloodMapSettings, gauge_datum: str, context: ReadContext
) -> tuple[RasterGrid, Raster]:
    """Read the DEM's grid and bed [m], after checking each tile's unit and datum."""
    for tile in open_sources(table.model_copy(update={"unit": None}), context, "flood_map.file"):
        if tile.unit is None and table.unit is None:
            raise InputError(
                f"{tile.name} does not state the unit of its elevations.",
                hint='Add unit = "m" or unit = "ft" to [flood_map].',
            )
        if tile.unit and table.unit and not _is_same_unit(tile.unit, table.unit, tile.name):
            raise InputError(
                f"{tile.name} is in {tile.unit}, but flood_map.unit = {table.unit!r}.",
                hint="Remove the setting, or correct the file.",
            )
        _check_datum(tile.name, tile.vertical_datum, table, gauge_datum)
    # The offset is applied to the levels instead, as it is for a flood model.
    terrain = open_terrain(table.model_copy(update={"offset": None}), context)
    if terrain.grid.cell_count > MAX_FLOOD_MAP_CELLS:
        raise InputError(
            f"{context.location}: the terrain of [flood_map] has {terrain.grid.cell_count:,} cells;"
            f" the limit is {MAX_FLOOD_MAP_CELLS:,}.",
            hint="Crop it with bounds = [west, south, east, north].",
        )
    return terrain.grid, read_bed(terrain, terrain.grid)


def _is_same_unit(first: str, second: str, location: str) -> bool:
    """Check whether two length units are equal, counting the US survey foot as a foot."""
    factors = (compute_unit_factor(unit, "m", location) for unit in (first, second))
    return math.isclose(*factors, rel_tol=1e-4)


def _check_datum(
    name: str, stored_datum: str | None, table: FloodMapSettings, gauge_datum: str
) -> None:
    """Raise InputError unless the file `name` is on the gauge's datum or has an offset to it."""
    datum = stored_datum or table.datum
    if datum is None:
        raise InputError(
            f"{name} does not state its vertical datum. The gauge is on {gauge_datum}.",
            hint='Add the terrain\'s datum to [flood_map], as datum = "...".',
        )
    if table.datum and identify_datum(table.datum) != identify_datum(datum):
        raise InputError(
            f"{name} is on the vertical datum {datum}, but flood_map.datum = {table.datum!r}.",
            hint="Remove the setting. To convert between datums, set `offset`.",
        )
    is_same = identify_datum(datum) == identify_datum(gauge_datum)
    if not is_same and table.offset is None:
        raise InputError(
            f"{name} is on the vertical datum {datum}, but the gauge is on {gauge_datum}.",
            hint=f"In [flood_map], set `offset` to the height of {datum} above {gauge_datum}.",
        )
    if is_same and table.offset:
        raise InputError(
            f"{name} and the gauge are both on {gauge_datum}, but flood_map.offset ="
            f" {table.offset:g}.",
            hint="Remove the offset, or correct a datum.",
        )


def _require_same_latitude(grid: RasterGrid, settings: PortSettings, location: str) -> None:
    """Raise InputError if a georeferenced grid is far north or south of the port."""
    if grid.crs is None or grid.crs.geodetic_crs is None:
        return
    west, south, east, north = grid.bounds
    latitudes = transform_points([west, east] * 2, [south, south, north, north], grid.crs, WGS84)[1]
    nearest = np.clip(settings.latitude, latitudes.min(), latitudes.max())
    if not abs(nearest - settings.latitude) <= _MAX_LATITUDE_ERROR_DEG:
        raise InputError(
            f"{location}: the terrain of [flood_map] is at latitude {nearest:.2f}, but"
            f" {settings.name} is at {settings.latitude:g}.",
            hint="Use the DEM or the flood model of this port, and check its CRS.",
        )


def _locate_points(points: list[list[float]], grid: RasterGrid, location: str) -> list[Cell]:
    """Return the row and column of each of the `points` of the setting at `location`."""
    cells = []
    for x, y in points:
        if (cell := grid.find_cell(x, y)) is None:
            raise InputError(
                f"{location} = [{x:.9g}, {y:.9g}] is outside the terrain, which has"
                f" {grid.describe_extent()}.",
                hint="Use the DEM or the flood model of this port, and its coordinates.",
            )
        cells.append(cell)
    return cells


def _describe_isolated_water(cells: list[Cell], grid: RasterGrid) -> str:
    """Describe the water bodies at `cells`, which the DEM separates from the sea."""
    centres = np.transpose(grid.compute_centres(*np.transpose(cells)))
    points = format_list((f"[{x:.9g}, {y:.9g}]" for x, y in centres), quote=False)
    return (
        f"The DEM separates what may be tidal water at {points} from the sea, so only the upper"
        " bound floods from there. Add each point to flood_map.sea, or to flood_map.inland if it"
        " is not tidal."
    )


def _estimate_mean_tide(
    model: PortModel, settings: PortSettings, directory: Path
) -> tuple[float, float]:
    """Estimate the mean level, and the amplitude of a sinusoid with the tide's variance [m]."""
    station = model.gauge
    if station.tide.kind == "none":  # the surge is then the level about its mean
        return station.tide.mean, station.limits.surge_std
    predictions, times = None, np.arange(model.trained_until - 29 * DAY, model.trained_until, HOUR)
    if station.tide.kind == "user's":
        predictions = read_predictions(settings.gauge, directory, station.name, station.datum, [])
        if predictions is None:
            raise InputError(f"The model requires a [tide] table for {station.name}.")
        times = predictions.select_period(None, int(predictions.times[0]) + 29 * DAY).times
    tide = station.tide.predict_levels(times, predictions)
    return float(np.nanmean(tide)), float(np.sqrt(2) * np.nanstd(tide))


def _describe_low_assets(terrain: FloodTerrain, flood_level: float | None) -> list[str]:
    """Describe the assets that flood below `flood_level` [m], at which alerts are raised."""
    spill_levels = terrain.asset_cells.mapper.bathtub.spill_level + terrain.offset
    levels = sorted((spill_levels[a.cells].min(initial=np.inf), a.name) for a in terrain.assets)
    low_assets = [
        f"{name} (from {level:.2f} m)"
        for level, name in levels
        if flood_level is not None and level < flood_level - 0.01
    ]
    if not low_assets:
        return []
    names = format_list(low_assets, quote=False, max_items=_MAX_LISTED_ASSETS)
    return [
        f"Alerts are raised only for flood_level = {flood_level:.2f} m, but flooding starts below"
        f" that at {names}."
    ]
