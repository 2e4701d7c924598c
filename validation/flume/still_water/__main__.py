"""Still water, 0.2 m deep, on a slope for 10 s, against the hydrostatic solution."""

import numpy as np

from crestline.core.constants import GRAVITY, WATER_DENSITY
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import parse_arguments, run_at_spacings
from validation.plots import save_figure

DEPTH = 0.2
# The exact level and speed are 0. The limits are the manual's, which states the speed for the
# default spacing only.
MAX_LEVEL_MM = {"coarse": 1.05, "default": 0.55, "fine": 0.55}
MAX_RMS_SPEED_MM_S = 5.15


def main():
    arguments, checks = parse_arguments(__doc__), CheckTable()
    hydrostatic_force = WATER_DENSITY * GRAVITY * DEPTH**2 / 2
    figure, all_axes = create_panels(3)
    for slope, axes in zip((15, 45, 90), all_axes, strict=True):
        case = {
            "flume": {"depth": DEPTH, "friction": False},  # friction would hide spurious currents
            "wave": {"kind": "still", "distance": 1.0},
            "dike": {"slope_deg": slope, "height": 0.4},
            "gauges": {"x": [0.5]},
            "numerics": {"duration": 10},
        }
        for spacing, run in run_at_spacings(case, arguments.only):
            series, label = run.record.series, f"{slope}°, {spacing}"
            speed_mm_s = 1000 * np.sqrt(2 * series["kinetic_j_per_m"] / series["mass_kg_per_m"])
            checks.check_range(
                f"{label}: largest |level| [mm]",
                1000 * np.abs(series["gauge_1_m"]).max(),
                maximum=MAX_LEVEL_MM[spacing],
                expected=0,
            )
            if spacing == "default":
                checks.check_range(
                    f"{label}: largest RMS speed [mm/s]",
                    speed_mm_s.max(),
                    maximum=MAX_RMS_SPEED_MM_S,
                    expected=0,
                )
            force_ratio = series["wall_force_n_per_m"][-200:].mean() / hydrostatic_force
            print(
                f"{label}: maximum particle speed {1000 * series['fastest_m_s'].max():.0f} mm/s,"
                f" run-up {1000 * run.results.runup_m:.2f} mm,"
                f" force / hydrostatic {force_ratio:.3f}"
            )
            axes.plot(series["time_s"], speed_mm_s, label=spacing)
        axes.set(title=f"{slope}°", xlabel="Time [s]", ylabel="RMS speed [mm/s]")
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
