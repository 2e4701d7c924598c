"""The model of one member of an ensemble, and how its pool compares with another member's."""

from dataclasses import replace

import numpy as np

from crestline.inundation.compute.inputs import CaseInputs
from crestline.inundation.compute.model import InundationModel, build_model
from crestline.inundation.compute.slide import SlideAtRestError
from crestline.inundation.compute.slide_geometry import compute_slide_thickness
from crestline.shallow_water.time_series import LinearSeries

_MAX_SPILL_FRACTION = 0.05
"""Another basin of up to this fraction of the pool's area is a pond."""


def build_member_model(inputs: CaseInputs, volume_factor: float) -> InundationModel:
    """Assemble a member's model.

    A slide that is cut out keeps the scar of the drawn volume, since a deeper scar would lower its
    drop and cancel part of the generation error. A rigid slide that does not start stays at rest.

    Parameters
    ----------
    inputs : CaseInputs
        The member's data.
    volume_factor : float
        The slide's volume in `inputs` over the volume that was drawn.

    Returns
    -------
    InundationModel
    """
    slide = inputs.settings.slide
    if slide and slide.cut_out and (thickness := compute_slide_thickness(inputs)) is not None:
        inputs = replace(inputs, bed=inputs.bed + np.float32(1 - 1 / volume_factor) * thickness)
    try:
        return build_model(inputs)
    except SlideAtRestError:
        assert inputs.slide is not None
        zero = LinearSeries.from_constant(0.0)
        return build_model(replace(inputs, slide=replace(inputs.slide, displacements=(zero, zero))))


def describe_pool_spill(lowest: InundationModel, highest: InundationModel) -> str | None:
    """Check whether a higher pool fills another basin at t = 0.

    Parameters
    ----------
    lowest, highest : InundationModel
        The members with the lowest and the highest value of a level.

    Returns
    -------
    str or None
        The reason, if the higher pool covers dry ground that lies below the lower pool.
    """
    if lowest.problem.initial_level is None or not lowest.is_initially_wet.any():
        return None
    levels = np.broadcast_to(lowest.problem.initial_level, lowest.bed.shape)[::-1]
    is_below = lowest.bed < np.nanmin(levels) - lowest.problem.wet_depth
    cell_count = np.count_nonzero(is_below & highest.is_initially_wet & ~lowest.is_initially_wet)
    if cell_count <= _MAX_SPILL_FRACTION * np.count_nonzero(lowest.is_initially_wet):
        return None
    return (
        f"That pool spills over the terrain before the run starts, and fills {cell_count:,} cells"
        " of another basin to its own level."
    )
