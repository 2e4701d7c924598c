"""A model's solver, and the breaches and the outlet that its flow opens."""

import math

import numpy as np

from crestline.core.arrays import Array
from crestline.inundation.compute.model import (
    InundationModel,
    list_breach_start_times,
    open_river_outlet,
    schedule_breaches,
)
from crestline.shallow_water.solver import ShallowWaterSolver

_START_TIMES_KEY, _OUTLET_TIME_KEY = "breach_start_times", "river_outlet_time"


class ModelRun:
    """A simulation in progress.

    Parameters
    ----------
    model : InundationModel
        The case to run.
    thread_count : int or None
        All cores if None.
    state : dict of ndarray, optional
        From `export_state`, to continue a run.

    Attributes
    ----------
    model : InundationModel
        Replaced when its pool outlet becomes a river's.
    solver : ShallowWaterSolver
        Replaced then, and whenever a breach is triggered.
    breach_start_times : list of float
        In s; NaN for a breach whose trigger has not been reached.
    """

    def __init__(
        self,
        model: InundationModel,
        thread_count: int | None,
        state: dict[str, Array] | None = None,
    ) -> None:
        self.model, self._thread_count = model, thread_count
        self._outlet_time: float | None = None
        if state is not None and _OUTLET_TIME_KEY in state:
            self._open_outlet(float(state[_OUTLET_TIME_KEY]))
        self.breach_start_times = list_breach_start_times(model.inputs.settings)
        if state is not None and model.triggers:
            self.breach_start_times = state[_START_TIMES_KEY].tolist()
        self.solver = self._create_solver(state)

    def _open_outlet(self, time: float) -> None:
        """Turn the pool outlet into a river's at `time` [s]."""
        self.model, self._outlet_time = open_river_outlet(self.model, time), time

    def _create_solver(self, state: dict[str, Array] | None) -> ShallowWaterSolver:
        """Create the solver for the current start times, at `state` if there is one."""
        model = self.model
        problem = model.problem
        if model.triggers:
            problem = schedule_breaches(model, self.breach_start_times)
        solver = ShallowWaterSolver(problem, thread_count=self._thread_count)
        if state is not None:
            solver.import_state(state)
        return solver

    def advance_to(self, end_time: float) -> None:
        """Advance, and start each breach from the time step at which its trigger was reached.

        Parameters
        ----------
        end_time : float
            Time [s]. The bed of a triggered breach catches up at this time.
        """
        start_time = self.solver.time
        self.solver.advance_to(end_time)
        has_started = False
        for trigger in self.model.triggers:
            if math.isnan(self.breach_start_times[trigger.breach_index]):
                time = trigger.find_start_time(self.solver.get_records(start_time))
                self.breach_start_times[trigger.breach_index] = time
                has_started |= not math.isnan(time)
        if self.model.pool_outlet and self.model.pool_outlet.is_exceeded(self.solver):
            self._open_outlet(end_time)
            has_started = True
        if has_started:
            self.solver = self._create_solver(self.solver.export_state())

    def export_state(self) -> dict[str, Array]:
        """Return the solver's state, and the times of the triggers and of the outlet.

        Returns
        -------
        dict of ndarray
            Numeric arrays by name, which the next step overwrites.
        """
        state = self.solver.export_state()
        if self.model.triggers:
            state[_START_TIMES_KEY] = np.array(self.breach_start_times)
        if self._outlet_time is not None:
            state[_OUTLET_TIME_KEY] = np.array(self._outlet_time)
        return state
