"""The overtopping models against held-out simulated runs, and against two published formulas.

The formulas have not been verified against their sources, so they are reported and not checked.
"""

import argparse
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd

from crestline.core.data_origin import DataOrigin
from crestline.physics import wave_overtopping
from crestline.report.style import GREY, create_panels, set_log_scale
from crestline.screen.compute.hazard.model_chain import ModelChain
from crestline.screen.compute.surrogates.overtopping import (
    compute_overtopping_volume,
    predict_overtopping_flow,
)
from crestline.screen.data import load_overtopping_model
from crestline.screen.settings.document import UncertaintySettings
from validation.checks import CheckTable
from validation.metrics import compute_r2
from validation.plots import add_plot_option, save_figure
from validation.screen.overtopping_model.runs import (
    has_single_overtopping_event,
    read_campaign_runs,
)

VOLUME = "overtopping_m3_per_m"
# All limits are the manual's figures. The requirement for the volume was an R² of 0.95.
HELD_OUT_COUNT, IN_RANGE_COUNT, MIN_VOLUME_R2 = 60, 52, 0.9945
# By range of relative freeboard f/R: the range of model / flume.
VOLUME_RATIO_RANGES = {(0, 0.5): (0.835, 1.155), (0.5, 0.75): (0.505, 2.15), (0.75, 1): (0, 1.85)}
# Near the threshold that ratio tends to 0, so the deficit is bounded as a fraction of the wave.
MAX_THRESHOLD_DEFICIT = 0.025
# R², and the coverage [%] of the 90 % interval where it is a known error.
FLOW_LIMITS = {
    "crest_depth_m": (0.985, ()),
    "overtopping_duration_s": (0.985, ()),
    "peak_discharge_m2_s": (0.995, ()),
}
MIN_COVERAGE_PERCENT = 86
# The change of volume at the fine spacing, for a/h >= 0.05; one run changes by 18 %.
REFINEMENT_PERCENT, KNOWN_REFINEMENT_PERCENT = 5.5, 18.5


def add_predictions(runs):
    """Return `runs` with the volumes that the screening chain predicts."""
    # The columns are named as the fields of both the site and the wave.
    values = SimpleNamespace(**{name: runs[name].to_numpy() for name in runs})
    chain = ModelChain("both", UncertaintySettings(), load_overtopping_model)
    volume = compute_overtopping_volume(values, values, values.runup_m, chain, {})
    return runs.assign(
        predicted=volume.overtopping_m3_per_m,
        overtopping_share=volume.overtopping_share,
        overtopping_is_upper_bound=volume.overtopping_is_upper_bound,
    )


def format_ratios(actual, expected):
    """Return the median and range of `actual` / `expected`, where both are positive."""
    ratios = actual / expected
    ratios = ratios[np.isfinite(ratios) & (ratios > 0)]
    lowest, median, highest = np.quantile(ratios, [0, 0.5, 1])
    return f"{len(ratios)} runs, median ratio {median:.2f} ({lowest:.2f} to {highest:.2f})"


def check_volumes(checks, runs):
    """Check the predicted volumes of the held-out `runs` that are inside the stated ranges."""
    checks.check_range("volume: R²", compute_r2(runs[VOLUME], runs.predicted), MIN_VOLUME_R2)
    for (lower, upper), limits in VOLUME_RATIO_RANGES.items():
        subset = runs[runs.relative_freeboard.between(lower, upper) & (runs[VOLUME] > 0)]
        label, ratios = f"f/R {lower} to {upper}", (subset.predicted / subset[VOLUME]).to_numpy()
        print(f"{label}: {format_ratios(subset.predicted, subset[VOLUME])}")
        checks.check_range(f"{label}: lowest model / flume", ratios.min(), *limits, expected=1)
        checks.check_range(f"{label}: highest model / flume", ratios.max(), *limits, expected=1)
    subset = runs[runs.relative_freeboard > 0.75]
    checks.check_range(
        "f/R over 0.75: largest deficit / wave volume",
        (subset.share - subset.overtopping_share).max(),
        maximum=MAX_THRESHOLD_DEFICIT,
        expected=0,
    )


def check_flows(checks, runs):
    """Check the crest depth, duration and peak discharge of the `runs` that overtop."""
    runs = runs[(runs.share > 0.002) & (runs.predicted > 0) & has_single_overtopping_event(runs)]
    predicted_runs = runs.assign(overtopping_m3_per_m=runs.predicted).itertuples()
    flows = pd.DataFrame(
        [predict_overtopping_flow(*[run] * 3, load_overtopping_model) for run in predicted_runs],
        index=runs.index,
    )
    for name, (min_r2, known_coverage) in FLOW_LIMITS.items():
        expected = runs[name].dropna()  # the peak discharge is blank in some runs
        predicted, lower, upper = (
            flows.loc[expected.index, name + suffix] for suffix in ("", "_lower", "_upper")
        )
        print(f"{name}: {format_ratios(predicted, expected)}")
        checks.check_range(f"{name}: R²", compute_r2(expected, predicted), min_r2)
        checks.check_range(
            f"{name}: coverage [%]",
            100 * expected.between(lower, upper).mean(),
            MIN_COVERAGE_PERCENT,
            expected=90,
            known=known_coverage,
        )


def compute_formula_volumes(runs):
    """Return each published formula's volumes [m³/m] for `runs`, with H = a."""
    wave = {"wave_height": runs.amplitude_m, "depth": 1, "slope_deg": runs.slope_deg}
    wave["freeboard"] = runs.freeboard_m
    return {
        "Müller": wave_overtopping.overtopping_volume_muller1995(
            period=runs.period_s, runup=runs.runup_m, **wave
        ),
        "Kobel": wave_overtopping.overtopping_volume_kobel2017(
            amplitude=runs.amplitude_m, crest_width=runs.crest_width_m, **wave
        ),
    }


def check_convergence(checks, runs):
    """Compare the refined `runs` with the same cases at the campaign's spacing."""
    keys = ["wave", "slope_deg", "freeboard_m"]
    pairs = runs.query("use == 'refined'").merge(
        runs.query("use == 'fit'"), on=keys, suffixes=("", "_0")
    )
    for run in pairs[(pairs.amplitude_m >= 0.05) & (pairs[VOLUME + "_0"] > 0)].to_dict("records"):
        checks.check_relative(
            f"a/h {run['amplitude_m']:.3f}, f/R {run['relative_freeboard']:.2f}: refined volume",
            run[VOLUME],
            run[VOLUME + "_0"],
            REFINEMENT_PERCENT,
            KNOWN_REFINEMENT_PERCENT,
        )
    pairs = pairs.assign(particles=pairs.amplitude_m / pairs.spacing_m_0)
    for name in (VOLUME, "crest_depth_m"):
        pairs[name] /= pairs[name + "_0"]
    print("Refined (two thirds of the spacing) / campaign:")
    columns = ["amplitude_m", "particles", "relative_freeboard", VOLUME, "crest_depth_m"]
    print(pairs[columns].round(2).to_string(index=False))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_plot_option(parser)
    arguments, checks = parser.parse_args(), CheckTable()
    warnings.simplefilter("ignore")
    runs = add_predictions(read_campaign_runs())
    held_out = runs[runs.use == "test"]
    bounded = held_out[held_out.overtopping_is_upper_bound]
    in_range = held_out[~held_out.overtopping_is_upper_bound]
    checks.check_equal("held-out runs", len(held_out), HELD_OUT_COUNT)
    checks.check_equal("held-out runs inside the ranges", len(in_range), IN_RANGE_COUNT)
    checks.check_equal(
        "other runs within the upper bound",
        (bounded[VOLUME] <= bounded.predicted).sum(),
        len(bounded),
    )
    check_volumes(checks, in_range)
    check_flows(checks, in_range)
    check_convergence(checks, runs)

    figure, (left, right) = create_panels(2, height=3)
    left.plot(in_range[VOLUME], in_range.predicted, ".", label="held-out runs")
    subset = runs[
        ~runs.overtopping_is_upper_bound
        & (runs.use != "refined")
        & (runs.relative_freeboard < 0.75)
    ]
    for name, volumes in compute_formula_volumes(subset).items():
        print(f"{name} / model, for f/R under 0.75: {format_ratios(volumes, subset.predicted)}")
        right.plot(subset[VOLUME], volumes, ".", markersize=3, label=name)
    for axes, label in ((left, "Model"), (right, "Formula")):
        set_log_scale(axes, "xy")
        axes.plot([1e-3, 3], [1e-3, 3], color=GREY, linewidth=0.8)
        axes.set(xlabel="Flume, V/h²", ylabel=label)
    right.legend(fontsize=7)
    save_figure(figure, arguments.plot, DataOrigin.SIMULATED.notice)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
