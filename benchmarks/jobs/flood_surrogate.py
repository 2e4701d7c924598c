"""`crestline inundation train` and `predict`. The peer of a forecast is the simulator."""

import numpy as np
import pandas as pd

from benchmarks.rows import BenchmarkTask, Peer, register_benchmark
from crestline.flood_surrogate.fitting import fit_surrogate
from crestline.flood_surrogate.site import FloodSite, SurrogateGauge, TrainingStorm
from crestline.geospatial.grid import RasterGrid
from crestline.io.rasters import write_geotiff

GAUGES = [SurrogateGauge(f"G{index}", 1000 * index, 3200) for index in range(1, 7)]
RAIN = pd.DataFrame({"time [h]": range(36), "rain [mm/h]": 4 * np.sin(np.arange(36) / 5) ** 4})


def write_catchment(cell_count, directory):
    """Write a valley of 6.4 by 6.4 km with six gauges, and return its grid and bed."""
    length = round(cell_count**0.5)
    grid = RasterGrid(0, 6400, 6400 / length, 6400 / length, length, length)
    bed = np.abs(grid.y - 3200)[:, None] / 100 + np.cos(grid.x / 150) / 10 - grid.x / 400
    write_geotiff(directory / "bed.tif", bed, grid, description="bed", unit="m")
    RAIN.to_csv(directory / "rain.csv", index=False)
    gauges = "".join(f'[[gauge]]\nname = "{g.name}"\nx = {g.x}\ny = {g.y}\n' for g in GAUGES)
    (directory / "case.toml").write_text(
        'duration = "24 h"\nterrain = { file = "bed.tif", manning = 0.06 }\n'
        f'rain.file = "rain.csv"\n{gauges}'
    )
    return grid, bed


@register_benchmark("inundation train", 400, 4000, unit="cells", slow=[25_600])
def prepare_training(cell_count, directory):
    write_catchment(cell_count, directory)
    yield BenchmarkTask(
        "inundation train case.toml --out {out}",
        "from crestline.inundation import train_surrogate\n"
        "train_surrogate('case.toml', out='python')",
    )


@register_benchmark("inundation predict", 25_600, 256_000, unit="cells")
def prepare_forecast(cell_count, directory):
    """Fit a model to a synthetic flood, whose level follows a linear reservoir of the rain."""
    grid, bed = write_catchment(cell_count, directory)
    site, rng = FloodSite.from_grid(grid, bed, GAUGES), np.random.default_rng(0)
    heights = (site.bed - site.bed.min(axis=0)).astype(np.float32)

    def create_storm(rates):
        stages = np.convolve(np.append(0, rates), 0.05 * 0.8 ** np.arange(37))[:37, None, None]
        forcing = np.append(0, np.repeat(rates, 6)) / 3.6e6
        return TrainingStorm("", forcing, lambda: np.maximum(np.float32(stages) - heights, 0))

    rates = RAIN["rain [mm/h]"].to_numpy()
    storms = [create_storm(rates * rng.lognormal(0, 0.4, len(rates))) for _ in range(16)]
    fit_surrogate(site, storms).save(directory / "model.crest")
    depths = create_storm(rates).read_depth().reshape(37, -1)[:13, site.gauge_cells]
    table = pd.DataFrame(depths, columns=[f"{gauge.name}_depth_m" for gauge in GAUGES])
    table.to_csv(directory / "gauges.csv", index_label="time [h]")
    simulation = ["-m", "crestline", "inundation", "run", "case.toml", "--out", "simulation"]
    yield BenchmarkTask(
        "inundation predict model.crest gauges.csv --rain rain.csv --out {out}",
        "from crestline.inundation import predict_inundation\n"
        "predict_inundation('model.crest', 'gauges.csv', rain='rain.csv')",
        Peer("`inundation run` of the day", simulation, slow=True),
    )
