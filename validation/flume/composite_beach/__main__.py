"""A paddle-generated solitary wave on three slopes, against US Army Corps of Engineers case B."""

from dataclasses import replace

import numpy as np

from crestline.flume.simulation.compute.uncertainty import estimate_ranges
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import parse_arguments, run_at_spacings
from validation.plots import plot_comparison, save_figure

DEPTH = 0.218
GAUGE_X = {4: 14.06, 5: 15.04, 6: 17.22, 7: 19.40, 8: 20.86, 9: 22.33, 10: 22.80}
BED = [(15.04, 0), (19.40, 0.082), (22.33, 0.102), (23.23, 0.171), (23.23, 1.0), (23.4, 1.0)]
START_TIME, DURATION = 258.0, 24.0
MEASURED_RUNUP = 0.457
# Case C breaks far from the wall: its H/d at the first gauge, that gauge's x, and its run-up [m].
CASE_C_HEIGHT, CASE_C_START_X, CASE_C_RUNUP = 0.696, 14.4, 0.2743

# 10 % is the flume's target for measured crests, and is applied to the run-up too.
TOLERANCE_PERCENT = 10
# From the manual, which has no figures for the fine spacing. Gauge 10 may include the reflection.
KNOWN_CREST_PERCENT = {"default": {10: 54.5}, "coarse": dict.fromkeys(GAUGE_X, (-48.5, 48.5))}
# The breaking wave's run-up on the wall is too low: 0.30 m (35 %), or 0.22 m when coarse.
KNOWN_RUNUP_PERCENT = {"default": -35.5, "coarse": -53}


def check_case_c(checks, spacings):
    """Check that the stated range contains the run-up of case C, which was not used to set it."""
    case = {
        "flume": {"depth": DEPTH, "bed": [(x - CASE_C_START_X, z) for x, z in BED]},
        "wave": {"kind": "solitary", "height": CASE_C_HEIGHT * DEPTH},
    }
    for spacing, run in run_at_spacings(case, spacings):
        print(f"{spacing}, case C: run-up {run.results.runup_m:.3f} m, {run.regime}")
        checks.check_range(
            f"{spacing}, case C: measured run-up in the stated range",
            CASE_C_RUNUP,
            *run.ranges["runup_m"],
        )


def main():
    arguments = parse_arguments(__doc__, needs_data=True, spacings=("coarse", "default"))
    checks, directory = CheckTable(), arguments.data / "composite-beach"
    measured_time, *records = np.loadtxt(directory / "ts3b.txt", skiprows=6).T
    # The laboratory measures x from the middle of the paddle's stroke, the flume from its start.
    paddle_start = np.loadtxt(directory / "fdbk3abc.txt", skiprows=7)[0, 2] / 100
    case = {
        "flume": {"depth": DEPTH, "bed": [(x - paddle_start, z) for x, z in BED]},
        "wave": {
            "kind": "paddle",
            "file": str(directory / "fdbk3abc.txt"),
            "column": "Case B",
            "unit": "cm",
        },
        "gauges": {"x": [x - paddle_start for x in GAUGE_X.values()]},
        "numerics": {"duration": DURATION},
    }
    figure, all_axes = create_panels(len(GAUGE_X), height=1.9)
    for spacing, run in run_at_spacings(case, arguments.only):
        time = START_TIME + run.record.series["time_s"]
        for number, (gauge, measured, axes) in enumerate(
            zip(GAUGE_X, records, all_axes, strict=True), start=1
        ):
            simulated = run.record.series[f"gauge_{number}_m"]
            # End the window after the incident crest and before its reflection.
            end_time = measured_time[np.argmax(measured > 0.6 * measured.max())] + 0.45
            checks.check_relative(
                f"{spacing}, gauge {gauge}: incident crest [m]",
                simulated[time < end_time].max(),
                measured[measured_time < end_time].max(),
                TOLERANCE_PERCENT,
                KNOWN_CREST_PERCENT[spacing].get(gauge, ()),
            )
            plot_comparison(axes, spacing, (time, simulated), (measured_time, measured))
            axes.set(
                title=f"x = {GAUGE_X[gauge]} m",
                xlim=(268, START_TIME + DURATION),
                xlabel="Time [s]",
            )
        checks.check_relative(
            f"{spacing}: run-up [m]",
            run.results.runup_m,
            MEASURED_RUNUP,
            TOLERANCE_PERCENT,
            KNOWN_RUNUP_PERCENT[spacing],
        )
        # The run ends after the one crest, but before a paddle's shortest waves could arrive, so
        # its run-up is marked as a lower bound.
        ranges = estimate_ranges(run.record, replace(run.results, runup_is_lower_bound=False))
        checks.check_range(
            f"{spacing}: measured run-up in the stated range",
            MEASURED_RUNUP,
            *ranges["runup_m"],
        )
    check_case_c(checks, arguments.only)
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
