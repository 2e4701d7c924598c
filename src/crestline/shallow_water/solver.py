"""The time loop."""

import math
import os

import numpy as np

from crestline.core.arrays import Array
from crestline.core.constants import GRAVITY
from crestline.numerics.threading import create_task_queue, start_workers
from crestline.shallow_water import source_forcing
from crestline.shallow_water.bed_forcing import BedForcing
from crestline.shallow_water.boundary_conditions import SIDE_NAMES
from crestline.shallow_water.boundary_forcing import BoundaryForcing, list_boundary_sections
from crestline.shallow_water.exterior import create_exterior_problem
from crestline.shallow_water.flood_maps import finish_maps
from crestline.shallow_water.initial_state import write_initial_state
from crestline.shallow_water.kernels import layout
from crestline.shallow_water.kernels.hydrostatic import SCRATCH_LENGTH
from crestline.shallow_water.kernels.sampling import record_max_level
from crestline.shallow_water.kernels.step import run_step_tasks
from crestline.shallow_water.pressure_solver import PressureSchedule
from crestline.shallow_water.problem import MAX_WAVE_SPEED, ShallowWaterProblem
from crestline.shallow_water.recorder import StepRecorder
from crestline.shallow_water.recording import FloodMaps, MassBalance, SolverRecords
from crestline.shallow_water.slides.bodies import create_slide_body
from crestline.shallow_water.slides.measurement import measure_slide
from crestline.shallow_water.slides.results import SlideResult
from crestline.shallow_water.storage import SolverStorage, allocate_aligned

COURANT_NUMBER = 0.9
"""The time step times the maximum of (|u| + c) / dx + (|v| + c) / dy. The stability limit is 1."""
MAX_STEP_GROWTH = 1.5
STATE_VERSION = 1
"""The version of the arrays of `ShallowWaterSolver.export_state`."""


class InstabilityError(ArithmeticError):
    """The solution is no longer finite, or a speed exceeds `MAX_WAVE_SPEED`.

    Parameters
    ----------
    time : float
        The end of the step that failed [s].
    row, column : int
        The cell with the highest speed.
    """

    def __init__(self, time: float, row: int, column: int) -> None:
        super().__init__(time, row, column)
        self.time, self.row, self.column = time, row, column

    def __str__(self) -> str:
        return (
            f"the solution became unstable at time {self.time:g} s, in row {self.row} and column"
            f" {self.column}"
        )


def _get_field_count(dispersion: bool) -> int:
    """Return the number of fields that a solver allocates."""
    return layout.DISPERSIVE_FIELD_COUNT if dispersion else layout.HYDROSTATIC_FIELD_COUNT


class ShallowWaterSolver:
    """Advances a problem in time.

    Parameters
    ----------
    problem : ShallowWaterProblem
        The simulation.
    thread_count : int, optional
        Number of threads; by default, one for each available core. Results do not depend on it.
    """

    def __init__(self, problem: ShallowWaterProblem, thread_count: int | None = None) -> None:
        if thread_count is None:
            thread_count = os.process_cpu_count() or 1
        if thread_count < 1:
            raise ValueError(f"thread_count must be >= 1, got {thread_count}")
        grid = problem.grid
        self.time, self.step_count = 0.0, 0
        self._is_released = False
        self._storage = storage = SolverStorage(
            grid.bed.shape, _get_field_count(problem.dispersion)
        )
        self._slides = [create_slide_body(slide, problem, storage) for slide in problem.slides]
        motions = [*problem.bed_motions, *(slide.motion for slide in self._slides)]
        self._max_frequency = write_initial_state(problem, motions, storage)
        self._recorder = StepRecorder(problem, storage, list_boundary_sections(problem))
        self._boundaries = BoundaryForcing(problem, storage, self._recorder)
        self._exteriors = {
            side_index: ShallowWaterSolver(exterior, thread_count=1)
            for side_index in range(len(SIDE_NAMES))
            if (exterior := create_exterior_problem(problem, storage, side_index))
        }
        self._sources = source_forcing.SourceForcing(problem, storage)
        self._bed = BedForcing(grid, motions, storage) if motions else None
        self._pressure = None
        if problem.dispersion:
            max_depth = max(storage.get_state(layout.DEPTH).max(), self._boundaries.max_depth)
            self._pressure = PressureSchedule(storage, max_depth)
            self._boundaries.equalise_levels()

        self._cell_area = grid.cell_size_x * grid.cell_size_y
        self._inverse_size_sum = 1 / grid.cell_size_x + 1 / grid.cell_size_y
        # Water at rest on a slope accelerates at up to g, however small its wave speed is.
        self._step_limit = math.sqrt(1 / (GRAVITY * self._inverse_size_sum))
        self._initial_volume = self._compute_volume()
        self._recorder.record_step(0, 0.0, 0.0)

        self._thread_count = min(thread_count, len(storage.totals))
        self._queue = create_task_queue(len(storage.totals))
        self._kernel_arguments = (
            self._queue,
            storage.steps,
            storage.fields,
            allocate_aligned(self._thread_count, SCRATCH_LENGTH),
            self._recorder.faces,
            self._recorder.face_starts,
            storage.activity,
            storage.spans,
            storage.frequencies,
            storage.totals,
            None if self._pressure is None else self._pressure.weights,
        )

    @property
    def cell_update_count(self) -> int:
        """The number of cell updates so far, without the cells that were skipped."""
        return int(self._storage.totals["update_count"].sum())

    @property
    def wet_open_sides(self) -> tuple[str, ...]:
        """The names of the open sides that have water beyond them, and no free outflow."""
        return tuple(self._boundaries.wet_open_sides)

    def advance_to(self, end_time: float) -> None:
        """Advance to exactly `end_time` [s].

        Parameters
        ----------
        end_time : float
            Time [s], not before the current one.

        Raises
        ------
        InstabilityError
            If the solution diverges. The solver's state is then not a result.
        """
        if not self.time <= end_time < math.inf:
            raise ValueError(f"end_time must be finite and >= {self.time}, got {end_time}")
        self._check_not_released()
        self._check_stability()
        with start_workers(self._queue, self._thread_count - 1, self._run_tasks):
            while self.time < end_time:
                stop_time = min(end_time, self._sources.load_rain(self.time))
                if self._bed is not None:
                    stop_time = min(stop_time, self._bed.get_next_start(self.time))
                # Equal steps avoid a very short last one.
                remaining = float(stop_time) - self.time
                step_count = math.ceil(remaining / self._update_step_limit())
                self._advance_step(
                    self.time + remaining / step_count if step_count > 1 else stop_time
                )

    def _run_tasks(self, thread_index: int) -> float:
        """Call the step kernel as thread `thread_index`."""
        return run_step_tasks(thread_index, *self._kernel_arguments)

    def _update_step_limit(self) -> float:
        """Return the longest stable time step [s], also for the water that the step adds."""
        frequency_per_root_depth = math.sqrt(GRAVITY) * self._inverse_size_sum
        boundary_frequency = frequency_per_root_depth * math.sqrt(self._boundaries.max_depth)
        rise_rate = self._sources.max_rise_rate + self._boundaries.max_rise_rate
        source_frequency = (COURANT_NUMBER * frequency_per_root_depth**2 * rise_rate) ** (1 / 3)
        frequency = max(self._max_frequency, boundary_frequency, source_frequency, 1e-9)
        for slide in self._slides:
            frequency = max(frequency, slide.get_max_frequency(self.time))
        self._step_limit = min(COURANT_NUMBER / frequency, MAX_STEP_GROWTH * self._step_limit)
        return self._step_limit

    def _advance_step(self, end_time: float) -> None:
        """Advance by one time step, to `end_time` [s]."""
        step, start_time, time_step = self._storage.step, self.time, end_time - self.time
        step["time_step"], step["end_time"] = time_step, end_time
        for slide in self._slides:
            slide.advance_motion(start_time, end_time)
        if self._bed is not None:
            self._bed.move_bed(self.time + time_step / 2)
        if self._pressure is not None:
            self._pressure.prepare_step(time_step, self._step_limit)
            if self._bed is not None:
                self._bed.write_bed_rate(end_time, 1 - step["buffer"])
        self._sources.add_inflows(self.time, time_step)
        self._update_exteriors()
        self._boundaries.fill_ghost_cells(self.time, time_step)
        self._max_frequency = self._run_tasks(0)
        self.time, self.step_count = float(end_time), self.step_count + 1
        step["buffer"] = self.step_count % 2
        self._check_stability()
        for slide in self._slides:
            self._max_frequency = max(self._max_frequency, slide.apply_drag(start_time, self.time))
        if self._bed is not None:
            self._bed.move_bed(self.time)
            if self._slides:
                self._bed.update_time_ranges()
            record_max_level(self._storage.steps, self._storage.fields, self._storage.spans)
        self._sources.drain_outlets()
        self._recorder.record_step(self.step_count, self.time, time_step)

    def _update_exteriors(self) -> None:
        """Advance the water beyond the open sides to the current time, and impose it."""
        for side_index, exterior in self._exteriors.items():
            exterior.advance_to(self.time)
            depth, velocity = map(exterior._storage.get_state, (layout.DEPTH, layout.VELOCITY_X))
            self._boundaries.set_exterior_state(side_index, depth[0], velocity[0])

    def _check_stability(self) -> None:
        """Raise InstabilityError if the last step produced an impossible wave speed."""
        if self._max_frequency < MAX_WAVE_SPEED * self._inverse_size_sum:
            return
        depth, u, v = map(self._storage.get_state, range(layout.STATE_FIELD_COUNT))
        with np.errstate(all="ignore"):
            speed = abs(u) + abs(v) + np.sqrt(GRAVITY * depth)
        row, column = np.unravel_index(speed.argmax(), speed.shape)  # The first NaN, if any.
        raise InstabilityError(self.time, int(row), int(column))

    def _mask_no_data(self, values: Array) -> Array:
        """Set the no-data cells of `values` to NaN, in place."""
        values[self._storage.get_field(layout.BED) == layout.NO_DATA_BED] = np.nan
        return values

    def get_bed(self) -> Array:
        """Return the bed elevation [m]; NaN at no-data cells.

        Returns
        -------
        ndarray
            A float32 copy.
        """
        return self._mask_no_data(self._storage.get_field(layout.BED).copy())

    def get_depth(self) -> Array:
        """Return the depth [m]; NaN at no-data cells.

        Returns
        -------
        ndarray
            A float32 copy.
        """
        return self._mask_no_data(self._storage.get_state(layout.DEPTH).copy())

    def get_level(self) -> Array:
        """Return bed + depth [m]; NaN at no-data cells.

        Returns
        -------
        ndarray
            A float32 copy.
        """
        storage = self._storage
        return self._mask_no_data(storage.get_field(layout.BED) + storage.get_state(layout.DEPTH))

    def get_velocity(self) -> tuple[Array, Array]:
        """Return the eastward and the northward velocity [m/s]; NaN at no-data cells.

        Returns
        -------
        tuple of ndarray
            Float32 copies.
        """
        return (
            self._mask_no_data(self._storage.get_state(layout.VELOCITY_X).copy()),
            self._mask_no_data(self._storage.get_state(layout.VELOCITY_Y).copy()),
        )

    def get_maps(self) -> FloodMaps:
        """Return a copy of the maps over all time steps so far.

        Returns
        -------
        FloodMaps
            Float32 rasters.
        """
        self._check_not_released()
        return finish_maps(self._storage, self.time, in_place=False)

    def release_maps(self) -> FloodMaps:
        """Return the maps in the solver's own memory. It cannot then advance or be exported.

        Returns
        -------
        FloodMaps
            Float32 views.
        """
        self._check_not_released()
        self._is_released = True
        return finish_maps(self._storage, self.time, in_place=True)

    def _check_not_released(self) -> None:
        """Raise RuntimeError after `release_maps`."""
        if self._is_released:
            raise RuntimeError("release_maps has ended this simulation")

    def get_records(self, start_time: float = 0.0) -> SolverRecords:
        """Return the time series of the gauges and the sections.

        Parameters
        ----------
        start_time : float
            Earlier rows are left out [s]. Not after the current time.

        Returns
        -------
        SolverRecords
            One row for each recorded step.
        """
        return self._recorder.get_records(start_time)

    def get_slide_results(self) -> tuple[SlideResult, ...]:
        """Return the deposit and the measurements of each slide.

        Returns
        -------
        tuple of SlideResult
            In the order of `ShallowWaterProblem.slides`.
        """
        return tuple(measure_slide(slide) for slide in self._slides)

    def _compute_volume(self) -> float:
        """Return the volume of water on the grid [m³], without the rounding residuals."""
        return float(self._storage.get_state(layout.DEPTH).sum(dtype=float)) * self._cell_area

    def get_mass_balance(self) -> MassBalance:
        """Return the volumes since time 0.

        Returns
        -------
        MassBalance
            [m³]
        """
        boundary_inflow, boundary_outflow = self._recorder.volumes[-2:].tolist()
        volumes = self._sources.volumes.tolist()
        return MassBalance(
            initial_volume=self._initial_volume,
            final_volume=self._compute_volume(),
            boundary_inflow=boundary_inflow,
            boundary_outflow=boundary_outflow + volumes[source_forcing.OUTLET_VOLUME],
            inflow=volumes[source_forcing.INFLOW_VOLUME],
            rain=volumes[source_forcing.RAIN_VOLUME],
            infiltration=math.fsum(self._storage.totals["infiltrated_depth"]) * self._cell_area,
        )

    def _get_state_views(self) -> dict[str, Array]:
        """Return views of the arrays that carry information from one step to the next."""
        storage = self._storage
        views = {
            name: storage.get_field(field)
            for name, field in layout.list_stored_fields(storage.step).items()
        }
        if self._pressure is not None:
            views["time_steps"] = self._pressure.time_steps
        for index, slide in enumerate(self._slides):
            prefix = f"slide_{index}."
            views |= {prefix + name: view for name, view in slide.get_state_views().items()}
        return views | {
            "depth": storage.get_state(layout.DEPTH),
            "velocity_x": storage.get_state(layout.VELOCITY_X),
            "velocity_y": storage.get_state(layout.VELOCITY_Y),
            "infiltrated_depths": storage.totals["infiltrated_depth"],
            "update_counts": storage.totals["update_count"],
            "reference_invariants": self._boundaries.edges["reference_invariant"],
            "source_volumes": self._sources.volumes,
            "section_volumes": self._recorder.volumes,
        }

    def export_state(self) -> dict[str, Array]:
        """Return all that `import_state` needs, as named arrays that the next step overwrites.

        Returns
        -------
        dict of ndarray
            Numeric arrays by name.
        """
        self._check_not_released()
        state = self._get_state_views() | self._storage.export_blocks()
        scalars = {
            "version": STATE_VERSION,
            "time": self.time,
            "step_count": self.step_count,
            "step_limit": self._step_limit,
            "max_frequency": self._max_frequency,
        }
        state |= {name: np.array(value) for name, value in scalars.items()}
        for side_index, exterior in self._exteriors.items():
            prefix = f"{SIDE_NAMES[side_index]}."
            state |= {prefix + name: value for name, value in exterior.export_state().items()}
        return state | self._recorder.export_state()

    def import_state(self, state: dict[str, Array]) -> None:
        """Continue from `state`, bit for bit as its solver would on the same kind of processor.

        Parameters
        ----------
        state : dict of ndarray
            Result of `export_state` for the same problem. This solver must not have advanced yet.
        """
        if self.step_count:
            raise ValueError(f"the solver must be new, but has step_count {self.step_count}")
        if state.get("version") != STATE_VERSION:
            raise ValueError(f"state version must be {STATE_VERSION}, got {state.get('version')}")
        for name, view in (self._get_state_views() | self._storage.export_blocks()).items():
            shape = np.shape(state[name]) if name in state else None
            if shape != view.shape:
                raise ValueError(f"state[{name!r}] must have shape {view.shape}, got {shape}")
        for side_index, exterior in self._exteriors.items():
            prefix = f"{SIDE_NAMES[side_index]}."
            names = [name for name in state if name.startswith(prefix)]
            exterior.import_state({name.removeprefix(prefix): state[name] for name in names})
        self._recorder.import_state(state)
        self.time, self.step_count = float(state["time"]), int(state["step_count"])
        self._step_limit = float(state["step_limit"])
        self._max_frequency = float(state["max_frequency"])
        # A skipped block must hold the same values in both buffers.
        for buffer in (1 - self.step_count % 2, self.step_count % 2):
            self._storage.step["buffer"] = buffer
            for name, view in self._get_state_views().items():
                view[...] = state[name]
        for slide in self._slides:
            slide.restore_state(self.time)
        if self._bed is not None:
            self._bed.move_bed(self.time)
            self._bed.invalidate_bed_rates()
        self._storage.import_blocks(state)
