"""Report section with maps of the run-up along the shore, and of its measured inputs."""

import math
from functools import partial

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import LightSource
from matplotlib.figure import Figure

from crestline.report.number_formatting import format_significant
from crestline.report.page import Paragraph, Plot, ReportSection
from crestline.report.style import COLOURS, GREY, create_panels, plot_points
from crestline.screen.compute.terrain.lake import to_points
from crestline.screen.compute.terrain.shore_map import ShoreMap
from crestline.screen.report.labels import format_estimate

_MAX_PIXELS = 500
_WATER = (0.81, 0.90, 0.96)
_INPUT_MAPS = {
    "distance_m": "Distance over water [m]",
    "direction_deg": "Direction, γ [°]",
    "slope_deg": "Slope, β [°]",
    "toe_depth_m": "Depth at the toe [m]",
    "lake_width_m": "Lake width [m]",
}
_GEOMETRY_COLOURS = {
    "basin": COLOURS[0],
    "transitional": COLOURS[2],
    "confined": COLOURS[4],
    "channel": COLOURS[1],
}


def build_shore_section(shore: ShoreMap, target: str) -> ReportSection:
    """Describe the lake, and define the maps.

    Parameters
    ----------
    shore : ShoreMap
        Results along the shoreline.
    target : str
        "dam" or "shore": the kind of the governing point.

    Returns
    -------
    ReportSection
        The "Along the shore" section.
    """
    slide, runups = shore.located.slide, shore.columns["runup_m"]
    lake, known = slide.lake, runups[~np.isnan(runups)]
    text = (
        f"At {lake.level:,.6g} m the lake has an area of {format_significant(lake.area / 1e6)} km²"
        f" and a volume of {format_significant(lake.volume / 1e6)} hm³. At the slide it is"
        f" {format_significant(slide.depth)} m deep and {format_significant(slide.lake_width)} m"
        " wide."
    )
    if len(known):
        text += (
            f" The nominal run-up at {len(known):,} shore points is {format_estimate(known.min())}"
            f" to {format_estimate(known.max())} m."
        )
    if refused_count := len(runups) - len(known):
        text += (
            f" At {refused_count:,} points the method gives no result, which does not mean safe."
        )
    return ReportSection(
        "Along the shore",
        [
            Paragraph(text),
            Plot(
                "shore-runup",
                "Nominal run-up of the governing slide and pool. It omits reflection, focusing, and"
                " the edge waves that run along the shore beside the slide.",
                partial(_plot_runup, shore, target),
            ),
            Plot(
                "shore-inputs",
                "The inputs measured on the terrain, and the geometry that follows from them.",
                partial(_plot_inputs, shore),
            ),
            Paragraph(
                "shore.csv and shore.geojson have every point, with its 95 % run-up and the limits"
                " exceeded. inundation-case/case.toml simulates this scenario.",
                style="small",
            ),
        ],
    )


def _draw_terrain(axes: Axes, shore: ShoreMap) -> None:
    """Draw the hillshade and the water around the lake, the slide and the governing point."""
    located = shore.located
    lake, ground = located.slide.lake, located.slide.lake.ground
    points = np.r_[to_points(lake.outline.envelope), located.slide.centroid, located.position]
    (x, y), grid = ground.to_coordinates(points), ground.grid
    margin = 0.06 * max(np.ptp(x), np.ptp(y))
    window = grid.find_window(
        (x.min() - margin, y.min() - margin, x.max() + margin, y.max() + margin)
    )
    view = grid.select_window(*window)
    step = math.ceil(max(view.shape) / _MAX_PIXELS)
    bed, depth = (values[window][::step, ::step] for values in (ground.bed, lake.signed_depth))
    width, height = np.multiply(grid.cell_size_m, step)
    light = LightSource().hillshade(np.nan_to_num(bed, nan=lake.level), dx=width, dy=height)
    pixels = np.repeat(np.where(np.isnan(bed), 1, 0.6 + 0.38 * light)[..., None], 3, axis=2)
    pixels[depth > 0] = _WATER
    west, south, east, north = view.bounds
    aspect = grid.metres_per_unit[1] / grid.metres_per_unit[0]
    axes.imshow(pixels, extent=(west, east, south, north), aspect=aspect)
    axes.set_autoscale_on(False)


def _draw_slide(axes: Axes, shore: ShoreMap) -> None:
    """Draw the slide's centroid and its path to the water."""
    slide = shore.located.slide
    x, y = slide.lake.ground.to_coordinates(np.array([slide.centroid, slide.impact]))
    axes.plot(x, y, "^-", color=COLOURS[7], markevery=[0], linewidth=1.5, label="slide")


def _measure_aspect(shore: ShoreMap) -> float:
    """Return the lake's north-south extent over its east-west extent."""
    west, south, east, north = shore.located.slide.lake.outline.bounds
    return float((north - south) / (east - west))


def _plot_runup(shore: ShoreMap, target: str) -> Figure:
    """Map the nominal run-up, with the governing point and the wave's path to it."""
    height = float(np.clip(5.6 * _measure_aspect(shore) + 1, 2.6, 6.2))
    figure, (axes,) = create_panels(1, height=height, width=7.2)
    draw_shore_runup(axes, shore, target)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def draw_shore_runup(axes: Axes, shore: ShoreMap, target: str) -> None:
    """Draw the map of the nominal run-up, with a colour bar and labelled markers.

    Parameters
    ----------
    axes : Axes
        Target axes.
    shore, target
        As for `build_shore_section`.
    """
    _draw_terrain(axes, shore)
    located, columns = shore.located, shore.columns
    ground, x, y = located.slide.lake.ground, columns["x"], columns["y"]
    is_refused = np.isnan(columns["runup_m"])
    markers = plot_points(axes, x, y, s=16, c=columns["runup_m"], cmap="plasma_r", vmin=0, alpha=1)
    axes.figure.colorbar(markers, ax=axes, label="Run-up [m]", shrink=0.7)
    if is_refused.any():
        label = "no result: impact zone or too shallow"
        axes.plot(x[is_refused], y[is_refused], "x", color="black", markersize=3, label=label)
    _draw_slide(axes, shore)
    path = to_points(shapely.multilinestrings(located.shore.paths))
    axes.plot(*ground.to_coordinates(path), "--", color=GREY, linewidth=1, label="wave path")
    position = ground.to_coordinates(located.position)
    axes.plot(*position, "s", mfc="white", mec="black", label=f"governing {target} point")
    labels = ("Longitude", "Latitude") if ground.grid.is_geographic else ("x", "y")
    axes.set(xlabel=labels[0], ylabel=labels[1])
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(nbins=5)


def _plot_inputs(shore: ShoreMap) -> Figure:
    """Map each measured input and the selected geometry in a panel of its own."""
    aspect, columns = _measure_aspect(shore), shore.columns
    column_count = 3 if aspect > 0.7 else 2
    height = float(np.clip(5.4 / column_count * aspect + 0.4, 1.3, 3.2))
    figure, panels = create_panels(6, column_count, height, xticks=[], yticks=[])
    x, y = columns["x"], columns["y"]
    for axes in panels:
        _draw_terrain(axes, shore)
        _draw_slide(axes, shore)
    for axes, (name, title) in zip(panels, _INPUT_MAPS.items(), strict=False):
        markers = plot_points(axes, x, y, s=5, c=columns[name], alpha=1)
        figure.colorbar(markers, ax=axes, shrink=0.8)
        axes.set_title(title)
    handles = [
        panels[-1].scatter(x[is_used], y[is_used], 5, color=colour, linewidths=0, label=name)
        for name, colour in _GEOMETRY_COLOURS.items()
        if (is_used := columns["geometry"] == name).any()
    ]
    panels[-1].set_title("Geometry")
    panels[-1].legend(handles=handles, markerscale=2.5, frameon=True)
    return figure
