"""The grid, CRS and unit of a variable, by the CF conventions."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from affine import Affine
from pyproj import CRS
from pyproj.exceptions import CRSError

from crestline.core.arrays import Array
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.geospatial.crs import (
    WGS84,
    parse_crs,
    reject_file_references,
    resolve_coordinate_unit,
    split_crs,
)
from crestline.geospatial.grid import Raster
from crestline.geospatial.orientation import orient_north_up
from crestline.geospatial.sources import RasterSource, add_vertical_crs
from crestline.io.netcdf_checks import NETCDF_ERRORS

AXIS_NAMES = {
    "X": r"x|easting|lon(gitude)?|projection_x_coordinate",
    "Y": r"y|northing|lat(itude)?|projection_y_coordinate",
}
_MAX_AXIS_LENGTH = 10_000_000
_CRS_ATTRIBUTES = ("crs_wkt", "spatial_ref", "esri_pe_string")
_SECONDARY_CRS_ATTRIBUTES = ("crs", "epsg_code", "epsg", "proj4", "proj4_params", "proj4string")
"""Outside the CF conventions, so they are used only if there is no CF grid mapping."""


@dataclass(frozen=True)
class CfVariable:
    """The metadata of a gridded variable, from a file or from an xarray object.

    Attributes
    ----------
    name : str
        The file's name, for messages.
    sizes : mapping
        The length of each dimension.
    attributes : mapping
        The variable's.
    coordinates : mapping
        The attributes of each coordinate variable, including the grid mapping.
    read_coordinate : callable
        Takes a dimension's name, and returns its coordinate values.
    """

    name: str
    sizes: Mapping[str, int]
    attributes: Mapping[str, Any]
    coordinates: Mapping[str, Mapping[str, Any]]
    read_coordinate: Callable[[str], Array]

    def find_spatial_dimensions(self) -> tuple[str, str]:
        """Find the horizontal dimensions by their names and CF attributes.

        Returns
        -------
        tuple[str, str]
            The names of y and x.
        """
        dimensions = []
        for axis in "YX":
            for dimension in self.sizes:
                if (attributes := self.coordinates.get(dimension)) is None:
                    continue
                labels = dimension, str(attributes.get("standard_name"))
                if str(attributes.get("axis")) == axis or any(
                    re.fullmatch(AXIS_NAMES[axis], label, re.IGNORECASE) for label in labels
                ):
                    dimensions.append(dimension)
                    break
        if len(set(dimensions)) != 2:
            raise InputError(
                f"{self.name} has the dimensions {format_list(self.sizes)}; expected x and y,"
                " or lon and lat, each with coordinate values."
            )
        return dimensions[0], dimensions[1]

    def create_source(self, read_window: Callable[[slice, slice], Raster]) -> RasterSource:
        """Describe the variable as a north-up raster.

        Parameters
        ----------
        read_window : callable
            Takes slices of the stored y and x, and returns a new float32 array.

        Returns
        -------
        RasterSource
        """
        y_name, x_name = self.find_spatial_dimensions()
        if any(size != 1 for key, size in self.sizes.items() if key not in (y_name, x_name)):
            raise InputError(
                f"{self.name} has values on {format_list(self.sizes)}; expected one"
                " two-dimensional grid of numbers."
            )
        crs, vertical_crs = split_crs(_find_crs(self, x_name))
        unit = str(self.coordinates[x_name].get("units", ""))
        factor, crs = resolve_coordinate_unit(unit, crs, self.name)
        (x_edge, width), (y_edge, height) = (_measure_axis(self, d) for d in (x_name, y_name))
        transform = Affine.scale(factor) @ Affine(width, 0, x_edge, 0, height, y_edge)
        shape = self.sizes[y_name], self.sizes[x_name]
        source = orient_north_up(self.name, transform, shape, crs, read_window)
        attributes = {key: str(value) for key, value in self.attributes.items()}
        direction = attributes.get("positive", "").lower()
        if not direction and attributes.get("standard_name", "").startswith("sea_floor_depth"):
            direction = "down"
        source = replace(
            source,
            unit=attributes.get("units"),
            vertical_datum=attributes.get("vertical_datum"),
            positive="down" if direction == "down" else "up" if direction == "up" else None,
        )
        return add_vertical_crs(source, vertical_crs)


def select_crs_attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """Select the attributes that hold a CRS.

    Parameters
    ----------
    attributes : mapping
        Of a file or a variable.

    Returns
    -------
    dict
        By lower-case name.
    """
    return {
        key.lower(): value
        for key, value in attributes.items()
        if key.lower() in _CRS_ATTRIBUTES + _SECONDARY_CRS_ATTRIBUTES and str(value).strip()
    }


@contextmanager
def translate_netcdf_errors(name: str) -> Iterator[None]:
    """Turn the errors of reading or decoding a variable into InputError.

    Parameters
    ----------
    name : str
        The file's name, for the message.
    """
    try:
        yield
    except InputError:
        raise
    except NETCDF_ERRORS as error:
        raise InputError(f"{name} is damaged: {error}") from None


def _measure_axis(variable: CfVariable, dimension: str) -> tuple[float, float]:
    """Return the outer edge of the first cell and the signed spacing."""
    name, size = variable.name, variable.sizes[dimension]
    with translate_netcdf_errors(name):
        stored = variable.read_coordinate(dimension) if 2 <= size <= _MAX_AXIS_LENGTH else None
    if stored is None or stored.dtype.kind not in "fiu" or stored.ndim != 1:
        raise InputError(
            f"{name}: {dimension!r} needs 2 to {_MAX_AXIS_LENGTH:,} numeric values, got {size:,}."
        )
    centres = stored.astype(float)
    spacing = (centres[-1] - centres[0]) / (len(centres) - 1)
    deviation = np.abs(centres - np.linspace(centres[0], centres[-1], len(centres))).max()
    rounding = 2 * float(np.spacing(np.abs(stored).max()))
    if not (spacing and deviation <= max(0.05 * abs(spacing), rounding)):
        raise InputError(
            f"{name}: the values of {dimension!r} are not evenly spaced.",
            hint="Interpolate the data to a regular grid.",
        )
    return float(centres[0] - spacing / 2), float(spacing)


def _find_crs(variable: CfVariable, x_name: str) -> CRS | None:
    """Find the CRS in a grid mapping, an attribute, or the coordinates' names."""
    name, owners = variable.name, [*variable.coordinates.values(), variable.attributes]
    stated = {
        key: str(value)
        for attributes in reversed(owners)
        for key, value in select_crs_attributes(attributes).items()
    }
    if definition := next((stated[key] for key in _CRS_ATTRIBUTES if key in stated), None):
        return parse_crs(definition, name)
    if mapping := next((owner for owner in owners if "grid_mapping_name" in owner), None):
        reject_file_references(" ".join(f"{key}={value}" for key, value in mapping.items()), name)
        try:
            return CRS.from_cf(dict(mapping))
        except (CRSError, *NETCDF_ERRORS) as error:
            if not stated:
                raise InputError(f"{name}: the grid mapping is invalid: {error}") from None
    if definition := next((stated[k] for k in _SECONDARY_CRS_ATTRIBUTES if k in stated), None):
        return parse_crs(definition, name)
    is_longitude = str(variable.coordinates[x_name].get("units", "")).startswith("degree")
    return WGS84 if is_longitude or x_name.lower().startswith("lon") else None
