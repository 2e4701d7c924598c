"""The results of an ensemble's members on disk, named by a hash of each member's settings.

`cases/KEY.json` holds a member's settings and scalar results. `cases/KEY.npz` holds its arrays,
if the JSON record lists any. An edited or interrupted ensemble reruns only the missing members.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from crestline import __version__
from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.io.array_archives import ARRAY_ARCHIVE_ERRORS, read_arrays
from crestline.io.files import MEGABYTE, read_bytes
from crestline.io.json_output import encode_json
from crestline.io.output_directory import write_store_entry
from crestline.io.output_transaction import Transaction

FORMAT_VERSION = 1
MAX_RECORD_BYTES = MEGABYTE
"""Limit of one JSON record. Arrays have no limit."""


@dataclass(frozen=True)
class MemberResult:
    """The outcome of one member: either `values` and `arrays`, or a `failure` message."""

    values: dict[str, Any] = field(default_factory=dict)
    failure: str | None = None
    notes: list[str] = field(default_factory=list)
    cautions: list[str] | None = None
    """None if the record does not include them."""
    crestline_version: str = __version__
    arrays: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Set by a simulation, and empty once stored: use `ResultStore.read_array`."""


class _StoredRecord(TypedDict):
    """Schema of `cases/KEY.json`. The field names are the stored keys."""

    key: str
    results: dict[str, Any]
    failure: NotRequired[str | None]
    notes: NotRequired[list[str]]
    crestline: NotRequired[str]
    cautions: NotRequired[list[str] | None]
    arrays: NotRequired[list[str]]


_RECORD_ADAPTER = TypeAdapter(_StoredRecord)


def hash_settings(settings: Mapping[str, Any]) -> str:
    """Compute the store key of a member.

    Parameters
    ----------
    settings : Mapping[str, Any]
        JSON-compatible values that determine the results. Floats are rounded to 12 significant
        digits, so that "7 cm" and 0.07 give the same key.

    Returns
    -------
    str
        The first 20 hexadecimal digits of the SHA-256 hash.
    """
    rounded = json.loads(json.dumps(settings), parse_float=lambda text: f"{float(text):.12g}")
    return hashlib.sha256(json.dumps(rounded, sort_keys=True).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class ResultStore:
    """The stored members of one ensemble.

    Parameters
    ----------
    output_directory : Path
        The parent of `cases/`.
    is_complete : callable
        Returns whether a loaded result has the values that the job needs. If not, it is rerun.
    """

    output_directory: Path
    is_complete: Callable[[MemberResult], bool] = lambda _: True

    def save_result(
        self,
        key: str,
        settings: Mapping[str, Any],
        result: MemberResult,
        staging: Transaction | None = None,
    ) -> None:
        """Write one member's record and arrays.

        Parameters
        ----------
        key : str
            Store key, from `hash_settings`.
        settings : Mapping[str, Any]
            The member's settings, stored for reference.
        result : MemberResult
            Values and arrays. Non-finite values become null in JSON.
        staging : Transaction | None, optional
            Transaction for temporary files; required if processes may save concurrently.
        """
        record: dict[str, Any] = {
            "data": DataOrigin.SIMULATED,
            "format_version": FORMAT_VERSION,
            "case": dict(settings),
            "key": key,
            "results": result.values,
            "failure": result.failure,
            "notes": result.notes,
            "crestline": result.crestline_version,
            "cautions": result.cautions,
        }
        files = {}
        if result.arrays:
            record["arrays"] = list(result.arrays)
            np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, **result.arrays)
            files[f"{key}.npz"] = buffer.getvalue()
        files[f"{key}.json"] = data = encode_json(record)
        if len(data) > MAX_RECORD_BYTES:
            raise ValueError(f"The record {key} has {len(data):,} bytes: move values to arrays.")
        for name, content in files.items():  # The record is last: it marks the member as finished.
            write_store_entry(self.output_directory / "cases" / name, content, staging)

    def load_result(self, key: str) -> MemberResult | None:
        """Read one member's record, without its arrays.

        Parameters
        ----------
        key : str
            Store key.

        Returns
        -------
        MemberResult | None
            The result; None if it is missing, damaged or incomplete.

        Raises
        ------
        InputError
            If the record has a newer format version.
        """
        if not (path := self.output_directory / "cases" / f"{key}.json").exists():
            return None
        data = read_bytes(path, MAX_RECORD_BYTES)
        try:
            is_newer = json.loads(data)["format_version"] > FORMAT_VERSION
            record = None if is_newer else _RECORD_ADAPTER.validate_json(data)
        except ValueError, KeyError, TypeError, RecursionError:
            return None
        if record is None:
            raise InputError(
                f"{path} was written by a newer Crestline.",
                hint="Upgrade, or choose another output directory.",
            )
        if record.get("arrays") and not zipfile.is_zipfile(path.with_suffix(".npz")):
            return None
        result = MemberResult(
            values=record["results"],
            failure=record.get("failure"),
            notes=record.get("notes", []),
            cautions=record.get("cautions"),
            crestline_version=record.get("crestline", __version__),
        )
        return result if self.is_complete(result) else None

    def read_array(self, key: str, name: str, shape: tuple[int, ...] | None = None) -> NDArray[Any]:
        """Read one array of a member, without reading its other arrays.

        Parameters
        ----------
        key : str
            Store key.
        name : str
            Key of the array in `MemberResult.arrays`.
        shape : tuple of int, optional
            If given, the array must be numeric and have this shape.

        Returns
        -------
        NDArray[Any]
            The array, with its original shape and dtype.

        Raises
        ------
        InputError
            If the array is missing or corrupt.
        """
        path = self.output_directory / "cases" / f"{key}.npz"
        try:
            array = read_arrays(path, [name])[name]
            if shape is not None and (array.shape != shape or array.dtype.kind not in "fiu"):
                raise ValueError(array.shape)
        except ARRAY_ARCHIVE_ERRORS:
            raise InputError(
                f"Cannot read the array {name!r} from {path}.",
                hint="Delete that file and run again, to simulate the case again.",
            ) from None
        return array
