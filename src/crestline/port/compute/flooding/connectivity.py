"""Connectivity of a DEM to the sea, and its uncertainty at no-data areas and isolated water."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from crestline.core.arrays import Bools, Ints
from crestline.flood_surrogate.bathtub import UNREACHABLE_LEVEL, ConnectedBathtub
from crestline.geospatial.grid import Raster

type Cell = tuple[int, int]
"""Row and column."""

SEA_SURFACE_TOLERANCE = 0.3
"""Variation of a surveyed water surface, and its greatest height above mean high water [m]."""
MAX_SHORE_HEIGHT = 10.0
"""Height above mean high water beyond which no storm tide reaches [m]."""
_MIN_WATER_AREA = 2500.0
"""Smallest isolated area that is taken for a water body [m²]."""
_MAX_LISTED_WATER_BODIES = 5
_MIN_BASIN_DEPTH = 2.0
"""Depth below mean low water from which an isolated area is taken for a water body [m]."""


@dataclass(frozen=True)
class SeaConnectivity:
    """The levels at which a DEM's cells flood.

    Attributes
    ----------
    bathtub : ConnectedBathtub
        The no-data areas that are sea have a bed; the others are barriers.
    lowest_spill_level : Raster
        Spill level if water passes through gaps in the data, and isolated water is tidal [m]. NaN
        on no-data, on isolated water, and on land that no-data separates from the sea.
    isolated_water : list[Cell]
        A cell in each of the largest isolated water bodies from which land can flood.
    """

    bathtub: ConnectedBathtub
    lowest_spill_level: Raster
    isolated_water: list[Cell]


def connect_to_sea(
    bed: Raster,
    is_flat: Bools,
    sea_cells: list[Cell],
    inland_cells: list[Cell],
    *,
    low_water: float,
    high_water: float,
    cell_area: float,
) -> SeaConnectivity:
    """Compute each cell's spill level, and its lower bound.

    Parameters
    ----------
    bed : Raster
        North-up elevation [m], with NaN for no-data.
    is_flat : Bools
        Cells where `bed` is exactly level, as a filled water surface is.
    sea_cells : list[Cell]
        Cells in the sea. One without data makes its no-data area sea, as in a LiDAR survey.
    inland_cells : list[Cell]
        Cells in no-data areas or isolated water bodies that are not tidal.
    low_water, high_water : float
        Mean low and high water on the datum of `bed` [m].
    cell_area : float
        Area of a cell on the ground [m²].

    Returns
    -------
    SeaConnectivity
        The bathtub and its uncertainty.
    """
    seeds, is_inland = _build_mask(sea_cells, bed), _build_mask(inland_cells, bed)
    is_missing, seabed = np.isnan(bed), np.float32(min(float(np.nanmin(bed)), low_water) - 100)
    is_sea = _find_no_data_sea(is_missing, seeds, is_inland)
    bathtub = ConnectedBathtub.from_terrain(np.where(is_sea, seabed, bed), seeds)
    spill_level = bathtub.spill_level

    is_connected = spill_level <= max(high_water, spill_level[seeds].max())
    is_isolated = _find_sea_like_cells(bed, is_flat, seeds, low_water) & ~is_connected
    labels, _ = ndimage.label(is_isolated)
    areas = np.bincount(labels.ravel()) * cell_area
    areas[0] = areas[labels[is_inland]] = 0
    is_water = (areas >= _MIN_WATER_AREA)[labels]
    is_gap = _find_gaps(is_missing) & ~is_sea

    lowest = spill_level
    if (is_open := is_water | is_gap).any():
        open_bed = np.where(is_open, seabed, bathtub.bed)
        lowest = ConnectedBathtub.from_terrain(open_bed, seeds | is_water).spill_level
    lowest = np.where((spill_level < UNREACHABLE_LEVEL) & ~is_water, lowest, np.float32(np.nan))
    is_lowered = lowest < np.minimum(spill_level, high_water + MAX_SHORE_HEIGHT / 2)
    sources = np.unique(labels[ndimage.binary_dilation(is_lowered) & is_water])
    largest = sources[np.argsort(-areas[sources])][:_MAX_LISTED_WATER_BODIES]
    return SeaConnectivity(bathtub, lowest, [_find_central_cell(labels, k) for k in largest])


def _build_mask(cells: list[Cell], bed: Raster) -> Bools:
    """Build a raster of the shape of `bed` that is true at `cells`."""
    mask = np.zeros(bed.shape, bool)
    for cell in cells:
        mask[cell] = True
    return mask


def _find_no_data_sea(is_missing: Bools, seeds: Bools, is_inland: Bools) -> Bools:
    """Find the no-data areas that contain a seed, except the parts nearer to an inland cell.

    A survey's margin often joins the no-data sea to the unsurveyed land behind the coast.
    """
    if not (is_missing & seeds).any():
        return np.zeros(is_missing.shape, bool)
    labels, _ = ndimage.label(is_missing)
    is_sea: Bools = is_missing & np.isin(labels, labels[seeds])
    if (is_sea & is_inland).any():
        nearest = ndimage.distance_transform_edt(
            ~(seeds | (is_sea & is_inland)), return_distances=False, return_indices=True
        )
        is_sea &= seeds[*nearest]
    return is_sea


def _find_sea_like_cells(bed: Raster, is_flat: Bools, seeds: Bools, low_water: float) -> Bools:
    """Find the cells that are deep, or are no-data or a flat fill like the sea at `seeds`."""
    is_sea_like: Bools = bed < low_water - _MIN_BASIN_DEPTH
    if np.isnan(bed[seeds]).any():
        is_sea_like |= np.isnan(bed)
    for surface in np.unique(bed[seeds & is_flat]):
        is_sea_like |= is_flat & (np.abs(bed - surface) <= SEA_SURFACE_TOLERANCE)
    return is_sea_like


def _find_gaps(is_missing: Bools) -> Bools:
    """Find the no-data cells with data on both sides in their row or column, unlike a margin."""
    is_between = np.zeros(is_missing.shape, bool)
    for axis in (0, 1) if is_missing.any() else ():
        has_data_before = np.logical_or.accumulate(~is_missing, axis)
        has_data_after = np.flip(np.logical_or.accumulate(np.flip(~is_missing, axis), axis), axis)
        is_between |= has_data_before & has_data_after
    return is_missing & is_between


def _find_central_cell(labels: Ints, label: int) -> Cell:
    """Find the cell with `label` that is nearest to the centroid of all those cells."""
    rows, columns = np.nonzero(labels == label)
    index = np.hypot(rows - rows.mean(), columns - columns.mean()).argmin()
    return int(rows[index]), int(columns[index])
