"""Roughness, buildings and crest lines from vector files."""

from collections.abc import Callable
from pathlib import PurePath

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.geospatial.crs import has_feet
from crestline.geospatial.features import VectorFeature, find_cells_inside, trace_line
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.inundation.compute.inputs import Building, CrestLine
from crestline.inundation.compute.locations import create_line
from crestline.inundation.settings import (
    BuildingSettings,
    DamSettings,
    InundationSettings,
    LeveeSettings,
    OutlineSettings,
    VectorSettings,
)
from crestline.io.terrain.context import ReadContext, convert_values
from crestline.io.terrain.rasters import check_range, read_field
from crestline.io.terrain.settings import MAX_MANNING, ManningSettings
from crestline.io.vectors import VECTOR_SUFFIXES, read_features
from crestline.tables import parse_heading, parse_number

DEFAULT_MANNING = 0.03
DEFAULT_BUILDING_HEIGHT = 10.0
_MANNING_ATTRIBUTES = ("manning", "manning_n", "mannings_n", "n")
_CREST_ATTRIBUTES = ("crest_level", "crest_leve", "crest", "elevation", "level", "z")
"""A shapefile cuts names at ten characters."""
_MANNING_HINT = "Give Manning's n, not a Strickler coefficient or a land-cover code."
_GEOMETRY_NAMES = {0: "a point", 1: "a line", 2: "a polygon"}


def _read_layer(
    settings: VectorSettings | ManningSettings,
    context: ReadContext,
    key: str,
    grid: RasterGrid,
    dimensions: tuple[int, ...],
) -> list[VectorFeature]:
    """Read the features on the grid, which must be points (0), lines (1) or polygons (2)."""
    features = read_features(context.resolve_path(settings.file, key), grid, settings.layer)
    features = [feature for feature in features if not feature.geometry.is_empty]
    for feature in features:
        if shapely.get_dimensions(feature.geometry) not in dimensions:
            expected = " or ".join(_GEOMETRY_NAMES[dimension] for dimension in dimensions)
            raise InputError(
                f"{feature.location} is a {feature.geometry.geom_type}; {key} needs {expected}."
            )
    if settings.attribute:
        _require_attribute(features, settings.attribute, settings.file)
    return features


def _require_attribute(features: list[VectorFeature], name: str, file: str) -> None:
    """Raise InputError unless some feature has a value for the attribute."""
    if all(feature.get_attribute(name) is None for feature in features):
        known = list(dict.fromkeys(key for feature in features for key in feature.attributes))
        raise InputError(
            f"{file} has no attribute {name!r} with values.",
            hint=f"Its attributes are {format_list(known)}." if known else "",
        )


def _read_number(
    feature: VectorFeature, names: tuple[str, ...], length_unit: str | None = None
) -> float | None:
    """Read the first of the attributes that has a value; a length is converted to metres."""
    value = feature.get_attribute(*names)
    if value is None:
        return None
    unit = length_unit and (parse_heading(names[0], None, ("length",)).unit or length_unit)
    if isinstance(value, str) and (number := parse_number(value.strip())):
        value, unit = (value if number.has_ambiguous_comma else number.value), number.unit or unit
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 9999:
        raise InputError(
            f"{feature.location}: {names[0]} = {value!r} is not a valid number.",
            hint="Use a decimal point, and leave an unknown value blank.",
        )
    return float(convert_values(value, unit, "m", feature.location) if unit else value)


def read_manning(
    settings: InundationSettings, context: ReadContext, grid: RasterGrid, bed: Raster
) -> Raster | float:
    """Read Manning's n: the terrain's, with the roughness zones over it in order.

    Parameters
    ----------
    settings : InundationSettings
        The case.
    context : ReadContext
        Resolves paths, and collects notes.
    grid : RasterGrid
        The computational grid.
    bed : ndarray
        Every cell with terrain needs a value.

    Returns
    -------
    ndarray or float
        In s/m^(1/3).
    """
    base = settings.terrain.manning or ManningSettings(default=DEFAULT_MANNING)
    if settings.terrain.manning is None:
        context.add_note(f"terrain.manning is not set, so n = {DEFAULT_MANNING} was used.")
    if base.file is None and base.default is not None and not settings.roughness:
        return base.default
    is_vector = isinstance(base.file, str) and PurePath(base.file).suffix.lower() in VECTOR_SUFFIXES
    if base.file is None or is_vector:
        manning = np.full(grid.shape, np.nan, np.float32)
    else:
        manning = read_field(base, context, "terrain.manning", grid, None)
        check_range(manning, 0, MAX_MANNING, f"{context.location}: terrain.manning", _MANNING_HINT)
    zones: list[tuple[VectorSettings | ManningSettings, float | None, str]] = []
    if is_vector:
        zones.append((base, None, "terrain.manning"))
    zones += [(zone, zone.manning, "roughness") for zone in settings.roughness]
    for zone, constant, key in zones:
        names = (zone.attribute,) if zone.attribute else _MANNING_ATTRIBUTES
        for feature in _read_layer(zone, context, key, grid, (2,)):
            value = _read_number(feature, names) if constant is None else constant
            if value is None:
                raise InputError(
                    f"{feature.location} has no value for {names[0]!r}.",
                    hint="Name the attribute with attribute, or set manning in [[roughness]].",
                )
            if not 0 <= value <= MAX_MANNING:
                raise InputError(
                    f"{feature.location}: {names[0]} must be from 0 to {MAX_MANNING:g}, got"
                    f" {value:g}.",
                    hint=_MANNING_HINT,
                )
            manning[find_cells_inside(feature.geometry, grid)] = value
    is_missing = np.isnan(manning)
    if base.default is None and (count := np.count_nonzero(is_missing & ~np.isnan(bed))):
        raise InputError(
            f"{context.location}: terrain.manning gives no value for {count:,} cells.",
            hint='Add a value for them, as in manning = { file = "...", default = 0.03 }.',
        )
    manning[is_missing] = base.default or 0.0
    return manning


def read_buildings(
    settings: BuildingSettings, context: ReadContext, grid: RasterGrid
) -> list[Building]:
    """Read the footprints and address points that lie on the grid.

    Parameters
    ----------
    settings : BuildingSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.
    grid : RasterGrid
        The computational grid.

    Returns
    -------
    list[Building]
    """
    features = _read_layer(settings, context, "buildings", grid, (0, 2))
    if settings.name_attribute:
        _require_attribute(features, settings.name_attribute, settings.file)
    buildings = []
    for feature in features:
        height = settings.height
        if settings.attribute or height is None:
            feature_height = _read_number(feature, (settings.attribute or "height",), settings.unit)
            height = height if feature_height is None else feature_height
        if height is None:
            height = DEFAULT_BUILDING_HEIGHT
            if feature.geometry.area > 0:
                context.add_note(f"Buildings without a height were raised by {height:g} m.")
        if height < 0:
            raise InputError(f"{feature.location}: height must be >= 0, got {height:g}.")
        name = feature.get_attribute(settings.name_attribute or "name", "id")
        label = feature.location.rpartition(", ")[2] if name is None else str(name)
        buildings.append(Building(label, feature.geometry, height))
    return buildings


def read_crest_lines(
    settings: LeveeSettings,
    context: ReadContext,
    key: str,
    grid: RasterGrid,
    read_highest_ground: Callable[[RasterGrid], Raster],
    dam_name: str | None,
) -> list[CrestLine]:
    """Read the lines of one [[levee]] or [[dam]] table.

    The crest level is the first that exists of: `crest_level`, the feature's attribute, the line's
    third coordinate, and the highest point of the original terrain in each cell.

    Parameters
    ----------
    settings : LeveeSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.
    key : str
        The table's name, for messages.
    grid : RasterGrid
        The computational grid.
    read_highest_ground : callable
        Returns the highest point of the terrain [m] in each cell of a window of `grid`.
    dam_name : str or None
        None for a levee.

    Returns
    -------
    list of CrestLine
    """
    location = f"{context.location}, {key}"
    if settings.line:
        features = [VectorFeature(location, create_line(settings.line, grid, location))]
    else:
        features = _read_layer(settings, context, key, grid, (1,))
    names = (settings.attribute,) if settings.attribute else _CREST_ATTRIBUTES
    crest_lines = []
    for feature in features:
        (rows, columns), z = trace_line(feature.geometry, grid)
        if not len(rows):
            continue
        level = settings.crest_level
        has_z = np.isfinite(z).all() and z.any()  # many programs save a 2-D line with z = 0
        if level is None and feature.get_attribute(*names) is not None:
            level = _read_number(feature, names, _resolve_level_unit(settings, feature, grid))
            if level == 0 and has_z and not settings.attribute:  # as CAD programs save a 3-D line
                level = None
        if level is not None:
            levels = np.full(len(rows), level)
        elif has_z:
            unit = _resolve_level_unit(settings, feature, grid)
            levels = convert_values(z, unit, "m", feature.location)
        else:
            window = slice(rows.min(), rows.max() + 1), slice(columns.min(), columns.max() + 1)
            ground = read_highest_ground(grid.select_window(*window))
            levels = np.nan_to_num(ground[rows - rows.min(), columns - columns.min()], nan=-np.inf)
            context.add_note(f"{location} has no crest level, so the terrain's crest was kept.")
        failure_time = settings.failure_time if isinstance(settings, DamSettings) else None
        crest_lines.append(
            CrestLine(
                feature.location, feature.geometry, rows, columns, levels, dam_name, failure_time
            )
        )
    return crest_lines


def read_outline(settings: OutlineSettings, context: ReadContext, grid: RasterGrid) -> BaseGeometry:
    """Read a slide's outline.

    Parameters
    ----------
    settings : OutlineSettings
        The vector file.
    context : ReadContext
        Resolves paths, and collects notes.
    grid : RasterGrid
        The computational grid.

    Returns
    -------
    shapely geometry
        The union of the file's polygons, in the grid's coordinates.
    """
    layer = VectorSettings(file=settings.file, layer=settings.layer)
    features = _read_layer(layer, context, "slide.outline_file", grid, (2,))
    if len(features) > 1:
        context.add_note(f"{settings.file}: its {len(features)} polygons were read as one slide.")
    return shapely.union_all([feature.geometry for feature in features])


def _resolve_level_unit(settings: LeveeSettings, feature: VectorFeature, grid: RasterGrid) -> str:
    """Return the unit of a file's crest levels, which must be stated if a CRS is in feet."""
    if unit := settings.unit or parse_heading(settings.attribute or "", None, ("length",)).unit:
        return unit
    if feature.vertical_crs is not None:
        return "ft" if has_feet(feature.vertical_crs) else "m"
    if has_feet(grid.crs) or has_feet(feature.source_crs):
        raise InputError(
            f"{feature.location}: its or the terrain's coordinates are in feet, so the unit of the"
            " crest levels is ambiguous.",
            hint='Add unit = "ft" or unit = "m" beside the file\'s name.',
        )
    return "m"
