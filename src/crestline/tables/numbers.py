"""Parsing one cell as a number in any locale's notation, a missing value, or text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from crestline.core.arrays import Floats
from crestline.tables.packed_cells import pack_cells
from crestline.units import is_unit

DecimalMark = Literal["point", "comma"]

_MISSING_MARKERS = {
    "", "-", "--", "---", "–", "—", ".", "?", "n/a", "n.a.", "na", "nan", "null",
    "unknown", "<na>",
}  # fmt: skip
# These can be real categories, as in berm = none.
_MISSING_NUMBER_MARKERS = {
    "none",
    "missing",
    "nd",
    "n.d.",
    "n/d",
    "nm",
    "tbd",
    "no data",
    "k.a.",
    "x",
    "/",
}
_SHEET_ERROR = re.compile(r"#(N/A|N/D|NV|NA|DIV/0!|[A-ZÄÖÜ¡¿]{3,8}[!?])|Err:\d+", re.IGNORECASE)
_NUMBER = re.compile(
    r"([-+]?)([\d.,'’ ]*\d[.,]?)((?:[eEdD]|\s?[x×*]\s?10\^)[-+]?\d{1,3})?\s?(.*)", re.ASCII
)
# Fast path: nearly every numeric cell has this form, which is never ambiguous.
_PLAIN = re.compile(r"-?(0\.\d{1,20}|\d{1,20}(\.(\d{1,2}|\d{4,20}))?)", re.ASCII)
# Lines that are empty, or that `float` and `parse_number` read alike with a decimal point.
_SIMPLE_LINES = re.compile(
    r"(?:-?+[0-9]{1,20}+(?:\.[0-9]{1,20}+|)(?:\n|[eE][-+]?+[0-9]{1,3}+\n)|\n)*+"
)
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'’ ])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])(\d*))?")
_DECIMAL = re.compile(r"\d*([.,]?)\d*")
BOUND_SIGN = re.compile(r"\A(?:(?P<upper><=?|≤)|>=?|≥) ?(?=[-+−]?[.,]?\d)")
"""The prefix of a censored value, such as <0.01 or >= 0.3."""
_MARKS: dict[str, DecimalMark] = {".": "point", ",": "comma"}


@dataclass(frozen=True, slots=True)
class ParsedNumber:
    """A numeric cell.

    Attributes
    ----------
    value : float
        The number; if it is ambiguous, with its separator read as a decimal mark.
    mark : DecimalMark | None
        Decimal mark that the cell shows or implies, or None.
    is_grouped : bool
        Whether the cell unambiguously has thousands separators.
    grouped_value : float | None
        For an ambiguous number such as 1,250, its value with a thousands separator.
    unit : str
        Unit written after the number, or "".
    """

    value: float
    mark: DecimalMark | None = None
    is_grouped: bool = False
    grouped_value: float | None = None
    unit: str = ""

    @property
    def has_ambiguous_comma(self) -> bool:
        """Whether its comma may be a decimal mark or a thousands separator, as in 1,250."""
        return self.mark == "comma" and self.grouped_value is not None


def is_missing(cell: str) -> bool:
    """Check whether a cell is missing in a column of any type.

    Parameters
    ----------
    cell : str
        Text of the cell.

    Returns
    -------
    bool
        True for an empty cell, a marker such as "n/a", or a spreadsheet error such as "#DIV/0!".
    """
    return cell.lower() in _MISSING_MARKERS or _SHEET_ERROR.fullmatch(cell) is not None


def is_missing_number(cell: str) -> bool:
    """Check whether a cell is missing in a numeric column.

    Parameters
    ----------
    cell : str
        Text of the cell.

    Returns
    -------
    bool
        True if `is_missing`, or for a marker such as "none" that could be a category elsewhere.
    """
    return is_missing(cell) or cell.lower() in _MISSING_NUMBER_MARKERS


@lru_cache(maxsize=2**16)
def parse_number(cell: str) -> ParsedNumber | None:
    """Parse a number, with either decimal mark and optional grouping, exponent and unit.

    Parameters
    ----------
    cell : str
        Text of the cell, with its white space normalised to single spaces.

    Returns
    -------
    ParsedNumber | None
        The number, or None if `cell` is not one.
    """
    if _PLAIN.fullmatch(cell):
        return ParsedNumber(float(cell), "point" if "." in cell else None)
    if cell.lstrip("+-").lower() in ("inf", "infinity"):
        return ParsedNumber(float("-inf" if cell[0] == "-" else "inf"))
    match = len(cell) <= 60 and _NUMBER.fullmatch(cell.replace("−", "-").replace("–", "-"))
    if not match:
        return None
    sign, digits, exponent, unit = match.groups()
    if unit and (unit[0] in "-/1" or not is_unit(unit)):
        return None
    exponent_text = "e" + re.split(r"[eEdD^]", exponent)[-1] if exponent else ""
    grouped, plain = _GROUPED.fullmatch(digits), _DECIMAL.fullmatch(digits)
    if plain:
        value = float(sign + digits.replace(",", ".") + exponent_text)
        grouped_value = (
            float(sign + re.sub(r"\D", "", digits)) if grouped and not exponent_text else None
        )
        return ParsedNumber(value, _MARKS.get(plain[1]), grouped_value=grouped_value, unit=unit)
    if grouped:
        integer_part = digits[: grouped.start(2)] if grouped[2] else digits
        value = float(
            sign + re.sub(r"\D", "", integer_part) + "." + (grouped[3] or "") + exponent_text
        )
        implied_mark = {",": ".", ".": ","}.get(grouped[1], "")
        return ParsedNumber(
            value, _MARKS.get(grouped[2] or implied_mark), is_grouped=True, unit=unit
        )
    return None


def parse_simple_numbers(cells: Sequence[str]) -> Floats | None:
    """Parse a whole column at once, if it has only empty cells and numbers such as -1.25 or 3e-4.

    Parameters
    ----------
    cells : Sequence[str]
        Text of each cell, with its white space normalised to single spaces.

    Returns
    -------
    Floats | None
        The `value` that `parse_number` gives for each cell, or NaN for an empty one. None if any
        cell has another form.
    """
    parts = [np.empty(0)]
    for chunk in pack_cells(cells).chunks:
        if not _SIMPLE_LINES.fullmatch(chunk + "\n"):
            return None
        # Matches do not overlap, so a run of empty cells needs a second pass.
        text = f"\n{chunk}\n".replace("\n\n", "\nnan\n").replace("\n\n", "\nnan\n")
        parts.append(np.fromstring(text, sep="\n"))
    return np.concatenate(parts)


def is_number(cell: str) -> bool:
    """Check whether a cell is numeric.

    Parameters
    ----------
    cell : str
        Text of the cell.

    Returns
    -------
    bool
        True if `parse_number` accepts it.
    """
    return bool(_PLAIN.fullmatch(cell) or parse_number(cell))


def is_word(cell: str) -> bool:
    """Check whether a cell is text.

    Parameters
    ----------
    cell : str
        Text of the cell.

    Returns
    -------
    bool
        True if it is neither a number nor a missing number.
    """
    return not is_number(cell) and not is_missing_number(cell)
