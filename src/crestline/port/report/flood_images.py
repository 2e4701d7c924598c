"""A flood map's layers as palette images, for the live page and the report."""

import io

import numpy as np
from PIL import Image, ImageColor

from crestline.core.arrays import Array
from crestline.geospatial.grid import Raster
from crestline.port.compute.flooding.depths import MIN_FLOOD_DEPTH
from crestline.port.compute.flooding.terrain import NO_DATA, SEA, FloodTerrain
from crestline.port.report.flood_legend import (
    DEPTH_BREAKS,
    DEPTH_COLOURS,
    HATCH_COLOUR,
    NO_DATA_COLOUR,
    SEA_COLOUR,
)

_GREY_COUNT = 16


def render_terrain(terrain: FloodTerrain) -> Image.Image:
    """Render the shaded land, the sea, and hatching where there are no data.

    Parameters
    ----------
    terrain : FloodTerrain
        The port's terrain.

    Returns
    -------
    Image.Image
        Opaque palette image.
    """
    indices = np.rint(np.nan_to_num(terrain.shading) * (_GREY_COUNT - 1))
    is_hatched = np.indices(indices.shape).sum(axis=0) % 8 < 2
    indices[terrain.surface == SEA] = _GREY_COUNT
    indices = np.where(terrain.surface == NO_DATA, _GREY_COUNT + 1 + is_hatched, indices)
    greys = [f"#{f'{grey:02x}' * 3}" for grey in np.linspace(150, 255, _GREY_COUNT).astype(int)]
    return _create_image(indices, [*greys, SEA_COLOUR, NO_DATA_COLOUR, HATCH_COLOUR])


def render_depth(depth: Raster) -> Image.Image:
    """Render depth classes.

    Parameters
    ----------
    depth : Raster
        Depth at each pixel [m]; NaN where there is no land.

    Returns
    -------
    Image.Image
        Palette image, transparent where nothing is flooded.
    """
    indices = np.digitize(np.nan_to_num(depth), [MIN_FLOOD_DEPTH, *DEPTH_BREAKS])
    image = _create_image(indices, ["#ffffff", *DEPTH_COLOURS.values()])
    image.info["transparency"] = 0
    return image


def encode_png(image: Image.Image) -> bytes:
    """Encode an image.

    Parameters
    ----------
    image : Image.Image
        A layer of the map.

    Returns
    -------
    bytes
        PNG file.
    """
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()


def _create_image(indices: Array, colours: list[str]) -> Image.Image:
    """Create a palette image from indices into `colours`."""
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette([channel for colour in colours for channel in ImageColor.getrgb(colour)])
    return image
