"""A port's terrain, reduced to the cells that a map and the assets need.

The reduction runs once, so the cost of a forecast does not depend on the size of the DEM.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from crestline.core.arrays import Array, Ints
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.bathtub import UNREACHABLE_LEVEL, ConnectedBathtub
from crestline.flood_surrogate.level_maps import LevelMapper
from crestline.flood_surrogate.model import FloodSurrogate
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.hillshade import compute_hillshade
from crestline.port.compute.flooding.asset_cells import select_asset_cells

MAX_MAP_PIXELS = 480
"""Maximum width and height of a map [pixels]."""
LAND, SEA, NO_DATA = range(3)


@dataclass(frozen=True)
class MappedAsset:
    """A named point, line or area on the terrain.

    Attributes
    ----------
    name : str
        The user's name for it.
    position : tuple[float, float] | None
        Fractions of the map's width and height from its top left corner; None if it is off the map.
    cells : Ints
        Indices into `FloodTerrain.asset_cells`.
    gap : str | None
        Why all or part of it has no terrain data; it is then never reported as dry.
    """

    name: str = field(metadata=stored_as("name"))
    position: tuple[float, float] | None = field(metadata=stored_as("position"))
    cells: Ints = field(metadata=stored_as("cells"))
    gap: str | None = field(metadata=stored_as("gap"))


@dataclass(frozen=True)
class TerrainCells:
    """Selected cells of the terrain.

    Attributes
    ----------
    mapper : LevelMapper
        Converts sea levels to their depths.
    lowest_spill_level : Raster
        Lower bound of their spill level; see `SeaConnectivity` [m].
    """

    mapper: LevelMapper = field(metadata=stored_as("mapper"))
    lowest_spill_level: Raster = field(metadata=stored_as("lowest_spill_level"))


@dataclass(frozen=True)
class FloodTerrain:
    """What a port's flood map needs of its DEM or flood model.

    Attributes
    ----------
    extent : tuple[float, float]
        Width and height of the map on the ground [m].
    shading : Raster
        Hillshade of each pixel, from 0 to 1.
    surface : Ints
        `LAND`, `SEA` or `NO_DATA` at each pixel.
    land_cells : TerrainCells
        For each `LAND` pixel in row-major order, the deepest of its cells that flood first.
    asset_cells : TerrainCells
        The cells of all assets.
    assets : tuple[MappedAsset, ...]
        Assets in the order of the settings.
    offset : float
        Height of the terrain's datum above the gauge's [m].
    is_trained : bool
        Whether a flood model corrects the connected bathtub.
    is_simulated : bool
        Whether the terrain is simulated.
    notes : tuple[str, ...]
        Assumptions made in reading it.
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {"arbitrary_types_allowed": True}

    extent: tuple[float, float] = field(metadata=stored_as("extent"))
    shading: Raster = field(metadata=stored_as("shading"))
    surface: Ints = field(metadata=stored_as("surface"))
    land_cells: TerrainCells = field(metadata=stored_as("land_cells"))
    asset_cells: TerrainCells = field(metadata=stored_as("asset_cells"))
    assets: tuple[MappedAsset, ...] = field(metadata=stored_as("assets"))
    offset: float = field(metadata=stored_as("offset"))
    is_trained: bool = field(metadata=stored_as("is_trained"))
    is_simulated: bool = field(default=False, metadata=stored_as("is_simulated"))
    notes: tuple[str, ...] = field(default=(), metadata=stored_as("notes"))


def reduce_terrain(
    source: FloodSurrogate | ConnectedBathtub,
    lowest_spill_level: Raster,
    grid: RasterGrid,
    assets: Mapping[str, BaseGeometry],
    *,
    mean_level: float,
    high_water: float,
    offset: float,
) -> FloodTerrain:
    """Select the cells of the map's pixels and of the assets.

    Parameters
    ----------
    source : FloodSurrogate | ConnectedBathtub
        A coastal flood model, or the terrain alone.
    lowest_spill_level : Raster
        Lower bound of each cell's spill level [m]; NaN or `UNREACHABLE_LEVEL` if unknown.
    grid : RasterGrid
        Grid of `source`.
    assets : Mapping[str, BaseGeometry]
        Geometry by name, in the grid's coordinates.
    mean_level : float
        Mean sea level on the terrain's datum [m]. What it covers cannot be an asset.
    high_water : float
        Mean high water on the terrain's datum [m]. What it covers is drawn as sea.
    offset : float
        Height of the terrain's datum above the gauge's [m].

    Returns
    -------
    FloodTerrain
        The reduced terrain.
    """
    bathtub = source if isinstance(source, ConnectedBathtub) else source.site.bathtub
    assert bathtub is not None
    bed, spill_level = bathtub.bed, bathtub.spill_level
    is_known = lowest_spill_level < UNREACHABLE_LEVEL
    is_land = is_known & (spill_level > high_water)

    def select_cells(cells: Ints) -> TerrainCells:
        if isinstance(source, ConnectedBathtub):
            mapper = LevelMapper.from_bathtub(source, cells)
        else:
            mapper = LevelMapper.from_model(source, cells)
        return TerrainCells(mapper, lowest_spill_level.flat[cells])

    step = math.ceil(max(grid.shape) / MAX_MAP_PIXELS)
    # A pixel shows its land cell that floods first; or else the sea; or else no-data.
    rank = np.where(is_known & ~is_land, np.float32(1e30), np.float32(np.inf))
    np.copyto(rank, spill_level, where=is_land)
    rows, columns = _find_block_minima(rank, bed, step)
    surface = np.select([is_land[rows, columns], is_known[rows, columns]], [LAND, SEA], NO_DATA)
    land_bed = np.where(is_known[rows, columns], np.fmax(bed[rows, columns], high_water), np.nan)
    mapped_assets, asset_indices = [], np.zeros(0, np.int64)
    for name, geometry in assets.items():
        indices, gap = select_asset_cells(
            geometry, grid, bathtub, lowest_spill_level, mean_level, high_water
        )
        cells = len(asset_indices) + np.arange(len(indices))
        mapped_assets.append(MappedAsset(name, _locate_on_map(geometry, grid), cells, gap))
        asset_indices = np.append(asset_indices, indices)
    width, height = grid.cell_size_m
    return FloodTerrain(
        extent=(width * grid.column_count, height * grid.row_count),
        shading=compute_hillshade(land_bed, step * width, step * height),
        surface=surface,
        land_cells=select_cells((rows * grid.column_count + columns)[surface == LAND]),
        asset_cells=select_cells(asset_indices),
        assets=tuple(mapped_assets),
        offset=offset,
        is_trained=source is not bathtub,
    )


def _split_blocks(values: Array, step: int) -> Array:
    """Reshape a raster to (block rows, block columns, `step`²), padded with infinity."""
    padding = [(0, -size % step) for size in values.shape]
    padded = np.pad(values, padding, constant_values=np.inf)
    row_count, column_count = (size // step for size in padded.shape)
    blocks = padded.reshape(row_count, step, column_count, step).swapaxes(1, 2)
    return blocks.reshape(row_count, column_count, -1)


def _find_block_minima(rank: Array, bed: Raster, step: int) -> tuple[Ints, Ints]:
    """Find the row and column of each block's lowest `bed` among its cells of minimum `rank`."""
    ranks, beds = _split_blocks(rank, step), _split_blocks(np.nan_to_num(bed), step)
    indices = np.where(ranks == ranks.min(axis=2, keepdims=True), beds, np.inf).argmin(axis=2)
    rows, columns = np.divmod(indices, step)
    return rows + step * np.arange(len(rows))[:, None], columns + step * np.arange(rows.shape[1])


def _locate_on_map(geometry: BaseGeometry, grid: RasterGrid) -> tuple[float, float] | None:
    """Return a geometry's position as fractions of the grid's width and height, if it has one."""
    visible = shapely.intersection(geometry, shapely.box(*grid.bounds))
    if visible.is_empty:
        return None
    point = visible.representative_point()
    row, column = grid.to_cell_coordinates(point.x, point.y)
    return float(column / grid.column_count), float(row / grid.row_count)
