"""Settings for the analysis of wave gauge records, videos and flow curves."""

import math
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from crestline.core.data_origin import DataOrigin
from crestline.flume.settings.base import Coordinate, Length
from crestline.io.settings import StrictSettings, build_unit_validator


def _split_commas(value: object) -> object:
    """Split comma-separated text into a list; return any other value unchanged."""
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


RecordTime = Annotated[float, build_unit_validator("s")]
Frequency = Annotated[float, build_unit_validator("Hz"), Field(ge=1e-6, le=1e8)]
Pixel = Annotated[float, Field(ge=-1e5, le=1e5)]
PixelPair = Annotated[tuple[Pixel, Pixel, Pixel, Pixel], BeforeValidator(_split_commas)]
"""Two image points as x1, y1, x2, y2 [pixels from the top left corner]."""
CoordinateList = Annotated[
    tuple[Coordinate, ...], BeforeValidator(_split_commas), Field(max_length=200)
]


class TableSettings(StrictSettings):
    """Worksheet and decimal mark of an input table. None detects them."""

    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None


class RheologySettings(TableSettings):
    """Options of `fit_rheology`.

    Attributes
    ----------
    rate, stress : str | None
        Columns of shear rate and shear stress.
    sample, concentration : str | None
        Columns that identify the sample and give its concentration.
    min_rate, max_rate : float
        Range of shear rates to fit [1/s].
    depth : Length | None
        Still-water depth for the scale-effect check [m].
    """

    rate: str | None = None
    stress: str | None = None
    sample: str | None = None
    concentration: str | None = None
    min_rate: Annotated[float, Field(ge=0)] = 0.0
    max_rate: Annotated[float, Field(gt=0)] = math.inf
    depth: Length | None = None


class WaveSettings(TableSettings):
    """Options of `measure_waves`.

    Attributes
    ----------
    depth : Length | None
        Still-water depth [m].
    unit : str | None
        Unit of the gauge columns whose headings have none.
    time, time_unit : str | None
        Time column, and its unit if the heading has none.
    rate : Frequency | None
        Sampling rate of a record without a time column [Hz].
    gauges : tuple[str, ...]
        Gauge columns to analyse; all by default.
    positions : CoordinateList | None
        Position of each gauge along the flume, in column order [m].
    gauge_depths : tuple[Length, ...] | None
        Still-water depth at each gauge [m].
    wall : Coordinate | None
        Position of the reflecting wall [m].
    start, until : RecordTime
        Time window to analyse [s].
    still_until : RecordTime | None
        End of the initial still-water period [s].
    zero : bool
        Whether to subtract the still-water reading.
    downward : bool | None
        Whether the gauges read the distance down to the water; None refuses a record that seems to.
    threshold : float
        Fraction of the highest crest that the first crest must reach.
    at : str | None
        Gauge whose wave is written to a campaign's table.
    """

    depth: Length | None = None
    unit: str | None = None
    time: str | None = None
    time_unit: str | None = None
    rate: Frequency | None = None
    gauges: tuple[str, ...] = ()
    positions: CoordinateList | None = None
    gauge_depths: Annotated[tuple[Length, ...], BeforeValidator(_split_commas)] | None = None
    wall: Coordinate | None = None
    start: RecordTime = -math.inf
    until: RecordTime = math.inf
    still_until: RecordTime | None = None
    zero: bool = True
    downward: bool | None = None
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.1
    at: str | None = None


class SpectrumSettings(WaveSettings):
    """Options of `measure_spectrum`, beside those of `measure_waves`.

    Attributes
    ----------
    array : tuple[str, ...]
        Gauges that separate incident and reflected waves; by default all with a position.
    min_frequency, max_frequency : Frequency | None
        Limits of the analysed band [Hz].
    split_frequency : Frequency | None
        Boundary between long and short waves [Hz].
    runup, overtopping : str | None
        Columns of the run-up gauge and of the cumulative overtopping.
    runup_slope_deg : float
        Inclination of a run-up gauge that reads along the slope; 90 for vertical readings.
    tray_width : Length | None
        Width of crest from which the overtopping is collected [m].
    tank_area : float | None
        Plan area of the collection tank, if its level is recorded [m²].
    """

    array: Annotated[tuple[str, ...], BeforeValidator(_split_commas)] = ()
    min_frequency: Frequency | None = None
    max_frequency: Frequency | None = None
    split_frequency: Frequency | None = None
    runup: str | None = None
    runup_slope_deg: Annotated[float, Field(gt=0, le=90)] = 90.0
    overtopping: str | None = None
    tray_width: Length | None = None
    tank_area: Annotated[float, build_unit_validator("m2"), Field(gt=0, le=1e6)] | None = None


class FrameSettings(StrictSettings):
    """Options of `measure_frames`.

    Attributes
    ----------
    scale : PixelPair | None
        Two image points a known distance apart, as x1, y1, x2, y2 [px].
    length : Length | None
        Distance between the points of `scale` [m].
    level : PixelPair | None
        Two points on the still-water line; x is 0 at the first and increases towards the second.
    slope : PixelPair | None
        Two points on the slide's slope.
    region : PixelPair | None
        Opposite corners of the image region to analyse.
    pixels : Literal["stored", "displayed"] | None
        For a video with non-square pixels, the image from which the points were read.
    fps : Frequency | None
        Frame rate [Hz].
    depth : Length | None
        Still-water depth [m].
    gauges : CoordinateList
        Positions of the virtual wave gauges [m].
    wall : Coordinate | None
        Position of the reflecting wall [m].
    water : Literal["dark", "bright"] | None
        Brightness of the water relative to the background.
    channel : Literal["grey", "red", "green", "blue"] | None
        Colour channel to analyse.
    overlay_every : int | None
        Interval between overlay images [frames].
    synthetic : bool
        Whether to label the results as simulated.
    """

    scale: PixelPair | None = None
    length: Length | None = None
    level: PixelPair | None = None
    slope: PixelPair | None = None
    region: PixelPair | None = None
    pixels: Literal["stored", "displayed"] | None = None
    fps: Frequency | None = None
    depth: Length | None = None
    gauges: CoordinateList = ()
    wall: Coordinate | None = None
    water: Literal["dark", "bright"] | None = None
    channel: Literal["grey", "red", "green", "blue"] | None = None
    overlay_every: Annotated[int, Field(ge=1)] | None = None
    synthetic: bool = False

    @property
    def origin(self) -> DataOrigin:
        """Data origin that `synthetic` declares."""
        return DataOrigin.parse_value(self.synthetic)

    @model_validator(mode="after")
    def _check_calibration(self) -> Self:
        """Reject calibration points that are incomplete, too close together or not level."""
        dependencies = {
            "scale": ("length", "level"),
            "length": ("scale",),
            "slope": ("scale",),
            "gauges": ("scale", "depth"),
        }
        for key, required_keys in dependencies.items():
            for required_key in required_keys:
                if getattr(self, key) and not getattr(self, required_key):
                    raise ValueError(f"{key} requires {required_key}, which is not set.")
        for key in ("scale", "level", "slope"):
            if (points := getattr(self, key)) and math.dist(points[:2], points[2:]) < 10:
                raise ValueError(f"The two points of {key} must be at least 10 pixels apart.")
        if self.level and abs(self.level[3] - self.level[1]) > 0.27 * abs(
            self.level[2] - self.level[0]
        ):
            raise ValueError("The level is more than 15° from horizontal. Write it as x,y,x,y.")
        return self
