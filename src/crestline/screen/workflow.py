"""The screening job: read the scenarios, assess and rank them, and write the report."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from crestline.core.errors import AssumptionWarning, InputError, OutOfRangeWarning
from crestline.core.parallel import Progress, Runner, ignore_progress
from crestline.core.text import format_list
from crestline.ensemble.sampling import validate_correlations
from crestline.io.files import PathLike
from crestline.io.output_directory import OutputDirectory, OutputSpec, list_figure_files
from crestline.io.output_manifest import compute_digest
from crestline.io.settings import validate_settings
from crestline.io.toml import SettingsSource, load_settings_tables
from crestline.predictor import load_model
from crestline.screen.compute.hazard.model_chain import ModelChain
from crestline.screen.compute.risk.screening import Screening, screen_scenarios
from crestline.screen.compute.surrogates.input_mapping import build_surrogate
from crestline.screen.compute.surrogates.user_models import SurrogateModel
from crestline.screen.data import load_overtopping_model
from crestline.screen.readers.scenario_file import expand_scenarios
from crestline.screen.readers.scenario_table import read_scenario_rows
from crestline.screen.readers.terrain import read_terrain
from crestline.screen.result import ScreeningResult
from crestline.screen.settings.document import (
    MAX_EVALUATIONS,
    ScreeningSettings,
    UncertaintySettings,
)
from crestline.screen.settings.scenario import Scenario
from crestline.screen.writers import flume_case_file, site_files
from crestline.screen.writers.inundation_case_file import (
    BED_FILE,
    INUNDATION_CASE_FILE,
    stage_inundation_case,
)
from crestline.screen.writers.results import encode_screening_results
from crestline.tables.numbers import DecimalMark

# Below this, starting worker processes takes about as long as they would save.
_MIN_PARALLEL_SCENARIOS = 300
_FLUME_FILES = (flume_case_file.CASE_FILE, flume_case_file.PADDLE_FILE)
_TERRAIN_FILES = (
    *(site_files.SHORE_TABLE, site_files.SHORE_VECTORS, INUNDATION_CASE_FILE, BED_FILE),
    *list_figure_files("shore-runup", "shore-inputs"),
)
_OUTPUT = OutputSpec(
    "screen",
    (
        *("report.html", "summary.json", "ranking.csv", site_files.HYDROGRAPH_FILE),
        *(*_FLUME_FILES, *_TERRAIN_FILES),
        *list_figure_files("section", "plan", "drawdown", "sensitivity"),
    ),
)


def run_screen(
    scenario: SettingsSource,
    *,
    out: PathLike | None = None,
    samples: int | None = None,
    seed: int | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    flume_case: bool = False,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> ScreeningResult:
    """Screen one or many landslide scenarios for overtopping.

    Parameters
    ----------
    scenario : SettingsSource
        A TOML file or its tables as a dict, or a spreadsheet with one scenario per row.
    out : PathLike | None, optional
        Output directory for the report and results; None writes nothing.
    samples, seed : int | None, optional
        Overrides of the keys in [uncertainty].
    sheet, decimal
        Sheet name and decimal mark ("point" or "comma") of the spreadsheet.
    flume_case : bool, optional
        Whether to also write the governing scenario as a case for `flume run`.
    jobs : int | None, optional
        Number of worker processes; by default one per core from 300 scenarios, else 1.
    overwrite : bool, optional
        Whether to replace files in `out` that this job did not write, other than inputs.
    progress : Progress, optional
        Callback that receives the stage, the completed count and the total.

    Returns
    -------
    ScreeningResult
        The ranking, the governing scenario's results, the drawdown advice and the shore map.

    Raises
    ------
    BeyondMethodError
        If every scenario is outside the method's scope.
    InputError
        If an input is invalid.
    """
    document, source_name, base_directory, files = _read_settings(
        scenario, sheet=sheet, decimal=decimal
    )
    overrides = {"samples": samples, "seed": seed}
    settings = document.uncertainty.model_dump() | {
        k: v for k, v in overrides.items() if v is not None
    }
    uncertainty = validate_settings(UncertaintySettings, settings, "the options")
    chain = ModelChain("both", uncertainty, load_overtopping_model)
    rows = read_scenario_rows(document.scenarios, base_directory)
    terrain = None
    if document.terrain:
        terrain = read_terrain(document.terrain, source_name, base_directory)
        files += terrain.context.paths
    expanded = expand_scenarios(document, rows.parts, source_name, terrain)
    scenarios = {name: item for name, item in expanded.items() if isinstance(item, Scenario)}
    notes = [*rows.notes, *((*terrain.context.notes, *terrain.site.notes) if terrain else ())]
    _validate_sampling(scenarios, chain.settings)
    models = _load_surrogates(document, base_directory, scenarios)
    chain = replace(chain, **models)  # type: ignore[arg-type]
    files += [base_directory / model.file for _, model in document.models if model]
    output = None
    if out is not None:
        unused = (*(() if flume_case else _FLUME_FILES), *(() if terrain else _TERRAIN_FILES))
        output = OutputDirectory(out, _OUTPUT, inputs=files, overwrite=overwrite, unused=unused)
    workers = jobs or (-1 if len(scenarios) >= _MIN_PARALLEL_SCENARIOS else 1)
    screening = replace(
        screen_scenarios(
            document, expanded, chain, Runner(workers, progress), terrain.site if terrain else None
        ),
        sources={file.name: str(compute_digest(file.resolve())) for file in files},
        notes=(*notes, *(note for model in models.values() for note in model.notes)),
        rows_left_out=rows.skipped,
    )
    _emit_warnings(screening)
    if output:
        from crestline.report.page import render_report
        from crestline.screen.report.page import build_screening_page

        written = encode_screening_results(screening) | (
            flume_case_file.encode_flume_case(screening) if flume_case else {}
        )
        written |= render_report(build_screening_page(screening), Runner(1, progress))
        written |= site_files.encode_site_files(screening)
        with output.open_staging() as staging:
            stage_inundation_case(screening, base_directory, output.path, staging)
            output.write_files(written, staging)
    return ScreeningResult.from_base(screening)


def _read_settings(
    source: SettingsSource, **options: str | None
) -> tuple[ScreeningSettings, str, Path, list[Path]]:
    """Return the settings, their source's name, the base directory of paths and the input files."""
    if isinstance(source, Mapping) or (path := Path(source)).suffix.lower() == ".toml":
        tables, source_name, base_directory = load_settings_tables(source, "the scenario")
        files = [] if isinstance(source, Mapping) else [Path(source)]
    else:
        tables = {"scenarios": {"table": path.name}}
        source_name, base_directory, files = path.name, path.parent, []
    if isinstance(keys := tables.get("scenarios"), Mapping):
        overrides = {key: value for key, value in options.items() if value}
        tables = {**tables, "scenarios": {**keys, **overrides}}
    document = validate_settings(ScreeningSettings, tables, source_name)
    rows = [base_directory / document.scenarios.table] if document.scenarios else []
    return document, source_name, base_directory, files + rows


def _validate_sampling(scenarios: Mapping[str, Scenario], settings: UncertaintySettings) -> None:
    """Reject too many evaluations, and correlations between inputs that are not uncertain."""
    if len(scenarios) * settings.samples > MAX_EVALUATIONS:
        raise InputError(
            f"{len(scenarios):,} scenarios of {settings.samples:,} samples exceed the limit of"
            f" {MAX_EVALUATIONS:,} samples in all.",
            hint="Lower uncertainty.samples.",
        )
    if settings.correlations:
        inputs = (item for scenario in scenarios.values() for item in scenario.inputs.items())
        uncertain_keys = {key for key, quantity in inputs if quantity.kind != "fixed"}
        validate_correlations(settings.correlations, uncertain_keys)


def _load_surrogates(
    document: ScreeningSettings, base_directory: Path, scenarios: Mapping[str, Scenario]
) -> dict[str, SurrogateModel]:
    """Load the user models by step, and require slide.effective_mass if one takes it."""
    models = {
        step: build_surrogate(
            step, load_model(base_directory / settings.file), settings.gives, settings.inputs
        )
        for step, settings in document.models
        if settings
    }
    has_effective_mass = all(scenario.slide.effective_mass for scenario in scenarios.values())
    if (
        any(model.uses_quantity("effective") for model in models.values())
        and not has_effective_mass
    ):
        raise InputError(
            "The generation model takes the effective mass: the part of the slide that enters the"
            " water while the wave forms. The slide's whole mass is not that.",
            hint="Give slide.effective_mass, as a range if it is uncertain.",
        )
    return models


def _emit_warnings(screening: Screening) -> None:
    """Warn of assumptions, skipped rows, refused scenarios and exceeded validity limits."""
    for note in (*screening.notes, *screening.rows_left_out):
        warnings.warn(note, AssumptionWarning, stacklevel=3)
    if refused := [scenario.name for scenario in screening.refused]:
        message = (
            f"Outside the method's scope, and not ranked: {format_list(refused, max_items=5)}."
        )
        warnings.warn(message, OutOfRangeWarning, stacklevel=3)
    if exceeded := screening.governing.limits_exceeded:
        message = f"The governing case exceeds the limits for {format_list(exceeded, quote=False)}."
        warnings.warn(message, OutOfRangeWarning, stacklevel=3)
