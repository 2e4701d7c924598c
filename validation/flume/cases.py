"""Build flume cases and run them at several particle spacings."""

import argparse
from pathlib import Path

from crestline.flume import run_case
from crestline.flume.simulation.readers.case_file import parse_case
from validation.checks import parse_existing_path
from validation.plots import add_plot_option

SPACING_FACTORS = {"coarse": 1.5, "default": 1.0, "fine": 1 / 1.5}
DATA_HELP = "the directory of the flume measurements"


def parse_arguments(description, *, needs_data=False, spacings=tuple(SPACING_FACTORS)):
    """Parse `data`, `--only` and `--plot`. `spacings` names those that have tolerances."""
    parser = argparse.ArgumentParser(description=description)
    if needs_data:
        parser.add_argument("data", type=parse_existing_path, help=DATA_HELP)
    parser.add_argument("--only", nargs="+", choices=spacings, default=list(spacings))
    add_plot_option(parser)
    return parser.parse_args()


def run_at_spacings(case, spacings):
    """Yield each name in `spacings` with the run of `case` at that particle spacing."""
    default_spacing = parse_case(case, "the case", Path()).scheme.spacing
    for name in spacings:
        numerics = case.get("numerics", {}) | {"spacing": default_spacing * SPACING_FACTORS[name]}
        run = run_case(case | {"numerics": numerics}, threads=1)
        if run.results.escaped_particles:
            raise RuntimeError(
                f"{name} spacing: escaped_particles must be 0, got {run.results.escaped_particles}"
            )
        yield name, run


def run_refined(sweep_case):
    """Return the results of `sweep_case` at the fine spacing."""
    case = sweep_case.plan.case.model_dump(exclude_defaults=True)
    return dict(run_at_spacings(case, ["fine"]))["fine"].results


def remove_friction(case):
    """Return `case` with a free-slip bed."""
    return case | {"flume": case["flume"] | {"friction": False}}


def build_solitary_case(height, distance, *, depth=1.0, **tables):
    """Return the case of a solitary wave of `height` [m] that starts `distance` [m] offshore."""
    wave = {"kind": "solitary", "height": height, "distance": distance}
    return {"flume": {"depth": depth}, "wave": wave, **tables}


def build_dam_break_case(reservoir_length, reservoir_depth, *, depth, flume_length, **tables):
    """Return the case of a dam break into tailwater of `depth`. All lengths are in metres."""
    wave = {
        "kind": "dam-break",
        "reservoir_length": reservoir_length,
        "reservoir_depth": reservoir_depth,
    }
    return {"flume": {"depth": depth, "length": flume_length}, "wave": wave, **tables}
