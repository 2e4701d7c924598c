"""The factors between a slide's simulated wave and the true one: measured scatter and cell size."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from crestline.core.constants import WATER_DENSITY
from crestline.inundation.compute.model import InundationModel
from crestline.shallow_water.slides.definitions import DeformableSlide
from crestline.shallow_water.slides.scatter import (
    GenerationScatter,
    compute_far_field_factor,
    get_generation_scatter,
)

COVERAGE = 0.9
_INTERVAL_DEVIATE = NormalDist().inv_cdf((1 + COVERAGE) / 2)
RUNUP_EXPONENT = 1.15
"""Run-up grows as this power of the wave height (Hall & Watts 1953)."""
RUNUP_BIAS, RUNUP_LOG_SD = 0.92, 0.12
"""Simulated over reference run-up of a given wave on a steep face: the geometric mean and log SD,
rounded from `validation.inundation.solitary_runup`. The bias also offsets that of overtopping."""
REFERENCE_CELLS_PER_DEPTH = 10
"""The resolution at which the scatter and the run-up's bias were measured."""
_GRID_EXPONENT, _GRID_LOG_SD = 0.22, 0.09
"""On cells c times as large as the reference, the wave is c^exponent times too low, with this log
SD for each unit of ln c; fitted in `validation.inundation.slide_grids`."""
_SOURCE_RADIUS_DEPTH_COUNT = 3

type Interval = tuple[float, float]


@dataclass(frozen=True)
class LognormalFactor:
    """The true value over the simulated one: its median, and the SD of its logarithm."""

    median: float
    log_sd: float

    def compute_interval(self, value: float = 1.0) -> Interval:
        """Compute the central interval of `COVERAGE`, extended to contain the simulated value.

        Parameters
        ----------
        value : float
            The simulated value, >= 0.

        Returns
        -------
        tuple of float
            Lower and upper limit, in the unit of `value`.
        """
        spread = math.exp(_INTERVAL_DEVIATE * self.log_sd)
        return value * min(self.median / spread, 1), value * max(self.median * spread, 1)

    def compute_exceedance(self, factor: float) -> float:
        """Compute the probability that a factor is exceeded.

        Parameters
        ----------
        factor : float
            From 0 to infinity.

        Returns
        -------
        float
        """
        if factor <= 0:
            return 1.0
        return NormalDist().cdf(
            math.log(self.median) / self.log_sd - math.log(factor) / self.log_sd
        )


@dataclass(frozen=True)
class SlideErrors:
    """The errors of one case's wave and run-up.

    Attributes
    ----------
    scatter : GenerationScatter
        Measured at `REFERENCE_CELLS_PER_DEPTH`.
    wave, runup : LognormalFactor
        With all sources of error.
    grid_factor : float
        The part of the run-up's median factor that is due to the cell size.
    is_subaerial_flow : bool
        Whether the slide is deformable, and starts mostly above water.
    """

    scatter: GenerationScatter
    wave: LognormalFactor
    runup: LognormalFactor
    grid_factor: float
    is_subaerial_flow: bool


def estimate_slide_errors(model: InundationModel) -> SlideErrors:
    """Derive the errors of the wave height and of the run-up, before the case is run.

    Parameters
    ----------
    model : InundationModel
        A case with a slide and a lake.

    Returns
    -------
    SlideErrors
    """
    slide, grid = model.problem.slides[0], model.inputs.grid
    scatter, thickness = get_generation_scatter(slide), np.nan_to_num(slide.thickness[::-1])
    volume = float(thickness.sum(dtype=float)) * grid.cell_area
    width, depth = _measure_source(model)
    coarsening = REFERENCE_CELLS_PER_DEPTH * max(grid.cell_size_m) / depth
    log_coarsening = math.log(np.clip(coarsening, 1, REFERENCE_CELLS_PER_DEPTH))
    grid_factor = math.exp(_GRID_EXPONENT * log_coarsening)
    wave = LognormalFactor(
        grid_factor / scatter.bias, math.hypot(scatter.log_sd, _GRID_LOG_SD * log_coarsening)
    )
    is_subaerial_flow, far_factor = False, 1.0
    is_submerged = thickness.sum(where=model.is_initially_wet) > thickness.sum() / 2
    if isinstance(slide, DeformableSlide) and not is_submerged:
        relative_mass = slide.density * volume / (WATER_DENSITY * width * depth**2)
        is_subaerial_flow, far_factor = True, compute_far_field_factor(relative_mass)
    # The shore is both near and far, so the lower limit stays and the upper takes the whole factor.
    half_log_factor = RUNUP_EXPONENT * math.log(far_factor) / 2
    runup = LognormalFactor(
        wave.median**RUNUP_EXPONENT / RUNUP_BIAS * math.exp(half_log_factor),
        math.hypot(RUNUP_EXPONENT * wave.log_sd, RUNUP_LOG_SD)
        + half_log_factor / _INTERVAL_DEVIATE,
    )
    return SlideErrors(scatter, wave, runup, grid_factor**RUNUP_EXPONENT, is_subaerial_flow)


def _measure_source(model: InundationModel) -> tuple[float, float]:
    """Return the slide's width across its way to the lake, and the depth in front of it [m]."""
    assert model.lake is not None
    scale = np.array(model.inputs.grid.cell_size_m[::-1])
    slide = np.argwhere(model.problem.slides[0].thickness[::-1] > 0) * scale
    offsets = np.argwhere(model.lake.cells) * scale - slide.mean(axis=0)
    distances = np.hypot(*offsets.T)
    angle = math.atan2(*offsets[distances.argmin()])
    width = float(np.ptp(slide @ [math.cos(angle), -math.sin(angle)]) + scale.mean())
    depths = model.lake.level - model.problem.grid.bed[::-1][model.lake.cells]
    is_near = distances <= distances.min() + width + _SOURCE_RADIUS_DEPTH_COUNT * depths.clip(0)
    return width, max(float(depths[is_near].max()), model.problem.wet_depth)
