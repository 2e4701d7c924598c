"""Antecedent rain for a record that starts when the gauges are already wet."""

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.flood_surrogate.records import TrainingRecords, pad_series
from crestline.flood_surrogate.routing.inference import StormTracker
from crestline.flood_surrogate.routing.network import FACTOR_COUNT

MATCHED_HOURS = 2
"""Number of first readings by which candidate training rows are ranked."""
_CANDIDATE_COUNT = 8
_TRANSIENT_HOURS = 4
"""Number of first readings that are masked, since they depend most on the antecedent rain."""


def prepend_antecedent_rain(
    tracker: StormTracker,
    records: TrainingRecords,
    readings: Floats,
    rain: Floats,
    is_donor: Bools | bool = True,
) -> tuple[Floats, Floats]:
    """Extend a record backwards with the rain of the training storm that best explains it.

    Parameters
    ----------
    tracker : StormTracker
        Routes the candidates.
    records : TrainingRecords
        Source of the antecedent rain.
    readings, rain : ndarray
        As in `StormTracker.track_storm`, but from the middle of a storm.
    is_donor : ndarray of bool, optional
        The training rows that may be candidates; all by default.

    Returns
    -------
    readings, rain : ndarray
        The arguments of `StormTracker.track_storm`; the added readings are NaN.
    """
    rows = np.flatnonzero(is_donor & (records.remaining_hours >= MATCHED_HOURS - 1))
    offsets = records.gauge_depths[rows[:, None] + range(MATCHED_HOURS)] - readings[:MATCHED_HOURS]
    rows = rows[np.nansum(offsets**2, axis=(1, 2)).argsort()]
    # The nearest row of each of the nearest storms.
    rows = rows[np.sort(np.unique(records.storm_indices[rows], return_index=True)[1])]
    candidates = [
        np.vstack([records.forcing[row + 1 - records.hours[row] : row + 1], rain])
        for row in rows[:_CANDIDATE_COUNT]
    ]
    hour_count, network = max(map(len, candidates)), tracker.network
    volumes = network.compute_volumes(
        network.initial_volumes,
        np.zeros((len(candidates), FACTOR_COUNT)),
        np.array([pad_series(each, hour_count, 0) for each in candidates]),
        tracker.gauge_nodes,
    )
    misfits = [
        np.nansum((tracker.gauge_depths.compute_depth(each[-len(readings) :]) - readings) ** 2)
        for each in volumes
    ]
    extended_rain = candidates[int(np.argmin(misfits))]
    return pad_series(readings[_TRANSIENT_HOURS:], len(extended_rain) + 1), extended_rain
