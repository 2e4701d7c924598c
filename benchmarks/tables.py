"""Seeded tables of tests for the study."""

import numpy as np
import pandas as pd


def generate_arrays(rows, features, seed=0):
    """Generate features and a target: a power law times a sinusoid, with 10 % lognormal noise."""
    rng = np.random.default_rng([rows, seed])
    X = rng.uniform(0.5, 3, (rows, features))
    return X, X[:, 0] ** 0.8 * (2 + np.sin(X[:, 1:].sum(axis=1))) * rng.lognormal(0, 0.1, rows)


def generate_table(rows, seed=0):
    """Generate a table with the features a to d and the target y."""
    X, y = generate_arrays(rows, 4, seed)
    return pd.DataFrame(X, columns=list("abcd")).assign(y=y).round(4)


def generate_overtopping_table(row_count):
    """Generate laboratory-scale tests of a smooth dike, with lognormal scatter."""
    rng = np.random.default_rng(0)
    height, cot_slope = rng.uniform(0.06, 0.2, row_count), rng.uniform(2, 6, row_count)
    period = np.sqrt(height / rng.uniform(0.02, 0.05, row_count) / 1.56)
    freeboard = height * rng.uniform(0.5, 3.5, row_count)
    discharge = 0.1 * np.sqrt(9.81 * height**3) * np.exp(-0.9 * cot_slope * freeboard / height)
    return pd.DataFrame(
        {
            "Hm0 [m]": height,
            "Tm-1,0 [s]": period,
            "cot_slope": cot_slope,
            "Rc [m]": freeboard,
            "q [m3/s/m]": discharge * rng.lognormal(0, 0.3, row_count),
        }
    )
