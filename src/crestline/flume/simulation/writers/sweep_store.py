"""Keys and settings of flume cases in an ensemble's result store."""

from pathlib import Path
from typing import Any

from crestline.ensemble.store import MemberResult, ResultStore, hash_settings
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan

MODEL_VERSION = 3
"""Version of the physics and probes. Increment it when results change, so no sweep mixes two.

Version 2 changed only slides. Version 3 has bed friction, and redefines several results.
"""


def dump_case_settings(plan: SimulationPlan) -> dict[str, Any]:
    """Serialise a case's settings without defaults, so that adding a key changes no hash.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.

    Returns
    -------
    dict[str, Any]
        JSON-compatible tables, with the keys of a case file.
    """
    return plan.case.model_dump(mode="json", by_alias=True, exclude_defaults=True)


def compute_case_key(plan: SimulationPlan, model_version: int) -> str:
    """Hash a case's settings, prescribed motion and model version.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    model_version : int
        `MODEL_VERSION`, or an earlier version to find the cases that it stored.

    Returns
    -------
    str
        Store key.
    """
    settings = dump_case_settings(plan)
    if model_version > 2:
        settings["model"] = model_version
    elif model_version == 2 and plan.case.slide:
        settings["slide_model"] = model_version
    if plan.source.path:
        settings["path"] = [*plan.source.path.time, *plan.source.path.position]
    return hash_settings(settings)


def open_sweep_store(output_directory: Path) -> ResultStore:
    """Open a sweep's result store, in which an incomplete record counts as missing.

    Parameters
    ----------
    output_directory : Path
        Output directory of the sweep.

    Returns
    -------
    ResultStore
        The store.
    """
    return ResultStore(output_directory, _is_complete)


def _is_complete(result: MemberResult) -> bool:
    """Return whether `result` has a valid run-up or a failure, and a valid CPU time."""
    has_runup = isinstance(result.values.get("runup_m", ""), float | int | None)
    has_cpu_time = isinstance(result.values.get("solver_cpu_s", 0.0), float)
    return has_cpu_time and (has_runup or bool(result.failure))
