"""Parse GeoJSON."""

import json
from typing import Any

import numpy as np
import shapely
from pyproj import CRS
from shapely.geometry import shape

from crestline.core.errors import InputError
from crestline.geospatial.crs import WGS84, parse_crs
from crestline.io.files import decode_text
from crestline.io.vectors.layers import VectorLayer


def parse_geojson(data: bytes, source: str) -> VectorLayer:
    """Parse a FeatureCollection, a Feature or a bare geometry.

    Parameters
    ----------
    data : bytes
        Content of the file.
    source : str
        The file's name, for messages.

    Returns
    -------
    VectorLayer
        In WGS 84 if it states no CRS and lies within the range of longitude and latitude.
    """
    text = decode_text(data, source)
    try:
        document = json.loads(text)
        if "type" not in document or document["type"] == "Topology":
            raise InputError(
                f"{source} is not GeoJSON; it may be Esri JSON or TopoJSON.",
                hint="Export it as GeoJSON or GeoPackage.",
            )
        items = document["features"] if document["type"] == "FeatureCollection" else [document]
        outlines = [item.get("geometry") if item["type"] == "Feature" else item for item in items]
        geometries = [shape(outline) if outline else None for outline in outlines]
        attributes = [{"id": item.get("id")} | dict(item.get("properties") or {}) for item in items]
        crs = _parse_crs_member(document["crs"], source) if document.get("crs") else None
    except InputError:
        raise
    except (
        ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError,
        shapely.errors.ShapelyError,
    ) as error:  # fmt: skip
        problem = f"it lacks the member {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{source} is not valid GeoJSON: {problem}.") from None
    if crs is None and (np.abs(shapely.get_coordinates(geometries)) <= (360, 90)).all():
        crs = WGS84
    return VectorLayer(geometries, attributes, crs)


def _parse_crs_member(member: dict[str, Any], source: str) -> CRS:
    """Parse the member `crs` of the 2008 specification, or of its drafts."""
    properties = member["properties"]
    if "href" in properties:
        raise InputError(
            f"{source} links to its CRS in another file or at a URL, which is not followed.",
            hint="Export it in WGS 84, or as GeoPackage.",
        )
    return parse_crs(str(properties.get("code") or properties["name"]), source)
