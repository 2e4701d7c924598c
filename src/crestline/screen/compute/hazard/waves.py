"""The wave at the dam's toe, by the formulas for a channel and by those for a basin."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.core.constants import GRAVITY, WATER_DENSITY
from crestline.physics import basin_waves as basin
from crestline.physics import impulse_waves as channel
from crestline.physics.reservoir import amplification_green1838
from crestline.physics.single_wave import celerity
from crestline.screen.compute.hazard.geometry import GeometrySelection
from crestline.screen.compute.hazard.site import ReservoirSite, mask_non_positive


@dataclass(frozen=True)
class SlideGroups:
    """The dimensionless groups of the slide."""

    froude: Floats
    relative_thickness: Floats
    relative_total_mass: Floats
    impulse_product: Floats
    relative_effective_mass: Floats
    relative_density: Floats
    relative_volume: Floats
    relative_width: Floats
    relative_distance: Floats
    channel_share: Floats
    lake_share: Floats


@dataclass(frozen=True)
class PropagatedWave:
    """The results common to the channel and the basin."""

    impact_radius_m: Floats
    amplification: Floats
    height_m: Floats
    amplitude_m: Floats
    period_s: Floats
    celerity_m_s: Floats


@dataclass(frozen=True)
class ChannelWave(PropagatedWave):
    """The wave in a channel, with the near-field and far-field values."""

    largest_height_m: Floats
    largest_distance_m: Floats
    largest_period_s: Floats
    far_height_m: Floats
    far_period_s: Floats
    is_near_join: Bools


@dataclass(frozen=True)
class BasinWave(PropagatedWave):
    """The wave in a basin, with its amplitudes at the impact radius and at the dam."""

    initial_first_crest_m: Floats
    initial_first_trough_m: Floats
    initial_second_crest_m: Floats
    first_crest_m: Floats
    first_trough_m: Floats
    second_crest_m: Floats


@dataclass(frozen=True)
class ToeWave:
    """The governing wave at the dam's toe."""

    amplitude_m: Floats
    height_m: Floats
    period_s: Floats
    basin_governs: Bools
    channel_weight: Floats
    toe_celerity_m_s: Floats
    impact_radius_m: Floats
    arrival_time_s: Floats
    wavelength_m: Floats
    relative_amplitude: Floats
    relative_wavelength: Floats


def compute_groups(site: ReservoirSite) -> SlideGroups:
    """Compute the dimensionless groups of the slide.

    Parameters
    ----------
    site : ReservoirSite
        Slide and reservoir parameters.

    Returns
    -------
    SlideGroups
        The groups, including the impulse product P.
    """
    depth, width = site.depth_m, site.width_m
    column = width * depth**2
    groups = {
        "froude": site.impact.velocity_m_s / np.sqrt(GRAVITY * depth),
        "relative_thickness": site.thickness_m / depth,
        "relative_total_mass": site.mass_kg / (WATER_DENSITY * column),
    }
    return SlideGroups(
        **groups,
        impulse_product=channel.impulse_product_heller2010(
            **groups, impact_angle_deg=site.impact.angle_deg
        ),
        relative_effective_mass=site.effective_mass_kg / (WATER_DENSITY * column),
        relative_density=site.density_kg_m3 / WATER_DENSITY,
        relative_volume=site.volume_m3 / column,
        relative_width=width / depth,
        relative_distance=site.distance_m / depth,
        channel_share=width / site.channel_width_m,
        lake_share=site.volume_m3 / site.lake_volume_m3,
    )


def compute_channel_wave(
    site: ReservoirSite,
    groups: SlideGroups,
    product: Floats,
    generation: Floats,
    propagation: Floats,
    join: float,
    width_ratio: Floats,
) -> ChannelWave:
    """Generate and propagate a wave in a channel (Evers et al. 2019, equations 3.13 to 3.20).

    Parameters
    ----------
    site : ReservoirSite
        Slide and reservoir parameters.
    groups : SlideGroups
        Dimensionless groups of the slide.
    product : Floats
        Impulse product P that drives the wave.
    generation, propagation : Floats
        Error factors on the wave height.
    join : float
        Distance from x_M, as a fraction of x_M, within which the larger of the near-field and
        far-field waves governs.
    width_ratio : Floats
        Width of the wave at the toe over that at the slide.

    Returns
    -------
    ChannelWave
        The wave, with its height and amplitude at the toe after Green's law.
    """
    P, X, depth = product, groups.relative_distance, site.depth_m
    unit_time = np.sqrt(depth / GRAVITY)
    largest = channel.relative_height_heller2010(impulse_product=P) * depth * generation
    reach = channel.relative_distance_heller2010(impulse_product=P)
    far = channel.relative_far_height_heller2010(impulse_product=P, relative_distance=X)
    far = far * depth * generation * propagation
    near_period = channel.relative_period_heller2010(impulse_product=P) * unit_time
    far_period = channel.relative_far_period_heller2010(impulse_product=P, relative_distance=X)
    far_period = far_period * unit_time
    may_be_near, may_be_far = X / reach <= 1 + join, X / reach > 1 - join
    height = np.maximum(largest * may_be_near, far * may_be_far)
    amplification = amplification_green1838(
        depth_ratio=site.toe_depth_m / depth, width_ratio=width_ratio
    )
    crest = channel.AMPLITUDE_OVER_HEIGHT
    return ChannelWave(
        largest_height_m=largest,
        largest_distance_m=reach * depth,
        largest_period_s=near_period,
        far_height_m=np.where(may_be_far, far, np.nan),
        far_period_s=np.where(may_be_far, far_period, np.nan),
        is_near_join=may_be_near & may_be_far,
        amplification=amplification,
        height_m=height * amplification,
        amplitude_m=mask_non_positive(crest * height * amplification),
        period_s=np.maximum(near_period * may_be_near, far_period * may_be_far),
        celerity_m_s=celerity(amplitude=crest * largest, depth=depth),
        impact_radius_m=_compute_impact_radius(site, groups, product, np.array(0.0)) * depth,
    )


def compute_basin_wave(
    site: ReservoirSite,
    groups: SlideGroups,
    product: Floats,
    generation: Floats,
    propagation: Floats,
) -> BasinWave:
    """Generate and propagate a wave in a basin (Evers et al. 2019, equations 3.22 to 3.34).

    Parameters
    ----------
    site : ReservoirSite
        Slide and reservoir parameters.
    groups : SlideGroups
        Dimensionless groups of the slide.
    product : Floats
        Impulse product P that drives the wave.
    generation, propagation : Floats
        Error factors on the amplitudes.

    Returns
    -------
    BasinWave
        The wave, with its height and amplitude at the toe after Green's law.
    """
    depth, angle = site.depth_m, site.impact.angle_deg
    # No formula applies behind the slide, so the wave at 90° is used there.
    direction = np.minimum(np.abs(site.direction_deg), 90)
    radius = _compute_impact_radius(site, groups, product, direction)
    path = mask_non_positive(groups.relative_distance - radius)
    initial = basin.relative_initial_amplitudes_evers2019(
        impulse_product=product, relative_width=groups.relative_width, impact_angle_deg=angle
    )
    arrived = basin.relative_amplitudes_evers2019(
        initial=initial, relative_path=path, impact_angle_deg=angle, direction_deg=direction
    )
    period = basin.relative_period_evers2019(amplitudes=arrived, relative_path=path)
    amplification = amplification_green1838(depth_ratio=site.toe_depth_m / depth)
    scale = depth * generation * propagation
    crest = np.maximum(arrived.first_crest, arrived.second_crest) * scale * amplification
    speed = celerity(amplitude=initial.first_crest * depth * generation, depth=depth)
    return BasinWave(
        impact_radius_m=radius * depth,
        initial_first_crest_m=initial.first_crest * depth,
        initial_first_trough_m=initial.first_trough * depth,
        initial_second_crest_m=initial.second_crest * depth,
        first_crest_m=arrived.first_crest * scale,
        first_trough_m=arrived.first_trough * scale,
        second_crest_m=arrived.second_crest * scale,
        amplification=amplification,
        height_m=crest + arrived.first_trough * scale * amplification,
        amplitude_m=mask_non_positive(crest),
        period_s=period * np.sqrt(depth / GRAVITY),
        celerity_m_s=basin.FIRST_CREST_CELERITY * speed,
    )


def _compute_impact_radius(
    site: ReservoirSite, groups: SlideGroups, product: Floats, direction: Floats
) -> Floats:
    """Return the impact radius over the depth, at `direction` [°] from the slide's axis."""
    return basin.relative_impact_radius_evers2019(
        impulse_product=product,
        relative_width=groups.relative_width,
        impact_angle_deg=site.impact.angle_deg,
        direction_deg=direction,
    )


def select_governing_wave(
    site: ReservoirSite,
    waves: list[PropagatedWave],
    selection: GeometrySelection,
    period_error: Floats,
) -> ToeWave:
    """Select the larger crest, earlier arrival and wider impact zone of the waves that apply.

    Between a basin and a channel, the wave is interpolated, and is at least the basin's.

    Parameters
    ----------
    site : ReservoirSite
        Slide and reservoir parameters.
    waves : list[PropagatedWave]
        The channel wave, the basin wave, or both.
    selection : GeometrySelection
        Which of them apply to each case.
    period_error : Floats
        Error factor on the period.

    Returns
    -------
    ToeWave
        The governing wave at the toe.
    """
    first, last, depth = waves[0], waves[-1], site.toe_depth_m
    uses_channel, uses_basin = selection.uses_channel, selection.uses_basin
    last_governs = uses_basin & (~uses_channel | (last.amplitude_m > first.amplitude_m))
    weight = np.where(last_governs, 0, selection.channel_weight)

    def select_larger(channel_value: Floats, basin_value: Floats) -> Floats:
        return np.maximum(
            np.where(uses_channel, channel_value, 0), np.where(uses_basin, basin_value, 0)
        )

    def interpolate_value(channel_value: Floats, basin_value: Floats) -> Floats:
        return np.asarray(channel_value**weight * basin_value ** (1 - weight))

    amplitude = interpolate_value(first.amplitude_m, last.amplitude_m)
    period = interpolate_value(first.period_s, last.period_s) * period_error
    toe_celerity = celerity(amplitude=amplitude, depth=depth)
    length, fastest = period * toe_celerity, select_larger(first.celerity_m_s, last.celerity_m_s)
    # The celerity in the deeper water gives the earlier, conservative arrival time.
    deepening = np.sqrt(np.maximum(depth / site.depth_m, 1))
    return ToeWave(
        amplitude_m=amplitude,
        height_m=interpolate_value(first.height_m, last.height_m),
        period_s=period,
        basin_governs=last_governs,
        channel_weight=weight,
        toe_celerity_m_s=toe_celerity,
        impact_radius_m=select_larger(first.impact_radius_m, last.impact_radius_m),
        arrival_time_s=site.distance_m / (fastest * deepening),
        wavelength_m=length,
        relative_amplitude=amplitude / depth,
        relative_wavelength=length / depth,
    )
