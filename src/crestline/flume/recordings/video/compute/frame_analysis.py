"""Sequential measurement of video frames, retaining only a few values per frame."""

import math
from array import array
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.errors import InputError
from crestline.flume.recordings.video.compute.calibration import Camera, compute_line_rows
from crestline.flume.recordings.video.compute.slide_tracking import (
    SlideDetection,
    SlideEntry,
    SlopeStrip,
    fit_entry,
)
from crestline.flume.recordings.video.compute.surface_detection import (
    SurfaceAppearance,
    estimate_appearance,
    find_surface,
)
from crestline.flume.settings.recordings import FrameSettings

_MIN_REGION_PX = 24
_MIN_JUMP_PX = 2.5
_SIGNS = {None: (1, -1), "dark": (1,), "bright": (-1,)}
UNREADABLE_FLAGS = ("cannot be decoded", "another size", "no surface")


@dataclass(frozen=True)
class FrameMeasurement:
    """The results of one frame. Values are NaN where the surface was not detected.

    Attributes
    ----------
    flag : str
        Quality flag; empty if there is none.
    rows : Floats
        Surface row in each column of the search region [px].
    profile : Floats
        Surface elevation at `SearchRegion.positions` [m]; rows [px] without a scale.
    gauges : Floats
        Surface elevation at each virtual gauge [m].
    slide : SlideDetection | None
        The slide; None without a slope, or in an unreadable frame.
    """

    flag: str
    rows: Floats
    profile: Floats
    gauges: Floats
    slide: SlideDetection | None = None

    @property
    def detected_fraction(self) -> float:
        """Fraction of the columns in which the surface was detected."""
        return float(np.isfinite(self.rows).mean())


class SearchRegion:
    """The part of the image that is searched for the surface, and its calibration.

    Parameters
    ----------
    first_image : Array
        Intensities of the reference frame, indexed [row, column].
    settings : FrameSettings
        Analysis options with the marked points.

    Raises
    ------
    InputError
        If a point or a gauge lies outside the image, or the region is under 24 px across.
    """

    def __init__(self, first_image: Array, settings: FrameSettings) -> None:
        self.shape = height, width = first_image.shape
        for key in ("scale", "level", "slope", "region"):
            points = np.reshape(getattr(settings, key) or (0, 0, 0, 0), (2, 2))
            if (points < 0).any() or (points > (width, height)).any():
                raise InputError(
                    f"A point of --{key} lies outside the image of {width} × {height} pixels.",
                    hint="Write x,y,x,y, with x from the left edge and y from the top.",
                )
        corners = np.reshape(settings.region or (0, 0, width, height), (2, 2)).round().astype(int)
        (left, top), (right, bottom) = np.sort(corners, axis=0)
        self.camera = self.slope = None
        if settings.scale and settings.level and settings.length:
            size = settings.length / math.dist(settings.scale[:2], settings.scale[2:])
            self.camera = Camera(settings.level, size)
            if settings.slope:
                # Above the shoreline, the slope and the slide would be mistaken for water.
                self.slope = SlopeStrip(settings.slope, self.camera, first_image)
                shore = round(self.slope.shoreline[0])
                rightward = self.slope.descends_rightward
                left, right = (max(left, shore), right) if rightward else (left, min(right, shore))
        if min(right - left, bottom - top) < _MIN_REGION_PX:
            raise InputError(
                f"The search region is under {_MIN_REGION_PX} pixels across.",
                hint="Enlarge --region.",
            )
        self.top, self.window = int(top), (slice(top, bottom), slice(left, right))
        self.columns = np.arange(left, right, dtype=float)
        self.level = settings.level and compute_line_rows(settings.level, self.columns)
        self._signs = _SIGNS[settings.water]
        self.positions = self.columns
        """Coordinates of the profile's points: x [m], or columns [px] without a scale."""
        if self.camera and self.level is not None:
            self.positions = np.sort(self.camera.to_metres(self.columns, self.level)[0])
        for x in settings.gauges:
            if not self.positions[0] <= x <= self.positions[-1]:
                raise InputError(
                    f"The gauge at x = {x:g} m is out of view: the visible water extends from"
                    f" {self.positions[0]:.3g} to {self.positions[-1]:.3g} m."
                )

    def crop_image(self, image: Array) -> Array:
        """Crop a frame to the region.

        Parameters
        ----------
        image : Array
            Intensities of the whole frame.

        Returns
        -------
        Array
            A contiguous, writable array.
        """
        return np.require(image[self.window], requirements=["C", "W"])

    def calibrate_appearance(self, image: Array) -> SurfaceAppearance | None:
        """Estimate the surface's appearance within the region.

        Parameters
        ----------
        image : Array
            Intensities of the whole reference frame.

        Returns
        -------
        SurfaceAppearance | None
            The appearance, or None if no surface is detected.
        """
        level = None if self.level is None else self.level - self.top
        return estimate_appearance(self.crop_image(image), level, self._signs)


class FrameAnalyser:
    """Measures the frames of one video in order, and accumulates gauge and slide series.

    Parameters
    ----------
    region : SearchRegion
        Search region and calibration.
    appearance : SurfaceAppearance
        Appearance of the surface in the reference frame.
    first_image : Array
        Intensities of the reference frame.
    gauges : tuple[float, ...]
        Positions of the virtual gauges [m].
    """

    def __init__(
        self,
        region: SearchRegion,
        appearance: SurfaceAppearance,
        first_image: Array,
        gauges: tuple[float, ...],
    ) -> None:
        self.region, self.appearance = region, appearance
        rows = self._detect_rows(first_image)
        self.reference_fraction = float(np.isfinite(rows).mean())
        self.level_offset = math.nan
        """Median height of the reference frame's surface above the marked level [px]."""
        if region.level is not None and self.reference_fraction:
            self.level_offset = float(np.nanmedian(region.level - rows))
        self._sample_positions = np.r_[region.positions, gauges]
        self._series = array("d")
        self._frames_in_water = 0
        self._last_rows, self._last_shift = rows, 0.0
        self.jump_count = 0
        """Number of abrupt shifts of the whole surface, which indicate camera movement."""

    def _detect_rows(self, image: Array) -> Floats:
        """Detect the surface's row in each column of the region, in frame coordinates [px]."""
        return find_surface(self.region.crop_image(image), self.appearance) + self.region.top

    def measure_frame(self, image: Array | None, time: float) -> FrameMeasurement:
        """Measure the next frame.

        Parameters
        ----------
        image : Array | None
            Intensities of the whole frame, or None if it could not be decoded.
        time : float
            Time since the first frame [s].

        Returns
        -------
        FrameMeasurement
            The frame's surface, gauges, slide and flag.
        """
        region, flag, slide = self.region, "", None
        rows = np.full(len(region.columns), np.nan)
        if image is None or image.shape != region.shape:
            flag = "cannot be decoded" if image is None else "another size"
        else:
            detected = self._detect_rows(image)
            fraction = np.isfinite(detected).mean()
            if fraction <= self.reference_fraction / 3:
                flag = "no surface"
            else:
                rows = detected
                flag = "partly read" if fraction < 0.9 * self.reference_fraction else ""
                slide = region.slope.detect_slide(image) if region.slope else None
                self._detect_jump(rows)
        if slide and self._frames_in_water < 2:
            self._frames_in_water = self._frames_in_water + 1 if slide.front == 0 else 0
        elif slide and slide.front != 0:  # after entry, ignore the vacated start position
            slide = replace(slide, front=0.0, outline=slide.outline[:, :0])
        values = rows
        if region.camera:
            values = region.camera.interpolate_elevations(
                region.columns, rows, self._sample_positions
            )
        profile, gauges = np.split(values, [len(region.positions)])
        if self.jump_count:  # the calibration no longer holds
            gauges = np.full(len(gauges), np.nan)
        slide_values = (slide.front, slide.thickness) if slide else (math.nan, -1.0)
        self._series.extend([time, *slide_values, *gauges])
        return FrameMeasurement(flag, rows, profile, gauges, slide)

    def _detect_jump(self, rows: Floats) -> None:
        """Count a jump if 90 % of the surface shifts one way, far more than in the last frame."""
        shifts = np.sort((rows - self._last_rows)[::8])
        shifts = shifts[~np.isnan(shifts)]
        low, high = shifts[[len(shifts) // 10, -1 - len(shifts) // 10]] if len(shifts) else (0, 0)
        shift = max(low, -high, 0)
        self.jump_count += bool(shift > max(_MIN_JUMP_PX, 3 * self._last_shift))
        self._last_rows, self._last_shift = rows, max(high, -low)

    def _tabulate_series(self) -> Floats:
        """Return one row per frame: time, front, thickness (-1 without a detection) and gauges."""
        gauge_count = len(self._sample_positions) - len(self.region.positions)
        return np.array(self._series).reshape(-1, 3 + gauge_count)

    def get_gauge_series(self) -> tuple[Floats, Floats]:
        """Return the virtual gauges' series so far.

        Returns
        -------
        time : Floats
            Time of each frame [s].
        elevations : Floats
            One row per gauge [m].
        """
        table = self._tabulate_series()
        return table[:, 0], table[:, 3:].T

    def get_slide_series(self) -> Floats:
        """Return the slide's series so far, for the readable frames.

        Returns
        -------
        Floats
            Three rows: time [s], front position [m] and thickness [m].
        """
        table = self._tabulate_series()
        return np.asarray(table[table[:, 2] != -1, :3].T)

    def measure_entry(self) -> SlideEntry | None:
        """Estimate the slide's entry from the frames so far.

        Returns
        -------
        SlideEntry | None
            The entry, or None if no slope is marked.
        """
        if not (self.region.slope and self.region.camera):
            return None
        time, front, thickness = self.get_slide_series()
        return fit_entry(time, front, thickness, self.region.camera.metres_per_pixel)
