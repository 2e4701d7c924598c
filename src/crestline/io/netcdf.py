"""A raster's time series as CF NetCDF, written and read one frame at a time."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import netCDF4
import numpy as np

from crestline.geospatial.grid import Raster, RasterGrid

GRID_MAPPING = "crs"
"""The name of the variable that holds the CRS."""
_CHUNK_LENGTH = 512


def describe_coordinates(grid: RasterGrid) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Describe a grid's coordinates by the CF conventions.

    Parameters
    ----------
    grid : RasterGrid
        Any grid.

    Returns
    -------
    dict
        The values and attributes of y, x and, if there is a CRS, the grid mapping.
    """
    axes: dict[str, dict[str, Any]] = {
        axis: {"axis": axis, "standard_name": f"projection_{axis.lower()}_coordinate", "units": "m"}
        for axis in "XY"
    }
    if grid.crs is not None:
        axes |= {axis["axis"]: axis for axis in grid.crs.cs_to_cf() if "axis" in axis}
    coordinates: dict[str, tuple[Any, dict[str, Any]]] = {
        "y": (grid.y, axes["Y"]),
        "x": (grid.x, axes["X"]),
    }
    if grid.crs is not None:
        coordinates[GRID_MAPPING] = np.int32(0), grid.crs.to_cf()
    return coordinates


def describe_time(start: datetime | None) -> dict[str, str]:
    """Describe a time axis in seconds by the CF conventions.

    Parameters
    ----------
    start : datetime or None
        The UTC time of t = 0, if known.

    Returns
    -------
    dict
        Its attributes.
    """
    if start is None:
        return {"axis": "T", "long_name": "time since the start", "units": "s"}
    return {
        "axis": "T",
        "standard_name": "time",
        "units": f"seconds since {start:%Y-%m-%d %H:%M:%S}",
        "calendar": "proleptic_gregorian",
    }


class NetcdfFrameWriter:
    """Append frames to a new file's variable(time, y, x). Memory use is that of one frame.

    Parameters
    ----------
    path : pathlib.Path
        The file to create.
    grid : RasterGrid
    variable : str
        The variable's name.
    variable_attributes, file_attributes : mapping
        CF attributes.
    start : datetime or None
        The UTC time of t = 0, if there is one.
    axis : tuple of str and mapping, optional
        The name and CF attributes of a first dimension other than time.
    """

    def __init__(
        self,
        path: Path,
        grid: RasterGrid,
        variable: str,
        variable_attributes: Mapping[str, str],
        file_attributes: Mapping[str, str],
        start: datetime | None = None,
        axis: tuple[str, Mapping[str, str]] | None = None,
    ) -> None:
        self._file = netCDF4.Dataset(path.resolve(), "w")
        self._file.setncatts({"Conventions": "CF-1.11", **file_attributes})
        axis_name, axis_attributes = axis or ("time", describe_time(start))
        self._file.createDimension(axis_name, None)
        self._times = self._file.createVariable(axis_name, "f8", (axis_name,))
        self._times.setncatts(dict(axis_attributes))
        for name, (values, attributes) in describe_coordinates(grid).items():
            dimensions = (name,) if values.ndim else ()
            if dimensions:
                self._file.createDimension(name, len(values))
            coordinate = self._file.createVariable(name, values.dtype, dimensions)
            coordinate.setncatts(attributes)
            coordinate[...] = values
        self._grid = grid
        self.variable_names: list[str] = []
        self.add_variable(variable, variable_attributes)

    def add_variable(self, name: str, attributes: Mapping[str, str]) -> None:
        """Add a variable(time, y, x), before the first frame.

        Parameters
        ----------
        name : str
            The variable's name.
        attributes : mapping
            CF attributes.
        """
        grid = self._grid
        frames = self._file.createVariable(
            name,
            "f4",
            (self._times.name, "y", "x"),
            compression="zlib",
            complevel=1,
            fill_value=np.nan,
            chunksizes=(1, *(min(length, _CHUNK_LENGTH) for length in grid.shape)),
            chunk_cache=4 * _CHUNK_LENGTH**2,
        )
        frames.setncatts(dict(attributes))
        frames.set_auto_maskandscale(False)
        if grid.crs is not None:
            frames.grid_mapping = GRID_MAPPING
        self.variable_names.append(name)

    def append_frame(self, time: float, *frames: Raster) -> None:
        """Append a frame.

        Parameters
        ----------
        time : float
            Since the start [s], or the coordinate of `axis`.
        *frames : ndarray
            North-up; one for each variable.
        """
        index = len(self._times)
        self._times[index] = time
        for name, frame in zip(self.variable_names, frames, strict=True):
            self._file[name][index] = frame

    def close(self) -> None:
        """Flush and close the file, unless it is closed already."""
        if self._file.isopen():
            self._file.close()


class NetcdfFrameReader:
    """Read single frames of a file that `NetcdfFrameWriter` wrote.

    Parameters
    ----------
    path : pathlib.Path
    variable : str
        The variable's name.
    """

    def __init__(self, path: Path, variable: str) -> None:
        self._file = netCDF4.Dataset(path.resolve())
        self._file.set_auto_maskandscale(False)
        self._frames = self._file[variable]
        self.times: list[float] = self._file["time"][:].tolist()

    def __getitem__(self, index: int) -> Raster:
        return np.asarray(self._frames[index])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
