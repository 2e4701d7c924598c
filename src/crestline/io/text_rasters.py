"""Rasters stored as text: ESRI ASCII grids and XYZ point lists."""

import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from affine import Affine

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.geospatial.crs import resolve_coordinate_unit, split_crs
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.orientation import orient_north_up
from crestline.geospatial.sources import RasterSource, add_vertical_crs, is_nodata_sentinel
from crestline.io.files import MEGABYTE, decode_text, read_bytes
from crestline.io.geospatial_files import read_projection_file, strip_encoding
from crestline.io.tables import read_table
from crestline.tables import Column, Table, parse_heading

XYZ_SUFFIXES = (".xyz", ".csv", ".txt", ".tsv", ".dat", ".pts")
MAX_ASCII_GRID_BYTES = 1024 * MEGABYTE
_HEADER_LINE = re.compile(
    r"\s*([A-Za-z_]{2,})[ \t]+([-+]?[\d.,]+(?:[eE][-+]?\d+)?|nan)[ \t]*\n", re.IGNORECASE
)
_XYZ_COLUMNS = (
    r"x|e|east(ing)?|lon(g|gitude)?",
    r"y|n|north(ing)?|lat(itude)?",
    r"z|elev(ation)?|height|level|bed|depth|altitude",
)
_MIN_LATTICE_OCCUPANCY = 0.02
_MAX_OUTLIER_DISTANCE = 10
"""In multiples of the extent of the central 90 % of the points."""


def open_ascii_grid(path: Path) -> RasterSource:
    """Read the header of an ESRI ASCII grid, and the CRS in its .prj file.

    Parameters
    ----------
    path : pathlib.Path
        A local file.

    Returns
    -------
    RasterSource
    """
    with path.open("rb") as file:
        start = strip_encoding(file.read(2048))
    header, _ = _split_header(start.decode("latin-1").replace("\r", "\n"))
    try:
        row_count, column_count = int(header["nrows"]), int(header["ncols"])
        width, height = (header.get(key) or header["cellsize"] for key in ("dx", "dy"))
        west, south = (
            header[f"{axis}llcorner"]
            if f"{axis}llcorner" in header
            else header[f"{axis}llcenter"] - size / 2
            for axis, size in (("x", width), ("y", height))
        )
        if not min(row_count, column_count, width, height) > 0:
            raise ValueError
    except KeyError, ValueError, OverflowError:
        raise InputError(
            f"{path.name}: the header needs xllcorner, yllcorner, and positive ncols, nrows and"
            " cellsize."
        ) from None

    nodata = next((value for key, value in header.items() if key.startswith("nodata")), np.nan)

    @cache
    def read_values() -> Raster:
        _, body = _split_header(decode_text(read_bytes(path, MAX_ASCII_GRID_BYTES), path.name))
        try:
            values: Raster = np.fromstring(body.replace(",", "."), np.float32, sep=" ")
        except ValueError:
            raise InputError(f"{path.name} has text where a cell's value is expected.") from None
        if values.size != row_count * column_count:
            raise InputError(
                f"{path.name} has {values.size:,} values, but its header declares"
                f" {row_count} × {column_count}.",
                hint="The file may be truncated: export it again.",
            )
        with np.errstate(over="ignore"):
            values[values == np.float32(nodata)] = np.nan
        return values.reshape(row_count, column_count)

    crs, vertical_crs = split_crs(read_projection_file(path))
    transform = Affine(width, 0, west, 0, -height, south + row_count * height)
    source = orient_north_up(
        path.name, transform, (row_count, column_count), crs, lambda *w: read_values()[w].copy()
    )
    return add_vertical_crs(source, vertical_crs)


def _split_header(text: str) -> tuple[dict[str, float], str]:
    """Split an ASCII grid into its header's values and the rest of the text."""
    header, position = {}, 0
    while (line := _HEADER_LINE.match(text, position)) and line[1].lower() != "nan":
        try:
            header[line[1].lower()], position = float(line[2].replace(",", ".")), line.end()
        except ValueError:
            break
    return header, text[position:]


def open_xyz(path: Path) -> RasterSource:
    """Read a table of x, y and z, as a lattice if it is one and by triangulation otherwise.

    Parameters
    ----------
    path : pathlib.Path
        Rows in any order; a .prj file beside it gives the CRS.

    Returns
    -------
    RasterSource
        Each point of a lattice is a cell centre, and missing points are no-data.
    """
    table = read_table(path).require_well_formed()
    columns = _select_columns(table)
    x_unit, _, z_unit = (parse_heading(c.name, c.unit, ("length",)).unit for c in columns)
    crs, vertical_crs = split_crs(read_projection_file(path))
    factor, crs = resolve_coordinate_unit(x_unit, crs, path.name)
    x, y, z = factor * columns[0].values, factor * columns[1].values, columns[2].values
    z = np.where(is_nodata_sentinel(z), np.nan, z)
    _check_points(x, y, z, table)
    width, height = _find_lattice_spacing(x), _find_lattice_spacing(y)
    is_lattice = bool(width and height) and (
        len(x) > _MIN_LATTICE_OCCUPANCY * (np.ptp(x) / width + 1) * (np.ptp(y) / height + 1)
    )
    if not is_lattice:
        width = height = float(np.sqrt(np.ptp(x) * np.ptp(y) / len(x)))
        if min(np.ptp(x), np.ptp(y)) < width:
            raise InputError(f"{path.name}: the {len(x)} points lie along one line.")
    shape = round(np.ptp(y) / height) + 1, round(np.ptp(x) / width) + 1
    transform = Affine(
        width, 0, float(x.min() - width / 2), 0, -height, float(y.max() + height / 2)
    )
    values: Raster  # read once the grid has been checked
    source = orient_north_up(
        path.name, transform, shape, crs, lambda *window: values[window].copy()
    )
    values = (_average_points if is_lattice else _interpolate_points)(x, y, z, source.grid)
    return add_vertical_crs(replace(source, unit=z_unit), vertical_crs)


def _select_columns(table: Table) -> list[Column]:
    """Select x, y and z by their names, and those without a known name by their order."""
    columns = [column.require_valid() for column in table.columns.values() if not column.is_text]
    named = [
        next((c for c in columns if re.fullmatch(rf"(?i)({pattern})([_ ].+)?", c.name)), None)
        for pattern in _XYZ_COLUMNS
    ]
    others = [column for column in columns if all(column is not other for other in named)]
    if None in named and len(columns) != 3:
        raise InputError(
            f"{table.source} has {len(columns)} numeric columns; expected x, y and z.",
            hint="Name the three columns x, y and z.",
        )
    selected = [column or others.pop(0) for column in named]
    for column in selected:
        if column.unreadable:
            row, cell = min(column.unreadable.items())
            raise InputError(f"{table.source}, line {table.lines[row]}: {cell!r} is not a number.")
    return selected


def _check_points(x: Floats, y: Floats, z: Floats, table: Table) -> None:
    """Refuse missing coordinates, too few points, and a stray point that would set the extent."""
    is_located = (np.abs(x) < 1e12) & (np.abs(y) < 1e12)
    if not is_located.all():
        raise InputError(
            f"{table.source}, line {table.lines[is_located.argmin()]}: x or y is not a coordinate."
        )
    if (count := np.count_nonzero(np.isfinite(z))) < 4 or np.ptp(x) == 0 or np.ptp(y) == 0:
        raise InputError(f"{table.source}: the {count} points with a value do not span an area.")
    extent = max(np.ptp(np.quantile(values, [0.05, 0.95])) for values in (x, y))
    distances = np.hypot(x - np.median(x), y - np.median(y))
    if distances[row := distances.argmax()] > _MAX_OUTLIER_DISTANCE * extent:
        raise InputError(
            f"{table.source}, line {table.lines[row]}: the point ({x[row]:.9g}, {y[row]:.9g}) is"
            f" {distances[row]:.6g} from the others, which span about {extent:.6g}.",
            hint="Correct or delete it, or put separate surveys in separate files.",
        )


def _average_points(x: Floats, y: Floats, z: Floats, grid: RasterGrid) -> Raster:
    """Put each point of a lattice in its cell; repeated points are averaged."""
    is_known = np.isfinite(z)
    rows, columns = grid.to_cell_coordinates(x[is_known], y[is_known])
    indices = np.ravel_multi_index((rows.astype(int), columns.astype(int)), grid.shape, "clip")
    sums, counts = (np.bincount(indices, w, grid.cell_count) for w in (z[is_known], None))
    with np.errstate(invalid="ignore"):
        return (sums / counts).astype(np.float32).reshape(grid.shape)


def _find_lattice_spacing(coordinates: Floats) -> float:
    """Find the spacing of which all differences are multiples; 0 if there is none."""
    distinct = np.unique(coordinates)
    steps = np.diff(distinct)
    spacing = float(
        np.ptp(distinct) / np.round(steps / np.median(steps[steps < 1.5 * steps.min()])).sum()
    )
    indices = (distinct - distinct[0]) / spacing
    return spacing if np.abs(indices - np.round(indices)).max() < 0.1 else 0.0


def _interpolate_points(x: Floats, y: Floats, z: Floats, grid: RasterGrid) -> Raster:
    """Interpolate linearly in a Delaunay triangulation, but not across gaps in the survey."""
    from scipy.interpolate import LinearNDInterpolator
    from scipy.spatial import Delaunay

    is_known = np.isfinite(z)
    points = np.column_stack([x - grid.west, y - grid.north])[is_known]
    mesh = Delaunay(points, qhull_options="QJ")
    centres = np.stack(np.meshgrid(grid.x - grid.west, grid.y - grid.north), axis=-1)
    values: Raster = LinearNDInterpolator(mesh, z[is_known])(centres).astype(np.float32)
    corners = points[mesh.simplices]
    longest_edges = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    max_edge = 10 * max(float(np.median(longest_edges)), grid.cell_width)
    values[longest_edges[mesh.find_simplex(centres)] > max_edge] = np.nan
    return values
