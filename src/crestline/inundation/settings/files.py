"""The keys that name a vector file or a table, and what the file may leave unstated."""

from typing import Literal, Self

from pydantic import model_validator

from crestline.inundation.settings.quantities import Seconds
from crestline.io.terrain.settings import (
    CaseTable,
    Level,
    Source,
)


class VectorSettings(CaseTable):
    """A vector file, and the attribute that holds each feature's value."""

    file: Source
    layer: str | None = None
    attribute: str | None = None


class OutlineSettings(CaseTable):
    """A vector file of polygons."""

    file: Source
    layer: str | None = None


class TableFileSettings(CaseTable):
    """A table, and what its file may leave unstated."""

    file: Source
    sheet: str | None = None
    decimal: Literal["point", "comma"] | None = None
    unit: str | None = None
    offset: Level = 0.0


class SeriesSettings(TableFileSettings):
    """A time series in a table."""

    file: Source = None
    column: str | None = None
    time_unit: str | None = None
    time_offset: Seconds = 0.0
    timezone: str | None = None
    day_first: bool | None = None

    @model_validator(mode="after")
    def _check_file_keys(self) -> Self:
        """Refuse the keys that describe a file, if a constant replaces it."""
        if self.file is None:
            self.check_unused("unit", "time_offset", subject="a constant")
        return self
