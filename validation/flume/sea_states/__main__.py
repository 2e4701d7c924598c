"""`flume spectrum` against deltares-wave-toolbox on measured waves, and on synthetic arrays."""

import argparse
import json
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import CRESTLINE, measure_command, measure_min_cpu
from crestline.flume import measure_spectrum
from tests.support.sea_states import build_sea, solve_wavenumber
from validation.checks import CheckTable, parse_existing_path
from validation.flume.cases import DATA_HELP

TOOLBOX_SCRIPT = Path(__file__).with_name("run_toolbox.py")
TRIAL_COUNT = 40


def check_measured_records(checks, directory, toolbox_python):
    """Compare the records of Mase & Kirby (1992), whose names give the depth in mm."""
    paths = sorted(directory.glob("r2d*.dat"))
    output = subprocess.check_output([toolbox_python, TOOLBOX_SCRIPT, *paths], text=True)
    errors, speedups = {}, []
    for path, peer in zip(paths, map(json.loads, output.splitlines()), strict=True):
        measure = partial(
            measure_spectrum, path, rate=20, unit="cm", depth=int(path.stem[3:]) / 1000
        )
        actual = measure().sea_states[0]
        speedups.append(peer["cpu_s"] / measure_min_cpu(measure))
        for key, expected in peer["values"].items():
            errors.setdefault(key, []).append(100 * abs(getattr(actual, key) / expected - 1))
    for key, values in errors.items():
        # The total Tm-1,0 depends on how each program's lowest bin treats the drift.
        known = 1.05 if key == "tm10_total_s" else ()
        checks.check_range(f"{key}: largest difference [%]", max(values), maximum=1, known=known)
    options = ("--rate", 20, "--unit", "cm", "--depth", 0.47)
    commands = (
        (*CRESTLINE, "flume", "spectrum", paths[-1], *options),
        (toolbox_python, TOOLBOX_SCRIPT, paths[-1]),
    )
    crestline_cpu, peer_cpu = (
        min(measure_command(*command).cpu for _ in range(2)) for command in commands
    )
    print(f"Call: {np.median(speedups):.1f} times as fast.", end=" ")
    print(f"Command: {crestline_cpu:.2f} s for {peer_cpu:.2f} s.")


def check_synthetic_arrays(checks, name, draw_spacings, random):
    """Analyse 500 waves from a longer JONSWAP sea, with noise of 1 % of Hm0."""
    errors, height_errors = [], []
    for _ in range(TRIAL_COUNT):
        tp, depth, reflection = random.uniform([1, 0.3, 0.05], [2.5, 0.8, 0.95])
        positions = 2 * np.pi / solve_wavenumber(1 / tp, depth) * np.array(draw_spacings())
        sea = {"tp": tp, "depth": depth, "duration": 600 * tp, "seed": random.integers(1e9)}
        time, levels = build_sea(positions, reflection, hm0=0.08, wall=15, **sea)
        count = round(500 / 1.2 * tp * 20)
        levels = levels[:, :count] + random.normal(0, 8e-4, (len(positions), count))
        record = pd.DataFrame({f"g{n} [m]": level for n, level in enumerate(levels)})
        record["time [s]"] = time[:count]
        sea_state = measure_spectrum(record, depth=depth, positions=list(positions)).tests[0]
        expected_hm0 = 4 * build_sea(hm0=0.08, **sea)[1][0, :count].std()
        if separated := sea_state.incident:
            errors.append(abs(separated.coefficient - reflection))
            height_errors.append(100 * abs(separated.incident.hm0 / expected_hm0 - 1))
    checks.check_equal(f"{name}: arrays with a result", len(errors), TRIAL_COUNT)
    checks.check_range(f"{name}: reflection coefficient, largest error", max(errors), maximum=0.02)
    known = 5.55 if "singular" in name else ()
    quantity = f"{name}: incident Hm0, largest error [%]"
    checks.check_range(quantity, max(height_errors), maximum=5, known=known)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=parse_existing_path, help=DATA_HELP)
    parser.add_argument(
        "--toolbox", type=parse_existing_path, help="a Python that has deltares-wave-toolbox"
    )
    arguments, checks, random = parser.parse_args(), CheckTable(), np.random.default_rng(2027)
    if arguments.toolbox:
        check_measured_records(checks, arguments.data / "irregular-waves", arguments.toolbox)
    layouts = {
        "0, 0.1, 0.25 Lp": lambda: (0, 0.1, 0.25),
        "3 to 5 random gauges": lambda: np.r_[
            0, random.uniform(0.05, 0.4, random.integers(2, 5))
        ].cumsum(),
        "singular at the peak": lambda: (0, 0.5, 1),
    }
    for name, draw_spacings in layouts.items():
        check_synthetic_arrays(checks, name, draw_spacings, random)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
