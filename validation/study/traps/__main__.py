"""Verdicts on seeded traps and clean tables, and findings on the measured tables.

The detectors and folds are those of `study fit`. The verdict uses a proxy learner, a power law
with a Gaussian process, unless --full fits the default model (about 8 CPU s a table).
"""

import argparse
import zlib
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from crestline.learn.fitting.scale_selection import fit_power_law_scales
from crestline.study import run_study
from crestline.study.compute.analysis.skill import is_skill_significant
from crestline.study.compute.analysis.validation import MEAN, MODEL, Holdout, plan_schemes
from crestline.study.compute.checks.regression import fit_least_squares
from crestline.study.compute.dataset.dependence import RowDependence
from tests.support.study_traps import CLEAN_TABLES, TRAPS, build_dataset, list_findings
from validation.checks import CheckTable, parse_existing_path
from validation.study.tables import STUDIES, read_dataset

MAX_PERCENT = 5


def predict_proxy(Z, y, Z_test):
    """Predict with a linear fit and a Gaussian process, tuned on leave-one-out errors."""
    slopes, residuals = fit_least_squares(Z, y)
    distances, options = cdist(Z, Z), []
    for length in (0.3, 1.0, 3.0):
        for noise in (0.01, 0.3, 100.0):
            kernel = (1 + distances / length) * np.exp(-distances / length)
            inverse = np.linalg.inv(kernel + noise * np.eye(len(y)))
            weights = inverse @ residuals
            options.append((np.mean((weights / inverse.diagonal()) ** 2), length, weights))
    _, length, weights = min(options, key=lambda option: option[0])
    scaled = cdist(Z_test, Z) / length
    return y.mean() + (Z_test - Z.mean(axis=0)) @ slopes + (1 + scaled) * np.exp(-scaled) @ weights


def has_proxy_skill(dataset):
    """Return the verdict on the proxy learner, on the first repeat of the study's folds."""
    sample, scheme = dataset.sample, plan_schemes(dataset, 0)[0]
    encoding, scale = fit_power_law_scales(sample)
    Z, y, folds = encoding(sample.X), scale.transform(sample.y), scheme.folds[:5]
    rows = np.concatenate([np.flatnonzero(test) for test in folds])
    fitted = np.concatenate([predict_proxy(Z[~test], y[~test], Z[test]) for test in folds])
    means = np.concatenate([np.full(test.sum(), sample.y[~test].mean()) for test in folds])
    predicted = {MODEL: scale.inverse_transform(fitted), MEAN: means}
    in_domain = np.ones(len(rows), bool)
    holdout = Holdout(
        scheme, rows, sample.blocks[rows], sample.y[rows], predicted, {}, in_domain, None
    )
    return is_skill_significant(dataset, holdout, MODEL, scale)


def evaluate_table(table, is_trap, is_full):
    """Return whether `table` is mishandled, is flagged, and shows false skill in random folds."""
    dataset = build_dataset(table.frame, table.target)
    is_flagged, has_control_skill = bool(list_findings(dataset)), False
    if not is_trap:
        return is_flagged, is_flagged, False
    is_wrong = table.leak in dataset.features
    if table.mistyped_row is not None:
        is_wrong = [cell.row for cell in dataset.suspects] != [table.mistyped_row]
    if is_full:
        has_skill = run_study(table.frame, target=table.target, jobs=1).has_skill
    else:
        has_skill = not table.has_signal and has_proxy_skill(dataset)
    if not table.has_signal and not table.leak:
        sample = replace(dataset.sample, groups=None)
        control = replace(dataset, sample=sample, dependence=RowDependence())
        has_control_skill = has_proxy_skill(control)
    return is_wrong or (has_skill and not table.has_signal), is_flagged, has_control_skill


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=parse_existing_path, help="the measured tables' directory")
    parser.add_argument("--count", type=int, default=100, help="seeded tables of each kind")
    parser.add_argument("--first-seed", type=int, default=10_000, help="development used 0 to 999")
    parser.add_argument("--full", action="store_true", help="fit the default model to each trap")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the kinds' names")
    arguments, checks = parser.parse_args(), CheckTable()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.count)
    for name, generate in (TRAPS | CLEAN_TABLES).items():
        if not any(part in name for part in arguments.only):
            continue
        tables = (generate(np.random.default_rng([s, zlib.crc32(name.encode())])) for s in seeds)
        results = np.array([evaluate_table(t, name in TRAPS, arguments.full) for t in tables])
        wrong, flagged, false_skill = 100 * results.mean(axis=0)
        print(
            f"{name}: {flagged:.0f} % flagged; {false_skill:.0f} % show false skill in random"
            f" folds; wrong on seeds {np.array(seeds)[results[:, 0]].tolist()}",
            flush=True,
        )
        outcome = "false skill, or defect not removed" if name in TRAPS else "wrongly flagged"
        checks.check_range(f"{name}: {outcome} [%]", wrong, maximum=MAX_PERCENT)
    for name in STUDIES if arguments.tables else ():
        findings = list_findings(read_dataset(arguments.tables, name))
        # Many tests of granular_2d repeat another's inputs to within a few per cent.
        known = 1 if (name, findings) == ("granular_2d", ["replicates"]) else ()
        checks.check_range(f"{name}: findings {findings}", len(findings), 0, 0, known=known)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
