"""Open a case's rasters, with the CRS, unit and no-data value that its settings add."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from crestline.core.errors import InputError
from crestline.geospatial.crs import parse_crs, split_crs
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.sources import (
    RasterSource,
    add_vertical_crs,
    is_nodata_sentinel,
    merge_tiles,
    resample_sources,
)
from crestline.io.rasters import open_raster
from crestline.io.terrain.context import ReadContext, convert_values
from crestline.io.terrain.settings import RasterSettings
from crestline.units.spellings import find_unit

_ISOLATED_SENTINELS = np.array([-99.99, -999, -999.9, -999.99, -8888], np.float32)
"""Possible depths of the sea, which mean no-data only if no other value is half as low."""
_UNSTATED_UNIT = re.compile(r"unknown|unspecified|undefined|none|elevation|height|", re.IGNORECASE)
_US_SURVEY_FOOT = re.compile(r"us[ _-]?(survey[ _-]?)?f(oo|ee)?t|f(oo|ee)?t[ _-]?us", re.IGNORECASE)


def open_sources(settings: RasterSettings, context: ReadContext, key: str) -> list[RasterSource]:
    """Open the headers of the rasters that a setting names.

    Parameters
    ----------
    settings : RasterSettings
        Its `crs` and `unit` replace those of the files; crs = "local" removes the CRS.
    context : ReadContext
        Resolves paths, and collects notes.
    key : str
        The setting's name, for messages.

    Returns
    -------
    list of RasterSource
    """
    sources = []
    for file in context.expand_files(settings.file, key):
        if isinstance(file, str):
            source = open_raster(context.resolve_path(file, key), settings.variable)
        elif hasattr(file, "dims"):
            from crestline.io.data_arrays import convert_data_array

            source = convert_data_array(file, key)  # type: ignore[arg-type]
        else:
            raise InputError(f"{context.location}, {key}: expected a file or an xarray.DataArray.")
        source = assign_crs(source, settings.crs, f"{context.location}, {key}")
        source = replace(source, unit=settings.unit or _normalise_stated_unit(source.unit))
        sources.append(
            source.map_values(partial(_mask_nodata, settings.nodata, source.name, context))
        )
    return sources


def _normalise_stated_unit(unit: str | None) -> str | None:
    """Reduce a file's free text, such as "Feet" or "m above sea level", to a unit or None."""
    if unit is None or _UNSTATED_UNIT.fullmatch(unit.strip()):
        return None
    is_compound = re.search(r"/|-\d|\bper\b|[a-z]\d\b|\^|\*", unit)
    if is_compound or _US_SURVEY_FOOT.fullmatch(unit):
        return unit
    return find_unit(unit, "length") or unit


def assign_crs(source: RasterSource, crs_name: str | None, location: str) -> RasterSource:
    """Replace a raster's CRS with the one that its settings state.

    Parameters
    ----------
    source : RasterSource
        A raster's header and reader.
    crs_name : str or None
        A code, WKT or "local"; None keeps the raster's.
    location : str
        The file or setting, for messages.

    Returns
    -------
    RasterSource
    """
    if crs_name is None:
        return source
    crs, vertical_crs = split_crs(None if crs_name == "local" else parse_crs(crs_name, location))
    return add_vertical_crs(replace(source, grid=replace(source.grid, crs=crs)), vertical_crs)


def _mask_nodata(nodata: float | None, name: str, context: ReadContext, values: Raster) -> Raster:
    """Replace the stated no-data value, and the usual undeclared ones, with NaN."""
    if nodata is not None:
        values[values == np.float32(nodata)] = np.nan
    is_extreme = np.abs(values) >= 9999
    if is_extreme.any():
        extremes = values[is_extreme]
        is_sentinel = is_nodata_sentinel(extremes)
        if is_sentinel.any():
            context.add_note(f"{name}: the value {extremes[is_sentinel][0]:g} was read as no-data.")
            values[is_extreme] = np.where(is_sentinel, np.nan, extremes)
    lowest = np.fmin.reduce(values, axis=None)
    if np.isclose(lowest, _ISOLATED_SENTINELS, rtol=1e-6).any():
        is_lowest = values == lowest
        if not (values[~is_lowest] < lowest / 2).any():
            context.add_note(f"{name}: the value {lowest:g} was read as no-data.")
            values[is_lowest] = np.nan
    return values


def convert_source(source: RasterSource, target_unit: str) -> RasterSource:
    """Scale a raster's values to a unit.

    Parameters
    ----------
    source : RasterSource
        A raster's header and reader.
    target_unit : str
        Such as "m".

    Returns
    -------
    RasterSource
        Unchanged if it states no unit.
    """
    if source.unit is None or source.unit == target_unit:
        return source
    factor = np.float32(compute_unit_factor(source.unit, target_unit, source.name))
    return replace(source.map_values(lambda values: values * factor), unit=target_unit)


def compute_unit_factor(unit: str, target_unit: str, location: str) -> float:
    """Compute the factor that converts a raster's values to another unit.

    Parameters
    ----------
    unit : str
        As the raster or its settings state it.
    target_unit : str
        Such as "m".
    location : str
        The file or setting, for messages.

    Returns
    -------
    float
    """
    unit = "survey_foot" if _US_SURVEY_FOOT.fullmatch(unit) else unit
    return float(convert_values(1.0, unit, target_unit, location))


def align_crs(source: RasterSource, grid: RasterGrid) -> RasterSource:
    """Take a raster to be in the grid's coordinates, if either lacks a CRS.

    Parameters
    ----------
    source : RasterSource
        A raster's header and reader.
    grid : RasterGrid
        The computational grid.

    Returns
    -------
    RasterSource
    """
    if source.grid.crs is None or grid.crs is None:
        return replace(source, grid=replace(source.grid, crs=grid.crs))
    return source


def read_field(
    settings: RasterSettings, context: ReadContext, key: str, grid: RasterGrid, unit: str | None
) -> Raster:
    """Read a raster onto the computational grid.

    Parameters
    ----------
    settings : RasterSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.
    key : str
        The setting's name, for messages.
    grid : RasterGrid
        The computational grid.
    unit : str or None
        The unit of the result; None leaves the values as they are.

    Returns
    -------
    ndarray of float32
        NaN where the raster has no data.
    """
    sources = [align_crs(source, grid) for source in open_sources(settings, context, key)]
    if unit is not None:
        sources = [convert_source(source, unit) for source in sources]
    values = resample_sources(merge_tiles(sources), grid)
    if np.isnan(values).all():
        raise InputError(
            f"{sources[0].name} has no data on the terrain. It has"
            f" {sources[0].grid.describe_extent()}, and the terrain has {grid.describe_extent()}.",
            hint="Check the CRS of both files.",
        )
    return values


def check_range(values: Raster, low: float, high: float, label: str, hint: str = "") -> None:
    """Raise InputError if a raster has implausible values.

    Parameters
    ----------
    values : ndarray
        NaN is ignored.
    low : float
        The least valid value.
    high : float
        The greatest valid value.
    label : str
        The subject of the error message.
    hint : str
        The remedy; by default, to set the unit or the no-data value.
    """
    minimum, maximum = np.nanmin(values), np.nanmax(values)
    if minimum < low or maximum > high:
        raise InputError(
            f"{label} ranges from {minimum:.6g} to {maximum:.6g}; expected {low:g} to {high:g}.",
            hint=hint or "Set its unit, or its no-data value as nodata, beside the file's name.",
        )
