"""Coverage where overtopping is predicted, on seeded tables with about 80 % zeros."""

import argparse

import numpy as np

from crestline.study import HybridRegressor
from tests.support.overtopping_tables import ZERO_LAWS, sample_overtopping
from validation.checks import CheckTable

TABLE_COUNT, ROW_COUNT, NEW_ROW_COUNT = 30, 200, 2000
# The model was developed on other seeds.
FIRST_SEED = 1000
# The requirements [%].
MIN_COVERAGE, MAX_COVERAGE = 85, 95
# The manual's one third that misses them.
KNOWN_COVERAGE = {("power threshold", "highest"): 84.5}


def measure_table(law, seed):
    """Return the coverage where the probability exceeds 0.5, that in each third, and the bias."""
    table = sample_overtopping(law, ROW_COUNT, seed)
    new = sample_overtopping(law, NEW_ROW_COUNT, seed + TABLE_COUNT)
    amount, measured = table.pop("amount"), new.pop("amount").to_numpy()
    model = HybridRegressor().fit(table, amount).model_
    X = new.to_numpy()
    lower, upper = model.predict_interval(X, 0.9)
    probability, order = model.predict_detection_probability(X), np.argsort(model.predict(X))
    is_covered = ((lower <= measured) & (measured <= upper))[order[probability[order] > 0.5]]
    coverages = [rows.mean() for rows in (is_covered, *np.array_split(is_covered, 3))]
    return [*coverages, probability.mean() - (measured > 0).mean()]


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    checks = CheckTable()
    for law in ZERO_LAWS:
        seeds = range(FIRST_SEED, FIRST_SEED + TABLE_COUNT)
        overall, *thirds, bias = 100 * np.mean([measure_table(law, seed) for seed in seeds], axis=0)
        checks.check_range(f"{law}: coverage [%]", overall, MIN_COVERAGE, MAX_COVERAGE, expected=90)
        for name, coverage in zip(("lowest", "middle", "highest"), thirds, strict=True):
            checks.check_range(
                f"{law}: {name} third [%]",
                coverage,
                MIN_COVERAGE,
                expected=90,
                known=KNOWN_COVERAGE.get((law, name), ()),
            )
        checks.check_absolute(f"{law}: bias of the probability [points]", bias, 0, 2)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
