"""The front of a collapsing column, against Koshizuka & Oka (1996) scaled to 1 × 2 m."""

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

# The bed is free-slip, so the front leads. 10 % is the target for measured quantities;
# the manual documents 6.9, 8.6 and 9.9 %.
TOLERANCE_PERCENT = 10


def main():
    arguments, checks = parse_arguments(__doc__, needs_data=True), CheckTable()
    path = arguments.data / "dambreak-front" / "koshizuka_oka.txt"
    measured_time, measured = np.loadtxt(path, skiprows=2, encoding="cp1252").T
    figure, (axes,) = create_panels(1)
    case = build_dam_break_case(1, 2, depth=0, flume_length=4, numerics={"duration": 0.7})
    for spacing, run in run_at_spacings(remove_friction(case), arguments.only):
        time, front = run.record.series["time_s"], run.record.series["front_x_m"]
        ratios = (np.interp(measured_time, time, front) / measured)[measured_time < 0.65]
        checks.check_relative(
            f"{spacing}: mean of simulated / measured front", ratios.mean(), 1, TOLERANCE_PERCENT
        )
        plot_comparison(axes, spacing, (time, front), (measured_time, measured))
    axes.set(xlabel="Time [s]", ylabel="Front [m]")
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
