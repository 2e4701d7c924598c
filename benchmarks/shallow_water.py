"""Speed and memory of the shallow-water solver. Without ANUGA it takes about 3 minutes.

Solvers that are compared advance in turn through short intervals, so that a change in the
machine's load affects them alike. Compilation is not timed, and all maps are recorded.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.measure import CRESTLINE, measure_command
from crestline.shallow_water.grid import Grid
from crestline.shallow_water.problem import ShallowWaterProblem
from crestline.shallow_water.solver import ShallowWaterSolver
from validation.inundation.exact_solutions import WALLS

CELL_SIZE, MANNING, END_TIME = 4.0, 0.03, 150.0
GAUGES = np.array([(802.0, 1002.0), (1102.0, 802.0), (1402.0, 1202.0)])


def create_dam_break(**settings):
    """Return a 2 km valley of 250,000 cells, with a reservoir at level 9 m in its first 600 m."""
    centres = (np.arange(500) + 0.5) * CELL_SIZE
    x, y = centres[None, :], centres[:, None]
    valley = 6 * (y / 1000 - 1) ** 2 - x / 200
    hills = 1.5 * np.sin(2 * np.pi * x / 310) * np.cos(2 * np.pi * y / 230)
    ripples = 0.5 * np.sin(2 * np.pi * (x + y) / 90)
    return ShallowWaterProblem(
        Grid(valley + hills + ripples, CELL_SIZE, CELL_SIZE, MANNING),
        initial_level=np.where(x < 600, 9.0, np.nan) + 0 * y,
        boundaries=WALLS,
        gauges=[(int(north / CELL_SIZE), int(east / CELL_SIZE)) for east, north in GAUGES],
        **settings,
    )


def create_submerged_valley(repeat_count, level):
    """Return the valley, repeated along both axes, under moving water: no cell is skipped."""
    bed = create_dam_break().grid.bed.astype(np.float32)
    bed = np.pad(bed, (0, 500 * (repeat_count - 1)), "symmetric")
    grid = Grid(bed, CELL_SIZE, CELL_SIZE, MANNING)
    return ShallowWaterProblem(grid, level, initial_velocity_x=0.5, boundaries=WALLS)


def time_interleaved(advances, end_time, clock=time.process_time):
    """Call each of `advances` with 15 times up to `end_time`, and return each one's seconds."""
    seconds = np.zeros(len(advances))
    for advance in advances:
        advance(end_time / 1000)
    for stop_time in np.linspace(0, end_time, 16)[1:]:
        for index, advance in enumerate(advances):
            start = clock()
            advance(stop_time)
            seconds[index] += clock() - start
    return seconds


def measure_one_core(prototype_directory):
    problem = create_dam_break()
    solver = ShallowWaterSolver(problem, 1)
    advances = [solver.advance_to]
    if prototype_directory:
        sys.path.insert(0, str(prototype_directory))
        depth = np.nan_to_num(problem.initial_level - problem.grid.bed).clip(0)
        solver_class = importlib.import_module("solver").Solver
        prototype = solver_class(problem.grid.bed, depth, CELL_SIZE, MANNING)
        advances.append(lambda stop_time: list(prototype.iterate_steps(stop_time)))
    seconds = time_interleaved(advances, END_TIME)
    print(
        f"Dam break, one core: {seconds[0]:.2f} CPU s, {solver.step_count} steps,"
        f" {solver.cell_update_count / seconds[0] / 1e6:.0f} million updates/s, peak depths"
        f" {solver.get_records().gauge_depths.max(axis=0).round(2)} m"
    )
    if prototype_directory:
        print(f"  prototype: {seconds[1]:.2f} CPU s; {seconds[1] / seconds[0]:.2f} times its speed")


def measure_dispersion():
    for name, problem, end_time in (
        ("the dam break", create_dam_break(), END_TIME),
        ("a lake 20 cells deep", create_submerged_valley(1, 70.0), 12.0),
    ):
        solvers = [ShallowWaterSolver(replace(problem, dispersion=on), 1) for on in (False, True)]
        seconds = time_interleaved([solver.advance_to for solver in solvers], end_time)
        print(f"Dispersion, {name}: {seconds[1] / seconds[0]:.2f} times the CPU time")


def measure_threads():
    for dispersion in (False, True):
        problem = create_dam_break(dispersion=dispersion)
        single, double, *pair = (ShallowWaterSolver(problem, count) for count in (1, 2, 1, 1))
        with ThreadPoolExecutor(2) as executor:

            def advance_pair(stop_time):
                list(executor.map(lambda solver: solver.advance_to(stop_time), pair))

            advances = [single.advance_to, double.advance_to, advance_pair]
            seconds = time_interleaved(advances, END_TIME, time.perf_counter)
        print(
            f"Two threads, {dispersion=}: {seconds[0] / seconds[1]:.2f} times as fast; two"
            f" independent runs at once reach {2 * seconds[0] / seconds[2]:.2f}"
        )


def measure_large_grid():
    small, process = ShallowWaterSolver(create_submerged_valley(1, 12.0), 1), psutil.Process()
    small.advance_to(1)
    problem = create_submerged_valley(10, 12.0)
    initial_bytes = process.memory_info().rss
    large = ShallowWaterSolver(problem, 1)
    large.advance_to(0.25)  # The first two steps touch every page.
    initial_counts = np.array([small.cell_update_count, large.cell_update_count])
    seconds = np.zeros(2)
    for _ in range(5):
        for index, (solver, interval) in enumerate(((small, 10), (large, 0.35))):
            start = time.process_time()
            solver.advance_to(solver.time + interval)
            seconds[index] += time.process_time() - start
    costs = seconds / ([small.cell_update_count, large.cell_update_count] - initial_counts)
    cell_bytes = (process.memory_info().rss - initial_bytes) / problem.grid.bed.size
    print(
        f"25 million cells: {cell_bytes:.0f} bytes a cell, {1e9 * costs[1]:.1f} ns an update,"
        f" {costs[1] / costs[0]:.2f} times the cost with 250,000",
        flush=True,
    )


def measure_malpasset(data_directory):
    with TemporaryDirectory() as directory:
        bed, depth = (
            json.dumps(str(data_directory.resolve() / name))
            for name in ("bed_10m.tif", "initial_depth_10m.tif")
        )
        Path(directory, "case.toml").write_text(
            f"duration = 4000\noutput_interval = 100\n[terrain]\nfile = {bed}\nmanning = 0.033\n"
            f"[initial]\ndepth_file = {depth}\n"
        )
        arguments = ("inundation", "run", "case.toml", "--out", "result", "--threads", "2")
        cost = measure_command(*CRESTLINE, *arguments, directory=directory)
    print(f"Malpasset at 10 m to 4,000 s, whole command, two threads: {cost}")


def measure_anuga(python, algorithm):
    problem = create_dam_break()

    def measure_crestline_cpu_time():
        return time_interleaved([ShallowWaterSolver(problem, 1).advance_to], END_TIME)[0]

    with TemporaryDirectory() as directory:
        np.savez(
            case_file := Path(directory, "case.npz"),
            bed=problem.grid.bed,
            level=problem.initial_level,
            cell_size=CELL_SIZE,
            manning=MANNING,
            end_time=END_TIME,
            gauges=GAUGES,
        )
        script = Path(__file__).with_name("shallow_water_anuga.py")
        seconds_before = measure_crestline_cpu_time()
        output = subprocess.check_output(
            [python, "-I", script, case_file, algorithm], env=os.environ | {"OMP_NUM_THREADS": "1"}
        )
        crestline_seconds = (seconds_before + measure_crestline_cpu_time()) / 2
    result = json.loads(output.splitlines()[-1])
    print(
        f"ANUGA {algorithm}: {result['cpu_s']:.0f} CPU s against {crestline_seconds:.2f},"
        f" {result['cpu_s'] / crestline_seconds:.0f} times; peak depths"
        f" {np.round(result['peak_depths'], 2)} m"
    )


if __name__ == "__main__":
    names = ("one-core", "dispersion", "threads", "large")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", choices=names, default=names)
    parser.add_argument("--prototype", type=Path, help="the directory of a prototype's solver.py")
    parser.add_argument("--malpasset", type=Path, help="the directory of the Malpasset rasters")
    parser.add_argument("--anuga", help="a Python interpreter that has ANUGA")
    parser.add_argument("--anuga-algorithm", default="DE_ader2")
    arguments = parser.parse_args()
    if "one-core" in arguments.only:
        measure_one_core(arguments.prototype)
    if "dispersion" in arguments.only:
        measure_dispersion()
    if "threads" in arguments.only:
        measure_threads()
    if "large" in arguments.only:
        measure_large_grid()
    if arguments.malpasset:
        measure_malpasset(arguments.malpasset)
    if arguments.anuga:
        measure_anuga(arguments.anuga, arguments.anuga_algorithm)
