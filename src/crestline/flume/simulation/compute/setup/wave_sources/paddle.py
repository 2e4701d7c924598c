"""A piston paddle with a prescribed motion."""

import math
from dataclasses import dataclass, field

import numpy as np

from crestline.core.constants import GRAVITY
from crestline.core.errors import InputError
from crestline.flume.simulation.compute.setup.wave_sources.base import (
    PrescribedMotion,
    WaveSource,
    build_rectangle,
)
from crestline.flume.simulation.compute.sph.state import SolidBoundary, SphScheme


@dataclass(frozen=True, kw_only=True)
class PaddleSource(WaveSource):
    """Piston paddle that follows `path`."""

    path: PrescribedMotion = field(repr=False)

    def compute_extent(self) -> tuple[float, float]:
        """Return the range of the paddle's stroke.

        Returns
        -------
        start : float
            Position x of the near end [m].
        end : float
            Position x up to which the bed must not rise [m].
        """
        return float(self.path.position.min()), float(self.path.position.max())

    def build_solids(self, scheme: SphScheme, wall_height: float) -> list[SolidBoundary]:
        """Build the paddle, with its face initially at x = 0.

        Parameters
        ----------
        scheme : SphScheme
            SPH parameters.
        wall_height : float
            Height of the paddle [m].

        Returns
        -------
        list[SolidBoundary]
            A list of the paddle alone.
        """
        curve = self.path.build_interpolator()
        outline = build_rectangle(-2.5 * scheme.support, 0, wall_height)
        return [SolidBoundary(outline, lambda time: (curve(time), 0.0))]


def build_paddle_source(depth: float, path: PrescribedMotion) -> PaddleSource:
    """Build a paddle source, estimating its wave height from its maximum Froude number.

    Parameters
    ----------
    depth : float
        Still-water depth [m].
    path : PrescribedMotion
        Motion of the paddle.

    Returns
    -------
    PaddleSource
        The source.

    Raises
    ------
    InputError
        If the Froude number exceeds 2.
    """
    speeds = np.abs(np.diff(path.position) / np.diff(path.time))
    froude = speeds.max() / math.sqrt(GRAVITY * depth)
    if froude > 2:
        raise InputError(
            f"The paddle would move at {speeds.max():.3g} m/s, {froude:.3g} times as fast as a long"
            " wave.",
            hint='If its positions are not in metres, give wave.unit, such as "cm".',
        )
    end_time = path.time[1:][speeds >= 0.05 * speeds.max()][-1]
    return PaddleSource(depth, depth * froude * (1 + froude / 4), end_time=end_time, path=path)
