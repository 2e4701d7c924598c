"""Feature windows around incident clusters, and folds that never split a cluster."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Bools, Floats, Ints
from crestline.core.errors import InputError
from crestline.core.timestamps import DAY, HOUR
from crestline.port.compute.evaluation.sparse.window_features import (
    WINDOW_LENGTH,
    compute_window_features,
    list_predictor_families,
)
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import FRESH
from crestline.port.compute.observations.labels import IncidentLabels
from crestline.port.compute.observations.records import HORIZON

CLUSTER_GAP, BEFORE, AFTER = 3 * DAY, 2 * DAY, 12 * HOUR
MAX_FOLDS = 8


@dataclass(frozen=True)
class WindowSet:
    """Feature windows of one site in time order, one row per time and station.

    Attributes
    ----------
    site : str
        Port name.
    station_count : int
        Number of pooled stations, including the port's gauge.
    step : int
        Time step between scores [s].
    families : dict[str, str]
        Family of each predictor, by name in column order.
    X : Floats
        Predictor matrix, shape (samples, predictors).
    positive : Bools
        Whether an incident follows each row within 12 hours.
    times : Ints
        Time of each row [Unix time, s].
    cluster : Ints
        Cluster index of each row.
    incidents : Ints
        Incident times [Unix time, s].
    cluster_of_incident : Ints
        Cluster index of each incident.
    """

    site: str
    station_count: int
    step: int
    families: dict[str, str]
    X: Floats
    positive: Bools
    times: Ints
    cluster: Ints
    incidents: Ints
    cluster_of_incident: Ints

    @property
    def names(self) -> list[str]:
        """Predictor names in column order."""
        return list(self.families)

    @property
    def cluster_count(self) -> int:
        """Number of incident clusters."""
        return int(self.cluster.max()) + 1

    def find_family_columns(self, *kinds: str) -> Ints:
        """Find the predictors of the given families.

        Parameters
        ----------
        *kinds : str
            Family names.

        Returns
        -------
        Ints
            Column indices.
        """
        return np.flatnonzero([family in kinds for family in self.families.values()])

    def find_named_columns(self, names: Sequence[str]) -> Ints:
        """Find predictors by name.

        Parameters
        ----------
        names : Sequence[str]
            Predictor names.

        Returns
        -------
        Ints
            Column indices, in the order of `names`.
        """
        return np.array([self.names.index(name) for name in names])


@dataclass(frozen=True)
class ClusterFold:
    """One split of a `WindowSet`.

    Attributes
    ----------
    train, validation, test : Ints
        Row indices of each subset.
    incidents : Ints
        Incident times of the test clusters [Unix time, s].
    """

    train: Ints
    validation: Ints
    test: Ints
    incidents: Ints


def build_incident_windows(conditions: PortConditions, labels: IncidentLabels) -> WindowSet:
    """Build the windows from 48 hours before each incident cluster to 12 hours after it.

    Incidents up to 3 days apart form a cluster. One without data in the preceding 12 hours is
    excluded.

    Parameters
    ----------
    conditions : PortConditions
        Gauge and weather records on the time grid.
    labels : IncidentLabels
        Observed labels of all slots.

    Returns
    -------
    WindowSet
        Windows with all predictors.

    Raises
    ------
    InputError
        If there are fewer than 3 clusters.
    """
    grid, gauge, pooled = conditions.grid, conditions.gauge, list(conditions.pooled)
    times = grid.compute_times()
    usable = (gauge.staleness == FRESH) & labels.is_known
    usable_count = np.append(0, np.cumsum(usable))
    bounds = np.searchsorted(times, [labels.starts - HORIZON, labels.starts])
    incidents = labels.starts[usable_count[bounds[1]] > usable_count[bounds[0]]]
    is_first = np.diff(incidents, prepend=-(2**62)) > CLUSTER_GAP
    if is_first.sum() < 3:
        raise InputError(
            f"{gauge.station.name} has {is_first.sum()} incident clusters in the training period;"
            " the sparse protocol requires at least 3, for training, validation and testing.",
            hint="Add more years, or fit without --recipe.",
        )
    starts, ends = incidents[is_first] - BEFORE, incidents[np.roll(is_first, -1)] + AFTER
    cluster = np.searchsorted(starts, times, "right") - 1
    rows = np.flatnonzero(usable & (cluster >= 0) & (times <= ends[cluster]))
    families = list_predictor_families(1 + len(pooled))
    features = compute_window_features(conditions, pooled, rows, list(families))
    order = np.argsort(features.indices, kind="stable")
    rows = rows[features.indices[order]]
    return WindowSet(
        gauge.station.name,
        1 + len(pooled),
        grid.step,
        families,
        features.X[order],
        labels.positive[rows],
        times[rows],
        cluster[rows],
        incidents,
        np.cumsum(is_first) - 1,
    )


def build_cluster_folds(windows: WindowSet) -> list[ClusterFold]:
    """Build folds that test each cluster in turn and validate on the next.

    More than `MAX_FOLDS` clusters are combined into five consecutive groups.

    Parameters
    ----------
    windows : WindowSet
        Feature windows around the incident clusters.

    Returns
    -------
    list[ClusterFold]
        Folds in time order of their test clusters.
    """
    count = windows.cluster_count if windows.cluster_count <= MAX_FOLDS else 5
    groups = np.array_split(np.arange(windows.cluster_count), count)
    return [_build_fold(windows, groups[n], groups[(n + 1) % count]) for n in range(count)]


def build_forward_fold(windows: WindowSet) -> ClusterFold:
    """Build a fold that tests the last quarter of the clusters and validates on the one before.

    Parameters
    ----------
    windows : WindowSet
        Feature windows around the incident clusters.

    Returns
    -------
    ClusterFold
        Fold that trains on earlier clusters only.
    """
    clusters, size = np.arange(windows.cluster_count), max(windows.cluster_count // 4, 1)
    return _build_fold(windows, clusters[-size:], clusters[-2 * size : -size])


def _build_fold(windows: WindowSet, test_clusters: Ints, validation_clusters: Ints) -> ClusterFold:
    """Build a fold from cluster indices, purging rows that overlap a held-out subset."""
    test, validation = (
        np.isin(windows.cluster, clusters) for clusters in (test_clusters, validation_clusters)
    )
    train = ~test & ~validation
    # A row spans its window and its horizon, which must not overlap those of a held-out row.
    embargo = WINDOW_LENGTH * windows.step + HORIZON
    validation &= ~_is_near(windows.times, windows.times[test], embargo)
    train &= ~_is_near(windows.times, windows.times[test | validation], embargo)
    incidents = windows.incidents[np.isin(windows.cluster_of_incident, test_clusters)]
    return ClusterFold(
        np.flatnonzero(train), np.flatnonzero(validation), np.flatnonzero(test), incidents
    )


def _is_near(times: Ints, others: Ints, tolerance: int) -> Bools:
    """Test whether each time is within `tolerance` [s] of any of the sorted `others`."""
    return np.searchsorted(others, times + tolerance, "right") > np.searchsorted(
        others, times - tolerance
    )
