"""Declaration of the benchmark's rows: one per input size of each command in jobs/."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

from benchmarks import jobs

MAX_RUN_COUNT = 8
"""Of one row: the first run, the warm-up, the command and the call may each run twice."""


@dataclass(frozen=True)
class Peer:
    name: str
    arguments: list[str]
    """Command-line arguments of a new Python process."""
    slow: bool = False

    @classmethod
    def from_script(cls, name, *arguments, slow=False):
        """Create a peer that runs a script of peers.py."""
        return cls(name, ["-m", "benchmarks.peers", *arguments], slow)


@dataclass(frozen=True)
class BenchmarkTask:
    """The command, call and peer to time. Each runs in the row's temporary directory."""

    command: str
    """Arguments of `crestline`; {out} is replaced by a new directory name."""
    call: str | None = None
    """Equivalent Python code. Its first line holds the imports, and is not timed."""
    peer: Peer | None = None
    serves: bool = False
    """The command runs until it is stopped, so it is timed to its first page."""


@dataclass(frozen=True)
class BenchmarkRow:
    name: str
    size: int
    unit: str
    slow: bool
    prepare: Callable
    """Takes the size and a directory, writes the input files there, and yields a BenchmarkTask."""

    @property
    def input(self):
        return f"{self.size:,} {self.unit}" if self.unit else ""


_ROWS = []


def register_benchmark(name, *sizes, unit="", slow=()):
    """Register a row for each of `sizes`, and for each of `slow` a row that needs --slow."""

    def register_rows(prepare):
        _ROWS.extend(
            BenchmarkRow(name, n, unit, n in slow, prepare) for n in (*sizes, *slow) or [1]
        )
        return prepare

    return register_rows


def collect_rows():
    """Import every module of `jobs`, and return the rows that they register."""
    for module in iter_modules(jobs.__path__):
        import_module(f"{jobs.__name__}.{module.name}")
    return _ROWS
