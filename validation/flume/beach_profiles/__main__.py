"""A solitary wave of H/d 0.28 breaking on 1:19.85, against the profiles of Synolakis (1987)."""

import numpy as np

from crestline.core.constants import GRAVITY
from crestline.physics.solitary import solitary_wave_clamond2013
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import build_solitary_case, parse_arguments, run_at_spacings
from validation.metrics import compute_rms
from validation.plots import plot_comparison, save_figure

HEIGHT, COT_SLOPE, DISTANCE = 0.28, 19.85, 7.0
DEPTH = 0.196
"""Of Synolakis's tests near this height [m]. Friction depends on the scale."""
TIMES = range(10, 70, 5)
"""t√(g/d) of the measured profiles."""
LAST_CREST_TIME = 25
"""Later profiles have no crest, only swash."""
MEASURED_RUNUP = 0.52

# 10 % is the flume's target for measured crests, and is applied to the run-up too.
TOLERANCE_PERCENT = 10
# From the manual: the coarse crests are off by up to 21 %.
KNOWN_CREST_PERCENT = {"coarse": (-21.5, 21.5)}
# The manual's largest profile RMSE over d, which it states for the default spacing only.
MAX_PROFILE_RMSE = 0.0515


def main():
    arguments, checks = parse_arguments(__doc__, needs_data=True), CheckTable()
    profiles = [np.loadtxt(arguments.data / "beach-profiles" / f"t-{time}").T for time in TIMES]
    # The benchmark's t = 0 is when the wave's front, at 5 % of its height, is at the toe.
    half_length = np.arccosh(np.sqrt(20)) / np.sqrt(0.75 * HEIGHT)
    celerity = solitary_wave_clamond2013(wave_height=HEIGHT, depth=1).celerity
    start_time = (DISTANCE - half_length) / celerity
    times = [np.sqrt(DEPTH) * (start_time + time / np.sqrt(GRAVITY)) for time in TIMES]
    case = build_solitary_case(
        HEIGHT * DEPTH,
        DISTANCE * DEPTH,
        depth=DEPTH,
        dike={"slope_deg": np.degrees(np.arctan(1 / COT_SLOPE)), "height": 2.2 * DEPTH},
        gauges={"profile_times": times},
        numerics={"duration": times[-1]},
    )
    figure, all_axes = create_panels(len(TIMES), height=1.7)
    for spacing, run in run_at_spacings(case, arguments.only):
        x = run.record.profile_x / DEPTH - DISTANCE - COT_SLOPE
        for time, elevation, (measured_x, measured), axes in zip(
            TIMES, run.record.profiles.values(), profiles, all_axes, strict=True
        ):
            simulated = elevation / DEPTH
            if time <= LAST_CREST_TIME:
                checks.check_relative(
                    f"{spacing}, t = {time}: crest/d",
                    simulated[x < measured_x.max()].max(),
                    measured.max(),
                    TOLERANCE_PERCENT,
                    KNOWN_CREST_PERCENT.get(spacing, ()),
                )
            if spacing == "default":
                rmse = compute_rms(np.interp(measured_x, x, simulated) - measured)
                checks.check_range(
                    f"{spacing}, t = {time}: RMSE/d", rmse, maximum=MAX_PROFILE_RMSE, expected=0
                )
            plot_comparison(axes, spacing, (x, simulated), (measured_x, measured))
            axes.set(title=f"t√(g/d) = {time}", xlim=(-20, 15), ylim=(-0.15, 0.7), xlabel="x/d")
        checks.check_relative(
            f"{spacing}: run-up R/d",
            run.results.runup_m / DEPTH,
            MEASURED_RUNUP,
            TOLERANCE_PERCENT,
        )
        print(f"{spacing}: the tongue's tip reaches R/d {run.results.runup_tip_m / DEPTH:.3f}")
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
