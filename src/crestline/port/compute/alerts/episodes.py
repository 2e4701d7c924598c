"""Alert episodes, and their verification against the incidents."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.port.compute.alerts.state_machine import WARNING, WATCH
from crestline.port.compute.observations.gridded_gauge import FRESH, GriddedGauge
from crestline.port.compute.observations.labels import IncidentLabels

INCIDENT, NO_INCIDENT, UNKNOWN = range(3)
OUTCOMES = ("incident", "no incident", "unknown")


@dataclass(frozen=True)
class AlertEpisode:
    """One continuous period on watch or warning, with at most one warning.

    Attributes
    ----------
    start : int
        Time of its first score [Unix time, s].
    end : int
        Time of the first score after it [Unix time, s].
    warning_from, warning_end : int | None
        Time of its warning's first score, and of the first after that warning [Unix time, s].
    highest_probability : float
        Maximum probability during it.
    forecast_peak : float
        Maximum forecast peak during it [m].
    outcome : str
        One of `OUTCOMES`: that of the warning, if there is one.
    reasons : str
        Explanation of the forecast at `explained_at`.
    """

    start: int
    end: int
    warning_from: int | None
    warning_end: int | None
    highest_probability: float
    forecast_peak: float
    outcome: str = "unknown"
    reasons: str = ""

    @property
    def kind(self) -> str:
        """Highest level reached: "watch" or "warning"."""
        return "watch" if self.warning_from is None else "warning"

    @property
    def explained_at(self) -> int:
        """Time at which the highest level was first reached [Unix time, s]."""
        return self.start if self.warning_from is None else self.warning_from


def find_runs(flags: Bools) -> tuple[Ints, Ints]:
    """Find the runs of consecutive true values.

    Parameters
    ----------
    flags : Bools
        Boolean sequence.

    Returns
    -------
    starts : Ints
        First index of each run.
    stops : Ints
        Index after the last of each run.
    """
    changes = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return changes[::2], changes[1::2]


def count_in_ranges(flags: Bools, starts: Ints, stops: Ints) -> Ints:
    """Count the true values in each index range.

    Parameters
    ----------
    flags : Bools
        Boolean sequence.
    starts, stops : Ints
        Inclusive start and exclusive end of each range.

    Returns
    -------
    Ints
        Count per range.
    """
    indices = np.flatnonzero(flags)
    return np.asarray(np.searchsorted(indices, stops) - np.searchsorted(indices, starts))


def find_episodes(
    times: Ints, alert: Ints, probability: Floats, peak: Floats, step: int
) -> list[AlertEpisode]:
    """Group consecutive scores on watch or warning into episodes; a second warning starts another.

    Parameters
    ----------
    times : Ints
        Score times [Unix time, s].
    alert : Ints
        `CLEAR`, `WATCH` or `WARNING` at each time.
    probability : Floats
        Incident probability at each time; NaN if stale.
    peak : Floats
        Forecast peak at each time [m]; NaN if stale.
    step : int
        Time step between scores [s].

    Returns
    -------
    list[AlertEpisode]
        Episodes in time order, without outcomes or reasons.
    """
    episodes = []
    for start, stop in zip(*find_runs(alert >= WATCH), strict=True):
        splits = start + find_runs(alert[start:stop] == WARNING)[0][1:]
        for span in map(slice, [start, *splits], [*splits, stop], strict=True):
            warned = times[span][alert[span] == WARNING].tolist()
            episodes.append(
                AlertEpisode(
                    int(times[span][0]),
                    int(times[span][-1] + step),
                    warned[0] if warned else None,
                    warned[-1] + step if warned else None,
                    float(np.fmax.reduce(probability[span])),
                    float(np.fmax.reduce(peak[span])),
                )
            )
    return episodes


class AlertVerifier:
    """The one definition of a true and a false alert, for thresholds, reports and episodes.csv.

    Parameters
    ----------
    gauge : GriddedGauge
        Gauge on the time grid.
    labels : IncidentLabels
        Observed labels of all slots.
    first : int
        Start of the period [Unix time, s].
    flood_level : float
        Flood level [m]; infinite if there is none.

    Attributes
    ----------
    is_verified
        Whether each slot of the period has a forecast with a known outcome.
    """

    def __init__(
        self, gauge: GriddedGauge, labels: IncidentLabels, first: int, flood_level: float
    ) -> None:
        slots = gauge.grid.list_slots_from(first)
        self._is_fresh = gauge.staleness[slots] == FRESH
        self.is_verified: Bools = self._is_fresh & labels.is_known[slots]
        self._is_incident = np.isin(slots + 1, gauge.grid.find_slots(labels.starts))
        self._is_incident |= gauge.max_level[slots] >= flood_level

    def classify_alerts(self, starts: Ints, stops: Ints) -> Ints:
        """Determine whether an incident occurred while each alert was in force.

        Parameters
        ----------
        starts, stops : Ints
            Inclusive start and exclusive end of each alert, as indices into the period.

        Returns
        -------
        Ints
            `INCIDENT`; else `NO_INCIDENT` if the outcome of at least half of its forecasts is
            known, and `UNKNOWN` if not.
        """
        is_true, known_count, fresh_count = (
            count_in_ranges(flags, starts, stops)
            for flags in (self._is_incident, self.is_verified, self._is_fresh)
        )
        is_verifiable = 2 * known_count >= np.maximum(fresh_count, 1)
        return np.select([is_true > 0, is_verifiable], [INCIDENT, NO_INCIDENT], UNKNOWN)

    def classify_warnings(self, alert: Ints) -> tuple[Ints, Ints]:
        """Find and classify each continuous warning.

        Parameters
        ----------
        alert : Ints
            Alert level at each slot of the period.

        Returns
        -------
        starts : Ints
            Index of each warning's first slot.
        outcomes : Ints
            Result of `classify_alerts`.
        """
        starts, stops = find_runs(alert == WARNING)
        return starts, self.classify_alerts(starts, stops)
