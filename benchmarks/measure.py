"""Measurement of the wall time, CPU time and memory of a command or a Python call."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import psutil

CRESTLINE = [sys.executable, "-m", "crestline"]
_TIMED_CALL = """
import time as _time
{imports}
_wall, _cpu = _time.perf_counter(), _time.process_time()
{statements}
with open({timing_path!r}, "w") as _file:
    print(_time.perf_counter() - _wall, _time.process_time() - _cpu, file=_file)
"""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float
    workers_cpu: float = 0.0
    """The part of `cpu` that was spent in other processes."""

    def __str__(self):
        return f"{self.wall:.2f} s, {self.cpu:.1f} CPU s, {self.megabytes:.0f} MB"


class _ResourceSampler(threading.Thread):
    """Samples a process and its workers, at a rate low enough not to compete with them for CPU."""

    def __init__(self, process):
        super().__init__(daemon=True)
        self.process, self.cpu, self.peak, self.done = process, {}, 0, threading.Event()

    def run(self):
        processes, samples = [self.process], 0
        while not self.done.wait(0.01 if samples < 100 else 0.05):
            samples += 1
            with suppress(psutil.NoSuchProcess):
                if samples % 10 == 0:
                    processes = [self.process, *self.process.children(recursive=True)]
                self.cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in processes}
                self.peak = max(self.peak, sum(member.memory_info().rss for member in processes))


def measure_command(*command, directory=None, serves=False, variables=None):
    """Measure wall time, and the CPU time and peak memory of a process with all its workers.

    If `serves` is true, the command is timed until the URL that it prints returns a page.
    `variables` are added to its environment.
    """
    paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    with tempfile.TemporaryFile() as errors:
        start, before = time.perf_counter(), sum(os.times()[2:4])
        process = psutil.Popen(
            list(map(str, command)),
            cwd=directory,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | (variables or {}),
            stdout=subprocess.PIPE if serves else subprocess.DEVNULL,
            stderr=errors,
        )
        (sampler := _ResourceSampler(process)).start()
        try:
            succeeded = (
                _is_serving(process) if serves else process.communicate() and not process.poll()
            )
            wall = time.perf_counter() - start
        finally:
            sampler.done.set()
            if process.poll() is None:
                process.kill()
            process.communicate()
        if not succeeded:
            errors.seek(0)
            raise RuntimeError(f"{command} failed:\n{errors.read().decode()[-2000:]}")
    sampler.join()
    workers = sum(seconds for pid, seconds in sampler.cpu.items() if pid != process.pid)
    # The system's total is exact, but omits workers that outlive their parent.
    cpu = max(sum(sampler.cpu.values()), sum(os.times()[2:4]) - before)
    return Cost(wall, cpu, sampler.peak / 2**20, workers)


def _is_serving(process):
    """Check whether the first address that `process` prints returns a page."""
    address = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline().decode())
    return address and httpx.get(address[0], timeout=60, trust_env=False).is_success


def measure_call(code, directory):
    """Measure Python statements in a new process, excluding the imports on their first line."""
    imports, statements = code.split("\n", 1)
    with tempfile.TemporaryDirectory() as scratch:
        timing_path = Path(scratch, "timing.txt")
        script = _TIMED_CALL.format(
            imports=imports, statements=statements, timing_path=str(timing_path)
        )
        process_cost = measure_command(sys.executable, "-c", script, directory=directory)
        wall, cpu = map(float, timing_path.read_text().split())
    return replace(process_cost, wall=wall, cpu=cpu + process_cost.workers_cpu)


def measure_min_cpu(call, repeats=3):
    """Return the minimum CPU time [s] of `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)
