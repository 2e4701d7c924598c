"""An ensemble's main results in sentences, for the report and the console."""

from collections.abc import Callable
from dataclasses import dataclass

from crestline.inundation.compute.ensemble_design import GENERATION_ERROR_KEY
from crestline.inundation.compute.ensemble_statistics import EnsembleResults
from crestline.inundation.report.chain_findings import format_area
from crestline.report.number_formatting import format_percent, format_significant

_MAX_NAMED_INPUTS = 3


@dataclass(frozen=True)
class HeadlineOutcome:
    """An outcome's name in a report, and the function that formats it with its unit."""

    label: str
    format_value: Callable[[float], str]


def _format_length(length: float) -> str:
    """Format a length [m]."""
    return f"{format_significant(length)} m"


def _format_volume(volume: float) -> str:
    """Format a volume [m³]."""
    return f"{format_significant(volume)} m³"


HEADLINE_OUTCOMES = {
    "overtopping_volume_m3": HeadlineOutcome("Overtopping volume", _format_volume),
    "max_runup_m": HeadlineOutcome("Maximum run-up", _format_length),
    "flooded_area_m2": HeadlineOutcome("Flooded area", format_area),
    "max_flood_depth_m": HeadlineOutcome("Maximum depth on land", _format_length),
}


def list_ensemble_findings(results: EnsembleResults) -> list[tuple[str, str]]:
    """List an ensemble's main results.

    Parameters
    ----------
    results : EnsembleResults
        A finished ensemble.

    Returns
    -------
    list[tuple[str, str]]
        A subject and a statement for each.
    """
    member_count, findings = results.design.member_count, []
    if overtopping := results.overtopping:
        statement = (
            f"{format_percent(overtopping.estimate)}, in {overtopping.event_count} of"
            f" {member_count} members (90 % confidence interval {format_percent(overtopping.lower)}"
            f" to {format_percent(overtopping.upper)})."
        )
        if results.failures:
            statement += f" That count includes the {len(results.failures)} that failed."
        findings.append(("Probability of overtopping", statement))
    quantiles = results.quantiles
    for name, outcome in HEADLINE_OUTCOMES.items():
        if name in quantiles:
            low, median, high = map(outcome.format_value, quantiles[name])
            statement = f"Median {median}; 5 to 95 % quantiles {low} to {high}."
            effects = results.rank_inputs(name)[:_MAX_NAMED_INPUTS]
            if effects := [effect for effect in effects if effect.variance_fraction >= 0.01]:
                shares = (f"{e.key} {100 * e.variance_fraction:.0f} %" for e in effects)
                statement += f" Variance explained: {', '.join(shares)}."
            findings.append((outcome.label, statement))
    statement = (
        f"{member_count}, by Latin hypercube sampling, of which {results.reused_count} were already"
        f" stored. Probabilities under {format_percent(min(3 / member_count, 1))} are not resolved,"
        " and all are conditional on the event taking place."
    )
    findings.append(("Members", statement))
    statement = "The model's own error is not sampled, and adds to these ranges."
    if GENERATION_ERROR_KEY in results.design.samples:
        statement = (
            "The error of the slide's wave, measured and due to the cell size, is sampled by"
            " scaling each member's slide volume. That of the terrain is not."
        )
    findings.append(("Model error", statement))
    return findings
