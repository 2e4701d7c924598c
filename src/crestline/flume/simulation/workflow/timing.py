"""The solver's CPU time: its estimate before a run, and its measurement."""

import time
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

from crestline.core.errors import AssumptionWarning
from crestline.flume.settings.case import FlumeCase
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan, plan_case
from crestline.flume.simulation.compute.sph.solver import SphSolver
from crestline.flume.simulation.compute.time_loop import SimulationRecord, simulate_plan

_CPU_SECONDS_PER_UPDATE = 1.5e-7
"""Cost of one particle for one time step [s], on an AVX2 core."""
_LONG_RUN_CPU_MINUTES = 30


def warn_if_long_running(plans: Sequence[SimulationPlan]) -> None:
    """Issue an AssumptionWarning with the estimated CPU time, if it exceeds 30 minutes.

    Parameters
    ----------
    plans : Sequence[SimulationPlan]
        Plans of the simulations that are about to run.
    """
    updates = sum(plan.effective_particle_count * plan.step_count for plan in plans)
    if (minutes := updates * _CPU_SECONDS_PER_UPDATE / 60) > _LONG_RUN_CPU_MINUTES:
        message = (
            f"This will take roughly {minutes / 60:,.1f} CPU hours. A numerics.spacing 1.5 times as"
            " coarse takes a third of the time."
        )
        warnings.warn(message, AssumptionWarning, stacklevel=3)


def time_simulation(
    plan: SimulationPlan, *, threads: int = 1, **options: Any
) -> tuple[SimulationRecord, float]:
    """Compile the kernels that a plan needs, then run and time it.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    threads : int, optional
        Number of threads.
    **options : Any
        `keep_frames`, `on_frame` and `progress`, as for `simulate_plan`.

    Returns
    -------
    record : SimulationRecord
        The measurements.
    cpu_seconds : float
        CPU time of the simulation [s].
    """
    _compile_kernels()
    if plan.case.slide and plan.case.slide.material == "viscoplastic":
        water = plan.source.build_fluid(plan.bed, plan.scheme)
        SphSolver(water, plan.build_solids(), plan.scheme).advance_to(plan.scheme.time_step)
    # A cluster's worker may have other cases in its other threads.
    clock = time.thread_time if threads == 1 else time.process_time
    start = clock()
    return simulate_plan(plan, threads=threads, **options), clock() - start


@cache
def _compile_kernels() -> None:
    """Compile the water kernels, or load them from the cache, by running a minimal case."""
    minimal_case = {
        "flume": {"depth": 1, "length": 2},
        "wave": {"kind": "still"},
        "numerics": {"spacing": 0.2, "duration": 0.01},
    }
    simulate_plan(plan_case(FlumeCase.model_validate(minimal_case)), keep_frames=False)
