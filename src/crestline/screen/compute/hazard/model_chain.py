"""The calculation from the slide to the margin at the crest, vectorised over cases."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.errors import OutOfRangeWarning
from crestline.physics.impulse_waves import AMPLITUDE_OVER_HEIGHT, relative_height_heller2010
from crestline.physics.runup import runup_evers2019, slope_parameter_grilli1997
from crestline.screen.compute.hazard import waves
from crestline.screen.compute.hazard.applicability import (
    MAX_RELATIVE_AMPLITUDE,
    RejectionReason,
    find_rejection_reason,
)
from crestline.screen.compute.hazard.geometry import GeometrySelection, select_geometry
from crestline.screen.compute.hazard.site import ZERO, ReservoirSite, build_site
from crestline.screen.compute.surrogates.campaign import ModelLoader
from crestline.screen.compute.surrogates.user_models import SurrogateModel, SurrogatePrediction
from crestline.screen.settings.document import UncertaintySettings
from crestline.screen.settings.scenario import Geometry

InputValues = Mapping[str, Floats]
"""A scenario's inputs by key. "error.STEP" is that step's error, in standard deviations."""


@dataclass(frozen=True)
class ChainResult:
    """The result of each step. A geometry or a user model that is not in use is None.

    Field names are keys of `nominal` in summary.json, as are those of the steps' dataclasses.
    """

    site: ReservoirSite
    groups: waves.SlideGroups
    generation: SurrogatePrediction | None
    source_product: Floats
    """The impulse product that drives the wave: the slide's, or that implied by `generation`."""
    selection: GeometrySelection
    channel: waves.ChannelWave | None
    basin: waves.BasinWave | None
    wave: waves.ToeWave
    slope_parameter: Floats
    runup: SurrogatePrediction | None
    runup_m: Floats
    runup_elevation_m: Floats
    beyond: Array
    margin_m: Floats

    def flatten(self, *later_steps: object) -> dict[str, Any]:
        """Collect the values of a single case by the keys of `nominal` in summary.json.

        Parameters
        ----------
        *later_steps : object
            Dataclasses of further steps, such as the overtopping volume.

        Returns
        -------
        dict[str, Any]
            Python scalars by key.
        """
        site, values = self.site, {"geometry": self.selection.names.item()}
        steps: list[tuple[str, object]] = [
            ("", step) for step in (site, site.impact, self.groups, self.wave, self)
        ]
        steps += [("channel_", self.channel), ("basin_", self.basin)]
        steps += [("generation_", self.generation), ("runup_", self.runup)]
        for number, (drop, velocity) in enumerate(site.impact.segments, start=1):
            values[f"segment_{number}_drop_m"] = drop.item()
            values[f"segment_{number}_velocity_m_s"] = velocity.item()
        return values | {
            prefix + name: value.item()
            for prefix, step in (*steps, *(("", step) for step in later_steps))
            for name, value in (vars(step) if step else {}).items()
            if isinstance(value, np.ndarray | np.generic)
        }


@dataclass(frozen=True)
class ModelChain:
    """The steps from slide to run-up, with optional user models for `generation` and `runup`."""

    geometry: Geometry
    settings: UncertaintySettings
    load_overtopping_model: ModelLoader
    generation: SurrogateModel | None = None
    runup: SurrogateModel | None = None
    has_crest: bool = True
    """False for a point on the shore, which has no overtopping volume."""

    @property
    def geometries(self) -> list[str]:
        """The geometries for which a wave is computed."""
        return ["channel", "basin"] if self.geometry in ("auto", "both") else [self.geometry]

    def __call__(
        self, inputs: InputValues, drawdown: Floats = ZERO, *, only: str | None = None
    ) -> ChainResult:
        """Evaluate every step, with the pool lowered by `drawdown` [m].

        The margin is NaN for a case that does not slide, and minus infinity for any other case
        outside the method's scope. `only` names one of `geometries`, which then governs every case.
        """
        with warnings.catch_warnings(), np.errstate(over="ignore"):
            warnings.simplefilter("ignore", OutOfRangeWarning)  # see `validity_limits`
            site = build_site(inputs, drawdown)
            selection = select_geometry(site, self.geometry)
            if only:
                selection = replace(
                    selection,
                    uses_channel=np.array(only == "channel"),
                    uses_basin=np.array(only == "basin"),
                    channel_weight=np.array(1.0),
                )
            return self._evaluate_steps(site, selection, inputs)

    def compute_error_factor(self, inputs: InputValues, step: str) -> Floats:
        """Compute the lognormal error factor of a step.

        Parameters
        ----------
        inputs : InputValues
            Input values; a missing "error.STEP" counts as 0.
        step : str
            A field of ModelErrorSettings.

        Returns
        -------
        Floats
            The factor on the step's result.
        """
        sigma = getattr(self.settings.scatter, step)
        return np.asarray(np.exp(sigma * inputs.get(f"error.{step}", ZERO)))

    def _evaluate_steps(
        self, site: ReservoirSite, selection: GeometrySelection, inputs: InputValues
    ) -> ChainResult:
        """Run the steps from generation to the margin."""
        groups = waves.compute_groups(site)
        generation, product, error = self._generate_wave(site, groups, inputs)
        source = site, groups, product, error, self.compute_error_factor(inputs, "propagation")
        channel, basin = None, None
        if "channel" in self.geometries:
            channel = waves.compute_channel_wave(*source, self.settings.join, selection.width_ratio)
        if "basin" in self.geometries:
            basin = waves.compute_basin_wave(*source)
        candidates: list[waves.PropagatedWave] = [wave for wave in (channel, basin) if wave]
        wave = waves.select_governing_wave(
            site, candidates, selection, self.compute_error_factor(inputs, "period")
        )
        toe = {
            "amplitude": wave.amplitude_m,
            "depth": site.toe_depth_m,
            "slope_deg": site.slope_deg,
        }
        runup = np.where(
            wave.relative_amplitude > MAX_RELATIVE_AMPLITUDE, np.nan, runup_evers2019(**toe)
        )
        prediction = self.runup(inputs.get("error.runup", ZERO), site, wave) if self.runup else None
        if prediction:
            predicted = prediction.value * site.toe_depth_m
            runup = prediction.apply_floor(predicted, runup) * prediction.error
        else:
            runup = runup * self.compute_error_factor(inputs, "runup")
        reason = find_rejection_reason(site, wave, runup)
        margin = np.where(reason, -np.inf, site.net_freeboard_m - runup)
        return ChainResult(
            site=site,
            groups=groups,
            generation=generation,
            source_product=product,
            selection=selection,
            channel=channel,
            basin=basin,
            wave=wave,
            slope_parameter=slope_parameter_grilli1997(**toe),
            runup=prediction,
            runup_m=runup,
            runup_elevation_m=site.level_m + np.nan_to_num(site.lake_rise_m) + runup,
            beyond=reason,
            margin_m=np.where(reason == RejectionReason.DOES_NOT_SLIDE, np.nan, margin),
        )

    def _generate_wave(
        self, site: ReservoirSite, groups: waves.SlideGroups, inputs: InputValues
    ) -> tuple[SurrogatePrediction | None, Floats, Floats]:
        """Return the user model's prediction, the impulse product and the error factor."""
        if not self.generation:
            return None, groups.impulse_product, self.compute_error_factor(inputs, "generation")
        prediction = self.generation(
            inputs.get("error.generation", ZERO), site, site.impact, groups
        )
        is_amplitude = self.generation.gives.endswith("amplitude")
        height = prediction.value / (AMPLITUDE_OVER_HEIGHT if is_amplitude else 1)
        # The product for which equation 3.13 gives the model's wave drives all that follows.
        product = (height / relative_height_heller2010(impulse_product=1)) ** 1.25
        return prediction, prediction.apply_floor(product, groups.impulse_product), prediction.error
