"""Check a GeoPackage or shapefile, and read it from memory with GDAL."""

import io
import sqlite3
import warnings
import zipfile
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import shapely

from crestline.core.errors import InputError
from crestline.geospatial.crs import parse_crs, reject_file_references
from crestline.io.files import read_bytes
from crestline.io.geospatial_files import parse_projection
from crestline.io.vectors.layers import MAX_VECTOR_BYTES, VectorLayer, select_layer

_UNSPECIFIC_LANGUAGE_DRIVERS = (b"\0", b"\x57")
"""The values of a .dbf file's byte 29 that name no code page."""


def read_geopackage(path: Path, layer: str | None) -> VectorLayer:
    """Read one table of features.

    Parameters
    ----------
    path : pathlib.Path
        A local file.
    layer : str or None
        Needed only if the file has several layers.

    Returns
    -------
    VectorLayer
    """
    journal = path.with_name(f"{path.name}-wal")
    if journal.is_file() and journal.stat().st_size:
        raise InputError(
            f"{path.name} has edits that are still in {journal.name}.",
            hint="Close it in the GIS program.",
        )
    try:
        content = _remove_stored_queries(read_bytes(path, MAX_VECTOR_BYTES), path.name, layer)
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f"{path.name} is damaged: {error}.") from None
    return _read_layer(content, path.name, layer)


def _remove_stored_queries(data: bytes, source: str, layer: str | None) -> bytes:
    """Keep only the plain tables: a view or virtual table can open a file, or never finish."""
    with closing(sqlite3.connect(":memory:", autocommit=True)) as database:
        # SQLite cannot open a database in memory whose header selects write-ahead logging.
        database.deserialize(b"".join([data[:18], b"\1\1", memoryview(data)[20:]]))
        views = database.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall()
        if (layer,) in views:
            raise InputError(
                f"{source}: the layer {layer!r} is an SQL view, which is not run.",
                hint="Export the layer to a new GeoPackage.",
            )
        database.executescript(
            "PRAGMA writable_schema = ON;"
            "DELETE FROM sqlite_master WHERE sql NOT LIKE 'CREATE TABLE %';"
            "PRAGMA writable_schema = RESET;"
        )
        if column := database.execute(
            "SELECT c.name FROM pragma_table_list AS t, pragma_table_xinfo(t.name) AS c"
            " WHERE c.hidden = 2"
        ).fetchone():
            raise InputError(
                f"{source}: the column {column[0]!r} is an SQL expression, which is not run.",
                hint="Export the layer to a new GeoPackage.",
            )
        systems = database.execute("SELECT * FROM gpkg_spatial_ref_sys")
        names = [description[0].lower() for description in systems.description]
        for row in systems:
            for name, value in zip(names, row, strict=True):
                if name.startswith("definition"):
                    reject_file_references(str(value), source)
        return database.serialize()


def read_shapefile(parts: Mapping[str, bytes], stem: str) -> VectorLayer:
    """Read a shapefile from the contents of its files.

    Parameters
    ----------
    parts : mapping
        By lower-case suffix.
    stem : str
        The files' name without the suffix, for messages.

    Returns
    -------
    VectorLayer
    """
    for suffix in (".shp", ".shx", ".dbf"):
        if suffix not in parts:
            raise InputError(f"The shapefile {stem} needs its {stem}{suffix}.")
    for suffix in (".shp", ".shx"):  # GDAL would skip the features past the end
        if 2 * int.from_bytes(parts[suffix][24:28]) > len(parts[suffix]):
            raise InputError(f"{stem}{suffix} is truncated.", hint="Copy or export it again.")
    members = {suffix: data for suffix, data in parts.items() if suffix != ".prj"}
    table = parts[".dbf"]
    if ".cpg" not in parts and table[29:30] in _UNSPECIFIC_LANGUAGE_DRIVERS:
        records = table[int.from_bytes(table[8:10], "little") :]
        is_utf8 = records.decode(errors="ignore").encode() == records
        members[".cpg"] = b"UTF-8" if is_utf8 else b"1252"
    record_count, shape_count = int.from_bytes(table[4:8], "little"), len(parts[".shx"][100:]) // 8
    if record_count != shape_count:
        raise InputError(
            f"{stem}.dbf has {record_count:,} rows for {shape_count:,} shapes.",
            hint="Export the shapefile again; do not edit its .dbf file in a spreadsheet.",
        )
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for suffix, data in members.items():
            archive.writestr(f"layer{suffix}", data)
    crs = parse_projection(parts.get(".prj", b""), f"{stem}.prj")
    return replace(_read_layer(content.getvalue(), f"{stem}.shp", None), crs=crs)


def _read_layer(content: bytes, source: str, layer: str | None) -> VectorLayer:
    """Read one layer of a GeoPackage or of a zipped shapefile."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with warnings.catch_warnings(record=True) as problems:
            warnings.simplefilter("always")
            names = [name for name, geometry in pyogrio.list_layers(content) if geometry]
            layer = select_layer(names, layer, source)
            header, _, outlines, columns = pyogrio.raw.read(
                content, layer=layer, datetime_as_string=True
            )
        geometries = shapely.from_wkb(outlines, on_invalid="fix").tolist()
    except InputError:
        raise
    except UnicodeError as error:
        raise InputError(
            f"{source} has text that is not in its stated encoding: {error}.",
            hint="Export it again as UTF-8, or correct a shapefile's .cpg file.",
        ) from None
    except (
        DataSourceError, DataLayerError, ValueError, NotImplementedError,
        shapely.errors.ShapelyError,
    ) as error:  # fmt: skip
        raise InputError(f"{source} is damaged: {error}") from None
    for problem in problems:
        if "parsed incompletely" in str(problem.message):
            raise InputError(f"{source} is damaged: {problem.message}")
    fields = {name: column.tolist() for name, column in zip(header["fields"], columns, strict=True)}
    attributes = [
        {name: values[index] for name, values in fields.items()} for index in range(len(geometries))
    ]
    crs = parse_crs(header["crs"], source) if header["crs"] else None
    is_undefined = crs is not None and crs.name.startswith("Undefined ")  # srs_id 0 and -1
    return VectorLayer(geometries, attributes, None if is_undefined else crs)
