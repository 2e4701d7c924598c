"""Time loop of a simulation: advance the solver, read the probes, and test for termination."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.parallel import Progress, ignore_progress
from crestline.flume.simulation.compute.probes.incident_wave import IncidentWave
from crestline.flume.simulation.compute.probes.recorder import SeriesRecorder
from crestline.flume.simulation.compute.sea_state.control import SeaStateControl
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan
from crestline.flume.simulation.compute.setup.wave_sources.periodic import PeriodicSource
from crestline.flume.simulation.compute.slides.impact_tracking import SlideMeasurements
from crestline.flume.simulation.compute.sph.solver import SphSolver
from crestline.flume.simulation.compute.sph.state import BODY, BlowUpError, U, W, X, Z
from crestline.flume.simulation.compute.termination import TerminationMonitor

_READINGS_PER_TIME_SCALE = 20
_TRAIN_READINGS_PER_TIME_SCALE = 10
_FRAME_COUNT = 50
_MAX_FRAME_PARTICLES = 40_000
FrameHook = Callable[[int, SphSolver], None]
"""Called with each frame's number, counted from 0, and the solver at that time."""


@dataclass(frozen=True)
class ParticleFrame:
    """Snapshot of the particles for plotting, subsampled if there are many.

    Attributes
    ----------
    time : float
        Simulated time [s].
    x, z : Array
        Particle positions [m].
    speed : Array
        Velocity magnitudes [m/s].
    spacing : float
        Plotting size of a particle [m]; larger than the solver's spacing if subsampled.
    bodies : list[Floats]
        Outlines of the gate, paddle or block.
    is_slide : Array
        Mask of the viscoplastic particles.
    """

    time: float
    x: Array
    z: Array
    speed: Array
    spacing: float
    bodies: list[Floats]
    is_slide: Array

    @property
    def label(self) -> str:
        """The time as a caption, with enough digits to tell successive frames apart."""
        return f"t = {self.time:.3g} s" if self.time < 10 else f"t = {self.time:.2f} s"


@dataclass(frozen=True)
class SimulationRecord:
    """All measurements of one simulation.

    Attributes
    ----------
    plan : SimulationPlan
        Plan that was run, including any reduction of the time step.
    series : dict[str, Floats]
        Time series, by heading of series.csv.
    profile_x : Floats
        Positions of the profile points [m].
    profiles : dict[float, Floats]
        Surface elevation above still water [m], by requested time [s].
    frames : list[ParticleFrame]
        Particle snapshots; empty unless requested.
    incident : IncidentWave | None
        Incident wave, if it was measured.
    runup_has_peaked, overtopping_has_ended : bool
        Termination state at the end of the run.
    particles, escaped_particles : int
        Number of fluid particles, and maximum number found inside a solid.
    steps : int
        Number of time steps.
    impact : SlideMeasurements | None
        Measurements of the slide, if there is one.
    """

    plan: SimulationPlan
    series: dict[str, Floats]
    profile_x: Floats
    profiles: dict[float, Floats]
    frames: list[ParticleFrame]
    incident: IncidentWave | None
    runup_has_peaked: bool
    overtopping_has_ended: bool
    particles: int
    escaped_particles: int
    steps: int
    impact: SlideMeasurements | None = None


def simulate_plan(
    plan: SimulationPlan,
    *,
    threads: int = 1,
    keep_frames: bool = True,
    on_frame: FrameHook | None = None,
    progress: Progress = ignore_progress,
) -> SimulationRecord:
    """Run a simulation, repeating it with half the time step if it becomes unstable.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    threads : int, optional
        Number of threads, which does not affect the result.
    keep_frames : bool, optional
        Whether to keep particle snapshots for figures.
    on_frame : FrameHook | None, optional
        Callback for each frame; its numbering restarts if the run is repeated.
    progress : Progress, optional
        Callback that receives the stage name, the percentage done, and 100.

    Returns
    -------
    SimulationRecord
        The measurements.

    Raises
    ------
    BlowUpError
        If the repeated run is unstable too.
    """
    try:
        return _run_time_loop(plan, threads, keep_frames, on_frame, progress)
    except BlowUpError as error:
        note = f"At the default time step {error}, so the run was repeated with half that step."
    scheme = replace(plan.scheme, courant=plan.scheme.courant / 2)
    plan = replace(plan, scheme=scheme, notes=(*plan.notes, note))
    return _run_time_loop(plan, threads, keep_frames, on_frame, progress)


def _run_time_loop(
    plan: SimulationPlan,
    threads: int,
    keep_frames: bool,
    on_frame: FrameHook | None,
    progress: Progress,
) -> SimulationRecord:
    """Integrate `plan` until it terminates, reading the probes at a fixed interval."""
    water = plan.source.build_fluid(plan.bed, plan.scheme)
    outlet = plan.right if plan.bed.has_crest else np.inf
    solver = SphSolver(water, plan.build_solids(), plan.scheme, outlet=outlet, threads=threads)
    del water
    recorder, termination = SeriesRecorder(plan), TerminationMonitor(plan)
    expected_duration, max_duration = plan.expected_duration, plan.max_duration
    # Use a whole number of time steps between readings, so that no step is shortened.
    rate = (
        _TRAIN_READINGS_PER_TIME_SCALE if plan.case.wave.is_periodic else _READINGS_PER_TIME_SCALE
    )
    steps = max(round(plan.time_scale / rate / plan.scheme.time_step), 1)
    interval = steps * plan.scheme.time_step
    control = None
    if isinstance(plan.source, PeriodicSource):
        control = SeaStateControl(plan, plan.source, solver, interval)
    frame_start, frame_end = plan.frame_window
    stage = f"Simulating {solver.total:,} particles"
    profile_times, profiles = sorted(set(plan.case.gauges.profile_times)), {}
    frames: list[ParticleFrame] = []
    frame_count = escaped = reported_percent = 0
    progress(stage, reported_percent, 100)
    while True:
        termination.observe_reading(recorder.read_probes(solver))
        is_last = solver.time >= max_duration or (termination.can_stop and not profile_times)
        frame_time = frame_start + frame_count * (frame_end - frame_start) / _FRAME_COUNT
        has_frame = is_last or solver.time >= frame_time
        if control:
            control.apply_control(recorder.series)
            has_frame = frame_time <= solver.time <= frame_end
        percent = 100 if is_last else min(int(100 * solver.time / expected_duration), 99)
        if has_frame or percent > reported_percent:
            escaped = max(escaped, solver.count_escaped())
        if has_frame:
            if keep_frames:
                frames.append(_capture_frame(solver))
            if on_frame:
                on_frame(frame_count, solver)
            frame_count += 1
        while reported_percent < percent:
            progress(stage, reported_percent := reported_percent + 1, 100)
        if is_last:
            break
        until = solver.time + interval
        until = max_duration if until > max_duration - interval / 10 else until
        while profile_times and profile_times[0] <= until:
            _advance_if_later(solver, time := profile_times.pop(0))
            profiles[time] = recorder.surface.measure_profile(solver)
        _advance_if_later(solver, until)
    series = recorder.build_series(interval)
    return SimulationRecord(
        plan,
        control.complete_series(series) if control else series,
        recorder.surface.x,
        profiles,
        frames,
        recorder.incident.compute_wave(),
        termination.runup_has_peaked,
        termination.overtopping_has_ended,
        solver.total,
        escaped,
        solver.steps,
        recorder.slide.compute_impact(recorder.series) if recorder.slide else None,
    )


def _advance_if_later(solver: SphSolver, until: float) -> None:
    """Advance `solver` to `until` [s], unless it has already reached that time."""
    if until > solver.time:
        solver.advance_to(until)


def _capture_frame(solver: SphSolver) -> ParticleFrame:
    """Copy the current particles, subsampled to at most `_MAX_FRAME_PARTICLES`."""
    stride = -(-solver.total // _MAX_FRAME_PARTICLES)
    x, z, u, w, slide_number = (solver.get_field(row)[::stride] for row in (X, Z, U, W, BODY))
    spacing = solver.scheme.spacing * min(stride, 1.5 * stride**0.5)
    bodies = [
        solver.compute_outline(body) for body, solid in enumerate(solver.solids) if solid.is_moving
    ]
    return ParticleFrame(
        solver.time, x.copy(), z.copy(), np.hypot(u, w), spacing, bodies, slide_number > 0
    )
