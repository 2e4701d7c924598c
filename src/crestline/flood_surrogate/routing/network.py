"""The storage network, and the depth of each cell as a function of its node's volume."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from crestline.core.arrays import (
    Array,
    Floats,
    Ints,
    check_consistency,
    check_indices,
    check_shapes,
)
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.routing import kernels
from crestline.flood_surrogate.routing.kernels import STEPS_PER_HOUR
from crestline.flood_surrogate.site import SAMPLES_PER_HOUR
from crestline.numerics.simd import VECTOR_WIDTH

FACTOR_COUNT = 7
"""A run's hidden factors: the logarithms of the roughness factor and of the rain factor, then the
coefficients of x, y, xy, x² and y² in the logarithm of the rain's pattern."""


@dataclass(frozen=True, eq=False)
class StorageNetwork:
    """Nodes in upstream-first order. Volumes are in metres times cells.

    Attributes
    ----------
    coefficients : ndarray of float32
        The capacity, the storage coefficients a and b, and the exponent that converts a run's
        roughness factor to the node's, indexed [node, coefficient].
    areas : ndarray
        Area from which each node collects rain [cells].
    centroids : ndarray
        x and y of that area, from -1 to 1 across the grid, indexed [node, axis].
    initial_volumes : ndarray of float32
        At the start of a storm.
    edge_starts, edge_targets, edge_fractions : ndarray
        The shares of each node's discharge, in compressed sparse row form. A node without
        edges discharges out of the terrain.
    """

    coefficients: np.ndarray = field(metadata=stored_as("coefficients"))
    areas: np.ndarray = field(metadata=stored_as("areas"))
    centroids: np.ndarray = field(metadata=stored_as("centroids"))
    initial_volumes: np.ndarray = field(metadata=stored_as("initial_volumes"))
    edge_starts: np.ndarray = field(metadata=stored_as("edge_starts"))
    edge_targets: np.ndarray = field(metadata=stored_as("edge_targets"))
    edge_fractions: np.ndarray = field(metadata=stored_as("edge_fractions"))

    def __post_init__(self) -> None:
        lengths = check_shapes(
            (self.coefficients, "float32 nodes coefficients"),
            (self.areas, "float64 nodes"),
            (self.centroids, "float64 nodes axes"),
            (self.initial_volumes, "float32 nodes"),
            (self.edge_starts[1:], "int64 nodes"),
            (self.edge_targets, "int64 edges"),
            (self.edge_fractions, "float32 edges"),
        )
        check_consistency((lengths["coefficients"], lengths["axes"]) == (4, 2), "node arrays")
        check_consistency(self.coefficients.min() >= 0 and self.areas.sum() > 0, "coefficients")
        check_indices(self.edge_starts, lengths["edges"] + 1, "edge starts")
        check_indices(self.edge_targets, lengths["nodes"], "edge targets")

    @property
    def arrays(self) -> tuple[Array, Ints, Ints, Array]:
        """The leading arguments of the kernels."""
        return self.coefficients, self.edge_starts, self.edge_targets, self.edge_fractions

    @cached_property
    def _pattern_terms(self) -> Floats:
        """The terms of the rain's pattern, indexed [node, term]."""
        x, y = self.centroids.T
        return np.column_stack([x, y, x * y, x**2, y**2])

    def prepare_lanes(self, factors: Floats, rain: Floats) -> tuple[Array, Array, Array]:
        """Build the kernels' inputs, repeating the last run to fill whole vectors.

        Parameters
        ----------
        factors : ndarray
            Indexed [run, factor]; see `FACTOR_COUNT`.
        rain : ndarray
            Basin-mean rate [m/s], indexed [run, hour, sample]; or with one run for all.

        Returns
        -------
        areas, roughness_roots, rates : ndarray of float32
            Indexed [node, lane], [node, lane] and [hour, step and lane] [m/h].
        """
        lanes = np.arange(-(-len(factors) // VECTOR_WIDTH) * VECTOR_WIDTH)
        factors = factors.take(lanes, axis=0, mode="clip")
        areas = np.exp((self._pattern_terms @ factors[:, 2:].T).astype(np.float32))
        areas *= np.exp(factors[:, 1]) * self.areas.sum() / (self.areas @ areas)
        areas *= self.areas[:, None]
        hour_count = rain.shape[1]
        steps = rain.reshape(
            len(rain), hour_count * STEPS_PER_HOUR, SAMPLES_PER_HOUR // STEPS_PER_HOUR
        )
        rates = (3600 * steps.mean(axis=2).T).take(lanes, axis=1, mode="clip")
        rates = np.ascontiguousarray(rates, np.float32)
        roughness_roots = np.exp(self.coefficients[:, 3:] * (factors[:, 0] / 2).astype(np.float32))
        return areas, roughness_roots, rates.reshape(hour_count, STEPS_PER_HOUR * len(lanes))

    def iterate_hours(
        self, volumes: Array, factors: Floats, rain: Floats
    ) -> Iterator[tuple[Array, Array]]:
        """Route rain, and yield the state after each hour. The arrays are reused.

        Parameters
        ----------
        volumes : ndarray
            Of each node at the start, for all runs.
        factors, rain : ndarray
            As in `prepare_lanes`.

        Yields
        ------
        volumes, roots : ndarray of float32
            Indexed [node, lane]; and the square root of discharge, indexed [step, node, lane].
        """
        areas, roughness_roots, rates = self.prepare_lanes(factors, rain)
        state, inflows = np.empty_like(areas), np.zeros(areas.size, np.float32)
        state[:] = volumes[:, None]
        roots = np.empty((STEPS_PER_HOUR, *areas.shape), np.float32)
        inputs = *self.arrays, areas.ravel(), roughness_roots.ravel()
        outputs = state.ravel(), inflows, roots.ravel()
        for hour_rates in rates:
            kernels.route_hour(*inputs, hour_rates, *outputs)
            yield state, roots

    def compute_volumes(
        self, volumes: Array, factors: Floats, rain: Floats, nodes: Ints | slice = slice(None)
    ) -> Array:
        """Route rain.

        Parameters
        ----------
        volumes, factors, rain : ndarray
            As in `iterate_hours`.
        nodes : ndarray of int or slice, optional
            The nodes to record.

        Returns
        -------
        ndarray of float32
            Indexed [run, hour, node], from the start.
        """
        result = np.empty((len(factors), rain.shape[1] + 1, len(volumes[nodes])), np.float32)
        result[:, 0] = volumes[nodes]
        for hour, (state, _) in enumerate(self.iterate_hours(volumes, factors, rain), 1):
            result[:, hour] = state[nodes, : len(factors)].T
        return result


@dataclass(frozen=True, eq=False)
class DepthTables:
    """Each cell's depth as a piecewise linear function of one node's volume.

    Attributes
    ----------
    knots : ndarray of float32
        Increasing volumes, indexed [node, knot].
    depths : ndarray of float32
        Indexed [cell, knot] [m].
    cell_nodes : ndarray of int
        The node of each cell.
    """

    knots: np.ndarray = field(metadata=stored_as("knots"))
    depths: np.ndarray = field(metadata=stored_as("depths_m"))
    cell_nodes: np.ndarray = field(metadata=stored_as("cell_nodes"))

    def __post_init__(self) -> None:
        lengths = check_shapes(
            (self.knots, "float32 nodes knots"),
            (self.depths, "float32 cells knots"),
            (self.cell_nodes, "int64 cells"),
        )
        check_consistency(lengths["knots"] > 1 and (np.diff(self.knots) > 0).all(), "knots")
        check_indices(self.cell_nodes, lengths["nodes"], "cell nodes")

    def select_cells(self, cells: Ints) -> DepthTables:
        """Restrict the tables to some cells.

        Parameters
        ----------
        cells : ndarray of int
            Cell indices.

        Returns
        -------
        DepthTables
        """
        return DepthTables(self.knots, self.depths[cells], self.cell_nodes[cells])

    def compute_depth(self, volumes: Array) -> Array:
        """Look up depths.

        Parameters
        ----------
        volumes : ndarray
            Indexed [map, node].

        Returns
        -------
        ndarray of float32
            Indexed [map, cell] [m].
        """
        if volumes.shape[1] != len(self.knots):
            raise ValueError(f"volumes must have {len(self.knots)} nodes, got {volumes.shape[1]}")
        maps = np.empty((len(volumes), len(self.depths)), np.float32)
        work = np.empty((len(self.knots), 2), np.float32)
        volumes = np.ascontiguousarray(volumes, np.float32)
        kernels.interpolate_depths(self.knots, self.depths, self.cell_nodes, volumes, work, maps)
        return maps
