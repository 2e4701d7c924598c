"""Field types and key validation of the flume settings. Values are SI, or text with a unit."""

from collections.abc import Collection, Sequence
from typing import Annotated

from pydantic import Field

from crestline.core.text import format_list
from crestline.io.settings import build_unit_validator

# The bounds keep float32 squares far from overflow, and are far beyond any real flume or lake.
Coordinate = Annotated[float, build_unit_validator("m"), Field(ge=-1e6, le=1e6)]
Height = Annotated[float, build_unit_validator("m"), Field(ge=0, le=1e6)]
Length = Annotated[float, build_unit_validator("m"), Field(ge=1e-6, le=1e6)]
Time = Annotated[float, build_unit_validator("s"), Field(ge=0)]
Period = Annotated[float, build_unit_validator("s"), Field(ge=1e-3, le=1e5)]
Speed = Annotated[float, build_unit_validator("m/s"), Field(gt=0, le=1e5)]


def check_keys(
    subject: str, keys: Collection[str], required: Sequence[str], optional: Sequence[str]
) -> None:
    """Check that a table has exactly the keys that its variant allows.

    Parameters
    ----------
    subject : str
        Variant to name in the error, such as "kind 'solitary'".
    keys : Collection[str]
        Keys present in the table.
    required, optional : Sequence[str]
        Keys that the variant must have, and may have.

    Raises
    ------
    ValueError
        If a key is unexpected or missing.
    """
    allowed = [*required, *optional]
    if unexpected := sorted(set(keys) - set(allowed)):
        raise ValueError(
            f"{subject} takes {format_list(allowed)}, not {format_list(unexpected, 'or')}"
        )
    if missing := [key for key in required if key not in keys]:
        raise ValueError(f"{subject} needs {format_list(missing)}")
