"""A piston paddle that generates regular or irregular waves, and absorbs their reflection."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.constants import GRAVITY
from crestline.core.errors import InputError
from crestline.flume.settings.case import FlumeCase
from crestline.flume.simulation.compute.sea_state.wave_signal import (
    WaveSignal,
    build_jonswap_signal,
    build_regular_signal,
)
from crestline.flume.simulation.compute.setup.bed import FlumeBed
from crestline.flume.simulation.compute.setup.wave_sources.base import WaveSource, build_rectangle
from crestline.flume.simulation.compute.sph.solid_boundaries import build_wall_particles
from crestline.flume.simulation.compute.sph.state import SolidBoundary, SphScheme
from crestline.physics.linear_waves import compute_group_velocity, compute_wavenumber

DAMPING_ZONE_LENGTH = 3.0
"""Length of the zone in front of the paddle that absorbs short waves, in depths."""
RAMP_PERIODS = 2
"""Duration of the start-up ramp, in periods."""
MIN_PARTICLES_PER_HEIGHT = 3
"""Wave height / spacing below which the waves decay too fast to be generated."""
_SETTLING_PERIODS = 6
# Distances of the reflection gauges from the toe, in wavelengths. No two gaps are equal.
_ARRAY_OFFSETS = (0.5, 0.44, 0.35, 0.23, 0.1)
_DEFAULT_COUNTS = {"regular": 20, "jonswap": 100}
_DEFAULT_GAMMA = 3.3
# Limit of height / (L tanh kh). Miche's limit of a single wave is 0.142.
_MAX_STEEPNESS = {"regular": 0.11, "jonswap": 0.09}
_MAX_RELATIVE_DEPTH = 3.5
_MAX_DURATION_IN_TIME_SCALES = 20_000


@dataclass
class PaddleDrive:
    """State of a paddle's motion at constant acceleration, which a controller updates.

    Attributes
    ----------
    time : float
        Time of the last update [s].
    position, velocity, acceleration : float
        Values at `time` [m, m/s, m/s²].
    """

    time: float = 0.0
    position: float = 0.0
    velocity: float = 0.0
    acceleration: float = 0.0

    def __call__(self, time: float) -> tuple[float, float]:
        """Extrapolate the displacement.

        Parameters
        ----------
        time : float
            Time [s].

        Returns
        -------
        tuple[float, float]
            Dx and dz [m].
        """
        elapsed = time - self.time
        return self.position + elapsed * (self.velocity + elapsed * self.acceleration / 2), 0.0


@dataclass(frozen=True, kw_only=True)
class PeriodicSource(WaveSource):
    """Absorbing piston at x = 0. `height` is that of a regular wave, or Hm0.

    Attributes
    ----------
    signal : WaveSignal
        Target incident waves at the toe.
    toe : float
        Position x of the toe [m].
    """

    signal: WaveSignal = field(repr=False)
    toe: float = 0.0

    @cached_property
    def wavenumber(self) -> float:
        """Wavenumber at the signal's period [1/m]."""
        return float(compute_wavenumber(1 / self.signal.period, self.depth))

    @property
    def wavelength(self) -> float:
        """Wavelength at the signal's period [m]."""
        return math.tau / self.wavenumber

    @property
    def stroke_limit(self) -> float:
        """Maximum displacement of the paddle, with a margin for absorption and long waves [m]."""
        return self.height * (2 + 2 / math.tanh(self.wavenumber * self.depth))

    @property
    def spacing(self) -> float:
        """Default particle spacing [m]: height / 5, within a 16th to a 50th of the depth."""
        return min(max(self.height / 5, self.depth / 50), self.depth / 16)

    @property
    def default_distance(self) -> float:
        """Shortest distance to the toe that holds the damping zone and the gauge array [m]."""
        clearance = max(DAMPING_ZONE_LENGTH * self.depth, self.stroke_limit + self.depth)
        return clearance + _ARRAY_OFFSETS[0] * self.wavelength

    @property
    def array_x(self) -> Floats:
        """Positions of the gauges that separate incident and reflected waves [m]."""
        return np.asarray(self.toe - self.wavelength * np.array(_ARRAY_OFFSETS))

    @property
    def analysis_start(self) -> float:
        """Start of the analysed repeat period [s]. One period follows it, for the taper."""
        return self.end_time - self.signal.duration - self.signal.period

    def compute_travel_time(self, distance: float) -> float:
        """Compute the travel time at the group velocity.

        Parameters
        ----------
        distance : float
            Distance [m].

        Returns
        -------
        float
            Time [s].
        """
        return distance / float(compute_group_velocity(self.wavenumber, self.depth))

    def find_highest_waves(self) -> tuple[float, float]:
        """Find the three analysed periods in which the highest waves reach the toe.

        Returns
        -------
        tuple[float, float]
            Their start and end [s].
        """
        signal = self.signal
        offset = (signal.find_highest_group() - self.analysis_start) % signal.duration
        end = min(self.analysis_start + offset + 2 * signal.period, self.end_time)
        return end - 3 * signal.period, end

    def fit_to_bed(self, bed: FlumeBed) -> WaveSource:
        """Position the gauge array, and set the duration of the run.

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
            If the floor is too short, or the run would be too long.
        """
        if bed.toe < self.default_distance * (1 - 1e-9):
            raise InputError(
                f"The dike, bed or end wall starts at x = {bed.toe:.4g} m, but absorbing and"
                " measuring these waves needs a flat floor up to x ="
                f" {1.005 * self.default_distance:.3g} m.",
                hint="Omit wave.distance and flume.length, increase them, or move flume.bed.",
            )
        # On a foreshore the waves slow down, hence the factor.
        travel_time = self.compute_travel_time(1.5 * bed.find_face_x(self.depth))
        settling_time = (RAMP_PERIODS + _SETTLING_PERIODS) * self.signal.period
        end_time = travel_time + settling_time + self.signal.duration + self.signal.period
        if end_time > (limit := _MAX_DURATION_IN_TIME_SCALES * math.sqrt(self.depth / GRAVITY)):
            raise InputError(
                f"The run would last {end_time:,.0f} s, and the limit at this depth is"
                f" {limit:,.0f} s.",
                hint="Check the period's unit, or reduce wave.count and run several seeds.",
            )
        return replace(self, toe=bed.toe, end_time=end_time)

    def compute_extent(self) -> tuple[float, float]:
        """Return the range of the paddle's stroke.

        Returns
        -------
        start : float
            Position x of the near end [m].
        end : float
            Position x up to which the bed must not rise [m].
        """
        return -self.stroke_limit, self.stroke_limit

    def check_resolution(self, scheme: SphScheme) -> None:
        """Raise InputError if the waves or the depth span too few particles.

        Parameters
        ----------
        scheme : SphScheme
            SPH parameters.
        """
        max_spacing = min(self.height / MIN_PARTICLES_PER_HEIGHT, self.depth / 10)
        if scheme.spacing > max_spacing * (1 + 1e-9):
            raise InputError(
                f"A spacing of {scheme.spacing:.3g} m is too coarse for waves of {self.height:g} m"
                f" in a depth of {self.depth:g} m.",
                hint=f"Set numerics.spacing to {0.995 * max_spacing:.3g} or less. For low waves, a"
                " smaller flume.depth with the same freeboard is much faster.",
            )

    def build_solids(self, scheme: SphScheme, wall_height: float) -> list[SolidBoundary]:
        """Build the paddle, at rest with its face at x = 0.

        Parameters
        ----------
        scheme : SphScheme
            SPH parameters.
        wall_height : float
            Height of the paddle [m].

        Returns
        -------
        list[SolidBoundary]
            A list of the paddle alone, whose `displacement` is a new `PaddleDrive`.
        """
        paddle = SolidBoundary(build_rectangle(-2.5 * scheme.support, 0, wall_height))
        particles = build_wall_particles(paddle, scheme)
        # Moving particles are sorted repeatedly, so keep only those that water can reach.
        is_reached = (particles[:, 0] > -1.2 * scheme.support) & (particles[:, 1] < 2 * self.top)
        return [replace(paddle, displacement=PaddleDrive(), particles=particles[is_reached])]


def build_periodic_source(case: FlumeCase) -> PeriodicSource:
    """Build the source for the wave kinds "regular" and "jonswap".

    Parameters
    ----------
    case : FlumeCase
        Case settings.

    Returns
    -------
    PeriodicSource
        The source, not yet fitted to the bed.

    Raises
    ------
    InputError
        If the waves would break at the paddle, or are too short for a piston.
    """
    wave, depth = case.wave, case.flume.depth
    height, period = wave.hm0 or wave.height or 0.0, wave.peak_period or wave.period or 0.0
    count = wave.count or _DEFAULT_COUNTS[wave.kind]
    if wave.kind == "regular":
        height_key, period_key = "wave.height", "wave.period"
        signal = build_regular_signal(height=height, period=period, count=count)
    else:
        height_key, period_key = "wave.hm0", "wave.peak_period"
        gamma, seed = wave.gamma or _DEFAULT_GAMMA, wave.seed or 0
        signal = build_jonswap_signal(
            hm0=height, peak_period=period, gamma=gamma, count=count, seed=seed
        )
    source = PeriodicSource(depth, height, signal=signal)
    if (relative_depth := source.wavenumber * depth) > _MAX_RELATIVE_DEPTH:
        raise InputError(
            f"With {period_key} = {period:g} s and flume.depth = {depth:g} m, kh is"
            f" {relative_depth:.3g}. A piston cannot generate waves above kh ="
            f" {_MAX_RELATIVE_DEPTH}.",
            hint=f"These waves do not feel a floor below {source.wavelength / 2:.2g} m: reduce"
            " flume.depth to that, and keep the freeboard.",
        )
    max_height = _MAX_STEEPNESS[wave.kind] * source.wavelength * math.tanh(relative_depth)
    if height > max_height:
        raise InputError(
            f"Waves of {height_key} = {height:g} m would break at the paddle. The limit for"
            f" {period_key} = {period:g} s and flume.depth = {depth:g} m is {max_height:.3g} m.",
            hint="Generate them in deeper water, and give the foreshore in flume.bed.",
        )
    return source
