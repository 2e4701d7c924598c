"""Run a case for a sample of its distributions: `crestline inundation ensemble`."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import joblib
import numpy as np
import psutil

from crestline.core.errors import InputError
from crestline.core.parallel import Progress, ignore_progress
from crestline.ensemble.runner import EnsembleMember, run_members
from crestline.ensemble.store import MemberResult, ResultStore, hash_settings
from crestline.inundation.compute.accuracy import check_wave_resolution
from crestline.inundation.compute.ensemble_design import (
    EnsembleDesign,
    describe_generation_error,
    sample_design,
)
from crestline.inundation.compute.ensemble_maps import MEMBER_MAPS, compute_probability_maps
from crestline.inundation.compute.ensemble_member import build_member_model, describe_pool_spill
from crestline.inundation.compute.ensemble_statistics import EnsembleResults, collect_outcomes
from crestline.inundation.compute.inputs import CaseInputs
from crestline.inundation.compute.limits import check_case_size
from crestline.inundation.compute.model import InundationModel, build_model
from crestline.inundation.compute.outcomes import list_outcomes
from crestline.inundation.readers.case import OpenCase, compute_case_digest, open_case, read_inputs
from crestline.inundation.readers.uncertain_case import format_setting_heading
from crestline.inundation.settings import EnsembleSettings
from crestline.inundation.workflow.ensemble_result import InundationEnsemble
from crestline.inundation.workflow.simulation import simulate_model
from crestline.inundation.writers.ensemble import FILE_NAMES, encode_tables
from crestline.inundation.writers.grids import write_maps
from crestline.io.files import PathLike
from crestline.io.output_directory import OutputDirectory, OutputSpec, list_figure_files
from crestline.io.settings import validate_settings
from crestline.tables.declarations import INUNDATION_ENSEMBLE

MAX_FAILED_FRACTION = 0.1
_FIGURE_FILES = list_figure_files(
    "flood_probability", "max_depth_p50", "max_depth_p95", "arrival_time_p05", "sensitivity"
)
_OUTPUT_SPEC = OutputSpec("inundation ensemble", (*FILE_NAMES, *_FIGURE_FILES, "report.html"))


def run_ensemble(
    case: PathLike | Mapping[str, Any],
    *,
    out: PathLike,
    members: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> InundationEnsemble:
    """Simulate a sample of a case's distributions, and map the probabilities.

    Parameters
    ----------
    case : path or mapping
        As for `run_inundation`. A distribution may replace any number.
    out : path
        Directory for the maps, table and report. Members that it already holds are not rerun.
    members : int, optional
        Replaces the count in [ensemble].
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
    InundationEnsemble
        The maps, table and summary.

    Raises
    ------
    InputError
        If the case is invalid or has nothing uncertain, or more than 10 % of the members fail.
    """
    from crestline.inundation.report.ensemble import render_ensemble_report

    opened = open_case(case)
    settings = opened.settings.ensemble
    if members is not None:
        values = settings.model_dump() | {"members": members}
        settings = validate_settings(EnsembleSettings, values, "the options")
    available_bytes = psutil.virtual_memory().available
    check_size = partial(
        check_case_size, opened.terrain.grid, opened.settings.duration, available_bytes
    )
    check_size()
    model = build_model(read_inputs(opened, opened.terrain.grid))
    check_wave_resolution(model)
    member_bytes = check_size(
        dispersion=model.dispersion.is_enabled, slide_count=len(model.problem.slides)
    )
    jobs = jobs or int(np.clip(available_bytes // member_bytes - 1, 1, joblib.cpu_count()))
    design = sample_design(opened.source.quantities, settings, describe_generation_error(model))
    if not design.samples:
        raise InputError(
            f"{opened.context.location} has no distribution, so all members would be equal.",
            hint="Replace a number by one, as in manning = { low = 0.02, high = 0.05 }.",
        )
    headings = {key: format_setting_heading(key) for key in design.settings}
    _check_section_names(opened, headings.values())
    output = OutputDirectory(
        out, _OUTPUT_SPEC, inputs=[case, *opened.context.paths], overwrite=overwrite
    )
    store, planned = ResultStore(output.path, _is_complete), _plan_members(opened, design)
    _check_pool_levels(opened, design)
    stored, reused_keys = run_members(
        planned, store, output, jobs=jobs, cluster=cluster, progress=progress
    )
    failures = {i: result.failure for i, result in enumerate(stored.values()) if result.failure}
    _check_failures(failures, design)
    keys = [key for key, result in stored.items() if not result.failure]
    with output.open_staging() as staging:
        results = EnsembleResults(
            model=model,
            design=design,
            headings=headings,
            outcomes=collect_outcomes([result.values for result in stored.values()]),
            failures=failures,
            cautions=[result.cautions or [] for result in stored.values()],
            maps=compute_probability_maps(
                lambda name: (store.read_array(key, name, model.bed.shape) for key in keys),
                model,
                settings.depth_thresholds,
                staging.path,
            ),
            reused_count=len(reused_keys),
        )
        write_maps(results.maps, model.inputs, staging.stage_path)
        files = encode_tables(results) | render_ensemble_report(results, progress)
        output.write_files(files, staging)
    return InundationEnsemble(results, output.path)


def _check_section_names(case: OpenCase, setting_headings: Iterable[str]) -> None:
    """Refuse a section whose volume would replace another column of table.csv."""
    headings = {*setting_headings, *INUNDATION_ENSEMBLE.roles}
    for section in case.settings.section:
        if (heading := f"{section.name}_volume_m3") in headings:
            raise InputError(
                f"{case.context.location}: the section {section.name!r} would give the column"
                f" {heading}, which the ensemble's table uses for another quantity.",
                hint="Rename the section.",
            )


def _plan_members(case: OpenCase, design: EnsembleDesign) -> dict[str, EnsembleMember]:
    """Validate every member's settings, and key it by them and by the input files' content."""
    case_digest, members = compute_case_digest(case), {}
    for index in range(design.member_count):
        values = design.get_member_values(index)
        try:
            case.source.build_settings(values)
        except InputError as error:
            raise InputError(
                f"Member {index + 1} is invalid. {error}",
                hint="Narrow that distribution with low and high.",
            ) from None
        key = hash_settings({"case": case_digest, "member": index, "values": values})
        members[key] = EnsembleMember(
            values,
            partial(_simulate_member, volume_factor=design.get_volume_factor(index)),
            partial(_read_member_inputs, case, values),
        )
    return members


def _read_member_inputs(case: OpenCase, values: dict[str, float]) -> tuple[CaseInputs | str]:
    """Read one member's data, or give the reason why its values do not fit the files."""
    try:
        member = open_case(case.source, values)
        return (read_inputs(member, case.terrain.grid),)
    except InputError as error:
        return (str(error),)


def _is_complete(result: MemberResult) -> bool:
    """Check that a stored member has a failure or outcomes, and that each outcome is a number."""
    values = result.values.values()
    return bool(result.failure or values) and all(isinstance(v, float | int | None) for v in values)


def _simulate_member(inputs: CaseInputs | str, volume_factor: float) -> MemberResult:
    """Run one member on one thread, and return its outcomes or the reason for its failure."""
    if isinstance(inputs, str):
        return MemberResult(failure=inputs)
    try:
        results = simulate_model(build_member_model(inputs, volume_factor), thread_count=1)
    except InputError as error:
        return MemberResult(failure=str(error))
    return MemberResult(
        dict(list_outcomes(results)),
        cautions=list(results.warnings),
        arrays={name: results.maps[name] for name in MEMBER_MAPS},
    )


def _check_pool_levels(case: OpenCase, design: EnsembleDesign) -> None:
    """Refuse an uncertain pool level whose highest member starts with another basin flooded."""

    def build_first_model(indices: Iterable[int]) -> InundationModel | None:
        for index in indices:
            (inputs,) = _read_member_inputs(case, design.get_member_values(index))
            if not isinstance(inputs, str):
                with suppress(InputError):  # the member's own run reports it
                    return build_member_model(inputs, design.get_volume_factor(index))
        return None

    for key, values in design.settings.items():
        if key.startswith(("initial.", "reservoir.")) and key.endswith(".level"):
            order = np.argsort(values).tolist()
            lowest, highest = build_first_model(order), build_first_model(reversed(order))
            if lowest and highest and (reason := describe_pool_spill(lowest, highest)):
                raise InputError(
                    f"{case.context.location}: {key} reaches {values.max():.6g} m. {reason}",
                    hint="Limit the level with high, or add [[dam]] with its crest_level. For a"
                    " sea that rises over a defence, vary the level of a tide in [boundaries].",
                )


def _check_failures(failures: dict[int, str], design: EnsembleDesign) -> None:
    """Refuse to give probabilities if the failed members could dominate them."""
    if len(failures) > MAX_FAILED_FRACTION * design.member_count:
        index, reason = next(iter(failures.items()))
        values = design.get_member_values(index)
        setting_text = ", ".join(f"{key} = {value:.4g}" for key, value in values.items())
        raise InputError(
            f"{len(failures)} of {design.member_count} members failed, and the limit is"
            f" {MAX_FAILED_FRACTION:.0%}, so no probabilities were written. Member {index + 1}"
            f" ({setting_text}): {reason}",
            hint="If such values cannot occur, narrow their distribution with low and high.",
        )
