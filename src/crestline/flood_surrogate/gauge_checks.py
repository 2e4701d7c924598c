"""Detection of missing, stuck and inconsistent gauges.

Each gauge's history is predicted from the others. The limits on the residual come from the
cross-validated residuals of the training storms, in which every gauge works.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.flood_surrogate.estimation import PatternRegression, StateEstimator
from crestline.flood_surrogate.site import HISTORY_HOURS

_MIN_CONSTANT_COUNT = 4
"""Number of equal latest readings from which a gauge may be stuck."""
_CONSTANT_TOLERANCE = 1e-6
_QUIET_RANGE = 0.01
"""Range within which a working gauge may look constant, through its resolution [m]."""
_MIN_PEER_COUNT = 3
"""With fewer other gauges, the forcing also serves as evidence."""
_CANDIDATE_COUNT = 3
_CENTRE_COUNT = 60
_PENALTY = 0.05
_MARGIN = 1.5
"""Ratio of a limit to the largest residual of a working gauge in training."""
_DEPTH_TOLERANCE = 0.1
"""Part of a residual's scale that is proportional to the expected depth."""
_DROPOUT_RATIO = 0.2
"""Of a dropout's reading to that of the hour before."""


@dataclass(frozen=True)
class GaugeFault:
    """A gauge that a prediction leaves out.

    Attributes
    ----------
    name : str
    kind : {"missing", "stuck", "inconsistent"}
    reason : str
        A sentence that names the gauge and the evidence.
    excess_depth : float
        Of an inconsistent gauge, its worst reading less the depth that the other inputs imply [m].
    """

    name: str
    kind: Literal["missing", "stuck", "inconsistent"]
    reason: str
    excess_depth: float = 0.0


@dataclass(frozen=True, eq=False)
class _GaugeTest:
    """The prediction of one gauge's history from other evidence, and the residual limits."""

    regression: PatternRegression
    residual_limit: float
    median_depth: float
    bias_limits: tuple[float, float]
    """In general, and above `median_depth`: a full pond varies less than a filling one."""
    constant_limits: Floats
    """Of the mean error of equal readings [m], indexed [whether they are zero, count - 1]."""


class GaugeChecker:
    """Tests gauges against each other.

    Parameters
    ----------
    estimator : StateEstimator
        Gives the training observations.
    names : tuple of str
        The name of each gauge.
    """

    def __init__(self, estimator: StateEstimator, names: tuple[str, ...]) -> None:
        self._estimator, self._names = estimator, names
        self._max_depths = estimator.records.gauge_depths.max(axis=0)
        records = estimator.records
        before, after = records.gauge_depths[:-1], records.gauge_depths[1:]
        is_draining = (records.hours[1:, None] > 0) & (after < 2 * _DROPOUT_RATIO * before)
        self._dropout_limits = _MARGIN * (before * is_draining).max(0) + 7 * estimator.gauge_noise
        self._get_test = lru_cache(512)(self._fit_test)

    def find_faults(self, observation: Floats) -> dict[int, GaugeFault]:
        """Find the gauges that must be left out.

        Parameters
        ----------
        observation : ndarray
            As `StateEstimator.build_observation` returns it.

        Returns
        -------
        dict
            The faults by gauge index.
        """
        names, faults = self._names, {}
        history = observation[: self._estimator.reading_count].reshape(HISTORY_HOURS + 1, -1)
        is_trusted = ~np.isnan(history).all(axis=0)
        for gauge in np.flatnonzero(~is_trusted).tolist():
            reason = f"{names[gauge]} has no reading in the last {HISTORY_HOURS} h."
            faults[gauge] = GaugeFault(names[gauge], "missing", reason)

        # Constant gauges do not vouch for each other: several may have failed together.
        constant_hours = {
            gauge: hours
            for gauge in np.flatnonzero(is_trusted).tolist()
            if len(hours := _find_constant_hours(history[:, gauge])) >= _MIN_CONSTANT_COUNT
        }
        is_varying = is_trusted.copy()
        is_varying[list(constant_hours)] = False
        for gauge, hours in constant_hours.items():
            if (test := self._select_test(observation, gauge, is_varying)) is None:
                continue
            expected = test.regression.predict(observation[None])[0, hours].clip(min=0)
            reading = history[hours[-1], gauge]
            if (
                np.abs(expected - reading).mean()
                > test.constant_limits[int(reading == 0), len(hours) - 1]
            ):
                reason = (
                    f"{names[gauge]} is stuck at a depth of {reading:.2f} m since"
                    f" {HISTORY_HOURS - hours[0]} h ago, while the other inputs imply"
                    f" {expected.min():.2f} to {expected.max():.2f} m."
                )
                faults[gauge], is_trusted[gauge] = GaugeFault(names[gauge], "stuck", reason), False

        for gauge, fault in self._find_dropouts(history, is_trusted).items():
            faults[gauge], is_trusted[gauge] = fault, False
        while suspects := self._find_suspects(observation, is_trusted):
            for gauge in self._select_culprits(observation, is_trusted, suspects):
                reason, excess = f"{names[gauge]} disagrees with the only other gauge.", 0.0
                if gauge in suspects:
                    _, hour, expected_depth = suspects[gauge]
                    excess = float(history[hour, gauge]) - expected_depth
                    reason = (
                        f"{names[gauge]} is inconsistent: it read a depth of"
                        f" {history[hour, gauge]:.2f} m {HISTORY_HOURS - hour} h ago, when the"
                        f" other inputs imply {expected_depth:.2f} m."
                    )
                faults[gauge] = GaugeFault(names[gauge], "inconsistent", reason, excess)
                is_trusted[gauge] = False
        return dict(sorted(faults.items()))

    def _find_dropouts(self, history: Floats, is_trusted: Bools) -> dict[int, GaugeFault]:
        """Find readings that drop to near zero, from a depth that never drained so fast.

        This needs no peers, so it also finds a logger that zeroes all gauges at once.
        """
        before, after = history[:-1], history[1:]
        is_dropout = is_trusted & (after < _DROPOUT_RATIO * before)
        # Training does not tell how fast a far deeper flood drains.
        is_dropout &= (before > self._dropout_limits) & (before < _MARGIN * self._max_depths)
        faults = {}
        for hour, gauge in np.argwhere(is_dropout).tolist():
            reason = (
                f"{self._names[gauge]} is inconsistent: its depth fell from"
                f" {before[hour, gauge]:.2f} to {after[hour, gauge]:.2f} m in the hour ending"
                f" {HISTORY_HOURS - 1 - hour} h ago, unlike any fall in training."
            )
            faults[gauge] = GaugeFault(self._names[gauge], "inconsistent", reason)
        return faults

    def _find_suspects(
        self, observation: Floats, is_trusted: Bools
    ) -> dict[int, tuple[float, int, float]]:
        """Return, by gauge, residual over limit (> 1), the worst hour and its expected depth."""
        estimator, suspects = self._estimator, {}
        history = observation[: estimator.reading_count].reshape(HISTORY_HOURS + 1, -1)
        excess_depths = (np.fmax.reduce(history) - self._max_depths) * is_trusted
        for gauge in np.flatnonzero(is_trusted).tolist():
            if (test := self._select_test(observation, gauge, is_trusted)) is None:
                continue
            expected = test.regression.predict(observation[None]).clip(min=0)
            readings = history[:, gauge]
            # Beyond the training range, the peers say less about this gauge.
            excess = np.fmax.reduce(np.delete(excess_depths, gauge), initial=0)
            residuals = self._standardise_residuals(readings[None], expected, excess / 2)[0]
            hours = np.flatnonzero(~np.isnan(residuals))
            hour = int(hours[np.abs(residuals[hours]).argmax()])
            ratio = abs(residuals[hour]) / test.residual_limit
            if len(hours) > HISTORY_HOURS / 2:
                bias_limit = test.bias_limits[int(expected.mean() > test.median_depth)]
                ratio = max(ratio, abs(residuals[hours].mean()) / bias_limit)
            if ratio > 1:
                suspects[gauge] = float(ratio), hour, float(expected[0, hour])
        return suspects

    def _select_culprits(
        self, observation: Floats, is_trusted: Bools, suspects: dict[int, tuple[float, int, float]]
    ) -> list[int]:
        """Return the suspect without which the rest agree best; both, if just two disagree."""
        ranked = sorted(suspects, key=lambda gauge: -suspects[gauge][0])[:_CANDIDATE_COUNT]
        has_forcing = not np.isnan(observation[self._estimator.reading_count :]).all()
        if is_trusted.sum() == 2 and not has_forcing:
            return np.flatnonzero(is_trusted).tolist()
        if len(ranked) == 1:
            return ranked
        disagreements = []
        for gauge in ranked:
            others = is_trusted & (np.arange(len(is_trusted)) != gauge)
            remaining = self._find_suspects(observation, others)
            if not remaining:
                return [gauge]
            disagreements.append(sum(ratio for ratio, _, _ in remaining.values()))
        return [ranked[int(np.argmin(disagreements))]]

    def _select_test(self, observation: Floats, gauge: int, is_trusted: Bools) -> _GaugeTest | None:
        """Return the test of `gauge` against the trusted others; None without any evidence."""
        reading_count = self._estimator.reading_count
        is_peer = is_trusted.copy()
        is_peer[gauge] = False
        is_available = ~np.isnan(observation)
        is_available[:reading_count].reshape(HISTORY_HOURS + 1, -1)[:] &= is_peer
        if is_peer.sum() >= _MIN_PEER_COUNT:
            is_available[reading_count:] = False
        return self._get_test(gauge, is_available.tobytes()) if is_available.any() else None

    def _fit_test(self, gauge: int, pattern: bytes) -> _GaugeTest:
        """Fit the test of `gauge` for the `is_available` bytes in `pattern`."""
        estimator = self._estimator
        noise = estimator.gauge_noise
        readings = estimator.observations[
            :, gauge : estimator.reading_count : estimator.gauge_count
        ]
        regression = estimator.fit_regression(
            np.frombuffer(pattern, bool),
            noise,
            readings,
            readings[:, :0],
            _CENTRE_COUNT,
            (_PENALTY,),
        )
        expected = regression.held_out_outputs.clip(min=0)
        residuals = self._standardise_residuals(readings, expected)
        biases = _MARGIN * np.abs(residuals.mean(axis=1)) + 1
        median_depth = float(np.median(expected.mean(axis=1)))
        # Column i of these arrays describes the latest i + 1 hours.
        latest, errors = readings[:, ::-1], np.abs(expected - readings)[:, ::-1]
        highest = np.maximum.accumulate(latest, axis=1)
        is_quiet = highest - np.minimum.accumulate(latest, axis=1) < _QUIET_RANGE
        mean_errors = errors.cumsum(axis=1) / np.arange(1, errors.shape[1] + 1)
        constant_errors = [
            (mean_errors * mask).max(0) for mask in (is_quiet, highest < _QUIET_RANGE / 2)
        ]
        return _GaugeTest(
            regression,
            residual_limit=_MARGIN * np.abs(residuals).max() + 2,
            median_depth=median_depth,
            bias_limits=(biases.max(), biases[expected.mean(axis=1) >= median_depth].max()),
            constant_limits=_MARGIN * np.array(constant_errors)
            + [[2 * noise], [noise + _QUIET_RANGE]],
        )

    def _standardise_residuals(
        self, readings: Floats, expected: Floats, tolerance: float = 0
    ) -> Floats:
        """Divide residuals [row, hour] by `tolerance` [m] plus a scale that grows with depth."""
        scale = 2 * self._estimator.gauge_noise + _DEPTH_TOLERANCE * expected.max(
            axis=1, keepdims=True
        )
        residuals: Floats = (readings - expected) / (scale + tolerance)
        return residuals


def _find_constant_hours(readings: Floats) -> list[int]:
    """Return the indices of the latest available readings that are all equal."""
    hours = np.flatnonzero(~np.isnan(readings))
    differs = np.abs(readings[hours] - readings[hours[-1]]) > _CONSTANT_TOLERANCE
    return [int(hour) for hour in hours[~np.logical_or.accumulate(differs[::-1])[::-1]]]
