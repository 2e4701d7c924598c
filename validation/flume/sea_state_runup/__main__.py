"""Ru2% of a JONSWAP sea on two smooth slopes, against the mean formula of EurOtop (2018)."""

import argparse
import math

from crestline.core.constants import GRAVITY
from crestline.flume import run_case
from crestline.physics.wind_wave_runup import compute_relative_runup_eurotop2018
from validation.checks import CheckTable

WAVE = {"kind": "jonswap", "hm0": 0.16, "peak_period": 1.6, "count": 55}
COT_SLOPES = (3, 1.5)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    checks = CheckTable()
    for cot_slope in COT_SLOPES:
        dike = {"slope_deg": math.degrees(math.atan(1 / cot_slope)), "height": 1.2}
        run = run_case({"flume": {"depth": 0.5}, "wave": WAVE, "dike": dike}, threads=1)
        results = run.results
        steepness = math.tau * results.hm0_m / (GRAVITY * results.tm10_s**2)
        ratio = compute_relative_runup_eurotop2018(steepness=steepness, cot_slope=cot_slope)
        checks.check_range(
            f"1:{cot_slope:g}: the formula's Ru2% in the simulated range [m]",
            results.hm0_m * float(ratio),
            *run.ranges["ru2_m"],
            expected=results.ru2_m,
        )
    checks.print_and_exit()


if __name__ == "__main__":
    main()
