"""Measurement of surface profiles, virtual gauges and slide entry in a side-view video."""

import math
import os
from collections.abc import Iterator
from itertools import chain
from operator import mul
from pathlib import Path
from typing import Any

from crestline import __version__
from crestline.core.arrays import Array
from crestline.core.errors import InputError
from crestline.core.parallel import Progress, ignore_progress
from crestline.core.stored_keys import get_stored_values
from crestline.flume.recordings.video.compute.frame_analysis import (
    UNREADABLE_FLAGS,
    FrameAnalyser,
    SearchRegion,
)
from crestline.flume.recordings.video.compute.video_summary import VideoSummary
from crestline.flume.recordings.video.readers import (
    CHANNELS,
    SourceFrame,
    VideoSource,
    decode_frames,
    open_video,
)
from crestline.flume.recordings.video.report.overlay import draw_overlay
from crestline.flume.recordings.video.report.page import render_video_report
from crestline.flume.recordings.video.result import VideoMeasurements
from crestline.flume.recordings.video.writers import TABLES, FrameTableWriter, format_gauge_heading
from crestline.flume.settings.recordings import FrameSettings, WaveSettings
from crestline.flume.wave_analysis.gauge_analysis import WaveGauge
from crestline.flume.wave_analysis.gauge_array import measure_gauges
from crestline.io.json_output import encode_json
from crestline.io.output_directory import OutputDirectory, OutputSpec, list_figure_files
from crestline.io.settings import validate_settings
from crestline.io.toml import read_toml

_OVERLAY_COUNT = 12
_MAX_PLOTTED_PROFILES = 8
_MAX_SEARCH_FRAMES = 50
_LEVEL_TOLERANCE_PX = 3
_MIN_DEPTH_PX = 5
_OUTPUT = OutputSpec(
    "flume frames",
    (
        *("report.html", "summary.json", "waves.csv", "overlays/overlay-#.jpg", *TABLES),
        *list_figure_files("overlays", "profiles", "gauges", "gauges-#", "slide"),
    ),
)


def measure_frames(
    film: str | os.PathLike[str],
    *,
    out: str | os.PathLike[str],
    setup: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: Progress = ignore_progress,
    **options: Any,
) -> VideoMeasurements:
    """Detect the free surface, and any slide, in each frame.

    Parameters
    ----------
    film : str | os.PathLike[str]
        Image directory, video file, image stack such as a multi-page TIFF, or single image.
    out : str | os.PathLike[str]
        Directory for the tables, overlays and report.
    setup : str | os.PathLike[str] | None, optional
        TOML file of options that several recordings share; `options` override it.
    overwrite : bool, optional
        Also replace files in `out` that this job did not write, other than inputs.
    progress : Progress, optional
        Callback for progress updates.
    **options : Any
        Options of `crestline flume frames` (the fields of `FrameSettings`), such as `scale` [px],
        `length` [m], `level` [px] or `gauges` [m].

    Returns
    -------
    VideoMeasurements
        The virtual gauges' waves, the slide's entry, flags and cautions.

    Raises
    ------
    InputError
        If an option is invalid, the recording is unreadable, or no surface is detected.
    """
    path, out = Path(film), Path(out)
    stored, source_name = (
        (read_toml(Path(setup)), Path(setup).name) if setup else ({}, "the options")
    )
    settings = validate_settings(FrameSettings, stored | options, source_name)
    source = open_video(path)
    settings = _convert_points(settings, source, path.name)
    fps = settings.fps or source.fps or math.nan
    if math.isnan(fps) and (settings.gauges or settings.slope):
        raise InputError(
            "--gauge and --slope require the capture frame rate.",
            hint="Add --fps. A video's stored rate is often that of its slow-motion playback.",
        )
    unused = [] if settings.gauges else ["gauges.csv", "waves.csv"]
    if not settings.slope:
        unused.append("slide.csv")
    inputs = [path, setup, *path.glob("*.jpg")]
    output = OutputDirectory(out, _OUTPUT, inputs=inputs, overwrite=overwrite, unused=unused)
    analyser, channel, frames = _calibrate_analyser(source, settings, path.name)
    summary = VideoMeasurements(
        path.resolve().name, notes=list(source.notes), _region=analyser.region, _settings=settings
    )
    if source.fps and not settings.fps:
        summary.notes.append(f"The frame rate of {fps:g} Hz was read from the video file.")
    with output.open_staging() as staging:  # streamed: the outputs grow with the video
        staged = staging.stage_path("frames.csv").parent
        (staged / "overlays").mkdir()
        _process_frames(source, frames, channel, fps, analyser, settings, summary, staged, progress)
        _complete_summary(summary, analyser, settings)
        files = render_video_report(summary, analyser, settings, sorted(staged.glob("overlays/*")))
        output.write_files(
            files | _build_result_files(summary, analyser, settings, fps, channel), staging
        )
    return summary


def _convert_points(settings: FrameSettings, source: VideoSource, name: str) -> FrameSettings:
    """Convert the calibration points of a video with non-square pixels to the displayed image."""
    keys = [key for key in ("scale", "level", "slope", "region") if getattr(settings, key)]
    stored, displayed = source.stored_size, source.displayed_size
    if not (keys and stored and displayed):
        return settings
    axis, pixels = int(stored[0] == displayed[0]), settings.pixels
    extent = max(max(getattr(settings, key)[axis::2]) for key in keys)
    smaller = min(stored[axis], displayed[axis])
    if pixels is None and extent < 0.98 * smaller:
        raise InputError(
            f"{name} has non-square pixels: it is stored as {stored[0]} × {stored[1]} and displayed"
            f" as {displayed[0]} × {displayed[1]}, and the points fit both.",
            hint="Add --pixels displayed if they were read from an overlay or a video player, or"
            " --pixels stored.",
        )
    if pixels is None:  # a point is at the edge of the smaller image, or beyond it
        is_smaller = extent <= smaller
        pixels = "stored" if is_smaller == (stored[axis] == smaller) else "displayed"
    factors = [1.0] * 4
    if pixels == "stored":
        factors[axis::2] = [displayed[axis] / stored[axis]] * 2
    points = {key: tuple(map(mul, getattr(settings, key), factors, strict=True)) for key in keys}
    return settings.model_copy(update=points | {"pixels": "displayed"})


def _calibrate_analyser(
    source: VideoSource, settings: FrameSettings, name: str
) -> tuple[FrameAnalyser, str, Iterator[SourceFrame]]:
    """Calibrate on the first frame with a surface; return the analyser, channel and all frames."""
    consumed = []
    for frame in source.frames:
        consumed.append(frame)
        images: dict[str, Array] = {}
        for channel in [settings.channel] if settings.channel else CHANNELS:
            image = frame.decode_pixels(channel)
            if image is not None and source.pixel_count in (None, image.size):
                images[channel] = image
        regions = {channel: SearchRegion(image, settings) for channel, image in images.items()}
        appearances = {
            c: appearance
            for c, region in regions.items()
            if (appearance := region.calibrate_appearance(images[c]))
        }
        if appearances:
            # Grey decodes fastest, and has the least noise. A dye may show in one colour only.
            best = max(
                appearances,
                key=lambda c: appearances[c].contrast_to_noise * (4 if c == "grey" else 1),
            )
            analyser = FrameAnalyser(
                regions[best], appearances[best], images[best], settings.gauges
            )
            if analyser.reference_fraction > 0.15:
                return analyser, best, chain(consumed, source.frames)
        if len(consumed) >= _MAX_SEARCH_FRAMES:
            break
    raise InputError(
        f"No water surface was detected in the first {len(consumed)} frames of {name}.",
        hint="Mark the still water with --level, and crop to the tank with --region.",
    )


def _process_frames(
    source: VideoSource,
    frames: Iterator[SourceFrame],
    channel: str,
    fps: float,
    analyser: FrameAnalyser,
    settings: FrameSettings,
    summary: VideoSummary,
    directory: Path,
    progress: Progress,
) -> None:
    """Measure every frame, write the tables and overlays to `directory`, and update `summary`."""
    interval = settings.overlay_every or math.ceil((source.frame_count or 1200) / _OVERLAY_COUNT)
    overlay_count, stride, has_entered = 0, 1, False
    with FrameTableWriter(directory, analyser.region, settings) as tables:
        for index, (frame, pixels) in enumerate(decode_frames(frames, channel)):
            time = (frame.number + frame.offset) / fps
            measurement = analyser.measure_frame(pixels, time)
            tables.write_frame(frame.number, frame.name, time, measurement)
            if measurement.flag:
                summary.flagged.setdefault(measurement.flag, []).append(frame.number)
            if measurement.flag not in UNREADABLE_FLAGS:
                if (index - summary.unreadable) % stride == 0:
                    summary.profiles[frame.number] = measurement.profile
                if len(summary.profiles) > _MAX_PLOTTED_PROFILES:
                    summary.profiles, stride = dict([*summary.profiles.items()][::2]), 2 * stride
            is_notable = (
                bool(measurement.flag) and len(summary.flagged[measurement.flag]) <= _OVERLAY_COUNT
            )
            if measurement.slide and not has_entered:  # the frame in which the slide enters
                has_entered = measurement.slide.front == 0
                is_notable |= has_entered
            is_due = index % interval == 0 or is_notable or not overlay_count
            if is_due and (image := frame.decode_pixels("colour")) is not None:
                origin = settings.origin if settings.synthetic else ""
                caption = ", ".join(filter(None, [frame.name, measurement.flag, origin]))
                data = draw_overlay(image, measurement, analyser.region, settings, caption)
                (directory / "overlays" / f"overlay-{frame.number:06}.jpg").write_bytes(data)
                overlay_count += 1
            summary.frames = index + 1
            if source.frame_count:
                progress("Reading frames", min(index + 1, source.frame_count), source.frame_count)


def _complete_summary(
    summary: VideoSummary, analyser: FrameAnalyser, settings: FrameSettings
) -> None:
    """Add the virtual gauges' waves, the slide's entry and the cautions to `summary`."""
    if settings.depth:
        time, series = analyser.get_gauge_series()
        gauges = [
            WaveGauge(format_gauge_heading(x), time, level, settings.depth, x)
            for x, level in zip(settings.gauges, series, strict=True)
        ]
        summary.traces = measure_gauges(gauges, WaveSettings(wall=settings.wall))
    summary.entry = analyser.measure_entry()
    summary.cautions += summary.entry.cautions if summary.entry else ()
    if abs(offset := analyser.level_offset) > _LEVEL_TOLERANCE_PX:
        summary.cautions.append(
            f"The first frame's surface lies {abs(offset):.0f} pixels"
            f" {'above' if offset > 0 else 'below'} the marked level. Unless the water is already"
            " moving, --level is wrong or the wrong edge was tracked: check the overlays."
        )
    if analyser.jump_count:
        summary.cautions.append(
            "The whole surface jumps between two frames. The camera may have been knocked, which"
            " shifts all later elevations, or another edge was tracked: check the overlays. The"
            " virtual gauges end at that frame."
        )
    camera = analyser.region.camera
    if camera and settings.depth and settings.depth < _MIN_DEPTH_PX * camera.metres_per_pixel:
        summary.cautions.append(
            f"At this scale, the water is {settings.depth / camera.metres_per_pixel:.1f} pixels"
            " deep. Check --length and --depth, which are in metres unless they have a unit."
        )
    if not camera:
        summary.notes.append("Without --scale, the profiles are in pixel rows from the top.")


def _build_result_files(
    summary: VideoMeasurements,
    analyser: FrameAnalyser,
    settings: FrameSettings,
    fps: float,
    channel: str,
) -> dict[str, bytes]:
    """Build summary.json and, with virtual gauges, waves.csv."""
    region = analyser.region
    values = {
        "frames": summary.frames,
        "unreadable_frames": summary.unreadable,
        "fps": fps,
        "metres_per_pixel": region.camera and region.camera.metres_per_pixel,
        **(get_stored_values(summary.entry) if summary.entry else {}),
        **({"slope_deg": region.slope.angle_deg} if region.slope else {}),
        "water": "dark" if analyser.appearance.sign > 0 else "bright",
        "channel": channel,
        "cautions": summary.cautions,
        "notes": summary.notes,
        "data": settings.origin,
        "setup": settings.model_dump(exclude_defaults=True),
        "crestline": __version__,
    }
    files = {"summary.json": encode_json(values)}
    if summary.traces:
        files["waves.csv"] = summary.to_csv().encode()
    return files
