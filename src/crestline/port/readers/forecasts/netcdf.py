"""Reader of forecasts in NetCDF: a point, stations or a grid, with any issues and members."""

import io
import math
import re
from pathlib import Path

import numpy as np
import xarray as xr

from crestline.core.arrays import Array
from crestline.core.errors import InputError
from crestline.core.text import format_list, split_words
from crestline.io.files import MEGABYTE, read_bytes
from crestline.io.netcdf_checks import NETCDF_ERRORS, check_netcdf
from crestline.io.timestamps import parse_timestamps
from crestline.port.readers.forecasts.fields import (
    ISSUE_PATTERN,
    LEAD_PATTERN,
    MEMBER_PATTERN,
    QUANTITIES,
    WIND_DIRECTION,
    ForecastQuantity,
    ForecastRows,
    convert_values,
    derive_channels,
    match_names,
)
from crestline.port.readers.time_series import MAX_READINGS
from crestline.port.settings import ForecastSettings

_MAX_FILE_BYTES = 1024 * MEGABYTE
_MAX_DISTANCE_DEG = 1.0
# UDUNITS spellings that the unit registry does not know.
_UNIT_SPELLINGS = {
    "m s-1": "m/s",
    "m s**-1": "m/s",
    "m.s-1": "m/s",
    "km h-1": "km/h",
    "degree_true": "deg",
    "degrees_true": "deg",
}


def read_forecast_netcdf(path: Path, settings: ForecastSettings) -> list[tuple[str, ForecastRows]]:
    """Read a NetCDF file of forecasts.

    Parameters
    ----------
    path : Path
        File to read.
    settings : ForecastSettings
        The [forecast] table of PORT.toml; its column keys name variables.

    Returns
    -------
    list[tuple[str, ForecastRows]]
        Source names and their rows, which may include NaN.

    Raises
    ------
    InputError
        If the file is damaged or too large, or its times, point or units are not determined.
    """
    data = read_bytes(path, _MAX_FILE_BYTES)
    check_netcdf(io.BytesIO(data), path.name)
    try:
        with xr.open_dataset(data, engine="netcdf4", decode_timedelta=True) as dataset:
            return _read_dataset(dataset, settings, path.name)
    except InputError:
        raise
    except NETCDF_ERRORS as error:
        raise InputError(f"{path.name} cannot be read as NetCDF: {error}") from None


def _read_dataset(
    dataset: xr.Dataset, settings: ForecastSettings, source: str
) -> list[tuple[str, ForecastRows]]:
    """Select the port's point, and flatten each quantity with its times and member."""
    descriptions = {
        str(name): _list_descriptions(variable)
        for name, variable in dataset.data_vars.items()
        if variable.dtype.kind in "fiu"
    }
    names = {
        quantity: _require_variables(dataset, settings.get_columns(quantity.key), source)
        or match_names(quantity, descriptions, source)
        for quantity in QUANTITIES
    }
    if not any(names.values()):
        return []
    dataset = _select_point(dataset, settings, source)
    issue_times, valid_times = _find_times(dataset, settings, source)
    member_names = _find_variables(dataset, settings.member_column, MEMBER_PATTERN, source)
    member_names += [str(d) for d in dataset.dims if re.search(MEMBER_PATTERN, split_words(str(d)))]
    members = dataset[member_names[0]].astype(str) if member_names else xr.DataArray("")
    labels = issue_times, valid_times, members
    dimensions = {d: size for label in labels for d, size in label.sizes.items()}
    if np.prod(list(dimensions.values()), dtype=float) > MAX_READINGS:
        raise InputError(f"{source} has over {MAX_READINGS:,} values a variable.", hint="Split it.")

    def flatten_array(array: xr.DataArray) -> Array:
        if extra := [str(d) for d, n in array.sizes.items() if d not in dimensions and n > 1]:
            raise InputError(
                f"{source}: {array.name!r} varies along {format_list(extra)}.",
                hint="Choose a point with `station`, or `latitude` and `longitude`, in [forecast].",
            )
        single = array.variable.isel({d: 0 for d in array.dims if d not in dimensions})
        expanded = single.set_dims(dimensions)  # type: ignore[no-untyped-call]
        return np.asarray(expanded.values).ravel()

    def read_quantity(quantity: ForecastQuantity, name: str) -> Array:
        variable = dataset[name]
        unit = str(variable.attrs.get("units", "")).strip()
        values = convert_values(
            quantity,
            flatten_array(variable).astype(float),
            _UNIT_SPELLINGS.get(unit.lower(), unit),
            settings,
            f"{source}, variable {name!r}",
        )
        is_towards = variable.attrs.get("standard_name") == "wind_to_direction"
        return values + 180 if quantity is WIND_DIRECTION and is_towards else values

    issued, valid, member_labels = map(flatten_array, labels)
    is_usable = ~(np.isnat(issued) | np.isnat(valid))
    issued, valid = (times.astype("datetime64[s]").astype(np.int64) for times in (issued, valid))
    results = []
    for index in range(max(map(len, names.values()))):  # several only for members as variables
        fields = {q: read_quantity(q, found[index]) for q, found in names.items() if found[index:]}
        for name, values in derive_channels(fields).items():
            rows = ForecastRows(issued, valid, member_labels + f" {index}", values)
            results.append((name, rows.select_rows(is_usable)))
    return results


def _list_descriptions(variable: xr.DataArray) -> list[str]:
    """List a variable's name and CF standard name."""
    return [str(variable.name), str(variable.attrs.get("standard_name", ""))]


def _require_variables(dataset: xr.Dataset, names: tuple[str, ...], source: str) -> list[str]:
    """Return `names`; raise InputError if the dataset lacks one."""
    if missing := [name for name in names if name not in dataset.variables]:
        raise InputError(
            f"{source} has no variable {missing[0]!r}.",
            hint=f"It has {format_list([str(name) for name in dataset.variables])}.",
        )
    return list(names)


def _find_variables(
    dataset: xr.Dataset, names: tuple[str, ...], pattern: str, source: str
) -> list[str]:
    """Return `names`, or else the variables whose name or standard name matches `pattern`."""
    return _require_variables(dataset, names, source) or [
        str(name)
        for name in dataset.variables
        if any(re.search(pattern, split_words(text)) for text in _list_descriptions(dataset[name]))
    ]


def _find_times(
    dataset: xr.Dataset, settings: ForecastSettings, source: str
) -> tuple[xr.DataArray, xr.DataArray]:
    """Find the issue times, in a variable or a global attribute, and the valid times."""

    def find_typed(names: tuple[str, ...], pattern: str, kind: str) -> list[str]:
        found = _find_variables(dataset, names, pattern, source)
        return [name for name in found if dataset[name].dtype.kind == kind]

    issue_names = find_typed(settings.issue_time_column, ISSUE_PATTERN, "M")
    attributes = [
        str(value)
        for key, value in dataset.attrs.items()
        if re.fullmatch(r"(forecast )?(reference|issue|init\w*|analysis) time", split_words(key))
    ]
    stated = parse_timestamps(
        [] if issue_names else attributes[:1],
        zone=settings.timezone or "UTC",
        day_first=settings.day_first,
        locate_row=lambda _: f"{source}, global attributes",
    )
    if not issue_names and not stated.is_readable.any():
        raise InputError(
            f"{source} states no issue time.",
            hint="Add a forecast_reference_time variable with CF time units, or name one with"
            " issue_time_column in [forecast].",
        )
    issued = (
        dataset[issue_names[0]] if issue_names else xr.DataArray(stated.seconds[0].astype("M8[s]"))
    )
    valid_names = [
        name
        for name in find_typed(settings.time_column, r"time|date", "M")
        if name not in issue_names and not re.search(r"bnds|bounds", name)
    ]
    lead_names = find_typed(settings.lead_column, f"{LEAD_PATTERN}|^time$", "m")
    if len(valid_names) == 1 and not settings.lead_column:
        return issued, dataset[valid_names[0]]
    if not lead_names:
        raise InputError(
            f"{source}: it is not clear which variable holds the valid time.",
            hint="Name one that has CF time units with time_column or lead_column in [forecast].",
        )
    return issued, issued + dataset[lead_names[0]]


def _select_point(dataset: xr.Dataset, settings: ForecastSettings, source: str) -> xr.Dataset:
    """Select the configured station, or the point nearest to the configured coordinates."""
    if settings.station is not None:
        for name in _find_variables(dataset, (), r"station|location|site", source):
            variable = dataset[name]
            labels = np.strings.lower(np.strings.strip(variable.values.astype(str)))
            indices = np.flatnonzero(labels == settings.station.strip().lower())
            if len(indices) == 1 and variable.ndim <= 1:
                return dataset.isel(dict.fromkeys(variable.dims, indices[0]))
        raise InputError(f"{source} has no station {settings.station!r}.")
    names = [_find_variables(dataset, (), p, source) for p in ("^lat(itude)?$", "^lon(gitude)?$")]
    if settings.latitude is None or settings.longitude is None or not all(names):
        return dataset
    latitude, longitude = (dataset[found[0]].variable for found in names)
    if math.prod({**latitude.sizes, **longitude.sizes}.values()) > MAX_READINGS:
        raise InputError(f"{source} has over {MAX_READINGS:,} points.", hint="Crop it.")
    east = ((longitude - settings.longitude + 180) % 360 - 180) * np.cos(
        np.radians(settings.latitude)
    )
    distance = ((latitude - settings.latitude) ** 2 + east**2) ** 0.5
    if not float(distance.min()) <= _MAX_DISTANCE_DEG:
        raise InputError(
            f"{source} has no point within {_MAX_DISTANCE_DEG:g}° of latitude"
            f" {settings.latitude:g}, longitude {settings.longitude:g}."
        )
    nearest = np.unravel_index(np.nanargmin(distance.values), distance.shape)
    return dataset.isel(dict(zip(distance.dims, nearest, strict=True)))
