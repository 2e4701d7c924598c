"""How a state evolves under forcing: hourly steps for rain, a response to level on a coast.

An initial state is the EOF scores, followed by the hidden storm parameters (rainfall) or by the
level window (coastal).
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from crestline.core.arrays import Bools, Floats, check_consistency, check_shapes
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.records import TrainingRecords, compute_rms
from crestline.flood_surrogate.regression import KernelRegressor, fit_regressor
from crestline.flood_surrogate.site import SAMPLES_PER_HOUR

MANNING_EXPONENT = 0.6
"""Depth grows with discharge to this power, so rain to this power scales as depth does."""
MIN_AMPLITUDE = 0.05
"""Lower bound of an amplitude, relative to its RMS value in training."""
MAX_AMPLITUDE_RATIO = 2.0
"""Multiple of the largest training amplitude up to which trends with amplitude continue."""
_PARAMETER_LIMIT = 4.0
"""Limit of a hidden parameter, in training standard deviations; the step diverges far beyond."""
LEVEL_SAMPLE_COUNT = 3 * SAMPLES_PER_HOUR + 1
"""Samples in a level window, which holds the last three hours and then the peak so far."""
_STATE_MODE_COUNT = 24
"""Leading modes that are inputs of a step."""
_LEVEL_NOISE = 0.005
"""Standard deviation of the noise added to levels in training [m]."""
_RANGE_TOLERANCE = 0.1
_FADE_HEIGHT = 0.5
"""Excess over the training range at which the correction vanishes, relative to that range."""
_CENTRE_COUNT = 300
_LENGTH_SCALE = 2.0


@dataclass(frozen=True, eq=False)
class RainfallDynamics:
    """An hourly step of the scores, on inputs and outputs divided by their amplitude.

    Attributes
    ----------
    regressor : KernelRegressor
        Gives the next scores.
    score_scale, rain_scale : float
        RMS in training of the scores' norm, and of rain to `MANNING_EXPONENT`.
    max_amplitude : float
        Beyond it, the dynamics are those of this amplitude, scaled.
    """

    regressor: KernelRegressor = field(metadata=stored_as("step_regressor"))
    score_scale: float = field(metadata=stored_as("score_scale"))
    rain_scale: float = field(metadata=stored_as("rain_scale"))
    max_amplitude: float = field(metadata=stored_as("max_amplitude"))

    def __post_init__(self) -> None:
        check_consistency(min(self.score_scale, self.rain_scale, self.max_amplitude) > 0, "scales")

    def count_inputs(self, records: TrainingRecords) -> int:
        """Return the number of inputs that the regressor must have for `records`."""
        return min(len(records.scores.T), _STATE_MODE_COUNT) + 3 + len(records.parameters.T)

    def compute_states(self, initial_states: Floats, forcing: Floats) -> Floats:
        """Step states through rain.

        Parameters
        ----------
        initial_states : ndarray
            Indexed [member, component].
        forcing : ndarray
            Rain rate [m/s], indexed [member, hour, sample].

        Returns
        -------
        ndarray
            Indexed [member, lead, component], from lead 0.
        """
        mode_count = self.regressor.weights.shape[1]
        rain = forcing.mean(axis=2) ** MANNING_EXPONENT / self.rain_scale
        states = np.empty((len(rain), rain.shape[1] + 1, mode_count))
        states[:, 0] = initial_states[:, :mode_count] / self.score_scale
        parameters = initial_states[:, mode_count:].clip(-_PARAMETER_LIMIT, _PARAMETER_LIMIT)
        # No flood grows far beyond the training range, its own start and its own forcing.
        largest_input = max(np.linalg.norm(states[:, 0], axis=1).max(), rain.max(initial=0))
        amplitude_limit = self.max_amplitude + MAX_AMPLITUDE_RATIO * largest_input
        for hour in range(rain.shape[1]):
            inputs, amplitude = _build_step_inputs(
                states[:, hour], rain[:, hour], parameters, self.max_amplitude
            )
            states[:, hour + 1] = self.regressor.predict(inputs) * amplitude.clip(
                max=amplitude_limit
            )
        return states * self.score_scale


@dataclass(frozen=True, eq=False)
class CoastalDynamics:
    """The scores of the correction to the bathtub, as a function of the level window.

    Attributes
    ----------
    regressor : KernelRegressor
        Gives the scores.
    input_range : ndarray
        Lowest and highest value of each input in training, indexed [bound, input].
    """

    regressor: KernelRegressor = field(metadata=stored_as("level_regressor"))
    input_range: np.ndarray = field(metadata=stored_as("input_range_m"))

    def __post_init__(self) -> None:
        check_shapes((self.input_range, "float64 bounds inputs"))
        check_consistency(self.input_range.shape == (2, LEVEL_SAMPLE_COUNT + 1), "input range")

    def count_inputs(self, records: TrainingRecords) -> int:
        """Return the number of inputs that the regressor must have for `records`."""
        return LEVEL_SAMPLE_COUNT + 1

    def is_in_domain(self, windows: Floats) -> Bools:
        """Check that the level, and each change in it, lies within the training range.

        Parameters
        ----------
        windows : ndarray
            Level windows [m], indexed [row, component].

        Returns
        -------
        ndarray of bool
            For each row; true if the window holds NaN.
        """
        is_outside = self._compute_excess(windows) > _RANGE_TOLERANCE
        is_inside: Bools = ~(is_outside | (windows[:, -2] > self.input_range[1, 0]))
        return is_inside

    def _compute_excess(self, windows: Floats) -> Floats:
        """Return how far each window lies beyond the training range, relative to that range."""
        inputs, (lowest, highest) = _build_level_inputs(windows), self.input_range
        excess = np.maximum(inputs - highest, lowest - inputs) / np.maximum(highest - lowest, 0.1)
        excess[:, 0] = np.where(inputs[:, 0] > highest[0], excess[:, 0], 0)
        largest: Floats = excess[:, :-1].max(axis=1).clip(min=0)
        return largest

    def compute_response(self, windows: Floats) -> Floats:
        """Compute states, with a correction that fades to zero beyond the training range.

        Parameters
        ----------
        windows : ndarray
            Level windows [m], indexed [row, component].

        Returns
        -------
        ndarray
            Indexed [row, component].
        """
        scores = self.regressor.predict(_build_level_inputs(windows).clip(*self.input_range))
        scores *= np.clip(2 - self._compute_excess(windows) / _FADE_HEIGHT, 0, 1)[:, None]
        return np.hstack([scores, windows[:, -2:]])

    def compute_states(self, initial_states: Floats, forcing: Floats) -> Floats:
        """Continue states with future levels.

        Parameters
        ----------
        initial_states : ndarray
            Indexed [member, component].
        forcing : ndarray
            Boundary level [m], indexed [member, hour, sample].

        Returns
        -------
        ndarray
            Indexed [member, lead, component], from lead 0.
        """
        mode_count = self.regressor.weights.shape[1]
        scores, past = np.hsplit(initial_states, [mode_count])
        levels = np.hstack([past[:, :-1], forcing.reshape(len(past), forcing[0].size)])
        windows = build_level_windows(levels)[:, ::SAMPLES_PER_HOUR]
        windows[..., -1] = np.maximum(windows[..., -1], past[:, -1:])
        states = self.compute_response(windows.reshape(-1, windows.shape[2]))
        states = states.reshape(*windows.shape[:2], -1)
        is_trained = self.is_in_domain(past)
        # Now, the gauges and the level give two estimates, whose mean is better than either.
        states[is_trained, 0, :mode_count] += (scores - states[:, 0, :mode_count])[is_trained] / 2
        return states


type Dynamics = RainfallDynamics | CoastalDynamics


def build_level_windows(levels: Floats) -> Floats:
    """Build the window that ends at each sample with a full history.

    Parameters
    ----------
    levels : ndarray
        Levels [m] at `FORCING_STEP`, indexed [..., sample].

    Returns
    -------
    ndarray
        Indexed [..., sample - `LEVEL_SAMPLE_COUNT` + 1, component].
    """
    peaks = np.maximum.accumulate(levels, axis=-1)[..., LEVEL_SAMPLE_COUNT - 1 :, None]
    return np.concatenate([sliding_window_view(levels, LEVEL_SAMPLE_COUNT, -1), peaks], axis=-1)


def select_level_windows(records: TrainingRecords) -> Floats:
    """Build the level window of each training row.

    Parameters
    ----------
    records : TrainingRecords
        Coastal records.

    Returns
    -------
    ndarray
        Indexed [row, component] [m].
    """
    levels = records.select_histories(records.forcing).reshape(len(records.hours), -1)
    return np.column_stack([levels[:, -LEVEL_SAMPLE_COUNT:], records.peak_forcing])


def fit_rainfall_dynamics(records: TrainingRecords) -> list[Dynamics]:
    """Fit the hourly step.

    Parameters
    ----------
    records : TrainingRecords
        Rainfall records.

    Returns
    -------
    list
        The dynamics fitted on all storms, then without each fold.
    """
    rain = records.forcing.mean(axis=1) ** MANNING_EXPONENT
    score_scale, rain_scale = compute_rms(np.linalg.norm(records.scores, axis=1)), compute_rms(rain)
    scores, rows = records.scores / score_scale, np.flatnonzero(records.remaining_hours)
    inputs, amplitude = _build_step_inputs(
        scores[rows], rain[rows + 1] / rain_scale, records.parameters[rows], np.inf
    )
    input_weights = np.ones(inputs.shape[1])
    state_count = min(scores.shape[1], _STATE_MODE_COUNT)
    input_weights[state_count:] = [
        0.5,
        0.5,
        0.2,
        *[0.1] * records.parameters.shape[1],
    ]
    fit = fit_regressor(
        inputs,
        scores[rows + 1] / amplitude,
        records.folds[rows],
        row_weights=amplitude[:, 0],
        input_weights=input_weights,
        centre_count=_CENTRE_COUNT,
        length_scale=_LENGTH_SCALE,
        penalties=(1e-3, 1e-2, 1e-1),
    )
    dynamics = RainfallDynamics(
        fit.regressor, score_scale, rain_scale, float(amplitude.max() * MAX_AMPLITUDE_RATIO)
    )
    return [dynamics, *(replace(dynamics, regressor=each) for each in fit.fold_regressors)]


def fit_coastal_dynamics(records: TrainingRecords, seed: int) -> list[Dynamics]:
    """Fit the correction's response to the level.

    Parameters
    ----------
    records : TrainingRecords
        Coastal records.
    seed : int
        Seed of the noise added to the levels.

    Returns
    -------
    list
        The dynamics fitted on all storms, then without each fold.
    """
    windows = select_level_windows(records)
    windows += np.random.default_rng(seed).normal(0, _LEVEL_NOISE, windows.shape)
    inputs = _build_level_inputs(windows)
    fit = fit_regressor(
        inputs,
        records.scores,
        records.folds,
        row_weights=np.ones(len(inputs)),
        input_weights=np.r_[1, np.linspace(1, 3, LEVEL_SAMPLE_COUNT - 1), 1],
        centre_count=_CENTRE_COUNT,
        length_scale=_LENGTH_SCALE,
        penalties=(1e-3, 1e-2, 1e-1, 1.0),
    )
    input_range = np.array([inputs.min(axis=0), inputs.max(axis=0)])
    return [CoastalDynamics(each, input_range) for each in (fit.regressor, *fit.fold_regressors)]


def _build_step_inputs(
    scores: Floats, rain: Floats, parameters: Floats, max_amplitude: float
) -> tuple[Floats, Floats]:
    """Return the inputs of a step, and the amplitude [row, 1] by which they are divided."""
    scores, rain = scores[:, :_STATE_MODE_COUNT], rain[:, None]
    amplitude = np.sqrt((scores**2).sum(axis=1, keepdims=True) + rain**2 / 4 + MIN_AMPLITUDE**2)
    rain = rain / amplitude
    size = np.log(np.minimum(amplitude, max_amplitude))
    columns = [scores / amplitude, rain, rain ** (1 / MANNING_EXPONENT), size, parameters]
    return np.concatenate(columns, axis=1), amplitude


def _build_level_inputs(windows: Floats) -> Floats:
    """Return the latest level, the changes between samples, and the fall from the peak [m]."""
    level = windows[:, -2:-1]
    return np.hstack([level, np.diff(windows[:, :-1]), windows[:, -1:] - level])
