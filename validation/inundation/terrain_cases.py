"""Parse the arguments of a case on real terrain, and run it."""

import argparse
from pathlib import Path

from crestline.inundation import run_inundation
from validation.checks import parse_existing_path


def parse_arguments(description, cell_size=None):
    """Parse the command line of a case; `cell_size` [m] is the default of --cell-size."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=parse_existing_path, help="the directory of this case's data")
    parser.add_argument("--out", type=Path, help="also write the maps and the report here")
    parser.add_argument("--cell-size", type=float, default=cell_size, help="in metres")
    parser.add_argument("--threads", type=int)
    return parser.parse_args()


def run_case(case, arguments, variant=""):
    """Run `case` with the command line's options, and print its size and cost."""
    terrain = case["terrain"] | {"cell_size": arguments.cell_size}
    result = run_inundation(
        case | {"terrain": terrain, "output_interval": case["duration"] / 20},
        out=arguments.out and arguments.out / variant,
        threads=arguments.threads,
    )
    summary, grid = result.summary, result.summary["grid"]
    print(
        f"{grid['row_count']} x {grid['column_count']} cells of {grid['cell_size_x_m']:.3g} m,"
        f" {summary['step_count']} steps, {summary['solver_cpu_s']:.1f} CPU s, mass balance error"
        f" {summary['mass_balance_error']:.1e}\ndispersion {summary['dispersion']}:"
        f" {summary['dispersion_reason']}; boundaries {summary['boundaries']}"
    )
    return result
