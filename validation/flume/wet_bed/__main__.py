"""A dam break over 38 mm of water behind a rising gate, against Jánosi et al. (2004)."""

import numpy as np

from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import (
    build_dam_break_case,
    parse_arguments,
    remove_friction,
    run_at_spacings,
)
from validation.plots import plot_comparison, save_figure

DEPTH = 0.038
TIMES = (0.156, 0.219, 0.281, 0.343, 0.406, 0.468, 0.531, 0.593)
GATE_SPEED = 1.5
"""Assumed [m/s]: the records do not state it."""

# The flume's target for measured crests.
TOLERANCE_PERCENT = 10
# From the manual, by time; it gives only the worst crest at the other spacings. The first crests
# depend on GATE_SPEED.
KNOWN_CREST_PERCENT = {
    "default": {0.156: 46.5, 0.219: 13.5, 0.406: -11.5},
    "coarse": dict.fromkeys(TIMES, (-42.5, 42.5)),
    "fine": dict.fromkeys(TIMES, (-33.5, 33.5)),
}


def locate_front(x, surface):
    """Return the largest `x` [m] at which `surface` exceeds twice the tailwater depth."""
    return x[surface > 2 * DEPTH].max()


def main():
    arguments, checks = parse_arguments(__doc__, needs_data=True), CheckTable()
    tables = {"gauges": {"profile_times": TIMES}, "numerics": {"duration": TIMES[-1]}}
    case = build_dam_break_case(0.38, 0.15, depth=DEPTH, flume_length=1.3, **tables)
    case["wave"]["gate_speed"] = GATE_SPEED
    figure, all_axes = create_panels(len(TIMES), columns=2, height=1.6)
    for spacing, run in run_at_spacings(remove_friction(case), arguments.only):
        x, front_errors = run.record.profile_x, []
        for number, (time, profile, axes) in enumerate(
            zip(TIMES, run.record.profiles.values(), all_axes, strict=True), 1
        ):
            path = arguments.data / "dambreak-wetbed" / f"d38_{number}.csv"
            measured_x, measured, _ = np.loadtxt(path, delimiter=",", skiprows=1).T / 100
            surface = profile + DEPTH
            # For x <= 0.42 m the maximum is the reservoir's level.
            checks.check_relative(
                f"{spacing}, t = {time} s: crest above the floor [m]",
                surface[x > 0.42].max(),
                measured[measured_x > 0.42].max(),
                TOLERANCE_PERCENT,
                KNOWN_CREST_PERCENT[spacing].get(time, ()),
            )
            front_errors.append(locate_front(x, surface) - locate_front(measured_x, measured))
            plot_comparison(axes, spacing, (x, surface), (measured_x, measured))
            axes.set(title=f"t = {time} s", xlim=(0.38, 1.05), ylim=(0, 0.14))
        print(
            f"{spacing}: front position errors [mm]",
            *(f"{1000 * error:+.0f}" for error in front_errors),
        )
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
