"""Compare the freeboard for each measured discharge of CLASH with the tested freeboard."""

import argparse

import numpy as np
import pandas as pd
from sklearn.linear_model import QuantileRegressor

from crestline.study.compute.design import calibrated_freeboard as calibration
from crestline.study.compute.design.case import OvertoppingCase
from crestline.study.compute.design.formula_freeboard import compute_formula_freeboard
from validation.checks import CheckTable, parse_existing_path

MEDIAN_TOLERANCE_PERCENT = 15
"""The coefficients of the freeboard have a standard deviation of 6 to 10 %."""
MIN_PERCENT = 84
"""What EurOtop's margin of one standard deviation is meant to give."""
MIN_SERIES_SIZE = 10
"""Each series has the same weight, unless it has fewer tests than this."""
STRUCTURES = {
    "slope": "cotad >= 1 and (gf == 1 and Gc == 0 or 0.6 < gf < 1)",
    "wall": "0 <= cotad < 1 and B == 0 and gf == 1 and Gc == 0 and ht == h",
    "rubble mound": "cotad >= 1 and gf <= 0.6 and B == 0",
}


def read_tests(path):
    """Read the reliable tests with overtopping, one slope, and a crest level with the armour."""
    tests = pd.read_csv(path, sep=";", skiprows=[1], encoding="latin-1", index_col="Name")
    tests = tests.apply(pd.to_numeric, errors="coerce")
    tests = tests.rename(columns={"Hm0 toe": "Hm0", "Tm-1,0 toe": "Tm10"})
    return tests.query(
        "RF < 4 and CF < 4 and q > 0 and Rc > 0 and Rc == Ac and h > 0 and cotad == cotau"
    )


def evaluate_formulas(tests):
    """Tabulate EurOtop's results and their error, for the tests within the validity range."""
    rows = []
    for test in tests.itertuples():
        case = OvertoppingCase(
            discharge=test.q,
            wave_height=test.Hm0,
            period=test.Tm10,
            cot_slope=test.cotad,
            depth=test.h,
            roughness=test.gf,
            is_rubble_mound=test.gf <= 0.6,
            wave_angle_deg=test.b,
            berm_width=test.B,
            berm_depth=test.hb if test.B else None,
        )
        design, mean = (compute_formula_freeboard(case, name) for name in ("design", "mean"))
        if design.in_domain:
            error = (test.Rc - mean.freeboard) / test.Hm0
            rows.append((test.Index[:3], test.Rc, case.steepness, error, case, design, mean))
    columns = ["series", "tested", "steepness", "error", "case", "design", "average"]
    table = pd.DataFrame(rows, columns=columns)
    sizes = table.groupby("series").tested.transform("size")
    return table.assign(weight=1 / np.maximum(sizes, MIN_SERIES_SIZE))


def fit_margins(table, kind):
    """Fit each quantile of the error; only that of a rubble mound depends on the steepness."""
    log_steepness = np.log(table[["steepness"]] / calibration.REFERENCE_STEEPNESS)
    margins = []
    for level in calibration.QUANTILE_LEVELS:
        # A tail estimated from few series is too short, so each level moves out by half a series.
        level += np.sign(level - 0.5) * 0.5 / (table.series.nunique() + 1)
        level = np.clip(level, 0.01, 0.99)
        if kind == "rubble mound":
            fit = QuantileRegressor(quantile=level, alpha=0)
            fit.fit(log_steepness, table.error, table.weight / table.weight.mean())
            margins.append((fit.intercept_, fit.coef_[0]))
        else:
            quantile = np.quantile(table.error, level, weights=table.weight, method="inverted_cdf")
            margins.append((quantile, 0))
    return tuple(margins)


def cross_validate(table, kind):
    """Add the recommended freeboard and its interval, each fitted without the test's series."""
    rows = {}
    for series, held_out in table.groupby("series"):
        margins = fit_margins(table[table.series != series], kind)
        for row in held_out.itertuples():
            estimate = calibration.calibrate_freeboard(row.case, row.design, row.average, margins)
            rows[row.Index] = estimate.lower, estimate.freeboard, estimate.upper
    return table.join(pd.DataFrame(rows, index=["lower", "recommended", "upper"]).T)


def check_structure(table, kind, checks):
    """Check the stored margins, and the held-out reliability by test and by series."""
    for level, fitted, stored in zip(
        calibration.QUANTILE_LEVELS,
        fit_margins(table, kind),
        calibration.MARGINS[kind],
        strict=True,
    ):
        print(f"{kind}: margin at {level}: a = {fitted[0]:.2f}, b = {fitted[1]:.2f}")
        difference = np.abs(np.subtract(fitted, stored)).max()
        checks.check_range(f"{kind}: stored margin at {level}, difference", difference, 0, 0.006)
    table = cross_validate(table, kind)
    mean, design = (table[name].map(lambda item: item.freeboard) for name in ("average", "design"))
    label = f"{kind} ({len(table)} tests, {table.series.nunique()} series)"
    checks.check_relative(
        f"{label}: mean / tested", np.median(mean / table.tested), 1, MEDIAN_TOLERANCE_PERCENT
    )
    outcomes = {
        "recommended suffices": table.recommended >= table.tested,
        "interval covers": table.tested.between(table.lower, table.upper),
    }
    for name, holds in outcomes.items():
        checks.check_range(f"{kind}: {name}, by test [%]", 100 * holds.mean(), MIN_PERCENT)
        by_series = 100 * np.average(holds, weights=table.weight)
        checks.check_range(f"{kind}: {name}, by series [%]", by_series, MIN_PERCENT)
    is_long = table.steepness < 0.02
    print(
        f"{kind}: EurOtop's design value suffices in {np.mean(design >= table.tested):.0%};"
        f" recommended / design {np.median(table.recommended / design):.2f}; for s < 0.02 they"
        f" suffice in {np.mean((design >= table.tested)[is_long]):.0%} and"
        f" {outcomes['recommended suffices'][is_long].mean():.0%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=parse_existing_path, help="clash_overtopping.csv")
    tests, checks = read_tests(parser.parse_args().table), CheckTable()
    for kind, condition in STRUCTURES.items():
        check_structure(evaluate_formulas(tests.query(condition)), kind, checks)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
