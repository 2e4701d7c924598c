"""Uncertain inputs: a number, a range or a probability distribution, with its provenance."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from crestline.core.arrays import Floats
from crestline.core.text import format_list, suggest_name
from crestline.io.settings import build_unit_validator

DistributionKind = Literal["fixed", "uniform", "loguniform", "triangular", "normal", "lognormal"]
_KINDS_BY_PARAMETERS: dict[tuple[str, ...], tuple[DistributionKind, ...]] = {
    ("value",): ("fixed",),
    ("low", "high"): ("uniform", "loguniform"),
    ("low", "best", "high"): ("triangular",),
    ("mean", "sd"): ("normal", "lognormal"),
    ("median", "sigma"): ("lognormal",),
}
_KEY_ALIASES = {"min": "low", "max": "high", "mode": "best", "std": "sd"}
NUMERIC_KEYS = ("value", "low", "best", "high", "mean", "sd", "median", "sigma")
TEXT_KEYS = ("distribution", "source", "basis")
_BASES = ("measured", "estimated")
CorrelationSettings = Annotated[
    tuple[tuple[str, str, Annotated[float, Field(gt=-1, lt=1)]], ...], Field(max_length=200)
]
"""The key `correlations`: pairs of inputs, each with its rank correlation."""


@dataclass(frozen=True)
class Quantity:
    """Fixed value or probability distribution of one input, in the input's unit.

    Attributes
    ----------
    kind : DistributionKind
        Distribution family.
    nominal : float
        Midpoint of a range, mode of a triangular, mean of a normal or median of a lognormal
        distribution.
    low, high : float
        Bounds of a range, or truncation limits of a distribution.
    standard_deviation : float
        For a lognormal distribution, that of the natural logarithm.
    source : str
        The user's reference for the value.
    basis : str
        "measured", "estimated", or empty if unstated.
    """

    kind: DistributionKind
    nominal: float
    low: float
    high: float
    standard_deviation: float = 0.0
    source: str = ""
    basis: str = ""

    def compute_quantiles(self, probabilities: Floats) -> Floats:
        """Evaluate the inverse cumulative distribution function, including any truncation.

        Parameters
        ----------
        probabilities : Floats
            Non-exceedance probabilities, in [0, 1].

        Returns
        -------
        Floats
            Quantiles, in the input's unit.
        """
        low, nominal, high = self.low, self.nominal, self.high
        if self.kind == "loguniform":
            return np.asarray(low * (high / low) ** probabilities)
        if self.kind == "triangular":
            rising = low + np.sqrt(probabilities * (high - low) * (nominal - low))
            falling = high - np.sqrt((1 - probabilities) * (high - low) * (high - nominal))
            return np.where(probabilities < (nominal - low) / (high - low), rising, falling)
        if self.kind in ("normal", "lognormal"):
            from scipy.special import ndtr, ndtri

            points = np.array([low, nominal, high])
            points = points if self.kind == "normal" else np.log(np.maximum(points, 1e-300))
            low_cdf, _, high_cdf = ndtr((points - points[1]) / self.standard_deviation)
            quantiles = points[1] + self.standard_deviation * ndtri(
                low_cdf + probabilities * (high_cdf - low_cdf)
            )
            return np.asarray(
                np.clip(quantiles if self.kind == "normal" else np.exp(quantiles), low, high)
            )
        return low + probabilities * (high - low)

    def build_table(self) -> dict[str, float | str]:
        """Express a distribution as the table that a settings file takes.

        Returns
        -------
        dict
            A normal or lognormal one is truncated at its 0.01 % tails, if not before, since the
            setting that reads it may have narrower limits.
        """
        table: dict[str, float | str] = {"low": self.low, "high": self.high}
        if self.kind in ("normal", "lognormal"):
            low, high = self.compute_quantiles(np.array([1e-4, 1 - 1e-4])).tolist()
            centre, spread = ("mean", "sd") if self.kind == "normal" else ("median", "sigma")
            table = {centre: self.nominal, spread: self.standard_deviation}
            table["low"] = min(float(f"{low:.7g}"), self.nominal)
            table["high"] = max(float(f"{high:.7g}"), self.nominal)
        elif self.kind == "triangular":
            table["best"] = self.nominal
        elif self.kind == "loguniform":
            table["distribution"] = self.kind
        return table


@dataclass(frozen=True)
class QuantityValidator:
    """Callable that parses a number or a distribution table into a `Quantity`.

    Attributes
    ----------
    unit : str
        Unit to convert to; "-" if dimensionless.
    minimum, maximum : float
        Inclusive bounds, in `unit`.
    hint : str
        Remedy appended to the error for a value out of bounds.
    """

    unit: str
    minimum: float
    maximum: float
    hint: str = ""

    def __call__(self, raw_value: object) -> Quantity:
        """Parse `raw_value`; raise ValueError if it is invalid."""
        if isinstance(raw_value, Quantity):
            return raw_value
        if not isinstance(raw_value, Mapping):
            value = self._parse_bounded_number(raw_value)
            return Quantity("fixed", value, value, value)
        keys = _normalise_keys(raw_value)
        text_fields = {text: keys.pop(text, "") for text in TEXT_KEYS}
        if not all(isinstance(text, str) for text in text_fields.values()):
            raise ValueError(f"{format_list(TEXT_KEYS, quote=False)} must be text")
        if text_fields["basis"].lower() not in ("", *_BASES):
            raise ValueError(f"basis must be {format_list(_BASES, 'or')}")
        name = "".join(filter(str.isalpha, text_fields["distribution"].lower()))
        quantity = self._parse_distribution(keys, name)
        return replace(quantity, source=text_fields["source"], basis=text_fields["basis"].lower())

    def _parse_distribution(self, keys: dict[str, Any], name: str) -> Quantity:
        """Build the distribution that `keys` define; `name` selects the family if not empty."""
        is_normal_family = "mean" in keys or "median" in keys
        parameters = keys.keys() - ({"low", "high"} if is_normal_family else set())
        kinds = next(
            (kinds for form, kinds in _KINDS_BY_PARAMETERS.items() if set(form) == parameters), ()
        )
        kind = next((kind for kind in kinds if name in ("", kind)), None)
        if kind is None:
            forms = [
                f"{{{', '.join(form)}}} ({' or '.join(names)})"
                for form, names in _KINDS_BY_PARAMETERS.items()
            ]
            raise ValueError(
                f"a number, or one of {format_list(forms, 'or', quote=False)}, is needed"
            )
        if kind == "fixed":
            return self(keys["value"])
        low = self._parse_bounded_number(keys.get("low", self.minimum))
        high = self._parse_bounded_number(keys.get("high", self.maximum))
        if kind.startswith("log") and (low < 0 or (low == 0 and not is_normal_family)):
            raise ValueError(f"a {kind} distribution needs a low above zero, got {low:g}")
        nominal = math.sqrt(low * high) if kind == "loguniform" else (low + high) / 2
        nominal = self._parse_bounded_number(
            keys.get("best", keys.get("mean", keys.get("median", nominal)))
        )
        if not low <= nominal <= high:
            raise ValueError(
                f"low ({low:g}), the central value ({nominal:g}) and high ({high:g}) must be in"
                " increasing order"
            )
        deviation = _parse_number(keys["sigma"], "-") if "sigma" in keys else 0.0
        deviation = _parse_number(keys["sd"], self.unit) if "sd" in keys else deviation
        if deviation < 0 or (kind == "lognormal" and nominal <= 0):
            raise ValueError(
                f"the standard deviation ({deviation:g}), and the central value of a lognormal"
                f" ({nominal:g}), must be positive"
            )
        if "sigma" in keys and deviation > 3:
            raise ValueError(
                f"sigma ({deviation:g}) must be at most 3. It is the standard deviation of the"
                " natural logarithm: 0.3 is about 30 %"
            )
        if kind == "lognormal" and "sd" in keys:
            ratio = math.hypot(1, deviation / nominal)
            nominal, deviation = nominal / ratio, math.sqrt(2 * math.log(ratio))
        is_fixed = low == high or (is_normal_family and not deviation)
        return self(nominal) if is_fixed else Quantity(kind, nominal, low, high, deviation)

    def _parse_bounded_number(self, raw_value: object) -> float:
        """Convert `raw_value` to `unit`, and check it against the bounds."""
        value = _parse_number(raw_value, self.unit)
        if not self.minimum <= value <= self.maximum:
            unit = "" if self.unit == "-" else f" {self.unit}"
            raise ValueError(
                f"{value:g}{unit} is outside {self.minimum:g} to {self.maximum:g}{unit}. "
                f"{self.hint}".strip()
            )
        return value


def is_distribution_table(value: object) -> bool:
    """Check whether a value of a settings file is meant as a distribution.

    Parameters
    ----------
    value : object
        As read from TOML.

    Returns
    -------
    bool
        True for a table with any parameter of a distribution, even if it is invalid.
    """
    return isinstance(value, Mapping) and any(
        str(key).lower() in (*NUMERIC_KEYS, *_KEY_ALIASES, "distribution") for key in value
    )


def _normalise_keys(raw_value: Mapping[Any, Any]) -> dict[str, Any]:
    """Return the table with lower-case, canonical keys; reject unknown or duplicate keys."""
    keys = {_KEY_ALIASES.get(name := str(key).lower(), name): raw_value[key] for key in raw_value}
    if unknown := keys.keys() - {*NUMERIC_KEYS, *TEXT_KEYS}:
        key = min(unknown)
        raise ValueError(f"{key!r} is unknown.{suggest_name(key, [*NUMERIC_KEYS, *TEXT_KEYS])}")
    if len(keys) < len(raw_value):
        raise ValueError("one of its keys is given twice")
    return keys


def _parse_number(raw_value: object, unit: str) -> float:
    """Convert a number, or text with a unit, to a finite float in `unit`."""
    value = build_unit_validator(unit).func(raw_value)  # type: ignore[call-arg]
    if not isinstance(value, int | float | np.integer) or not -1e300 < value < 1e300:
        raise ValueError(f"it must be a finite number, got {raw_value!r}")
    return float(value)
