"""Read GeoJSON, GeoPackage, shapefiles and KML.

The format is identified here, by content. GeoJSON and KML are parsed as plain JSON and XML, and
GDAL receives the other formats as checked bytes, so no file can direct it to another file or to a
network address.
"""

from crestline.io.vectors.reader import VECTOR_SUFFIXES, read_features

__all__ = ["VECTOR_SUFFIXES", "read_features"]
