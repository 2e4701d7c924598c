"""The report of a surrogate's training."""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crestline.core.parallel import Progress, Runner
from crestline.flood_surrogate.site import HORIZON_HOURS, WET_DEPTH
from crestline.inundation.compute.storm_design import MAX_SEVERITY, MIN_SEVERITY
from crestline.inundation.compute.training import TrainingResults
from crestline.inundation.report.site_view import SIMULATOR_CAVEAT, SiteView
from crestline.inundation.report.summary import build_summary_page
from crestline.inundation.report.terrain_view import MapView, find_colour_limit
from crestline.report.number_formatting import format_fixed, format_percent, format_significant
from crestline.report.page import (
    Paragraph,
    Plot,
    ReportBlock,
    ReportPage,
    ReportSection,
    ReportTable,
    render_report,
)
from crestline.report.style import COLOURS, GREY, create_panels

FIGURE_NAMES = ("errors", "error_now", "error_24_h", "gauge_sites", "storms")
_COMPARED_METHODS = {
    "surrogate": "Surrogate, future {} known",
    "unknown future forcing": "Surrogate, future {} unknown",
    "persistence": "Persistence of the true map",
    "mean map": "Mean map",
    "bathtub": "Connected bathtub",
}
_ABLATIONS = {
    "surrogate": "All inputs",
    "without gauges": "Without the gauges",
    "without forcing": "Without the {}",
    "without terrain": "Without the terrain: true gauge depths, interpolated",
    "gauge noise and one stuck gauge": "With 2 cm of gauge noise and one gauge stuck at zero",
}
_FORCING_AXES = {
    "rainfall": ("Basin-mean rain [mm/h]", 3.6e6),
    "river": ("Total inflow [m³/s]", 1.0),
    "coastal": ("Boundary level [m]", 1.0),
}
_MIN_SHOWN_ERROR = 0.002
_MIN_USEFUL_SKILL = 0.8
"""The error now, over the mean map's, above which the surrogate has learned little."""


def render_training_report(results: TrainingResults, progress: Progress) -> dict[str, bytes]:
    """Render report.html and its figures.

    Parameters
    ----------
    results : TrainingResults
        A finished training.
    progress : callable
        Receives the progress of each stage.

    Returns
    -------
    dict
        Content by relative path.
    """
    page = build_training_summary(results)
    maps = {
        name: Plot(name, view.caption, view.create_figure)
        for name, view in create_training_maps(results).items()
    }
    error_caption = (
        "Relative L2 error of depth, and critical success index (CSI) of the cells deeper than"
        f" {WET_DEPTH:g} m, on the held-out storms."
    )
    sections = [
        *page.sections,
        ReportSection(
            "Error by lead",
            [
                Plot("errors", error_caption, partial(_plot_scores, results)),
                *_tabulate_scores(results),
            ],
        ),
        ReportSection("Error maps", [maps[name] for name in maps if name.startswith("error")]),
        ReportSection("What each input adds", _describe_inputs(results)),
        ReportSection("Where to add a gauge", [maps["gauge_sites"], _tabulate_candidates(results)]),
        ReportSection("Training storms", _describe_storms(results)),
    ]
    return render_report(replace(page, sections=sections), Runner(progress=progress))


def build_training_summary(results: TrainingResults) -> ReportPage:
    """Build the heading and first section of a training's report.

    Parameters
    ----------
    results : TrainingResults
        A finished training.

    Returns
    -------
    ReportPage
        A page with only the findings, warnings and notes.
    """
    surrogate = results.surrogate
    scores, forcing = surrogate.evaluation.scores, surrogate.model.site.forcing_name
    lead = results.longest_lead
    known, unknown = scores["surrogate"], scores["unknown future forcing"]
    axis_label, factor = _FORCING_AXES[surrogate.model.site.kind]
    peak = format_significant(factor * max(series.max() for series in results.forcings))
    blocks: list[ReportBlock] = [
        Paragraph(
            f"The relative L2 error of depth is {format_percent(known.relative_error[0])} now, and"
            f" at {lead} h {format_percent(known.relative_error[lead])} if the future"
            f" {forcing} is known and {format_percent(unknown.relative_error[lead])} if not.",
            "Error.",
        ),
        _tabulate_metric(results, _COMPARED_METHODS, "Relative L2 error of depth."),
        Paragraph(
            f"The 90 % interval covered {format_percent(np.nanmean(known.coverage))} of the wet"
            f" cells with the future {forcing}, and {format_percent(np.nanmean(unknown.coverage))}"
            " without it.",
            "Interval.",
        ),
        Paragraph(
            f"These figures are for {surrogate.held_out_count} whole storms that were held out of"
            f" a fit to the other {len(results.storms) - surrogate.held_out_count}. The saved model"
            f" is refitted to all {len(results.storms)}, in which the {forcing} reaches {peak}"
            f" {axis_label.partition('[')[2][:-1]}. A forecast beyond them is flagged.",
            "Storms.",
        ),
        Paragraph(
            f"{SIMULATOR_CAVEAT} They are not comparable with published errors on other basins,"
            " such as those of C-STRIDE (Tong et al. 2026).",
            "Scope.",
        ),
    ]
    blocks += [Paragraph(text, style="warning") for text in list_training_warnings(results)]
    blocks += [Paragraph(note, style="small") for note in results.notes]
    return build_summary_page(f"Flood surrogate: {surrogate.model.site.title}", blocks)


def list_training_warnings(results: TrainingResults) -> list[str]:
    """List the simulations' warnings, and one for a surrogate without skill.

    Parameters
    ----------
    results : TrainingResults
        A finished training.

    Returns
    -------
    list of str
    """
    scores, warnings = results.surrogate.evaluation.scores, list(results.warnings)
    error, baseline = (scores[name].relative_error[0] for name in ("surrogate", "mean map"))
    if not error < _MIN_USEFUL_SKILL * baseline:
        warnings.append(
            "The surrogate is little better than the mean map. Check that the storms flood the"
            " terrain and that the gauges are on cells that get wet."
        )
    return warnings


def create_training_maps(results: TrainingResults) -> dict[str, MapView]:
    """Create the maps of the held-out error and of the suggested gauges.

    Parameters
    ----------
    results : TrainingResults
        A finished training.

    Returns
    -------
    dict[str, MapView]
        By figure name.
    """
    surrogate = results.surrogate
    model, errors = surrogate.model, surrogate.evaluation.error_maps
    points = [(f"+{rank}", c.x, c.y) for rank, c in enumerate(surrogate.gauge_candidates, start=1)]
    view = SiteView(model)
    now = view.reduce_on_land(errors[0], _MIN_SHOWN_ERROR)
    create_view = partial(MapView, label="RMSE of depth [m]", limit=find_colour_limit(now))
    views = {"error_now": create_view(view, now, caption="Held-out RMSE now, where over 2 mm.")}
    if results.longest_lead == HORIZON_HOURS:
        later = view.reduce_on_land(errors[HORIZON_HOURS], _MIN_SHOWN_ERROR)
        caption = f"Held-out RMSE at 24 h, with the future {model.site.forcing_name} known."
        views["error_24_h"] = create_view(view, later, caption=caption)
    caption = "Suggested gauges (+1 first), on the error now."
    return views | {"gauge_sites": create_view(SiteView(model, points), now, caption=caption)}


def draw_scores(axes: Axes, results: TrainingResults, *, shows_csi: bool = False) -> None:
    """Draw a score against the lead, for the surrogate and the baselines.

    Parameters
    ----------
    axes : Axes
        Target axes.
    results : TrainingResults
        A finished training.
    shows_csi : bool
        Whether to draw the CSI, as opposed to the relative L2 error.
    """
    evaluation, shown = results.surrogate.evaluation, slice(results.longest_lead + 1)
    for method, label in _label_methods(results, _COMPARED_METHODS).items():
        scores = evaluation.scores[method]
        values = scores.csi if shows_csi else 100 * scores.relative_error
        style = "-" if label.startswith("Surrogate") else "--"
        axes.plot(evaluation.lead_hours[shown], values[shown], style, linewidth=1.3, label=label)
    label = "CSI" if shows_csi else "Relative L2 error [%]"
    axes.set(xlabel="Lead [h]", ylabel=label, xticks=range(0, shown.stop, 6))
    axes.set_ylim(0, 1.02 if shows_csi else None)


def _label_methods(results: TrainingResults, labels: dict[str, str]) -> dict[str, str]:
    """Select the methods that were evaluated, and name the site's forcing in their labels."""
    forcing = results.surrogate.model.site.forcing_name
    scores = results.surrogate.evaluation.scores
    return {method: label.format(forcing) for method, label in labels.items() if method in scores}


def _plot_scores(results: TrainingResults) -> Figure:
    """Plot the error and the CSI side by side."""
    figure, charts = create_panels(2, height=3.2)
    draw_scores(charts[0], results)
    draw_scores(charts[1], results, shows_csi=True)
    figure.legend(*charts[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def _tabulate_metric(
    results: TrainingResults, labels: dict[str, str], caption: str, metric: str = "error"
) -> ReportTable:
    """Tabulate "error", "rmse" or "csi" by method and lead."""
    rows, leads = [], [results.longest_lead * quarters // 4 for quarters in (0, 1, 2, 4)]
    for method, label in _label_methods(results, labels).items():
        scores = results.surrogate.evaluation.scores[method]
        cells = {
            "error": [format_percent(scores.relative_error[lead]) for lead in leads],
            "rmse": [format_fixed(100 * scores.wet_rmse[lead], 1) for lead in leads],
            "csi": [format_fixed(scores.csi[lead], 2) for lead in leads],
        }
        rows.append([label, *cells[metric]])
    headings = [f"{lead} h" if lead else "Now" for lead in leads]
    return ReportTable(("Method", *headings), rows, caption, bold_rows=[0])


def _tabulate_scores(results: TrainingResults) -> list[ReportBlock]:
    """Tabulate the wet-cell RMSE and the CSI."""
    return [
        _tabulate_metric(results, _COMPARED_METHODS, "RMSE of depth on wet cells [cm].", "rmse"),
        _tabulate_metric(results, _COMPARED_METHODS, "CSI of the flooded extent.", "csi"),
    ]


def _describe_inputs(results: TrainingResults) -> list[ReportBlock]:
    """Tabulate the error without each kind of input, and without each gauge."""
    evaluation = results.surrogate.evaluation
    caption = "Relative L2 error of depth with one kind of input removed or degraded."
    blocks: list[ReportBlock] = [_tabulate_metric(results, _ABLATIONS, caption)]
    if evaluation.gauge_errors:
        rows = [[name, format_percent(error)] for name, error in evaluation.gauge_errors.items()]
        caption = (
            "The error if one gauge is missing. The checks left out a sound gauge in"
            f" {format_percent(evaluation.false_fault_rate)} of the cases."
        )
        blocks.append(ReportTable(("Gauge", "Error now without it"), rows, caption))
    return blocks


def _tabulate_candidates(results: TrainingResults) -> ReportTable:
    """Tabulate the suggested gauge sites."""
    decimals = 5 if results.surrogate.model.site.grid.is_geographic else 1
    rows = [
        [
            f"+{rank}",
            f"{c.x:.{decimals}f}",
            f"{c.y:.{decimals}f}",
            format_percent(c.error_reduction),
        ]
        for rank, c in enumerate(results.surrogate.gauge_candidates, start=1)
    ]
    caption = (
        "The estimated reduction of the error now, with this gauge and those above it. Add a"
        " [[gauge]] and train again in the same directory: the storms are reused."
    )
    return ReportTable(("Site", "x", "y", "Error reduction"), rows, caption)


def _describe_storms(results: TrainingResults) -> list[ReportBlock]:
    """Plot the storms' forcing, and state their range and cost."""
    factors = [storm.roughness_factor for storm in results.storms]
    text = (
        f"{len(results.storms)} storms of {results.storms[0].hour_count} h were drawn from the"
        f" case's record, at {MIN_SEVERITY:g} to {MAX_SEVERITY:g} times its largest event, with"
        f" Manning's n multiplied by {min(factors):.2f} to {max(factors):.2f}. They took"
        f" {format_significant(results.solver_cpu_time)} CPU seconds."
    )
    caption = "The forcing of the storms; the held-out ones are orange."
    return [Paragraph(text), Plot("storms", caption, partial(_plot_storms, results))]


def _plot_storms(results: TrainingResults) -> Figure:
    """Plot each storm's forcing against time."""
    figure, (axes,) = create_panels(1, height=2.6, width=7.2)
    label, factor = _FORCING_AXES[results.surrogate.model.site.kind]
    fitted_count = len(results.storms) - results.surrogate.held_out_count
    for index, (storm, forcing) in enumerate(zip(results.storms, results.forcings, strict=True)):
        colour = GREY if index < fitted_count else COLOURS[1]
        axes.plot(storm.times / 3600, factor * forcing, color=colour, linewidth=0.7)
    axes.set(xlabel="Time [h]", ylabel=label)
    return figure
