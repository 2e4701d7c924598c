"""Maps on a surrogate's site."""

from collections.abc import Sequence

from crestline.flood_surrogate.model import FloodSurrogate
from crestline.inundation.report.terrain_view import NamedPoint, TerrainView

SIMULATOR_CAVEAT = (
    "Errors and intervals are measured against the simulator, not against observed floods: they"
    " leave out the errors of the terrain, the physics and any rain forecast."
)


class SiteView(TerrainView):
    """The terrain, sea and gauges of a surrogate.

    Parameters
    ----------
    model : FloodSurrogate
    extra_points : sequence of (name, x, y)
        Points to mark besides the gauges.
    """

    def __init__(self, model: FloodSurrogate, extra_points: Sequence[NamedPoint] = ()) -> None:
        site = model.site
        gauges = [(gauge.name, gauge.x, gauge.y) for gauge in site.gauges]
        super().__init__(site.grid, site.bed, model.is_sea, [*gauges, *extra_points])
