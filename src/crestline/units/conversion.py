"""Recognition and conversion of units. Pint is imported only for conversions."""

import re
from functools import cache
from typing import Any

from crestline.core.arrays import Floats
from crestline.core.constants import GRAVITY, WATER_DENSITY
from crestline.core.errors import InputError

_DIMENSIONLESS = {"-", "–", "—", "1", "/", "", "dimensionless"}
_SYMBOL = (
    r"(?:[kdcmuµμ]?m|ft|in|[mµμ]?s|sec|min|hr?|[km]?g|t|lb|m?[lL]|[kM]?N|[hkMm]?Pa|m?bar|psi|k?Hz"
    r"|k?[JW]|deg|°|º|rad|%|°C|degC|kn|(?:milli|centi)?met(?:re|er)s?|seconds?|degrees?|1(?=/))"
)
_FACTOR = rf"\(?{_SYMBOL}(?:(?:\^|\*\*)?-?[1-4]|⁻?[¹²³])?\)?"
_UNIT = re.compile(rf"{_FACTOR}(?:(?: ?[/*·.] ?| | per ){_FACTOR}){{0,4}}")


def is_unit(text: str) -> bool:
    """Check whether text is a unit that is common in hydraulics, in its correct letter case.

    Parameters
    ----------
    text : str
        Candidate such as "m3/s/m".

    Returns
    -------
    bool
        True for such a unit, or for a dimensionless marker such as "-".
    """
    return text in _DIMENSIONLESS or _UNIT.fullmatch(text) is not None


def is_unit_in_any_case(text: str) -> bool:
    """Check whether text is a unit as written or in lower case.

    Parameters
    ----------
    text : str
        Candidate such as "M/S".

    Returns
    -------
    bool
        True if `is_unit` accepts either form.
    """
    return is_unit(text) or is_unit(text.lower())


def is_dimensionless(unit: str | None) -> bool:
    """Check whether a unit is absent or marks a dimensionless quantity.

    Parameters
    ----------
    unit : str | None
        Unit as written, or None.

    Returns
    -------
    bool
        True for None or a marker such as "-" or "1".
    """
    return unit is None or unit in _DIMENSIONLESS


@cache
def _load_registry() -> Any:
    """Import pint and create its unit registry."""
    import pint

    return pint.UnitRegistry()


def _parse_unit(unit: str) -> Any:
    """Parse `unit` to a pint unit; raise InputError if it is unknown or not convertible."""
    if is_dimensionless(unit):
        return _load_registry().dimensionless
    # Headers are often all capitals, where pint would read "M" as molar and "S" as siemens.
    text = unit.lower() if not is_unit(unit) and is_unit(unit.lower()) else unit
    text = re.sub(r"(?<=[A-Za-z])\^?(-?\d)", r"**\1", text.replace("º", "°").replace(".", "*"))
    try:
        # pint evaluates powers, so nested exponents could run indefinitely.
        if len(text) > 40 or re.search(r"\d\W*(\*\*|\^|[⁰¹²³⁴-⁹])|\d\d", text):
            raise ValueError(text)
        parsed = _load_registry().parse_units(text)
        # Some units parse but cannot be converted: dB/m, and products such as dB ft.
        _load_registry().Quantity(1.0, parsed).to_root_units()
        return parsed
    except Exception:  # pint's parser raises half a dozen unrelated types
        raise InputError(
            f"{unit!r} is not a known unit.", hint="Write it like m, cm, m3/s/m or kg/m3."
        ) from None


def convert_units(values: Floats, unit: str, target_unit: str) -> Floats:
    """Convert values between units of the same dimension.

    Parameters
    ----------
    values : Floats
        Values in `unit`.
    unit, target_unit : str
        Units such as "cm" or "m3/s/m".

    Returns
    -------
    Floats
        Values in `target_unit`; `values` itself if the two units are spelled alike.

    Raises
    ------
    InputError
        If a unit is unknown or the dimensions differ.
    """
    if unit == target_unit:
        return values
    if target_unit == "m" and unit in ("cm", "mm"):  # loading pint takes longer than most commands
        return values * (0.01 if unit == "cm" else 0.001)
    source, target = _parse_unit(unit), _parse_unit(target_unit)
    # Root units keep the radian, so a slope of 100 % is never taken for 57°.
    if _load_registry().get_root_units(source)[1] != _load_registry().get_root_units(target)[1]:
        raise InputError(f"{unit} cannot be converted to {target_unit}.")
    converted: Floats = _load_registry().Quantity(values, source).to(target).magnitude
    return converted


def is_length(unit: str | None) -> bool:
    """Check whether a unit has the dimension of length.

    Parameters
    ----------
    unit : str | None
        Unit as written, or None.

    Returns
    -------
    bool
        True for a unit of length.

    Raises
    ------
    InputError
        If `unit` is unknown.
    """
    return unit is not None and dict(_parse_unit(unit).dimensionality) == {"[length]": 1}


def has_dimension(unit: str | None, reference_unit: str) -> bool:
    """Check whether a unit can be converted to another.

    Parameters
    ----------
    unit : str | None
        Unit as written, or None.
    reference_unit : str
        Such as "m2/s".

    Returns
    -------
    bool
        False if `unit` is None or unknown.
    """
    try:
        return unit == reference_unit or (
            unit is not None and _parse_unit(unit).is_compatible_with(_parse_unit(reference_unit))
        )
    except InputError:
        return False


def get_dimensions(unit: str | None) -> tuple[float, float, float]:
    """Return the dimensions of a unit.

    Parameters
    ----------
    unit : str | None
        A unit; None if dimensionless.

    Returns
    -------
    tuple[float, float, float]
        The exponents of length, time and mass.
    """
    dimensions = _load_registry().Quantity(1.0, _parse_unit(unit or "-")).dimensionality
    length, time, mass = (float(dimensions[f"[{name}]"]) for name in ("length", "time", "mass"))
    return length, time, mass


def compute_froude_scale(unit: str | None, length_unit: str) -> tuple[float, float]:
    """Compute the Froude scale c·Lᵖ that makes a quantity dimensionless.

    Lengths are scaled by the reference length L, times by √(L/g) and masses by ρL³, where ρ is the
    density of water.

    Parameters
    ----------
    unit : str | None
        Unit of the quantity; None if dimensionless.
    length_unit : str
        Unit of L.

    Returns
    -------
    coefficient : float
        c, for a value in `unit` and L in `length_unit`.
    exponent : float
        p; 0 for a dimensionless quantity.
    """
    base = _load_registry().Quantity(1.0, _parse_unit(unit or "-")).to_base_units()
    length, time, mass = get_dimensions(unit)
    if not (length or time or mass):
        return 1.0, 0.0
    power = float(length + time / 2 + 3 * mass)
    metres = _load_registry().Quantity(1.0, _parse_unit(length_unit)).to("m").magnitude
    return (
        float(metres**power * GRAVITY ** (-time / 2) * WATER_DENSITY**mass / base.magnitude),
        power,
    )
