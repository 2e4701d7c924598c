"""The impact of a dry-bed dam break on a wall, against the pressures of Buchner (2002)."""

import numpy as np

from crestline.core.constants import GRAVITY, WATER_DENSITY
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import (
    build_dam_break_case,
    parse_arguments,
    remove_friction,
    run_at_spacings,
)
from validation.plots import plot_comparison, save_figure

HEAD = 0.6
TIME_SCALE = np.sqrt(HEAD / GRAVITY)
# The lower sensor is 90 mm wide. SPH studies that follow Greco (2001), such as TrixiParticles.jl,
# average over the 90 mm below its stated height. Both readings are checked.
P1_POINT, P1_AVERAGE, P2 = "P1 at 0.160 m", "P1 over 0.07 to 0.16 m", "P2 at 0.584 m"
SENSOR_HEIGHTS = {P1_POINT: [0.160], P1_AVERAGE: [0.079, 0.097, 0.115, 0.133, 0.151], P2: [0.584]}
# Windows in t√(g/H). At about 5.7 the plunging wave entraps air, which the flume does not model.
FIRST_PEAK, PLATEAU = (2.0, 3.2), (3.2, 5.4)

# The flume's target for measured peaks, and the manual's errors beyond it.
TOLERANCE_PERCENT = 10
KNOWN_PEAK_PERCENT = {
    P1_POINT: {"default": -73.5, "coarse": -67.5, "fine": -64.5},
    P1_AVERAGE: {"default": -23.5, "coarse": -29.5},
    P2: {},
}
KNOWN_PLATEAU_PERCENT = {
    P1_POINT: {"default": -36.5, "coarse": -38.5, "fine": -34.5},
    P1_AVERAGE: {},
}


def main():
    arguments, checks = parse_arguments(__doc__, needs_data=True), CheckTable()
    heights = [z for sensor_heights in SENSOR_HEIGHTS.values() for z in sensor_heights]
    tables = {"gauges": {"pressure_z": heights}, "numerics": {"duration": 7.3 * TIME_SCALE}}
    case = build_dam_break_case(2 * HEAD, HEAD, depth=0, flume_length=5.366 * HEAD, **tables)
    figure, all_axes = create_panels(3)
    for spacing, run in run_at_spacings(remove_friction(case), arguments.only):
        series = run.record.series
        time = series["time_s"] / TIME_SCALE
        for (sensor, sensor_heights), axes in zip(SENSOR_HEIGHTS.items(), all_axes, strict=True):
            path = arguments.data / "dambreak-pressure" / f"exp_pressure_sensor_{sensor[:2]}.csv"
            measured = np.loadtxt(path, delimiter=",", skiprows=1).T
            readings = [series[f"pressure_{heights.index(z) + 1}_pa"] for z in sensor_heights]
            actual = np.mean(readings, axis=0) / (WATER_DENSITY * GRAVITY * HEAD)
            expected = np.interp(time, *measured)
            in_peak, in_plateau = (
                (time > start) & (time < stop)
                for start, stop in (PLATEAU if sensor == P2 else FIRST_PEAK, PLATEAU)
            )
            checks.check_relative(
                f"{sensor}, {spacing}: peak p/ρgH",
                actual[in_peak].max(),
                expected[in_peak].max(),
                TOLERANCE_PERCENT,
                KNOWN_PEAK_PERCENT[sensor].get(spacing, ()),
            )
            if sensor != P2:
                checks.check_relative(
                    f"{sensor}, {spacing}: plateau p/ρgH",
                    actual[in_plateau].mean(),
                    expected[in_plateau].mean(),
                    TOLERANCE_PERCENT,
                    KNOWN_PLATEAU_PERCENT[sensor].get(spacing, ()),
                )
            plot_comparison(axes, spacing, (time, actual), measured)
            axes.set(
                title=sensor, xlabel="t√(g/H)", ylabel="p/ρgH", xlim=(2, 7.3), ylim=(-0.1, 1.3)
            )
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
