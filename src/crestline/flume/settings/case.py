"""The tables and keys of a case file. Numbers are SI, or text with a unit."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from crestline.flume.settings.base import (
    Coordinate,
    Height,
    Length,
    Period,
    Speed,
    Time,
    check_keys,
)
from crestline.flume.settings.slide import SlideSettings
from crestline.io.settings import StrictSettings, build_unit_validator
from crestline.tables.numbers import DecimalMark

# Required and optional keys of each wave kind.
_WAVE_KEYS = {
    "solitary": (("height",), ()),
    "dam-break": (("reservoir_length", "reservoir_depth"), ("gate_speed",)),
    "paddle": (("file",), ("column", "unit", "sheet", "decimal")),
    "regular": (("height", "period"), ("count",)),
    "jonswap": (("hm0", "peak_period"), ("gamma", "count", "seed")),
    "slide": ((), ("file", "column", "unit", "sheet", "decimal")),
    "still": ((), ()),
}


class FlumeSettings(StrictSettings):
    """The [flume] table of a case file.

    Attributes
    ----------
    depth : Height
        Still-water depth above the floor [m]; 0 is a dry bed.
    length : Length | None
        Distance from x = 0 to the far end [m].
    width : Length | None
        Width [m]; used only to convert a slide's mass to mass per unit width.
    bed : tuple of (Coordinate, Height) | None
        Bed profile as (x, z) points [m], as an alternative to [dike].
    roughness : Height
        Equivalent sand roughness of the bed and the dike [m]; 0 is hydraulically smooth.
    friction : bool
        Whether the bed exerts a shear stress on the water. If not, it is free-slip.
    """

    depth: Height
    length: Length | None = None
    width: Length | None = None
    bed: (
        Annotated[tuple[tuple[Coordinate, Height], ...], Field(min_length=2, max_length=1000)]
        | None
    ) = None
    roughness: Height = 0.0
    friction: bool = True

    @model_validator(mode="after")
    def _check_roughness(self) -> Self:
        """Reject a roughness that would be ignored."""
        if self.roughness and not self.friction:
            raise ValueError(
                f"roughness = {self.roughness:g} m has no effect with friction = false."
                " Remove one of them."
            )
        return self


class WaveSourceSettings(StrictSettings):
    """The [wave] table of a case file.

    Attributes
    ----------
    kind : Literal["solitary", "dam-break", "paddle", "regular", "jonswap", "slide", "still"]
        Wave generation method, which determines the other valid keys.
    distance : Length | None
        Distance from the initial crest, gate, paddle or slide's shoreline to the toe [m].
    height : Length | None
        Height of a solitary or regular wave [m].
    period : Period | None
        Period of a regular wave [s].
    hm0, peak_period : Length | None, Period | None
        Incident spectral wave height [m] and peak period [s] at the toe.
    gamma : float | None
        Peak enhancement factor of the JONSWAP spectrum; 3.3 by default.
    count : int | None
        Analysed duration in periods; by default 20 for regular waves and 100 for a spectrum.
    seed : int | None
        Seed of the spectrum's phases; 0 by default.
    reservoir_length, reservoir_depth : Length | None
        Dimensions of a dam break's reservoir [m].
    gate_speed : Speed | None
        Upward speed of the gate [m/s]; by default it is removed instantaneously.
    file : str | None
        Table of the paddle's or block's position against time.
    column, unit : str | None
        Position column of `file`, and its unit if the heading has none.
    sheet, decimal
        Worksheet and decimal mark of `file`.
    """

    kind: Literal["solitary", "dam-break", "paddle", "regular", "jonswap", "slide", "still"]
    distance: Length | None = None
    height: Length | None = None
    period: Period | None = None
    hm0: Length | None = None
    peak_period: Period | None = None
    gamma: Annotated[float, Field(ge=1, le=20)] | None = None
    count: Annotated[int, Field(ge=10, le=2000)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**31)] | None = None
    reservoir_length: Length | None = None
    reservoir_depth: Length | None = None
    gate_speed: Speed | None = None
    file: str | None = None
    column: str | None = None
    unit: str | None = None
    sheet: str | None = None
    decimal: DecimalMark | None = None

    @property
    def is_periodic(self) -> bool:
        """Whether the waves are a regular or irregular train, from an absorbing paddle."""
        return self.kind in ("regular", "jonswap")

    @property
    def has_paddle(self) -> bool:
        """Whether a piston paddle generates the waves."""
        return self.kind == "paddle" or self.is_periodic

    @model_validator(mode="after")
    def _check_keys_for_kind(self) -> Self:
        """Reject keys that are missing or invalid for `kind`."""
        required, optional = _WAVE_KEYS[self.kind]
        keys = set(self.model_dump(exclude_none=True)) - {"kind"}
        check_keys(f"kind {self.kind!r}", keys, required, [*optional, "distance"])
        return self


class DikeSettings(StrictSettings):
    """The [dike] table of a case file.

    Attributes
    ----------
    slope_deg : float
        Angle of the seaward face to the horizontal [°].
    height : Length
        Crest height above the floor [m].
    crest_width : Height
        Width of the horizontal crest [m].
    """

    slope_deg: Annotated[float, build_unit_validator("deg"), Field(ge=0.1, le=90)]
    height: Length
    crest_width: Height = 0.0


class GaugeSettings(StrictSettings):
    """The [gauges] table of a case file.

    Attributes
    ----------
    x : tuple[Coordinate, ...]
        Positions of the wave gauges [m].
    pressure_z : tuple[Height, ...]
        Heights of the pressure sensors on the face, above the floor [m].
    incident_x : Coordinate | None
        Position at which the incident wave is measured [m].
    profile_times : tuple[Time, ...]
        Times at which the surface profile is recorded [s].
    runup : Literal["wedge", "tip"]
        Whether the run-up replaces a thin tongue by a wedge of equal volume, or includes its tip.
        That of a wave train always includes it.
    """

    x: Annotated[tuple[Coordinate, ...], Field(max_length=200)] = ()
    pressure_z: Annotated[tuple[Height, ...], Field(max_length=200)] = ()
    incident_x: Coordinate | None = None
    profile_times: Annotated[tuple[Time, ...], Field(max_length=200)] = ()
    runup: Literal["wedge", "tip"] = "wedge"


class NumericsSettings(StrictSettings):
    """The [numerics] table of a case file. None selects the default.

    Attributes
    ----------
    spacing : Length | None
        Initial particle spacing [m].
    duration : float | None
        Simulated time [s]; by default, until run-up and overtopping have ended.
    sound_speed : Speed | None
        Numerical speed of sound [m/s].
    smoothing_ratio : float | None
        Smoothing length divided by `spacing`.
    viscosity : float | None
        Monaghan's artificial viscosity coefficient α.
    """

    spacing: Length | None = None
    duration: Annotated[Time, Field(ge=1e-6)] | None = None
    sound_speed: Speed | None = None
    smoothing_ratio: Annotated[float, Field(ge=1.3, le=3)] | None = None
    viscosity: Annotated[float, Field(ge=0, le=0.2)] | None = None


class FlumeCase(StrictSettings):
    """All tables of a case file."""

    flume: FlumeSettings
    wave: WaveSourceSettings
    slide: SlideSettings | None = None
    dike: DikeSettings | None = None
    gauges: GaugeSettings = GaugeSettings()
    numerics: NumericsSettings = NumericsSettings()

    @model_validator(mode="after")
    def _check_slide_table(self) -> Self:
        """Require a [slide] table if and only if `wave.kind` is "slide"."""
        if (self.wave.kind == "slide") != (self.slide is not None):
            raise ValueError('A [slide] table and wave.kind = "slide" go together.')
        return self

    @model_validator(mode="after")
    def _check_periodic_keys(self) -> Self:
        """Reject the keys that a regular or irregular wave train would ignore."""
        if self.wave.is_periodic and self.numerics.duration:
            raise ValueError(
                f"With wave.kind = {self.wave.kind!r}, wave.count sets the duration in periods."
                " Remove numerics.duration."
            )
        if self.wave.is_periodic and self.gauges.incident_x is not None:
            raise ValueError(
                f"With wave.kind = {self.wave.kind!r}, the incident waves are measured at the toe."
                " Remove gauges.incident_x."
            )
        is_wedge_specified = (
            "runup" in self.gauges.model_fields_set and self.gauges.runup == "wedge"
        )
        if self.wave.is_periodic and is_wedge_specified:
            raise ValueError(
                f"With wave.kind = {self.wave.kind!r}, the run-up is always that of the tip."
                " Remove gauges.runup."
            )
        return self
