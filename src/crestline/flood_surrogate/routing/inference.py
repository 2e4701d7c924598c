"""Inferring a storm's hidden factors from gauge readings, by robust Gauss-Newton iteration."""

from dataclasses import dataclass, field, replace

import numpy as np

from crestline.core.arrays import Array, Floats, check_consistency, check_indices, check_shapes
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.routing.network import FACTOR_COUNT, DepthTables, StorageNetwork
from crestline.flood_surrogate.routing.residuals import ResidualRegression

_PRIOR_DEVIATIONS = np.array([0.17, 0.03, 0.33, 0.33, 0.25, 0.08, 0.08])
"""Of the factors. The rain is uniform, or has a pattern drawn from these, with equal odds."""
_UNIFORM_FACTOR_COUNT = 2
_MAX_ITERATION_COUNT = 7
_STEP_TOLERANCE = 0.12
"""In prior deviations; the iteration has converged once its step is smaller."""
_DIFFERENCE_STEP = 0.15
"""In prior deviations; wide, to bridge the thresholds at which depressions spill."""
_CORRELATED_READING_COUNT = 2
"""Number of hourly residuals that count as one independent residual."""
_OUTLIER_SCALE = 4
"""Scale of the Cauchy weights, in mean absolute residuals."""
_MIN_ERROR = 0.002
_EXTRAPOLATION_ERROR = 0.1
_MIN_CONSTANT_RUN_LENGTH = 4
_MAX_FITTED_HOURS = 72
"""Earlier rain is routed once, with all factors at zero."""


@dataclass(frozen=True, eq=False)
class TrackedStorm:
    """The network's state now.

    Attributes
    ----------
    factors : ndarray
        The inferred factors; see `FACTOR_COUNT`.
    volumes : ndarray of float32
        By node.
    innovations : ndarray
        The latest reading less the routed depth [m], by gauge; NaN if missing.
    misfit : float
        RMS of all such residuals, in units of their expected size; NaN without readings.
    """

    factors: Floats
    volumes: Array
    innovations: Floats
    misfit: float


@dataclass(frozen=True, eq=False)
class StormTracker:
    """Follows a storm from its start.

    Attributes
    ----------
    network : StorageNetwork
    gauge_nodes : ndarray of int
        The node of each gauge.
    gauge_depths, gauge_errors : DepthTables
        Each gauge's depth, and the RMS error of that depth in training, against its node's volume.
    residuals : ResidualRegression
        Gives the scores of the correction to the tables.
    gauge_modes : ndarray
        The correction at each gauge per unit score [m], indexed [mode, gauge].
    """

    network: StorageNetwork = field(metadata=stored_as("network"))
    gauge_nodes: np.ndarray = field(metadata=stored_as("gauge_nodes"))
    gauge_depths: DepthTables = field(metadata=stored_as("gauge_depths"))
    gauge_errors: DepthTables = field(metadata=stored_as("gauge_errors"))
    residuals: ResidualRegression = field(metadata=stored_as("residuals"))
    gauge_modes: np.ndarray = field(metadata=stored_as("gauge_modes"))

    def __post_init__(self) -> None:
        check_shapes(
            (self.gauge_nodes, "int64 gauges"),
            (self.network.areas, "float64 nodes"),
            (self.residuals.projection, "float32 nodes components"),
            (self.residuals.regressor.weights, "float64 terms modes"),
            (self.gauge_modes, "float32 modes gauges"),
        )
        check_indices(self.gauge_nodes, len(self.network.areas), "gauge nodes")
        for tables in (self.gauge_depths, self.gauge_errors):
            check_consistency(
                len(tables.knots) == len(tables.depths) == len(self.gauge_nodes), "gauges"
            )

    @classmethod
    def from_training(
        cls,
        network: StorageNetwork,
        tables: DepthTables,
        residuals: ResidualRegression,
        gauge_modes: Array,
        volumes: Array,
        gauge_errors: Floats,
    ) -> StormTracker:
        """Measure the network's errors at the gauges.

        Parameters
        ----------
        network : StorageNetwork
            The calibrated network.
        tables : DepthTables
            Of the gauges' cells.
        residuals, gauge_modes
            As in the class.
        volumes, gauge_errors : ndarray
            Routed volumes [row, node], and errors of the corrected depth [row, gauge], in training.

        Returns
        -------
        StormTracker
        """
        nodes = tables.cell_nodes
        depths = DepthTables(tables.knots[nodes], tables.depths, np.arange(len(nodes)))
        squared_errors = gauge_errors**2
        errors, knot_indices = np.empty_like(depths.depths), np.arange(depths.knots.shape[1])
        for gauge, knots in enumerate(depths.knots):
            positions = np.interp(volumes[:, nodes[gauge]], knots, knot_indices)
            weights = np.exp(-((positions - knot_indices[:, None]) ** 2)) + 1e-3
            errors[gauge] = np.sqrt(weights @ squared_errors[:, gauge] / weights.sum(axis=1))
        # Beyond the last knot, the error grows by a fraction of the extrapolated depth.
        growth = _EXTRAPOLATION_ERROR * (depths.depths[:, -1] - depths.depths[:, -2])
        errors[:, -1] = np.maximum(errors[:, -1], errors[:, -2] + growth)
        return cls(network, nodes, depths, replace(depths, depths=errors), residuals, gauge_modes)

    def track_storm(self, readings: Floats, rain: Floats, noise: float) -> TrackedStorm:
        """Find the factors that best explain the readings, and the state that they give.

        Parameters
        ----------
        readings : ndarray
            Depth [m] at the start and after each hour, indexed [hour, gauge]; NaN is missing.
        rain : ndarray
            Basin-mean rate from the start of the storm to now [m/s], indexed [hour, sample].
        noise : float
            Standard deviation of a reading [m].

        Returns
        -------
        TrackedStorm
        """
        volumes = self.network.initial_volumes
        if (skipped := len(rain) - _MAX_FITTED_HOURS) > 0:
            volumes = self._route(volumes, np.zeros((1, FACTOR_COUNT)), rain[:skipped])[2][:, 0]
            readings, rain = readings[skipped:], rain[skipped:]
        readings = mask_constant_runs(readings)
        is_read = ~np.isnan(readings)
        # Lane 0 holds the estimate, and each other lane a finite difference.
        offsets = _DIFFERENCE_STEP * np.eye(FACTOR_COUNT + 1, FACTOR_COUNT, -1)
        estimate = np.zeros(FACTOR_COUNT)
        for iteration in range(_MAX_ITERATION_COUNT + 1):
            depths, errors, final_volumes = self._route(
                volumes, (estimate + offsets) * _PRIOR_DEVIATIONS, rain
            )
            errors = np.hypot(errors, noise + _MIN_ERROR)[is_read]
            residuals = (readings - depths[0])[is_read] / errors
            if iteration == _MAX_ITERATION_COUNT or not is_read.any():
                break
            jacobian = (depths[1:] - depths[0])[:, is_read] / errors / _DIFFERENCE_STEP
            scale = _OUTLIER_SCALE * max(np.mean(np.abs(residuals)), 1)
            weighted = jacobian / (1 + (residuals / scale) ** 2) / _CORRELATED_READING_COUNT
            precision = weighted @ jacobian.T
            step = _solve_mixture(precision, weighted @ residuals + precision @ estimate) - estimate
            if np.abs(step).max() < _STEP_TOLERANCE:
                break
            estimate = np.clip(estimate + step / max(np.abs(step).max() / 2, 1), -5, 5)
        misfit = float(np.sqrt(np.mean(residuals**2))) if is_read.any() else np.nan
        innovations = readings[-1] - depths[0, -1]
        return TrackedStorm(
            estimate * _PRIOR_DEVIATIONS, final_volumes[:, 0].copy(), innovations, misfit
        )

    def _route(self, volumes: Array, factors: Floats, rain: Floats) -> tuple[Array, Array, Array]:
        """Return depths [run, hour, gauge], run 0's errors, and the last volumes [node, lane]."""
        nodes, state = self.gauge_nodes, volumes[:, None]
        recorded = np.empty((len(factors), len(rain) + 1, len(nodes)), np.float32)
        history = np.empty((len(rain) + 1, len(volumes)), np.float32)
        recorded[:, 0], history[0] = volumes[nodes], volumes
        for hour, (state, _) in enumerate(self.network.iterate_hours(volumes, factors, rain[None])):
            recorded[:, hour + 1] = state[nodes, : len(factors)].T
            history[hour + 1] = state[:, 0]
        depths = self.gauge_depths.compute_depth(recorded.reshape(-1, len(nodes)))
        correction = self.residuals.compute_scores(history) @ self.gauge_modes  # run 0's, for all
        depths = depths.reshape(recorded.shape) + correction
        return depths, self.gauge_errors.compute_depth(recorded[0]), state


def mask_constant_runs(readings: Floats) -> Floats:
    """Mask each gauge's final run of equal readings, unless most gauges have such a run.

    A gauge that is stuck at a plausible depth passes the gauge checks, but would bias the rain's
    pattern. A gauge that is truly dry or still carries little information.

    Parameters
    ----------
    readings : ndarray
        Depth [m], indexed [hour, gauge]; NaN is missing.

    Returns
    -------
    ndarray
        A copy, with NaN in runs of `_MIN_CONSTANT_RUN_LENGTH` or more readings.
    """
    is_read, latest_first = ~np.isnan(readings), readings[::-1]
    has_changed = np.fmax.accumulate(latest_first) > np.fmin.accumulate(latest_first)
    is_in_run = is_read & ~has_changed[::-1]
    is_constant = is_in_run.sum(axis=0) >= _MIN_CONSTANT_RUN_LENGTH
    is_minority = 2 * is_constant.sum() <= is_read.any(axis=0).sum()
    return np.where(is_in_run & is_constant & is_minority, np.nan, readings)


def _solve_mixture(precision: Floats, information: Floats) -> Floats:
    """Return the posterior mean of a linear Gaussian model, over uniform and uneven rain."""
    means, log_evidence = np.zeros((2, FACTOR_COUNT)), np.zeros(2)
    for index, count in enumerate((_UNIFORM_FACTOR_COUNT, FACTOR_COUNT)):
        hessian = precision[:count, :count] + np.eye(count)
        means[index, :count] = np.linalg.solve(hessian, information[:count])
        log_evidence[index] = (information @ means[index] - np.linalg.slogdet(hessian)[1]) / 2
    weights = np.exp(log_evidence - log_evidence.max())
    mean: Floats = weights @ means / weights.sum()
    return mean
