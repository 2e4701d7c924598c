"""The choice of channel or basin, and the results for a point on the shore."""

import csv
import json
import math
import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from crestline.screen.compute.risk.sampling import build_nominal_inputs
from crestline.screen.compute.risk.verdict import (
    determine_verdict,
    format_headline,
    list_screening_warnings,
)
from crestline.screen.report.summary import format_screening_summary

# Chehalis Lake, 2007: 37.8 m opposite the slide and 6.3 m at the outlet (Roberts et al. 2013).
CHEHALIS_SLIDE = {"volume": 3e6, "density": 1800, "thickness": 40, "width": 210}
CHEHALIS_SLIDE |= {"angle_deg": 35, "velocity": 60}
OPPOSITE = {"name": "opposite", "kind": "shore", "distance": 800, "slope_deg": 30, "freeboard": 30}
OUTLET = {"name": "outlet", "kind": "shore", "distance": 7500, "slope_deg": 10, "freeboard": 5}
OUTLET |= {"direction_deg": 85}


def build_chehalis(points=(OPPOSITE, OUTLET), **reservoir):
    return {"slide": CHEHALIS_SLIDE, "reservoir": {"depth": 120} | reservoir, "dam": list(points)}


@pytest.mark.parametrize(
    "lake", [{"width": 800, "length": "9 km"}, {"area": "6.3 km2", "length": "9 km"}]
)
def test_chehalis_runups_are_within_factor_of_two(screen_scenario, lake):
    ranking = screen_scenario(build_chehalis(**lake), samples=100).ranking
    runups = {item.name: item.nominal["runup_m"] for item in ranking}
    assert 0.5 < runups["opposite"] / 37.8 < 2
    assert 0.5 < runups["outlet"] / 6.3 < 2


def test_undetermined_geometry_names_both_results_and_missing_key(screen_scenario):
    point = OPPOSITE | {"freeboard": 60}
    screening = screen_scenario(build_chehalis([point], area="6.3 km2"), samples=100)
    summary = format_screening_summary(screening, Path())
    assert "170 m as a channel, and 35 m as a basin" in summary
    assert "give reservoir.width" in summary
    assert "as a channel, but not if it acts as a basin" in format_headline(screening)


@pytest.mark.parametrize(
    ("lake_width", "dam", "expected", "deciding_input"),
    [
        (100, {}, "channel", None),
        (160, {}, "channel", None),
        (200, {"direction_deg": 80}, "transitional", None),
        (250, {"distance": 290}, "basin", None),
        (250, {"distance": 900, "direction_deg": 80}, "basin", None),
        (200, {"distance": 900, "direction_deg": 0}, "confined", None),
        (200, {"distance": 900}, "confined", "dam.direction_deg"),
        (100, {"channel_width": 150}, "both", None),
    ],
)
def test_geometry_follows_from_widths(screen_scenario, lake_width, dam, expected, deciding_input):
    reservoir = {"geometry": None, "width": lake_width}
    screening = screen_scenario(reservoir=reservoir, dam=dam | {"freeboard": 60}, samples=100)
    assert screening.nominal["geometry"] == expected
    assert screening.governing.deciding_input == deciding_input


def test_confined_wave_spreads_to_banks_by_greens_law(screen_scenario):
    dam = {"distance": 900, "direction_deg": 0, "freeboard": 60}
    channel = screen_scenario(dam=dam, samples=100).nominal["amplitude_m"]
    confined = screen_scenario(reservoir={"geometry": None, "width": 320}, dam=dam, samples=100)
    assert confined.nominal["amplitude_m"] == pytest.approx(channel * math.sqrt(80 / 320))


def test_shore_has_no_crest_or_overtopping_in_outputs(screen_scenario, tmp_path):
    scenario = build_chehalis(width=800, length=9000)
    screening = screen_scenario(scenario, samples=100, out=tmp_path, flume_case=True)
    report = (tmp_path / "report.html").read_text("utf-8")
    text = report + format_screening_summary(screening, Path())
    assert not re.findall(
        r"(?i)overtop\w*|the crest|the dam\b|\bnan\b", re.sub(r"base64,\S+", "", text)
    )
    summary = json.loads((tmp_path / "summary.json").read_bytes())
    assert summary["headline"] == "The run-up exceeds the critical level on the shore."
    assert summary["nominal"]["overtopping_m3_per_m"] is None
    rows = csv.DictReader((tmp_path / "ranking.csv").read_text("utf-8").splitlines())
    assert {row["overtopping_m3_per_m"] + row["overtopping_95_m3_per_m"] for row in rows} == {""}
    flume_case = tomllib.loads((tmp_path / "flume-check/case.toml").read_text("utf-8"))
    assert flume_case["dike"]["height"] > 120 + screening.nominal["runup_m"]


def test_overtopped_dam_is_reported_when_shore_governs(screen_scenario):
    points = [OPPOSITE | {"freeboard": 1}, OUTLET | {"kind": "embankment", "freeboard": 8}]
    screening = screen_scenario(build_chehalis(points, width=800, length=9000), samples=100)
    assert "In “outlet”, the wave overtops a dam" in format_headline(screening)


def test_row_named_with_hash_is_screened(screen_scenario, write_file):
    table = write_file(
        "name,volume,density,thickness,width,angle_deg,velocity,depth,distance,slope_deg,freeboard\n"
        "north,30000,1700,10,80,45,20,40,600,30,45\n"
        "#3 east bank,350000,1700,20,80,45,40,40,600,30,45\n"
        "west,30000,1700,10,80,45,22,40,600,30,45\n"
    )
    screening = screen_scenario(table, samples=100)
    assert screening.governing.name == "#3 east bank"
    assert determine_verdict(screening) == "overtops"


@pytest.mark.parametrize(("width", "is_transitional"), [(530, True), (800, False)])
def test_transitional_lake_gives_both_results(screen_scenario, width, is_transitional):
    point = OPPOSITE | {"freeboard": 100}
    screening = screen_scenario(build_chehalis([point], width=width), samples=100)
    summary = format_screening_summary(screening, Path())
    assert ("as a channel, and 35 m as a basin" in summary) is is_transitional
    assert ("between a basin" in " ".join(list_screening_warnings(screening))) is is_transitional


@pytest.mark.parametrize(
    ("key", "low", "high"),
    [("reservoir.width", 300, 900), ("dam.distance", 800, 3000), ("dam.direction_deg", 0, 90)],
)
def test_runup_is_continuous_between_basin_and_channel(screen_scenario, key, low, high):
    point = OPPOSITE | {"distance": 2000 if key == "dam.direction_deg" else 800}
    screening = screen_scenario(build_chehalis([point], width=700), samples=100)
    inputs = build_nominal_inputs(screening.governing.scenario.inputs)
    result = screening.chain(inputs | {key: np.linspace(low, high, 1000)})
    assert "transitional" in result.selection.names
    assert np.abs(np.diff(np.log(result.runup_m))).max() < 0.02
