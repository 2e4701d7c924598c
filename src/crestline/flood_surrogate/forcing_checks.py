"""Detection of gauges that agree with each other, but contradict the past forcing."""

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.flood_surrogate.estimation import StateEstimator
from crestline.flood_surrogate.records import TrainingRecords, pad_series
from crestline.flood_surrogate.site import (
    FORCING_HISTORY_HOURS,
    HISTORY_HOURS,
    SAMPLES_PER_HOUR,
    WET_DEPTH,
    FloodSite,
)

LEVEL_CONFLICT_HINT = "Check the datum, unit and clock of both, and leave out the wrong one."
_WINDOW_HOURS = 3
"""The number of latest hourly readings that are averaged."""
_MIN_RISE_RATIO = 0.25
"""Of the observed to the expected rise. By Manning's law, that is a tenth of the discharge."""
_ERROR_QUANTILE = 0.99
_CENTRE_COUNT = 60
_PENALTY = 0.05
_LEVEL_MARGIN = 1.5
"""Ratio of a sea gauge's tolerance to its largest offset from the boundary level in training."""
_MAX_LEVEL_DEFICIT = 0.25
"""A boundary level that lies further than this below the tolerance is refused [m]."""


class RiseChecker:
    """Predicts the gauges' rise above their initial depth from the past rain or inflow alone.

    Parameters
    ----------
    estimator : StateEstimator
        Of a rainfall or river site.
    forcing_name : str
        For messages.
    """

    def __init__(self, estimator: StateEstimator, forcing_name: str) -> None:
        self._estimator, self._forcing_name = estimator, forcing_name
        records = estimator.records
        self._min_forcing = float(records.forcing.min())
        self._initial_depths = records.gauge_depths[records.hours == 0].mean(axis=0)
        histories = records.select_histories(records.gauge_depths)
        rises = histories[:, -_WINDOW_HOURS:].mean(axis=1) - self._initial_depths
        is_forcing = np.arange(estimator.observations.shape[1]) >= estimator.reading_count
        self._regression = estimator.fit_regression(
            is_forcing, estimator.gauge_noise, rises, rises[:, :0], _CENTRE_COUNT, (_PENALTY,)
        )
        self._errors = self._regression.held_out_outputs - rises

    def check_rise(self, readings: Floats, past: Floats) -> None:
        """Raise InputError if the gauges have risen far less than the forcing implies.

        Parameters
        ----------
        readings : ndarray
            Hourly depth [m] up to now, indexed [hour, gauge]; NaN is missing.
        past : ndarray
            Forcing samples up to now [m/s or m³/s]. Unknown ones count as the lowest in training,
            so that the expected rise is a lower bound.
        """
        window = readings[-_WINDOW_HOURS:]
        is_read = ~np.isnan(window).all(axis=0)
        if not is_read.any():
            return
        past = np.fmax(
            pad_series(past, FORCING_HISTORY_HOURS * SAMPLES_PER_HOUR), self._min_forcing
        )
        observation = self._estimator.build_observation(readings, past)
        expected = self._regression.predict(observation[None])[0, is_read].mean()
        observed = np.nanmean(window[:, is_read] - self._initial_depths[is_read])
        if observed > _MIN_RISE_RATIO * expected or expected < WET_DEPTH:
            return
        tolerance = np.quantile(self._errors[:, is_read].mean(axis=1), _ERROR_QUANTILE)
        if expected - observed > tolerance + self._estimator.gauge_noise:
            name = self._forcing_name
            raise InputError(
                f"The gauges contradict the {name}: in the last {_WINDOW_HOURS} h they read a mean"
                f" rise of {observed:z.2f} m, but the past {name} implies {expected:.2f} m.",
                hint=f"Check the gauges' units and datum, and the unit and clock of the {name}."
                f" If the gauges are right, leave out the past {name}.",
            )


class SeaLevelChecker:
    """Compares the boundary level with the gauges that are never dry in training.

    Parameters
    ----------
    site : FloodSite
        A coastal site.
    records : TrainingRecords
        The training series.
    gauge_noise : float
        Nominal standard deviation of a reading [m].
    """

    def __init__(self, site: FloodSite, records: TrainingRecords, gauge_noise: float) -> None:
        self._site = site
        self._is_submerged = records.gauge_depths.min(axis=0) > WET_DEPTH
        offsets = records.gauge_depths + site.gauge_bed - records.forcing[:, -1:]
        typical_offsets = np.median(np.abs(records.select_histories(offsets)), axis=1)
        self._tolerances = _LEVEL_MARGIN * typical_offsets.max(axis=0) + 5 * gauge_noise

    def list_warnings(self, readings: Floats, past: Floats) -> tuple[str, ...]:
        """Describe a boundary level with which no submerged gauge agrees.

        Parameters
        ----------
        readings : ndarray
            Hourly depth [m] up to now, indexed [hour, gauge]; NaN is missing.
        past : ndarray
            Samples of the boundary level up to now [m]; NaN is unknown.

        Returns
        -------
        tuple of str
            Empty if a gauge agrees, or if there is none to compare.

        Raises
        ------
        InputError
            If the level is far below all those gauges, so that the map could be too dry.
        """
        levels = pad_series(past, HISTORY_HOURS * SAMPLES_PER_HOUR + 1)[::SAMPLES_PER_HOUR, None]
        offsets = pad_series(readings, HISTORY_HOURS + 1) + self._site.gauge_bed - levels
        gauges = np.flatnonzero(self._is_submerged & ~np.isnan(offsets).all(axis=0))
        if gauges.size == 0:
            return ()
        offsets, tolerances = offsets[:, gauges], self._tolerances[gauges]
        distances = np.nanmedian(np.abs(offsets), axis=0)
        if (distances <= tolerances).any():
            return ()
        message = (
            f"The boundary level differs from the level at {self._site.gauge_names[gauges[0]]} by a"
            f" median of {distances[0]:.2f} m; the tolerance is {tolerances[0]:.2f} m."
        )
        if (np.nanmedian(offsets, axis=0) > tolerances + _MAX_LEVEL_DEFICIT).all():
            raise InputError(f"{message} The map could be too dry.", hint=LEVEL_CONFLICT_HINT)
        return (f"{message} Check their datum, unit and clock.",)
