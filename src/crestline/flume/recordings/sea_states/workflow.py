"""Measurement of the sea state in one record, one simulation or a directory of tests."""

import math
import os
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from crestline.core.constants import GRAVITY
from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.core.parallel import Progress, Runner, ignore_progress
from crestline.core.text import format_list
from crestline.flume.recordings.flag_descriptions import FLAG_DESCRIPTIONS
from crestline.flume.recordings.gauges.logged_tests import LoggedTest, RunLog, SimulatedLayout
from crestline.flume.recordings.gauges.readers.run_log import (
    find_result_record,
    read_run_log,
    read_test,
)
from crestline.flume.recordings.result_tables import open_table_output
from crestline.flume.recordings.sea_states.readers import apply_layout, read_sea_state_record
from crestline.flume.recordings.sea_states.result import SeaStateMeasurements
from crestline.flume.recordings.sea_states.writers import (
    build_detail_tables,
    build_sea_state_columns,
    build_study_columns,
    select_sea_state,
)
from crestline.flume.settings.recordings import SpectrumSettings
from crestline.flume.wave_analysis.sea_state_analysis import SeaStateTest, analyse_test
from crestline.io.csv_output import format_csv
from crestline.io.output_directory import OutputFile, OutputSpec, list_figure_files
from crestline.io.settings import validate_settings
from crestline.io.tables import TableSource

_MAX_HM0_OVER_DEPTH = 3
"""Even at the shoreline of a shallow foreshore, a higher ratio indicates a wrong unit."""
_MAX_STEEPNESS = 0.15
"""Of Hm0 over the deep-water wavelength of Tm-1,0: twice that of the steepest seas."""
_MAX_SERIAL_TESTS = 8
_OUTPUT = OutputSpec(
    "flume spectrum",
    (
        *("report.html", "sea_states.csv", "table.csv", "spectra.csv", "individual_waves.csv"),
        *("runup.csv", "volumes.csv", *list_figure_files("test-#")),
    ),
)


def measure_spectrum(
    record: TableSource,
    *,
    log: TableSource | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
    **options: Any,
) -> SeaStateMeasurements:
    """Measure the sea state at each gauge, and the reflection, run-up and overtopping.

    Parameters
    ----------
    record : TableSource
        Path or DataFrame of times and water levels, the output directory of `flume run`, or a
        directory with one record per test.
    log : TableSource | None, optional
        Run log for a directory: one row per test, with its record's name, its depth and any other
        inputs.
    out : str | os.PathLike[str] | None, optional
        Directory for the tables and the report, or a .csv file for the table alone.
    overwrite : bool, optional
        Also replace files in `out` that this job did not write, other than inputs.
    progress : Progress, optional
        Callback for progress updates.
    **options : Any
        Options of `crestline flume spectrum` (the fields of `SpectrumSettings`), such as `depth`
        [m], `unit`, `rate` [Hz], `positions` [m] or `tray_width` [m].

    Returns
    -------
    SeaStateMeasurements
        The sea states, their table and notes.

    Raises
    ------
    InputError
        If an option is invalid, the depth is missing, or no record has a measurable sea state.
    """
    settings = validate_settings(SpectrumSettings, options, "the options")
    out = None if out is None else Path(out)
    path = Path(record) if isinstance(record, str | os.PathLike) else None
    is_result = path is not None and (path / "summary.json").is_file() and find_result_record(path)
    if path and path.is_dir() and not is_result:
        run_log = read_run_log(path, log, settings, out)
        inputs = [log, *(test.record_path for test in run_log.tests)]
        output = open_table_output(out, _OUTPUT, inputs, overwrite)
        result = _measure_campaign(run_log, settings, progress)
    elif log is not None or settings.at is not None:
        raise InputError("--log and --at require a directory of records, not a single record.")
    else:
        logged = read_test(path.resolve().stem if path else "record", path, settings.depth)
        output = open_table_output(out, _OUTPUT, [logged.record_path], overwrite, ["table.csv"])
        source = logged.record_path or record
        test = _measure_record(logged.name, source, settings, logged.depth, logged.layout)
        _require_sea_state([test])
        table = build_sea_state_columns([test], with_test=False)
        result = SeaStateMeasurements([test], table, test.notes + logged.cautions)
    if isinstance(output, OutputFile):
        output.write(result.to_csv().encode())
    elif output:
        output.write_files(_build_files(result, progress))
    # The report explains the flags in its own blocks; the console needs them as notes.
    flags = [state.flags for state in result.selected or result.sea_states]
    raised = dict.fromkeys(chain(*flags, *(test.flags for test in result.tests)))
    explanations = [f"{flag}: {FLAG_DESCRIPTIONS[flag]}" for flag in raised]
    return replace(result, notes=result.notes + explanations)


def _build_files(result: SeaStateMeasurements, progress: Progress) -> dict[str, bytes]:
    """Render the report and encode the tables, by relative path."""
    from crestline.flume.recordings.sea_states.report import build_sea_state_page
    from crestline.report.page import render_report

    tables = build_detail_tables(result.tests)
    tables["sea_states.csv"] = build_sea_state_columns(result.tests, result.selected is not None)
    if result.selected is not None:
        tables["table.csv"] = result.table
    runner = Runner(-1 if len(result.tests) > _MAX_SERIAL_TESTS else 1, progress)
    files = render_report(build_sea_state_page(result.tests, result.selected, result.notes), runner)
    return files | {name: format_csv(table.items()).encode() for name, table in tables.items()}


def _measure_record(
    name: str,
    source: TableSource,
    settings: SpectrumSettings,
    depth: float,
    layout: SimulatedLayout | None,
) -> SeaStateTest:
    """Read and analyse one record, and check its waves against `depth` [m]."""
    record = read_sea_state_record(source, settings, depth)
    if layout:
        record, settings = apply_layout(record, layout, settings)
    if record.origin is DataOrigin.SIMULATED:  # its zero level is exact
        settings = settings.model_copy(update={"zero": False})
    test = analyse_test(name, record, settings)
    for state in (trace.sea_state for trace in test.measured_traces):
        wavelength = GRAVITY * state.tm10_s**2 / math.tau
        max_hm0 = min(_MAX_HM0_OVER_DEPTH * max(depth, state.depth_m), _MAX_STEEPNESS * wavelength)
        if state.hm0_m > max_hm0 * (math.sqrt(2) if "regular waves" in state.flags else 1):
            raise InputError(
                f"{name}, gauge {state.gauge!r}: Hm0 = {state.hm0_m:.3g} m is impossible at"
                f" Tm-1,0 = {state.tm10_s:.3g} s in {depth:g} m of water.",
                hint="Check the units, --rate and the depth, or choose the gauges with --gauge.",
            )
    return test


def _measure_logged_test(test: LoggedTest, settings: SpectrumSettings) -> SeaStateTest:
    """Analyse one test, recording an input error as its flag so that the others continue."""
    if test.record_path is None:
        return SeaStateTest(
            test.name, flags=("no record",), notes=[f"Test {test.name} has no record."]
        )
    try:
        return _measure_record(test.name, test.record_path, settings, test.depth, test.layout)
    except InputError as error:
        return SeaStateTest(test.name, flags=("record unreadable",), notes=[str(error)])


def _require_sea_state(tests: list[SeaStateTest]) -> None:
    """Raise InputError, with the first test's cause, if no gauge has a sea state."""
    if any(test.measured_traces for test in tests):
        return
    test = next((test for test in tests if test.traces), None)
    if test is None:
        raise InputError(next(t.notes[0] for t in tests if "record unreadable" in t.flags))
    state = test.traces[0].sea_state
    raise InputError(
        f"{test.name}, gauge {state.gauge!r}: {state.flags[0]}.",
        hint=FLAG_DESCRIPTIONS[state.flags[0]],
    )


def _measure_campaign(
    log: RunLog, settings: SpectrumSettings, progress: Progress
) -> SeaStateMeasurements:
    """Analyse every test of the log, and build the study table."""
    tasks = [partial(_measure_logged_test, test, settings) for test in log.tests]
    tests = Runner(progress=progress).run_tasks("Measuring", tasks)
    _require_sea_state(tests)
    selected = [select_sea_state(test, settings.at) for test in tests]
    notes = [*log.notes, *(note for test in tests for note in test.notes)]
    notes += [caution for test in log.tests for caution in test.cautions]
    if missing_count := sum(math.isnan(state.hm0_m) for state in selected):
        notes.append(f"{missing_count} of {len(tests)} tests have no Hm0: see their flags.")
    if gauges := sorted({state.gauge for state in selected} - {"incident", ""}):
        notes.append(
            f"The table's Hm0 at {format_list(gauges)} includes reflected waves. For the incident"
            " waves, give the --positions of three or more gauges, and omit --at."
        )
    return SeaStateMeasurements(tests, build_study_columns(log, tests, selected), notes, selected)
