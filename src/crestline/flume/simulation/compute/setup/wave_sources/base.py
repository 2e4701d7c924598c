"""The base class of wave sources, and the geometry that they share."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.constants import GRAVITY, WATER_DENSITY
from crestline.flume.simulation.compute.setup.bed import FlumeBed
from crestline.flume.simulation.compute.setup.particle_placement import HeightFunction, fill_columns
from crestline.flume.simulation.compute.sph.state import FluidParticles, SolidBoundary, SphScheme


@dataclass(frozen=True)
class PrescribedMotion:
    """Sampled motion of a paddle or a block.

    Attributes
    ----------
    time : Floats
        Strictly increasing times, from 0 [s].
    position : Floats
        Displacement towards the dike or down the slope, from 0 [m].
    """

    time: Floats
    position: Floats

    def build_interpolator(self) -> Callable[[float], float]:
        """Build a shape-preserving cubic (PCHIP) interpolator of the position.

        Returns
        -------
        Callable[[float], float]
            Function from time [s] to position [m]; constant after the last sample.
        """
        from scipy.interpolate import PchipInterpolator

        curve, end = PchipInterpolator(self.time, self.position), self.time[-1]
        return lambda time: float(curve(min(time, end)))


@dataclass(frozen=True)
class WaveSource:
    """Base class of wave sources; by itself, still water.

    Attributes
    ----------
    depth : float
        Still-water depth [m].
    height : float
        Estimated wave height, from which the numerical parameters are chosen [m].
    x : float
        Position at which the wave starts [m].
    end_time : float
        Time at which the source stops generating the wave [s].
    path : PrescribedMotion | None
        Motion of the paddle or block, if prescribed.
    """

    depth: float
    height: float = 0.0
    x: float = 0.0
    end_time: float = 0.0
    path: PrescribedMotion | None = field(default=None, repr=False)

    @property
    def is_driven(self) -> bool:
        """Whether a moving solid does work on the fluid."""
        return bool(self.end_time)

    @property
    def top(self) -> float:
        """Maximum initial surface height above the floor [m]."""
        return self.depth + self.height

    @property
    def speed(self) -> float:
        """Reference speed [m/s]; the default sound speed is ten times this."""
        return math.sqrt(GRAVITY * (self.depth + self.height))

    @property
    def spacing(self) -> float:
        """Default particle spacing [m]: depth / 25, and down to depth / 50 for a low wave."""
        return min(
            self.depth / 25, max(self.height / 3, self.depth / 50) if self.height else np.inf
        )

    @property
    def default_distance(self) -> float | None:
        """Distance to the toe if the case gives none [m]; None if the case must give it."""
        return None

    @property
    def next_crest_delay(self) -> float:
        """Time after one crest within which a higher crest may reach the far end [s]."""
        return 0.0

    def fit_to_bed(self, bed: FlumeBed) -> WaveSource:
        """Position the source relative to the bed.

        Parameters
        ----------
        bed : FlumeBed
            Bed profile.

        Returns
        -------
        WaveSource
            The positioned source.
        """
        return self

    def compute_extent(self) -> tuple[float, float]:
        """Compute the part of the flume that the source occupies.

        Returns
        -------
        start : float
            Position x of the near end [m].
        end : float
            Position x up to which the bed must not rise [m].
        """
        return 0.0, 0.0

    def compute_floor_height(self, x: Floats) -> Floats:
        """Compute the height of the ground at the near end, which is zero except for a slide.

        Parameters
        ----------
        x : Floats
            Positions along the flume [m].

        Returns
        -------
        Floats
            Height above the floor [m].
        """
        return np.zeros_like(x)

    def build_near_end(self, left: float, wall_height: float) -> Floats:
        """Build the outline of the flume's near end.

        Parameters
        ----------
        left : float
            Position x of the wall [m].
        wall_height : float
            Height of the wall [m].

        Returns
        -------
        Floats
            Rows of (x, z) from the top down to the floor [m].
        """
        return np.array([[left, wall_height], [left, 0]])

    def check_resolution(self, scheme: SphScheme) -> None:
        """Raise InputError if the particle spacing does not resolve the source.

        Parameters
        ----------
        scheme : SphScheme
            SPH parameters.
        """

    def build_solids(self, scheme: SphScheme, wall_height: float) -> list[SolidBoundary]:
        """Build the source's moving solids.

        Parameters
        ----------
        scheme : SphScheme
            SPH parameters.
        wall_height : float
            Height of the flume's walls [m].

        Returns
        -------
        list[SolidBoundary]
            The gate, paddle or block; empty if there is none.
        """
        return []

    def build_fluid(self, bed: FlumeBed, scheme: SphScheme) -> FluidParticles:
        """Build still water in hydrostatic equilibrium.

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
        return build_hydrostatic_fluid([self._fill_pool(0.0, bed, scheme)], [self.depth])

    def _fill_pool(
        self,
        start: float,
        bed: FlumeBed,
        scheme: SphScheme,
        surface: HeightFunction | None = None,
        floor: HeightFunction | None = None,
    ) -> tuple[Floats, Floats, Floats]:
        """Return x, z and volume of the particles from `start` to the shoreline."""
        end = bed.find_face_x(self.depth if surface is None else self.depth + 0.03 * self.height)
        steps = [x for x in bed.step_positions if start + scheme.spacing < x < end - scheme.spacing]
        level = surface or (lambda x: np.full(len(x), self.depth))
        return fill_columns(
            [start, *steps, end], floor or bed.interpolate_height, level, scheme.spacing
        )


def build_rectangle(left: float, right: float, height: float) -> Floats:
    """Build the closed, clockwise outline of a rectangle that stands on the floor.

    Parameters
    ----------
    left, right : float
        Positions x of its sides [m].
    height : float
        Height of its top [m].

    Returns
    -------
    Floats
        Rows of (x, z) [m].
    """
    return np.array([[left, 0], [left, height], [right, height], [right, 0], [left, 0]])


def build_hydrostatic_fluid(
    pools: list[tuple[Floats, Floats, Floats]], levels: list[float]
) -> FluidParticles:
    """Combine pools of particles into water at rest, with hydrostatic pressure.

    Parameters
    ----------
    pools : list[tuple[Floats, Floats, Floats]]
        x [m], z [m] and volume [m²] of each pool's particles.
    levels : list[float]
        Surface height of each pool above the floor [m].

    Returns
    -------
    FluidParticles
        The fluid particles.
    """
    x, z, volume = np.concatenate(pools, axis=1)
    level = np.repeat(levels[: len(pools)], [len(pool[0]) for pool in pools])
    pressure = WATER_DENSITY * GRAVITY * (level - z)
    return FluidParticles(x, z, 0 * x, 0 * x, pressure, volume, np.full(len(x), WATER_DENSITY))
