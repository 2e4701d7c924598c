"""Parsing of a case, and of the motion file of its paddle or block."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.flume.settings.case import FlumeCase, WaveSourceSettings
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan, plan_case
from crestline.flume.simulation.compute.setup.wave_sources.base import PrescribedMotion
from crestline.io.files import normalise_path
from crestline.io.settings import validate_settings
from crestline.io.tables import read_table
from crestline.tables import Column, Table, parse_heading
from crestline.units import convert_units


def parse_case(values: Mapping[str, Any], source_name: str, base_directory: Path) -> SimulationPlan:
    """Validate a case's tables, read its motion file if it has one, and plan the simulation.

    Parameters
    ----------
    values : Mapping[str, Any]
        Tables of the case, as read from TOML.
    source_name : str
        Name of the case in error messages.
    base_directory : Path
        Directory that `wave.file` is relative to.

    Returns
    -------
    SimulationPlan
        The plan.

    Raises
    ------
    InputError
        If the case or its motion file is invalid.
    """
    case = validate_settings(FlumeCase, values, source_name)
    if case.wave.file is None:
        return plan_case(case)
    file = base_directory / normalise_path(case.wave.file)
    return plan_case(case, read_motion(file, case.wave))


def convert_column(
    table: Table, column: Column, unit: str, default_unit: str | None = None
) -> Floats:
    """Convert a column that must have a finite number in every row.

    Parameters
    ----------
    table : Table
        Table that contains `column`, for error messages.
    column : Column
        Column to convert.
    unit : str
        Target unit.
    default_unit : str | None, optional
        Unit declared in the case, used if the heading has none; by default `unit`.

    Returns
    -------
    Floats
        Values in `unit`.

    Raises
    ------
    InputError
        If a cell is not a finite number, or the heading contradicts `default_unit`.
    """
    if column.require_valid().is_text or column.missing_mask.any() or np.isinf(column.values).any():
        row = 0 if column.is_text else int(np.argmin(np.isfinite(column.values)))
        raise InputError(
            f"{table.source}, line {table.lines[row]}: {column.name!r} needs a number."
        )
    quantities = {"m": ["length"], "s": ["time"]}.get(unit, [])
    heading_unit = parse_heading(column.name, column.unit, quantities).unit
    if heading_unit and default_unit and convert_units(np.ones(1), heading_unit, default_unit) != 1:
        raise InputError(
            f"In {table.source}, {column.name!r} is in {heading_unit}, but wave.unit is"
            f" {default_unit}."
        )
    return convert_units(column.values, heading_unit or default_unit or unit, unit)


def read_motion(file: Path, wave: WaveSourceSettings) -> PrescribedMotion:
    """Read the position of a paddle or block against time.

    Parameters
    ----------
    file : Path
        Table with a time column (named t or time, else the first) and a position column.
    wave : WaveSourceSettings
        Settings that select the sheet, decimal mark, column and unit.

    Returns
    -------
    PrescribedMotion
        The motion, relative to the first row.

    Raises
    ------
    InputError
        If the columns are ambiguous, the time does not increase, or the position is constant.
    """
    table = read_table(file, sheet=wave.sheet, decimal=wave.decimal).require_well_formed()
    time_headings = [
        heading
        for heading, column in table.columns.items()
        if column.name.lower().partition("_")[0] in ("t", "time")
    ]
    time_heading = (time_headings or list(table.columns))[0]
    position_headings = [
        name
        for name, column in table.columns.items()
        if name != time_heading and not column.is_text
    ]
    if len(table) < 2 or (wave.column is None and len(position_headings) != 1):
        raise InputError(
            f"{table.source} must have a column of times and one of positions, in two rows or"
            " more.",
            hint=f"Its columns are {format_list(table.columns)}. Name the position with"
            " wave.column.",
        )
    time = convert_column(table, table.columns[time_heading], "s")
    position = convert_column(
        table, table.get_column(wave.column or position_headings[0]), "m", wave.unit
    )
    if len(reversals := np.flatnonzero(np.diff(time) <= 0)):
        raise InputError(
            f"{table.source}, line {table.lines[reversals[0] + 1]}: the time, {time_heading!r},"
            " does not increase."
        )
    if not np.ptp(position):
        raise InputError(f"In {table.source}, the paddle or block never moves.")
    return PrescribedMotion(time - time[0], position - position[0])
