"""Number formats for reports and console output."""

import math
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import groupby

MISSING_TEXT = "–"


def format_significant(value: float, digits: int = 3) -> str:
    """Format a number to significant digits.

    Parameters
    ----------
    value : float
        Number to format.
    digits : int, optional
        Number of significant digits. Larger values under 1e7 are written in full.

    Returns
    -------
    str
        The text, or `MISSING_TEXT` if `value` is not finite.
    """
    if not math.isfinite(value):
        return MISSING_TEXT
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e7 else f"{value:.{digits}g}"


def format_fixed(value: float, decimals: int = 3) -> str:
    """Format a number to a fixed number of decimals.

    Parameters
    ----------
    value : float
        Number to format. From a magnitude of 100, `format_significant` is used.
    decimals : int, optional
        Number of decimals.

    Returns
    -------
    str
        The text, or `MISSING_TEXT` if `value` is not finite.
    """
    return f"{value:.{decimals}f}" if abs(value) < 100 else format_significant(value)


def format_percent(fraction: float) -> str:
    """Format a fraction as a percentage, to two significant digits (three from 99.5 %).

    Parameters
    ----------
    fraction : float
        Value, with 1 for 100 %.

    Returns
    -------
    str
        Text such as "8.1 %", or `MISSING_TEXT` if `fraction` is not finite.
    """
    if not math.isfinite(fraction):
        return MISSING_TEXT
    return f"{format_significant(100 * fraction, 3 if fraction >= 0.995 else 2)} %"


def format_ranges(numbers: Iterable[int]) -> str:
    """Format integers as ranges.

    Parameters
    ----------
    numbers : Iterable[int]
        Integers in ascending order, such as 2, 3, 4, 9.

    Returns
    -------
    str
        Text such as "2–4, 9".
    """
    groups = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in group] for _, group in groups]
    return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}–{run[-1]}" for run in runs)


def format_with_interval(value: float, low: float, high: float) -> str:
    """Format an estimate and its interval to two decimals, with non-breaking spaces.

    Parameters
    ----------
    value : float
        Point estimate.
    low, high : float
        Interval bounds; the interval is omitted if `low` is NaN.

    Returns
    -------
    str
        Text such as "0.50 (0.40 to 0.60)".
    """
    text = format_fixed(value, 2)
    if math.isnan(low):
        return text
    return f"{text}\u00a0({format_fixed(low, 2)}\u00a0to\u00a0{format_fixed(high, 2)})"


def format_limits(limits: tuple[float, float]) -> str:
    """Format a range to two significant digits, rounded outwards.

    Parameters
    ----------
    limits : tuple[float, float]
        Positive lower and upper limit.

    Returns
    -------
    str
        Text such as "0.19 to 0.27".
    """
    rounded = (
        Context(prec=2, rounding=rounding).create_decimal(f"{limit:.6g}")
        for limit, rounding in zip(limits, (ROUND_FLOOR, ROUND_CEILING), strict=True)
    )
    return " to ".join(format_significant(float(limit), 2) for limit in rounded)
