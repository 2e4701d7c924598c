"""A period scored by the model and its baselines, with the observed outcome."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.port.compute.alerts.episodes import AlertVerifier, count_in_ranges, find_runs
from crestline.port.compute.alerts.state_machine import CLEAR, WARNING
from crestline.port.compute.forecast.forecaster import PeakForecast
from crestline.port.compute.forecast.high_waters import HIGH_WATER_WINDOW, find_high_waters
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import FRESH
from crestline.port.compute.observations.labels import IncidentLabels
from crestline.port.compute.observations.quality_warnings import find_quality_warnings
from crestline.port.compute.observations.records import HORIZON
from crestline.port.compute.port_model import PortModel


@dataclass(frozen=True)
class MethodAlerts:
    """Output of one alert method.

    Attributes
    ----------
    probability : Floats
        Probability of an incident within the horizon, at each scored slot.
    alert : Ints
        `CLEAR`, `WATCH` or `WARNING` at each slot of the period, scored or stale.
    """

    probability: Floats
    alert: Ints


@dataclass(frozen=True)
class Hindcast:
    """Scores of every alert method over a period, with its labels.

    Attributes
    ----------
    model : PortModel
        Fitted port model.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    first : int
        Start of the period [Unix time, s].
    rows : Ints
        Indices of the scored slots.
    forecast : PeakForecast
        Peak forecast at `rows`.
    labels : IncidentLabels
        Observed labels of all slots.
    alerts_by_method : Mapping[str, MethodAlerts]
        Output of each method at `rows`.
    datum_offset : Floats
        Suspected reading minus true level at each slot of the period [m]; 0 in training.
    is_held_out : bool
        Whether the scores are out of sample.
    levels : Mapping[str, float]
        Named levels [m], in ascending order.
    """

    model: PortModel
    conditions: PortConditions
    first: int
    rows: Ints
    forecast: PeakForecast
    labels: IncidentLabels
    alerts_by_method: Mapping[str, MethodAlerts]
    datum_offset: Floats
    is_held_out: bool = True
    levels: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def times(self) -> Ints:
        """Times of the scored slots [Unix time, s]."""
        return self.conditions.grid.compute_times()[self.rows]

    @cached_property
    def last(self) -> int:
        """End of the period [Unix time, s]."""
        return int(self.conditions.grid.compute_times()[-1])

    @cached_property
    def incidents(self) -> Ints:
        """Start times of the incidents in the period [Unix time, s]."""
        starts = self.labels.starts
        return np.asarray(starts[(starts > self.first) & (starts <= self.last)])

    @property
    def stale_fraction(self) -> float:
        """Fraction of the period's slots without a score."""
        return 1 - len(self.rows) / max(len(self.slots), 1)

    @cached_property
    def quality_warnings(self) -> list[str]:
        """Record-level quality warnings for the port's gauge."""
        return find_quality_warnings(
            self.conditions.gauge, self.first, self.model.effective_flood_level
        )

    @cached_property
    def slots(self) -> Ints:
        """Indices of the period's slots, scored or stale."""
        return self.conditions.grid.list_slots_from(self.first)

    @cached_property
    def verifier(self) -> AlertVerifier:
        """Classifier of the period's alerts as true or false."""
        flood_level = self.model.effective_flood_level
        return AlertVerifier(self.conditions.gauge, self.labels, self.first, flood_level)

    @cached_property
    def high_water_outcomes(self) -> tuple[Ints, Bools]:
        """Index into `slots` of each scored tidal high water, and whether it flooded.

        Both are empty unless the model's target is a level.
        """
        gauge, width = self.conditions.gauge, self.conditions.grid.count_slots(HIGH_WATER_WINDOW)
        slots = np.intersect1d(find_high_waters(gauge), self.rows, assume_unique=True)
        if self.model.target != "level":
            slots = slots[:0]
        is_flooding = gauge.max_level >= self.model.effective_flood_level
        flood_counts = count_in_ranges(is_flooding, slots - width, slots + width + 1)
        return slots - self.slots[0], flood_counts > 0

    @property
    def row_offsets(self) -> Floats:
        """`datum_offset` at the scored slots [m]."""
        return np.asarray(self.datum_offset[self.rows - self.slots[0]])

    @property
    def alert(self) -> Ints:
        """Alert level of the model's method at each slot of the period."""
        return self.alerts_by_method[self.model.method].alert

    def compute_leads(self, is_in_force: Bools, incidents: Ints | None = None) -> Floats:
        """Compute how long an alert had been in force without interruption at each incident.

        Parameters
        ----------
        is_in_force : Bools
            Whether the alert is in force at each slot of the period.
        incidents : Ints | None, optional
            Times after the period's first slot [Unix time, s]; by default, `self.incidents`.

        Returns
        -------
        Floats
            Lead time [s], at most the horizon; NaN if it was not in force in the preceding slot.
        """
        grid = self.conditions.grid
        incidents = self.incidents if incidents is None else incidents
        before = grid.find_slots(incidents) - 1 - self.slots[0]
        starts = np.append(0, find_runs(is_in_force)[0])
        start_slots = self.slots[starts[np.searchsorted(starts, before, "right") - 1]]
        leads = np.minimum(incidents - grid.start - grid.step * start_slots, grid.horizon)
        return np.where(is_in_force[before] & (before >= 0), leads, np.nan)

    def count_early_all_clears(self, alert: Ints) -> int:
        """Count the incidents before which the state returned from a warning to clear.

        Parameters
        ----------
        alert : Ints
            Alert level at each slot of the period.

        Returns
        -------
        int
            Incidents with a warning and then a clear score in the preceding 12 hours.
        """
        grid = self.conditions.grid
        times = grid.compute_times()[self.slots]
        leads = compute_lead_times(times[alert == WARNING], self.incidents)
        warned_at = self.incidents - np.nan_to_num(leads).astype(np.int64)
        is_clear = (alert == CLEAR) & (self.conditions.gauge.staleness[self.slots] == FRESH)
        starts, stops = np.searchsorted(times, [warned_at, self.incidents])
        return int((count_in_ranges(is_clear, starts, stops) > 0).sum())

    @cached_property
    def was_scored(self) -> Bools:
        """Whether each incident had any score within the horizon before it."""
        return np.isfinite(compute_lead_times(self.times, self.incidents, self.model.horizon))


def compute_lead_times(
    alerts: Ints, incidents: Ints, max_lead: int = HORIZON, min_lead: int = 0
) -> Floats:
    """Compute the time from the first alert in a window before each incident to the incident.

    Parameters
    ----------
    alerts : Ints
        Sorted alert times [Unix time, s].
    incidents : Ints
        Incident times [Unix time, s].
    max_lead, min_lead : int, optional
        Inclusive and exclusive bound of the window [s].

    Returns
    -------
    Floats
        Lead time [s]; NaN if the window has no alert.
    """
    first = np.append(alerts, 2**62)[np.searchsorted(alerts, incidents - max_lead)]
    return np.where(incidents - first > min_lead, incidents - first, np.nan)
