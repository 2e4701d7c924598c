"""Bar chart of the freeboard that each design method requires."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes

from crestline.report.style import COLOURS, wrap_label
from crestline.study.compute.design.case import FreeboardEstimate


def draw_freeboards(axes: Axes, estimates: Sequence[FreeboardEstimate]) -> None:
    """Draw a bar for each method, with its prediction interval if it has one.

    Parameters
    ----------
    axes : Axes
        Target axes.
    estimates : Sequence[FreeboardEstimate]
        Results from top to bottom; one outside its validity range is hatched.
    """
    for row, estimate in enumerate(estimates):
        axes.barh(
            row,
            estimate.freeboard,
            0.6,
            color=COLOURS[5],
            hatch=None if estimate.in_domain else "//",
        )
        if math.isfinite(estimate.lower + estimate.upper):
            bounds = estimate.lower, estimate.upper
            label = None if axes.lines else "Prediction interval"
            axes.plot(bounds, (row, row), "k|-", label=label)
        if math.isnan(estimate.freeboard):
            axes.text(0, row, " not found", va="center")
        elif math.isfinite(estimate.lower) and math.isnan(estimate.upper):
            axes.text(0, row, " upper bound not found", va="center")
    axes.set_yticks(range(len(estimates)), [wrap_label(item.method, 24) for item in estimates])
    axes.set(xlabel="Freeboard [m]", ylim=(len(estimates) - 0.5, -0.5))
