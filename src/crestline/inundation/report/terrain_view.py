"""A hillshaded view of a terrain at screen resolution, on which maps are painted.

It does not import the solver, so that a surrogate's forecast starts quickly.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, PowerNorm
from matplotlib.figure import Figure

from crestline.core.arrays import Array, Bools
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.hillshade import compute_hillshade
from crestline.report.style import FIGURE_WIDTH, wrap_label

type NamedPoint = tuple[str, float, float]

DEPTH_COLOURS = ListedColormap(matplotlib.colormaps["YlGnBu"](np.linspace(0.3, 1, 256)))
_MAX_PIXELS = 900
_MAX_HEIGHT, _LEFT, _RIGHT, _BOTTOM, _TOP = 5.5, 0.85, 1.0, 0.65, 0.1
"""In inches: the greatest height of a map, and the margins around it."""
_STILL_WATER = np.array([186, 206, 222], np.uint8)


class TerrainView:
    """The part of a grid that has terrain, in blocks of cells that are one pixel each.

    Parameters
    ----------
    grid : RasterGrid
        The whole grid.
    bed : ndarray
        North-up elevation [m], with NaN for no-data.
    is_standing_water : ndarray of bool
        The cells to show as a lake or the sea.
    gauges : sequence of (name, x, y)
        The points to mark.
    """

    def __init__(
        self, grid: RasterGrid, bed: Raster, is_standing_water: Bools, gauges: Sequence[NamedPoint]
    ) -> None:
        self._bed, self._is_standing_water, self._gauges = bed, is_standing_water, gauges
        has_terrain = ~np.isnan(bed)
        rows, columns = (np.flatnonzero(has_terrain.any(axis=axis)) for axis in (1, 0))
        self._window = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        self.grid = grid.select_window(*self._window)
        self._steps = [math.ceil(count / _MAX_PIXELS) for count in self.grid.shape]

    def reduce_raster(self, values: Array, reduction: np.ufunc = np.fmax) -> Array:
        """Reduce each block of cells to a pixel, so that a narrow channel stays visible.

        Parameters
        ----------
        values : ndarray
            On the whole grid.
        reduction : np.ufunc
            Combines two values.

        Returns
        -------
        ndarray
        """
        values = values[self._window]
        for axis, step in enumerate(self._steps):
            blocks = np.moveaxis(values, axis, 0)
            reduced = blocks[::step].copy()
            for offset in range(1, step):
                part = blocks[offset::step]
                reduction(reduced[: len(part)], part, out=reduced[: len(part)])
            values = np.moveaxis(reduced, 0, axis)
        return values

    def reduce_on_land(self, values: Raster, minimum: float) -> Raster:
        """Reduce a map to pixels, without standing water and the cells up to `minimum`.

        Parameters
        ----------
        values : ndarray
            On the whole grid.
        minimum : float
            In the unit of `values`.

        Returns
        -------
        ndarray
            NaN where the terrain or the standing water shows.
        """
        is_shown = ~self._is_standing_water & (values > minimum)
        return self.reduce_raster(np.where(is_shown, values, np.float32(np.nan)))

    def sample_raster(self, values: Array) -> Array:
        """Select the first cell of each block.

        Parameters
        ----------
        values : ndarray
            On the whole grid.

        Returns
        -------
        ndarray
            A view with one value for each pixel.
        """
        return values[self._window][:: self._steps[0], :: self._steps[1]]

    @cached_property
    def shading(self) -> Raster:
        """The hillshade, from 0 to 1; NaN without terrain."""
        width, height = np.multiply(self.grid.cell_size_m, self._steps[::-1])
        return compute_hillshade(self.sample_raster(self._bed), width, height)

    def render_terrain(self) -> Array:
        """Render the hillshade.

        Returns
        -------
        ndarray
            RGB pixels, white without terrain.
        """
        grey = np.nan_to_num(110 + 140 * self.shading, nan=255).astype(np.uint8)
        return np.repeat(grey[..., None], 3, axis=2)

    def render_raster(self, values: Raster, colours: ScalarMappable) -> Array:
        """Render values over the hillshade and the initial water.

        Parameters
        ----------
        values : ndarray
            One for each pixel; NaN is transparent.
        colours : ScalarMappable
            The colour scale.

        Returns
        -------
        ndarray
            RGB pixels.
        """
        pixels = self.render_terrain()
        pixels[self.sample_raster(self._is_standing_water)] = _STILL_WATER
        has_value = ~np.isnan(values)
        pixels[has_value] = colours.to_rgba(values[has_value], bytes=True)[:, :3]
        return pixels

    def create_figure(self, pixels: Array, colours: ScalarMappable, label: str) -> Figure:
        """Draw a map with its axes, colour bar and annotations.

        Parameters
        ----------
        pixels : ndarray
            RGB.
        colours : ScalarMappable
            The colour scale.
        label : str
            The quantity and unit of the colour bar.

        Returns
        -------
        Figure
        """
        shown_ratio = self._compute_box_aspect()
        height = min((FIGURE_WIDTH - _LEFT - _RIGHT) * shown_ratio, _MAX_HEIGHT)
        width = height / shown_ratio
        size = np.array([_LEFT + width + _RIGHT, _BOTTOM + height + _TOP])
        figure = Figure(figsize=tuple(size))

        def add_axes(left: float, axes_width: float) -> Axes:
            return figure.add_axes(tuple((left, _BOTTOM, axes_width, height) / np.tile(size, 2)))

        self._draw_pixels(add_axes(_LEFT, width), pixels)
        bar_axes = add_axes(_LEFT + width + 0.15, 0.12)
        _draw_colour_bar(bar_axes, colours, label)
        return figure

    def draw_map(self, axes: Axes, pixels: Array, colours: ScalarMappable, label: str) -> None:
        """Draw the map of `create_figure` on existing axes, with the colour bar beside them.

        Parameters
        ----------
        axes : Axes
            Target axes.
        pixels, colours, label
            As for `create_figure`.
        """
        self._draw_pixels(axes, pixels)
        axes.set_box_aspect(self._compute_box_aspect())
        bar_axes = axes.inset_axes((1.03, 0, 0.03, 1))
        _draw_colour_bar(bar_axes, colours, label)

    def _compute_box_aspect(self) -> float:
        """Compute a map's height over its width, limited so that a flume is more than a line."""
        west, south, east, north = self.grid.bounds
        scale_x, scale_y = self.grid.metres_per_unit
        return min(max((north - south) * scale_y / ((east - west) * scale_x), 0.22), 2.5)

    def _draw_pixels(self, axes: Axes, pixels: Array) -> None:
        """Draw RGB `pixels` over the grid's bounds, and annotate them."""
        west, south, east, north = self.grid.bounds
        axes.imshow(pixels, extent=(west, east, south, north), interpolation="none", aspect="auto")
        self._draw_annotations(axes)

    def _draw_features(self, axes: Axes) -> list[NamedPoint]:
        """Draw a subclass's lines, and return the points to label."""
        return []

    def _draw_annotations(self, axes: Axes) -> None:
        """Label the axes, and mark the features and the gauges."""
        grid = self.grid
        unit = "m" if grid.crs is None else grid.crs.axis_info[0].unit_name.replace("metre", "m")
        labels = ("Longitude", "Latitude") if grid.is_geographic else ("x", "y")
        axes.set(xlabel=f"{labels[0]} [{unit}]", ylabel=f"{labels[1]} [{unit}]", autoscale_on=False)
        axes.ticklabel_format(style="plain", useOffset=False)
        axes.locator_params(nbins=5)
        named_points = [*self._draw_features(axes), *self._gauges]
        for _, x, y in self._gauges:
            axes.plot(grid.wrap_longitude(x), y, "o", ms=3.5, mfc="white", mec="black")
        for name, x, y in named_points if len(named_points) <= 20 else ():
            point = float(grid.wrap_longitude(x)), y
            box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.75, "pad": 0.6}
            axes.annotate(name, point, (4, 4), textcoords="offset points", fontsize=7, bbox=box)


def find_colour_limit(values: Raster) -> float:
    """Find the top of a colour scale.

    Parameters
    ----------
    values : ndarray
        A map.

    Returns
    -------
    float
        The 99.5th percentile of the positive values; 1 if there are none.
    """
    known = values[values > 0]
    return float(np.percentile(known, 99.5)) if known.size else 1.0


@dataclass(frozen=True)
class MapView:
    """A map that can become a report's figure, or be drawn on a user's axes.

    Attributes
    ----------
    basemap : TerrainView
        The view of the terrain.
    values : ndarray
        Reduced to the basemap's pixels, and NaN where the terrain shows.
    label : str
        The quantity and its unit.
    colour_map : str or None
        A Matplotlib colour map, on a linear scale. By default, blues on a square-root scale.
    caption : str
        Description of the map.
    limit : float or None
        Top of the colour scale; by default that of `find_colour_limit`.
    """

    basemap: TerrainView
    values: Raster
    label: str
    colour_map: str | None = None
    caption: str = ""
    limit: float | None = None

    def create_figure(self) -> Figure:
        """Create the report's figure.

        Returns
        -------
        Figure
            The map and its colour bar.
        """
        return self.basemap.create_figure(*self._render_pixels(), self.label)

    def draw_map(self, axes: Axes) -> None:
        """Draw the map, with its caption as the title.

        Parameters
        ----------
        axes : Axes
            Target axes.
        """
        self.basemap.draw_map(axes, *self._render_pixels(), self.label)
        axes.set_title(wrap_label(self.caption, 60), fontsize="small")

    def _render_pixels(self) -> tuple[Array, ScalarMappable]:
        """Return the RGB pixels and their colour scale."""
        limit = self.limit or find_colour_limit(self.values)
        if self.colour_map is None:
            colours = ScalarMappable(PowerNorm(0.5, 0, limit), DEPTH_COLOURS)
        else:
            colours = ScalarMappable(Normalize(0, limit), self.colour_map)
        return self.basemap.render_raster(self.values, colours), colours


def _draw_colour_bar(axes: Axes, colours: ScalarMappable, label: str) -> None:
    """Draw a colour bar with whole values: a common factor such as 1e-3 would be cropped."""
    axes.figure.colorbar(colours, cax=axes, label=label, extend="max", format="{x:g}")
