"""A run's main results in sentences, for the report and the console."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from crestline.core.data_origin import DataOrigin
from crestline.inundation.compute.refinement import GridRefinement
from crestline.inundation.compute.results import FloodResults
from crestline.inundation.report.chain_findings import format_area, list_chain_findings
from crestline.report.number_formatting import format_percent, format_significant

_ACCURACY = (
    "This run has no error bounds of its own. In uncalibrated validation, peak levels were off by"
    " 0.14 m (MAE) in a street flood, 2.9 m (RMSE) in a dam break tens of metres deep, and under"
    " 10 % at the gauges of laboratory tsunamis. In field tsunamis, a harbour's crest was 50 % too"
    " high, run-ups scattered by a factor of 1.5, and the highest was 60 % too low. Errors in your"
    " terrain, roughness and forcing add to these."
)
"""The figures of docs/validation/inundation.md."""


def list_findings(
    results: FloodResults, refinement: GridRefinement | None
) -> list[tuple[str, str]]:
    """List a run's main results.

    Parameters
    ----------
    results : FloodResults
        A finished run.
    refinement : GridRefinement or None
        The comparison with a finer grid, if one was run.

    Returns
    -------
    list[tuple[str, str]]
        A subject and a statement for each.
    """
    model = results.model
    wet_depth = f"{model.problem.wet_depth:.2g} m"
    extent = f"No initially dry ground is flooded deeper than {wet_depth}."
    if results.flooded_area:
        extent = (
            f"{format_area(results.flooded_area)} of initially dry ground is flooded, to a maximum"
            f" depth of {format_significant(results.max_flood_depth)} m."
        )
    elif not (model.is_initially_wet.any() or (results.maps["max_depth"] > 0).any()):
        extent = "There is no water in this run. To fill a lake, set level in [initial]."
    findings = [*list_chain_findings(results), ("Extent", extent)]
    if results.buildings:
        count = sum(building.max_depth > model.problem.wet_depth for building in results.buildings)
        statement = f"Water deeper than {wet_depth} reaches {count} of {len(results.buildings)}."
        findings.append(("Buildings", statement))
    if results.marks and (errors := results.marks.level_errors).count:
        rmse, mae = format_significant(errors.rmse), format_significant(errors.mae)
        statement = (
            f"RMSE {rmse} m, MAE {mae} m, bias {errors.bias:+.2g} m at {errors.count} marks."
        )
        if dry_count := np.count_nonzero(results.marks.distances):
            statement += (
                f" The simulation is dry at {dry_count} of them, where the nearest wet cell is"
                f" used, up to {format_significant(results.marks.distances.max())} m away."
            )
        findings.append(("Flood marks", statement))
    gauge_errors = [gauge.comparison.errors.rmse for gauge in results.gauges if gauge.comparison]
    if gauge_errors:
        statement = (
            f"The largest RMSE of level is {format_significant(np.fmax.reduce(gauge_errors))} m."
        )
        findings.append(("Observed gauges", statement))
    if refinement:
        statement = (
            f"On {format_significant(refinement.cell_size)} m cells, the maximum depth changes by"
            f" {format_significant(refinement.depth_rms_change, 2)} m RMS"
        )
        area = refinement.quantities[0]
        if area.value:
            change = area.refined_value / area.value - 1
            statement += f", and the flooded area by {format_percent(abs(change))}"
        statement += "."
        for name, (volume, refined_volume) in refinement.overtopping_volumes.items():
            if volume or refined_volume:
                statement += (
                    f" The volume over {name} changes from {format_significant(volume)} to"
                    f" {format_significant(refined_volume)} m³."
                )
        findings.append(("Grid refinement", statement))
    else:
        statement = "Not run, so the dependence on the cell size is unmeasured. Use --refine."
        findings.append(("Grid refinement", statement))
    accuracy = _ACCURACY
    if uncertainty := results.uncertainty:
        scatter = uncertainty.scatter
        accuracy = (
            f"Simulated over measured wave heights have a geometric mean of {scatter.bias:.2f} and"
            f" a log SD of {scatter.log_sd:.2f}. {scatter.source} The estimates correct for that,"
            " for the error of run-up and for the cell size: they multiply the run-up by"
            f" {uncertainty.runup.median:.2f}, of which {uncertainty.grid_factor:.2f} is for the"
            " cell size. They are for the slide exactly as given, and the maps are of the simulated"
            " wave alone. An ensemble maps the corrected wave, and an uncertain slide."
        )
    findings.append(("Accuracy", accuracy))
    physics = "On (non-hydrostatic)" if model.dispersion.is_enabled else "Off (hydrostatic)"
    findings.append(("Dispersion", f"{physics}: {model.dispersion.reason}."))
    sides = ", ".join(f"{side} {text}" for side, text in model.boundary_descriptions.items())
    findings.append(("Boundaries", f"{sides.capitalize()}."))
    error = abs(results.mass_balance.relative_error)
    statement = f"Relative error {error:.1e}"
    if results.slide:
        statement += (
            f" for the water, and {abs(results.slide.motion.volume_error):.1e} for the slide"
        )
    findings.append(("Mass balance", f"{statement}."))
    return findings


def format_findings(
    findings: Iterable[tuple[str, str]],
    warnings: Iterable[str],
    notes: Iterable[str],
    output_directory: Path | None,
) -> str:
    """Format a run's or an ensemble's summary for the console.

    Parameters
    ----------
    findings : iterable of (str, str)
        Each subject, and its statement.
    warnings, notes : iterable of str
        Whole sentences.
    output_directory : Path or None
        Holds the report, if one was written.

    Returns
    -------
    str
    """
    lines = [DataOrigin.SIMULATED.notice, *(f"{subject}: {text}" for subject, text in findings)]
    lines += [f"Warning: {warning}" for warning in warnings]
    lines += [f"Note: {note}" for note in notes]
    if output_directory is not None:
        lines.append(f"Report: {output_directory / 'report.html'}")
    return "\n".join(lines)
