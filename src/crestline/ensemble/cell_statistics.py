"""Exact quantiles and exceedance probabilities of members' maps, in bounded memory.

The maps are concatenated in a temporary file, and read back a block of cells at a time.
"""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

BLOCK_VALUE_COUNT = 2_000_000
"""Values in memory at a time, over all members: 8 MB."""


@dataclass(frozen=True)
class CellStatistics:
    """One map for each quantile level, and one for each threshold."""

    quantiles: NDArray[np.float32]
    exceedance_probabilities: NDArray[np.float32]


def compute_quantile_ranks(member_count: int, levels: Sequence[float]) -> NDArray[np.int64]:
    """Compute the index of each quantile among the sorted values of equally likely members.

    Parameters
    ----------
    member_count : int
        At least 1.
    levels : Sequence[float]
        Non-exceedance probabilities, in (0, 1].

    Returns
    -------
    ndarray of int
        From 0, by the inverse of the empirical distribution function.
    """
    return np.quantile(np.arange(member_count), levels, method="inverted_cdf").astype(np.int64)


def compute_cell_statistics(
    maps: Iterable[NDArray[np.float32]],
    levels: Sequence[float],
    thresholds: Sequence[float],
    temporary_directory: Path,
) -> CellStatistics:
    """Reduce equally likely members' maps, cell by cell.

    Parameters
    ----------
    maps : iterable of ndarray
        One or more, of one shape. NaN ranks above every number, and exceeds no threshold.
    levels : Sequence[float]
        Non-exceedance probabilities, in (0, 1].
    thresholds : Sequence[float]
        In the unit of the maps.
    temporary_directory : Path
        Needs 4 bytes for each cell of each member.

    Returns
    -------
    CellStatistics
        Each quantile is a member's value: the inverse of the empirical distribution function.
    """
    with tempfile.TemporaryFile(dir=temporary_directory) as file:
        member_count = 0
        for values in maps:
            file.write(np.ascontiguousarray(values, np.float32).data)
            member_count += 1
        ranks = compute_quantile_ranks(member_count, levels)
        quantiles = np.empty((len(levels), values.size), np.float32)
        probabilities = np.empty((len(thresholds), values.size), np.float32)
        block_size = max(BLOCK_VALUE_COUNT // member_count, 1)
        for start in range(0, values.size, block_size):
            cells = slice(start, min(start + block_size, values.size))
            block = np.empty((member_count, cells.stop - start), np.float32)
            for index, row in enumerate(block):
                file.seek((index * values.size + start) * block.itemsize)
                row[:] = np.frombuffer(file.read(row.nbytes), np.float32)
            for index, threshold in enumerate(thresholds):
                probabilities[index, cells] = (block > np.float32(threshold)).mean(axis=0)
            block.sort(axis=0)
            quantiles[:, cells] = block[ranks]
    return CellStatistics(
        quantiles.reshape(len(levels), *values.shape),
        probabilities.reshape(len(thresholds), *values.shape),
    )
