"""Checks of an untrusted NetCDF file, made before the NetCDF library opens it."""

import math
import os
import struct
from collections.abc import Iterator
from typing import BinaryIO

from crestline.core.errors import InputError
from crestline.io.expansion_limits import check_block_size, compute_value_limit

NETCDF_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
NETCDF_ERRORS = (
    OSError, RuntimeError, ValueError, LookupError, TypeError, AttributeError, OverflowError,
    SystemError,
)  # fmt: skip
"""The exceptions that netCDF4, h5py and xarray raise for a corrupt file."""
_CLASSIC_TYPE_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 4, 6: 8, 7: 1, 8: 2, 9: 4, 10: 8, 11: 8}
"""In bytes, by `nc_type`."""
_MIN_VALUE_LIMIT = 10_000_000
_MAX_NAME_LENGTH = 256
_HEAP_SIGNATURE, _HEAP_OBJECT = b"GCOL\1\0\0\0", struct.Struct("<H6xQ")
_HEAP_SEARCH_BYTES = 16 * 2**20


def check_netcdf(file: BinaryIO, name: str, *, is_windowed: bool = False) -> None:
    """Refuse a file that is truncated, refers to other files, or declares far more than it holds.

    Parameters
    ----------
    file : binary file
        Open for reading, at its start.
    name : str
        The file's name, for messages.
    is_windowed : bool
        Whether the caller reads only windows of multidimensional variables, and limits their size.
    """
    signature, file_size = file.read(4), file.seek(0, os.SEEK_END)
    try:
        if signature.startswith(b"CDF"):
            if _ClassicHeaderParser(file, signature[3], file_size).find_data_end() > file_size:
                raise EOFError
        else:
            _check_hdf5(file, name, file_size, is_windowed)
    except InputError:
        raise
    except EOFError:
        raise InputError(f"{name} is truncated.", hint="Download or export it again.") from None
    except NETCDF_ERRORS as error:
        raise InputError(f"{name} is not a readable NetCDF file: {error}") from None


def _check_hdf5(file: BinaryIO, name: str, file_size: int, is_windowed: bool) -> None:
    """Check the links, storage and sizes of a NetCDF-4 file."""
    import h5py

    _check_global_heaps(file, file_size)
    with h5py.File(file, "r") as root:
        links: dict[str, object] = {}
        root.visititems_links(links.__setitem__)
        for key, link in links.items():
            item = root[key] if isinstance(link, h5py.HardLink) else None
            is_dataset = isinstance(item, h5py.Dataset)
            if item is None or (is_dataset and (item.is_virtual or item.external)):
                raise InputError(
                    f"{name}: {key!r} refers to data elsewhere, which is not followed.",
                    hint="Save the data in one self-contained NetCDF file.",
                )
            if not is_dataset:
                continue
            check_block_size(math.prod(item.chunks or ()) * item.dtype.itemsize, file_size, name)
            limit = compute_value_limit(file_size, _MIN_VALUE_LIMIT)
            if item.dtype.kind not in "fiu":  # xarray loads text on opening the file
                limit = _MIN_VALUE_LIMIT // 10 + 10 * file_size
            elif is_windowed and item.ndim > 1:
                continue
            if (value_count := math.prod(item.shape or ())) > limit:
                raise InputError(
                    f"{name}: {key!r} declares {value_count:,} values; the limit for a file of"
                    f" {file_size:,} bytes is {limit:,}.",
                    hint="The file may be incomplete: download or export it again.",
                )


def _check_global_heaps(file: BinaryIO, file_size: int) -> None:
    """Raise ValueError for a corrupt object size, on which the HDF5 library loops forever.

    Only the start and end of a large file are searched, where its metadata usually is.
    """
    for offset in {0, max(file_size - _HEAP_SEARCH_BYTES, 0)}:
        file.seek(offset)
        data, position = file.read(_HEAP_SEARCH_BYTES), 0
        while (start := data.find(_HEAP_SIGNATURE, position)) >= 0:
            position = start + 16
            heap_size = int.from_bytes(data[start + 8 : position], "little")
            while position + _HEAP_OBJECT.size <= min(start + heap_size, len(data)):
                index, size = _HEAP_OBJECT.unpack_from(data, position)
                # Object 0 is the free space, whose size includes its header.
                step = _HEAP_OBJECT.size + size + -size % 8 if index else size
                if not 0 < step <= heap_size:
                    raise ValueError(f"its global heap is corrupt at byte {offset + position}")
                position += step


class _ClassicHeaderParser:
    """The header of a CDF-1, CDF-2 or CDF-5 file, whose missing data the library reads as zeros."""

    def __init__(self, file: BinaryIO, version: int, file_size: int) -> None:
        self._file, self._file_size = file, file_size
        self._count_size, self._offset_size = (8 if version == 5 else 4), (4 if version == 1 else 8)

    def find_data_end(self) -> int:
        """Return the offset after the last value [bytes]; raise EOFError if the header is cut."""
        self._file.seek(4)
        record_count = self._read_integer(self._count_size)
        lengths = [self._read_integer(self._count_size) for _ in self._iterate_entries()]
        self._skip_attributes()
        ends, records = [0], []
        for _ in self._iterate_entries():
            shape = [
                lengths[self._read_integer(self._count_size)] for _ in range(self._read_count())
            ]
            self._skip_attributes()
            size = _CLASSIC_TYPE_SIZES[self._read_integer(4)] * math.prod(filter(None, shape))
            self._read_integer(self._count_size)  # vsize, which overflows for a large variable
            start = self._read_integer(self._offset_size)
            if shape[:1] == [0]:
                records.append((start, size))
            else:
                ends.append(start + size)
        if record_count:
            # Records are padded to four bytes, unless there is only one record variable.
            stride = sum(size + -size % 4 if len(records) > 1 else size for _, size in records)
            ends += [start + (record_count - 1) * stride + size for start, size in records]
        return max(ends)

    def _read_integer(self, size: int) -> int:
        """Read an unsigned big-endian integer of `size` bytes."""
        if len(data := self._file.read(size)) < size:
            raise EOFError
        return int.from_bytes(data)

    def _read_count(self) -> int:
        """Read a number of items, each of which takes at least a byte of the file."""
        if (count := self._read_integer(self._count_size)) > self._file_size:
            raise EOFError
        return count

    def _skip_padded(self, size: int) -> None:
        """Skip `size` bytes, and the padding to a multiple of four."""
        self._file.seek(size + -size % 4, os.SEEK_CUR)

    def _iterate_entries(self) -> Iterator[None]:
        """Stop after the name of each entry in a list of dimensions, attributes or variables."""
        self._read_integer(4)  # the list's tag
        for _ in range(self._read_count()):
            if not 0 < (length := self._read_count()) <= _MAX_NAME_LENGTH:
                raise ValueError(f"a name has {length} characters")
            self._skip_padded(length)
            yield

    def _skip_attributes(self) -> None:
        """Skip a list of attributes."""
        for _ in self._iterate_entries():
            self._skip_padded(_CLASSIC_TYPE_SIZES[self._read_integer(4)] * self._read_count())
