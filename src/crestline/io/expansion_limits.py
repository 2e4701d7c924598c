"""Limits on what a compressed or sparse raster may declare, relative to the size of its file."""

from crestline.core.errors import InputError
from crestline.io.files import MEGABYTE

MAX_VALUES_PER_BYTE = 5000
"""Deflate packs at most 1,032 bytes into one, so only unwritten blocks exceed this."""
MAX_BLOCK_BYTES = 2048 * MEGABYTE
_MAX_BLOCK_RATIO, _RATIO_EXEMPT_BLOCK_BYTES = 1000, 64 * MEGABYTE


def compute_value_limit(file_size: int, minimum: int) -> int:
    """Compute the number of values that may be read from a file.

    Parameters
    ----------
    file_size : int
        In bytes.
    minimum : int
        The limit for a small file.

    Returns
    -------
    int
    """
    return max(minimum, MAX_VALUES_PER_BYTE * file_size)


def check_block_size(block_size: int, file_size: int, name: str) -> None:
    """Raise InputError if a tile, strip or chunk, which is decoded whole, is too large.

    Parameters
    ----------
    block_size, file_size : int
        Of a decoded block, and of the file [bytes].
    name : str
        The file's name, for the error message.
    """
    limit = min(max(_RATIO_EXEMPT_BLOCK_BYTES, _MAX_BLOCK_RATIO * file_size), MAX_BLOCK_BYTES)
    if block_size > limit:
        raise InputError(
            f"{name} is stored in blocks of {block_size // MEGABYTE:,} MB; the limit for a file of"
            f" its size is {limit // MEGABYTE:,} MB.",
            hint="Export it with smaller tiles or chunks.",
        )
