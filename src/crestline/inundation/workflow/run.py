"""Run one case: `crestline inundation run`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from crestline.core.errors import InputError
from crestline.core.parallel import Progress, ignore_progress
from crestline.core.text import format_list
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.accuracy import check_wave_resolution
from crestline.inundation.compute.limits import check_case_size
from crestline.inundation.compute.model import InundationModel, build_model
from crestline.inundation.compute.refinement import (
    REFINEMENT_FACTOR,
    GridRefinement,
    compare_refinement,
)
from crestline.inundation.compute.results import SLIDE_LAYERS, FloodResults
from crestline.inundation.compute.schedule import list_frame_times
from crestline.inundation.readers.case import OpenCase, compute_case_digest, open_case, read_inputs
from crestline.inundation.settings import PhysicsSettings
from crestline.inundation.workflow.result import InundationResult
from crestline.inundation.workflow.simulation import (
    Checkpointing,
    UnstableRunError,
    simulate_model,
)
from crestline.inundation.writers.chain import (
    OVERTOPPING_TABLE,
    RUNUP_TABLE,
    RUNUP_VECTOR,
    encode_runup_points,
)
from crestline.inundation.writers.checkpoints import CheckpointStore
from crestline.inundation.writers.grids import (
    BED_VARIABLE,
    DEPTH_FILE,
    MAP_FILES,
    create_depth_writer,
    list_layers,
    write_maps,
)
from crestline.inundation.writers.tables import TABLE_FILES, summarise_results, tabulate_results
from crestline.io.csv_output import format_csv
from crestline.io.files import PathLike
from crestline.io.json_output import encode_json
from crestline.io.netcdf import NetcdfFrameReader
from crestline.io.output_directory import OutputDirectory, OutputSpec, list_figure_files
from crestline.io.output_manifest import STATE_DIRECTORY

CHECKPOINT_DIRECTORY = f"{STATE_DIRECTORY}/inundation-checkpoint"
_FIGURE_FILES = list_figure_files(
    "max_depth", "max_level", "arrival_time", "max_speed", "max_depth_speed",
    "gauges", "sections", "marks", "slide_deposit", "runup", "runup_map", "overtopping",
)  # fmt: skip
OUTPUT_SPEC = OutputSpec(
    "inundation run",
    (
        *MAP_FILES,
        DEPTH_FILE,
        *TABLE_FILES,
        RUNUP_VECTOR,
        *_FIGURE_FILES,
        "animation.gif",
        "report.html",
        "summary.json",
    ),
)


def run_inundation(
    case: PathLike | Mapping[str, Any],
    *,
    out: PathLike | None = None,
    refine: bool = False,
    resume: bool = False,
    checkpoint_interval: float = 300.0,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
) -> InundationResult:
    """Simulate a flood or wave on real terrain.

    Parameters
    ----------
    case : path or mapping
        A case file, or its tables. In a mapping, an xarray.DataArray may stand for a raster or for
        gridded rain, and a pandas DataFrame or Series for a table.
    out : path, optional
        Directory for the maps, tables and report. Without it, nothing is written, and the depth
        frames stay in memory.
    refine : bool
        Also run on cells of half the size, and report the change. This takes nine times as long.
    resume : bool
        A run always continues from a checkpoint of the same case in `out`, with the results of an
        uninterrupted run. With `resume`, a checkpoint that is damaged or of another case is an
        error; without it, the run starts again.
    checkpoint_interval : float
        Wall-clock time between checkpoints [s].
    threads : int, optional
        All cores by default. The results do not depend on it.
    overwrite : bool
        Also replace files in `out` that this command did not write.
    progress : callable, optional
        Called with a stage's name, the steps done and the steps in all.

    Returns
    -------
    InundationResult
        The maps, depth frames, tables and summary.

    Raises
    ------
    InputError
        If the case is invalid or too large. If the run is unstable, its subclass UnstableRunError.
    """
    if threads is not None and threads < 1:
        raise InputError(f"threads must be >= 1, got {threads}.")
    if resume and out is None:
        raise InputError("resume needs out, the directory of the interrupted run.")
    opened = open_case(case)
    if uncertain_keys := opened.source.uncertain_keys:
        opened.context.add_note(
            f"This run takes the central values of {format_list(uncertain_keys, quote=False)}."
            " `crestline inundation ensemble` samples their distributions."
        )
    variable_count = 2 if opened.settings.slide else 1  # the bed is not kept in memory
    frame_count = variable_count * len(list_frame_times(opened.settings))
    check_size = partial(
        check_case_size,
        opened.terrain.grid,
        opened.settings.duration,
        psutil.virtual_memory().available,
        stored_frame_count=frame_count if out is None else 0,
        slide_count=int(opened.settings.slide is not None),
        refinement=REFINEMENT_FACTOR if refine else 1,
    )
    check_size(dispersion=bool(opened.settings.physics.dispersion))
    model = build_model(read_inputs(opened, opened.terrain.grid))
    check_wave_resolution(model)
    check_size(dispersion=model.dispersion.is_enabled)
    simulate = partial(simulate_model, thread_count=threads, progress=progress)

    def run_refinement(results: FloodResults) -> GridRefinement | None:
        if not refine:
            return None
        fine = simulate(_refine_model(opened, model), stage="Simulating on the finer grid")
        return compare_refinement(results, fine)

    if out is None:
        frame_times = model.schedule.frame_times
        frames = np.empty((variable_count, len(frame_times), *model.bed.shape), np.float32)

        def store_frame(time: float, *values: Raster) -> None:
            frames[:, np.searchsorted(frame_times, time)] = values[:variable_count]

        results = simulate(model, store_frame=store_frame)
        return InundationResult(results, run_refinement(results), frames)
    output = OutputDirectory(
        out,
        OUTPUT_SPEC,
        inputs=[case, *opened.context.paths],
        overwrite=overwrite,
        unused=_list_unused_files(model),
    )
    with _open_store(output.path, model) as store:
        checkpointing = Checkpointing(
            store, checkpoint_interval, resume, partial(compute_case_digest, opened)
        )
        results = simulate(model, store_frame=store.append_frame, checkpointing=checkpointing)
        refinement = run_refinement(results)
        _write_results(output, results, refinement, store, progress)
    return InundationResult(results, refinement, output.path)


def _refine_model(case: OpenCase, model: InundationModel) -> InundationModel:
    """Build the same case, with the same physics, on smaller cells."""
    grid = model.inputs.grid
    fine_grid = grid.resize_cells(
        grid.cell_width / REFINEMENT_FACTOR, grid.cell_height / REFINEMENT_FACTOR
    )
    physics = PhysicsSettings(
        dispersion=model.dispersion.is_enabled, wet_depth=model.problem.wet_depth
    )
    settings = case.settings.model_copy(update={"physics": physics})
    return build_model(read_inputs(replace(case, settings=settings), fine_grid))


def _list_unused_files(model: InundationModel) -> list[str]:
    """List the optional files that this case does not produce, so that they may be inputs."""
    inputs = model.inputs
    sources = {
        "velocities.csv": inputs.settings.gauge,
        "building_depths.csv": inputs.buildings,
        "mark_errors.csv": inputs.marks,
        OVERTOPPING_TABLE: model.dams,
        RUNUP_TABLE: model.lake,
        RUNUP_VECTOR: model.lake,
        **{f"{name}.tif": inputs.slide for name in SLIDE_LAYERS},
    }
    return [name for name, source in sources.items() if not source]


@contextmanager
def _open_store(directory: Path, model: InundationModel) -> Iterator[CheckpointStore]:
    """Lock the directory's checkpoint store, and delete it unless a resume could use it."""
    from filelock import FileLock, Timeout

    path = directory / CHECKPOINT_DIRECTORY
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(path.with_suffix(".lock")).acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another inundation run is writing to {directory}.", hint="Choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {directory}: {error.strerror}.") from None
    store = CheckpointStore(path, partial(create_depth_writer, model.inputs))
    with lock:
        try:
            yield store
        except UnstableRunError:
            store.delete_files()
            raise
        except OSError as error:
            raise InputError(f"Cannot write to {directory}: {error.strerror or error}.") from None
        else:
            store.delete_files()
        finally:
            store.close()
            if not store.has_checkpoint:
                store.delete_files()


def _write_results(
    output: OutputDirectory,
    results: FloodResults,
    refinement: GridRefinement | None,
    store: CheckpointStore,
    progress: Progress,
) -> None:
    """Publish all the files together."""
    from crestline.inundation.report.page import render_flood_report

    tables = tabulate_results(results)
    files = {name: format_csv(columns.items()).encode() for name, columns in tables.items()}
    if RUNUP_TABLE in tables:
        files[RUNUP_VECTOR] = encode_runup_points(tables[RUNUP_TABLE], results)
    files["summary.json"] = encode_json(summarise_results(results, refinement))
    with output.open_staging() as staging:
        depth_path = staging.stage_path(DEPTH_FILE)
        store.export_frames(depth_path)
        write_maps(list_layers(results), results.model.inputs, staging.stage_path)
        with (
            NetcdfFrameReader(depth_path, "depth") as frames,
            NetcdfFrameReader(depth_path, BED_VARIABLE) if results.slide else nullcontext() as beds,
        ):
            files |= render_flood_report(results, refinement, frames, beds, progress)
        output.write_files(files, staging)
