"""Reader of assets from a table of names and coordinates."""

import re
from pathlib import Path

import numpy as np
import shapely

from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.geospatial.crs import WGS84, transform_points
from crestline.geospatial.features import VectorFeature
from crestline.geospatial.grid import RasterGrid
from crestline.io.tables import read_table
from crestline.io.terrain.context import ReadContext
from crestline.port.settings import AssetFileSettings
from crestline.tables import Column, Table
from crestline.tables.numbers import is_number
from crestline.tables.table import NOTE_REASON

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")
_GRID_HEADINGS = (r"x|e|east(ings?)?", r"y|n|north(ings?)?")
_DEGREE_HEADINGS = (r"lon(g|gitude)?|lng", r"lat(itude)?")


def read_asset_table(
    path: Path, settings: AssetFileSettings, grid: RasterGrid, context: ReadContext
) -> list[VectorFeature]:
    """Read one point from each row.

    Parameters
    ----------
    path : Path
        Table with x and y in the grid's coordinates, or else longitude and latitude in WGS 84.
    settings : AssetFileSettings
        The name's column, the sheet and the decimal mark.
    grid : RasterGrid
        Grid of the terrain.
    context : ReadContext
        Collects a note for each skipped row.

    Returns
    -------
    list[VectorFeature]
        Points in the grid's coordinates; empty for a row without coordinates.

    Raises
    ------
    InputError
        If a column is missing or ambiguous, or a coordinate is not a number.
    """
    key = settings.name_attribute
    table = read_table(path, sheet=settings.layer, decimal=settings.decimal, expected=[key])
    names = table.require_well_formed().columns[table.find_heading(key)].to_labels().values
    if columns := _find_coordinate_columns(table, _GRID_HEADINGS):
        x, y = (column.values for column in columns)
    elif columns := _find_coordinate_columns(table, _DEGREE_HEADINGS):
        if grid.crs is None:
            raise InputError(
                f"{table.source} is in longitude and latitude, but the terrain has no CRS.",
                hint="Set crs in [flood_map].",
            )
        x, y = transform_points(columns[0].values, columns[1].values, WGS84, grid.crs)
    else:
        raise InputError(
            f"{table.source} has no pair of coordinates among {format_list(table.columns)}.",
            hint="Name the columns x and y, easting and northing, or longitude and latitude.",
        )
    points = np.where(
        np.isfinite(x + y), shapely.points(grid.wrap_longitude(x), y), shapely.Point()
    )
    rows = list(zip(table.lines, points, names, strict=True))
    # The table reader takes a row with only a name for a note. Below the data, it may be one.
    for row in table.skipped_rows:
        text = table.skipped_text.get(row.line, "").strip(",; \t")
        if row.reason == NOTE_REASON and row.line < table.lines.max():
            rows.append((row.line, shapely.Point(), text))
        elif text:
            context.add_note(f"{table.source}, line {row.line} is not an asset: {text[:100]!r}.")
    return [
        VectorFeature(f"{table.source}, line {line}", point, {key: name})
        for line, point, name in sorted(rows, key=lambda row: row[0])
    ]


def _find_coordinate_columns(table: Table, patterns: tuple[str, str]) -> list[Column] | None:
    """Find the numeric column that each of `patterns` names; None unless each has exactly one."""
    matches = [
        [c for c in table.columns.values() if re.fullmatch(rf"(?i)({pattern})([_ ].+)?", c.name)]
        for pattern in patterns
    ]
    if any(len(columns) != 1 for columns in matches):
        return None
    for (column,) in matches:
        unreadable = column.require_valid().unreadable
        if column.is_text:
            cells = list(enumerate(column.values))
            unreadable = {row: c for row, c in cells if c and not is_number(c)} or dict(cells)
        if unreadable:
            row, cell = min(unreadable.items())
            raise InputError(
                f"{table.source}, line {table.lines[row]}, column {column.name!r}: {cell!r} is not"
                " a number.",
                hint="Give coordinates as plain numbers, such as -0.6131.",
            )
    return [column for (column,) in matches]
