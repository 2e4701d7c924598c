"""File-level workflows: fitting a port model and replaying it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from crestline.core.errors import InputError
from crestline.core.parallel import Progress, Runner, ignore_progress, limit_blas_threads
from crestline.core.timestamps import HOUR, DateLike, format_iso_time
from crestline.io.csv_output import format_csv
from crestline.io.files import PathLike, record_inputs
from crestline.io.output_directory import OutputDirectory, OutputSpec, list_figure_files
from crestline.io.terrain.context import ReadContext
from crestline.io.timestamps import parse_time_option
from crestline.port.compute.alerts.scorer_training import build_training_labels
from crestline.port.compute.evaluation.replay import run_replay
from crestline.port.compute.evaluation.skill import evaluate_hindcast
from crestline.port.compute.evaluation.sparse.folds import WindowSet, build_incident_windows
from crestline.port.compute.evaluation.sparse.protocol import run_protocol
from crestline.port.compute.forecast.return_levels import estimate_return_levels
from crestline.port.compute.observations.records import FORECAST_SOURCES, PortRecords
from crestline.port.compute.port_model import PortModel
from crestline.port.compute.training import prepare_record, train_port_model
from crestline.port.readers.port_file import read_port_records, read_port_settings
from crestline.port.result import FittedPortModel, PortFit, PortReplay
from crestline.port.settings import PortSettings
from crestline.port.writers.forecast_columns import build_high_water_columns
from crestline.port.writers.results import (
    build_episode_columns,
    build_score_columns,
    encode_port_model,
    encode_port_summary,
    load_port_model,
)

_REPORT_FILES = (
    *("report.html", "summary.json"),
    *list_figure_files("port-reliability", "port-incidents-#"),
)
_RECIPE_FILES = (
    "default.crest",
    *list_figure_files(
        "port-f2-burden", "port-burden", "port-random-controls", "port-context-physics"
    ),
)
_FLOOD_FILES = ("assets.csv", *list_figure_files("port-flood-map"))
_FIT_OUTPUT = OutputSpec(
    "port fit",
    ("model.crest", *_REPORT_FILES, *list_figure_files("port-return-levels"), *_RECIPE_FILES),
)
_REPLAY_OUTPUT = OutputSpec(
    "port replay", ("scores.csv", "episodes.csv", "high_waters.csv", *_REPORT_FILES, *_FLOOD_FILES)
)


def fit_port(
    port: PathLike,
    *,
    until: DateLike | None = None,
    out: PathLike | None = None,
    recipe: Literal["sparse"] | None = None,
    full: bool = False,
    transfer: Sequence[PathLike] = (),
    false_alerts_per_year: float | None = None,
    jobs: int = 1,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> PortFit:
    """Fit a flood warning model to the records that a PORT.toml names.

    Parameters
    ----------
    port : PathLike
        Path of PORT.toml.
    until : DateLike | None, optional
        Last training day in UTC, inclusive. Later readings have no effect.
    out : PathLike | None, optional
        Output directory for the model, report and summary; nothing is written by default.
    recipe : Literal["sparse"] | None, optional
        "sparse" alerts by the top-10 ElasticNet of Zhang et al. (2026) and runs their protocol.
    full : bool, optional
        With the recipe, also run its random, negative-label and context-against-physics controls.
    transfer : Sequence[PathLike], optional
        With the recipe, the PORT.toml of each further site to repeat the protocol on.
    false_alerts_per_year : float | None, optional
        Budget of false warning episodes, >= 0, which sets the warning threshold instead of F2.
    jobs : int, optional
        Number of parallel workers for the protocol with `full`.
    overwrite : bool, optional
        Also replace files in `out` that this job did not write, other than inputs.
    progress : Progress, optional
        Callback that receives the stage, the completed steps and the total steps.

    Returns
    -------
    PortFit
        Model and its cross-validated skill.

    Raises
    ------
    InputError
        If an option, the settings or a record is invalid.
    """
    if recipe not in (None, "sparse"):
        raise InputError(f"Unknown port recipe {recipe!r}.", hint="Use --recipe sparse.")
    if (full or transfer) and not recipe:
        raise InputError("--full and --transfer require --recipe sparse.")
    last, settings = parse_time_option(until, "--until", end=True), read_port_settings(Path(port))
    if false_alerts_per_year is not None:
        if not false_alerts_per_year >= 0:
            raise InputError(f"--false-alerts-per-year must be >= 0, got {false_alerts_per_year}.")
        settings = settings.model_copy(update={"false_alerts_per_year": false_alerts_per_year})
    with record_inputs() as inputs:
        records = read_port_records(settings, Path(port).parent).select_period(None, last)
        sites = [_read_site(Path(other), last) for other in transfer]
    output = None
    if out is not None:
        output = OutputDirectory(
            out,
            _FIT_OUTPUT,
            inputs=[port, *inputs],
            overwrite=overwrite,
            unused=() if recipe else _RECIPE_FILES,
        )
    runner, protocol = Runner(jobs, progress), None
    with limit_blas_threads():
        training = train_port_model(settings, records, recipe or "default", progress)
        model, hindcast = training.model, training.hindcast
        if recipe:
            windows = build_incident_windows(hindcast.conditions, hindcast.labels)
            other_windows = [_build_site_windows(*site) for site in sites]
            if len({site.site for site in (windows, *other_windows)}) <= len(other_windows):
                raise InputError("--transfer: each site's PORT.toml must have a unique name.")
            runner = runner if full else Runner(1, progress)
            protocol = run_protocol(windows, hindcast, other_windows, full=full, runner=runner)
    extremes = estimate_return_levels(hindcast.conditions.gauge)
    fit = PortFit(
        FittedPortModel.from_base(model),
        evaluate_hindcast(hindcast),
        protocol,
        training.notes,
        hindcast,
        extremes,
    )
    if output:
        from crestline.port.report.page import build_fit_page
        from crestline.report.page import render_report

        files = {
            "model.crest": encode_port_model(model),
            "summary.json": encode_port_summary(
                model, fit.evaluation, fit.notes, return_levels=extremes
            ),
        }
        if recipe:
            files["default.crest"] = encode_port_model(replace(model, method="default"))
        page = build_fit_page(hindcast, fit.evaluation, fit.notes, protocol, extremes)
        output.write_files(files | render_report(page, Runner(1, progress)))
    return fit


def _read_site(port: Path, last: int | None) -> tuple[PortSettings, PortRecords]:
    """Read a transfer site's records up to `last`, without upstream gauges or weather."""
    settings = read_port_settings(port).model_copy(
        update={"upstream": (), "weather": None, "forecast": None}
    )
    return settings, read_port_records(settings, port.parent).select_period(None, last)


def _build_site_windows(settings: PortSettings, records: PortRecords) -> WindowSet:
    """Build the incident windows of a transfer site."""
    conditions = prepare_record(settings, records).conditions
    return build_incident_windows(
        conditions, build_training_labels(settings, conditions.gauge, records).true_labels
    )


def replay_port(
    model: PathLike | PortModel,
    port: PathLike,
    *,
    start: DateLike | None = None,
    until: DateLike | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> PortReplay:
    """Score past readings in time order, using only the data available at each time.

    Parameters
    ----------
    model : PathLike | PortModel
        Path of a model.crest, or a loaded model.
    port : PathLike
        Path of PORT.toml.
    start, until : DateLike | None, optional
        First and last day in UTC, both inclusive. By default the replay runs from the end of
        training to the last reading.
    out : PathLike | None, optional
        Output directory for the scores, episodes, report and summary; nothing is written by
        default.
    overwrite : bool, optional
        Also replace files in `out` that this job did not write, other than inputs.
    progress : Progress, optional
        Callback that receives the stage, the completed steps and the total steps.

    Returns
    -------
    PortReplay
        Scores, episodes and skill.

    Raises
    ------
    InputError
        If the period has no readings, or the settings or records do not match the model.
    """
    first, last = parse_time_option(start, "--from"), parse_time_option(until, "--until", end=True)
    if first is not None and last is not None and first > last:
        raise InputError(f"--from {start} is later than --until {until}.")
    fitted = model if isinstance(model, PortModel) else load_port_model(model)
    settings = read_port_settings(Path(port))
    require_same_target(fitted, settings)
    fitted = replace(fitted, synthetic=fitted.synthetic or settings.synthetic)
    terrain, context = None, ReadContext(Path(port).name, Path(port).parent)
    if settings.flood_map:
        from crestline.port.readers.flood_terrain import read_flood_terrain

        terrain = read_flood_terrain(fitted, settings, context)
    with record_inputs() as inputs:
        records = read_port_records(settings, Path(port).parent)
    output = None
    if out is not None:
        sources = [model, port, *inputs, *context.paths]
        output = OutputDirectory(
            out,
            _REPLAY_OUTPUT,
            inputs=sources,
            overwrite=overwrite,
            unused=() if terrain else _FLOOD_FILES,
        )
    with limit_blas_threads():
        replay = run_replay(fitted, records, first, last, settings.levels)
        result = PortReplay(evaluate_hindcast(replay.hindcast), replay, terrain)
    if output:
        from crestline.port.report.page import build_replay_page
        from crestline.report.page import render_report

        period = {
            "from": format_iso_time(replay.hindcast.first),
            "until": format_iso_time(replay.hindcast.last),
        }
        files = {
            "scores.csv": format_csv(build_score_columns(replay).items()).encode(),
            "episodes.csv": format_csv(build_episode_columns(replay).items()).encode(),
            "high_waters.csv": format_csv(build_high_water_columns(replay).items()).encode(),
            "summary.json": encode_port_summary(
                fitted, result.evaluation, replay.notes, replay=period
            ),
        }
        flood_sections = []
        if terrain:
            from crestline.port.report.flood_map import build_flood_section
            from crestline.port.writers.asset_columns import build_asset_columns

            files["assets.csv"] = format_csv(build_asset_columns(result.flooding).items()).encode()
            flood_sections.append(build_flood_section(result.flooding))
        page = build_replay_page(replay, result.evaluation, flood_sections)
        output.write_files(files | render_report(page, Runner(1, progress)))
    return result


def require_same_target(model: PortModel, settings: PortSettings) -> None:
    """Reject settings whose flood level or horizon differs from the model's.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    settings : PortSettings
        Port settings.

    Raises
    ------
    InputError
        If the settings have a flood level or horizon that the model was not fitted for.
    """
    if (
        "horizon_hours" in settings.model_fields_set
        and settings.horizon_hours * HOUR != model.horizon
    ):
        raise InputError(
            f"The model was fitted for horizon_hours = {model.horizon // HOUR}, but the settings"
            f" say {settings.horizon_hours}.",
            hint="Fit the model again for the new horizon.",
        )
    if settings.forecast and not FORECAST_SOURCES.keys() & set(
        model.forecaster.design.source_names
    ):
        raise InputError(
            "The settings have a [forecast] table, but the model was fitted without one.",
            hint="Fit the model again; that needs no archive of past forecasts.",
        )
    configured, fitted = settings.flood_level, model.flood_level
    if configured is not None and fitted is not None and abs(configured - fitted) > 1e-6:
        raise InputError(
            f"The model was fitted for a flood level of {fitted:g} m, but the settings say"
            f" {configured:g} m.",
            hint="Fit the model again for the new level.",
        )
    if configured is not None and fitted is None:
        raise InputError(
            "The settings have a flood level, but the model was fitted without one.",
            hint="Fit the model again.",
        )
