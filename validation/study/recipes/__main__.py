"""Both papers' methods against the default model on measured tables, in five folds.

Alpha Evolution and the landslide recipe's choice of learner are nested inside each fold.
The tables have no Bi or D and their M is total mass, so their own inputs are used, and the
regimes are clustered on F, S and M.
"""

from dataclasses import replace

import numpy as np

from crestline.core.parallel import Runner
from crestline.learn.cross_validation import build_block_folds
from crestline.learn.fitting.regimes import RegimePlan
from crestline.study.compute.analysis.validation import (
    MODEL,
    ValidationScheme,
    build_fold_tasks,
    collect_holdouts,
)
from crestline.study.compute.recipes.model_selection import (
    CHOICE,
    NestedDikeSelector,
    build_landslide_selector,
)
from validation.checks import CheckTable
from validation.study.tables import create_table_parser, read_dataset

PAPER_MODEL = "AE-CatBoost, per regime"
# The manual's RMSE and MAPE [%] of the default model.
MAX_ERRORS = {
    "landslide_height": (0.1175, 14.25),
    "landslide_block_amplitude": (0.02035, 5.45),
}
# The requirements for the geometric mean, over the tables, of default / PAPER_MODEL. The
# manual documents 0.67 and 0.52.
MAX_RMSE_RATIO, MAX_MAPE_RATIO = 0.87, 0.75


def cross_validate_recipes(dataset, name):
    """Return the held-out results of the dike recipe and of the landslide recipe."""
    sample = replace(dataset.sample, regime_inputs=dataset.sample.X[:, :3])
    folds = build_block_folds(sample.blocks, 5, seed=0)
    comparisons = {
        "dike": NestedDikeSelector(RegimePlan("ward", features=(0, 1, 2)), 60, compares_all=False),
        "landslide": build_landslide_selector(
            RegimePlan("k-means", features=(0, 1, 2)), monotone=False
        ),
    }
    schemes = [
        ValidationScheme(key, key, folds, fitter=models) for key, models in comparisons.items()
    ]
    return collect_holdouts(
        dataset, schemes, Runner(-1).run_tasks(name, build_fold_tasks(sample, schemes, 0.9, 0))
    )


def main():
    arguments = create_table_parser(__doc__, MAX_ERRORS).parse_args()
    checks, ratios = CheckTable(), {}
    for name in arguments.only:
        dike, slide = cross_validate_recipes(read_dataset(arguments.tables, name), name)
        rows = [(dike, model) for model in dike.predicted if model != CHOICE]
        rows += [
            (slide, model) for model in slide.predicted if "per regime" in model or model == CHOICE
        ]
        for holdout, model in rows:
            scores = holdout.scores[model]
            ratio, lower, upper = holdout.compute_rmse_ratio(MODEL, model)
            print(
                f"{name} | {model} | RMSE {scores.rmse:.4f} | MAPE {scores.percent_error:.1f} % |"
                f" RMSE ratio of the default {ratio:.2f} ({lower:.2f} to {upper:.2f})"
            )
        default, paper = dike.scores[MODEL], dike.scores[PAPER_MODEL]
        max_rmse, max_mape = MAX_ERRORS[name]
        checks.check_range(f"{name}: RMSE", default.rmse, maximum=max_rmse, expected=paper.rmse)
        checks.check_range(
            f"{name}: MAPE [%]",
            default.percent_error,
            maximum=max_mape,
            expected=paper.percent_error,
        )
        ratios[name] = default.rmse / paper.rmse, default.percent_error / paper.percent_error
    if ratios.keys() == MAX_ERRORS.keys():
        rmse_ratio, mape_ratio = np.exp(np.log(list(ratios.values())).mean(axis=0))
        checks.check_range(f"RMSE / {PAPER_MODEL}", rmse_ratio, maximum=MAX_RMSE_RATIO)
        checks.check_range(f"MAPE / {PAPER_MODEL}", mape_ratio, maximum=MAX_MAPE_RATIO)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
