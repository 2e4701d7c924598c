"""Run a model through its schedule, with frames, progress and checkpoints."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crestline.core.errors import InputError
from crestline.core.parallel import Progress, ignore_progress
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.compute.model_run import ModelRun
from crestline.inundation.compute.results import FloodResults, collect_results
from crestline.inundation.writers.checkpoints import CheckpointHeader, CheckpointStore
from crestline.shallow_water.solver import InstabilityError

MAX_MASS_BALANCE_ERROR = 1e-3


class UnstableRunError(InputError):
    """The simulation broke down, so it has no results."""


@dataclass
class Checkpointing:
    """Where and how often a run saves its state.

    Attributes
    ----------
    store : CheckpointStore
    interval : float
        Wall-clock time between checkpoints [s].
    must_resume : bool
        Whether a checkpoint that does not fit the case is an error, as opposed to being discarded.
    compute_case_digest : callable
        Identifies the case. It reads all input files, so it is called only if needed.
    """

    store: CheckpointStore
    interval: float
    must_resume: bool
    compute_case_digest: Callable[[], str]

    @cached_property
    def case_digest(self) -> str:
        """The result of `compute_case_digest`."""
        return self.compute_case_digest()


def simulate_model(
    model: InundationModel,
    *,
    store_frame: Callable[..., None] | None = None,
    checkpointing: Checkpointing | None = None,
    thread_count: int | None = None,
    progress: Progress = ignore_progress,
    stage: str = "Simulating",
) -> FloodResults:
    """Simulate a model to its end.

    Parameters
    ----------
    model : InundationModel
        The case to run.
    store_frame : callable, optional
        Receives each frame's time [s] and north-up depth [m]; with a slide, also its thickness
        and the bed [m].
    checkpointing : Checkpointing, optional
        None saves no checkpoints.
    thread_count : int, optional
        All cores by default.
    progress : callable
        Receives the progress of each stage.
    stage : str
        The name that `progress` receives.

    Returns
    -------
    FloodResults

    Raises
    ------
    UnstableRunError
        If the solution diverges or loses mass.
    """
    stop_times = model.schedule.stop_times
    is_frame = np.isin(stop_times, model.schedule.frame_times)
    last_index = len(stop_times) - 1
    progress(stage, 0, last_index)
    run, first_index, cpu_time = _create_run(model, checkpointing, thread_count)
    saved_at = time.monotonic()
    for index in range(first_index, last_index + 1):
        started_at = time.process_time()
        try:
            run.advance_to(float(stop_times[index]))
        except InstabilityError as error:
            raise _describe_instability(model, error) from error
        cpu_time += time.process_time() - started_at
        if store_frame and is_frame[index]:
            frames = [run.solver.get_depth()]
            for slide in run.solver.get_slide_results():
                frames += [slide.deposit, run.solver.get_bed()]
            store_frame(float(stop_times[index]), *(frame[::-1] for frame in frames))
        if checkpointing and time.monotonic() - saved_at >= checkpointing.interval:
            header = CheckpointHeader(checkpointing.case_digest, index, cpu_time)
            checkpointing.store.save_state(header, run.export_state())
            saved_at = time.monotonic()
        if index:
            progress(stage, index, last_index)
    results = collect_results(run.model, run.solver, cpu_time, run.breach_start_times)
    mass_error = abs(results.mass_balance.relative_error)
    if not mass_error <= MAX_MASS_BALANCE_ERROR:
        raise UnstableRunError(
            f"The run has a relative mass balance error of {mass_error:.2g}, above the limit of"
            f" {MAX_MASS_BALANCE_ERROR:g}, so no results were written.",
            hint="Check the terrain for spikes, and the units of the inflows and levels.",
        )
    return results


def _create_run(
    model: InundationModel, checkpointing: Checkpointing | None, thread_count: int | None
) -> tuple[ModelRun, int, float]:
    """Return the run, at the checkpoint if there is one, its next stop and its CPU time [s]."""
    if checkpointing and checkpointing.store.has_checkpoint:
        try:
            run, header = _restore_run(model, checkpointing, thread_count)
        except InputError:
            if checkpointing.must_resume:
                raise
        else:
            return run, header.stop_index + 1, header.cpu_time
    if checkpointing:
        checkpointing.store.delete_files()
    return ModelRun(model, thread_count), 0, 0.0


def _restore_run(
    model: InundationModel, checkpointing: Checkpointing, thread_count: int | None
) -> tuple[ModelRun, CheckpointHeader]:
    """Continue from the checkpoint, if it belongs to this case."""
    header, state = checkpointing.store.load_state()
    hint = "Run without --resume to start again."
    if header.case_digest != checkpointing.case_digest:
        raise InputError("The case or its files have changed since the checkpoint.", hint=hint)
    try:
        stop_time = model.schedule.stop_times[header.stop_index]
        if header.stop_index < 0 or not np.isclose(state["time"], stop_time):
            raise ValueError(f"its time is not that of stop {header.stop_index}")
        return ModelRun(model, thread_count, state), header
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise InputError(f"The checkpoint does not fit the case: {error}", hint=hint) from None


def _describe_instability(model: InundationModel, error: InstabilityError) -> UnstableRunError:
    """Name the time and the coordinates at which the run broke down."""
    grid = model.inputs.grid
    x, y = grid.x[error.column], grid.y[::-1][error.row]
    hint = "Check the terrain there for spikes or undeclared no-data, and the units of the forcing."
    if model.dispersion.is_enabled:
        hint += " Or set dispersion = false in [physics]."
    return UnstableRunError(
        f"The run became unstable at t = {error.time:.6g} s near ({x:.9g}, {y:.9g}), so no results"
        " were written.",
        hint=hint,
    )
