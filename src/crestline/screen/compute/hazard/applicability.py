"""Cases outside the scope of the screening method, which must never be reported as safe."""

from enum import IntEnum

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.errors import InputError
from crestline.screen.compute.hazard.site import ReservoirSite
from crestline.screen.compute.hazard.waves import ToeWave
from crestline.screen.settings.scenario import MAX_DENSITY, MIN_DENSITY
from crestline.screen.settings.terms import TargetTerms

MAX_RELATIVE_AMPLITUDE = 3.0
"""Maximum crest amplitude over depth at the toe. The highest in the generation tests was 2.4."""
MIN_SLIDE_ASPECT = 0.05
"""Minimum slide length over thickness. A shorter slide indicates a unit error."""


class BeyondMethodError(InputError):
    """The scenario is outside the scope of the screening method. The message gives the reason."""


class RejectionReason(IntEnum):
    """Why the method does not apply to a case; NONE (0) if it does."""

    NONE = 0
    DRY = 1
    SUBMERGED = 2
    LARGER_THAN_LAKE = 3
    DOES_NOT_SLIDE = 4
    IMPACT_ZONE = 5
    TOO_SHALLOW = 6
    NO_PREDICTION = 7


REJECTION_LABELS = {
    RejectionReason.DRY: "no water at the slide or the dam",
    RejectionReason.SUBMERGED: "a submerged slide",
    RejectionReason.LARGER_THAN_LAKE: "a slide larger than the lake",
    RejectionReason.DOES_NOT_SLIDE: "a slope that does not slide",
    RejectionReason.IMPACT_ZONE: "a point inside the impact zone",
    RejectionReason.TOO_SHALLOW: "a wave far higher than the water is deep",
    RejectionReason.NO_PREDICTION: "no prediction from your model",
}


def find_rejection_reason(site: ReservoirSite, wave: ToeWave, runup_m: Floats) -> Array:
    """Find the first reason why the method does not apply to each case.

    Parameters
    ----------
    site : ReservoirSite
        Inputs of the cases.
    wave : ToeWave
        Governing wave at the toe.
    runup_m : Floats
        Run-up [m]; NaN if there is no prediction.

    Returns
    -------
    Array
        A RejectionReason value per case.
    """
    conditions = {
        RejectionReason.DRY: np.isnan(site.depth_m + site.toe_depth_m),
        RejectionReason.SUBMERGED: site.impact.drop_height_m <= 0,
        RejectionReason.LARGER_THAN_LAKE: site.volume_m3 >= _estimate_lake_volume(site),
        RejectionReason.DOES_NOT_SLIDE: np.isnan(site.impact.velocity_m_s),
        RejectionReason.IMPACT_ZONE: site.distance_m <= wave.impact_radius_m,
        RejectionReason.TOO_SHALLOW: wave.relative_amplitude > MAX_RELATIVE_AMPLITUDE,
        RejectionReason.NO_PREDICTION: np.isnan(runup_m),
    }
    return np.select(list(conditions.values()), list(conditions), RejectionReason.NONE)


def _estimate_lake_volume(site: ReservoirSite) -> Array:
    """Return the lake's volume [m³] or, if unknown, the volume between the slide and the dam."""
    between = site.width_m * site.distance_m * site.depth_m
    return np.where(np.isnan(site.lake_volume_m3), between, site.lake_volume_m3)


def describe_rejection(
    site: ReservoirSite, wave: ToeWave, reason: Array, terms: TargetTerms
) -> str:
    """Explain why a single case gets no result.

    Parameters
    ----------
    site : ReservoirSite
        Inputs of the case.
    wave : ToeWave
        Governing wave at the toe.
    reason : Array
        Its RejectionReason value.
    terms : TargetTerms
        The nouns for a dam or a shore.

    Returns
    -------
    str
        The message; empty if the case is accepted.
    """
    length = site.volume_m3 / (site.thickness_m * site.width_m)
    if length < MIN_SLIDE_ASPECT * site.thickness_m:
        return (
            f"A slide of {site.volume_m3:g} m³ that is {site.thickness_m:g} m thick and"
            f" {site.width_m:g} m wide would be {length:.2g} m long. Check the volume's unit."
        )
    if not MIN_DENSITY <= site.density_kg_m3 <= MAX_DENSITY:
        return (
            f"slide.mass and slide.volume give a density of {site.density_kg_m3:.3g} kg/m³."
            " Check their units."
        )
    if site.freeboard_m < 0:
        excess = -site.freeboard_m
        return f"The pool is {excess:.3g} m above the {terms.level}, and spills with no wave."
    stalled = [n for n, (_, speed) in enumerate(site.impact.segments, start=1) if np.isnan(speed)]
    is_known = not np.isnan(site.lake_volume_m3)
    return {
        RejectionReason.NONE: "",
        RejectionReason.DRY: (
            f"There is no water at the {'slide' if np.isnan(site.depth_m) else 'toe'}: the bed"
            " there is not below the pool."
        ),
        RejectionReason.SUBMERGED: (
            f"The slide is submerged: its centroid starts {abs(site.impact.drop_height_m):.3g} m"
            " below the pool. The formulas apply to subaerial slides; a submerged slide also"
            " generates waves, and needs a numerical or physical model."
        ),
        RejectionReason.LARGER_THAN_LAKE: (
            f"The slide, {site.volume_m3:.3g} m³, is larger than"
            f" {'the lake' if is_known else f'the lake between it and the {terms.target}'},"
            f" {_estimate_lake_volume(site):.3g} m³. It would displace the whole lake, as at"
            " Vajont, and no wave formula applies."
            f"{'' if is_known else ' If the lake is larger, give reservoir.volume or area.'}"
        ),
        RejectionReason.DOES_NOT_SLIDE: (
            "The slope does not slide under these inputs, or the slide stops above the water:"
            f" friction dissipates the whole drop{f' by segment {stalled[0]}' if stalled else ''}."
            " That is no proof of safety, since friction decreases once a slope moves. Give a lower"
            " dynamic friction angle, or slide.velocity."
        ),
        RejectionReason.IMPACT_ZONE: (
            f"The point, {site.distance_m:.4g} m from the slide, is inside the impact zone, which"
            f" reaches {wave.impact_radius_m:.4g} m. No formula applies there: expect splash and"
            " the slide itself to strike it, and use a numerical or physical model."
        ),
        RejectionReason.TOO_SHALLOW: (
            f"The wave would be {wave.relative_amplitude:.3g} times as high as the water at the toe"
            " is deep, and breaks long before. Give the depth at the foot of the whole slope, not"
            " near the shoreline."
        ),
        RejectionReason.NO_PREDICTION: (
            "The user model predicts no positive value. Check its inputs and their units."
        ),
    }[RejectionReason(int(reason))]
