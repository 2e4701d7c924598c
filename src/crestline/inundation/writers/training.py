"""The model file, the table of errors and the summary of a training."""

from typing import Any

import numpy as np

from crestline.core.data_origin import DataOrigin
from crestline.inundation.compute.training import TrainingResults
from crestline.inundation.writers.columns import Columns
from crestline.io.csv_output import format_csv
from crestline.io.json_output import encode_json

MODEL_FILE = "model.crest"
FILE_NAMES = (MODEL_FILE, "errors.csv", "summary.json")


def tabulate_errors(results: TrainingResults) -> Columns:
    """Tabulate the held-out scores, with a row for each method and lead.

    Parameters
    ----------
    results : TrainingResults
        A finished training.

    Returns
    -------
    dict
        The columns of errors.csv.
    """
    evaluation = results.surrogate.evaluation
    scores, leads = evaluation.scores.values(), evaluation.lead_hours
    return {
        "method": [method for method in evaluation.scores for _ in leads],
        "lead_hours": np.tile(leads, len(scores)),
        "relative_l2_error": np.concatenate([item.relative_error for item in scores]),
        "wet_rmse_m": np.concatenate([item.wet_rmse for item in scores]),
        "csi": np.concatenate([item.csi for item in scores]),
        "interval_coverage": np.concatenate([item.coverage for item in scores]),
        **DataOrigin.SIMULATED.build_column(len(scores) * len(leads)),
    }


def summarise_training(results: TrainingResults) -> dict[str, Any]:
    """Collect the content of summary.json.

    Parameters
    ----------
    results : TrainingResults
        A finished training.

    Returns
    -------
    dict
    """
    surrogate = results.surrogate
    site, evaluation = surrogate.model.site, surrogate.evaluation
    errors = evaluation.scores["surrogate"].relative_error
    return {
        "data": DataOrigin.SIMULATED,
        "title": site.title,
        "kind": site.kind,
        "gauges": site.gauge_names,
        "storm_count": len(results.storms),
        "held_out_storm_count": surrogate.held_out_count,
        "reused_storm_count": results.reused_count,
        "solver_cpu_s": results.solver_cpu_time,
        "peak_forcing_si": max(forcing.max() for forcing in results.forcings),
        "relative_l2_error_now": errors[0],
        "longest_lead_hours": results.longest_lead,
        "relative_l2_error_at_longest_lead": errors[results.longest_lead],
        "relative_l2_error_now_without_gauge": evaluation.gauge_errors,
        "gauge_candidates": [
            {"x": candidate.x, "y": candidate.y, "error_reduction": candidate.error_reduction}
            for candidate in surrogate.gauge_candidates
        ],
        "warnings": results.warnings,
        "notes": results.notes,
    }


def encode_training_files(results: TrainingResults) -> dict[str, bytes]:
    """Encode `FILE_NAMES`.

    Parameters
    ----------
    results : TrainingResults
        A finished training.

    Returns
    -------
    dict
        Content by file name.
    """
    return {
        MODEL_FILE: results.surrogate.model.to_bytes(),
        "errors.csv": format_csv(tabulate_errors(results).items()).encode(),
        "summary.json": encode_json(summarise_training(results)),
    }
