"""The report of a surrogate's forecast."""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crestline.core.arrays import Floats
from crestline.core.parallel import Runner
from crestline.flood_surrogate.site import HISTORY_HOURS, HORIZON_HOURS, WET_DEPTH
from crestline.inundation.compute.forecast_results import ForecastResults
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
from crestline.report.style import COLOURS, GREY, create_panels, wrap_label

FIGURE_NAMES = ("depth_now", "max_depth", "max_depth_upper", "flood_probability", "gauges")
_MAX_CHART_COUNT = 12
_MIN_SHOWN_PROBABILITY = 0.05


def render_forecast_report(results: ForecastResults) -> dict[str, bytes]:
    """Render report.html and its figures.

    Parameters
    ----------
    results : ForecastResults
        A forecast.

    Returns
    -------
    dict
        Content by relative path.
    """
    page, views = build_forecast_summary(results), create_forecast_maps(results)
    plots = [Plot(name, view.caption, view.create_figure) for name, view in views.items()]
    sections = [*page.sections, ReportSection("Maps", plots)]
    if results.gauges:
        caption = (
            "The readings, and the expected depth in each gauge's cell with its 90 % interval."
        )
        chart = Plot("gauges", caption, partial(_plot_gauges, results))
        sections.append(ReportSection("Gauges", [chart]))
    return render_report(replace(page, sections=sections), Runner())


def build_forecast_summary(results: ForecastResults) -> ReportPage:
    """Build the heading and first section of a forecast's report.

    Parameters
    ----------
    results : ForecastResults
        A forecast.

    Returns
    -------
    ReportPage
        A page with only the findings, warnings and notes.
    """
    forecast, areas = results.forecast, results.flooded_areas
    peak_index = int(np.argmax(areas[0]))
    outlook = "It is not expected to grow."
    if peak_index:
        outlook = (
            f"It is expected to peak at {_format_area(areas[:, peak_index])} after"
            f" {forecast.lead_hours[peak_index]:g} h."
        )
    blocks: list[ReportBlock] = [
        Paragraph(
            f"{_format_area(areas[:, 0])} of land is deeper than {WET_DEPTH:g} m now. {outlook} The"
            f" upper bound reaches {format_significant(areas[2].max() / 1e4)} ha.",
            "Flooded area.",
        ),
        Paragraph(_describe_forcing(results), f"{results.model.site.forcing_name.capitalize()}."),
        Paragraph(
            "The inputs are within the range of the training storms."
            if forecast.is_in_domain
            else "The maps are extrapolated, and their widened intervals are not calibrated.",
            "Domain.",
        ),
    ]
    blocks += [Paragraph(warning, style="warning") for warning in results.warnings]
    if results.gauges:
        blocks.append(_tabulate_gauges(results))
    blocks += [Paragraph(note, style="small") for note in (SIMULATOR_CAVEAT, *results.notes)]
    time = results.issue_time
    time_text = time if isinstance(time, str) else f"t = {time / 3600:.6g} h"
    return build_summary_page(
        f"{results.model.site.title or 'Flood'}: forecast from {time_text}", blocks
    )


def create_forecast_maps(results: ForecastResults) -> dict[str, MapView]:
    """Create the maps of depth, on one colour scale, and of the probability of flooding.

    Parameters
    ----------
    results : ForecastResults
        A forecast.

    Returns
    -------
    dict[str, MapView]
        By figure name.
    """
    view = SiteView(results.model)
    captions = {
        "depth_now": f"Expected depth now, where over {WET_DEPTH:g} m.",
        "max_depth": f"Maximum of the expected depth over the next {HORIZON_HOURS} h.",
        "max_depth_upper": "Maximum of the 90 % interval's upper bound, cell by cell.",
    }
    depths = {name: view.reduce_on_land(results.maps[name], WET_DEPTH) for name in captions}
    limit = find_colour_limit(depths["max_depth_upper"])
    views = {
        name: MapView(view, depths[name], "Depth [m]", None, caption, limit)
        for name, caption in captions.items()
    }
    probability = view.reduce_on_land(results.maps["flood_probability"], _MIN_SHOWN_PROBABILITY)
    views["flood_probability"] = MapView(
        view,
        np.multiply(probability, 100, dtype=np.float32),
        "Probability of flooding [%]",
        "plasma_r",
        f"Highest hourly probability of a depth over {WET_DEPTH:g} m, where over 5 %.",
        100,
    )
    return views


def draw_gauge_forecast(axes: Axes, results: ForecastResults, index: int) -> None:
    """Draw one gauge's recent readings, and the forecast in its cell.

    Parameters
    ----------
    axes : Axes
        Target axes.
    results : ForecastResults
        A forecast.
    index : int
        Of the gauge.
    """
    gauge, leads = results.gauges[index], results.forecast.lead_hours
    expected, lower, upper = results.gauge_depths[:, :, index]
    readings, is_used = results.history[-HISTORY_HOURS - 1 :, index], gauge.status == "used"
    axes.fill_between(leads, lower, upper, color=COLOURS[0], alpha=0.2, lw=0, label="90 % interval")
    axes.plot(leads, expected, color=COLOURS[0], linewidth=1.2, label="expected")
    hours = np.arange(1 - len(readings), 1)
    axes.plot(
        hours, readings.clip(min=0), "." if is_used else "x", color=GREY, ms=4, label="reading"
    )
    title = gauge.name if is_used else f"{gauge.name} (left out)"
    axes.set(title=wrap_label(title), xlabel="Lead [h]", ylabel="Depth [m]")
    axes.set_xticks(range(-HISTORY_HOURS, HORIZON_HOURS + 1, 12))
    axes.locator_params(axis="y", nbins=4)


def _plot_gauges(results: ForecastResults) -> Figure:
    """Plot the first gauges."""
    count = min(len(results.gauges), _MAX_CHART_COUNT)
    figure, charts = create_panels(count, 2 if count <= 4 else 3, 2.0)
    for index, axes in enumerate(charts):
        draw_gauge_forecast(axes, results, index)
    return figure


def _format_area(areas: Floats) -> str:
    """Format an expected, a lower and an upper area [m²] in hectares."""
    expected, lower, upper = (format_significant(area / 1e4) for area in areas)
    return f"{expected} ha ({lower} to {upper} between the bounds)"


def _describe_forcing(results: ForecastResults) -> str:
    """State for how many of the coming hours the forcing is known."""
    unknown_hours = results.forecast.unknown_future_hours
    if not unknown_hours:
        return f"Given for all {HORIZON_HOURS} h, and taken as exact."
    return (
        f"Unknown for {unknown_hours} of the next {HORIZON_HOURS} h. Plan with the upper bound: the"
        " expected map averages over storms that continue and storms that end."
    )


def _tabulate_gauges(results: ForecastResults) -> ReportTable:
    """Tabulate each gauge's status, last reading and contribution."""
    rows = [
        [
            gauge.name,
            gauge.status if gauge.status == "used" else f"left out: {gauge.status}",
            format_fixed(reading, 2),
            format_percent(gauge.share),
            format_fixed(100 * gauge.rms_change, 2),
        ]
        for gauge, reading in zip(results.gauges, results.history[-1], strict=True)
    ]
    return ReportTable(
        ("Gauge", "Status", "Depth now [m]", "Contribution", "Change without it [cm]"),
        rows,
        "A gauge's contribution is the RMS change of the map without it, over the sum for all.",
        text_columns=2,
    )
