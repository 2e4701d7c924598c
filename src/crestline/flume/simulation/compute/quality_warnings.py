"""Warnings about the reliability of a simulation's results."""

from crestline.flume.simulation.compute.results import CaseResults, SeaStateResults, SlideResults
from crestline.flume.simulation.compute.sea_state.statistics import list_sea_state_warnings
from crestline.flume.simulation.compute.slides.plausibility_checks import list_slide_warnings
from crestline.flume.simulation.compute.slides.source import LandslideSource
from crestline.flume.simulation.compute.time_loop import SimulationRecord
from crestline.flume.simulation.compute.uncertainty import (
    MIN_CREST_PARTICLES,
    FlowRegime,
    classify_regime,
    estimate_ranges,
)


def list_quality_warnings(record: SimulationRecord, results: CaseResults) -> list[str]:
    """List the resolution, duration and modelling limits that affect a simulation.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.
    results : CaseResults
        Scalar results of `record`.

    Returns
    -------
    list[str]
        Warning messages; empty if none applies.
    """
    plan, messages = record.plan, []
    spacing = results.spacing_m
    if results.escaped_particles:
        messages.append(
            f"{results.escaped_particles} particles entered a wall. Do not use these results."
        )
    if isinstance(results, SeaStateResults):
        return messages + list_sea_state_warnings(plan, results, results.incident_height_m)
    if isinstance(plan.source, LandslideSource) and isinstance(results, SlideResults):
        messages += list_slide_warnings(plan.source, results, spacing)
    if not (record.runup_has_peaked and record.overtopping_has_ended):
        event = "overtopping had ended" if record.runup_has_peaked else "run-up had peaked"
        messages.append(f"The run stopped before the {event}. Set a longer numerics.duration.")
    regime, ranges = classify_regime(record, results), estimate_ranges(record, results)
    max_runup = max(ranges.get("runup_m", (0, 0))[1], results.runup_tip_m + 2 * spacing)
    if results.overtopping_m3_per_m and results.crest_depth_m < MIN_CREST_PARTICLES * spacing:
        messages.append(
            "The flow over the crest is under three particles deep, so the overtopping is known"
            " only to within its range. A finer numerics.spacing narrows it."
        )
    elif not results.overtopping_m3_per_m and max_runup > results.freeboard_m:
        messages.append(
            "The crest is within the uncertainty of the run-up, so overtopping cannot be ruled out."
        )
    if regime.is_breaking:
        messages.append(
            "Breaking is chaotic, and air is not simulated, so the run-up and the loads are known"
            " only to within their ranges."
        )
    if regime is FlowRegime.WALL_JET:
        messages.append(
            "A wave that breaks on a wall throws a jet thinner than the particle spacing. Design"
            " for the upper limit of the run-up's range."
        )
    if plan.case.flume.roughness:
        messages.append(
            "The friction of a rough slope has not been validated, and its error is not in the"
            " ranges. Repeat the case without flume.roughness for a conservative result."
        )
    if plan.incident_x is not None and record.incident is None:
        messages.append(
            f"No incident wave was measured: no crest passed x = {plan.incident_x:.3g} m before"
            " reflection began at the toe. Increase wave.distance or numerics.duration, or change"
            " gauges.incident_x."
        )
    if plan.depth and results.incident_height_m < spacing / 2:
        messages.append(
            "The wave height is under half the particle spacing. Set a finer numerics.spacing."
        )
    return messages
