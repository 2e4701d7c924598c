"""Random reservoirs with a granular slide on one bank and a dam at one end."""

import math

import numpy as np
import xarray as xr

DEPTH = 50.0


def build_lake_case(seed, cells_per_depth, volume_factor=1.0):
    """Return the case of reservoir `seed`. Its dam is a wall, or an embankment if `seed` is odd."""
    rng, cell_size = np.random.default_rng(seed), DEPTH / cells_per_depth
    half_width, distance = DEPTH * rng.uniform([1, 7], [4, 14])
    bank_slope, face_slope = np.tan(np.radians(rng.uniform([28, 20], [42, 35])))
    size, drop = DEPTH * rng.uniform([2, 0.3], [4, 1.5])
    volume = size**3 * rng.uniform(0.03, 0.08)
    # The freeboard is about that which the wave just overtops.
    freeboard = rng.uniform(0.15, 0.6) * volume ** (1 / 3) * DEPTH / (half_width + 2 * DEPTH)
    shore = half_width + DEPTH / bank_slope
    toe = shore + drop / bank_slope
    x = np.arange(-8 * DEPTH, distance + 2 * DEPTH, cell_size) + cell_size / 2
    y = np.arange(-shore - 1.5 * DEPTH, toe + size + DEPTH / 2, cell_size) + cell_size / 2
    bed = np.maximum(np.abs(y[:, None]) - half_width, -x - 5 * DEPTH).clip(0) * bank_slope - DEPTH
    if seed % 2:
        bed = np.maximum(bed, freeboard - face_slope * (np.abs(x - distance) - 10).clip(0))
    corners = [(-1, 0), (1, 0), (1, 1), (-1, 1)]
    return {
        "duration": 100 * math.sqrt(DEPTH / 9.81),
        "terrain": {"file": xr.DataArray(bed[::-1], {"y": y[::-1], "x": x}), "manning": 0.035},
        "initial": {"level": 0, "connected_to": [0, 0]},
        "slide": {
            "kind": "granular",
            "outline": [[i * size / 2, toe + j * size] for i, j in corners],
            "volume": volume * volume_factor,
            "density": 1900,
            "friction_angle_deg": rng.uniform(15, 22),
        },
        "dam": [
            {
                "name": "Dam",
                "line": [[distance, -shore - DEPTH], [distance, shore + DEPTH]],
                "crest_level": freeboard,
            }
        ],
    }
