"""Empirical orthogonal functions (EOFs) of maps, computed from one storm at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from crestline.core.arrays import (
    Array,
    Floats,
    Ints,
    check_consistency,
    check_indices,
    check_shapes,
    split_range,
)
from crestline.core.stored_keys import stored_as

MAX_MODE_COUNT = 64
_MAX_VALUE_COUNT = 40_000_000
"""Limit on the stored values of all modes."""
_MAX_FILE_VALUE_COUNT = 60_000_000
"""Limit on those plus the five other rasters of a model, which keeps its file loadable."""
_EXTRA_MODE_COUNT = 16
"""Modes carried through the incremental decomposition beyond those that are kept."""
_LEADING_MODE_COUNT = 16
_DISCARDED_ENERGY = 1e-6
"""Fraction of the maps' sum of squares that may be lost by leaving cells out of the detail."""
_CHUNK_CELL_COUNT = 32_768


@dataclass(frozen=True, eq=False)
class SpatialBasis:
    """EOFs in two blocks: the leading ones on all cells, the others only where they matter.

    Attributes
    ----------
    leading_modes : ndarray of float32
        Indexed [mode, cell].
    detail_modes : ndarray of float32
        The remaining modes, indexed [mode, detail cell].
    detail_cells : ndarray of int
        Increasing indices of the detail cells.
    """

    leading_modes: np.ndarray = field(metadata=stored_as("leading_modes"))
    detail_modes: np.ndarray = field(metadata=stored_as("detail_modes"))
    detail_cells: np.ndarray = field(metadata=stored_as("detail_cells"))

    def __post_init__(self) -> None:
        lengths = check_shapes(
            (self.leading_modes, "float32 leading cells"),
            (self.detail_modes, "float32 trailing details"),
            (self.detail_cells, "int64 details"),
        )
        check_indices(self.detail_cells, lengths["cells"], "detail cells")
        check_consistency((np.diff(self.detail_cells) > 0).all(), "order of detail cells")

    @property
    def mode_count(self) -> int:
        """The number of modes in both blocks."""
        return len(self.leading_modes) + len(self.detail_modes)

    def compute_scores(self, maps: Array) -> Floats:
        """Project maps on the modes.

        Parameters
        ----------
        maps : ndarray of float32
            Indexed [map, cell].

        Returns
        -------
        ndarray
            Scores, indexed [map, mode].
        """
        leading = maps @ self.leading_modes.T
        residual = maps[:, self.detail_cells] - leading @ self.leading_modes[:, self.detail_cells]
        return np.hstack([leading, residual @ self.detail_modes.T], dtype=float)

    def compute_maps(self, scores: Floats) -> Array:
        """Sum the modes.

        Parameters
        ----------
        scores : ndarray
            Indexed [map, mode].

        Returns
        -------
        ndarray of float32
            Indexed [map, cell].
        """
        weights, leading_count = scores.astype(np.float32), len(self.leading_modes)
        maps: Array = weights[:, :leading_count] @ self.leading_modes
        details = weights[:, leading_count:] @ self.detail_modes
        for row, detail in zip(maps, details, strict=True):
            np.add.at(row, self.detail_cells, detail)
        return maps

    def select_cells(self, cells: Ints) -> SpatialBasis:
        """Restrict the modes to some cells.

        Parameters
        ----------
        cells : ndarray of int
            Cell indices, in any order.

        Returns
        -------
        SpatialBasis
        """
        selected = np.flatnonzero(np.isin(cells, self.detail_cells))
        columns = np.searchsorted(self.detail_cells, cells[selected])
        return SpatialBasis(self.leading_modes[:, cells], self.detail_modes[:, columns], selected)


def compute_basis(batches: Iterable[Array]) -> SpatialBasis:
    """Compute uncentred EOFs by incremental singular value decomposition.

    Parameters
    ----------
    batches : iterable of ndarray
        One or more float32 arrays, indexed [map, cell]. Only one is in memory at a time.

    Returns
    -------
    SpatialBasis
        At most `MAX_MODE_COUNT` modes, by decreasing singular value.
    """
    sketch = np.zeros((0, 0), np.float32)  # the modes, multiplied by their singular values
    rank = MAX_MODE_COUNT + _EXTRA_MODE_COUNT
    for batch in batches:
        if sketch.size == 0:
            sketch = np.zeros((rank, batch.shape[1]), np.float32)
        energy = _update_sketch(sketch, batch)
    mode_count = int(np.clip((energy > 1e-10 * energy[0]).sum(), 1, MAX_MODE_COUNT))
    cell_count = sketch.shape[1]
    value_count = min(_MAX_VALUE_COUNT, _MAX_FILE_VALUE_COUNT - 5 * cell_count)
    leading_count = min(mode_count, _LEADING_MODE_COUNT, max(value_count // 2 // cell_count, 1))
    trailing = sketch[leading_count:mode_count]
    cell_energy = np.einsum("ij,ij->j", trailing, trailing)
    order = np.argsort(cell_energy, kind="stable")
    is_detail = cell_energy[order].cumsum(dtype=float) > _DISCARDED_ENERGY * energy.sum()
    max_detail_count = (value_count - leading_count * cell_count) // (len(trailing) + 2)
    detail_cells = np.sort(order[is_detail][::-1][: max(max_detail_count, 0)])
    sketch /= np.sqrt(np.maximum(energy, 1e-20)).astype(np.float32)[:, None]
    return SpatialBasis(
        sketch[:leading_count].copy(), trailing.take(detail_cells, axis=1), detail_cells
    )


def _update_sketch(sketch: Array, batch: Array) -> Floats:
    """Merge `batch` into `sketch` in place, and return the squared singular values."""
    chunks = split_range(sketch.shape[1], _CHUNK_CELL_COUNT)
    gram = np.zeros((len(sketch) + len(batch),) * 2)
    for chunk in chunks:
        rows = np.vstack([sketch[:, chunk], batch[:, chunk]], dtype=float)
        gram += rows @ rows.T
    energy, vectors = np.linalg.eigh(gram)
    rotation = vectors[:, ::-1][:, : len(sketch)].T.astype(np.float32)
    for chunk in chunks:
        sketch[:, chunk] = rotation @ np.vstack([sketch[:, chunk], batch[:, chunk]])
    return energy[::-1][: len(sketch)]
