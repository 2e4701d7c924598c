"""A slide, its wave, the run-up and the overtopping in sentences."""

import math

import numpy as np

from crestline.inundation.compute.error_factors import COVERAGE, Interval, LognormalFactor
from crestline.inundation.compute.intervals import OvertoppingInterval
from crestline.inundation.compute.overtopping import DamOvertopping
from crestline.inundation.compute.results import FloodResults
from crestline.inundation.compute.slide_wave import SlideOutcome
from crestline.report.number_formatting import format_percent, format_significant

INTERVAL_NAME = f"{100 * COVERAGE:.0f} % interval"


def format_area(area: float) -> str:
    """Format an area in m², ha or km².

    Parameters
    ----------
    area : float
        In m².

    Returns
    -------
    str
    """
    if area >= 1e6:
        return f"{format_significant(area / 1e6)} km²"
    return (
        f"{format_significant(area / 1e4)} ha" if area >= 1e4 else f"{format_significant(area)} m²"
    )


def _format_rounded(value: float) -> str:
    """Format a value to two significant digits, also before the decimal point."""
    return format_significant(float(f"{value:.2g}"), 2)


def _format_estimate(estimate: float, unit: str, interval: Interval, simulated: float) -> str:
    """Format a corrected estimate with its interval and the simulated value, to two digits."""
    median, low, high, raw = map(_format_rounded, (estimate, *interval, simulated))
    return f"{median} {unit} ({INTERVAL_NAME} {low} to {high}; simulated {raw})"


def _format_height(height: float, factor: LognormalFactor | None) -> str:
    """Format a simulated height [m], corrected by its error if that is known."""
    if factor is None:
        return f"{format_significant(height)} m"
    return _format_estimate(factor.median * height, "m", factor.compute_interval(height), height)


def list_chain_findings(results: FloodResults) -> list[tuple[str, str]]:
    """List the results from the slide to the dams.

    Parameters
    ----------
    results : FloodResults
        A finished run.

    Returns
    -------
    list[tuple[str, str]]
        A subject and a statement for each.
    """
    findings, uncertainty = [], results.uncertainty
    if slide := results.slide:
        findings.append(("Slide", _describe_slide(slide)))
    if slide and uncertainty and math.isfinite(slide.wave_amplitude):
        crest = _format_height(slide.wave_amplitude, uncertainty.wave)
        statement = f"The highest crest offshore is {crest}."
        if slide.lake_rise > 0:
            statement += (
                f" The slide raises the lake by {format_significant(slide.lake_rise, 2)} m."
            )
        findings.append(("Wave", statement))
    if runup := results.runup:
        index = runup.highest_index
        height = _format_height(runup.max_height, uncertainty.runup if uncertainty else None)
        statement = (
            f"Up to {height} above still water, at"
            f" ({runup.x[index]:.7g}, {runup.y[index]:.7g}). Its simulated median is"
            f" {format_significant(float(np.median(runup.heights)), 2)} m."
        )
        if runup.heights.max() > runup.max_height:
            highest = runup.heights.argmax()
            statement += (
                " In the slide's track, where the slide may carry it, the water reaches"
                f" {format_significant(float(runup.heights[highest]), 2)} m, at"
                f" ({runup.x[highest]:.7g}, {runup.y[highest]:.7g})."
            )
        findings.append(("Run-up", statement))
    if results.formulas and results.formulas.rows:
        parts = [
            f"{row.quantity} {format_significant(row.simulated, 2)} m, against"
            + (f" {format_significant(row.basin, 2)} m in a basin and" if row.basin > 0 else "")
            + f" {format_significant(row.channel, 2)} m in a channel."
            for row in results.formulas.rows[:3]
        ]
        findings.append(("VAW formulas (2019)", " ".join(parts)))
    for dam in results.dams:
        dam_interval = uncertainty.dams.get(dam.name) if uncertainty else None
        findings.append((f"Flow over {dam.name}", _describe_dam(dam, dam_interval)))
    for trigger in results.model.triggers:
        time = results.breach_start_times[trigger.breach_index]
        statement = f"Overtopping starts it at {format_significant(time)} s."
        if math.isnan(time):
            statement = "The simulated overtopping does not reach its trigger."
        findings.append((f"Breach {trigger.breach_index + 1}", statement))
    return findings


def _describe_slide(slide: SlideOutcome) -> str:
    """Describe a slide's entry, or else its speed."""
    motion = slide.motion
    statement = f"{format_significant(motion.initial_volume)} m³"
    if entry := motion.entry:
        statement += (
            f" enters the water at {format_significant(entry.velocity)} m/s,"
            f" {format_significant(entry.thickness)} m thick, with an impulse product P of"
            f" {format_significant(entry.impulse_product, 2)}."
        )
    else:
        statement += f" moves at a mean speed of up to {format_significant(motion.max_speed)} m/s."
    if math.isnan(motion.rest_time):
        return statement
    return f"{statement} It stops at {format_significant(motion.rest_time)} s."


def _describe_dam(dam: DamOvertopping, interval: OvertoppingInterval | None) -> str:
    """Describe a dam's overtopping, and its probability."""
    volume = f"{format_significant(dam.volume)} m³"
    peak = f"{format_significant(dam.peak_discharge)} m³/s"
    if interval and interval.volume[1] > 0:
        volume = _format_estimate(interval.median_volume, "m³", interval.volume, dam.volume)
        peak = _format_estimate(
            interval.median_peak_discharge, "m³/s", interval.peak_discharge, dam.peak_discharge
        )
    if dam.volume > 0:
        statement = (
            f"{volume}, with a peak of {peak} at {format_significant(dam.peak_time)} s. The"
            f" simulated flow floods {format_area(dam.downstream_area)} downstream."
        )
    elif interval and interval.median_volume > 0:
        statement = f"{volume}. The maps show none of it."
    elif interval and interval.volume[1] > 0:
        upper = _format_rounded(interval.volume[1])
        statement = f"None is expected, but the {INTERVAL_NAME} reaches {upper} m³."
    else:
        statement = "None is simulated."
    if interval:
        probability = format_percent(interval.probability)
        if not 0.01 <= interval.probability <= 0.99:
            probability = "under 1 %" if interval.probability < 0.01 else "over 99 %"
        statement += f" Given this slide, the probability of overtopping is {probability}."
    return statement
