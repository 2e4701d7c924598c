"""The current state from whichever gauge readings and forcing samples are available.

An observation is a flat vector: the gauge history [hour, gauge], then the forcing features. NaN
marks a missing value. Each pattern of missing values and noise level has its own regression,
which is fitted from the training records on first use.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.flood_surrogate.dynamics import (
    LEVEL_SAMPLE_COUNT,
    MANNING_EXPONENT,
    MAX_AMPLITUDE_RATIO,
    MIN_AMPLITUDE,
    select_level_windows,
)
from crestline.flood_surrogate.records import TrainingRecords, compute_rms, pad_series
from crestline.flood_surrogate.regression import KernelRegressor, fit_regressor
from crestline.flood_surrogate.site import FORCING_HISTORY_HOURS, HISTORY_HOURS, SAMPLES_PER_HOUR

NOISE_FACTORS = (0.15, 1.0, 2.5)
"""Noise levels for which regressions are fitted, relative to the nominal gauge noise."""
_TOTAL_HOURS = np.array([16, 20, 24, 32, FORCING_HISTORY_HOURS])
"""Durations of the rain totals, which tell how full the depressions are [h]."""
_MAX_ROW_COUNT = 2000
_CACHE_SIZE = 64
_CENTRE_COUNT = 250
_PENALTIES = (3e-3, 5e-2)
_LENGTH_SCALE = 2.0
_MEMORY_HOURS = 3.0
"""Decay time of a reading's weight in the distance between observations [h]."""


@dataclass(frozen=True, eq=False)
class ObservationScaling:
    """Selects the available values of observations, and divides them by their amplitude.

    Attributes
    ----------
    columns : ndarray of int
        Indices of the available values.
    amplitude_weights : ndarray or None
        Weight of each squared value in the squared amplitude; None on a coast, where depth is
        not proportional to the forcing.
    max_amplitude : float
        Beyond it, the relation is that of this amplitude, scaled.
    """

    columns: Ints
    amplitude_weights: Floats | None
    max_amplitude: float = np.inf

    def build_inputs(self, observations: Floats) -> tuple[Floats, Floats]:
        """Build the inputs of a regression.

        Parameters
        ----------
        observations : ndarray
            Indexed [row, value].

        Returns
        -------
        inputs, amplitude : ndarray
            Indexed [row, input] and [row, 1].
        """
        values = observations[:, self.columns]
        if self.amplitude_weights is None:
            amplitude = np.ones((len(values), 1))
        else:
            amplitude = np.sqrt(values**2 @ self.amplitude_weights + MIN_AMPLITUDE**2)[:, None]
        size = np.log(np.minimum(amplitude, self.max_amplitude))
        return np.concatenate([values / amplitude, size], axis=1), amplitude


@dataclass(frozen=True, eq=False)
class PatternRegression:
    """A regression for one pattern of available values.

    Attributes
    ----------
    scaling : ObservationScaling
    regressor : KernelRegressor
    scaled_count : int
        Number of leading outputs that are proportional to the amplitude.
    held_out_outputs : ndarray
        Cross-validated outputs, indexed [training row, output].
    error : float
        RMS norm of the cross-validated error of the scaled outputs.
    """

    scaling: ObservationScaling
    regressor: KernelRegressor
    scaled_count: int
    held_out_outputs: Floats
    error: float

    def predict(self, observations: Floats) -> Floats:
        """Predict the outputs.

        Parameters
        ----------
        observations : ndarray
            Indexed [row, value].

        Returns
        -------
        ndarray
            Indexed [row, output].
        """
        inputs, amplitude = self.scaling.build_inputs(observations)
        outputs = self.regressor.predict(inputs)
        outputs[:, : self.scaled_count] *= amplitude
        return outputs


class StateEstimator:
    """Fits and caches the regressions from observations to initial states.

    Parameters
    ----------
    records : TrainingRecords
        The training series.
    is_coastal : bool
        Whether the forcing is a boundary level.
    gauge_noise : float
        Nominal standard deviation of a reading [m].
    seed : int
        Seed of the noise added in training.
    """

    def __init__(
        self, records: TrainingRecords, is_coastal: bool, gauge_noise: float, seed: int
    ) -> None:
        self.records, self.is_coastal, self.gauge_noise = records, is_coastal, gauge_noise
        self._seed = seed
        self.gauge_count = records.gauge_depths.shape[1]
        self.reading_count = (HISTORY_HOURS + 1) * self.gauge_count
        self._gauge_scale = compute_rms(records.gauge_depths)
        rain = np.abs(records.forcing).mean(axis=1) ** MANNING_EXPONENT
        self._rain_factor = self._gauge_scale / compute_rms(rain)
        self._fit_cached = lru_cache(_CACHE_SIZE)(self._fit_state_regression)
        self._decompose_cached = lru_cache(_CACHE_SIZE)(self._find_noise_subspace)

    @cached_property
    def observations(self) -> Floats:
        """The complete, noise-free observation of each training row."""
        records = self.records
        readings = records.select_histories(records.gauge_depths).reshape(len(records.hours), -1)
        if self.is_coastal:
            return np.hstack([readings, select_level_windows(records)])
        rain = records.select_histories(records.forcing.mean(axis=1), FORCING_HISTORY_HOURS - 1)
        return np.hstack([readings, self._build_rain_features(rain)])

    def build_observation(self, history: Floats, past_forcing: Floats) -> Floats:
        """Join a gauge history and past forcing.

        Parameters
        ----------
        history : ndarray
            Depth [m], indexed [hour, gauge], up to now.
        past_forcing : ndarray
            Samples up to now [m/s or m].

        Returns
        -------
        ndarray
            The observation.
        """
        history = pad_series(history, HISTORY_HOURS + 1)
        past_forcing = pad_series(past_forcing, FORCING_HISTORY_HOURS * SAMPLES_PER_HOUR)
        if self.is_coastal:
            levels = past_forcing[-LEVEL_SAMPLE_COUNT:]
            peak = np.nan if np.isnan(levels).any() else np.nanmax(past_forcing)
            return np.concatenate([history.ravel(), levels, [peak]])
        rain = past_forcing.reshape(1, -1, SAMPLES_PER_HOUR).mean(axis=2)
        return np.concatenate([history.ravel(), self._build_rain_features(rain)[0]])

    def estimate_state(self, observation: Floats, noise: float) -> tuple[Floats, float]:
        """Estimate the current state.

        Parameters
        ----------
        observation : ndarray
            One observation.
        noise : float
            Standard deviation of a reading [m].

        Returns
        -------
        state : ndarray
            An initial state for the dynamics.
        error : float
            Cross-validated RMS norm of the scores' error, for these available values.
        """
        regression = self.get_regression(~np.isnan(observation), noise)
        state = regression.predict(observation[None])[0]
        return self._insert_levels(state, observation), regression.error

    def complete_state(self, regression: PatternRegression, row: int) -> Floats:
        """Return the cross-validated state of a training row, as `estimate_state` would give it.

        Parameters
        ----------
        regression : PatternRegression
            From `get_regression`.
        row : int
            The training row.

        Returns
        -------
        ndarray
        """
        observation, columns = (
            np.full(self.observations.shape[1], np.nan),
            regression.scaling.columns,
        )
        observation[columns] = self.observations[row, columns]
        return self._insert_levels(regression.held_out_outputs[row].copy(), observation)

    def _insert_levels(self, state: Floats, observation: Floats) -> Floats:
        """Replace a coastal state's estimated levels by the known ones, in place."""
        if self.is_coastal:
            window = observation[self.reading_count :]
            np.copyto(state[-len(window) :], window, where=~np.isnan(window))
            state[-1] = state[-len(window) :].max()
        return state

    def estimate_noise(self, observation: Floats) -> float:
        """Estimate the gauge noise from the part of a history that no simulation resembles.

        Parameters
        ----------
        observation : ndarray
            One observation.

        Returns
        -------
        float
            The nearest noise level for which regressions are fitted [m].
        """
        readings = observation[: self.reading_count]
        is_available = ~np.isnan(readings)
        if is_available.sum() < 2 * HISTORY_HOURS:
            return self.gauge_noise
        directions, signal_fraction = self._decompose_cached(is_available.tobytes())
        values = readings[is_available]
        variance = np.mean((values @ directions) ** 2) - signal_fraction * (values @ values)
        ratio = max(float(variance), 1e-12) ** 0.5 / self.gauge_noise
        return self.gauge_noise * min(NOISE_FACTORS, key=lambda each: abs(np.log(each / ratio)))

    def get_regression(self, is_available: Bools, noise: float) -> PatternRegression:
        """Return the regression to initial states, fitting it on first use.

        Parameters
        ----------
        is_available : ndarray of bool
            For each value of an observation.
        noise : float
            Standard deviation of a reading [m].

        Returns
        -------
        PatternRegression
        """
        return self._fit_cached(is_available.tobytes(), noise)

    def fit_regression(
        self,
        is_available: Bools,
        noise: float,
        scaled_targets: Floats,
        other_targets: Floats,
        centre_count: int,
        penalties: tuple[float, ...],
    ) -> PatternRegression:
        """Fit a regression from noisy training observations.

        Parameters
        ----------
        is_available : ndarray of bool
            For each value of an observation.
        noise : float
            Standard deviation of a reading [m].
        scaled_targets, other_targets : ndarray
            Outputs that are proportional to the amplitude, and those that are not; indexed
            [training row, output].
        centre_count : int
            Maximum number of inducing points.
        penalties : tuple of float
            Candidate ridge penalties.

        Returns
        -------
        PatternRegression
        """
        row_count, value_count = self.observations.shape
        copy_count = max(min(_MAX_ROW_COUNT // row_count, 2), 1)
        observations = np.tile(self.observations, (copy_count, 1))
        readings = observations[:, : self.reading_count]
        readings += np.random.default_rng(self._seed).normal(0, noise, readings.shape)
        np.maximum(readings, 0, out=readings)

        ages = np.arange(HISTORY_HOURS, -1, -1)
        recency = np.exp(-ages / _MEMORY_HOURS) + 0.15
        forcing_weights = np.full(value_count - self.reading_count, 0.5)
        if not self.is_coastal:
            forcing_weights = np.r_[recency[1:] * 0.5, [0.3] * len(_TOTAL_HOURS)] * np.sqrt(
                self.gauge_count
            )
        weights = np.r_[np.repeat(recency, self.gauge_count), forcing_weights][is_available]
        amplitude_weights = None
        if not self.is_coastal:
            amplitude_weights = weights**2 / max(weights @ weights, 1e-9) / self._gauge_scale**2
        scaling = ObservationScaling(np.flatnonzero(is_available), amplitude_weights)
        inputs, amplitude = scaling.build_inputs(observations)
        scaled_count = scaled_targets.shape[1]
        targets = np.tile(np.hstack([scaled_targets, other_targets]), (copy_count, 1))
        targets[:, :scaled_count] /= amplitude
        size_weight = 0.15 * self._gauge_scale * np.linalg.norm(weights)
        fit = fit_regressor(
            inputs,
            targets,
            np.tile(self.records.folds, copy_count),
            row_weights=amplitude[:, 0],
            input_weights=np.r_[weights, size_weight],
            centre_count=centre_count,
            length_scale=_LENGTH_SCALE,
            penalties=penalties,
        )
        outputs = fit.held_out_predictions[:row_count]
        outputs[:, :scaled_count] *= amplitude[:row_count]
        error = float(np.sqrt(np.square(outputs[:, :scaled_count] - scaled_targets).sum(1).mean()))
        scaling = ObservationScaling(
            scaling.columns, amplitude_weights, amplitude.max() * MAX_AMPLITUDE_RATIO
        )
        return PatternRegression(scaling, fit.regressor, scaled_count, outputs, error)

    def _build_rain_features(self, rain: Floats) -> Floats:
        """Return the latest hourly rates and the longer means of `rain` [row, hour], scaled."""
        means = rain[:, ::-1].cumsum(axis=1)[:, _TOTAL_HOURS - 1] / _TOTAL_HOURS
        return np.hstack([rain[:, -HISTORY_HOURS:], means]) ** MANNING_EXPONENT * self._rain_factor

    def _fit_state_regression(self, pattern: bytes, noise: float) -> PatternRegression:
        """Fit the regression to initial states for the `is_available` bytes in `pattern`."""
        records = self.records
        others = select_level_windows(records) if self.is_coastal else records.parameters
        is_available = np.frombuffer(pattern, bool)
        return self.fit_regression(
            is_available, noise, records.scores, others, _CENTRE_COUNT, _PENALTIES
        )

    def _find_noise_subspace(self, pattern: bytes) -> tuple[Floats, float]:
        """Return the third of the readings' directions with the least simulated variance.

        The second result is their mean variance, relative to the squared norm of the readings.
        """
        readings = self.observations[:, : self.reading_count][:, np.frombuffer(pattern, bool)]
        variances, directions = np.linalg.eigh(readings.T @ readings)
        count = len(variances) // 3
        return directions[:, :count], float(variances[:count].mean() / max(variances.sum(), 1e-12))
