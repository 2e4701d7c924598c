"""The quantities of a case file, with their SI units and limits."""

from typing import Annotated

from pydantic import Field

from crestline.io.settings import build_unit_validator

Seconds = Annotated[float, build_unit_validator("s"), Field(ge=-1e10, le=1e10)]
Duration = Annotated[Seconds, Field(gt=0)]
Speed = Annotated[float, build_unit_validator("m/s"), Field(ge=-200, le=200)]
Rate = Annotated[float, build_unit_validator("m/s"), Field(ge=0)]
Discharge = Annotated[float, build_unit_validator("m3/s"), Field(ge=0)]
Volume = Annotated[float, build_unit_validator("m3"), Field(gt=0, le=1e14)]
Offset = Annotated[float, build_unit_validator("m"), Field(ge=-1e6, le=1e6)]
