"""Read NumPy .npz files, whose headers may declare far more than they hold."""

import math
import tokenize
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from crestline.core.arrays import Array
from crestline.io.zip_archives import ZIP_ERRORS

ARRAY_ARCHIVE_ERRORS = (
    *ZIP_ERRORS, OSError, LookupError, TypeError, SyntaxError, tokenize.TokenError,
)  # fmt: skip
"""The exceptions that `read_arrays` raises for a missing or corrupt file or array."""
_MAX_DEFLATE_RATIO = 1032


def read_arrays(path: Path, names: Iterable[str] | None = None) -> dict[str, Array]:
    """Read arrays, each after checking that the file can hold its declared shape.

    Parameters
    ----------
    path : pathlib.Path
        A file that `numpy.savez` or `numpy.savez_compressed` wrote.
    names : iterable of str, optional
        The arrays to read; all by default.

    Returns
    -------
    dict
        By name. Pickled objects are never loaded.
    """
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist() if names is None else [f"{name}.npy" for name in names]:
            entry = archive.getinfo(member)
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError(f"{member} has the compression method {entry.compress_type}")
            with archive.open(entry) as file:
                np.lib.format.read_magic(file)
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
                size = file.tell() + math.prod(shape) * dtype.itemsize
                # With an exact size, the last byte is read, and so the checksum is verified.
                if size != entry.file_size or size > _MAX_DEFLATE_RATIO * path.stat().st_size:
                    raise ValueError(f"{member} does not hold its declared shape {shape}")
                file.seek(0)
                array = np.lib.format.read_array(file, allow_pickle=False)
            arrays[member.removesuffix(".npy")] = array
    return arrays
