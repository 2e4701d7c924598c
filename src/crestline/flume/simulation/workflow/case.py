"""Workflow of one case: read, plan, simulate, and write the results and report."""

import os
from contextlib import nullcontext
from dataclasses import replace

from crestline.core.parallel import Progress, ignore_progress
from crestline.flume.simulation.compute.case_run import REFINEMENT_RATIO
from crestline.flume.simulation.compute.results import compute_results
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan, plan_case
from crestline.flume.simulation.readers.case_file import parse_case
from crestline.flume.simulation.workflow.case_result import FlumeRun
from crestline.flume.simulation.workflow.timing import time_simulation, warn_if_long_running
from crestline.flume.simulation.writers.case_results import (
    CASE_OUTPUT,
    PROFILE_FILES,
    VTK_FILES,
    encode_case_results,
)
from crestline.flume.simulation.writers.vtk import VtkSeries
from crestline.io.files import record_inputs
from crestline.io.output_directory import OutputDirectory
from crestline.io.toml import SettingsSource, load_settings_tables

# With fewer particles per thread, dispatch overhead cancels much of the gain.
_MIN_PARTICLES_PER_THREAD = 15_000


def run_case(
    case: SettingsSource,
    *,
    out: str | os.PathLike[str] | None = None,
    refine: bool = False,
    vtk: bool = False,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> FlumeRun:
    """Simulate one flume case with the SPH solver.

    Parameters
    ----------
    case : SettingsSource
        Path of a case file, or a dict of its tables.
    out : str | os.PathLike[str] | None, optional
        Output directory for the results, report and animation; by default nothing is written.
    refine : bool, optional
        Whether to repeat the case at a 1.5 times finer spacing; see the result's `changes`.
    vtk : bool, optional
        Whether to write the particles for ParaView too.
    threads : int | None, optional
        Number of threads; by default chosen from the particle count. It does not affect the
        results.
    overwrite : bool, optional
        Whether to replace files in `out` that this job did not write, other than inputs.
    progress : Progress, optional
        Callback that receives the stage name, the finished count and the total count.

    Returns
    -------
    FlumeRun
        Scalar `results`, time series in `record.series`, and `cautions`.

    Raises
    ------
    InputError
        If the case is invalid or over the size limits.
    BlowUpError
        If the simulation is unstable even with half the time step.
    """
    with record_inputs() as inputs:
        tables, name, base_directory = load_settings_tables(case, "the case")
        plan = parse_case(tables, name, base_directory)
    refined_plan = _refine_plan(plan) if refine else None
    output = None
    if out is not None:
        unused = [] if vtk else list(VTK_FILES)
        if not plan.case.gauges.profile_times:
            unused += PROFILE_FILES
        output = OutputDirectory(
            out, CASE_OUTPUT, inputs=inputs, overwrite=overwrite, unused=unused
        )
    warn_if_long_running([plan, refined_plan] if refined_plan else [plan])
    with output.open_staging() if output and vtk else nullcontext() as staging:
        vtk_writer = VtkSeries(staging) if staging else None
        record, seconds = time_simulation(
            plan,
            threads=threads or _choose_thread_count(plan),
            on_frame=vtk_writer.write_frame if vtk_writer else None,
            progress=progress,
        )
        run = FlumeRun(name, record, compute_results(record), seconds)
        if refined_plan:
            refined_record, _ = time_simulation(
                refined_plan,
                threads=threads or _choose_thread_count(refined_plan),
                keep_frames=False,
                progress=progress,
            )
            run = replace(run, refined=compute_results(refined_record))
        if vtk_writer:
            vtk_writer.write_collection()
        if output:
            from crestline.flume.simulation.report.page import render_case_report

            output.write_files(
                encode_case_results(run) | render_case_report(run, progress), staging
            )
    return run


def _refine_plan(plan: SimulationPlan) -> SimulationPlan:
    """Plan the same case with its spacing divided by `REFINEMENT_RATIO`."""
    numerics = plan.case.numerics.model_copy(
        update={"spacing": plan.scheme.spacing / REFINEMENT_RATIO}
    )
    return plan_case(plan.case.model_copy(update={"numerics": numerics}), plan.source.path)


def _choose_thread_count(plan: SimulationPlan) -> int:
    """Return the number of threads that `plan` can use, up to the physical core count."""
    if (useful_count := plan.particle_count // _MIN_PARTICLES_PER_THREAD) < 2:
        return 1
    from joblib import cpu_count

    return min(useful_count, int(cpu_count(only_physical_cores=True)))
