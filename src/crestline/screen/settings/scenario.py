"""Settings of one scenario: a slide, a reservoir at one level, and a dam or point on the shore."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, PlainValidator, model_validator

from crestline.ensemble.distributions import Quantity, QuantityValidator
from crestline.io.settings import StrictSettings
from crestline.io.terrain.settings import Coordinate
from crestline.screen.settings.terms import DAM_TERMS, SHORE_TERMS, TargetTerms

Geometry = Literal["auto", "channel", "basin", "both"]
_SUBMERGED = "A slide that starts at or under the water is submerged, which is beyond this method"
MIN_DENSITY, MAX_DENSITY = 50, 8000
"""Bulk densities, from fresh snow to steel [kg/m³]."""
OptionalQuantity = Quantity | None
_LENGTH = PlainValidator(QuantityValidator("m", 1e-3, 1e6))
_HEIGHT = PlainValidator(QuantityValidator("m", 0, 1e4))
_ELEVATION = PlainValidator(QuantityValidator("m", -12e3, 9e3))
_DROP = PlainValidator(QuantityValidator("m", 1e-3, 1e4, _SUBMERGED))
_SLOPE = PlainValidator(QuantityValidator("deg", 1, 90))
_FRICTION = PlainValidator(QuantityValidator("deg", 0, 89))
_VOLUME = PlainValidator(QuantityValidator("m3", 1e-9, 1e15, "A million m3 is 1 hm3"))
_MASS = PlainValidator(QuantityValidator("kg", 1e-6, 1e18))
_DENSITY = PlainValidator(
    QuantityValidator("kg/m3", MIN_DENSITY, MAX_DENSITY, 'Write "1.9 t/m3" for other units')
)
_SPEED = PlainValidator(
    QuantityValidator("m/s", 1e-3, 300, "A slide that does not move cannot be screened")
)
_FREEBOARD = PlainValidator(
    QuantityValidator("m", 0, 1e4, "A pool above the crest spills with no wave")
)


class SlopeSegment(StrictSettings):
    """One straight segment of the slide's path."""

    angle_deg: Annotated[Quantity, _SLOPE]
    drop_height: Annotated[OptionalQuantity, _DROP] = None
    top_elevation: Annotated[OptionalQuantity, _ELEVATION] = None
    friction_angle_deg: Annotated[OptionalQuantity, _FRICTION] = None

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        """Require either a drop height or a top elevation."""
        self.check_exclusive("drop_height", "top_elevation")
        return self


class ScenarioSlide(StrictSettings):
    """The [slide] table: bulk properties, and the impact velocity or the path to the water."""

    x: Coordinate | None = None
    y: Coordinate | None = None
    volume: Annotated[Quantity, _VOLUME]
    density: Annotated[OptionalQuantity, _DENSITY] = None
    mass: Annotated[OptionalQuantity, _MASS] = None
    effective_mass: Annotated[OptionalQuantity, _MASS] = None
    porosity: Annotated[
        OptionalQuantity, PlainValidator(QuantityValidator("-", 0, 0.95, 'Write 0.35 or "35 %"'))
    ] = None
    thickness: Annotated[Quantity, _LENGTH]
    width: Annotated[Quantity, _LENGTH]
    angle_deg: Annotated[OptionalQuantity, _SLOPE] = None
    velocity: Annotated[OptionalQuantity, _SPEED] = None
    drop_height: Annotated[OptionalQuantity, _DROP] = None
    centroid_elevation: Annotated[OptionalQuantity, _ELEVATION] = None
    friction_angle_deg: Annotated[OptionalQuantity, _FRICTION] = None
    segments: Annotated[tuple[SlopeSegment, ...], Field(max_length=20)] = ()

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        """Require one definition each of mass, velocity and impact angle."""
        self.check_exclusive("density", "mass")
        self.check_exclusive("velocity", "drop_height", "centroid_elevation", "segments")
        if not (self.angle_deg or self.segments):
            raise ValueError("angle_deg is missing")
        if self.segments and self.angle_deg not in (None, self.segments[-1].angle_deg):
            raise ValueError("the segments give the impact angle, so omit angle_deg")
        has_friction = self.segments and all(
            segment.friction_angle_deg for segment in self.segments
        )
        if not (self.velocity or self.friction_angle_deg or has_friction):
            raise ValueError("friction_angle_deg is missing")
        tops = [segment.top_elevation.nominal for segment in self.segments if segment.top_elevation]
        if tops and (len(tops) < len(self.segments) or tops != sorted(set(tops), reverse=True)):
            raise ValueError("every segment needs a top_elevation, each below the one before")
        return self


class Reservoir(StrictSettings):
    """The [reservoir] table: geometry, depth at the slide, and size of the lake."""

    geometry: Geometry = "auto"
    depth: Annotated[OptionalQuantity, _LENGTH] = None
    level: Annotated[OptionalQuantity, _ELEVATION] = None
    bed_elevation: Annotated[OptionalQuantity, _ELEVATION] = None
    width: Annotated[OptionalQuantity, _LENGTH] = None
    length: Annotated[OptionalQuantity, _LENGTH] = None
    area: Annotated[OptionalQuantity, PlainValidator(QuantityValidator("m2", 1e-6, 1e13))] = None
    volume: Annotated[OptionalQuantity, _VOLUME] = None
    wind_allowance: Annotated[OptionalQuantity, _HEIGHT] = None

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        """Require either a depth or a bed elevation."""
        self.check_exclusive("depth", "bed_elevation")
        return self

    @property
    def has_width(self) -> bool:
        """Whether the width is given, or follows from the area and the length."""
        return bool(self.width or (self.area and self.length))


class Dam(StrictSettings):
    """The [dam] table: position, slope and crest of a dam or a point on the shore."""

    x: Coordinate | None = None
    y: Coordinate | None = None
    distance: Annotated[Quantity, _LENGTH]
    direction_deg: Annotated[
        OptionalQuantity, PlainValidator(QuantityValidator("deg", -180, 180))
    ] = None
    slope_deg: Annotated[Quantity, _SLOPE]
    freeboard: Annotated[OptionalQuantity, _FREEBOARD] = None
    crest_elevation: Annotated[OptionalQuantity, _ELEVATION] = None
    settlement: Annotated[OptionalQuantity, _HEIGHT] = None
    crest_width: Annotated[OptionalQuantity, _HEIGHT] = None
    crest_length: Annotated[OptionalQuantity, _LENGTH] = None
    depth: Annotated[OptionalQuantity, _LENGTH] = None
    toe_elevation: Annotated[OptionalQuantity, _ELEVATION] = None
    channel_width: Annotated[OptionalQuantity, _LENGTH] = None
    kind: Literal["embankment", "moraine", "concrete", "shore"] | None = None

    @model_validator(mode="after")
    def _validate_keys(self) -> Self:
        """Require one definition of the crest, and at most one of the toe."""
        self.check_exclusive("freeboard", "crest_elevation")
        self.check_exclusive("depth", "toe_elevation", is_optional=True)
        return self

    @property
    def is_shore(self) -> bool:
        """Whether the point has no crest, so that no water passes over it."""
        return self.kind == "shore"

    @property
    def terms(self) -> TargetTerms:
        """The nouns for this kind of point."""
        return SHORE_TERMS if self.is_shore else DAM_TERMS


class Scenario(StrictSettings):
    """One slide, one reservoir level and one dam."""

    slide: ScenarioSlide
    reservoir: Reservoir
    dam: Dam

    @model_validator(mode="after")
    def _validate_dependencies(self) -> Self:
        """Require the keys of one table on which those of another depend."""
        elevations = [key for key in self.inputs if key.endswith("_elevation")]
        if elevations and not self.reservoir.level:
            raise ValueError(f"{elevations[0]} needs the pool's elevation, reservoir.level.")
        if self.dam.channel_width and not self.reservoir.has_width:
            raise ValueError("A change of width needs both reservoir.width and dam.channel_width.")
        return self

    @property
    def inputs(self) -> dict[str, Quantity]:
        """Every number, by a key such as slide.volume or slide.segments.1.angle_deg."""
        return dict(_iter_quantities(self, ""))


class PointPosition(BaseModel):
    """The keys of a table that place it on the terrain. Its other keys are validated later."""

    x: Coordinate
    y: Coordinate


class SlidePosition(PointPosition):
    """The slide's centroid before failure, and its size."""

    width: Annotated[Quantity, _LENGTH]
    thickness: Annotated[Quantity, _LENGTH]


class PoolPosition(BaseModel):
    """The level that defines the lake."""

    level: Annotated[Quantity, _ELEVATION]


class ScenarioPosition(BaseModel):
    """The keys of a scenario that are needed to measure its others on a terrain."""

    slide: SlidePosition
    reservoir: PoolPosition
    dam: PointPosition


def _iter_quantities(table: BaseModel, prefix: str) -> Iterator[tuple[str, Quantity]]:
    """Yield every Quantity in `table` recursively, with its dotted key."""
    for key, value in table:
        if isinstance(value, Quantity):
            yield prefix + key, value
        elif isinstance(value, BaseModel):
            yield from _iter_quantities(value, f"{prefix}{key}.")
        elif isinstance(value, tuple):
            for number, part in enumerate(value, start=1):
                yield from _iter_quantities(part, f"{prefix}{key}.{number}.")


SCENARIO_SECTIONS: dict[str, type[StrictSettings]] = {
    "slide": ScenarioSlide,
    "reservoir": Reservoir,
    "dam": Dam,
}


def get_input_unit(key: str) -> str | None:
    """Look up the unit of a scenario input.

    Parameters
    ----------
    key : str
        Dotted key, such as "slide.volume".

    Returns
    -------
    str | None
        SI unit, "deg" or "-"; None if the input is not numeric.
    """
    parts = key.split(".")
    field = (SlopeSegment if len(parts) > 2 else SCENARIO_SECTIONS[parts[0]]).model_fields[
        parts[-1]
    ]
    validators = [getattr(entry, "func", None) for entry in field.metadata]
    units = (entry.unit for entry in validators if isinstance(entry, QuantityValidator))
    return next(units, None)
