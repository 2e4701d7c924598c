"""Shaded relief, as the background of maps."""

import numpy as np

from crestline.geospatial.grid import Raster

_LIGHT_DIRECTION = np.array([-0.5, 0.5, np.sqrt(0.5)])
"""East, north and up: from the north-west, 45° above the horizon."""


def compute_hillshade(bed: Raster, cell_width: float, cell_height: float) -> Raster:
    """Shade a terrain, with its relief exaggerated by up to 20 where it is flat.

    Parameters
    ----------
    bed : ndarray
        North-up elevation [m], with NaN for no-data.
    cell_width, cell_height : float
        Cell size on the ground [m].

    Returns
    -------
    ndarray
        Brightness from 0 to 1; NaN for no-data.
    """
    if min(bed.shape) < 2:
        return np.where(np.isnan(bed), np.nan, np.float32(0.7))
    slope_south, slope_east = np.nan_to_num(np.gradient(bed, cell_height, cell_width))
    steepness = np.percentile(np.hypot(slope_south, slope_east)[~np.isnan(bed)], 95)
    exaggeration = np.clip(0.5 / max(steepness, 1e-9), 1, 20)
    normals = np.dstack([-slope_east, slope_south, np.full(bed.shape, 1 / exaggeration)])
    light = normals @ _LIGHT_DIRECTION / np.linalg.norm(normals, axis=2)
    return np.where(np.isnan(bed), np.nan, light.clip(0, 1)).astype(np.float32)
