"""Simulated ports: their records, settings, model and store."""

import time
from dataclasses import replace
from functools import cache

import numpy as np
from scipy import ndimage

from crestline.core.timestamps import DAY
from crestline.demos.simulation.harbour import START, simulate_harbour
from crestline.demos.simulation.harbour_terrain import CELL_SIZE, generate_harbour_terrain
from crestline.port import Monitor
from crestline.port.compute.observations.records import LevelSeries, PortRecords
from crestline.port.compute.training import train_port_model
from crestline.port.monitor.ingestion import store_new_readings
from crestline.port.settings import PortSettings
from crestline.port.writers.results import encode_port_model
from tests.support.loopback import HARBOUR, HEADLAND, MockEnvironmentAgency, format_feed_table
from tests.support.quay import add_flood_map
from validation.port import sites

BEGIN = START + 800 * DAY
"""End of the model's training period, as Unix time [s]."""
_SETTINGS_HEADER = 'name = "{}"\nlatitude = 54.5\nflood_level = 5.8\nsynthetic = true\n'


@cache
def simulate_series():
    """Simulate levels by source name, extending past the current date for the monitor."""
    simulated = simulate_harbour(max(13 * 366, int(time.time() - START) // DAY + 2))
    return {
        "gauge": LevelSeries(simulated.times, simulated.harbour.round(3)),
        "upstream Headland": LevelSeries(simulated.times, simulated.headland.round(3)),
    }


@cache
def train_model():
    """Train a model on the simulated readings up to `BEGIN`."""
    values = {"latitude": 54.5, "flood_level": 5.8, "gauge": {}, "upstream": [{"name": "Headland"}]}
    records = PortRecords(
        simulate_series()["gauge"], {"Headland": simulate_series()["upstream Headland"]}
    )
    return train_port_model(
        PortSettings(name="Harbour", **values), records.select_period(None, BEGIN)
    ).model


def write_model(directory):
    (directory / "model.crest").write_bytes(encode_port_model(train_model()))


def create_agency(now, days=30):
    """Create a mock Environment Agency with `days` of readings before `now`, and one day after."""
    windows = (
        series.select_period(now - days * DAY, now + DAY) for series in simulate_series().values()
    )
    measures = zip((HARBOUR, HEADLAND), windows, strict=True)
    return MockEnvironmentAgency(
        {name: (series.times, series.values) for name, series in measures}, now
    )


def write_settings(directory, name, url=None):
    """Write a port's settings in a subdirectory, with feeds at `url` if it is given."""
    gauge, upstream = (
        (format_feed_table("gauge", HARBOUR, url), format_feed_table("upstream", HEADLAND, url))
        if url
        else ("[gauge]\n", "")
    )
    text = f'{_SETTINGS_HEADER.format(name)}{gauge}[[upstream]]\nname = "Headland"\n{upstream}'
    return sites.write_settings(directory / name, text)


def write_port_files(directory, days, seed=1):
    """Write a port.toml, and a CSV of `days` days for each of its two gauges."""
    records = simulate_harbour(days, seed)
    for gauge in ("harbour", "headland"):
        (directory / f"{gauge}.csv").write_text(records.format_gauge_csv(gauge))
    gauges = (
        '[gauge]\nfiles = "harbour.csv"\n[[upstream]]\nname = "Headland"\nfiles = "headland.csv"'
    )
    return sites.write_settings(directory, _SETTINGS_HEADER.format("Harbour") + gauges)


def write_flood_map_port(directory, refinement):
    """Write 30 days of records, 200 assets, and a DEM of 38,400 cells times `refinement`²."""
    settings, rng = write_port_files(directory, 30), np.random.default_rng(0)
    settings.write_text(settings.read_text().replace("[gauge]", '[gauge]\ndatum = "CD"'))
    bed = ndimage.zoom(generate_harbour_terrain(), refinement, order=1)
    bed += rng.normal(0, 0.03, bed.shape)
    points = rng.uniform((0, 260), (960, 640), (200, 2)).tolist()
    assets = {f"Asset {index}": point for index, point in enumerate(points)}
    add_flood_map(settings, bed, assets, {"cell_size": CELL_SIZE / refinement}, sea=[330, 200])
    return settings


def write_sparse_port(directory, repeat_count=1):
    """Write two simulated stations with four incident clusters, like the paper's Liverpool data."""
    records = simulate_harbour(75 * repeat_count, seed=1)
    dock = replace(records, harbour=records.harbour - 3 + 0.1 * records.headland)
    days = [
        75 * n + day for n in range(repeat_count) for day in (10, 11, 12, 13, 25, 40, 41, 55, 56)
    ]
    directory.mkdir(exist_ok=True)
    (directory / "harbour.csv").write_text(records.format_gauge_csv("harbour"))
    (directory / "dock.csv").write_text(dock.format_gauge_csv("harbour"))
    (directory / "warnings.csv").write_text(
        "\n".join(str(records.times[96 * d + 56]) for d in days)
    )
    return sites.write_settings(
        directory,
        'name = "Simulated"\nlatitude = 54\nsynthetic = true\n[gauge]\nfiles = "harbour.csv"\n'
        '[[pooled]]\nname = "Dock"\nfiles = "dock.csv"\n'
        f'[warnings]\nfile = "warnings.csv"\ncovers = [2020-01-01, {2020 + repeat_count}-01-01]\n',
    )


class DirectFeedMonitor:
    """A monitor of one port, whose readings are written directly to its store."""

    def __init__(self, model, directory, begin=BEGIN):
        self.now = begin - 33 * DAY
        pairs = [(model, write_settings(directory, "Harbour"))]
        self.monitor = Monitor(pairs, directory / "store.db", clock=lambda: self.now)
        self.advance_clock(33 * DAY)

    def advance_clock(self, seconds):
        """Store the readings of the next `seconds`, and update the forecast."""
        self.now += seconds
        for source, levels in simulate_series().items():
            new = levels.select_period(self.now - seconds + 1, self.now)
            store_new_readings(
                self.monitor.store, self.monitor.ports[0].sources[source], new, self.now
            )
        self.monitor.update_ports()
