"""Reading of a run log: one row per test, which names the test's record in a directory."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from crestline.core.errors import InputError
from crestline.core.text import format_cell_label, format_list, suggest_name
from crestline.flume.recordings.gauges.logged_tests import LoggedTest, RunLog, SimulatedLayout
from crestline.flume.recordings.headings import (
    RecordChannel,
    format_skipped_rows,
    list_channels,
    match_channels,
)
from crestline.flume.settings.recordings import WaveSettings
from crestline.io.files import MEGABYTE, read_bytes
from crestline.io.tables import TableSource, read_table
from crestline.tables import Table

_RECORD_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".asc", ".prn", ".xls", ".xlsx", ".ods", ""}
_RESULT_RECORD_NAMES = ("gauges.csv", "series.csv")
_FILE = r"file ?(name)?|record(ing)?"
_TEST = r"(test|run|case|experiment)( ?(id|name|no|nr|number))?|id|name"
_DEPTH = r"((still )?water )?depth|h ?0"
_SLIDE_KEYS = ("entry_velocity_m_s", "entry_thickness_m")


def read_run_log(
    directory: Path, source: TableSource | None, settings: WaveSettings, out: Path | None
) -> RunLog:
    """Read a run log, and match each row to a record in a directory.

    Parameters
    ----------
    directory : Path
        Directory of gauge records, or of `flume frames` and `flume run` results.
    source : TableSource | None
        The run log, or None to treat every record as a test.
    settings : WaveSettings
        Analysis options; `depth` and `decimal` are used.
    out : Path | None
        Output path, which is not taken as a record.

    Returns
    -------
    RunLog
        The tests, in the log's order.

    Raises
    ------
    InputError
        If there are no records, a name is ambiguous or repeated, or a depth is missing.
    """
    if out and out.resolve() == directory.resolve():
        raise InputError(f"--out is the record directory {directory}.", hint="Choose another path.")
    depth = settings.depth
    excluded = [Path(path).resolve() for path in (source, out) if isinstance(path, str | Path)]
    records = [path for path in sorted(directory.iterdir()) if _is_record(path, excluded)]
    if not records:
        raise InputError(f"{directory} contains no gauge records.")
    if source is None:
        tests = [read_test(path.stem, path, depth) for path in records]
        return RunLog(tests, {"test": [test.name for test in tests]}, [])
    table = read_table(source, decimal=settings.decimal)
    channels = list_channels(table)
    names, paths = _match_records(table, channels, records, directory)
    depth_channel = next(iter(match_channels(channels, _DEPTH)), None)
    depths = _resolve_depths(table, depth_channel, depth)
    tests = [read_test(*test) for test in zip(names, paths, depths, strict=True)]
    notes = format_skipped_rows(table)
    if unlisted := [path.name for path in records if path not in paths]:
        notes.append(f"Skipped, as not listed in {table.source}: {format_list(unlisted)}.")
    columns = {c.column.label: _list_cells(c) for c in channels if c is not depth_channel}
    return RunLog(tests, columns, notes)


def _is_record(path: Path, excluded: list[Path]) -> bool:
    """Test whether `path` is a record file, or a result directory that contains one."""
    if path.name.startswith((".", "~$")) or path.resolve() in excluded:
        return False
    if path.is_dir():
        return find_result_record(path) is not None
    return path.suffix.lower() in _RECORD_SUFFIXES and "readme" not in path.name.lower()


def _match_records(
    table: Table, channels: list[RecordChannel], records: list[Path], directory: Path
) -> tuple[list[str], list[Path | None]]:
    """Return each row's name and record, using the column that matches the most records."""
    by_key: dict[str, set[Path]] = {}
    for path in records:
        for key in (path.name, path.stem):
            by_key.setdefault(_normalise_name(key), set()).add(path)

    def list_names(channel: RecordChannel) -> list[str]:
        column = channel.column
        return list(column.cells or [format_cell_label(v) or "" for v in column.values.tolist()])

    candidates = match_channels(channels, _FILE) + match_channels(channels, _TEST) or channels[:1]
    best = max(
        candidates, key=lambda c: sum(_normalise_name(name) in by_key for name in list_names(c))
    )
    names = list_names(best)
    keys = [_normalise_name(name) for name in names]
    if not any(key in by_key for key in keys):
        raise InputError(
            f"{table.source}: no record in {directory} is named {names[0]!r}."
            + suggest_name(names[0], [path.name for path in records]),
            hint="Add a column 'file' to the log, with the name of each test's record.",
        )
    paths: list[Path | None] = []
    for line, name, key in zip(table.lines, names, keys, strict=True):
        matches = sorted(by_key.get(key, ()))
        if len(matches) > 1:
            choices = format_list((path.name for path in matches), "or")
            raise InputError(f"{table.source}, line {line}: {name!r} could mean {choices}.")
        if matches and matches[0] in paths:
            raise InputError(f"{table.source}, line {line}: {name!r} is listed twice.")
        paths.append(matches[0] if matches else None)
    return names, paths


def _normalise_name(name: str) -> str:
    """Reduce a path to its lower-case name; strip leading zeros, as a spreadsheet does."""
    name = name.replace("\\", "/").rstrip("/").rpartition("/")[2].casefold()
    return name.lstrip("0") or "0" if name.isdigit() else name


def _resolve_depths(
    table: Table, channel: RecordChannel | None, default_depth: float | None
) -> list[float]:
    """Return each test's depth [m], from the log's depth column or from --depth."""
    if channel is None and default_depth is None:
        raise InputError(f"{table.source} has no column 'depth'.", hint="Add one, or --depth.")
    depths = channel.convert_values("m") if channel else np.full(len(table), np.nan)
    if channel and channel.unit is None and (depths > 5).any():
        raise InputError(
            f"{table.source}: a depth of {np.nanmax(depths):g} has no unit.",
            hint=f"Rename the column to '{channel.name} [m]' or '{channel.name} [cm]'.",
        )
    if default_depth and (np.abs(depths - default_depth) > 1e-3 * default_depth).any():
        raise InputError(f"{table.source} has depths that differ from --depth: omit the option.")
    depths = np.where(np.isnan(depths), default_depth or np.nan, depths)
    if not (depths > 0).all():
        line = table.lines[(depths > 0).argmin()]
        raise InputError(f"{table.source}, line {line}: the depth must be a positive number.")
    return list(depths.tolist())


def find_result_record(directory: Path) -> Path | None:
    """Find the gauge record among the results of `flume run` or `flume frames`.

    Parameters
    ----------
    directory : Path
        Any directory.

    Returns
    -------
    Path | None
        The record; None if there is none.
    """
    return next(filter(Path.is_file, (directory / name for name in _RESULT_RECORD_NAMES)), None)


def read_test(name: str, record: Path | None, depth: float | None) -> LoggedTest:
    """Locate a test's record and, for a result directory, read its summary.json.

    Parameters
    ----------
    name : str
        Name of the test.
    record : Path | None
        A record, or a directory of results; None if the test has neither.
    depth : float | None
        Still-water depth [m]; by default that in summary.json.

    Returns
    -------
    LoggedTest
        The test.

    Raises
    ------
    InputError
        If summary.json is damaged, or the depth is unknown.
    """
    slide, cautions, layout = {}, [], None
    if record and record.is_dir():
        if (summary := record / "summary.json").is_file():
            try:
                stored = json.loads(read_bytes(summary, MEGABYTE))
                slide = {
                    key: float(stored[key] or math.nan) for key in _SLIDE_KEYS if key in stored
                }
                cautions = [f"Test {name}: {text}" for text in stored.get("cautions", ())]
                setup = stored.get("case", {}).get("flume") or stored.get("setup", {})
                depth = depth or float(setup.get("depth") or 0)
                layout = _parse_layout(stored) if stored.get("gauge_x_m") else None
            except (ValueError, TypeError, AttributeError) as error:
                raise InputError(f"{summary} is damaged: {error}") from None
        record = find_result_record(record)
    if not (depth and 0 < depth < math.inf):
        raise InputError("The still-water depth is required.", hint="Add --depth or --log.")
    return LoggedTest(name, record, depth, slide, cautions, layout)


def _parse_layout(stored: dict[str, Any]) -> SimulatedLayout:
    """Read the gauges' layout from the summary.json of `flume run`."""
    low, high = (stored.get(f"mean_discharge_{side}_m2_s") for side in ("low", "high"))
    return SimulatedLayout(
        positions=tuple(map(float, stored["gauge_x_m"])),
        depths=tuple(map(float, stored.get("gauge_depth_m") or ())),
        array_numbers=tuple(map(int, stored.get("array_gauges") or ())),
        start=float(stored.get("analysis_start_s") or -math.inf),
        is_runup_limited=stored.get("ru2_m", 0) is None,
        discharge_interval=(float(low or 0), float(high)) if high else None,
    )


def _list_cells(channel: RecordChannel) -> list[object]:
    """List a log column's cells: numbers as numbers, and all others verbatim."""
    column = channel.column.require_valid()
    if column.cells and column.has_leading_zeros:
        return list(column.cells)
    return [column.unreadable.get(row, value) for row, value in enumerate(column.values.tolist())]
