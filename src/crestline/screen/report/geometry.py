"""The statement of which wave formulas apply to the governing scenario, and why."""

from crestline.report.number_formatting import format_percent, format_significant
from crestline.screen.compute.risk.assessment import ScenarioAssessment
from crestline.screen.report.labels import format_estimate


def describe_geometry(assessment: ScenarioAssessment) -> str:
    """Name the geometry with its reason or, if it is undetermined, both results.

    Parameters
    ----------
    assessment : ScenarioAssessment
        Results of one scenario.

    Returns
    -------
    str
        One or more sentences.
    """
    nominal, stated = assessment.nominal, assessment.scenario.reservoir.geometry
    name, governing = nominal["geometry"], "basin" if nominal["basin_governs"] else "channel"
    outcome = f"the {governing} governs"
    if assessment.is_transitional:
        outcome = f"the channel has a weight of {format_percent(nominal['channel_weight'])}"
    results = (
        f"The run-up is {_describe_runup(assessment, 'channel')} as a channel, and"
        f" {_describe_runup(assessment, 'basin')} as a basin; {outcome}."
    )
    if key := assessment.deciding_input:
        meaning = {
            "reservoir.width": "the lake's width at the slide",
            "dam.direction_deg": "about 90 if the slide enters from the side of the lake",
        }[key]
        return f"Channel or basin is undetermined. {results} To settle it, give {key}: {meaning}."
    if stated == "both":
        return (
            f'reservoir.geometry is "both". {results} To settle it, omit that key and give'
            " reservoir.width."
        )
    if stated == "auto":
        reason = (
            f"the slide spans {format_percent(nominal['channel_share'])} of its width of"
            f" {format_significant(nominal['channel_width_m'])} m"
        )
    else:
        reason = "reservoir.geometry states so"
    if name == "confined":
        return (
            f"The lake confines the wave: {reason}, and moves along it, so the wave spreads only"
            f" to the banks. {results}"
        )
    if name == "both":
        return f"The lake acts as a channel that widens: {reason}. {results}"
    if name == "transitional":
        return f"The lake is between a basin and a channel: {reason}. {results}"
    return f"The lake acts as a {name}: {reason}."


def _describe_runup(assessment: ScenarioAssessment, geometry: str) -> str:
    """Format one geometry's run-up, which is NaN outside the method's scope."""
    runup = assessment.nominal[f"{geometry}_runup_m"]
    return f"{format_estimate(runup)} m" if runup > 0 else "outside the method's scope"
