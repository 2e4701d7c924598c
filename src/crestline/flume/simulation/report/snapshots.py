"""Figure of the flow field at selected times."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from crestline.flume.simulation.compute.time_loop import ParticleFrame, SimulationRecord
from crestline.flume.simulation.report.particle_view import (
    BODY_COLOUR,
    PALETTE,
    ParticleView,
    add_axes,
)
from crestline.report.style import FIGURE_WIDTH

_PIXELS = 1000
# Margins in inches: left of and above each panel, for the colour bar, and below the figure.
_LEFT_MARGIN, _TOP_MARGIN, _BAR_WIDTH, _BOTTOM_MARGIN = 0.6, 0.27, 0.85, 0.6
_MAX_PANEL_HEIGHT = 3.0


def plot_snapshots(record: SimulationRecord) -> Figure:
    """Plot the velocity magnitude during approach, run-up and run-down.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation, with frames.

    Returns
    -------
    Figure
        A figure with up to six panels.
    """
    view = ParticleView(record, record.plan.left, record.plan.right, 0.16)
    frames = _select_frames(record)
    columns = 1 if view.height < 0.25 else 2 if view.height < 0.6 else 3
    rows, cell_width = -(-len(frames) // columns), (FIGURE_WIDTH - _BAR_WIDTH) / columns
    width = min(cell_width - _LEFT_MARGIN, _MAX_PANEL_HEIGHT / view.height)
    cell_height = width * view.height + _TOP_MARGIN
    figure = Figure(figsize=(FIGURE_WIDTH, rows * cell_height + _BOTTOM_MARGIN))
    pixels = _PIXELS / max(view.height, 1)
    shape = int(pixels * view.height) + 1, int(pixels) + 1
    for number, frame in enumerate(frames):
        row, column = divmod(number, columns)
        axes = add_axes(
            figure,
            column * cell_width + _LEFT_MARGIN,
            row * cell_height + _TOP_MARGIN,
            width,
            cell_height - _TOP_MARGIN,
        )
        water = PALETTE[view.rasterise_frame(frame, shape)]
        axes.imshow(water, extent=view.extent, aspect="auto", interpolation="none")
        view.draw_bed(axes)
        for outline in frame.bodies:
            axes.fill(*outline.T, color=BODY_COLOUR, linewidth=0)
        axes.set_title(frame.label, loc="left", y=1, pad=2)
        axes.set_xlabel(view.label)
        axes.xaxis.set_visible(number >= len(frames) - columns)
    view.draw_colour_bar(
        figure,
        add_axes(
            figure, FIGURE_WIDTH - 0.7, 0.15 * rows * cell_height, 0.1, 0.7 * rows * cell_height
        ),
    )
    return figure


def _select_frames(record: SimulationRecord) -> Sequence[ParticleFrame]:
    """Select two frames of the approach, two of the uprush, the peak, and the last."""
    times = np.array([frame.time for frame in record.frames])
    series, last = record.series, len(times) - 1
    signal = series["crest_depth_m"] if series["crest_depth_m"].any() else series["runup_m"]
    # The frames of a wave train cover only a part of the run.
    signal = np.where(
        series["time_s"].clip(times[0], times[-1]) == series["time_s"], signal, -np.inf
    )
    peak = int(np.abs(times - series["time_s"][signal.argmax()]).argmin())
    fractions = (0, 0.3, 0.6, 0.85, 1) if peak > 5 else np.linspace(0, last, 6) / max(peak, 1)
    if record.impact and peak > 5:  # show the slide's entry instead of the approach
        entry = np.searchsorted(times, np.nan_to_num(record.impact.entry_time_s)) / peak
        fractions = (0, entry, entry + 0.12, entry + 0.3, 1)
    return [
        record.frames[index]
        for index in sorted(
            {last, *(min(round(fraction * max(peak, 1)), last) for fraction in fractions)}
        )
    ]
