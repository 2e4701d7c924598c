"""The keys of the terrain, and of the roughness zones, buildings, crests and breaches on it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from crestline.inundation.settings.files import VectorSettings
from crestline.inundation.settings.quantities import Discharge, Seconds, Volume
from crestline.io.terrain.settings import (
    CaseTable,
    Label,
    Length,
    Level,
    Line,
    Manning,
    Source,
    TerrainSettings,
)


class FloodTerrainSettings(TerrainSettings):
    """The table [terrain]. `manning_factor` multiplies Manning's n in every cell."""

    manning_factor: Annotated[float, Field(ge=0, le=10)] = 1.0


class RoughnessSettings(VectorSettings):
    """[[roughness]]: zones that override the terrain's Manning's n."""

    manning: Manning | None = None


class BuildingSettings(VectorSettings):
    """The table [buildings]."""

    height: Annotated[Level, Field(ge=0)] | None = None
    unit: str = "m"
    name_attribute: str | None = None

    @model_validator(mode="after")
    def _check_unit(self) -> Self:
        """Refuse `unit`, which is that of the file's heights, if those are not read."""
        if self.height is not None and self.attribute is None:
            self.check_unused("unit", subject="height")
        return self


class LeveeSettings(VectorSettings):
    """[[levee]]: a crest line."""

    file: Source = None
    line: Line | None = None
    crest_level: Level | None = None
    unit: str | None = None

    @model_validator(mode="after")
    def _check_geometry(self) -> Self:
        """Require either a file or a line. `unit` is that of the file's levels."""
        self.check_exclusive("file", "line")
        if self.crest_level is not None:
            self.check_unused("unit", subject="crest_level")
        return self


class DamSettings(LeveeSettings):
    """[[dam]]: a crest line whose overtopping is measured, and that may vanish."""

    name: Label | None = None
    failure_time: Annotated[Seconds, Field(ge=0)] | None = None


class BreachSettings(CaseTable):
    """[[breach]]: a trapezoidal opening that grows along an axis through the embankment."""

    line: Line
    width: Length
    bottom_level: Level
    side_slope: Annotated[float, Field(ge=0, le=10)] = 0.0
    start_time: Annotated[Seconds, Field(ge=0)] = 0.0
    formation_time: Annotated[Seconds, Field(ge=0)]
    trigger_depth: Length | None = None
    trigger_discharge: Annotated[Discharge, Field(gt=0)] | None = None
    trigger_volume: Volume | None = None

    @property
    def has_trigger(self) -> bool:
        """Whether overtopping starts the breach."""
        return bool(self.trigger_depth or self.trigger_discharge or self.trigger_volume)

    @model_validator(mode="after")
    def _check_start(self) -> Self:
        """Allow one of the start time and the triggers."""
        self.check_exclusive(
            "trigger_depth", "trigger_discharge", "trigger_volume", is_optional=True
        )
        if self.has_trigger and self.start_time:
            raise ValueError("give start_time or a trigger, not both")
        return self
