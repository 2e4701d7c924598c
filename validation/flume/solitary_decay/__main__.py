"""Numerical dissipation of an exact solitary wave (Clamond & Dutykh 2013) over ten depths."""

import numpy as np

from crestline.physics.solitary import solitary_wave_clamond2013
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import (
    build_solitary_case,
    parse_arguments,
    remove_friction,
    run_at_spacings,
)
from validation.plots import save_figure

# The exact wave keeps its height. The target is a loss of 1 %, which the manual shows to be met
# at the default and fine spacings; the requirement of 3 % applies to the coarse one.
TOLERANCE_PERCENT = {"coarse": 3, "default": 1, "fine": 1}


def main():
    arguments, checks = parse_arguments(__doc__), CheckTable()
    figure, all_axes = create_panels(2)
    for height, axes in zip((0.3, 0.6), all_axes, strict=True):
        exact = solitary_wave_clamond2013(wave_height=height, depth=1.0)
        time = 10 / exact.celerity
        case = build_solitary_case(
            height, 18, gauges={"profile_times": [0, time]}, numerics={"duration": time}
        )
        for spacing, run in run_at_spacings(remove_friction(case), arguments.only):
            x, (initial, final) = run.record.profile_x, run.record.profiles.values()
            label, is_crest = f"H/h {height}, {spacing}", final > 0.8 * height
            checks.check_relative(
                f"{label}: final against initial height [m]",
                final.max(),
                initial.max(),
                TOLERANCE_PERCENT[spacing],
            )
            distance = np.average(x[is_crest], weights=final[is_crest])
            print(f"{label}: celerity error {100 * (distance / 10 - 1):+.1f} %")
            axes.plot(x, final, linewidth=1, label=spacing)
        axes.plot(x, exact.elevation(x - 10), "k:", label="exact")
        axes.set(title=f"H/h = {height}", xlabel="x/h", ylabel="η/h", xlim=(5, 15), ylim=(0, None))
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
