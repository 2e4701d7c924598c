"""A finished run's maps, hydrographs and totals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.accuracy import list_boundary_warnings, list_resolution_warnings
from crestline.inundation.compute.formula_comparison import FormulaComparison, compare_formulas
from crestline.inundation.compute.initial_state import EDGES
from crestline.inundation.compute.intervals import WaveUncertainty, estimate_uncertainty
from crestline.inundation.compute.locations import find_nodata_border
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.compute.observations import (
    GaugeComparison,
    MarkComparison,
    compare_gauge,
    compare_marks,
)
from crestline.inundation.compute.overtopping import (
    DamOvertopping,
    list_overtopping_warnings,
    measure_overtopping,
)
from crestline.inundation.compute.runup import RunupProfile, measure_runup
from crestline.inundation.compute.slide_wave import SlideOutcome, list_slide_warnings, measure_slide
from crestline.shallow_water.recording import MassBalance, SolverRecords
from crestline.shallow_water.solver import ShallowWaterSolver

MAP_LAYERS = {
    "max_depth": ("Maximum depth", "m"),
    "max_level": ("Maximum water level", "m"),
    "max_speed": ("Maximum speed", "m s-1"),
    "max_depth_speed": ("Maximum depth × speed", "m2 s-1"),
    "arrival_time": ("Arrival time", "s"),
    "peak_time": ("Time of the maximum depth", "s"),
    "duration": ("Duration of flooding", "s"),
}
"""The description and CF unit of each map, by the name of its file and its variable."""
SLIDE_LAYERS = {
    "slide_deposit": ("Vertical thickness of the slide at the end", "m"),
    "slide_max_thickness": ("Maximum vertical thickness of the slide", "m"),
}
_SPREADING_FRACTION = 0.01


class MapLayer(NamedTuple):
    """A north-up map, with the stem of its file, its description and its CF unit."""

    name: str
    values: Raster
    description: str
    unit: str


@dataclass(frozen=True)
class GaugeResult:
    """A gauge's level and depth [m] and velocity [m/s] at the sample times, and its peak [m, s]."""

    name: str
    levels: Floats
    depths: Floats
    velocities_x: Floats
    velocities_y: Floats
    max_level: float
    max_depth: float
    peak_time: float
    arrival_time: float
    comparison: GaugeComparison | None


@dataclass(frozen=True)
class SectionResult:
    """A section's discharge at the sample times and at its peak [m³/s, s], and net volume [m³]."""

    name: str
    discharges: Floats
    peak_discharge: float
    peak_time: float
    volume: float


@dataclass(frozen=True)
class BuildingResult:
    """The extremes on the open ground next to a building [m, m/s, s]; NaN if unknown."""

    name: str
    x: float
    y: float
    max_depth: float
    max_level: float
    max_speed: float
    arrival_time: float


@dataclass(frozen=True)
class FloodResults:
    """What one run of a model gives.

    Attributes
    ----------
    maps : dict
        North-up rasters, by the names in `MAP_LAYERS`, and with a slide in `SLIDE_LAYERS`.
    flooded_area : float
        The area that was dry at first and became wet [m²].
    max_flood_depth : float
        The greatest depth in that area [m].
    cpu_time : float
        In the solver's time steps, over all threads [s].
    warnings : tuple of str
        What may make the maps misleading.
    breach_start_times : list of float
        In s; NaN for a breach whose trigger was not reached.
    """

    model: InundationModel
    maps: dict[str, Raster]
    gauges: list[GaugeResult]
    sections: list[SectionResult]
    buildings: list[BuildingResult]
    marks: MarkComparison | None
    mass_balance: MassBalance
    flooded_area: float
    max_flood_depth: float
    step_count: int
    cell_update_count: int
    cpu_time: float
    warnings: tuple[str, ...]
    dams: list[DamOvertopping]
    breach_start_times: list[float]
    runup: RunupProfile | None
    slide: SlideOutcome | None
    uncertainty: WaveUncertainty | None
    formulas: FormulaComparison | None


def collect_results(
    model: InundationModel,
    solver: ShallowWaterSolver,
    cpu_time: float,
    breach_start_times: list[float],
) -> FloodResults:
    """Extract the results of a run.

    Parameters
    ----------
    model : InundationModel
        The case that was run.
    solver : ShallowWaterSolver
        At the end of the run. It gives up its arrays, and cannot advance afterwards.
    cpu_time : float
        Spent in its time steps [s].
    breach_start_times : list of float
        In s; NaN for a breach whose trigger was not reached.

    Returns
    -------
    FloodResults
    """
    records, mass_balance = solver.get_records(), solver.get_mass_balance()
    inputs, solver_maps = model.inputs, solver.release_maps()
    maps = {
        "max_depth": solver_maps.max_depth[::-1],
        "max_level": solver_maps.max_level[::-1],
        "max_speed": solver_maps.max_speed[::-1],
        "max_depth_speed": solver_maps.max_depth_speed[::-1],
        "arrival_time": solver_maps.arrival_time[::-1],
        "peak_time": solver_maps.peak_time[::-1],
        "duration": solver_maps.duration[::-1],
    }
    is_flooded = (maps["max_depth"] > model.problem.wet_depth) & ~model.is_initially_wet
    if model.lake and inputs.slide:  # a slide that emerges from the lake is not dry ground
        is_emerged = model.bed > model.problem.grid.bed[::-1]
        is_flooded &= ~(is_emerged & (model.problem.grid.bed[::-1] < model.lake.level))
    marks = None
    if inputs.marks:
        marks = compare_marks(inputs.marks, inputs.grid, maps["max_level"], maps["arrival_time"])
    gauges, sections = _collect_records(model, records, solver_maps.arrival_time)
    dams = [measure_overtopping(dam, model, records, maps) for dam in model.dams]
    slide = runup = uncertainty = formulas = None
    is_track, is_downstream = np.zeros((2, *model.bed.shape), bool)
    for motion in solver.get_slide_results():
        slide = measure_slide(model, motion, maps["max_level"])
        maps["slide_deposit"] = np.where(np.isnan(model.bed), np.nan, motion.deposit[::-1])
        maps["slide_max_thickness"] = np.where(
            np.isnan(model.bed), np.nan, motion.max_thickness[::-1]
        )
        is_track = slide.is_track
    if model.lake:
        for dam in dams:
            is_downstream |= dam.downstream_cells
        runup = measure_runup(model.lake, model.bed, inputs.grid, maps, is_downstream, is_track)
    if model.lake and slide:
        uncertainty = estimate_uncertainty(
            model, records, runup, slide.lake_rise, breach_start_times
        )
        if (entry := slide.motion.entry) and entry.impulse_product > 0:
            formulas = compare_formulas(entry, model, maps["max_level"], runup)
    return FloodResults(
        model=model,
        maps=maps,
        gauges=gauges,
        sections=sections,
        buildings=_collect_buildings(model, maps),
        marks=marks,
        mass_balance=mass_balance,
        flooded_area=np.count_nonzero(is_flooded) * inputs.grid.cell_area,
        max_flood_depth=float(maps["max_depth"].max(initial=0, where=is_flooded)),
        step_count=solver.step_count,
        cell_update_count=solver.cell_update_count,
        cpu_time=cpu_time,
        warnings=(
            *_list_extent_warnings(model, maps, is_flooded),
            *list_resolution_warnings(model),
            *list_boundary_warnings(model, maps, solver.wet_open_sides),
            *(list_slide_warnings(model, slide) if slide else ()),
            *list_overtopping_warnings(model, dams, runup),
        ),
        dams=dams,
        breach_start_times=breach_start_times,
        runup=runup,
        slide=slide,
        uncertainty=uncertainty,
        formulas=formulas,
    )


def _collect_records(
    model: InundationModel, records: SolverRecords, arrival_time: Raster
) -> tuple[list[GaugeResult], list[SectionResult]]:
    """Resample the solver's records. Peaks are those of its own time steps."""
    settings = model.inputs.settings

    def resample_record(values: Floats) -> Floats:
        return np.interp(model.schedule.sample_times, records.times, values)

    gauges = []
    for index, gauge in enumerate(settings.gauge):
        levels, depths = records.gauge_levels[:, index], records.gauge_depths[:, index]
        observed = model.inputs.observed_levels.get(gauge.name)
        gauges.append(
            GaugeResult(
                name=gauge.name,
                levels=resample_record(levels),
                depths=resample_record(depths),
                velocities_x=resample_record(records.gauge_velocities_x[:, index]),
                velocities_y=resample_record(records.gauge_velocities_y[:, index]),
                max_level=float(levels.max()),
                max_depth=float(depths.max()),
                peak_time=float(records.times[depths.argmax()]),
                arrival_time=float(arrival_time[model.problem.gauges[index]]),
                comparison=compare_gauge(observed, records.times, levels) if observed else None,
            )
        )
    sections = []
    for index, section in enumerate(settings.section):
        discharges = records.section_discharges[:, index]
        peak = np.abs(discharges).argmax()
        sections.append(
            SectionResult(
                section.name,
                resample_record(discharges),
                float(discharges[peak]),
                float(records.times[peak]),
                float(records.section_volumes[-1, index]),
            )
        )
    return gauges, sections


def _collect_buildings(model: InundationModel, maps: dict[str, Raster]) -> list[BuildingResult]:
    """Reduce the maps over the cells next to each building."""
    results = []
    for entry in model.buildings:
        centre = entry.building.geometry.centroid
        maxima = (
            float(np.fmax.reduce(maps[name][entry.cells], initial=np.nan))
            for name in ("max_depth", "max_level", "max_speed")
        )
        depth, level, speed = maxima
        arrival = float(np.fmin.reduce(maps["arrival_time"][entry.cells], initial=np.nan))
        results.append(
            BuildingResult(entry.building.name, centre.x, centre.y, depth, level, speed, arrival)
        )
    return results


def _list_extent_warnings(
    model: InundationModel, maps: dict[str, Raster], is_flooded: Bools
) -> list[str]:
    """Check whether the duration or the terrain's extent cut the flood short."""
    settings, warnings = model.inputs.settings, []
    late_count = np.count_nonzero(is_flooded & (maps["arrival_time"] > 0.95 * settings.duration))
    if late_count > max(_SPREADING_FRACTION * np.count_nonzero(is_flooded), 4):
        warnings.append(
            f"The flood is still spreading at the end: {late_count:,} cells became wet in the last"
            " 5 % of the run. Ground that is shown dry may flood later; increase duration."
        )
    has_open_side = "open" in model.boundary_descriptions.values()
    if has_open_side and settings.boundaries.nodata is None and np.isnan(model.bed).any():
        is_blocked = is_flooded & find_nodata_border(model.bed)
        depth = float(maps["max_depth"].max(initial=0, where=is_blocked))
        if depth > 10 * model.problem.wet_depth:
            warnings.append(
                f"The flood reaches the no-data edge of the terrain, up to {depth:.2g} m deep. That"
                " edge is a wall except at its low points. Extend the terrain, or set nodata ="
                ' "open" or "wall" in [boundaries].'
            )
    if (uplift := model.inputs.initial.uplift) is not None:
        for side, edge in EDGES.items():
            height = np.abs(uplift[edge]).max(initial=0, where=model.is_initially_wet[edge])
            if model.boundary_descriptions[side] == "open" and height > 0.2 * np.abs(uplift).max():
                warnings.append(
                    f"The open {side} side cuts through the uplift, of up to {height:.2g} m there,"
                    " and holds the sea beyond it at that level. Extend the terrain."
                )
    return warnings
