"""`crestline flume`."""

import numpy as np
import pandas as pd

from benchmarks.recordings import (
    SCIPY_RHEOLOGY,
    SCIPY_SPECTRUM,
    SCIPY_WAVES,
    generate_gauge_table,
    write_scene_setup,
    write_video,
)
from benchmarks.rows import BenchmarkTask, Peer, register_benchmark
from tests.support.sea_states import build_sea
from validation.flume.flow_curves.reference import compute_stress

BASE_CASE = (
    '[flume]\ndepth = 0.2\n[wave]\nkind = "solitary"\nheight = 0.08\ndistance ='
    " 2.0\n[dike]\nslope_deg = 45\nheight = 0.8\n"
)


@register_benchmark("flume run", 16, 40, unit="particles deep")
def prepare_run(particles, directory):
    """The cost is proportional to the cube of `particles`, the count over the depth."""
    (directory / "case.toml").write_text(f"{BASE_CASE}[numerics]\nspacing = {0.2 / particles}\n")
    yield BenchmarkTask(
        "flume run case.toml --out {out}",
        "from crestline.flume import run_case\nrun_case('case.toml')",
    )


@register_benchmark("flume run with a sea state", 10, 100, unit="periods", slow=[1000])
def prepare_sea_state(periods, directory):
    (directory / "case.toml").write_text(
        '[flume]\ndepth = 0.5\n[wave]\nkind = "jonswap"\nhm0 = 0.16\npeak_period = 1.6\n'
        f"count = {periods}\n[dike]\nslope_deg = 30\nheight = 0.65\n"
    )
    yield BenchmarkTask(
        "flume run case.toml --out {out}",
        "from crestline.flume import run_case\nrun_case('case.toml')",
    )


@register_benchmark("flume sweep", 3, 30, unit="cases", slow=[300])
def prepare_sweep(cases, directory):
    vary = "[vary]\nwave.height = { low = 0.04, high = 0.1 }\n"
    case = BASE_CASE.replace("height = 0.08\n", "")
    (directory / "sweep.toml").write_text(f"{vary}[sweep]\ncases = {cases}\n{case}")
    yield BenchmarkTask(
        "flume sweep sweep.toml --out {out}",
        "from crestline.flume import run_sweep\nrun_sweep('sweep.toml', out='{out}')",
    )


@register_benchmark("flume waves", 1000, 500_000, unit="readings of 8 gauges")
def prepare_waves(rows, directory):
    generate_gauge_table(rows).to_csv(directory / "record.csv", index=False)
    yield BenchmarkTask(
        "flume waves record.csv --depth 0.2",
        "from crestline.flume import measure_waves\nmeasure_waves('record.csv', depth=0.2)",
        Peer("pandas and SciPy", ["-c", SCIPY_WAVES, "record.csv"]),
    )


@register_benchmark("flume spectrum", 15_000, 600_000, unit="readings of 3 gauges")
def prepare_spectrum(rows, directory):
    """The large record has ten times the usual 1,000 waves, at 50 Hz."""
    rate = 20 if rows < 50_000 else 50
    time, levels = build_sea((0, 0.3, 0.75), 0.4, rate=rate, duration=rows / rate, seed=7)
    levels += np.random.default_rng(0).normal(0, 5e-4, levels.shape)
    table = pd.DataFrame(levels.T.round(5), time, [f"g{n} [m]" for n in range(3)])
    table.to_csv(directory / "record.csv", index_label="time [s]")
    yield BenchmarkTask(
        "flume spectrum record.csv --depth 0.5 --positions 0,0.3,0.75",
        "from crestline.flume import measure_spectrum\n"
        "measure_spectrum('record.csv', depth=0.5, positions=[0, 0.3, 0.75])",
        Peer("pandas and SciPy, Hm0 and periods only", ["-c", SCIPY_SPECTRUM, "record.csv"]),
    )


@register_benchmark("flume rheology", 3, 500, unit="curves")
def prepare_rheology(curves, directory):
    rng, rate = np.random.default_rng(0), np.tile(np.geomspace(0.01, 100, 50), curves)
    sample = np.repeat(range(curves), 50)
    stress = compute_stress(rate, rng.uniform(5, 80, curves)[sample], 20, 0.4) * rng.lognormal(
        0, 0.02, len(rate)
    )
    table = pd.DataFrame({"sample": sample, "rate": rate, "stress": stress})
    table.to_csv(directory / "curves.csv", index=False)
    yield BenchmarkTask(
        "flume rheology curves.csv",
        "from crestline.flume import fit_rheology\nfit_rheology(['curves.csv'])",
        Peer("pandas and SciPy", ["-c", SCIPY_RHEOLOGY, "curves.csv"]),
    )


@register_benchmark("flume frames", 100, 2000, unit="frames")
def prepare_frames(count, directory):
    images, _ = write_scene_setup(directory)
    write_video(directory / "film", "jpg", images, count)
    script = (
        "from pathlib import Path; from benchmarks.recordings import find_skimage_surface\n"
        "for path in Path('film').iterdir(): find_skimage_surface(path)"
    )
    yield BenchmarkTask(
        "flume frames film --setup setup.toml --out {out}",
        "from crestline.flume import measure_frames\n"
        "measure_frames('film', setup='setup.toml', out='{out}')",
        Peer("scikit-image", ["-c", script], slow=count > 100),
    )
