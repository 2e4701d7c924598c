"""A monitored port's flood map: caching its terrain in the store, and storing each forecast."""

import hashlib
import json
import logging
from contextlib import suppress
from dataclasses import dataclass
from glob import escape
from pathlib import Path

import numpy as np

from crestline import __version__
from crestline.core.errors import InputError
from crestline.core.stored_keys import get_stored_values
from crestline.io.geospatial_files import SHAPEFILE_SUFFIXES
from crestline.io.model_archive import pack_archive, unpack_archive
from crestline.io.terrain.context import ReadContext
from crestline.port.compute.alerts.scoring import ScoredPeriod
from crestline.port.compute.flooding.depths import compute_peak_maps, forecast_assets
from crestline.port.compute.flooding.levels import build_level_outlooks
from crestline.port.compute.flooding.terrain import FloodTerrain
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.monitor.database import flood_map_queries, port_queries
from crestline.port.monitor.database.store import MonitorStore
from crestline.port.monitor.monitored_ports import MonitoredPort
from crestline.port.report.flood_images import encode_png, render_depth, render_terrain

log = logging.getLogger("crestline.monitor")
_CACHE_FORMAT, _CACHE_VERSION = "Crestline flood terrain", 1
"""The version is part of the signature, so a cache of another version is rebuilt, never read."""
_SIDECAR_SUFFIXES = (
    ".prj",
    ".tfw",
    ".tifw",
    ".wld",
    ".xml",
    ".msk",
    ".gpkg-wal",
    *SHAPEFILE_SUFFIXES,
)


@dataclass(frozen=True)
class LiveFloodMap:
    """A port's reduced terrain.

    Attributes
    ----------
    terrain : FloodTerrain | None
        None if its files are unreadable.
    signature : str
        Digest of the settings, followed by that of the files.
    problem : str | None
        Why `terrain` is None.
    """

    terrain: FloodTerrain | None
    signature: str
    problem: str | None = None

    @classmethod
    def load_terrain(cls, store: MonitorStore, port: MonitoredPort) -> LiveFloodMap:
        """Load a port's terrain from the store, or from its files if those have changed.

        Parameters
        ----------
        store : MonitorStore
            Open database.
        port : MonitoredPort
            Port whose settings have a `flood_map`.

        Returns
        -------
        LiveFloodMap
            The flood map, not yet registered. If files become unreadable under settings that have
            worked, it has a `problem` instead of a terrain, so that the alerts continue.

        Raises
        ------
        InputError
            If new settings give a terrain that is invalid or does not match the port.
        """
        settings_digest = _compute_settings_digest(port)
        try:
            return cls._read_terrain(store, port, settings_digest)
        except InputError as error:
            if not flood_map_queries.has_signature_prefix(store, settings_digest):
                raise
            log.warning("%s has no flood map: %s", port.name, error)
            cause = str(error).partition("\n")[0].removesuffix(".")
            return cls(None, settings_digest, f"the terrain or the assets cannot be read: {cause}")

    @classmethod
    def _read_terrain(
        cls, store: MonitorStore, port: MonitoredPort, settings_digest: str
    ) -> LiveFloodMap:
        """Read the cached terrain, or else the files."""
        context = ReadContext(port.path.name, port.path.parent)
        signature = settings_digest + _compute_file_digest(port, context)
        if cached := flood_map_queries.find_cached_terrain(store, signature):
            with suppress(InputError):  # an unreadable cache must not stop the alerts
                terrain = unpack_archive(
                    cached, "cache", FloodTerrain, kind=_CACHE_FORMAT, version=_CACHE_VERSION
                )
                return cls(terrain, signature)
        from crestline.port.readers.flood_terrain import read_flood_terrain

        return cls(read_flood_terrain(port.model, port.settings, context), signature)

    def register_terrain(self, store: MonitorStore, port_id: int) -> None:
        """Store the terrain if it is new, and then mark the port's forecast for recomputation.

        Parameters
        ----------
        store : MonitorStore
            Open database, in a transaction.
        port_id : int
            Row id of the port.
        """
        terrain, stored = self.terrain, flood_map_queries.find_flood_map(store, port_id)
        if terrain is None:
            flood_map_queries.set_problem(store, port_id, self.problem)
            return
        if stored and stored.signature == self.signature:
            if json.loads(stored.about).get("problem"):
                flood_map_queries.set_problem(store, port_id, None)
                port_queries.invalidate_last_score(store, port_id)
            return
        about = {
            "extent_m": terrain.extent,
            "method": "flood model" if terrain.is_trained else "connected bathtub",
            "simulated": terrain.is_simulated,
            "notes": terrain.notes,
            "positions": {asset.name: asset.position for asset in terrain.assets},
        }
        flood_map_queries.delete_flood_map(store, port_id)
        flood_map_queries.add_terrain(
            store,
            port_id,
            self.signature,
            json.dumps(about),
            encode_png(render_terrain(terrain)),
            pack_archive(terrain, kind=_CACHE_FORMAT, version=_CACHE_VERSION),
        )
        port_queries.invalidate_last_score(store, port_id)

    def save_forecast(
        self,
        store: MonitorStore,
        port: MonitoredPort,
        conditions: PortConditions,
        scores: ScoredPeriod,
    ) -> None:
        """Store the maps and assets of the last fresh forecast of `scores`, if there is one.

        Parameters
        ----------
        store : MonitorStore
            Open database, in a transaction.
        port : MonitoredPort
            Registered port.
        conditions : PortConditions
            Records that were scored.
        scores : ScoredPeriod
            The port's newest forecasts.
        """
        if self.terrain is None or not len(scores.rows):
            return
        last = np.array([len(scores.rows) - 1])
        (levels,) = build_level_outlooks(port.model, conditions, scores, last)
        maps = compute_peak_maps(self.terrain, levels)
        forecast = {
            "time": levels.issue_time,
            "level_m": round(float(levels.expected[levels.coming].max()), 3),
            "upper_level_m": round(float(levels.upper[levels.coming].max()), 3),
            "in_domain": maps.is_in_domain,
            "assets": list(map(get_stored_values, forecast_assets(self.terrain, levels))),
        }
        images = [encode_png(render_depth(depth)) for depth in (maps.expected, maps.upper)]
        flood_map_queries.set_forecast(store, port.id, self.signature, json.dumps(forecast), images)


def _compute_settings_digest(port: MonitoredPort) -> str:
    """Digest the model and the settings that the reduced terrain depends on."""
    settings = port.settings
    assert settings.flood_map is not None
    table = settings.flood_map.model_dump_json()
    return _compute_digest([port.digest, settings.latitude, settings.gauge.datum, table])


def _compute_file_digest(port: MonitoredPort, context: ReadContext) -> str:
    """Digest the versions of Crestline and of the flood map's files, without opening those."""
    table = port.settings.flood_map
    assert table is not None
    sources = [table.model or table.file]
    sources += [part.file for part in (table.bathymetry, table.asset_file) if part]
    paths = [context.directory / str(name) for name in context.expand_files(sources, "flood_map")]
    versions = [(str(path), _list_file_versions(path)) for path in paths]
    return _compute_digest([__version__, _CACHE_VERSION, versions])


def _compute_digest(values: list[object]) -> str:
    """Compute a digest of 32 hexadecimal digits from JSON-serialisable `values`."""
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:32]


def _list_file_versions(path: Path) -> list[tuple[str, int, int]]:
    """List the name, size and modification time of a file and of its sidecars, such as a .prj."""
    return [
        (file.name, file.stat().st_size, file.stat().st_mtime_ns)
        for file in sorted({path, *path.parent.glob(f"{escape(path.stem)}.*")})
        if file.is_file() and (file == path or file.suffix.lower() in _SIDECAR_SUFFIXES)
    ]
