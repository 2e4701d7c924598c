"""Fuzz tests: any corrupt input gives either a result or an InputError."""

import io
import json
import shutil
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest

from crestline.core.errors import InputError
from crestline.demos.data import read_demo_files
from crestline.flood_surrogate.model import load_surrogate
from crestline.flood_surrogate.prediction import predict_flood
from crestline.flume.simulation.readers.sweep_file import parse_sweep
from crestline.flume.simulation.writers import sweep_store
from crestline.flume.simulation.writers.sweep_table import encode_sweep_tables
from crestline.io.tables.reader import parse_table
from crestline.io.timestamps import parse_timestamps
from crestline.io.toml import read_toml
from crestline.port import RetryPolicy, load_port_model, replay_port
from crestline.port.feeds.registry import ServiceRegistry
from crestline.port.readers.gauges import read_gauge
from crestline.port.readers.official_warnings import read_warnings
from crestline.port.readers.port_file import read_port_records, read_port_settings
from crestline.port.readers.weather import read_weather
from crestline.port.settings import (
    FeedSettings,
    TideGaugeSettings,
    WarningsFileSettings,
    WeatherFileSettings,
)
from crestline.predictor.expressions import parse_expression
from crestline.predictor.table_model import load_model
from crestline.screen import run_screen
from crestline.units import compute_froude_scale, convert_units
from tests.support.fuzzing import (
    assert_no_unexpected_errors,
    build_zip,
    mutate_bytes,
    mutate_json,
    mutate_model,
    mutate_text,
    read_zip_members,
)
from tests.support.gauge_samples import GAUGE_FILE_SAMPLES, ISO, MEASURE, format_rows
from tests.support.table_samples import CSV_VARIANTS, EXPECTED_FRAME

SNAPSHOTS = Path(__file__).parents[1] / "snapshots"


def test_parse_table_handles_mutated_csv():
    def mutate_input(_, rng):
        return mutate_text(rng.choice(list(CSV_VARIANTS.values())), rng)

    def read_input(text):
        parse_table(text.encode(), "table.csv", None, None, ["depth"]).to_frame()

    assert_no_unexpected_errors(read_input, CSV_VARIANTS["clean"], mutate_input, 300)


@pytest.mark.parametrize("engine", ["openpyxl", "odf"])
def test_parse_table_handles_mutated_workbook(engine):
    def mutate_input(data, rng):
        if rng.random() < 0.3:
            return mutate_bytes(data, rng)
        parts = read_zip_members(data)
        name = rng.choice([n for n in parts if any(w in n for w in ("sheet", "book", "content"))])
        text = parts[name].decode()
        cut = rng.randrange(len(text))
        return build_zip(parts | {name: text[:cut] + mutate_text(text[cut:], rng)})

    EXPECTED_FRAME.to_excel(book := io.BytesIO(), engine=engine, index=False)
    assert_no_unexpected_errors(
        lambda data: parse_table(data, "book", None, None), book.getvalue(), mutate_input, 60
    )


def test_parse_timestamps_handles_mutated_text():
    samples = ["2021-03-28T01:30:00+01:00", "13/03/2021 1:30 pm", "28 Mar 21 01:30", "202103280130"]
    samples += ["1616895000", "44283.0625", "31.10.2021 01:30:00,5 BST"]

    def read_input(cells):
        result = parse_timestamps(cells, zone="Europe/London", day_first=None, locate_row=str)
        assert len(result.seconds) == len(cells)

    def mutate_input(_, rng):
        sample = rng.choice(samples)
        mutated = [mutate_text(sample, rng) for _ in range(rng.randint(1, 2))]
        return mutated + [sample] * rng.randint(0, 2)

    assert_no_unexpected_errors(read_input, samples[:1], mutate_input, 300)


def test_convert_units_handles_mutated_unit():
    def read_input(unit):
        compute_froude_scale(unit, "m")
        convert_units(np.ones(1), unit, "m")

    def mutate_input(_, rng):
        return mutate_text(rng.choice(["m", "m3/s/m", "kg m-3", "°C", "(m/s)^2", "dB"]), rng)

    assert_no_unexpected_errors(read_input, "cm", mutate_input, 300)


def test_parse_expression_handles_mutated_text():
    samples = [
        'part(t, "-", 1) in ("a", "b")',
        "max(a, 2)^2 / sqrt(`a`) >= 1e3 or not a",
        "left(t, 2)",
    ]
    columns = {"a": np.array([1.0, np.nan]), "t": np.array(["a-b", None], object)}

    def read_input(text):
        result = parse_expression(text)
        values = {name: columns.get(name, columns["a"]) for name in result.names}
        assert result.evaluate(values, 2).shape == (2,)

    assert_no_unexpected_errors(
        read_input, "a", lambda _, rng: mutate_text(rng.choice(samples), rng), 500
    )


def test_read_gauge_handles_mutated_file(write_file, tmp_path):
    def read_input(sample):
        path = write_file(sample[0])
        assert np.isfinite(
            read_gauge(TideGaugeSettings(files=path.name, **sample[1]), tmp_path, "A", []).values
        ).all()

    def mutate_input(_, rng):
        text, settings = rng.choice(list(GAUGE_FILE_SAMPLES.values()))
        return mutate_text(text, rng), settings

    assert_no_unexpected_errors(read_input, GAUGE_FILE_SAMPLES["plain"], mutate_input, 200)


def test_read_weather_handles_mutated_file(write_file, tmp_path):
    def read_input(text):
        read_weather(WeatherFileSettings(files=write_file(text).name), tmp_path, [])

    sample = "time,Wind Speed (kn),Wind Dir (deg),Baro (mb)\n" + format_rows(ISO + ",10,270,990")
    assert_no_unexpected_errors(read_input, sample, mutate_text, 40)


@pytest.mark.parametrize(
    "sample",
    [
        "DATE,CODE,AREA NAME,TYPE\n" + format_rows("{t:%d/%m/%Y %R},1A,Coast,Flood Alert"),
        format_rows(ISO),
    ],
    ids=["agency", "plain"],
)
def test_read_warnings_handles_mutated_file(write_file, tmp_path, sample):
    assert_no_unexpected_errors(
        lambda text: read_warnings(WarningsFileSettings(file=write_file(text).name), tmp_path, []),
        sample,
        mutate_text,
        40,
    )


def test_read_port_settings_handles_mutated_toml(write_file):
    def read_input(text):
        read_port_records(read_port_settings(path := write_file(text, "port.toml")), path.parent)

    write_file(GAUGE_FILE_SAMPLES["plain"][0], "a.csv")
    sample = (
        'name = "A"\nlatitude = 54.5\nflood_level = "610 cm"\n[gauge]\nfiles = ["a*.csv"]\n'
        'timezone = "Europe/London"\nunit = "m"\ntime_column = ["time"]\ndatum = "CD"\n'
        '[alerts]\nwebhooks = ["http://127.0.0.1/a"]\n'
    )
    assert_no_unexpected_errors(read_input, sample, mutate_text, 150)


def test_parse_sweep_handles_mutated_toml(write_file):
    def read_input(text):
        parse_sweep(read_toml(path := write_file(text, "sweep.toml")), path.name, path.parent)

    assert_no_unexpected_errors(
        read_input, (SNAPSHOTS / "sweep_v1" / "sweep.toml").read_text("utf-8"), mutate_text, 100
    )


def test_run_screen_handles_mutated_scenario(write_file):
    def read_input(sample):
        result = run_screen(write_file(*sample), samples=100)
        assert 0 <= result.overtopping_probability <= 1 and np.isfinite(result.nominal["margin_m"])

    def mutate_input(_, rng):
        text, name = rng.choice(samples)
        return mutate_text(text, rng), name

    table = "name,volume_low,volume_high,density [t/m3],thickness,width,angle,velocity,depth,"
    table += "distance [km],slope,freeboard\n" + "a,3e4,7e4,1.7,10,80,45,20,40,0.6,30,12\n" * 2
    samples = [
        (table, "slopes.csv"),
        (read_demo_files("reservoir.toml")["reservoir.toml"], "site.toml"),
    ]
    assert_no_unexpected_errors(read_input, samples[0], mutate_input, 60)


def test_sweep_store_handles_mutated_record(tmp_path):
    directory = shutil.copytree(SNAPSHOTS / "sweep_v1", tmp_path / "sweep")
    case = parse_sweep(read_toml(directory / "sweep.toml"), "sweep.toml", directory)[0]
    path = min((directory / "cases").glob("*.json"))

    def read_input(record):
        path.write_text(json.dumps(record), "utf-8")
        if (result := sweep_store.open_sweep_store(directory).load_result(path.stem)) is None:
            raise InputError("It is simulated again.")
        table = pd.read_csv(io.BytesIO(encode_sweep_tables([(case, result)])["table.csv"]))
        assert len(table) == (0 if result.failure else 1)
        assert isinstance(result.crestline_version, str)
        assert isinstance(result.values.get("solver_cpu_s", 0.0), float)
        assert result.failure or isinstance(result.values["runup_m"], float | int | None)

    assert_no_unexpected_errors(read_input, json.loads(path.read_bytes()), mutate_json, 200)


def test_load_model_handles_mutated_archive(tmp_path):
    cases = pd.read_csv(SNAPSHOTS / "study_v1.csv", comment="#").loc[:1, :"prediction"]

    def read_input(data):
        (tmp_path / "model.crest").write_bytes(data)
        model = load_model(tmp_path / "model.crest")
        assert len(model.predict(cases)) == len(model.explain(cases)) == len(cases)

    assert_no_unexpected_errors(
        read_input, (SNAPSHOTS / "study_v1.crest").read_bytes(), mutate_model, 25
    )


def test_load_port_model_handles_mutated_archive(tmp_path):
    def read_input(data):
        (tmp_path / "model.crest").write_bytes(data)
        model = load_port_model(tmp_path / "model.crest")
        assert len(replay_port(model, SNAPSHOTS / "port_v1.toml").scores)

    assert_no_unexpected_errors(
        read_input, (SNAPSHOTS / "port_v1.crest").read_bytes(), mutate_model, 25
    )


@pytest.mark.parametrize("kind", ["rainfall", "coastal"])
def test_load_surrogate_handles_mutated_archive(kind, tmp_path):
    sample = SNAPSHOTS / f"flood_surrogate_v1_{kind}.crest"
    inputs = dict(np.load(sample.with_suffix(".npz")))

    def read_input(data):
        (tmp_path / "model.crest").write_bytes(data)
        model = load_surrogate(tmp_path / "model.crest")
        forecast = predict_flood(model, inputs["readings"], inputs["past"], horizon_hours=3)
        assert np.isfinite(forecast.compute_interval()[1][:, np.isfinite(model.site.bed)]).all()

    assert_no_unexpected_errors(read_input, sample.read_bytes(), mutate_model, 15)


EA = MEASURE.rpartition("/")[2]
TIME = "2021-07-13T00:00:00Z"
RESPONSES = {
    "ea readings": (
        {"meta": {"limit": 9}, "items": [{"dateTime": TIME, "measure": MEASURE, "value": 1.5}]},
        lambda service: service.fetch_recent(FeedSettings(kind="ea", measure=EA), None, 0),
    ),
    "ea stations": (
        {"items": [{"label": "A", "lat": 5, "measures": [{"@id": EA, "parameter": "level"}]}]},
        lambda service: [item.name.casefold() for item in service.list_stations()],
    ),
    "ea warnings": (
        {"items": [{"timeSeverityChanged": TIME, "floodAreaID": "A", "severityLevel": 2}]},
        lambda service: sorted({("", "", "", ""), *service.fetch_warnings({"A"})}),
    ),
    "noaa levels": (
        {"data": [{"t": "2021-07-13 00:00", "v": "1.5", "f": "0,0,0,0", "q": "p"}]},
        lambda service: service.fetch_recent(FeedSettings(kind="noaa", station="1"), None, 10**9),
    ),
    "noaa stations": (
        {"stations": [{"name": "A", "state": "WA", "lat": 47.6, "id": "1"}]},
        lambda service: [item.name.casefold() for item in service.list_stations()],
    ),
    "noaa flood level": (
        {"nws_minor": 21.4, "units": "feet", "datums": [{"name": "MLLW", "value": 7.94}]},
        lambda service: service.fetch_flood_level(FeedSettings(kind="noaa", station="1")),
    ),
    "bodc levels": (
        {"table": {"columnNames": ["time", "ASLVBG02", "FASLVBG02"], "rows": [[TIME, 1.5, "T"]]}},
        lambda service: service.fetch_period(
            FeedSettings(kind="bodc", station="a_b"), 0, 2 * 10**9, 0
        ),
    ),
    "bodc stations": (
        {
            "table": {
                "columnNames": ["datasetID", "title", "minLatitude"],
                "rows": [["A_1", "A", 5]],
            }
        },
        lambda service: [*service.list_stations(), service._resolve_dataset("A")],
    ),
}


@pytest.mark.parametrize("name", RESPONSES)
def test_feed_service_handles_mutated_response(name, monkeypatch):
    """The transport is a mock, so no socket is opened."""
    sample, query_service = RESPONSES[name]
    bodies = []
    transport = httpx.MockTransport(lambda _: httpx.Response(200, content=bodies[-1]))
    client = httpx.Client(transport=transport)
    monkeypatch.setattr(httpx, "Client", lambda **_: client)

    def read_input(response):
        bodies.append(json.dumps(response).encode())
        services = ServiceRegistry(RetryPolicy(max_attempts=1, request_interval_factor=0))
        query_service(services.get_service(name.split()[0], "http://127.0.0.1:9"))

    assert_no_unexpected_errors(read_input, sample, mutate_json, 60)
