"""Queries on the `flood_terrains` and `flood_forecasts` tables."""

from typing import NamedTuple

from crestline.port.monitor.database.store import MonitorStore


class FloodMapRow(NamedTuple):
    """The columns of a port's flood map that its status needs; `forecast` is None at first."""

    signature: str
    about: str
    forecast: str | None


def find_flood_map(store: MonitorStore, port_id: int) -> FloodMapRow | None:
    """Find a port's flood map.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.

    Returns
    -------
    FloodMapRow | None
        None if the port has none.
    """
    query = """SELECT signature, about, forecast FROM flood_terrains
        LEFT JOIN flood_forecasts USING (port) WHERE port = ?"""
    return next(iter(store.fetch_records(FloodMapRow, query, port_id)), None)


def find_cached_terrain(store: MonitorStore, signature: str) -> bytes | None:
    """Find a reduced terrain by the signature of its inputs.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    signature : str
        Digest of the settings and files.

    Returns
    -------
    bytes | None
        Its archive, or None.
    """
    query = "SELECT cells FROM flood_terrains WHERE signature = ?"
    cells: bytes | None = store.fetch_value(query, signature)
    return cells


def has_signature_prefix(store: MonitorStore, prefix: str) -> bool:
    """Check whether the signature of any stored terrain starts with a prefix.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    prefix : str
        Digest of the settings.

    Returns
    -------
    bool
        Whether those settings have given a terrain.
    """
    query = "SELECT 1 FROM flood_terrains WHERE instr(signature, ?) = 1"
    return bool(store.fetch_value(query, prefix))


def set_problem(store: MonitorStore, port_id: int, problem: str | None) -> None:
    """Record why a port's stored terrain is not in use.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.
    problem : str | None
        The cause; None if it is in use again.
    """
    query = "UPDATE flood_terrains SET about = json_set(about, '$.problem', ?) WHERE port = ?"
    store.run_query(query, problem, port_id)


def get_terrain_image(store: MonitorStore, port_id: int) -> bytes | None:
    """Return the background of a port's flood map.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.

    Returns
    -------
    bytes | None
        PNG file; None if the port has no flood map.
    """
    query = "SELECT image FROM flood_terrains WHERE port = ?"
    image: bytes | None = store.fetch_value(query, port_id)
    return image


def get_depth_images(store: MonitorStore, port_id: int) -> tuple[bytes, bytes]:
    """Return the depth layers of a port's last flood forecast, which must exist.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.

    Returns
    -------
    tuple[bytes, bytes]
        PNG files of the expected depth and of its upper bound.
    """
    query = "SELECT expected_image, upper_image FROM flood_forecasts WHERE port = ?"
    expected, upper = store.fetch_rows(query, port_id)[0]
    return expected, upper


def delete_flood_map(store: MonitorStore, port_id: int) -> None:
    """Delete a port's terrain and flood forecast, if it has any.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.
    """
    store.run_query("DELETE FROM flood_terrains WHERE port = ?", port_id)


def add_terrain(
    store: MonitorStore, port_id: int, signature: str, about: str, image: bytes, cells: bytes
) -> None:
    """Store the terrain of a port that has none.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.
    signature, about, image, cells
        Columns, which schema.sql describes.
    """
    query = "INSERT INTO flood_terrains VALUES (?, ?, ?, ?, ?)"
    store.run_query(query, port_id, signature, about, image, cells)


def set_forecast(
    store: MonitorStore, port_id: int, signature: str, forecast: str, images: list[bytes]
) -> None:
    """Replace a port's flood forecast, unless another monitor has replaced its terrain.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port_id : int
        Row id of the port.
    signature : str
        Signature of the terrain that was used.
    forecast : str
        Levels and assets, as JSON.
    images : list[bytes]
        PNG files of the expected depth and of its upper bound.
    """
    query = """INSERT OR REPLACE INTO flood_forecasts
        SELECT port, ?, ?, ? FROM flood_terrains WHERE port = ? AND signature = ?"""
    store.run_query(query, forecast, *images, port_id, signature)
