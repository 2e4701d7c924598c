"""Gridded input as xarray objects, from the caller or from a NetCDF file."""

from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from crestline.core.errors import InputError
from crestline.geospatial.grid import Raster
from crestline.geospatial.sources import RasterSource
from crestline.io.cf_grids import CfVariable, select_crs_attributes, translate_netcdf_errors
from crestline.io.netcdf_rasters import open_gridded_variable

_DEFAULT_FILL_VALUES = {"int16": -32767, "uint16": 65535, "int32": -2147483647}
TIME_BOUNDS = ("interval_start", "interval_end")
"""The coordinates that hold the CF bounds of a time axis."""


def open_netcdf_variable(
    path: Path, variable: str | None, *, decode_times: bool = True
) -> xr.DataArray:
    """Open a gridded variable of a NetCDF file, without reading its values.

    Parameters
    ----------
    path : pathlib.Path
        A local file.
    variable : str or None
        Needed only if the file has several variables on a grid.
    decode_times : bool
        Whether to convert times with CF units to dates.

    Returns
    -------
    xarray.DataArray
        With the file's grid mapping, and any `TIME_BOUNDS`, among its coordinates.
    """
    with open_gridded_variable(path, variable) as (name, header):
        dataset = xr.open_dataset(
            path.resolve(),
            engine="netcdf4",
            decode_coords="all",
            decode_times=decode_times,
            decode_timedelta=False,
            cache=False,
            create_default_indexes=False,
        )
        array = dataset[name]
        coordinates = {
            key: dataset.variables[key] for key in header.coordinates if not dataset[key].ndim
        }
        for dimension in array.dims:
            bounds = dataset.variables.get(dataset[dimension].encoding.get("bounds"))
            if bounds is not None and bounds.dtype.kind == "M" and bounds.shape[1:] == (2,):
                coordinates |= {TIME_BOUNDS[0]: bounds[:, 0], TIME_BOUNDS[1]: bounds[:, 1]}
        array = array.assign_coords(coordinates)
    array.attrs = select_crs_attributes(header.attributes) | array.attrs
    return array


def _describe_array(array: xr.DataArray, name: str) -> CfVariable:
    """Collect the metadata of an array."""
    return CfVariable(
        name,
        {str(key): size for key, size in array.sizes.items()},
        array.attrs,
        {str(key): coordinate.attrs for key, coordinate in array.coords.items()},
        lambda dimension: array[dimension].to_numpy(),
    )


def find_spatial_dimensions(array: xr.DataArray, name: str) -> tuple[str, str]:
    """Find the horizontal dimensions by their names and CF attributes.

    Parameters
    ----------
    array : xarray.DataArray
        With coordinate values.
    name : str
        The file's name, for messages.

    Returns
    -------
    tuple[str, str]
        The names of y and x.
    """
    return _describe_array(array, name).find_spatial_dimensions()


def convert_data_array(array: xr.DataArray, name: str) -> RasterSource:
    """Describe a two-dimensional DataArray as a raster.

    Parameters
    ----------
    array : xarray.DataArray
        Its coordinates are evenly spaced cell centres. The CRS comes from a CF grid mapping, as
        rioxarray writes it, or from the attribute `crs`. Longitude and latitude without one are
        WGS 84.
    name : str
        For messages.

    Returns
    -------
    RasterSource
    """
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} has {array.dtype} values; expected a grid of numbers.")
    header = _describe_array(array, name)
    dimensions = header.find_spatial_dimensions()
    return header.create_source(partial(read_array_window, array, dimensions, name=name))


def read_array_window(
    array: xr.DataArray, dimensions: tuple[str, str], rows: slice, columns: slice, name: str
) -> Raster:
    """Read a window of a grid, in its stored order.

    Parameters
    ----------
    array : xarray.DataArray
        Any dimension other than y and x has length 1.
    dimensions : tuple of str
        The names of y and x.
    rows, columns : slice
        Along y and x.
    name : str
        For messages.

    Returns
    -------
    ndarray of float32
        NaN for no-data.
    """
    indices = dict.fromkeys(array.dims, 0) | {dimensions[0]: rows, dimensions[1]: columns}
    with translate_netcdf_errors(name), np.errstate(over="ignore"):
        values = array.isel(indices).compute().transpose(*dimensions).to_numpy().astype(np.float32)
        _mask_invalid(values, array)
    return values


def _mask_invalid(values: Raster, array: xr.DataArray) -> None:
    """Apply the valid range and the default fill value, which xarray leaves to the caller."""
    scale, offset = array.encoding.get("scale_factor", 1), array.encoding.get("add_offset", 0)
    stored_type = np.dtype(array.encoding.get("dtype", array.dtype))
    is_packed = stored_type.kind in "iu"
    if "_FillValue" not in array.encoding and stored_type.name in _DEFAULT_FILL_VALUES:
        fill_value = _DEFAULT_FILL_VALUES[stored_type.name] * float(scale) + offset
        values[np.abs(values - fill_value) < abs(scale) / 2] = np.nan
    attributes = array.attrs
    limits = attributes.get("valid_range", [attributes.get(f"valid_{k}") for k in ("min", "max")])
    for limit, sign in zip(limits, (-1, 1), strict=False):
        if is_packed and isinstance(limit, np.integer) and "_Unsigned" not in array.encoding:
            bound = (int(limit) + sign / 2) * scale + offset
            values[sign * np.sign(scale) * (values - bound) > 0] = np.nan
        elif not is_packed and isinstance(limit, float | np.number):
            values[sign * (values - np.float32(limit * scale + offset)) > 0] = np.nan
