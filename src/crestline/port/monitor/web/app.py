"""The web application: the status page and the JSON API of a monitor's store."""

import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi import Path as PathPart
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import HTMLResponse, JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from pydantic import AwareDatetime, ConfigDict, Field, model_validator

from crestline import __version__
from crestline.core.errors import InputError
from crestline.io.settings import StrictSettings
from crestline.port.monitor.acknowledgements import acknowledge_episode
from crestline.port.monitor.database import (
    flood_map_queries,
    port_queries,
    reading_queries,
    score_queries,
    source_queries,
)
from crestline.port.monitor.database.store import (
    CLOCK_TOLERANCE,
    GAUGE_SOURCE,
    DatabaseError,
    MonitorStore,
)
from crestline.port.monitor.notifications.cap import format_cap_xml
from crestline.port.monitor.notifications.notices import get_last_notice, parse_iso_time
from crestline.port.monitor.status import (
    STATES_BY_URGENCY,
    PortStatus,
    compute_status,
    list_episodes,
    list_statuses,
)
from crestline.port.monitor.web import view
from crestline.port.monitor.web.access_control import SECURITY_HEADERS, check_request
from crestline.port.monitor.web.forecast_upload import add_forecast_route
from crestline.units.datums import normalise_datum

PortInPath = Annotated[str, PathPart(alias="name")]
PortInQuery = Annotated[str | None, Query(alias="port")]


class _RequestBody(StrictSettings):
    """A request body. Its field names are its JSON keys."""

    model_config = ConfigDict(str_strip_whitespace=True)

    def __init_subclass__(cls, component_name: str) -> None:
        cls.__name__ = cls.__qualname__ = component_name  # OpenAPI names a component by its class


class PostedReading(_RequestBody, component_name="Reading"):
    """One water level [m] with its time."""

    time: AwareDatetime
    level_m: Annotated[float, Field(strict=True)]


class ReadingsRequest(_RequestBody, component_name="Readings"):
    """A batch of readings from one gauge."""

    readings: list[PostedReading]
    gauge: Annotated[str | None, Field(description="An upstream or pooled gauge's name.")] = None
    datum: Annotated[str | None, Field(description="If given, it must be the model's.")] = None


class AcknowledgementRequest(_RequestBody, component_name="Acknowledgement"):
    """An acknowledgement of the `state` and `escalation` shown; by default the current."""

    name: Annotated[str, Field(min_length=1, max_length=100)]
    note: Annotated[str, Field(max_length=2000)] = ""
    state: Literal["watch", "warning"] | None = None
    escalation: Annotated[int, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _validate_shown_state(self) -> Self:
        """Require both fields that identify the shown state, or neither."""
        if (self.state is None) != (self.escalation is None):
            raise ValueError("`state` and `escalation` must be given together")
        return self


def create_app(
    store_path: Path,
    clock: Callable[[], float],
    token: str | None,
    refresh_s: float,
    playback_end: int | None = None,
) -> FastAPI:
    """Create the FastAPI application.

    Parameters
    ----------
    store_path : Path
        Path of the database, which each request opens.
    clock : Callable[[], float]
        Returns the current time [Unix s].
    token : str | None
        Required bearer token or password; None serves only loopback clients.
    refresh_s : float
        Refresh interval of the page [s].
    playback_end : int | None, optional
        Time of the last step, if the store is a playback's [Unix s].

    Returns
    -------
    FastAPI
        The application.
    """
    # FastAPI's documentation pages are disabled, since they load third-party scripts. A route's
    # `name` gives its operation id, which generated clients depend on.
    app = FastAPI(title="Crestline port twin", version=__version__, docs_url=None, redoc_url=None)

    app.add_middleware(GZipMiddleware, compresslevel=4)

    def open_store() -> Iterator[MonitorStore]:
        with closing(MonitorStore(store_path)) as store:
            yield store

    injected = Depends(open_store)

    def get_port_id(store: MonitorStore, name: str) -> int:
        if name not in (port_ids := port_queries.get_port_ids(store)):
            raise HTTPException(404, "The store has no such port.")
        return port_ids[name]

    @app.middleware("http")
    async def enforce_access(
        request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = check_request(request, token) or await call_next(request)
        for name, value in SECURITY_HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.exception_handler(InputError)
    @app.exception_handler(DatabaseError)
    def handle_store_error(request: Request, error: Exception) -> Response:
        return JSONResponse({"state": "stale", "detail": "The store cannot be used."}, 503)

    @app.exception_handler(RequestValidationError)
    def handle_invalid_request(request: Request, error: RequestValidationError) -> Response:
        """Replace FastAPI's default response, which echoes the input and fails on a NaN."""
        problems = [{key: item[key] for key in ("loc", "msg", "type")} for item in error.errors()]
        return JSONResponse({"detail": problems[:20]}, 422)

    @app.get("/", include_in_schema=False)
    def get_page(port: PortInQuery = None, store: MonitorStore = injected) -> Response:
        return HTMLResponse(
            view.render_page(store, port, int(clock()), "page", refresh_s, playback_end)
        )

    @app.get("/panel", include_in_schema=False)
    def get_panel(port: PortInQuery = None, store: MonitorStore = injected) -> Response:
        return HTMLResponse(
            view.render_page(store, port, int(clock()), "panel", refresh_s, playback_end)
        )

    @app.get("/page.js", include_in_schema=False)
    def get_script() -> Response:
        return Response((files(__package__) / "page.js").read_bytes(), media_type="text/javascript")

    @app.get("/terrain.png", include_in_schema=False)
    def get_terrain(port: str, store: MonitorStore = injected) -> Response:
        """Return a flood map's background. The page's URL for it changes with the terrain."""
        if (image := flood_map_queries.get_terrain_image(store, get_port_id(store, port))) is None:
            raise HTTPException(404, "The port has no flood map.")
        headers = {"Cache-Control": "private, max-age=86400"}
        return Response(image, media_type="image/png", headers=headers)

    @app.get("/api/ports", name="ports")
    def get_ports(store: MonitorStore = injected) -> list[PortStatus]:
        """List each port's status, most urgent first."""
        return list_statuses(store, int(clock()))

    @app.get("/api/ports/{name:path}/status", name="status")
    def get_status(name: PortInPath, store: MonitorStore = injected) -> PortStatus:
        return compute_status(store, get_port_id(store, name), int(clock()))

    @app.get("/api/ports/{name:path}/curves", name="curves")
    def get_curves(name: PortInPath, store: MonitorStore = injected) -> dict[str, Any]:
        """Return observed level, tide, forecast and interval as [Unix seconds, metres] pairs."""
        get_port_id(store, name)
        return dict(view.collect_page_data(store, name, int(clock()))["curves"])

    @app.get("/api/ports/{name:path}/episodes", name="history")
    def get_episodes(
        name: PortInPath,
        limit: Annotated[int, Query(alias="most", ge=1, le=5000)] = 50,
        store: MonitorStore = injected,
    ) -> list[PortStatus]:
        """List the alert episodes, newest first."""
        return list_episodes(store, get_port_id(store, name), limit)

    @app.get("/api/ports/{name:path}/cap.xml", name="cap")
    def get_cap_alert(name: PortInPath, store: MonitorStore = injected) -> Response:
        """Return the last notice as CAP 1.2, until it expires."""
        port = get_port_id(store, name)
        notice = get_last_notice(store, port)
        if notice is None or parse_iso_time(notice["expires"]) <= clock():
            raise HTTPException(404, "No notice is in force.")
        sender = json.loads(port_queries.get_port(store, port).about)["sender"]
        return Response(format_cap_xml(notice, sender), media_type="application/cap+xml")

    @app.post("/api/ports/{name:path}/readings", status_code=202, name="post_readings")
    def post_readings(
        name: PortInPath, body: ReadingsRequest, store: MonitorStore = injected
    ) -> dict[str, int]:
        """Store readings for the monitor to process. The request is idempotent."""
        return {"new": _store_readings(store, get_port_id(store, name), body, int(clock()))}

    @app.post("/api/episodes/{episode}/acknowledgements", status_code=201, name="acknowledge")
    def post_acknowledgement(
        episode: Annotated[int, PathPart(alias="episode", ge=0, lt=2**63)],
        body: AcknowledgementRequest,
        store: MonitorStore = injected,
    ) -> dict[str, int]:
        """Acknowledge an episode. The request is idempotent."""
        with store.open_transaction():
            if (row := score_queries.find_episode(store, episode)) is None:
                raise HTTPException(404, "The store has no such episode.")
            try:
                acknowledge_episode(store, row, int(clock()), **body.model_dump())
            except InputError as error:
                raise HTTPException(422, str(error)) from None
        return {"episode": episode}

    add_forecast_route(app, injected, get_port_id, clock)

    @app.get("/health", name="health")
    def get_health(store: MonitorStore = injected) -> Response:
        """Return 200 if every port has fresh data and no failing delivery; otherwise 503."""
        statuses = list_statuses(store, int(clock()))
        failures = {
            item["port"]: reason
            for item in statuses
            if (reason := item["stale_because"] or item["alert_error"])
        }
        is_healthy = bool(statuses) and not failures
        undelivered = {
            item["port"]: {"count": item["alerts_waiting"], "error": item["alert_error"]}
            for item in statuses
            if item["alert_error"]
        }
        body = {"healthy": is_healthy, "ports": failures, "undelivered": undelivered}
        return JSONResponse(body, 200 if is_healthy else 503)

    @app.get("/metrics", name="metrics")
    def get_metrics(store: MonitorStore = injected) -> Response:
        """Return metrics in the Prometheus text format."""
        return Response(
            _format_metrics(list_statuses(store, int(clock()))), media_type=CONTENT_TYPE_LATEST
        )

    return app


def _store_readings(store: MonitorStore, port_id: int, body: ReadingsRequest, now: int) -> int:
    """Validate and store posted readings; return the number of new or changed values."""
    names = (f"pooled {body.gauge}", f"upstream {body.gauge}") if body.gauge else (GAUGE_SOURCE,)
    sources = source_queries.get_sources(store, port_id)
    source = next((sources[name] for name in names if name in sources), None)
    if source is None:
        raise HTTPException(404, "The model has no such gauge. Omit `gauge` for the port's gauge.")
    if body.datum and source.datum and normalise_datum(body.datum) != source.datum:
        raise HTTPException(422, f"`datum` is {body.datum!r}, but the model is on {source.datum}.")
    readings = [(round(item.time.timestamp()), item.level_m) for item in body.readings]
    if any(not 0 < time <= now + CLOCK_TOLERANCE for time, _ in readings):
        raise HTTPException(
            422, "A reading is dated in the future, or before 1970. None is stored."
        )
    return reading_queries.add_readings(store, source.id, readings)


def _format_metrics(ports: list[PortStatus]) -> bytes:
    """Format the ports' statuses as Prometheus metrics."""
    registry = CollectorRegistry()
    state = Gauge(
        "crestline_state", "1 for the port's state.", ["port", "state"], registry=registry
    )
    for port in ports:
        for name in STATES_BY_URGENCY:
            state.labels(port["port"], name).set(port["state"] == name)
    for name, key, description in (
        ("stale", "stale", "1 if the data are stale, even during an active alert."),
        ("monitor_running", "monitor_running", "1 while the monitor is running."),
        ("data_age_seconds", "data_age_s", "Time since the last valid reading."),
        ("probability", "probability", "Probability of an incident within the horizon."),
        ("peak_meters", "peak_m", "Forecast peak level within the horizon."),
        ("alerts_waiting", "alerts_waiting", "Notices not yet delivered."),
    ):
        gauge = Gauge(f"crestline_{name}", description, ["port"], registry=registry)
        for port in ports:
            if port[key] is not None:
                gauge.labels(port["port"]).set(port[key])
    return generate_latest(registry)
