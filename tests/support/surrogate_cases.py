"""Small cases for `inundation train`: large cells make a 48 h storm a thousand time steps."""

import numpy as np

from crestline.flood_surrogate.fitting import fit_surrogate
from crestline.flood_surrogate.site import FloodSite, TrainingStorm
from crestline.geospatial.grid import RasterGrid
from tests.support.geodata import write_raster

CELL_SIZE = 1000.0
STORM_RATES = [0, 2, 6, 12, 8, 3, 1, 0]
"""A single design storm, hourly [mm/h]."""
GAUGES = {"upper": (2500, 2500), "middle": (4500, 2500), "lower": (6500, 2500)}
GAUGE_TABLES = "".join(
    f'[[gauge]]\nname = "{name}"\nx = {x}\ny = {y}\n' for name, (x, y) in GAUGES.items()
)


def write_catchment_case(directory):
    """Write a valley of 8 by 5 km that falls eastward, with three gauges and one storm."""
    x, y = np.meshgrid(np.arange(8), np.arange(5))
    write_raster(directory / "valley.tif", 50 - 0.5 * x + 2 * np.abs(y - 2), CELL_SIZE, (0, 0))
    rows = "".join(f"{hour},{rate}\n" for hour, rate in enumerate(STORM_RATES))
    (directory / "storm.csv").write_text("time [h],rain [mm/h]\n" + rows)
    (path := directory / "catchment.toml").write_text(
        'duration = "36 h"\nterrain = { file = "valley.tif", manning = 0.05 }\n'
        'boundaries = { west = "wall", north = "wall", south = "wall" }\n'
        f'rain.file = "storm.csv"\n{GAUGE_TABLES}'
    )
    return path


def write_coast_case(directory):
    """Write a beach of 8 by 5 km that rises eastward, with one storm tide and no gauge."""
    x, y = np.meshgrid(np.arange(8), np.arange(5))
    write_raster(directory / "beach.tif", -1.6 + 0.5 * x + 0.05 * y, CELL_SIZE, (0, 0))
    hours = np.arange(0, 24.5, 0.5)
    levels = 0.3 * np.sin(hours / 2) + np.exp(-(((hours - 14) / 4) ** 2))
    rows = "".join(f"{hour},{level:.3f}\n" for hour, level in zip(hours, levels, strict=True))
    (directory / "tide.csv").write_text("time [h],level [m]\n" + rows)
    (path := directory / "coast.toml").write_text(
        'duration = "24 h"\ninitial.level = 0\n'
        'terrain = { file = "beach.tif", manning = 0.03, datum = "ODN" }\n[boundaries]\n'
        'west = { kind = "tide", file = "tide.csv" }\neast = "wall"\nnorth = "wall"\nsouth = "wall"'
    )
    return path


def write_bathtub_surrogate(path):
    """Write a coastal model without gauges, fitted to a level pool that follows the sea."""
    bed = np.tile(np.linspace(-1, 2, 8, dtype=np.float32), (3, 1))
    site = FloodSite.from_grid(
        RasterGrid(0, 30, 10, 10, *bed.shape), bed, [], kind="coastal", sea_mask=bed < 0
    )
    tides = np.linspace(1, 2, 6)[:, None] * np.sin(np.linspace(0, np.pi, 73))
    depths = np.maximum(1.05 * tides[:, ::6, None, None] - bed, 0).astype(np.float32)
    storms = [TrainingStorm("", tide, maps.copy) for tide, maps in zip(tides, depths, strict=True)]
    path.write_bytes(fit_surrogate(site, storms).to_bytes())
