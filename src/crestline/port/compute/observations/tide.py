"""Harmonic tide model. UTide supplies the constituents, arguments and nodal corrections.

These vary slowly, so they are evaluated at noon of each day and the phase is advanced from there.
That is much faster than evaluating them per reading, and makes the tide at a time independent of
the other times requested.
"""

import sys
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from typing import Any, Literal

import numpy as np

from crestline.core.arrays import Array, Floats, Ints, check_consistency, check_shapes, split_range
from crestline.core.stored_keys import stored_as
from crestline.core.timestamps import DAY, HOUR, MINUTE, YEAR
from crestline.port.compute.observations.compound_tides import (
    MIN_COMPOUND_DAYS,
    compute_phasors,
    list_compound_constituents,
)
from crestline.port.compute.observations.records import TimeSeries

MIN_TIDE_DAYS = 28
_CACHED_DAYS = 100  # at least the monitor's history
_MAX_FREQUENCY = 0.45  # cycles/h; below the Nyquist frequency of hourly readings
_UTIDE_DAY_OF_1970 = 719163
# Constituents unresolved in a short record: their reference and equilibrium amplitude ratio.
_INFERRED = {
    "P1": ("K1", 0.331), "Q1": ("O1", 0.191), "K2": ("S2", 0.272), "T2": ("S2", 0.058),
    "N2": ("M2", 0.191), "NU2": ("N2", 0.190), "2N2": ("N2", 0.132),
}  # fmt: skip


@dataclass(frozen=True)
class TideModel:
    """Tide of one gauge.

    Attributes
    ----------
    kind : Literal["harmonic", "user"s", "none"]
        "harmonic" if fitted, "user's" for supplied predictions, "none" for a constant level.
    mean : float
        Mean level of the last training year, or the offset added to supplied predictions [m].
    latitude : float
        Latitude for the nodal corrections [degrees north].
    constituents : tuple[str, ...]
        Constituent names, as in UTide or `list_compound_constituents`.
    terms : Floats
        Real and imaginary part of each constituent's complex amplitude [m].
    """

    kind: Literal["harmonic", "user's", "none"] = field(metadata=stored_as("kind"))
    mean: float = field(metadata=stored_as("mean"))
    latitude: float = field(metadata=stored_as("latitude"))
    constituents: tuple[str, ...] = field(metadata=stored_as("constituents"))
    terms: Floats = field(metadata=stored_as("terms"))

    def validate_fields(self) -> None:
        """Raise ValueError if a loaded tide has inconsistent shapes or unknown constituents."""
        shape = check_shapes((self.terms, "float64 constituents parts"))
        check_consistency(shape == {"constituents": len(self.constituents), "parts": 2}, "tide")
        if self.constituents:
            check_consistency(set(self.constituents) <= set(_load_constituents()), "constituents")

    def predict_levels(self, times: Ints, predictions: TimeSeries | None = None) -> Floats:
        """Predict the tide.

        Parameters
        ----------
        times : Ints
            Times [Unix time, s]; a harmonic tide rounds them to the minute.
        predictions : TimeSeries | None, optional
            User-supplied tide [m], used if `kind` is "user's".

        Returns
        -------
        Floats
            Tide [m]; NaN where supplied predictions are missing.
        """
        if self.kind == "user's":
            return self.mean + _interpolate_predictions(predictions, times)
        if self.kind == "none" or not len(times):
            return np.full(len(times), self.mean)
        days, day_indices, phase_factors, minute_indices = _split_times(self.constituents, times)
        # The real part of the complex product, at half its cost.
        amplitudes = self._compute_noon_amplitudes(days)
        levels = amplitudes.view(float) @ phase_factors.conj().view(float).T
        return np.asarray(self.mean + levels[day_indices, minute_indices])

    @cached_property
    def _noon_cache(self) -> dict[int, Array]:
        return {}

    def _compute_noon_amplitudes(self, days: Ints) -> Array:
        """Compute complex amplitudes at noon, cached since readings and grid share their days."""
        amplitudes, cached = self.terms @ [1, 1j], self._noon_cache
        if len(cached) > 2 * max(len(days), _CACHED_DAYS):
            cached.clear()
        if missing := [day for day in days.tolist() if day not in cached]:
            phasors = _compute_noon_phasors(self.constituents, self.latitude, np.array(missing))
            cached.update(zip(missing, phasors * amplitudes, strict=True))
        return np.array([cached[day] for day in days.tolist()])


def build_nonharmonic_tide(kind: Literal["user's", "none"], mean: float) -> TideModel:
    """Build a tide model without constituents.

    Parameters
    ----------
    kind : Literal["user"s", "none"]
        "user's" for supplied predictions, or "none" for a constant level.
    mean : float
        Offset added to the predictions, or the constant level [m].

    Returns
    -------
    TideModel
        Tide model.
    """
    return TideModel(kind, mean, 0.0, (), np.zeros((0, 2)))


def count_days(times: Ints) -> int:
    """Count the UTC days that contain at least one time.

    Parameters
    ----------
    times : Ints
        Times [Unix time, s].

    Returns
    -------
    int
        Number of days.
    """
    return len(np.unique(times // DAY))


@cache
def _import_utide_harmonics() -> Any:
    """Import `utide.harmonics` without `utide/__init__.py`, whose imports of SciPy take 0.5 s.

    UTide's documented calls need that import, and evaluate the nodal corrections for each reading.
    The package must have its own name meanwhile, because its constants are pickled with that name.
    """
    if "utide" in sys.modules or not (spec := find_spec("utide")):
        return import_module("utide.harmonics")
    sys.modules["utide"] = module_from_spec(spec)
    try:
        return import_module("utide.harmonics")
    finally:  # a later `import utide` must get the whole package
        for name in [name for name in sys.modules if name.partition(".")[0] == "utide"]:
            del sys.modules[name]


@cache
def _load_constituents() -> dict[str, Any]:
    """Load each constituent's UTide index, frequency and required resolution [cycles/h]."""
    constants = _import_utide_harmonics().ut_constants.const
    rows = zip(constants.name, constants.freq, constants.df, strict=True)
    table = {str(name): (n, *values) for n, (name, *values) in enumerate(rows) if n}
    return table | {
        name: (None, sum(n * table[parent][1] for parent, n in multiples.items()), 0.0)
        for name, multiples in list_compound_constituents().items()
    }


def _split_times(names: tuple[str, ...], times: Ints) -> tuple[Array, ...]:
    """Return the unique days, day indices, phase factors per unique minute and minute indices."""
    days, minutes = np.divmod((times + MINUTE // 2) // MINUTE, DAY // MINUTE)
    minutes, minute_indices = np.unique(minutes, return_inverse=True)
    phase_factors = _compute_phase_factors(names, minutes.tobytes())
    return *np.unique(days, return_inverse=True), phase_factors, minute_indices


@lru_cache(maxsize=16)
def _compute_phase_factors(names: tuple[str, ...], minutes: bytes) -> Array:
    """Compute each constituent's phase advance from noon to `minutes` (int64, as bytes)."""
    hours = np.frombuffer(minutes, np.int64) / 60 - 12
    frequencies = [_load_constituents()[name][1] for name in names]
    return np.asarray(np.exp(2j * np.pi * np.outer(hours, frequencies)))


def _compute_noon_phasors(names: tuple[str, ...], latitude: float, days: Ints) -> Array:
    """Compute each constituent's phasor, with its nodal correction, at noon of each day."""
    return compute_phasors(names, lambda listed: _compute_utide_phasors(listed, latitude, days))


def _compute_utide_phasors(names: tuple[str, ...], latitude: float, days: Ints) -> Array:
    """Compute the noon phasors of constituents that UTide lists, shape (days, names)."""
    indices, frequencies, _ = map(
        np.array, zip(*(_load_constituents()[name] for name in names), strict=True)
    )
    noons = days + _UTIDE_DAY_OF_1970 + 0.5
    # UTide divides by the sine of the latitude and clamps it to 5° from the equator, except at 0.
    return np.asarray(
        _import_utide_harmonics().ut_E(
            noons, noons[0], frequencies, indices, latitude or 5.0, [False] * 4, []
        )
    )


def _select_resolved_constituents(day_count: int) -> list[str]:
    """Select constituents by the Rayleigh criterion, on days with readings and not the span."""
    resolution = 0.95 / (24 * max(day_count, MIN_TIDE_DAYS))
    min_frequency = 0 if day_count >= 350 else 0.01  # in a short record, long periods are weather
    table = {
        name: row
        for name, row in _load_constituents().items()
        if min_frequency < row[1] < _MAX_FREQUENCY
        and (day_count >= MIN_COMPOUND_DAYS or name not in list_compound_constituents())
    }
    names = [name for name, (_, _, required) in table.items() if required >= resolution]
    for name, (_, frequency, _) in table.items() if day_count > 700 else ():
        if all(abs(frequency - table[other][1]) >= resolution for other in names):
            names.append(name)
    return names


def fit_tides(
    readings: TimeSeries, latitude: float, folds: Ints | None = None
) -> tuple[TideModel, list[TideModel]]:
    """Fit a harmonic tide by least squares, to all readings and with each fold held out.

    Parameters
    ----------
    readings : TimeSeries
        Good levels [m].
    latitude : float
        Latitude of the gauge [degrees north], in [-90, 90].
    folds : Ints | None, optional
        Fold index of each reading; a single fold by default.

    Returns
    -------
    tide : TideModel
        Fit to all readings.
    fold_tides : list[TideModel]
        For each fold, the fit to the other folds; empty for a single fold.
    """
    folds = np.zeros(len(readings), np.int64) if folds is None else folds
    spacing = HOUR if count_days(readings.times) > 365 else HOUR // 2
    sample = np.flatnonzero(np.diff(readings.times // spacing, prepend=-(2**62)))
    times, levels, folds = readings.times[sample], readings.values[sample], folds[sample]
    fitted = _select_resolved_constituents(count_days(times))
    names = (*fitted, *(name for name in _INFERRED if name not in fitted))
    days, day_indices, phase_factors, minute_indices = _split_times(names, times)
    noon = _compute_noon_phasors(names, latitude, days)
    gram_matrices = np.zeros((folds.max() + 1, 2 * len(names) + 2, 2 * len(names) + 2))
    for fold, gram in enumerate(gram_matrices):
        fold_rows = np.flatnonzero(folds == fold)
        for rows in (fold_rows[part] for part in split_range(len(fold_rows), 4096)):
            phasors = noon[day_indices[rows]] * phase_factors[minute_indices[rows]]
            harmonics = phasors.conj().view(float)
            columns = np.column_stack([harmonics, np.ones(len(rows)), levels[rows]])
            gram += columns.T @ columns

    def solve_tide(gram: Floats, day_count: int) -> TideModel:
        resolved = [name for name in _select_resolved_constituents(day_count) if name in names]
        ratios = [[_compute_inference_ratio(a, b, resolved) for b in resolved] for a in names]
        expansion = np.pad(np.kron(ratios, np.eye(2)), (0, 1))
        expansion[-1, -1] = 1
        # Ridge damping stops two constituents from cancelling each other across a gap.
        damping = np.diag(np.append(np.full(2 * len(resolved), 0.3), 1e-9))
        normal = expansion.T @ gram[:-1, :-1] @ expansion + damping
        terms = expansion @ np.linalg.solve(normal, expansion.T @ gram[:-1, -1])
        return TideModel("harmonic", float(terms[-1]), latitude, names, terms[:-1].reshape(-1, 2))

    tide = solve_tide(gram_matrices.sum(axis=0), count_days(times))
    fold_tides = [
        solve_tide(gram_matrices.sum(axis=0) - gram, count_days(times[folds != fold]))
        for fold, gram in enumerate(gram_matrices if len(gram_matrices) > 1 else ())
    ]
    recent = slice(-YEAR // spacing, None)
    mean = tide.mean + float(np.mean(levels[recent] - tide.predict_levels(times[recent])))
    return replace(tide, mean=mean), [replace(tide, mean=mean) for tide in fold_tides]


def _compute_inference_ratio(name: str, reference: str, resolved: list[str]) -> float:
    """Return the amplitude of constituent `name` per unit amplitude of the fitted `reference`."""
    if name in resolved or name not in _INFERRED:
        return float(name == reference)
    neighbour, ratio = _INFERRED[name]
    return ratio * _compute_inference_ratio(neighbour, reference, resolved)


def _interpolate_predictions(predictions: TimeSeries | None, times: Ints) -> Floats:
    """Interpolate supplied predictions by cubic spline; NaN beyond them or in gaps over 1 h."""
    from scipy.interpolate import CubicSpline

    if predictions is None or not len(times):
        return np.full(len(times), np.nan)
    nearby = predictions.select_period(int(times.min()) - DAY, int(times.max()) + DAY)
    if len(nearby) < 4:
        return np.full(len(times), np.nan)
    after = np.minimum(np.searchsorted(nearby.times, times), len(nearby) - 1)
    is_covered = (nearby.times[after] - nearby.times[after - 1] <= HOUR) | (
        nearby.times[after] == times
    )
    spline = CubicSpline(nearby.times, nearby.values, extrapolate=False)
    return np.where(is_covered, spline(times), np.nan)
