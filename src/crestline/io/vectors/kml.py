"""Parse the placemarks of a KML document. Its network links and overlays are ignored."""

import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
import shapely

from crestline.core.arrays import Floats
from crestline.core.errors import InputError
from crestline.geospatial.crs import WGS84
from crestline.io.vectors.layers import VectorLayer, select_layer


def parse_kml(data: bytes, source: str, layer: str | None) -> VectorLayer:
    """Parse the points, lines and polygons, with their names and extended data.

    Parameters
    ----------
    data : bytes
        Content of the file.
    source : str
        The file's name, for messages.
    layer : str or None
        The name of a folder; None for the whole document.

    Returns
    -------
    VectorLayer
        In WGS 84. Only a line with an absolute altitude keeps its third coordinate.
    """
    try:
        root = ElementTree.fromstring(data)
        if layer is not None:
            folders = {f.findtext("{*}name", ""): f for f in root.iterfind(".//{*}Folder")}
            root = folders[select_layer(list(folders), layer, source)]
        placemarks = root.findall(".//{*}Placemark")
        geometries = [_parse_geometry(placemark) for placemark in placemarks]
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, LookupError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{source} is not valid KML: {error}.") from None
    if root.find(".//{*}NetworkLink") is not None and not placemarks:
        raise InputError(
            f"{source} holds only a network link, which is not followed.",
            hint="Save the linked features as KML.",
        )
    return VectorLayer(geometries, list(map(_parse_attributes, placemarks)), WGS84)


def _parse_geometry(placemark: ElementTree.Element) -> Any:
    """Combine the parts of a placemark's highest dimension; others only anchor its label."""
    if polygons := placemark.findall(".//{*}Polygon"):
        parts = [
            shapely.Polygon(
                _parse_coordinates(polygon.find("{*}outerBoundaryIs/{*}LinearRing"))[:, :2],
                [
                    _parse_coordinates(ring)[:, :2]
                    for ring in polygon.iterfind("{*}innerBoundaryIs/{*}LinearRing")
                ],
            )
            for polygon in polygons
        ]
        return shapely.MultiPolygon(parts)
    if lines := placemark.findall(".//{*}LineString"):
        is_absolute = all(line.findtext("{*}altitudeMode") == "absolute" for line in lines)
        geometry = shapely.MultiLineString([_parse_coordinates(line) for line in lines])
        return geometry if is_absolute else shapely.force_2d(geometry)
    points = [_parse_coordinates(point)[0, :2] for point in placemark.iterfind(".//{*}Point")]
    return shapely.union_all(shapely.points(points)) if points else None


def _parse_coordinates(element: ElementTree.Element | None) -> Floats:
    """Parse tuples of longitude, latitude and optional altitude, with a row for each."""
    text = "" if element is None else element.findtext("{*}coordinates", "")
    tuples = [item.split(",") for item in re.sub(r" ?, ?", ",", " ".join(text.split())).split()]
    if not tuples or any(len(item) not in (2, 3) for item in tuples):
        raise ValueError(f"expected coordinates as longitude,latitude, got {text.strip()[:60]!r}")
    return np.array([[*item, "0"][:3] for item in tuples], float)


def _parse_attributes(placemark: ElementTree.Element) -> dict[str, Any]:
    """Collect a placemark's name, and its typed and untyped extended data."""
    attributes = {"name": placemark.findtext("{*}name")}
    for item in placemark.iterfind(".//{*}SimpleData"):
        attributes[item.get("name", "")] = item.text
    for item in placemark.iterfind(".//{*}Data"):
        attributes[item.get("name", "")] = item.findtext("{*}value")
    return attributes
