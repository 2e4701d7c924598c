"""The simulated harbour's terrain: a basin with quays, a slipway, and a meadow behind a bank."""

import numpy as np

from crestline.core.arrays import Bools, Floats
from crestline.demos.simulation.terrain import generate_hills

CELL_SIZE = 4.0
"""In m."""


def generate_harbour_terrain() -> Floats:
    """Generate 960 by 640 m of coast, with the sea in the south.

    Returns
    -------
    Floats
        North-up elevation above chart datum [m].
    """
    x, y = np.meshgrid(np.arange(2, 960, CELL_SIZE), np.arange(638, 0, -CELL_SIZE))

    def select_rectangle(west: float, south: float, east: float, north: float) -> Bools:
        return np.asarray((x > west) & (x < east) & (y > south) & (y < north))

    inland = y - (190 + 25 * np.sin(x / 130) + 8 * np.sin(x / 41))
    hills = generate_hills(x, y)
    bed = np.interp(inland, [-200, -30, 0, 25, 200, 450], [-5, 3, 5.6, 5.9, 6.7, 14])
    bed += hills * np.interp(inland, [20, 200, 450], [0.004, 0.015, 0.25])
    meadow = np.hypot((x - 760) / 170, (inland - 115) / 80)
    bed -= 0.9 * np.clip(1 - meadow**2, 0, None)
    basin_distance = np.hypot(np.maximum(abs(x - 330) - 110, 0), np.maximum(abs(y - 220) - 90, 0))
    quay = 5.82 + 0.0045 * basin_distance + 0.0003 * np.maximum(x - 220, 0)
    bed = np.where((basin_distance < 110) & (inland > 0), np.minimum(bed, quay), bed)
    bed[basin_distance == 0] = -1.0
    bed = np.where(select_rectangle(290, 310, 314, 350), 3.5 + 0.065 * (y - 310), bed)
    for pier in ((204, 90, 220, 230), (204, 90, 350, 104), (440, 110, 456, 200)):
        bed = np.where(select_rectangle(*pier), 7.2, bed)
    return np.asarray(bed)
