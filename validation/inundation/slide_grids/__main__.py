"""A slide's simulated and corrected results on coarse grids, against the reference grid."""

import argparse

import numpy as np
import pandas as pd

from crestline.inundation import run_inundation
from crestline.inundation.compute.error_factors import REFERENCE_CELLS_PER_DEPTH
from validation.checks import CheckTable
from validation.inundation.slide_lakes import build_lake_case

CALIBRATION_SEEDS, HELD_OUT_SEEDS = range(8), range(10, 20)
COARSE_CELLS_PER_DEPTH = (2.5, 5)
KNOWN_VOLUME_PERCENT = {2.5: 90}


def simulate_lake(seed, cells_per_depth):
    """Return the simulated and corrected results of one reservoir."""
    summary = run_inundation(build_lake_case(seed, cells_per_depth), threads=1).summary
    dam, runup = summary["dams"]["Dam"], summary["runup"]["median_runup_m"]
    return {
        "simulated run-up": runup,
        "estimated run-up": runup * summary["generation_scatter"]["runup_factor"],
        "simulated volume": dam["overtopping_volume_m3"],
        "estimated volume": dam["overtopping_volume_estimate_m3"],
        "lower": dam["overtopping_volume_interval_m3"][0],
        "upper": dam["overtopping_volume_interval_m3"][1],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibration", action="store_true", help="use the calibration lakes")
    seeds = CALIBRATION_SEEDS if parser.parse_args().calibration else HELD_OUT_SEEDS
    checks = CheckTable()
    reference = pd.DataFrame(simulate_lake(seed, REFERENCE_CELLS_PER_DEPTH) for seed in seeds)
    for cells_per_depth in COARSE_CELLS_PER_DEPTH:
        coarse = pd.DataFrame(simulate_lake(seed, cells_per_depth) for seed in seeds)
        label = f"{cells_per_depth} cells in the depth"
        ratios = (coarse / reference).drop(columns=["lower", "upper"])
        print(f"{label}, over the reference:\n{ratios.agg(['min', 'median', 'max']).round(2)}")
        checks.check_relative(f"{label}: run-up", ratios["estimated run-up"].median(), 1, 15)
        known = KNOWN_VOLUME_PERCENT.get(cells_per_depth, ())
        checks.check_relative(f"{label}: volume", ratios["estimated volume"].median(), 1, 30, known)
        for name in ("simulated volume", "estimated volume"):
            is_covered = reference[name].between(coarse.lower, coarse.upper)
            quantity = f"{label}: interval contains the reference's {name} [%]"
            checks.check_range(quantity, 100 * np.mean(is_covered), 90)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
