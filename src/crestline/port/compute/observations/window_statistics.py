"""Sums, means and maxima over sliding windows of grid slots."""

import numpy as np

from crestline.core.arrays import Floats, Ints


class RunningSums:
    """Cumulative sums for constant-time means over lag windows.

    Parameters
    ----------
    values : Floats
        Value of each slot; NaN is ignored.
    """

    def __init__(self, values: Floats) -> None:
        self._sums = np.append(0, np.nancumsum(values))
        self._counts = np.append(0.0, np.cumsum(np.isfinite(values)))

    def count_values(self, rows: Ints, edges: Ints) -> Floats:
        """Count the finite values in each lag window.

        Parameters
        ----------
        rows : Ints
            Indices of the grid slots to evaluate.
        edges : Ints
            Increasing lags that bound the windows [slots].

        Returns
        -------
        Floats
            Counts, shape (windows, rows).
        """
        return _sum_windows(self._counts, rows, edges)

    def compute_means(self, rows: Ints, edges: Ints) -> Floats:
        """Compute the mean of each lag window.

        Parameters
        ----------
        rows : Ints
            Indices of the grid slots to evaluate.
        edges : Ints
            Increasing lags that bound the windows [slots].

        Returns
        -------
        Floats
            Means, shape (windows, rows); NaN for an empty window.
        """
        with np.errstate(invalid="ignore"):
            return np.asarray(
                _sum_windows(self._sums, rows, edges) / self.count_values(rows, edges)
            )

    def sum_trailing(self, rows: Ints, length: int | Ints) -> tuple[Floats, Floats]:
        """Sum and count the finite values in the window that ends at each row.

        Parameters
        ----------
        rows : Ints
            Indices of the grid slots to evaluate.
        length : int | Ints
            Window length, common or for each row [slots].

        Returns
        -------
        sums, counts : Floats
            Sum and number of the values at each row.
        """
        stop, first = rows + 1, np.maximum(rows + 1 - length, 0)
        return self._sums[stop] - self._sums[first], self._counts[stop] - self._counts[first]


def _sum_windows(cumulative: Floats, rows: Ints, edges: Ints) -> Floats:
    """Sum each lag window by differencing the cumulative sum."""
    ends = cumulative.take(rows + 1 - edges[:, None], mode="clip")
    return np.asarray(ends[:-1] - ends[1:])


def compute_rolling_max(values: Floats, width: int, reduction: np.ufunc = np.fmax) -> Floats:
    """Compute the maximum of each `width` consecutive values, in log2(width) passes.

    Parameters
    ----------
    values : Floats
        Input values.
    width : int
        Window length [samples].
    reduction : np.ufunc, optional
        `np.fmax` to ignore NaN, or `np.maximum` to propagate it.

    Returns
    -------
    Floats
        Maximum of each complete window, indexed by its start.
    """
    span = 1
    while span < width:
        shift = min(span, width - span)
        values, span = reduction(values[:-shift], values[shift:]), span + shift
    return values
