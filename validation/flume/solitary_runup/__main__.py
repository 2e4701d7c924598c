"""Solitary run-up on a wall and on 45°, against published formulas."""

from collections import defaultdict

import numpy as np

from crestline.physics.runup import runup_evers2019, runup_hall1953, runup_su1980
from crestline.report.style import create_panels
from validation.checks import CheckTable
from validation.flume.cases import (
    build_solitary_case,
    parse_arguments,
    remove_friction,
    run_at_spacings,
)
from validation.plots import save_figure

HEIGHTS = np.arange(1, 7) / 10
EXPECTED_RUNUPS = {
    90: {"Su & Mirie": runup_su1980(amplitude=HEIGHTS, depth=1)},
    45: {
        "Hall & Watts": runup_hall1953(wave_height=HEIGHTS, depth=1),
        "Evers & Boes": runup_evers2019(amplitude=HEIGHTS, depth=1, slope_deg=45),
    },
}
# The requirements: 7 % against the series for a wall, and 12 % against the empirical fits.
TOLERANCE_PERCENT = {90: 7, 45: 12}
# At the default spacing the README claims 4 %, from a largest error of 4.0 %.
DEFAULT_TOLERANCE_PERCENT = {"Su & Mirie": 4.05, "Hall & Watts": 4.05}
# From the manual: the highest wave forms a thin jet on the wall.
KNOWN_PERCENT = {(90, "fine", 0.6): 8.15}


def main():
    arguments, checks = parse_arguments(__doc__), CheckTable()
    figure, all_axes = create_panels(2)
    for (slope, formulas), axes in zip(EXPECTED_RUNUPS.items(), all_axes, strict=True):
        runups = defaultdict(list)
        for height in HEIGHTS:
            case = build_solitary_case(height, 10, dike={"slope_deg": slope, "height": 4})
            for spacing, run in run_at_spacings(remove_friction(case), arguments.only):
                runups[spacing].append(run.results.runup_m)
        for spacing, values in runups.items():
            axes.plot(HEIGHTS, values, linewidth=1, label=spacing)
            for source, expected_values in formulas.items():
                tolerance = TOLERANCE_PERCENT[slope]
                if spacing == "default":
                    tolerance = DEFAULT_TOLERANCE_PERCENT.get(source, tolerance)
                for height, actual, expected in zip(HEIGHTS, values, expected_values, strict=True):
                    checks.check_relative(
                        f"{slope}°, {spacing}, H/h {height}: R/h, {source}",
                        actual,
                        expected,
                        tolerance,
                        KNOWN_PERCENT.get((slope, spacing, height), ()),
                    )
        for (source, expected_values), marker in zip(formulas.items(), "x+", strict=False):
            axes.plot(HEIGHTS, expected_values, f"k{marker}", label=source)
        axes.set(title=f"{slope}°", xlabel="H/h", ylabel="R/h")
        axes.legend(fontsize=7)
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
