"""Vector features, and the cells of a grid that they cover."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import shapely
from pyproj import CRS
from shapely.geometry.base import BaseGeometry

from crestline.core.arrays import Floats, Ints
from crestline.geospatial.grid import RasterGrid

type Cells = tuple[Ints, Ints]
"""Rows and columns, which index a raster."""


@dataclass(frozen=True)
class VectorFeature:
    """A geometry with its attributes.

    Attributes
    ----------
    location : str
        The file and the feature's number, or the key in a settings file, for messages.
    geometry : shapely geometry
    attributes : mapping
        Missing values are left out.
    source_crs, vertical_crs : pyproj.CRS or None
        As the file states them. They suggest the unit of its levels, which are not converted.
    """

    location: str
    geometry: BaseGeometry
    attributes: Mapping[str, object] = field(default_factory=dict)
    source_crs: CRS | None = None
    vertical_crs: CRS | None = None

    def get_attribute(self, *names: str) -> object | None:
        """Look up an attribute in any letter case.

        Parameters
        ----------
        *names : str
            Alternative names, in order of preference.

        Returns
        -------
        object or None
            The value of the first name that has one.
        """
        attributes = {key.casefold(): value for key, value in self.attributes.items()}
        return next((attributes[n.casefold()] for n in names if n.casefold() in attributes), None)


def find_cells_inside(polygon: BaseGeometry, grid: RasterGrid) -> Cells:
    """Find the cells whose centres lie inside a polygon or on its outline.

    Parameters
    ----------
    polygon : BaseGeometry
        In the grid's coordinates.
    grid : RasterGrid
        The computational grid.

    Returns
    -------
    tuple of ndarray
        Rows and columns.
    """
    rows, columns = grid.find_window(polygon.bounds)
    window = grid.select_window(rows, columns)
    shapely.prepare(polygon)
    inside = np.nonzero(shapely.intersects_xy(polygon, window.x, window.y[:, None]))
    return inside[0] + rows.start, inside[1] + columns.start


def trace_line(line: BaseGeometry, grid: RasterGrid) -> tuple[Cells, Floats]:
    """Find the cells along a line. They leave no gap through which water could cross it.

    Parameters
    ----------
    line : shapely LineString or MultiLineString
        In the grid's coordinates. Parts that lie off the grid are ignored.
    grid : RasterGrid
        Gives the cells.

    Returns
    -------
    cells : tuple of ndarray
        Rows and columns, each cell once.
    z : ndarray
        The line's mean third coordinate in each cell; NaN if it has none.
    """
    cell_size = min(grid.cell_width, grid.cell_height)
    clipped = shapely.intersection(line, shapely.box(*grid.bounds).buffer(cell_size))
    points = [np.empty((0, 3))]
    for part in shapely.get_parts(clipped):
        if part.length > 0:
            distances = np.linspace(0, part.length, int(4 * part.length / cell_size) + 2)
            samples = shapely.line_interpolate_point(part, distances)
            points.append(shapely.get_coordinates(samples, include_z=True))
    x, y, z = np.concatenate(points).T
    rows, columns = grid.to_cell_coordinates(x, y)
    on_grid = (
        (rows >= 0) & (rows <= grid.row_count) & (columns >= 0) & (columns <= grid.column_count)
    )
    indices = np.ravel_multi_index(
        (rows[on_grid].astype(int), columns[on_grid].astype(int)), grid.shape, mode="clip"
    )
    distinct, inverse, counts = np.unique(indices, return_inverse=True, return_counts=True)
    cell_rows, cell_columns = np.unravel_index(distinct, grid.shape)
    return (cell_rows, cell_columns), np.bincount(inverse, z[on_grid]) / counts
