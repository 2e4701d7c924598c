"""Fitting a storage network and its depth tables to simulated storms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Array, Floats, Ints, split_range
from crestline.flood_surrogate.routing import kernels
from crestline.flood_surrogate.routing.network import FACTOR_COUNT, DepthTables, StorageNetwork
from crestline.flood_surrogate.routing.topology import DepthStatistics, derive_network
from crestline.flood_surrogate.site import SAMPLES_PER_HOUR, FloodSite, TrainingStorm

KNOT_COUNT = 24
_BATCH_SIZE = 16
_REGRESSION_COUNT = 3
_ITERATION_COUNT = 80
_LEARNING_RATES = (0.012, 0.04, 0.04, 0.04, 0.04)
"""For the capacity, a, b, the roughness exponent and the area, relative to each node's scales."""
_EDGE_LEARNING_RATE = 0.12
_MIN_RETENTION_HOURS = 6
_CURVATURE_PENALTY = 3e-3
"""Ridge penalty of a depth table's change of slope at a knot."""


@dataclass(frozen=True, eq=False)
class _Batch:
    """Storms padded to one length: their factors, rain, and volumes [hour, node, run]."""

    factors: Floats
    rain: Floats
    volumes: Array
    is_simulated: Array


def get_storm_inputs(storm: TrainingStorm) -> tuple[Floats, Floats]:
    """Convert a training storm to the inputs of `StorageNetwork.compute_volumes`.

    Parameters
    ----------
    storm : TrainingStorm
        A rainfall storm.

    Returns
    -------
    factors, rain : ndarray
        Of one run.
    """
    factors = np.zeros((1, FACTOR_COUNT))
    known = np.asarray(storm.parameters, float)[:4]
    factors[0, [0, 2, 3, 4][: len(known)]] = known
    return factors, storm.forcing[1:].reshape(1, -1, SAMPLES_PER_HOUR)


def fit_network(
    site: FloodSite, storms: Sequence[TrainingStorm]
) -> tuple[StorageNetwork, DepthTables]:
    """Derive the network, calibrate it to the simulated volumes, and fit the depth tables.

    Parameters
    ----------
    site : FloodSite
        A rainfall site.
    storms : sequence of TrainingStorm
        Each is read three times, one at a time.

    Returns
    -------
    network : StorageNetwork
    tables : DepthTables
    """
    from scipy.sparse import csr_array

    network, cell_nodes = derive_network(site.bed, _compute_statistics(site, storms))
    cells = np.arange(site.bed.size)
    membership = csr_array(
        (np.ones(len(cells), np.float32), (cell_nodes, cells)), (len(network.areas), len(cells))
    )
    volumes, squared_depths = [], np.zeros(len(cells))
    for storm in storms:
        depth = storm.read_checked_depth(site)
        volumes.append((membership @ depth.T).T)
        squared_depths += np.square(depth).sum(axis=0)
    # These weights convert a squared error of volume to one of depth.
    weights = membership @ squared_depths / (np.square(np.vstack(volumes)).sum(axis=0) + 1e-9)
    blocks = split_range(len(storms), _BATCH_SIZE)
    batches = [_build_batch(storms[block], volumes[block]) for block in blocks]
    for _ in range(_REGRESSION_COUNT):
        network, max_roots = _regress_coefficients(network, batches)
    network = _descend_gradient(network, batches, weights.astype(np.float32), max_roots)
    return network, _fit_tables(site, storms, network, cell_nodes)


def _compute_statistics(site: FloodSite, storms: Sequence[TrainingStorm]) -> DepthStatistics:
    """Accumulate the depth statistics over the storms."""
    initial, peak, retained, typical = np.zeros((4, site.bed.size))
    total_weight = 1e-30
    for storm in storms:
        depth = storm.read_checked_depth(site)
        initial += depth[0] / len(storms)
        peak = np.maximum(peak, depth.max(axis=0))
        retained = np.maximum(retained, depth[-_MIN_RETENTION_HOURS:].min(axis=0))
        weights = np.square(depth).sum(axis=1)
        typical += weights @ depth
        total_weight += weights.sum()
    return DepthStatistics(initial, peak, retained, typical / total_weight)


def _build_batch(storms: Sequence[TrainingStorm], volumes: list[Array]) -> _Batch:
    """Stack storms, whose `volumes` are indexed [hour, node]."""
    hour_count = max(map(len, volumes)) - 1
    batch = _Batch(
        np.zeros((len(storms), FACTOR_COUNT)),
        np.zeros((len(storms), hour_count, SAMPLES_PER_HOUR)),
        np.zeros((hour_count, volumes[0].shape[1], len(storms)), np.float32),
        np.zeros((hour_count, len(storms)), np.float32),
    )
    for run, (storm, values) in enumerate(zip(storms, volumes, strict=True)):
        hours = slice(len(values) - 1)
        batch.factors[run : run + 1], batch.rain[run : run + 1, hours] = get_storm_inputs(storm)
        batch.volumes[hours, :, run], batch.is_simulated[hours, run] = values[1:], 1
    return batch


def _regress_coefficients(
    network: StorageNetwork, batches: list[_Batch]
) -> tuple[StorageNetwork, Floats]:
    """Regress simulated volume on routed discharge; also return each node's greatest √Q."""
    capacities, exponents = network.coefficients[:, 0], network.coefficients[:, 3]
    sums, max_roots = np.full((5, len(capacities)), 1e-20), np.full(len(capacities), 1e-4)
    for batch in batches:
        hours = network.iterate_hours(network.initial_volumes, batch.factors, batch.rain)
        scale = np.exp(np.outer(exponents, batch.factors[:, 0] / 2))
        for hour, (_, roots) in enumerate(hours):
            root = roots[-1, :, : len(batch.factors)] * scale * batch.is_simulated[hour]
            excess = np.maximum(batch.volumes[hour] - capacities[:, None], 0) * root
            square = root * root
            sums += np.sum([square, square * root, square * square, excess, excess * root], axis=2)
            max_roots = np.maximum(max_roots, root.max(axis=1))
    second, third, fourth, first_moment, second_moment = sums
    determinant = np.maximum(second * fourth - third**2, 1e-9 * second * fourth)
    linear = (first_moment * fourth - second_moment * third) / determinant
    linear = np.clip(linear, 0, first_moment / second)
    quadratic = np.maximum(second_moment - linear * third, 0) / fourth
    coefficients = np.column_stack([capacities, linear, quadratic, exponents]).astype(np.float32)
    return replace(network, coefficients=coefficients), max_roots


def compute_gradients(
    network: StorageNetwork, factors: Floats, rain: Floats, volumes: Array, weights: Array
) -> tuple[Floats, Floats]:
    """Differentiate half the weighted squared error of the routed volumes.

    Parameters
    ----------
    network : StorageNetwork
        The point at which to differentiate.
    factors, rain : ndarray
        As in `StorageNetwork.prepare_lanes`.
    volumes, weights : ndarray
        Target and weight after each hour, indexed [hour, node, run].

    Returns
    -------
    node_gradients, edge_gradients : ndarray
        By each coefficient and the logarithm of the area, indexed [parameter, node]; and by each
        edge's fraction.
    """
    areas, roughness_roots, rates = network.prepare_lanes(factors, rain)
    runs, errors, roots = slice(len(factors)), [], []
    hours = network.iterate_hours(network.initial_volumes, factors, rain)
    for (state, hour_roots), target, weight in zip(hours, volumes, weights, strict=True):
        errors.append((state[:, runs] - target) * weight)
        roots.append(hour_roots.flatten())
    adjoints, node_gradients = np.zeros_like(areas), np.zeros((4, *areas.shape), np.float32)
    edge_gradients = np.zeros((len(network.edge_targets), areas.shape[1]), np.float32)
    inputs = *network.arrays, roughness_roots.ravel()
    outputs = adjoints.ravel(), node_gradients.ravel(), edge_gradients.ravel()
    for hour in reversed(range(len(rates))):
        adjoints[:, runs] += errors[hour]
        kernels.backpropagate_hour(*inputs, rates[hour], roots[hour], *outputs)
    node_gradients[3] *= areas
    # The roughness acts only through a √n and b n.
    linear, quadratic = node_gradients[1:3, :, runs] @ factors[:, 0] * network.coefficients.T[1:3]
    totals = np.insert(node_gradients.sum(axis=2, dtype=float), 3, linear / 2 + quadratic, axis=0)
    return totals, edge_gradients.sum(axis=1, dtype=float)


def _descend_gradient(
    network: StorageNetwork, batches: list[_Batch], node_weights: Array, max_roots: Floats
) -> StorageNetwork:
    """Adjust all coefficients, areas and edge fractions by Adam, with a decaying rate."""
    capacities, linear, quadratic, _ = network.coefficients.T
    volume_scales = linear * max_roots + quadratic * max_roots**2 + 1e-3
    scales = [capacities, volume_scales / max_roots, volume_scales / max_roots**2]
    node_rates = np.vstack([scales, np.ones((2, len(capacities)))]) * np.vstack(_LEARNING_RATES)
    sources = np.repeat(np.arange(len(capacities)), np.diff(network.edge_starts))
    weights = [node_weights[:, None] * batch.is_simulated[:, None] for batch in batches]
    mean, variance = np.zeros((2, node_rates.size + len(sources)))
    for iteration in range(_ITERATION_COUNT):
        index = iteration % len(batches)
        batch, fractions = batches[index], network.edge_fractions
        node_gradients, edge_gradients = compute_gradients(
            network, batch.factors, batch.rain, batch.volumes, weights[index]
        )
        # By the logarithm of a fraction, given that a node's fractions add up to 1.
        edge_gradients -= np.bincount(sources, fractions * edge_gradients)[sources]
        gradient = np.concatenate([node_gradients.ravel(), fractions * edge_gradients])
        mean += 0.2 * (gradient - mean)
        variance += 0.05 * (gradient**2 - variance)
        deviation = np.sqrt(variance / (1 - 0.95 ** (iteration + 1))) + 1e-9
        steps = mean / (1 - 0.8 ** (iteration + 1)) / deviation * (iteration / _ITERATION_COUNT - 1)
        node_steps = steps[: node_rates.size].reshape(node_rates.shape) * node_rates
        fractions = fractions * np.exp(_EDGE_LEARNING_RATE * steps[node_rates.size :])
        network = replace(
            network,
            coefficients=np.ascontiguousarray(
                np.maximum(network.coefficients + node_steps[:4].T, 0), np.float32
            ),
            areas=network.areas * np.exp(node_steps[4]),
            edge_fractions=(fractions / np.bincount(sources, fractions)[sources]).astype("float32"),
        )
    return network


def _fit_tables(
    site: FloodSite, storms: Sequence[TrainingStorm], network: StorageNetwork, cell_nodes: Ints
) -> DepthTables:
    """Fit each cell's simulated depth as a linear spline of its node's routed volume."""
    routed = [
        network.compute_volumes(network.initial_volumes, *get_storm_inputs(storm))[0]
        for storm in storms
    ]
    ordered = np.sort(np.vstack(routed), axis=0).T.astype(float)
    lowest = ordered[:, :1]
    spans = np.maximum(ordered[:, -1:] - lowest, 1e-4 + 1e-3 * np.abs(lowest))
    # Knots lie halfway between even spacing and even counts.
    ranks, levels = np.linspace(0, 1, ordered.shape[1]), np.linspace(0, 1, KNOT_COUNT)
    knots = np.array(
        [np.interp(levels, (ranks + values) / 2, values) for values in (ordered - lowest) / spans]
    )
    knots = np.minimum(knots, 0.7 + 0.3 * levels**16) * 0.98 + 0.02 * levels
    knots[:, -1] = 1

    def compute_terms(positions: Array) -> Array:
        hinges = np.maximum(positions[:, :, None] - knots[:, None, :-1], 0)
        return np.concatenate([np.ones((*positions.shape, 1)), hinges], axis=2)

    penalties = np.where(np.arange(KNOT_COUNT) < 2, 1e-4, _CURVATURE_PENALTY)
    grams = np.tile(np.diag(penalties), (len(knots), 1, 1))
    moments = np.zeros((len(cell_nodes), KNOT_COUNT))
    order = np.argsort(cell_nodes, kind="stable")
    node_cells = np.split(order, np.searchsorted(cell_nodes[order], np.arange(1, len(knots))))
    for storm, volumes in zip(storms, routed, strict=True):
        terms, depth = compute_terms((volumes.T - lowest) / spans), storm.read_checked_depth(site).T
        grams += terms.mT @ terms
        for cells, node_terms in zip(node_cells, terms, strict=True):
            moments[cells] += depth[cells] @ node_terms
    depths = np.empty(moments.shape, np.float32)
    for cells, solution in zip(
        node_cells, np.linalg.solve(grams, compute_terms(knots).mT), strict=True
    ):
        depths[cells] = moments[cells] @ solution
    # The last segment is extrapolated, and depth must not fall there.
    depths[:, -1] = np.maximum(depths[:, -1], depths[:, -2])
    return DepthTables((lowest + spans * knots).astype(np.float32), depths, cell_nodes)
