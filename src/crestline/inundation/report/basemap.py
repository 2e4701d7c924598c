"""The view of a model's terrain, with its crest lines, sections and slide."""

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from crestline.inundation.compute.model import InundationModel
from crestline.inundation.report.terrain_view import NamedPoint, TerrainView
from crestline.shallow_water.slides.measurement import TRACK_THICKNESS_FRACTION

CREST_COLOUR = np.array([122, 59, 16], np.uint8)


class Basemap(TerrainView):
    """The terrain, initial water and gauges of a model.

    Parameters
    ----------
    model : InundationModel
    """

    def __init__(self, model: InundationModel) -> None:
        gauges = [(gauge.name, gauge.x, gauge.y) for gauge in model.inputs.settings.gauge]
        super().__init__(model.inputs.grid, model.bed, model.is_initially_wet, gauges)
        self.model = model

    def _draw_features(self, axes: Axes) -> list[NamedPoint]:
        """Draw the crest lines, the slide's outline and the sections."""
        grid, inputs = self.grid, self.model.inputs
        lines = [
            shapely.get_coordinates(part)
            for crest in inputs.crest_lines
            for part in shapely.get_parts(crest.geometry)
        ]
        axes.add_collection(
            LineCollection(lines, colors=[tuple(CREST_COLOUR / 255)], linewidths=1.2), autolim=False
        )
        for slide in self.model.problem.slides:
            thickness = slide.thickness[::-1][self._window]
            if min(thickness.shape) > 1 and not thickness.all():
                axes.contour(
                    grid.x, grid.y, thickness, [TRACK_THICKNESS_FRACTION * thickness.max()],
                    colors="k", linewidths=0.8, linestyles="dotted",
                )  # fmt: skip
        named_points = []
        for section in inputs.settings.section:
            x, y = np.transpose(section.line)
            axes.plot(grid.wrap_longitude(x), y, "k--", linewidth=0.8)
            named_points.append((section.name, x[0], y[0]))
        return named_points
