"""Observed outcomes: future peak levels, incidents, and the slots that precede an incident."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.core.timestamps import HOUR
from crestline.port.compute.observations.gridded_gauge import GriddedGauge
from crestline.port.compute.observations.records import HORIZON, OfficialWarnings
from crestline.port.compute.observations.time_grid import TimeGrid
from crestline.port.compute.observations.window_statistics import RunningSums, compute_rolling_max

_MAX_INCIDENT_GAP = 3 * HOUR


@dataclass(frozen=True)
class IncidentLabels:
    """Binary target of the alert models.

    Attributes
    ----------
    positive : Bools
        Whether an incident falls in the horizon after each slot.
    is_known : Bools
        Whether the record determines each slot's label.
    starts, ends : Ints
        First and last time of each incident [Unix time, s]; equal for an official warning.
    """

    positive: Bools
    is_known: Bools
    starts: Ints
    ends: Ints


def compute_future_peaks(gauge: GriddedGauge) -> tuple[Floats, Bools]:
    """Compute the highest reading in the horizon after each slot.

    Parameters
    ----------
    gauge : GriddedGauge
        Gauge on the time grid.

    Returns
    -------
    peaks : Floats
        Peak level [m].
    is_known : Bools
        Whether at least 11/12 of the horizon has readings.
    """
    grid, lead_count = gauge.grid, gauge.grid.lead_count
    future_levels = np.append(gauge.max_level[1:], np.full(lead_count, np.nan))
    counts = RunningSums(future_levels).count_values(
        np.arange(grid.size) + lead_count - 1, np.array([0, lead_count])
    )[0]
    # The sampling interval may exceed the slot length, for example if it changed after training.
    expected = lead_count * min(grid.step / gauge.checked.readings.interval, 1)
    return compute_rolling_max(future_levels, lead_count), counts >= 11 / 12 * expected


def build_level_labels(gauge: GriddedGauge, level: float) -> IncidentLabels:
    """Label exceedances of a level; those up to 3 hours apart form one incident.

    Parameters
    ----------
    gauge : GriddedGauge
        Gauge on the time grid.
    level : float
        Threshold on the gauge's datum [m].

    Returns
    -------
    IncidentLabels
        Labels of all slots.
    """
    peaks, is_known = compute_future_peaks(gauge)
    starts, ends = find_exceedances(gauge.grid.compute_times(), gauge.max_level >= level)
    positive = peaks >= level
    return IncidentLabels(positive, is_known | positive, starts, ends)


def find_exceedances(times: Ints, is_above: Bools) -> tuple[Ints, Ints]:
    """Merge the times above a level that are up to 3 hours apart.

    Parameters
    ----------
    times : Ints
        Sorted times [Unix time, s].
    is_above : Bools
        Whether the level is reached at each.

    Returns
    -------
    starts, ends : Ints
        First and last time of each exceedance [Unix time, s].
    """
    above = times[is_above]
    is_first = np.diff(above, prepend=-(2**62)) > _MAX_INCIDENT_GAP
    return above[is_first], above[np.roll(is_first, -1)]


def build_warning_labels(grid: TimeGrid, warnings: OfficialWarnings) -> IncidentLabels:
    """Label each official warning as an incident.

    Parameters
    ----------
    grid : TimeGrid
        Time grid.
    warnings : OfficialWarnings
        Issue times, and the period that the list covers.

    Returns
    -------
    IncidentLabels
        Labels of all slots.
    """
    times = grid.compute_times()
    is_known = (times >= warnings.start) & (times + grid.horizon <= warnings.end)
    issued = warnings.times[(warnings.times >= warnings.start) & (warnings.times <= warnings.end)]
    return IncidentLabels(is_before_incident(times, issued, grid.horizon), is_known, issued, issued)


def is_before_incident(times: Ints, incidents: Ints, horizon: int = HORIZON) -> Bools:
    """Test whether an incident follows each time within the horizon.

    Parameters
    ----------
    times : Ints
        Times to test [Unix time, s].
    incidents : Ints
        Sorted incident times [Unix time, s].
    horizon : int, optional
        Forecast horizon [s].

    Returns
    -------
    Bools
        Result for each time.
    """
    following = np.append(incidents, 2**62)[np.searchsorted(incidents, times, "right")]
    return np.asarray(following - times <= horizon)
