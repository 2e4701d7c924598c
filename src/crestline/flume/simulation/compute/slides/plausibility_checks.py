"""Plausibility of a slide's results: comparison with a published formula, and warnings."""

import math

from crestline.core.constants import GRAVITY
from crestline.flume.simulation.compute.slides.dimensionless_groups import SlideParameters
from crestline.flume.simulation.compute.slides.impulse_product import compute_impulse_product
from crestline.flume.simulation.compute.slides.source import LandslideSource
from crestline.physics.impulse_waves import relative_height_heller2010
from crestline.tables.declarations import FAST_SLIDE_FROUDE


def predict_formula_height(parameters: SlideParameters, depth: float) -> tuple[float, bool]:
    """Predict the maximum wave height by the formula of Heller & Hager (2010).

    The formula takes the centroid's speed and the total mass.

    Parameters
    ----------
    parameters : SlideParameters
        Parameters of the simulated slide.
    depth : float
        Still-water depth [m].

    Returns
    -------
    height : float
        Wave height [m]; NaN for a slide that has no entry.
    is_in_range : bool
        Whether the slide is within the tested ranges.
    """
    product, is_in_range = compute_impulse_product(
        froude=parameters.centroid_velocity_m_s / math.sqrt(GRAVITY * depth),
        relative_thickness=parameters.S,
        relative_total_mass=parameters.Mi,
        slope_deg=parameters.slope_angle_deg,
    )
    return depth * float(relative_height_heller2010(impulse_product=product)), is_in_range


def list_slide_warnings(
    source: LandslideSource, parameters: SlideParameters, spacing: float
) -> list[str]:
    """List the measurement and modelling limits that affect a slide's results.

    Parameters
    ----------
    source : LandslideSource
        The slide.
    parameters : SlideParameters
        Its measurements and dimensionless groups.
    spacing : float
        Particle spacing [m].

    Returns
    -------
    list[str]
        Warning messages; empty if none applies.
    """
    messages = []
    if math.isnan(parameters.amplitude_m):
        messages.append(
            "The slide's wave was not measured: no crest high enough to resolve had passed a"
            " station clear of the splash. For a strong impact, lengthen the flume; for a weak one,"
            " set a finer numerics.spacing or a longer numerics.duration."
        )
    elif math.isnan(parameters.wave_height_m):
        messages.append(
            "The wave height was not measured: the run ended, or the reflection arrived, before"
            " the trough had passed. Lengthen the flume or numerics.duration."
        )
    if source.is_block:
        return messages
    if parameters.Fr > FAST_SLIDE_FROUDE:
        messages.append(
            "The slide is fast, and neither porous nor granular. As a model of granular slides, a"
            " viscoplastic slide generated waves 0.7 to 2.4 times as high as those measured."
        )
    if parameters.entry_thickness_m < 4 * spacing:
        messages.append(
            "The slide is under four particles thick at entry, so its speed and its wave are poorly"
            " resolved. Check them with --refine."
        )
    # Bi times the initial thickness is the depth of a layer that the yield stress just holds.
    if (
        parameters.Bi * parameters.initial_thickness_m * parameters.slide_distance_m
        > source.shape.area
    ):
        messages.append(
            "If spread down to the shoreline, this slide would be thinner than its yield depth. A"
            " real slide may stop on the slope, whereas in the simulation so thin a layer breaks"
            " into fragments that continue to move."
        )
    return messages
