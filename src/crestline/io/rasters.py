"""Read rasters in the formats that GIS programs save, and write GeoTIFF.

The format is identified here, by content, and GDAL is given one driver and a local path. So
no file can direct it to another file or to a network address, as a VRT would.
"""

import re
import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
from rasterio.errors import NotGeoreferencedWarning

from crestline.core.errors import InputError
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.sources import RasterSource
from crestline.io.expansion_limits import compute_value_limit
from crestline.io.geospatial_files import read_signature, strip_encoding
from crestline.io.geotiff import TIFF_SIGNATURES, open_geotiff
from crestline.io.netcdf_checks import NETCDF_SIGNATURES

NODATA = -9999.0
"""The no-data value of the rasters that are written."""
_ASCII_GRID_HEADER = re.compile(rb"\s*(ncols|nrows|[xy]llc(orner|enter)|cellsize)\s", re.IGNORECASE)
_MIN_CELL_LIMIT = 100_000_000
"""The cells that are read even from a tiny file: about a second of decoding."""
_ARCHIVE_SIGNATURES = (b"PK\x03\x04", b"\x1f\x8b", b"7z\xbc\xaf")


def is_netcdf(path: Path) -> bool:
    """Check whether a file starts as a NetCDF file does.

    Parameters
    ----------
    path : pathlib.Path
        A local file.

    Returns
    -------
    bool
    """
    return read_signature(path).startswith(NETCDF_SIGNATURES)


def open_raster(path: Path, variable: str | None = None) -> RasterSource:
    """Read the header of a GeoTIFF, ESRI ASCII grid, NetCDF or XYZ file.

    Parameters
    ----------
    path : pathlib.Path
        A local file.
    variable : str, optional
        The NetCDF variable; needed only if the file has several on a grid.

    Returns
    -------
    RasterSource
        North-up, with the file's scale, offset and no-data value applied.
    """
    source = _open_by_signature(path, variable)
    limit = compute_value_limit(path.stat().st_size, _MIN_CELL_LIMIT)
    return replace(source, max_cell_count=min(limit, source.max_cell_count))


def _open_by_signature(path: Path, variable: str | None) -> RasterSource:
    """Identify the format by the file's first bytes, and read its header."""
    signature = read_signature(path)
    if signature.startswith(TIFF_SIGNATURES):
        return open_geotiff(path)
    if signature.startswith(NETCDF_SIGNATURES):
        from crestline.io.netcdf_rasters import open_netcdf_raster

        return open_netcdf_raster(path, variable)
    if signature.startswith(_ARCHIVE_SIGNATURES):
        raise InputError(f"{path.name} is a compressed archive.", hint="Extract the raster first.")
    from crestline.io import text_rasters

    if _ASCII_GRID_HEADER.match(strip_encoding(signature)):
        return text_rasters.open_ascii_grid(path)
    if path.suffix.lower() in text_rasters.XYZ_SUFFIXES and not signature.lstrip().startswith(b"<"):
        return text_rasters.open_xyz(path)
    raise InputError(
        f"{path.name} is not a GeoTIFF, ESRI ASCII grid, NetCDF or XYZ file.",
        hint="Export it as GeoTIFF. In place of a VRT, list its tiles.",
    )


def write_geotiff(
    path: Path,
    values: Raster,
    grid: RasterGrid,
    *,
    description: str,
    unit: str,
    tags: Mapping[str, str] | None = None,
) -> None:
    """Write a tiled, compressed, single-band GeoTIFF.

    Parameters
    ----------
    path : pathlib.Path
        The file to create.
    values : ndarray
        On `grid`. NaN is written as `NODATA`.
    grid : RasterGrid
        Gives the cells and the CRS.
    description, unit : str
        The band's name and unit.
    tags : mapping, optional
        The dataset's metadata.
    """
    profile = {
        "driver": "GTiff", "count": 1, "dtype": "float32", "nodata": NODATA,
        "height": grid.row_count, "width": grid.column_count,
        "crs": grid.crs, "transform": grid.transform,
        "tiled": True, "compress": "deflate", "zlevel": 1, "bigtiff": "if_safer",
    }  # fmt: skip
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        with rasterio.open(path.resolve(), "w", **profile) as dataset:
            dataset.descriptions, dataset.units = (description,), (unit,)
            dataset.update_tags(**(tags or {}))
            for start in range(0, grid.row_count, 256):
                block = values[start : start + 256]
                window = (start, start + len(block)), (0, grid.column_count)
                dataset.write(np.where(np.isnan(block), NODATA, block), 1, window=window)
