"""Workflow of a sweep: simulate its cases, resuming from stored results, and write one table."""

import os
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from crestline.core.errors import AssumptionWarning
from crestline.core.parallel import Progress, ignore_progress
from crestline.core.stored_keys import get_stored_values
from crestline.ensemble.runner import EnsembleMember, run_members
from crestline.ensemble.store import MemberResult, ResultStore
from crestline.flume.simulation.compute.case_run import CaseRun
from crestline.flume.simulation.compute.results import compute_results
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan
from crestline.flume.simulation.compute.setup.sweep_cases import list_varied_keys
from crestline.flume.simulation.compute.slides.descent_estimate import StalledSlideError
from crestline.flume.simulation.compute.sph.state import BlowUpError
from crestline.flume.simulation.readers.sweep_file import parse_sweep
from crestline.flume.simulation.workflow.sweep_result import SweepOutcome
from crestline.flume.simulation.workflow.timing import time_simulation, warn_if_long_running
from crestline.flume.simulation.writers import sweep_store
from crestline.flume.simulation.writers.sweep_table import encode_sweep_tables, format_input_heading
from crestline.io.files import PathLike, record_inputs
from crestline.io.output_directory import OutputDirectory, OutputSpec
from crestline.io.toml import SettingsSource, load_settings_tables
from crestline.tables.declarations import KNOWN_ERROR_MAX, KNOWN_ERROR_MIN

_OUTPUT = OutputSpec("flume sweep", ("table.csv", "failures.csv"))


def run_sweep(
    sweep: SettingsSource,
    *,
    out: str | os.PathLike[str],
    add: PathLike | Sequence[PathLike] = (),
    jobs: int | None = None,
    cluster: str | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> SweepOutcome:
    """Simulate a sweep's cases and write table.csv, reusing the cases stored in `out`.

    Parameters
    ----------
    sweep : SettingsSource
        Path of a sweep file, or a dict of its tables.
    out : str | os.PathLike[str]
        Output directory.
    add : PathLike | Sequence[PathLike], optional
        Tables of further cases, such as those that `study next` proposed.
    jobs : int | None, optional
        Number of worker processes; one per core by default.
    cluster : str | None, optional
        Address of a dask.distributed scheduler whose workers run the cases.
    overwrite : bool, optional
        Whether to replace files in `out` that this job did not write, other than inputs.
    progress : Progress, optional
        Callback that receives the stage name, the finished count and the total count.

    Returns
    -------
    SweepOutcome
        Path of the table, case counts and failures.

    Raises
    ------
    InputError
        If the sweep or any case is invalid; nothing is simulated then.
    """
    added = [Path(add)] if isinstance(add, str | os.PathLike) else list(map(Path, add))
    with record_inputs() as inputs:
        cases = parse_sweep(*load_settings_tables(sweep, "the sweep"), added)
        output_directory = Path(out)
    output = OutputDirectory(output_directory, _OUTPUT, inputs=inputs, overwrite=overwrite)
    result_store = sweep_store.open_sweep_store(output_directory)
    keys = _select_store_keys([case.plan for case in cases], result_store)
    members = {
        key: EnsembleMember(
            sweep_store.dump_case_settings(case.plan), partial(_simulate_case, case.plan)
        )
        for key, case in zip(keys, cases, strict=True)
    }
    plans = {key: case.plan for key, case in zip(keys, cases, strict=True)}
    warn_if_long_running([plan for key, plan in plans.items() if not result_store.load_result(key)])
    results, reused_keys = run_members(
        members, result_store, output, jobs=jobs, cluster=cluster, progress=progress
    )
    rows = [(case, results[key]) for case, key in zip(cases, keys, strict=True)]
    files = encode_sweep_tables(rows)
    output.write_files(files)
    return SweepOutcome(
        output_directory / "table.csv",
        len(cases),
        sum(key in reused_keys for key in keys),
        {case.name: result.failure for case, result in rows if result.failure},
        sum(result.values.get("solver_cpu_s", 0) for result in results.values()),
        files["table.csv"],
        tuple(map(partial(format_input_heading, cases[0]), list_varied_keys(cases))),
    )


def _select_store_keys(plans: list[SimulationPlan], result_store: ResultStore) -> list[str]:
    """Return one store key per plan, all for the same `MODEL_VERSION`.

    The version is the newest for which `result_store` holds every case, else the current one.
    """
    current_keys = [sweep_store.compute_case_key(plan, sweep_store.MODEL_VERSION) for plan in plans]
    if all(result_store.load_result(key) for key in current_keys):
        return current_keys
    has_earlier, output_directory = False, result_store.output_directory
    for version in range(sweep_store.MODEL_VERSION - 1, 0, -1):
        keys = [sweep_store.compute_case_key(plan, version) for plan in plans]
        stored = [result_store.load_result(key) for key in keys]
        if all(stored):
            _warn_assumption(
                f"The cases in {output_directory} were simulated with an earlier model, which has"
                " no bed friction, and defines run-up, peak discharge, duration and peak pressure"
                " differently. They are kept. Use a new output directory to simulate them again."
            )
            return keys
        has_earlier |= any(stored)
    if has_earlier:
        _warn_assumption(
            f"Some cases in {output_directory} were simulated with an earlier model. They are"
            " simulated again, so that the table does not mix the two."
        )
    return current_keys


def _warn_assumption(message: str) -> None:
    """Issue `message` as an AssumptionWarning."""
    warnings.warn(message, AssumptionWarning, stacklevel=3)


def _simulate_case(plan: SimulationPlan) -> MemberResult:
    """Run `plan`, and return its results or the reason for its failure."""
    try:
        record, seconds = time_simulation(plan, keep_frames=False)
    except BlowUpError as error:
        return MemberResult(failure=f"Numerical instability: {error}.")
    except StalledSlideError as error:
        return MemberResult(failure=" ".join(str(error).splitlines()))
    if record.escaped_particles:
        return MemberResult(failure=f"{record.escaped_particles} particles entered a wall.")
    run = CaseRun("sweep case", record, compute_results(record), seconds)
    results = get_stored_values(run.results) | {"solver_cpu_s": seconds}
    for key, (low, high) in run.ranges.items():
        results[f"{key}_{KNOWN_ERROR_MIN}"] = results[key] / high - 1
        results[f"{key}_{KNOWN_ERROR_MAX}"] = results[key] / low - 1
    return MemberResult(results, notes=list(record.plan.notes), cautions=run.cautions)
