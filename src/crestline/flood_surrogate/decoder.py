"""Conversion between depth maps and state vectors.

A rainfall state is the EOF scores of depth. A coastal state is the EOF scores of the correction
to the connected bathtub, followed by the boundary level and its highest value so far. A
routed state is the scores, those of the correction to the depth tables, the volume of each storage
node, and the weight of the routed depth.
"""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Array, Floats, Ints
from crestline.flood_surrogate.basis import SpatialBasis
from crestline.flood_surrogate.bathtub import ConnectedBathtub
from crestline.flood_surrogate.routing.network import DepthTables
from crestline.flood_surrogate.site import SAMPLES_PER_HOUR, FloodSite

_FILM_DEPTH = 0.01
"""Depth up to which a coastal cell is treated as dry [m]."""


@dataclass(frozen=True, eq=False)
class MapDecoder:
    """Computes depths from states, on the whole grid or on some cells.

    Attributes
    ----------
    basis : SpatialBasis
    bathtub : ConnectedBathtub or None
        On the same cells, as one-dimensional arrays; None unless coastal.
    min_depth : ndarray of float32
        For each cell 0, or NaN if it is no-data.
    tables : DepthTables or None
    residual_basis : SpatialBasis or None
        On the same cells; None unless the states are routed.
    """

    basis: SpatialBasis
    bathtub: ConnectedBathtub | None
    min_depth: Array
    tables: DepthTables | None = None
    residual_basis: SpatialBasis | None = None

    @classmethod
    def from_site(cls, site: FloodSite, basis: SpatialBasis) -> MapDecoder:
        """Build the decoder of the whole grid.

        Parameters
        ----------
        site : FloodSite
            The terrain.
        basis : SpatialBasis
            Modes on its flattened grid.

        Returns
        -------
        MapDecoder
        """
        bathtub = None if site.bathtub is None else site.bathtub.select_cells(slice(None))
        return cls(basis, bathtub, np.abs(site.bed.ravel()) * np.float32(0))

    def select_cells(self, cells: Ints) -> MapDecoder:
        """Restrict the decoder to some cells.

        Parameters
        ----------
        cells : ndarray of int
            Cell indices, in any order.

        Returns
        -------
        MapDecoder
        """
        bathtub = None if self.bathtub is None else self.bathtub.select_cells(cells)
        tables = None if self.tables is None else self.tables.select_cells(cells)
        residuals = None if self.residual_basis is None else self.residual_basis.select_cells(cells)
        basis = self.basis.select_cells(cells)
        return MapDecoder(basis, bathtub, self.min_depth[cells], tables, residuals)

    def compute_sizes(self, states: Floats) -> Floats:
        """Measure the size of states, with which their errors grow.

        Parameters
        ----------
        states : ndarray
            Indexed [map, component].

        Returns
        -------
        ndarray
            The norm of the node volumes if routed, and otherwise of the scores.
        """
        columns = slice(self.basis.mode_count)
        if self.tables is not None:
            columns = slice(-1 - len(self.tables.knots), -1)
        sizes: Floats = np.linalg.norm(states[:, columns], axis=1)
        return sizes

    def compute_signed_depth(self, states: Floats) -> Array:
        """Compute depths before they are clipped at zero.

        Parameters
        ----------
        states : ndarray
            Indexed [map, component].

        Returns
        -------
        ndarray of float32
            Indexed [map, cell] [m].
        """
        scores, others = np.hsplit(states, [self.basis.mode_count])
        if self.tables is not None and self.residual_basis is not None:
            residuals, volumes, weights = np.hsplit(others, [self.residual_basis.mode_count, -1])
            depth = self.tables.compute_depth(volumes)
            depth += self.residual_basis.compute_maps(residuals)
            if (weights < 1).any():
                depth *= weights.astype(np.float32)
                depth += self.basis.compute_maps(scores)
            return depth
        depth = self.basis.compute_maps(scores)
        if self.bathtub is not None:
            depth += self.bathtub.compute_signed_depth(states[:, -2:-1], states[:, -1:])
        return depth

    def clip_depth(self, signed_depth: Array) -> Array:
        """Set negative depths to zero and no-data cells to NaN, in place.

        Parameters
        ----------
        signed_depth : ndarray of float32
            Indexed [map, cell] [m].

        Returns
        -------
        ndarray of float32
            The same array.
        """
        np.maximum(signed_depth, self.min_depth, out=signed_depth)
        return signed_depth

    def compute_depth(self, states: Floats) -> Array:
        """Compute depths.

        Parameters
        ----------
        states : ndarray
            Indexed [map, component].

        Returns
        -------
        ndarray of float32
            Indexed [map, cell] [m]; never negative, and NaN at no-data cells.
        """
        return self.clip_depth(self.compute_signed_depth(states))


def compute_hourly_levels(forcing: Floats) -> Floats:
    """Compute the last two components of a storm's coastal states.

    Parameters
    ----------
    forcing : ndarray
        Boundary level [m], as in `TrainingStorm`.

    Returns
    -------
    ndarray
        The level and its running maximum [m], indexed [hour, component].
    """
    return np.column_stack([forcing, np.maximum.accumulate(forcing)])[::SAMPLES_PER_HOUR]


def compute_target_maps(site: FloodSite, depth: Array, forcing: Floats) -> Array:
    """Compute the maps that the EOFs describe.

    Parameters
    ----------
    site : FloodSite
        The terrain.
    depth : ndarray of float32
        Simulated depth [m], indexed [hour, cell].
    forcing : ndarray
        As in `TrainingStorm`.

    Returns
    -------
    ndarray of float32
        `depth` itself or, on a coast, the smallest correction to the bathtub that gives it [m].
    """
    if site.bathtub is None:
        return depth
    bathtub, corrections = site.bathtub.select_cells(slice(None)), np.empty_like(depth)
    for hour, levels in enumerate(compute_hourly_levels(forcing)):
        signed_depth = bathtub.compute_signed_depth(levels[:1], levels[1:])
        corrections[hour] = depth[hour] - np.where(
            depth[hour] > _FILM_DEPTH, signed_depth, np.fmax(signed_depth, 0)
        )
    return corrections
