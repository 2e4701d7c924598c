"""Execution of a recipe: validation schemes, model selection and explanation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crestline.core.arrays import Bools, Floats
from crestline.core.errors import InputError
from crestline.core.parallel import Runner, limit_blas_threads
from crestline.learn.cross_validation import build_stratified_folds, select_top_blocks
from crestline.learn.fitting.clustering import count_distinct_clusters
from crestline.learn.fitting.hybrid import fit_hybrid
from crestline.learn.fitting.regimes import RegimePlan
from crestline.learn.model import RegressionModel
from crestline.learn.tuning.catboost_search import CatBoostTuning
from crestline.numerics.statistics import compute_ranks
from crestline.study.compute.analysis.explanations import explain_rows
from crestline.study.compute.analysis.target_analysis import (
    Study,
    StudyPlan,
    build_predictor,
    build_study,
)
from crestline.study.compute.analysis.validation import (
    ValidationScheme,
    build_fold_tasks,
    collect_holdouts,
    drop_unusable_folds,
    plan_schemes,
)
from crestline.study.compute.recipes import model_selection, stability
from crestline.study.compute.recipes.definitions import DIKE, RECIPES
from crestline.study.compute.recipes.model_selection import ModelSelector, NestedDikeSelector
from crestline.study.compute.recipes.results import ExplainedCase, RecipeResult, ResamplingStability

_MIN_REGIME_ROWS = 5


def analyse_recipe(plan: StudyPlan, runner: Runner) -> Study:
    """Select, cross-validate and explain a recipe's model, and test its stability.

    Parameters
    ----------
    plan : StudyPlan
        Validated study with a recipe.
    runner : Runner
        Executes the fits.

    Returns
    -------
    Study
        The results, with `recipe` set.
    """
    dataset, sample, seed = plan.dataset, plan.dataset.sample, plan.settings.seed
    regimes = plan_regimes(plan)
    with limit_blas_threads():
        clustering = regimes.find_regimes(sample.regime_values, seed)
    grouping = f", each {dataset.group} kept whole" if dataset.group else ""
    folds = build_stratified_folds(sample.blocks, clustering.labels, 5, seed)
    k_fold = ValidationScheme("repeated", f"{len(folds)} folds{grouping}", folds)
    others = [s for s in plan_schemes(dataset, seed) if s.key not in ("repeated", "groups")]
    minutes, tuned = _estimate_nested_minutes(plan, others), dict[str, CatBoostTuning]()
    if RECIPES[plan.settings.recipe or ""] is DIKE:
        selector, tuned, schemes = _tune_dike_models(plan, regimes, k_fold, others, runner)
    else:
        monotone = sample.signs is not None
        selector = model_selection.build_landslide_selector(regimes, monotone=monotone)
        schemes = [replace(scheme, fitter=selector) for scheme in (k_fold, *others)]
    schemes = drop_unusable_folds(sample, schemes)

    tasks: list[Callable[[], Any]] = [
        partial(selector.select_model, sample, seed),
        partial(fit_hybrid, sample, seed),
    ]
    tasks += build_fold_tasks(sample, schemes, plan.settings.level, seed)
    stage = f"Fitting and testing {plan.name}"
    if tuned and plan.settings.nested:
        stage += f" (nested: about {minutes:g} min on two cores)"
    (model, weights), (default, _), *results = runner.run_tasks(stage, tasks)

    explained_regimes = [
        k
        for k in range(clustering.count)
        if clustering.count > 1 and (clustering.labels == k).sum() >= _MIN_REGIME_ROWS
    ]
    candidate = selector.eligible[next(iter(weights))]
    tasks = [
        partial(explain_rows, model, sample.X),
        partial(stability.measure_regime_stability, sample, regimes, clustering, seed),
    ]
    for regime in explained_regimes:
        X = sample.X[clustering.labels == regime]
        tasks.append(partial(explain_rows, model, X, local_background=True, max_rows=100))
    tasks += [
        partial(stability.rank_resampled_features, sample, regimes, candidate, n, seed)
        for n in range(stability.RANKING_RESAMPLES)
    ]
    explained, (counts, agreement), *rest = runner.run_tasks(f"Explaining {plan.name}", tasks)
    recipe = RecipeResult(
        clustering=clustering,
        separate_clusters=count_distinct_clusters(
            clustering.standardiser(sample.regime_values), seed
        ),
        routed_by_features=regimes.features is None,
        tuned=tuned,
        default_predictor=build_predictor(plan, default),
        by_regime=dict(zip(explained_regimes, rest, strict=False)),
        case=_explain_case(plan, model),
        stability=ResamplingStability(counts, agreement, np.array(rest[len(explained_regimes) :])),
        nested_minutes=minutes,
    )
    holdouts = collect_holdouts(dataset, schemes, results)
    return build_study(plan, model, weights, holdouts, explained, recipe)


def plan_regimes(plan: StudyPlan) -> RegimePlan:
    """Configure a recipe's clustering. The Bingham number Bi is clustered on a log scale.

    Parameters
    ----------
    plan : StudyPlan
        Validated study with a recipe.

    Returns
    -------
    RegimePlan
        The method, columns, weights and any fixed regime count.
    """
    settings, features = plan.settings, plan.dataset.features
    names = settings.regime_by
    return RegimePlan(
        RECIPES[settings.recipe or ""].regime_method,
        settings.regimes,
        log_columns=tuple(
            n for n, name in enumerate(names) if name in ("Bi", settings.map.get("Bi"))
        ),
        weights=tuple(plan.specification.regime_weights.get(name, 1.0) for name in names),
        features=tuple(map(features.index, names)) if set(names) <= set(features) else None,
    )


def _tune_dike_models(
    plan: StudyPlan,
    regimes: RegimePlan,
    k_fold: ValidationScheme,
    others: list[ValidationScheme],
    runner: Runner,
) -> tuple[ModelSelector, dict[str, CatBoostTuning], list[ValidationScheme]]:
    """Tune on the training part of the 80/20 split; return the selector, searches and schemes."""
    settings, sample = plan.settings, plan.dataset.sample
    test = k_fold.folds[0] if settings.split == "random" else _select_latest_rows(plan)
    split = ValidationScheme(
        "split", f"The 80/20 {settings.split} split", [test], evaluates_training=True
    )
    drop_unusable_folds(sample, [split])  # reject an unusable split before the searches
    train, methods = sample.select_rows(~test), list(model_selection.TUNERS)
    tuned = model_selection.run_searches(
        train, regimes, methods, settings.evaluations, settings.seed, runner
    )
    monotone = sample.signs is not None
    selector = model_selection.build_dike_selector(
        regimes, tuned, monotone=monotone, include_untuned=True
    )
    if settings.nested:
        nested = NestedDikeSelector(regimes, settings.evaluations, compares_all=True)
        schemes = [
            replace(k_fold, title=f"{k_fold.title}, nested", fitter=nested),
            replace(split, fitter=selector),
        ]
        schemes += [
            replace(scheme, fitter=replace(nested, compares_all=False)) for scheme in others
        ]
    else:
        # Like the tuning, the choice of pooled or per regime is made once, on the training rows.
        selection = partial(selector.select_model, replace(train, campaigns=None), settings.seed)
        (name,) = runner.run_tasks("Choosing between pooled and per regime", [selection])[0][1]
        selector = replace(selector, eligible={name: selector.eligible[name]})
        schemes, reused = [replace(split, fitter=selector)], replace(selector, compared={})
        schemes += [
            replace(s, title=f"{s.title}, with the split's tuning", fitter=reused) for s in others
        ]
    return selector, tuned, schemes


def _select_latest_rows(plan: StudyPlan) -> Bools:
    """Mask the last 20 % of the rows, in file order or by a column of numbers or ISO dates."""
    dataset, name = plan.dataset, plan.specification.order_by
    order: Floats = dataset.lines.astype(float)
    if name is not None:
        values = dataset.columns.values[name][dataset.rows]
        if values.dtype == object:
            dates = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
            order = compute_ranks(dates)
        else:
            order = compute_ranks(values)
        if np.isnan(order).any():
            row = int(np.isnan(order).argmax())
            raise InputError(
                f"Line {dataset.lines[row]}, column {name!r}: {values[row]!r} is not a number or"
                " ISO date.",
                hint="Write dates as 2024-03-31, since 03/04/2024 is ambiguous; or omit"
                " --order-by to use the file's order.",
            )
    return select_top_blocks(order, dataset.sample.blocks)


def _estimate_nested_minutes(plan: StudyPlan, others: list[ValidationScheme]) -> float:
    """Estimate the duration of nested tuning on two cores [min].

    In the benchmark, one evaluation takes about 0.25 CPU s on 183 rows and 0.6 s on 583.
    """
    searches = 5 * len(model_selection.TUNERS) + sum(len(scheme.folds) for scheme in others)
    seconds = searches * plan.settings.evaluations * 0.25 * (len(plan.dataset.sample) / 183) ** 0.75
    return float(np.ceil(seconds / 2 / 60))


def _explain_case(plan: StudyPlan, model: RegressionModel) -> ExplainedCase:
    """Explain the row on line `settings.case`, or else the row with the largest prediction."""
    X, lines = plan.dataset.sample.X, plan.dataset.lines
    case = plan.settings.case
    row = int((model.predict(X) if case is None else lines == case).argmax())
    return ExplainedCase(int(lines[row]), X[row], model.explain(X[[row]]))
