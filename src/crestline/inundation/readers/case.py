"""Read a whole case."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from crestline.core.timestamps import to_datetime
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.inundation.compute.inputs import CaseInputs, InitialFields
from crestline.inundation.readers.features import read_buildings, read_crest_lines, read_manning
from crestline.inundation.readers.hydrographs import read_discharges, read_levels
from crestline.inundation.readers.marks import read_marks
from crestline.inundation.readers.rain import read_infiltration, read_rain
from crestline.inundation.readers.slide import read_slide
from crestline.inundation.readers.uncertain_case import UncertainCase, read_uncertain_case
from crestline.inundation.settings import (
    SIDES,
    InflowSettings,
    InitialSettings,
    InundationSettings,
    Side,
)
from crestline.io.geospatial_files import list_sidecars
from crestline.io.output_manifest import compute_digest
from crestline.io.terrain.bed import (
    ELEVATION_RANGE,
    TerrainSources,
    open_terrain,
    read_bed,
    read_highest_ground,
)
from crestline.io.terrain.checks import check_grid_geometry
from crestline.io.terrain.context import ReadContext
from crestline.io.terrain.rasters import check_range, read_field
from crestline.io.terrain.settings import RasterSettings
from crestline.io.timestamps import parse_time_option
from crestline.io.toml import SettingsSource
from crestline.shallow_water.time_series import LinearSeries


@dataclass(frozen=True)
class OpenCase:
    """A case whose settings and terrain headers have been read, which fixes its size."""

    settings: InundationSettings
    context: ReadContext
    terrain: TerrainSources
    source: UncertainCase


def open_case(
    case: SettingsSource | UncertainCase, values: Mapping[str, float] | None = None
) -> OpenCase:
    """Read a case's settings and its terrain's headers.

    Parameters
    ----------
    case : SettingsSource or UncertainCase
        A TOML file or its tables, or the `source` of a case that is already open.
    values : Mapping[str, float], optional
        For its distributions, by dotted path. By default, their central values.

    Returns
    -------
    OpenCase
    """
    if not isinstance(case, UncertainCase):
        case = read_uncertain_case(case)
    settings, location = case.build_settings(values or {}), case.location
    start = parse_time_option(settings.start, f"{location}: start")
    context = ReadContext(location, case.directory, None if start is None else to_datetime(start))
    return OpenCase(settings, context, open_terrain(settings.terrain, context), case)


def read_inputs(case: OpenCase, grid: RasterGrid) -> CaseInputs:
    """Read all the data of a case.

    Parameters
    ----------
    case : OpenCase
        From `open_case`.
    grid : RasterGrid
        The terrain's grid, or a refinement of it.

    Returns
    -------
    CaseInputs
    """
    settings, context, terrain = case.settings, case.context, case.terrain
    check_grid_geometry(grid)
    bed = read_bed(terrain, grid)
    crest_lines = [
        line
        for key, tables, names in (
            ("levee", settings.levee, [None] * len(settings.levee)),
            ("dam", settings.dam, settings.dam_names),
        )
        for number, (table, name) in enumerate(zip(tables, names, strict=True), start=1)
        for line in read_crest_lines(
            table, context, f"{key} {number}", grid, partial(read_highest_ground, terrain), name
        )
    ]
    boundary_series = _read_boundary_series(case)
    inflow_series = [
        LinearSeries.from_constant(inflow.discharge)
        if inflow.discharge is not None
        else read_discharges(
            inflow, context, "inflow.file", settings.duration, _measure_inflow_width(inflow, grid)
        )
        for inflow in settings.inflow
    ]
    rain = None
    if settings.rain:
        rain = read_rain(settings.rain, context, grid, bed, settings.duration)
    observed_levels = {
        gauge.name: read_levels(
            gauge.observed,
            context,
            "gauge.observed",
            settings.duration,
            terrain.vertical_datum,
            allows_gaps=True,
        )
        for gauge in settings.gauge
        if gauge.observed
    }
    infiltration, marks = settings.infiltration, settings.observations.marks
    return CaseInputs(
        location=context.location,
        settings=settings,
        grid=grid,
        bed=bed,
        vertical_datum=terrain.vertical_datum,
        manning=read_manning(settings, context, grid, bed),
        buildings=read_buildings(settings.buildings, context, grid) if settings.buildings else [],
        crest_lines=crest_lines,
        slide=read_slide(settings, context, grid),
        initial=_read_initial_fields(settings.initial, context, grid),
        boundary_series=boundary_series,
        inflow_series=inflow_series,
        rain=rain,
        infiltration=read_infiltration(infiltration, context, grid) if infiltration else None,
        marks=read_marks(marks, context, grid) if marks else None,
        observed_levels=observed_levels,
        start=context.start,
        notes=tuple(context.notes),
    )


def _measure_inflow_width(inflow: InflowSettings, grid: RasterGrid) -> float | None:
    """Return the inflow's `width`, or else the length of its line [m]."""
    if inflow.width or not inflow.line:
        return inflow.width
    steps = np.diff(inflow.line, axis=0) * grid.metres_per_unit
    return float(np.linalg.norm(steps, axis=1).sum())


def compute_case_digest(case: OpenCase) -> str:
    """Hash the settings, the input files, and any arrays or tables given in their place.

    Parameters
    ----------
    case : OpenCase
        After `read_inputs`, which records the files.

    Returns
    -------
    str
        SHA-256, in hexadecimal.
    """

    def describe_object(value: Any) -> object:
        import joblib

        return joblib.hash(value.compute() if hasattr(value, "compute") else value)

    settings = case.settings.model_dump(exclude_unset=True, exclude={"ensemble"})
    paths = [file for path in case.context.paths for file in (path, *list_sidecars(path))]
    files = [compute_digest(path.resolve()) for path in dict.fromkeys(paths)]
    document = json.dumps([settings, files], sort_keys=True, default=describe_object)
    return hashlib.sha256(document.encode()).hexdigest()


def _read_boundary_series(case: OpenCase) -> dict[Side, LinearSeries]:
    """Read the level [m] or discharge [m³/s] of each forced side."""
    series, duration = {}, case.settings.duration
    for side in SIDES:
        boundary, key = case.settings.boundaries.get_side(side), f"boundaries.{side}"
        if boundary.level is not None:
            series[side] = LinearSeries.from_constant(boundary.level + boundary.offset)
        elif boundary.discharge is not None:
            series[side] = LinearSeries.from_constant(boundary.discharge)
        elif boundary.kind == "inflow":
            series[side] = read_discharges(boundary, case.context, key, duration, boundary.width)
        elif boundary.file is not None:
            datum = case.terrain.vertical_datum
            series[side] = read_levels(boundary, case.context, key, duration, datum)
    return series


def _read_initial_fields(
    settings: InitialSettings, context: ReadContext, grid: RasterGrid
) -> InitialFields:
    """Read the initial rasters. No-data is dry in a level, and zero in the others."""

    def read_raster(
        file: RasterSettings | None, key: str, unit: str, low: float, high: float, fill: float = 0
    ) -> Raster | None:
        if file is None:
            return None
        values = read_field(file, context, f"initial.{key}", grid, unit)
        check_range(values, low, high, f"{context.location}: initial.{key}, in {unit},")
        return np.nan_to_num(values, copy=False, nan=fill)

    level = read_raster(settings.level_file, "level_file", "m", *ELEVATION_RANGE, fill=np.nan)
    # A level minus a bed may round to just below zero.
    depth = read_raster(settings.depth_file, "depth_file", "m", -0.001, -ELEVATION_RANGE[0])
    if depth is not None:
        np.maximum(depth, 0, out=depth)
    velocity_x = read_raster(settings.velocity_x_file, "velocity_x_file", "m/s", -200, 200)
    velocity_y = read_raster(settings.velocity_y_file, "velocity_y_file", "m/s", -200, 200)
    return InitialFields(
        level=settings.level if level is None else level,
        depth=settings.depth if depth is None else depth,
        uplift=read_raster(settings.uplift_file, "uplift_file", "m", -500, 500),
        velocity_x=(settings.velocity_x or 0.0) if velocity_x is None else velocity_x,
        velocity_y=(settings.velocity_y or 0.0) if velocity_y is None else velocity_y,
    )
