"""Present a stored array as a north-up raster."""

from typing import Any

import numpy as np
from affine import Affine
from pyproj import CRS

from crestline.core.errors import InputError
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.sources import RasterSource, warp_raster

MAX_AXIS_LENGTH = 2**31 - 1
"""The most rows or columns, as in GDAL."""
_MAX_ROTATED_CELLS = 100_000_000
_MAX_COORDINATE, _MIN_CELL_SIZE = 1e12, 1e-12


def orient_north_up(
    name: str, transform: Affine, shape: tuple[int, int], crs: CRS | None, read_window: Any
) -> RasterSource:
    """Create a north-up source from an array that may be south-up, mirrored or rotated.

    Parameters
    ----------
    name : str
        For messages.
    transform : affine.Affine
        From (column, row) of the stored array to (x, y).
    shape : tuple of int
        Rows and columns of the stored array.
    crs : pyproj.CRS or None
        The CRS of `transform`.
    read_window : callable
        Takes slices of the stored rows and columns, and returns a new float32 array.

    Returns
    -------
    RasterSource
    """
    if max(shape) > MAX_AXIS_LENGTH:
        raise InputError(f"{name} declares more than {MAX_AXIS_LENGTH:,} rows or columns.")
    corners = np.array([transform @ (c, r) for r in (0, shape[0]) for c in (0, shape[1])])
    resolution = max(_MIN_CELL_SIZE, 1e-13 * np.abs(corners).max())
    steps = np.hypot([transform.a, transform.b], [transform.d, transform.e])
    is_resolved = steps.min() > resolution and abs(transform.determinant) > 0.1 * steps.prod()
    if not (np.abs(corners).max() < _MAX_COORDINATE and is_resolved):
        raise InputError(
            f"{name} has invalid georeferencing: cells of {steps[0]:g} × {steps[1]:g}, from"
            f" ({transform.c:.9g}, {transform.f:.9g})."
        )
    (west, south), (east, north) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    if abs(transform.b) * shape[0] + abs(transform.d) * shape[1] > 0.01 * abs(transform.a):
        if shape[0] * shape[1] > _MAX_ROTATED_CELLS:
            raise InputError(
                f"{name} is rotated and has over {_MAX_ROTATED_CELLS:,} cells.",
                hint="Warp it to a north-up grid.",
            )
        size = abs(transform.determinant) ** 0.5
        row_count, column_count = round((north - south) / size), round((east - west) / size)
        box = RasterGrid(west, north, size, size, row_count, column_count, crs)

        def read_rotated(rows: slice, columns: slice) -> Raster:
            stored = read_window(slice(0, shape[0]), slice(0, shape[1]))
            return warp_raster(stored, transform, crs, box.select_window(rows, columns), "bilinear")

        return RasterSource(name, box, read_rotated)
    directions = (1 if transform.e < 0 else -1), (1 if transform.a > 0 else -1)

    def read_flipped(*window: slice) -> Raster:
        stored = [
            part if step == 1 else slice(count - part.stop, count - part.start)
            for part, step, count in zip(window, directions, shape, strict=True)
        ]
        values: Raster = read_window(*stored)[:: directions[0], :: directions[1]]
        return values

    grid = RasterGrid(west, north, abs(transform.a), abs(transform.e), *shape, crs)
    return RasterSource(name, grid, read_flipped)
