"""Fit the overtopping models with `study`, to the campaign's runs whose use is "fit"."""

import argparse
from pathlib import Path

import numpy as np

from crestline.screen.compute.surrogates.overtopping import compute_flow_scales
from crestline.study import run_study
from validation.checks import CheckTable
from validation.screen.overtopping_model.runs import (
    RUN_COUNTS,
    has_single_overtopping_event,
    read_campaign_runs,
)

SHAPE_FEATURES = ["relative_amplitude", "relative_wavelength", "slope_deg", "relative_crest_width"]


def fit_model(checks, path, runs, target, features):
    """Fit `target` to the `features` of `runs`, and save the model to `path`."""
    table = runs[["wave", *features]].assign(target=target)
    checks.check_equal(f"{path.stem}: complete rows", len(table.dropna()), len(table))
    study = run_study(
        table, target="target", features=features, group="wave", synthetic="simulated", jobs=1
    )
    study.predictor.save(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "output_directory", type=Path, help="the package's screen/data, to replace its models"
    )
    directory, checks = parser.parse_args().output_directory, CheckTable()
    directory.mkdir(parents=True, exist_ok=True)
    runs = read_campaign_runs().query("use == 'fit'")
    checks.check_equal("training runs", len(runs), RUN_COUNTS["fit"])
    # The square root falls about linearly to zero, where the share itself has a long tail.
    fit_model(
        checks,
        directory / "volume.crest",
        runs,
        np.sqrt(runs.share),
        [*SHAPE_FEATURES, "relative_freeboard"],
    )
    # Only positive values, so that these models are logarithmic and their predictions positive.
    is_positive = (runs.share > 0.002) & (runs.crest_depth_m > 0) & (runs.overtopping_span_s > 0)
    runs = runs[is_positive & has_single_overtopping_event(runs)]
    for name, scale in compute_flow_scales(runs).items():
        is_measured = runs[name] > 0  # the peak discharge is blank in some runs
        fit_model(
            checks,
            directory / f"{name}.crest",
            runs[is_measured],
            (runs[name] / scale)[is_measured],
            [*SHAPE_FEATURES, "share"],
        )
    checks.print_and_exit()


if __name__ == "__main__":
    main()
