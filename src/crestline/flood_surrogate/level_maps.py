"""Depths from a series of water levels, by the connected bathtub or a coastal surrogate."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from crestline.core.arrays import Array, Bools, Floats, Ints, split_range
from crestline.core.errors import InputError
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.basis import SpatialBasis
from crestline.flood_surrogate.bathtub import ConnectedBathtub
from crestline.flood_surrogate.decoder import MapDecoder
from crestline.flood_surrogate.dynamics import LEVEL_SAMPLE_COUNT, CoastalDynamics
from crestline.flood_surrogate.intervals import IntervalModel
from crestline.flood_surrogate.model import FloodSurrogate
from crestline.flood_surrogate.site import FORCING_STEP

_MAX_BLOCK_SIZE = 4_000_000
"""Number of depths that are computed at once for a peak map."""


@dataclass(frozen=True, eq=False)
class LevelCorrection:
    """The parts of a coastal surrogate that correct the bathtub at some cells."""

    basis: SpatialBasis = field(metadata=stored_as("basis"))
    dynamics: CoastalDynamics = field(metadata=stored_as("dynamics"))
    intervals: IntervalModel = field(metadata=stored_as("intervals"))


@dataclass(frozen=True, eq=False)
class LevelMapper:
    """Maps water levels to depths at some cells. `pack_archive` can store it.

    Attributes
    ----------
    bathtub : ConnectedBathtub
        Of the cells, as one-dimensional arrays.
    correction : LevelCorrection or None
        None for the plain bathtub.
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {"arbitrary_types_allowed": True}

    bathtub: ConnectedBathtub = field(metadata=stored_as("bathtub"))
    correction: LevelCorrection | None = field(metadata=stored_as("correction"))

    @classmethod
    def from_bathtub(cls, bathtub: ConnectedBathtub, cells: Ints) -> LevelMapper:
        """Map with the plain bathtub.

        Parameters
        ----------
        bathtub : ConnectedBathtub
            Of the whole grid.
        cells : ndarray of int
            Flat indices, in any order.

        Returns
        -------
        LevelMapper
        """
        return cls(bathtub.select_cells(cells), None)

    @classmethod
    def from_model(cls, model: FloodSurrogate, cells: Ints) -> LevelMapper:
        """Map with the bathtub and a learned correction.

        Parameters
        ----------
        model : FloodSurrogate
            A coastal surrogate.
        cells : ndarray of int
            Flat indices, in any order.

        Returns
        -------
        LevelMapper
        """
        if model.site.bathtub is None or not isinstance(model.dynamics, CoastalDynamics):
            raise InputError(
                f"The flood surrogate is driven by {model.site.forcing_name}, not by a sea level.",
                hint="Train it on a case with a level boundary.",
            )
        correction = LevelCorrection(model.basis, model.dynamics, model.intervals)
        return cls(model.site.bathtub, correction).select_cells(cells)

    def select_cells(self, cells: Ints) -> LevelMapper:
        """Restrict the mapper further.

        Parameters
        ----------
        cells : ndarray of int
            Indices into its cells.

        Returns
        -------
        LevelMapper
        """
        if (correction := self.correction) is not None:
            basis, intervals = correction.basis, correction.intervals
            correction = LevelCorrection(
                basis.select_cells(cells), correction.dynamics, intervals.select_cells(cells)
            )
        return LevelMapper(self.bathtub.select_cells(cells), correction)

    def map_levels(self, times: ArrayLike, expected: ArrayLike, upper: ArrayLike) -> LevelMaps:
        """Prepare the depths for a series of levels.

        Parameters
        ----------
        times : array_like
            Increasing times [s]. The correction uses the past 3 h, and depressions retain water
            from any earlier peak; before the first time, the level is taken as constant.
        expected, upper : array_like
            The expected level and its upper bound [m], on the terrain's datum; finite.

        Returns
        -------
        LevelMaps
        """
        seconds, levels = np.asarray(times, float), np.array([expected, upper], float)
        if seconds.ndim != 1 or levels.shape != (2, seconds.size) or seconds.size == 0:
            raise ValueError("times, expected and upper must be non-empty series of one length")
        if not (np.isfinite(levels).all() and (np.diff(seconds) > 0).all()):
            raise ValueError("levels must be finite, and times must increase")
        levels[1] = levels.max(axis=0)
        if self.correction is None:
            return LevelMaps(self, levels, np.empty((*levels.shape, 0)), seconds == seconds)
        dynamics = self.correction.dynamics
        windows = [_interpolate_windows(seconds, series) for series in levels]
        states = np.array([dynamics.compute_response(each) for each in windows])
        is_in_domain = dynamics.is_in_domain(windows[0]) & dynamics.is_in_domain(windows[1])
        return LevelMaps(self, levels, states, is_in_domain)


@dataclass(frozen=True, eq=False)
class LevelMaps:
    """Depths for a series of levels, computed on request.

    Attributes
    ----------
    mapper : LevelMapper
    levels : ndarray
        The expected and the upper levels [m], indexed [series, time].
    states : ndarray
        Their coastal states, indexed [series, time, component].
    is_in_domain : ndarray of bool
        By time. Outside the training range, the correction fades to the bathtub.
    """

    mapper: LevelMapper
    levels: Floats
    states: Floats
    is_in_domain: Bools

    def compute_depth(
        self, indices: slice = slice(None), *, upper: bool = False, points: slice | None = None
    ) -> Array:
        """Compute depths.

        Parameters
        ----------
        indices : slice, optional
            Of the times.
        upper : bool, optional
            Use the upper level, and add the correction's error. The result is never below the
            expected depth, nor, outside the training range, below the bathtub's.
        points : slice, optional
            Of the mapper's cells; all by default.

        Returns
        -------
        ndarray of float32
            Depth [m], indexed [time, cell]; NaN at no-data cells.
        """
        mapper = self.mapper
        if points is not None:
            mapper = mapper.select_cells(np.arange(mapper.bathtub.bed.size)[points])
        bathtub, correction = mapper.bathtub, mapper.correction
        if correction is None:
            return bathtub.compute_depth(self.levels[int(upper), indices, None])
        decoder = MapDecoder(correction.basis, bathtub, np.abs(bathtub.bed) * np.float32(0))
        depth = decoder.compute_depth(self.states[0, indices])
        if not upper:
            return depth
        states, intervals = self.states[1, indices], correction.intervals
        factors = np.full(len(states), intervals.lead_factors[0, 1:].mean())
        bound = decoder.compute_signed_depth(states)
        bound += intervals.compute_error(
            decoder.compute_sizes(states), np.ones(len(states), int), factors
        )
        is_outside = ~self.is_in_domain[indices]
        plain_depth = bathtub.compute_depth(self.levels[1, indices, None][is_outside])
        bound[is_outside] = np.maximum(bound[is_outside], plain_depth)
        np.maximum(depth, bound, out=depth)
        return depth

    def compute_peak_depth(self, indices: slice = slice(None), *, upper: bool = False) -> Array:
        """Compute the greatest depth over time.

        Parameters
        ----------
        indices : slice, optional
            One or more consecutive times.
        upper : bool, optional
            As in `compute_depth`.

        Returns
        -------
        ndarray of float32
            Depth [m] of each cell.
        """
        bathtub = self.mapper.bathtub
        if self.mapper.correction is None:
            return bathtub.compute_depth(self.levels[int(upper), indices].max())
        times = range(self.levels.shape[1])[indices]
        peak = np.zeros(bathtub.bed.size, np.float32)
        for block in split_range(len(times), _MAX_BLOCK_SIZE // max(peak.size, 1)):
            depth = self.compute_depth(slice(times[block].start, times[block].stop), upper=upper)
            np.maximum(peak, depth.max(axis=0), out=peak)
        return peak


def _interpolate_windows(times: Floats, levels: Floats) -> Floats:
    """Return the level window [m] that ends at each of `times` [s]."""
    from scipy.interpolate import Akima1DInterpolator

    lags = np.arange(LEVEL_SAMPLE_COUNT - 1, -1, -1) * FORCING_STEP
    sample_times = np.maximum(times[:, None] - lags, times[0])
    if len(times) < 3:
        samples = np.interp(sample_times, times, levels)
    else:
        samples = Akima1DInterpolator(times, levels, method="makima")(sample_times)
    samples[:, -1] = levels
    return np.column_stack([samples, np.maximum.accumulate(levels)])
