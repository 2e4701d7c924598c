"""Time each command and its Python call on seeded input, small and ten times the usual size."""

import argparse
import shlex
import sys
import warnings
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import CRESTLINE, measure_call, measure_command
from benchmarks.rows import collect_rows

HEADINGS = ("Task", "Input", "First run", "Command", "Python call", "Peer")
FAILED = "failed"
_REPEAT_BELOW_S = 1.0


def measure_with_repeat(measure):
    """Run `measure`; repeat a run shorter than `_REPEAT_BELOW_S`, and return the faster."""
    try:
        first = measure()
        if first.wall >= _REPEAT_BELOW_S:
            return first
        return min(first, measure(), key=lambda cost: cost.wall)
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return FAILED


def measure_row(row, arguments, started_tasks):
    """Yield the costs of a row's first run, command, Python call and peer."""
    with (
        TemporaryDirectory() as directory,
        contextmanager(row.prepare)(row.size, Path(directory)) as task,
    ):
        output_names = (f"out-{number}" for number in count())

        def measure_cli(variables=None):
            words = shlex.split(task.command.replace("{out}", next(output_names)))
            return measure_command(
                *CRESTLINE, *words, directory=directory, serves=task.serves, variables=variables
            )

        def measure_first_run():
            with TemporaryDirectory() as cache:
                return measure_cli({"NUMBA_CACHE_DIR": cache, "MPLCONFIGDIR": cache})

        is_new_task = row.name not in started_tasks
        started_tasks.add(row.name)
        yield measure_with_repeat(measure_first_run) if arguments.first_run and is_new_task else ""
        if arguments.warm and is_new_task:
            measure_with_repeat(measure_cli)
        yield measure_with_repeat(measure_cli)
        if task.call and not arguments.commands_only:
            yield measure_with_repeat(
                lambda: measure_call(task.call.replace("{out}", next(output_names)), directory)
            )
        else:
            yield ""
        if not (peer := task.peer) or arguments.commands_only:
            yield ""
        elif peer.slow and not arguments.slow:
            yield f"{peer.name}: with --slow"
        else:
            command = (sys.executable, *peer.arguments)
            cost = measure_with_repeat(lambda: measure_command(*command, directory=directory))
            yield f"{peer.name}: {cost}"


def print_row(*texts):
    print("|", " | ".join(map(str, texts)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", help='parts of a task and its input, as "port" or "predict 10 rows"')
    add("--slow", action="store_true", help="also the peers and sizes that take minutes")
    add("--warm", action="store_true", help="run each task once untimed, to compile its kernels")
    add("--first-run", action="store_true", help="also time each task with empty caches")
    add("--commands-only", action="store_true", help="skip the Python calls and the peers")
    add("--list", action="store_true", help="list the rows without timing them")
    arguments = parser.parse_args()
    rows = [
        row
        for row in collect_rows()
        if any(part in f"{row.name} {row.input}" for part in arguments.filters or [""])
        and (arguments.slow or not row.slow)
    ]
    if not rows:
        parser.error("no row matches; --list --slow names them all")
    warnings.simplefilter("ignore")
    print_row(*HEADINGS)
    print_row(*["---"] * len(HEADINGS))
    failed, started_tasks = False, set()
    for row in rows:
        measured = [""] * 4 if arguments.list else list(measure_row(row, arguments, started_tasks))
        failed |= FAILED in measured
        print_row(f"`{row.name}`", row.input, *measured)
    sys.exit(failed)


if __name__ == "__main__":
    main()
