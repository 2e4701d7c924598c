"""Read a GeoTIFF with its world file, .prj, .aux.xml and mask.

GDAL opens sidecars with any driver, and so would follow a VRT in one. It is therefore given one
file at a time and one driver, and the sidecars are read here.
"""

import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import rasterio
from affine import Affine
from pyproj import CRS
from rasterio.enums import ColorInterp
from rasterio.errors import CRSError, NotGeoreferencedWarning, RasterioError

from crestline.core.errors import InputError
from crestline.geospatial.crs import parse_crs, reject_file_references, split_crs
from crestline.geospatial.grid import Raster
from crestline.geospatial.orientation import orient_north_up
from crestline.geospatial.sources import RasterSource, add_vertical_crs
from crestline.io.expansion_limits import check_block_size
from crestline.io.files import MEGABYTE, decode_text, read_bytes
from crestline.io.geospatial_files import WORLD_FILE_SUFFIXES, find_sidecar, read_projection_file

TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GDAL_OPTIONS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_PAM_ENABLED": "NO",
    "GDAL_CACHEMAX": 64 * MEGABYTE,
}
_GEO_ASCII_PARAMS_TAG = 34737
_MAX_TAG_COUNT = 65_535
_EXTREME_INTEGERS = {
    "int16": (-32768, -32767, 32767),
    "uint16": (65535,),
    "int32": (-(2**31), 2**31 - 1),
}
"""By data type: what programs write for no-data, often without declaring it."""


@dataclass(frozen=True)
class _GeotiffHeader:
    """The metadata that either the file or its sidecars may state."""

    transform: Affine
    crs: CRS | None
    nodata: float | None
    scale: float
    offset: float
    unit: str | None


def open_geotiff(path: Path) -> RasterSource:
    """Read the header of a GeoTIFF that has one band, and optionally an alpha band.

    Parameters
    ----------
    path : pathlib.Path
        A local file.

    Returns
    -------
    RasterSource
    """
    _check_citations(path)
    with _open_dataset(path) as dataset:
        _check_bands(dataset, path)
        crs = parse_crs(dataset.crs.to_wkt(), path.name) if dataset.crs else None
        shape, has_alpha = dataset.shape, dataset.count == 2
        header = _GeotiffHeader(
            dataset.transform,
            crs,
            dataset.nodata,
            dataset.scales[0],
            dataset.offsets[0],
            dataset.units[0],
        )
    header = _apply_sidecars(header, path)
    if header.transform.is_identity or header.transform.determinant == 0:
        raise InputError(
            f"{path.name} has no georeferencing, so its cell size is unknown.",
            hint="Export it as GeoTIFF, or put its world file (.tfw) beside it.",
        )
    mask_path = find_sidecar(path, f"{path.suffix}.msk")
    if mask_path:
        _check_citations(mask_path)
        with _open_dataset(mask_path) as mask:
            _check_bands(mask, mask_path)
            if mask.shape != shape:
                raise InputError(f"{mask_path.name} has {mask.shape} cells; expected {shape}.")

    def read_window(rows: slice, columns: slice) -> Raster:
        stored = _read_band(path, 1, rows, columns)
        is_masked = np.ma.getmaskarray(stored)
        if has_alpha:
            is_masked |= _read_band(path, 2, rows, columns).data == 0
        if mask_path:
            is_masked |= _read_band(mask_path, 1, rows, columns).data == 0
        values = _unpack_values(stored.data, header)
        values[is_masked] = np.nan
        return values

    crs, vertical_crs = split_crs(header.crs)
    source = orient_north_up(path.name, header.transform, shape, crs, read_window)
    return add_vertical_crs(replace(source, unit=header.unit or None), vertical_crs)


def _unpack_values(stored: Any, header: _GeotiffHeader) -> Raster:
    """Apply the no-data value, scale and offset. An undeclared no-data value stays unscaled."""
    with np.errstate(over="ignore", invalid="ignore"):
        values: Raster = stored.astype(np.float32, copy=False)
        if header.nodata is not None:
            values[values == np.float32(header.nodata)] = np.nan
        if (header.scale, header.offset) == (1, 0):
            return values
        codes = _EXTREME_INTEGERS.get(stored.dtype.name, ()) if header.nodata is None else ()
        return np.where(np.isin(stored, codes), values, values * header.scale + header.offset)


@contextmanager
def _open_dataset(path: Path) -> Iterator[Any]:
    """Open a file with the GeoTIFF driver only, and turn GDAL's errors into InputError."""
    try:
        with warnings.catch_warnings(), rasterio.Env(**_GDAL_OPTIONS):
            warnings.simplefilter("ignore", NotGeoreferencedWarning)
            with rasterio.open(path.resolve(), driver="GTiff") as dataset:
                yield dataset
    except (RasterioError, CRSError, UnicodeError) as error:
        raise InputError(f"{path.name} is damaged: {error.__cause__ or error}") from None


def _check_citations(path: Path) -> None:
    """Check the text of the GeoTIFF keys, which GDAL may parse as a CRS on opening the file."""
    try:
        with path.open("rb") as file:
            start = file.read(16)
            if not start.startswith(TIFF_SIGNATURES):
                raise InputError(f"{path.name} is not a TIFF file.")
            order = "<" if start.startswith(b"II") else ">"
            count_type, offset_type = ("Q", "Q") if b"+" in start[:4] else ("H", "I")
            count, offset = struct.Struct(order + count_type), struct.Struct(order + offset_type)
            entry = struct.Struct(f"{order}HH{offset_type}{offset_type}")
            file.seek(offset.unpack_from(start, offset.size)[0])
            tag_count = min(count.unpack(file.read(count.size))[0], _MAX_TAG_COUNT)
            for tag, _, length, position in entry.iter_unpack(file.read(tag_count * entry.size)):
                if tag == _GEO_ASCII_PARAMS_TAG and length > offset.size:
                    file.seek(position)
                    text = file.read(min(length, MEGABYTE)).decode("latin-1")
                    # Other citations are free text, which often names the source file.
                    reject_file_references(text.partition("ESRI PE String")[2], path.name)
                    break
    except InputError:
        raise
    except OSError, ValueError, OverflowError, struct.error:
        raise InputError(f"{path.name} is damaged: its TIFF directory is incomplete.") from None


def _check_bands(dataset: Any, path: Path) -> None:
    """Refuse an image, and a reference to another file."""
    hint = "Export the raw values as one band, not a rendered image."
    if dataset.count > 1 and dataset.colorinterp[1:] != (ColorInterp.alpha,):
        raise InputError(
            f"{path.name} has {dataset.count} bands, so it may be an image; expected 1.", hint=hint
        )
    if dataset.colorinterp[0] == ColorInterp.palette or "complex" in dataset.dtypes[0]:
        raise InputError(f"{path.name} holds colour indices or complex numbers.", hint=hint)
    if dataset.tags(ns="OVERVIEWS"):
        raise InputError(
            f"{path.name} has an overview in another file, which is not followed.",
            hint="Export it as one GeoTIFF.",
        )


def _read_band(path: Path, band: int, rows: slice, columns: slice) -> Any:
    """Read a window of one band as a masked array."""
    with _open_dataset(path) as dataset:
        block_size = math.prod(dataset.block_shapes[0]) * np.dtype(dataset.dtypes[0]).itemsize
        check_block_size(block_size, path.stat().st_size, path.name)
        window = (rows.start, rows.stop), (columns.start, columns.stop)
        return dataset.read(band, window=window, masked=True)


def _apply_sidecars(header: _GeotiffHeader, path: Path) -> _GeotiffHeader:
    """Complete the header. As in GDAL, an .aux.xml overrides the file; a world file does not."""
    if auxiliary_path := find_sidecar(path, f"{path.suffix}.aux.xml"):
        header = _apply_auxiliary_file(header, auxiliary_path)
    if header.transform.is_identity:
        candidates = (find_sidecar(path, suffix) for suffix in WORLD_FILE_SUFFIXES)
        if world_path := next(filter(None, candidates), None):
            header = replace(header, transform=_read_world_file(world_path))
    return replace(header, crs=header.crs or read_projection_file(path))


def _read_world_file(path: Path) -> Affine:
    """Read the six numbers of a world file, which locate the centre of the first cell."""
    words = decode_text(read_bytes(path, MEGABYTE), path.name).replace(",", ".").split()
    try:
        a, d, b, e, x, y = map(float, words[:6])
    except ValueError:
        raise InputError(f"{path.name} is not a world file: expected six numbers.") from None
    return Affine(a, b, x, d, e, y) @ Affine.translation(-0.5, -0.5)


def _apply_auxiliary_file(header: _GeotiffHeader, path: Path) -> _GeotiffHeader:
    """Replace the values that GDAL's .aux.xml file states."""
    data = read_bytes(path, 64 * MEGABYTE)
    try:
        root = ElementTree.fromstring(data)
        band = "PAMRasterBand[@band='1']"
        if text := root.findtext("GeoTransform"):
            header = replace(header, transform=Affine.from_gdal(*map(float, text.split(","))))
        nodata = root.findtext(f"{band}/NoDataValue")
        header = replace(
            header,
            nodata=float(nodata) if nodata else header.nodata,
            scale=float(root.findtext(f"{band}/Scale") or header.scale),
            offset=float(root.findtext(f"{band}/Offset") or header.offset),
            unit=root.findtext(f"{band}/UnitType") or header.unit,
        )
    except (ElementTree.ParseError, ValueError, TypeError, LookupError) as error:
        raise InputError(f"{path.name} is damaged: {error}.", hint="Delete it.") from None
    if root.find(".//SourceGCPs") is not None:
        raise InputError(
            f"{path.name} holds control points, which are not applied.",
            hint="Export the rectified raster as GeoTIFF.",
        )
    text = root.findtext("SRS") or root.findtext("Metadata/GeodataXform/SpatialReference/WKT")
    return replace(header, crs=parse_crs(text, path.name)) if text else header
