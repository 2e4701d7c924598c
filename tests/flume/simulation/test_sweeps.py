import json
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from crestline.core.errors import InputError
from crestline.demos.data import read_demo_files
from crestline.flume import run_sweep
from crestline.flume.simulation.readers.sweep_file import parse_sweep
from crestline.flume.simulation.workflow import sweep as workflow
from crestline.study import run_study
from tests.support.cluster import start_cluster_that_loses_worker
from tests.support.flume_cases import SOLITARY_WAVE_CASE

GRID = SOLITARY_WAVE_CASE | {
    "vary": {"wave": {"height": [0.3, "40 cm", 0.5]}, "dike.slope_deg": [45, 60]}
}
SNAPSHOT = Path(__file__).parents[2] / "snapshots" / "sweep_v1"


def read_sweep_table(directory):
    return pd.read_csv(directory / "table.csv").drop(columns="solver_cpu_s")


@pytest.fixture(scope="module")
def reference_table(tmp_path_factory):
    return read_sweep_table(
        run_sweep(GRID, out=tmp_path_factory.mktemp("grid"), jobs=1).table.parent
    )


def test_grid_sweep_covers_all_combinations_and_matches_hall1953(reference_table):
    assert reference_table.wave_height_m.tolist() == [0.3, 0.3, 0.4, 0.4, 0.5, 0.5]
    assert reference_table.slope_deg.tolist() == [45, 60] * 3 and set(reference_table.data) == {
        "simulated"
    }
    # Only eight particles deep.
    assert reference_table.runup_m[::2].to_numpy() == pytest.approx(
        3.1 * reference_table.wave_height_m[::2] ** 1.15, rel=0.2
    )


def test_case_files_have_keys_and_names_of_format_1(tmp_path, monkeypatch):
    monkeypatch.setattr(workflow.sweep_store, "MODEL_VERSION", 1)
    shutil.copy(SNAPSHOT / "sweep.toml", tmp_path)
    run_sweep(tmp_path / "sweep.toml", out=tmp_path, jobs=1)
    paths = sorted((SNAPSHOT / "cases").glob("*.json"))
    assert len(paths) == 2
    for path in paths:
        expected = json.loads(path.read_bytes())
        actual = json.loads((tmp_path / "cases" / path.name).read_bytes())
        assert actual.keys() >= expected.keys()
        assert actual["case"] == expected["case"]
        assert actual["results"].keys() >= expected["results"].keys()


def test_case_table_in_worker_processes_matches_serial_grid(reference_table, write_file, tmp_path):
    cases = write_file("case;Wave height [cm];dike.slope_deg;note\n=A;30,0;45;first\nB;50,0;60;\n")
    run_sweep(SOLITARY_WAVE_CASE | {"sweep": {"table": str(cases)}}, out=tmp_path / "out", jobs=2)
    table = read_sweep_table(tmp_path / "out")
    assert table.case.tolist() == ["'=A", "B"]
    assert table.runup_m.tolist() == reference_table.runup_m[[0, 5]].tolist()


def test_run_sweep_resumes_after_interruption(reference_table, tmp_path):
    def interrupt_sweep(stage, finished_count, total_count):
        if finished_count == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_sweep(GRID, out=tmp_path, jobs=1, progress=interrupt_sweep)
    saved = {path: path.read_bytes() for path in (tmp_path / "cases").iterdir()}
    assert len(saved) == 2 == run_sweep(GRID, out=tmp_path, jobs=1).reused
    assert all(path.read_bytes() == content for path, content in saved.items())
    pd.testing.assert_frame_equal(read_sweep_table(tmp_path), reference_table)

    next(iter(saved)).write_text('{"format_vers')
    assert run_sweep(GRID, out=tmp_path, jobs=1).reused == 5
    edited = GRID | {"vary": {"wave.height": [0.3, 0.35], "dike.slope_deg": [45]}}
    assert (
        run_sweep(edited, out=tmp_path, jobs=1).reused == 1 and len(read_sweep_table(tmp_path)) == 2
    )


def test_run_sweep_reports_unstable_case_as_failure(tmp_path, monkeypatch):
    def parse_with_unstable_case(*arguments):
        first, second, *_ = parse_sweep(*arguments)
        scheme = replace(first.plan.scheme, courant=9)
        return [replace(first, plan=replace(first.plan, scheme=scheme)), second]

    monkeypatch.setattr(workflow, "parse_sweep", parse_with_unstable_case)
    assert list(run_sweep(GRID, out=tmp_path, jobs=1).failures) == ["1"]
    assert read_sweep_table(tmp_path).case.tolist() == [2]
    assert pd.read_csv(tmp_path / "failures.csv").failure[0].startswith("Numerical instability:")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (
            {"vary": {"wave.height": [0.3, 0.9]}},
            r"Case 2 \(wave.height = 0.9\) cannot be run. No solitary",
        ),
        ({"vary": {"wave": {"heigth": [0.3]}}}, "Did you mean 'wave.height'"),
        ({"vary": {"wave.height": {"low": 0.1, "high": 0.3}}}, "needs a count"),
        (
            {"vary": {"wave.height": {"low": 0.3, "high": 0.1, "count": 3}}},
            "must be less than high",
        ),
        ({"vary": {"wave.height": 0.3}}, "must be a list"),
        (
            {
                "vary": {
                    key: {"low": 1, "high": 2, "count": 200}
                    for key in ("wave.height", "dike.height")
                }
            },
            "40,000 cases",
        ),
        ({}, "varies nothing"),
    ],
)
def test_run_sweep_rejects_invalid_sweep_before_writing(tables, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_sweep(SOLITARY_WAVE_CASE | tables, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_run_sweep_refuses_to_overwrite_input_table(write_file, tmp_path):
    cases = write_file("wave.height\n0.3\n0.4\n", "table.csv")
    with pytest.raises(InputError, match="would overwrite"):
        run_sweep(SOLITARY_WAVE_CASE | {"sweep": {"table": str(cases)}}, out=tmp_path)


@pytest.mark.filterwarnings("ignore::crestline.core.errors.AssumptionWarning")
def test_run_sweep_opens_format_1_and_rejects_newer_format(tmp_path):
    directory = shutil.copytree(SNAPSHOT, tmp_path / "sweep")
    assert run_sweep(directory / "sweep.toml", out=directory).reused == 2
    assert (
        read_sweep_table(directory).runup_m.tolist() == read_sweep_table(SNAPSHOT).runup_m.tolist()
    )
    assert set(read_sweep_table(directory).cautions) == {"Not recorded."}
    record = next((directory / "cases").iterdir())
    record.write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="newer Crestline"):
        run_sweep(directory / "sweep.toml", out=directory)


@pytest.mark.slow
def test_run_sweep_on_cluster_tolerates_killed_worker(reference_table, tmp_path):
    with start_cluster_that_loses_worker() as address:
        run_sweep(GRID, out=tmp_path, cluster=address)
    pd.testing.assert_frame_equal(read_sweep_table(tmp_path), reference_table)


def test_dam_break_campaign_matches_sweep_file_and_fits_in_study(write_file):
    files = read_demo_files("dam_break_campaign.csv", "dam_break_sweep.toml")
    path = write_file(files["dam_break_campaign.csv"])
    table = pd.read_csv(path)
    cases = parse_sweep(tomllib.loads(files["dam_break_sweep.toml"]), "", Path())
    assert table.wave_distance_m.tolist() == [case.point["wave.distance"] for case in cases]
    assert (
        len(table) == 183
        and not table.runup_is_lower_bound.any()
        and not table.escaped_particles.any()
    )
    study = run_study(path, target="runup_m")
    assert study.has_skill and study.settings.origin == "simulated"
    assert set(study.dataset.features) == {
        "reservoir_depth_m",
        "reservoir_length_m",
        "wave_distance_m",
    }
