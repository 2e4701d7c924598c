"""Reader of tables with one case per row, written by the user or by `study next`."""

import warnings
from pathlib import Path

from crestline.core.errors import AssumptionWarning, InputError
from crestline.core.text import format_list, match_labels, suggest_name
from crestline.ensemble.designs import DesignPoint
from crestline.flume.settings.sweep import KEY_UNITS, MAX_CASES, format_key_heading
from crestline.flume.simulation.readers.case_file import convert_column
from crestline.io.tables import read_table
from crestline.tables.declarations import (
    SEA_STATE_RESULTS,
    SLIDE_RESULTS,
    SOLVER_DIAGNOSTICS,
    WAVE_RESULTS,
)
from crestline.tables.numbers import DecimalMark
from crestline.tables.table import COMMENT_REASON

_LABEL_COLUMNS = (
    "name", "id", "run", "test", "label", "note", "notes", "comment", "comments", "remark",
    "remarks",
)  # fmt: skip
# Columns that `study next` writes in addition to the inputs.
_PROPOSAL_COLUMNS = ("line", "prediction", "lower", "upper", "in_domain", "variance_removed")


def read_case_table(
    file: Path,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    *,
    first_number: int = 1,
) -> list[tuple[str, DesignPoint]]:
    """Read a table whose columns are case keys.

    Parameters
    ----------
    file : Path
        Path of the table.
    sheet, decimal
        Worksheet and decimal mark; detected by default.
    first_number : int, optional
        Name of the first case, if the table has no column "case".

    Returns
    -------
    list[tuple[str, DesignPoint]]
        Name and values of each case, in the units of a case file.

    Raises
    ------
    InputError
        If a column is not a case key or a label, or there are no or too many rows.
    """
    table = read_table(file, sheet=sheet, decimal=decimal).require_well_formed()
    for row in (row for row in table.skipped_rows if row.reason != COMMENT_REASON):
        warnings.warn(row.format_note(table.source), AssumptionWarning, stacklevel=2)
    if not 0 < len(table) <= MAX_CASES:
        raise InputError(
            f"{table.source} has {len(table):,} cases, and must have 1 to {MAX_CASES:,}."
        )
    keys = {
        name: key
        for key in KEY_UNITS
        for name in (key, key.replace(".", "_"), format_key_heading(key))
    }
    names, columns = [str(first_number + row) for row in range(len(table))], {}
    for column in table.columns.values():
        matching_keys = {keys[name] for name in match_labels(column.name, keys)}
        if len(matching_keys) == 1 and (key := matching_keys.pop()) not in columns:
            unit = KEY_UNITS[key]
            columns[key] = (
                column.values if unit is None else convert_column(table, column, unit or "-")
            )
        elif column.name.lower() == "case":
            names = [str(cell).removesuffix(".0") for cell in column.cells or column.values]
        elif column.name in (
            *WAVE_RESULTS,
            *SLIDE_RESULTS,
            *SEA_STATE_RESULTS,
            *SOLVER_DIAGNOSTICS,
        ):
            raise InputError(
                f"In {table.source}, {column.name!r} is a result of a simulation, which no case can"
                " set.",
                hint="For `study next`, fit a model to what the sweep varied, without --recipe.",
            )
        elif column.name.lower() not in (*_LABEL_COLUMNS, *_PROPOSAL_COLUMNS):
            raise InputError(
                f"In {table.source}, the column {column.name!r} is not a key of a case, or"
                f" repeats one.{suggest_name(column.name, KEY_UNITS)}",
                hint=f"The columns can be case, note, {format_list(KEY_UNITS, quote=False)}.",
            )
    if not columns:
        raise InputError(f"{table.source} has no column that is a key of a case.")
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [
        (name, dict(zip(columns, row, strict=True))) for name, row in zip(names, rows, strict=True)
    ]
