"""Conversion of a case to a simulation plan. Every case is validated here, before it runs."""

import math
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.constants import GRAVITY, WATER_DENSITY
from crestline.core.errors import InputError
from crestline.flume.settings.case import FlumeCase
from crestline.flume.simulation.compute.setup.bed import FlumeBed, build_bed, drop_repeated_points
from crestline.flume.simulation.compute.setup.wave_sources.base import (
    PrescribedMotion,
    WaveSource,
)
from crestline.flume.simulation.compute.setup.wave_sources.factory import build_wave_source
from crestline.flume.simulation.compute.setup.wave_sources.periodic import PeriodicSource
from crestline.flume.simulation.compute.slides.source import LandslideSource, build_landslide
from crestline.flume.simulation.compute.sph import shear_stress
from crestline.flume.simulation.compute.sph.state import SolidBoundary, SphScheme

MAX_PARTICLES = 2_000_000
MAX_UPDATES = 1e11
"""Limit of particles × time steps: about three hours on one core."""
MIN_RELATIVE_WAVE_HEIGHT = 0.02
"""Wave height / depth below which the default spacing does not resolve the run-up."""
_WALL_HEIGHT_IN_WATER_HEIGHTS = 6


@dataclass(frozen=True)
class SimulationPlan:
    """Validated case with its wave source, bed, SPH parameters, and notes of any adjustment."""

    case: FlumeCase
    source: WaveSource
    bed: FlumeBed
    scheme: SphScheme
    notes: tuple[str, ...] = ()

    @property
    def depth(self) -> float:
        """Still-water depth [m]."""
        return self.case.flume.depth

    @property
    def time_scale(self) -> float:
        """Characteristic time sqrt((depth + wave height) / g) [s]."""
        return math.sqrt((self.source.depth + self.source.height) / GRAVITY)

    @property
    def left(self) -> float:
        """Position x of the flume's near end [m]."""
        return self.source.compute_extent()[0]

    @property
    def wet_start_x(self) -> float:
        """Position x beyond which there is never a paddle or a dry slide slope [m]."""
        if self.case.slide:
            return 0.0
        has_paddle = self.case.wave.has_paddle
        return self.source.compute_extent()[1] + self.scheme.support if has_paddle else self.left

    @property
    def right(self) -> float:
        """Position x of the end wall, or of the outlet for overtopped water [m]."""
        end = float(self.bed.points[-1, 0])
        outlet_length = max(self.source.top, 3 * self.scheme.support)
        return end + outlet_length if self.bed.has_crest else end

    @property
    def arrival_time(self) -> float:
        """Upper estimate of the time at which the wave reaches the shore [s]."""
        source = self.source
        x = np.linspace(source.x, self.bed.find_face_x(self.depth), 400)[1:-1]
        celerity = np.sqrt(
            GRAVITY * (self.depth - self.bed.interpolate_height(x) + source.height / 2)
        )
        travel_time = float(
            (x[-1] - source.x) * np.mean(1 / np.maximum(celerity, 0.1 * source.speed))
        )
        # A paddle can make short waves, which are slower.
        return source.end_time + travel_time * (1.5 if self.case.wave.kind == "paddle" else 1)

    @property
    def reflection_time(self) -> float:
        """Time at which a single wave returns to the dike after reflecting at the near end [s]."""
        if self.case.wave.has_paddle or not self.depth:
            return math.inf
        round_trip = 2 * (self.bed.find_face_x(self.depth / 2) - self.wet_start_x)
        return self.arrival_time + round_trip / self.source.speed - 5 * self.time_scale

    @property
    def fixed_duration(self) -> float | None:
        """Simulated time [s]; None if the run lasts until run-up and overtopping have ended."""
        if self.case.numerics.duration:
            return self.case.numerics.duration
        if self.case.wave.is_periodic:
            return self.source.end_time
        return None if self.source.height else 50 * self.time_scale

    @property
    def expected_duration(self) -> float:
        """`fixed_duration` if there is one, else an estimate of the simulated time [s]."""
        if duration := self.fixed_duration:
            return duration
        source, bed = self.source, self.bed
        swash = bed.find_face_x(self.depth + 2 * source.height) - bed.find_face_x(self.depth)
        return (
            self.arrival_time
            + source.next_crest_delay
            + 3 * self.time_scale
            + 2 * swash / source.speed
        )

    @property
    def max_duration(self) -> float:
        """Simulated time at which the run stops unconditionally [s]."""
        return self.fixed_duration or 2 * self.expected_duration + 30 * self.time_scale

    @property
    def frame_window(self) -> tuple[float, float]:
        """Times between which particle frames are evenly spaced [s]."""
        if isinstance(self.source, PeriodicSource):
            return self.source.find_highest_waves()
        return 0.0, self.expected_duration

    @property
    def particle_count(self) -> int:
        """Estimated number of fluid particles."""
        x = np.linspace(self.left, self.bed.find_face_x(self.depth), 1000)
        area = (
            np.ptp(x)
            * np.maximum(
                self.depth - self.bed.interpolate_height(x) - self.source.compute_floor_height(x), 0
            ).mean()
        )
        area += max(self.source.x, 0) * (self.source.top - self.depth)
        if isinstance(self.source, LandslideSource):
            area += self.source.shape.area
        return int(area / self.scheme.spacing**2)

    @property
    def effective_particle_count(self) -> float:
        """Estimated cost of one time step, in fluid particles; it includes the walls."""
        spacing = self.scheme.spacing
        outline_length = float(np.hypot(*np.diff(self.outline, axis=0).T).sum())
        # An almost empty flume still has the cost of its search grid.
        grid_area = (self.right - self.left) * self.source.top / 20
        return self.particle_count + (outline_length * self.scheme.support + grid_area) / spacing**2

    @property
    def step_count(self) -> float:
        """Estimated number of time steps."""
        return self.expected_duration / self.scheme.time_step

    @property
    def incident_x(self) -> float | None:
        """Position at which the incident wave is measured [m]; None without a single wave."""
        source = self.source
        if not (self.depth and source.height) or self.case.wave.is_periodic:
            return None
        if self.case.gauges.incident_x is not None:
            return self.case.gauges.incident_x
        if self.case.wave.kind == "solitary":
            return source.x + self.depth
        start = source.compute_extent()[1]
        return start + min(10 * self.depth, 0.55 * (self.bed.toe - start))

    @property
    def gauges(self) -> tuple[float, ...]:
        """Positions of the wave gauges [m]: `gauges.x` if set, else the defaults."""
        if isinstance(self.source, PeriodicSource):
            return (*self.case.gauges.x, *self.source.array_x.tolist())
        slide_station = (
            self.source.first_station if isinstance(self.source, LandslideSource) else None
        )
        defaults = (slide_station, self.incident_x, self.bed.toe)
        return self.case.gauges.x or tuple(x for x in defaults if x is not None)

    @property
    def outline(self) -> Floats:
        """Rows of (x, z) of the fixed walls and the bed, from left to right [m]."""
        # Leave space for a paddle behind the water.
        left = self.left - (4 * self.scheme.support if self.case.wave.has_paddle else 0)
        height = _WALL_HEIGHT_IN_WATER_HEIGHTS * self.source.top
        end, floor_end = self.bed.points[-1, 0], self.right + 2 * self.scheme.support
        landward_floor = [[end, 0], [floor_end, 0]] if self.bed.has_crest else np.empty((0, 2))
        return drop_repeated_points(
            np.vstack([self.source.build_near_end(left, height), self.bed.points, landward_floor])
        )

    def build_solids(self) -> list[SolidBoundary]:
        """Build the solid boundaries.

        Returns
        -------
        list[SolidBoundary]
            The fixed outline, then spray screens above its walls, then any gate, paddle or block.
        """
        outline = self.outline
        screens = [
            SolidBoundary(np.array([top, top * (1, 1000)]), is_screen=True)
            for top in (outline[:1] if self.bed.has_crest else outline[[0, -1]])
        ]
        return [
            SolidBoundary(outline),
            *screens,
            *self.source.build_solids(self.scheme, outline[0, 1]),
        ]


def plan_case(case: FlumeCase, path: PrescribedMotion | None = None) -> SimulationPlan:
    """Validate a case, and choose its geometry and numerical parameters.

    Parameters
    ----------
    case : FlumeCase
        Case settings.
    path : PrescribedMotion | None, optional
        Motion of the paddle or block, read from `wave.file`.

    Returns
    -------
    SimulationPlan
        The plan.

    Raises
    ------
    InputError
        If the case is physically impossible, under-resolved or over the size limits.
    """
    source = (
        build_landslide(case, case.slide, path) if case.slide else build_wave_source(case, path)
    )
    numerics = case.numerics
    bed = build_bed(
        case,
        source_x=source.x,
        wall_height=_WALL_HEIGHT_IN_WATER_HEIGHTS * source.top,
        default_distance=source.default_distance,
    )
    source = source.fit_to_bed(bed)
    scheme = SphScheme(
        numerics.spacing or source.spacing,
        numerics.sound_speed or 10 * source.speed,
        roughness=case.flume.roughness if case.flume.friction else None,
        **numerics.model_dump(include={"smoothing_ratio", "viscosity"}, exclude_none=True),
    )
    if case.slide and case.slide.material == "viscoplastic":
        # Sound is slower in a dense slide, and faster in a light one.
        courant = shear_stress.COURANT * math.sqrt(case.slide.density / WATER_DENSITY)
        scheme = replace(scheme, courant=min(scheme.courant, courant))
    notes = []
    if source.x < 0:
        notes.append(
            f"The crest starts at x = {source.x:.3g} m, so that the wave's front is clear of the"
            " toe."
        )
    if bed.has_crest and (deficit := _compute_thickness_deficit(bed, case.flume.depth, scheme)) > 0:
        bed = replace(bed, points=np.vstack([bed.points, bed.points[-1] + (deficit, 0)]))
        notes.append(
            f"The crest is widened by {deficit:.2g} m, to the minimum wall thickness at this"
            " spacing."
        )
    plan = SimulationPlan(case, source, bed, scheme, tuple(notes))
    _check_floor_length(plan)
    _check_numerics(plan)
    _check_roughness(plan)
    source.check_resolution(scheme)
    _check_gauges(plan)
    return plan


def _compute_thickness_deficit(bed: FlumeBed, depth: float, scheme: SphScheme) -> float:
    """Return the width [m] that a wall lacks to contain the kernel support at still water."""
    thickness = bed.points[-1, 0] - bed.find_face_x(depth)
    return float(scheme.support + scheme.spacing - thickness) if len(bed.step_positions) else 0.0


def _check_floor_length(plan: SimulationPlan) -> None:
    """Raise InputError if the toe is too close to the wave source."""
    required_x = plan.source.compute_extent()[1] + 2 * plan.scheme.support
    if plan.bed.toe < required_x:
        raise InputError(
            f"The dike, bed or end wall starts at x = {plan.bed.toe:.4g} m, but the wave's source"
            f" needs a flat floor up to x = {required_x:.4g} m.",
            hint="Increase flume.length or wave.distance, or reduce numerics.spacing.",
        )


def _check_numerics(plan: SimulationPlan) -> None:
    """Raise InputError if the spacing or sound speed is unsuitable, or the case is too large."""
    source, scheme, numerics = plan.source, plan.scheme, plan.case.numerics
    min_dimension = min(plan.depth or np.inf, source.x if source.x > 0 else np.inf)
    if scheme.spacing > min(source.top / 5, min_dimension / 2):
        raise InputError(
            f"A spacing of {scheme.spacing:.3g} m is too coarse for this water depth or length.",
            hint=f"Set numerics.spacing to {min(source.top / 25, min_dimension / 4):.2g} or less.",
        )
    if numerics.spacing is None and 0 < source.height < MIN_RELATIVE_WAVE_HEIGHT * plan.depth * (
        1 - 1e-9
    ):
        raise InputError(
            f"The wave would be about {source.height:.2g} m high, under"
            f" {MIN_RELATIVE_WAVE_HEIGHT} of the depth: too low for the default spacing.",
            hint="Check its units, or set numerics.spacing to the wave's height or less.",
        )
    if scheme.sound_speed < 5 * source.speed:
        raise InputError(
            f"numerics.sound_speed = {scheme.sound_speed:g} m/s makes the water too compressible.",
            hint=f"It must be at least {5 * source.speed:.3g} m/s; the default is twice that.",
        )
    particles, steps = plan.effective_particle_count, plan.step_count
    if particles > MAX_PARTICLES or max(particles, 2000) * steps > MAX_UPDATES:
        raise InputError(
            f"The case needs about {particles:,.0f} particles and {steps:,.0f} steps. The limits"
            f" are {MAX_PARTICLES:,} particles, and {MAX_UPDATES:.0e} particles × steps.",
            hint=f"Set numerics.spacing above {scheme.spacing:.3g} m, shorten the flume, or reduce"
            + (" wave.count." if plan.case.wave.is_periodic else " numerics.duration."),
        )


def _check_roughness(plan: SimulationPlan) -> None:
    """Raise InputError if the roughness is too large for a friction law, as after a unit error."""
    if (roughness := plan.case.flume.roughness) > plan.source.top / 2:
        raise InputError(
            f"flume.roughness = {roughness:g} m is over half the flow depth of"
            f" {plan.source.top:.3g} m.",
            hint=f'A number is in metres. For millimetres, write "{roughness:g} mm".',
        )


def _check_gauges(plan: SimulationPlan) -> None:
    """Raise InputError if a gauge, sensor or profile time is outside the simulated domain."""
    gauges = plan.case.gauges
    start = plan.wet_start_x
    shore = plan.bed.find_face_x(plan.depth)
    station = () if gauges.incident_x is None else (gauges.incident_x,)
    for key, values, low, high, unit in (
        ("x", gauges.x, start, plan.right, "m"),
        ("incident_x", station, max(start, plan.source.x), shore, "m"),
        ("pressure_z", gauges.pressure_z, 0, plan.bed.top, "m"),
        ("profile_times", gauges.profile_times, 0, plan.max_duration, "s"),
    ):
        if outside := [value for value in values if not low <= value <= high]:
            raise InputError(
                f"gauges.{key} has {outside[0]:g} {unit}, outside this case's {low:.4g} to"
                f" {high:.4g} {unit}."
            )
