"""Granular and Bingham dam breaks on a dry slope, against exact solutions."""

import argparse

from validation.checks import CheckTable
from validation.inundation import slide_solutions

MAX_PERCENT = 2

if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    checks = CheckTable()
    for slope_deg, friction_deg in ((10, 0), (30, 20), (45, 30), (60, 25)):
        error = slide_solutions.measure_granular_error(slope_deg, friction_deg, 400)
        quantity = f"Granular, slope {slope_deg}°, friction {friction_deg}°: L1 [%]"
        checks.check_range(quantity, 100 * error, 0, MAX_PERCENT)
    error = slide_solutions.measure_bingham_wave_error(20, 400)
    checks.check_range("Bingham wave on 20°: L1 [%]", 100 * error, 0, MAX_PERCENT)
    error, runout_error = slide_solutions.measure_bingham_deposit_errors(5, 200)
    checks.check_range("Bingham deposit on 5°: L1 [%]", 100 * error, 0, MAX_PERCENT)
    checks.check_absolute("Bingham deposit on 5°: runout [%]", 100 * runout_error, 0, MAX_PERCENT)
    checks.print_and_exit()
