"""Regression of the depth tables' error on the volumes of all nodes.

A table knows only its own node's volume. Backwater, and the difference between a rising and a
falling flood, depend on the other nodes.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from crestline.core.arrays import Array, Floats, Ints, check_shapes, sample_indices
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.regression import KernelRegressor, fit_regressor
from crestline.flood_surrogate.routing.network import DepthTables

_COMPONENT_COUNT = 48
_CENTRE_COUNT = 400
_MAX_COMPONENT_ROW_COUNT = 800
"""Number of training rows from which the principal components are computed."""
_PENALTIES = (1e-3, 5e-3, 3e-2)


@dataclass(frozen=True, eq=False)
class ResidualRegression:
    """Maps node volumes to the EOF scores of the simulated depth less that of the tables.

    Attributes
    ----------
    volume_range : ndarray of float32
        Least and greatest volume in training, indexed [bound, node]. Volumes are clipped to it, so
        the correction stays bounded in a larger storm.
    projection : ndarray of float32
        From the square roots of the volumes to principal components, indexed [node, component].
    regressor : KernelRegressor
        From those components to the scores.
    """

    volume_range: np.ndarray = field(metadata=stored_as("volume_range"))
    projection: np.ndarray = field(metadata=stored_as("projection"))
    regressor: KernelRegressor = field(metadata=stored_as("regressor"))

    def __post_init__(self) -> None:
        check_shapes(
            (self.volume_range, "float32 bounds nodes"),
            (np.zeros(2), "float64 bounds"),
            (self.projection, "float32 nodes components"),
            (self.regressor.offset, "float64 components"),
        )

    def compute_scores(self, volumes: Array) -> Floats:
        """Predict the scores of the tables' error.

        Parameters
        ----------
        volumes : ndarray
            Indexed [map, node].

        Returns
        -------
        ndarray
            Indexed [map, mode].
        """
        return self.regressor.predict(_compute_roots(volumes, self.volume_range) @ self.projection)


def fit_residual_regression(
    tables: DepthTables, volumes: Array, scores: Floats, folds: Ints
) -> tuple[ResidualRegression, list[ResidualRegression], Floats]:
    """Fit the regression, and cross-validate it.

    Parameters
    ----------
    tables : DepthTables
        Of the whole grid.
    volumes, scores : ndarray
        Routed volumes [row, node], and the scores of the tables' error [row, mode].
    folds : ndarray of int
        Fold of each row.

    Returns
    -------
    regression : ResidualRegression
        Fitted to all rows.
    fold_regressions : list of ResidualRegression
        Without each fold.
    held_out_scores : ndarray
        Each row's out-of-fold prediction.
    """
    volume_range = np.ascontiguousarray(tables.knots[:, [0, -1]].T)
    # A node counts by the norm of its cells' greatest depths.
    norms = np.sqrt(np.bincount(tables.cell_nodes, tables.depths[:, -1] ** 2, len(tables.knots)))
    scales = np.sqrt(norms / np.ptp(volume_range, axis=0))
    roots = _compute_roots(volumes, volume_range)
    sample = roots[sample_indices(len(roots), _MAX_COMPONENT_ROW_COUNT)] * scales
    energy, vectors = (each[..., -_COMPONENT_COUNT:] for each in np.linalg.eigh(sample @ sample.T))
    components = sample.T @ vectors / np.sqrt(np.maximum(energy, 1e-9 * energy[-1] + 1e-30))
    projection = (scales[:, None] * components).astype(np.float32)
    fit = fit_regressor(
        (roots @ projection).astype(float),
        scores,
        folds,
        row_weights=np.ones(len(scores)),
        input_weights=np.ones(projection.shape[1]),
        centre_count=min(_CENTRE_COUNT, len(tables.knots)),
        length_scale=1.2,
        penalties=_PENALTIES,
    )
    regression = ResidualRegression(volume_range, projection, fit.regressor)
    fold_regressions = [replace(regression, regressor=each) for each in fit.fold_regressors]
    return regression, fold_regressions, fit.held_out_predictions


def _compute_roots(volumes: Array, volume_range: Array) -> Array:
    """Return the square root of each volume above its lower bound, within `volume_range`."""
    roots: Array = np.sqrt(np.maximum(np.minimum(volumes, volume_range[1]) - volume_range[0], 0))
    return roots
