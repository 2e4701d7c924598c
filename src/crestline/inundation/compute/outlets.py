"""Whether an open side that starts wet is a river's outlet, as opposed to a lake or a sea."""

import math
from dataclasses import dataclass

import numpy as np

from crestline.core.constants import GRAVITY
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.inundation.compute.initial_state import EDGES, NORMAL_AXES
from crestline.inundation.compute.inputs import CaseInputs
from crestline.inundation.settings import SIDES, Side
from crestline.shallow_water.solver import ShallowWaterSolver

_OUTLET_REACH_CELL_COUNT = 20
_MIN_RIVER_FROUDE_NUMBER = 0.25
"""Of the flood through the initial section. Below it, a sea's level changes by under 25 %
of the depth, and the slope of its bed says nothing about the flow."""


@dataclass(frozen=True)
class PoolOutlet:
    """An open side under a level pool, which a larger discharge turns into a river's outlet.

    The pool is then below the flood's normal depth, and holding it would draw the river down.

    Attributes
    ----------
    side : Side
        The side of the grid.
    max_discharge : float
        The largest outflow whose level the pool controls [m³/s].
    cell_width : float
        Along the side [m].
    """

    side: Side
    max_discharge: float
    cell_width: float

    def is_exceeded(self, solver: ShallowWaterSolver) -> bool:
        """Compare the current outflow through the side with `max_discharge`.

        Parameters
        ----------
        solver : ShallowWaterSolver
            The run in progress.

        Returns
        -------
        bool
        """
        edge, axis = EDGES[self.side], NORMAL_AXES[self.side]
        discharges = solver.get_depth()[::-1][edge] * solver.get_velocity()[axis][::-1][edge]
        sign = 1 if self.side in ("east", "north") else -1
        return bool(sign * self.cell_width * np.nansum(discharges) > self.max_discharge)


def find_pool_outlet(inputs: CaseInputs, bed: Raster, depth: Raster) -> PoolOutlet | None:
    """Find the side through which a flood leaves a level pool on a falling bed.

    Parameters
    ----------
    inputs : CaseInputs
        The case's data.
    bed, depth : ndarray
        North-up, at t = 0 [m].

    Returns
    -------
    PoolOutlet or None
        None unless exactly one open side starts wet, under a level at rest, and the case has
        no slide, wave or tide.
    """
    settings, initial = inputs.settings, inputs.initial
    kinds = {side: settings.boundaries.get_side(side).kind for side in SIDES}
    wet_sides = [side for side in SIDES if kinds[side] == "open" and depth[EDGES[side]].any()]
    is_level_pool = settings.initial.level is not None and not (
        np.any(initial.velocity_x) or np.any(initial.velocity_y) or initial.uplift is not None
    )
    has_waves = settings.slide or not set(kinds.values()) <= {"open", "wall", "inflow"}
    if len(wet_sides) != 1 or has_waves or not is_level_pool:
        return None
    (side,) = wet_sides
    depths = depth[EDGES[side]].astype(float)
    width = inputs.grid.cell_size_m[1 - NORMAL_AXES[side]]
    index = int(depths.argmax())
    slope = measure_outlet_slope(bed, inputs.grid, side, index)
    manning = np.broadcast_to(inputs.manning, bed.shape)[EDGES[side]][index]
    if not (slope > 0 and manning > 0):
        return None
    normal_discharge = width * np.sum(depths ** (5 / 3)) * math.sqrt(slope) / manning
    critical_discharge = width * np.sum(depths * np.sqrt(GRAVITY * depths))
    threshold = max(normal_discharge, _MIN_RIVER_FROUDE_NUMBER * critical_discharge)
    return PoolOutlet(side, float(threshold), width)


def measure_outlet_slope(bed: Raster, grid: RasterGrid, side: Side, index: int) -> float:
    """Measure the bed's mean fall towards a cell of a side.

    Parameters
    ----------
    bed : ndarray
        North-up [m].
    grid : RasterGrid
        The computational grid.
    side : Side
        The side of the grid.
    index : int
        Of the cell along that side.

    Returns
    -------
    float
        In m/m; NaN next to no-data.
    """
    axis = NORMAL_AXES[side]
    profile = bed[index] if axis == 0 else bed[:, index]
    if side in ("east", "south"):
        profile = profile[::-1]
    profile = profile[:_OUTLET_REACH_CELL_COUNT]
    return float(profile[-1] - profile[0]) / (max(len(profile) - 1, 1) * grid.cell_size_m[axis])
