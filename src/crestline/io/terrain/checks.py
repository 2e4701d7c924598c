"""Mistakes in terrain data that would otherwise give a plausible but wrong map."""

import math
import re
from collections.abc import Iterable

import numpy as np

from crestline.core.arrays import Bools
from crestline.core.errors import InputError
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.sources import RasterSource, resample_sources
from crestline.units.datums import normalise_datum

MAX_SCALE_ERROR = 0.05
"""The largest relative variation of the cell size on the ground across the grid."""
_DEGREES_HINT = 'In [terrain], set crs = "EPSG:4326" for degrees, or crs = "local" for metres.'
_DATUM_HINT = (
    "Convert the files to one vertical datum and unit. For bathymetry, you may instead give the"
    " height of its datum above the topography's as offset beside its name (0 if they are equal)."
)
_DATUM_ACRONYMS = {
    "north american vertical datum 1988": "NAVD88",
    "national geodetic vertical datum 1929": "NGVD29",
    "australian height datum": "AHD",
    "normaal amsterdams peil": "NAP",
    "mean sea level": "MSL",
    "mean lower low water": "MLLW",
    "mean low water": "MLW",
    "mean high water": "MHW",
    "mean higher high water": "MHHW",
    "lowest astronomical tide": "LAT",
}
"""The names in a compound CRS, and the usual ones."""
_DATUM_AFFIXES = re.compile(r"(?<=[a-z])\.|\((m|ft|ftus)\)|\b(of|height$)\b|^(m|ft) (above )?")
"""Parts of a lower-case name that do not identify the datum, as in "m above O.D.N."."""
_OVERLAP_SAMPLE_LENGTH = 200
_MIN_OVERLAP_CELLS = 10


def check_grid_geometry(grid: RasterGrid) -> None:
    """Raise InputError if a grid is too small, or too extensive to be treated as a plane.

    Parameters
    ----------
    grid : RasterGrid
        The computational grid.
    """
    if grid.cell_count < 4:
        raise InputError(
            f"The grid has only {grid.row_count} × {grid.column_count} cells.",
            hint="Check cell_size, which is in metres, and bounds in [terrain].",
        )
    if not grid.scale_error <= MAX_SCALE_ERROR:
        raise InputError(
            f"The cell size on the ground varies by {grid.scale_error:.0%} across the terrain"
            f" ({grid.describe_extent()}); the limit is {MAX_SCALE_ERROR:.0%}.",
            hint="Check its CRS, crop it with bounds in [terrain], or project it to metres.",
        )


def check_undeclared_degrees(source: RasterSource) -> None:
    """Raise InputError if a raster seems to be in longitude and latitude.

    Laboratory terrain has equally small cells, but lies near the origin of its coordinates.

    Parameters
    ----------
    source : RasterSource
        A raster without a CRS.
    """
    grid = source.grid
    west, south, east, north = grid.bounds
    if not _is_within_globe(grid) or grid.cell_width > 0.1:
        return
    distance = math.hypot(max(west, -east, 0), max(south, -north, 0))
    arc_seconds, millimetres = 3600 * grid.cell_height, 1000 * grid.cell_height
    is_arc_fraction = math.isclose(9 * arc_seconds, round(9 * arc_seconds), rel_tol=1e-6)
    is_decimal = math.isclose(100 * millimetres, round(100 * millimetres), rel_tol=1e-6)
    is_remote = distance > 5 * math.hypot(east - west, north - south)
    if is_remote or (distance > 0 and arc_seconds < 61 and is_arc_fraction and not is_decimal):
        raise InputError(
            f"{source.name} has no CRS, and its coordinates look like degrees:"
            f" {grid.describe_extent()}, in cells of {grid.cell_width:.3g}.",
            hint=_DEGREES_HINT,
        )


def check_relief(bed: Raster, grid: RasterGrid, name: str) -> None:
    """Raise InputError if the terrain is far higher than it is wide, as in undeclared degrees.

    Parameters
    ----------
    bed : ndarray
        North-up elevation [m], with NaN for no-data.
    grid : RasterGrid
        Without a CRS, or with a projected one.
    name : str
        The file's name, for messages.
    """
    west, south, east, north = grid.bounds
    relief = np.nanmax(bed) - np.nanmin(bed)
    if _is_within_globe(grid) and relief > 5 * max(east - west, north - south):
        raise InputError(
            f"{name} has {'a projected' if grid.crs else 'no'} CRS, and its coordinates look like"
            f" degrees: {grid.describe_extent()}, under a relief of {relief:.4g} m.",
            hint=_DEGREES_HINT,
        )


def _is_within_globe(grid: RasterGrid) -> bool:
    """Return whether the coordinates are in the range of longitude and latitude."""
    west, south, east, north = grid.bounds
    return west >= -181 and east <= 361 and south >= -91 and north <= 91


def identify_datum(name: str) -> str:
    """Reduce the spellings of a vertical datum to one.

    Parameters
    ----------
    name : str
        From a compound CRS, a heading or a setting.

    Returns
    -------
    str
    """
    words = " ".join(re.sub("[-_]", " ", _DATUM_AFFIXES.sub("", name.lower())).split())
    return normalise_datum(_DATUM_ACRONYMS.get(words, words))


def find_common_datum(sources: list[RasterSource]) -> str | None:
    """Find the vertical datum that rasters state, and raise InputError if they differ.

    Parameters
    ----------
    sources : list[RasterSource]
        The terrain's rasters.

    Returns
    -------
    str or None
        None if none states one.
    """
    stated = {identify_datum(s.vertical_datum): s for s in sources if s.vertical_datum}
    if not stated:
        return None
    first, *others = stated.values()
    if others:
        raise InputError(
            f"{first.name} is on the vertical datum {first.vertical_datum}, but {others[0].name} is"
            f" on {others[0].vertical_datum}.",
            hint=_DATUM_HINT,
        )
    return first.vertical_datum


def check_overlaps(
    pairs: Iterable[tuple[RasterSource, RasterSource]], water_level: float | None = None
) -> None:
    """Raise InputError if two rasters differ by a constant where both show the ground.

    Parameters
    ----------
    pairs : iterable of pairs of RasterSource
        In metres, positive up.
    water_level : float, optional
        At or below it, the first of a pair shows a water surface [m].
    """
    for first, second in pairs:
        coarse, fine = sorted((first.grid, second.grid), key=lambda grid: -grid.cell_area)
        window = coarse.find_window(fine.transform_bounds(coarse))
        sample = coarse.select_window(*map(_select_centre, window))
        if sample.cell_count < _MIN_OVERLAP_CELLS:
            continue
        upper, lower = resample_sources([first], sample), resample_sources([second], sample)
        is_water = find_flat_cells(upper) if water_level is None else upper <= water_level
        differences = (lower - upper)[~is_water & ~np.isnan(lower - upper)]
        if differences.size < _MIN_OVERLAP_CELLS:
            continue
        step = float(np.median(differences))
        scatter = float(np.median(np.abs(differences - step)))
        if abs(step) > max(4 * scatter, min(0.1, 0.1 * min(sample.cell_size_m))):
            raise InputError(
                f"Where they overlap, {second.name} is {abs(step):.3g} m"
                f" {'above' if step > 0 else 'below'} {first.name} throughout, so their vertical"
                " datums seem to differ.",
                hint=_DATUM_HINT,
            )


def _select_centre(indices: slice) -> slice:
    """Select at most `_OVERLAP_SAMPLE_LENGTH` indices from the middle of a range."""
    margin = max(indices.stop - indices.start - _OVERLAP_SAMPLE_LENGTH, 0) // 2
    return slice(indices.start + margin, indices.stop - margin)


def check_bathymetry_sign(seabed: Raster, source: RasterSource) -> None:
    """Raise InputError if bathymetry may hold depths and states no direction.

    Parameters
    ----------
    seabed : ndarray
        Its values on the grid [m].
    source : RasterSource
        A raster's header and reader.
    """
    if source.positive is None and np.count_nonzero(seabed > 0) > np.count_nonzero(seabed < 0):
        raise InputError(
            f"{source.name} has mostly positive values, up to {np.nanmax(seabed):.4g} m, which may"
            " be depths or elevations.",
            hint=(
                'Beside its name, add positive = "up" for elevations, or positive = "down" for'
                " depths, with the level that they are measured from as offset."
            ),
        )


def find_flat_cells(elevation: Raster) -> Bools:
    """Find the cells where a DEM shows a water surface.

    Parameters
    ----------
    elevation : ndarray
        In m.

    Returns
    -------
    ndarray
        True in every 2 × 2 block of equal values.
    """
    corner = elevation[:-1, :-1]
    is_block = (
        (corner == elevation[1:, :-1])
        & (corner == elevation[:-1, 1:])
        & (corner == elevation[1:, 1:])
    )
    is_flat = np.zeros(elevation.shape, bool)
    for rows in (np.s_[:-1], np.s_[1:]):
        for columns in (np.s_[:-1], np.s_[1:]):
            is_flat[rows, columns] |= is_block
    return is_flat
