"""Tables of measured waves: one row per gauge, or one row per test for `study`."""

import math
import re
from collections.abc import Sequence

from crestline.core.data_origin import DataOrigin
from crestline.core.text import split_bracket
from crestline.flume.recordings.gauges.logged_tests import RunLog
from crestline.flume.recordings.result_tables import TableColumns, collect_columns
from crestline.flume.wave_analysis.campaign import MeasuredTest
from crestline.flume.wave_analysis.gauge_analysis import MeasuredWave
from crestline.tables.declarations import GAUGE_CAMPAIGN

# Source key by campaign heading. The headings are those that the landslide recipe expects.
_WAVE_COLUMNS = {
    "amplitude_m": "amplitude_m",
    "wave_height_m": "height_m",
    "period_s": "period_s",
    "celerity_m_s": "celerity_m_s",
    "wavelength_m": "length_m",
    "amplitude_error_m": "amplitude_error_m",
    "gauge": "gauge",
    "flags": "flags",
}
_SLIDE_COLUMNS = {"velocity [m/s]": "entry_velocity_m_s", "thickness [m]": "entry_thickness_m"}


def build_gauge_columns(tests: Sequence[MeasuredTest], with_test: bool) -> TableColumns:
    """Build the table with one row per gauge (waves.csv).

    Parameters
    ----------
    tests : Sequence[MeasuredTest]
        The analysed tests.
    with_test : bool
        Whether to start with a "test" column.

    Returns
    -------
    TableColumns
        The cells of each column, by heading.
    """
    rows = [(test, trace.wave) for test in tests for trace in test.traces]
    columns = {"test": [test.name for test, _ in rows]} if with_test else {}
    columns |= collect_columns([wave for _, wave in rows])
    return columns | build_origin_column([test.origin for test, _ in rows])


def build_campaign_columns(
    log: RunLog, tests: Sequence[MeasuredTest], waves: Sequence[MeasuredWave]
) -> TableColumns:
    """Build the table with one row per test (table.csv).

    Parameters
    ----------
    log : RunLog
        The run log. A column that clashes with a measured one gets the prefix "logged ".
    tests : Sequence[MeasuredTest]
        The analysed tests, in the log's order.
    waves : Sequence[MeasuredWave]
        The representative wave of each test.

    Returns
    -------
    TableColumns
        The log's columns, then the measured ones, by heading.
    """
    measured: TableColumns = {"depth_m": [test.depth for test in log.tests]}
    for heading, key in _SLIDE_COLUMNS.items():
        if any(key in test.slide_entry for test in log.tests):
            measured[heading] = [test.slide_entry.get(key, math.nan) for test in log.tests]
    wave_columns = collect_columns(waves)
    measured |= {heading: wave_columns[key] for heading, key in _WAVE_COLUMNS.items()}
    GAUGE_CAMPAIGN.check_headings(measured)
    origins = [None if test.failure else test.origin for test in tests]
    return join_log_columns(log, measured | build_origin_column(origins))


def join_log_columns(log: RunLog, measured: TableColumns) -> TableColumns:
    """Put a run log's columns before the measured ones.

    Parameters
    ----------
    log : RunLog
        The run log. A column that clashes with a measured one gets the prefix "logged ".
    measured : TableColumns
        The measured columns, in the log's order.

    Returns
    -------
    TableColumns
        All columns, by heading.
    """
    measured_stems = set(map(_strip_unit, measured))
    logged = {
        f"logged {heading}" if _strip_unit(heading) in measured_stems else heading: values
        for heading, values in log.columns.items()
    }
    return logged | measured


def _strip_unit(heading: str) -> str:
    """Reduce a heading to its lower-case name, without a unit."""
    return re.sub(r"(_[mc]?m)?(_s)?$", "", split_bracket(heading)[0].casefold().replace(" ", "_"))


def build_origin_column(origins: Sequence[DataOrigin | None]) -> TableColumns:
    """Build the "data" column.

    Parameters
    ----------
    origins : Sequence[DataOrigin | None]
        The origin of each row; None for a test without a record.

    Returns
    -------
    TableColumns
        The column; none unless a row is simulated or synthetic.
    """
    if not any(origin and origin.is_generated for origin in origins):
        return {}
    labels = {None: "", DataOrigin.AS_GIVEN: "measured"}
    return {"data": [labels.get(origin, str(origin)) for origin in origins]}
