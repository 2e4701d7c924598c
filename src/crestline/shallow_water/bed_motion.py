"""Prescribed changes of the bed: a dam that vanishes, a breach that grows, a rigid slide.

The depth of a cell does not change when its bed does, so the volume of water is conserved.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.shallow_water.grid import Grid, ScalarOrRaster, Window, check_raster
from crestline.shallow_water.time_series import LinearSeries


@dataclass(frozen=True)
class BedPatch:
    """Values on a window, which may extend beyond the grid."""

    window: Window
    values: Array

    def add(self, other: BedPatch, factor: float = 1.0) -> None:
        """Add `factor` times the values of `other` in place, where the two windows overlap.

        Parameters
        ----------
        other : BedPatch
            The second operand.
        factor : float
            Multiplier of its values.
        """
        overlap = self.window.intersect(other.window)
        if min(overlap.shape) > 0:
            addend = factor * other.values[overlap.locate_in(other.window)]
            self.values[overlap.locate_in(self.window)] += addend


class BedMotion(Protocol):
    """A change of the bed that is known in advance."""

    def check_grid(self, grid: Grid) -> None:
        """Raise ValueError if the motion does not fit `grid`.

        Parameters
        ----------
        grid : Grid
            The terrain.
        """

    def get_time_range(self) -> tuple[float, float]:
        """Return the times [s] before and after which the bed is constant.

        Returns
        -------
        tuple[float, float]
            Start and end [s].
        """

    def compute_offset(self, grid: Grid, time: float) -> BedPatch:
        """Return the height [m] to add to `grid.bed` at `time` [s].

        Parameters
        ----------
        grid : Grid
            The terrain.
        time : float
            Time [s].

        Returns
        -------
        BedPatch
            Height [m].
        """

    def compute_rate(self, grid: Grid, time: float) -> BedPatch | None:
        """Return the vertical velocity [m/s] with which the bed pushes the water, if it does.

        Parameters
        ----------
        grid : Grid
            The terrain.
        time : float
            Time [s].

        Returns
        -------
        BedPatch | None
            Velocity [m/s].
        """


@dataclass(frozen=True)
class BedTransition:
    """Erosion or removal: a linear change of the bed, which exerts no non-hydrostatic pressure.

    Parameters
    ----------
    window : Window
        The cells that may change.
    final_bed : ndarray
        Their final elevation [m]. NaN leaves a cell unchanged.
    start_time, end_time : float or ndarray
        When the change starts and ends [s], for all cells or for each. Equal times make it
        instantaneous.
    """

    window: Window
    final_bed: Array
    start_time: ScalarOrRaster
    end_time: ScalarOrRaster

    def check_grid(self, grid: Grid) -> None:
        """Raise ValueError if the window is not on `grid`, or the arrays do not fit it.

        Parameters
        ----------
        grid : Grid
            The terrain.
        """
        if self.window.clip(grid.bed.shape) != self.window or min(self.window.shape) < 1:
            raise ValueError(f"window must lie on the {grid.bed.shape} grid, got {self.window}")
        check_raster("final_bed", self.final_bed, self.window.shape)
        check_raster("start_time", self.start_time, self.window.shape, -np.inf, np.inf)
        check_raster("end_time", self.end_time, self.window.shape, -np.inf, np.inf)
        duration = np.subtract(self.end_time, self.start_time)
        if not (np.isfinite(duration) & (duration >= 0)).all():
            raise ValueError("start_time and end_time must be finite, with end_time >= start_time")

    def get_time_range(self) -> tuple[float, float]:
        """Return the first start time and the last end time [s].

        Returns
        -------
        tuple[float, float]
            Start and end [s].
        """
        return float(np.min(self.start_time)), float(np.max(self.end_time))

    def compute_offset(self, grid: Grid, time: float) -> BedPatch:
        """Return the height [m] to add to `grid.bed` at `time` [s].

        Parameters
        ----------
        grid : Grid
            The terrain.
        time : float
            Time [s].

        Returns
        -------
        BedPatch
            Height [m].
        """
        duration = np.maximum(np.subtract(self.end_time, self.start_time, dtype=float), 1e-30)
        fraction = np.clip(np.subtract(time, self.start_time, dtype=float) / duration, 0, 1)
        change = np.subtract(self.final_bed, grid.bed[self.window.slices], dtype=float)
        return BedPatch(self.window, np.where(np.isnan(change), 0, fraction * change))

    def compute_rate(self, grid: Grid, time: float) -> None:
        """Return None: eroded material does not push the water.

        Parameters
        ----------
        grid : Grid
            The terrain.
        time : float
            Time [s].
        """


def _compute_cubic_weights(fraction: float) -> tuple[Floats, Floats]:
    """Return the four Catmull-Rom weights for a shift by `fraction`, and their derivatives."""
    coefficients = np.array([[0, -1, 2, -1], [2, 0, -5, 3], [0, 1, 4, -3], [0, 0, -1, 1]]) / 2
    return (
        coefficients @ [1, fraction, fraction**2, fraction**3],
        coefficients @ [0, 1, 2 * fraction, 3 * fraction**2],
    )


def _convolve_separable(values: Floats, weights_x: Floats, weights_y: Floats) -> Floats:
    """Convolve `values` with four weights along each axis; the result is 3 cells larger."""
    for weights in (weights_x, weights_y):
        transposed = np.zeros((values.shape[1] + 3, values.shape[0]))
        for offset, weight in enumerate(weights):
            transposed[offset : offset + values.shape[1]] += weight * values.T
        values = transposed
    return values


class RigidSlideMotion:
    """A body of fixed shape that moves over the terrain.

    The path and the shape are both interpolated with continuous derivatives, because the
    non-hydrostatic pressure responds to the bed's acceleration. The body's volume is constant.

    Parameters
    ----------
    thickness : ndarray
        Vertical thickness [m] on the solver's grid, lying on `Grid.bed`. NaN is 0.
    displacement_x, displacement_y : LinearSeries
        Horizontal displacement [m] from that position.
    """

    def __init__(
        self, thickness: Array, displacement_x: LinearSeries, displacement_y: LinearSeries
    ) -> None:
        from scipy.interpolate import PchipInterpolator

        check_raster("thickness", thickness, thickness.shape, lower=0)
        if not (thickness > 0).any():
            raise ValueError("thickness must be > 0 in at least one cell")
        self._shape = thickness.shape
        self._window = Window.from_mask(thickness > 0)
        self._thickness = np.nan_to_num(thickness[self._window.slices].astype(float))
        self._series = displacement_x, displacement_y
        self._paths = [
            PchipInterpolator(series.times, series.values) if len(series.times) > 1 else None
            for series in self._series
        ]
        self.max_speed = math.hypot(
            *(
                np.max(abs(np.diff(series.values) / np.diff(series.times)), initial=0)
                for series in self._series
            )
        )
        """An estimate of the highest horizontal speed on the path [m/s]."""

    def check_grid(self, grid: Grid) -> None:
        """Raise ValueError if the thickness is not on `grid`.

        Parameters
        ----------
        grid : Grid
            The terrain.
        """
        if self._shape != grid.bed.shape:
            raise ValueError(f"thickness must have shape {grid.bed.shape}, got {self._shape}")

    def get_time_range(self) -> tuple[float, float]:
        """Return the first and the last time of the path [s].

        Returns
        -------
        tuple[float, float]
            Start and end [s].
        """
        times = np.concatenate([series.times for series in self._series])
        return float(times.min()), float(times.max())

    def _interpolate_path(self, axis: int, time: float) -> tuple[float, float]:
        """Return the displacement [m] and the velocity [m/s] along `axis`."""
        series, path = self._series[axis], self._paths[axis]
        if path is None or not series.times[0] < time < series.times[-1]:
            return series.interpolate(time), 0.0
        return float(path(time)), float(path(time, 1))

    def compute_velocity(self, time: float) -> tuple[float, float]:
        """Return the body's eastward and northward velocity.

        Parameters
        ----------
        time : float
            Time [s].

        Returns
        -------
        tuple[float, float]
            [m/s]
        """
        return self._interpolate_path(0, time)[1], self._interpolate_path(1, time)[1]

    def _locate_body(self, grid: Grid, time: float) -> tuple[Window, list[Floats], list[Floats]]:
        """Return the body's window, and along x and y its weights and their rates [1/s]."""
        shifts, weights, weight_rates = [], [], []
        for axis, cell_size in enumerate((grid.cell_size_x, grid.cell_size_y)):
            displacement, velocity = self._interpolate_path(axis, time)
            shifts.append(math.floor(displacement / cell_size))
            values, derivatives = _compute_cubic_weights(displacement / cell_size - shifts[-1])
            weights.append(values)
            weight_rates.append(derivatives * velocity / cell_size)
        window = Window(
            self._window.row_start + shifts[1] - 1,
            self._window.row_stop + shifts[1] + 2,
            self._window.column_start + shifts[0] - 1,
            self._window.column_stop + shifts[0] + 2,
        )
        return window, weights, weight_rates

    def compute_offset(self, grid: Grid, time: float) -> BedPatch:
        """Return the thickness [m] at `time` [s].

        Parameters
        ----------
        grid : Grid
            The terrain.
        time : float
            Time [s].

        Returns
        -------
        BedPatch
            Height [m].
        """
        window, weights, _ = self._locate_body(grid, time)
        return BedPatch(window, _convolve_separable(self._thickness, *weights))

    def compute_rate(self, grid: Grid, time: float) -> BedPatch:
        """Return the rate of change of the thickness [m/s] at `time` [s].

        Parameters
        ----------
        grid : Grid
            The terrain.
        time : float
            Time [s].

        Returns
        -------
        BedPatch
            Velocity [m/s].
        """
        window, (weights_x, weights_y), (rates_x, rates_y) = self._locate_body(grid, time)
        rate = _convolve_separable(self._thickness, rates_x, weights_y)
        return BedPatch(window, rate + _convolve_separable(self._thickness, weights_x, rates_y))
