"""The tests that a run log lists."""

from dataclasses import dataclass
from pathlib import Path

from crestline.flume.recordings.result_tables import TableColumns


@dataclass(frozen=True)
class SimulatedLayout:
    """The gauges of a simulation, and the limits of its results.

    Attributes
    ----------
    positions, depths : tuple[float, ...]
        Of each gauge [m]; `depths` is empty if unknown.
    array_numbers : tuple[int, ...]
        Gauges that separate the reflected waves, counted from 1.
    start : float
        End of the warm-up [s].
    is_runup_limited : bool
        Whether the simulation gave no Ru2%, as when the crest limits the run-up.
    discharge_interval : tuple[float, float] | None
        Bounds of the mean discharge that include the solver's error [m²/s].
    """

    positions: tuple[float, ...]
    depths: tuple[float, ...]
    array_numbers: tuple[int, ...]
    start: float
    is_runup_limited: bool
    discharge_interval: tuple[float, float] | None


@dataclass(frozen=True)
class LoggedTest:
    """One row of a run log.

    Attributes
    ----------
    record_path : Path or None
        The gauge record; None if no file matches the test's name.
    depth : float
        Still-water depth [m].
    slide_entry : dict
        Entry velocity [m/s] and thickness [m] by summary.json key, if `flume frames` measured them.
    cautions : list of str
        The cautions in the test's summary.json.
    layout : SimulatedLayout or None
        The gauges' layout, if the test is a simulation.
    """

    name: str
    record_path: Path | None
    depth: float
    slide_entry: dict[str, float]
    cautions: list[str]
    layout: SimulatedLayout | None


@dataclass(frozen=True)
class RunLog:
    """The tests of a campaign, with the log's other columns (all but the depth) and notes."""

    tests: list[LoggedTest]
    columns: TableColumns
    notes: list[str]
