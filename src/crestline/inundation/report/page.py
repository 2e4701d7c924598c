"""The report of a run."""

from dataclasses import replace
from functools import partial

import numpy as np

from crestline.core.arrays import Array
from crestline.core.parallel import Progress, Runner
from crestline.inundation.compute.refinement import GridRefinement
from crestline.inundation.compute.results import FloodResults
from crestline.inundation.report import figures
from crestline.inundation.report.animation import (
    FrameSequence,
    find_still_level,
    render_animation,
    select_wave_levels,
)
from crestline.inundation.report.basemap import Basemap
from crestline.inundation.report.chain_sections import (
    describe_overtopping,
    describe_runup,
    describe_slide,
)
from crestline.inundation.report.findings import list_findings
from crestline.inundation.report.summary import build_summary_page, list_summary_blocks
from crestline.inundation.report.terrain_view import MapView
from crestline.report.number_formatting import format_percent, format_significant
from crestline.report.page import (
    Animation,
    Plot,
    ReportBlock,
    ReportPage,
    ReportSection,
    ReportTable,
    render_report,
)

ANIMATION_FILE = "animation.gif"
_MAX_TABLE_ROWS = 40
_LIMITS = (
    "The model is depth-averaged, on a fixed bed except at breaches and slides. It has no bridges,"
    " culverts, sewers, debris, wind or Coriolis force. Features narrower than a cell are lost"
    " unless they are given as crest lines."
)


def render_flood_report(
    results: FloodResults,
    refinement: GridRefinement | None,
    frames: FrameSequence,
    bed_frames: FrameSequence | None,
    progress: Progress,
) -> dict[str, bytes]:
    """Render report.html, its figures and the animation.

    Parameters
    ----------
    results : FloodResults
        A finished run.
    refinement : GridRefinement or None
        The comparison with a finer grid, if one was run.
    frames : sequence of ndarray
        The depth at each frame time [m].
    bed_frames : sequence of ndarray or None
        The bed at those times, if a slide moves it [m].
    progress : callable
        Receives the progress of each stage.

    Returns
    -------
    dict
        Content by relative path.
    """
    page, basemap = build_flood_summary(results, refinement), Basemap(results.model)
    still_level = find_still_level(results, basemap, frames[0])
    animation = render_animation(results, basemap, frames, bed_frames, still_level)
    views = create_flood_maps(results, basemap, still_level)
    maps: list[ReportBlock] = [
        Plot(name, view.caption, view.create_figure) for name, view in views.items()
    ]
    maps.insert(1, Animation("The flow from start to end.", animation))
    sections = [
        *page.sections,
        ReportSection("Maps", maps),
        ReportSection("Slide", describe_slide(results, basemap)),
        ReportSection("Run-up", describe_runup(results, basemap)),
        ReportSection("Overtopping", describe_overtopping(results)),
        ReportSection("Gauges", _describe_gauges(results)),
        ReportSection("Sections", _describe_sections(results)),
        ReportSection("Flood marks", _describe_marks(results)),
        ReportSection("Buildings", _describe_buildings(results)),
        ReportSection("Grid refinement", _describe_refinement(refinement)),
        ReportSection("Model and mass balance", _describe_model(results)),
    ]
    page = replace(page, sections=[section for section in sections if section.blocks])
    return render_report(page, Runner(progress=progress)) | {ANIMATION_FILE: animation}


def build_flood_summary(results: FloodResults, refinement: GridRefinement | None) -> ReportPage:
    """Build the heading and first section of a run's report.

    Parameters
    ----------
    results, refinement
        As for `render_flood_report`.

    Returns
    -------
    ReportPage
        A page with only the findings, warnings and notes.
    """
    inputs = results.model.inputs
    findings = list_findings(results, refinement)
    summary = list_summary_blocks(findings, results.warnings, (*inputs.notes, _LIMITS))
    return build_summary_page(f"Inundation: {inputs.settings.title or inputs.location}", summary)


def create_flood_maps(
    results: FloodResults, basemap: Basemap, still_level: float | None
) -> dict[str, MapView]:
    """Create the maximum and arrival-time maps.

    Parameters
    ----------
    results : FloodResults
        A finished run.
    basemap : Basemap
        The view of the terrain.
    still_level : float or None
        The result of `find_still_level` [m].

    Returns
    -------
    dict[str, MapView]
        The maps by name, the main one first.
    """
    model, maps = results.model, results.maps
    depth = basemap.reduce_raster(maps["max_depth"])
    is_dry = ~(depth > model.problem.wet_depth)
    views = {}

    def add_map(name: str, values: Array, label: str, caption: str, colours: str | None) -> None:
        values = np.where(is_dry, np.float32(np.nan), values)
        views[name] = MapView(basemap, values, label, colours, caption)

    caption = "Maximum depth."
    if still_level is not None:
        rise = basemap.reduce_raster(select_wave_levels(results)) - still_level
        caption = f"Maximum level above the still water level of {round(still_level, 3) + 0:g} m."
        add_map("max_level", rise, "Level above still water [m]", caption, "plasma")
        depth = np.where(basemap.reduce_raster(model.is_initially_wet), np.float32(np.nan), depth)
        caption = "Maximum depth on initially dry ground. Standing water is grey-blue."
    add_map("max_depth", depth, "Maximum depth [m]", caption, None)
    unit, seconds = figures.select_time_unit(model.inputs.settings.duration)
    add_map(
        "arrival_time",
        basemap.reduce_raster(maps["arrival_time"], np.fmin) / np.float32(seconds),
        f"Arrival time [{unit}]",
        f"When the depth first exceeds its initial value by {model.problem.wet_depth:.2g} m.",
        "viridis",
    )
    for name, label, caption in (
        ("max_speed", "Maximum speed [m/s]", "Maximum depth-averaged speed."),
        ("max_depth_speed", "Depth × speed [m²/s]", "Maximum product of depth and speed."),
    ):
        add_map(name, basemap.reduce_raster(maps[name]), label, caption, "YlOrRd")
    return views


def _format_level(level: float) -> str:
    """Format a level [m] to the millimetre, or finer at laboratory scale."""
    return f"{level:.3f}" if abs(level) >= 0.1 else format_significant(level)


def _describe_gauges(results: FloodResults) -> list[ReportBlock]:
    """Tabulate and plot the gauges."""
    if not results.gauges:
        return []
    headings = ["Gauge", "Max. level [m]", "Max. depth [m]", "Arrival [s]", "Time of peak [s]"]
    has_records = any(gauge.comparison for gauge in results.gauges)
    if has_records:
        headings += ["Observed max. [m]", "RMSE [m]", "Bias [m]"]
    rows = []
    for gauge in results.gauges:
        times = format_significant(gauge.arrival_time, 4), format_significant(gauge.peak_time, 4)
        row = [
            gauge.name,
            _format_level(gauge.max_level),
            format_significant(gauge.max_depth),
            *times,
        ]
        if comparison := gauge.comparison:
            errors = (
                format_significant(comparison.errors.rmse),
                format_significant(comparison.errors.bias),
            )
            row += [_format_level(comparison.observed_peak), *errors]
        rows.append(row + [""] * (len(headings) - len(row)))
    caption = "Water level; where a gauge is dry, the ground level. All are in gauges.csv."
    return [
        ReportTable(headings, rows),
        Plot("gauges", caption, partial(figures.plot_gauges, results)),
    ]


def _describe_sections(results: FloodResults) -> list[ReportBlock]:
    """Tabulate and plot the sections."""
    if not results.sections:
        return []
    headings = ["Section", "Peak discharge [m³/s]", "Time of peak [s]", "Net volume [m³]"]
    rows = [
        [
            s.name,
            format_significant(s.peak_discharge),
            format_significant(s.peak_time, 4),
            format_significant(s.volume),
        ]
        for s in results.sections
    ]
    caption = "Discharge, positive to the right of each line's direction."
    return [
        ReportTable(headings, rows),
        Plot("sections", caption, partial(figures.plot_sections, results)),
    ]


def _describe_marks(results: FloodResults) -> list[ReportBlock]:
    """Tabulate and plot the errors at the flood marks."""
    if (comparison := results.marks) is None:
        return []
    marks = comparison.marks
    columns = {
        "Mark": marks.names,
        "Observed [m]": list(map(_format_level, marks.levels)),
        "Simulated [m]": list(map(_format_level, comparison.levels)),
        "Error [m]": list(map(format_significant, comparison.levels - marks.levels)),
        "To wet cell [m]": list(map(format_significant, comparison.distances)),
    }
    if np.isfinite(marks.arrival_times).any():
        columns["Observed arrival [s]"] = list(map(format_significant, marks.arrival_times))
        columns["Simulated arrival [s]"] = list(map(format_significant, comparison.arrival_times))
    rows = list(zip(*columns.values(), strict=True))[:_MAX_TABLE_ROWS]
    return [
        Plot("marks", "Error of the maximum level.", partial(figures.plot_marks, comparison)),
        ReportTable(
            list(columns), rows, f"{len(rows)} of the {len(marks.names)} marks in mark_errors.csv"
        ),
    ]


def _describe_buildings(results: FloodResults) -> list[ReportBlock]:
    """Tabulate the most deeply flooded buildings."""
    flooded = [b for b in results.buildings if b.max_depth > results.model.problem.wet_depth]
    rows = [
        [
            b.name,
            format_significant(b.max_depth),
            _format_level(b.max_level),
            format_significant(b.max_speed),
            format_significant(b.arrival_time, 4),
        ]
        for b in sorted(flooded, key=lambda building: -building.max_depth)[:_MAX_TABLE_ROWS]
    ]
    headings = ["Building", "Max. depth [m]", "Max. level [m]", "Max. speed [m/s]", "Arrival [s]"]
    caption = "The deepest water on the ground next to a building. All are in building_depths.csv."
    return [ReportTable(headings, rows, caption)] if rows else []


def _describe_refinement(refinement: GridRefinement | None) -> list[ReportBlock]:
    """Tabulate the results on both grids."""
    if refinement is None:
        return []
    rows = [
        [
            f"{q.name} [{q.unit}]",
            format_significant(q.value, 5),
            format_significant(q.refined_value, 5),
            format_significant(q.refined_value - q.value, 2),
        ]
        for q in refinement.quantities
    ]
    return [
        ReportTable(
            [
                "Result",
                "This grid",
                f"{format_significant(refinement.cell_size)} m cells",
                "Change",
            ],
            rows,
        )
    ]


def _describe_model(results: FloodResults) -> list[ReportBlock]:
    """Tabulate the grid, the run and the volumes."""
    inputs, balance = results.model.inputs, results.mass_balance
    grid, (width, height) = inputs.grid, inputs.grid.cell_size_m
    manning = np.asarray(inputs.manning)
    low, high = manning.min(initial=np.inf, where=manning > 0), manning.max()
    setup = [
        [
            "Grid",
            f"{grid.row_count:,} × {grid.column_count:,} cells of {width:.4g} × {height:.4g} m",
        ],
        ["CRS", grid.crs.name if grid.crs else "local coordinates in metres"],
        ["Vertical datum", inputs.vertical_datum or "not stated"],
        ["Manning's n [s/m^(1/3)]", f"{low:.3g} to {high:.3g}" if low < high else f"{high:.3g}"],
        ["Duration", f"{inputs.settings.duration:g} s, in {results.step_count:,} time steps"],
        ["Solver CPU time", f"{format_significant(results.cpu_time)} s"],
    ]
    if grid.scale_error > 0.005:
        setup.append(
            ["Cell size error at the north and south edges", format_percent(grid.scale_error)]
        )
    volumes = [
        ("Initial water", balance.initial_volume),
        ("+ Boundary inflow", balance.boundary_inflow),
        ("+ Inflows", balance.inflow),
        ("+ Rain", balance.rain),
        ("− Boundary outflow", balance.boundary_outflow),
        ("− Infiltration", balance.infiltration),
        ("= Final water", balance.final_volume),
    ]
    return [
        ReportTable(["Setting", "Value"], setup, text_columns=2),
        ReportTable(
            ["Term", "Volume [m³]"],
            [[name, format_significant(volume, 6)] for name, volume in volumes],
        ),
    ]
