"""The monitor's loop: ingest readings, update forecasts and notify the receivers."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Self

from crestline.core.arrays import split_range
from crestline.core.errors import InputError
from crestline.core.parallel import limit_blas_threads
from crestline.core.text import format_list
from crestline.core.timestamps import MINUTE
from crestline.io.files import PathLike
from crestline.port.compute.observations.records import TimeSeries
from crestline.port.compute.port_model import PortModel
from crestline.port.feeds.http_client import RetryPolicy
from crestline.port.feeds.registry import ServiceRegistry
from crestline.port.monitor.acknowledgements import track_escalation
from crestline.port.monitor.database import port_queries, reading_queries
from crestline.port.monitor.database.store import DatabaseError, MonitorStore, StoreError
from crestline.port.monitor.ingestion import POLL_OVERLAP, ReadingIngester, store_new_readings
from crestline.port.monitor.monitored_ports import MonitoredPort, load_monitored_port, register_port
from crestline.port.monitor.notifications.notices import (
    build_info_notice,
    format_headline,
    issue_due_notices,
    issue_notice,
)
from crestline.port.monitor.notifications.outbox import POLL_INTERVAL_S, Outbox
from crestline.port.monitor.notifications.receivers import (
    DeliveryError,
    build_receivers,
    notify_store_failure,
    require_password,
    send_request,
)
from crestline.port.monitor.process_locks import find_monitored_ports, hold_monitor_lock
from crestline.port.monitor.scoring import update_forecasts
from crestline.port.monitor.status import compute_status
from crestline.port.settings import FeedSettings

_UPDATE_INTERVAL_S, _LIVENESS_TIMEOUT_S = 10, 3 * MINUTE
_STORE_RETRY_INTERVAL_S = 5
_SINGLE_CYCLE_TIMEOUT_S = 35 * MINUTE
"""Liveness timeout after `Monitor.once`; a 15-minute scheduler may miss one run."""
_POLL_RETRY_POLICY = RetryPolicy(max_attempts=3, initial_backoff=0.5, timeout=10)
log = logging.getLogger("crestline.monitor")


class Monitor:
    """Monitor ports live: ingest readings, forecast and send alerts. Use it in a `with` block.

    Parameters
    ----------
    ports : Iterable[tuple[PathLike | PortModel, PathLike]]
        For each port, its model or model file and the path of its settings file.
    store : PathLike
        Path of the SQLite database; created if missing.
    exercise : bool, optional
        Mark all ports as an exercise, and send no notifications.
    clock : Callable[[], float], optional
        Returns the current time [Unix s].
    retry_policy : RetryPolicy | None, optional
        Retries, timeout and rate limit of feed requests; by default 3 attempts with a timeout of 10
        s.

    Raises
    ------
    InputError
        If a model and its settings disagree, two ports have one name, or the store is unusable.
    """

    def __init__(
        self,
        ports: Iterable[tuple[PathLike | PortModel, PathLike]],
        store: PathLike,
        *,
        exercise: bool = False,
        clock: Callable[[], float] = time.time,
        retry_policy: RetryPolicy | None = None,
    ) -> None:
        self.ports, self._clock = [load_monitored_port(*pair) for pair in ports], clock
        if len({port.name for port in self.ports}) < len(self.ports):
            raise InputError("Two ports have the same `name`; it must be unique within a store.")
        live = [p for p in self.ports if not (exercise or p.is_simulated)]
        for port in live:
            require_password(port.settings.alerts)
        self._receivers_by_name = {
            p.name: build_receivers(p.settings.alerts, p.path.parent) for p in live
        }
        self._heartbeat_urls = {port.settings.alerts.heartbeat for port in live}
        try:
            with ExitStack() as on_error:
                self.store = on_error.enter_context(closing(MonitorStore(store, create=True)))
                for port in self.ports:
                    if port.settings.flood_map:
                        from crestline.port.monitor.flood_maps import LiveFloodMap

                        port.flood_map = LiveFloodMap.load_terrain(self.store, port)
                with self.store.open_transaction():
                    alive_until = self._read_clock() + _LIVENESS_TIMEOUT_S
                    for port in self.ports:
                        register_port(self.store, port, alive_until, exercise=exercise)
                on_error.pop_all()
        except (StoreError, DatabaseError) as error:
            if Path(store).is_file():
                notify_store_failure(
                    Path(store), self._receivers_by_name, error, self._read_clock()
                )
            raise StoreError(str(error)) from None
        if others := port_queries.get_port_ids(self.store).keys() - {p.name for p in self.ports}:
            log.warning(
                "The store also has %s. `port retire` removes a port.", format_list(sorted(others))
            )
        self._receivers = {p.id: self._receivers_by_name.get(p.name, {}) for p in self.ports}
        self._ingesters = {port.id: ReadingIngester(self.store, port) for port in self.ports}
        self._services = ServiceRegistry(retry_policy or _POLL_RETRY_POLICY)
        self._pool = ThreadPoolExecutor(8)
        self._polls: dict[tuple[int, str], Future[TimeSeries]] = {}
        self._store_has_failed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
        self._services.close()
        self.store.close()

    def _read_clock(self) -> int:
        """Return the current time in whole Unix seconds."""
        return int(self._clock())

    def once(self) -> None:
        """Run one cycle, as from a scheduler: poll, read files, forecast and deliver notices.

        Raises
        ------
        InputError
            If the store cannot be written.
        """
        try:
            with self._handle_database_errors():
                self._start_polls()
                wait(self._polls.values())
                self._collect_polls()
                self._ingest_files()
                self.update_ports(_SINGLE_CYCLE_TIMEOUT_S)
                with Outbox(self.store, self._receivers, self._clock) as outbox:
                    outbox.deliver_pending()
                self._send_heartbeats()
        except DatabaseError as error:
            raise InputError(f"Cannot write to the store {self.store.path}: {error}.") from None

    def run(self, every: float = 5 * MINUTE, stop: threading.Event | None = None) -> None:
        """Run until stopped. Files are checked at least every 10 s, and posts at once.

        Parameters
        ----------
        every : float, optional
            Interval between polls of the feeds [s].
        stop : threading.Event | None, optional
            Ends the run when set.
        """
        stop, done = stop or threading.Event(), threading.Event()
        sender = threading.Thread(target=self._run_delivery_loop, args=(done,), daemon=True)
        sender.start()
        try:
            with hold_monitor_lock(self.store.path, [port.id for port in self.ports]):
                self._run_loop(every, stop, sender)
            monitored_ids = find_monitored_ports(self.store.path)
            with suppress(DatabaseError), self.store.open_transaction():
                for port in self.ports:
                    if port.id not in monitored_ids:
                        self._update_port(port, alive_for=0)
        finally:
            done.set()
            sender.join()

    def _run_loop(self, every: float, stop: threading.Event, sender: threading.Thread) -> None:
        """Poll the feeds at intervals of `every` [s], and update the ports, until `stop` is set."""
        next_poll = next_update = 0.0
        started = time.monotonic()
        while not stop.is_set():
            if not sender.is_alive():
                raise RuntimeError("The delivery thread has died, so alerts are not being sent.")
            with suppress(DatabaseError), self._handle_database_errors():
                if time.monotonic() >= next_poll:
                    next_poll = time.monotonic() + every
                    self._start_polls()
                self._collect_polls()
                if time.monotonic() >= next_update:
                    self._ingest_files()
                # Wait up to a minute for the first polls, to avoid a false stale notice.
                is_starting = (
                    bool(self._polls) and not next_update and time.monotonic() < started + MINUTE
                )
                if time.monotonic() >= next_update and not is_starting:
                    next_update = time.monotonic() + min(every, _UPDATE_INTERVAL_S)
                    self.update_ports()
                elif not is_starting:
                    self._update_changed_ports()
            stop.wait(_STORE_RETRY_INTERVAL_S if self._store_has_failed else 0.25)

    def update_ports(self, alive_for: int = _LIVENESS_TIMEOUT_S) -> None:
        """Update every port's forecasts from its stored readings, and queue the notices due.

        Parameters
        ----------
        alive_for : int, optional
            Time until the monitor counts as stopped, unless it updates again [s].
        """
        for batch in split_range(len(self.ports), 20):  # a commit takes longer than a port's update
            with self.store.open_transaction():
                for port in self.ports[batch]:
                    self._update_port(port, alive_for)

    def _update_changed_ports(self) -> None:
        """Update the ports that have unscored readings."""
        changed = port_queries.get_changed_port_ids(self.store)
        for port in self.ports:
            if port.id in changed:
                self._update_port(port, None)

    def _update_port(self, port: MonitoredPort, alive_for: int | None) -> None:
        """Update one port; if `alive_for` [s] is None, only when it has new readings."""
        store, now = self.store, self._read_clock()
        with limit_blas_threads(), store.open_transaction():
            with track_escalation(store, port.id):
                has_changed = update_forecasts(store, port, now)
            if not has_changed and alive_for is None:
                return
            until = now + (_LIVENESS_TIMEOUT_S if alive_for is None else alive_for)
            port_queries.set_alive_until(store, port.id, until)
            notice = issue_due_notices(store, port.id, self._receivers[port.id], now)
        if notice:
            log.info("%s %s. %s", notice["sent"], notice["headline"], notice["text"])

    def _start_polls(self) -> None:
        """Start a background request for each feed that has none in progress."""
        for port in self.ports:
            for source, (_, gauge) in port.gauges.items():
                if gauge and (feed := gauge.feed) and (port.id, source) not in self._polls:
                    now = self._read_clock()
                    latest = reading_queries.get_latest_time(self.store, port.sources[source], now)
                    service = self._services.get_service(feed.kind, feed.url)
                    since = None if latest is None else latest - POLL_OVERLAP
                    self._polls[port.id, source] = self._pool.submit(
                        service.fetch_recent, feed, since, now
                    )

    def _collect_polls(self) -> None:
        """Store the readings of the completed polls, and report their problems."""
        for port in self.ports:
            for source, (_, gauge) in port.gauges.items():
                poll = self._polls.get((port.id, source))
                if gauge and (feed := gauge.feed) and poll and poll.done():
                    del self._polls[port.id, source]
                    try:
                        problem = self._store_response(port.sources[source], feed, poll.result())
                    except InputError as error:
                        problem = str(error)
                    self._ingesters[port.id].report_problem(source, "feed", problem)

    def _store_response(self, source_id: int, feed: FeedSettings, series: TimeSeries) -> str | None:
        """Store a feed's readings and delete those that it has withdrawn; return any problem."""
        with self.store.open_transaction():
            if self._services.get_service(feed.kind, feed.url).withdraws_readings:
                reading_queries.delete_omitted_readings(self.store, source_id, series)
            return store_new_readings(self.store, source_id, series, self._read_clock(), rank=0)

    def _ingest_files(self) -> None:
        """Read the changed input files of every port."""
        for ingester in self._ingesters.values():
            ingester.ingest_files(self._read_clock())

    def _run_delivery_loop(self, done: threading.Event) -> None:
        """Deliver notices and heartbeats, in a thread so that a receiver delays no forecast."""
        with (
            closing(MonitorStore(self.store.path)) as store,
            Outbox(store, self._receivers, self._clock) as outbox,
        ):
            next_heartbeat = 0.0
            while not done.is_set():
                try:
                    is_busy = outbox.advance_deliveries(time.monotonic())
                    is_alive = port_queries.is_any_monitor_alive(store, self._read_clock())
                except DatabaseError:
                    done.wait(_STORE_RETRY_INTERVAL_S)
                    continue
                if is_alive and time.monotonic() >= next_heartbeat:
                    next_heartbeat = time.monotonic() + MINUTE
                    threading.Thread(target=self._send_heartbeats, daemon=True).start()
                if not is_busy:
                    done.wait(POLL_INTERVAL_S)
            with suppress(DatabaseError):
                outbox.deliver_pending()

    def _send_heartbeats(self) -> None:
        """Request each heartbeat URL, and log failures."""
        for url in filter(None, self._heartbeat_urls):
            try:
                send_request("GET", url)
            except DeliveryError as error:
                log.warning("The heartbeat failed: %s", error)

    @contextmanager
    def _handle_database_errors(self) -> Iterator[None]:
        """Notify the receivers of a database failure, bypassing the outbox, and of the recovery."""
        try:
            yield
        except DatabaseError as error:
            if not self._store_has_failed:
                log.error("Cannot write to the store: %s", error)
                notify_store_failure(
                    self.store.path, self._receivers_by_name, error, self._read_clock()
                )
            self._store_has_failed = True
            raise
        if self._store_has_failed:
            self.update_ports()
            self._store_has_failed = False
            self._notify_recovery()

    def _notify_recovery(self) -> None:
        """Remove the failure marker, and queue a recovery notice for each port."""
        Path(f"{self.store.path}-failed").unlink(missing_ok=True)
        with self.store.open_transaction():
            for port in self.ports:
                now = self._read_clock()
                text = f"The state is: {format_headline(compute_status(self.store, port.id, now))}."
                notice = build_info_notice(
                    port.name, "recovery", "The store is writable again", text, now
                )
                issue_notice(self.store, port.id, notice, self._receivers[port.id])
