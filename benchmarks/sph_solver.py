"""SPH solver speed: against peers on a collapsing column, by particle count, and on two threads."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import measure_command, measure_min_cpu
from crestline.flume import run_case
from crestline.flume.simulation.compute.sph.solver import SphSolver
from crestline.flume.simulation.readers.case_file import parse_case
from crestline.numerics.simd import VECTOR_WIDTH

COLUMN = {
    "flume": {"depth": 0.0, "length": 4.0, "friction": False},  # the peers are free-slip
    "wave": {"kind": "dam-break", "reservoir_length": 1.0, "reservoir_depth": 2.0},
}
SETTINGS = {
    "the probe's settings": {"smoothing_ratio": 2**0.5, "sound_speed": 62.6},
    "defaults": {},
}
PROBE_STEPS = 11_080


def capture_stdout(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def time_column_collapse(probe, pysph, scratch):
    """Print each solver's minimum CPU time over five interleaved rounds."""
    seconds, energy = {}, {}
    for _ in range(5):
        if probe:
            environment = os.environ | {
                "NUMBA_CACHE_DIR": scratch,
                "PYTHONDONTWRITEBYTECODE": "1",
                "VW": str(VECTOR_WIDTH),
            }
            text = capture_stdout(
                sys.executable, "dam.py", "0.02", "1", "verlet", "0.2", cwd=probe, env=environment
            )
            seconds.setdefault("Probe", []).append(float(re.search(r" cpu=([\d.]+)", text)[1]))
            energy["Probe"] = float(re.search(r" E=([\d.]+)", text)[1])
        for name, numerics in SETTINGS.items():
            result = run_case(
                COLUMN | {"numerics": numerics | {"spacing": 0.02, "duration": 1}}, threads=1
            )
            seconds.setdefault(f"Crestline at {name}", []).append(result.solver_cpu_s)
            energy[f"Crestline at {name}"] = result.results.energy_kept
    for name, times in seconds.items():
        ratio = (
            f", {min(seconds['Probe']) / min(times):.2f} times the probe's speed" if probe else ""
        )
        print(
            f"{name}: {min(times):.3f} CPU s, {100 * energy[name]:.1f} % of the energy kept{ratio}"
        )
    if pysph:
        step = float(capture_stdout(pysph, Path(__file__).with_name("flume_pysph.py")).split()[-1])
        print(f"PySPH: {step * PROBE_STEPS:.0f} CPU s, extrapolated from its first steps")


def build_wave_case(particles, steps):
    """Build a solitary wave on a slope, with about this many particles and time steps."""
    spacing = (18 / particles) ** 0.5
    return {
        "flume": {"depth": 1},
        "wave": {"kind": "solitary", "height": 0.4, "distance": 10},
        "dike": {"slope_deg": 45, "height": 3},
        "numerics": {"spacing": spacing, "duration": steps * spacing / 14},
    }


def time_particle_counts():
    for particles in (5_000, 50_000, 500_000):
        plan = parse_case(build_wave_case(particles, 100), "", Path())
        solver = SphSolver(
            plan.source.build_fluid(plan.bed, plan.scheme), plan.build_solids(), plan.scheme
        )
        seconds = measure_min_cpu(
            lambda: solver.advance_to(solver.time + 60 * plan.scheme.time_step)
        )
        print(
            f"{solver.total:,} particles: {1e9 * seconds / 60 / solver.total:.0f} ns a particle and"
            " step"
        )


def time_threads():
    seconds = {1: [], 2: []}
    for count in (1, 2) * 3:
        start = time.perf_counter()
        particles = run_case(build_wave_case(100_000, 700), threads=count).results.particles
        seconds[count].append(time.perf_counter() - start)
    serial_s, parallel_s = min(seconds[1]), min(seconds[2])
    print(
        f"{particles:,} particles: {serial_s:.2f} s on one thread, {parallel_s:.2f} s on two,"
        f" {serial_s / parallel_s:.2f} times"
    )
    script = "from crestline.flume import run_case; run_case({}, threads=2)"
    small, large = (
        measure_command(sys.executable, "-c", script.format(build_wave_case(n, 700)))
        for n in (1_000, 100_000)
    )
    extra = (large.megabytes - small.megabytes) * 2**20 / particles
    print(f"Memory: {large.megabytes:.0f} MB, or {extra:.0f} bytes a particle over a tiny case's")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--probe", type=Path, help="the directory of the Verlet prototype")
    parser.add_argument("--pysph", help="a Python that has PySPH")
    parser.add_argument("--only", choices=("column", "counts", "threads"), help="run one part")
    arguments = parser.parse_args()
    print(f"{VECTOR_WIDTH} lanes")
    if arguments.only in (None, "column"):
        with tempfile.TemporaryDirectory() as directory:
            time_column_collapse(arguments.probe, arguments.pysph, directory)
    if arguments.only in (None, "counts"):
        time_particle_counts()
    if arguments.only in (None, "threads"):
        time_threads()
