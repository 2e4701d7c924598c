"""Coordinate reference systems (CRS). `None` stands for local coordinates in metres."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from pyproj import CRS, Transformer
from pyproj.exceptions import CRSError

from crestline.core.arrays import Floats
from crestline.core.errors import InputError

WGS84 = CRS.from_epsg(4326)
_AUTHORITY_CODE = re.compile(
    r"(?:.*[:/])?(EPSG|ESRI)[:/ ]+(?:[\d.]*[:/])?(\d+(?:\+\d+)?)", re.IGNORECASE
)
_FILE_PARAMETER = re.compile(r"(init|file|grid|model)\W*=|file\W|grids|geoidmodel", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w)])/\S|\\")
"""An absolute or dotted path, or a URL. PROJ looks for a bare name only among its own data."""
_INIT_CODE = re.compile(r"\+init=((?:epsg|esri):\d+)", re.IGNORECASE)
_LOCAL_FEET = 'LOCAL_CS["Local coordinates",UNIT["foot",0.3048]]'
_METRES_PER_UNIT = {"km|kilomet(re|er)s?": 1000.0, "cm": 0.01, "mm": 0.001}


def reject_file_references(definition: str, location: str) -> None:
    """Raise InputError if a CRS definition would make PROJ open a path or URL.

    Parameters
    ----------
    definition : str
        WKT or a PROJ string, which has not been parsed: parsing opens an init file.
    location : str
        The file or key that `definition` comes from, for the error message.
    """
    if _FILE_PARAMETER.search(definition) and _PATH.search(definition):
        raise InputError(
            f"{location}: its CRS refers to another file or a URL, which is not followed.",
            hint="Save it with a CRS that has an EPSG code.",
        )


def parse_crs(text: str, location: str) -> CRS:
    """Parse an authority code, an OGC URN or URL, WKT or a PROJ string, opening no resource.

    Parameters
    ----------
    text : str
        Such as "EPSG:27700", "EPSG:32756+5711" or "urn:ogc:def:crs:EPSG::32756".
    location : str
        The file or key that `text` comes from, for the error message.

    Returns
    -------
    pyproj.CRS
    """
    text = text.strip()
    reject_file_references(text, location)
    if match := _INIT_CODE.fullmatch(text):
        text = match[1]
    try:
        if text.upper().endswith("CRS84"):
            return WGS84
        if text.isdigit():
            return CRS.from_epsg(text)
        if match := _AUTHORITY_CODE.fullmatch(text):
            return CRS.from_string(f"{match[1].upper()}:{match[2]}")
        return CRS.from_proj4(text) if text.startswith("+") else CRS.from_wkt(text)
    except CRSError, UnicodeError:
        raise InputError(
            f"{location}: {text[:80]!r} is not a known coordinate reference system.",
            hint='Give a code such as "EPSG:27700", or WKT.',
        ) from None


def split_crs(crs: CRS | None) -> tuple[CRS | None, CRS | None]:
    """Split a compound CRS into its horizontal and vertical parts.

    Parameters
    ----------
    crs : pyproj.CRS or None
        Any CRS.

    Returns
    -------
    horizontal, vertical : pyproj.CRS or None
        `vertical` is None unless `crs` is compound or vertical.
    """
    if crs is None:
        return None, None
    if crs.is_bound and crs.source_crs is not None and crs.source_crs.is_compound:
        crs = crs.source_crs
    parts = crs.sub_crs_list or [crs]
    vertical = next((part for part in parts if part.is_vertical), None)
    horizontal = next((part for part in parts if not part.is_vertical), None)
    if horizontal is not None and (horizontal.is_geocentric or len(horizontal.axis_info) < 2):
        raise InputError(
            f"The CRS {crs.name!r} has no map coordinates: its type is {crs.type_name}.",
            hint="Use a projected or geographic CRS.",
        )
    return horizontal, vertical


def has_feet(crs: CRS | None) -> bool:
    """Check whether a horizontal or vertical system is in feet.

    Parameters
    ----------
    crs : pyproj.CRS or None
        None for local coordinates in metres.

    Returns
    -------
    bool
    """
    return crs is not None and 0.3 < crs.axis_info[0].unit_conversion_factor < 0.31


def resolve_coordinate_unit(
    unit: str | None, crs: CRS | None, location: str
) -> tuple[float, CRS | None]:
    """Reconcile the unit that a file states for x and y with its CRS.

    Parameters
    ----------
    unit : str or None
        Of the stored coordinates.
    crs : pyproj.CRS or None
        The file's horizontal CRS.
    location : str
        The file's name, for messages.

    Returns
    -------
    factor : float
        From the stored coordinates to those of the returned CRS.
    crs : pyproj.CRS or None
        A local CRS if the coordinates are in feet and the file has none.
    """
    unit = (unit or "").strip().lower()
    if re.search(r"f(oo|ee)?t", unit):
        if crs is not None and not has_feet(crs):
            raise InputError(
                f"{location} has coordinates in {unit}, but its CRS {crs.name!r} does not.",
                hint="Export it as GeoTIFF with the correct CRS.",
            )
        return 1.0, crs or CRS.from_wkt(_LOCAL_FEET)
    for pattern, metres in _METRES_PER_UNIT.items():
        if re.fullmatch(pattern, unit):
            return metres / (crs.axis_info[0].unit_conversion_factor if crs else 1), crs
    return 1.0, crs


def is_same_crs(first: CRS | None, second: CRS | None) -> bool:
    """Check whether two systems have the same coordinates, axis order aside.

    Parameters
    ----------
    first : CRS or None
        A CRS; None for local coordinates.
    second : CRS or None
        The other CRS.

    Returns
    -------
    bool
    """
    if first is None or second is None:
        return first is second
    return first.equals(second, ignore_axis_order=True)


def transform_points(
    x: ArrayLike, y: ArrayLike, source: CRS | None, target: CRS | None
) -> tuple[Floats, Floats]:
    """Transform coordinates between two systems.

    Parameters
    ----------
    x, y : array_like
        Easting and northing, or longitude and latitude [degrees].
    source, target : pyproj.CRS or None
        If either is None, the coordinates are returned unchanged.

    Returns
    -------
    x, y : ndarray
        In `target`; infinite where the transformation is undefined.
    """
    if source is not None and target is not None and not is_same_crs(source, target):
        x, y = _create_transformer(source, target).transform(x, y)
    return np.asarray(x, float), np.asarray(y, float)


@lru_cache(maxsize=16)
def _create_transformer(source: CRS, target: CRS) -> Transformer:
    """Create the transformer, with longitude before latitude."""
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(source, target, always_xy=True)
    except ProjError:
        raise InputError(
            f"There is no transformation from the CRS {source.name!r} to {target.name!r}.",
            hint="Save all the files in one CRS.",
        ) from None
