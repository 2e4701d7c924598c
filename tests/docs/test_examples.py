"""The manual's examples, run page by page. Those that take minutes need `pytest -m slow`."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

from crestline.cli.main import app
from crestline.demos import port
from crestline.demos.data import read_demo_files
from tests.support.geodata import write_raster
from tests.support.sea_states import write_overtopping_campaign
from tests.support.surrogate_cases import write_catchment_case

ROOT = Path(__file__).parents[2]
PAGES = {
    page.relative_to(ROOT).as_posix().removeprefix("docs/").removeprefix("guides/"): page.read_text(
        "utf-8"
    )
    for page in [ROOT / "README.md", *ROOT.glob("docs/*/*.md")]
}
# These call a live service, run until they are stopped, or simulate a whole campaign.
ONLY_PARSED = re.compile(
    r"port (fetch|init|monitor|play|serve)|demo twin|landslide_sweep|--full|ensemble"
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def list_code_blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def list_commands(text):
    return [line for line in text.splitlines() if line.startswith("crestline ")]


def split_arguments(line):
    return shlex.split(line, comments=True)[1:]


def write_named_files(page):
    for kind, text in list_code_blocks(page):
        if match := kind == "toml" and re.match(r"# ([\w.]+\.toml)", text):
            Path(match[1]).write_text(text, "utf-8")


def write_packaged_table(name):
    Path(name).write_text(read_demo_files(name)[name], "utf-8")
    return pd.read_csv(name)


def write_study_inputs(runs):
    runs.rename(columns={"campaign": "series"}).to_csv("runs.csv", index=False)
    runs[:3].to_csv("cases.csv", index=False)


def write_campaign_inputs(_):
    dike, slides = map(write_packaged_table, ("dam_break_campaign.csv", "landslide_campaign.csv"))
    dike = dike[:60].assign(series=np.arange(60) % 6).rename(columns={"runup_m": "runup [m]"})
    dike.to_csv("runs.csv", index=False)
    dike[:3].to_csv("cases.csv", index=False)
    slides[:60].drop(columns=["depth_m", "width_m"]).to_csv("slides.csv", index=False)
    slides[["Fr", "S", "M", "H"]].rename(columns={"Fr": "F"}).to_csv("any.csv", index=False)


def write_port_inputs(_):
    """The simulated harbour, moved to the years and the files that the pages name."""
    files = port.build_files()
    for name, directory in (("harbour", "whitby"), ("headland", "aberdeen")):
        Path(directory).mkdir()
        text = re.sub(
            r"(?m)^202(\d)", lambda year: f"201{int(year[1]) + 2}", files[f"simulated_{name}.csv"]
        )
        Path(directory, "levels.txt").write_text(text, "utf-8")
    write_named_files("port.md")


def write_flood_map_inputs(runs):
    """The port's files, and a beach that rises westward from 3 m below ordnance datum."""
    write_port_inputs(runs)
    bed = np.tile(np.linspace(6, -3, 60), (40, 1))
    write_raster("dem.tif", bed, origin=(489700, 511000), crs="EPSG:27700")


def write_gauge_record(path, height=0.04):
    time = np.arange(0, 6, 0.005)
    crests = {f"g{x} [m]": height / np.cosh(2.9 * (time - 1 - x / 1.5)) ** 2 for x in (1, 2, 3.5)}
    pd.DataFrame({"time [s]": time, **crests}).to_csv(path, index=False)


def write_all_inputs(runs):
    for write_inputs in (
        write_sea_state_inputs,
        write_campaign_inputs,
        write_port_inputs,
        write_terrain_inputs,
        write_surrogate_inputs,
    ):
        write_inputs(runs)
    for page in ("flume.md", "sweeps.md", "screen.md", "inundation.md", "flood-maps.md"):
        write_named_files(page)
    write_gauge_record("gauges.csv")


def write_recording_inputs(_):
    from PIL import Image

    write_gauge_record("gauges.csv")
    Path("tests").mkdir()
    log = pd.DataFrame({"test": [f"run{n}" for n in range(1, 17)], "depth [m]": 0.2})
    rng = np.random.default_rng(0)
    log = log.assign(**{name: rng.uniform(1, 2, 16) for name in ("Bi", "L", "Mi")})
    log.to_csv("runs.csv", index=False)
    for name, mass in zip(log.test[1:], log.Mi[1:], strict=True):
        write_gauge_record(f"tests/{name}.csv", 0.02 * mass)
    Path("film").mkdir()
    y, x = np.mgrid[:720, :1280]
    for frame in range(60):
        surface = 461 + (x - 320) * 13 / 768 - 25 / np.cosh((x - 40 * frame + 500) / 150) ** 2
        Image.fromarray(np.where(y > surface, 60, 210).astype("uint8")).save(f"film/{frame:03}.png")
    rates = np.geomspace(0.01, 100, 20)
    curve = pd.DataFrame({"shear rate [1/s]": rates, "stress [Pa]": 58 + 20 * rates**0.4})
    curve.to_excel("carbopol.xlsx", index=False)


def write_sea_state_inputs(_):
    write_overtopping_campaign(Path(), 20)
    shutil.copy("tests/t1.csv", "test1.csv")


def write_terrain_inputs(_):
    """A valley of 500 by 300 m that falls eastward, and a hydrograph."""
    x, y = np.meshgrid(np.arange(50), np.arange(30))
    write_raster("dem.tif", 20 - 0.05 * x + 0.2 * np.abs(y - 15), origin=(0, 0))
    Path("hydrograph.csv").write_text("time [h],discharge [m3/s]\n0,0\n0.2,40\n0.8,0\n")


def write_surrogate_inputs(_):
    write_catchment_case(Path())
    (readings,) = (text for kind, text in list_code_blocks("flood-maps.md") if kind == "text")
    Path("readings.csv").write_text(readings)


def write_overtopping_inputs(_):
    rng = np.random.default_rng(0)
    height, ratio = rng.uniform(0.08, 0.2, 30), rng.uniform(0.5, 3.5, 30)
    discharge = 0.2 * np.sqrt(9.81 * height**3) * rng.lognormal(-2.6 * ratio, 0.1)
    tests = {"Hm0 [m]": height, "Rc [m]": height * ratio, "q [m3/s/m]": discharge}
    pd.DataFrame(tests).to_csv("overtopping.csv", index=False)


def mark_slow(page, write_inputs=None):
    return pytest.param(page, write_inputs, marks=pytest.mark.slow)


EXECUTED_PAGES = [
    pytest.param("python.md", None),
    pytest.param("screen.md", None),
    pytest.param("inundation.md", write_terrain_inputs),
    pytest.param("study.md", write_study_inputs),
    mark_slow("README.md", write_all_inputs),
    mark_slow("crest-height.md", write_overtopping_inputs),
    mark_slow("flood-maps.md", write_surrogate_inputs),
    mark_slow("flume.md"),
    mark_slow("irregular-waves.md"),
    mark_slow("sweeps.md"),
    mark_slow("port.md", write_port_inputs),
    mark_slow("port-flooding.md", write_flood_map_inputs),
    mark_slow("methods/port-model.md", write_port_inputs),
    mark_slow("recipes.md", write_campaign_inputs),
    mark_slow("recordings.md", write_recording_inputs),
    mark_slow("sea-states.md", write_sea_state_inputs),
    mark_slow("slides.md"),
    mark_slow("terrain-slides.md"),
]


@pytest.mark.parametrize(("page", "write_inputs"), EXECUTED_PAGES)
def test_page_examples_run(page, write_inputs, synthetic_runs, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if write_inputs:
        write_inputs(synthetic_runs)
    write_named_files(page)
    namespace = {}
    for kind, text in list_code_blocks(page):
        if kind == "python":
            exec(text, namespace)
        for line in list_commands(text) if kind == "sh" else ():
            if "sweep/table.csv" in line and not Path("sweep").exists():
                Path("sweep").mkdir()
                shutil.copy("demo/landslide_campaign.csv", "sweep/table.csv")
            if not ONLY_PARSED.search(line):
                assert not app(split_arguments(line), standalone_mode=False), line
    assert capsys.readouterr().out and next(tmp_path.rglob("report.html"))


@pytest.mark.parametrize("page", PAGES)
def test_page_examples_are_valid_and_executed(page):
    is_executed = page in [case.values[0] for case in EXECUTED_PAGES]
    for kind, text in list_code_blocks(page):
        assert is_executed or kind != "python"
        if kind == "toml":
            tomllib.loads(text)
        for line in list_commands(text) if kind == "sh" else ():
            assert is_executed or page == "live-monitoring.md" or ONLY_PARSED.search(line)
            command, arguments = typer.main.get_command(app), split_arguments(line)
            while hasattr(command, "commands"):
                command = command.commands[arguments.pop(0)]
            command.make_context("crestline", arguments)
