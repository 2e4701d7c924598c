"""The flood as a GIF. Matplotlib draws the map once, and each frame's water is painted into it."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize, PowerNorm
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from crestline.core.arrays import Array, Bools
from crestline.core.data_origin import DataOrigin
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.results import FloodResults
from crestline.inundation.report.basemap import CREST_COLOUR, Basemap
from crestline.inundation.report.figures import select_time_unit
from crestline.inundation.report.terrain_view import DEPTH_COLOURS, find_colour_limit
from crestline.report.gif import encode_simulated_gif
from crestline.report.style import GREY, apply_style

MAX_FRAME_COUNT = 48
_WATER_COLOUR_COUNT = 128
_SLIDE_FRACTION = 0.03
"""Of its greatest thickness, above which a slide is drawn in the colour of crest lines."""
_DPI = 110
_WAVE_COLOURS = LinearSegmentedColormap.from_list(
    "wave", ["#08306b", "#3f8fc5", "#a9d8ec", "#fdb863", "#b2182b"]
)


class FrameSequence(Protocol):
    """Depth frames [m] by index."""

    def __getitem__(self, index: int, /) -> Raster: ...


def find_still_level(results: FloodResults, basemap: Basemap, depth: Raster) -> float | None:
    """Find the level of one large body of standing water, whose depth would hide the waves on it.

    Parameters
    ----------
    results : FloodResults
        A finished run.
    basemap : Basemap
        The view of the terrain.
    depth : ndarray
        At t = 0 [m].

    Returns
    -------
    float or None
        The median initial level [m]; None for a flood over land, a dam break or a river.
    """
    model, depth = results.model, basemap.sample_raster(depth)
    if results.slide and model.lake:
        return model.lake.level
    is_wet = basemap.sample_raster(model.is_initially_wet)
    wet_area = np.count_nonzero(model.is_initially_wet) * model.inputs.grid.cell_area
    if not is_wet.any() or wet_area < 2 * results.flooded_area:
        return None
    levels = (basemap.sample_raster(model.bed) + depth)[is_wet]
    return float(np.median(levels)) if np.ptp(levels) < 0.6 * depth[is_wet].max() else None


def select_wave_levels(results: FloodResults) -> Raster:
    """Select the maximum levels that belong to the waves on standing water.

    Parameters
    ----------
    results : FloodResults
        A finished run.

    Returns
    -------
    ndarray
        In m; NaN downstream of the dams.
    """
    levels = results.maps["max_level"]
    for dam in results.dams:
        levels = np.where(dam.downstream_cells, np.float32(np.nan), levels)
    return levels


def render_animation(
    results: FloodResults,
    basemap: Basemap,
    frames: FrameSequence,
    bed_frames: FrameSequence | None,
    still_level: float | None,
) -> bytes:
    """Return a GIF of the depth, or of the level above still water.

    Parameters
    ----------
    results : FloodResults
        A finished run.
    basemap : Basemap
        The view of the terrain.
    frames : sequence of ndarray
        The depth at each frame time, of which at most `MAX_FRAME_COUNT` are read.
    bed_frames : sequence of ndarray or None
        The bed at those times, if a slide moves it. The slide is drawn where it is dry.
    still_level : float or None
        From `find_still_level` [m].

    Returns
    -------
    bytes
    """
    model = results.model
    reduce: Callable[[Array], Array]
    if still_level is None:
        reduce, reference = basemap.reduce_raster, np.zeros(1)
        limit = find_colour_limit(reduce(results.maps["max_depth"]))
        colours, label = ScalarMappable(PowerNorm(0.5, 0, limit), DEPTH_COLOURS), "Depth [m]"
    else:
        reduce = basemap.sample_raster
        reference = still_level - reduce(model.problem.grid.bed[::-1])
        for dam in results.dams:  # downstream, the colour is that of the depth
            reference = np.where(reduce(dam.downstream_cells), 0, reference)
        limit = find_colour_limit(reduce(select_wave_levels(results)) - np.float32(still_level))
        if results.slide and results.slide.wave_amplitude > 0:
            limit = min(limit, results.slide.wave_amplitude) / 2
        colours = ScalarMappable(Normalize(-limit, limit), _WAVE_COLOURS)
        label = "Level above still water [m]"
    pixels_rgb, box, is_annotation = _draw_background(basemap, colours, label)
    palette = _create_palette(colours)
    background = _quantise_pixels(pixels_rgb, palette)
    rows, columns = (
        ((np.arange(length) + 0.5) * count / length).astype(int)
        for length, count in zip(is_annotation.shape, basemap.shading.shape, strict=True)
    )
    font, text_colour = (
        ImageFont.truetype(findfont("DejaVu Sans"), 14),
        int(palette.sum(axis=1).argmin()),
    )
    times = model.schedule.frame_times
    unit, seconds = select_time_unit(times[-1])
    images = []
    for index in range(0, len(times), -(-len(times) // MAX_FRAME_COUNT)):
        depth = reduce(frames[index])
        is_wet = (depth > model.problem.wet_depth)[np.ix_(rows, columns)] & ~is_annotation
        pixels, values = background.copy(), depth - reference
        if bed_frames is not None:
            thickness = reduce(bed_frames[index] - model.problem.grid.bed[::-1])
            is_slide = thickness > _SLIDE_FRACTION * np.nanmax(thickness)
            pixels[box][is_slide[np.ix_(rows, columns)] & ~is_annotation] = _WATER_COLOUR_COUNT
            if still_level is not None:
                values += np.maximum(thickness, 0)
        fractions = np.ma.filled(colours.norm(np.nan_to_num(values)), 0).clip(0, 1)
        indices = np.round(fractions * (_WATER_COLOUR_COUNT - 1)).astype(np.uint8)
        np.copyto(pixels[box], indices[np.ix_(rows, columns)], where=is_wet)
        image = Image.fromarray(pixels)
        image.putpalette(palette.tobytes())
        text = f"t = {times[index] / seconds:.3g} {unit}"
        ImageDraw.Draw(image).text((8, image.height - 22), text, text_colour, font)
        images.append(image)
    return encode_simulated_gif(images, frame_duration_ms=200)


def _create_palette(colours: ScalarMappable) -> Array:
    """Return 256 RGB colours: the water's, then a crest line's, then greys."""
    water = colours.cmap(np.linspace(0, 1, _WATER_COLOUR_COUNT), bytes=True)[:, :3]
    greys = np.repeat(np.linspace(0, 255, 255 - _WATER_COLOUR_COUNT)[:, None], 3, axis=1)
    return np.vstack([water, CREST_COLOUR, greys]).astype(np.uint8)


def _quantise_pixels(pixels_rgb: Array, palette: Array) -> Array:
    """Convert RGB pixels to the indices of their nearest colours in the palette."""
    reference = Image.new("P", (1, 1))
    reference.putpalette(palette.tobytes())
    return np.asarray(
        Image.fromarray(pixels_rgb).quantize(palette=reference, dither=Image.Dither.NONE)
    )


def _draw_background(
    basemap: Basemap, colours: ScalarMappable, label: str
) -> tuple[Array, tuple[slice, slice], Bools]:
    """Return the dry map in RGB, the map's pixels in it, and which of those are annotations."""
    with apply_style():
        figure = basemap.create_figure(basemap.render_terrain(), colours, label)
        figure.supxlabel(DataOrigin.SIMULATED.notice, x=0.99, ha="right", fontsize=8, color=GREY)
        figure.set_dpi(_DPI)
        canvas, axes = FigureCanvasAgg(figure), figure.axes[0]

        def draw_pixels() -> Array:
            canvas.draw()  # type: ignore[no-untyped-call]
            return np.array(canvas.buffer_rgba())[..., :3]  # type: ignore[no-untyped-call]

        pixels_rgb = draw_pixels()
        axes.images[0].set_visible(False)
        left, bottom, right, top = np.round(axes.bbox.extents).astype(int)
        box = slice(len(pixels_rgb) - top, len(pixels_rgb) - bottom), slice(left, right)
        return pixels_rgb, box, draw_pixels()[box].min(axis=2) < 140
