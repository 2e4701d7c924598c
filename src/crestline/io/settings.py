"""Validation of settings, from a TOML file or from keywords, against a pydantic model."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import UnionType
from typing import Annotated, Any, Literal, Union, cast, get_args, get_origin

import numpy as np
from annotated_types import Ge, Gt, Le, Lt
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from crestline.core.errors import InputError
from crestline.core.text import format_list, normalise_text, replace_surrogates, suggest_name
from crestline.tables.numbers import parse_number
from crestline.units import convert_units


class StrictSettings(BaseModel):
    """Base class of all settings: immutable, and rejecting unknown keys, infinity and NaN.

    A field's name is its TOML key and Python keyword, and enters a sweep's hashes: never rename it.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def check_exclusive(self, *keys: str, is_optional: bool = False) -> None:
        """Raise ValueError unless exactly one of several keys has a value.

        Parameters
        ----------
        *keys : str
            Names of fields.
        is_optional : bool
            Whether none may have a value.
        """
        stated_keys = [key for key in keys if _has_value(getattr(self, key))]
        if len(stated_keys) > 1:
            raise ValueError(f"give {stated_keys[0]} or {stated_keys[1]}, not both")
        if not stated_keys and not is_optional:
            raise ValueError(f"give one of {', '.join(keys)}")


def _has_value(value: object) -> bool:
    """Check that `value` is neither None nor an empty list; it may be an array or a DataFrame."""
    return len(value) > 0 if isinstance(value, list | tuple) else value is not None


def validate_settings[Settings: BaseModel](
    model: type[Settings], values: Mapping[str, Any], source_name: str
) -> Settings:
    """Validate settings against a pydantic model.

    An enumerated value may differ from the model's in letter case and in its word separators.

    Parameters
    ----------
    model : type[Settings]
        Settings class.
    values : Mapping[str, Any]
        Settings by key, with nested tables as mappings.
    source_name : str
        Origin of `values`, such as a file name, for error messages.

    Returns
    -------
    Settings
        The validated settings.

    Raises
    ------
    InputError
        For the first unknown or invalid key, or for all missing keys.
    """
    try:
        return model.model_validate(_normalise_choices([model], values))
    except ValidationError as error:
        errors = error.errors()
    # A misspelt key also makes the correct one missing, so it is reported first.
    first_error = next((p for p in errors if p["type"] == "extra_forbidden"), errors[0])
    path = [part for part in first_error["loc"] if isinstance(part, str)]
    key = ".".join(path)
    if first_error["type"] == "extra_forbidden":
        valid_keys = _list_valid_keys(model, path[:-1])
        raise InputError(
            f"Unknown key {key!r} in {source_name}.{suggest_name(path[-1], valid_keys)}",
            hint=f"The valid keys are {format_list(valid_keys, quote=False)}.",
        )
    if first_error["type"] == "missing":
        locations = (p["loc"] for p in errors if p["type"] == "missing")
        keys = dict.fromkeys(".".join(k for k in loc if isinstance(k, str)) for loc in locations)
        verb = "is" if len(keys) == 1 else "are"
        raise InputError(f"In {source_name}, {format_list(keys, quote=False)} {verb} missing.")
    message = first_error["msg"].removeprefix("Value error, ")
    received = "" if isinstance(first_error["input"], dict) else f" = {first_error['input']!r}"
    raise InputError(
        f"In {source_name}, {key}{received}: {message.rstrip('.')}." if key else message
    )


def _normalise_choices(annotations: list[Any], value: Any) -> Any:
    """Normalise enumerated values, "Dam break" to "dam-break", and make all text encodable."""
    options = [option for annotation in annotations for option in _list_alternatives(annotation)]
    if isinstance(value, str):
        choices = [c for t in options if get_origin(t) is Literal for c in get_args(t)]
        folded = _fold_choice(value)
        matches = [c for c in choices if isinstance(c, str) and _fold_choice(c) == folded]
        return matches[0] if len(matches) == 1 and str not in options else replace_surrogates(value)
    if isinstance(value, Mapping) and options:
        fields = [model.model_fields for option in options for model in _find_nested_models(option)]
        value_types = [get_args(option)[1] for option in options if get_origin(option) is dict]
        return {
            replace_surrogates(key) if isinstance(key, str) else key: _normalise_choices(
                [*value_types, *(f[key].annotation for f in fields if key in f)], item
            )
            for key, item in value.items()
        }
    if type(value) in (list, tuple) and options:
        item_types = [
            get_args(option)[0] for option in options if get_origin(option) in (list, tuple)
        ]
        return type(value)(_normalise_choices(item_types, item) for item in value)
    return value


def _fold_choice(choice: str) -> str:
    """Fold the letter case and the word separators of an enumerated value."""
    return re.sub(r"[ _]", "-", normalise_text(choice).casefold())


def _list_alternatives(annotation: Any) -> list[Any]:
    """List the members of a union type, without their `Annotated` constraints."""
    if get_origin(annotation) is Annotated:
        return _list_alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [option for part in get_args(annotation) for option in _list_alternatives(part)]
    return [annotation]


def _list_valid_keys(model: type[BaseModel], path: list[str]) -> list[str]:
    """List the keys that the table at the key `path` accepts."""
    tables = [model]
    for part in path:
        fields = [table.model_fields[part] for table in tables if part in table.model_fields]
        tables = [m for field in fields for m in _find_nested_models(field.annotation)] or tables
    keys = (field.alias or key for table in tables for key, field in table.model_fields.items())
    return list(dict.fromkeys(keys))


def _find_nested_models(annotation: Any) -> list[type[BaseModel]]:
    """Find the pydantic models anywhere in a type annotation."""
    if get_origin(annotation) is None:
        is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
        return [annotation] if is_model else []
    return [model_type for part in get_args(annotation) for model_type in _find_nested_models(part)]


def build_unit_validator(unit: str) -> BeforeValidator:
    """Build a pydantic validator that accepts a number, or text with a unit such as "20 cm".

    Use it as `Annotated[float, build_unit_validator("m")]`.

    Parameters
    ----------
    unit : str
        Unit of the field; a number without a unit is assumed to be in it.

    Returns
    -------
    BeforeValidator
        Validator that converts text to a number in `unit`.
    """
    return BeforeValidator(_UnitParser(unit))


@dataclass(frozen=True)
class _UnitParser:
    """Converts text to a number in `unit`; any other value is left to the field's type."""

    unit: str

    def __call__(self, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError("it must be a number")
        if not isinstance(value, str):
            return value
        digits, _, suffix = normalise_text(value).rpartition(" ")
        number = parse_number(normalise_text(value))
        if number is None and suffix[:1].isalpha() and (unitless := parse_number(digits)):
            number = None if unitless.unit else replace(unitless, unit=suffix)  # a rare unit: ha
        if number is None or number.has_ambiguous_comma:
            raise ValueError(
                f'write a number with a decimal point, such as 1.25 or "1.25 {self.unit}"'
            )
        return float(convert_units(np.array(number.value), number.unit or self.unit, self.unit))


@dataclass(frozen=True)
class NumericField:
    """The unit ("-" if none) and the inclusive limits of a real-valued setting."""

    unit: str
    minimum: float
    maximum: float


def find_numeric_field(model: type[BaseModel], path: Sequence[str]) -> NumericField | None:
    """Look up a real-valued setting, or a list of such.

    Parameters
    ----------
    model : type[BaseModel]
        Settings class.
    path : Sequence[str]
        Keys of the nested tables, without list indices.

    Returns
    -------
    NumericField or None
        None if there is no such key, or its values are not real numbers.
    """
    annotation: Any = model
    for key in path:
        tables = _find_nested_models(annotation)
        field = next((t.model_fields[key] for t in tables if key in t.model_fields), None)
        if field is None:
            return None
        annotation = field.rebuild_annotation()
    parts = list(_flatten_annotation(annotation))
    if float not in parts:
        return None
    parsers = [part.func for part in parts if isinstance(part, BeforeValidator)]
    lower_limits = [p.ge if isinstance(p, Ge) else p.gt for p in parts if isinstance(p, Ge | Gt)]
    upper_limits = [p.le if isinstance(p, Le) else p.lt for p in parts if isinstance(p, Le | Lt)]
    return NumericField(
        next((parser.unit for parser in parsers if isinstance(parser, _UnitParser)), "-"),
        max(cast(list[float], lower_limits), default=-1e299),
        min(cast(list[float], upper_limits), default=1e299),
    )


def _flatten_annotation(annotation: Any) -> Iterator[Any]:
    """Yield every type, validator and constraint in a type annotation."""
    yield annotation
    for part in annotation.metadata if isinstance(annotation, FieldInfo) else get_args(annotation):
        yield from _flatten_annotation(part)
