"""Text summary of a case's results, for the console and the report."""

from pathlib import Path

from crestline.core.data_origin import DataOrigin
from crestline.core.stored_keys import get_stored_values
from crestline.flume.simulation.compute.case_run import CaseRun
from crestline.flume.simulation.compute.results import SeaStateResults, SlideResults
from crestline.flume.simulation.compute.uncertainty import EXCESS_EXPONENTS, MIN_CREST_PARTICLES
from crestline.flume.simulation.report.sea_state_findings import (
    SEA_STATE_LABELS,
    list_sea_state_findings,
)
from crestline.report.number_formatting import format_limits, format_significant

RESULT_LABELS = {
    **SEA_STATE_LABELS,
    "initial_mass_kg": ("Total mass of the slide", "kg"),
    "initial_thickness_m": ("Initial thickness", "m"),
    "entry_velocity_m_s": ("Front velocity at entry", "m/s"),
    "centroid_velocity_m_s": ("Centroid velocity at entry", "m/s"),
    "entry_thickness_m": ("Entry thickness", "m"),
    "effective_mass_kg": ("Effective mass", "kg"),
    "amplitude_m": ("Maximum amplitude of the impulse wave", "m"),
    "wave_height_m": ("Maximum height of the impulse wave, crest to trough", "m"),
    "runup_m": ("Run-up above still water", "m"),
    "runup_tip_m": ("Highest waterline, including a thin tongue", "m"),
    "runup_time_s": ("Time of maximum run-up", "s"),
    "freeboard_m": ("Freeboard", "m"),
    "overtopping_m3_per_m": ("Overtopping volume", "m³/m"),
    "peak_discharge_m2_s": ("Peak discharge", "m³/s/m"),
    "crest_depth_m": ("Maximum flow depth on the crest", "m"),
    "overtopping_duration_s": ("Duration of overtopping", "s"),
    "peak_wall_pressure_pa": ("Peak pressure on the face", "Pa"),
    "impact_pressure_pa": ("Instantaneous peak pressure, not converged", "Pa"),
    "peak_wall_force_n_per_m": ("Peak horizontal force on the face", "N/m"),
    "incident_height_m": ("Incident wave height", "m"),
    "wavelength_m": ("Incident wavelength", "m"),
    "celerity_m_s": ("Celerity", "m/s"),
    "crest_velocity_m_s": ("Water velocity at the wave's crest", "m/s"),
    "distance_m": ("Distance from the wave's front to the toe", "m"),
}


def list_findings(run: CaseRun) -> list[tuple[str, str]]:
    """Summarise the slide, run-up, overtopping, incident wave and convergence check.

    Parameters
    ----------
    run : CaseRun
        Finished case.

    Returns
    -------
    list[tuple[str, str]]
        Label and sentence of each finding that applies.
    """
    results = run.results
    if isinstance(results, SeaStateResults):
        findings = list_sea_state_findings(run, results)
    else:
        findings = _list_single_wave_findings(run)
    if changes := _describe_changes(run):
        findings.append(("At a finer spacing:", changes))
    return findings


def _list_single_wave_findings(run: CaseRun) -> list[tuple[str, str]]:
    """Return the label and sentence of the slide, run-up, overtopping and incident wave."""
    results = run.results
    at_least = "at least " if results.runup_is_lower_bound else ""
    runup = f"{at_least}{format_result(run, 'runup_m')} above still water"
    if run.record.plan.bed.has_crest:
        reaches_crest = results.runup_is_lower_bound and run.record.runup_has_peaked
        runup += (
            "; it reaches the crest"
            if reaches_crest
            else f", with a freeboard of {format_significant(results.freeboard_m)} m"
        )
    findings = _list_slide_findings(run) if isinstance(results, SlideResults) else []
    findings.append(("Run-up at the far end:" if findings else "Run-up:", f"{runup}."))
    if results.overtopping_m3_per_m:
        at_least = "at least " if results.overtopping_is_lower_bound else ""
        text = (
            f"{at_least}{format_result(run, 'overtopping_m3_per_m')}"
            f" in {format_result(run, 'overtopping_duration_s')},"
            f" with a peak discharge of {format_result(run, 'peak_discharge_m2_s')}"
            f" and a maximum flow depth of {format_result(run, 'crest_depth_m')}."
        )
        findings.append(("Overtopping:", text))
    elif run.record.plan.bed.has_crest:
        text = "none so far." if results.overtopping_is_lower_bound else "none."
        if run.refined and (volume := run.refined.overtopping_m3_per_m):
            text = f"none at this spacing, but {format_significant(volume, 2)} m³/m at a finer one."
        findings.append(("Overtopping:", text))
    if results.incident_height_m > 0:
        height = format_result(run, "incident_height_m")
        speed = format_significant(results.celerity_m_s)
        findings.append(("Incident wave:", f"height {height}, celerity {speed} m/s."))
    return findings


def format_result(run: CaseRun, key: str) -> str:
    """Format a result with its unit and range, or only the range if it does not converge.

    Parameters
    ----------
    run : CaseRun
        Finished case.
    key : str
        Key of `RESULT_LABELS`.

    Returns
    -------
    str
        Text such as "0.226 m (0.20 to 0.25)" or "0.19 to 0.27 m".
    """
    results, unit, ranges = run.results, RESULT_LABELS[key][1], run.ranges
    value = f"{format_significant(get_stored_values(results)[key])} {unit}"
    if key not in ranges:
        return value
    is_thin = results.crest_depth_m < MIN_CREST_PARTICLES * results.spacing_m
    if key in EXCESS_EXPONENTS:
        is_unconverged = is_thin or run.regime.is_breaking
    else:
        is_unconverged = key == "runup_m" and run.regime.is_breaking
    limits = format_limits(ranges[key])
    return f"{limits} {unit}" if is_unconverged else f"{value} ({limits})"


def _describe_changes(run: CaseRun) -> str:
    """Return the change of each result on refinement; empty if the case was not refined."""
    changes = dict(run.changes)
    if run.refined and run.results.runup_is_lower_bound and run.refined.runup_is_lower_bound:
        changes.pop("runup_m", None)  # both equal the freeboard, which shows no convergence
    phrases = [
        f"{label[0].lower()}{label[1:]} {100 * changes[key]:+.1f} %"
        for key, (label, _) in RESULT_LABELS.items()
        if key in changes
    ]
    return f"{'; '.join(phrases)}." if phrases else ""


def _list_slide_findings(run: CaseRun) -> list[tuple[str, str]]:
    """Return the label and sentence of the slide's entry and of its wave."""
    parts = {
        "Slide:": {
            "entry_velocity_m_s": "entry velocity {}",
            "entry_thickness_m": "entry thickness {}",
            "initial_mass_kg": "total mass {}",
            "effective_mass_kg": "effective mass {}",
        },
        "Impulse wave:": {
            "amplitude_m": "amplitude {}",
            "wave_height_m": "height {} from crest to trough",
        },
    }
    values = get_stored_values(run.results)
    findings = []
    for label, templates in parts.items():
        phrases = [
            text.format(format_result(run, key))
            for key, text in templates.items()
            if values[key] >= 0
        ]
        findings.append((label, f"{', '.join(phrases) or 'not measured'}."))
    return findings


def format_case_summary(run: CaseRun, output_directory: Path) -> str:
    """Format the findings, cautions and notes for the console.

    Parameters
    ----------
    run : CaseRun
        Finished case.
    output_directory : Path
        Directory that contains the report.

    Returns
    -------
    str
        Lines of text, starting with the simulated-data notice.
    """
    lines = [DataOrigin.SIMULATED.notice]
    lines += [f"{label} {text}" for label, text in list_findings(run)]
    lines += [f"Caution: {text}" for text in run.cautions]
    lines += [f"Note: {text}" for text in run.record.plan.notes]
    return "\n".join([*lines, f"Report: {output_directory / 'report.html'}"])
