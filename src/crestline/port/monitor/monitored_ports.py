"""A monitored port: its model and settings, checked against each other and against the store."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from crestline.core.errors import InputError
from crestline.io.files import PathLike
from crestline.port.compute.observations.gridded_channel import WEATHER_CHANNELS
from crestline.port.compute.observations.records import (
    FORECAST_SOURCES,
    IssuedForecasts,
    TimeSeries,
)
from crestline.port.compute.observations.stations import GaugeStation
from crestline.port.compute.port_model import PortModel
from crestline.port.monitor.database import flood_map_queries, port_queries, source_queries
from crestline.port.monitor.database.store import GAUGE_SOURCE, MonitorStore
from crestline.port.readers.datums import infer_feed_datum
from crestline.port.readers.port_file import read_port_settings
from crestline.port.settings import ForecastSettings, PortSettings, TideGaugeSettings
from crestline.port.workflow import require_same_target
from crestline.port.writers.results import encode_port_model, load_port_model
from crestline.units.datums import normalise_datum

if TYPE_CHECKING:
    from crestline.port.monitor.flood_maps import LiveFloodMap

WEATHER_SOURCES = {f"weather {name}": name for names in WEATHER_CHANNELS.values() for name in names}
"""Weather channel by source name."""
FORECAST_SOURCE = "forecast"
"""The source under which the problems of forecast files are stored."""


@dataclass
class MonitoredPort:
    """A port's model, settings and database ids.

    Attributes
    ----------
    model : PortModel
        Fitted model.
    settings : PortSettings
        Content of the settings file.
    path : Path
        Absolute path of the settings file.
    digest : str
        SHA-256 of the encoded model.
    gauges : dict[str, tuple[GaugeStation, TideGaugeSettings | None]]
        Fitted station and settings by source name. A gauge without settings still accepts posts.
    id : int
        Row id of the port, set by `register_port`.
    sources : dict[str, int]
        Row id by source name, set by `register_port`.
    predictions : dict[str, TimeSeries | None]
        The user's tide predictions by source name [m].
    forecasts : Mapping[str, IssuedForecasts]
        Recent external forecasts, by a name in `FORECAST_SOURCES`.
    flood_map : LiveFloodMap | None
        Terrain of the flood map, if the settings have one; set by the monitor.
    """

    model: PortModel
    settings: PortSettings
    path: Path
    digest: str
    gauges: dict[str, tuple[GaugeStation, TideGaugeSettings | None]]
    id: int = 0
    sources: dict[str, int] = field(default_factory=dict)
    predictions: dict[str, TimeSeries | None] = field(default_factory=dict)
    forecasts: Mapping[str, IssuedForecasts] = field(default_factory=dict)
    flood_map: LiveFloodMap | None = None

    @property
    def forecast_settings(self) -> ForecastSettings | None:
        """Settings for reading external forecasts, by default those of posts; None if unused."""
        names = self.model.forecaster.used_source_names
        variables = tuple(FORECAST_SOURCES[name] for name in names if name in FORECAST_SOURCES)
        if not variables:
            return None
        return self.settings.forecast or ForecastSettings.model_validate({"variables": variables})

    @property
    def name(self) -> str:
        """The port's name in its settings."""
        return self.settings.name

    @property
    def is_simulated(self) -> bool:
        """Whether the model or the settings are marked as synthetic."""
        return self.model.synthetic or self.settings.synthetic


def index_by_source[Item](
    gauge: Item, upstream: Mapping[str, Item], pooled: Mapping[str, Item]
) -> dict[str, Item]:
    """Index one item per gauge by the gauge's source name in the store.

    Parameters
    ----------
    gauge : Item
        Item of the port's gauge.
    upstream, pooled : Mapping[str, Item]
        Items by gauge name.

    Returns
    -------
    dict[str, Item]
        The items under "gauge", "upstream NAME" and "pooled NAME".
    """
    items_by_role = {"upstream": upstream, "pooled": pooled}
    return {GAUGE_SOURCE: gauge} | {
        f"{role} {name}": item
        for role, items in items_by_role.items()
        for name, item in items.items()
    }


def load_monitored_port(model: PathLike | PortModel, port: PathLike) -> MonitoredPort:
    """Load a port's model and settings, and check that they agree.

    Parameters
    ----------
    model : PathLike | PortModel
        Fitted model, or the path of its file.
    port : PathLike
        Path of the settings file.

    Returns
    -------
    MonitoredPort
        The port, not yet registered in a store.

    Raises
    ------
    InputError
        If the target, a datum or the tide source differs, or a feed is not real-time.
    """
    fitted = model if isinstance(model, PortModel) else load_port_model(model)
    settings = read_port_settings(Path(port))
    require_same_target(fitted, settings)
    stations = index_by_source(
        fitted.gauge, *({s.name: s for s in group} for group in (fitted.upstream, fitted.pooled))
    )
    gauge_settings = index_by_source(
        settings.gauge,
        *({g.name: g for g in group} for group in (settings.upstream, settings.pooled)),
    )
    gauges = {source: (station, gauge_settings.get(source)) for source, station in stations.items()}
    for station, gauge in gauges.values():
        if gauge is not None:
            _check_gauge(station, gauge)
    digest = hashlib.sha256(encode_port_model(fitted)).hexdigest()
    return MonitoredPort(fitted, settings, Path(port).resolve(), digest, gauges)


def _check_gauge(station: GaugeStation, gauge: TideGaugeSettings) -> None:
    """Raise InputError if a gauge's settings cannot supply the fitted `station`."""
    if gauge.feed and gauge.feed.kind == "bodc":
        raise InputError(
            f"BODC has no real-time data, so it cannot be the feed of {station.name}.",
            hint="Move it to the gauge's `history` table, and use an Environment Agency `feed`.",
        )
    stated = normalise_datum(gauge.datum) if gauge.datum else None
    feed_datum = infer_feed_datum(gauge.feed) if gauge.feed else None
    model_datum = station.datum or stated
    for origin, datum in (("its settings say", stated), ("its feed is on", feed_datum)):
        if model_datum and datum and datum != model_datum:
            raise InputError(
                f"The model has {station.name} on {model_datum}, but {origin} {datum}.",
                hint="Choose the measure on the model's datum, or fit the model again.",
            )
    if station.tide.kind == "user's" and gauge.tide is None:
        raise InputError(f"The model requires a [tide] table for {station.name} in the settings.")


def register_port(
    store: MonitorStore, port: MonitoredPort, alive_until: int, *, exercise: bool
) -> None:
    """Add a port to the store, or take over the port of that name with its history.

    Parameters
    ----------
    store : MonitorStore
        Open database.
    port : MonitoredPort
        Port whose `id` and `sources` are set.
    alive_until : int
        Time at which a new port's monitor counts as stopped [Unix s]. An existing port keeps its
        time until a cycle completes, since the start may still fail.
    exercise : bool
        Whether to mark the port as an exercise; a simulated port always is one.

    Raises
    ------
    InputError
        If the store has the port on another datum, or in the other of live and exercise mode.
    """
    model, is_simulated = port.model, port.is_simulated
    about: dict[str, object] = {
        "target": model.target,
        "flood_level_m": model.flood_level,
        "datum": model.gauge.datum,
        "step": model.step,
        "sender": port.settings.alerts.sender,
        "cautions": model.cautions,
        "exercise": exercise or is_simulated,
        "simulated": is_simulated,
    }
    datums = {name: station.datum for name, (station, _) in port.gauges.items()}
    if forecast := port.forecast_settings:
        about["forecast"], datums[FORECAST_SOURCE] = forecast.model_dump(exclude_unset=True), None
    with store.open_transaction():
        existing = port_queries.find_port(store, port.name)
        if existing and json.loads(existing.about)["exercise"] != about["exercise"]:
            raise InputError(f"{store.path} cannot hold {port.name} both live and as an exercise.")
        port.id = port_queries.upsert_port(
            store, port.name, str(port.path), port.digest, json.dumps(about), alive_until
        )
        if existing and existing.model_digest != port.digest:
            source_queries.clear_anchors(store, port.id)
            port_queries.invalidate_last_score(store, port.id)
        if port.flood_map:
            port.flood_map.register_terrain(store, port.id)
        else:
            flood_map_queries.delete_flood_map(store, port.id)
        for name, datum in (datums | dict.fromkeys(WEATHER_SOURCES)).items():
            source = source_queries.upsert_source(store, port.id, name, datum)
            port.sources[name], stored_datum = source.id, source.datum
            if datum and stored_datum != datum:
                raise InputError(
                    f"The store holds {port.name} on {stored_datum}, but the model is on {datum}.",
                    hint="Use a new --store file.",
                )
