"""Kernel ridge regression on inducing points, cross-validated over whole storms."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from crestline.core.arrays import Floats, Ints, check_consistency, check_shapes
from crestline.core.stored_keys import stored_as

FOLD_COUNT = 6
_LINEAR_PENALTY = 0.1
"""Ridge penalty of the linear term, relative to that of the kernel term."""


@dataclass(frozen=True, eq=False)
class KernelRegressor:
    """A constant, a linear term, and Matérn 3/2 kernels around `centres`.

    Attributes
    ----------
    offset, scale : ndarray
        An input is transformed to (input - `offset`) * `scale`, in kernel length scales.
    centres : ndarray
        Transformed inducing points, indexed [centre, input].
    weights : ndarray
        Indexed [term, output]; the terms are the kernels, the inputs and the constant.
    """

    offset: np.ndarray = field(metadata=stored_as("offset"))
    scale: np.ndarray = field(metadata=stored_as("scale"))
    centres: np.ndarray = field(metadata=stored_as("centres"))
    weights: np.ndarray = field(metadata=stored_as("weights"))

    def __post_init__(self) -> None:
        lengths = check_shapes(
            (self.offset, "float64 inputs"),
            (self.scale, "float64 inputs"),
            (self.centres, "float64 centres inputs"),
            (self.weights, "float64 terms outputs"),
        )
        check_consistency(lengths["terms"] == sum(self.centres.shape) + 1, "term count")

    def compute_terms(self, inputs: Floats) -> Floats:
        """Evaluate the basis functions.

        Parameters
        ----------
        inputs : ndarray
            Indexed [row, input].

        Returns
        -------
        ndarray
            Indexed [row, term].
        """
        points = (inputs - self.offset) * self.scale
        kernels = _compute_kernel(points, self.centres)
        return np.concatenate([kernels, points, np.ones((len(points), 1))], axis=1)

    def predict(self, inputs: Floats) -> Floats:
        """Predict the outputs.

        Parameters
        ----------
        inputs : ndarray
            Indexed [row, input].

        Returns
        -------
        ndarray
            Indexed [row, output].
        """
        outputs: Floats = self.compute_terms(inputs) @ self.weights
        return outputs


@dataclass(frozen=True, eq=False)
class RegressionFit:
    """A regressor, its version without each fold, and each row's out-of-fold prediction."""

    regressor: KernelRegressor
    fold_regressors: tuple[KernelRegressor, ...]
    held_out_predictions: Floats


def fit_regressor(
    inputs: Floats,
    targets: Floats,
    folds: Ints,
    *,
    row_weights: Floats,
    input_weights: Floats,
    centre_count: int,
    length_scale: float,
    penalties: tuple[float, ...],
) -> RegressionFit:
    """Fit by weighted least squares, with the penalty that has the least cross-validated error.

    Parameters
    ----------
    inputs, targets : ndarray
        Indexed [row, input] and [row, output].
    folds : ndarray of int
        Fold of each row, numbered from 0 without gaps; at least two folds.
    row_weights : ndarray
        Positive weight of each row's squared error.
    input_weights : ndarray
        Factor of each input in the distance between rows.
    centre_count : int
        Maximum number of inducing points.
    length_scale : float
        Kernel length scale, relative to the RMS distance of the rows from their mean.
    penalties : tuple of float
        Candidate ridge penalties, relative to the mean row weight.

    Returns
    -------
    RegressionFit
    """
    row_weights = row_weights / row_weights.mean()
    offset = row_weights @ inputs / len(inputs)
    radius = np.sqrt(row_weights @ ((inputs - offset) ** 2 @ input_weights**2) / len(inputs))
    scale = input_weights / (length_scale * max(float(radius), 1e-6))
    # Stratified over the cumulative weight, so that the centres lie where the error counts.
    order = np.random.default_rng(0).permutation(len(inputs))
    quantiles = (np.arange(centre_count) + 0.5) / centre_count * len(inputs)
    centre_rows = order[np.unique(np.searchsorted(row_weights[order].cumsum(), quantiles))]
    centres = (inputs[centre_rows] - offset) * scale
    term_count = sum(centres.shape) + 1
    regressor = KernelRegressor(offset, scale, centres, np.zeros((term_count, 0)))

    penalty_matrix = np.eye(term_count) * _LINEAR_PENALTY
    penalty_matrix[: len(centres), : len(centres)] *= 1e-4
    penalty_matrix[: len(centres), : len(centres)] += _compute_kernel(centres, centres)
    root_weights = np.sqrt(row_weights)[:, None]
    fold_rows = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    terms = [regressor.compute_terms(inputs[rows]) * root_weights[rows] for rows in fold_rows]
    goals = [targets[rows] * root_weights[rows] for rows in fold_rows]
    grams = [block.T @ block for block in terms]
    moments = [block.T @ goal for block, goal in zip(terms, goals, strict=True)]
    gram, moment = np.sum(grams, axis=0), np.sum(moments, axis=0)

    def solve_weights(matrix: Floats, right_side: Floats, penalty: float) -> Floats:
        factor = cho_factor(matrix + penalty * penalty_matrix, overwrite_a=True, check_finite=False)
        return np.ascontiguousarray(cho_solve(factor, right_side, check_finite=False))

    candidates = []
    for penalty in penalties:
        weights = [
            solve_weights(gram - fold_gram, moment - fold_moment, penalty)
            for fold_gram, fold_moment in zip(grams, moments, strict=True)
        ]
        predictions = np.empty_like(targets)
        for rows, block, fold_weights in zip(fold_rows, terms, weights, strict=True):
            predictions[rows] = block @ fold_weights / root_weights[rows]
        error = float(row_weights @ ((predictions - targets) ** 2).sum(axis=1))
        candidates.append((error, penalty, weights, predictions))
    _, penalty, weights, predictions = min(candidates, key=lambda candidate: candidate[0])
    return RegressionFit(
        replace(regressor, weights=solve_weights(gram, moment, penalty)),
        tuple(replace(regressor, weights=fold_weights) for fold_weights in weights),
        predictions,
    )


def _compute_kernel(points: Floats, centres: Floats) -> Floats:
    """Return the Matérn 3/2 kernel of unit length scale, indexed [point, centre]."""
    distance = (-2 * points) @ centres.T
    distance += np.einsum("ij,ij->i", points, points)[:, None]
    distance += np.einsum("ij,ij->i", centres, centres)
    np.sqrt(np.abs(distance, out=distance), out=distance)
    kernel: Floats = np.exp(-distance)
    kernel *= distance + 1
    return kernel
