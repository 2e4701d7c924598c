"""Mean discharge and incident Hm0 against CLASH's smooth dikes, with default settings.

Each test is simulated on a flat floor at the depth of its toe, with a JONSWAP spectrum of the
measured Hm0 and Tp at the toe. `selection.py` has the rule that chose the tests.
"""

import argparse
import math

from crestline.flume import run_case
from validation.checks import CheckTable, parse_existing_path
from validation.flume.clash_overtopping.selection import select_tests

MAX_FACTOR, MAX_OUTLIER_COUNT, HM0_TOLERANCE_PERCENT = 3, 1, 7


def build_case(test):
    """Return the flume case of one row of the CLASH table."""
    return {
        "flume": {"depth": test["h"]},
        "wave": {"kind": "jonswap", "hm0": test["Hm0 toe"], "peak_period": test["Tp toe"]},
        "dike": {
            "slope_deg": math.degrees(math.atan(1 / test["cotad"])),
            "height": test["h"] + test["Rc"],
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=parse_existing_path, help="clash_overtopping.csv")
    parser.add_argument("--set", choices=["validation", "development", "low"], default="validation")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="names of tests in that set")
    arguments, checks, outlier_count = parser.parse_args(), CheckTable(), 0
    tests = select_tests(arguments.table)[arguments.set].set_index("Name")
    for name, test in tests.loc[arguments.only or tests.index].iterrows():
        run = run_case(build_case(test), threads=1)
        results, measured = run.results, test["q"]
        ratio = results.mean_discharge_m2_s / measured
        low, high = results.mean_discharge_low_m2_s, results.mean_discharge_high_m2_s
        print(
            f"{name}: measured {1000 * measured:.3g} l/s/m; simulated / measured {ratio:.2f},"
            f" sampling {results.sampling_low_m2_s / measured:.2f} to"
            f" {results.sampling_high_m2_s / measured:.2f}, in all {low / measured:.2f} to"
            f" {high / measured:.2f}; Hm0 {100 * (results.hm0_m / test['Hm0 toe'] - 1):+.1f} %;"
            f" Tm-1,0 {100 * (results.tm10_s / test['Tm-1,0 toe'] - 1):+.1f} %;"
            f" level {results.mean_level_m / test['Hm0 toe']:+.3f} Hm0;"
            f" {run.solver_cpu_s:.0f} CPU s",
            flush=True,
        )
        outlier_count += not 1 / MAX_FACTOR <= ratio <= MAX_FACTOR
        checks.check_relative(f"{name}: Hm0", results.hm0_m, test["Hm0 toe"], HM0_TOLERANCE_PERCENT)
        checks.check_range(f"{name}: measured q in the interval", measured, low, high)
    if arguments.set == "validation":
        checks.check_range(
            f"Tests beyond a factor of {MAX_FACTOR}", outlier_count, maximum=MAX_OUTLIER_COUNT
        )
    checks.print_and_exit()


if __name__ == "__main__":
    main()
