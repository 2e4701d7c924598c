"""The part of a rainfall surrogate that routes a known rain record over the terrain."""

from dataclasses import dataclass, field

import numpy as np

from crestline.core.arrays import Floats, check_consistency, check_shapes
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.basis import SpatialBasis
from crestline.flood_surrogate.intervals import IntervalModel
from crestline.flood_surrogate.routing.inference import StormTracker, TrackedStorm
from crestline.flood_surrogate.routing.network import DepthTables
from crestline.flood_surrogate.scenarios import Projection
from crestline.flood_surrogate.site import HORIZON_HOURS

_CORRECTION_HOURS = 3.0
"""Time in which the correction towards the latest readings decays by a factor e [h]."""
_SOLE_WEIGHT = 0.95
"""From this weight at all leads, the regression adds nothing measurable and is not evaluated."""
_RIDGE = 0.3
_OUTLIER_DEVIATIONS = 4.0


@dataclass(frozen=True, eq=False)
class SpinUpCalibration:
    """The intervals, and the upper decile of the misfit, when the antecedent rain is unknown."""

    intervals: IntervalModel = field(metadata=stored_as("intervals"))
    typical_misfit: float = field(metadata=stored_as("typical_misfit"))

    def __post_init__(self) -> None:
        check_consistency(self.typical_misfit > 0, "typical misfit")


@dataclass(frozen=True, eq=False)
class RoutedModel:
    """A storage network, and how its maps are corrected and blended with the regression's.

    Attributes
    ----------
    tracker : StormTracker
        The network, and the inference of its hidden factors.
    tables : DepthTables
        Of the flattened grid.
    residual_basis : SpatialBasis
        EOFs of the tables' error.
    gauge_covariance : ndarray
        Of the network's errors at the gauges [m²].
    score_covariance : ndarray
        Of its errors' scores in `residual_basis` with its errors at the gauges,
        indexed [mode, gauge].
    blend_weights : ndarray
        Weight of the network's map by lead; the regression's map has the rest.
    typical_misfit : float
        Upper decile of `TrackedStorm.misfit` in training.
    spin_up : SpinUpCalibration or None
        None if the training storms are too short to calibrate it.
    """

    tracker: StormTracker = field(metadata=stored_as("tracker"))
    tables: DepthTables = field(metadata=stored_as("tables"))
    residual_basis: SpatialBasis = field(metadata=stored_as("residual_basis"))
    gauge_covariance: np.ndarray = field(metadata=stored_as("gauge_covariance"))
    score_covariance: np.ndarray = field(metadata=stored_as("score_covariance"))
    blend_weights: np.ndarray = field(metadata=stored_as("blend_weights"))
    typical_misfit: float = field(metadata=stored_as("typical_misfit"))
    spin_up: SpinUpCalibration | None = field(metadata=stored_as("spin_up"))

    def __post_init__(self) -> None:
        check_shapes(
            (self.tracker.network.areas, "float64 nodes"),
            (self.tables.knots, "float32 nodes knots"),
            (self.tables.cell_nodes, "int64 cells"),
            (self.residual_basis.leading_modes, "float32 leading cells"),
            (self.tracker.gauge_modes, "float32 modes gauges"),
            (self.gauge_covariance, "float64 gauges gauges"),
            (self.score_covariance, "float64 modes gauges"),
        )
        check_consistency(len(self.score_covariance) == self.residual_basis.mode_count, "modes")
        if self.spin_up is not None:
            cell_count = self.spin_up.intervals.error_maps.shape[1]
            check_consistency(cell_count == len(self.tables.depths), "spin-up error maps")
        weights = self.blend_weights
        check_consistency(weights.shape == (HORIZON_HOURS + 1,), "length of blend weights")
        check_consistency(((weights >= 0) & (weights <= 1)).all(), "blend weights")
        check_consistency(self.typical_misfit > 0, "typical misfit")

    def build_projection(
        self,
        storm: TrackedStorm,
        noise: float,
        regression: Projection,
        mode_count: int,
        weights: Floats,
    ) -> Projection:
        """Build the projection of blended states.

        Parameters
        ----------
        storm : TrackedStorm
            The network's state now.
        noise : float
            Standard deviation of a reading [m].
        regression : callable
            The projection of the regression's EOF scores.
        mode_count : int
            Number of those scores.
        weights : ndarray
            Weight of the network's map by lead.

        Returns
        -------
        callable
            Gives routed states, as `MapDecoder` reads them.
        """
        correction = self._compute_correction(storm.innovations, noise)
        is_blended = weights.min() < _SOLE_WEIGHT
        weights = weights if is_blended else np.ones_like(weights)

        def project_states(rain: Floats) -> Floats:
            factors = np.tile(storm.factors, (len(rain), 1))
            volumes = self.tracker.network.compute_volumes(storm.volumes, factors, rain)
            leads = np.arange(rain.shape[1] + 1)[:, None]
            weight = np.broadcast_to(weights[leads], (*volumes.shape[:2], 1))
            residuals = np.array([self.tracker.residuals.compute_scores(each) for each in volumes])
            residuals += np.exp(-leads / _CORRECTION_HOURS) * correction
            scores = np.zeros((*volumes.shape[:2], mode_count))
            if is_blended:
                scores = (1 - weight) * regression(rain)
            return np.concatenate([scores, residuals, volumes, weight], axis=2)

        return project_states

    def _compute_correction(self, innovations: Floats, noise: float) -> Floats:
        """Return the scores of the network's expected error, by robust optimal interpolation."""
        is_read = ~np.isnan(innovations)
        covariance, values = self.gauge_covariance[is_read][:, is_read], innovations[is_read]
        nugget = _RIDGE * np.abs(covariance.diagonal()) + (values / _OUTLIER_DEVIATIONS) ** 2
        coefficients = np.linalg.solve(covariance + np.diag(nugget + noise**2), values)
        scores: Floats = self.score_covariance[:, is_read] @ coefficients
        return scores
