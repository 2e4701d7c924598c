"""Input of the alert state machine: how likely a flood is, and when its high water has passed."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.core.timestamps import HOUR
from crestline.port.compute.forecast.forecaster import PeakForecast, PeakForecaster
from crestline.port.compute.forecast.high_waters import (
    HIGH_WATER_WINDOW,
    find_high_waters,
    predict_high_waters,
)
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import FRESH, GriddedGauge
from crestline.port.compute.observations.records import HORIZON

HOLD_MARGIN = 2 * HOUR
"""Time after a high water for which its alert stays in force [s]."""
PROBABILITY_DECIMALS = 8
"""Rounding that prevents summation order from making a replay and a monitor disagree."""


@dataclass(frozen=True)
class FloodThreats:
    """Coming peaks that may raise a warning; a score may have several.

    Attributes
    ----------
    indices : Ints
        Index of the score within its period.
    probability : Floats
        Probability of an incident.
    lead : Ints
        Lead time of the peak [s].
    end : Ints
        Time at which its high water has passed [Unix time, s].
    """

    indices: Ints
    probability: Floats
    lead: Ints
    end: Ints

    @classmethod
    def from_parts(cls, parts: Sequence[FloodThreats]) -> FloodThreats:
        """Concatenate the threats of one period.

        Parameters
        ----------
        parts : Sequence[FloodThreats]
            At least one part.

        Returns
        -------
        FloodThreats
            All their entries.
        """
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True)
class AlertEvidence:
    """Evidence at each slot of a period.

    Attributes
    ----------
    times : Ints
        Score times [Unix time, s].
    has_reading : Bools
        Whether the slot has a forecast and a reading of its own, so that an alert may end.
    risk : Floats
        Probability of an incident within the horizon; 1 during a flood, NaN if unknown.
    is_suspect : Bools
        Whether a rejected reading that could be real is at the flood level.
    peak_end : Ints
        Time at which every high water that may be the highest has passed [Unix time, s].
    next_end : Ints
        The same, limited to the high waters of the next 12 hours.
    threats : FloodThreats
        Peaks that may raise a warning.
    """

    times: Ints
    has_reading: Bools
    risk: Floats
    is_suspect: Bools
    peak_end: Ints
    next_end: Ints
    threats: FloodThreats


class EvidenceBuilder:
    """The part of a period's evidence that all alert methods share.

    Parameters
    ----------
    conditions : PortConditions
        Gauge and weather records on the time grid.
    first : int
        Start of the period [Unix time, s].
    forecast : PeakForecast
        Peak forecast at the period's fresh slots.
    flood_levels : Floats | float
        Reading that means a flood, at each slot of the period [m]; infinite if there is none.
    """

    def __init__(
        self,
        conditions: PortConditions,
        first: int,
        forecast: PeakForecast,
        flood_levels: Floats | float,
    ) -> None:
        grid, gauge = conditions.grid, conditions.gauge
        self._conditions, self._slots = conditions, grid.list_slots_from(first)
        slots, times = self._slots, grid.compute_times()[self._slots]
        self._flood_levels = np.broadcast_to(flood_levels, len(slots))
        is_fresh = gauge.staleness[slots] == FRESH
        self._fresh, self._lead = np.flatnonzero(is_fresh), forecast.lead
        self._end = compute_hold_ends(gauge, times[is_fresh] + forecast.lead)
        latest = np.zeros(len(slots), np.int64)
        latest[is_fresh] = forecast.latest
        peak_end = compute_hold_ends(gauge, times + latest)
        flooding = np.flatnonzero(gauge.max_level[slots] >= flood_levels)
        self._observed = AlertEvidence(
            times,
            is_fresh & (gauge.surge.age[slots] == 0),
            np.full(len(slots), np.nan),
            gauge.suspect_level[slots] >= flood_levels,
            peak_end,
            np.minimum(peak_end, compute_hold_ends(gauge, times + HORIZON - HOLD_MARGIN)),
            FloodThreats(
                flooding,
                np.ones(len(flooding)),
                np.zeros(len(flooding), np.int64),
                compute_hold_ends(gauge, times[flooding]),
            ),
        )

    def predict_high_water_threats(
        self, forecaster: PeakForecaster, is_selected: Bools
    ) -> FloodThreats:
        """Forecast each high water, since a near one may flood without being the highest.

        Parameters
        ----------
        forecaster : PeakForecaster
            Fitted forecaster.
        is_selected : Bools
            Whether to forecast at each fresh slot.

        Returns
        -------
        FloodThreats
            One entry for each selected slot and coming high water.
        """
        selected = self._fresh[is_selected]
        high_waters = predict_high_waters(
            forecaster, self._conditions, self._slots[selected], include_partial=True
        )
        indices, levels = selected[high_waters.row_indices], high_waters.levels
        probability = levels.compute_exceedance_probability(self._flood_levels[indices])
        ends = compute_hold_ends(self._conditions.gauge, high_waters.time)
        return FloodThreats(indices, probability.round(PROBABILITY_DECIMALS), levels.lead, ends)

    def build_evidence(
        self, probability: Floats, high_waters: Sequence[FloodThreats] = ()
    ) -> AlertEvidence:
        """Combine one method's probabilities with the observed floods.

        Parameters
        ----------
        probability : Floats
            Probability of an incident within the horizon, at each fresh slot.
        high_waters : Sequence[FloodThreats], optional
            Results of `predict_high_water_threats`.

        Returns
        -------
        AlertEvidence
            Evidence at each slot of the period.
        """
        observed, risk = self._observed, self._observed.risk.copy()
        risk[self._fresh], risk[observed.threats.indices] = probability, 1.0
        peaks = FloodThreats(self._fresh, probability, self._lead, self._end)
        threats = FloodThreats.from_parts([observed.threats, peaks, *high_waters])
        return replace(observed, risk=risk, threats=threats)


def compute_hold_ends(gauge: GriddedGauge, peak_times: Ints) -> Ints:
    """Compute the time at which the high water of each forecast peak has passed.

    It is tied to the predicted tide, so it also covers a peak that the horizon truncates, and a
    small revision of the forecast does not change it.

    Parameters
    ----------
    gauge : GriddedGauge
        Gauge on the time grid.
    peak_times : Ints
        Forecast times of the peaks [Unix time, s].

    Returns
    -------
    Ints
        `HOLD_MARGIN` after the tidal high water, or twice that if the peak lags it by over an hour;
        `HOLD_MARGIN` after a peak that is not near a high water [Unix time, s].
    """
    tidal = np.append(gauge.grid.start + gauge.grid.step * find_high_waters(gauge), 0)
    nearest = tidal[np.searchsorted(tidal[:-1], peak_times - HIGH_WATER_WINDOW)]
    lag = peak_times - nearest
    tidal_end = nearest + np.where(lag > HOUR, 2 * HOLD_MARGIN, HOLD_MARGIN)
    return np.where(abs(lag) <= HIGH_WATER_WINDOW, tidal_end, peak_times + HOLD_MARGIN)
