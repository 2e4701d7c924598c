"""Every command with --out preserves users' files, and can replace its own earlier results."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image
from typer.main import get_command

from crestline.cli.main import app
from crestline.core.errors import InputError
from crestline.core.parallel import Runner
from crestline.demos.simulation.harbour import simulate_harbour
from tests.support.surrogate_cases import write_bathtub_surrogate, write_coast_case

SNAPSHOTS = Path(__file__).parents[1] / "snapshots"
CASE = """
flume = { depth = 0.2 }
wave = { kind = "solitary", height = 0.05, distance = 1.0 }
dike = { slope_deg = 45, height = 0.4 }
numerics = { spacing = 0.025 }
"""
SCENARIO = """
slide = { volume = 5e4, density = 1700, thickness = 10, width = 80, angle_deg = 45, velocity = 20 }
reservoir = { depth = 40, area = 1.5e6 }
dam = { distance = 600, slope_deg = 30, freeboard = 12, crest_width = 6 }
"""
# The arguments of each command, and the file that --out names, if it is not a directory.
COMMANDS = {
    "study-fit": ("study fit runs.csv --target runup", ""),
    "study-predict": ("study predict model.crest runs.csv", "lab.xlsx"),
    "study-explain": ("study explain model.crest runs.csv", "shares.csv"),
    "study-next": ("study next model.crest --count 2", "next.csv"),
    "study-what-if": ("study what-if model.crest --vary height --limit 0.1", ""),
    "flume-run": ("flume run case.toml --vtk", ""),
    "flume-sweep": ("flume sweep sweep.toml", ""),
    "flume-waves": ("flume waves records --depth 0.2", ""),
    "flume-waves-table": ("flume waves records/a.csv --depth 0.2", "a.csv"),
    "flume-spectrum": ("flume spectrum sea.csv --depth 0.5", ""),
    "flume-frames": (
        "flume frames video --fps 25 --scale 0,0,100,0 --length 1 --level 0,50,150,50 --gauge 0.5"
        " --depth 0.4",
        "",
    ),
    "flume-rheology": ("flume rheology gel.csv", ""),
    "flume-rheology-table": ("flume rheology gel.csv", "fit.csv"),
    "screen": ("screen scenario.toml --samples 200 --flume-case", ""),
    "port-fit": ("port fit port.toml", ""),
    "port-replay": ("port replay port_v1.crest port_v1.toml", ""),
    "inundation-run": ("inundation run flood.toml", ""),
    "inundation-ensemble": ("inundation ensemble uncertain.toml --members 2 --jobs 1", ""),
    "inundation-train": ("inundation train coast.toml --storms 8 --jobs 1", ""),
    "inundation-predict": ("inundation predict surrogate.crest now.csv --level tide.csv", ""),
    "demo": ("demo reservoir", ""),
}
# Names that resemble results, none of which any command writes.
SIMILAR_NAMES = [
    "figures/test-setup.jpg", "figures/test-setup.svg", "figures/slide.jpg", "figures/mine.pdf",
    "figures/concentration.xlsx", "figures/port-layout.png", "figures/flow-curves-notes.txt",
    "figures/gauges-photo.svg", "overlays/overlay-best.jpg", "vtk/simulated_mine.vtu",
    "cases/notes.json", "flume-check/mine.toml", ".writing-notes/a", "notes.txt", "runs.csv",
]  # fmt: skip


def write_inputs(directory):
    """Write synthetic inputs for every command but the study's model."""
    rng = np.random.default_rng(0)
    height, time, rate = rng.uniform(0.02, 0.1, 20), np.arange(0, 6, 0.01), np.geomspace(1, 99, 9)
    tables = {
        "runs.csv": {"height": height, "runup": 2 * height * rng.lognormal(0, 0.02, 20)},
        "records/a.csv": {"time [s]": time, "wg1 [m]": 0.03 / np.cosh(4 * (time - 3)) ** 2},
        "sea.csv": {"time [s]": 5 * time, "wg1 [m]": 0.03 * np.sin(25 * time)},
        "gel.csv": {"shear rate [1/s]": rate, "shear stress [Pa]": 50 + 9 * rate**0.4},
    }
    for name in ("records", "video"):
        (directory / name).mkdir()
    for name, columns in tables.items():
        rows = np.column_stack(list(columns.values()))
        np.savetxt(directory / name, rows, "%.5f", ",", header=",".join(columns), comments="")
    pixels = np.where(np.arange(100)[:, None] < 50, 200, 80) + rng.normal(0, 2, (100, 160))
    Image.fromarray(pixels.astype(np.uint8)).save(directory / "video" / "frame0.png")
    texts = {
        "case.toml": CASE,
        "sweep.toml": CASE + 'vary = { "wave.height" = [0.05] }',
        "scenario.toml": SCENARIO,
        "bed.asc": "ncols 2\nnrows 2\nxllcorner 0\nyllcorner 0\ncellsize 10\n0 1\n0 1\n",
        "flood.toml": 'duration = 5\nterrain.file = "bed.asc"\ninitial.level = 0.5',
        "uncertain.toml": (
            'duration = 5\nterrain.file = "bed.asc"\ninitial.level = { low = 0.4, high = 0.6 }'
        ),
        "now.csv": "time [h]\n5\n6\n",
        "harbour.csv": simulate_harbour(200, seed=3).format_gauge_csv("harbour"),
        "port.toml": 'name = "P"\nlatitude = 54.5\nflood_level = 5.4\ngauge.files = "harbour.csv"',
    }
    for name, text in texts.items():
        (directory / name).write_text(text)
    write_coast_case(directory)
    write_bathtub_surrogate(directory / "surrogate.crest")
    for path in SNAPSHOTS.glob("port_v1*"):
        shutil.copy(path, directory)


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    from crestline.study import run_study

    directory = tmp_path_factory.mktemp("inputs")
    write_inputs(directory)
    run_study(directory / "runs.csv", target="runup").predictor.save(directory / "model.crest")
    return directory


def run_command(key, input_directory, output_directory, *options):
    arguments, file_name = COMMANDS[key]
    with chdir(input_directory):
        out = str(output_directory / file_name)
        app([*shlex.split(arguments), "--out", out, *options], standalone_mode=False)


def read_files(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    files = {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
    return {name: content for name, content in files.items() if not name.startswith(".crestline")}


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)


def extract_released_output(key, parent_directory):
    """Extract a command's output from release 0.2.0, and terminate the sample's truncated files."""
    with tarfile.open(SNAPSHOTS / "outputs_0_2_0.tar.xz") as archive:
        members = [member for member in archive if member.name.split("/")[0] == key]
        archive.extractall(parent_directory, members)
    directory = parent_directory / key
    trailers = {".html": b"</html>", ".svg": b"</svg>\n", ".pdf": b"%%EOF\n"}
    for name, content in read_files(directory).items():
        path = directory / name
        is_table = path.suffix in (".csv", ".xlsx")
        complete = content.rsplit(b"\n", 1)[0] + b"\n" if is_table else content
        path.write_bytes(complete + trailers.get(path.suffix, b""))
        os.utime(path, (1e9, 1e9))
    return directory


def list_commands(command, prefix=()):
    if not hasattr(command, "commands"):
        return [(" ".join(prefix), {name for option in command.params for name in option.opts})]
    children = command.commands.items()
    return [entry for name, child in children for entry in list_commands(child, (*prefix, name))]


def test_out_commands_are_covered_and_accept_overwrite():
    writers = {name: flags for name, flags in list_commands(get_command(app)) if "--out" in flags}
    assert all("--overwrite" in flags for flags in writers.values())
    lines = [arguments for arguments, _ in COMMANDS.values()]
    untested = {name for name in writers if not any(line.startswith(name) for line in lines)}
    assert untested == {"port init"}  # it needs a service, and is tested with the feeds


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("key", COMMANDS)
def test_command_never_changes_a_user_file(key, input_directory, tmp_path, monkeypatch):
    directory, rng = extract_released_output(key, tmp_path), np.random.default_rng(0)
    released = read_files(directory)
    user_files = {name: rng.bytes(index) for index, name in enumerate(SIMILAR_NAMES)}
    write_files(directory, user_files)

    run_command(key, input_directory, directory)

    results = read_files(directory)
    assert user_files.items() <= results.items()
    backups = [read_files(path) for path in directory.glob(".crestline/replaced-*")]
    if released:  # commands newer than 0.2.0 have no sample
        assert released.items() <= results.items() | backups[0].items()
    manifest = json.loads((directory / ".crestline" / "manifest.json").read_bytes())
    recorded = sorted({name for digests in manifest["jobs"].values() for name in digests})
    assert {name for name in results if not name.startswith("cases/")} <= {
        *recorded,
        *user_files,
        "reservoir.toml",
    }

    def fail_on_work(*_, **__):
        pytest.fail("the command started its work before refusing")

    # A user's file under the name of any result stops the command before it draws or simulates.
    monkeypatch.setattr(Runner, "run_tasks", fail_on_work)
    monkeypatch.setattr(Runner, "iterate_completed", fail_on_work)

    @settings(max_examples=4, suppress_health_check=list(HealthCheck))
    @given(name=st.sampled_from(recorded), content=st.binary(max_size=20), is_edit=st.booleans())
    def check_refusal(name, content, is_edit):
        target = tmp_path / "user"
        shutil.rmtree(target, ignore_errors=True)
        if is_edit:
            shutil.copytree(directory, target)
        write_files(target, {name: content})
        with pytest.raises(InputError, match="would overwrite"):
            run_command(key, input_directory, target)
        assert (target / name).read_bytes() == content

    check_refusal()


def test_input_is_not_overwritten_even_with_overwrite(input_directory, tmp_path):
    table = Path(shutil.copy(input_directory / "runs.csv", tmp_path / "held_out.csv"))
    arguments = ["study", "fit", str(table), "--target", "runup", "--out", str(tmp_path)]
    with pytest.raises(InputError, match="is an input"):
        app([*arguments, "--overwrite"], standalone_mode=False)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_other_job_replaces_results_only_with_overwrite(input_directory, tmp_path):
    run_command("flume-rheology", input_directory, tmp_path)
    with pytest.raises(InputError, match="is a result of `flume rheology`"):
        run_command("flume-waves", input_directory, tmp_path)
    run_command("flume-waves", input_directory, tmp_path, "--overwrite")
    assert "rheology" not in (tmp_path / "report.html").read_text("utf-8").lower()[:600]


@pytest.mark.parametrize(
    ("key", "name", "appended", "delay_s"),
    [
        ("study-fit", "held_out.csv", b"", 60),
        ("study-fit", "summary.json", b"", 60),
        ("study-fit", "held_out.csv", b"checked\n", 0),
        ("study-fit", "held_out.csv", b"1,2,3,4,5\r\n", 0),
        ("study-fit", "summary.json", b"checked\n", 0),
        ("flume-rheology", "report.html", b"<p>checked", 0),
        ("flume-rheology", "figures/flow-curves-1.svg", b"<!-- checked -->", 0),
        ("flume-sweep", "table.csv", b"# checked\n", 0),
        ("study-predict", "lab.xlsx", b"checked\n", 0),
    ],
)
def test_edited_result_of_release_0_2_is_refused(
    key, name, appended, delay_s, input_directory, tmp_path
):
    path = extract_released_output(key, tmp_path) / name
    path.write_bytes(path.read_bytes() + appended)
    os.utime(path, (1e9 + delay_s, 1e9 + delay_s))
    with pytest.raises(InputError, match=f"would overwrite .*{path.name}, which"):
        run_command(key, input_directory, tmp_path / key)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_demo_replaces_another_demo_of_release_0_2_but_not_a_study(input_directory, tmp_path):
    directory = extract_released_output("study-fit", tmp_path)
    released = read_files(directory)
    for _ in range(2):  # the first attempt writes the demo's inputs
        with pytest.raises(InputError, match="would overwrite"):
            run_command("demo", input_directory, directory)

    (directory / "dam_break_sweep.toml").touch()
    run_command("demo", input_directory, directory)

    (backup,) = directory.glob(".crestline/replaced-*")
    assert read_files(backup) == {name: released[name] for name in ("report.html", "summary.json")}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.slow
def test_demo_replaces_the_report_of_the_previous_demo(tmp_path):
    for name in ("reservoir", "study"):
        app(["demo", name, "--out", str(tmp_path)], standalone_mode=False)
    assert json.loads((tmp_path / "summary.json").read_bytes())["target"] == "runup_m"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_standard_output_gives_a_message(input_directory):
    command = [sys.executable, "-m", "crestline", "study", "predict", "model.crest", "runs.csv"]
    with Path("/dev/full").open("w") as full:
        process = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, text=True, cwd=input_directory
        )
    assert process.returncode == 2
    assert process.stderr == "Error: Cannot write the output: No space left on device.\n"
