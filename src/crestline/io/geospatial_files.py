"""Common to the raster and vector readers: a file's signature and its sidecars."""

import codecs
import re
from pathlib import Path
from uuid import uuid4

from pyproj import CRS

from crestline.core.errors import InputError
from crestline.geospatial.crs import parse_crs
from crestline.io.files import MEGABYTE, decode_text, read_bytes

SHAPEFILE_SUFFIXES = (".shp", ".shx", ".dbf", ".prj", ".cpg")
WORLD_FILE_SUFFIXES = (".tfw", ".tifw", ".tiffw", ".wld")
_UNKNOWN_PROJECTION = re.compile(r"\{B286C06B-|Projection\s+UNKNOWN", re.IGNORECASE)
"""What ArcGIS and ArcInfo write for data without a CRS."""


def read_signature(path: Path) -> bytes:
    """Read the start of a regular file.

    Parameters
    ----------
    path : pathlib.Path
        A local file.

    Returns
    -------
    bytes
        At most 256 bytes.
    """
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot read {path}: it is not a regular file.")
        with path.open("rb") as file:
            return file.read(256)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def strip_encoding(start: bytes) -> bytes:
    """Reduce the start of a UTF-8 or UTF-16 text file to ASCII, to identify its format.

    Parameters
    ----------
    start : bytes
        The first bytes of the file.

    Returns
    -------
    bytes
        Without the byte order mark and the null bytes.
    """
    return start.replace(b"\0", b"").lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16)


def find_sidecar(path: Path, suffix: str) -> Path | None:
    """Find the file with the same stem and another suffix.

    Parameters
    ----------
    path : pathlib.Path
        A local file.
    suffix : str
        Tried in lower and upper case.

    Returns
    -------
    pathlib.Path or None
        None if there is none.
    """
    extension = suffix.rpartition(".")[2]
    spellings = suffix, suffix.lower(), suffix.upper(), suffix.replace(extension, extension.upper())
    candidates = (path.with_suffix(spelling) for spelling in spellings)
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def list_sidecars(path: Path) -> list[Path]:
    """List the files beside a raster or shapefile that are part of its data.

    Parameters
    ----------
    path : pathlib.Path
        A local file.

    Returns
    -------
    list of pathlib.Path
        Those that exist.
    """
    suffixes = [".prj", f"{path.suffix}.aux.xml", f"{path.suffix}.msk", *WORLD_FILE_SUFFIXES]
    if path.suffix.lower() in SHAPEFILE_SUFFIXES:
        suffixes = list(SHAPEFILE_SUFFIXES)
    return [file for suffix in suffixes if (file := find_sidecar(path, suffix))]


def read_projection_file(path: Path) -> CRS | None:
    """Read the CRS in the .prj file beside a file.

    Parameters
    ----------
    path : pathlib.Path
        A local file.

    Returns
    -------
    CRS or None
        None if there is no .prj file.
    """
    sidecar = find_sidecar(path, ".prj")
    return (
        None if sidecar is None else parse_projection(read_bytes(sidecar, MEGABYTE), sidecar.name)
    )


def parse_projection(data: bytes, name: str) -> CRS | None:
    """Parse a .prj file: WKT, a PROJ string, or the keywords of an ArcInfo grid.

    Parameters
    ----------
    data : bytes
        Content of the file.
    name : str
        The file's name, for messages.

    Returns
    -------
    CRS or None
        None if the file is empty or states an unknown CRS.
    """
    text = decode_text(data, name).strip() if data else ""
    if not text or _UNKNOWN_PROJECTION.match(text):
        return None
    if text.lower().startswith("projection"):
        text = _convert_arcinfo_projection(text, name)
    try:
        return parse_crs(text, name)
    except InputError as error:
        raise InputError(
            str(error).partition("\n")[0],
            hint="Replace the file, or delete it if the data has the terrain's coordinates.",
        ) from None


def _convert_arcinfo_projection(text: str, name: str) -> str:
    """Convert ArcInfo keywords to WKT, which GDAL does only for the .prj file beside a grid."""
    from rasterio.io import MemoryFile

    is_in_feet = [re.search(rf"(?im)^{key}\s+feet", text) for key in ("units", "zunits")]
    if is_in_feet[1] and not is_in_feet[0]:  # GDAL drops Zunits
        raise InputError(
            f"{name} states elevations in feet, but coordinates in another unit.",
            hint='Delete its line Zunits, and add unit = "ft" beside the raster\'s name.',
        )
    grid, directory = b"ncols 1\nnrows 1\nxllcorner 0\nyllcorner 0\ncellsize 1\n0\n", uuid4().hex
    with (
        MemoryFile(text.encode(), dirname=directory, filename="grid.prj"),
        MemoryFile(grid, dirname=directory, filename="grid.asc") as file,
        file.open(driver="AAIGrid") as dataset,
    ):
        return str(dataset.crs.to_wkt()) if dataset.crs else text
