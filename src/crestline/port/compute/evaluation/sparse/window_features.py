"""The protocol's 71 predictors: features of a station's last eight levels, and their context.

Predictor names are stored in model files and checked on loading, so they must not change.
"""

from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.timestamps import DAY, encode_phase
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import GriddedGauge

WINDOW_LENGTH = 8
LEVEL, SHAPE, WINDOW = "Physical level", "Physical shape", "Window point"
TIME, SITE = "Temporal context", "Site context"
IDENTITY = "Monitoring-location identity"
SANITY = ("Maximum absolute increment", "Local amplitude range", "Mean absolute increment")
_LINEAR_BASIS = np.arange(WINDOW_LENGTH) - (WINDOW_LENGTH - 1) / 2
_QUADRATIC_BASIS = _LINEAR_BASIS**2 - np.mean(_LINEAR_BASIS**2)


class _LevelWindows:
    """Levels [m] of shape (`WINDOW_LENGTH`, rows), oldest first, with gaps back-filled."""

    def __init__(
        self, gauge: GriddedGauge, rows: Ints, station: int, is_on_other_datum: bool
    ) -> None:
        self.levels = gauge.level.take(rows + np.arange(1 - WINDOW_LENGTH, 1)[:, None], mode="clip")
        for newer, older in zip(self.levels[::-1], self.levels[-2::-1], strict=False):
            np.copyto(older, newer, where=np.isnan(older))
        self.times = gauge.grid.start + gauge.grid.step * rows
        self.station = np.full(len(rows), station)
        self.category = np.full(len(rows), float(is_on_other_datum))

    @cached_property
    def steps(self) -> Floats:
        return np.diff(self.levels, axis=0)

    @cached_property
    def accelerations(self) -> Floats:
        return np.diff(self.steps, axis=0)

    @cached_property
    def centred(self) -> Floats:
        return np.asarray(self.levels - self.levels.mean(axis=0))

    @cached_property
    def standardised(self) -> Floats:
        return np.asarray(self.centred / np.maximum(self.levels.std(axis=0), 1e-3))


_Feature = Callable[[_LevelWindows], np.ndarray]
_LEVELS: dict[str, _Feature] = {
    "Latest level": lambda w: w.levels[-1],
    "Earliest level": lambda w: w.levels[0],
    "Mean level": lambda w: w.levels.mean(axis=0),
    "Median level": lambda w: np.median(w.levels, axis=0),
    "Lowest level": lambda w: w.levels.min(axis=0),
    "Highest level": lambda w: w.levels.max(axis=0),
    "Lower quartile": lambda w: np.quantile(w.levels, 0.25, axis=0),
    "Upper quartile": lambda w: np.quantile(w.levels, 0.75, axis=0),
    "Mean of the first half": lambda w: w.levels[:4].mean(axis=0),
    "Mean of the second half": lambda w: w.levels[4:].mean(axis=0),
    "Recency-weighted mean": lambda w: np.average(w.levels, 0, np.arange(1, WINDOW_LENGTH + 1)),
}
_SHAPES: dict[str, _Feature] = {
    SANITY[0]: lambda w: abs(w.steps).max(axis=0),
    SANITY[1]: lambda w: np.ptp(w.levels, axis=0),
    SANITY[2]: lambda w: abs(w.steps).mean(axis=0),
    "Standard deviation": lambda w: w.levels.std(axis=0),
    "Net change": lambda w: w.levels[-1] - w.levels[0],
    "Linear slope": lambda w: _LINEAR_BASIS @ w.levels / (_LINEAR_BASIS @ _LINEAR_BASIS),
    "Quadratic curvature": lambda w: (
        _QUADRATIC_BASIS @ w.levels / (_QUADRATIC_BASIS @ _QUADRATIC_BASIS)
    ),
    "Largest increment": lambda w: w.steps.max(axis=0),
    "Smallest increment": lambda w: w.steps.min(axis=0),
    "Absolute net change": lambda w: abs(w.levels[-1] - w.levels[0]),
    "Absolute latest increment": lambda w: abs(w.steps[-1]),
    "Spread of the increments": lambda w: w.steps.std(axis=0),
    "Directional reversal count": lambda w: (w.steps[1:] * w.steps[:-1] < -1e-12).sum(axis=0),
    "Share of rising increments": lambda w: (w.steps > 1e-9).mean(axis=0),
    "Total rise": lambda w: np.maximum(w.steps, 0).sum(axis=0),
    "Total fall": lambda w: np.maximum(-w.steps, 0).sum(axis=0),
    "Mean absolute acceleration": lambda w: abs(w.accelerations).mean(axis=0),
    "Maximum absolute acceleration": lambda w: abs(w.accelerations).max(axis=0),
    "Latest acceleration": lambda w: w.accelerations[-1],
    "Second half less first half": lambda w: np.sign(_LINEAR_BASIS) @ w.levels / 4,
    "Latest above lowest": lambda w: w.levels[-1] - w.levels.min(axis=0),
    "Latest below highest": lambda w: w.levels.max(axis=0) - w.levels[-1],
    "Place of the highest": lambda w: w.levels.round(6).argmax(axis=0),
    "Place of the lowest": lambda w: w.levels.round(6).argmin(axis=0),
    "Straightness": lambda w: abs(w.steps.sum(axis=0)) / (abs(w.steps).sum(axis=0) + 1e-3),
}


def _get_point(attribute: str, index: int, windows: _LevelWindows) -> Floats:
    """Return point `index` of the array `attribute` of each window."""
    return np.asarray(getattr(windows, attribute)[index])


def _is_station(number: int, windows: _LevelWindows) -> np.ndarray:
    """Test whether each window belongs to station `number`."""
    return np.asarray(windows.station == number)


def _build_feature_functions(station_count: int) -> dict[str, dict[str, _Feature]]:
    """Build the function of each predictor, by family and name."""
    series = {"levels": "Level", "centred": "Centred level", "standardised": "Standardised level"}
    points: dict[str, _Feature] = {
        f"{title} {index + 1}": partial(_get_point, name, index)
        for name, title in (series | {"steps": "Increment"}).items()
        for index in range(WINDOW_LENGTH - (name == "steps"))
    }
    time: dict[str, _Feature] = {
        "Time-of-day cosine": lambda w: encode_phase(w.times, DAY)[0],
        "Time-of-day sine": lambda w: encode_phase(w.times, DAY)[1],
    }
    site: dict[str, _Feature] = {
        (f"{IDENTITY} {number}" if number > 1 else IDENTITY): partial(_is_station, number)
        for number in range(1, max(station_count, 2))
    }
    site["Measurement category"] = lambda w: w.category
    return {LEVEL: _LEVELS, SHAPE: _SHAPES, WINDOW: points, TIME: time, SITE: site}


def list_predictor_families(station_count: int) -> dict[str, str]:
    """List the predictors in column order, with their families.

    Parameters
    ----------
    station_count : int
        Number of pooled stations; each beyond the second adds an identity predictor.

    Returns
    -------
    dict[str, str]
        Family by predictor name.
    """
    families = _build_feature_functions(station_count)
    return {name: family for family, functions in families.items() for name in functions}


@dataclass(frozen=True)
class WindowFeatures:
    """Predictors of each fresh station at each requested slot.

    Attributes
    ----------
    X : Floats
        Predictor matrix, shape (samples, predictors).
    indices : Ints
        Index of each sample's slot among the requested slots.
    """

    X: Floats
    indices: Ints

    def merge_by_maximum(self, scores: Floats, slot_count: int) -> Floats:
        """Reduce the scores of simultaneous samples to their maximum.

        Parameters
        ----------
        scores : Floats
            Score of each sample.
        slot_count : int
            Number of requested slots.

        Returns
        -------
        Floats
            Score of each slot; 0 if no station is fresh.
        """
        merged = np.zeros(slot_count)
        np.maximum.at(merged, self.indices, scores)
        return merged


def compute_window_features(
    conditions: PortConditions, pooled: Sequence[str], rows: Ints, names: Sequence[str]
) -> WindowFeatures:
    """Compute predictors for the port's gauge and each pooled station.

    Parameters
    ----------
    conditions : PortConditions
        Gauge and weather records on the time grid.
    pooled : Sequence[str]
        Names of the pooled stations, in the order used in training.
    rows : Ints
        Indices of the grid slots to evaluate.
    names : Sequence[str]
        Predictors to compute.

    Returns
    -------
    WindowFeatures
        One sample per fresh station and row.
    """
    functions_by_name = ChainMap(*_build_feature_functions(1 + len(pooled)).values())
    gauge, blocks, indices = conditions.gauge, [], []
    for number, station in enumerate([gauge, *map(conditions.pooled.get, pooled)]):
        if station is not None:
            indices.append(np.flatnonzero(station.staleness[rows] == 0))
            is_on_other_datum = station.station.datum != gauge.station.datum
            windows = _LevelWindows(station, rows[indices[-1]], number, is_on_other_datum)
            columns = np.array([functions_by_name[name](windows) for name in names], float)
            blocks.append(columns.reshape(len(names), len(indices[-1])).T)
    return WindowFeatures(np.concatenate(blocks), np.concatenate(indices))
