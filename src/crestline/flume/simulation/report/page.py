"""HTML report of a simulated case."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from matplotlib.figure import Figure

from crestline import __version__
from crestline.core.data_origin import DataOrigin
from crestline.core.parallel import Progress, Runner
from crestline.core.stored_keys import get_stored_values
from crestline.flume.report.scale_effects import build_scale_section, build_scale_verdict
from crestline.flume.simulation.compute.case_run import CaseRun
from crestline.flume.simulation.compute.results import SlideResults
from crestline.flume.simulation.compute.setup.wave_sources.periodic import PeriodicSource
from crestline.flume.simulation.compute.time_loop import SimulationRecord
from crestline.flume.simulation.report import charts, slide
from crestline.flume.simulation.report.animation import render_animation
from crestline.flume.simulation.report.sea_state import plot_sea_state
from crestline.flume.simulation.report.snapshots import plot_snapshots
from crestline.flume.simulation.report.summary import RESULT_LABELS, list_findings
from crestline.report.number_formatting import format_limits, format_percent, format_significant
from crestline.report.page import (
    Link,
    Paragraph,
    Plot,
    ReportBlock,
    ReportPage,
    ReportSection,
    ReportTable,
    render_report,
)

_MODEL_LIMITATIONS = (
    "The model is two-dimensional, with fixed, impermeable walls, and omits air and surface"
    " tension."
)
_SINGLE_WAVE_RANGES = (
    "A range spans the solver's errors in validation tests of the same regime; it is not a"
    " confidence interval."
)
_WAVE_TRAIN_MAXIMA = (
    "Maxima are those of this wave train; a longer storm has higher ones. Only the range of the"
    " mean discharge has been validated."
)


def render_case_report(run: CaseRun, progress: Progress) -> dict[str, bytes]:
    """Render the report, its figures and the animation.

    Parameters
    ----------
    run : CaseRun
        Finished case, with frames.
    progress : Progress
        Callback for the progress of the figures.

    Returns
    -------
    dict[str, bytes]
        File contents by relative path.
    """
    record, results = run.record, run.results

    def build_plot(
        file_stem: str, draw: Callable[[SimulationRecord], Figure], caption: str
    ) -> Plot:
        return Plot(file_stem, caption, partial(draw, record))

    slide_sections = []
    if isinstance(results, SlideResults):
        depth = record.plan.depth
        descent_plot = build_plot(
            "descent",
            slide.plot_descent,
            "Slide kinematics. A dashed line marks the entry of the front into the water.",
        )
        blocks: list[ReportBlock] = [
            slide.tabulate_groups(results),
            Paragraph(slide.describe_formula_comparison(results, depth)),
            descent_plot,
        ]
        slide_sections = [ReportSection("Slide", blocks), build_scale_section([depth])]
    flow: list[ReportBlock] = [
        build_plot(
            "sequence",
            plot_snapshots,
            "Velocity magnitude during approach, run-up and run-down."
            + (" The slide is brown, or black if rigid." if slide_sections else ""),
        ),
        Link("Watch the animation", "animation.gif"),
    ]
    series = [
        build_plot("runup", charts.plot_runup, "Run-up on the face, and any overtopping."),
        build_plot(
            "gauges",
            charts.plot_gauges,
            "Surface elevation above still water at each gauge; over a dry bed, the bed elevation.",
        ),
    ]
    if isinstance(source := record.plan.source, PeriodicSource):
        caption = "Incident and reflected waves near the toe, and any running mean discharge."
        series.insert(0, build_plot("sea_state", partial(plot_sea_state, source=source), caption))
    if record.profiles:
        series.append(build_plot("profiles", charts.plot_profiles, "Surface profiles."))
    caption = (
        "Load on the face, including the hydrostatic load. The peak pressure is that of the"
        " running mean; shorter spikes depend on the particle spacing."
    )
    series.append(build_plot("loads", charts.plot_loads, caption))
    budgets: list[ReportBlock] = [
        Paragraph(
            f"The mass changed by {abs(100 * results.mass_error):.4f} %, and"
            f" {results.escaped_particles} particles entered a wall."
            f" {format_percent(results.energy_kept)} of the energy was conserved, with potential"
            " energy relative to the floor."
        ),
        build_plot(
            "budgets",
            charts.plot_budgets,
            "Energy and mass balances. Energy is dissipated by breaking and numerical viscosity.",
        ),
    ]
    page = build_result_page(run)
    sections = [
        *page.sections,
        ReportSection("Flow field", flow),
        ReportSection("Computed quantities", [_tabulate_results(run), *series]),
        *slide_sections,
        ReportSection("Mass and energy balance", budgets),
        ReportSection("Case settings", [_tabulate_settings(run)]),
    ]
    files = render_report(replace(page, sections=sections), Runner(progress=progress))
    return files | {"animation.gif": render_animation(record)}


def build_result_page(run: CaseRun) -> ReportPage:
    """Build the heading and first section of a case's report.

    Parameters
    ----------
    run : CaseRun
        Finished case.

    Returns
    -------
    ReportPage
        A page with only the findings, cautions and notes.
    """
    plan, results = run.record.plan, run.results
    verdict: list[ReportBlock] = [Paragraph(text, lead) for lead, text in list_findings(run)]
    verdict += [Paragraph(text, style="warning") for text in run.cautions]
    if isinstance(results, SlideResults):
        verdict.append(build_scale_verdict([plan.depth]))
    scope = _WAVE_TRAIN_MAXIMA if plan.case.wave.is_periodic else _SINGLE_WAVE_RANGES
    notes = (*plan.notes, f"{_MODEL_LIMITATIONS} {scope}")
    verdict += [Paragraph(text, style="small") for text in notes]
    return ReportPage(
        f"Flume: {run.name}",
        f"{results.particles:,} particles, {format_significant(results.duration_s)} s simulated."
        f" Crestline {__version__}.",
        [ReportSection("Result", verdict)],
        DataOrigin.SIMULATED.notice,
    )


def _tabulate_results(run: CaseRun) -> ReportTable:
    """Tabulate the non-zero results, with refined values and their changes if available."""
    columns = [get_stored_values(results) for results in (run.results, run.refined) if results]
    rows, ranges = [], run.ranges
    for key, (name, unit) in RESULT_LABELS.items():
        if any(results.get(key) and math.isfinite(results[key]) for results in columns):
            flag = f"{key.removesuffix('_tip_m').partition('_m')[0]}_is_lower_bound"
            cells = [
                ("≥ " if results.get(flag) else "") + format_significant(results[key])
                for results in columns
            ]
            change = [f"{100 * run.changes[key]:+.1f} %" if key in run.changes else ""]
            if ranges:
                cells.insert(1, format_limits(ranges[key]) if key in ranges else "")
            rows.append([f"{name} [{unit}]", *cells, *(change if run.refined else [])])
    headings = [f"Spacing {format_significant(results['spacing_m'])} m" for results in columns]
    if ranges:
        headings.insert(1, "Range")
    return ReportTable(["Quantity", *headings, *(["Change"] if run.refined else [])], rows)


def _tabulate_settings(run: CaseRun) -> ReportTable:
    """Tabulate the specified settings, and the defaults that the run used."""
    plan, scheme = run.record.plan, run.record.plan.scheme
    tables = plan.case.model_dump(mode="json", exclude_defaults=True)
    specified = {
        f"{table}.{key}": value for table, keys in tables.items() for key, value in keys.items()
    }
    resolved = {
        "flume.roughness": scheme.roughness,
        "numerics.spacing": scheme.spacing,
        "numerics.duration": run.results.duration_s,
        "numerics.sound_speed": scheme.sound_speed,
        "numerics.smoothing_ratio": scheme.smoothing_ratio,
        "numerics.viscosity": scheme.viscosity,
        "gauges.incident_x": plan.incident_x,
    }
    rows = [
        [key, f"{value:.6g}" if isinstance(value, float) else str(value), "specified"]
        for key, value in specified.items()
    ]
    rows += [
        [key, format_significant(value, 4), "default"]
        for key, value in resolved.items()
        if key not in specified and value is not None
    ]
    rows.append(["Toe position x", format_significant(plan.bed.toe, 4), "derived"])
    return ReportTable(["Key", "Value [SI units]", "Source"], rows, text_columns=3)
