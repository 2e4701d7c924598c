"""A solitary wave as the initial condition."""

from dataclasses import dataclass

import numpy as np

from crestline.core.constants import WATER_DENSITY
from crestline.flume.simulation.compute.setup.bed import FlumeBed
from crestline.flume.simulation.compute.setup.wave_sources.base import WaveSource
from crestline.flume.simulation.compute.sph.state import FluidParticles, SphScheme
from crestline.physics.solitary import half_length_rayleigh1876, solitary_wave_clamond2013


@dataclass(frozen=True)
class SolitaryWaveSource(WaveSource):
    """Exact solitary wave, imposed as the initial condition."""

    def fit_to_bed(self, bed: FlumeBed) -> WaveSource:
        """Move the crest seaward if necessary, so that the wave's front is clear of the toe.

        Parameters
        ----------
        bed : FlumeBed
            Bed profile.

        Returns
        -------
        WaveSource
            The positioned source.
        """
        # The wave has permanent form on a flat floor, so an earlier start only shifts the time.
        return SolitaryWaveSource(
            self.depth, self.height, min(0.0, bed.toe - self._compute_half_length(0.03))
        )

    def compute_extent(self) -> tuple[float, float]:
        """Compute the extent behind the crest, to where the elevation is 1 % of the height.

        Returns
        -------
        start : float
            Position x of the near end [m].
        end : float
            Position x up to which the bed must not rise [m].
        """
        return self.x - self._compute_half_length(0.01), 0.0

    def build_fluid(self, bed: FlumeBed, scheme: SphScheme) -> FluidParticles:
        """Build water with the surface, velocity and pressure of the exact wave.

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
        wave = solitary_wave_clamond2013(wave_height=self.height, depth=self.depth)
        x, z, volume = self._fill_pool(
            self.compute_extent()[0], bed, scheme, lambda x: self.depth + wave.elevation(x - self.x)
        )
        return FluidParticles(
            x, z, *wave.flow(x - self.x, z), volume, np.full(len(x), WATER_DENSITY)
        )

    def _compute_half_length(self, fraction: float) -> float:
        """Return the distance [m] from the crest to `fraction` of the wave height."""
        return half_length_rayleigh1876(wave_height=self.height, depth=self.depth, share=fraction)
