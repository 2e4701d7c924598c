"""A submerged half ellipse on its measured path, against Sue, Nokes & Walters (2006)."""

import math
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crestline.flume.simulation.compute.slides.geometry import SlideRamp
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import parse_arguments, run_at_spacings
from validation.plots import plot_comparison, save_figure

DEPTH, SLOPE_DEG, LENGTH, THICKNESS = 0.435, 15, 0.5, 0.026
TOE_RADIUS = 2.0
"""Approximates the laboratory's cubic, which joins slope and floor between x = 1.3 and 1.8 m."""
X_OFFSET = 0.0293
"""The benchmark adds this to its files' x of the rear edge [m]."""
GAUGE_X, DURATION = (0.5, 1.5, 2.5, 3.5), 3.6

# The requirement for leading crests and troughs. The manual documents -18 to +24 %, at the
# default spacing only.
TOLERANCE_PERCENT = 25


def measure_leading_wave(level):
    """Return the crest before the first deep trough of `level`, and that trough."""
    start = np.argmax(level < 0.4 * level.min())
    stop = start + np.argmax(np.r_[level[start:], 1] > 0.2 * level.min())
    return level[:start].max(), level[start:stop].min()


def build_case(test, data_directory, output_directory):
    """Write the slide's path of `test` to `output_directory`, and return the case."""
    time, x = np.loadtxt(data_directory / f"TimeTx_{test}_0p01.dat").T
    ramp, track = SlideRamp(math.radians(SLOPE_DEG), DEPTH, TOE_RADIUS), np.linspace(0, 6, 6000)
    along = np.interp(x + X_OFFSET, ramp.to_cartesian(track)[0], track)
    path = output_directory / "path.csv"
    rows = np.column_stack([time, along])[time <= DURATION]
    np.savetxt(path, rows, "%.6f", ",", header="time,position", comments="")
    return {
        "flume": {"depth": DEPTH, "width": 0.25, "length": 6.0, "friction": False},
        "wave": {"kind": "slide", "file": str(path)},
        "slide": {
            "material": "block", "shape": "ellipse", "length": LENGTH, "thickness": THICKNESS,
            "density": 2000, "slope_deg": SLOPE_DEG, "toe_radius": TOE_RADIUS,
            "distance": -along[0] - LENGTH,
        },
        "gauges": {"x": GAUGE_X},
        "numerics": {"duration": DURATION},
    }  # fmt: skip


def main():
    arguments, checks = parse_arguments(__doc__, needs_data=True), CheckTable()
    data_directory = arguments.data / "rigid-slide"
    figure, all_axes = create_panels(2 * len(GAUGE_X), columns=4, height=1.9)
    for test, row_axes in (("SG3_IS5", all_axes[:4]), ("SG5_IS5", all_axes[4:])):
        records = np.loadtxt(data_directory / f"timeseries_{test}.dat")
        time, *measured = records[records[:, 0] <= DURATION].T
        with TemporaryDirectory() as temporary_directory:
            case = build_case(test, data_directory, Path(temporary_directory))
            for spacing, run in run_at_spacings(case, arguments.only):
                series = run.record.series
                for index, (x, axes) in enumerate(zip(GAUGE_X, row_axes, strict=True)):
                    level = series[f"gauge_{index + 1}_m"]
                    for name, actual, expected in zip(
                        ("crest", "trough"),
                        measure_leading_wave(level),
                        measure_leading_wave(measured[index]),
                        strict=True,
                    ):
                        checks.check_relative(
                            f"{test}, {spacing}, x = {x} m: {name} [m]",
                            actual,
                            expected,
                            TOLERANCE_PERCENT,
                        )
                    plot_comparison(
                        axes, spacing, (series["time_s"], level), (time, measured[index])
                    )
                    axes.set(title=f"{test[:3]}, {x} m", xlabel="Time [s]")
                print(f"{test}, {spacing}: {run.solver_cpu_s:.0f} CPU s", flush=True)
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
