"""Serialisation of the port model, and of results as CSV columns and JSON."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.errors import InputError
from crestline.core.stored_keys import get_stored_values
from crestline.core.timestamps import format_iso_time, format_iso_times
from crestline.io.json_output import encode_json
from crestline.io.model_archive import pack_archive, read_archive
from crestline.port.compute.alerts.scoring import STATES
from crestline.port.compute.alerts.state_machine import compute_early_threshold
from crestline.port.compute.evaluation.replay import ReplayResult
from crestline.port.compute.evaluation.skill import PortEvaluation
from crestline.port.compute.observations.gridded_gauge import FRESH, STALE_REASONS
from crestline.port.compute.port_model import FORMAT, FORMAT_VERSION, PortModel
from crestline.port.writers.forecast_columns import build_input_status_columns

ResultColumns = dict[str, Array | list[Any]]


def encode_port_model(model: PortModel) -> bytes:
    """Serialise a model.

    Parameters
    ----------
    model : PortModel
        Fitted port model.

    Returns
    -------
    bytes
        Contents of model.crest.
    """
    return pack_archive(model, kind=FORMAT, version=FORMAT_VERSION)


def load_port_model(path: str | os.PathLike[str]) -> PortModel:
    """Load a model that `port fit` wrote.

    Parameters
    ----------
    path : str | os.PathLike[str]
        Path of the model.crest file.

    Returns
    -------
    PortModel
        Validated model.

    Raises
    ------
    InputError
        If the file is unreadable, damaged or of another format.
    """
    model = read_archive(Path(path), PortModel, kind=FORMAT, version=FORMAT_VERSION)
    try:
        model.validate_fields()
    except ValueError as error:
        raise InputError(f"{Path(path).name} is damaged.", hint="Fit the model again.") from error
    return model


def build_score_columns(replay: ReplayResult) -> ResultColumns:
    """Build the columns of scores.csv.

    Parameters
    ----------
    replay : ReplayResult
        Result of a replay.

    Returns
    -------
    ResultColumns
        Values by heading; forecast columns are NaN or empty at stale times.
    """
    scores, forecast, fresh = replay.scores, replay.scores.forecast, replay.scores.is_fresh
    step = replay.hindcast.model.step
    times = np.array(
        format_iso_times(
            np.arange(scores.times[0], scores.times[-1] + replay.hindcast.model.horizon + 1, step)
        ),
        object,
    )

    def expand_rounded(values: Floats, decimals: int = 3) -> Floats:
        return scores.expand_to_all_times(values.round(decimals))

    def format_lead_times(leads: Array) -> Array:
        texts = np.full(len(fresh), "", object)
        texts[fresh] = times[np.flatnonzero(fresh) + leads // step]
        return texts

    low, high = forecast.interval
    reasons = {FRESH: "", **STALE_REASONS}
    columns: ResultColumns = {
        "time": times[: len(fresh)],
        "probability": expand_rounded(scores.probability, 8),
        "peak_m": expand_rounded(forecast.peak),
        "peak_low_m": expand_rounded(low),
        "peak_high_m": expand_rounded(high),
        "peak_time": format_lead_times(forecast.lead),
        "peak_earliest": format_lead_times(forecast.earliest),
        "peak_latest": format_lead_times(forecast.latest),
        "tide_m": expand_rounded(forecast.tide),
        "state": np.array(STATES, object)[scores.states],
        "stale_because": [reasons[code] for code in scores.staleness.tolist()],
        "datum_offset_m": scores.datum_offset,
    }
    for name, level in replay.hindcast.levels.items():
        columns[f"probability_{name}"] = scores.compute_level_probability(
            replay.hindcast.model, replay.hindcast.conditions, level
        )
    columns |= build_input_status_columns(replay)
    return columns | replay.hindcast.model.origin.build_column(len(fresh))


def build_episode_columns(replay: ReplayResult) -> ResultColumns:
    """Build the columns of episodes.csv.

    Parameters
    ----------
    replay : ReplayResult
        Result of a replay.

    Returns
    -------
    ResultColumns
        Values by heading.
    """
    episodes = replay.episodes
    columns: ResultColumns = {
        "start": [format_iso_time(episode.start) for episode in episodes],
        "end": [format_iso_time(episode.end) for episode in episodes],
        "kind": [episode.kind for episode in episodes],
        "warning_from": [
            format_iso_time(episode.warning_from) if episode.warning_from else ""
            for episode in episodes
        ],
        "highest_probability": [round(episode.highest_probability, 4) for episode in episodes],
        "forecast_peak_m": [round(episode.forecast_peak, 3) for episode in episodes],
        "outcome": [episode.outcome for episode in episodes],
        "reasons": [episode.reasons for episode in episodes],
    }
    return columns | replay.hindcast.model.origin.build_column(len(episodes))


def encode_port_summary(
    model: PortModel, evaluation: PortEvaluation, notes: tuple[str, ...], **extra: Any
) -> bytes:
    """Serialise the summary of a fit or replay.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    evaluation : PortEvaluation
        Skill metrics of the hindcast.
    notes : tuple[str, ...]
        Data notes.
    **extra : Any
        Further top-level entries.

    Returns
    -------
    bytes
        Contents of summary.json.
    """
    summary = {
        "name": model.name,
        "simulated": model.synthetic,
        "target": model.target,
        "flood_level_m": model.flood_level,
        "datum": model.gauge.datum,
        "method": model.method,
        "tide": model.gauge.tide.kind,
        "trained_from": format_iso_time(model.trained_from),
        "trained_until": format_iso_time(model.trained_until),
        "watch_threshold": model.scorer.watch_threshold,
        "warning_threshold": model.scorer.warning_threshold,
        "early_warning_threshold": compute_early_threshold(model.scorer),
        **extra,
        **get_stored_values(evaluation),
        "cautions": model.cautions,
        "notes": notes,
    }
    return encode_json(summary)
