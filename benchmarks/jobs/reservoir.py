"""A slide into a reservoir on terrain: screened, simulated, and as an ensemble."""

import numpy as np

from benchmarks.rows import BenchmarkTask, register_benchmark
from crestline.geospatial.grid import RasterGrid
from crestline.io.rasters import write_geotiff

SCENARIO = """
terrain.file = "bed.tif"
reservoir.level = 0
dam = { x = 2400, y = 750, crest_elevation = 4, crest_length = 300 }

[slide]
x = 1000
y = 1280
volume = { low = 5e5, high = 1e6 }
density = 1800
thickness = 20
width = 200
friction_angle_deg = 20
"""
CASE = """
duration = {duration}
terrain = {{ file = "bed.tif", manning = 0.03 }}
initial.level = 0
dam = [{{ name = "Dam", line = [[2400, 400], [2400, 1100]], crest_level = 4 }}]

[slide]
kind = "granular"
outline = [[900, 1180], [1100, 1180], [1100, 1400], [900, 1400]]
volume = {volume}
density = 1800
friction_angle_deg = 20
"""


def write_valley(cell_count, directory):
    """Write a valley of 3 by 1.5 km, 50 m deep below level 0, with a dam at x = 2,400 m."""
    row_count = round((cell_count / 2) ** 0.5)
    grid = RasterGrid(0, 1500, 1500 / row_count, 1500 / row_count, row_count, 2 * row_count)
    sides = 0.65 * np.abs(grid.y[:, None] - 750) - 200
    floor = np.maximum(150 - 0.5 * grid.x, 4 - 0.4 * (np.abs(grid.x - 2400) - 25).clip(0))
    bed = np.maximum(sides, floor.clip(-50))
    write_geotiff(directory / "bed.tif", bed, grid, description="bed", unit="m")


@register_benchmark("screen on terrain", 250_000, 2_500_000, unit="cells")
def prepare_screening(cell_count, directory):
    write_valley(cell_count, directory)
    (directory / "site.toml").write_text(SCENARIO)
    yield BenchmarkTask(
        "screen site.toml --out {out}",
        "from crestline.screen import run_screen\nrun_screen('site.toml')",
    )


@register_benchmark("inundation run with a slide", 20_000, 200_000, unit="cells")
def prepare_slide(cell_count, directory):
    """The same number of time steps at every size."""
    write_valley(cell_count, directory)
    case = CASE.format(duration=120 * (20_000 / cell_count) ** 0.5, volume=8e5)
    (directory / "case.toml").write_text(case)
    yield BenchmarkTask(
        "inundation run case.toml --out {out}",
        "from crestline.inundation import run_inundation\nrun_inundation('case.toml')",
    )


@register_benchmark("inundation ensemble", 10, 100, unit="members", slow=[1000])
def prepare_ensemble(member_count, directory):
    write_valley(7200, directory)
    case = CASE.format(duration=120, volume="{ low = 5e5, high = 1e6 }")
    (directory / "case.toml").write_text(case)
    yield BenchmarkTask(
        f"inundation ensemble case.toml --members {member_count} --out {{out}}",
        "from crestline.inundation import run_ensemble\n"
        f"run_ensemble('case.toml', members={member_count}, out='{{out}}')",
    )
