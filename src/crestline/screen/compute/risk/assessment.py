"""Assessment of one scenario: in brief for the ranking, and in detail if it governs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.stored_keys import stored_as
from crestline.screen.compute.hazard.applicability import describe_rejection
from crestline.screen.compute.hazard.model_chain import ChainResult, InputValues, ModelChain
from crestline.screen.compute.hazard.validity_limits import (
    LimitCheck,
    iter_limit_checks,
    list_exceeded_limits,
)
from crestline.screen.compute.risk import inverse_analysis, sampling
from crestline.screen.compute.risk.uncertainty import (
    MonteCarloStatistics,
    compute_overtopping_probability,
    compute_sensitivity,
    summarise_samples,
)
from crestline.screen.compute.surrogates import campaign
from crestline.screen.compute.surrogates.overtopping import (
    compute_overtopping_volume,
    predict_overtopping_flow,
)
from crestline.screen.settings.scenario import Scenario

# Maximum sample count and number of steps of a drawdown scan.
_BRIEF_SCAN, _FULL_SCAN = (500, 16), (10_000, 40)
_CHECK_SAMPLES = 2000


@dataclass(frozen=True)
class RejectedScenario:
    """A scenario outside the scope of the method, and the reason."""

    name: str = field(metadata=stored_as("name"))
    reason: str = field(metadata=stored_as("reason"))


@dataclass(frozen=True)
class ScenarioAssessment:
    """Nominal and probabilistic results of one scenario."""

    name: str
    scenario: Scenario
    nominal: dict[str, Any]
    """Each step's value for the nominal inputs, by a key that ends in its unit; NaN if absent."""
    checks: list[LimitCheck]
    limits_exceeded: list[str]
    statistics: MonteCarloStatistics
    drawdown_m: float
    probable_drawdown_m: float
    """Drawdown at which the probability of overtopping is acceptable; NaN if there is none."""

    @property
    def overtopping_probability(self) -> float:
        """Probability of overtopping, conditional on the slide."""
        return self.statistics.overtopping_probability

    @property
    def deciding_input(self) -> str | None:
        """The missing key that would settle between channel and basin; None if none is missing."""
        if self.scenario.reservoir.geometry != "auto":
            return None
        if not self.scenario.reservoir.has_width:
            return "reservoir.width"
        is_assumed = self.nominal["geometry"] == "confined" and not self.scenario.dam.direction_deg
        return "dam.direction_deg" if is_assumed else None

    @property
    def is_transitional(self) -> bool:
        """Whether the wave is interpolated between that of a basin and that of a channel."""
        return bool(0 < self.nominal["channel_weight"] < 1)


@dataclass(frozen=True)
class GoverningDetails:
    """Further analyses of the governing scenario."""

    flow: dict[str, float]
    """Crest depth, duration and peak discharge."""
    outside_campaign: list[str]
    """The ranges of the overtopping campaign that the nominal case exceeds."""
    statistics: dict[str, MonteCarloStatistics]
    """From the "inputs" alone, the "model" alone, and "both"."""
    sensitivity: dict[str, float]
    drawdown: inverse_analysis.DrawdownCurve
    probable_drawdown: inverse_analysis.DrawdownCurve
    critical_volumes: dict[str, inverse_analysis.CriticalVolume]


def assess_scenario(
    name: str, scenario: Scenario, chain: ModelChain
) -> ScenarioAssessment | RejectedScenario:
    """Evaluate the nominal case, the Monte Carlo samples and the required drawdowns.

    Parameters
    ----------
    name : str
        Name of the scenario.
    scenario : Scenario
        Its inputs.
    chain : ModelChain
        Model chain with the scenario's geometry.

    Returns
    -------
    ScenarioAssessment | RejectedScenario
        The assessment, or a rejection if the nominal case is outside the method's scope.
    """
    inputs, settings = scenario.inputs, chain.settings
    values = sampling.build_nominal_inputs(inputs)
    result = chain(values)
    if reason := describe_rejection(result.site, result.wave, result.beyond, scenario.dam.terms):
        return RejectedScenario(name, reason)
    nominal = result.flatten(
        compute_overtopping_volume(result.site, result.wave, result.runup_m, chain, values)
    )
    nominal |= _compute_runup_by_geometry(chain, values, result)
    sampled = sampling.sample_inputs(inputs, settings) | sampling.sample_model_errors(settings)
    samples = chain(values | sampled)
    statistics, drawdown, probable = summarise_samples(chain, values | sampled, samples), 0.0, 0.0
    if result.margin_m <= 0:
        drawdown = inverse_analysis.scan_nominal_drawdown(chain, values).needed_m
    if statistics.overtopping_probability > settings.acceptable_probability:
        subset = _thin_samples(sampled, samples.margin_m, _BRIEF_SCAN[0])
        probable = inverse_analysis.scan_probabilistic_drawdown(
            chain, values, subset, _BRIEF_SCAN[1]
        ).needed_m
    checks = [check for check in iter_limit_checks(chain, result) if not np.isnan(check.value)]
    exceeded = list_exceeded_limits(chain, result)
    return ScenarioAssessment(
        name=name,
        scenario=scenario,
        nominal=nominal,
        checks=checks,
        limits_exceeded=exceeded,
        statistics=statistics,
        drawdown_m=drawdown,
        probable_drawdown_m=probable,
    )


def _compute_runup_by_geometry(
    chain: ModelChain, values: InputValues, result: ChainResult
) -> dict[str, float]:
    """Return channel_runup_m and basin_runup_m; NaN for a geometry that cannot apply."""
    masks = {"channel": result.selection.uses_channel, "basin": result.selection.uses_basin}
    runups = {f"{name}_runup_m": np.nan for name in masks}
    for name in filter(masks.get, masks):
        alone = chain(values, only=name) if all(masks.values()) else result
        runups[f"{name}_runup_m"] = float(alone.runup_m)
    return runups


def analyse_governing_scenario(
    governing: ScenarioAssessment, chain: ModelChain
) -> GoverningDetails:
    """Compute overtopping flow, sensitivity, drawdown curves and critical volumes.

    Parameters
    ----------
    governing : ScenarioAssessment
        Assessment of the governing scenario.
    chain : ModelChain
        Model chain with its geometry.

    Returns
    -------
    GoverningDetails
        The detailed results.
    """
    inputs, settings = governing.scenario.inputs, chain.settings
    values = sampling.build_nominal_inputs(inputs)
    by_source = {
        "inputs": sampling.sample_inputs(inputs, settings),
        "model": sampling.sample_model_errors(settings),
    }
    statistics = {
        name: summarise_samples(chain, values | samples, chain(values | samples))
        for name, samples in by_source.items()
    }
    sampled = by_source["inputs"] | by_source["model"]
    margins = chain(values | sampled).margin_m
    subset = _thin_samples(sampled, margins, _FULL_SCAN[0])
    # These errors come after the margin, and cannot move it.
    downstream_errors = ["error.flume_runup", "error.overtopping"]
    if not chain.runup:
        downstream_errors.append("error.period")
    influential = {key: sampled[key] for key in sampled if key not in downstream_errors}
    result = chain(values)
    site, wave = result.site, result.wave
    return GoverningDetails(
        predict_nominal_flow(governing.scenario, chain),
        [name for name, outside in campaign.check_campaign_ranges(site, wave).items() if outside],
        statistics | {"both": governing.statistics},
        compute_sensitivity(influential, margins),
        inverse_analysis.scan_nominal_drawdown(chain, values),
        inverse_analysis.scan_probabilistic_drawdown(chain, values, subset, _FULL_SCAN[1]),
        {
            shape: inverse_analysis.find_critical_volume(chain, values, shape)
            for shape in inverse_analysis.SLIDE_SCALINGS
        },
    )


def predict_nominal_flow(scenario: Scenario, chain: ModelChain) -> dict[str, float]:
    """Predict the crest depth, duration and peak discharge for the nominal inputs.

    Parameters
    ----------
    scenario : Scenario
        Its inputs.
    chain : ModelChain
        Model chain with its geometry.

    Returns
    -------
    dict[str, float]
        As `predict_overtopping_flow` returns them.
    """
    values = sampling.build_nominal_inputs(scenario.inputs)
    result = chain(values)
    volume = compute_overtopping_volume(result.site, result.wave, result.runup_m, chain, values)
    return predict_overtopping_flow(result.site, result.wave, volume, chain.load_overtopping_model)


def is_safe_at_drawdown(
    scenario: Scenario, chain: ModelChain, drawdown: float, *, probable: bool
) -> bool:
    """Check whether a scenario is safe at a lowered pool.

    Parameters
    ----------
    scenario : Scenario
        Its inputs.
    chain : ModelChain
        Model chain with its geometry.
    drawdown : float
        Lowering of the pool [m].
    probable : bool
        True to check the probability of overtopping, false for the nominal run-up.

    Returns
    -------
    bool
        Whether the criterion is met.
    """
    values, settings = sampling.build_nominal_inputs(scenario.inputs), chain.settings
    if probable:
        reduced = settings.model_copy(update={"samples": min(settings.samples, _CHECK_SAMPLES)})
        values |= sampling.sample_inputs(scenario.inputs, reduced) | sampling.sample_model_errors(
            reduced
        )
    margins = np.atleast_1d(chain(values, np.array(drawdown)).margin_m)
    # The factor 1.25 keeps a scenario from failing by sampling error alone.
    return bool(compute_overtopping_probability(margins) <= 1.25 * settings.acceptable_probability)


def _thin_samples(
    sampled: Mapping[str, Floats], margins: Floats, max_count: int
) -> dict[str, Floats]:
    """Select samples evenly spaced in the margin's rank, which preserves the probability."""
    count = min(max_count, len(margins))
    kept = np.argsort(margins)[((np.arange(count) + 0.5) * len(margins) / count).astype(int)]
    return {key: values[kept] for key, values in sampled.items()}
