"""Merge tiles of topography and bathymetry into one bed, and catch the usual mistakes in them."""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.errors import InputError
from crestline.geospatial.crs import has_feet
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.sources import (
    RasterSource,
    compute_covering_grid,
    merge_tiles,
    resample_sources,
)
from crestline.io.terrain.checks import (
    check_bathymetry_sign,
    check_overlaps,
    check_relief,
    check_undeclared_degrees,
    find_common_datum,
    find_flat_cells,
)
from crestline.io.terrain.context import ReadContext
from crestline.io.terrain.rasters import (
    align_crs,
    check_range,
    convert_source,
    open_sources,
)
from crestline.io.terrain.settings import ElevationSettings, TerrainSettings

ELEVATION_RANGE = -11_100, 8900
"""From the deepest trench to the highest summit [m]."""


@dataclass(frozen=True)
class TerrainSources:
    """The terrain's rasters, in metres and positive up, and the grid that they define.

    Attributes
    ----------
    topography, bathymetry : list of RasterSource
        The finest first.
    """

    settings: TerrainSettings
    topography: list[RasterSource]
    bathymetry: list[RasterSource]
    grid: RasterGrid
    vertical_datum: str | None


def open_terrain(settings: TerrainSettings, context: ReadContext) -> TerrainSources:
    """Read the terrain's headers, and derive the computational grid.

    Parameters
    ----------
    settings : TerrainSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.

    Returns
    -------
    TerrainSources
    """
    topography = open_sources(settings, context, "terrain.file")
    bathymetry = []
    if settings.bathymetry:
        bathymetry = open_sources(settings.bathymetry, context, "terrain.bathymetry")
    reference = next((s.grid for s in topography + bathymetry if s.grid.crs), topography[0].grid)
    if reference.crs is None and settings.crs is None:
        check_undeclared_degrees(topography[0])
    topography = _normalise_layer(topography, settings, reference)
    if settings.bathymetry:
        bathymetry = _normalise_layer(bathymetry, settings.bathymetry, reference)
    # An offset converts the bathymetry to the topography's datum, or the reverse.
    is_converted = settings.offset is not None or (
        settings.bathymetry is not None and settings.bathymetry.offset is not None
    )
    datum = find_common_datum(topography if is_converted else topography + bathymetry)
    grid = _derive_grid(settings, topography[0].grid, topography + bathymetry, context)
    return TerrainSources(
        settings, topography, bathymetry, grid, None if settings.offset else datum
    )


def _normalise_layer(
    sources: list[RasterSource], settings: ElevationSettings, reference: RasterGrid
) -> list[RasterSource]:
    """Convert each tile to metres, positive up, plus the offset; sort them by cell size."""
    tiles = []
    for source in sources:
        source = align_crs(source, reference)
        if source.unit is None and has_feet(source.grid.crs):
            raise InputError(
                f"{source.name} has coordinates in feet, and does not state the unit of its"
                " elevations.",
                hint='Add unit = "ft" or unit = "m" beside the file\'s name.',
            )
        source = replace(
            convert_source(source, "m"),
            positive=settings.positive or source.positive,
            vertical_datum=settings.datum or source.vertical_datum,
        )
        if source.positive == "down":
            source = source.map_values(np.negative)
        if settings.offset:
            source = source.map_values(lambda values: values + np.float32(settings.offset))
        tiles.append(source)
    return sorted(tiles, key=lambda tile: float(f"{tile.grid.cell_area:.2g}"))


def _derive_grid(
    settings: TerrainSettings,
    lattice: RasterGrid,
    sources: list[RasterSource],
    context: ReadContext,
) -> RasterGrid:
    """Extend the finest topography's cells over all sources, then crop and resample."""
    grid = compute_covering_grid(lattice, [source.grid for source in sources])
    if settings.bounds:
        west, south, east, north = settings.bounds
        shift = float(grid.wrap_longitude((west + east) / 2)) - (west + east) / 2
        cropped = grid.select_window(*grid.find_window((west + shift, south, east + shift, north)))
        if not cropped.cell_count:
            raise InputError(
                f"{context.location}: terrain.bounds = {settings.bounds} lies outside the terrain,"
                f" which has {grid.describe_extent()}.",
                hint="Give [west, south, east, north] in the terrain's coordinates.",
            )
        grid = cropped
    if not all(math.isfinite(size) and size > 0 for size in grid.cell_size_m):
        raise InputError(
            f"{sources[0].name} has {grid.describe_extent()}, which is outside the range of its"
            " CRS.",
            hint="Set the correct crs in [terrain].",
        )
    if settings.cell_size:
        grid = grid.resize_cells(*(settings.cell_size / scale for scale in grid.metres_per_unit))
    return grid


def read_bed(terrain: TerrainSources, grid: RasterGrid) -> Raster:
    """Read the bed elevation.

    Bathymetry is used where the topography has no data, and where that shows a water surface:
    where it is exactly flat, or at or below the bathymetry's `water_level`.

    Parameters
    ----------
    terrain : TerrainSources
        The terrain's rasters.
    grid : RasterGrid
        `terrain.grid`, or a refinement of it.

    Returns
    -------
    ndarray of float32
        In metres, positive up; NaN for no-data.
    """
    settings, name = terrain.settings, terrain.topography[0].name
    check_overlaps(itertools.combinations(terrain.topography, 2))
    bed = resample_sources(merge_tiles(terrain.topography), grid)
    if settings.bathymetry:
        check_overlaps(itertools.combinations(terrain.bathymetry, 2))
        seabed = resample_sources(merge_tiles(terrain.bathymetry), grid)
        check_bathymetry_sign(seabed, terrain.bathymetry[0])
        water_level = settings.bathymetry.water_level
        if settings.bathymetry.offset is None and settings.offset is None:
            check_overlaps(itertools.product(terrain.topography, terrain.bathymetry), water_level)
        is_water = find_flat_cells(bed) if water_level is None else bed <= water_level
        is_replaced = (np.isnan(bed) & ~np.isnan(seabed)) | (is_water & (seabed < bed))
        if not is_replaced.any():
            raise InputError(
                f"{terrain.bathymetry[0].name} would change no cell: it is nowhere below a flat"
                f" water surface of {name}, and fills none of its no-data cells.",
                hint="Set water_level beside its name: topography at or below it is replaced.",
            )
        np.copyto(bed, seabed, where=is_replaced)
    if np.isnan(bed).all():
        raise InputError(f"{name} has only no-data cells within {grid.describe_extent()}.")
    check_range(bed, *ELEVATION_RANGE, f"{name}, in metres,")
    if not grid.is_geographic and settings.crs is None:
        check_relief(bed, grid, name)
    return bed


def read_highest_ground(terrain: TerrainSources, grid: RasterGrid) -> Raster:
    """Read the highest point of the topography in each cell.

    Parameters
    ----------
    terrain : TerrainSources
        The terrain's rasters.
    grid : RasterGrid
        A window of the computational grid.

    Returns
    -------
    ndarray
        In m.
    """
    return resample_sources(merge_tiles(terrain.topography), grid, "max")
