"""A dam break over a wet bed, against the exact shallow-water solution of Stoker (1957)."""

import numpy as np

from crestline.core.constants import GRAVITY
from crestline.physics.dam_break import bore_stoker1957
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import (
    build_dam_break_case,
    parse_arguments,
    remove_friction,
    run_at_spacings,
)
from validation.plots import save_figure

RESERVOIR_DEPTH, DEPTH, GATE_X = 1.0, 0.2, 14.0
TIMES = np.array([6, 12]) / np.sqrt(GRAVITY)
# The manual's largest error at any spacing is 1.3 %.
TOLERANCE_PERCENT = 1.35


def main():
    arguments, checks = parse_arguments(__doc__), CheckTable()
    bore = bore_stoker1957(reservoir_depth=RESERVOIR_DEPTH, depth=DEPTH)
    tables = {"gauges": {"profile_times": TIMES.tolist()}, "numerics": {"duration": TIMES[1]}}
    case = build_dam_break_case(
        GATE_X, RESERVOIR_DEPTH, depth=DEPTH, flume_length=2 * GATE_X, **tables
    )
    figure, (axes,) = create_panels(1, width=7)
    tail_x = (bore.velocity - np.sqrt(GRAVITY * bore.depth)) * TIMES[1]
    front_x = bore.celerity * TIMES[1]
    for spacing, run in run_at_spacings(remove_friction(case), arguments.only):
        x, profiles = run.record.profile_x - GATE_X, list(run.record.profiles.values())
        # The position of a vertical front with the same volume, integrated from the plateau.
        fronts = [
            start
            + profile[(x > start) & (x < GATE_X - 0.5)].sum() * (x[1] - x[0]) / (bore.depth - DEPTH)
            for start, profile in zip(0.6 * bore.celerity * TIMES, profiles, strict=True)
        ]
        plateau_depth = profiles[1][(x > tail_x + 2) & (x < front_x - 2)].mean() + DEPTH
        celerity = (fronts[1] - fronts[0]) / (TIMES[1] - TIMES[0])
        checks.check_relative(
            f"{spacing}: depth behind the bore [m]", plateau_depth, bore.depth, TOLERANCE_PERCENT
        )
        checks.check_relative(
            f"{spacing}: celerity [m/s]", celerity, bore.celerity, TOLERANCE_PERCENT
        )
        axes.plot(x, profiles[1] + DEPTH, linewidth=1, label=spacing)
    rarefaction = (2 * np.sqrt(GRAVITY * RESERVOIR_DEPTH) - x / TIMES[1]) ** 2 / (9 * GRAVITY)
    exact = np.where(x < front_x, np.clip(rarefaction, bore.depth, RESERVOIR_DEPTH), DEPTH)
    axes.plot(x, exact, "k:", label="Stoker")
    axes.set(xlabel="Distance from the gate [m]", ylabel="Depth [m]", xlim=(-13.5, 13.5))
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
