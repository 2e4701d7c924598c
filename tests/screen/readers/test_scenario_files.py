import json

import pandas as pd
import pytest

from crestline.core.errors import InputError
from crestline.screen.compute.risk.verdict import determine_verdict, list_screening_warnings

HEADINGS = "volume,density,thickness,width,angle_deg,velocity,depth,distance,slope_deg,freeboard"
IN_ELEVATIONS = {
    "reservoir": {"depth": None, "bed_elevation": 60},
    "dam": {"freeboard": None, "crest_elevation": 108},
}


def test_scenarios_combine_slides_pools_and_dams(screen_scenario, make_scenario):
    tables = make_scenario(**IN_ELEVATIONS)
    slide, dam = tables["slide"], tables["dam"]
    tables["slide"] = [slide | {"name": "near"}, slide | {"name": "far"}]
    tables["dam"] = [dam | {"name": "dam"}, dam | {"name": "road", "crest_elevation": 140}]
    tables["pool"] = [{"name": "low", "level": 90}, {"name": "flood", "level": 100}]
    tables["path"] = [{"slide": "far", "dam": "dam", "distance": 2000}]
    ranking = screen_scenario(tables).ranking
    assert len(ranking) == 8 and ranking[0].name == "near, flood, dam"
    assert ranking[0].nominal["amplitude_m"] == pytest.approx(6.929756)
    probabilities = [item.overtopping_probability for item in ranking]
    assert probabilities == sorted(probabilities, reverse=True)
    distances = {item.name: item.nominal["distance_m"] for item in ranking}
    assert (distances["far, low, dam"], distances["far, low, road"]) == (2000, 300)


def test_drawdown_follows_most_demanding_scenario(screen_scenario):
    screening = screen_scenario(slide={"velocity": [20, 25]}, dam={"freeboard": [1, 8]})
    assert screening.drawdown["nominal"].scenario == "velocity 25, freeboard 1"


def test_drawdown_lists_scenario_unsafe_at_level(screen_scenario, make_scenario):
    dam = make_scenario()["dam"]
    dams = [dam | {"name": "dam"}, dam | {"name": "jetty", "freeboard": 90, "depth": 5}]
    assert screen_scenario(dam=dams).drawdown["nominal"].unsafe_scenarios == ["jetty"]


def test_drawdown_lists_scenario_with_increased_probability(screen_scenario, make_scenario):
    slide = make_scenario()["slide"]
    low = {"volume": 4e5, "thickness": 30, "width": 100, "density": 1700, "angle_deg": 45}
    low |= {"name": "low", "centroid_elevation": 500.3, "friction_angle_deg": 20}
    screening = screen_scenario(
        slide=[slide | {"name": "high", "density": 1700}, low],
        reservoir={"depth": None, "level": 500, "bed_elevation": 460, "area": 5e6},
        dam={"freeboard": None, "crest_elevation": 519, "distance": 600, "slope_deg": 30},
    )
    assert screening.drawdown["acceptable_probability"].unsafe_scenarios == ["low"]


def test_ranking_puts_nominal_overtopping_first(screen_scenario):
    runup = screen_scenario().nominal["runup_m"]
    skewed = {"low": 1, "best": runup + 1, "high": runup + 2}
    screening = screen_scenario(dam={"freeboard": [skewed, runup - 0.1]})
    assert screening.nominal["margin_m"] == pytest.approx(-0.1)
    assert screening.ranking[1].overtopping_probability > screening.overtopping_probability


def test_drawdown_excludes_other_lakes(screen_scenario, make_scenario, write_file):
    rows = write_file("name,level,depth,freeboard\nupper,1800,40,8\nlower,400,40,14\n")
    advice = screen_scenario(make_scenario(scenarios={"table": str(rows)})).drawdown["nominal"]
    assert advice.scenario == "upper" and advice.other_lakes == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,freeboard,depth\nA,8,40\nB,#REF!,40\nC,9,40\n", "line 3: freeboard is '#REF!'"),
        ("name,freeboard,depth\nA,8,40\nB,tbd,40\nC,9,40\n", "line 3: freeboard is 'tbd'"),
        ("name,level,depth\nA,500,40\nB,520,60\n", "dam.freeboard cannot stay the same"),
    ],
)
def test_table_rejects_unintended_fallback_to_file_value(
    screen_scenario, make_scenario, write_file, text, message
):
    with pytest.raises(InputError, match=message):
        screen_scenario(make_scenario(scenarios={"table": str(write_file(text))}))


def test_skipped_row_produces_warning(screen_scenario, write_file):
    screening = screen_scenario(
        write_file(f"{HEADINGS}\n50000,1900,10,80,45,20,40,300,45,8\nsee the annex\n")
    )
    assert "line 3 is not screened" in list_screening_warnings(screening)[0]


def test_refused_scenario_is_listed_first_and_prevents_safe_verdict(screen_scenario, tmp_path):
    screening = screen_scenario(dam={"distance": [20, 300], "freeboard": 90}, out=tmp_path)
    assert determine_verdict(screening) == "not judged"
    rows = pd.read_csv(tmp_path / "ranking.csv")
    assert "impact zone" in rows.refused[0] and pd.isna(rows.runup_m[0]) and rows["rank"][1] == 1
    assert "Refused: distance 20" in (tmp_path / "report.html").read_text("utf-8")
    assert json.loads((tmp_path / "summary.json").read_bytes())["screening_is_enough"] is False


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADINGS}\n50000,1900,10,80,45,20,40,300,45,8\n",
        (
            "Slides of the north shore\n\nName;Volume [hm3];slide.density [t/m3];Thickness;Slide"
            " width;Angle [°];velocity [km/h];Reservoir depth;Distance"
            " (km);dam_slope_deg;freeboard;note\nA;0,05;1,9;10;80;45;72;40;0,3;45;8;seen in 2019\n"
        ),
    ],
)
def test_table_scenario_matches_workbook(screen_scenario, write_file, text):
    assert screen_scenario(write_file(text)).nominal["amplitude_m"] == pytest.approx(6.929756)


def test_table_rows_set_ranges_and_inherit_other_keys(screen_scenario, make_scenario, write_file):
    rows = write_file("name,velocity_low,velocity,velocity_high,depth\n=A,10,20,40,40\nB,,,,50\n")
    by_name = {
        item.name: item
        for item in screen_scenario(make_scenario(scenarios={"table": str(rows)})).ranking
    }
    velocity = by_name["=A"].scenario.slide.velocity
    assert (velocity.kind, velocity.low, velocity.nominal, velocity.high) == (
        "triangular",
        10,
        20,
        40,
    )
    assert (by_name["=A"].nominal["depth_m"], by_name["B"].nominal["depth_m"]) == (40, 50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADINGS.replace("thickness", "thikness") + "\n" + "1," * 9 + "1\n", "mean 'thickness'"),
        (
            f"{HEADINGS}\n50000,1900,10,80,45,,40,300,45,8\n",
            r"line 2\), slide: give one of velocity",
        ),
        (f"{HEADINGS},slide.width\n50000,1900,10,80,45,20,40,300,45,8,9\n", "two columns"),
        (HEADINGS + " [kg]\n50000,1900,10,80,45,20,40,300,45,8\n", "kg cannot be converted"),
    ],
)
def test_invalid_table_error_names_cause(screen_scenario, write_file, text, message):
    with pytest.raises(InputError, match=message):
        screen_scenario(write_file(text))


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"slide": {"volum": 3}}, "Did you mean 'volume'"),
        ({"slide": {"density": 1.9}}, "outside 50 to 8000 kg/m3"),
        ({"slide": {"volume": "0.05 Mm3"}}, "1 hm3"),
        ({"slide": {"volume": float("nan")}}, "finite"),
        ({"slide": {"width": True}}, "must be a number"),
        ({"slide": {"width": {"low": 9, "high": 3}}}, "increasing order"),
        ({"slide": {"width": {"low": 9, "hihg": 3}}}, "mean 'high'"),
        ({"slide": {"width": {"low": 9}}}, "is needed"),
        ({"slide": {"drop_height": 30}}, "velocity or drop_height, not both"),
        ({"slide": {"velocity": None, "drop_height": 30}}, "friction_angle_deg is missing"),
        ({"slide": {"velocity": None, "drop_height": -5, "friction_angle_deg": 20}}, "submerged"),
        ({"dam": {"freeboard": None, "crest_elevation": 9}}, "needs the pool's elevation"),
        ({"dam": {"channel_width": 9}}, "needs both"),
        ({"reservoir": {"level": [90, 100]}}, "Give dam.crest_elevation"),
        ({"reservoir": {"level": {"low": 90, "high": 100}}}, "level varies"),
        ({"pool": [{"depth": 40}, {"depth": 55}]}, "Give dam.crest_elevation"),
        ({"slide": {"width": {"median": 80, "sigma": 30}}}, "0.3 is about 30 %"),
        ({"path": {"slide": "north", "distance": 9}}, "the slide 'north'"),
        ({"uncertainty": {"correlations": [["slide.volume", "slide.width", 0.5]]}}, "no range"),
        ({"slide": {"width": list(range(1, 200)), "volume": list(range(1, 200))}}, "10,000"),
    ],
)
def test_invalid_scenario_error_names_cause(screen_scenario, tables, message):
    with pytest.raises(InputError, match=message):
        screen_scenario(**tables)
