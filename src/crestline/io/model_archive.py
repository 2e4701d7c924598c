"""Model files: a zip of one JSON document and plain arrays. Loading one never executes code."""

import io
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from crestline.core.arrays import Array
from crestline.core.errors import InputError
from crestline.core.stored_keys import get_stored_values
from crestline.io.files import MEGABYTE, read_bytes
from crestline.io.zip_archives import ZIP_ERRORS, open_zip, read_member

MAX_BYTES = 256 * MEGABYTE
"""Maximum size of a model file, both packed and unpacked [bytes]."""
MAX_JSON_BYTES = 32 * MEGABYTE
"""Maximum size of its JSON document [bytes]; parsed JSON can take 30 times as much memory."""
_DOCUMENT_NAME = "model.json"
_MODEL_KINDS = ("Crestline study model", "Crestline port model", "Crestline flood surrogate")
_DTYPES = {"float64": "<f8", "float32": "<f4", "int64": "<i8"}


def pack_archive(content: object, *, kind: str, version: int) -> bytes:
    """Serialise nested dataclasses and arrays as a model archive.

    Parameters
    ----------
    content : object
        Object to store; its dataclass fields must declare their stored keys.
    kind : str
        Format name, which `read_archive` checks.
    version : int
        Format version.

    Returns
    -------
    bytes
        The zip file; identical content gives identical bytes.
    """
    members: dict[str, bytes] = {}

    def encode_value(value: Any) -> object:
        if isinstance(value, np.ndarray):
            name = f"arrays/{len(members)}"
            members[name] = value.astype(_DTYPES[value.dtype.name]).tobytes()
            return {"$array": name, "dtype": value.dtype.name, "shape": value.shape}
        return get_stored_values(value)

    document = {"format": kind, "version": version, "content": content}
    text = json.dumps(document, default=encode_value, indent=1, allow_nan=False)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {_DOCUMENT_NAME: text.encode(), **members}.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, so that the bytes are reproducible
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def read_archive[Content](
    path: Path, content_type: type[Content], *, kind: str, version: int
) -> Content:
    """Read and validate a model archive.

    Parameters
    ----------
    path : Path
        Model file.
    content_type : type[Content]
        Type to validate the content as; its `__pydantic_config__` must allow arrays.
    kind : str
        Expected format name.
    version : int
        Newest format version that the caller supports.

    Returns
    -------
    Content
        The validated content.

    Raises
    ------
    InputError
        If the file is corrupt, too large, of another kind or of a newer version.
    """
    data = read_bytes(path, MAX_BYTES)
    return unpack_archive(data, path.name, content_type, kind=kind, version=version)


def unpack_archive[Content](
    data: bytes, source_name: str, content_type: type[Content], *, kind: str, version: int
) -> Content:
    """Validate a model archive in memory.

    Parameters
    ----------
    data : bytes
        Result of `pack_archive`.
    source_name : str
        Its origin, for messages.
    content_type, kind, version
        As for `read_archive`.

    Returns
    -------
    Content
        The validated content.
    """
    from pydantic import TypeAdapter

    try:
        archive = open_zip(data, source_name, MAX_BYTES)
        if _DOCUMENT_NAME not in archive.namelist():
            raise InputError(f"{source_name} is not a Crestline model file.")
        if archive.getinfo(_DOCUMENT_NAME).file_size > MAX_JSON_BYTES:
            raise InputError(
                f"{source_name} has more than the limit of {MAX_JSON_BYTES // MEGABYTE} MB of JSON."
            )
        text = read_member(archive, _DOCUMENT_NAME)
        _check_format(json.loads(text), source_name, kind, version)
        unread_names = set(archive.namelist())

        def decode_array(entry: dict[str, Any]) -> dict[str, Any] | Array:
            if "$array" not in entry:
                return entry
            unread_names.remove(entry["$array"])  # one read per member bounds the memory
            array = np.frombuffer(read_member(archive, entry["$array"]), _DTYPES[entry["dtype"]])
            return array.reshape(entry["shape"]).astype(entry["dtype"])

        document = json.loads(
            text,
            object_hook=decode_array,
            parse_float=_parse_finite_float,
            parse_constant=_parse_finite_float,
        )
        return TypeAdapter(content_type).validate_python(document["content"])
    except InputError:
        raise
    except (*ZIP_ERRORS, LookupError, TypeError, ArithmeticError) as error:
        problem = "is damaged" if data.startswith(b"PK") else "is not a Crestline model file"
        raise InputError(
            f"{source_name} {problem}.",
            hint="Use the model.crest that a fit wrote, or fit the model again.",
        ) from error


def _parse_finite_float(text: str) -> float:
    """Parse a JSON number; raise ValueError if it is infinite or NaN."""
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _check_format(document: object, source_name: str, kind: str, version: int) -> None:
    """Raise InputError unless `document` has the format `kind`, at `version` or older."""
    if not isinstance(document, dict) or document.get("format") != kind:
        actual = document.get("format") if isinstance(document, dict) else None
        detail = f": it is a {actual}" if actual in _MODEL_KINDS else ""
        raise InputError(f"{source_name} is not a {kind}{detail}.")
    if document["version"] > version:
        raise InputError(
            f"{source_name} has format version {document['version']}, from a newer Crestline; this"
            f" release reads up to version {version}.",
            hint="Upgrade Crestline.",
        )
