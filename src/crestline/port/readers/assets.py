"""Reader of a flood map's named assets, from the settings and from a file."""

import re

import shapely
from shapely.geometry.base import BaseGeometry

from crestline.core.errors import InputError
from crestline.core.text import format_cell_label, normalise_text
from crestline.geospatial.grid import RasterGrid
from crestline.io.terrain.context import ReadContext
from crestline.io.vectors import read_features
from crestline.port.readers.asset_table import TABLE_SUFFIXES, read_asset_table
from crestline.port.settings import MAX_ASSETS, FloodMapSettings

_MAX_NAME_LENGTH = 100
_CONTROL_CHARACTERS = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
"""Includes the bidirectional overrides, which would reverse the digits that follow a name."""


def read_assets(
    table: FloodMapSettings, grid: RasterGrid, context: ReadContext
) -> dict[str, BaseGeometry]:
    """Read the assets, including those that lie outside the terrain.

    Parameters
    ----------
    table : FloodMapSettings
        The table [flood_map].
    grid : RasterGrid
        Grid of the terrain.
    context : ReadContext
        Resolves paths.

    Returns
    -------
    dict[str, BaseGeometry]
        Geometry in the grid's coordinates, by name. Features with one name form one asset.

    Raises
    ------
    InputError
        If a feature has no name, there are over `MAX_ASSETS`, or none lies on the terrain.
    """
    parts: dict[str, list[BaseGeometry]] = {}
    for name, (x, y) in table.assets.items():
        point = shapely.Point(float(grid.wrap_longitude(x)), y)
        parts.setdefault(_clean_name(name) or ascii(name), []).append(point)
    if source := table.asset_file:
        path = context.resolve_path(source.file, "flood_map.asset_file")
        if path.suffix.lower() in TABLE_SUFFIXES:
            features = read_asset_table(path, source, grid, context)
        else:
            features = read_features(path, grid, source.layer, keep_all=True)
        for feature in features:
            label = format_cell_label(feature.get_attribute(source.name_attribute))
            if not (name := _clean_name(label or "")):
                raise InputError(
                    f"{feature.location} has no attribute {source.name_attribute!r}.",
                    hint='Name each asset, or set asset_file = { file = "...", name_attribute ='
                    ' "..." }.',
                )
            parts.setdefault(name, []).append(feature.geometry)
    if len(parts) > MAX_ASSETS:
        raise InputError(
            f"{context.location}: [flood_map] has {len(parts):,} assets; the limit is"
            f" {MAX_ASSETS}.",
            hint="Give neighbouring features one name, which makes them one asset.",
        )
    assets = {name: shapely.union_all(geometries) for name, geometries in parts.items()}
    if assets and not shapely.intersects(list(assets.values()), shapely.box(*grid.bounds)).any():
        raise InputError(
            f"{context.location}: no asset of [flood_map] lies on the terrain, which has"
            f" {grid.describe_extent()}.",
            hint="Use the terrain's coordinates, as [x, y], and check the CRS of each file.",
        )
    return assets


def _clean_name(name: str) -> str:
    """Reduce a name to one printable line of at most `_MAX_NAME_LENGTH` characters."""
    return normalise_text(_CONTROL_CHARACTERS.sub(" ", name))[:_MAX_NAME_LENGTH]
