"""The measured error of the wave that a simulated slide generates."""

import math
from dataclasses import dataclass, replace

from crestline.shallow_water.slides.definitions import GranularRheology, Landslide, RigidSlide


@dataclass(frozen=True)
class GenerationScatter:
    """The distribution of simulated over measured wave height.

    Parameters
    ----------
    bias : float
        Its geometric mean.
    log_sd : float
        The standard deviation of its natural logarithm.
    row_count : int
        The number of comparisons.
    source : str
        What was compared, as a sentence for a report.
    """

    bias: float
    log_sd: float
    row_count: int
    source: str


GRANULAR_SCATTER = GenerationScatter(
    0.86, 0.26, 40, "Measured on 40 granular slides that entered a laboratory channel from above."
)
RIGID_SCATTER = GenerationScatter(
    1.17, 0.47, 40, "Measured on 40 block slides that entered a laboratory channel from above."
)
VISCOPLASTIC_SCATTER = replace(
    GRANULAR_SCATTER,
    bias=0.82,
    row_count=4,
    source="No measured wave of a viscoplastic slide was available: the mean is against 4 simulated"
    " flume runs, and the spread is that of granular slides.",
)


def get_generation_scatter(slide: Landslide) -> GenerationScatter:
    """Return the scatter that applies to `slide`.

    Parameters
    ----------
    slide : DeformableSlide or RigidSlide
        The slide.

    Returns
    -------
    GenerationScatter
        With dispersion.
    """
    if isinstance(slide, RigidSlide):
        return RIGID_SCATTER
    if isinstance(slide.rheology, GranularRheology):
        return GRANULAR_SCATTER
    return VISCOPLASTIC_SCATTER


def compute_far_field_factor(relative_mass: float) -> float:
    """Compute how much too low the far field of a small granular slide is, beyond its bias.

    It is fitted to Heller & Hager's formula at 17.7 depths, on the 171 calibration rows of
    `validation.inundation.slide_heights`.

    Parameters
    ----------
    relative_mass : float
        M = mass / (ρw b h²). The tests start at 0.11, and a smaller value counts as that.

    Returns
    -------
    float
        From 1, for M of 0.6 or more, to 2.3.
    """
    return math.sqrt(0.6 / min(max(relative_mass, 0.11), 0.6))
