"""The report's sections on the slide, the run-up and the overtopping."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from crestline.inundation.compute.results import FloodResults
from crestline.inundation.compute.runup import RunupProfile
from crestline.inundation.report import figures
from crestline.inundation.report.basemap import Basemap
from crestline.inundation.report.chain_findings import INTERVAL_NAME
from crestline.report.number_formatting import format_significant
from crestline.report.page import Paragraph, Plot, ReportBlock, ReportTable
from crestline.report.style import COLOURS, FIGURE_WIDTH, GREY, create_panels, wrap_label

_CHAINAGE_LABEL_COUNT = 8


def describe_slide(results: FloodResults, basemap: Basemap) -> list[ReportBlock]:
    """Tabulate a slide's entry and the VAW formulas, and map its deposit.

    Parameters
    ----------
    results : FloodResults
        A finished run.
    basemap : Basemap
        The view of the terrain.

    Returns
    -------
    list of ReportBlock
        Empty without a slide.
    """
    if (slide := results.slide) is None:
        return []
    motion = slide.motion
    values = {
        "Volume at the start [m³]": motion.initial_volume,
        "Mass [t]": motion.mass / 1000,
        "Peak of the mean speed [m/s]": motion.max_speed,
    }
    if entry := motion.entry:
        values |= {
            "Entry time [s]": entry.time,
            "Entry velocity [m/s]": entry.velocity,
            "Entry thickness [m]": entry.thickness,
            "Entry width [m]": entry.width,
            "Mass that enters [t]": entry.mass / 1000,
            "Impact angle α [°]": entry.slope_deg,
            "Still-water depth h [m]": entry.depth,
            "Slide Froude number F": entry.froude_number,
            "Relative thickness S": entry.relative_thickness,
            "Relative mass M": entry.relative_mass,
            "Impulse product P": entry.impulse_product,
        }
    deposit = basemap.reduce_raster(results.maps["slide_deposit"])
    deposit = np.where(deposit > 0.01 * np.nanmax(deposit), deposit, np.float32(np.nan))
    rows = [[name, format_significant(value)] for name, value in values.items()]
    return [
        ReportTable(["Quantity", "Value"], rows),
        Plot(
            "slide_deposit",
            "Thickness of the slide at the end. The dotted line is its outline at the start.",
            partial(figures.plot_map, basemap, deposit, "Deposit [m]", "YlOrBr"),
        ),
        *_describe_formulas(results),
    ]


def _describe_formulas(results: FloodResults) -> list[ReportBlock]:
    """Tabulate the VAW formulas beside the simulation."""
    if not results.model.lake:
        return []
    if (formulas := results.formulas) is None:
        text = "The VAW formulas do not apply: they need a slide that enters the water from above."
        return [Paragraph(text, style="small")]
    headings = ["Quantity", "Distance [m]", "Off axis [°]", "Simulated [m]"]
    rows = [
        [
            row.quantity,
            format_significant(row.distance),
            f"{row.direction_deg:.0f}",
            *(format_significant(value, 2) for value in (row.simulated, row.basin, row.channel)),
        ]
        for row in formulas.rows
    ]
    note = (
        "The formulas of Evers et al. (2019) take the simulated entry, a constant depth and a"
        " straight path, without reflections. The channel is as wide as the slide. Run-up is by"
        " Evers & Boes (2019), on the slope at the shoreline."
    )
    for name, symbols in (
        ("basin", formulas.basin_limits_exceeded),
        ("channel", formulas.channel_limits_exceeded),
    ):
        if symbols:
            note += f" Outside the tested range of the {name} formulas: {', '.join(symbols)}."
    return [
        ReportTable([*headings, "VAW, basin [m]", "VAW, channel [m]"], rows),
        Paragraph(note, style="small"),
    ]


def describe_runup(results: FloodResults, basemap: Basemap) -> list[ReportBlock]:
    """Map the run-up, and plot it against the chainage.

    Parameters
    ----------
    results : FloodResults
        A finished run.
    basemap : Basemap
        The view of the terrain.

    Returns
    -------
    list of ReportBlock
        Empty without a shoreline.
    """
    if (runup := results.runup) is None or runup.chainages[-1] == 0:
        return []
    return [
        Plot(
            "runup_map",
            "Run-up above still water, drawn on the shoreline. Labels give the chainage in m.",
            partial(_plot_runup_map, runup, basemap),
        ),
        Plot(
            "runup",
            "Run-up along the shoreline, with the water on the left. All points are in runup.csv.",
            partial(_plot_runup_profile, runup, results),
        ),
    ]


def _plot_runup_map(runup: RunupProfile, basemap: Basemap) -> Figure:
    """Draw the run-up as coloured points on the shoreline."""
    colours = ScalarMappable(Normalize(0, runup.max_height or 1), "plasma")
    pixels = basemap.render_raster(np.full_like(basemap.shading, np.nan), colours)
    figure = basemap.create_figure(pixels, colours, "Run-up [m]")
    axes, order = figure.axes[0], np.argsort(runup.heights)
    axes.scatter(
        runup.x[order], runup.y[order], 9, colours.to_rgba(runup.heights[order]),
        linewidths=0, rasterized=True,
    )  # fmt: skip
    chainages = MaxNLocator(_CHAINAGE_LABEL_COUNT).tick_values(0, runup.chainages[-1])
    for chainage in np.asarray(chainages)[np.less(chainages, 0.97 * runup.chainages[-1])]:
        index = np.searchsorted(runup.chainages, chainage)
        point = runup.x[index], runup.y[index]
        axes.plot(*point, "k+", ms=5)
        axes.annotate(f"{chainage:,g}", point, (3, -9), textcoords="offset points", fontsize=6.5)
    return figure


def _plot_runup_profile(runup: RunupProfile, results: FloodResults) -> Figure:
    """Plot the run-up and its interval against the chainage."""
    figure, (axes,) = create_panels(1, 1, 2.8, FIGURE_WIDTH)
    draw_runup_profile(axes, runup, results)
    return figure


def draw_runup_profile(axes: Axes, runup: RunupProfile, results: FloodResults) -> None:
    """Draw the run-up and its interval against the chainage.

    Parameters
    ----------
    axes : Axes
        Target axes.
    runup : RunupProfile
        Run-up along the shoreline.
    results : FloodResults
        The run that it belongs to.
    """
    breaks = np.flatnonzero(np.diff(runup.parts)) + 1
    chainages = np.insert(runup.chainages, breaks, np.nan)
    heights = np.insert(runup.heights, breaks, np.nan)
    is_in_track = np.insert(runup.is_in_slide_track, breaks, False)
    outside = np.where(is_in_track, np.nan, heights)
    axes.plot(chainages, outside, color=COLOURS[0], linewidth=1, label="simulated")
    if results.uncertainty:
        low, high = results.uncertainty.runup.compute_interval()
        axes.fill_between(
            chainages, low * outside, high * outside, alpha=0.2, linewidth=0, label=INTERVAL_NAME
        )
        estimates = results.uncertainty.runup.median * outside
        axes.plot(chainages, estimates, "--", color=COLOURS[0], linewidth=1, label="estimate")
    if is_in_track.any():
        inside = np.where(is_in_track, heights, np.nan)
        axes.plot(chainages, inside, color=GREY, linewidth=0.8, label="in the slide's track")
    axes.set(xlabel="Chainage [m]", ylabel="Run-up [m]", ylim=(0, None))
    axes.legend()


def describe_overtopping(results: FloodResults) -> list[ReportBlock]:
    """Tabulate the dams, and plot their hydrographs.

    Parameters
    ----------
    results : FloodResults
        A finished run.

    Returns
    -------
    list of ReportBlock
        Empty without a dam.
    """
    if not results.dams:
        return []
    headings = ["Dam", "Crest [m]", "Volume [m³]", "Peak [m³/s]", "Start [s]", "Crest depth [m]"]
    rows = [
        [
            dam.name,
            f"{dam.crest_level:.2f}",
            *map(
                format_significant,
                (dam.volume, dam.peak_discharge, dam.start_time, dam.max_crest_depth),
            ),
        ]
        for dam in results.dams
    ]
    blocks: list[ReportBlock] = [ReportTable(headings, rows, "As simulated on this grid.")]
    if any(dam.volume for dam in results.dams):
        caption = "Discharge across each crest line, breaches included, as in overtopping.csv."
        blocks.append(Plot("overtopping", caption, partial(_plot_hydrographs, results)))
    return blocks


def _plot_hydrographs(results: FloodResults) -> Figure:
    """Plot the discharge and the cumulative volume over each dam."""
    unit, seconds = figures.select_time_unit(results.model.inputs.settings.duration)
    times = results.model.schedule.sample_times / seconds
    figure, (left, right) = create_panels(2, 2)
    for dam in results.dams[: len(COLOURS)]:
        left.plot(times, dam.discharges, linewidth=1)
        right.plot(times, dam.volumes, linewidth=1, label=wrap_label(dam.name))
    left.set(xlabel=f"Time [{unit}]", ylabel="Discharge [m³/s]")
    right.set(xlabel=f"Time [{unit}]", ylabel="Volume [m³]")
    right.ticklabel_format(style="plain")
    right.legend(handles=right.get_lines())
    return figure
