"""Reader of water level time series in NetCDF, with or without the CF conventions."""

import io
import re
from dataclasses import dataclass
from typing import Any

import netCDF4
import numpy as np

from crestline.core.arrays import Array, Bools
from crestline.core.errors import InputError, MissingKeyError
from crestline.core.text import find_label, format_list, split_words
from crestline.io.netcdf_checks import NETCDF_ERRORS, check_netcdf
from crestline.port.readers.formats.netcdf_variables import (
    decode_times,
    find_time_variable,
    get_attribute,
    read_strings,
    read_values,
)
from crestline.port.readers.level_columns import LEVEL_NAME, NOT_A_LEVEL, PREDICTED_NAME
from crestline.port.readers.level_file import LevelFile, convert_to_metres, select_station
from crestline.port.readers.quality_flags import find_rejected_flags
from crestline.port.readers.stated_metadata import parse_stated_datum
from crestline.port.settings import LevelFileSettings
from crestline.units import is_dimensionless
from crestline.units.datums import find_datum
from crestline.units.spellings import find_unit

_STANDARD_NAME = re.compile(r"(tidal_)?(sea|water)_surface_(height|elevation)(_above\w+)?")
_STATION_NAME = re.compile(r"(station|site|platform)s?(_?(name|id|code|number)s?)?|uhslc_id")
_DATUM_ATTRIBUTE = re.compile(r"(\w*(vertical|reference|level|geopotential)_)?datum(_name)?")
_BAD_MEANING = re.compile(
    r"bad|fail|suspect|doubt|missing|wrong|spike|improbable|null|invalid|question|not_good|reject"
)


@dataclass(frozen=True)
class _Selection:
    """One station's readings: an index for each dimension that has one, and a mask of rows."""

    indices: dict[str, int]
    rows: Bools | slice
    site: str | None

    def read_series(self, variable: Any) -> Array:
        """Read the selected values of `variable` as floats, with NaN where missing."""
        key = tuple(self.indices.get(name, slice(None)) for name in variable.dimensions)
        return read_values(variable, key)[self.rows]


def read_netcdf(
    data: bytes, source: str, settings: LevelFileSettings, predicted: bool
) -> LevelFile:
    """Parse one station's levels from a NetCDF file.

    Parameters
    ----------
    data : bytes
        File content.
    source : str
        File name for error messages.
    settings : LevelFileSettings
        Settings of the gauge; `time_column` and `level_column` name variables.
    predicted : bool
        Whether to read tide predictions instead of observations.

    Returns
    -------
    LevelFile
        Levels [m]; NaN where filled or flagged.

    Raises
    ------
    InputError
        If the file is damaged, or its variable, station, unit or flags are ambiguous.
    """
    check_netcdf(io.BytesIO(data), source)
    try:
        with netCDF4.Dataset("memory", memory=data) as dataset:
            return _read_dataset(dataset, source, settings, predicted)
    except InputError:
        raise
    except NETCDF_ERRORS as error:
        raise InputError(f"{source} is not a readable NetCDF time series: {error}.") from None


def _read_dataset(
    dataset: Any, source: str, settings: LevelFileSettings, predicted: bool
) -> LevelFile:
    """Read the levels of an open dataset."""
    time = find_time_variable(dataset, settings.time_column, source)
    row_dimension = max(time.dimensions, key=lambda name: len(dataset.dimensions[name]))
    level = _find_level_variable(dataset, time, row_dimension, settings, source, predicted)
    location = f"{source}, variable {level.name!r}"
    if get_attribute(level, "positive").lower() == "down":
        raise InputError(f"{location} is positive downward, so it is not a water level.")
    selection = _select_series(dataset, level, row_dimension, settings.station, source)
    times, zone, notes = decode_times(dataset, time, selection.read_series, settings, source)
    values = selection.read_series(level)
    for flags in () if predicted else _find_flag_variables(dataset, level):
        values[_find_flagged(flags, selection, settings.good_flags, source)] = np.nan
    units = get_attribute(level, "units") or get_attribute(level, "unit")
    unit = find_unit(units or level.name, "length") or (None if is_dimensionless(units) else units)
    usable = times.is_readable & times.is_unambiguous
    return LevelFile(
        format_name="NetCDF",
        times=times.seconds[usable],
        levels=convert_to_metres(values[usable], unit, settings.unit, location),
        datum=_find_datum(dataset, level, settings.datum),
        site=selection.site,
        stated_unit=unit,
        stated_zone=zone,
        notes=notes,
    )


def _find_level_variable(
    dataset: Any,
    time: Any,
    row_dimension: str,
    settings: LevelFileSettings,
    source: str,
    predicted: bool,
) -> Any:
    """Find the level variable by its standard name, then by its name, then by elimination."""
    variables = {
        name: variable
        for name, variable in dataset.variables.items()
        if row_dimension in variable.dimensions
        and name not in (time.name, row_dimension)
        and np.dtype(variable.dtype).kind in "iuf"
    }
    if settings.level_column:
        return variables[find_label(settings.level_column, variables, source)]
    standard_names = {name: get_attribute(v, "standard_name") for name, v in variables.items()}
    candidates = [
        name
        for name, standard_name in standard_names.items()
        if not re.search(NOT_A_LEVEL, split_words(name))
        and (not standard_name or re.search("(sea|water)_(surface|level)", standard_name))
        and not re.search("wave|temperature|pressure|flag|non_tidal|due_to", standard_name)
    ]
    tides = [
        name
        for name in candidates
        if standard_names[name].startswith("tidal")
        or re.search(PREDICTED_NAME, split_words(name))
        or re.search("predict|astronomic", get_attribute(variables[name], "long_name").lower())
    ]
    others = [name for name in candidates if name not in tides]
    candidates = (tides or others) if predicted else others
    candidates = (
        [name for name in candidates if _STANDARD_NAME.fullmatch(standard_names[name])]
        or [name for name in candidates if re.search(LEVEL_NAME, split_words(name))]
        or candidates
    )
    if len(candidates) != 1:
        raise MissingKeyError(
            f"{source}: it is not clear which variable holds the level. It has"
            f" {format_list(candidates or variables, max_items=12) or 'none'}.",
            key="level_column",
            placeholder=next(iter(candidates), None),
            hint='Add level_column = "...".',
        )
    return variables[candidates[0]]


def _list_stations(dataset: Any, dimension: str) -> list[tuple[str, ...]]:
    """List the names and codes at each index of `dimension`; empty if it has no such variable."""
    columns = [
        read_strings(variable)
        for name, variable in dataset.variables.items()
        if variable.dimensions[:1] == (dimension,)
        and (variable.ndim == 1 or variable.dtype == "S1")
        and (
            _STATION_NAME.fullmatch(name.lower())
            or get_attribute(variable, "cf_role") == "timeseries_id"
        )
    ]
    return list(zip(*columns, strict=False))


def _select_series(
    dataset: Any, level: Any, row_dimension: str, station: str | None, source: str
) -> _Selection:
    """Select one station, in a multidimensional or a ragged representation."""
    indices, site = {}, None
    for axis, dimension in enumerate(level.dimensions):
        if dimension == row_dimension:
            continue
        if stations := _list_stations(dataset, dimension):
            indices[dimension] = select_station(stations, station, source)
            site = stations[indices[dimension]][0].lower()
            continue
        # Copernicus files have a depth dimension, of which one index holds the level.
        is_filled = np.moveaxis(np.isfinite(read_values(level, ...)), axis, 0)
        filled = [index for index, values in enumerate(is_filled) if values.any()] or [0]
        choices = [[str(index)] for index in filled]
        choice = select_station(choices, station, source) if len(filled) > 1 else 0
        indices[dimension] = filled[choice]
    if row_stations := _list_row_stations(dataset, row_dimension):
        stations = list(dict.fromkeys(row_stations))
        selected = stations[select_station(stations, station, source)]
        rows = np.array([names == selected for names in row_stations])
        return _Selection(indices, rows, selected[0].lower())
    return _Selection(indices, slice(None), site)


def _list_row_stations(dataset: Any, row_dimension: str) -> list[tuple[str, ...]]:
    """List each row's station in a ragged array or an ERDDAP table; empty in other layouts."""
    for variable in dataset.variables.values():
        if get_attribute(variable, "sample_dimension") == row_dimension:
            dimension, counts = variable.dimensions[0], read_values(variable, ...).astype(int)
            if counts.sum() != len(dataset.dimensions[row_dimension]):
                raise ValueError(f"{variable.name!r} does not sum to the number of rows")
            indices = np.repeat(np.arange(len(counts)), counts)
        elif dimension := get_attribute(variable, "instance_dimension"):
            indices = read_values(variable, ...).astype(int)
        else:
            continue
        stations = _list_stations(dataset, dimension)
        return [stations[index] if stations else (str(index),) for index in indices.tolist()]
    return _list_stations(dataset, row_dimension)


def _find_flag_variables(dataset: Any, level: Any) -> list[Any]:
    """Find the quality flags of `level`: its ancillary variables, or those named after it."""
    ancillary_names = get_attribute(level, "ancillary_variables").split()
    pattern = rf"({re.escape(level.name)}_)?(qc|quality|flag|(qc|quality)_flag)s?|F{level.name}"
    return [
        variable
        for name, variable in dataset.variables.items()
        if variable.dimensions == level.dimensions
        and not name.endswith("_tests")  # QARTOD's individual tests, which _agg summarises
        and not (name == "quality" and "uhslc_id" in dataset.variables)  # the release stage
        and (
            re.fullmatch(pattern, name, re.IGNORECASE)
            or (
                name in ancillary_names
                and (get_attribute(variable, "flag_meanings") or re.search("(?i)qc|flag", name))
            )
        )
    ]


def _find_flagged(
    flags: Any, selection: _Selection, good_flags: tuple[str, ...] | None, source: str
) -> Bools:
    """Find the readings that `flags` rejects, by its `flag_meanings` if it has them."""
    values, meanings = selection.read_series(flags), get_attribute(flags, "flag_meanings").split()
    is_character = flags.dtype == "S1"
    declared = re.findall(r"-?\d+", get_attribute(flags, "flag_values"))
    if good_flags is None and not is_character and len(declared) == len(meanings) > 0:
        pairs = zip(declared, meanings, strict=True)
        good = [int(code) for code, meaning in pairs if not _BAD_MEANING.search(meaning.lower())]
        return np.isfinite(values) & ~np.isin(values, good)
    codes, inverse = np.unique(values, return_inverse=True)
    texts = ["" if np.isnan(c) else chr(int(c)) if is_character else f"{c:g}" for c in codes]
    cells = np.array(texts, object)[inverse].tolist()
    return find_rejected_flags(cells, good_flags, f"{source}: variable {flags.name!r}")


def _find_datum(dataset: Any, level: Any, configured: str | None) -> str | None:
    """Find the datum in the attributes of `level`, or else in those of the file."""

    def find_attribute_datum(owner: Any) -> str | None:
        names = [name for name in owner.ncattrs() if _DATUM_ATTRIBUTE.fullmatch(name.lower())]
        datums = (parse_stated_datum(get_attribute(owner, name), configured) for name in names)
        return next(filter(None, datums), None)

    label = " ".join([level.name, *(get_attribute(level, key) for key in ("long_name", "units"))])
    if get_attribute(level, "standard_name").endswith("above_mean_sea_level"):
        label += " MSL"
    return find_attribute_datum(level) or find_attribute_datum(dataset) or find_datum(label)
