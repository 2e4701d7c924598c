"""`crestline port`: the commands that call a service (here on loopback) or run continuously."""

import shutil
import time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import harbours
from benchmarks.rows import MAX_RUN_COUNT, BenchmarkTask, register_benchmark
from crestline.core.timestamps import DAY, format_iso_time
from crestline.demos.simulation.harbour import START
from tests.support.loopback import HARBOUR, LoopbackServer

PAGE = "\nwith {} as address:\n    httpx.get(address, trust_env=False).raise_for_status()"


@cache
def build_store(days):
    """Build the store of one port whose monitor ran for `days` days, until yesterday."""
    with TemporaryDirectory() as scratch:
        begin = max(int(time.time()) - (days + 1) * DAY, START + 33 * DAY)
        harness = harbours.DirectFeedMonitor(harbours.train_model(), Path(scratch), begin)
        with harness.monitor:
            while (remaining_s := int(time.time()) - DAY - harness.now) > DAY:
                harness.advance_clock(min(remaining_s, 30 * DAY))
        return Path(scratch, "store.db").read_bytes()


@register_benchmark("port init", 50, 500, unit="stations")
def prepare_init(count, directory):
    stations = [
        {
            "label": f"Port {n:03}",
            "lat": 54.5,
            "measures": {"@id": HARBOUR.replace("710", f"7{n:03}"), "parameter": "level"},
        }
        for n in range(count)
    ]

    def handle_request(path, query):
        return 200, {"items": stations[int(query.get("_offset", [0])[0]) :]}

    with LoopbackServer(handle_request) as server:
        yield BenchmarkTask(
            f"port init 'Port 007' --flood-level 5.8 --url {server.url} --out {{out}}.toml",
            "from crestline.port import init_port\n"
            f"init_port('Port 007', flood_level=5.8, url={server.url!r}, out='{{out}}.toml')",
        )


@register_benchmark("port fetch", 2, 20, unit="days")
def prepare_fetch(days, directory):
    """Requests are rate-limited to ten per second."""
    now = int(time.time())
    start = format_iso_time(now - days * DAY)[:10]
    with LoopbackServer(harbours.create_agency(now)) as server:
        for number in range(MAX_RUN_COUNT):  # a repeat in one directory would have nothing to fetch
            harbours.write_settings(directory, f"out-{number}", server.url)
        yield BenchmarkTask(
            f"port fetch {{out}}/port.toml --from {start}",
            "from crestline.port import fetch_port\nfetch_port('{out}/port.toml',"
            f" start={start!r})",
        )


@register_benchmark("port monitor --once", 1, 10, unit="ports")
def prepare_monitor(count, directory):
    """Time the first cycle, which ingests four weeks of two feeds for each port."""
    harbours.write_model(directory)
    with LoopbackServer(harbours.create_agency(int(time.time()))) as server:
        for number in range(count):
            harbours.write_settings(directory, f"p{number}", server.url)
        pairs = [("model.crest", f"p{number}/port.toml") for number in range(count)]
        yield BenchmarkTask(
            f"port monitor {' '.join(map(' '.join, pairs))} --store {{out}}.db --once",
            "from crestline.port import Monitor\n"
            f"with Monitor({pairs}, '{{out}}.db') as monitor:\n    monitor.once()",
        )


@register_benchmark("port status", 30, 5 * 365, unit="days")
def prepare_status(days, directory):
    (directory / "store.db").write_bytes(build_store(days))
    yield BenchmarkTask(
        "port status --store store.db",
        "from crestline.port import port_status\nport_status('store.db')",
    )


@register_benchmark("port retire", 30, 5 * 365, unit="days")
def prepare_retire(days, directory):
    (directory / "store.db").write_bytes(build_store(days))
    for number in range(MAX_RUN_COUNT):
        shutil.copy(directory / "store.db", directory / f"out-{number}.db")
    yield BenchmarkTask(
        "port retire Harbour --store {out}.db",
        "from crestline.port import retire_port\nretire_port('{out}.db', 'Harbour')",
    )


@register_benchmark("port serve", 30, 5 * 365, unit="days")
def prepare_serve(days, directory):
    (directory / "store.db").write_bytes(build_store(days))
    yield BenchmarkTask(
        "port serve --store store.db --port 0",
        "import httpx; from crestline.port import serving"
        + PAGE.format("serving('store.db', port=0)"),
        serves=True,
    )


@register_benchmark("port play", 60, 10 * 365, unit="days")
def prepare_play(days, directory):
    harbours.write_port_files(directory, days)
    harbours.write_model(directory)
    start = format_iso_time(START + (days - 5) * DAY)[:10]
    played = f"playback('model.crest', 'port.toml', start={start!r}) as played"
    yield BenchmarkTask(
        f"port play model.crest port.toml --from {start} --port 0",
        "import httpx; from crestline.port import playback, serving"
        + PAGE.format(f"{played}, serving(played.store, port=0, clock=played.clock)"),
        serves=True,
    )
