"""The keys of the initial water, boundaries, inflows, rain and infiltration."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from crestline.inundation.settings.files import SeriesSettings
from crestline.inundation.settings.quantities import Discharge, Rate, Speed
from crestline.io.terrain.settings import (
    CaseTable,
    CrsName,
    Length,
    Level,
    Line,
    Point,
    RasterFile,
    expand_shorthand,
)

type Side = Literal["west", "east", "south", "north"]
SIDES: tuple[Side, ...] = ("west", "east", "south", "north")
MM_PER_HOUR = 1 / 3.6e6
"""In m/s."""
MAX_RAIN_RATE = 3000 * MM_PER_HOUR
"""3,000 mm/h, which exceeds the record for one minute [m/s]."""


class ReservoirSettings(CaseTable):
    """[[reservoir]]: the basin around a point, filled to a level."""

    x: float
    y: float
    level: Level


class InitialSettings(CaseTable):
    """The table [initial]."""

    level: Level | None = None
    level_file: RasterFile = None
    depth: Annotated[Level, Field(ge=0)] | None = None
    depth_file: RasterFile = None
    connected_to: Point | None = None
    uplift_file: RasterFile = None
    velocity_x: Speed | None = None
    velocity_y: Speed | None = None
    velocity_x_file: RasterFile = None
    velocity_y_file: RasterFile = None

    @model_validator(mode="after")
    def _check_alternatives(self) -> Self:
        """Check the keys that exclude or need each other."""
        self.check_exclusive("level", "level_file", "depth", "depth_file", is_optional=True)
        self.check_exclusive("velocity_x", "velocity_x_file", is_optional=True)
        self.check_exclusive("velocity_y", "velocity_y_file", is_optional=True)
        if self.connected_to is not None and self.level is None:
            raise ValueError("connected_to needs level")
        return self


class BoundarySettings(SeriesSettings):
    """One side of the grid."""

    kind: Literal["open", "wall", "level", "wave", "tide", "inflow"]
    level: Level | None = None
    discharge: Discharge | None = None
    range: Point | None = None
    width: Length | None = None

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        """Check that the keys fit the kind of boundary."""
        if self.kind in ("open", "wall"):
            unused = self.model_fields_set - {"kind"}
        elif self.kind == "inflow":
            self.check_exclusive("file", "discharge")
            self.check_exclusive("discharge", "width", is_optional=True)
            unused = self.model_fields_set & {"level", "offset"}
        else:
            self.check_exclusive("file", "level")
            unused = self.model_fields_set & {"discharge", "range", "width"}
        if unused:
            raise ValueError(f"{min(unused)} does not apply to kind = {self.kind!r}")
        return self


SideSettings = Annotated[BoundarySettings, expand_shorthand(text_key="kind")]
_OPEN = BoundarySettings(kind="open")


class BoundariesSettings(CaseTable):
    """The table [boundaries]."""

    west: SideSettings = _OPEN
    east: SideSettings = _OPEN
    south: SideSettings = _OPEN
    north: SideSettings = _OPEN
    nodata: Literal["wall", "open"] | None = None

    def get_side(self, side: Side) -> BoundarySettings:
        """Look up the settings of one side.

        Parameters
        ----------
        side : Side
            The side's name.

        Returns
        -------
        BoundarySettings
        """
        sides = {"west": self.west, "east": self.east, "south": self.south, "north": self.north}
        return sides[side]


class InflowSettings(SeriesSettings):
    """[[inflow]]: a hydrograph that enters at a point, in a circle or along a line."""

    x: float | None = None
    y: float | None = None
    radius: Length | None = None
    width: Length | None = None
    line: Line | None = None
    discharge: Discharge | None = None

    @model_validator(mode="after")
    def _check_alternatives(self) -> Self:
        """Check the keys that exclude or need each other."""
        self.check_exclusive("file", "discharge")
        self.check_exclusive("x", "line")
        self.check_exclusive("y", "line")
        self.check_exclusive("line", "radius", is_optional=True)
        self.check_unused("offset", subject="a discharge")
        self.check_exclusive("discharge", "width", is_optional=True)
        return self


def _check_rate(key: str, rate: float | None) -> None:
    """Refuse a rate [m/s] that was evidently meant in mm/h."""
    if rate is not None and rate > MAX_RAIN_RATE:
        raise ValueError(f'{key} = {rate:g} is in m/s; add a unit, as in "{rate:g} mm/h"')


class RainSettings(SeriesSettings):
    """[rain]: a constant rate, a table, or NetCDF grids."""

    rate: Rate | None = None
    variable: str | None = None
    crs: CrsName | None = None
    interval: Literal["starting", "ending", "cumulative"] | None = None

    @model_validator(mode="after")
    def _check_alternatives(self) -> Self:
        """Check the keys that exclude or need each other."""
        self.check_exclusive("file", "rate")
        self.check_unused("offset", subject="rain")
        _check_rate("rate", self.rate)
        return self


class InfiltrationSettings(CaseTable):
    """The table [infiltration]."""

    rate: Rate | None = None
    rate_file: RasterFile = None
    capacity: Length | None = None

    @model_validator(mode="after")
    def _check_alternatives(self) -> Self:
        """Check the keys that exclude or need each other."""
        self.check_exclusive("rate", "rate_file")
        _check_rate("rate", self.rate)
        return self
