"""Boundary conditions and inflows, checked against the terrain and the initial water."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely

from crestline.core.constants import GRAVITY
from crestline.core.errors import InputError
from crestline.geospatial.features import Cells, find_cells_inside, trace_line
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.initial_state import EDGES, NORMAL_AXES
from crestline.inundation.compute.inputs import CaseInputs
from crestline.inundation.compute.locations import (
    create_line,
    create_metric_grid,
    find_nodata_border,
    locate_point,
    project_to_metres,
)
from crestline.inundation.compute.waves import (
    MIN_TIDE_CROSSING_TIMES,
    WaveScale,
    is_incident_wave,
    measure_boundary_wave,
)
from crestline.inundation.settings import SIDES, Side
from crestline.shallow_water.boundary_conditions import (
    InflowBoundary,
    LevelBoundary,
    OpenBoundary,
    WallBoundary,
)
from crestline.shallow_water.sources import Inflow
from crestline.shallow_water.time_series import LinearSeries, estimate_period

POSITIVE_DOWN_HINT = 'If the terrain holds depths, set positive = "down" in [terrain].'


@dataclass(frozen=True)
class SideCondition:
    """A side's boundary condition, its description and warning, and the wave that it sends."""

    condition: WallBoundary | OpenBoundary | LevelBoundary | InflowBoundary
    description: str
    wave: WaveScale | None = None
    warning: str | None = None


def create_side_condition(
    side: Side, inputs: CaseInputs, bed: Raster, depth: Raster
) -> SideCondition:
    """Create the boundary condition of one side.

    Parameters
    ----------
    side : "west", "east", "south" or "north"
        The side of the grid.
    inputs : CaseInputs
        The case's data.
    bed, depth : ndarray
        At t = 0 [m].

    Returns
    -------
    SideCondition
    """
    kind = inputs.settings.boundaries.get_side(side).kind
    if kind == "wall":
        return SideCondition(WallBoundary(), "wall")
    if kind == "open":
        return SideCondition(OpenBoundary(), "open")
    location = f"{inputs.location}, boundaries.{side}"
    if np.isnan(bed[EDGES[side]]).all():
        raise InputError(
            f"{location}: the terrain has only no-data cells along that side.",
            hint="Crop the terrain with bounds in [terrain], so that it reaches the side.",
        )
    if kind == "inflow":
        return _create_inflow_condition(side, inputs, bed, location)
    return _create_level_condition(side, inputs, bed, depth, location)


def _create_inflow_condition(
    side: Side, inputs: CaseInputs, bed: Raster, location: str
) -> SideCondition:
    """Create an inflow over the side's cells within its range of x or y."""
    grid, limits = inputs.grid, inputs.settings.boundaries.get_side(side).range
    edge_bed = bed[EDGES[side]]
    is_used = ~np.isnan(edge_bed)
    if side in ("west", "east"):
        centres, size, is_used = grid.y[::-1], grid.cell_height, is_used[::-1]
    else:
        centres, size = grid.x, grid.cell_width
        limits = limits and grid.wrap_longitude(limits).tolist()
    if limits:
        is_used &= np.abs(centres - np.mean(limits)) <= max(np.ptp(limits), size) / 2
    indices = np.flatnonzero(is_used)
    if not len(indices):
        raise InputError(
            f"{location}: range = {limits} includes no cell with terrain on that side."
        )
    condition = InflowBoundary(inputs.boundary_series[side], int(indices[0]), int(indices[-1]) + 1)
    return SideCondition(condition, "inflow")


def _create_level_condition(
    side: Side, inputs: CaseInputs, bed: Raster, depth: Raster, location: str
) -> SideCondition:
    """Create an incident wave or a total level, whichever the kind or the record calls for."""
    settings, series = inputs.settings.boundaries.get_side(side), inputs.boundary_series[side]
    edge_bed, edge_depth = bed[EDGES[side]], depth[EDGES[side]]
    if series.values.max() <= np.nanmin(edge_bed):
        raise InputError(
            f"{location}: the level, at most {series.values.max():.4g} m, never rises above the"
            f" terrain on that side, which is at {np.nanmin(edge_bed):.4g} m or more.",
            hint=f"If the level is on another datum, add offset. {POSITIVE_DOWN_HINT}",
        )
    is_wet = edge_depth > 0
    if not is_wet.any():
        if settings.kind == "wave":
            raise InputError(
                f"{location}: a wave needs water on that side, which starts dry.",
                hint="Set level in [initial].",
            )
        return _create_stage(series, side, inputs)
    mean_depth = float(edge_depth[is_wet].mean())
    still_level = float(np.median((edge_bed + edge_depth)[is_wet]))
    first_level, height = float(series.interpolate(0.0)), float(np.ptp(series.values))
    if height > 0 and abs(first_level - still_level) > 2 * height:
        raise InputError(
            f"{location}: the record starts at {first_level:.4g} m and varies by {height:.3g} m,"
            f" but the initial level on that side is {still_level:.4g} m.",
            hint="If the record is on another datum, or relative to still water, add offset.",
        )
    axis = NORMAL_AXES[side]
    length = np.count_nonzero(depth.any(axis=axis)) * inputs.grid.cell_size_m[axis]
    basin_depth = depth.sum(dtype=float) / np.count_nonzero(depth)
    crossing_time = length / math.sqrt(GRAVITY * basin_depth)
    is_incident = settings.kind == "wave" or (
        settings.kind == "level" and is_incident_wave(series, crossing_time)
    )
    wave = measure_boundary_wave(series, mean_depth, f"the {side} side") if height else None
    if not is_incident:
        stage, period = _create_stage(series, side, inputs, wave), estimate_period(series)
        if period >= MIN_TIDE_CROSSING_TIMES * crossing_time:
            return stage
        warning = (
            f"The total level on the {side} side has a period of about {period:.0f} s, which is"
            f" {period / crossing_time:.2g} times a long wave's crossing time. That side reflects"
            " waves, so the water body can resonate, first at about 4 crossing times. If the record"
            ' is the incoming wave alone, set kind = "wave".'
        )
        return replace(stage, warning=warning)
    if height > 0:  # after the record ends, the side only lets waves out
        end = series.times[-1] + (series.times[-1] - series.times[-2])
        series = LinearSeries(np.append(series.times, end), np.append(series.values, still_level))
    return SideCondition(LevelBoundary(series, incident=True), "incident wave", wave)


def _create_stage(
    series: LinearSeries, side: Side, inputs: CaseInputs, wave: WaveScale | None = None
) -> SideCondition:
    """Create a total level, unless the record is a tide that ends before the run does."""
    condition, duration = LevelBoundary(series, incident=False), inputs.settings.duration
    times, changes = series.times, np.diff(series.values)
    if not changes.any() or 2 * times[-1] - times[-2] >= duration * (1 - 1e-9):
        return SideCondition(condition, "total level", wave)
    is_oscillating = np.count_nonzero(np.diff(np.sign(changes[changes != 0]))) > 1 and changes[-1]
    ends_at_start = abs(changes.sum()) < 0.05 * np.ptp(series.values)
    is_tide = inputs.settings.boundaries.get_side(side).kind == "tide"
    if is_oscillating and (is_tide or not ends_at_start):
        raise InputError(
            f"{inputs.location}, boundaries.{side}: the level record ends at {times[-1]:g} s,"
            f" before duration = {duration:g} s.",
            hint="Extend the record, or shorten the duration.",
        )
    return SideCondition(condition, f"total level (held after {times[-1]:g} s)", wave)


def create_inflows(inputs: CaseInputs, bed: Raster) -> list[Inflow]:
    """Spread each [[inflow]] over its cells of open ground.

    Parameters
    ----------
    inputs : CaseInputs
        The case's data.
    bed : ndarray
        The elevation with structures [m].

    Returns
    -------
    list[Inflow]
        In the solver's row order.
    """
    grid, inflows = inputs.grid, []
    for index, settings in enumerate(inputs.settings.inflow):
        label = f"{inputs.location}: inflow {index + 1}"
        if settings.line:
            (rows, columns), _ = trace_line(create_line(settings.line, grid, label), grid)
        else:
            assert settings.x is not None and settings.y is not None
            row, column = locate_point(settings.x, settings.y, grid, bed, label)
            rows, columns = np.array([row]), np.array([column])
            if settings.radius and settings.radius > max(grid.cell_size_m):
                centre = shapely.Point(float(grid.wrap_longitude(settings.x)), settings.y)
                circle = project_to_metres(centre, grid).buffer(settings.radius)
                rows, columns = find_cells_inside(circle, create_metric_grid(grid))
        is_open = bed[rows, columns] == inputs.bed[rows, columns]
        if not is_open.any():
            raise InputError(f"{label} lies wholly on buildings, crest lines or no-data cells.")
        solver_rows = grid.row_count - 1 - rows[is_open]
        inflows.append(Inflow(solver_rows, columns[is_open], inputs.inflow_series[index]))
    return inflows


def find_outlet_cells(inputs: CaseInputs, bed: Raster, depth: Raster) -> Cells | None:
    """Find the initially dry cells through which water leaves into the surrounding no-data.

    By default these are the low points of that edge, where the terrain drains out of the data and
    water would otherwise pond, if the nearest side of the grid is open.

    Parameters
    ----------
    inputs : CaseInputs
        The case's data.
    bed, depth : ndarray
        At t = 0 [m].

    Returns
    -------
    tuple of ndarray or None
        Rows and columns in the solver's row order; None if there are none.
    """
    boundaries = inputs.settings.boundaries
    if boundaries.nodata == "wall" or not np.isnan(bed).any():
        return None
    rows, columns = np.nonzero(find_nodata_border(bed) & (depth == 0))
    last_row, last_column = len(bed) - 1, bed.shape[1] - 1
    if boundaries.nodata is None:
        row_steps, column_steps = np.mgrid[-1:2, -1:2].reshape(2, 9, 1)
        neighbours = bed[
            np.clip(rows + row_steps, 0, last_row), np.clip(columns + column_steps, 0, last_column)
        ]
        rises = neighbours - bed[rows, columns]
        is_low_point = ~(rises < 0).any(axis=0) & (rises > 0).any(axis=0)
        is_open = np.array([boundaries.get_side(side).kind == "open" for side in SIDES])
        nearest_side = np.argmin([columns, last_column - columns, last_row - rows, rows], axis=0)
        is_outlet = is_low_point & is_open[nearest_side]
        rows, columns = rows[is_outlet], columns[is_outlet]
    return (last_row - rows, columns) if len(rows) else None
