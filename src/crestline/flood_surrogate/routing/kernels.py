"""Compiled storage routing and its adjoint. Each SIMD lane is an independent run.

A node with volume V above its capacity discharges Q, where V = a √(nQ) + b nQ and n is the
node's roughness factor. A backward Euler step is then a quadratic in √Q. Arrays are flattened,
with the lane as their last axis. Volumes are in metres times cells, and time is in hours.
"""

import numpy as np

from crestline.core.arrays import Array, Ints
from crestline.numerics.jit import compile_inline, compile_strict
from crestline.numerics.simd import (
    VECTOR_WIDTH,
    Float32Vector,
    broadcast,
    load,
    maximum,
    sqrt,
    store,
)

STEPS_PER_HOUR = 3
_TIME_STEP = np.float32(1 / STEPS_PER_HOUR)
_MIN_EXCESS = np.float32(1e-12)
"""Keeps the arithmetic away from 0 / 0 and from subnormal numbers."""


@compile_strict
def route_hour(
    coefficients: Array,
    edge_starts: Ints,
    edge_targets: Ints,
    edge_fractions: Array,
    areas: Array,
    roughness_roots: Array,
    rain: Array,
    volumes: Array,
    inflows: Array,
    roots: Array,
) -> None:
    """Advance `volumes` by one hour.

    Parameters
    ----------
    coefficients : ndarray
        Capacity, a and b, indexed [node, coefficient].
    edge_starts, edge_targets, edge_fractions : ndarray
        The shares of each node's discharge, in compressed sparse row form.
    areas : ndarray
        Rain-collecting area [cells], indexed [node, lane].
    roughness_roots : ndarray
        √n, indexed [node, lane].
    rain : ndarray
        Rate [m/h], indexed [step, lane].
    volumes : ndarray
        Indexed [node, lane]; updated in place.
    inflows : ndarray
        Work space of the same size, which is zero before and after.
    roots : ndarray
        Receives √Q, indexed [step, node, lane].
    """
    lane_count = rain.size // STEPS_PER_HOUR
    for lane in range(0, lane_count, VECTOR_WIDTH):
        for step in range(STEPS_PER_HOUR):
            rate = load(rain, step * lane_count + lane)
            for node in range(len(coefficients)):
                index = node * lane_count + lane
                inflow = load(inflows, index) + load(areas, index) * rate
                store(inflows, index, broadcast(0))
                total = load(volumes, index) + inflow * _TIME_STEP
                excess = maximum(total - coefficients[node, 0], _MIN_EXCESS)
                root_factor = load(roughness_roots, index)
                linear = root_factor * coefficients[node, 1]
                quadratic = root_factor * root_factor * coefficients[node, 2] + _TIME_STEP
                root = 2 * excess / (linear + sqrt(linear * linear + 4 * excess * quadratic))
                discharge = root * root
                store(volumes, index, total - discharge * _TIME_STEP)
                store(roots, step * volumes.size + index, root)
                for edge in range(edge_starts[node], edge_starts[node + 1]):
                    target = edge_targets[edge] * lane_count + lane
                    store(inflows, target, load(inflows, target) + discharge * edge_fractions[edge])


@compile_strict
def backpropagate_hour(
    coefficients: Array,
    edge_starts: Ints,
    edge_targets: Ints,
    edge_fractions: Array,
    roughness_roots: Array,
    rain: Array,
    roots: Array,
    adjoints: Array,
    node_gradients: Array,
    edge_gradients: Array,
) -> None:
    """Carry the gradient of a loss back through one call of `route_hour`.

    Parameters
    ----------
    coefficients, edge_starts, edge_targets, edge_fractions, roughness_roots, rain, roots : ndarray
        As that call left them.
    adjoints : ndarray
        Gradient by the volumes, indexed [node, lane]: at the end of the hour on entry, and at its
        start on return.
    node_gradients : ndarray
        Accumulates the gradient by capacity, a, b and area, indexed [parameter, node, lane].
    edge_gradients : ndarray
        Accumulates the gradient by the fractions, indexed [edge, lane].
    """
    lane_count, size = rain.size // STEPS_PER_HOUR, adjoints.size
    for lane in range(0, lane_count, VECTOR_WIDTH):
        for step in range(STEPS_PER_HOUR - 1, -1, -1):
            rate = load(rain, step * lane_count + lane)
            for node in range(len(coefficients) - 1, -1, -1):
                index = node * lane_count + lane
                root, adjoint = load(roots, step * size + index), load(adjoints, index)
                root_factor, downstream = load(roughness_roots, index), broadcast(0)
                factor = root_factor * root_factor
                for edge in range(edge_starts[node], edge_starts[node + 1]):
                    target = load(adjoints, edge_targets[edge] * lane_count + lane)
                    downstream += target * edge_fractions[edge]
                    _add(
                        edge_gradients, edge * lane_count + lane, target * root * root * _TIME_STEP
                    )
                # Below capacity the discharge is constant; the epsilon makes its slope vanish.
                slope = root_factor * coefficients[node, 1] + np.float32(1e-4)
                slope += 2 * root * (factor * coefficients[node, 2] + _TIME_STEP)
                change = (downstream - adjoint) * _TIME_STEP * 2 * root / slope
                store(adjoints, index, adjoint + change)
                _add(node_gradients, index, -change)
                _add(node_gradients, size + index, -change * root * root_factor)
                _add(node_gradients, 2 * size + index, -change * root * root * factor)
                _add(node_gradients, 3 * size + index, (adjoint + change) * rate * _TIME_STEP)


@compile_inline
def _add(array: Array, index: int, vector: Float32Vector) -> None:
    """Add `vector` to `array` from `index`."""
    store(array, index, load(array, index) + vector)


@compile_strict
def interpolate_depths(
    knots: Array, tables: Array, cell_nodes: Ints, volumes: Array, work: Array, depths: Array
) -> None:
    """Evaluate each cell's piecewise linear function of its node's volume.

    Parameters
    ----------
    knots : ndarray
        Increasing volumes, indexed [node, knot]. The last segment is extrapolated, and bends
        towards a square root, since a flood widens as it deepens.
    tables : ndarray
        Depth at each knot [m], indexed [cell, knot].
    cell_nodes : ndarray of int
        The node of each cell.
    volumes : ndarray
        Indexed [map, node].
    work : ndarray
        Work space, indexed [node, 2].
    depths : ndarray
        Receives the depths [m], indexed [map, cell].
    """
    for row in range(len(volumes)):
        for node in range(len(knots)):
            volume, segment = max(volumes[row, node], knots[node, 0]), 0
            lowest, highest = knots[node, 0], knots[node, knots.shape[1] - 1]
            if volume > highest:
                volume = highest + (volume - highest) * np.sqrt(
                    (highest - lowest) / (volume - lowest)
                )
            for knot in range(1, knots.shape[1] - 1):
                segment += volume > knots[node, knot]
            start = knots[node, segment]
            work[node, 0] = segment
            work[node, 1] = (volume - start) / (knots[node, segment + 1] - start)
        for cell in range(len(tables)):
            owner = np.uint64(cell_nodes[cell])
            index, fraction = np.uint32(work[owner, 0]), work[owner, 1]
            start = tables[cell, index]
            depths[row, cell] = start + fraction * (tables[cell, index + np.uint32(1)] - start)
