"""GIF animation of the flow. Matplotlib draws the axes once; each frame is rasterised into them."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from crestline.core.arrays import Array
from crestline.core.data_origin import DataOrigin
from crestline.flume.simulation.compute.time_loop import ParticleFrame, SimulationRecord
from crestline.flume.simulation.report.particle_view import PALETTE, ParticleView, add_axes
from crestline.report.gif import encode_simulated_gif
from crestline.report.style import GREY

# In pixels: image width; left edge and width of a panel; margins above and below the panels.
_WIDTH, _LEFT, _PANEL_WIDTH, _TOP_MARGIN, _BOTTOM_MARGIN = 900, 75, 710, 40, 55
_DPI = 100
_Box = tuple[slice, slice]


def render_animation(record: SimulationRecord) -> bytes:
    """Render a simulation's frames as a looping GIF, labelled as simulated.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation, with frames.

    Returns
    -------
    bytes
        Content of the GIF file.
    """
    views = _choose_views(record)
    background_rgb, boxes = _render_background(views)
    # The palette starts with the particle colours; the background uses the remainder.
    reduced = Image.fromarray(background_rgb).quantize(
        256 - len(PALETTE), Image.Quantize.MAXCOVERAGE
    )
    colours = np.vstack([PALETTE, np.reshape(reduced.getpalette() or [], (-1, 3))])[:256]
    is_air = (background_rgb == 255).all(axis=2)
    background = np.where(is_air, 0, np.asarray(reduced) + len(PALETTE)).astype(np.uint8)
    black_index = int(colours.sum(axis=1).argmin())
    font = ImageFont.truetype(findfont("DejaVu Sans"), 16)
    images = []
    for frame in record.frames:
        pixels = background.copy()
        for view, box in zip(views, boxes, strict=True):
            np.copyto(
                pixels[box],
                _render_panel(view, frame, pixels[box].shape, black_index),
                where=is_air[box],
            )
        image = Image.fromarray(pixels)
        image.putpalette(colours.astype(np.uint8).tobytes())
        ImageDraw.Draw(image).text((18, 8), frame.label, black_index, font)
        images.append(image)
    return encode_simulated_gif(images, frame_duration_ms=100)


def _choose_views(record: SimulationRecord) -> list[ParticleView]:
    """Return a view of the whole flume, plus a close-up of the face if the flume is long."""
    plan = record.plan
    overview = ParticleView(record, plan.left, plan.right, 0.15)
    shore, width = plan.bed.find_face_x(plan.depth), 3.2 * overview.top
    if 2 * width >= plan.right - plan.left:
        return [overview]
    max_waterline_x = record.series["waterline_x_m"].max()
    right = min(plan.right, max(shore + width / 2, max_waterline_x + width / 4))
    return [overview, ParticleView(record, min(right - width, shore - width / 4), right, 0.25)]


def _render_background(views: list[ParticleView]) -> tuple[Array, list[_Box]]:
    """Return the static RGB image, and the row and column slices of each view within it."""
    boxes, top = [], _TOP_MARGIN
    for view in views:
        width = max(round(_PANEL_WIDTH * min(1, 0.6 / view.height)), 1)
        height = max(round(width * view.height), 1)
        boxes.append(np.s_[top : top + height, _LEFT : _LEFT + width])
        top += height + _BOTTOM_MARGIN
    figure = Figure(figsize=(_WIDTH / _DPI, (top + 15) / _DPI), dpi=_DPI)
    for view, (rows, columns) in zip(views, boxes, strict=True):
        rectangle = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
        axes = add_axes(figure, *np.divide(rectangle, _DPI))
        view.draw_bed(axes)
        axes.set_xlabel(view.label)
    rectangle = _LEFT + _PANEL_WIDTH + 20, _TOP_MARGIN, 14, top - _BOTTOM_MARGIN - _TOP_MARGIN
    views[0].draw_colour_bar(figure, add_axes(figure, *np.divide(rectangle, _DPI)))
    figure.supxlabel(DataOrigin.SIMULATED.notice, x=0.99, ha="right", fontsize=9, color=GREY)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    return np.array(canvas.buffer_rgba())[..., :3], boxes  # type: ignore[no-untyped-call]


def _render_panel(
    view: ParticleView, frame: ParticleFrame, shape: tuple[int, int], black_index: int
) -> Array:
    """Return palette indices of the particles and moving solids of `frame` in `view`."""
    panel = Image.fromarray(view.rasterise_frame(frame, shape))
    for outline in frame.bodies:
        rows, columns = view.to_pixels(outline[:, 0], outline[:, 1], shape)
        ImageDraw.Draw(panel).polygon(list(zip(columns, rows, strict=True)), black_index)
    return np.asarray(panel)
