"""The known errors of a table's results, from its columns and from its declared cautions."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.core.errors import InputError
from crestline.tables.declarations import (
    CAUTIONS,
    KNOWN_ERROR_MAX,
    KNOWN_ERROR_MIN,
    NOT_RECORDED,
    find_declarations,
)
from crestline.tables.table import Table

_MAX_QUOTED_CAUTIONS = 3
_BOUND_HEADINGS = KNOWN_ERROR_MIN, KNOWN_ERROR_MAX


@dataclass(frozen=True)
class AffectedRows:
    """One known error, and the rows that have it.

    Attributes
    ----------
    text : str
        Description for the user.
    mask : Bools
        Whether each table row has the error.
    bounds : Floats | None
        Minimum and maximum of (value − truth) / truth, shape (rows, 2); None if unknown.
    """

    text: str
    mask: Bools
    bounds: Floats | None


def find_known_errors(table: Table, heading: str) -> list[AffectedRows]:
    """Find the known errors of one result.

    Parameters
    ----------
    table : Table
        Any table.
    heading : str
        Heading of the result's column.

    Returns
    -------
    list[AffectedRows]
        Each error that at least one row has.

    Raises
    ------
    InputError
        If a column of known errors holds text, or a value of −1 or less.
    """
    texts = np.full(len(table), "", dtype=object)
    if CAUTIONS in table.columns and table.columns[CAUTIONS].is_text:
        texts = np.array([text or "" for text in table.columns[CAUTIONS].values], dtype=object)
    found = []
    stated_bounds = [
        np.column_stack([_read_errors(table, prefix + name) for name in _BOUND_HEADINGS])
        for prefix in ("", f"{table.columns[heading].name}_")
    ]
    # A row's own bounds for this result include the declared errors of known size.
    has_stated_bounds = stated_bounds[1].any(axis=1)
    is_unrecorded = texts == NOT_RECORDED
    if CAUTIONS not in table.columns:
        is_unrecorded[:] = not any(name.endswith(_BOUND_HEADINGS) for name in table.columns)
    for declaration in find_declarations(table):
        cautions = np.where(is_unrecorded, declaration.infer_cautions(table), texts)
        for error in declaration.known_errors:
            if any(fnmatchcase(heading, pattern) for pattern in error.headings or ("*",)):
                mask = np.array([any(p in text for p in error.phrases) for text in cautions], bool)
                bounds = None if error.bounds is None else np.tile(error.bounds, (len(table), 1))
                if bounds is not None:
                    mask &= ~has_stated_bounds
                found.append(AffectedRows(error.summary, mask, bounds))
    for bounds in stated_bounds:
        is_affected = bounds.any(axis=1)
        quoted = sorted(set(texts[is_affected]))
        groups = {text: is_affected & (texts == text) for text in quoted[:_MAX_QUOTED_CAUTIONS]}
        shared = _select_shared_sentences(quoted)
        is_one_error = shared and not np.ptp(bounds[is_affected], axis=0).any()
        if is_one_error or len(quoted) > _MAX_QUOTED_CAUTIONS:
            groups = {shared: is_affected}
        for text, mask in groups.items():
            low, high = 100 * bounds[mask].min(), 100 * bounds[mask].max()
            summary = f"The table states a known error of {low:+.3g} to {high:+.3g} %. {text}"
            found.append(AffectedRows(summary.strip(), mask, bounds))
    return [error for error in found if error.mask.any()]


def _select_shared_sentences(texts: list[str]) -> str:
    """Join the sentences that every text has."""
    sentences = re.split(r"(?<=\.) ", texts[0]) if texts else []
    return " ".join(part for part in sentences if all(part in text for text in texts))


def _read_errors(table: Table, name: str) -> Floats:
    """Read a column of relative errors; a blank cell or an absent column gives 0."""
    if not table.has_column(name):
        return np.zeros(len(table))
    column = table.get_column(name)
    if column.is_text:
        is_invalid, values = ~column.missing_mask, np.zeros(len(table))
    else:
        values = np.where(column.missing_mask, 0.0, column.values)
        values = values / 100 if column.unit == "%" else values
        is_invalid = (values <= -1) | np.isinf(values)
        is_invalid[list(column.unreadable)] = True
    if is_invalid.any():
        row = int(is_invalid.argmax())
        raise InputError(
            f"{table.source}, line {table.lines[row]}, column {name!r}: a relative error must be a"
            f" number above -1, got {column.unreadable.get(row, column.values[row])}.",
            hint="Write -0.35 for a result that is 35 % too low.",
        )
    return values
