"""Simulate the overtopping campaign in a depth of 1 m: about 50 CPU minutes. It can be resumed.

As in a laboratory, each wave is first run with no dam, and measured where the toe will be.
"""

import argparse
import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

from crestline.core.parallel import Runner, ignore_progress
from crestline.flume import run_sweep
from crestline.flume.simulation.readers.case_file import parse_case
from crestline.flume.simulation.workflow.timing import time_simulation
from crestline.physics.runup import runup_evers2019
from crestline.physics.single_wave import celerity, paddle_path
from crestline.screen.compute.hazard.flume_case import build_flume_tables
from validation.checks import CheckTable
from validation.screen.overtopping_model.runs import RUN_COUNTS, has_single_overtopping_event

WAVE_COUNTS = {"fit": 48, "test": 14}
DAMS_PER_WAVE = {"short": 5, "long": 3}
"""A long wave takes four times the CPU time of a short one."""
CORNERS = [(0.06, 5), (0.2, 4.5), (0.55, 5), (0.62, 11), (0.48, 44), (0.15, 42), (0.048, 38)]
CORNERS += [(0.048, 14)]
REFINED_COUNT = 14
RESULTS = ["overtopping_m3_per_m", "crest_depth_m", "overtopping_span_s", "peak_discharge_m2_s"]


def design_waves():
    """Return the wave design. Low waves take the most CPU time, so they are sampled least."""
    rows = [("fit", *corner) for corner in CORNERS]
    for seed, (use, count) in enumerate(WAVE_COUNTS.items()):
        samples = qmc.LatinHypercube(2, rng=seed, optimization="random-cd").random(count)
        heights = (0.055**0.5 + samples[:, 0] * (0.55**0.5 - 0.055**0.5)) ** 2
        rows += [(use, *wave) for wave in zip(heights, 5 * 8 ** samples[:, 1], strict=True)]
    waves = pd.DataFrame(rows, columns=["use", "paddle_amplitude_m", "paddle_wavelength_m"])
    return waves.round(4).rename_axis("wave").reset_index()


def build_tables(wave, slope_deg=45.0, freeboard=1.0, crest_width=0.0):
    """Return the flume case's tables for `wave` and one dam."""
    tables = build_flume_tables(
        paddle_file=f"paddle-{wave.wave}.csv",
        amplitude=wave.paddle_amplitude_m,
        wavelength=wave.paddle_wavelength_m,
        depth=1.0,
        slope_deg=slope_deg,
        freeboard=freeboard,
        crest_width=crest_width,
    )
    # Without friction, the results scale to any depth.
    tables["flume"]["friction"] = False
    return tables


def calibrate_wave(directory, tables, amplitude, wavelength):
    """Return the amplitude a [m] at the toe, and the length L [m] for a crest volume of a L / π."""
    cache_path = (directory / tables["wave"]["file"]).with_suffix(".json")
    if not cache_path.exists():
        time, position = paddle_path(amplitude=amplitude, wavelength=wavelength, depth=1.0)
        path = pd.DataFrame({"time [s]": time, "position [m]": position})
        path.to_csv(cache_path.with_suffix(".csv"), index=False)
        toe = tables["wave"]["distance"]
        travel = (toe - position.max()) / float(celerity(amplitude=amplitude, depth=1.0))
        case = {
            "flume": tables["flume"],
            "wave": tables["wave"] | {"distance": toe + max(4, 0.5 * wavelength)},
            "gauges": {"x": [toe]},
            "numerics": tables["numerics"] | {"duration": time[-1] + travel + 0.7},
        }
        series = time_simulation(parse_case(case, "the wave", directory), keep_frames=False)[
            0
        ].series
        level = series["gauge_1_m"]
        # The crest is the first segment above the still level that reaches half of the maximum.
        segment = np.cumsum(level <= 0.01 * level.max())
        crest = segment == segment[np.argmax(level > level.max() / 2)]
        height = float(np.convolve(level[crest], np.ones(5) / 5).max())
        area = np.trapezoid(level[crest], series["time_s"][crest])
        length = float(np.pi * celerity(amplitude=height, depth=1.0) * area / height)
        cache_path.write_text(json.dumps([height, length]))
    return json.loads(cache_path.read_text())


def design_dams(waves, seed):
    """Return a Latin hypercube of dams for `waves`."""
    counts = np.where(waves.wavelength_m < 20, DAMS_PER_WAVE["short"], DAMS_PER_WAVE["long"])
    dams = waves.loc[waves.index.repeat(counts)].reset_index(drop=True)
    samples = qmc.LatinHypercube(3, rng=seed, optimization="random-cd").random(len(dams))
    # Sample beyond each range and clip, so that its limits are tested too.
    dams["slope_deg"] = np.clip(14 * (115 / 14) ** samples[:, 0], 15, 90).round(1)
    runup = runup_evers2019(amplitude=dams.amplitude_m, depth=1, slope_deg=dams.slope_deg)
    dams["freeboard_m"] = (runup * np.clip(1.08 * samples[:, 1] - 0.02, 0.01, None)).round(5)
    dams["crest_width_m"] = np.clip(0.6 * samples[:, 2] - 0.05, 0, 0.5).round(3)
    return dams


def simulate_first_wave(directory, name, dams, refinement, jobs):
    """Simulate `dams`, repeating with a fixed duration those that a reflected wave overtops."""
    runs = simulate_dams(directory, name, dams, refinement, jobs, truncated=False)
    repeat_index = runs.index[~has_single_overtopping_event(runs)]
    if len(repeat_index):
        runs.loc[repeat_index] = simulate_dams(
            directory, name + "-truncated", dams.loc[repeat_index], refinement, jobs, truncated=True
        )
    return runs


def simulate_dams(directory, name, dams, refinement, jobs, *, truncated):
    """Run `dams` as a sweep. A failed case has no row in the returned table."""
    cases = []
    for dam in dams.itertuples():
        tables = build_tables(dam, dam.slope_deg, dam.freeboard_m, dam.crest_width_m)
        tables["numerics"]["spacing"] /= refinement
        if not truncated:
            del tables["numerics"]["duration"]
        cases.append({f"{t}.{key}": v for t, keys in tables.items() for key, v in keys.items()})
    cases = pd.DataFrame(cases).drop(columns=["wave.kind", "flume.friction"])
    cases["wave.file"] = [str(directory / file) for file in cases["wave.file"]]
    cases.to_csv(directory / f"{name}.csv", index=False)
    sweep = {"flume": {"depth": 1, "friction": False}, "wave": {"kind": "paddle"}}
    sweep["sweep"] = {"table": str(directory / f"{name}.csv")}
    result = run_sweep(sweep, out=directory / name, jobs=jobs)
    print(name, f"{result.solver_cpu_s / 60:.1f} CPU min; failures: {result.failures}")
    table = pd.read_csv(result.table).set_index("case")
    table.index = dams.index[table.index - 1]
    columns = ["data", *RESULTS, "overtopping_is_lower_bound"]
    return dams.join(table[columns], how="inner").assign(spacing_m=table["spacing_m"])


def main(directory, jobs):
    directory.mkdir(parents=True, exist_ok=True)
    waves = design_waves()
    tasks = [
        partial(
            calibrate_wave, directory, build_tables(w), w.paddle_amplitude_m, w.paddle_wavelength_m
        )
        for w in waves.itertuples()
    ]
    waves[["amplitude_m", "wavelength_m"]] = np.round(
        Runner(jobs, ignore_progress).run_tasks("Waves", tasks), 4
    )
    print(waves.to_string(), flush=True)
    dams = pd.concat(
        [design_dams(waves[waves.use == use], seed) for seed, use in enumerate(WAVE_COUNTS)],
        ignore_index=True,
    )
    runs = simulate_first_wave(directory, "runs", dams, 1, jobs)
    # From the lowest wave to the highest, among the short ones, which take least CPU time.
    short = dams[(dams.wavelength_m < 16) & (dams.use == "fit")].sort_values("amplitude_m")
    selected = short.iloc[
        np.rint(np.linspace(0, 1, REFINED_COUNT) ** 2 * (len(short) - 1)).astype(int)
    ]
    refined = simulate_first_wave(directory, "refined", selected, 1.5, jobs).assign(use="refined")
    table = pd.concat([runs, refined])
    table.to_csv(directory / "overtopping_campaign.csv", index=False)
    checks = CheckTable()
    for use, expected_count in RUN_COUNTS.items():
        volumes = table.overtopping_m3_per_m[table.use == use]
        checks.check_equal(f"{use}: completed runs", volumes.count(), expected_count)
    checks.print_and_exit()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    main(arguments.directory.resolve(), arguments.jobs)
