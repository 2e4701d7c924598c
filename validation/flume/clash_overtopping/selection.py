"""The rule that selects CLASH tests. It was fixed before any of them was simulated.

A test is eligible if it is reliable, has a smooth and straight slope, and suits a short flume with
a flat floor. Its discharge is high if q/√(g Hm0³) is at least 0.003.

- Validation: from each of the six series with the most tests of high discharge, the one with the
  median relative discharge.
- Development, on which defaults may be chosen: that median test of every other series, and the
  highest test of the six series.
- Low discharge, on which the upper bound of an unresolved discharge may be chosen: the median of
  the remaining eligible tests in each of the six series.
"""

import numpy as np
import pandas as pd

from crestline.core.constants import GRAVITY

MIN_HIGH_DISCHARGE = 0.003
VALIDATION_SERIES_COUNT = 6
ELIGIBILITY = (
    "RF <= 2 and CF == 1 and q > 0"
    " and gf == 1 and b == 0 and B == 0 and Bt == 0 and Gc == 0 and Ac == Rc and Rc > 0"
    " and cotad == cotau and 1 <= cotad <= 4"
    " and m >= 20 and h <= 1"
    " and 0.2 <= relative_height <= 0.4 and 5 <= relative_period <= 12"
)


def select_tests(path):
    """Return the tables "validation", "development" and "low" from clash_overtopping.csv."""
    tests = pd.read_csv(path, sep=";", encoding="cp1252", skiprows=[1])
    tests = tests.assign(
        series=tests["Name"].str.partition("-")[0],
        relative_height=tests["Hm0 toe"] / tests["h"],
        relative_period=tests["Tp toe"] * np.sqrt(GRAVITY / tests["h"]),
        relative_discharge=tests["q"] / np.sqrt(GRAVITY * tests["Hm0 toe"] ** 3),
    )
    tests = tests.query(ELIGIBILITY).sort_values(["relative_discharge", "Name"])
    is_high = tests["relative_discharge"] >= MIN_HIGH_DISCHARGE
    counts = tests[is_high].groupby("series").size().sort_values(ascending=False, kind="stable")
    is_largest = tests["series"].isin(counts.index[:VALIDATION_SERIES_COUNT])
    validation = _select_medians(tests[is_high & is_largest])
    highest = tests[is_high & is_largest].drop(validation.index).groupby("series").tail(1)
    return {
        "validation": validation,
        "development": pd.concat([_select_medians(tests[is_high & ~is_largest]), highest]),
        "low": _select_medians(tests[~is_high & is_largest]),
    }


def _select_medians(tests):
    """Return the lower median row of each series in `tests`, which is sorted by discharge."""
    groups = tests.groupby("series")
    return tests[groups.cumcount() == (groups["q"].transform("size") - 1) // 2]
