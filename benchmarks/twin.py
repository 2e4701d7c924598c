"""The live twin: latency, many ports, a long store, and memory over a year.

python -m benchmarks.twin [--only latency ports decade year flood-map]
"""

import argparse
import tempfile
import threading
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks import harbours
from benchmarks.harbours import BEGIN, DirectFeedMonitor, train_model, write_settings
from crestline.core.timestamps import DAY, YEAR
from crestline.demos.simulation.harbour import START
from crestline.port import Monitor, serving
from crestline.port.monitor.playback import Playback
from crestline.port.monitor.web.view import render_page
from tests.support.loopback import LoopbackServer


def measure_latency(call, repeats):
    """Time `repeats` calls, and format the median and the 99 % quantile."""
    durations_ms = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        durations_ms.append(1000 * (time.perf_counter() - start))
    return "median {:.1f} ms, 99 % under {:.1f} ms".format(*np.quantile(durations_ms, [0.5, 0.99]))


def time_update(model, directory):
    harness = DirectFeedMonitor(model, directory)
    print(
        "Two readings to a stored score:", measure_latency(lambda: harness.advance_clock(900), 500)
    )


def time_many_ports(model, directory):
    agency = harbours.create_agency(BEGIN)
    with LoopbackServer(agency) as server:
        pairs = [
            (
                replace(model, gauge=replace(model.gauge, tide=replace(model.gauge.tide))),
                write_settings(directory, f"Port {n}", server.url),
            )
            for n in range(200)
        ]
        with Monitor(pairs, directory / "store.db", clock=lambda: agency.now) as monitor:
            for cycle in ("first", "later"):
                wall, cpu = time.perf_counter(), time.process_time()
                monitor.once()
                wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
                print(f"200 ports of two feeds, {cycle} cycle: {wall:.0f} s, {cpu:.1f} CPU s")
                agency.now += 900


def time_long_store(model, directory):
    harness = DirectFeedMonitor(model, directory)
    for _ in range(10 * YEAR // (30 * DAY) + 1):
        harness.advance_clock(30 * DAY)
    path = harness.monitor.store.path
    print(
        f"Ten years: {path.stat().st_size / 2**20:.0f} MB; a score:",
        measure_latency(lambda: harness.advance_clock(900), 100),
    )
    with serving(path, port=0, clock=lambda: harness.now) as address, httpx.Client() as client:
        print("  the page:", measure_latency(lambda: client.get(address).raise_for_status(), 200))


def measure_memory_growth(model, directory):
    harness, sizes = DirectFeedMonitor(model, directory), []
    for _ in range(12):
        for _ in range(YEAR // 12 // 3600):
            harness.advance_clock(3600)
        sizes.append(round(psutil.Process().memory_info().rss / 2**20))
    print("Memory at the end of each month of hourly cycles [MB]:", sizes)


def time_flood_map(model, directory):
    def measure_cpu_time(label, call, repeats=1):
        start = time.process_time()
        results = [call() for _ in range(repeats)]
        print(f"  {label}: {1000 * (time.process_time() - start) / repeats:.0f} CPU ms")
        return results[-1]

    print("A flood map of 6.5 million cells and 200 assets")
    settings, first = harbours.write_flood_map_port(directory, 13), START + 25 * DAY
    create_playback = partial(Playback, model, settings, directory / "s.db", first, first + DAY)
    measure_cpu_time("first start", create_playback)
    session = measure_cpu_time("restart", create_playback)
    session.load_records()
    measure_cpu_time("a forecast step", session.play_steps(1e9, threading.Event()).__next__, 48)
    render = partial(render_page, session.monitor.store, None, session.now, "panel", 5)
    measure_cpu_time("a page refresh", render, 50)


if __name__ == "__main__":
    parts = {
        "latency": time_update,
        "ports": time_many_ports,
        "decade": time_long_store,
        "year": measure_memory_growth,
        "flood-map": time_flood_map,
    }
    parser = argparse.ArgumentParser()
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    model = train_model()
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](model, Path(scratch))
