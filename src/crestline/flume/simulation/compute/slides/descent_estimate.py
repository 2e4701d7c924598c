"""Estimate of a slide's descent, used to validate it and to choose the numerical parameters."""

import math
from dataclasses import dataclass

import numpy as np

from crestline.core.constants import GRAVITY, WATER_DENSITY
from crestline.core.errors import InputError
from crestline.flume.settings.slide import SlideSettings
from crestline.flume.simulation.compute.setup.wave_sources.base import PrescribedMotion
from crestline.flume.simulation.compute.slides.geometry import SlideRamp, SlideShape

# Acceleration of a viscoplastic slide, as a fraction of the frictionless acceleration.
_VISCOPLASTIC_ACCELERATION_RATIO = 0.5
_MAX_FROUDE = 10


class StalledSlideError(InputError):
    """The slide never reaches the water, or never moves in it, so there is no wave to report."""


@dataclass(frozen=True)
class DescentEstimate:
    """Estimated kinematics of a slide.

    Attributes
    ----------
    entry_speed, max_speed : float
        Speed at the shoreline, and maximum speed [m/s].
    entry_time, max_speed_time : float
        Times at which those speeds occur [s].
    """

    entry_speed: float
    max_speed: float
    entry_time: float
    max_speed_time: float


def check_start_position(slide: SlideSettings, ramp: SlideRamp, shape: SlideShape) -> None:
    """Check that the slide starts on the plane slope, and that a block can follow the toe.

    Parameters
    ----------
    slide : SlideSettings
        Slide settings.
    ramp, shape
        Geometry of the slope and of the slide.

    Raises
    ------
    InputError
        If either condition fails.
    """
    if ramp.plane_end <= max(-slide.distance, 0):
        raise InputError(
            f"The plane slope ends {ramp.plane_end:.3g} m past the shoreline. It must reach the"
            " water, and the slide must start on it.",
            hint="Increase slide.distance, or reduce slide.toe_radius.",
        )
    if slide.material == "block" and 0 < ramp.radius < 2 * shape.thickness:
        raise InputError(
            f"A block {shape.thickness:.3g} m thick cannot follow a toe of radius"
            f" {ramp.radius:g} m.",
            hint="Set slide.toe_radius to at least twice the thickness, or omit it.",
        )


def estimate_prescribed_descent(slide: SlideSettings, path: PrescribedMotion) -> DescentEstimate:
    """Derive the descent of a block from its prescribed motion.

    Parameters
    ----------
    slide : SlideSettings
        Slide settings.
    path : PrescribedMotion
        Motion down the slope.

    Returns
    -------
    DescentEstimate
        Speeds and times.

    Raises
    ------
    InputError
        If `slide` is not a block, also sets friction or speed, or never reaches the water.
    """
    if slide.material != "block" or slide.friction_deg is not None or slide.speed is not None:
        raise InputError(
            "wave.file prescribes the complete motion of a block.",
            hint='Use material = "block", with no slide.friction_deg or slide.speed.',
        )
    if (max_travel := path.position.max()) <= max(slide.distance, 0):
        raise StalledSlideError(
            f"The slide never reaches the water: its path ends {max_travel:.3g} m down the slope.",
            hint="The path's positions must increase as the block descends.",
        )
    speeds = np.diff(path.position) / np.diff(path.time)
    entry_index = int(np.argmax(path.position > slide.distance))
    max_speed_index = entry_index + int(speeds[max(entry_index - 1, 0) :].argmax())
    return DescentEstimate(
        speeds[max(entry_index - 1, 0)],
        abs(speeds).max(),
        *path.time[[entry_index, max_speed_index]],
    )


def estimate_free_descent(
    slide: SlideSettings, ramp: SlideRamp, shape: SlideShape
) -> DescentEstimate:
    """Estimate the descent of a slide that moves under gravity, at constant acceleration.

    Parameters
    ----------
    slide : SlideSettings
        Slide settings.
    ramp, shape
        Geometry of the slope and of the slide.

    Returns
    -------
    DescentEstimate
        Speeds and times.

    Raises
    ------
    InputError
        If a block lacks a friction angle, would float, or is held by friction.
    """
    initial_speed, dry_distance = slide.speed or 0.0, max(slide.distance, 0)
    if slide.material == "block":
        acceleration = _compute_block_acceleration(slide, ramp.angle)
    else:
        acceleration = _VISCOPLASTIC_ACCELERATION_RATIO * GRAVITY * math.sin(ramp.angle)
    squared_speed = initial_speed**2 + 2 * acceleration * dry_distance
    if squared_speed <= 0 and acceleration <= 0:
        raise StalledSlideError(
            f"The slide never {'reaches the water' if dry_distance else 'moves'}: a friction angle"
            f" of {slide.friction_deg:g}° holds it on a slope of {slide.slope_deg:g}°."
        )
    entry_speed = math.sqrt(squared_speed)
    # The slide accelerates until half of it is submerged, and then by its buoyant weight.
    emerged = min(max(slide.distance + shape.length / 2, 0) - dry_distance, ramp.plane_end)
    submerged = max(1 - WATER_DENSITY / slide.density, 0) * ramp.plane_end / 2
    max_speed = math.sqrt(squared_speed + 2 * max(acceleration, 0) * (emerged + submerged))
    time = 2 * dry_distance / (initial_speed + entry_speed) if dry_distance else 0.0
    return DescentEstimate(entry_speed, max(max_speed, initial_speed), time, time)


def check_speed(descent: DescentEstimate, depth: float) -> None:
    """Reject a slide whose Froude number exceeds 10, which suggests a unit error.

    Parameters
    ----------
    descent : DescentEstimate
        Estimated descent.
    depth : float
        Still-water depth [m].
    """
    if (froude := descent.max_speed / math.sqrt(GRAVITY * depth)) > _MAX_FROUDE:
        raise InputError(
            f"The slide would move at about {descent.max_speed:.3g} m/s, {froude:.3g} times as fast"
            f" as a long wave. The limit is {_MAX_FROUDE}.",
            hint="Check the units of its distance, mass, speed or path.",
        )


def _compute_block_acceleration(slide: SlideSettings, angle: float) -> float:
    """Return a block's acceleration [m/s²] with Coulomb friction on a slope of `angle` [rad]."""
    if slide.friction_deg is None:
        raise InputError(
            "A block needs slide.friction_deg, or a path in wave.file.",
            hint="Dynamic friction angles are usually 15 to 35°.",
        )
    if slide.density <= WATER_DENSITY:
        raise InputError(
            f"A free block of {slide.density:g} kg/m³ would float off the slope, which is not"
            " simulated.",
            hint="Give it a path in wave.file, or make the slide viscoplastic.",
        )
    friction = math.radians(slide.friction_deg)
    return GRAVITY * math.sin(angle - friction) / math.cos(friction)
