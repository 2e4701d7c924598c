"""Conversion of a scenario's inputs, in elevations or depths, to site and impact parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.physics.reservoir import lake_rise
from crestline.physics.slide_motion import slide_velocity_evers2019

MISSING, ZERO = np.array(np.nan), np.array(0.0)


@dataclass(frozen=True)
class SlideImpact:
    """The slide as it reaches the water."""

    velocity_m_s: Floats
    angle_deg: Floats
    drop_height_m: Floats
    friction_angle_deg: Floats
    segments: list[tuple[Floats, Floats]]
    """The drop [m] and the velocity at the foot [m/s] of each segment of the slope."""


@dataclass(frozen=True)
class ReservoirSite:
    """The inputs at one pool level, as arrays that broadcast together; NaN if not given."""

    level_m: Floats
    depth_m: Floats
    toe_depth_m: Floats
    volume_m3: Floats
    mass_kg: Floats
    effective_mass_kg: Floats
    density_kg_m3: Floats
    porosity: Floats
    thickness_m: Floats
    width_m: Floats
    distance_m: Floats
    direction_deg: Floats
    width_ratio: Floats
    channel_width_m: Floats
    slope_deg: Floats
    crest_width_m: Floats
    crest_length_m: Floats
    lake_area_m2: Floats
    lake_volume_m3: Floats
    lake_rise_m: Floats
    freeboard_m: Floats
    allowances_m: Floats
    net_freeboard_m: Floats
    impact: SlideImpact


def mask_non_positive(values: Floats) -> Floats:
    """Replace values that are not positive by NaN.

    Parameters
    ----------
    values : Floats
        Any array.

    Returns
    -------
    Floats
        A copy with only its positive values.
    """
    return np.where(values > 0, values, np.nan)


def build_site(inputs: Mapping[str, Floats], drawdown: Floats) -> ReservoirSite:
    """Derive depths, freeboard, lake rise and slide impact from a scenario's inputs.

    Parameters
    ----------
    inputs : Mapping[str, Floats]
        SI values by key, such as "slide.volume".
    drawdown : Floats
        Lowering of the pool [m].

    Returns
    -------
    ReservoirSite
        The site at the lowered pool.
    """
    level = inputs.get("reservoir.level", ZERO)

    def resolve_depth(depth: str, elevation: str, default: Floats = MISSING) -> Floats:
        return level - inputs[elevation] if elevation in inputs else inputs.get(depth, default)

    full_depth = resolve_depth("reservoir.depth", "reservoir.bed_elevation")
    depth = mask_non_positive(full_depth - drawdown)
    volume = inputs["slide.volume"]
    mass = inputs["slide.mass"] if "slide.mass" in inputs else inputs["slide.density"] * volume
    # The lake is taken to shrink as a V-shaped valley does.
    depth_fraction = depth / mask_non_positive(full_depth)
    lake_length = inputs.get("reservoir.length", MISSING)
    lake_width = inputs.get("reservoir.width", inputs.get("reservoir.area", MISSING) / lake_length)
    area = lake_width * lake_length
    if "reservoir.volume" in inputs:
        area = inputs["reservoir.volume"] / mask_non_positive(full_depth)
    area = inputs.get("reservoir.area", area)
    rise = lake_rise(slide_volume=volume, lake_area=area * depth_fraction)
    freeboard = inputs.get("dam.freeboard", inputs.get("dam.crest_elevation", MISSING) - level)
    allowances = inputs.get("reservoir.wind_allowance", ZERO) + inputs.get("dam.settlement", ZERO)
    return ReservoirSite(
        level_m=inputs.get("reservoir.level", MISSING) - drawdown,
        depth_m=depth,
        toe_depth_m=mask_non_positive(
            resolve_depth("dam.depth", "dam.toe_elevation", full_depth) - drawdown
        ),
        volume_m3=volume,
        mass_kg=mass,
        effective_mass_kg=inputs.get("slide.effective_mass", MISSING),
        density_kg_m3=mass / volume,
        porosity=inputs.get("slide.porosity", MISSING),
        thickness_m=inputs["slide.thickness"],
        width_m=inputs["slide.width"],
        impact=_compute_impact(inputs, level, drawdown),
        distance_m=inputs["dam.distance"],
        direction_deg=inputs.get("dam.direction_deg", ZERO),
        width_ratio=np.nan_to_num(inputs.get("dam.channel_width", MISSING) / lake_width, nan=1),
        channel_width_m=lake_width,
        slope_deg=inputs["dam.slope_deg"],
        crest_width_m=inputs.get("dam.crest_width", ZERO),
        crest_length_m=inputs.get("dam.crest_length", MISSING),
        lake_area_m2=area * depth_fraction,
        lake_volume_m3=inputs.get("reservoir.volume", area * full_depth) * depth_fraction**2,
        lake_rise_m=rise,
        freeboard_m=freeboard + drawdown,
        allowances_m=allowances,
        net_freeboard_m=freeboard + drawdown - allowances - np.nan_to_num(rise),
    )


def _compute_impact(inputs: Mapping[str, Floats], level: Floats, drawdown: Floats) -> SlideImpact:
    """Return the velocity and angle at impact. A lower pool lengthens the last segment."""
    friction = inputs.get("slide.friction_angle_deg", MISSING)
    if "slide.velocity" in inputs:
        speed, angle = inputs["slide.velocity"], inputs["slide.angle_deg"]
        # The extra drop never slows the slide, and has no friction unless some is given.
        speed = slide_velocity_evers2019(
            drop_height=drawdown,
            slope_deg=angle,
            friction_angle_deg=np.minimum(np.nan_to_num(friction), angle),
            initial_velocity=speed,
        )
        return SlideImpact(speed, angle, MISSING, MISSING, [])
    names = (f"slide.segments.{number}." for number in count(1))
    segments = list(takewhile(lambda name: name + "angle_deg" in inputs, names)) or ["slide."]
    tops = _compute_segment_tops(inputs, segments, level)
    speed, angle, impact_friction, steps = ZERO, MISSING, MISSING, []
    for number, name in enumerate(segments, start=1):
        foot = np.maximum(tops[number], -drawdown) if number < len(tops) else -drawdown
        drop = np.maximum(tops[number - 1] - foot, 0)
        is_dry: Bools = drop > 0
        slope = inputs[name + "angle_deg"]
        segment_friction = inputs.get(name + "friction_angle_deg", friction)
        reached = slide_velocity_evers2019(
            drop_height=drop,
            slope_deg=slope,
            friction_angle_deg=segment_friction,
            initial_velocity=speed,
        )
        speed = np.where(is_dry, reached, speed)
        angle = np.where(is_dry, slope, angle)
        impact_friction = np.where(is_dry, segment_friction, impact_friction)
        steps.append((drop, reached))
    return SlideImpact(mask_non_positive(speed), angle, tops[0] + drawdown, impact_friction, steps)


def _compute_segment_tops(
    inputs: Mapping[str, Floats], segments: list[str], level: Floats
) -> list[Floats]:
    """Return the height of each segment's top above the pool [m]."""
    if "slide.centroid_elevation" in inputs:
        return [inputs["slide.centroid_elevation"] - level]
    if segments[0] + "top_elevation" in inputs:
        return [inputs[name + "top_elevation"] - level for name in segments]
    drops = [inputs[name + "drop_height"] for name in segments]
    return [sum(drops[first:], ZERO) for first in range(len(drops))]
