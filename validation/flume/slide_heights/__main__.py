"""Simulated wave heights against measured ones, and against Heller & Hager (2010).

A row gives only F, S, M and, for grains, the slope. Its slide starts at the shoreline with that
velocity, thickness and total mass. The other parameters are assumed for each campaign.
"""

import argparse
import math

import numpy as np
import pandas as pd

from crestline.core.errors import InputError
from crestline.flume import run_case
from crestline.flume.simulation.compute.slides.plausibility_checks import predict_formula_height
from crestline.report.style import GREY, create_panels
from validation.checks import CheckTable, parse_existing_path
from validation.metrics import count_within_30_percent
from validation.plots import add_plot_option, save_figure

DEPTH = 0.3
ASSUMED_PARAMETERS = {
    "block_2d": {"material": "block", "density": 1550, "friction_deg": 20, "front_deg": 45},
    # The flume has no granular model. A dense mud's yield stress represents the basal friction.
    "granular_2d": {
        "material": "viscoplastic", "shape": "ellipse", "density": 1700,
        "consistency": 5, "flow_index": 0.35,
    },
}  # fmt: skip
SAMPLE_SIZES = {"block_2d": 12, "granular_2d": 6}

# The target is 90 % of the heights within 30 %, which is the formula's own scatter.
MIN_PERCENT_WITHIN, TOLERANCE_PERCENT = 90, 30
# From the manual: mud in place of grains has 2 of 6 within 30 %, and a median ratio of 1.43.
KNOWN_PERCENT_WITHIN = {"granular_2d": 33}
KNOWN_MEDIAN_PERCENT = {("granular_2d", "measured"): 43.5}


def build_case(row):
    """Return the flume case for a `row` of landslide_height.csv."""
    slide = {
        "slope_deg": 45 if math.isnan(row.alpha_deg) else row.alpha_deg,
        "distance": 0,
        "speed": row.F * math.sqrt(9.81 * DEPTH),
        "thickness": row.S * DEPTH,
        "mass": row.M * 1000 * DEPTH**2,
    }
    if row.campaign == "granular_2d":
        normal_stress = 1700 * 9.81 * slide["thickness"] * math.cos(math.radians(row.alpha_deg))
        slide["yield_stress"] = normal_stress * math.tan(math.radians(35))
    flume = {"depth": DEPTH, "width": 1, "length": (10 + 2 * row.F) * DEPTH}
    # Long enough for the leading wave only.
    numerics = {"duration": 1.2 * flume["length"] / math.sqrt(9.81 * DEPTH)}
    slide |= ASSUMED_PARAMETERS[row.campaign]
    flume["friction"] = False
    return {"flume": flume, "wave": {"kind": "slide"}, "slide": slide, "numerics": numerics}


def simulate_heights(rows):
    """Yield H/h as (simulated, measured, formula); the last is NaN outside the formula's range."""
    for row in rows.itertuples():
        label = f"F {row.F:.2f}, S {row.S:.2f}, M {row.M:.2f}, measured {row.Hm_over_h:.3f}:"
        try:
            results = run_case(build_case(row), threads=1).results
        except (InputError, ArithmeticError) as error:
            print(label, f"failed. {error}")
            continue
        height, is_in_range = predict_formula_height(results, DEPTH)
        formula = height / DEPTH if is_in_range else np.nan
        print(label, f"simulated {results.H:.3f}, formula {formula:.3f}", flush=True)
        yield results.H, row.Hm_over_h, formula


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "tables", type=parse_existing_path, help="the directory of landslide_height.csv"
    )
    parser.add_argument("--only", nargs="+", choices=SAMPLE_SIZES, default=list(SAMPLE_SIZES))
    add_plot_option(parser)
    arguments, checks = parser.parse_args(), CheckTable()
    table = pd.read_csv(arguments.tables / "landslide_height.csv")
    figure, (axes,) = create_panels(1)
    for campaign in arguments.only:
        rows = table[(table.campaign == campaign) & ~(table.alpha_deg > 75)]
        rows = rows.sample(SAMPLE_SIZES[campaign], random_state=1)
        simulated, measured, formula = np.transpose(list(simulate_heights(rows)))
        checks.check_equal(f"{campaign}: completed cases", len(simulated), len(rows))
        for source, expected in (("measured", measured), ("formula", formula)):
            ratios, label = (simulated / expected)[np.isfinite(expected)], f"{campaign} / {source}"
            checks.check_range(
                f"{label}: within 30 % [%]",
                100 * count_within_30_percent(ratios) / len(ratios),
                MIN_PERCENT_WITHIN,
                known=KNOWN_PERCENT_WITHIN.get(campaign, ()),
            )
            checks.check_relative(
                f"{label}: median ratio",
                np.median(ratios),
                1,
                TOLERANCE_PERCENT,
                KNOWN_MEDIAN_PERCENT.get((campaign, source), ()),
            )
        axes.loglog(measured, simulated, "o", markersize=4, label=campaign)
    for factor in (0.7, 1, 1.3):
        axes.plot([0.1, 3], [0.1 * factor, 3 * factor], color=GREY, linewidth=0.6)
    axes.set(xlabel="Measured height / depth", ylabel="Simulated height / depth")
    save_figure(figure, arguments.plot)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
