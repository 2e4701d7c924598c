"""The correspondence between a crest design's quantities and a study model's columns."""

import re
from collections.abc import Mapping

import numpy as np

from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.predictor import Predictor
from crestline.predictor.parameter_sweeps import InputResolver
from crestline.study.compute.design.case import QUANTITY_UNITS
from crestline.units import convert_units, has_dimension

_UNITS = QUANTITY_UNITS | {"freeboard": "m"}
_NAME_PATTERNS = {
    "freeboard": r"(?i:rc|(crest)?freeboard)",
    "wave_height": r"(?i:(hm0|hs|waveheight)(toe|t)?)",
    "period": r"(?i:tm10(total|toe|t)?)",
    "cot_slope": r"(?i:cot(a|α|alpha|slope|ad|au|aexcl)?)",
    "depth": r"h|(?i:htoe|(toe|water)?depth)",
    "roughness": r"(?i:gf|γf|gammaf)",
    "wave_angle_deg": r"(?i:β|beta|waveangle)",
    "berm_width": r"(?i:bermwidth)",
    "berm_depth": r"(?i:bermdepth)",
    "storm_wall_height": r"(?i:hwall|stormwallheight)",
}
"""Column names of each quantity, without punctuation or unit. T, H, B and slope are ambiguous."""


def match_columns(predictor: Predictor, columns: Mapping[str, str]) -> dict[str, str]:
    """Find the quantity that each of a model's numeric columns holds.

    Parameters
    ----------
    predictor : Predictor
        Fitted model.
    columns : Mapping[str, str]
        Column name by quantity, which replaces the match by name.

    Returns
    -------
    dict[str, str]
        Quantity by column key, for the columns that hold one.

    Raises
    ------
    InputError
        If a quantity is unknown, or not exactly one column holds the freeboard.
    """
    if unknown := columns.keys() - _NAME_PATTERNS.keys():
        raise InputError(
            f"--column: no quantity {min(unknown)!r}.",
            hint=f"The quantities are {format_list(list(_NAME_PATTERNS), quote=False)}.",
        )
    quantities = {}
    for key, column in predictor.preprocessing.inputs.items():
        name = column.name
        if column.effective_unit:
            name = re.sub(r"_(mm|cm|m|ft|s|deg)$", "", name)
        for quantity, pattern in _NAME_PATTERNS.items():
            is_match = re.fullmatch(pattern, re.sub(r"[\W_]", "", name))
            if is_match and quantity not in columns and not column.is_text:
                quantities[key] = quantity
    resolver = InputResolver(predictor)
    quantities |= {resolver.resolve_key(name): quantity for quantity, name in columns.items()}
    if list(quantities.values()).count("freeboard") != 1:
        raise InputError(
            "Cannot tell which of the model's inputs is the freeboard:"
            f" {format_list(list(resolver.feature_columns.inputs), 'or')}.",
            hint="Name it with --column freeboard=NAME.",
        )
    return quantities


def convert_to_column_unit(predictor: Predictor, key: str, quantity: str, value: float) -> float:
    """Convert a quantity of the case to the unit of a model's column.

    Parameters
    ----------
    predictor : Predictor
        Fitted model.
    key : str
        Key of an input column, or of the target.
    quantity : str
        "freeboard", or a key of `QUANTITY_UNITS`.
    value : float
        Value in SI units, or in degrees for an angle.

    Returns
    -------
    float
        The value in the column's unit.

    Raises
    ------
    InputError
        If the column has no unit of the quantity's dimension.
    """
    unit, column_unit = _UNITS[quantity], None
    if key == predictor.target:
        column_unit = predictor.target_unit
    elif key in predictor.preprocessing.inputs:
        column_unit = predictor.preprocessing.inputs[key].effective_unit
    if unit in ("-", "deg") and column_unit in (None, "-"):
        return value
    if column_unit is None or not has_dimension(column_unit, unit):
        raise InputError(
            f"The model's column {key!r} is used as {quantity}, so it needs a unit such as {unit};"
            f" it has {column_unit or 'none'}.",
            hint="Fit the model to dimensional columns with units in their headings;"
            " --scale-by makes them dimensionless.",
        )
    return float(convert_units(np.array(value), unit, column_unit))
