"""The report of an ensemble."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crestline.core.arrays import Floats
from crestline.core.parallel import Progress, Runner
from crestline.ensemble.sensitivity import InputSensitivity
from crestline.inundation.compute.ensemble_design import GENERATION_ERROR_KEY
from crestline.inundation.compute.ensemble_maps import FLOOD_PROBABILITY, QUANTILE_LEVELS
from crestline.inundation.compute.ensemble_statistics import EnsembleResults
from crestline.inundation.report import figures
from crestline.inundation.report.basemap import Basemap
from crestline.inundation.report.ensemble_findings import (
    HEADLINE_OUTCOMES,
    list_ensemble_findings,
)
from crestline.inundation.report.summary import build_summary_page, list_summary_blocks
from crestline.inundation.report.terrain_view import MapView
from crestline.report.number_formatting import format_significant
from crestline.report.page import (
    Plot,
    ReportBlock,
    ReportPage,
    ReportSection,
    ReportTable,
    render_report,
)
from crestline.report.style import create_panels, wrap_label

_MAX_TABLE_ROWS = 60
_MAX_CHART_INPUTS = 10
_QUANTILE_HEADINGS = tuple(f"{100 * level:g} %" for level in QUANTILE_LEVELS.values())


def render_ensemble_report(results: EnsembleResults, progress: Progress) -> dict[str, bytes]:
    """Render report.html and its figures.

    Parameters
    ----------
    results : EnsembleResults
        A finished ensemble.
    progress : callable
        Receives the progress of each stage.

    Returns
    -------
    dict
        Content by relative path.
    """
    page, views = build_ensemble_summary(results), create_ensemble_maps(results)
    sections = [
        *page.sections,
        ReportSection(
            "Maps", [Plot(name, view.caption, view.create_figure) for name, view in views.items()]
        ),
        ReportSection("Sensitivity", _describe_sensitivity(results)),
        ReportSection("Quantiles", _tabulate_quantiles(results)),
    ]
    page = replace(page, sections=[section for section in sections if section.blocks])
    return render_report(page, Runner(progress=progress))


def build_ensemble_summary(results: EnsembleResults) -> ReportPage:
    """Build the heading and first section of an ensemble's report.

    Parameters
    ----------
    results : EnsembleResults
        A finished ensemble.

    Returns
    -------
    ReportPage
        A page with only the findings, warnings and notes.
    """
    inputs = results.model.inputs
    summary = list_summary_blocks(list_ensemble_findings(results), results.warnings, inputs.notes)
    return build_summary_page(f"Ensemble: {inputs.settings.title or inputs.location}", summary)


def create_ensemble_maps(results: EnsembleResults) -> dict[str, MapView]:
    """Create the maps of the flooding probability, and of depth and arrival quantiles.

    Parameters
    ----------
    results : EnsembleResults
        A finished ensemble.

    Returns
    -------
    dict[str, MapView]
        The maps by name, the probability first.
    """
    model, maps = results.model, {layer.name: layer.values for layer in results.maps}
    basemap = Basemap(model)
    caption = (
        f"Probability of a depth over {model.problem.wet_depth:.2g} m. Standing water at the"
        " central values is grey-blue."
    )
    percentages = (100 * basemap.reduce_on_land(maps[FLOOD_PROBABILITY], 0)).astype(np.float32)
    label = "Probability of flooding [%]"
    views = {FLOOD_PROBABILITY: MapView(basemap, percentages, label, "plasma_r", caption, 100)}
    for name, caption in (
        ("max_depth_p50", "Median of the maximum depth."),
        ("max_depth_p95", "The maximum depth that 5 % of the members exceed, cell by cell."),
    ):
        depth = basemap.reduce_on_land(maps[name], model.problem.wet_depth)
        views[name] = MapView(basemap, depth, "Depth [m]", None, caption)
    unit, seconds = figures.select_time_unit(model.inputs.settings.duration)
    times = basemap.reduce_raster(maps["arrival_time_p05"], np.fmin)
    times = np.divide(times, seconds, dtype=np.float32)
    caption = "The time by which the water has arrived in 5 % of the members."
    views["arrival_time_p05"] = MapView(
        basemap, times, f"Arrival time [{unit}]", "viridis", caption
    )
    return views


def _describe_sensitivity(results: EnsembleResults) -> list[ReportBlock]:
    """Plot the inputs' effects on the main outcomes."""
    rankings = {
        outcome.label: effects
        for name, outcome in HEADLINE_OUTCOMES.items()
        if name in results.outcomes and (effects := results.rank_inputs(name))
    }
    caption = (
        "The fraction of the variance of each outcome's rank that one input explains. + means that"
        " the outcome increases with the input, and − that it decreases."
    )
    return [Plot("sensitivity", caption, partial(_plot_effects, rankings))] if rankings else []


def _plot_effects(rankings: dict[str, list[InputSensitivity]]) -> Figure:
    """Draw a bar chart for each outcome."""
    bar_count = min(max(map(len, rankings.values())), _MAX_CHART_INPUTS)
    figure, charts = create_panels(len(rankings), 2, 0.9 + 0.22 * bar_count)
    for axes, (label, effects) in zip(charts, rankings.items(), strict=True):
        draw_effects(axes, label, effects)
    return figure


def draw_effects(axes: Axes, label: str, effects: list[InputSensitivity]) -> None:
    """Draw a bar for each of the ten inputs that explain most of an outcome.

    Parameters
    ----------
    axes : Axes
        Target axes.
    label : str
        Name of the outcome.
    effects : list of InputSensitivity
        Ranked by variance fraction.
    """
    shown = effects[:_MAX_CHART_INPUTS][::-1]
    bars = axes.barh(
        [wrap_label(effect.key) for effect in shown],
        [100 * effect.variance_fraction for effect in shown],
    )
    signs = ["+" if effect.is_increasing else "−" for effect in shown]
    is_clear = [effect.variance_fraction >= 0.02 for effect in shown]
    axes.bar_label(bars, np.where(is_clear, signs, ""), padding=3)
    axes.set(title=label, xlabel="Variance explained [%]", xlim=(0, 108))


def _format_spread(values: Floats) -> list[str]:
    """Format numbers to the decimal place that gives their range three significant digits."""
    decimals = 2 - math.floor(math.log10(np.ptp(values) or 1))
    return [f"{round(value, decimals):z,.{max(decimals, 0)}f}" for value in values]


def _tabulate_quantiles(results: EnsembleResults) -> list[ReportBlock]:
    """Tabulate the quantiles of the outcomes, and of the inputs as drawn."""
    outcome_rows = [
        [name, *(format_significant(value, 5 if "level" in name else 3) for value in values)]
        for name, values in list(results.quantiles.items())[:_MAX_TABLE_ROWS]
    ]
    input_rows = [
        [
            key if key == GENERATION_ERROR_KEY else results.headings[key],
            *_format_spread(np.quantile(values, list(QUANTILE_LEVELS.values()))),
        ]
        for key, values in results.design.samples.items()
    ]
    return [
        ReportTable(
            ("Outcome", *_QUANTILE_HEADINGS),
            outcome_rows,
            "The columns of table.csv. A dash is an event that does not occur at that quantile.",
        ),
        ReportTable(("Input", *_QUANTILE_HEADINGS), input_rows, "The inputs, as drawn."),
    ]
