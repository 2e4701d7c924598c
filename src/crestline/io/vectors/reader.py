"""Identify a vector file's format, and place its features on a grid."""

import re
from pathlib import Path, PurePosixPath

import numpy as np
import shapely
from pyproj import CRS

from crestline.core.arrays import Array, Floats
from crestline.core.errors import InputError
from crestline.geospatial.crs import split_crs, transform_points
from crestline.geospatial.features import VectorFeature
from crestline.geospatial.grid import RasterGrid
from crestline.io.files import read_bytes
from crestline.io.geospatial_files import (
    SHAPEFILE_SUFFIXES,
    find_sidecar,
    read_signature,
    strip_encoding,
)
from crestline.io.vectors.gdal_formats import read_geopackage, read_shapefile
from crestline.io.vectors.geojson import parse_geojson
from crestline.io.vectors.kml import parse_kml
from crestline.io.vectors.layers import MAX_VECTOR_BYTES, VectorLayer, select_layer
from crestline.io.zip_archives import ZIP_ERRORS, open_zip, read_member

VECTOR_SUFFIXES = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".kml", ".kmz")
_SHAPEFILE_SIGNATURE = b"\0\0\x27\x0a"
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")
"""Control characters and unpaired surrogates, which XML or UTF-8 cannot encode."""


def read_features(
    path: Path, grid: RasterGrid, layer: str | None = None, *, keep_all: bool = False
) -> list[VectorFeature]:
    """Read a vector file's features in a grid's coordinates.

    Parameters
    ----------
    path : pathlib.Path
        A GeoJSON, GeoPackage, KML, KMZ or shapefile, which may be zipped. One that states no CRS
        has the grid's coordinates, except that GeoJSON within the range of longitude and latitude
        is WGS 84, by its standard.
    grid : RasterGrid
        Gives the target CRS. At least one feature must touch it.
    layer : str, optional
        Needed only if a GeoPackage or zip file has several layers. In KML, a folder.
    keep_all : bool, optional
        Also return the features off the grid, and those without a geometry as empty points.

    Returns
    -------
    list of VectorFeature
        The features that have a geometry and touch the grid's extent.
    """
    content = _read_any_format(path, layer)
    geometries = np.array(content.geometries, object)
    crs, vertical_crs = split_crs(content.crs)
    if crs is not None and crs.is_engineering:
        crs = None
    if not len(coordinates := shapely.get_coordinates(geometries)):
        raise InputError(f"{path.name} has no features with a geometry.")
    if not (np.abs(coordinates) < 1e12).all():
        raise InputError(f"{path.name} has coordinates that are not finite, or beyond 1e12.")
    if grid.crs is None and crs is not None and crs.is_geographic:
        _reject_degrees(coordinates, grid, path.name)

    def transform_coordinates(coordinates: Floats) -> Floats:
        x, y = transform_points(coordinates[:, 0], coordinates[:, 1], crs, grid.crs)
        return np.column_stack([grid.wrap_longitude(x), y, coordinates[:, 2:]])

    try:
        transformed = shapely.transform(geometries, transform_coordinates, include_z=None)
        transformed[~np.isfinite(shapely.bounds(transformed)).all(axis=1)] = None
        valid = shapely.make_valid(transformed, method="structure", keep_collapsed=False)
        indices = np.flatnonzero(shapely.intersects(valid, shapely.box(*grid.bounds)))
    except shapely.errors.ShapelyError as error:
        raise InputError(f"{path.name} has an invalid geometry: {error}") from None
    if keep_all:
        valid[shapely.is_missing(valid)] = shapely.Point()
        indices = np.arange(len(valid))
    if not len(indices):
        raise InputError(
            f"{path.name}: none of its {len(geometries)} features lies on the terrain, which has"
            f" {grid.describe_extent()}. The file has {_describe_extent(coordinates, crs)}.",
            hint="Check the CRS of both files.",
        )
    return [
        VectorFeature(
            f"{path.name}, feature {index + 1}",
            valid[index],
            _clean_attributes(content.attributes[index]),
            crs,
            vertical_crs,
        )
        for index in indices
    ]


def _reject_degrees(coordinates: Array, grid: RasterGrid, source: str) -> None:
    """Refuse true degrees on local terrain. GIS programs also label local metres as WGS 84."""
    if 0 < np.ptp(coordinates, axis=0).max() < min(grid.cell_width, grid.cell_height) / 2:
        raise InputError(
            f"{source} is in longitude and latitude, but the terrain has no CRS.",
            hint="Set crs in [terrain].",
        )


def _describe_extent(coordinates: Array, crs: CRS | None) -> str:
    """Describe the range and the CRS of coordinates for a message."""
    (west, south), (east, north) = coordinates.min(axis=0), coordinates.max(axis=0)
    system = f"in {crs.name!r}" if crs else "and states no CRS"
    return f"x from {west:.9g} to {east:.9g} and y from {south:.9g} to {north:.9g}, {system}"


def _clean_attributes(attributes: dict[str, object]) -> dict[str, object]:
    """Make text printable, and drop the values that are null, blank or NaN."""
    cleaned = {
        str(key): _UNPRINTABLE.sub(" ", value).strip() if isinstance(value, str) else value
        for key, value in attributes.items()
    }
    return {k: value for k, value in cleaned.items() if value not in (None, "") and value == value}


def _read_any_format(path: Path, layer: str | None) -> VectorLayer:
    """Identify the format by the file's first bytes, and read the layer."""
    signature = read_signature(path)
    if signature.startswith(b"SQLite format 3\0") and signature[68:70] == b"GP":
        return read_geopackage(path, layer)
    if signature.startswith(_SHAPEFILE_SIGNATURE) or path.suffix.lower() == ".dbf":
        files = {suffix: find_sidecar(path, suffix) for suffix in SHAPEFILE_SUFFIXES}
        parts = {key: read_bytes(file, MAX_VECTOR_BYTES) for key, file in files.items() if file}
        return read_shapefile(parts, path.stem)
    data = read_bytes(path, MAX_VECTOR_BYTES)
    if signature.startswith(b"PK\x03\x04"):
        return _read_archive(data, path.name, layer)
    start = strip_encoding(data[:4096]).lstrip()
    if start.startswith(b"{"):
        return parse_geojson(data, path.name)
    if start.startswith(b"<") and re.search(rb"<(\w+:)?kml\b", start):
        return parse_kml(data, path.name, layer)
    raise InputError(
        f"{path.name} is not a GeoJSON, GeoPackage, KML or shapefile.",
        hint="Export it as GeoPackage.",
    )


def _read_archive(data: bytes, source: str, layer: str | None) -> VectorLayer:
    """Read a shapefile in a zip file, or the document of a KMZ file."""
    try:
        archive = open_zip(data, source, MAX_VECTOR_BYTES)
        paths = {name: PurePosixPath(name.replace("\\", "/")) for name in archive.namelist()}
        # macOS adds a hidden file of metadata for each member.
        paths = {name: path for name, path in paths.items() if not path.name.startswith("._")}
        shapefiles = [path for path in paths.values() if path.suffix.lower() == ".shp"]
        documents = [name for name, path in paths.items() if path.suffix.lower() == ".kml"]
        if documents and not shapefiles:
            return parse_kml(read_member(archive, documents[0]), source, layer)
        if not shapefiles:
            raise InputError(f"{source} holds no shapefile or KML.", hint="Extract the file first.")
        has_distinct_stems = len({path.stem for path in shapefiles}) == len(shapefiles)
        stems = {
            path.stem if has_distinct_stems else str(path.with_suffix("")): path.with_suffix("")
            for path in shapefiles
        }
        stem = stems[select_layer(list(stems), layer, source)]
        parts = {
            path.suffix.lower(): read_member(archive, name)
            for name, path in paths.items()
            if path.suffix.lower() in SHAPEFILE_SUFFIXES and path.with_suffix("") == stem
        }
    except InputError:
        raise
    except ZIP_ERRORS as error:
        raise InputError(f"{source} is a damaged or encrypted zip file: {error}") from None
    return read_shapefile(parts, stem.name)
