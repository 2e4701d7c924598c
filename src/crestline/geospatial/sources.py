"""Rasters that are read a window at a time, and their resampling onto another grid."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from affine import Affine
from pyproj import CRS

from crestline.core.arrays import Array, Bools
from crestline.core.errors import InputError
from crestline.geospatial.crs import is_same_crs
from crestline.geospatial.grid import Raster, RasterGrid

type ResamplingMethod = Literal["auto", "nearest", "max"]
"""With "auto", values are averaged onto coarser cells and interpolated onto finer ones."""

_NODATA_SENTINELS = (
    -9999.0, -99999.0, -999999.0, -32768.0, -32767.0, 32767.0, 65535.0, -(2.0**31), 2.0**31,
)  # fmt: skip
MAX_SOURCE_CELLS = 10_000_000_000
"""The most cells that are read from one source: several minutes of decoding."""
_BLOCK_CELLS, _MAX_CELLS_PER_TARGET_CELL = 8_000_000, 100_000_000
_PLANE = CRS.from_epsg(32631)
"""Stands in on both sides of a resampling within one CRS, for which GDAL needs some CRS."""


@dataclass(frozen=True)
class RasterSource:
    """A raster's header, and the means to read its values.

    Attributes
    ----------
    name : str
        For messages.
    grid : RasterGrid
    read_window : callable
        Takes slices of rows and columns within `grid`, and returns a new float32 array with NaN
        for no-data.
    unit : str or None
        The unit of the values, if the file states it.
    vertical_datum : str or None
        If the file states it.
    positive : "up", "down" or None
        The direction of the values, if the file states it.
    max_cell_count : int
        The most cells that are read; lower for a file that is too small to hold many.
    """

    name: str
    grid: RasterGrid
    read_window: Callable[[slice, slice], Raster]
    unit: str | None = None
    vertical_datum: str | None = None
    positive: Literal["up", "down"] | None = None
    max_cell_count: int = MAX_SOURCE_CELLS

    def map_values(self, function: Callable[[Raster], Raster]) -> RasterSource:
        """Apply a function to each window as it is read.

        Parameters
        ----------
        function : callable
            Takes and returns a float32 array, which it may modify.

        Returns
        -------
        RasterSource
        """
        return replace(self, read_window=lambda *window: function(self.read_window(*window)))


def is_nodata_sentinel(values: Array) -> Bools:
    """Find the values that mean no-data whether or not a file declares them.

    Parameters
    ----------
    values : ndarray
        As the file stores them.

    Returns
    -------
    ndarray of bool
    """
    is_sentinel: Bools = np.isin(values, _NODATA_SENTINELS) | (np.abs(values) > 1e30)
    return is_sentinel


def add_vertical_crs(source: RasterSource, vertical_crs: CRS | None) -> RasterSource:
    """Give a raster the datum, unit and direction of a vertical CRS.

    Parameters
    ----------
    source : RasterSource
        A raster's header and reader.
    vertical_crs : CRS or None
        None leaves the raster unchanged.

    Returns
    -------
    RasterSource
        A unit or direction that the raster already has is kept.
    """
    if vertical_crs is None:
        return source
    axis = vertical_crs.axis_info[0]
    return replace(
        source,
        unit=source.unit or axis.unit_name,
        vertical_datum=vertical_crs.datum.name if vertical_crs.datum else vertical_crs.name,
        positive=source.positive or ("down" if axis.direction == "down" else "up"),
    )


def merge_tiles(tiles: Sequence[RasterSource]) -> list[RasterSource]:
    """Join the tiles whose cells coincide, so that resampling leaves no seam between them.

    Parameters
    ----------
    tiles : sequence of RasterSource
        Where they overlap, the first with data is used.

    Returns
    -------
    list of RasterSource
        One per lattice of cells, in order of first appearance.
    """
    groups: list[list[RasterSource]] = []
    for tile in tiles:
        group = next((g for g in groups if g[0].grid.find_offset(tile.grid) is not None), None)
        if group is None:
            groups.append([tile])
        else:
            group.append(tile)
    return [group[0] if len(group) == 1 else _create_mosaic(group) for group in groups]


def _create_mosaic(tiles: list[RasterSource]) -> RasterSource:
    """Create one source from tiles on the same lattice."""
    grid = compute_covering_grid(tiles[0].grid, [tile.grid for tile in tiles])

    def read_window(rows: slice, columns: slice) -> Raster:
        return resample_sources(tiles, grid.select_window(rows, columns))

    name = f"{tiles[0].name} (with {len(tiles) - 1} more)"
    limit = min(sum(tile.max_cell_count for tile in tiles), MAX_SOURCE_CELLS)
    return replace(tiles[0], name=name, grid=grid, read_window=read_window, max_cell_count=limit)


def compute_covering_grid(lattice: RasterGrid, grids: Sequence[RasterGrid]) -> RasterGrid:
    """Compute the smallest grid that covers several others.

    Parameters
    ----------
    lattice : RasterGrid
        Gives the CRS and the cells' size and alignment.
    grids : Sequence[RasterGrid]
        In any CRS.

    Returns
    -------
    RasterGrid
    """
    boxes = np.array([grid.transform_bounds(lattice) for grid in grids])
    (west, south), (east, north) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    return lattice.select_window(*lattice.find_window((west, south, east, north), clip=False))


def resample_sources(
    sources: Sequence[RasterSource], grid: RasterGrid, method: ResamplingMethod = "auto"
) -> Raster:
    """Read rasters onto a grid, in blocks of bounded size.

    Parameters
    ----------
    sources : sequence of RasterSource
        A cell takes its value from the first that has data there. All have a CRS, or none has.
    grid : RasterGrid
        The target.
    method : "auto", "nearest" or "max"
        Unused where a source's cells coincide with the grid's.

    Returns
    -------
    ndarray of float32
        NaN where no source has data.
    """
    sources = [_match_longitudes(source, grid) for source in sources]
    for source in sources:
        _check_cell_count(source, grid)
    values = np.full(grid.shape, np.nan, np.float32)
    for source in sources:
        window = grid.find_window(source.grid.transform_bounds(grid))
        if values[window].size:
            _fill_block(values[window], grid.select_window(*window), source, method)
    return values


def _check_cell_count(source: RasterSource, grid: RasterGrid) -> None:
    """Raise InputError if too many cells of `source` lie on `grid`, or on one of its cells."""
    window = source.grid.find_window(grid.transform_bounds(source.grid))
    cell_count = source.grid.select_window(*window).cell_count
    if cell_count > source.max_cell_count:
        raise InputError(
            f"{source.name}: the area in use has {cell_count:,} cells; the limit for a file of its"
            f" size is {source.max_cell_count:,}.",
            hint="Crop the area with `bounds`, or supply a coarser raster.",
        )


def _match_longitudes(source: RasterSource, grid: RasterGrid) -> RasterSource:
    """Shift a geographic source by 360° to the convention of `grid`, or to -180 to 180."""
    if not source.grid.is_geographic:
        return source
    centre = (source.grid.west + source.grid.bounds[2]) / 2
    west, _, east, _ = grid.transform_bounds(replace(source.grid, west=source.grid.west - centre))
    if grid.is_geographic:
        west, _, east, _ = grid.bounds
    shift = 360 * round(((west + east) / 2 - centre) / 360)
    return replace(source, grid=replace(source.grid, west=source.grid.west + shift))


def _fill_block(
    values: Raster, grid: RasterGrid, source: RasterSource, method: ResamplingMethod
) -> None:
    """Fill the no-data cells of `values`, which lie on `grid`, from `source`."""
    is_aligned = source.grid.find_offset(grid) is not None
    west, south, east, north = grid.transform_bounds(source.grid)
    margin = 0 if is_aligned else 2
    margin_x, margin_y = margin * source.grid.cell_width, margin * source.grid.cell_height
    window = source.grid.find_window(
        (west - margin_x, south - margin_y, east + margin_x, north + margin_y)
    )
    source_grid = source.grid.select_window(*window)
    if source_grid.cell_count == 0:
        return
    if source_grid.cell_count > _BLOCK_CELLS and grid.cell_count > 1:
        axis = 0 if grid.row_count > 1 else 1
        middle = grid.shape[axis] // 2
        for half in (slice(0, middle), slice(middle, grid.shape[axis])):
            part = [slice(0, count) for count in grid.shape]
            part[axis] = half
            _fill_block(values[*part], grid.select_window(*part), source, method)
        return
    if source_grid.cell_count > _MAX_CELLS_PER_TARGET_CELL:
        raise InputError(
            f"{source.name} has {source_grid.cell_count:,} cells in one cell of the grid; the limit"
            f" is {_MAX_CELLS_PER_TARGET_CELL:,}.",
            hint="Check its CRS and cell_size, or supply a coarser raster.",
        )
    block = source.read_window(*window)
    if not is_aligned:
        cell_ratio = math.sqrt(
            (east - west) * (north - south) / grid.cell_count
            / (source_grid.cell_width * source_grid.cell_height)
        )  # fmt: skip
        automatic = "average" if cell_ratio > 1.2 else "bilinear"
        name = automatic if method == "auto" else method
        block = warp_raster(block, source_grid.transform, source_grid.crs, grid, name)
    np.copyto(values, block, where=np.isnan(values))


def warp_raster(
    values: Raster, transform: Affine, crs: CRS | None, grid: RasterGrid, method: str
) -> Raster:
    """Resample an array onto a grid with GDAL.

    Parameters
    ----------
    values : ndarray of float32
        NaN for no-data.
    transform : affine.Affine
        From (column, row) of `values` to (x, y); it may be rotated.
    crs : pyproj.CRS or None
        The CRS of `transform`.
    grid : RasterGrid
        The target.
    method : str
        The name of a member of `rasterio.enums.Resampling`.

    Returns
    -------
    ndarray of float32
    """
    from rasterio.warp import Resampling, reproject

    source_crs, target_crs = (_PLANE, _PLANE) if is_same_crs(crs, grid.crs) else (crs, grid.crs)
    result = np.full(grid.shape, np.nan, np.float32)
    # Rasterio takes a transform with unit cells at the origin for "not georeferenced".
    shift = Affine.scale(1 / 1024) if source_crs is _PLANE else Affine.identity()
    reproject(
        values,
        result,
        src_transform=shift @ transform,
        src_crs=source_crs,
        src_nodata=np.nan,
        dst_transform=shift @ grid.transform,
        dst_crs=target_crs,
        dst_nodata=np.nan,
        resampling=Resampling[method],
        tolerance=0.01,
    )
    return result
