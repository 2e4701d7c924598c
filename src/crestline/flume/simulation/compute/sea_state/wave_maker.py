"""Generation and active absorption of waves by a piston and a damping zone.

The piston follows linear wave-maker theory, and retreats in proportion to the excess of the water
level in front of it, which absorbs long waves. Short waves have a vertical velocity, whose
deviation from the target is damped in a zone next to the piston.
"""

import math

import numpy as np
from scipy.ndimage import map_coordinates

from crestline.core.arrays import Array, Floats
from crestline.core.constants import GRAVITY
from crestline.flume.simulation.compute.setup.wave_sources.periodic import (
    DAMPING_ZONE_LENGTH,
    RAMP_PERIODS,
    PaddleDrive,
    PeriodicSource,
)
from crestline.flume.simulation.compute.sph.solver import SphSolver
from crestline.flume.simulation.compute.sph.state import VOLUME, W, X, Z
from crestline.physics.linear_waves import compute_wavenumber

LEVEL_WINDOW_LENGTH = 1.0
"""Length of the Hann window in which the level at the paddle is measured, in depths."""
# These minimise the reflection in linear potential theory, for kh up to 4. Units are the depth h
# and √(h/g).
_DAMPING_RATE = 2.2
_ABSORPTION_GAIN = 0.82
# Until the first calibration, allow for a typical loss of height between the paddle and the toe.
_INITIAL_GAIN = 1.08
_EVANESCENT_MODE_COUNT = 6
# Nodes along x and z at which the target's vertical velocity is evaluated.
_GRID_SHAPE = (25, 9)


class AbsorbingWaveMaker:
    """Controller of the paddle and the damping zone.

    Parameters
    ----------
    source : PeriodicSource
        Source, fitted to the bed.
    drive : PaddleDrive
        Motion of the paddle, updated in place.
    interval : float
        Time between calls of `update_control` [s].

    Attributes
    ----------
    gain : float
        Factor on the target signal that the paddle approaches within about one period.
    applied_gain : float
        Current value of that factor.
    """

    def __init__(self, source: PeriodicSource, drive: PaddleDrive, interval: float) -> None:
        self._source, self._drive, self._interval = source, drive, interval
        self.gain = self.applied_gain = _INITIAL_GAIN
        self._rate = math.sqrt(GRAVITY / source.depth)
        self._omega = math.tau * source.signal.frequency
        self._wavenumber = compute_wavenumber(source.signal.frequency, source.depth)
        self._amplitude = source.signal.amplitude * np.exp(1j * self._wavenumber * source.toe)
        x = np.linspace(0, DAMPING_ZONE_LENGTH * source.depth, _GRID_SHAPE[0])
        z = np.linspace(0, source.depth, _GRID_SHAPE[1])
        self._stroke, self._elevation, self._vertical_velocity = self._build_transfer(x, z)
        self._nodes, weights = x, self._compute_window(x)
        self._level = weights / weights.sum() @ self._elevation

    def update_control(self, solver: SphSolver) -> None:
        """Damp the zone, and set the paddle's acceleration for the next interval.

        Parameters
        ----------
        solver : SphSolver
            Solver at the start of the interval; velocities are updated in place.
        """
        source, drive, time = self._source, self._drive, solver.time
        drive.position = drive(time)[0]
        drive.velocity += drive.acceleration * (time - drive.time)
        drive.time = time
        self.applied_gain += (self.gain - self.applied_gain) * self._interval / source.signal.period
        current = self._compute_components(time)
        distance = solver.get_field(X) - drive.position
        zone = np.flatnonzero(distance < self._nodes[-1])
        self._damp_vertical_velocity(solver, zone, distance[zone], current)
        depth = solver.get_field(VOLUME)[zone] @ self._compute_window(distance[zone])
        excess = depth - source.depth - (self._level @ current).real
        upcoming = self._compute_components(time + self._interval)
        velocity = (1j * self._omega * self._stroke @ upcoming).real
        velocity -= _ABSORPTION_GAIN * self._rate * excess
        # Decelerate before the end of the stroke.
        limits = np.array([-1, 1]) * source.stroke_limit - drive.position
        velocity = np.clip(velocity, *limits / (4 * self._interval))
        drive.acceleration = float(velocity - drive.velocity) / self._interval

    def compute_command(self, x: float, time: float) -> float:
        """Compute the incident elevation that the paddle's motion gives without any loss.

        Parameters
        ----------
        x : float
            Position on the flat floor [m].
        time : float
            Current time [s].

        Returns
        -------
        float
            Elevation [m], at the current gain.
        """
        return float((self._compute_components(time) @ np.exp(-1j * self._wavenumber * x)).real)

    def _compute_components(self, time: float) -> Array:
        """Return the complex elevation [m] of each progressive component at x = 0."""
        # The ramp at the end matters only if a caller continues the run to measure absorption.
        ramp_time = RAMP_PERIODS * self._source.signal.period
        fraction = min(time / ramp_time, 1 - (time - self._source.end_time) / ramp_time, 1)
        ramp = math.sin(math.pi / 2 * max(fraction, 0)) ** 2
        return np.asarray(
            ramp * self.applied_gain * self._amplitude * np.exp(1j * self._omega * time)
        )

    def _compute_window(self, distance: Array) -> Floats:
        """Return the Hann weight [1/m] at each `distance` from the paddle; its integral is 1."""
        length = LEVEL_WINDOW_LENGTH * self._source.depth
        return np.asarray(2 / length * np.sin(np.pi * np.clip(distance / length, 0, 1)) ** 2)

    def _damp_vertical_velocity(
        self, solver: SphSolver, zone: Array, distance: Array, components: Array
    ) -> None:
        """Relax w of the particles `zone`, at `distance` [m] from the paddle, to the target."""
        depth = self._source.depth + np.interp(
            distance, self._nodes, (self._elevation @ components).real
        )
        fractions = distance / self._nodes[-1], solver.get_field(Z)[zone] / depth
        target = map_coordinates(
            (self._vertical_velocity @ components).real,
            [f * (count - 1) for f, count in zip(fractions, _GRID_SHAPE, strict=True)],
            order=1,
            mode="nearest",
        )
        exponent = _DAMPING_RATE * self._rate * self._interval * (1 - fractions[0])
        w = solver.get_field(W)
        w[zone] += (target - w[zone]) * -np.expm1(-exponent)

    def _build_transfer(self, x: Floats, z: Floats) -> tuple[Array, Array, Array]:
        """Return Biésel's solution for a piston, per unit of progressive elevation at x = 0.

        The results are the paddle's displacement, the elevation at `x`, and the vertical velocity
        at `x` and `z`. Their last axis is the component.
        """
        depth, omega = self._source.depth, self._omega
        kh = self._wavenumber * depth
        stroke = -1j * (1 + 2 * kh / np.sinh(2 * kh)) / (2 * np.tanh(kh))
        multiples = np.pi * np.arange(1, _EVANESCENT_MODE_COUNT + 1)[:, None]
        roots = multiples + 0 * kh
        for _ in range(20):  # fixed-point iteration of ω² h / g = −κh tan κh
            roots = multiples - np.arctan(omega**2 * depth / GRAVITY / roots)
        evanescent = stroke * 4 * np.sin(roots) ** 2 / (2 * roots + np.sin(2 * roots))
        # An evanescent mode is a progressive one with the wavenumber −iκ.
        modes = np.vstack([kh, -1j * roots]) / depth
        elevation = np.vstack([np.ones_like(kh), evanescent]) * np.exp(
            -1j * modes * x[:, None, None]
        )
        profile = np.sinh(modes * z[:, None, None]) / np.sinh(modes * depth)
        velocity = 1j * omega * np.einsum("xmf,zmf->xzf", elevation, profile)
        return stroke, elevation.sum(axis=1), velocity
