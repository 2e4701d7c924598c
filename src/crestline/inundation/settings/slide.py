"""The keys of a slide on terrain."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from crestline.inundation.settings.files import OutlineSettings, TableFileSettings
from crestline.inundation.settings.quantities import Offset, Speed, Volume
from crestline.io.settings import build_unit_validator
from crestline.io.terrain.settings import (
    CaseTable,
    Line,
    Point,
    RasterFile,
    expand_shorthand,
)

_REQUIRED_SLIDE_KEYS = {
    "rigid": ("path_file",),
    "sliding": ("path", "density", "friction_angle_deg"),
    "granular": ("density", "friction_angle_deg"),
    "viscoplastic": ("density", "yield_stress", "consistency", "flow_index"),
}
"""By kind, where "sliding" is a rigid slide with `path`."""
_OPTIONAL_SLIDE_KEYS = {
    "rigid": ("density",),
    "granular": ("turbulence_coefficient", "initial_speed", "air_fraction"),
    "viscoplastic": ("initial_speed",),
}


class TerrainSlideSettings(CaseTable):
    """The table [slide]."""

    kind: Literal["rigid", "granular", "viscoplastic"]
    thickness_file: RasterFile = None
    outline: Annotated[list[Point], Field(min_length=3)] | None = None
    outline_file: Annotated[OutlineSettings | None, expand_shorthand()] = None
    volume: Volume | None = None
    shape: Literal["paraboloid", "uniform"] | None = None
    offset_x: Offset = 0.0
    offset_y: Offset = 0.0
    cut_out: bool = False
    path_file: Annotated[TableFileSettings | None, expand_shorthand()] = None
    path: Line | None = None
    initial_speed: Annotated[Speed, Field(ge=0)] | None = None
    air_fraction: Annotated[float, Field(ge=0, le=0.9)] | None = None
    density: Annotated[float, build_unit_validator("kg/m3"), Field(gt=1000, le=8000)] | None = None
    friction_angle_deg: Annotated[float, build_unit_validator("deg"), Field(ge=0, le=60)] | None = (
        None
    )
    turbulence_coefficient: (
        Annotated[float, build_unit_validator("m/s2"), Field(ge=1, le=1e6)] | None
    ) = None
    yield_stress: Annotated[float, build_unit_validator("Pa"), Field(ge=0, le=1e9)] | None = None
    consistency: Annotated[float, build_unit_validator("Pa*s"), Field(gt=0, le=1e9)] | None = None
    flow_index: Annotated[float, Field(ge=0.1, le=2)] | None = None

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        """Check that the keys fit the geometry and the kind of slide."""
        self.check_exclusive("thickness_file", "outline", "outline_file")
        self.check_exclusive("thickness_file", "shape", is_optional=True)
        if self.thickness_file is None and self.volume is None:
            raise ValueError("an outline needs volume")
        variant, subject = str(self.kind), f"kind = {self.kind!r}"
        if self.kind == "rigid":
            self.check_exclusive("path_file", "path")
            variant = "sliding" if self.path else "rigid"
            subject += " with path" if self.path else " with path_file"
        required = _REQUIRED_SLIDE_KEYS[variant]
        allowed = required + _OPTIONAL_SLIDE_KEYS.get(variant, ())
        for keys in (*_REQUIRED_SLIDE_KEYS.values(), *_OPTIONAL_SLIDE_KEYS.values()):
            for key in keys:
                if key in required and getattr(self, key) is None:
                    raise ValueError(f"{subject} needs {key}")
                if key not in allowed and getattr(self, key) is not None:
                    raise ValueError(f"{key} does not apply to {subject}")
        return self
