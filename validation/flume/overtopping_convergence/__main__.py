"""Change of solitary overtopping with the particle spacing. No measured volumes are available."""

import argparse

from crestline.flume import run_case
from crestline.flume.simulation.report.summary import RESULT_LABELS
from crestline.physics.runup import runup_evers2019
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import build_solitary_case
from validation.plots import add_plot_option, save_figure

DEPTH = 0.3
# H/h, slope [°], freeboard / h, crest width / h, and distance to the toe [m].
CASES = [
    (0.3, 45, 0.3, 0.4, 1.2),
    (0.15, 26, 0.15, 0.2, 1.2),
    (0.5, 90, 0.5, 0.1, 1.2),
    (0.25, 18, 0.3, 1.0, 1.2),
    (0.3, 18.43, 0.6, 0.5, 2.0),
]
# The targets for f/R under 0.5. Nearer the threshold, only the range must hold.
MAX_RELATIVE_FREEBOARD = 0.5
TOLERANCE_PERCENT = {
    "overtopping_m3_per_m": 5,
    "peak_discharge_m2_s": 5,
    "overtopping_duration_s": 10,
    "crest_depth_m": 5,
    "peak_wall_pressure_pa": 5,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_plot_option(parser)
    arguments, checks = parser.parse_args(), CheckTable()
    figure, (axes,) = create_panels(1, width=6)
    relative_freeboards, changes = [], []
    for height, slope_deg, freeboard, width, distance in CASES:
        dike = {
            "slope_deg": slope_deg,
            "height": DEPTH * (1 + freeboard),
            "crest_width": DEPTH * width,
        }
        case = build_solitary_case(DEPTH * height, distance, depth=DEPTH, dike=dike)
        run = run_case(case, refine=True, threads=1)
        ratio = freeboard / runup_evers2019(amplitude=height, depth=1, slope_deg=slope_deg)
        relative_freeboards.append(ratio)
        changes.append(run.changes)
        for key, tolerance in TOLERANCE_PERCENT.items():
            label = f"H/h {height}, {slope_deg}°, f/R {ratio:.2f}: refined {key}"
            refined, default = getattr(run.refined, key), getattr(run.results, key)
            if ratio < MAX_RELATIVE_FREEBOARD:
                checks.check_relative(label, refined, default, tolerance)
            else:
                checks.check_range(label, refined, *run.ranges[key], expected=default)
    for key in TOLERANCE_PERCENT:
        percent = [100 * change[key] for change in changes]
        axes.plot(relative_freeboards, percent, "o", label=RESULT_LABELS[key][0])
    axes.set(xlabel="f/R", ylabel="Change on refinement [%]")
    axes.legend(fontsize=7)
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
