"""Parsing a column's cells: type inference, decimal mark and unit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crestline.core.arrays import Array, Floats, Ints
from crestline.core.errors import InputError
from crestline.core.text import normalise_category
from crestline.tables.headings import split_stated_unit
from crestline.tables.numbers import (
    BOUND_SIGN,
    DecimalMark,
    ParsedNumber,
    is_missing,
    is_missing_number,
    parse_number,
    parse_simple_numbers,
)
from crestline.tables.packed_cells import PackedCells, pack_cells
from crestline.tables.table import Column
from crestline.units import convert_units

_BOOLEAN_VALUES = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}


@dataclass(frozen=True)
class ColumnParser:
    """The unparsed cells of one column.

    Attributes
    ----------
    heading : str
        Text of the header cell.
    unit_below : str | None
        Unit from a row below the header, or None.
    cells : Sequence[str]
        Text of each data cell.
    """

    heading: str
    unit_below: str | None
    cells: Sequence[str]

    @cached_property
    def _counts(self) -> Counter[str]:
        """The number of occurrences of each distinct cell."""
        return Counter(self.cells)

    @cached_property
    def _numbers(self) -> dict[str, ParsedNumber]:
        """The parsed number of each distinct numeric cell; empty if the column is text."""
        # Skip times of day: no number has a colon, and a record may have a million of them.
        candidates = [cell for cell in self._counts if ":" not in cell]
        if not candidates:
            return {}
        numbers = {cell: number for cell in candidates if (number := parse_number(cell))}
        words = [
            cell for cell in self._counts if cell not in numbers and not is_missing_number(cell)
        ]
        if words and all(word.lower() in _BOOLEAN_VALUES for word in words) and not numbers:
            return {word: ParsedNumber(_BOOLEAN_VALUES[word.lower()]) for word in words}
        count = self._counts.__getitem__
        # Labels such as 1, 2, 2b, 3 are text; measurements with a few typos are numeric.
        has_decimals = any(number.mark for number in numbers.values())
        is_numeric = sum(map(count, numbers)) >= (1 if has_decimals else 4) * sum(map(count, words))
        return numbers if is_numeric else {}

    @cached_property
    def _simple_values(self) -> Floats | None:
        """The values, if every cell is empty or a plain number; None otherwise."""
        return parse_simple_numbers(self.cells)

    @cached_property
    def _has_point(self) -> bool:
        """Whether any cell contains a full stop."""
        return any("." in chunk for chunk in pack_cells(self.cells).chunks)

    @cached_property
    def marks(self) -> set[DecimalMark]:
        """The decimal marks of the column's unambiguous numbers."""
        if self._simple_values is not None:  # the first such number decides
            numbers = map(parse_number, self.cells if self._has_point else ())
            is_certain = any(n and n.mark and n.grouped_value is None for n in numbers)
            return {"point"} if is_certain else set()
        return {n.mark for n in self._numbers.values() if n.mark and n.grouped_value is None}

    def parse_column(
        self, file_marks: set[DecimalMark], decimal: DecimalMark | None, source: str, lines: Ints
    ) -> Column:
        """Parse the cells as numbers, or as categories if the column is text.

        Parameters
        ----------
        file_marks : set[DecimalMark]
            Decimal marks of the unambiguous numbers in the whole file.
        decimal : DecimalMark | None
            Decimal mark that the user specified, or None.
        source : str
            Name of the file or sheet, for error messages.
        lines : Ints
            Line number of each cell.

        Returns
        -------
        Column
            The column. An ambiguous number or an inconsistent unit is recorded in its `problem`.
        """
        column = self._parse_cells(file_marks, decimal, source, lines)
        if (column.is_text or column.unreadable) and any(map(BOUND_SIGN.match, self._counts)):
            parser = replace(self, cells=[BOUND_SIGN.sub("", cell) for cell in self.cells])
            unsigned = parser._parse_cells(file_marks | parser.marks, decimal, source, lines)
            return column if unsigned.is_text else replace(column, bounds_as_values=unsigned)
        return column

    def _parse_cells(
        self, file_marks: set[DecimalMark], decimal: DecimalMark | None, source: str, lines: Ints
    ) -> Column:
        """Parse the cells as `parse_column` does, with a bound such as <0.01 as text."""
        name, unit = split_stated_unit(self.heading, self.unit_below)
        is_point = decimal == "point" if decimal else (self.marks or file_marks) == {"point"}
        cells = self.cells if isinstance(self.cells, PackedCells) else list(self.cells)
        if self._simple_values is not None and (is_point or not self._has_point):
            return Column(name, unit, self._simple_values, cells)
        cells = list(cells)
        if not self._numbers and not all(map(is_missing_number, self._counts)):
            return Column(name, unit, self._parse_categories(), cells)
        value_by_cell = {
            cell: self._resolve_value(number, file_marks, decimal)
            for cell, number in self._numbers.items()
        }
        values = np.array([value_by_cell.get(cell) for cell in cells], dtype=float)
        invalid_cells = {
            cell
            for cell in self._counts
            if cell not in value_by_cell and not is_missing_number(cell)
        }
        unreadable = (
            {row: cell for row, cell in enumerate(cells) if cell in invalid_cells}
            if invalid_cells
            else {}
        )
        problem = None
        if ambiguous := next((c for c, value in value_by_cell.items() if value is None), None):
            number = self._numbers[ambiguous]
            problem = (
                f"{source}, line {lines[cells.index(ambiguous)]}, column {name!r}: "
                f"{ambiguous!r} could mean {number.value:.3f} or {number.grouped_value:.0f}.\n"
                "Add --decimal comma or --decimal point."
            )
        try:
            unit = self._apply_cell_units(values, unit)
        except InputError as error:
            problem = f"{source}, column {name!r}: {error}"
        return Column(name, unit, values, cells, unreadable, problem)

    def _resolve_value(
        self, number: ParsedNumber, file_marks: set[DecimalMark], decimal: DecimalMark | None
    ) -> float | None:
        """Return the value of `number`, or None if its decimal mark remains ambiguous."""
        if number.grouped_value is None:
            return number.value
        if decimal:
            return number.value if decimal == number.mark else number.grouped_value
        if (self.marks or file_marks) == {number.mark}:
            return number.value
        # A single 1,250 among 1.3 and 1.4 is as likely a typo as a thousands separator.
        return (
            number.grouped_value if number.mark not in self.marks and self._has_thousands else None
        )

    @cached_property
    def _has_thousands(self) -> bool:
        """Whether any number has an unambiguous thousands separator."""
        return any(number.is_grouped and number.mark for number in self._numbers.values())

    def _apply_cell_units(self, values: Floats, unit: str | None) -> str | None:
        """Convert cells such as "20 cm" in place to the column's unit, and return that unit."""
        cell_units = {cell: number.unit for cell, number in self._numbers.items() if number.unit}
        if not cell_units:
            return unit
        if unit is None and any(n.value and not n.unit for n in self._numbers.values()):
            raise InputError(
                f"some cells have a unit, such as {next(iter(cell_units))!r}, and some have none."
                " Add the unit to the heading."
            )
        unit = unit or next(iter(cell_units.values()))
        for cell_unit in set(cell_units.values()):
            rows = np.array([cell_units.get(cell) == cell_unit for cell in self.cells])
            values[rows] = convert_units(values[rows], cell_unit, unit)
        return unit

    def _parse_categories(self) -> Array:
        """Return each cell's category in its most frequent spelling; None where missing."""
        if len({cell.casefold().removesuffix(".") for cell in self._counts}) == len(self._counts):
            missing = {cell for cell in self._counts if len(cell) < 12 and is_missing(cell)}
            return np.array([None if cell in missing else cell for cell in self.cells], object)
        spelling: dict[str, str] = {}
        for cell in sorted(self._counts, key=lambda cell: (-self._counts[cell], cell)):
            spelling.setdefault(normalise_category(cell), cell)
        texts = {
            c: None if is_missing(c) else spelling[normalise_category(c)] for c in self._counts
        }
        return np.array([texts[cell] for cell in self.cells], dtype=object)
