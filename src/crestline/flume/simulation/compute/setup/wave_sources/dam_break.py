"""A reservoir behind a gate."""

import math
from dataclasses import dataclass

from crestline.flume.simulation.compute.setup.bed import FlumeBed
from crestline.flume.simulation.compute.setup.particle_placement import fill_columns
from crestline.flume.simulation.compute.setup.wave_sources.base import (
    WaveSource,
    build_hydrostatic_fluid,
    build_rectangle,
)
from crestline.flume.simulation.compute.sph.state import FluidParticles, SolidBoundary, SphScheme


@dataclass(frozen=True, kw_only=True)
class DamBreakSource(WaveSource):
    """Reservoir from x = 0 to a gate at `x`.

    Attributes
    ----------
    level : float
        Reservoir depth [m].
    gate_speed : float | None
        Upward speed of the gate [m/s]; None for instantaneous removal.
    flow_speed : float
        Flow velocity behind Stoker's bore [m/s].
    """

    level: float
    gate_speed: float | None
    flow_speed: float

    @property
    def top(self) -> float:
        """Reservoir depth [m]."""
        return self.level

    @property
    def speed(self) -> float:
        """Reference speed, allowing for the flow behind the bore [m/s]."""
        return max(super().speed, self.flow_speed / math.sqrt(2))

    @property
    def spacing(self) -> float:
        """Default particle spacing [m].

        On a dry bed, 50 particles span the reservoir depth. Otherwise 40 to 100 do, aiming at 20
        over the downstream depth.
        """
        target = min(self.depth / 20, self.height / 3) if self.depth else self.level / 50
        return min(max(target, self.level / 100), self.level / 40, self.x / 10)

    def compute_extent(self) -> tuple[float, float]:
        """Return the extent of the reservoir.

        Returns
        -------
        start : float
            Position x of the near end [m].
        end : float
            Position x up to which the bed must not rise [m].
        """
        return 0.0, self.x

    def build_solids(self, scheme: SphScheme, wall_height: float) -> list[SolidBoundary]:
        """Build the rising gate.

        Parameters
        ----------
        scheme : SphScheme
            SPH parameters.
        wall_height : float
            Height by which the gate rises [m].

        Returns
        -------
        list[SolidBoundary]
            The gate; empty if it is removed instantaneously.
        """
        if not (speed := self.gate_speed):
            return []
        outline = build_rectangle(
            self.x, self.x + self._compute_gate_thickness(scheme), self.level + scheme.support
        )
        return [SolidBoundary(outline, lambda time: (0.0, min(speed * time, wall_height)))]

    def build_fluid(self, bed: FlumeBed, scheme: SphScheme) -> FluidParticles:
        """Build the reservoir and any downstream water, both at rest.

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
        pools = [
            fill_columns(
                [0, self.x], bed.interpolate_height, lambda x: 0 * x + self.level, scheme.spacing
            )
        ]
        if self.depth:
            pools.append(
                self._fill_pool(self.x + self._compute_gate_thickness(scheme), bed, scheme)
            )
        return build_hydrostatic_fluid(pools, [self.level, self.depth])

    def _compute_gate_thickness(self, scheme: SphScheme) -> float:
        """Return the minimum thickness [m] at which fluid does not interact across the gate."""
        layers = 2 * math.ceil(scheme.smoothing_ratio - 0.5)
        return layers * scheme.spacing if self.gate_speed else 0.0
