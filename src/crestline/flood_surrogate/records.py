"""The hourly training series that a model keeps, from which it refits for missing inputs."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crestline.core.arrays import Array, Floats, Ints, check_consistency, check_shapes
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.regression import FOLD_COUNT
from crestline.flood_surrogate.site import HISTORY_HOURS, HORIZON_HOURS, SAMPLES_PER_HOUR

MIN_STORM_COUNT = 4


@dataclass(frozen=True, eq=False)
class TrainingRecords:
    """One row for each hour of each training storm, storm after storm.

    Attributes
    ----------
    hours : ndarray of int
        Hour within the storm; 0 starts a new storm.
    gauge_depths : ndarray
        Indexed [row, gauge] [m].
    forcing : ndarray
        The samples of the hour that ends at the row, indexed [row, sample] [m/s or m].
    scores : ndarray
        EOF scores, indexed [row, mode].
    parameters : ndarray
        The storm's standardised hidden parameters, indexed [row, parameter].
    """

    hours: np.ndarray = field(metadata=stored_as("hours"))
    gauge_depths: np.ndarray = field(metadata=stored_as("gauge_depths_m"))
    forcing: np.ndarray = field(metadata=stored_as("forcing"))
    scores: np.ndarray = field(metadata=stored_as("scores"))
    parameters: np.ndarray = field(metadata=stored_as("parameters"))

    def __post_init__(self) -> None:
        lengths = check_shapes(
            (self.hours, "int64 rows"),
            (self.gauge_depths, "float64 rows gauges"),
            (self.forcing, "float64 rows samples"),
            (self.scores, "float64 rows modes"),
            (self.parameters, "float64 rows parameters"),
        )
        check_consistency(lengths["samples"] == SAMPLES_PER_HOUR, "forcing samples")
        check_consistency(self.storm_count >= MIN_STORM_COUNT and self.hours[0] == 0, "storms")
        is_continued = (np.diff(self.hours) == 1) | (self.hours[1:] == 0)
        check_consistency(is_continued.all() and self.remaining_hours.any(), "hours")

    @property
    def storm_count(self) -> int:
        """The number of storms."""
        return int(np.count_nonzero(self.hours == 0))

    @property
    def initial_forcing(self) -> float:
        """The median forcing at the start of a storm."""
        return float(np.median(self.forcing[self.hours == 0, -1]))

    @cached_property
    def storm_indices(self) -> Ints:
        """The storm of each row."""
        indices: Ints = np.cumsum(self.hours == 0) - 1
        return indices

    @cached_property
    def folds(self) -> Ints:
        """The cross-validation fold of each row; a storm lies in one fold."""
        return self.storm_indices % FOLD_COUNT

    @cached_property
    def remaining_hours(self) -> Ints:
        """The number of later rows in each row's storm."""
        remaining: Ints = np.bincount(self.storm_indices)[self.storm_indices] - 1 - self.hours
        return remaining

    @cached_property
    def peak_forcing(self) -> Floats:
        """The highest forcing sample of each row's storm, up to the row."""
        storms = np.split(self.forcing.max(axis=1), np.flatnonzero(self.hours == 0)[1:])
        return np.concatenate([np.maximum.accumulate(storm) for storm in storms])

    def select_histories(self, values: Array, hour_count: int = HISTORY_HOURS) -> Array:
        """Gather the `hour_count` + 1 latest values for each row.

        Parameters
        ----------
        values : ndarray
            Indexed [row, ...]. Before its start, a storm keeps its first value.
        hour_count : int, optional
            Age of the oldest value [h].

        Returns
        -------
        ndarray
            Indexed [row, hour, ...], oldest first.
        """
        lags = np.minimum(np.arange(hour_count, -1, -1), self.hours[:, None])
        histories: Array = values[np.arange(len(lags))[:, None] - lags]
        return histories

    def find_future_rows(self, rows: Ints) -> Ints:
        """Find the rows at leads 0 to `HORIZON_HOURS`.

        Parameters
        ----------
        rows : ndarray of int
            Forecast origins.

        Returns
        -------
        ndarray of int
            Indexed [origin, lead]; beyond the end of a storm, its last row.
        """
        leads = np.minimum(np.arange(HORIZON_HOURS + 1), self.remaining_hours[rows, None])
        future_rows: Ints = rows[:, None] + leads
        return future_rows


def compute_rms(values: Array) -> float:
    """Return the root mean square of `values`, or 1 if it is zero, for use as a scale.

    Parameters
    ----------
    values : ndarray
        May be empty.

    Returns
    -------
    float
    """
    return float(np.sqrt(np.square(values).sum() / max(values.size, 1))) or 1.0


def pad_series(values: Floats, length: int, fill_value: float = np.nan) -> Floats:
    """Keep the latest values of a series, and extend it backwards if it is short.

    Parameters
    ----------
    values : ndarray
        Indexed [time, ...].
    length : int
        Length of the result.
    fill_value : float, optional
        The value before the series starts.

    Returns
    -------
    ndarray
        A new array.
    """
    padded, count = (
        np.full((length, *values.shape[1:]), fill_value, float),
        min(len(values), length),
    )
    padded[length - count :] = values[len(values) - count :]
    return padded
