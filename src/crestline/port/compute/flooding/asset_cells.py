"""Selection of the terrain cells that determine an asset's depth."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from crestline.core.arrays import Ints
from crestline.flood_surrogate.bathtub import UNREACHABLE_LEVEL, ConnectedBathtub
from crestline.geospatial.features import find_cells_inside, trace_line
from crestline.geospatial.grid import Raster, RasterGrid

_MAX_ASSET_CELLS = 50


def select_asset_cells(
    geometry: BaseGeometry,
    grid: RasterGrid,
    bathtub: ConnectedBathtub,
    lowest_spill_level: Raster,
    mean_level: float,
    high_water: float,
) -> tuple[Ints, str | None]:
    """Select the cells that can be an asset's deepest, on either map.

    Parameters
    ----------
    geometry : BaseGeometry
        The asset, in the grid's coordinates; empty if it has no location.
    grid : RasterGrid
        Grid of the terrain.
    bathtub : ConnectedBathtub
        Bed and spill level of each cell.
    lowest_spill_level : Raster
        Lower bound of each cell's spill level [m]; NaN or `UNREACHABLE_LEVEL` if unknown.
    mean_level, high_water : float
        Mean sea level and mean high water on the terrain's datum [m].

    Returns
    -------
    indices : Ints
        Flat indices of the cells.
    gap : str | None
        Why all or part of the asset has no terrain data.
    """
    if geometry.is_empty:
        return np.zeros(0, np.int64), "its file gives no valid location for it"
    indices = _list_covered_cells(geometry, grid)
    if not len(indices):
        return indices, "it is outside the terrain"
    gap, is_known = None, lowest_spill_level.flat[indices] < UNREACHABLE_LEVEL
    if not is_known.all():
        gap = "the terrain has no data there, or between it and the sea"
    elif not shapely.box(*grid.bounds).covers(geometry):
        gap = "part of it is outside the terrain"
    # A footprint on a quay may overlap the water, which is not flooding.
    indices = indices[is_known]
    spill_levels = bathtub.spill_level.flat[indices]
    indices = indices[spill_levels > (high_water if any(spill_levels > high_water) else mean_level)]
    if not len(indices):
        return indices, gap or "the terrain has open water there"
    expected_cells = _find_deepest_cells(indices, bathtub.bed, bathtub.spill_level)
    upper_cells = _find_deepest_cells(indices, bathtub.bed, lowest_spill_level)
    return np.union1d(expected_cells, upper_cells), gap


def _find_deepest_cells(indices: Ints, bed: Raster, spill_level: Raster) -> Ints:
    """Find those of the flat `indices` that are lower than all the cells that flood earlier."""
    indices = indices[np.lexsort((bed.flat[indices], spill_level.flat[indices]))]
    lowest_bed = np.minimum.accumulate(bed.flat[indices])
    indices = indices[np.diff(lowest_bed, prepend=np.inf) < 0]
    if len(indices) > _MAX_ASSET_CELLS:
        indices = indices[np.linspace(0, len(indices) - 1, _MAX_ASSET_CELLS).astype(int)]
    return indices


def _list_covered_cells(geometry: BaseGeometry, grid: RasterGrid) -> Ints:
    """List the flat indices of the cells under a geometry; at least one if it is on the grid."""
    cells = [np.zeros((0, 2), np.int64)]
    for part in shapely.get_parts(shapely.intersection(geometry, shapely.box(*grid.bounds))):
        if part.is_empty:
            continue
        if part.area > 0:
            cells.append(np.transpose(find_cells_inside(part, grid)))
            cells.append(np.transpose(trace_line(_trace_narrow_parts(part, grid), grid)[0]))
        elif part.length > 0:
            cells.append(np.transpose(trace_line(part, grid)[0]))
        point = part.representative_point()
        if cell := grid.find_cell(point.x, point.y):
            cells.append(np.array([cell]))
    return np.unique(np.concatenate(cells) @ [grid.column_count, 1])


def _trace_narrow_parts(polygon: BaseGeometry, grid: RasterGrid) -> BaseGeometry:
    """Return the outline of the parts of `polygon` that can pass between cell centres."""
    radius = 0.49 * min(grid.cell_width, grid.cell_height)
    wide_parts = polygon.buffer(-radius).buffer(3 * radius)
    # The inset keeps an outline that follows a cell face out of the neighbouring cell.
    return polygon.difference(wide_parts).buffer(-radius / 100).boundary
