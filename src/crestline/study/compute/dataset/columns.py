"""The columns that a study can refer to: the table's, and those derived from them."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crestline.core.constants import GRAVITY
from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.core.text import find_label, match_labels, normalise_text
from crestline.predictor.expressions import Expression, format_usage, parse_expression, quote_name
from crestline.predictor.formulas import FORMULAS
from crestline.predictor.preprocessing import (
    ColumnValues,
    FroudeScaling,
    InputColumn,
    Preprocessing,
)
from crestline.study.compute.dataset.column_names import format_froude_group
from crestline.study.settings import StudySettings
from crestline.tables import Column, Table
from crestline.tables.declarations import GENERATION_FACTOR, find_declared_units, has_simulated_rows
from crestline.tables.headings import split_stated_unit
from crestline.units import compute_froude_scale, is_dimensionless, is_length

_CONSTANTS = {"pi": float(np.pi), "g": GRAVITY}
_RATIO = re.compile(r"/|\*|_over_|ratio|(^|[ _])rel(ative)?([ _]|$)", re.IGNORECASE)
_MISSING_VALUE_CODES = (-999, -9999, -99999)


@dataclass(frozen=True)
class StudyColumns:
    """A table and its derived columns. Methods that change them return a copy.

    Attributes
    ----------
    table : Table
        Source table.
    preprocessing : Preprocessing
        Definitions of the input and derived columns.
    key_of_heading : dict[str, str]
        Key of each table column: its name without the unit, if that is unique.
    derived_units : dict[str, str | None]
        Stated unit of each derived column.
    """

    table: Table
    preprocessing: Preprocessing
    key_of_heading: dict[str, str]
    derived_units: dict[str, str | None]

    @cached_property
    def values(self) -> ColumnValues:
        """The values of all columns, by key."""
        return ColumnValues(self.preprocessing, self.table)

    @property
    def keys(self) -> list[str]:
        """The keys of the input columns, then of the derived ones."""
        return [*self.preprocessing.inputs, *self.preprocessing.derived]

    def has_column(self, name: str) -> bool:
        """Test whether a name refers to a column.

        Parameters
        ----------
        name : str
            Name as typed.

        Returns
        -------
        bool
            True if it matches a table column or a derived one.
        """
        return self.table.has_column(name) or bool(match_labels(name, self.preprocessing.derived))

    def resolve_key(self, name: str) -> str:
        """Find the column that a name refers to.

        Parameters
        ----------
        name : str
            Name as typed, with or without its unit.

        Returns
        -------
        str
            The column's key.

        Raises
        ------
        InputError
            If `name` matches no column, or several.
        """
        derived = list(self.preprocessing.derived)
        bare = split_stated_unit(normalise_text(name))[0]
        if bare in derived:
            return bare
        if self.table.has_column(name):
            return self.key_of_heading[self.table.find_heading(name)]
        return find_label(name, [*self.table.columns, *derived], self.table.source)

    def get_unit(self, key: str) -> str | None:
        """Return a column's unit.

        Parameters
        ----------
        key : str
            Column key.

        Returns
        -------
        str | None
            The unit stated or implied by the name's suffix; None if there is none.
        """
        inputs = self.preprocessing.inputs
        return inputs[key].effective_unit if key in inputs else self.derived_units[key]

    def resolve_expression(self, text: str) -> Expression:
        """Parse an expression, replacing column names by their keys.

        Parameters
        ----------
        text : str
            Source text; g and pi are constants unless they name columns.

        Returns
        -------
        Expression
            The expression over keys.
        """

        def resolve_name(name: str) -> str:
            if name.lower() in FORMULAS and not self.has_column(name):
                raise InputError(
                    f"{format_usage(name.lower())}.", hint="Give a column or a number for each."
                )
            is_constant = name in _CONSTANTS and name not in self.keys
            return repr(_CONSTANTS[name]) if is_constant else quote_name(self.resolve_key(name))

        return parse_expression(parse_expression(text).substitute_names(resolve_name))

    def derive_column(self, heading: str, expression: Expression) -> StudyColumns:
        """Add a derived column.

        Parameters
        ----------
        heading : str
            Its name, with an optional unit.
        expression : Expression
            Its definition over existing keys.

        Returns
        -------
        StudyColumns
            A copy with the column.
        """
        name, unit = split_stated_unit(normalise_text(heading))
        if name in self.keys:
            raise InputError(
                f"The derived column {name!r} has the name of another column.",
                hint="Choose a new name.",
            )
        derived = {**self.preprocessing.derived, name: expression.text}
        return replace(
            self,
            preprocessing=replace(self.preprocessing, derived=derived),
            derived_units={**self.derived_units, name: unit},
        )

    def _get_heading(self, key: str) -> str:
        """Return the table's heading of an input column."""
        return next(heading for heading, name in self.key_of_heading.items() if name == key)

    def assign_unit(self, key: str, unit: str) -> StudyColumns:
        """Set the unit of an input column that states none.

        Parameters
        ----------
        key : str
            Column key.
        unit : str
            Unit of its values.

        Returns
        -------
        StudyColumns
            A copy with the unit.
        """
        heading = self._get_heading(key)
        inputs = dict(self.preprocessing.inputs)
        inputs[key] = replace(inputs[key], unit=unit)
        table = _assign_units(self.table, {heading: unit})
        return replace(self, table=table, preprocessing=replace(self.preprocessing, inputs=inputs))

    def replace_column(self, key: str, column: Column) -> StudyColumns:
        """Replace the data of an input column, masking logger codes such as -999.

        Parameters
        ----------
        key : str
            Column key.
        column : Column
            The new data, with one value per table row. A unit that is already assigned is kept.

        Returns
        -------
        StudyColumns
            A copy with the data.
        """
        heading = self._get_heading(key)
        inputs = dict(self.preprocessing.inputs)
        column = replace(column, unit=inputs[key].unit or column.unit)
        inputs[key] = replace(inputs[key], unit=column.unit, is_text=column.is_text)
        table = replace(self.table, columns={**self.table.columns, heading: column})
        table = _mask_missing_codes(table)
        return replace(
            self,
            table=replace(table, notes=tuple(dict.fromkeys(table.notes))),
            preprocessing=replace(self.preprocessing, inputs=inputs),
        )

    def get_input_column(self, key: str) -> Column | None:
        """Return the table column that a key refers to.

        Parameters
        ----------
        key : str
            Column key.

        Returns
        -------
        Column | None
            The column; None if `key` is derived.
        """
        headings = [heading for heading, name in self.key_of_heading.items() if name == key]
        return self.table.columns[headings[0]] if headings else None

    def add_constant(self, key: str, value: float, unit: str) -> StudyColumns:
        """Add a constant column, which a table passed to `predict` may override.

        Parameters
        ----------
        key : str
            Key of the new column.
        value : float
            Its value [`unit`].
        unit : str
            Its unit.

        Returns
        -------
        StudyColumns
            A copy with the column.
        """
        if key in self.keys:
            raise InputError(
                f"{self.table.source} has a column {key!r}, so it cannot also be set to {value:g}."
            )
        column = Column(key, unit, np.full(len(self.table), value))
        definition = InputColumn(key, unit, is_text=False, is_case_sensitive=False, default=value)
        return replace(
            self,
            table=replace(self.table, columns={**self.table.columns, key: column}),
            preprocessing=replace(
                self.preprocessing, inputs={**self.preprocessing.inputs, key: definition}
            ),
            key_of_heading={**self.key_of_heading, key: key},
        )

    def drop_column(self, key: str) -> StudyColumns:
        """Remove an input column, so that a derived one can use its name.

        Parameters
        ----------
        key : str
            Column key.

        Returns
        -------
        StudyColumns
            A copy without the column.
        """
        inputs = {name: column for name, column in self.preprocessing.inputs.items() if name != key}
        headings = {h: name for h, name in self.key_of_heading.items() if name != key}
        table = replace(self.table, columns={h: self.table.columns[h] for h in headings})
        return StudyColumns(
            table, replace(self.preprocessing, inputs=inputs), headings, self.derived_units
        )

    def apply_scaling(
        self, length: str, target: str, keys: list[str], formulas: list[str]
    ) -> StudyColumns:
        """Make columns dimensionless by Froude similarity.

        Parameters
        ----------
        length : str
            Key of the reference length.
        target : str
            Key of the target.
        keys : list[str]
            Keys of the other columns to scale.
        formulas : list[str]
            Those of `keys` that predict the target. One that grows like it is in its unit.

        Returns
        -------
        StudyColumns
            A copy with the scaling.

        Raises
        ------
        InputError
            If `length` is not a length, or a column's dimension cannot be determined.
        """
        unit = self.get_unit(length)
        if unit is None or not is_length(unit):
            raise InputError(
                f"--scale-by needs a length, but {length!r} has "
                + (f"the unit {unit}." if unit else "no unit."),
                hint=f'Write the heading as "{length} [m]", or add --unit "{length}=m".',
            )
        is_unitless = target in self.preprocessing.inputs and self.get_unit(target) is None
        if is_unitless and not _RATIO.search(target):
            raise InputError(
                f"The target {target!r} has no unit, so --scale-by cannot determine its scale.",
                hint=f'Add --unit "{target}=m" with its unit, or "{target}=-" if dimensionless.',
            )
        divisors = {key: self._compute_froude_scale(key, unit) for key in (target, *keys)}
        in_target_unit = [key for key in formulas if divisors[key][1] == divisors[target][1]]
        divisors |= dict.fromkeys(in_target_unit, divisors[target])
        divisors = {key: pair for key, pair in divisors.items() if pair != (1.0, 0.0)}
        labels = {
            key: format_froude_group(
                key, self.get_unit(target if key in in_target_unit else key), length, power
            )
            for key, (_, power) in divisors.items()
        }
        scaling = FroudeScaling(length, divisors, labels)
        return replace(self, preprocessing=replace(self.preprocessing, scaling=scaling))

    def _compute_froude_scale(self, key: str, length_unit: str) -> tuple[float, float]:
        """Return (constant, power) such that the column scales as constant × length^power."""
        if self.values[key].dtype == object:
            return 1.0, 0.0
        if key in self.preprocessing.inputs or not is_dimensionless(self.get_unit(key)):
            return compute_froude_scale(self.get_unit(key), length_unit)
        # An expression's constants may have dimensions, so measure how it grows with the scale.
        enlarged = dict(self.table.columns)
        for heading, source in self.key_of_heading.items():
            if source in self.preprocessing.find_sources(key) and not enlarged[heading].is_text:
                growth = 4 ** compute_froude_scale(self.get_unit(source), length_unit)[1]
                column = enlarged[heading]
                enlarged[heading] = replace(column, values=column.values * growth)
        before = self.values[key]
        after = ColumnValues(self.preprocessing, replace(self.table, columns=enlarged))[key]
        usable = np.isfinite(before) & ((before != 0) | (after != 0))
        with np.errstate(all="ignore"):
            powers = np.log(after[usable] / before[usable]) / np.log(4)
        if len(powers) and not np.ptp(powers) < 1e-6:
            raise InputError(
                f"The derived column {key!r} does not scale as a power of length, so --scale-by"
                " cannot make it dimensionless.",
                hint="Build it from ratios of like quantities.",
            )
        return 1.0, round(float(powers[0]), 6) + 0.0 if len(powers) else 0.0


def add_declared_settings(table: Table, settings: StudySettings) -> StudySettings:
    """Add the units and data origin that the writer of a table declares.

    Parameters
    ----------
    table : Table
        Source table.
    settings : StudySettings
        user's settings, whose units take precedence.

    Returns
    -------
    StudySettings
        The completed settings.
    """
    origin = DataOrigin.SIMULATED.value if has_simulated_rows(table) else settings.synthetic
    units = find_declared_units(table) | settings.units
    return settings.model_copy(update={"synthetic": origin, "units": units})


def build_study_columns(table: Table, settings: StudySettings) -> StudyColumns:
    """Apply stated units, missing-value codes and group labels, and add the derived columns.

    Parameters
    ----------
    table : Table
        Source table.
    settings : StudySettings
        Study settings.

    Returns
    -------
    StudyColumns
        The columns; assumptions are added to the table's notes.
    """
    table = _mask_missing_codes(_assign_units(table, settings.units))
    for name in (settings.group, settings.campaign):
        if name and table.has_column(name):
            table = _fill_labels_forward(_convert_to_labels(table, name), name)
    names = [column.name for column in table.columns.values()]
    keys, inputs = {}, {}
    for heading, column in table.columns.items():
        keys[heading] = key = column.name if names.count(column.name) == 1 else heading
        inputs[key] = InputColumn(key, column.unit, column.is_text, is_case_sensitive=False)
        if key == GENERATION_FACTOR and not column.is_text:
            inputs[key] = replace(inputs[key], default=float(np.nanmedian(column.values)))
    suffixed = [
        f"{key} in {column.effective_unit}"
        for key, column in inputs.items()
        if column.effective_unit != column.unit
    ]
    if suffixed and (settings.scale_by or settings.recipe):
        note = f"Units read from column names: {', '.join(suffixed)}. --unit overrides them."
        table = replace(table, notes=(*table.notes, note))
    columns = StudyColumns(table, Preprocessing(inputs, {}), keys, {})
    for heading, text in settings.derive.items():
        columns = columns.derive_column(heading, columns.resolve_expression(text))
    return columns


def _assign_units(table: Table, units: dict[str, str]) -> Table:
    """Set `units` by column name, rejecting one that contradicts a heading."""
    columns = dict(table.columns)
    for name, unit in units.items():
        heading = table.find_heading(name)
        if columns[heading].unit not in (None, unit):
            raise InputError(f"{table.source} gives {name} in {columns[heading].unit}, not {unit}.")
        columns[heading] = replace(columns[heading], unit=unit)
    return replace(table, columns=columns)


def _convert_to_labels(table: Table, name: str) -> Table:
    """Read a numbering column as text, since as numbers the series 1.1 and 1.10 would merge."""
    heading = table.find_heading(name)
    column = table.columns[heading]
    if not column.may_be_numbering:
        return table
    note = f"{column.name} is read as labels, so that 1.1 and 1.10 are distinct."
    columns = {**table.columns, heading: column.to_labels()}
    return replace(table, columns=columns, notes=(*table.notes, note))


def _fill_labels_forward(table: Table, name: str) -> Table:
    """Forward-fill a column in which each label is written only on its group's first row."""
    heading = table.find_heading(name)
    column = table.columns[heading]
    blank = column.missing_mask
    if not blank.any() or blank.all():
        return table
    labels = column.values[~blank].tolist()
    if blank[0] or len(set(labels)) < len(labels):
        note = f"{blank.sum()} rows have no {column.name}, and are held out as one group."
        return replace(table, notes=(*table.notes, note))
    filled = replace(column, values=column.values[~blank][np.cumsum(~blank) - 1], cells=None)
    note = f"{blank.sum()} rows have no {column.name}, and take that of the row above."
    return replace(table, columns={**table.columns, heading: filled}, notes=(*table.notes, note))


def _mask_missing_codes(table: Table) -> Table:
    """Replace logger codes such as -999 by NaN, unless another value is below -100."""
    columns, notes = dict(table.columns), list(table.notes)
    for heading, column in table.columns.items():
        if column.is_text:
            continue
        coded = np.isin(column.values, _MISSING_VALUE_CODES)
        if coded.any() and not (column.values[~coded] < -100).any():
            columns[heading] = replace(column, values=np.where(coded, np.nan, column.values))
            notes.append(
                f"In {column.name}, {column.values[coded][0]:.0f} is read as a missing value"
                f" ({coded.sum()} rows)."
            )
    return replace(table, columns=columns, notes=tuple(notes))
