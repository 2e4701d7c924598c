"""Propagation of monotone constraints from input columns to features."""

import numpy as np

from crestline.core.arrays import Floats, Ints, sample_indices
from crestline.core.errors import InputError
from crestline.predictor.preprocessing import ColumnValues
from crestline.study.compute.dataset.columns import StudyColumns

_SWEEP_POINTS = 60


def infer_feature_signs(
    columns: StudyColumns, features: list[str], target: str, rows: Ints, constraints: dict[str, int]
) -> dict[str, int | None]:
    """Infer the monotone sign of each feature from constraints on the columns it depends on.

    A feature that decreases with an increasing column must have a negative effect. One that needs
    both signs, or is not monotone in a constrained column, cannot be used.

    Parameters
    ----------
    columns : StudyColumns
        Source and derived columns.
    features : list[str]
        Keys of the features.
    target : str
        Key of the target.
    rows : Ints
        Table indices of the training rows.
    constraints : dict[str, int]
        1 or -1 by column key.

    Returns
    -------
    dict[str, int | None]
        By feature, 1, -1, 0 if it is unconstrained, or None if it cannot be used.
    """
    required: dict[str, set[int]] = {feature: set() for feature in features}
    preprocessing = columns.preprocessing.select_columns(features)
    rows = rows[sample_indices(len(rows), 100)]
    used = preprocessing.find_dependencies(features)
    for key, direction in constraints.items():
        if key not in used or columns.values[key].dtype == object:
            raise InputError(f"Cannot constrain {key}: it is not a numeric input of the model.")
        sweep = {
            name: np.repeat(columns.values[name][rows], _SWEEP_POINTS)
            for name in preprocessing.inputs
        }
        sweep[key] = np.tile(_build_sweep(columns.values[key][rows]), len(rows))
        values = ColumnValues.from_arrays(preprocessing, sweep)
        for feature in features:
            if key in preprocessing.find_dependencies([feature]):
                trends = _find_trend_signs(values.compute_scaled(feature))
                required[feature] |= {direction * sign for sign in trends}
        scale_trends = _find_trend_signs(values.compute_divisor(target))
        if scale_trends and (
            scale_trends != {direction} or (columns.values[target][rows] <= 0).any()
        ):
            raise InputError(
                f"{key} sets the scale of {target}, so this constraint on it cannot be guaranteed."
            )
    return {name: None if len(signs) > 1 else sum(signs) for name, signs in required.items()}


def _build_sweep(values: Floats) -> Floats:
    """Build a grid well beyond the range of `values`, since constraints must extrapolate."""
    low, high = np.nanmin(values), np.nanmax(values)
    if low > 0:
        return np.geomspace(low / 3, high * 3, _SWEEP_POINTS)
    start = low - (high - low) if low < 0 else low
    return np.linspace(start, 2 * high - low, _SWEEP_POINTS)


def _find_trend_signs(swept: Floats) -> set[int]:
    """Return the signs of the changes along concatenated sweeps."""
    if swept.dtype == object:
        labels = swept.reshape(-1, _SWEEP_POINTS)
        return {-1, 1} if (labels != labels[:, :1]).any() else set()
    values = swept.reshape(-1, _SWEEP_POINTS)
    with np.errstate(invalid="ignore"):
        change, noise = np.diff(values), 1e-12 * np.abs(values[:, 1:])
    return {sign for sign in (-1, 1) if (sign * change > noise).any()}
