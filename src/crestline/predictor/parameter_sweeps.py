"""Sweeps of one or two inputs, and the points at which the prediction crosses a limit."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.errors import AssumptionWarning, InputError
from crestline.core.text import find_label, format_cell_label
from crestline.predictor.display import WhatIfDisplay
from crestline.predictor.sweep_scale import infer_sweep_scale
from crestline.predictor.table_model import IntervalScope, Predictor
from crestline.report.number_formatting import format_significant
from crestline.tables.numbers import parse_number
from crestline.units import convert_units

InputValue = float | str
"""A number in the training table's unit, or text with a unit such as "20 cm"."""
InputRange = tuple[InputValue, InputValue] | None
"""Lower and upper bound; None is the training range."""
_AXIS_POINTS, _BISECTIONS = (201, 21), 30


@dataclass(frozen=True, repr=False)
class WhatIfResult(WhatIfDisplay):
    """The predictions of a sweep, and its crossings of a limit.

    Attributes
    ----------
    predictor : Predictor
        Model that was swept.
    axes : dict[str, Floats]
        Grid coordinates of each varied input, in the training table's units.
    fixed_inputs : dict[str, Array]
        Value of each input that is not varied.
    level : float
        Nominal coverage of the prediction interval.
    limit : float | None
        Limit, in the target's unit.
    sweep : dict[str, Array]
        The varied inputs and the columns of `predict`; the first input changes fastest.
    crossings : dict[str, Array]
        The same columns wherever the prediction or its upper bound crosses `limit` along the first
        input.
    cautions : tuple[str, ...]
        Warnings on the model's skill and on errors of the training rows that affect the sweep.
    """

    predictor: Predictor
    axes: dict[str, Floats]
    fixed_inputs: dict[str, Array]
    level: float
    limit: float | None
    sweep: dict[str, Array]
    crossings: dict[str, Array]
    cautions: tuple[str, ...] = ()

    @property
    def fixed_inputs_text(self) -> str:
        """The fixed inputs, as "name [unit] = value" separated by semicolons."""
        label = InputResolver(self.predictor).format_label
        parts = [
            f"{label(key)} = {format_cell_label(_round_input(value[0])) or 'missing'}"
            for key, value in self.fixed_inputs.items()
        ]
        return "; ".join(parts) or "none"

    @property
    def limit_text(self) -> str:
        """The extent of exceedance, since no crossing can mean always or never above the limit."""

        def describe_extent(quantity: str) -> str:
            fraction = np.mean(self.sweep[quantity][~np.isnan(self.sweep[quantity])] > self.limit)
            if fraction in (0, 1):
                return "everywhere" if fraction else "nowhere"
            return f"over {100 * fraction:.3g} % of the range"

        limit = f"{self.limit:g}{_format_unit(self.predictor.target_unit)}"
        text = (
            f"In this sweep the prediction is above {limit} {describe_extent('prediction')},"
            f" and its upper bound {describe_extent('upper')}."
        )
        if len(self.axes) == 1:
            inputs, (key,), crossings = InputResolver(self.predictor), self.axes, self.crossings
            for index, value in enumerate(crossings[inputs.format_label(key)][:4]):
                quantity = crossings["crossing"][index].replace("upper", "upper bound")
                text += (
                    f" The {quantity} {crossings['direction'][index]} it at {key} ="
                    f" {format_significant(value)}{_format_unit(inputs.get_unit(key))}"
                )
                text += "." if crossings["in_domain"][index] else ", outside the domain."
        if not self.sweep["in_domain"].any():
            text += f" The whole sweep is outside the domain: {self.sweep['reason'][0]}."
        return text


def _format_unit(unit: str | None) -> str:
    """Format a unit as a suffix of a number."""
    return "" if unit in (None, "-") else f" {unit}"


def _round_input(value: object) -> object:
    """Round a float to four significant digits; return text unchanged."""
    return float(f"{value:.4g}") if isinstance(value, float) else value


def parse_input_value(value: InputValue, unit: str | None, name: str) -> float:
    """Convert a number, or text with an optional unit, to `unit`.

    Parameters
    ----------
    value : InputValue
        Number in `unit`, or text such as "20 cm".
    unit : str | None
        Unit in the training table; None if it stated none.
    name : str
        Name of the quantity, for error messages.

    Returns
    -------
    float
        The value in `unit`.

    Raises
    ------
    InputError
        If `value` is not a finite, unambiguous number, or cannot be converted.
    """
    number = parse_number(str(value).strip())
    if number is None or not np.isfinite(number.value) or number.has_ambiguous_comma:
        raise InputError(
            f"{name}: {value!r} is not an unambiguous number.", hint='Write it like 0.2 or "20 cm".'
        )
    if number.unit and unit is None:
        raise InputError(
            f"{name}: the training table stated no unit, so {value!r} cannot be converted."
        )
    if not number.unit:
        return number.value
    return float(convert_units(np.array(number.value), number.unit, unit or "-"))


class InputResolver:
    """Resolves the names and values that a user types against a model's columns."""

    def __init__(self, predictor: Predictor) -> None:
        self.preprocessing = predictor.preprocessing
        self.feature_columns = predictor.preprocessing.select_columns(list(predictor.features))

    def resolve_key(self, name: str) -> str:
        """Find the model's column that `name` refers to.

        Parameters
        ----------
        name : str
            Column name as typed.

        Returns
        -------
        str
            The column's key.
        """
        return find_label(name, self.preprocessing.ranges, "the model")

    def get_unit(self, key: str) -> str | None:
        """Return a column's unit in the training table.

        Parameters
        ----------
        key : str
            Column key.

        Returns
        -------
        str | None
            The unit; None for a derived column, or if none was stated.
        """
        return self.preprocessing.inputs[key].unit if key in self.preprocessing.inputs else None

    def format_label(self, key: str) -> str:
        """Format a column's output heading.

        Parameters
        ----------
        key : str
            Column key.

        Returns
        -------
        str
            "key [unit]", or `key` if it has no unit.
        """
        return key if self.get_unit(key) is None else f"{key} [{self.get_unit(key)}]"

    def is_text(self, key: str) -> bool:
        """Test whether a column is categorical.

        Parameters
        ----------
        key : str
            Column key.

        Returns
        -------
        bool
            True if its training levels are text.
        """
        return any(isinstance(level, str) for level in self.preprocessing.ranges[key].levels)

    def parse_value(self, key: str, value: InputValue | None) -> Array:
        """Convert a typed value to a one-row column.

        Parameters
        ----------
        key : str
            Column key.
        value : InputValue | None
            Number, text with a unit, category, or None for a missing value.

        Returns
        -------
        Array
            The value in the training table's unit, shape (1,).
        """
        if self.is_text(key):
            return np.array([None if value is None else str(value)], dtype=object)
        return np.array(
            [np.nan if value is None else parse_input_value(value, self.get_unit(key), key)]
        )

    def parse_range(self, key: str, bounds: InputRange) -> tuple[float, float]:
        """Convert a typed range to the training table's unit.

        Parameters
        ----------
        key : str
            Key of a numeric input.
        bounds : InputRange
            Lower and upper bound; None for the training range.

        Returns
        -------
        tuple[float, float]
            The lower and upper bound.

        Raises
        ------
        InputError
            If the column is not a numeric input, or the bounds are not ascending.
        """
        if self.is_text(key) or key not in self.feature_columns.ranges:
            raise InputError(
                f"{key} cannot be varied: it is not a numeric input of the model.",
                hint="Set it with --at.",
            )
        training = self.preprocessing.ranges[key]
        low, high = (
            parse_input_value(end, self.get_unit(key), key)
            for end in bounds or (training.low, training.high)
        )
        if not low < high:
            raise InputError(f"The range of {key} must be ascending, got {low:g} to {high:g}.")
        return low, high


def sweep_inputs(
    predictor: Predictor,
    vary: Mapping[str, InputRange],
    *,
    at: Mapping[str, InputValue] | None = None,
    limit: InputValue | None = None,
    level: float | None = None,
    covers: IntervalScope = "auto",
) -> WhatIfResult:
    """Predict over a grid of one or two inputs.

    Parameters
    ----------
    predictor : Predictor
        Fitted model.
    vary : Mapping[str, InputRange]
        Range of each varied input.
    at : Mapping[str, InputValue] | None, optional
        Values of other inputs. By default they are those of the most central training row. If the
        reference length of a Froude-scaled model is set, they and the default ranges scale with it.
    limit : InputValue | None, optional
        Target value whose crossings are located.
    level : float | None, optional
        Nominal coverage of the prediction interval; by default the model's.
    covers : IntervalScope, optional
        Scope of the interval, as in `Predictor.predict`.

    Returns
    -------
    WhatIfResult
        The predictions and crossings.
    """
    if len(vary) not in (1, 2):
        raise InputError(f"--vary needs one or two inputs, got {len(vary)}.")
    inputs = InputResolver(predictor)
    ranges, overrides = {}, {}
    for name, bounds in vary.items():
        key = inputs.resolve_key(name)
        ranges[key] = bounds and inputs.parse_range(key, bounds)
    for name, value in (at or {}).items():
        key = inputs.resolve_key(name)
        overrides[key] = inputs.parse_value(key, value)
    scale = infer_sweep_scale(predictor, overrides, ranges)
    axes = {
        key: np.linspace(*inputs.parse_range(key, bounds or scale.compute_range(key)), point_count)
        for (key, bounds), point_count in zip(ranges.items(), _AXIS_POINTS, strict=False)
    }
    if overlap := set(overrides) & set(axes):
        raise InputError(f"{min(overlap)} is given in both --vary and --at.")
    assigned = {*overrides, *axes}
    required = inputs.preprocessing.find_dependencies(predictor.features, assigned)
    if unused := (assigned & set(inputs.feature_columns.ranges)) - required:
        raise InputError(
            f"{min(unused)} would have no effect, since the columns derived from it are set too."
        )
    fixed = {
        key: inputs.parse_value(key, scale.compute_typical_value(key))
        for key in inputs.feature_columns.inputs
        if key in required - assigned
    } | overrides

    def predict_at(*coordinates: Floats) -> dict[str, Array]:
        varied = dict(zip(axes, coordinates, strict=True))
        columns = predictor.predict_columns(predictor.build_cases(fixed | varied), level, covers)
        return {inputs.format_label(key): values for key, values in varied.items()} | columns

    grid = [coordinate.ravel() for coordinate in np.meshgrid(*axes.values())]
    swept = predict_at(*grid)
    if np.isnan(swept["prediction"]).all():
        raise InputError(f"No case of this sweep has a prediction: {swept['reason'][0]}.")
    threshold, crossings = None, {}
    if limit is not None:
        threshold = parse_input_value(limit, predictor.target_unit, "--limit")
        crossings = _find_crossings(predict_at, grid, swept, threshold)
    level = level or predictor.level
    cases = predictor.build_cases(fixed | dict(zip(axes, grid, strict=True)))
    cautions = tuple(predictor.list_cautions(cases))
    for caution in cautions:
        warnings.warn(caution, AssumptionWarning, stacklevel=3)
    return WhatIfResult(predictor, axes, fixed, level, threshold, swept, crossings, cautions)


def _find_crossings(
    predict_at: Callable[..., dict[str, Array]],
    grid: list[Floats],
    sweep: dict[str, Array],
    limit: float,
) -> dict[str, Array]:
    """Locate every crossing of `limit` by bisection, since the response need not be monotone."""
    parts = []
    for quantity in ("upper", "prediction"):
        excess = sweep[quantity] - limit
        changes = ((excess[:-1] > 0) != (excess[1:] > 0)) & ~np.isnan(excess[:-1] + excess[1:])
        before = np.flatnonzero(changes & (np.diff(grid[0]) > 0))
        rising, others = excess[before + 1] > 0, [coordinate[before] for coordinate in grid[1:]]
        low, high = grid[0][before], grid[0][before + 1]
        for _ in range(_BISECTIONS if len(before) else 0):
            middle = (low + high) / 2
            is_past = (predict_at(middle, *others)[quantity] > limit) == rising
            low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
        # Use the end of the bracket that is below the limit, since a tree model is discontinuous.
        at_crossing = (
            predict_at(np.where(rising, low, high), *others)
            if len(before)
            else {k: v[:0] for k, v in sweep.items()}
        )
        direction = np.where(rising, "rises above", "falls below")
        parts.append(
            {"crossing": np.full(len(before), quantity), "direction": direction, **at_crossing}
        )
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
