"""Recognition of the tests that a rheometer exports one below another, without a name column."""

import re

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.tables import Table

_NAME_LINE = re.compile(
    r"^(?:(?:test|sample|specimen|data series|series|versuch|probe)(?: ?(?:name|id|information))?)"
    r"(?: ?[:=] ?| )(\S.*)$",
    re.IGNORECASE | re.MULTILINE,
)


def name_stacked_tests(table: Table, rate: Floats) -> Array:
    """Name the test to which each row belongs.

    A test starts below a line such as "Test: 0.5%". In a file without such lines, it starts where
    other lines interrupt the data and the shear rate jumps back.

    Parameters
    ----------
    table : Table
        The export.
    rate : Floats
        Shear rate of each row, in any unit.

    Returns
    -------
    Array
        One name per row; the same in all rows if there is one test.
    """
    with np.errstate(all="ignore"):
        log_rate = np.log(rate)
    rows = np.flatnonzero(np.isfinite(log_rate))
    first_names = _NAME_LINE.findall(table.title)
    names = np.full(len(table), first_names[-1] if first_names else "test 1", dtype=object)
    lines, test_count = table.lines[rows], 1
    for index in np.flatnonzero(np.diff(lines) > 1):
        between = range(lines[index] + 1, lines[index + 1])
        text = "\n".join(table.skipped_text.get(line, "") for line in between)
        jump = abs(log_rate[rows[index + 1]] - log_rate[rows[index]])
        # Further intervals of a named test are its ramps and repeats.
        is_interval = bool(first_names) and "interval" in text.casefold()
        if stated := _NAME_LINE.findall(text):
            test_count += 1
            names[rows[index + 1] :] = stated[-1]
        elif jump > np.ptp(log_rate[rows]) / 2 and not is_interval:
            test_count += 1
            names[rows[index + 1] :] = f"test {test_count}"
    return names
