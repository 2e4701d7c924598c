"""CSV tables of a sweep's results and failures."""

from collections.abc import Sequence

from crestline.core.data_origin import DataOrigin
from crestline.ensemble.designs import round_to_five_digits
from crestline.ensemble.store import MemberResult
from crestline.flume.settings.sweep import format_key_heading
from crestline.flume.simulation.compute.setup.sweep_cases import SweepCase, list_varied_keys
from crestline.io.csv_output import format_csv
from crestline.tables.declarations import (
    FLUME_SWEEP,
    KNOWN_ERROR_MAX,
    KNOWN_ERROR_MIN,
    NOT_RECORDED,
    SEA_STATE_RESULTS,
    SLIDE_INPUTS,
    SLIDE_RESULTS,
    SOLVER_DIAGNOSTICS,
    UNFILTERED_RESULTS,
    WAVE_RESULTS,
)

SweepRows = Sequence[tuple[SweepCase, MemberResult]]


def encode_sweep_tables(rows: SweepRows) -> dict[str, bytes]:
    """Encode table.csv, and failures.csv if any case failed.

    Parameters
    ----------
    rows : SweepRows
        Each case with its stored result.

    Returns
    -------
    dict[str, bytes]
        File contents by name.
    """
    inputs = list(dict.fromkeys(["flume.depth", *list_varied_keys([case for case, _ in rows])]))
    first_case = rows[0][0]
    slide = first_case.plan.case.slide
    succeeded = [row for row in rows if not row[1].failure]
    failed = [row for row in rows if row[1].failure]

    def build_input_columns(rows: SweepRows) -> list[tuple[str, list[object]]]:
        columns: list[tuple[str, list[object]]] = [
            ("case", [case.name for case, _ in rows]),
            *DataOrigin.SIMULATED.build_column(len(rows)).items(),
        ]
        for key in inputs:
            values = [case.get_setting(key) for case, _ in rows]
            columns.append((format_input_heading(first_case, key), list(values)))
        return columns

    names: Sequence[str] = WAVE_RESULTS
    if first_case.plan.case.wave.is_periodic:
        names = SEA_STATE_RESULTS
    if slide:
        # A mass that follows from the slide's length is a result: no case can set both.
        derived = ["initial_mass_kg"] if slide.mass is None else []
        specified = [name for name in SLIDE_INPUTS if name not in derived]
        names = (*specified, WAVE_RESULTS[0], *derived, *SLIDE_RESULTS, *WAVE_RESULTS[1:])
    bounds = [f"{name}_{bound}" for name in names for bound in (KNOWN_ERROR_MIN, KNOWN_ERROR_MAX)]
    optional = [
        name
        for name in (*UNFILTERED_RESULTS, *bounds)
        if any(name in result.values for _, result in succeeded)
    ]
    measured = [
        (name, [_round_if_float(result.values.get(name)) for _, result in succeeded])
        for name in (*names, *SOLVER_DIAGNOSTICS, *optional)
        if name not in map(format_key_heading, inputs)
    ]
    cautions: list[object] = [_format_cautions(result) for _, result in succeeded]
    columns = [*build_input_columns(succeeded), *measured, ("cautions", cautions)]
    FLUME_SWEEP.check_headings(heading for heading, _ in columns)
    files = {"table.csv": format_csv(columns)}
    if failed:
        reasons = ("failure", [result.failure for _, result in failed])
        files["failures.csv"] = format_csv([*build_input_columns(failed), reasons])
    return {name: text.encode() for name, text in files.items()}


def format_input_heading(case: SweepCase, key: str) -> str:
    """Format the heading of a setting in table.csv.

    Parameters
    ----------
    case : SweepCase
        Any case of the sweep.
    key : str
        Dotted key of the setting.

    Returns
    -------
    str
        The heading.
    """
    # A study would interpret slope_deg as the slide's slope.
    is_ambiguous = case.plan.case.slide and key == "dike.slope_deg"
    return "dike_slope_deg" if is_ambiguous else format_key_heading(key)


def _format_cautions(result: MemberResult) -> str:
    """Join a result's cautions, or state that its record has none stored."""
    return NOT_RECORDED if result.cautions is None else " ".join(result.cautions)


def _round_if_float(value: object) -> object:
    """Round a float to five significant digits; return any other value unchanged."""
    return round_to_five_digits(value) if isinstance(value, float) else value
