"""A table in memory, with the source line of each row."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from crestline.core.arrays import Array, Ints
from crestline.core.errors import InputError
from crestline.core.stored_keys import stored_as
from crestline.core.text import find_label, format_cell_label, match_labels, split_bracket
from crestline.tables.packed_cells import pack_cells

if TYPE_CHECKING:
    import pandas as pd

COMMENT_REASON = "a comment"
NOTE_REASON = "a note, not a row of data"
_ZERO_PADDED = re.compile(r"\n0\d*\n")
_NUMBERING = re.compile(r"[1-9]\d*[.,][1-9]\d{0,2}")


@dataclass(frozen=True)
class SkippedRow:
    """A row that is excluded from the data.

    Attributes
    ----------
    line : int
        Line of the file, or row of the sheet, counted from 1.
    reason : str
        Why the row is excluded.
    """

    line: int = field(metadata=stored_as("line"))
    reason: str = field(metadata=stored_as("reason"))

    def format_note(self, source: str) -> str:
        """Format the exclusion as a sentence for a report.

        Parameters
        ----------
        source : str
            Name of the file or sheet.

        Returns
        -------
        str
            A sentence with the source, the line and the reason.
        """
        return f"{source}, line {self.line} is skipped: {self.reason}."


class MalformedRow(SkippedRow):
    """A row of data that cannot be split into the table's columns."""


@dataclass(frozen=True)
class Column:
    """One column of a table.

    Attributes
    ----------
    name : str
        Heading without its bracketed unit.
    unit : str | None
        Unit as the file states it, or None.
    values : Array
        Floats with NaN for missing, or objects: text with None for missing.
    cells : Sequence[str] | None
        Original text of each cell; None if the source had no text.
    unreadable : dict[int, str]
        Non-numeric text in a numeric column, by row index. Its value is NaN.
    problem : str | None
        Why the values are unreliable, or None. It is raised only if the column is used.
    bounds_as_values : Column | None
        The numeric column that results if cells such as <0.01 are read without their sign; None if
        there is no such cell.
    """

    name: str
    unit: str | None
    values: Array
    cells: Sequence[str] | None = None
    unreadable: dict[int, str] = field(default_factory=dict)
    problem: str | None = None
    bounds_as_values: Column | None = None

    @property
    def label(self) -> str:
        """The name, followed by the unit in square brackets if there is one."""
        return self.name if self.unit is None else f"{self.name} [{self.unit}]"

    @property
    def is_text(self) -> bool:
        """Whether the values are text rather than numbers."""
        return bool(self.values.dtype == object)

    @property
    def missing_mask(self) -> Array:
        """The mask of the rows without a value."""
        return np.equal(self.values, np.array(None)) if self.is_text else np.isnan(self.values)

    @property
    def may_be_numbering(self) -> bool:
        """Whether the cells may be labels such as 1.9 and 1.10, which as numbers lose a digit."""
        if self.is_text or self.unit or not self.cells:
            return False
        if not all(map(_NUMBERING.fullmatch, compress(self.cells, ~self.missing_mask))):
            return False
        numbers = set(compress(self.cells, ~self.missing_mask))
        is_padded = len({len(re.split("[.,]", n)[1]) for n in numbers}) == 1  # 1.10, 1.25, 1.50
        return not is_padded and any(number.endswith("0") for number in numbers)

    @property
    def has_leading_zeros(self) -> bool:
        """Whether a cell is an integer that starts with 0, as the label 007 does."""
        chunks = pack_cells(self.cells or []).chunks
        return any(_ZERO_PADDED.search(f"\n{chunk}\n") for chunk in chunks)

    def to_labels(self) -> Column:
        """Convert a numeric column to text labels, keeping spellings such as 001.

        Returns
        -------
        Column
            A text column; this one if it is text already.
        """
        if self.is_text:
            return self
        if self.cells is None:
            return replace(self, values=np.array(list(map(format_cell_label, self.values)), object))
        is_blank = self.missing_mask & [
            row not in self.unreadable for row in range(len(self.cells))
        ]
        labels = np.where(is_blank, np.array(None), np.array(self.cells, object))
        return replace(self, values=labels, unreadable={}, problem=None)

    def require_valid(self) -> Column:
        """Raise InputError if the column has a `problem`.

        Returns
        -------
        Column
            This column.
        """
        if self.problem:
            raise InputError(self.problem)
        return self


@dataclass(frozen=True)
class Table:
    """Columns of equal length, with their origin.

    Attributes
    ----------
    source : str
        Name of the file or sheet, for messages.
    columns : dict[str, Column]
        Columns by their heading in the file.
    lines : Ints
        Each row's line in the file, or row in the sheet, counted from 1.
    skipped_rows : tuple[SkippedRow, ...]
        Rows below the header that are not data.
    notes : tuple[str, ...]
        Assumptions that the reader made.
    sha256 : str
        Hexadecimal digest of the source; empty if not computed.
    title : str
        Text above the header, and any comments between the header and the data.
    skipped_text : Mapping[int, str]
        Text of the skipped rows, by line.
    """

    source: str
    columns: dict[str, Column]
    lines: Ints
    skipped_rows: tuple[SkippedRow, ...] = ()
    notes: tuple[str, ...] = ()
    sha256: str = ""
    title: str = ""
    skipped_text: Mapping[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    def find_heading(self, name: str) -> str:
        """Resolve a column name to its heading.

        Parameters
        ----------
        name : str
            Column name, with or without its unit; letter case matters only to break a tie.

        Returns
        -------
        str
            Key of `columns`.

        Raises
        ------
        InputError
            If `name` matches no column or several.
        """
        return find_label(self._strip_separate_unit(name), self.columns, self.source)

    def has_column(self, name: str) -> bool:
        """Check whether a name matches any column.

        Parameters
        ----------
        name : str
            Column name, as `find_heading` takes it.

        Returns
        -------
        bool
            True if at least one column matches.
        """
        return bool(match_labels(self._strip_separate_unit(name), self.columns))

    def get_column(self, name: str) -> Column:
        """Look up a column by name.

        Parameters
        ----------
        name : str
            Column name, as `find_heading` takes it.

        Returns
        -------
        Column
            The column.

        Raises
        ------
        InputError
            If `name` matches no column or several, or the column has a `problem`.
        """
        return self.columns[self.find_heading(name)].require_valid()

    def require_well_formed(self) -> Table:
        """Raise InputError for a malformed row, for callers that cannot report skipped rows.

        Returns
        -------
        Table
            This table.
        """
        if row := next((row for row in self.skipped_rows if isinstance(row, MalformedRow)), None):
            message = f"{self.source}, line {row.line}: {row.reason}"
            raise InputError(message, hint="Correct or delete that line.")
        return self

    def _strip_separate_unit(self, name: str) -> str:
        """Map "q [m3/s/m]" to the heading "q" if that column's unit is in a separate row."""
        stem, unit = split_bracket(name)
        if unit is None or match_labels(name, self.columns):
            return name
        headings = match_labels(stem, self.columns)
        return next((heading for heading in headings if self.columns[heading].unit == unit), name)

    def to_frame(self) -> "pd.DataFrame":
        """Convert the table to a DataFrame.

        Returns
        -------
        "pd.DataFrame"
            The columns, with their units in the headings, indexed by line number.

        Raises
        ------
        InputError
            If a column has an ambiguous number or inconsistent units.
        """
        import pandas as pd

        columns = [column.require_valid() for column in self.columns.values()]
        frame = pd.DataFrame(dict(enumerate(column.values for column in columns)))
        frame.columns = [column.label for column in columns]
        return frame.set_index(pd.Index(self.lines, name="line"))


def index_by_heading(headings: Iterable[str], columns: Iterable[Column]) -> dict[str, Column]:
    """Index columns by heading, appending " (column N)" to duplicates so that none is lost.

    Parameters
    ----------
    headings : Iterable[str]
        Heading of each column.
    columns : Iterable[Column]
        Columns in the same order.

    Returns
    -------
    dict[str, Column]
        The columns by unique heading. A duplicated heading alone then matches ambiguously.
    """
    headings = list(headings)
    return {
        f"{heading} (column {position})" if headings.count(heading) > 1 else heading: column
        for position, (heading, column) in enumerate(zip(headings, columns, strict=True), start=1)
    }
