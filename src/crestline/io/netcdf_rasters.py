"""The header of a gridded variable in a NetCDF file.

It is read without xarray, whose import would double the time to refuse an oversized grid.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np

from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.geospatial.grid import Raster
from crestline.geospatial.sources import RasterSource
from crestline.io.cf_grids import (
    AXIS_NAMES,
    CfVariable,
    select_crs_attributes,
    translate_netcdf_errors,
)
from crestline.io.netcdf_checks import check_netcdf

_GRID_MAPPING_NAMES = ("crs", "spatial_ref")
"""Taken for the grid mapping even if no attribute refers to them."""


@contextmanager
def open_gridded_variable(path: Path, variable: str | None) -> Iterator[tuple[str, CfVariable]]:
    """Check a file, and select one of its gridded variables.

    Parameters
    ----------
    path : pathlib.Path
        A local file.
    variable : str or None
        Needed only if the file has several variables on a grid.

    Yields
    ------
    tuple[str, CfVariable]
        The variable's name, and its metadata. Coordinates can be read only within the block.
    """
    with translate_netcdf_errors(path.name):
        with path.open("rb") as file:
            check_netcdf(file, path.name, is_windowed=True)
        with netCDF4.Dataset(path.resolve()) as dataset:
            dataset.set_auto_mask(False)
            selected = dataset[_select_variable(dataset, variable, path.name)]
            names = [*selected.dimensions, *_list_references(selected), *_GRID_MAPPING_NAMES]
            yield (
                selected.name,
                CfVariable(
                    path.name,
                    dict(zip(selected.dimensions, selected.shape, strict=True)),
                    select_crs_attributes(vars(dataset)) | vars(selected),
                    {name: vars(dataset[name]) for name in names if name in dataset.variables},
                    lambda name: np.asarray(dataset[name][:]),
                ),
            )


def open_netcdf_raster(path: Path, variable: str | None) -> RasterSource:
    """Read the header of a two-dimensional variable.

    Parameters
    ----------
    path : pathlib.Path
        A local file.
    variable : str or None
        Needed only if the file has several variables on a grid.

    Returns
    -------
    RasterSource
    """

    @cache
    def open_array() -> Any:
        from crestline.io.data_arrays import open_netcdf_variable

        return open_netcdf_variable(path, variable, decode_times=False)

    def read_window(rows: slice, columns: slice) -> Raster:
        from crestline.io.data_arrays import read_array_window

        return read_array_window(open_array(), dimensions, rows, columns, path.name)

    with open_gridded_variable(path, variable) as (_, header):
        dimensions = header.find_spatial_dimensions()
        return header.create_source(read_window)


def _list_references(variable: Any) -> list[str]:
    """List the variables that describe `variable`: its grid mapping, coordinates and bounds."""
    keys = "grid_mapping", "coordinates", "bounds"
    return " ".join(str(vars(variable).get(key, "")) for key in keys).replace(":", " ").split()


def _select_variable(dataset: Any, variable: str | None, name: str) -> str:
    """Select the requested variable, or the only one on a grid."""
    auxiliary = {key for item in dataset.variables.values() for key in _list_references(item)}
    names = [
        str(key)
        for key, item in dataset.variables.items()
        if item.ndim >= 2
        and np.dtype(item.dtype).kind in "fiu"
        and key not in auxiliary
        and not re.fullmatch("|".join(AXIS_NAMES.values()), key.lower())
    ]
    if variable is None and len(names) == 1:
        return names[0]
    if variable is None or variable not in names:
        raise InputError(
            f"{name}: the gridded variables are {format_list(names) if names else 'none'}.",
            hint='Choose one with variable = "NAME" beside the file\'s name.',
        )
    return variable
