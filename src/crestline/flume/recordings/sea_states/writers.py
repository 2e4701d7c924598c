"""Tables of sea states: by gauge, by test for `study`, by frequency and by event."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crestline.flume.recordings.gauges.logged_tests import LoggedTest, RunLog
from crestline.flume.recordings.gauges.writers import build_origin_column, join_log_columns
from crestline.flume.recordings.result_tables import TableColumns, collect_columns, format_cell
from crestline.flume.wave_analysis.campaign import find_gauge_index
from crestline.flume.wave_analysis.sea_state_analysis import SeaStateTest
from crestline.flume.wave_analysis.sea_state_gauge import SeaState
from crestline.tables.declarations import KNOWN_ERROR_MAX, KNOWN_ERROR_MIN, SEA_STATE_CAMPAIGN

_CAMPAIGN_WAVE_KEYS = ("hm0_m", "tm10_total_s", "tm10_s", "tp_s")
_CAMPAIGN_DIAGNOSTIC_KEYS = ("hm0_error_m", "tm10_error_s", "wave_count", "gauge", "flags")


def _list_incident_values(test: SeaStateTest) -> dict[str, float]:
    """List the results of the separation, by heading."""
    if not (sea := test.incident):
        return {}
    return {
        "hm0_incident_m": sea.incident.hm0,
        "hm0_incident_error_m": sea.incident.hm0_error,
        "tp_incident_s": sea.incident.tp,
        "tm10_incident_s": sea.incident.tm10,
        "tm10_total_incident_s": sea.incident.tm10_total,
        "hm0_reflected_m": sea.reflected_hm0,
        "reflection_coefficient": sea.coefficient,
        "reflection_coefficient_error": sea.coefficient_error,
    }


def _list_structure_values(test: SeaStateTest) -> dict[str, float]:
    """List the run-up and overtopping results, by heading."""
    values: dict[str, float] = {}
    if test.runup:
        values |= {"ru2_m": test.runup.ru2, "ru2_error_m": test.runup.ru2_error}
    if tank := test.overtopping:
        probability = min(len(tank.volumes) / test.wave_count, 1)
        values |= {
            "mean_discharge_m2_s": tank.mean_discharge,
            "mean_discharge_error_m2_s": tank.mean_discharge_error,
            "overtopping_probability": probability if tank.has_reliable_count else math.nan,
            "max_volume_m3_per_m": float(tank.volumes.max(initial=0)),
        }
    return values


def _list_known_errors(logged: LoggedTest, test: SeaStateTest) -> dict[str, float]:
    """List the bounds of a simulated discharge's relative error, for the intervals of a study."""
    interval = logged.layout.discharge_interval if logged.layout else None
    if not (interval and interval[0] and test.overtopping and test.overtopping.mean_discharge):
        return {}
    discharge = test.overtopping.mean_discharge
    return {
        f"mean_discharge_m2_s_{KNOWN_ERROR_MIN}": discharge / interval[1] - 1,
        f"mean_discharge_m2_s_{KNOWN_ERROR_MAX}": discharge / interval[0] - 1,
    }


def _transpose_rows(rows: Sequence[dict[str, float]]) -> TableColumns:
    """Build a column for each key of any row, blank in the other rows."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: [format_cell(row.get(key, math.nan)) for row in rows] for key in keys}


def build_sea_state_columns(tests: Sequence[SeaStateTest], with_test: bool) -> TableColumns:
    """Build the table with one row per gauge (sea_states.csv).

    Parameters
    ----------
    tests : Sequence[SeaStateTest]
        The analysed tests. Their own results are repeated in each gauge's row.
    with_test : bool
        Whether to start with a "test" column.

    Returns
    -------
    TableColumns
        The cells of each column, by heading.
    """
    rows = [(test, trace.sea_state) for test in tests for trace in test.traces]
    columns: TableColumns = {"test": [test.name for test, _ in rows]} if with_test else {}
    columns |= collect_columns([replace(s, flags=s.flags + test.flags) for test, s in rows])
    flags = columns.pop("flags")
    columns |= _transpose_rows([_list_incident_values(test) for test, _ in rows])
    columns |= _transpose_rows([_list_structure_values(test) for test, _ in rows])
    return columns | {"flags": flags} | build_origin_column([test.origin for test, _ in rows])


def select_sea_state(test: SeaStateTest, gauge: str | None) -> SeaState:
    """Select the sea state that represents a test in the campaign table.

    Parameters
    ----------
    test : SeaStateTest
        The analysed test.
    gauge : str | None
        A gauge name, or "highest" for the largest Hm0. None selects the incident waves, or the
        first gauge if there is no array.

    Returns
    -------
    SeaState
        The sea state, with the test's flags; blank if the test's array gave no incident waves.
    """
    states = [trace.sea_state for trace in test.traces]
    selected = states[0] if states else SeaState("")
    if states and gauge == "highest":
        selected = max(states, key=lambda state: np.nan_to_num(state.hm0_m))
    elif states and gauge:
        names = [state.gauge for state in states]
        selected = states[find_gauge_index(names, gauge, f"Test {test.name}: --at")]
    elif test.incident:
        waves, first = test.incident.incident, test.incident.gauges[0]
        reference = next(state for state in states if state.gauge == first)
        selected = SeaState(
            "incident",
            hm0_m=waves.hm0,
            tp_s=waves.tp,
            tm10_s=waves.tm10,
            tm10_total_s=waves.tm10_total,
            hm0_error_m=waves.hm0_error,
            tp_error_s=waves.tp_error,
            tm10_error_s=waves.tm10_error,
            wave_count=reference.wave_count,
            flags=reference.flags,
        )
    elif test.has_array:
        selected = SeaState("incident", flags=selected.flags)
    return replace(selected, flags=selected.flags + test.flags)


def build_study_columns(
    log: RunLog, tests: Sequence[SeaStateTest], selected: Sequence[SeaState]
) -> TableColumns:
    """Build the table with one row per test (table.csv).

    Parameters
    ----------
    log : RunLog
        The run log.
    tests : Sequence[SeaStateTest]
        The analysed tests, in the log's order.
    selected : Sequence[SeaState]
        The sea state that represents each test.

    Returns
    -------
    TableColumns
        The log's columns, then the measured ones, by heading.
    """
    states = collect_columns(selected)
    measured: TableColumns = {"depth_m": [test.depth for test in log.tests]}
    measured |= {key: states[key] for key in _CAMPAIGN_WAVE_KEYS}
    measured |= _transpose_rows(
        [{"reflection_coefficient": t.incident.coefficient} if t.incident else {} for t in tests]
    )
    measured |= _transpose_rows([_list_structure_values(test) for test in tests])
    measured |= _transpose_rows(
        [_list_known_errors(*pair) for pair in zip(log.tests, tests, strict=True)]
    )
    measured |= {key: states[key] for key in _CAMPAIGN_DIAGNOSTIC_KEYS}
    SEA_STATE_CAMPAIGN.check_headings(measured)
    origins = [test.origin if test.traces else None for test in tests]
    return join_log_columns(log, measured | build_origin_column(origins))


def build_detail_tables(tests: Sequence[SeaStateTest]) -> dict[str, TableColumns]:
    """Build the tables of spectra, individual waves, run-up maxima and overtopping volumes.

    Parameters
    ----------
    tests : Sequence[SeaStateTest]
        The analysed tests.

    Returns
    -------
    dict[str, TableColumns]
        The tables that have a source, by file name.
    """
    tables: dict[str, TableColumns] = {}

    def append_rows(file_name: str, test: SeaStateTest, **columns: ArrayLike) -> None:
        row_count = max(np.size(values) for values in columns.values() if np.ndim(values))
        labels = build_origin_column([test.origin, *(other.origin for other in tests)])
        columns = {"test": test.name, **columns, **{key: v[0] for key, v in labels.items()}}
        for heading, values in columns.items():
            cells = map(format_cell, np.broadcast_to(np.asarray(values), row_count).tolist())
            tables.setdefault(file_name, {}).setdefault(heading, []).extend(cells)

    for test in tests:
        spectra = []
        for trace in test.traces:
            if trace.spectrum and (waves := trace.waves):
                spectra.append((trace.gauge.name, trace.spectrum.frequency, trace.spectrum.density))
                append_rows(
                    "individual_waves.csv",
                    test,
                    gauge=trace.gauge.name,
                    time_s=trace.time[0] + waves.start_times,
                    height_m=waves.heights,
                    period_s=waves.periods,
                )
        if sea := test.incident:
            spectra.append(("incident", sea.incident.frequency, sea.incident.density))
            spectra.append(("reflected", sea.incident.frequency, sea.reflected_density))
        for name, frequency, density in spectra:
            append_rows(
                "spectra.csv", test, gauge=name, frequency_hz=frequency, density_m2_per_hz=density
            )
        if test.runup:
            append_rows("runup.csv", test, time_s=test.runup.times, runup_m=test.runup.maxima)
        if tank := test.overtopping:
            append_rows("volumes.csv", test, time_s=tank.times, volume_m3_per_m=tank.volumes)
    return tables
