"""The packaged landslide campaign: completeness, Heller & Hager (2010), and convergence."""

import argparse
import io
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

from crestline.demos.data import read_demo_files
from crestline.flume import run_case
from crestline.flume.simulation.compute.slides.plausibility_checks import predict_formula_height
from crestline.flume.simulation.readers.sweep_file import parse_sweep
from validation.checks import CheckTable
from validation.flume.cases import (
    run_refined,
)
from validation.metrics import count_within_30_percent

CASE_COUNT = 270
PAPER_MEANS = {"Fr": 1.136, "S": 0.221, "M": 0.173, "L": 3.405, "Mi": 0.739}
RIGID = {"material": "block", "friction_deg": 20, "toe_radius": 0.2}

# The formula's own scatter. Every comparison with it is a known error, bounded by the manual.
TOLERANCE_PERCENT = 30
# By the velocity given to the formula: median ratios of 2.14 and 1.47. It is defined for the
# centroid's velocity, which a tail at rest reduces.
KNOWN_MEDIAN_PERCENT = {"centroid_velocity_m_s": 114.5, "entry_velocity_m_s": 47.5}
# Slabs of equal mass, thickness and velocity, with ratios of up to 2.5, 1.8 and 1.4.
SLABS = {
    "gel": (None, 155),
    "rigid and blunt": (RIGID | {"density": 1001}, 85),
    "rigid, dense and tapered": (RIGID | {"density": 1550, "front_deg": 45}, 45),
}
# The manual's range of change [%] of the first three cases at the fine spacing.
REFINEMENT_PERCENT = {
    "Fr": (-1.5, 9),
    "S": (-8.5, 13.5),
    "M": (0, 28.5),
    "A": (0, 40.5),
    "H": (-5.5, 22.5),
}


def build_slab_case(plan, row, material):
    """Return a case whose whole slide enters at the front's velocity, as the formula assumes."""
    tables = plan.case.model_dump(exclude_defaults=True)
    entry = {"distance": 0, "speed": row.entry_velocity_m_s, "thickness": row.entry_thickness_m}
    start = {"slope_deg": row.slope_angle_deg, "mass": row.initial_mass_kg}
    slide = (material or tables["slide"]) | start | entry
    return tables | {"slide": slide, "numerics": {"spacing": plan.scheme.spacing, "duration": 1.4}}


def check_against_formula(checks, table):
    """Compare the wave heights in `table` with the formula, inside its validity range."""
    for velocity, known_percent in KNOWN_MEDIAN_PERCENT.items():
        rows = table.assign(centroid_velocity_m_s=table[velocity]).itertuples()
        height, is_in_range = np.transpose(
            [predict_formula_height(row, row.depth_m) for row in rows]
        )
        ratios = (table.wave_height_m / height)[is_in_range.astype(bool)]
        # The formula's height is 5/4 of its amplitude.
        amplitude_ratios = (table.amplitude_m / (0.8 * height))[ratios.index]
        print(
            f"With {velocity}: {count_within_30_percent(ratios)} of {len(ratios)} heights within"
            f" 30 %; median amplitude ratio {amplitude_ratios.median():.2f}"
        )
        checks.check_relative(
            f"median height / formula, with {velocity}",
            np.median(ratios),
            1,
            TOLERANCE_PERCENT,
            known_percent,
        )
    print(f"Median height / amplitude: {(table.H / table.A).median():.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refined", type=int, choices=range(4), default=3, help="cases to refine")
    parser.add_argument(
        "--slabs", type=int, choices=range(4), default=3, help="cases to run as slabs"
    )
    arguments, checks = parser.parse_args(), CheckTable()
    table_text, sweep_text = read_demo_files(
        "landslide_campaign.csv", "landslide_sweep.toml"
    ).values()
    table = pd.read_csv(io.StringIO(table_text))
    print(f"The campaign took {table.solver_cpu_s.sum() / 60:.1f} CPU min")
    groups = table[["Fr", "S", "M", "Bi", "L", "Mi", "A", "H"]].agg(["min", "mean", "max"]).T
    print(groups.assign(paper_mean=pd.Series(PAPER_MEANS)).round(3))
    checks.check_equal("cases with a wave height", table.wave_height_m.count(), CASE_COUNT)
    check_against_formula(checks, table)

    sweep = tomllib.loads(sweep_text)
    sweep["flume"]["friction"] = False  # as in the table
    cases = parse_sweep(sweep, "the sweep", Path())
    for row, case in zip(table[: arguments.slabs].itertuples(), cases, strict=False):
        for name, (material, known_percent) in SLABS.items():
            results = run_case(build_slab_case(case.plan, row, material), threads=1).results
            checks.check_relative(
                f"case {case.name}, slab, {name}: height [m]",
                results.wave_height_m,
                predict_formula_height(results, row.depth_m)[0],
                TOLERANCE_PERCENT,
                known_percent,
            )
    for index, case in enumerate(cases[: arguments.refined]):
        results = run_refined(case)
        for name, limits in REFINEMENT_PERCENT.items():
            change = 100 * (getattr(results, name) / table[name][index] - 1)
            checks.check_range(
                f"case {case.name}: change of {name} when refined [%]", change, *limits, expected=0
            )
    checks.print_and_exit()


if __name__ == "__main__":
    main()
