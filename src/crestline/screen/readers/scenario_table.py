"""Scenarios from a spreadsheet: one in each row, with the keys of a scenario file as headings."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crestline.core.errors import InputError
from crestline.core.text import format_cell_label, format_list, split_bracket, suggest_name
from crestline.ensemble.distributions import NUMERIC_KEYS, TEXT_KEYS
from crestline.io.tables import read_table
from crestline.screen.settings.document import MAX_SCENARIOS, ScenarioTableSettings
from crestline.screen.settings.scenario import SCENARIO_SECTIONS, get_input_unit
from crestline.tables import Column, Table, parse_heading
from crestline.units import convert_units, is_dimensionless

_KEYS = [
    f"{table}.{key}"
    for table, keys in SCENARIO_SECTIONS.items()
    for key in keys.model_fields
    if key != "segments"
]
_NAME_HEADINGS = ("name", "scenario", "case", "id", "slide", "pool", "dam")
_COMMENT_HEADINGS = ("note", "notes", "comment", "comments", "remark", "remarks")
_AMBIGUOUS_HEADINGS = ("length", "x", "y")
# A key that occurs in two tables refers to the first, as in the minimal scenario file.
_SPELLINGS = {
    spelling.removesuffix(suffix): key
    for key in reversed(_KEYS)
    for spelling in (key.partition(".")[2], key.replace(".", "_"))
    for suffix in ("", "_deg")
    if spelling not in _AMBIGUOUS_HEADINGS
}


class PartialScenario(NamedTuple):
    """A name, and the keys that it sets in each table of a scenario."""

    name: str
    tables: dict[str, dict[str, Any]]


class ScenarioRows(NamedTuple):
    """The rows of a scenario table, the reader's notes, and a message for each skipped row."""

    parts: list[PartialScenario]
    notes: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()


def read_scenario_rows(options: ScenarioTableSettings | None, base_directory: Path) -> ScenarioRows:
    """Read a spreadsheet with one scenario per row.

    Parameters
    ----------
    options : ScenarioTableSettings | None
        Path and reader options; None gives one row that overrides nothing.
    base_directory : Path
        Directory against which the path is resolved.

    Returns
    -------
    ScenarioRows
        The rows, with numbers in SI units.

    Raises
    ------
    InputError
        If a heading, cell or unit is invalid, or the row count is out of range.
    """
    if options is None:
        return ScenarioRows([PartialScenario("", {})])
    table = read_table(
        base_directory / options.table, sheet=options.sheet, decimal=options.decimal
    ).require_well_formed()
    if not 0 < len(table) <= MAX_SCENARIOS:
        raise InputError(
            f"{table.source} has {len(table):,} rows, and must have 1 to {MAX_SCENARIOS:,}."
        )
    labels: list[list[Any]] = []
    columns: dict[str, dict[str, list[Any]]] = defaultdict(dict)
    for column in table.columns.values():
        stem = split_bracket(parse_heading(column.name, column.unit).stem)[0]
        heading = re.sub(r"[\s._-]+", "_", stem.lower())
        if heading in _NAME_HEADINGS:
            labels.append(list(column.cells or column.values.tolist()))
        elif heading not in _COMMENT_HEADINGS:
            key, parameter = _resolve_heading(heading, column, table)
            if parameter in columns[key]:
                raise InputError(f"In {table.source}, two columns give {key}.")
            columns[key][parameter] = _convert_cells(column.require_valid(), key, parameter, table)
    names = [
        " ".join(filter(None, map(format_cell_label, cells))) for cells in zip(*labels, strict=True)
    ]
    if len(set(filter(None, names))) < len(table):
        names = names or [""] * len(table)
        names = [f"{name} line {n}".strip() for name, n in zip(names, table.lines, strict=True)]
    skipped = (
        f"{table.source}, line {r.line} is not screened: {r.reason}." for r in table.skipped_rows
    )
    parts = [
        PartialScenario(name, _build_row_tables(columns, row)) for row, name in enumerate(names)
    ]
    return ScenarioRows(parts, table.notes, tuple(skipped))


def _resolve_heading(heading: str, column: Column, table: Table) -> tuple[str, str]:
    """Return a heading's key and distribution parameter: volume_low is `low` of slide.volume."""
    if heading in _SPELLINGS:
        return _SPELLINGS[heading], "value"
    name, _, parameter = heading.rpartition("_")
    if name in _SPELLINGS and parameter in (*NUMERIC_KEYS, *TEXT_KEYS):
        return _SPELLINGS[name], parameter
    raise InputError(
        f"In {table.source}, the column {column.name!r} is not a scenario key."
        f"{suggest_name(column.name, _SPELLINGS)}",
        hint=(
            f"The columns can be name, note, {format_list(_KEYS, quote=False)}. A unit goes in"
            " brackets, as in depth [ft]."
        ),
    )


def _convert_cells(column: Column, key: str, parameter: str, table: Table) -> list[Any]:
    """Return numbers in SI units, or text; None for an empty cell."""
    unit, values = get_input_unit(key), column.values
    if unit is not None and parameter not in TEXT_KEYS:
        stated = column.unit or split_bracket(column.name)[1] or parse_heading(column.name).unit
        # Only a blank takes the file's value. #REF! or "tbd" must not.
        missing_rows = np.flatnonzero(column.missing_mask).tolist()
        typed = {
            row: column.cells[row] for row in missing_rows if column.cells and column.cells[row]
        }
        if invalid := typed | column.unreadable:
            row, cell = next(iter(invalid.items()))
            raise InputError(
                f"{table.source}, line {table.lines[row]}: {column.name} is {cell!r}, not a number."
            )
        if not is_dimensionless(stated) and stated != unit and parameter != "sigma":
            try:
                if column.is_text:
                    raise InputError("it holds text where numbers are needed.")
                values = convert_units(values, str(stated), unit)
            except InputError as error:
                raise InputError(f"{table.source}, column {column.name!r}: {error}") from None
    return [
        None if is_missing else cell
        for cell, is_missing in zip(values.tolist(), column.missing_mask, strict=True)
    ]


def _build_row_tables(
    columns: dict[str, dict[str, list[Any]]], row: int
) -> dict[str, dict[str, Any]]:
    """Return the scenario tables that the non-empty cells of `row` set."""
    tables: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, parameters in columns.items():
        values = {name: cells[row] for name, cells in parameters.items() if cells[row] is not None}
        if {"value", "low", "high"} <= values.keys() and "best" not in values:
            values["best"] = values.pop("value")
        if values:
            table, _, name = key.partition(".")
            tables[table][name] = values["value"] if values.keys() == {"value"} else values
    return tables
