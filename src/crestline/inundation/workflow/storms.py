"""Simulate training storms, and keep each one in the output directory."""

from dataclasses import replace

import numpy as np

from crestline.core.errors import InputError
from crestline.ensemble.runner import EnsembleMember
from crestline.ensemble.store import MemberResult, hash_settings
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.inputs import CaseInputs
from crestline.inundation.compute.model import InundationModel, build_model
from crestline.inundation.compute.storm_design import DesignStorm
from crestline.inundation.compute.storm_model import apply_storm
from crestline.inundation.compute.storm_records import StormRecords
from crestline.inundation.readers.case import OpenCase, compute_case_digest
from crestline.inundation.workflow.simulation import simulate_model


def compute_terrain_digest(case: OpenCase) -> str:
    """Hash a case without the keys on which no storm depends, so that gauges can be added freely.

    Parameters
    ----------
    case : OpenCase
        After `read_inputs`.

    Returns
    -------
    str
    """
    keys = ("title", "duration", "output_interval", "gauge_interval", "gauge", "section")
    settings = case.settings.model_copy(update=dict.fromkeys(keys))
    return compute_case_digest(replace(case, settings=settings))


def compute_storm_key(case_digest: str, storm: DesignStorm) -> str:
    """Compute a storm's key in the result store.

    Parameters
    ----------
    case_digest : str
        From `compute_terrain_digest`.
    storm : DesignStorm
        The storm.

    Returns
    -------
    str
    """
    series = [None if s is None else s.tolist() for s in (storm.rain, storm.discharge, storm.level)]
    return hash_settings(
        {"case": case_digest, "storm": [storm.roughness_factor, storm.rain_pattern, *series]}
    )


def plan_storm(model: InundationModel, records: StormRecords, storm: DesignStorm) -> EnsembleMember:
    """Create the ensemble member that simulates a storm.

    Parameters
    ----------
    model : InundationModel
        The case as written.
    records : StormRecords
        Its forcing.
    storm : DesignStorm
        The storm.

    Returns
    -------
    EnsembleMember
        Its result has the array "depth" [m], hourly and north-up.
    """
    settings = {
        "name": storm.name,
        "severity": storm.severity,
        "roughness_factor": storm.roughness_factor,
        "rain_pattern": storm.rain_pattern,
    }
    return EnsembleMember(settings, _simulate_storm, lambda: (apply_storm(model, records, storm),))


def _simulate_storm(inputs: CaseInputs) -> MemberResult:
    """Run one storm on one thread, and return its frames or the reason for its failure."""
    depths = np.empty((round(inputs.settings.duration / 3600) + 1, *inputs.grid.shape), np.float32)

    def store_frame(time: float, depth: Raster) -> None:
        depths[round(time / 3600)] = depth

    try:
        results = simulate_model(build_model(inputs), store_frame=store_frame, thread_count=1)
    except InputError as error:
        return MemberResult(failure=str(error))
    return MemberResult(
        {"solver_cpu_s": results.cpu_time},
        cautions=list(results.warnings),
        arrays={"depth": depths},
    )
