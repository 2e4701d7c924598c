"""Text summary of a run with regular or irregular waves."""

from crestline.flume.simulation.compute.case_run import CaseRun
from crestline.flume.simulation.compute.results import SeaStateResults
from crestline.flume.simulation.compute.sea_state.discharge_interval import COVERAGE
from crestline.report.number_formatting import format_limits, format_percent, format_significant

SEA_STATE_LABELS = {
    "mean_discharge_m2_s": ("Mean overtopping discharge", "m³/s/m"),
    "mean_discharge_low_m2_s": ("Lower limit of the mean discharge", "m³/s/m"),
    "mean_discharge_high_m2_s": ("Upper limit of the mean discharge", "m³/s/m"),
    "overtopping_probability": ("Fraction of the waves that overtop", "-"),
    "max_volume_m3_per_m": ("Maximum individual overtopping volume", "m³/m"),
    "ru2_m": ("Run-up Ru2%", "m"),
    "tp_s": ("Incident peak period", "s"),
    "tm10_s": ("Incident spectral period Tm-1,0", "s"),
    "reflection_coefficient": ("Reflection coefficient of the structure", "-"),
    "mean_level_m": ("Mean level near the toe, above still water", "m"),
}


def list_sea_state_findings(run: CaseRun, results: SeaStateResults) -> list[tuple[str, str]]:
    """Summarise the mean discharge, the run-up and the incident waves.

    Parameters
    ----------
    run : CaseRun
        Finished case.
    results : SeaStateResults
        Its results.

    Returns
    -------
    list[tuple[str, str]]
        Label and sentence of each finding that applies.
    """
    plan, findings = run.record.plan, []
    if plan.bed.has_crest:
        findings.append(("Mean discharge:", _describe_discharge(results)))
    if results.overtopping_probability > 0:
        text = (
            f"{format_percent(results.overtopping_probability)} of the waves. The largest volume of"
            f" these {results.analysed_waves} is {_format_litres(results.max_volume_m3_per_m)} l/m"
            f" ({_format_litre_range(*run.ranges['max_volume_m3_per_m'])})."
        )
        findings.append(("Overtopping:", text))
    runup = "none."
    if "runup_m" in run.ranges:
        runup = f"the highest was {format_limits(run.ranges['runup_m'])} m above still water."
    elif results.runup_is_lower_bound:
        runup = (
            f"it reaches the crest, {format_significant(results.freeboard_m)} m above still water."
        )
    if results.ru2_m > 0:
        runup = f"Ru2% is {format_limits(run.ranges['ru2_m'])} m; {runup}"
    findings.append(("Run-up:", runup))
    if results.hm0_m > 0:
        is_regular = plan.case.wave.kind == "regular"
        height = f"{format_significant(results.incident_height_m)} m"
        height += f" (target {plan.source.height:g} m)"
        if is_regular:
            waves = f"height {height}"
        else:
            waves = f"Hm0 {height}, Tm-1,0 {format_significant(results.tm10_s)} s"
        text = (
            f"{waves}, over {results.analysed_waves} waves. The reflection coefficient is"
            f" {results.reflection_coefficient:.2f}."
        )
        findings.append(("Incident waves:", text))
    if plan.bed.has_crest and isinstance(run.refined, SeaStateResults):
        findings.append(("Mean discharge at a finer spacing:", _describe_discharge(run.refined)))
    return findings


def _describe_discharge(results: SeaStateResults) -> str:
    """Return the mean discharge with its intervals, or only its limits if it is not resolved."""
    low, high = results.mean_discharge_low_m2_s, results.mean_discharge_high_m2_s
    if not low:
        return f"below {_format_litres(high)} l/s/m, the least that these particles can detect."
    interval = _format_litre_range(low, high)
    if not results.mean_discharge_m2_s > 0:
        return f"{interval} l/s/m; too small for these particles to give one value."
    return (
        f"{_format_litres(results.mean_discharge_m2_s)} l/s/m. Its {format_percent(COVERAGE)}"
        f" interval is {interval} with the model's error, and"
        f" {_format_litre_range(results.sampling_low_m2_s, results.sampling_high_m2_s)} from the"
        " sampling of waves alone."
    )


def _format_litre_range(low: float, high: float) -> str:
    """Format the limits of a volume [m³/m] or discharge [m³/s/m] in litres."""
    return format_limits((1000 * low, 1000 * high))


def _format_litres(cubic_metres: float) -> str:
    """Format a volume or discharge in litres, to two significant digits."""
    return format_significant(1000 * cubic_metres, 2)
