"""Detection of cells that are wrong by a power of ten: a misplaced decimal mark, or mm for m."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.study.compute.checks.regression import (
    fit_trimmed,
    log_positive_columns,
    standardise_columns,
)

_OUTLIER_Z, _NORMAL_Z = 6.0, 4.0
_MIN_GAP = np.log(2)
_CERTAIN_GAPS = np.log(4), np.log(20)
"""Limits of the gap beyond which a cell is suspect even if its column has little effect."""
_MIN_ROWS = 10


@dataclass(frozen=True)
class TypingError:
    """A suspect cell: its row and column index, and the power of ten by which it is too large."""

    row: int
    column: int
    decades: int


def find_typing_errors(table: Floats) -> list[TypingError]:
    """Find the cells that contradict the other rows, but agree with them after a decimal shift.

    A true extreme is retained: it is consistent with its row's target, or other cells of its row
    are extreme too.

    Parameters
    ----------
    table : Floats
        Numeric inputs and, last, the target; shape (rows, columns).

    Returns
    -------
    list[TypingError]
        At most one per row, in row order.
    """
    max_count = min(max(len(table) // 15, 1), 3 + len(table) // 200)
    gaps = np.column_stack([_measure_gaps(column, max_count) for column in table.T])
    is_isolated = np.abs(gaps) > 0
    target = table[:, -1]
    is_log = (target >= 0).all()
    has_response = target > 0 if is_log else np.isfinite(target)
    has_response &= np.isfinite(target)
    X = log_positive_columns(table[:, :-1])
    X = np.where(np.isnan(X), np.ma.median(np.ma.masked_invalid(X), axis=0).filled(0), X)
    y = np.log(np.where(has_response, target, 1.0)) if is_log else np.nan_to_num(target)
    regular = has_response & ~is_isolated.any(axis=1)
    if regular.sum() < max(_MIN_ROWS - 1, X.shape[1] + 5):
        return []
    slopes, residuals, std = fit_trimmed(X, y, regular)
    std = max(std, 0.01 * y[regular].std())
    _, linear_residuals, linear_std = fit_trimmed(np.nan_to_num(table[:, :-1]), target, regular)
    # The logarithm of a linear response is an outlier wherever that response is near zero.
    is_linear = is_log and linear_std < 1.5 * std * np.exp(y[regular].mean())
    fits_linear = is_linear & (np.abs(linear_residuals) < 3 * linear_std)

    found = []
    for row in np.flatnonzero(is_isolated.sum(axis=1) == 1):
        column = int(is_isolated[row].argmax())
        is_target, others = column == X.shape[1], np.abs(table[~is_isolated[:, column], column])
        extent = np.ptp(np.log(others[others > 0]))
        is_certain = abs(gaps[row, column]) > np.clip(1.3 * extent, *_CERTAIN_GAPS)
        options = _list_decimal_shifts(table[:, column], int(row), ~is_isolated[:, column])
        if not len(options) or (fits_linear[row] and (is_target or not is_certain)):
            continue
        is_logged = is_log if is_target else not (table[:, column] <= 0).any()
        shifts = options * np.log(10) if is_logged else table[row, column] * (1 - 10.0**-options)
        corrected = residuals[row] + (-1 if is_target else slopes[column]) * shifts
        best = int(np.abs(corrected).argmin())
        before, after = abs(residuals[row]) / std, abs(corrected[best]) / std
        if not has_response[row]:  # a zero target cannot confirm its row's inputs
            before = after = 0.0
        if after < _NORMAL_Z and (
            before > _OUTLIER_Z
            or (is_certain and after <= max(before, 2.0))
            or (abs(gaps[row, column]) > np.log(3) and before > after + 2 and before > 3)
        ):
            found.append(TypingError(int(row), column, int(options[best])))
    if is_log:
        is_outlier = regular & ~fits_linear & (np.abs(residuals) > max(_OUTLIER_Z * std, np.log(5)))
        if is_outlier.sum() <= max_count:  # more are a heavy tail, not typing errors
            found += _confirm_target_errors(X, residuals, std, is_outlier, regular)
    return sorted(found, key=lambda error: error.row)


def _measure_gaps(values: Floats, max_count: int) -> Floats:
    """Return the signed log distance of up to `max_count` isolated magnitudes; 0 for the rest."""
    rows = np.flatnonzero(np.isfinite(values) & (values != 0))
    gaps = np.zeros(len(values))
    if len(rows) < _MIN_ROWS:
        return gaps
    # In a signed column, a magnitude near zero is ordinary.
    for sign in (1, -1) if (values[rows] > 0).all() else (1,):
        logs = sign * np.log(np.abs(values[rows]))
        ranked = np.sort(logs)
        steps = np.diff(ranked)[-max_count:]
        # A long tail has wide steps too, so a gap must exceed the extent of the outer quarter.
        tail = ranked[-max_count - 1] - ranked[(len(ranked) - max_count) * 3 // 4 - 1]
        if (is_gap := steps > max(_MIN_GAP, 1.5 * tail)).any():
            edge = ranked[-max_count - 1 + int(is_gap.argmax())]
            gaps[rows[logs > edge]] = sign * (logs[logs > edge] - edge)
    return gaps


def _list_decimal_shifts(values: Floats, row: int, is_regular: Bools) -> Floats:
    """List the powers of ten that bring `values[row]` to about the range of the regular rows."""
    others = np.abs(values[is_regular & np.isfinite(values) & (values != 0)])
    decades = np.r_[-9:0, 1:10].astype(float)
    shifted = abs(values[row]) / 10**decades
    return np.asarray(decades[(shifted > others.min() / 1.5) & (shifted < others.max() * 1.5)])


def _confirm_target_errors(
    X: Floats, residuals: Floats, std: float, is_outlier: Bools, regular: Bools
) -> list[TypingError]:
    """Keep the outliers that differ from their five nearest rows by a power of ten."""
    Z, found = standardise_columns(X), []
    for row in np.flatnonzero(is_outlier):
        others = np.flatnonzero(regular & (np.arange(len(X)) != row))
        nearest = others[np.argsort(((Z[others] - Z[row]) ** 2).sum(axis=1))[:5]]
        excess = residuals[row] - np.median(residuals[nearest])
        decades = round(excess / np.log(10))
        # Next to a threshold of the response, the neighbours scatter widely too.
        local_std = max(std, float(residuals[nearest].std(ddof=1)))
        is_shift = abs(excess - decades * np.log(10)) < _NORMAL_Z * std
        if decades and is_shift and abs(excess) > _OUTLIER_Z * local_std:
            found.append(TypingError(int(row), X.shape[1], decades))
    return found
