"""The surrogate's validation cases, and their storms, which are simulated once and stored."""

import argparse
import re
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from scipy import ndimage

from crestline.ensemble.runner import run_members
from crestline.ensemble.store import ResultStore
from crestline.flood_surrogate.site import SAMPLES_PER_HOUR
from crestline.inundation import train_surrogate
from crestline.inundation.compute.model import build_model
from crestline.inundation.compute.storm_design import DesignStorm, design_storms
from crestline.inundation.compute.storm_records import extract_records
from crestline.inundation.compute.training import create_training_storm, get_default_storm_count
from crestline.inundation.readers.case import open_case, read_inputs
from crestline.inundation.workflow.storms import (
    compute_storm_key,
    compute_terrain_digest,
    plan_storm,
)
from crestline.io.output_directory import OutputDirectory, OutputSpec
from validation.checks import parse_existing_path

TEST_SEED = 20120925
"""Training uses seed 0. The design was tuned on these storms of unfilled Brompton."""
FILLED_TEST_SEED = 20121126
"""For Brompton with its pits filled. No design choice used its storms."""
BROMPTON_GAUGES = {
    "outlet": (438146, 496666),
    "main": (438506, 498186),
    "west": (438746, 499186),
    "north": (439586, 499746),
    "east": (439946, 497226),
    "northeast": (440466, 498586),
}
BROMPTON_FLOODS = {"September 2012": "2012-09-23T18:00Z", "November 2012": "2012-11-24T18:00Z"}
FLOOD_HOURS = 66


def write_brompton_case(data, directory):
    """Write the case file of Brompton on 40 m cells, and return its path."""
    gauges = "".join(
        f'[[gauge]]\nname = "{name}"\nx = {x}\ny = {y}\n'
        for name, (x, y) in BROMPTON_GAUGES.items()
    )
    directory.mkdir(parents=True, exist_ok=True)
    (path := directory / "brompton.toml").write_text(
        f'title = "Brompton"\nduration = "48 h"\n[terrain]\nfile = "{data.resolve() / "bed.tif"}"\n'
        f'manning = 0.06\ncell_size = 40\n[rain]\nfile = "{data.resolve() / "rain.csv"}"\n{gauges}'
    )
    return path


def fill_case_pits(case_path):
    """Point a Brompton case at a copy of its 40 m bed, with each pit raised to its spill level."""
    opened = open_case(case_path)
    grid = opened.terrain.grid
    bed = read_inputs(opened, grid).bed
    is_missing = np.isnan(bed)
    is_edge = ndimage.binary_dilation(is_missing, border_value=1) & ~is_missing
    faces = ndimage.generate_binary_structure(2, 1)
    filled, previous = np.where(is_edge, bed, np.inf), None
    while not np.array_equal(filled, previous):  # morphological reconstruction by erosion
        previous = filled
        filled = np.maximum(ndimage.grey_erosion(filled, footprint=faces), bed)
        filled[is_missing] = np.inf
    transform = rasterio.Affine(grid.cell_width, 0, grid.west, 0, -grid.cell_height, grid.north)
    profile = {"count": 1, "dtype": "float32", "nodata": np.nan, "transform": transform}
    with rasterio.open(
        case_path.with_name("filled_bed.tif"),
        "w",
        "GTiff",
        *bed.shape[::-1],
        crs=grid.crs,
        **profile,
    ) as dataset:
        dataset.write(np.where(is_missing, np.nan, filled), 1)
    case_path.write_text(re.sub(r'".*bed\.tif"', '"filled_bed.tif"', case_path.read_text()))


def write_hilo_case(data, directory):
    """Write Hilo on 30 m cells, with a synthetic record of a tide and eight surges."""
    hours = np.arange(0, 16 * 24, 1 / SAMPLES_PER_HOUR)
    levels = 0.35 * np.sin(2 * np.pi * hours / 12.42)
    surges = [(1.2, 12), (2.0, 3), (1.6, 6), (2.2, 9), (1.0, 18), (1.8, 2.5), (1.4, 4), (2.0, 14)]
    for index, (height, duration) in enumerate(surges):
        phase = np.clip((hours - 24 - 48 * index) / duration, -0.5, 0.5)
        levels += height * np.cos(np.pi * phase) ** 2
    directory.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame({"time [s]": np.round(3600 * hours), "level [m]": levels.round(4)})
    table.to_csv(directory / "synthetic_tide.csv", index=False)
    (path := directory / "hilo.toml").write_text(
        f'title = "Hilo"\nduration = "48 h"\n[terrain]\nfile = "{data.resolve() / "bed.tif"}"\n'
        'crs = "EPSG:4326"\nmanning = 0.025\ncell_size = 30\n'
        "bounds = [204.908, 19.711, 204.952, 19.7455]\n[initial]\nlevel = 0\n[boundaries]\n"
        'north = { kind = "tide", file = "synthetic_tide.csv" }\neast = "wall"\nwest = "wall"\n'
        'south = "wall"\n[[gauge]]\nname = "harbour"\nx = 204.9430\ny = 19.7330\n'
    )
    return path


class StormCache:
    """A case, and its simulated storms in `directory`."""

    def __init__(self, case_path, directory):
        opened = open_case(case_path)
        self.model = build_model(read_inputs(opened, opened.terrain.grid))
        self.records = extract_records(self.model)
        self.digest = compute_terrain_digest(opened)
        self.store = ResultStore(Path(directory))

    def design_test_storms(self, count, seed=TEST_SEED):
        """Draw storms with `seed`, without the first, which is the record's largest event."""
        return design_storms(self.records, count + 1, seed)[1:]

    def simulate(self, storms, jobs=None):
        """Simulate those of `storms` that are not stored, and return each as a TrainingStorm."""
        members = {
            compute_storm_key(self.digest, storm): plan_storm(self.model, self.records, storm)
            for storm in storms
        }
        output = OutputDirectory(self.store.output_directory, OutputSpec("inundation train", ()))
        run_members(members, self.store, output, jobs=jobs)
        return [
            create_training_storm(
                self.model, self.records, storm, partial(self.store.read_array, key, "depth")
            )
            for key, storm in zip(members, storms, strict=True)
        ]

    def get_cpu_time(self, storm):
        """Return the solver's CPU time [s] for a stored storm."""
        return self.store.load_result(compute_storm_key(self.digest, storm)).values["solver_cpu_s"]


def create_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=parse_existing_path, help="the directory of this case's data")
    parser.add_argument("out", type=Path, help="keeps the simulations and the model")
    parser.add_argument("--storms", type=int, help="training storms, if not the default")
    parser.add_argument("--jobs", type=int)
    return parser


def train_and_time(case_path, arguments):
    """Train with default settings. Return the model, the storms and the time on two cores [s]."""
    cache = StormCache(case_path, arguments.out)
    count = arguments.storms or get_default_storm_count(cache.records)
    cache.simulate(design_storms(cache.records, count, seed=0), arguments.jobs)
    started_at = time.process_time()
    training = train_surrogate(case_path, out=arguments.out, storms=arguments.storms)
    fitting_time, solver_time = time.process_time() - started_at, training.summary["solver_cpu_s"]
    print(f"{count} storms: {solver_time:.0f} CPU s to simulate, {fitting_time:.0f} for the rest")
    # The simulations share two cores, and the rest runs on one.
    return training.model, cache, solver_time / 2 + fitting_time


def print_scores(evaluation, leads):
    """Print every method's scores at `leads` [h]."""
    for method, scores in evaluation.scores.items():
        columns = (100 * scores.relative_error, 100 * scores.wet_rmse, scores.csi)
        error, rmse, csi = (" ".join(f"{c[lead]:6.2f}" for lead in leads) for c in columns)
        print(f"{method:32} L2 % {error} | wet RMSE cm {rmse} | CSI {csi}")


def read_real_storms(data):
    """Return the measured rain of `BROMPTON_FLOODS` as uniform storms."""
    rain = pd.read_csv(data / "rain.csv", index_col=0, parse_dates=True).rain_mm_h / 3.6e6
    return [
        DesignStorm(
            name,
            FLOOD_HOURS,
            1.0,
            rain=np.append(0, rain[pd.Timestamp(start) :][:FLOOD_HOURS].repeat(SAMPLES_PER_HOUR)),
        )
        for name, start in BROMPTON_FLOODS.items()
    ]
