"""The report's maps and charts."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crestline.core.arrays import Floats
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.observations import MarkComparison
from crestline.inundation.compute.results import FloodResults, GaugeResult
from crestline.inundation.report.basemap import Basemap
from crestline.inundation.report.terrain_view import MapView
from crestline.report.style import GREY, create_panels, wrap_label

MAX_CHART_COUNT = 12


def select_time_unit(duration: float) -> tuple[str, float]:
    """Select the unit in which to show a run's times.

    Parameters
    ----------
    duration : float
        Simulated time [s].

    Returns
    -------
    tuple[str, float]
        Its symbol, and its length [s].
    """
    if duration > 4 * 3600:
        return "h", 3600.0
    return ("min", 60.0) if duration > 1200 else ("s", 1.0)


def plot_map(basemap: Basemap, values: Raster, label: str, colour_map: str | None = None) -> Figure:
    """Draw a map over the hillshade.

    Parameters
    ----------
    basemap : Basemap
        The view of the terrain.
    values : ndarray
        Reduced to the basemap's pixels, and NaN where the terrain shows.
    label : str
        The quantity and its unit.
    colour_map : str, optional
        A Matplotlib colour map, on a linear scale. By default, blues on a square-root scale.

    Returns
    -------
    matplotlib.figure.Figure
    """
    return MapView(basemap, values, label, colour_map).create_figure()


def plot_gauges(results: FloodResults) -> Figure:
    """Plot the level at the first gauges, with any observed records.

    Parameters
    ----------
    results : FloodResults
        A finished run.

    Returns
    -------
    Figure
    """
    gauges = results.gauges[:MAX_CHART_COUNT]
    figure, charts = create_panels(len(gauges), 2 if len(gauges) <= 4 else 3, 2.0)
    for axes, gauge in zip(charts, gauges, strict=True):
        draw_gauge(axes, results, gauge)
    return figure


def draw_gauge(axes: Axes, results: FloodResults, gauge: GaugeResult) -> None:
    """Draw the level at one gauge, with any observed record.

    Parameters
    ----------
    axes : Axes
        Target axes.
    results : FloodResults
        A finished run.
    gauge : GaugeResult
        One of its gauges.
    """
    inputs = results.model.inputs
    unit, seconds = select_time_unit(inputs.settings.duration)
    times = results.model.schedule.sample_times / seconds
    axes.plot(times, gauge.levels, linewidth=1, label="simulated")
    if observed := inputs.observed_levels.get(gauge.name):
        is_shown = (observed.times >= 0) & (observed.times <= inputs.settings.duration)
        points = observed.times[is_shown] / seconds, observed.values[is_shown]
        axes.plot(*points, color="black", linewidth=0.6, label="observed")
        axes.legend()
    axes.set(title=wrap_label(gauge.name), xlabel=f"Time [{unit}]", ylabel="Level [m]")
    axes.ticklabel_format(useOffset=False)


def plot_sections(results: FloodResults) -> Figure:
    """Plot the hydrographs of the first sections.

    Parameters
    ----------
    results : FloodResults
        A finished run.

    Returns
    -------
    Figure
    """
    sections = results.sections[:MAX_CHART_COUNT]
    figure, charts = create_panels(len(sections), 2 if len(sections) <= 4 else 3, 2.0)
    for axes, section in zip(charts, sections, strict=True):
        draw_hydrograph(axes, results, section.name, section.discharges)
    return figure


def draw_hydrograph(axes: Axes, results: FloodResults, name: str, discharges: Floats) -> None:
    """Draw the discharge through one section, or over one dam.

    Parameters
    ----------
    axes : Axes
        Target axes.
    results : FloodResults
        A finished run.
    name : str
        Title of the chart.
    discharges : ndarray
        At the run's sample times [m³/s].
    """
    unit, seconds = select_time_unit(results.model.inputs.settings.duration)
    axes.plot(results.model.schedule.sample_times / seconds, discharges, linewidth=1)
    axes.set(title=wrap_label(name), xlabel=f"Time [{unit}]", ylabel="Discharge [m³/s]")


def plot_marks(comparison: MarkComparison) -> Figure:
    """Plot the error of the maximum level against the observed level.

    Parameters
    ----------
    comparison : MarkComparison
        The flood marks' results.

    Returns
    -------
    Figure
    """
    figure, (axes,) = create_panels(1, height=2.8, width=4.6)
    observed, is_wet = comparison.marks.levels, comparison.distances == 0
    errors = comparison.levels - observed
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(observed[is_wet], errors[is_wet], "o", ms=4, label="in the mark's cell")
    if not is_wet.all():
        axes.plot(
            observed[~is_wet], errors[~is_wet], "s", ms=4, mfc="none", label="nearest wet cell"
        )
        axes.legend()
    axes.set(xlabel="Observed maximum level [m]", ylabel="Simulated − observed [m]")
    return figure
