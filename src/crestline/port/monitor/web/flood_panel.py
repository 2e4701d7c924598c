"""What the page's flood map shows, beyond the port's status."""

import base64
import json
from dataclasses import dataclass
from urllib.parse import urlencode

from crestline.port.monitor.database import flood_map_queries
from crestline.port.monitor.database.store import MonitorStore
from crestline.port.monitor.status import PortStatus
from crestline.port.report.flood_legend import LEGEND_COLOURS

_MAP_WIDTH = 400


@dataclass(frozen=True)
class FloodPanel:
    """The layers and markers of the expected and the upper-bound map.

    Attributes
    ----------
    size : tuple[float, float]
        Width and height in SVG units.
    width_m : float
        Width on the ground [m].
    terrain_url : str
        Background, which the browser caches.
    depth_urls : list[str]
        Data URLs of both depth layers. They are inline, so no failed request leaves a dry map.
    markers : dict[str, tuple[int, float, float]]
        Number, x and y of each asset on the map, by name.
    legend : dict[str, str]
        Colour by label.
    """

    size: tuple[float, float]
    width_m: float
    terrain_url: str
    depth_urls: list[str]
    markers: dict[str, tuple[int, float, float]]
    legend: dict[str, str]


def read_flood_panel(
    store: MonitorStore, port_id: int, status: PortStatus, *, is_snapshot: bool
) -> FloodPanel | None:
    """Read a port's maps.

    Parameters
    ----------
    store : MonitorStore
        Open database, in the transaction that read `status`.
    port_id : int
        Row id of the port.
    status : PortStatus
        Result of `compute_status`.
    is_snapshot : bool
        Whether the page has no server, so that the background must be inline too.

    Returns
    -------
    FloodPanel | None
        None unless the port has a current flood map.
    """
    row = flood_map_queries.find_flood_map(store, port_id)
    if row is None or not status["flood_map"]["available"]:
        return None
    about = json.loads(row.about)
    width_m, height_m = about["extent_m"]
    height = round(_MAP_WIDTH * height_m / width_m, 1)
    terrain_url = f"terrain.png?{urlencode({'port': status['port'], 'version': row.signature})}"
    if is_snapshot:
        terrain_url = _encode_data_url(flood_map_queries.get_terrain_image(store, port_id) or b"")
    markers = {
        name: (number, round(position[0] * _MAP_WIDTH, 1), round(position[1] * height, 1))
        for number, (name, position) in enumerate(about["positions"].items(), start=1)
        if position
    }
    depth_urls = list(map(_encode_data_url, flood_map_queries.get_depth_images(store, port_id)))
    return FloodPanel(
        (_MAP_WIDTH, height), width_m, terrain_url, depth_urls, markers, LEGEND_COLOURS
    )


def _encode_data_url(png: bytes) -> str:
    """Encode a PNG file as a data URL."""
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
