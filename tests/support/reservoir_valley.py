"""Storms from two small reference models that share no code with the flood surrogate."""

import numpy as np

from crestline.flood_surrogate.site import FloodSite, SurrogateGauge, TrainingStorm
from crestline.geospatial.grid import RasterGrid

CELL_SIZE = 200.0
HOUR_COUNT = 40
SHAPE = 5, 12
POND_COLUMN, POND_DEPTH = 5, 0.4
GAUGE_COLUMNS = {"upper": 2, "pond": POND_COLUMN, "middle": 8, "lower": 10}


def build_valley_site():
    """Build a valley that falls eastward, with a pond in its channel and a gauge on its rim."""
    rows, columns = np.indices(SHAPE)
    bed = 20 - 0.1 * columns + 20.0 * np.abs(rows - 2)
    bed[2, POND_COLUMN] = bed[2, POND_COLUMN + 1] - POND_DEPTH
    gauges = [SurrogateGauge(name, 100 + 200 * x, 500) for name, x in GAUGE_COLUMNS.items()]
    grid = RasterGrid(0, 1000, CELL_SIZE, CELL_SIZE, *SHAPE)
    return FloodSite.from_grid(grid, bed, [*gauges, SurrogateGauge("rim", 900, 900)])


def simulate_valley_storms(count, seed, scale=1.0):
    """Integrate the kinematic wave explicitly, under three random bursts of rain per storm."""
    generator = np.random.default_rng(seed)
    hours = np.arange(HOUR_COUNT * 6 + 1) / 6
    centres, widths = generator.uniform([4, 1], [36, 4], (count, 3, 2)).transpose(2, 0, 1)
    bursts = np.exp(-(((hours - centres[..., None]) / widths[..., None]) ** 2))
    rain = np.einsum("sb,sbt->st", generator.uniform(2, 10, (count, 3)), bursts) * scale / 3.6e6
    rain[:, 0] = 0
    log_roughness = generator.normal(0, 0.1, count)
    conveyance = np.full(SHAPE, 4.0) * np.exp(-log_roughness)[:, None, None]
    conveyance[:, 2] /= 16
    capacity = np.zeros(SHAPE)
    capacity[2, POND_COLUMN] = POND_DEPTH
    depth, maps = np.zeros((count, *SHAPE)), []
    for sample, rate in enumerate(rain.T):
        for _ in range(5):
            outflow = conveyance * np.maximum(depth - capacity, 0) ** (5 / 3) * 120 / CELL_SIZE
            depth = depth + 120 * rate[:, None, None] - outflow
            depth[:, 1:3] += outflow[:, :2]
            depth[:, 2:4] += outflow[:, 3:]
            depth[:, 2, 1:] += outflow[:, 2, :-1]
        if sample % 6 == 0:
            maps.append(np.where(depth < 0.02, 0, depth))
    stacked = np.stack(maps, axis=1).astype(np.float32)
    return [
        TrainingStorm(f"storm {index}", rain[index], stacked[index].copy, (log_roughness[index],))
        for index in range(count)
    ]


def build_beach_site():
    """Build a beach that rises eastward from -1 to 3 m, with a gauge in the sea."""
    bed = np.tile(np.linspace(-1, 3, 41), (3, 1))
    grid, gauges = RasterGrid(0, 30, 10, 10, *bed.shape), [SurrogateGauge("sea", 5, 15)]
    return FloodSite.from_grid(grid, bed, gauges, kind="coastal", sea_mask=bed < 0)


def simulate_beach_storms(count, seed, scale=1.0):
    """Flood the beach with a level surface that lags the boundary by 20 minutes."""
    generator, bed = np.random.default_rng(seed), build_beach_site().bed
    hours, storms = np.arange(24 * 6 + 1) / 6, []
    for index, height in enumerate(generator.permutation(np.linspace(0.8, 2, count))):
        centre, width = generator.uniform([10, 2], [16, 4])
        times = np.array([hours, hours - 1 / 3])
        level, lagged = scale * height * np.exp(-(((times - centre) / width) ** 2))
        maps = np.maximum(lagged[::6, None, None] - bed, 0).astype(np.float32)
        storms.append(TrainingStorm(f"tide {index}", level, maps.copy))
    return storms
