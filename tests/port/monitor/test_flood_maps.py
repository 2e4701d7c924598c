"""The flood map in the monitor's status, page and notices."""

import base64
import io
import shutil
from contextlib import closing
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from lxml import etree, html
from PIL import Image

from crestline.cli.main import app
from crestline.core.errors import InputError
from crestline.port import playback, port_status, serving
from crestline.port.monitor.database.store import MonitorStore
from crestline.port.monitor.notifications.notices import parse_iso_time
from crestline.port.monitor.web.view import render_page
from crestline.port.readers import flood_terrain
from tests.support.loopback import HARBOUR
from tests.support.quay import HILL, OUTSIDE, QUAY, QUAY_LEVEL, add_flood_map, build_quay_bed

HOUR = 3600
SNAPSHOTS = Path(__file__).parents[2] / "snapshots"
QUAY_NAME = "<b>Quay & ramp"


@pytest.fixture
def mapped(harness):
    harness.write_settings(f'webhooks = "{harness.receiver.url}"\ncap_folder = "cap"')
    add_flood_map(harness.path, assets={"Hill": HILL, QUAY_NAME: QUAY, "Depot": OUTSIDE})
    harness.agency.now = harness.high_water - 3 * HOUR
    return harness


def run_cycle(harness):
    with harness.create_monitor() as monitor:
        monitor.once()
    return harness.get_status()


def parse_page(store_path, now):
    with closing(MonitorStore(store_path)) as store:
        return html.fromstring(render_page(store, None, now, "page", 5))


def list_flood_masks(page):
    urls = page.xpath("//image/@href[starts-with(., 'data:')]")
    return [np.array(Image.open(io.BytesIO(base64.b64decode(u.split(",")[1])))) > 0 for u in urls]


def test_status_page_and_notices_name_flooded_asset(mapped):
    status = run_cycle(mapped)
    quay, depot, hill = status["flood_map"]["assets"]
    assert [asset["state"] for asset in (quay, depot, hill)] == ["expected", "unknown", "dry"]
    assert quay["depth_m"] == pytest.approx(status["peak_m"] - QUAY_LEVEL, abs=0.006)
    assert quay["upper_depth_m"] == pytest.approx(status["peak_high_m"] - QUAY_LEVEL, abs=0.006)
    readings = mapped.records.gauge.select_period(mapped.agency.now, None)
    observed_start = readings.times[np.argmax(readings.values > QUAY_LEVEL)]
    assert abs(parse_iso_time(quay["start"]) - observed_start) <= HOUR / 2

    page = parse_page(mapped.store, mapped.agency.now)
    assert page.xpath("//*[@id='assets']//bdi/text()") == [QUAY_NAME, "Depot", "Hill"]
    expected_mask = build_quay_bed() == QUAY_LEVEL
    np.testing.assert_array_equal(list_flood_masks(page), [expected_mask, expected_mask])

    (notice,), (cap_path,) = mapped.receiver.notices, (mapped.directory / "cap").iterdir()
    cap = etree.parse(cap_path)
    for text in (notice["text"], cap.findtext(".//{*}description")):
        assert f"{QUAY_NAME}: flooding expected from" in text
        assert "Depot: flooding unknown, because it is outside the terrain" in text
    assert cap.findtext(".//{*}parameter/{*}value").startswith(QUAY_NAME)


@pytest.mark.parametrize("cause", ["monitor stopped", "gauge silent", "reading rejected"])
def test_stale_data_show_no_map_and_no_dry_asset(mapped, cause):
    run_cycle(mapped)
    times, levels = mapped.agency.measures[HARBOUR]
    is_later = times > mapped.agency.now
    mapped.agency.now += 2 * HOUR
    if cause == "gauge silent":
        mapped.agency.measures[HARBOUR] = times[~is_later], levels[~is_later]
    elif cause == "reading rejected":
        levels[is_later] = -9
    if cause != "monitor stopped":
        run_cycle(mapped)
        assert "At risk in the last forecast, of" in mapped.receiver.notices[-1]["text"]
    flood_map, page = mapped.get_status()["flood_map"], parse_page(mapped.store, mapped.agency.now)
    assert {(a["state"], a["depth_m"]) for a in flood_map["assets"]} == {("unknown", None)}
    assert page.xpath("//image | //*[@id='assets']") == []
    text = page.get_element_by_id("flood-map").text_content()
    assert "The flood extent is unknown" in text
    assert QUAY_NAME in text


def test_monitor_reads_terrain_only_when_changed_and_announces_new_asset(mapped, monkeypatch):
    run_cycle(mapped)
    mapped.agency.now += HOUR // 4
    with monkeypatch.context() as patch:
        patch.delattr(flood_terrain, "read_flood_terrain")
        assert run_cycle(mapped)["flood_map"]["at_risk"] == [QUAY_NAME]
    add_flood_map(mapped.path, assets={QUAY_NAME: QUAY, "Crane": QUAY})
    assert run_cycle(mapped)["flood_map"]["at_risk"] == [QUAY_NAME, "Crane"]
    mapped.agency.now += HOUR // 4
    run_cycle(mapped)
    assert [notice["event"] for notice in mapped.receiver.notices] == ["alert", "update"]
    assert "Crane: flooding expected" in mapped.receiver.notices[1]["text"]
    mapped.write_settings("")
    assert run_cycle(mapped)["flood_map"] is None


def test_unreadable_terrain_stops_map_but_not_alerts(mapped):
    run_cycle(mapped)
    dem = mapped.directory / "dem.tif"
    backup = dem.rename(dem.with_name("backup"))
    mapped.agency.now += HOUR // 4
    status = run_cycle(mapped)
    assert (status["state"], status["stale"]) == ("warning", False)
    assert "dem.tif" in status["problems"][0]
    assert {asset["state"] for asset in status["flood_map"]["assets"]} == {"unknown"}
    assert parse_page(mapped.store, mapped.agency.now).xpath("//image") == []
    backup.rename(dem)
    status = run_cycle(mapped)
    assert (status["flood_map"]["available"], status["problems"]) == (True, [])
    add_flood_map(mapped.path, datum="ODN")
    with pytest.raises(InputError, match="but the gauge is on"):
        run_cycle(mapped)


def test_asset_name_is_no_markup_in_chat_text(mapped):
    markup = ["<!channel>", "<https://a.example|b>", "@here", "[c](https://a.example)"]
    add_flood_map(mapped.path, assets={" ".join(markup): QUAY})
    run_cycle(mapped)
    text = mapped.receiver.notices[0]["text"]
    assert [item for item in markup if item in text] == []
    assert " ".join(markup) in text.replace("\N{ZERO WIDTH SPACE}", "")


def test_store_reads_format_3_snapshot(tmp_path):
    path = shutil.copy(SNAPSHOTS / "store_v3.db", tmp_path)
    now = parse_iso_time(port_status(path)["scored_at"])
    assert port_status(path, now=now)["flood_map"]["at_risk"] == ["Quay"]
    np.testing.assert_array_equal(
        list_flood_masks(parse_page(path, now))[0], build_quay_bed() == QUAY_LEVEL
    )


def test_journey_from_gauge_files_to_flood_map(port, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = port.write_inputs(tmp_path, days=100)
    add_flood_map(settings, assets={"=Quay": QUAY, "Depot": OUTSIDE})
    for command in (
        "port fit port.toml --until 2020-03-10 --out fit",
        "port replay fit/model.crest port.toml --out replay",
    ):
        assert not app(command.split(), standalone_mode=False)
    assert "Flood map" in Path("replay/report.html").read_text("utf-8")
    assets = pd.read_csv("replay/assets.csv")
    assert assets[assets.asset == "Depot"].depth_m.isna().all()
    row = assets[assets.asset == "'=Quay"].nlargest(1, "depth_m").iloc[0]
    time = parse_iso_time(row.time)
    highest = port.records.gauge.select_period(time, time + 12 * HOUR).values.max()
    assert row.depth_at_observed_level_m == pytest.approx(highest - QUAY_LEVEL, abs=0.006)

    with (
        playback("fit/model.crest", settings, start=row.time) as session,
        serving(session.store, port=0, clock=session.get_time) as address,
        httpx.Client(base_url=address, trust_env=False) as client,
    ):
        page = html.fromstring(client.get("/").text)
        terrain = client.get(page.xpath("//image/@href")[0])
    assert Image.open(io.BytesIO(terrain.content)).size == (30, 20)
    np.testing.assert_array_equal(list_flood_masks(page)[0], build_quay_bed() == QUAY_LEVEL)
    assert page.xpath("//*[@id='assets']//td/text()")[0] == f"{row.depth_m:.2f}"
