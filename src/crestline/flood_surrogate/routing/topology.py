"""Deriving a storage network from the terrain and from statistics of the simulated depth.

Each depression and each channel cell is a node. Each of those has a second node for the sheet
flow on the slopes that drain to it.
"""

import heapq
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Array, Bools, Floats, Ints
from crestline.flood_surrogate.routing.network import StorageNetwork
from crestline.flood_surrogate.site import WET_DEPTH

_CHANNEL_COUNT = 1000
"""Number of cells, by decreasing catchment, that become channel nodes."""
_MAX_CHANNEL_FRACTION = 0.25
_MAX_DEPRESSION_COUNT = 1500
_MIN_CAPACITY = 0.02
"""Capacity from which a depression is a node [m times cells]."""
_MIN_CATCHMENT_RATIO = 4
_MIN_BACKWATER_FRACTION = 0.7
_MIN_FRACTION = 0.05
"""Smaller shares of a node's discharge are dropped."""
_ROUGHNESS_EXPONENT = 0.5
"""Initial value. Manning's law gives 1, and critical flow over a sill gives 0."""

type _Shares = dict[int, float]


@dataclass(frozen=True, eq=False)
class DepthStatistics:
    """Statistics of the training storms for each cell of the flattened grid [m].

    Attributes
    ----------
    initial, peak : ndarray
        Mean depth at the start, and greatest depth.
    retained : ndarray
        Greatest depth below which a cell never fell again in a storm.
    typical : ndarray
        Mean depth, weighted towards high flows.
    """

    initial: Array
    peak: Array
    retained: Array
    typical: Array


def derive_network(bed: Array, statistics: DepthStatistics) -> tuple[StorageNetwork, Ints]:
    """Derive the nodes, their capacities and their connections.

    Parameters
    ----------
    bed : ndarray
        North-up raster of bed elevation [m].
    statistics : DepthStatistics
        Of the simulated depth.

    Returns
    -------
    network : StorageNetwork
        With storage coefficients that are still to be calibrated.
    cell_nodes : ndarray of int
        The node that holds each cell's water; 0 at no-data cells.
    """
    elevation = bed.ravel().astype(float)
    filled, exits, order = _fill_depressions(bed, statistics.retained)
    capacities = np.bincount(exits[order], (filled - elevation)[order], bed.size)
    surface = np.maximum(elevation + statistics.typical, filled).tolist()
    exit_list, levels = exits.tolist(), filled.tolist()
    # A cell, or a whole depression, drains from its exit cell to all lower neighbours.
    receivers: dict[int, _Shares] = {}
    catchments = np.bincount(exits[order], minlength=bed.size).astype(float)
    for cell in order[exits[order] == order][::-1].tolist():
        drops: _Shares = defaultdict(float)
        for neighbour in _list_neighbours(cell, bed.shape):
            if levels[neighbour] < levels[cell]:
                drops[exit_list[neighbour]] += max(surface[cell] - surface[neighbour], 1e-6)
        receivers[cell] = _normalise_shares(drops, 0)
        for receiver, share in receivers[cell].items():
            catchments[receiver] += share * catchments[cell]

    is_node = _select_largest(capacities, _MAX_DEPRESSION_COUNT) & (capacities > _MIN_CAPACITY)
    channel_count = min(_CHANNEL_COUNT, int(_MAX_CHANNEL_FRACTION * len(order)))
    is_node |= _select_largest(catchments, channel_count) & (catchments > 0)
    backwater_sources = _find_backwater_sources(
        receivers, is_node, catchments, filled, elevation + statistics.peak
    )
    is_node[[cell for cell in backwater_sources if capacities[cell] <= _MIN_CAPACITY]] = False
    is_node[[cell for cell, shares in receivers.items() if not shares]] = True
    destinations, outflows = _trace_destinations(receivers, is_node)
    node_cells = _sort_upstream_first(outflows)
    count = len(node_cells)
    nodes = {cell: index for index, cell in enumerate(node_cells)}

    rows, columns = np.divmod(order, bed.shape[1])
    x, y = np.linspace(-1, 1, bed.shape[1])[columns], np.linspace(1, -1, bed.shape[0])[rows]
    shares = np.array(
        [
            (index, nodes[destination], share)
            for index, cell in enumerate(exits[order].tolist())
            for destination, share in destinations[cell].items()
        ]
    )
    indices, targets, weights = shares[:, 0].astype(int), shares[:, 1].astype(int), shares[:, 2]
    areas, *moments = (
        np.bincount(targets, weights * values, 2 * count) for values in (1, x[indices], y[indices])
    )
    cell_nodes = np.zeros(bed.size, np.int64)
    by_share = np.lexsort((weights, indices))
    is_largest = np.diff(indices[by_share], append=len(order)) > 0
    cell_nodes[order] = targets[by_share][is_largest]
    cell_nodes[order] += count * (is_node[exits[order]] | (statistics.peak[order] > WET_DEPTH))
    for cell in order.tolist():
        if exit_list[cell] in backwater_sources and not is_node[exit_list[cell]]:
            cell_nodes[cell] = count + nodes[backwater_sources[exit_list[cell]]]

    edges = [{count + node: 1.0} for node in range(count)]
    edges += [
        {count + nodes[key]: value for key, value in outflows[cell].items()} for cell in nodes
    ]
    coefficients = np.zeros((2 * count, 4), np.float32)
    coefficients[count:, 0], coefficients[:, 1] = capacities[node_cells], 0.01
    coefficients[:, 3] = _ROUGHNESS_EXPONENT
    network = StorageNetwork(
        coefficients,
        areas,
        np.column_stack(moments) / np.maximum(areas, 1e-9)[:, None],
        np.bincount(cell_nodes, statistics.initial, 2 * count).astype(np.float32),
        np.cumsum([0, *map(len, edges)]),
        np.array([target for edge in edges for target in edge], np.int64),
        np.array([share for edge in edges for share in edge.values()], np.float32),
    )
    return network, cell_nodes


def _fill_depressions(bed: Array, retained_depth: Array) -> tuple[Floats, Ints, Ints]:
    """Flood inwards from the edge, whose cells spill at their bed plus `retained_depth`.

    Returns each cell's filled level [m], the exit cell of its level surface, and the cells with
    data from downstream to upstream.
    """
    from scipy.ndimage import binary_dilation

    is_missing = np.isnan(bed)
    seeds = np.flatnonzero(binary_dilation(is_missing, border_value=1) & ~is_missing)
    filled = np.where(is_missing.ravel(), np.nan, np.inf)
    filled[seeds] = bed.ravel()[seeds] + retained_depth[seeds]
    levels, elevation, exits = filled.tolist(), bed.ravel().tolist(), list(range(bed.size))
    queue, order = sorted((levels[seed], seed) for seed in seeds.tolist()), []
    while queue:
        level, cell = heapq.heappop(queue)
        if level > levels[cell]:
            continue
        order.append(cell)
        for neighbour in _list_neighbours(cell, bed.shape):
            if (new_level := max(level, elevation[neighbour])) < levels[neighbour]:
                levels[neighbour] = new_level
                exits[neighbour] = exits[cell] if new_level == level else neighbour
                heapq.heappush(queue, (new_level, neighbour))
    return np.array(levels), np.array(exits), np.array(order)


def _list_neighbours(cell: int, shape: tuple[int, ...]) -> list[int]:
    """Return the flat indices of the cells that share a face with `cell`."""
    row, column = divmod(cell, shape[1])
    neighbours = cell - 1, cell + 1, cell - shape[1], cell + shape[1]
    exists = column > 0, column < shape[1] - 1, row > 0, row < shape[0] - 1
    return [neighbour for neighbour, is_inside in zip(neighbours, exists, strict=True) if is_inside]


def _select_largest(values: Array, count: int) -> Bools:
    """Return a mask of the `count` largest values."""
    mask = np.zeros(len(values), bool)
    mask[np.argsort(-values, kind="stable")[:count]] = True
    return mask


def _normalise_shares(weights: _Shares, min_fraction: float) -> _Shares:
    """Drop the weights below `min_fraction` of the largest, and scale the rest to a sum of 1."""
    limit = min_fraction * max(weights.values(), default=0)
    total = sum(weight for weight in weights.values() if weight >= limit)
    return {key: weight / total for key, weight in weights.items() if weight >= limit}


def _find_backwater_sources(
    receivers: dict[int, _Shares],
    is_node: Bools,
    catchments: Floats,
    filled: Floats,
    peak_surface: Floats,
) -> dict[int, int]:
    """Map each cell whose peak depth is mostly backwater to the larger stream that causes it."""
    sources: dict[int, int] = {}
    for cell in reversed(receivers):
        streams = [sources.get(receiver, receiver) for receiver in receivers[cell]]
        if streams and is_node[stream := max(streams, key=lambda each: catchments[each])]:
            depth, backwater = peak_surface[[cell, stream]] - filled[cell]
            is_tributary = catchments[stream] > _MIN_CATCHMENT_RATIO * catchments[cell]
            if is_tributary and backwater > max(_MIN_BACKWATER_FRACTION * depth, WET_DEPTH):
                sources[cell] = stream
    return sources


def _trace_destinations(
    receivers: dict[int, _Shares], is_node: Bools
) -> tuple[dict[int, _Shares], dict[int, _Shares]]:
    """Return the first nodes that each cell's rain reaches, and those that each node feeds."""
    destinations: dict[int, _Shares] = {}
    outflows: dict[int, _Shares] = {}
    for cell in reversed(receivers):
        shares: _Shares = defaultdict(float)
        for receiver, share in receivers[cell].items():
            for node, fraction in destinations[receiver].items():
                shares[node] += share * fraction
        if is_node[cell]:
            outflows[cell] = _normalise_shares(shares, _MIN_FRACTION)
            destinations[cell] = {cell: 1.0}
        else:
            destinations[cell] = _normalise_shares(shares, _MIN_FRACTION / 5)
    return destinations, outflows


def _sort_upstream_first(outflows: dict[int, _Shares]) -> list[int]:
    """Sort nodes by decreasing distance to the outlet, so that neighbours in order are independent.

    The processor then overlaps their square roots and divisions.
    """
    distances: dict[int, int] = {}
    for cell, shares in outflows.items():
        distances[cell] = 1 + max((distances[target] for target in shares), default=0)
    return sorted(distances, key=lambda cell: -distances[cell])
