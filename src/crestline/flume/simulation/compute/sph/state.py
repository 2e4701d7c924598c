"""Inputs of the SPH solver, and the layout of its float32 state array: one row per field."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from crestline.core.arrays import Floats

# Rows that a sort reorders. DENSITY is the material's density at zero pressure.
U, W, PRESSURE, REST_VOLUME, DENSITY = range(5)
CARRIED = 5
# For a wall particle, the index of its solid; for a slide particle, its number from 1.
BODY = 5
CARRIED_BY_WALLS = 6
# Rows recomputed in each time step. X and Z are copies of the float64 positions.
X, Z, VOLUME, PRESSURE_RATE, ACCELERATION_X, ACCELERATION_Z = range(6, 12)
# The kernel gradient correction matrix, and the pressure times that matrix.
CORRECTION_XX, CORRECTION_XZ, CORRECTION_ZZ, STRESS_XX, STRESS_XZ, STRESS_ZZ = range(12, 18)
FIELD_COUNT = 18

# Indices into the array of scheme constants that the compiled kernels read.
SUPPORT, BULK_MODULUS, VISCOSITY, DIFFUSIVITY = range(4)


@dataclass(frozen=True)
class SphScheme:
    """Numerical parameters of the SPH scheme.

    Attributes
    ----------
    spacing : float
        Initial particle spacing [m].
    sound_speed : float
        Numerical speed of sound in water [m/s].
    smoothing_ratio : float
        Smoothing length divided by `spacing`.
    viscosity : float
        Monaghan's artificial viscosity coefficient α.
    diffusion : float
        Density diffusion coefficient δ of delta-SPH.
    courant : float
        Courant number, based on the smoothing length and `sound_speed`.
    roughness : float | None
        Equivalent sand roughness of the bed [m]; 0 is hydraulically smooth, None is free slip.
    """

    spacing: float
    sound_speed: float
    smoothing_ratio: float = 2.2
    viscosity: float = 0.01
    diffusion: float = 0.1
    courant: float = 1.2
    roughness: float | None = None

    @property
    def smoothing_length(self) -> float:
        """Smoothing length h [m]."""
        return self.smoothing_ratio * self.spacing

    @property
    def support(self) -> float:
        """Kernel support radius 2h [m]."""
        return 2 * self.smoothing_length

    @property
    def time_step(self) -> float:
        """Maximum time step [s]."""
        # With few neighbours, the shortest acoustic waves need a smaller step.
        courant = self.courant * min(1, self.smoothing_ratio / 1.6)
        return courant * self.smoothing_length / self.sound_speed


@dataclass(frozen=True)
class SlideRheology:
    """Herschel-Bulkley parameters τc [Pa], K [Pa·sⁿ] and n [-]."""

    yield_stress: float
    consistency: float
    flow_index: float


@dataclass(frozen=True)
class FluidParticles:
    """Initial state of the fluid particles.

    Attributes
    ----------
    x, z : Floats
        Position [m].
    u, w : Floats
        Velocity [m/s].
    pressure : Floats
        Gauge pressure [Pa].
    volume : Floats
        Volume per unit width [m²].
    density : Floats
        Density at zero pressure [kg/m³].
    rheology : SlideRheology | None
        Parameters of the viscoplastic material, if any.
    viscoplastic_count : int
        Number of trailing particles that are viscoplastic; the others are water.
    """

    x: Floats
    z: Floats
    u: Floats
    w: Floats
    pressure: Floats
    volume: Floats
    density: Floats
    rheology: SlideRheology | None = None
    viscoplastic_count: int = 0

    def append_material(self, material: FluidParticles, rheology: SlideRheology) -> FluidParticles:
        """Append viscoplastic particles to this water.

        Parameters
        ----------
        material : FluidParticles
            Particles of the slide.
        rheology : SlideRheology
            Parameters of `material`.

        Returns
        -------
        FluidParticles
            The combined particles.
        """
        x, z, u, w, pressure, volume, density = (
            np.r_[getattr(self, name), getattr(material, name)]
            for name in ("x", "z", "u", "w", "pressure", "volume", "density")
        )
        return FluidParticles(x, z, u, w, pressure, volume, density, rheology, len(material.x))


class BodyMotion(Protocol):
    """Motion of a solid that rotates, deforms or responds to the fluid."""

    def advance_body(self, solver: Any, points: Floats, step: float) -> tuple[Floats, Floats]:
        """Advance the body by one time step.

        Parameters
        ----------
        solver : Any
            Solver at the start of the step.
        points : Floats
            x and z of the body's particles, shape (2, n) [m].
        step : float
            Time step [s].

        Returns
        -------
        velocities : Floats
            u and w of `points` over the step, shape (2, n) [m/s].
        outline : Floats
            Rows of (x, z) at the end of the step [m].
        """


@dataclass(frozen=True)
class SolidBoundary:
    """Fixed wall or moving body.

    Attributes
    ----------
    outline : Floats
        Rows of (x, z) [m], with the solid on the right-hand side.
    displacement : Callable[[float], tuple[float, float]] | None
        Prescribed translation (dx, dz) [m] as a function of time [s].
    is_screen : bool
        Whether it only stops spray, and therefore needs no particles.
    motion : BodyMotion | None
        Motion of a body that rotates or responds to the fluid.
    particles : Floats | None
        Rows of x, z and volume, to use instead of layers along the outline.
    """

    outline: Floats
    displacement: Callable[[float], tuple[float, float]] | None = None
    is_screen: bool = False
    motion: BodyMotion | None = None
    particles: Floats | None = None

    @property
    def is_moving(self) -> bool:
        """Whether the solid has a `displacement` or a `motion`."""
        return bool(self.displacement or self.motion)

    @property
    def is_closed(self) -> bool:
        """Whether the outline ends at its first point."""
        return bool(np.array_equal(self.outline[0], self.outline[-1]))


class BlowUpError(ArithmeticError):
    """The simulation became unstable, and has no result."""
