"""Assemble the solver's problem from a case's data."""

import math
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Bools
from crestline.core.constants import GRAVITY
from crestline.core.errors import InputError
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.dams import (
    BreachTrigger,
    InstrumentedDam,
    SolverInstruments,
    create_triggers,
    instrument_dams,
)
from crestline.inundation.compute.forcing import (
    POSITIVE_DOWN_HINT,
    SideCondition,
    create_inflows,
    create_side_condition,
    find_outlet_cells,
)
from crestline.inundation.compute.initial_state import EDGES, create_initial_water
from crestline.inundation.compute.inputs import CaseInputs
from crestline.inundation.compute.lake import StillLake, find_lake
from crestline.inundation.compute.locations import create_line, locate_point
from crestline.inundation.compute.outlets import PoolOutlet, find_pool_outlet
from crestline.inundation.compute.schedule import Schedule, create_schedule
from crestline.inundation.compute.slide import create_solver_slide
from crestline.inundation.compute.slide_geometry import compute_slide_thickness
from crestline.inundation.compute.structures import (
    BuildingCells,
    add_structures,
    plan_bed_motions,
)
from crestline.inundation.compute.waves import (
    DispersionChoice,
    WaveScale,
    choose_dispersion,
    choose_slide_dispersion,
    measure_surface_wave,
)
from crestline.inundation.settings import SIDES, InundationSettings, Side
from crestline.shallow_water.boundary_conditions import Boundaries, OpenBoundary
from crestline.shallow_water.grid import Grid
from crestline.shallow_water.problem import ShallowWaterProblem

_MAX_DEFAULT_WET_DEPTH = 0.01
_WET_DEPTH_PER_CELL_SIZE = 0.05


@dataclass(frozen=True)
class InundationModel:
    """A case that is ready to run. Rasters are north-up; `problem` is in the solver's row order.

    Attributes
    ----------
    bed : ndarray
        The elevation at t = 0, with structures, uplift and the slide [m].
    is_initially_wet : ndarray of bool
        Where the depth at t = 0 exceeds the wet depth.
    boundary_descriptions : dict
        Each side's condition in words, and that of the no-data edge if it has outlets.
    waves : list of WaveScale
        Those that the boundaries and the initial surface impose.
    edge_depths : dict
        The depth along each side at t = 0 [m].
    boundary_warnings : tuple of str
        Those that are known before the run.
    lake : StillLake or None
        The water body of the slide or the waves, if the case has either.
    pool_outlet : PoolOutlet or None
        A side that the outflow of rain or of a reservoir may turn into a river's outlet.
    """

    inputs: CaseInputs
    problem: ShallowWaterProblem
    schedule: Schedule
    bed: Raster
    is_initially_wet: Bools
    buildings: list[BuildingCells]
    boundary_descriptions: dict[str, str]
    dispersion: DispersionChoice
    waves: list[WaveScale]
    edge_depths: dict[Side, Raster]
    boundary_warnings: tuple[str, ...]
    lake: StillLake | None
    dams: list[InstrumentedDam]
    triggers: list[BreachTrigger]
    pool_outlet: PoolOutlet | None


def build_model(inputs: CaseInputs) -> InundationModel:
    """Check a case's data against each other, and assemble its model.

    Parameters
    ----------
    inputs : CaseInputs
        The case's data.

    Returns
    -------
    InundationModel
    """
    settings, grid = inputs.settings, inputs.grid
    bed, buildings = add_structures(inputs)
    thickness = compute_slide_thickness(inputs)
    water = create_initial_water(inputs, bed, thickness)
    if water.note:
        inputs = replace(inputs, notes=(*inputs.notes, water.note))
    inflows = create_inflows(inputs, bed)
    base = bed
    if thickness is not None and settings.slide:
        base, bed = (bed - thickness, bed) if settings.slide.cut_out else (bed, bed + thickness)
    depth, level = water.compute_depth(bed), water.level
    sides = {side: create_side_condition(side, inputs, bed, depth) for side in SIDES}
    _check_water_source(inputs, depth)
    bed_motions = plan_bed_motions(inputs, base, list_breach_start_times(settings))
    if (uplift := inputs.initial.uplift) is not None:
        if bed_motions or settings.slide:
            raise InputError(
                f"{inputs.location}: uplift_file cannot be combined with a dam failure, a breach or"
                " a slide.",
                hint="Add the uplift to the terrain, and give the water surface as level_file.",
            )
        if level is not None:
            level = np.where(level > bed, level + uplift, np.float32(np.nan))
        base = bed = bed + uplift
    cell_size = min(grid.cell_size_m)
    wet_depth = settings.physics.wet_depth or min(
        _MAX_DEFAULT_WET_DEPTH, _WET_DEPTH_PER_CELL_SIZE * cell_size
    )
    waves = _list_waves(inputs, sides, bed, depth)
    lake = find_lake(depth, bed, grid, thickness) if waves or settings.slide else None
    if settings.physics.dispersion is not None:
        dispersion = DispersionChoice(settings.physics.dispersion, "set in [physics]")
    elif lake and settings.slide:
        dispersion = choose_slide_dispersion(float(depth[lake.cells].max()), grid)
    else:
        dispersion = choose_dispersion(waves, grid, settings.duration)
    instruments = _create_instruments(inputs, bed)
    dams = instrument_dams(inputs, lake, instruments)
    triggers = create_triggers(inputs, bed, dams, instruments)
    manning = inputs.manning
    if settings.terrain.manning_factor != 1:
        manning = manning * settings.terrain.manning_factor
        inputs = replace(inputs, manning=manning)
    solver_grid = Grid(base[::-1], *grid.cell_size_m, manning=_flip_rows(manning))
    slides = (
        [] if thickness is None else [create_solver_slide(inputs, thickness, solver_grid, lake)]
    )
    descriptions: dict[str, str] = {side: sides[side].description for side in SIDES}
    outlet_cells = find_outlet_cells(inputs, bed, depth)
    if outlet_cells is not None:
        descriptions["nodata"] = f"open in {len(outlet_cells[0]):,} of its cells"
    problem = ShallowWaterProblem(
        solver_grid,
        initial_level=None if level is None else _flip_rows(level),
        initial_depth=None if water.depth is None else water.depth[::-1],
        initial_velocity_x=_flip_rows(inputs.initial.velocity_x),
        initial_velocity_y=_flip_rows(inputs.initial.velocity_y),
        boundaries=Boundaries(**{side: sides[side].condition for side in SIDES}),
        inflows=tuple(inflows),
        rain=inputs.rain,
        infiltration=inputs.infiltration,
        outlet_cells=outlet_cells,
        bed_motions=tuple(bed_motions),
        dispersion=dispersion.is_enabled,
        slides=tuple(slides),
        gauges=tuple(instruments.gauges),
        sections=tuple(instruments.sections),
        wet_depth=wet_depth,
    )
    wave_speed = math.sqrt(GRAVITY * max(float(depth.max()), 100 * wet_depth))
    outlet = find_pool_outlet(inputs, bed, depth)
    hydrographs = [*inputs.inflow_series, *inputs.boundary_series.values()]
    peak_inflow = sum(float(series.values.max()) for series in hydrographs)
    is_river = outlet is not None and peak_inflow > outlet.max_discharge
    if not (is_river or inputs.rain or settings.reservoir):
        outlet = None
    model = InundationModel(
        inputs=inputs,
        problem=problem,
        schedule=create_schedule(
            settings, cell_size / (2 * wave_speed), bool(outlet) and not is_river
        ),
        bed=bed,
        is_initially_wet=depth > wet_depth,
        buildings=buildings,
        boundary_descriptions=descriptions,
        dispersion=dispersion,
        waves=waves,
        edge_depths={side: depth[EDGES[side]].copy() for side in SIDES},
        boundary_warnings=tuple(side.warning for side in sides.values() if side.warning),
        lake=lake,
        dams=dams,
        triggers=triggers,
        pool_outlet=outlet,
    )
    return open_river_outlet(model, 0.0) if is_river else model


def open_river_outlet(model: InundationModel, time: float) -> InundationModel:
    """Let the flood leave the model's `pool_outlet` at its normal depth.

    Parameters
    ----------
    model : InundationModel
        A case with a pool outlet.
    time : float
        From which that applies [s], for the note.

    Returns
    -------
    InundationModel
    """
    assert model.pool_outlet is not None
    side, inputs = model.pool_outlet.side, model.inputs
    note = (
        f"The flood's normal depth is above initial.level on the {side} side, so from {time:,.0f} s"
        " that side is a river's outlet, through which the initial water drains. For a lake or a"
        f' sea, set {side} = {{ kind = "tide", level = {inputs.settings.initial.level:g} }} in'
        " [boundaries]."
    )
    boundaries = replace(model.problem.boundaries, **{side: OpenBoundary(is_river=True)})
    return replace(
        model,
        inputs=replace(inputs, notes=(*inputs.notes, note)),
        problem=replace(model.problem, boundaries=boundaries),
        pool_outlet=None,
    )


def list_breach_start_times(settings: InundationSettings) -> list[float]:
    """List the breaches' start times, as far as the case gives them.

    Parameters
    ----------
    settings : InundationSettings
        The case.

    Returns
    -------
    list of float
        In s; NaN for a breach with a trigger.
    """
    return [math.nan if breach.has_trigger else breach.start_time for breach in settings.breach]


def schedule_breaches(model: InundationModel, start_times: list[float]) -> ShallowWaterProblem:
    """Create the model's problem with other start times of its breaches.

    Parameters
    ----------
    model : InundationModel
        The case.
    start_times : list of float
        Of each breach [s]; NaN while its trigger has not been reached.

    Returns
    -------
    ShallowWaterProblem
    """
    motions = plan_bed_motions(model.inputs, model.problem.grid.bed[::-1], start_times)
    return replace(model.problem, bed_motions=tuple(motions))


def _create_instruments(inputs: CaseInputs, bed: Raster) -> SolverInstruments:
    """Locate the case's gauges and sections, which come first in the solver's records."""
    grid, instruments = inputs.grid, SolverInstruments(inputs.grid)
    for gauge in inputs.settings.gauge:
        label = f"{inputs.location}: gauge {gauge.name!r}"
        instruments.add_gauge(*locate_point(gauge.x, gauge.y, grid, bed, label))
    for section in inputs.settings.section:
        label = f"{inputs.location}, section {section.name!r}"
        instruments.add_section(create_line(section.line, grid, label))
    return instruments


def _flip_rows(values: Raster | float) -> Raster | float:
    """Convert a north-up raster to the solver's row order; a constant stays."""
    return values[::-1] if isinstance(values, np.ndarray) else values


def _check_water_source(inputs: CaseInputs, depth: Raster) -> None:
    """Refuse a case whose maps would be dry because it has no water at all."""
    if depth.any() or inputs.boundary_series or inputs.inflow_series or inputs.rain:
        return
    if (level := inputs.settings.initial.level) is not None:
        raise InputError(
            f"{inputs.location}: initial.level = {level:g} m wets no cell; the lowest terrain is at"
            f" {np.nanmin(inputs.bed):.4g} m.",
            hint=POSITIVE_DOWN_HINT,
        )
    if inputs.slide:
        return
    raise InputError(
        f"{inputs.location} has no water.",
        hint="Add [initial], [[reservoir]], [[inflow]], [rain], or a level or inflow boundary.",
    )


def _list_waves(
    inputs: CaseInputs, sides: dict[Side, SideCondition], bed: Raster, depth: Raster
) -> list[WaveScale]:
    """Measure the waves of the boundaries and of the initial surface."""
    waves = [side.wave for side in sides.values() if side.wave]
    initial = inputs.settings.initial
    if initial.level_file or initial.depth_file or initial.uplift_file:
        surface_wave = measure_surface_wave(depth, bed, inputs.grid)
        if surface_wave:
            waves.append(surface_wave)
    return waves
