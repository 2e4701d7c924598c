"""The output files, sweep hashes and documented attributes of the flume in release 0.2.0."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from crestline.flume import fit_rheology, measure_frames, measure_waves, run_case, run_sweep
from crestline.flume.simulation.writers import sweep_store

SOLITARY_CASE = {
    "flume": {"depth": 1},
    "wave": {"kind": "solitary", "height": "40 cm", "distance": 4},
    "dike": {"slope_deg": 45, "height": 1.3},
    "gauges": {"x": [3.0], "pressure_z": [0.5], "profile_times": [0.5]},
    "numerics": {"spacing": 0.125},
}
SLIDE_CASE = {
    "flume": {"depth": 0.2, "width": 0.12, "length": 2.5},
    "wave": {"kind": "slide"},
    "slide": (
        {"material": "viscoplastic", "slope_deg": 45, "distance": 0.3, "mass": 2.5}
        | {"density": 1000, "yield_stress": 40, "consistency": 15, "flow_index": 0.35}
    ),
    "numerics": {"spacing": 0.025},
}
SCENE_SCRIPT = Path(__file__).parents[2] / "validation" / "flume/video/scene.py"

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("name", "case", "options"),
    [("solitary", SOLITARY_CASE, {"refine": True, "vtk": True}), ("slide", SLIDE_CASE, {})],
)
def test_case_keeps_its_outputs(
    name, case, options, tmp_path, assert_released_outputs, assert_attributes_exist
):
    run = run_case(case, out=tmp_path, threads=1, **options)
    for path in sorted(tmp_path.glob("vtk/*[0-9].vtu"))[1:]:
        path.unlink()  # their number depends on the simulated duration
    assert_released_outputs(f"flume_{name}", tmp_path)
    assert_attributes_exist(
        "run.results.overtopping_m3_per_m", "run.cautions", "run.record.series['runup_m']", run=run
    )


@pytest.mark.parametrize(
    ("name", "sweep"),
    [
        ("solitary", SOLITARY_CASE | {"vary": {"dike.crest_width": [0.5]}}),
        ("slide", SLIDE_CASE | {"vary": {"flume.length": [2.0]}}),
    ],
)
def test_sweep_keeps_its_hashes_and_outputs(
    name, sweep, tmp_path, assert_released_outputs, assert_attributes_exist, monkeypatch
):
    monkeypatch.setattr(sweep_store, "MODEL_VERSION", 2)  # the hashes include the release's model
    assert_attributes_exist("sweep.table", sweep=run_sweep(sweep, out=tmp_path, jobs=1))
    assert_released_outputs(f"sweep_{name}", tmp_path)


def test_gauge_records_keep_their_outputs(
    tmp_path, assert_released_outputs, assert_attributes_exist
):
    time = np.arange(0, 6, 0.02)
    levels = {f"g{x} [m]": 0.04 / np.cosh(2.9 * (time - 1 - x / 1.5)) ** 2 for x in (1, 2)}
    (records := tmp_path / "records").mkdir()
    pd.DataFrame({"time [s]": time, **levels}).to_csv(records / "a.csv", index=False)
    result = measure_waves(records / "a.csv", depth=0.2, positions=[1, 2], out=tmp_path / "out/one")
    log = pd.DataFrame({"test": ["a"], "depth [m]": 0.2})
    measure_waves(records, log=log, out=tmp_path / "out/campaign")
    assert_released_outputs("waves", tmp_path / "out")
    assert_attributes_exist("result.waves[0].amplitude_m", "result.to_frame()", result=result)


def test_rheology_keeps_its_outputs(tmp_path, assert_released_outputs, assert_attributes_exist):
    rates = np.geomspace(0.01, 100, 20)
    curve = pd.DataFrame({"shear rate [1/s]": rates, "stress [Pa]": 58 + 20 * rates**0.4})
    result = fit_rheology(curve, min_rate=0.1, out=tmp_path)
    assert_released_outputs("rheology", tmp_path)
    assert_attributes_exist("result.fits[0].yield_stress_pa", result=result)


def test_frames_keep_their_outputs(tmp_path, assert_released_outputs, assert_attributes_exist):
    scene = runpy.run_path(str(SCENE_SCRIPT))["Scene"](width=640, bubbles=0, drops=0, slide=True)
    (frames := tmp_path / "frames").mkdir()
    for index in range(40):
        Image.fromarray(scene.render_frame(index / 50)).save(
            frames / f"{index:02}.png", compress_level=1
        )
    options = scene.calibration | {"fps": 50, "depth": 0.2, "gauges": [0.4], "overlay_every": 100}
    result = measure_frames(frames, out=tmp_path / "out", **options)
    for path in sorted(tmp_path.glob("out/overlays/*"))[1:]:
        path.unlink()  # which frames are drawn depends on the measurement
    assert_released_outputs("frames", tmp_path / "out")
    assert_attributes_exist(
        "film.entry.entry_velocity_m_s", "film.waves", "film.flagged", film=result
    )
