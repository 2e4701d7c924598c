"""The flood maps and assets in a replay's report."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from crestline.core.timestamps import HOUR, format_datetime
from crestline.geospatial.grid import Raster
from crestline.port.compute.flooding.depths import AssetForecast
from crestline.port.compute.flooding.replay import FloodCase, ReplayFlooding
from crestline.port.compute.flooding.terrain import FloodTerrain
from crestline.port.report.flood_images import render_depth, render_terrain
from crestline.port.report.flood_legend import LEGEND_COLOURS, OUTSIDE_DOMAIN_NOTE
from crestline.report.number_formatting import MISSING_TEXT
from crestline.report.page import Paragraph, Plot, ReportBlock, ReportSection, ReportTable
from crestline.report.style import create_panels

_MAX_NUMBERED_ASSETS = 30


def build_flood_section(flooding: ReplayFlooding) -> ReportSection:
    """Build the maps and the asset table of the forecast before the highest reading.

    Parameters
    ----------
    flooding : ReplayFlooding
        Terrain and forecasts of a replay.

    Returns
    -------
    ReportSection
        The section "Flood map".
    """
    terrain, index = flooding.terrain, flooding.find_highest_forecast()
    if index is None:
        text = "The flood extent is unknown: the data were stale throughout."
        return ReportSection("Flood map", [Paragraph(text, style="warning")])
    forecast, observed = flooding.compute_cases(index)
    method = "flood model" if terrain.is_trained else "connected bathtub"
    caption = (
        f"Greatest still-water depth within {flooding.replay.hindcast.model.horizon // HOUR} hours"
        f" of {format_datetime(forecast.levels.issue_time)}, the forecast nearest to 6 hours before"
        f" the highest reading. All maps are from the {method}, without waves, rain or drains; none"
        f" is a survey. North is up, and a map is {terrain.extent[0]:,.0f} m wide."
    )
    if terrain.is_simulated:
        caption += " The terrain is simulated."
    plot = partial(_plot_maps, terrain, forecast, observed)
    blocks: list[ReportBlock] = [Plot("port-flood-map", caption, plot)]
    if not forecast.maps.is_in_domain:
        blocks.append(Paragraph(OUTSIDE_DOMAIN_NOTE, "Caution.", "warning"))
    if terrain.assets:
        blocks.append(_build_asset_table(forecast, observed))
    blocks += [Paragraph(note, style="small") for note in terrain.notes]
    return ReportSection("Flood map", blocks)


def _build_asset_table(forecast: FloodCase, observed: FloodCase | None) -> ReportTable:
    """Tabulate each asset's forecast, beside its depth at the observed levels."""

    def format_depth(depth: float | None) -> str:
        return MISSING_TEXT if depth is None else f"{depth:.2f}"

    def describe_state(asset: AssetForecast) -> str:
        return f"unknown: {asset.unknown_reason}" if asset.unknown_reason else asset.state

    rows = []
    for index, asset in enumerate(forecast.assets):
        start = asset.start or asset.earliest_start
        rows.append(
            [
                f"{index + 1}. {asset.name}",
                describe_state(asset),
                format_datetime(start) if start else MISSING_TEXT,
                format_depth(asset.depth),
                format_depth(asset.upper_depth),
                format_depth(observed.assets[index].depth if observed else None),
            ]
        )
    headings = ["Asset", "Flooding", "From", "Depth [m]", "Upper bound [m]"]
    caption = "Assets in that forecast. assets.csv has them for each episode"
    return ReportTable([*headings, "At the observed level [m]"], rows, caption, 3)


def _plot_maps(terrain: FloodTerrain, forecast: FloodCase, observed: FloodCase | None) -> Figure:
    """Plot the expected and upper-bound maps, and that of the observed levels if known."""
    levels = forecast.levels
    panels = [
        ("Expected", levels.expected[levels.coming], forecast.maps.expected),
        ("Upper bound", levels.upper[levels.coming], forecast.maps.upper),
    ]
    if observed:
        observed_levels = observed.levels.expected[observed.levels.coming]
        panels.append(("Observed level", observed_levels, observed.maps.expected))
    height = float(np.clip(3.5 * terrain.extent[1] / terrain.extent[0], 1.2, 4.5)) + 0.35
    figure, (*map_axes, legend_axes) = create_panels(len(panels) + 1, 2, height)
    for axes, (title, series, depth) in zip(map_axes, panels, strict=True):
        _draw_map(axes, terrain, depth, f"{title}: {series.max():.2f} m")
    legend_axes.set_axis_off()
    legend_axes.legend(handles=_create_legend_patches(), loc="center", title="Depth", ncols=2)
    return figure


def draw_forecast_map(axes: Axes, terrain: FloodTerrain, forecast: FloodCase, upper: bool) -> None:
    """Draw one map of a forecast, with its legend.

    Parameters
    ----------
    axes : Axes
        Target axes.
    terrain : FloodTerrain
        The port's terrain.
    forecast : FloodCase
        Flooding of the forecast.
    upper : bool
        Whether to draw the upper bound instead of the expected depth.
    """
    title = "Upper bound" if upper else "Expected depth"
    title += f"\nas of {format_datetime(forecast.levels.issue_time)}"
    if terrain.is_simulated:
        title += ", on simulated terrain"
    _draw_map(axes, terrain, forecast.maps.upper if upper else forecast.maps.expected, title)
    axes.legend(handles=_create_legend_patches(), loc="upper left", bbox_to_anchor=(0, 0), ncols=3)


def _create_legend_patches() -> list[Patch]:
    """Create a legend entry for each depth class, the sea and no-data."""
    return [Patch(color=colour, label=label) for label, colour in LEGEND_COLOURS.items()]


def _draw_map(axes: Axes, terrain: FloodTerrain, depth: Raster, title: str) -> None:
    """Draw the classes of `depth` [m] over the terrain, and number the assets."""
    layers = (layer.convert("RGBA") for layer in (render_terrain(terrain), render_depth(depth)))
    width, height = terrain.extent
    pixels = np.asarray(Image.alpha_composite(*layers).convert("RGB"))
    axes.imshow(pixels, extent=(0, width, height, 0), interpolation="none")
    axes.set_title(title)
    axes.set_axis_off()
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.8}
    for number, asset in enumerate(terrain.assets, start=1):
        if asset.position:
            x, y = np.multiply(asset.position, terrain.extent)
            axes.plot(x, y, "o", ms=3, mfc="white", mec="black", scalex=False, scaley=False)
            if len(terrain.assets) <= _MAX_NUMBERED_ASSETS:
                axes.annotate(str(number), (x, y), (3, 3), textcoords="offset points", bbox=box)
