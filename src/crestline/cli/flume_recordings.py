"""The `crestline flume waves`, `spectrum`, `frames` and `rheology` commands."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from crestline.cli.options import DecimalOption, OverwriteOption, SheetOption, build_option

if TYPE_CHECKING:
    from crestline.flume.recordings.gauges.result import WaveMeasurements
    from crestline.flume.recordings.result_tables import TabularResult
    from crestline.flume.recordings.sea_states.result import SeaStateMeasurements

app = typer.Typer()
_POINTS = "X,Y,X,Y"
DepthOption = Annotated[str | None, build_option("M", "Still-water depth, such as 0.2 or '20 cm'.")]
WallOption = Annotated[str | None, build_option("X", "Position of the end that reflects waves.")]
TableOutOption = Annotated[
    Path | None,
    build_option("DIR", "Directory for the table and report, or a .csv for the table only."),
]
RecordArgument = Annotated[
    Path, typer.Argument(help="A table of times and water levels, or a directory of them.")
]
UnitOption = Annotated[str | None, build_option("UNIT", "Level unit, if the file states none.")]
PositionsOption = Annotated[str | None, build_option("X,X,…", "Gauge positions along the flume.")]
GaugesOption = Annotated[
    list[str] | None, build_option("COL", "A gauge to measure; all, if not given.", "--gauge")
]
GaugeDepthsOption = Annotated[str | None, build_option("M,M,…", "The depth at each gauge.")]
LogOption = Annotated[Path | None, build_option("TABLE", "For a directory: one row per test.")]
AtOption = Annotated[
    str | None, build_option("GAUGE", "For a directory: the gauge for the table, or 'highest'.")
]
TimeOption = Annotated[str | None, build_option("COL", "The column of times.")]
TimeUnitOption = Annotated[str | None, build_option("UNIT", "Time unit; s, if not stated.")]
RateOption = Annotated[str | None, build_option("HZ", "Sampling rate, if there is no time column.")]
StartOption = Annotated[str | None, build_option("S", "Ignore readings before this time.")]
UntilOption = Annotated[str | None, build_option("S", "Ignore readings after this time.")]
StillUntilOption = Annotated[str | None, build_option("S", "Zero on the readings up to this time.")]
ZeroOption = Annotated[bool, typer.Option(help="Zero each gauge on its still water.")]
DownwardOption = Annotated[
    bool | None, typer.Option(help="Whether the readings fall as the water rises.")
]


def _drop_unset(arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove the options that were not given, so that the Python call's defaults apply."""
    return {name: value for name, value in arguments.items() if value is not None}


def _print_notes(notes: Iterable[str]) -> None:
    """Print each note to stderr."""
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)


def _print_result(result: TabularResult, notes: Iterable[str], out: Path | None) -> None:
    """Print the table to stdout, and the notes and report path to stderr."""
    sys.stdout.write(result.to_csv())
    _print_notes(notes)
    if out is not None and out.is_dir():
        print(f"Report: {out / 'report.html'}", file=sys.stderr)


def _run_measurement(
    measure: Callable[..., WaveMeasurements | SeaStateMeasurements], arguments: dict[str, Any]
) -> None:
    """Call `measure` and print its result, with a progress bar for a directory."""
    if arguments["record"].is_dir():
        from crestline.cli.display import show_progress

        with show_progress() as progress:
            result = measure(**arguments, progress=progress)
    else:
        result = measure(**arguments)
    _print_result(result, result.notes, arguments.get("out"))


@app.command()
def waves(
    record: RecordArgument,
    depth: DepthOption = None,
    unit: UnitOption = None,
    positions: PositionsOption = None,
    wall: WallOption = None,
    gauges: GaugesOption = None,
    gauge_depths: GaugeDepthsOption = None,
    log: LogOption = None,
    at: AtOption = None,
    time: TimeOption = None,
    time_unit: TimeUnitOption = None,
    rate: RateOption = None,
    start: StartOption = None,
    until: UntilOption = None,
    still_until: StillUntilOption = None,
    zero: ZeroOption = True,
    downward: DownwardOption = None,
    threshold: Annotated[
        float | None,
        build_option("FRACTION", "Minimum first crest, relative to the highest; default 0.1."),
    ] = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    out: TableOutOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure the first wave in gauge records. A directory of tests gives one table."""
    arguments = _drop_unset(locals())
    from crestline.flume import measure_waves

    _run_measurement(measure_waves, arguments)


@app.command()
def spectrum(
    record: RecordArgument,
    depth: DepthOption = None,
    unit: UnitOption = None,
    positions: PositionsOption = None,
    wall: WallOption = None,
    gauges: GaugesOption = None,
    gauge_depths: GaugeDepthsOption = None,
    log: LogOption = None,
    at: AtOption = None,
    time: TimeOption = None,
    time_unit: TimeUnitOption = None,
    rate: RateOption = None,
    start: StartOption = None,
    until: UntilOption = None,
    still_until: StillUntilOption = None,
    zero: ZeroOption = True,
    downward: DownwardOption = None,
    threshold: Annotated[float | None, typer.Option(hidden=True)] = None,
    array: Annotated[
        str | None, build_option("COL,COL,…", "Gauges that separate the reflected waves.")
    ] = None,
    runup: Annotated[str | None, build_option("COL", "The column of the run-up gauge.")] = None,
    runup_slope_deg: Annotated[
        float | None, build_option("DEG", "Inclination of a run-up gauge along the slope.")
    ] = None,
    overtopping: Annotated[
        str | None, build_option("COL", "The column of cumulative overtopping.")
    ] = None,
    tray_width: Annotated[
        str | None, build_option("M", "Width of crest from which overtopping is collected.")
    ] = None,
    tank_area: Annotated[
        str | None, build_option("M2", "Plan area of the tank, if its level is recorded.")
    ] = None,
    min_frequency: Annotated[str | None, build_option("HZ", "Lower limit of the band.")] = None,
    max_frequency: Annotated[str | None, build_option("HZ", "Upper limit of the band.")] = None,
    split_frequency: Annotated[
        str | None, build_option("HZ", "Boundary between long and short waves.")
    ] = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    out: TableOutOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Measure a sea state: Hm0, periods, reflection, Ru2% and overtopping volumes."""
    arguments = _drop_unset(locals())
    from crestline.flume import measure_spectrum

    _run_measurement(measure_spectrum, arguments)


@app.command()
def frames(
    film: Annotated[Path, typer.Argument(help="A directory of side views, a video, or an image.")],
    scale: Annotated[
        str | None, build_option(_POINTS, "Two pixels a known --length apart.")
    ] = None,
    length: Annotated[
        str | None, build_option("M", "Distance between the points of --scale.")
    ] = None,
    level: Annotated[
        str | None, build_option(_POINTS, "Two pixels on still water; x runs from the first.")
    ] = None,
    fps: Annotated[str | None, build_option("HZ", "Frame rate of the recording.")] = None,
    gauges: Annotated[
        list[str] | None, build_option("X", "Position of a virtual gauge.", "--gauge")
    ] = None,
    depth: DepthOption = None,
    wall: WallOption = None,
    slope: Annotated[str | None, build_option(_POINTS, "Two pixels on the slide's slope.")] = None,
    region: Annotated[
        str | None, build_option(_POINTS, "Two corners of the region to search.")
    ] = None,
    pixels: Annotated[
        Literal["stored", "displayed"] | None,
        typer.Option(help="For non-square pixels: the image that the points refer to."),
    ] = None,
    water: Annotated[
        Literal["dark", "bright"] | None,
        typer.Option(help="Contrast with the air; detected by default."),
    ] = None,
    channel: Annotated[
        Literal["grey", "red", "green", "blue"] | None,
        typer.Option(help="Colour channel; detected by default."),
    ] = None,
    overlay_every: Annotated[
        int | None, build_option("N", "Overlay every Nth frame; 12 frames by default.")
    ] = None,
    synthetic: Annotated[
        bool | None, typer.Option("--synthetic", help="Label the results as not measured.")
    ] = None,
    setup: Annotated[Path | None, build_option("TOML", "A file with any of these options.")] = None,
    out: Annotated[Path, build_option("DIR", "Output directory.")] = Path("frames-results"),
    overwrite: OverwriteOption = False,
) -> None:
    """Measure the water surface, virtual gauges and slide in a side-view video."""
    arguments = _drop_unset(locals())
    from crestline.cli.display import show_progress
    from crestline.flume import measure_frames
    from crestline.flume.recordings.video.report.page import format_findings

    with show_progress() as progress:
        summary = measure_frames(**arguments, progress=progress)
    _print_notes([*summary.cautions, *summary.notes])
    print(*format_findings(summary), f"Report: {out / 'report.html'}", sep="\n")
    print(f"Check the images in {out / 'overlays'}")


@app.command()
def rheology(
    tables: Annotated[
        list[Path], typer.Argument(help="Flow curves: CSV, text or a rheometer's workbook.")
    ],
    rate: Annotated[str | None, build_option("COL", "The column of shear rates.")] = None,
    stress: Annotated[str | None, build_option("COL", "The column of shear stresses.")] = None,
    sample: Annotated[str | None, build_option("COL", "The column that names the samples.")] = None,
    concentration: Annotated[
        str | None, build_option("COL", "The column of concentrations.")
    ] = None,
    min_rate: Annotated[float | None, build_option("1/S", "Minimum shear rate to fit.")] = None,
    max_rate: Annotated[float | None, build_option("1/S", "Maximum shear rate to fit.")] = None,
    depth: Annotated[
        str | None, build_option("M", "The flume's depth, to check scale effects.")
    ] = None,
    sheet: SheetOption = None,
    decimal: DecimalOption = None,
    out: TableOutOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Fit yield stress, consistency and flow index to flow curves."""
    arguments = _drop_unset(locals())
    from crestline.flume import fit_rheology

    result = fit_rheology(**arguments)
    _print_result(result, result.notes, out)
