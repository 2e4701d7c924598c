"""Probes of surface elevation, run-up, loads, overtopping, mass and energy."""

import math
from collections import deque

import numpy as np
from numpy.typing import ArrayLike

from crestline.core.arrays import Floats
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan
from crestline.flume.simulation.compute.slides.geometry import compute_vertical_extent
from crestline.flume.simulation.compute.sph.interpolation import compute_water_depths, sum_energies
from crestline.flume.simulation.compute.sph.solid_boundaries import subdivide_intervals
from crestline.flume.simulation.compute.sph.solver import SphSolver
from crestline.flume.simulation.compute.sph.state import REST_VOLUME, VOLUME, U, W, X, Z
from crestline.flume.wave_analysis.crest_detection import smooth_gaussian

_MIN_WET_FRACTION = 0.02
_TIP_WEDGE_RATIO = 0.15
"""V sin β / Δz² of the sharpest wedge that counts as run-up in full: 17° on a vertical wall.

V is the volume within Δz of the tip, and β the slope of the face. The tip of an unbroken wave is
blunter. A breaking wave throws a sharper tongue, whose length is set by a few particles.
"""
_PRESSURE_WINDOW = 0.5
"""Duration of the running mean of the pressure, in time scales."""


class SurfaceProbe:
    """Free-surface elevation from the fluid volume per column, which resolves below the spacing."""

    def __init__(self, plan: SimulationPlan) -> None:
        self._depth, self._width = plan.depth, plan.scheme.spacing / 2
        count = math.ceil((plan.right - plan.left) / self._width) + 1
        self.x = plan.left + self._width * np.arange(count)
        self._smoothing = plan.scheme.support / 3 / self._width
        self._bed = plan.bed.interpolate_height(self.x) * (self.x <= plan.bed.points[-1, 0])
        self._bed += plan.source.compute_floor_height(self.x)
        self._walls = np.r_[plan.left, plan.bed.step_positions]
        self._support = plan.scheme.support + self._width
        self._has_paddle = plan.case.wave.has_paddle
        self.gauges = self.offset_from_walls(plan.gauges)

    def offset_from_walls(self, positions: ArrayLike) -> Floats:
        """Move positions away from vertical faces, so that no sampling column straddles one.

        Parameters
        ----------
        positions : ArrayLike
            Requested x [m].

        Returns
        -------
        Floats
            x [m], at least one support radius from each vertical face.
        """
        x = np.array(positions)
        for wall in self._walls:
            side = np.where((x > wall) | (wall == self._walls[0]), 1, -1)
            x = np.where(np.abs(x - wall) < self._support, wall + side * self._support, x)
        return x

    def measure_elevation(self, solver: SphSolver) -> Floats:
        """Measure the smoothed surface elevation at each point of `x`.

        Parameters
        ----------
        solver : SphSolver
            Solver at the time of the reading.

        Returns
        -------
        Floats
            Elevation above still water [m]; that of the bed where it is dry.
        """
        depth = compute_water_depths(
            solver.state, solver.count, self.x[0], self._width, len(self.x)
        )
        if solver.solids[-1].motion:
            low, high = compute_vertical_extent(
                solver.compute_outline(len(solver.solids) - 1), self.x
            )
            depth += np.maximum(high - np.maximum(low, self._bed), 0)
        return smooth_gaussian(depth + self._bed, self._smoothing) - self._depth

    def measure_profile(self, solver: SphSolver) -> Floats:
        """Measure the elevation that a gauge would read at each point of `x`.

        Parameters
        ----------
        solver : SphSolver
            Solver at the time of the reading.

        Returns
        -------
        Floats
            Elevation above still water [m]; NaN behind and next to a paddle.
        """
        levels = np.interp(self.offset_from_walls(self.x), self.x, self.measure_elevation(solver))
        start = _compute_paddle_x(solver) + self._support if self._has_paddle else -np.inf
        return np.where(self.x < start, np.nan, levels)


class FaceProbe:
    """Probe of the run-up and load on the dike's face, or on the end wall."""

    def __init__(self, plan: SimulationPlan) -> None:
        face, self._depth, scheme = plan.bed.face, plan.depth, plan.scheme
        steps = np.diff(face, axis=0)
        counts = np.ceil(2 * np.hypot(*steps.T) / scheme.spacing).astype(int)
        segment, fraction = subdivide_intervals(counts)
        self._points = face[segment] + fraction[:, None] * steps[segment]
        self._rise = (steps[:, 1] / counts)[segment]
        # Where a level surface meets a slope of angle β, water fills β/360° of the kernel.
        slope = np.arctan2(steps[segment, 1], steps[segment, 0])
        self._at_shoreline = np.maximum(slope / (2 * np.pi), _MIN_WET_FRACTION)
        self._top, self._spacing = plan.bed.top, scheme.spacing
        # In a wave train, the wedge made Ru2% on a 1:3 slope a third lower than EurOtop's.
        self._includes_tip = plan.case.gauges.runup == "tip" or plan.case.wave.is_periodic
        self._shoreline_x = plan.bed.find_face_x(plan.depth)
        self._swash_start_x = self._shoreline_x - 2 * (plan.depth or plan.source.top)
        self._pressure_window = _PRESSURE_WINDOW * plan.time_scale
        self._recent_pressures: deque[tuple[float, Floats]] = deque()
        self._sensors = np.array(
            [(plan.bed.find_face_x(z), z) for z in plan.case.gauges.pressure_z], dtype=float
        ).reshape(-1, 2)
        # The particles do not resolve the run-up of a low wave, so the surface elevation next to
        # the shoreline refines it.
        nearshore_x = np.array([plan.bed.find_face_x(plan.depth) - 1.5 * scheme.support])
        self._nearshore_x = nearshore_x[
            plan.depth - plan.bed.interpolate_height(nearshore_x) >= 2 * scheme.spacing
        ]

    def read_face(self, solver: SphSolver, x: Floats, elevation: Floats) -> dict[str, float]:
        """Measure the run-up, the waterline position, the horizontal force and the pressures.

        Parameters
        ----------
        solver : SphSolver
            Solver at the time of the reading.
        x, elevation : Floats
            Surface profile: evenly spaced positions, and elevations above still water [m].

        Returns
        -------
        dict[str, float]
            Values by series name, which ends in the unit.
        """
        wet_fraction, pressure = solver.sample_wall_points(self._points)
        margin, z = wet_fraction - self._at_shoreline, self._points[:, 1]
        # On a gentle slope the swash tip is a single row of particles. It ends at the first dry gap
        # that is more than one spacing high.
        wetted = np.r_[-1, np.flatnonzero(margin >= 0)]
        gaps = np.diff(np.r_[z[0], z[wetted[1:]], np.inf]) > self._spacing
        edge = int(wetted[gaps.argmax()]) + 1
        if 0 < edge < len(z):
            level = float(np.interp(0, margin[[edge, edge - 1]], z[[edge, edge - 1]]))
        else:
            level = self._top if edge else 0.0
        waterline_x = self._points[min(edge, len(z) - 1), 0]
        levels = np.array([self._limit_to_wedge(solver, waterline_x, level), level]) - self._depth
        for nearshore_level in np.interp(self._nearshore_x, x, elevation):
            levels = np.clip(nearshore_level, levels, levels + self._spacing)
        runup, tip = np.minimum(levels, self._top - self._depth)
        sensors = solver.sample_wall_points(self._sensors)[1]
        return {
            "runup_m": runup,
            "runup_tip_m": tip,
            "waterline_x_m": waterline_x,
            "wall_force_n_per_m": float(np.maximum(pressure, 0) @ self._rise),
            "wall_pressure_pa": max(pressure.max(), 0.0),
            "wall_mean_pressure_pa": max(self._average_pressure(solver.time, pressure).max(), 0.0),
            **{f"pressure_{number}_pa": value for number, value in enumerate(sensors, start=1)},
        }

    def _limit_to_wedge(self, solver: SphSolver, waterline_x: float, level: float) -> float:
        """Return the waterline's `level` [m], with a thin tongue replaced by an equal wedge.

        The water above each particle is reshaped into the wedge of `_TIP_WEDGE_RATIO`, and the
        lowest apex is taken. Water that has reached the crest is not limited.
        """
        if self._includes_tip or not self._depth < level < self._top:
            return level
        z = solver.get_field(Z)
        swash = np.flatnonzero((z > self._depth) & (solver.get_field(X) > self._swash_start_x))
        swash = swash[np.argsort(-z[swash])]
        volume = solver.get_field(REST_VOLUME)[swash].astype(float)
        sine = math.sin(math.atan2(level - self._depth, waterline_x - self._shoreline_x))
        wedge_height = np.sqrt((np.cumsum(volume) - volume / 2) * sine / _TIP_WEDGE_RATIO)
        return float((z[swash] + np.maximum(wedge_height, self._spacing)).min(initial=level))

    def _average_pressure(self, time: float, pressure: Floats) -> Floats:
        """Add the `pressure` [Pa] at `time` [s], and return each point's running mean [Pa]."""
        self._recent_pressures.append((time, pressure))
        while self._recent_pressures[0][0] < time - self._pressure_window:
            self._recent_pressures.popleft()
        return np.asarray(np.mean([values for _, values in self._recent_pressures], axis=0))


def read_crest(solver: SphSolver, plan: SimulationPlan) -> dict[str, float]:
    """Measure the overtopped volume, the volume crossing the crest, and the flow depth on it.

    The depth is taken at the crest's seaward edge.

    Parameters
    ----------
    solver : SphSolver
        Solver at the time of the reading.
    plan : SimulationPlan
        Plan of the simulation.

    Returns
    -------
    dict[str, float]
        Values by series name, which ends in the unit.
    """
    if not plan.bed.has_crest:
        return {"overtopping_m3_per_m": 0.0, "crossing_m3_per_m": 0.0, "crest_depth_m": 0.0}
    (seaward, landward), width = plan.bed.crest_edges, plan.scheme.smoothing_length
    nearby = np.flatnonzero(solver.state[X, : solver.total] > seaward - width)
    x, z, u, volume, rest_volume = (
        solver.state[row, nearby] for row in (X, Z, U, VOLUME, REST_VOLUME)
    )
    is_crossing = (x > seaward) & (x <= landward) & (u > 0)
    weight = np.maximum(1 - np.abs(x - seaward) / width, 0) / width * (z > plan.bed.top)
    return {
        "overtopping_m3_per_m": float(rest_volume[x > landward].sum(dtype=float)),
        "crossing_m3_per_m": float(rest_volume[is_crossing].sum(dtype=float)),
        "crest_depth_m": float(volume @ weight),
    }


def read_budget(solver: SphSolver) -> dict[str, float]:
    """Sum the mass and energy of the fluid in the flume, and of the fluid that has left it.

    Parameters
    ----------
    solver : SphSolver
        Solver at the time of the reading.

    Returns
    -------
    dict[str, float]
        Values by series name, which ends in the unit.
    """
    mass, kinetic, potential, elastic = sum_energies(
        0, solver.count, solver.state, solver.bulk_modulus
    )
    outflow_mass, *outflow_energies = sum_energies(
        solver.count, solver.total, solver.state, solver.bulk_modulus
    )
    return {
        "mass_kg_per_m": mass,
        "outflow_kg_per_m": outflow_mass,
        "kinetic_j_per_m": kinetic,
        "potential_j_per_m": potential,
        "elastic_j_per_m": elastic,
        "outflow_j_per_m": sum(outflow_energies),
    }


def _compute_paddle_x(solver: SphSolver) -> float:
    """Return the current position of the paddle's face [m]."""
    displacement = solver.solids[-1].displacement
    return displacement(solver.time)[0] if displacement else 0.0


def read_paddle(solver: SphSolver, plan: SimulationPlan) -> dict[str, float]:
    """Measure the paddle's position and the horizontal force on it.

    Parameters
    ----------
    solver : SphSolver
        Solver at the time of the reading.
    plan : SimulationPlan
        Plan of the simulation.

    Returns
    -------
    dict[str, float]
        Values by series name, which ends in the unit.
    """
    x, step = _compute_paddle_x(solver), plan.scheme.spacing / 2
    z = np.arange(step / 2, 2 * plan.source.top, step)
    pressure = solver.sample_wall_points(np.column_stack([np.full(len(z), x), z]))[1]
    return {"paddle_x_m": x, "paddle_force_n_per_m": float(pressure.sum() * step)}


def read_max_speed(solver: SphSolver, plan: SimulationPlan) -> dict[str, float]:
    """Measure the maximum particle speed seaward of the crest.

    Parameters
    ----------
    solver : SphSolver
        Solver at the time of the reading.
    plan : SimulationPlan
        Plan of the simulation.

    Returns
    -------
    dict[str, float]
        Values by series name, which ends in the unit.
    """
    squared_speeds = solver.get_field(U) ** 2 + solver.get_field(W) ** 2
    seaward = solver.get_field(X) < plan.bed.crest_edges[0]
    if plan.case.slide:  # exclude the impact splash, which is unrelated to breaking at the dike
        seaward &= solver.get_field(X) > plan.bed.toe - 3 * plan.depth
    return {"fastest_m_s": math.sqrt((squared_speeds * seaward).max(initial=0))}
