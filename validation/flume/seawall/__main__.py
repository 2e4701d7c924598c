"""A solitary wave that breaks on 1:20 and overtops a seawall, against Hsiao & Lin (2010)."""

import numpy as np

from crestline.physics.solitary import solitary_wave_clamond2013
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import parse_arguments, run_at_spacings
from validation.plots import plot_comparison, save_figure

DEPTH, HEIGHT = 0.2, 0.07
START_X = 5.0
"""The laboratory's x at which the simulated crest starts [m]."""
BED = np.array([(7, 0), (10.6, 0.18), (10.9, 0.256), (10.948, 0.256), (11.045, 0.202), (12, 0.25)])
GAUGE_X = {1: 5.9, 3: 7.6, 10: 9.644, 22: 10.462, 28: 10.732, 37: 11.005, 40: 11.12}
END_TIME = 4.5

# The flume's target for measured crests.
TOLERANCE_PERCENT = 10
# From the manual, which gives only the worst gauge at the other spacings. Gauge 40 is in a flow
# about three particles deep.
KNOWN_CREST_PERCENT = {
    "default": {40: -43.5},
    "coarse": dict.fromkeys(GAUGE_X, (-61.5, 61.5)),
    "fine": dict.fromkeys(GAUGE_X, (-24.5, 24.5)),
}


def main():
    arguments, checks = parse_arguments(__doc__, needs_data=True), CheckTable()
    records = {
        gauge: np.loadtxt(arguments.data / "seawall-overtopping" / f"wg{gauge}")
        for gauge in GAUGE_X
    }
    celerity = solitary_wave_clamond2013(wave_height=HEIGHT, depth=DEPTH).celerity
    time_offset = (GAUGE_X[1] - START_X) / celerity
    case = {
        "flume": {"depth": DEPTH, "bed": (BED - (START_X, 0)).tolist()},
        "wave": {"kind": "solitary", "height": HEIGHT},
        "gauges": {"x": [x - START_X for x in GAUGE_X.values()]},
        "numerics": {"duration": time_offset + END_TIME},
    }
    figure, all_axes = create_panels(len(GAUGE_X), height=1.9)
    for spacing, run in run_at_spacings(case, arguments.only):
        time = run.record.series["time_s"] - time_offset
        for number, ((gauge, x), axes) in enumerate(zip(GAUGE_X.items(), all_axes, strict=True), 1):
            record = records[gauge]
            measured_time, measured = record[
                (record[:, 0] > -time_offset) & (record[:, 0] < END_TIME)
            ].T
            # Above the still water level, the records give the flow depth.
            level = run.record.series[f"gauge_{number}_m"] - max(np.interp(x, *BED.T) - DEPTH, 0)
            checks.check_relative(
                f"{spacing}, gauge {gauge}: crest [m]",
                level.max(),
                measured.max(),
                TOLERANCE_PERCENT,
                KNOWN_CREST_PERCENT[spacing].get(gauge, ()),
            )
            plot_comparison(axes, spacing, (time, level), (measured_time, measured))
            axes.set(title=f"x = {x} m", xlabel="Time [s]", ylabel="Level [m]")
        print(f"{spacing}: overtopping volume {1000 * run.results.overtopping_m3_per_m:.1f} l/m")
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
