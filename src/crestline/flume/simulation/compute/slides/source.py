"""Landslide as a wave source: its position in the flume, and its particles."""

import math
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.constants import GRAVITY, WATER_DENSITY
from crestline.core.errors import InputError
from crestline.flume.settings.case import FlumeCase
from crestline.flume.settings.slide import SlideSettings
from crestline.flume.simulation.compute.setup.bed import FlumeBed
from crestline.flume.simulation.compute.setup.particle_placement import fill_columns
from crestline.flume.simulation.compute.setup.wave_sources.base import (
    PrescribedMotion,
    WaveSource,
    build_hydrostatic_fluid,
)
from crestline.flume.simulation.compute.slides.descent_estimate import (
    DescentEstimate,
    check_speed,
    check_start_position,
    estimate_free_descent,
    estimate_prescribed_descent,
)
from crestline.flume.simulation.compute.slides.geometry import (
    SlideRamp,
    SlideShape,
    build_slide_shape,
    compute_vertical_extent,
)
from crestline.flume.simulation.compute.slides.rigid_block import RigidBlock
from crestline.flume.simulation.compute.sph.state import (
    FluidParticles,
    SlideRheology,
    SolidBoundary,
    SphScheme,
)

NEAREST_STATION = 2.7
"""In depths from the shoreline. Closer in, the impact crater and splash have not formed a wave."""
_MIN_TRAVEL_IN_DEPTHS = 4
_MIN_PARTICLE_LAYERS = 2.5


@dataclass(frozen=True, kw_only=True)
class LandslideSource(WaveSource):
    """Viscoplastic or rigid slide on a slope at the flume's near end.

    Attributes
    ----------
    slide : SlideSettings
        Slide settings.
    width : float
        Flume width [m].
    ramp, shape
        Geometry of the slope and of the slide.
    descent : DescentEstimate
        Estimated speeds and times.
    far_end : float
        Position x at which the flat floor ends [m].
    """

    slide: SlideSettings
    width: float
    ramp: SlideRamp
    shape: SlideShape
    descent: DescentEstimate
    far_end: float = math.inf

    @property
    def is_block(self) -> bool:
        """Whether the slide is rigid."""
        return self.slide.material == "block"

    @property
    def is_driven(self) -> bool:
        """Whether a moving solid does work on the fluid, as only a block does."""
        return self.is_block

    @property
    def mass(self) -> float:
        """Total mass over the flume's width [kg]."""
        return self.slide.density * self.shape.area * self.width

    @property
    def speed(self) -> float:
        """Reference speed, allowing for the slide's speed and density [m/s]."""
        # All particles share one bulk modulus, so sound is slower in a dense slide.
        density = WATER_DENSITY if self.is_block else max(self.slide.density, WATER_DENSITY)
        return max(super().speed, self.descent.max_speed * math.sqrt(density / WATER_DENSITY / 2))

    @property
    def spacing(self) -> float:
        """Default particle spacing [m]: depth / 30, or finer for a thin slide."""
        return min(self.depth / 30, self.shape.thickness / (4 if self.is_block else 8))

    @property
    def first_station(self) -> float:
        """Position x of the first station at which the wave is measured [m]."""
        return max(NEAREST_STATION * self.depth, self.ramp.toe)

    @property
    def next_crest_delay(self) -> float:
        """Delay [s] of the second crest of the dispersive train, which is often the highest."""
        # The first two crests are 3.8 dispersion times apart for an Airy wave train, and up to 5.5
        # for a slide's.
        dispersion_time = (self.far_end / (2 * self.depth)) ** (1 / 3) * math.sqrt(
            self.depth / GRAVITY
        )
        return float(6 * dispersion_time)

    def fit_to_bed(self, bed: FlumeBed) -> WaveSource:
        """Set `far_end`, and check that the floor is long enough for the wave and the block.

        Parameters
        ----------
        bed : FlumeBed
            Bed profile.

        Returns
        -------
        WaveSource
            The positioned source.

        Raises
        ------
        InputError
            If the floor is too short, or the prescribed motion exceeds `max_travel`.
        """
        if bed.toe < (required_x := self.first_station + _MIN_TRAVEL_IN_DEPTHS * self.depth):
            raise InputError(
                f"The dike, bed or end wall starts at x = {bed.toe:.4g} m, but the slide's wave"
                f" needs a flat floor up to x = {required_x:.4g} m to form and be measured.",
                hint="Increase flume.length or wave.distance. x = 0 is the slide's shoreline.",
            )
        placed = replace(self, far_end=bed.toe)
        if self.path and (path_length := self.path.position.max()) > placed.max_travel + 1e-9:
            raise InputError(
                f"The path takes the block {path_length:.4g} m, but its maximum travel is"
                f" {placed.max_travel:.4g} m.",
                hint="To pass the slope's toe it needs slide.toe_radius. Check wave.unit too.",
            )
        return placed

    @property
    def max_travel(self) -> float:
        """Maximum travel of a block [m]: to a sharp toe, or else to one depth from `far_end`."""
        ramp = self.ramp
        floor = self.far_end - self.depth - ramp.toe if ramp.radius else 0
        return ramp.arc_end + floor + self.slide.distance

    @property
    def _slope(self) -> Floats:
        """Rows of (x, z) of the slope, extending above both the slide and the swash."""
        rear = self.shape.along[0] + (self.path.position.min() if self.path else 0)
        swash = -2 * self.height / math.sin(self.ramp.angle)
        return self.ramp.build_polyline(min(rear, swash) - self.depth / 2)

    def compute_extent(self) -> tuple[float, float]:
        """Compute the extent of the slope, from its top to its toe.

        Returns
        -------
        start : float
            Position x of the near end [m].
        end : float
            Position x up to which the bed must not rise [m].
        """
        return float(self._slope[0, 0]), self.ramp.toe

    def compute_floor_height(self, x: Floats) -> Floats:
        """Interpolate the height of the slope.

        Parameters
        ----------
        x : Floats
            Positions along the flume [m].

        Returns
        -------
        Floats
            Height above the floor [m].
        """
        return np.asarray(np.interp(x, *self._slope.T))

    def build_near_end(self, left: float, wall_height: float) -> Floats:
        """Build the outline of the slope, with a wall one depth high at its top.

        Parameters
        ----------
        left, wall_height : float
            Unused; the slope determines both.

        Returns
        -------
        Floats
            Rows of (x, z) from the top down to the floor [m].
        """
        slope = self._slope
        return np.vstack([slope[0] + (0, self.depth), slope])

    def check_resolution(self, scheme: SphScheme) -> None:
        """Raise InputError if the slide is under 2.5 particles thick or long.

        Parameters
        ----------
        scheme : SphScheme
            SPH parameters.
        """
        if scheme.spacing > (thickness := self.shape.thickness) / _MIN_PARTICLE_LAYERS:
            raise InputError(
                f"A spacing of {scheme.spacing:.3g} m is too coarse for a slide {thickness:.3g} m"
                " thick.",
                hint=f"Set numerics.spacing to {self.spacing:.2g} or less, or omit it.",
            )
        if self.shape.length < _MIN_PARTICLE_LAYERS * scheme.spacing:
            raise InputError(
                f"The slide would be only {self.shape.length:.3g} m long, and {thickness:.3g} m"
                " thick.",
                hint="Check slide.mass, which is the total in kg over flume.width.",
            )

    def build_solids(self, scheme: SphScheme, wall_height: float) -> list[SolidBoundary]:
        """Build the rigid block.

        Parameters
        ----------
        scheme : SphScheme
            SPH parameters.
        wall_height : float
            Unused.

        Returns
        -------
        list[SolidBoundary]
            The block; empty for a viscoplastic slide.
        """
        if not self.is_block:
            return []
        path = self.path.build_interpolator() if self.path else None
        block = RigidBlock(
            self.slide, self.ramp, self.shape, scheme.spacing, max_travel=self.max_travel, path=path
        )
        return [block.build_solid()]

    def build_fluid(self, bed: FlumeBed, scheme: SphScheme) -> FluidParticles:
        """Build still water, followed by the particles of a viscoplastic slide.

        Parameters
        ----------
        bed : FlumeBed
            Bed profile.
        scheme : SphScheme
            SPH parameters.

        Returns
        -------
        FluidParticles
            The initial fluid particles.
        """
        water = build_hydrostatic_fluid(self._fill_pools(bed, scheme), [self.depth] * 3)
        if self.is_block:
            return water
        slide, angle = self.slide, self.ramp.angle
        along, above, volume = self.shape.build_particles(scheme.spacing)
        x, z = self.ramp.to_cartesian(along, above)
        top = self.shape.interpolate_thickness(along)
        water_cover = np.maximum(self.depth - self.ramp.to_cartesian(along, top)[1], 0)
        weight = slide.density * (top - above) * math.cos(angle) + WATER_DENSITY * water_cover
        speed = np.full(len(x), slide.speed or 0.0)
        u, w = speed * math.cos(angle), -speed * math.sin(angle)
        material = FluidParticles(
            x, z, u, w, GRAVITY * weight, volume, np.full(len(x), slide.density)
        )
        rheology = SlideRheology(
            slide.yield_stress or 0, slide.consistency or 0, slide.flow_index or 1
        )
        return water.append_material(material, rheology)

    def _fill_pools(self, bed: FlumeBed, scheme: SphScheme) -> list[tuple[Floats, Floats, Floats]]:
        """Fill the water beyond the slide, above it, and under its overhanging front."""
        outline = self.ramp.to_cartesian(self.shape.along, self.shape.above).T
        outline = np.vstack([outline, outline[0]])
        is_submerged = self.slide.distance < 0
        slide_end_x = float(outline[:, 0].max()) if is_submerged else 0.0
        full_bed = replace(bed, points=np.vstack([self._slope, bed.points]))
        level = lambda x: np.full(len(x), self.depth)  # noqa: E731
        pools = [self._fill_pool(slide_end_x, bed, scheme, floor=full_bed.interpolate_height)]
        if is_submerged:
            front_base_x = float(outline[-2, 0])
            top = lambda x: np.maximum(  # noqa: E731
                compute_vertical_extent(outline, x)[1], self.compute_floor_height(x)
            )
            underside = lambda x: np.minimum(compute_vertical_extent(outline, x)[0], self.depth)  # noqa: E731
            pools.append(fill_columns([0, slide_end_x], top, level, scheme.spacing))
            if slide_end_x > front_base_x:
                pools.append(
                    fill_columns(
                        [front_base_x, slide_end_x],
                        self.compute_floor_height,
                        underside,
                        scheme.spacing,
                    )
                )
        return pools


def build_landslide(
    case: FlumeCase, slide: SlideSettings, path: PrescribedMotion | None
) -> LandslideSource:
    """Validate a slide, and estimate its descent and its wave height.

    Parameters
    ----------
    case : FlumeCase
        Case settings.
    slide : SlideSettings
        The case's [slide] table.
    path : PrescribedMotion | None
        Prescribed motion of a block, if any.

    Returns
    -------
    LandslideSource
        The wave source.

    Raises
    ------
    InputError
        If the slide's geometry or motion is impossible.
    """
    depth, width = case.flume.depth, case.flume.width
    if depth < 1e-6 or width is None:
        raise InputError(
            f"A slide needs flume.depth > 0 and flume.width, got depth {depth:g} and width {width}."
        )
    ramp = SlideRamp(math.radians(slide.slope_deg), depth, slide.toe_radius)
    shape = build_slide_shape(slide, width)
    check_start_position(slide, ramp, shape)
    descent = (
        estimate_prescribed_descent(slide, path)
        if path
        else estimate_free_descent(slide, ramp, shape)
    )
    check_speed(descent, depth)
    # This estimate only sets the numerical parameters: the wave height increases with the slide's
    # speed and with the square root of its size.
    size = min(shape.thickness / depth, math.sqrt(shape.area) / depth)
    height = depth * min(
        max(0.35 * descent.entry_speed / math.sqrt(GRAVITY * depth) * size**0.5, 0.05), 1.5
    )
    return LandslideSource(
        depth,
        height,
        end_time=descent.max_speed_time + 2 * math.sqrt(depth / GRAVITY),
        path=path,
        slide=slide,
        width=width,
        ramp=ramp,
        shape=shape,
        descent=descent,
    )
