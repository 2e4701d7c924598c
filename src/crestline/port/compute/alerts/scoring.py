"""Scoring of readings into alert levels, used by both the replay and the live monitor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crestline.core.arrays import Array, Bools, Floats, Ints
from crestline.port.compute.alerts.evidence import (
    PROBABILITY_DECIMALS,
    AlertEvidence,
    EvidenceBuilder,
)
from crestline.port.compute.alerts.scorers import raise_to_flood_risk
from crestline.port.compute.alerts.state_machine import (
    CLEAR,
    AlertHolds,
    AlertState,
    compute_alert_holds,
)
from crestline.port.compute.forecast.forecaster import PeakForecast
from crestline.port.compute.forecast.high_waters import HighWaterForecast, predict_high_waters
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.datum_offset import (
    compute_gauge_level,
    estimate_datum_offset,
)
from crestline.port.compute.observations.gridded_gauge import FRESH
from crestline.port.compute.observations.records import HORIZON
from crestline.port.compute.port_model import PortModel

STATES = ("clear", "watch", "warning", "stale")
STALE = STATES.index("stale")
_SURGE_DECAY = 0.5  # fraction of a local surge that a forecast drops over 12 hours
_MIN_RAISED_PROBABILITY = 0.001


@dataclass(frozen=True)
class ScoredPeriod:
    """Forecasts and alert levels over a period.

    Attributes
    ----------
    staleness : Ints
        Staleness code at each time.
    datum_offset : Floats
        Suspected reading minus true level at each time [m]; 0 while the datum is not in doubt.
    forecast_offset : Floats
        Part of `datum_offset` that the forecast peak contains [m].
    evidence : AlertEvidence
        Input of the alert state machine.
    holds : AlertHolds
        Its state after each time.
    rows : Ints
        Grid slots of the fresh times.
    probability : Floats
        Incident probability at `rows`, on the more severe reading of the datum.
    forecast : PeakForecast
        Forecast of the gauge's peak reading at `rows`.
    """

    staleness: Ints
    datum_offset: Floats
    forecast_offset: Floats
    evidence: AlertEvidence
    holds: AlertHolds
    rows: Ints
    probability: Floats
    forecast: PeakForecast

    @property
    def times(self) -> Ints:
        """Score times [Unix time, s]."""
        return self.evidence.times

    @cached_property
    def alert(self) -> Ints:
        """`CLEAR`, `WATCH` or `WARNING` at each time; held while the data are stale."""
        return self.holds.alert

    @cached_property
    def is_fresh(self) -> Bools:
        """Whether each time has a forecast."""
        return np.asarray(self.staleness == FRESH)

    @property
    def states(self) -> Ints:
        """Index into `STATES` at each time. Without usable data it is never `CLEAR`."""
        return np.where((self.alert == CLEAR) & ~self.is_fresh, STALE, self.alert)

    def expand_to_all_times(self, values: Array) -> Floats:
        """Expand values at the fresh times to all times.

        Parameters
        ----------
        values : Array
            One value per fresh time.

        Returns
        -------
        Floats
            One value per time; NaN at stale times.
        """
        expanded = np.full(len(self.times), np.nan)
        expanded[self.is_fresh] = values
        return expanded

    def compute_level_probability(
        self, model: PortModel, conditions: PortConditions, level: float
    ) -> Floats:
        """Compute the probability of reaching a level, on the more severe reading of the datum.

        Parameters
        ----------
        model : PortModel
            Model that scored the period.
        conditions : PortConditions
            Records that it scored.
        level : float
            Level on the model's datum [m].

        Returns
        -------
        Floats
            Probability within the horizon at each time; NaN at stale times.
        """
        gauge_level = compute_gauge_level(level, self.forecast_offset[self.is_fresh])
        return self.expand_to_all_times(
            _predict_exceedance(model, conditions, self.rows, self.forecast, gauge_level)
        )

    def compute_high_water_probability(
        self, model: PortModel, high_waters: HighWaterForecast, selected: Ints, level: float
    ) -> Floats:
        """Compute each high water's probability of a level; never above that of its horizon.

        Parameters
        ----------
        model : PortModel
            Model that scored the period.
        high_waters : HighWaterForecast
            Forecast at `rows[selected]`.
        selected : Ints
            Indices into `rows`.
        level : float
            Level on the model's datum [m].

        Returns
        -------
        Floats
            Probability of each entry of `high_waters`, on the more severe reading of the datum.
        """
        indices = selected[high_waters.row_indices]
        gauge_levels = compute_gauge_level(level, self.forecast_offset[self.is_fresh])
        overall = self.forecast.compute_exceedance_probability(gauge_levels)[indices]
        single = high_waters.levels.compute_exceedance_probability(gauge_levels[indices])
        capped = np.where(_is_raised(model, overall), single, np.minimum(single, overall))
        return np.asarray(capped.round(PROBABILITY_DECIMALS))


def score_period(
    model: PortModel, conditions: PortConditions, first: int, alert_state: AlertState | None = None
) -> ScoredPeriod:
    """Score each slot from `first` onwards, using only readings up to that slot.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    first : int
        First time to score [Unix time, s].
    alert_state : AlertState | None, optional
        State after the preceding score; by default, no earlier alert.

    Returns
    -------
    ScoredPeriod
        Forecasts and alert levels.
    """
    scorer, slots = model.scorer, conditions.grid.list_slots_from(first)
    staleness = conditions.gauge.staleness[slots]
    is_fresh = staleness == FRESH
    offset, recent_offset = estimate_datum_offset(conditions, first)
    rows, forecast_offset = slots[is_fresh], offset.copy()
    forecast = model.forecaster.predict_peaks(conditions, rows)
    # The forecast takes a recent shift for a surge that decays, so it needs less correction.
    forecast_offset[is_fresh] -= recent_offset[is_fresh] * np.interp(
        forecast.lead, [0, HORIZON], [0, _SURGE_DECAY]
    )
    flood_levels = compute_gauge_level(model.effective_flood_level, forecast_offset)
    exceedance = _predict_exceedance(model, conditions, rows, forecast, flood_levels[is_fresh])
    builder = EvidenceBuilder(conditions, first, forecast, flood_levels)
    if scorer.logistic is None:
        probability, is_selected = exceedance, exceedance >= scorer.warning_threshold
        high_waters = builder.predict_high_water_threats(model.forecaster, is_selected)
        evidence = builder.build_evidence(probability, [high_waters])
    else:
        probability = model.predict_probability(scorer, conditions, rows, forecast)
        probability = probability.round(PROBABILITY_DECIMALS)
        evidence = builder.build_evidence(raise_to_flood_risk(scorer, probability, exceedance))
    holds = compute_alert_holds(evidence, scorer, alert_state)
    return ScoredPeriod(
        staleness, offset, forecast_offset, evidence, holds, rows, probability, forecast
    )


def _predict_exceedance(
    model: PortModel, conditions: PortConditions, rows: Ints, forecast: PeakForecast, levels: Floats
) -> Floats:
    """Return the probability of reaching each row's level [m] within the horizon.

    With several high waters, the peak's error is that of a mix of lead times, which can understate
    the probability of one of them. The largest of those is then the lower bound.
    """
    probability = forecast.compute_exceedance_probability(levels)
    if len(selected := np.flatnonzero(_is_raised(model, probability))):
        high_waters = predict_high_waters(model.forecaster, conditions, rows[selected])
        indices = selected[high_waters.row_indices]
        single = high_waters.levels.compute_exceedance_probability(levels[indices])
        np.maximum.at(probability, indices, single)
    return np.asarray(probability.round(PROBABILITY_DECIMALS))


def _is_raised(model: PortModel, probability: Floats) -> Bools:
    """Test whether each probability of the peak is raised to that of its likeliest high water."""
    return (probability >= _MIN_RAISED_PROBABILITY) & (model.horizon > HORIZON)
