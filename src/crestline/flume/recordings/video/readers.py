"""Frame-by-frame reading of an image directory, an image stack or a video file."""

import math
import re
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image, ImageOps

from crestline.core.arrays import Array
from crestline.core.errors import InputError, build_extra_error

MAX_PIXELS = 50_000_000
CHANNELS = ("grey", "red", "green", "blue")
_IMAGE_SUFFIXES = {
    ".png",
    ".jpg",
    ".jpeg",
    ".tif",
    ".tiff",
    ".bmp",
    ".pgm",
    ".ppm",
    ".gif",
    ".webp",
}
_VIDEO_SUFFIXES = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".wmv", ".mts", ".cine"}
_PREFETCH_FRAMES = 4
_PROBED_FRAMES = 5000
_MAX_PLAYBACK_FPS = 61
_DECODE_ERRORS = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)


class SourceFrame(Protocol):
    """A frame whose pixels are decoded on demand."""

    @property
    def number(self) -> int:
        """Number of frame intervals since the first frame."""

    @property
    def offset(self) -> float:
        """Time by which the frame is later than `number` implies [frame intervals]."""

    @property
    def name(self) -> str:
        """Label of the frame in tables and overlays."""
        ...

    def decode_pixels(self, channel: str) -> Array | None:
        """Decode the frame.

        Parameters
        ----------
        channel : str
            One of `CHANNELS`, or "colour".

        Returns
        -------
        Array | None
            Intensities by row and column, with a last RGB axis for "colour"; None if corrupt.
        """


@dataclass(frozen=True)
class VideoSource:
    """An opened recording.

    Attributes
    ----------
    frame_count : int
        Number of frames; 0 if unknown.
    fps : float | None
        The file's frame rate [Hz]; None unless it is too high for slow-motion playback.
    pixel_count : int | None
        Most common image size [px] in a directory, whose images may differ; else None.
    stored_size, displayed_size : tuple[int, int] | None
        Width and height [px] of a video with non-square pixels, before and after stretching.
    """

    frames: Iterator[SourceFrame]
    frame_count: int
    fps: float | None = None
    notes: list[str] = field(default_factory=list)
    pixel_count: int | None = None
    stored_size: tuple[int, int] | None = None
    displayed_size: tuple[int, int] | None = None


def open_video(path: Path) -> VideoSource:
    """Open a recording for sequential reading.

    Parameters
    ----------
    path : Path
        Image directory, image stack, single image or video file.

    Returns
    -------
    VideoSource
        The frames and their metadata.

    Raises
    ------
    InputError
        If `path` is absent or unreadable, or a video needs the missing PyAV.
    """
    if not path.exists():
        raise InputError(f"Cannot read {path}: no such file or directory.")
    if path.is_dir():
        return _open_directory(path)
    if path.suffix.lower() in _VIDEO_SUFFIXES:
        return _open_video_file(path)
    try:
        with Image.open(path) as image:
            count = getattr(image, "n_frames", 1)
    except _DECODE_ERRORS:
        raise InputError(f"{path.name} is not a readable image or video.") from None
    return VideoSource(_iterate_pages(path, count), count)


def decode_frames(
    frames: Iterator[SourceFrame], channel: str
) -> Iterator[tuple[SourceFrame, Array | None]]:
    """Decode frames in order, prefetching a few on other threads.

    Parameters
    ----------
    frames : Iterator[SourceFrame]
        Frames to decode.
    channel : str
        One of `CHANNELS`.

    Yields
    ------
    tuple[SourceFrame, Array | None]
        Each frame with its pixels, or with None if it is corrupt.
    """
    with ThreadPoolExecutor(_PREFETCH_FRAMES) as pool:
        pending: deque[tuple[SourceFrame, Future[Array | None]]] = deque()
        for frame in frames:
            pending.append((frame, pool.submit(frame.decode_pixels, channel)))
            if len(pending) > _PREFETCH_FRAMES:
                yield pending[0][0], pending.popleft()[1].result()
        yield from ((frame, pixels.result()) for frame, pixels in pending)


@dataclass(frozen=True)
class _ImageFrame:
    """A frame from an image file or a page of a stack; `source` is None if it is corrupt."""

    number: int
    name: str
    source: Path | Image.Image | None
    offset: float = 0.0

    def decode_pixels(self, channel: str) -> Array | None:
        """Decode the image.

        Parameters
        ----------
        channel : str
            One of `CHANNELS`, or "colour".

        Returns
        -------
        Array | None
            Intensities by row and column; None if corrupt.
        """
        if self.source is None:
            return None
        try:
            if isinstance(self.source, Image.Image):
                return _convert_image(self.source, self.name, channel)
            with Image.open(self.source) as image:
                if channel == "grey":
                    image.draft("L", None)  # decode only a JPEG's luminance
                return _convert_image(image, self.name, channel)
        except InputError:
            raise
        except _DECODE_ERRORS:
            return None


def _convert_image(image: Image.Image, name: str, channel: str) -> Array:
    """Convert an image to an array of one channel, or of RGB for "colour"."""
    _check_size(name, *image.size)
    # Apply the EXIF orientation, as does the viewer in which points are marked.
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode[0] in "IF":  # more than 8 bits, which converting would clip
        return np.nan_to_num(np.asarray(image, dtype=np.float32)).clip(0)
    if channel == "grey" or image.mode == "L":
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    colour = image if image.mode == "RGB" else image.convert("RGB")
    return np.asarray(colour if channel == "colour" else colour.getchannel(channel[0].upper()))


def _check_size(name: str, width: int, height: int) -> None:
    """Raise InputError if a frame exceeds `MAX_PIXELS`."""
    if width * height > MAX_PIXELS:
        raise InputError(f"{name} has {width} × {height} pixels; the limit is {MAX_PIXELS:,}.")


def _iterate_pages(path: Path, count: int) -> Iterator[SourceFrame]:
    """Yield the `count` pages of an image file."""
    with Image.open(path) as image:
        for number in range(count):
            try:
                image.seek(number)
                _check_size(path.name, *image.size)
                page = image.copy() if count > 1 else path
            except InputError:
                raise
            except _DECODE_ERRORS:
                page = None
            name = f"{path.name}, frame {number}" if count > 1 else path.name
            yield _ImageFrame(number, name, page)


def _open_directory(directory: Path) -> VideoSource:
    """Open the images of a directory in natural order, or its only video file."""
    files = [path for path in directory.iterdir() if not path.name.startswith(".")]
    names = [path.name for path in files if path.suffix.lower() in _IMAGE_SUFFIXES]
    if not names:
        videos = [path for path in files if path.suffix.lower() in _VIDEO_SUFFIXES]
        if len(videos) == 1:
            return _open_video_file(videos[0])
        raise InputError(
            f"{directory} contains no images.", hint="Give a directory of frames or a video file."
        )
    names.sort(key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(30), name.casefold()))
    names, numbers, notes = _parse_sequence(names)
    frames = (
        _ImageFrame(n, name, directory / name) for n, name in zip(numbers, names, strict=True)
    )
    areas = Counter(filter(None, (_read_pixel_count(directory / name) for name in names[:9])))
    return VideoSource(
        frames, len(names), notes=notes, pixel_count=max(areas, key=areas.__getitem__, default=None)
    )


def _read_pixel_count(path: Path) -> int | None:
    """Read an image's number of pixels; None if it is corrupt."""
    try:
        with Image.open(path) as image:
            return image.width * image.height
    except _DECODE_ERRORS:
        return None


def _parse_sequence(names: list[str]) -> tuple[list[str], list[int], list[str]]:
    """Return the frame files, their frame numbers and notes; a missing frame leaves a gap."""
    parts = [re.split(r"(\d+)(?=\D*$)", name.casefold().rpartition(".")[0]) for name in names]
    series = [
        (*part[::2], Path(name).suffix.lower()) for part, name in zip(parts, names, strict=True)
    ]
    (main_series, count), *others = Counter(series).most_common()
    if others and others[0][1] > 3 and 3 * others[0][1] > count and count > 0.4 * len(names):
        example = names[series.index(others[0][0])]
        raise InputError(
            f"The directory has two series, such as {names[series.index(main_series)]} and"
            f" {example}.",
            hint="Keep each recording in its own directory.",
        )
    if count < max(0.8 * len(names), 3):
        return names, list(range(len(names))), []
    notes = []
    if excluded := [
        name for name, pattern in zip(names, series, strict=True) if pattern != main_series
    ]:
        notes.append(f"Skipped, as not part of the numbered series: {', '.join(excluded[:10])}.")
    kept = [n for n, pattern in enumerate(series) if pattern == main_series]
    counters = [int(parts[n][1]) for n in kept]
    steps = [later - earlier for earlier, later in pairwise(counters)]
    step = sorted(steps)[len(steps) // 2]
    if min(steps) == 0 or any(value % step for value in steps):  # timestamps, not a counter
        return [names[n] for n in kept], list(range(len(kept))), notes
    numbers = [(value - counters[0]) // step for value in counters]
    if missing_count := numbers[-1] + 1 - len(numbers):
        notes.append(f"{missing_count} frames are missing from the numbering; times are preserved.")
    if step > 1:
        notes.append(f"The frames are numbered in steps of {step}; fps is the rate of these files.")
    return [names[n] for n in kept], numbers, notes


@dataclass(frozen=True)
class _VideoFrame:
    """A frame from PyAV; `frame` is None if it is corrupt."""

    number: int
    name: str
    frame: Any
    offset: float = 0.0
    stretched_width: int | None = None

    def decode_pixels(self, channel: str) -> Array | None:
        """Convert the frame to an array of square pixels, applying its rotation.

        Parameters
        ----------
        channel : str
            One of `CHANNELS`, or "colour".

        Returns
        -------
        Array | None
            Intensities by row and column; None if corrupt.
        """
        frame = self.frame
        if frame is None or frame.is_corrupt:
            return None
        _check_size(self.name, frame.width, frame.height)
        if self.stretched_width:
            frame = frame.reformat(width=self.stretched_width, interpolation="BICUBIC")
        if channel != "grey":
            values = frame.to_ndarray(format="rgb24")
            values = values if channel == "colour" else values[..., CHANNELS.index(channel) - 1]
        elif re.fullmatch(r"yuvj?4\d\dp|gray|nv12", frame.format.name):
            plane = frame.planes[0]  # luma plane, without conversion
            values = np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]
        else:
            values = frame.to_ndarray(format="gray16le").astype(np.float32)
        return np.ascontiguousarray(np.rot90(values, round(self.frame.rotation / 90)))


def _open_video_file(path: Path) -> VideoSource:
    """Open a video file with PyAV, numbering the frames by their timestamps."""
    try:
        import av
    except ImportError:
        raise build_extra_error("Reading a video needs PyAV.", "images") from None
    # Allow only local files, so that a playlist with a video suffix cannot fetch URLs.
    open_container = partial(av.open, str(path.resolve()), options={"protocol_whitelist": "file"})
    try:
        with open_container() as probe:
            interval = _measure_frame_interval(probe)
        container = open_container()
        stream = container.streams.video[0]
    except av.FFmpegError, IndexError:
        raise InputError(f"{path.name} is not a readable video.") from None
    tick = float(stream.time_base or 0)
    rate = 1 / (interval * tick) if interval * tick > 0 else float(stream.guessed_rate or math.nan)
    width, height = stream.codec_context.width, stream.codec_context.height
    square_width = round(width * (stream.sample_aspect_ratio or 1))
    _check_size(path.name, square_width, height)

    def iterate_frames() -> Iterator[_VideoFrame]:
        number, start = -1, None
        with container:
            try:
                for frame in container.decode(stream):
                    number, offset = number + 1, 0.0
                    if frame.time is not None and rate > 0:  # a camera may drop or delay frames
                        start = frame.time if start is None else start
                        elapsed = (frame.time - start) * rate
                        number = max(number, round(elapsed))
                        # Within one tick of the time base, the difference is rounding.
                        offset = elapsed - number if abs(elapsed - number) > tick * rate else 0.0
                    yield _VideoFrame(number, f"frame {number}", frame, offset, stretched_width)
            except av.FFmpegError:
                yield _VideoFrame(number + 1, f"frame {number + 1} and all later ones", None)

    stretched_width = square_width if square_width not in (0, width) else None
    frames = iterate_frames()
    source = VideoSource(frames, stream.frames, rate if rate > _MAX_PLAYBACK_FPS else None)
    if stretched_width is None or (first := next(frames, None)) is None:
        return source
    is_upright = first.frame is None or round(first.frame.rotation / 90) % 2 == 0
    return replace(
        source,
        frames=chain([first], frames),
        notes=[
            f"The pixels are not square: each frame is stretched from {width} to {square_width}."
        ],
        stored_size=(width, height) if is_upright else (height, width),
        displayed_size=(square_width, height) if is_upright else (height, square_width),
    )


def _measure_frame_interval(container: Any) -> float:
    """Return the usual time between frames [ticks of the time base]; NaN if it is unknown.

    The rate that a variable-rate file declares is a common multiple of its timestamps instead.
    """
    import av

    times = []
    with suppress(av.FFmpegError):  # a damaged file is decoded as far as possible
        for packet in islice(container.demux(container.streams.video[0]), _PROBED_FRAMES):
            times.append(packet.pts)
    steps = np.diff(np.unique([time for time in times if time is not None]))
    if not len(steps):
        return math.nan
    median = np.sort(steps)[len(steps) // 2]
    # Rounded timestamps alternate, as 2 and 3 ms at 400 Hz.
    return float(steps[(np.abs(steps - median) <= 1) & (steps < 1.6 * median)].mean())
