"""Simulate storms and fit a surrogate: `crestline inundation train`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import joblib
import numpy as np
import psutil

from crestline.core.errors import InputError
from crestline.core.parallel import Progress, ignore_progress
from crestline.ensemble.runner import run_members
from crestline.ensemble.store import MemberResult, ResultStore
from crestline.inundation.compute.limits import check_case_size
from crestline.inundation.compute.model import build_model
from crestline.inundation.compute.storm_design import DesignStorm, design_storms
from crestline.inundation.compute.storm_records import ForcingName, extract_records
from crestline.inundation.compute.training import (
    MAX_STORM_COUNT,
    MIN_STORM_COUNT,
    TrainingResults,
    create_site,
    create_training_storm,
    fit_and_validate,
    get_default_storm_count,
)
from crestline.inundation.readers.case import open_case, read_inputs
from crestline.inundation.report.training import FIGURE_NAMES, render_training_report
from crestline.inundation.workflow.storms import (
    compute_storm_key,
    compute_terrain_digest,
    plan_storm,
)
from crestline.inundation.workflow.training_result import SurrogateTraining
from crestline.inundation.writers.training import FILE_NAMES, encode_training_files
from crestline.io.files import PathLike
from crestline.io.output_directory import OutputDirectory, OutputSpec, list_figure_files

OUTPUT_SPEC = OutputSpec(
    "inundation train", (*FILE_NAMES, *list_figure_files(*FIGURE_NAMES), "report.html")
)
_FRAME_COPY_COUNT = 3
"""A storm's frames exist in the worker, in transit and in the file's buffer."""


def train_surrogate(
    case: PathLike | Mapping[str, Any],
    *,
    out: PathLike,
    storms: int | None = None,
    forcing: ForcingName | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> SurrogateTraining:
    """Simulate storms drawn from a case's record, and fit a surrogate from gauges to flood maps.

    Parameters
    ----------
    case : path or mapping
        As for `run_inundation`, with gauges, and a record of rain, inflow or tide.
    out : path
        Directory for model.crest, the report and the storms. Those that it holds are not rerun.
    storms : int, optional
        Number of simulations, from 8 to 200; by default 16, or 8 for tides alone.
    forcing : {"rain", "level", "inflow"}, optional
        The model's input besides the gauges; by default the first of these that the case has.
    seed : int
        Of the storms and the fit.
    jobs : int, optional
        Number of worker processes; one per core by default, or fewer if memory requires it.
    cluster : str, optional
        Address of a dask.distributed scheduler. Its workers need no access to the files.
    overwrite : bool
        Also replace files in `out` that this command did not write.
    progress : callable, optional
        Called with a stage's name, the steps done and the steps in all.

    Returns
    -------
    SurrogateTraining
        The model, and its errors on held-out storms.

    Raises
    ------
    InputError
        If the case is invalid, has no record or no gauge, or a storm cannot be simulated.
    """
    if storms is not None and not MIN_STORM_COUNT <= storms <= MAX_STORM_COUNT:
        raise InputError(f"storms must be {MIN_STORM_COUNT} to {MAX_STORM_COUNT}, got {storms}.")
    if seed < 0:
        raise InputError(f"seed must be >= 0, got {seed}.")
    opened, available_bytes = open_case(case), psutil.virtual_memory().available
    grid = opened.terrain.grid
    check_case_size(grid, 3600, available_bytes)
    model = build_model(read_inputs(opened, grid))
    records = extract_records(model, forcing)
    site = create_site(model, records)
    design = design_storms(records, storms or get_default_storm_count(records), seed)
    storm_bytes = check_case_size(
        grid,
        3600 * sum(storm.hour_count for storm in design),
        available_bytes,
        dispersion=model.dispersion.is_enabled,
        stored_frame_count=_FRAME_COPY_COUNT * (design[0].hour_count + 1),
    )
    jobs = jobs or int(np.clip(available_bytes // storm_bytes - 1, 1, joblib.cpu_count()))
    output = OutputDirectory(
        out, OUTPUT_SPEC, inputs=[case, *opened.context.paths], overwrite=overwrite
    )
    store, digest = ResultStore(output.path), compute_terrain_digest(opened)
    keyed = {compute_storm_key(digest, storm): storm for storm in design}
    members = {key: plan_storm(model, records, storm) for key, storm in keyed.items()}
    stored, reused_keys = run_members(
        members, store, output, jobs=jobs, cluster=cluster, progress=progress
    )
    _check_failures(design, list(stored.values()))
    training_storms = [
        create_training_storm(model, records, storm, partial(store.read_array, key, "depth"))
        for key, storm in keyed.items()
    ]
    results = TrainingResults(
        fit_and_validate(site, training_storms, seed, progress),
        design,
        [storm.forcing for storm in training_storms],
        len(reused_keys),
        sum(result.values["solver_cpu_s"] for result in stored.values()),
        tuple(
            f"In the largest storm: {text}" for text in next(iter(stored.values())).cautions or ()
        ),
        model.inputs.notes,
    )
    output.write_files(encode_training_files(results) | render_training_report(results, progress))
    return SurrogateTraining(results, output.path)


def _check_failures(design: list[DesignStorm], results: list[MemberResult]) -> None:
    """Refuse to fit if a storm failed, since those that fail are the ones that matter."""
    for storm, result in zip(design, results, strict=True):
        if result.failure:
            raise InputError(
                f"The simulation of {storm.name}, at {storm.severity:.2g} times the record's"
                f" largest event, failed, so no model was written. {result.failure}"
            )
