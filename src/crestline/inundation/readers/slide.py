"""A slide's thickness, from a raster or an outline, and its path."""

import math
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.sources import merge_tiles, resample_sources
from crestline.inundation.compute.inputs import SlideInputs
from crestline.inundation.compute.locations import create_line
from crestline.inundation.compute.slide_geometry import rasterise_outline
from crestline.inundation.readers.features import read_outline
from crestline.inundation.readers.series import SeriesKind, SeriesRecord, read_series
from crestline.inundation.readers.times import check_overlap
from crestline.inundation.settings import InundationSettings, SeriesSettings, TableFileSettings
from crestline.io.terrain.context import ReadContext
from crestline.io.terrain.rasters import align_crs, check_range, convert_source, open_sources
from crestline.io.terrain.settings import RasterSettings
from crestline.shallow_water.slides.definitions import DEFAULT_DENSITY
from crestline.shallow_water.time_series import LinearSeries

MAX_SLIDE_THICKNESS = 2000.0
MAX_SLIDE_SPEED = 200.0
_DISPLACEMENTS = tuple(
    SeriesKind(rf"^(d|delta.?|displacement.?)?{axis}(\b|_)", ("length",), f"{axis}_m")
    for axis in "xy"
)


def read_slide(
    settings: InundationSettings, context: ReadContext, grid: RasterGrid
) -> SlideInputs | None:
    """Read the files of [slide].

    Parameters
    ----------
    settings : InundationSettings
        The case.
    context : ReadContext
        Resolves paths, and collects notes.
    grid : RasterGrid
        The computational grid.

    Returns
    -------
    SlideInputs or None
        None if the case has no slide.
    """
    if (slide := settings.slide) is None:
        return None
    if slide.thickness_file:
        thickness = _read_thickness(slide.thickness_file, context, grid)
    else:
        if slide.outline_file:
            outline = read_outline(slide.outline_file, context, grid)
        else:
            outline = _create_outline(slide.outline or [], grid, context.location)
        if not shapely.box(*grid.bounds).buffer(grid.cell_width / 2).contains(outline):
            context.add_note(
                "The slide's outline extends beyond the grid. Its whole volume is on the grid."
            )
        thickness = rasterise_outline(outline, grid, is_uniform=slide.shape == "uniform")
    displacements = None
    if slide.path_file:
        displacements = _read_path(slide.path_file, context, settings.duration)
    if slide.density is None:
        context.add_note(
            f"slide.density is not set, so its mass and impulse product assume {DEFAULT_DENSITY:g}"
            " kg/m³."
        )
    return SlideInputs(thickness, displacements)


def _create_outline(points: list[list[float]], grid: RasterGrid, location: str) -> BaseGeometry:
    """Create the polygon of `slide.outline`."""
    label = f"{location}, slide.outline"
    polygon = shapely.Polygon(create_line(points, grid, label).coords)
    if not polygon.is_valid:
        raise InputError(
            f"{label} is not a valid polygon: {shapely.is_valid_reason(polygon)}.",
            hint="List its corners in order round the slide.",
        )
    return polygon


def _read_thickness(settings: RasterSettings, context: ReadContext, grid: RasterGrid) -> Raster:
    """Resample a thickness raster [m], with no-data as 0, and keep its volume."""
    key = "slide.thickness_file"
    sources = [
        convert_source(align_crs(source, grid), "m")
        for source in open_sources(settings, context, key)
    ]
    sources = [source.map_values(np.nan_to_num) for source in merge_tiles(sources)]
    thickness = np.nan_to_num(resample_sources(sources, grid), copy=False)
    hint = "Give the thickness of the slide, not its elevation or a loss of elevation."
    check_range(thickness, -0.001, MAX_SLIDE_THICKNESS, f"{context.location}: {key}, in m,", hint)
    np.maximum(thickness, 0, out=thickness)
    if not thickness.any():
        raise InputError(
            f"{format_list(source.name for source in sources)} has no thickness on the terrain. It"
            f" has {sources[0].grid.describe_extent()}, and the terrain has"
            f" {grid.describe_extent()}.",
            hint="Check the CRS of both files.",
        )
    source = sources[0]
    reaches_edge = thickness[[0, -1]].any() or thickness[:, [0, -1]].any()
    extent = shapely.box(*grid.bounds).buffer(grid.cell_width / 2)
    if reaches_edge and not all(
        extent.contains(shapely.box(*tile.grid.transform_bounds(grid))) for tile in sources
    ):
        context.add_note(
            f"{key} extends beyond the grid, and the slide reaches the grid's edge. The part on the"
            f" grid has {thickness.sum(dtype=float) * grid.cell_area:,.0f} m³; the rest is left"
            " out."
        )
    if len(sources) == 1 and source.grid.find_offset(grid) is None and not reaches_edge:
        # Resampling spreads the raster's edge over each cell that it covers only in part.
        rows, columns = np.nonzero(thickness)
        window = grid.select_window(
            slice(rows.min() - 1, rows.max() + 2), slice(columns.min() - 1, columns.max() + 2)
        )
        values = source.read_window(*source.grid.find_window(window.transform_bounds(source.grid)))
        volume = values.sum(dtype=float) * source.grid.cell_area
        if volume > 0:
            thickness *= volume / (thickness.sum(dtype=float) * grid.cell_area)
    return thickness


def _read_path(
    settings: TableFileSettings, context: ReadContext, duration: float
) -> tuple[LinearSeries, LinearSeries]:
    """Read the eastward and the northward displacement [m] against time [s]."""
    table = SeriesSettings(
        file=settings.file, sheet=settings.sheet, decimal=settings.decimal, unit=settings.unit
    )
    records = []
    for kind in _DISPLACEMENTS:
        record = read_series(table, context, "slide.path_file", kind, duration, requires_name=True)
        check_overlap(record.times, duration, record.location)
        values = context.convert_to_si(record.values, record.unit, "m", record.location)
        speeds = np.abs(np.diff(values) / np.diff(record.times))
        if speeds.max(initial=0) > MAX_SLIDE_SPEED:
            raise InputError(
                f"{record.location}, line {record.lines[speeds.argmax() + 1]}: the slide moves at"
                f" {speeds.max():.4g} m/s; the limit is {MAX_SLIDE_SPEED:g} m/s.",
                hint="Check the units of the time and the displacement.",
            )
        records.append(replace(record, values=values))
    if _starts_in_motion(records):
        context.add_note(
            f"slide.path_file starts at {records[0].times[0]:g} s. A displacement of 0 at 0 s was"
            " added before it."
        )
        x, y = (LinearSeries([0, *record.times], [0, *record.values]) for record in records)
        return x, y
    for record in records:
        if record.values[0]:
            context.add_note(
                f"{record.location} starts at {record.values[0]:.9g} m, which was subtracted from"
                " it."
            )
    x, y = (LinearSeries(record.times, record.values - record.values[0]) for record in records)
    return x, y


def _starts_in_motion(records: list[SeriesRecord]) -> bool:
    """Check whether the first row is a displacement since t = 0, as opposed to a position.

    It is if the slide can cover it at twice the highest speed in the table, so that a slide that
    only decelerates qualifies too.
    """
    start_time = float(records[0].times[0])
    if len(records[0].times) == 1:
        return start_time > 0
    distance = math.hypot(*(record.values[0] for record in records))
    max_speed = math.hypot(
        *(
            np.abs(np.diff(record.values) / np.diff(record.times)).max(initial=0)
            for record in records
        )
    )
    return 0 < distance <= 2 * max_speed * start_time
