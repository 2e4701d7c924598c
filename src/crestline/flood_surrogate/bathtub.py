"""The connected bathtub: a level water surface over every cell that the sea can reach."""

import heapq
from dataclasses import dataclass, field

import numpy as np

from crestline.core.arrays import Array, Bools, Ints
from crestline.core.errors import InputError
from crestline.core.stored_keys import stored_as
from crestline.numerics.jit import compile_kernel

UNREACHABLE_LEVEL = 1e6
"""Spill level of a cell that no-data cells separate from the sea [m]."""
_SHORE_HEIGHT = 0.3
"""Height above the peak level within which a learned correction can wet a cell freely [m]."""


@dataclass(frozen=True, eq=False)
class ConnectedBathtub:
    """Terrain with the lowest sea level at which each cell floods.

    Attributes
    ----------
    bed : ndarray of float32
        Bed elevation [m]; NaN is no-data, which acts as a wall.
    spill_level : ndarray of float32
        Lowest level [m] at which a path through cell faces joins the cell to the sea; NaN at
        no-data cells.
    lake_depth : ndarray of float32 or None
        Depth [m] of water that stands apart from the sea before a storm, if known.
    """

    bed: np.ndarray = field(metadata=stored_as("bed_m"))
    spill_level: np.ndarray = field(metadata=stored_as("spill_level_m"))
    lake_depth: np.ndarray | None = field(default=None, metadata=stored_as("lake_depth_m"))

    @classmethod
    def from_terrain(cls, bed: Array, sea_mask: Bools) -> ConnectedBathtub:
        """Compute the spill levels by priority flood.

        Parameters
        ----------
        bed : ndarray
            Raster of bed elevation [m].
        sea_mask : ndarray of bool
            Raster that is true at one or more cells of the sea.

        Returns
        -------
        ConnectedBathtub
        """
        bed = np.ascontiguousarray(bed, np.float32)
        if bed.ndim != 2 or sea_mask.shape != bed.shape:
            raise ValueError(f"sea_mask has shape {sea_mask.shape}, but bed has {bed.shape}")
        seeds = np.flatnonzero(sea_mask & ~np.isnan(bed))
        if seeds.size == 0:
            raise InputError("No cell of the sea has a bed elevation.")
        spill_level = _compute_spill_levels(bed.ravel(), bed.shape[1], seeds)
        return cls(bed, spill_level.reshape(bed.shape))

    def select_cells(self, cells: Ints | slice) -> ConnectedBathtub:
        """Select cells, as one-dimensional arrays.

        Parameters
        ----------
        cells : ndarray of int or slice
            Flat indices.

        Returns
        -------
        ConnectedBathtub
        """
        lake_depth = None if self.lake_depth is None else self.lake_depth.ravel()[cells]
        return ConnectedBathtub(
            self.bed.ravel()[cells], self.spill_level.ravel()[cells], lake_depth
        )

    def compute_depth(self, level: float | Array) -> Array:
        """Compute the depth under a level water surface.

        Parameters
        ----------
        level : float or ndarray
            Sea level [m], on the datum of `bed`. An array must broadcast against `bed`.

        Returns
        -------
        ndarray of float32
            Depth [m]; NaN at no-data cells, and everywhere if `level` is NaN.
        """
        level = np.asarray(level, np.float32)
        return np.where(level <= self.spill_level, np.float32(0), level - self.bed)

    def compute_signed_depth(self, level: Array, peak_level: Array) -> Array:
        """Compute the depth with water retained in depressions, and negative on dry land.

        Parameters
        ----------
        level : ndarray
            Sea level [m]; it must broadcast against `bed`.
        peak_level : ndarray
            Highest sea level so far [m], of the same shape.

        Returns
        -------
        ndarray of float32
            Depth [m] where the sea has reached. On higher ground it is 0, and it falls with the
            spill level from `_SHORE_HEIGHT` above `peak_level`.
        """
        peak_head = peak_level.astype(np.float32) - self.spill_level
        depth: Array = np.maximum(level.astype(np.float32) - self.spill_level, 0)
        depth += np.where(
            peak_head > 0, self.spill_level - self.bed, np.minimum(peak_head + _SHORE_HEIGHT, 0)
        )
        if self.lake_depth is not None:
            np.maximum(depth, self.lake_depth, out=depth, where=self.lake_depth > 0)
        return depth


def find_sea_cells(bed: Array, level: float) -> Bools:
    """Find the largest connected area below a level that touches the edge of the terrain.

    Parameters
    ----------
    bed : ndarray
        Raster of bed elevation [m]. A border with no-data cells counts as an edge.
    level : float
        An ordinary sea level [m].

    Returns
    -------
    ndarray of bool
        True at the cells of the sea.
    """
    from scipy import ndimage

    labels, _ = ndimage.label(bed < level)
    is_edge = ndimage.binary_dilation(np.isnan(bed), border_value=1)
    candidates = np.unique(labels[is_edge & (labels > 0)])
    if candidates.size == 0:
        raise InputError(
            f"No cell at the edge of the terrain lies below the sea level of {level:.2f} m.",
            hint="Use terrain that reaches the sea, on the same vertical datum as the levels.",
        )
    is_sea: Bools = labels == candidates[np.bincount(labels.ravel())[candidates].argmax()]
    return is_sea


@compile_kernel
def _compute_spill_levels(bed: Array, column_count: int, seeds: Ints) -> Array:
    """Return each cell's minimum, over paths from `seeds`, of the highest bed on the path."""
    spill_level = np.full(bed.size, UNREACHABLE_LEVEL, np.float32)
    is_visited = np.isnan(bed)
    spill_level[is_visited] = np.nan
    queue = [(bed[seed], seed) for seed in seeds]
    for seed in seeds:
        spill_level[seed], is_visited[seed] = bed[seed], True
    heapq.heapify(queue)
    while queue:
        level, cell = heapq.heappop(queue)
        column = cell % column_count
        west = cell - 1 if column > 0 else -1
        east = cell + 1 if column < column_count - 1 else -1
        for neighbour in (west, east, cell - column_count, cell + column_count):
            if 0 <= neighbour < bed.size and not is_visited[neighbour]:
                spill_level[neighbour], is_visited[neighbour] = max(level, bed[neighbour]), True
                heapq.heappush(queue, (spill_level[neighbour], neighbour))
    return spill_level
