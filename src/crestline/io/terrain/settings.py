"""The keys of the table [terrain], and the types of the other keys that refer to a terrain."""

import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from crestline.io.files import normalise_path
from crestline.io.settings import StrictSettings, build_unit_validator

MAX_MANNING = 2.0
"""Larger values are Strickler coefficients or land-cover codes [s/m^(1/3)]."""


def _check_source(value: object) -> object:
    """Accept a path, a list of sources, or an xarray or pandas object."""
    if isinstance(value, str | os.PathLike):
        return normalise_path(os.fspath(value))
    if isinstance(value, list | tuple) and value:
        return [_check_source(item) for item in value]
    if not hasattr(value, "to_numpy"):
        raise ValueError("expected a file name")
    return value


def expand_shorthand(number_key: str | None = None, text_key: str = "file") -> BeforeValidator:
    """Build a validator that expands a bare value to a table with one key.

    Parameters
    ----------
    number_key : str, optional
        The key of a number.
    text_key : str
        The key of any other value.

    Returns
    -------
    pydantic.BeforeValidator
    """

    def expand_value(value: object) -> object:
        if value is None or isinstance(value, dict):
            return value
        if number_key and isinstance(value, str) and re.fullmatch(r"\d*\.?\d+", value):
            value = float(value)
        return {number_key if number_key and isinstance(value, int | float) else text_key: value}

    return BeforeValidator(expand_value)


Source = Annotated[Any, BeforeValidator(_check_source)]
Label = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
    Field(min_length=1, max_length=200),
]
CrsName = Annotated[Label, Field(max_length=20_000)]
Level = Annotated[float, build_unit_validator("m"), Field(gt=-12_000, lt=12_000)]
Length = Annotated[float, build_unit_validator("m"), Field(ge=1e-6, le=1e6)]
Manning = Annotated[float, Field(ge=0, le=MAX_MANNING)]
Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]
Point = Annotated[list[Coordinate], Field(min_length=2, max_length=2)]
Line = Annotated[list[Point], Field(min_length=2)]


class CaseTable(StrictSettings):
    """A table of a case file."""

    def check_unused(self, *keys: str, subject: str) -> None:
        """Raise ValueError if a key that would have no effect differs from its default.

        Parameters
        ----------
        *keys : str
            The keys that do not apply.
        subject : str
            What they do not apply to, for the message.
        """
        for key in keys:
            if (value := getattr(self, key)) != type(self).model_fields[key].default:
                remedy = f'write the unit after the number, as in "5 {value}"'
                raise ValueError(
                    f"{key} = {value!r} does not apply to {subject}; "
                    + (remedy if key == "unit" else "remove it")
                )


class RasterSettings(CaseTable):
    """A raster, and what its file may leave unstated."""

    file: Source
    variable: str | None = None
    crs: CrsName | None = None
    unit: str | None = None
    nodata: float | None = None


RasterFile = Annotated[RasterSettings | None, expand_shorthand()]


class ElevationSettings(RasterSettings):
    """Topography or bathymetry."""

    positive: Literal["up", "down"] | None = None
    datum: str | None = None
    offset: Level | None = None


class BathymetrySettings(ElevationSettings):
    """A bed survey that is merged under the topography."""

    water_level: Level | None = None


class ManningSettings(RasterSettings):
    """Manning's n: a constant, a raster or polygons, with `default` where they have no value."""

    file: Source = None
    layer: str | None = None
    attribute: str | None = None
    default: Manning | None = None


class TerrainSettings(ElevationSettings):
    """The table [terrain]."""

    manning: Annotated[ManningSettings | None, expand_shorthand("default")] = None
    bathymetry: Annotated[BathymetrySettings | None, expand_shorthand()] = None
    bounds: Annotated[list[Coordinate], Field(min_length=4, max_length=4)] | None = None
    cell_size: Length | None = None

    @model_validator(mode="after")
    def _check_bounds(self) -> Self:
        """Check the order of the bounds."""
        if self.bounds and not (
            self.bounds[0] < self.bounds[2] and self.bounds[1] < self.bounds[3]
        ):
            raise ValueError(f"bounds must be [west, south, east, north], got {self.bounds}")
        return self
