"""A vector file's contents, and the choice among its layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pyproj import CRS

from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.io.files import MEGABYTE

MAX_VECTOR_BYTES = 500 * MEGABYTE


@dataclass(frozen=True)
class VectorLayer:
    """Features as a file stores them.

    Attributes
    ----------
    geometries : list of shapely geometries
        None for a feature without one.
    attributes : list of dict
        One for each geometry.
    crs : pyproj.CRS or None
        None if the file states none.
    """

    geometries: list[Any]
    attributes: list[dict[str, Any]]
    crs: CRS | None


def select_layer(names: Sequence[str], layer: str | None, source: str) -> str:
    """Select the requested layer, or the only one.

    Parameters
    ----------
    names : sequence of str
        The file's layers.
    layer : str or None
        The setting `layer`.
    source : str
        The file's name, for messages.

    Returns
    -------
    str
        One of `names`.
    """
    if not names:
        raise InputError(f"{source} has no layer of features.", hint="Export the layer again.")
    if layer is None and len(names) == 1:
        return names[0]
    if layer is None or layer not in names:
        raise InputError(
            f"{source}: the layers are {format_list(names)}.",
            hint='Choose one with layer = "NAME" beside the file\'s name.',
        )
    return layer
