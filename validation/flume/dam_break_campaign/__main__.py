"""The packaged dam-break campaign: completeness, ranges, convergence and the paper's analysis."""

import argparse
import io
import json
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from crestline.demos.data import read_demo_files
from crestline.flume.simulation.readers.sweep_file import parse_sweep
from crestline.report.style import create_panels
from crestline.study import run_study
from validation.checks import CheckTable
from validation.flume.cases import run_at_spacings
from validation.metrics import compute_rms
from validation.plots import add_plot_option, save_figure

CASE_COUNT = 183
# By dimensionless group: its column, the paper's range, and the manual's 5 and 95 % quantiles
# with half of their last digit.
GROUPS = {
    "H": ("incident_height_m", (0.5, 1.1), ((0.54, 0.005), (1.13, 0.005))),
    "L": ("wavelength_m", (5, 12), ((7.8, 0.05), (13.5, 0.05))),
    "D": ("distance_m", (5, 20), ((5.4, 0.05), (19, 0.5))),
}
# The requirement for the RMS scatter of breaking run-up between spacings.
MAX_RUNUP_CHANGE_PERCENT = 10
# The factor of the manual's figures. Breaking is chaotic, so exactly 2/3 gives other values.
FINE_SPACING_FACTOR = 0.667
# By set: its zero-based case indices, and the manual's figure if it exceeds the requirement [%].
# Cases 10 and 11 were used to choose the wedge, so the held-out set skips them.
REFINED_SETS = {
    "first eight": (range(8), 15.5),
    "held-out eight": ((8, 9, *range(12, 18)), ()),
}
# The paper's held-out R² is 0.98. The manual documents 0.82, because the tongue's tip scatters.
PAPER_R2, KNOWN_R2 = 0.98, 0.815


def measure_runup_changes(sweep, case_indices):
    """Return the run-up's change [%] on refinement for the `case_indices` of `sweep`."""
    cases, changes = parse_sweep(sweep, "the sweep", Path()), []
    for index in case_indices:
        tables = cases[index].plan.case.model_dump(exclude_defaults=True)
        numerics = {"spacing": cases[index].plan.scheme.spacing * FINE_SPACING_FACTOR}
        default, fine = (
            dict(run_at_spacings(case, ["default"]))["default"].results
            for case in (tables, tables | {"numerics": numerics})
        )
        changes.append(100 * (fine.runup_m / default.runup_m - 1))
    return np.array(changes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table-only", action="store_true", help="neither simulate nor fit")
    parser.add_argument("--out", type=Path, help="keep the study's report in this directory")
    add_plot_option(parser)
    arguments, checks = parser.parse_args(), CheckTable()
    table_text, sweep_text = read_demo_files(
        "dam_break_campaign.csv", "dam_break_sweep.toml"
    ).values()
    table = pd.read_csv(io.StringIO(table_text))
    print(f"The campaign took {table.solver_cpu_s.sum() / 60:.1f} CPU min")
    checks.check_equal("cases", len(table), CASE_COUNT)
    checks.check_equal("escaped particles", table.escaped_particles.sum(), 0)
    checks.check_equal("cases with truncated run-up", table.runup_is_lower_bound.sum(), 0)
    figure, all_axes = create_panels(3)
    for (group, (column, paper_range, quantiles)), axes in zip(
        GROUPS.items(), all_axes, strict=True
    ):
        values = table[column] / table.depth_m
        for level, (expected, tolerance) in zip((0.05, 0.95), quantiles, strict=True):
            checks.check_absolute(
                f"{group}: {level} quantile", values.quantile(level), expected, tolerance
            )
        axes.axvspan(*paper_range, color="0.92", label="the paper's range")
        axes.plot(values, table.runup_m / table.depth_m, ".", markersize=3)
        axes.set(xlabel=group, ylabel="Run-up / depth")
    save_figure(figure, arguments.plot)

    if not arguments.table_only:
        for name, (case_indices, known_percent) in REFINED_SETS.items():
            changes = measure_runup_changes(tomllib.loads(sweep_text), case_indices)
            print(f"{name}: run-up change [%] {changes.round(1)}; mean {changes.mean():+.1f}")
            checks.check_range(
                f"{name}: RMS run-up change at the fine spacing [%]",
                compute_rms(changes),
                maximum=MAX_RUNUP_CHANGE_PERCENT,
                expected=0,
                known=known_percent,
            )
        with TemporaryDirectory() as temporary_directory:
            output_directory = arguments.out or Path(temporary_directory)
            run_study(table, recipe="dike-runup", out=output_directory, jobs=1)
            summary = json.loads((output_directory / "summary.json").read_text("utf-8"))
        checks.check_range(
            "dike-runup recipe: held-out R²",
            summary["held_out"]["r2"],
            PAPER_R2,
            expected=PAPER_R2,
            known=KNOWN_R2,
        )
    checks.print_and_exit()


if __name__ == "__main__":
    main()
