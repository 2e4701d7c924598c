"""The report section on the data: what was used, what was excluded, and what is suspect."""

from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd

from crestline.core.text import format_list
from crestline.learn.cross_validation import label_duplicate_rows
from crestline.numerics.statistics import compute_ranks
from crestline.report.number_formatting import (
    MISSING_TEXT,
    format_fixed,
    format_ranges,
    format_significant,
)
from crestline.report.page import Paragraph, Plot, ReportBlock, ReportSection, ReportTable
from crestline.report.style import wrap_label
from crestline.study.compute.analysis.target_analysis import Study
from crestline.study.compute.dataset.assembly import StudyDataset
from crestline.study.report import regime_figures
from crestline.study.report.censoring import describe_bounds
from crestline.study.report.shapley_figures import plot_heat_map


def build_data_section(study: Study) -> ReportSection:
    """Build the "Data checks" section.

    Parameters
    ----------
    study : Study
        Results of one study.

    Returns
    -------
    ReportSection
        Column statistics, findings and exclusions; for a recipe, also distribution plots.
    """
    dataset = study.dataset
    blocks: list[ReportBlock] = [_tabulate_columns(dataset), *map(Paragraph, _list_findings(study))]
    if dataset.excluded_rows:
        by_reason = defaultdict(list)
        for row in dataset.excluded_rows:
            by_reason[row.reason].append(row.line)
        rows = [
            [reason, format_ranges(lines), f"{len(lines):,}"] for reason, lines in by_reason.items()
        ]
        blocks.append(ReportTable(["Reason", "Lines", "Rows"], rows, "Excluded rows", 2))
    else:
        blocks.append(Paragraph("No row was excluded."))
    if dataset.excluded_columns:
        reasons = list(dataset.excluded_columns.items())
        blocks.append(ReportTable(["Column", "Reason"], reasons, "Columns not used as inputs", 2))
    if study.recipe:
        blocks += _describe_distributions(study)
    return ReportSection("Data checks", blocks)


def _describe_distributions(study: Study) -> list[ReportBlock]:
    """Build the papers' histograms, violin plots, correlation map and collinearity check."""
    dataset, sample = study.dataset, study.dataset.sample
    numeric = [f for f in sorted(sample.numeric_features) if np.isfinite(sample.X[:, f]).any()][:11]
    keys = [*(dataset.features[f] for f in numeric), dataset.target]
    names = list(map(dataset.format_label, keys))
    values = np.column_stack([sample.X[:, numeric], sample.y])
    draw = partial(regime_figures.plot_histograms, values, names)
    blocks: list[ReportBlock] = [
        Plot("histograms", "Histograms; the dashed line is the mean.", draw)
    ]
    if study.recipe and study.settings.recipe == "landslide":
        draw = partial(regime_figures.plot_violins, values, names, study.recipe.clustering.labels)
        blocks.append(Plot("violins", "Violin plots by regime, with the median marked.", draw))
    matrix = pd.DataFrame(values).corr().to_numpy()
    labels = [wrap_label(name, 24) for name in names]
    draw = partial(
        plot_heat_map, matrix, labels, "Pearson correlation", cmap="coolwarm", vmin=-1, vmax=1
    )
    magnitude = np.abs(np.triu(np.nan_to_num(matrix[:-1, :-1]), 1))
    pairs = [
        f"{names[i]} with {names[j]} ({format_fixed(matrix[i, j], 2)})"
        for i, j in np.argwhere(magnitude >= 0.6)
    ]
    if pairs:
        text = (
            "These inputs reach the conventional limit of |r| = 0.6:"
            f" {format_list(pairs, quote=False)}. All are retained, but their effects are difficult"
            " to separate."
        )
    else:
        largest = format_fixed(magnitude.max(initial=0), 2)
        text = f"The largest |r| between inputs is {largest}, below the conventional limit of 0.6."
    return [
        *blocks,
        Plot("correlations", "Correlation map.", draw),
        Paragraph(text, "Collinearity."),
    ]


def _tabulate_columns(dataset: StudyDataset) -> ReportTable:
    """Tabulate the role and summary statistics of the target and each feature."""
    sample, derived, rows = dataset.sample, dataset.columns.preprocessing.derived, []
    features = zip(dataset.features, sample.X.T, sample.schema.categories, strict=True)
    for name, values, categories in [(dataset.target, sample.y, None), *features]:
        present = values[~np.isnan(values)]
        role, quantiles = "target" if name == dataset.target else "input", [MISSING_TEXT] * 3
        if categories is not None:
            role = f"category: {format_list(categories, 'or', max_items=8)}"
        elif len(present):
            quantiles = list(map(format_significant, np.quantile(present, [0, 0.5, 1])))
        if name in derived:
            role += f" = {derived[name]}"
        counts = len(np.unique(present)), len(values) - len(present)
        rows.append([dataset.format_label(name), role, *quantiles, *map(str, counts)])
    headings = ["Column", "Role", "Minimum", "Median", "Maximum", "Distinct", "Missing"]
    return ReportTable(headings, rows, f"The {len(sample):,} rows used", 2)


def _list_findings(study: Study) -> list[str]:
    """List how censored, missing, zero, duplicate, collinear and outlying data were treated."""
    dataset, sample, model = study.dataset, study.dataset.sample, study.predictor.model
    findings = [
        f"{name}: {warning}"
        for name, key in dataset.formulas.items()
        for warning in dataset.columns.values.range_warnings.get(key, [])
    ]
    findings += describe_bounds(study)
    if np.isnan(sample.X).any():
        findings.append(
            "Rows with a missing input are retained. The model has a missing-value indicator, whose"
            " effect is fitted."
        )
    if model.always_positive:
        findings.append(
            f"{dataset.target} is positive in these rows, so a prediction near 0 stays positive,"
            " and a negative lower bound is clipped to 0."
        )
    elif model.never_negative:
        findings.append(
            f"{dataset.target} is never negative in these rows, so a negative prediction or lower"
            " bound is clipped to 0."
        )
    if scaling := dataset.columns.preprocessing.scaling:
        text = (
            f"Columns with a unit are made dimensionless with the length {scaling.length}, g and"
            " the density of water; errors refer to the dimensionless target."
        )
        keys = dataset.target, *dataset.features
        unscaled = [key for key in keys if key not in scaling.divisors]
        if unscaled := [key for key in unscaled if dataset.columns.get_unit(key) is None]:
            text += f" Assumed to be dimensionless: {format_list(unscaled, quote=False)}."
        findings.append(text)
    input_labels = label_duplicate_rows(sample.X)
    distinct_count = input_labels.max() + 1
    if duplicate_count := len(sample) - distinct_count:
        treatment = "They are held out together."
        if len(np.unique(np.column_stack([input_labels, sample.blocks]), axis=0)) != distinct_count:
            treatment = "So many are shared between groups that the folds follow the groups only."
        findings.append(f"{duplicate_count:,} rows repeat the inputs of another. {treatment}")
    if not study.recipe and (pairs := _list_correlated_pairs(dataset)):
        findings.append(
            f"Strongly correlated inputs: {format_list(pairs, quote=False, max_items=6)}. Their"
            " effects are difficult to separate, so interpret their importances together."
        )
    if lines := _find_outlier_lines(study):
        findings.append(
            "Possible outliers, far outside their held-out prediction interval: lines"
            f" {format_ranges(lines)}. They were retained; check them for recording errors."
        )
    return findings


def _list_correlated_pairs(dataset: StudyDataset) -> list[str]:
    """List the pairs of features with a rank correlation beyond ±0.85, strongest first."""
    sample = dataset.sample
    numeric = [f for f in sorted(sample.numeric_features) if len(np.unique(sample.X[:, f])) > 1]
    ranks = np.ma.masked_invalid(compute_ranks(sample.X[:, numeric]))
    centred = (ranks - ranks.mean(axis=0)).filled(0)
    normalised = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    matrix, names = np.triu(normalised.T @ normalised, 1), [dataset.features[f] for f in numeric]
    pairs = sorted(np.argwhere(np.abs(matrix) > 0.85), key=lambda pair: -abs(matrix[*pair]))
    return [f"{names[i]} with {names[j]} ({format_fixed(matrix[i, j], 2)})" for i, j in pairs]


def _find_outlier_lines(study: Study) -> list[int]:
    """Find up to ten lines whose held-out error exceeds 3 half-widths of the 90 % interval."""
    holdout, transform = study.holdouts[0], study.predictor.model.scale.transform
    prediction, indices = transform(holdout.prediction), holdout.unique_indices
    half_width = np.maximum(transform(holdout.bounds[0.9][1]) - prediction, 1e-300)
    ratios = (np.abs(transform(holdout.measured) - prediction) / half_width)[indices]
    worst = [index for index in np.argsort(-ratios)[:10] if ratios[index] > 3]
    return sorted(study.dataset.lines[holdout.rows[indices[worst]]].tolist())
