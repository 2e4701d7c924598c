"""The members of an ensemble: a sample of the case's distributions, and of the model's error."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats
from crestline.ensemble.distributions import Quantity
from crestline.ensemble.sampling import (
    sample_quantities,
    sample_standard_normal,
    validate_correlations,
)
from crestline.inundation.compute.error_factors import (
    RUNUP_EXPONENT,
    LognormalFactor,
    estimate_slide_errors,
)
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.settings import EnsembleSettings

GENERATION_ERROR_KEY = "wave generation error"
VOLUME_KEY = "slide.volume"
_SUBAERIAL_VOLUME_EXPONENT = 0.5
"""The solver's own response, in the calibration lakes of `validation.inundation.slide_grids`."""
_LINEAR_VOLUME_EXPONENT = 1.0
"""In linear theory, the wave is proportional to the thickness of a submerged or rigid slide."""


@dataclass(frozen=True)
class GenerationError:
    """The error of a slide's wave height, which members carry as a change of volume.

    Attributes
    ----------
    wave, runup : LognormalFactor
        The true wave height and run-up over the simulated ones.
    volume : float
        The slide's central volume [m³].
    volume_exponent : float
        d ln(wave height) / d ln(volume).
    """

    wave: LognormalFactor
    runup: LognormalFactor
    volume: float
    volume_exponent: float


@dataclass(frozen=True)
class EnsembleDesign:
    """A value for each member, by dotted path.

    Attributes
    ----------
    samples : dict
        As drawn. `GENERATION_ERROR_KEY` is the factor on the wave height, if it is sampled.
    settings : dict
        The case's uncertain settings, as drawn and rounded.
    error : GenerationError or None
        None without a slide.
    """

    samples: dict[str, Floats]
    settings: dict[str, Floats]
    member_count: int
    error: GenerationError | None

    def get_member_values(self, index: int) -> dict[str, float]:
        """Select one member's settings.

        Parameters
        ----------
        index : int
            From 0.

        Returns
        -------
        dict[str, float]
            As simulated: the slide's volume includes the generation error.
        """
        member = {key: float(values[index]) for key, values in self.settings.items()}
        if self.error is not None and GENERATION_ERROR_KEY in self.samples:
            volume = member.get(VOLUME_KEY, self.error.volume) * self.get_volume_factor(index)
            member[VOLUME_KEY] = float(f"{volume:.6g}")
        return member

    def get_volume_factor(self, index: int) -> float:
        """Return one member's simulated slide volume over the volume that was drawn.

        Parameters
        ----------
        index : int
            From 0.

        Returns
        -------
        float
            1 if the generation error is not sampled.
        """
        if self.error is None or GENERATION_ERROR_KEY not in self.samples:
            return 1.0
        return float(self.samples[GENERATION_ERROR_KEY][index] ** (1 / self.error.volume_exponent))


def describe_generation_error(model: InundationModel) -> GenerationError | None:
    """Look up the error of the wave that a case's slide generates.

    Parameters
    ----------
    model : InundationModel
        The case at its central values.

    Returns
    -------
    GenerationError or None
        None without a slide, or without water for it to enter.
    """
    if not model.problem.slides or model.lake is None:
        return None
    errors = estimate_slide_errors(model)
    return GenerationError(
        errors.wave,
        errors.runup,
        float(np.nansum(model.problem.slides[0].thickness, dtype=float))
        * model.inputs.grid.cell_area,
        _SUBAERIAL_VOLUME_EXPONENT if errors.is_subaerial_flow else _LINEAR_VOLUME_EXPONENT,
    )


def sample_design(
    quantities: Mapping[str, Quantity], settings: EnsembleSettings, error: GenerationError | None
) -> EnsembleDesign:
    """Draw a Latin hypercube sample of the members.

    Parameters
    ----------
    quantities : Mapping[str, Quantity]
        The case's distributions.
    settings : EnsembleSettings
        The sample size, seed and correlations.
    error : GenerationError or None
        None for a case without a slide.

    Returns
    -------
    EnsembleDesign
    """
    uncertain_keys = [key for key, quantity in quantities.items() if quantity.kind != "fixed"]
    validate_correlations(settings.correlations, uncertain_keys)
    samples = sample_quantities(quantities, settings.members, settings.seed, settings.correlations)
    drawn = {key: _round_samples(values) for key, values in samples.items()}
    if error is not None and settings.generation_error:
        deviates = sample_standard_normal(GENERATION_ERROR_KEY, settings.members, settings.seed)
        # The run-up's error includes the wave's, so it sets the median and the spread.
        runup_factors = error.runup.median * np.exp(error.runup.log_sd * deviates)
        samples[GENERATION_ERROR_KEY] = runup_factors ** (1 / RUNUP_EXPONENT)
    return EnsembleDesign(samples, drawn, settings.members, error)


def _round_samples(values: Floats) -> Floats:
    """Round to about 1e-5 of the value or of the range, so that a member can be retyped."""
    scales = [min(abs(value), float(np.ptp(values))) or 1 for value in values.tolist()]
    decimals = [5 - math.floor(math.log10(scale)) for scale in scales]
    return np.array(list(map(round, values.tolist(), decimals, strict=True)))
