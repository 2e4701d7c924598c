"""Conversion of a table's columns to a model's features: units, derived columns, Froude scaling."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from crestline.core.arrays import Array, Floats, check_consistency
from crestline.core.errors import InputError
from crestline.core.stored_keys import stored_as
from crestline.core.text import split_bracket
from crestline.learn.schema import FeatureSchema
from crestline.predictor.expressions import parse_expression
from crestline.predictor.formulas import capture_range_warnings
from crestline.tables import Column, Table, parse_heading
from crestline.units import convert_units, is_dimensionless


@dataclass(frozen=True)
class InputColumn:
    """A column of the training table.

    Attributes
    ----------
    name : str
        Heading without its unit.
    unit : str | None
        Stated unit, if any.
    is_text : bool
        Whether the column is categorical.
    is_case_sensitive : bool
        Whether another training column differed from it only in letter case.
    default : float | None
        Value for a table that lacks the column, if the study was given a constant for it.
    """

    name: str = field(metadata=stored_as("name"))
    unit: str | None = field(metadata=stored_as("unit"))
    is_text: bool = field(metadata=stored_as("is_text"))
    is_case_sensitive: bool = field(metadata=stored_as("case_matters"))
    default: float | None = field(default=None, metadata=stored_as("default"))

    @property
    def effective_unit(self) -> str | None:
        """`unit`, or else that of the name's suffix, which output headings do not repeat."""
        return self.unit or (None if self.is_text else parse_heading(self.name).unit)


@dataclass(frozen=True)
class TrainingRange:
    """The values of a column in the training rows.

    Attributes
    ----------
    typical : float | str | None
        Value in the most central row, so that the typical values together form a real test.
    low, high : float
        Minimum and maximum.
    levels : tuple[float | str, ...]
        Distinct values if there are at most 8, or the categories.
    """

    typical: float | str | None = field(metadata=stored_as("typical"))
    low: float = field(metadata=stored_as("low"))
    high: float = field(metadata=stored_as("high"))
    levels: tuple[float | str, ...] = field(metadata=stored_as("levels"))


@dataclass(frozen=True)
class FroudeScaling:
    """Non-dimensionalisation by Froude similarity.

    Attributes
    ----------
    length : str
        Key of the reference length.
    divisors : dict[str, tuple[float, float]]
        (constant, power) by column key; the column is divided by constant × length^power.
    labels : dict[str, str]
        Dimensionless group of each such column, such as "q/√(g Hm0³)"; empty before format 3.
    """

    length: str = field(metadata=stored_as("length"))
    divisors: dict[str, tuple[float, float]] = field(metadata=stored_as("divisors"))
    labels: dict[str, str] = field(default_factory=dict, metadata=stored_as("labels"))

    def format_ratio(self, name: str) -> str:
        """Format the dimensionless form of a column, for the training table's units.

        Parameters
        ----------
        name : str
            Column key.

        Returns
        -------
        str
            Text such as "runup/depth", or `name` if the column is not scaled.
        """
        if name in self.labels or name not in self.divisors:
            return self.labels.get(name, name)
        constant, power = self.divisors[name]
        length = self.length if power == 1 else f"{self.length}^{power:g}"
        return f"{name} / {length}" if constant == 1 else f"{name} / ({constant:.5g}·{length})"


@dataclass(frozen=True)
class Preprocessing:
    """The steps from a table's columns to a model's features.

    Attributes
    ----------
    inputs : dict[str, InputColumn]
        Columns read from the table, by key.
    derived : dict[str, str]
        Expression of each derived column, over the inputs and earlier derived columns.
    scaling : FroudeScaling | None
        Froude scaling, if any.
    ranges : dict[str, TrainingRange]
        Training range of each input and derived column.
    """

    inputs: dict[str, InputColumn] = field(metadata=stored_as("inputs"))
    derived: dict[str, str] = field(metadata=stored_as("derived"))
    scaling: FroudeScaling | None = field(default=None, metadata=stored_as("scaling"))
    ranges: dict[str, TrainingRange] = field(default_factory=dict, metadata=stored_as("tested"))

    def __post_init__(self) -> None:
        known = set(self.inputs)
        for name, text in self.derived.items():
            check_consistency(
                set(parse_expression(text).names) <= known and name not in known, "derived columns"
            )
            known.add(name)
        check_consistency(self.scaling is None or self.scaling.length in known, "scaling")

    def find_sources(self, name: str, overridden: Collection[str] = ()) -> set[str]:
        """Find the columns that one column depends on.

        Parameters
        ----------
        name : str
            Column key.
        overridden : Collection[str], optional
            Derived columns whose values are supplied, so that their sources are not needed.

        Returns
        -------
        set[str]
            `name` and its transitive sources.
        """
        sources = {name}
        for derived, text in reversed(self.derived.items()):
            if derived in sources and derived not in overridden:
                sources.update(parse_expression(text).names)
        return sources

    def find_dependencies(self, names: Iterable[str], overridden: Collection[str] = ()) -> set[str]:
        """Find the columns needed to compute and scale `names`.

        Parameters
        ----------
        names : Iterable[str]
            Column keys.
        overridden : Collection[str], optional
            Derived columns whose values are supplied, so that their sources are not needed.

        Returns
        -------
        set[str]
            `names`, the reference length, and their transitive sources.
        """
        length = [self.scaling.length] if self.scaling else []
        return set().union(*(self.find_sources(name, overridden) for name in (*names, *length)))

    def label_schema(self, schema: FeatureSchema) -> FeatureSchema:
        """Rename scaled features to their dimensionless ratios, for display.

        Parameters
        ----------
        schema : FeatureSchema
            The model's features.

        Returns
        -------
        FeatureSchema
            A copy with names such as "height/depth".
        """
        if self.scaling is None:
            return schema
        return replace(schema, names=tuple(map(self.scaling.format_ratio, schema.names)))

    def select_columns(self, names: list[str]) -> Preprocessing:
        """Drop the columns that `names` do not depend on.

        Parameters
        ----------
        names : list[str]
            Keys of the columns to keep.

        Returns
        -------
        Preprocessing
            The reduced preprocessing.
        """
        required = self.find_dependencies(names)
        return Preprocessing(
            {name: column for name, column in self.inputs.items() if name in required},
            {name: text for name, text in self.derived.items() if name in required},
            self.scaling,
            {name: extent for name, extent in self.ranges.items() if name in required},
        )


@dataclass
class ColumnValues:
    """One table's columns in the training table's units, each computed on first access.

    Attributes
    ----------
    preprocessing : Preprocessing
        Column definitions.
    table : Table
        Source table.
    notes : list[str]
        Assumptions made while reading.
    range_warnings : dict[str, list[str]]
        By derived column, the validity limits of published formulas that some rows exceed.
    """

    preprocessing: Preprocessing
    table: Table
    notes: list[str] = field(default_factory=list)
    range_warnings: dict[str, list[str]] = field(default_factory=dict)
    _cache: dict[str, Array] = field(default_factory=dict)
    _errors: dict[str, dict[int, str]] = field(default_factory=dict)

    @classmethod
    def from_arrays(
        cls, preprocessing: Preprocessing, columns: Mapping[str, Array]
    ) -> ColumnValues:
        """Wrap in-memory columns. A derived column that is supplied is not recomputed.

        Parameters
        ----------
        preprocessing : Preprocessing
            Column definitions.
        columns : Mapping[str, Array]
            Values by key, in the training table's units; those of length 1 are broadcast.

        Returns
        -------
        ColumnValues
            The values, with rows numbered from 1.
        """
        lines = np.arange(1, max(map(len, columns.values())) + 1)
        cache = {name: np.broadcast_to(values, len(lines)) for name, values in columns.items()}
        table = Table("the cases", {}, lines)
        return cls(preprocessing, table, _cache=cache, _errors={name: {} for name in cache})

    def __getitem__(self, name: str) -> Array:
        if name not in self._cache:
            self._errors[name] = {}
            compute = self._read_column if self._is_read(name) else self._derive_column
            self._cache[name] = compute(name)
        return self._cache[name]

    def is_available(self, name: str) -> bool:
        """Test whether a column can be read, derived or defaulted.

        Parameters
        ----------
        name : str
            Column key.

        Returns
        -------
        bool
            True if the table provides all that the column needs.
        """
        if name in self._cache:
            return True
        definition = self.preprocessing.inputs.get(name)
        if definition is None:
            return self._is_read(name) or self._is_derivable(name)
        return definition.default is not None or self._has_input(definition)

    def _has_input(self, definition: InputColumn) -> bool:
        """Return whether the table has this input, matching letter case if that is required."""
        if definition.is_case_sensitive:
            return self._has_exact_name(definition.name)
        return self.table.has_column(definition.name)

    def _has_exact_name(self, name: str) -> bool:
        """Return whether a column has exactly this name."""
        return any(column.name == name for column in self.table.columns.values())

    def find_errors(self, names: list[str]) -> dict[int, str]:
        """Find the rows in which a column is unreadable or not finite. A blank is not an error.

        Parameters
        ----------
        names : list[str]
            Column keys.

        Returns
        -------
        dict[int, str]
            The first error message of each such row, by row index.
        """
        errors: dict[int, str] = {}
        for name in names:
            self[name]  # computing a column records its errors
            errors = self._errors[name] | errors
        return errors

    def compute_divisor(self, name: str) -> Floats:
        """Compute the Froude scale of a column.

        Parameters
        ----------
        name : str
            Column key.

        Returns
        -------
        Floats
            The divisor of each row: 1 if the column is not scaled, NaN if the reference length is
            not positive.
        """
        scaling = self.preprocessing.scaling
        if scaling is None or name not in scaling.divisors:
            return np.ones(len(self.table))
        constant, power = scaling.divisors[name]
        length = self[scaling.length]
        return np.asarray(constant * np.where(length > 0, length, np.nan) ** power)

    def compute_scaled(self, name: str) -> Array:
        """Compute a column after Froude scaling.

        Parameters
        ----------
        name : str
            Column key.

        Returns
        -------
        Array
            The scaled values; text is unchanged.
        """
        return self[name] if self[name].dtype == object else self[name] / self.compute_divisor(name)

    def _is_derivable(self, name: str) -> bool:
        """Return whether every source of a derived column is available."""
        return all(map(self.is_available, parse_expression(self.preprocessing.derived[name]).names))

    def _is_read(self, name: str) -> bool:
        """Return whether the column is read; a table may supply a derived ratio directly."""
        if name in self.preprocessing.inputs:
            return True
        is_supplied = self._has_exact_name(name) and not self._is_derivable(name)
        return is_supplied and is_dimensionless(self.table.get_column(name).unit)

    def _read_column(self, name: str) -> Array:
        """Read a column in the training unit, and record its unreadable and infinite cells."""
        definition = self.preprocessing.inputs.get(name)
        if definition and definition.default is not None and not self._has_input(definition):
            value = f"{definition.default:g} {definition.unit or ''}".strip()
            self.notes.append(f"There is no column {name!r}; assuming {value}, as in the study.")
            return np.full(len(self.table), definition.default)
        column = self._find_column(definition) if definition else self.table.get_column(name)
        if column.is_text if definition is None else definition.is_text:
            return column.to_labels().values
        if column.is_text:
            row = int(np.flatnonzero(~column.missing_mask)[0])
            raise InputError(
                f"{self.table.source}, line {self.table.lines[row]}, column {column.name!r}: the"
                " model needs numbers here, but the column holds text such as"
                f" {column.values[row]!r}."
            )
        self._errors[name] = {
            **{int(row): f"{name} is infinite" for row in np.flatnonzero(np.isinf(column.values))},
            **{row: f"{name} is {cell!r}, not a number" for row, cell in column.unreadable.items()},
        }
        return self._convert_unit(column, definition.unit) if definition else column.values

    def _find_column(self, definition: InputColumn) -> Column:
        """Find the table's column for an input, treating a bracketed suffix as its unit."""
        labelled = f"{definition.name} [{definition.unit}]"
        column = self.table.get_column(
            labelled if self.table.has_column(labelled) else definition.name
        )
        bare, bracket = split_bracket(column.name)
        if column.unit is None and bracket and not split_bracket(definition.name)[1]:
            # "depth (inches)" must be converted or rejected, not assumed to be in the model's unit.
            column = replace(column, name=bare, unit=bracket if definition.unit else None)
        if definition.is_case_sensitive and column.name != definition.name:
            raise InputError(
                f"No column {definition.name!r} in {self.table.source}. It has {column.name!r}, but"
                " this model's column names are case-sensitive."
            )
        return column

    def _convert_unit(self, column: Column, unit: str | None) -> Floats:
        """Convert `column` to `unit`; a column with no stated unit is assumed to be in `unit`."""
        if column.unit == unit or (is_dimensionless(column.unit) and is_dimensionless(unit)):
            return column.values
        if column.unit is None:
            if not column.name.endswith(f"_{unit}".replace("/", "_")):  # as depth_m does
                self.notes.append(f"{column.name} states no unit; assuming {unit}.")
            return column.values
        if unit is None:
            raise InputError(
                f"{self.table.source} gives {column.name} in {column.unit}, but the training table"
                " stated no unit for it, so it cannot be converted.",
                hint=(
                    f"If that table was in {column.unit} too, remove the unit from the heading."
                    " Otherwise fit again with --unit."
                ),
            )
        try:
            return convert_units(column.values, column.unit, unit)
        except InputError as error:
            raise InputError(f"{self.table.source}, column {column.name!r}: {error}") from None

    def _derive_column(self, name: str) -> Array:
        """Evaluate a derived column, and record the rows in which it is not finite."""
        expression = parse_expression(self.preprocessing.derived[name])
        sources = {source: self[source] for source in expression.names}
        values, self.range_warnings[name] = capture_range_warnings(
            partial(expression.evaluate, sources, len(self.table))
        )
        if values.dtype != object:
            blank = np.zeros(len(values), dtype=bool)
            for source in sources.values():
                blank |= Column("", None, source).missing_mask
            for row in np.flatnonzero(~np.isfinite(values) & ~blank):
                self._errors[name][int(row)] = f"{name} = {expression.text} has no finite value"
        self._errors[name] |= self.find_errors(list(sources))
        return values
