"""Return of the overtopped water to the flume, so that the still-water level holds."""

import math

import numpy as np

from crestline.flume.simulation.compute.sea_state.wave_maker import LEVEL_WINDOW_LENGTH
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan
from crestline.flume.simulation.compute.setup.wave_sources.periodic import DAMPING_ZONE_LENGTH
from crestline.flume.simulation.compute.sph.interpolation import sum_energies
from crestline.flume.simulation.compute.sph.solver import SphSolver
from crestline.flume.simulation.compute.sph.state import REST_VOLUME, VOLUME, U, W, X, Z

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2
# Particles are returned in batches, since each needs a neighbour search.
_BATCH_INTERVAL = 0.3
"""In √(h/g)."""


class ReturnFlow:
    """Pump that moves particles from behind the crest onto the surface of the damping zone.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.

    Attributes
    ----------
    volume : float
        Volume returned so far [m³/m].
    energy : float
        Net energy that the pump has removed so far [J/m].
    """

    def __init__(self, plan: SimulationPlan) -> None:
        self._plan, self._crest_end = plan, plan.bed.crest_edges[1]
        self.volume = self.energy = 0.0
        self._next_time, self._batch_count = 0.0, 0

    def return_particles(self, solver: SphSolver, paddle_x: float) -> None:
        """Return a batch of the overtopped particles, if one is due.

        Parameters
        ----------
        solver : SphSolver
            Solver, updated in place.
        paddle_x : float
            Position of the paddle's face [m].
        """
        plan, support = self._plan, self._plan.scheme.support
        if not plan.bed.has_crest or solver.time < self._next_time:
            return
        x, z = solver.state[X, : solver.total], solver.state[Z, : solver.total]
        # A particle within the kernel support of the crest still affects the flow over it.
        is_detached = (x > self._crest_end + support) | (z < plan.bed.top - support)
        waiting = np.flatnonzero((x > self._crest_end) & is_detached)
        if not len(waiting):
            return
        self._next_time = solver.time + _BATCH_INTERVAL * plan.time_scale
        self._batch_count += 1
        length = (DAMPING_ZONE_LENGTH - LEVEL_WINDOW_LENGTH) * plan.depth - support
        # A tenth at a time spreads one wave's volume over about a period.
        count = min(math.ceil(len(waiting) / 10), int(length / plan.scheme.spacing / 2))
        fractions = (np.arange(count) + self._batch_count * _GOLDEN_RATIO % 1) / count
        inlets = paddle_x + LEVEL_WINDOW_LENGTH * plan.depth + length * fractions
        columns = waiting[np.argsort(-x[waiting])[:count]]
        self.volume += float(solver.state[REST_VOLUME, columns].sum(dtype=float))
        energy = _sum_total_energy(solver)
        solver.relocate_particles(columns, np.array([self._find_inlet(solver, x) for x in inlets]))
        self.energy += energy - _sum_total_energy(solver)

    def _find_inlet(self, solver: SphSolver, x: float) -> tuple[float, float, float, float]:
        """Return x, z, u and w of a particle that rests on the surface at `x` [m]."""
        spacing = self._plan.scheme.spacing
        weights = np.maximum(1 - np.abs(solver.get_field(X) - x) / (3 * spacing), 0)
        depth = float(solver.get_field(VOLUME) @ weights) / (3 * spacing)
        weights *= np.exp(np.minimum(solver.get_field(Z) - depth, 0) / spacing)
        u, w = (np.average(solver.get_field(row), weights=weights) for row in (U, W))
        return x, depth + spacing / 2, u, w


def _sum_total_energy(solver: SphSolver) -> float:
    """Return the kinetic, potential and elastic energy of all fluid particles [J/m]."""
    return sum(sum_energies(0, solver.total, solver.state, solver.bulk_modulus)[1:])
