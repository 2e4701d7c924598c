"""Measurement of the first wave in one gauge record, or in a directory of tests with a run log."""

import math
import os
import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.core.parallel import Progress, Runner, ignore_progress
from crestline.core.text import format_list
from crestline.flume.recordings.gauges.logged_tests import LoggedTest, RunLog
from crestline.flume.recordings.gauges.readers.gauge_records import read_gauges
from crestline.flume.recordings.gauges.readers.run_log import read_run_log
from crestline.flume.recordings.gauges.result import WaveMeasurements
from crestline.flume.recordings.gauges.writers import build_campaign_columns, build_gauge_columns
from crestline.flume.recordings.result_tables import open_table_output
from crestline.flume.settings.recordings import WaveSettings
from crestline.flume.wave_analysis.campaign import MeasuredTest, select_wave
from crestline.flume.wave_analysis.gauge_analysis import GaugeTrace
from crestline.flume.wave_analysis.gauge_array import measure_gauges
from crestline.io.csv_output import format_csv
from crestline.io.output_directory import OutputFile, OutputSpec, list_figure_files
from crestline.io.settings import validate_settings
from crestline.io.tables import TableSource

_MAX_RELATIVE_ELEVATION = 5
"""Maximum surface elevation over depth. A higher one indicates a wrong unit."""
_DISTANCE_HEADING = re.compile(r"(?<![a-z])(dist(ance)?|range|(air)?gap)(?![a-z])", re.IGNORECASE)
_MAX_SERIAL_TESTS = 20
_OUTPUT = OutputSpec(
    "flume waves",
    ("report.html", "waves.csv", "table.csv", *list_figure_files("test-#", "test-#-#")),
)


def measure_waves(
    record: TableSource,
    *,
    log: TableSource | None = None,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
    **options: Any,
) -> WaveMeasurements:
    """Measure the first wave at each gauge.

    Parameters
    ----------
    record : TableSource
        Path or DataFrame of times and water levels, or a directory with one record per test.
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
        Options of `crestline flume waves` (the fields of `WaveSettings`), such as `depth` [m],
        `unit`, `gauges` or `positions` [m].

    Returns
    -------
    WaveMeasurements
        The waves, their table and notes.

    Raises
    ------
    InputError
        If an option is invalid, the depth is missing, or no record can be read.
    """
    settings = validate_settings(WaveSettings, options, "the options")
    out = None if out is None else Path(out)
    path = Path(record) if isinstance(record, str | os.PathLike) else None
    if path and path.is_dir():
        run_log = read_run_log(path, log, settings, out)
        inputs = [log, *(test.record_path for test in run_log.tests)]
        output = open_table_output(out, _OUTPUT, inputs, overwrite)
        result = _measure_campaign(run_log, settings, progress)
    elif log is not None or settings.at is not None:
        raise InputError("--log and --at require a directory of records, not a single record.")
    elif settings.depth is None:
        raise InputError("The still-water depth is required.", hint="Add --depth, such as 0.2.")
    else:
        output = open_table_output(out, _OUTPUT, [path], overwrite, unused=["table.csv"])
        test = _measure_record(path.stem if path else "record", record, settings, settings.depth)
        _reject_sea_states([test])
        if all(trace.wave.highest_m > 1.5 * trace.wave.amplitude_m for trace in test.traces):
            test.notes.append(
                "A later crest is much higher than the first. For a train from a wave maker, use"
                " `crestline flume spectrum`."
            )
        result = WaveMeasurements([test], build_gauge_columns([test], with_test=False), test.notes)
    if isinstance(output, OutputFile):
        output.write(result.to_csv().encode())
    elif output:
        from crestline.flume.recordings.gauges.report import render_waves_report

        is_campaign = result.selected is not None
        runner = Runner(-1 if len(result.tests) > _MAX_SERIAL_TESTS else 1, progress)
        files = render_waves_report(result.tests, result.selected, result.notes, runner)
        gauge_columns = build_gauge_columns(result.tests, is_campaign)
        files["waves.csv"] = format_csv(gauge_columns.items()).encode()
        if is_campaign:
            files["table.csv"] = result.to_csv().encode()
        output.write_files(files)
    return result


def _measure_record(
    name: str, source: TableSource, settings: WaveSettings, depth: float
) -> MeasuredTest:
    """Read and analyse one record, and check its elevations against `depth` [m]."""
    record = read_gauges(source, settings, depth)
    if record.origin is DataOrigin.SIMULATED:
        # A simulation's zero level is exact, and its wave may start immediately.
        settings = settings.model_copy(update={"zero": False})
    traces = measure_gauges(record.gauges, settings)
    for wave in (trace.wave for trace in traces):
        if wave.highest_m > _MAX_RELATIVE_ELEVATION * max(depth, wave.depth_m):
            raise InputError(
                f"{name}, gauge {wave.gauge!r}: the surface rises {wave.highest_m:.3g} m, in"
                f" {depth:g} m of water.",
                hint="Check the unit and the depth, or choose the gauges with --gauge.",
            )
    notes = list(record.notes)
    if settings.downward is None and not record.origin.is_generated:
        traces = _check_direction(name, traces, notes)
    suspect = [trace.wave.gauge for trace in traces if trace.wave.amplitude_m > depth]
    if suspect and not record.origin.is_generated:
        notes.append(
            f"{name}: at {format_list(suspect)}, the amplitude exceeds the depth. Check the unit."
        )
    return MeasuredTest(name, traces, notes, record.origin)


def _check_direction(name: str, traces: list[GaugeTrace], notes: list[str]) -> list[GaugeTrace]:
    """Refuse readings of the distance down to the water; flag those that are merely suspect."""
    hint = (
        "Add --downward if the readings fall as the water rises, as those of an ultrasonic sensor"
        " do, or else --no-downward."
    )
    inverted = []
    for trace in (trace for trace in traces if len(trace.time)):
        wave, trough = trace.wave, -float(trace.elevation.min())
        if {"sea state", "no wave"} & set(wave.flags) and "deep trough first" not in wave.flags:
            continue
        is_inverted = trough > 1.5 * trace.elevation.max()
        # A level above the bed has the depth as its zero; a distance has the sensor's height.
        has_offset = wave.zero_m > trough
        is_above_bed = math.isclose(wave.zero_m, wave.depth_m, rel_tol=0.02)
        is_named = _DISTANCE_HEADING.search(wave.gauge) is not None
        if has_offset and (is_named or (is_inverted and not is_above_bed)):
            raise InputError(
                f"{name}, gauge {wave.gauge!r}: the readings start at {wave.zero_m:.3g} m and fall"
                f" by {trough:.3g} m, so they may be distances down to the water.",
                hint=hint,
            )
        inverted.append(is_inverted)
    if not inverted or not all(inverted):
        return traces
    notes.append(f"{name}: a trough dominates at every gauge. {hint}")
    return [
        replace(trace, wave=replace(trace.wave, flags=(*trace.wave.flags, "direction uncertain")))
        for trace in traces
    ]


def _reject_sea_states(tests: list[MeasuredTest]) -> None:
    """Raise InputError if the records hold sea states, and no first wave."""
    waves = [(test.name, trace.wave) for test in tests for trace in test.traces]
    names = [name for name, wave in waves if "sea state" in wave.flags]
    if names and all(math.isnan(wave.amplitude_m) for _, wave in waves):
        raise InputError(
            f"{names[0]} records a sea state of irregular waves, which has no first wave.",
            hint="Use `crestline flume spectrum`, with the same options, for Hm0 and Tm-1,0. For an"
            " impulse wave, exclude its reflections with --until.",
        )


def _measure_logged_test(test: LoggedTest, settings: WaveSettings) -> MeasuredTest:
    """Analyse one test, recording an input error as its failure so that the others continue."""
    if test.record_path is None:
        return MeasuredTest(
            test.name, [], [f"Test {test.name} has no record."], failure="no record"
        )
    try:
        return _measure_record(test.name, test.record_path, settings, test.depth)
    except InputError as error:
        return MeasuredTest(test.name, [], [str(error)], failure="record unreadable")


def _measure_campaign(log: RunLog, settings: WaveSettings, progress: Progress) -> WaveMeasurements:
    """Analyse every test of the log, and build the campaign table."""
    tasks = [partial(_measure_logged_test, test, settings) for test in log.tests]
    tests = Runner(progress=progress).run_tasks("Measuring", tasks)
    if not any(test.traces for test in tests):
        raise InputError(next(t.notes[0] for t in tests if t.failure == "record unreadable"))
    _reject_sea_states(tests)
    selected = [select_wave(test, settings.at) for test in tests]
    notes = [*log.notes, *(note for test in tests for note in test.notes)]
    notes += [caution for test in log.tests for caution in test.cautions]
    if missing_count := sum(math.isnan(wave.amplitude_m) for wave in selected):
        notes.append(f"{missing_count} of {len(tests)} tests have no amplitude: see their flags.")
    if suspect := [
        t.name for t, w in zip(tests, selected, strict=True) if w.highest_m > 2 * w.amplitude_m
    ]:
        notes.append(
            f"In {format_list(suspect)}, a later crest is over twice as high as the first, which"
            " the table reports. If the first is a splash or a ripple, increase --threshold."
        )
    return WaveMeasurements(tests, build_campaign_columns(log, tests, selected), notes, selected)
