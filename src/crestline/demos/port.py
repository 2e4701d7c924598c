"""A warning model for a simulated harbour: fitted on two years, and replayed on a third."""

from pathlib import Path

import numpy as np

from crestline.core.parallel import Progress
from crestline.demos.example import DemoResult
from crestline.demos.simulation.harbour import simulate_harbour
from crestline.demos.simulation.harbour_terrain import CELL_SIZE, generate_harbour_terrain
from crestline.demos.simulation.terrain import format_ascii_grid
from crestline.port import fit_port, replay_port
from crestline.port.report.summary import format_port_summary

_SETTINGS = """\
# The harbour and its records are simulated.
name = "Simulated harbour"
latitude = 54.5
flood_level = 5.8
synthetic = true

[gauge]
files = ["simulated_harbour.csv"]
datum = "chart datum"

[[upstream]]
name = "Simulated headland"
files = ["simulated_headland.csv"]
datum = "chart datum"
"""
_FLOOD_MAP_SETTINGS = """
[flood_map]
file = "simulated_terrain.asc"
unit = "m"
datum = "chart datum"
sea = [330, 200]
synthetic = true

[flood_map.assets]
"Fish quay" = [240, 322]
"Ferry terminal" = [470, 280]
"Meadow car park" = [750, 270]
"Harbour office" = [330, 400]
Substation = [600, 470]
"""


def build_files() -> dict[str, str]:
    """Build the input files of the demo.

    Returns
    -------
    dict[str, str]
        The text of each file, by name.
    """
    records = simulate_harbour(days=1096)
    records.harbour[80_000:80_600] = np.nan  # an outage, a spike, and an outage upstream
    records.harbour[90_000] += 3
    records.headland[100_000:101_500] = np.nan
    tables = {
        f"simulated_{gauge}.csv": records.format_gauge_csv(gauge)
        for gauge in ("harbour", "headland")
    }
    return {
        "port.toml": _SETTINGS,
        "twin.toml": _SETTINGS + _FLOOD_MAP_SETTINGS,
        "simulated_terrain.asc": format_ascii_grid(generate_harbour_terrain(), CELL_SIZE),
        **tables,
    }


def run_example(directory: Path, overwrite: bool, progress: Progress) -> DemoResult:
    """Fit the warning model, and replay it on the held-out year.

    Parameters
    ----------
    directory : Path
        Directory that holds the input files and receives the results.
    overwrite : bool
        Also replace files that no demo wrote.
    progress : Progress
        Callback for progress updates.

    Returns
    -------
    DemoResult
        The console summary, and a command to try next.
    """
    port = directory / "twin.toml"
    fitted = fit_port(
        port, until="2021-12-31", out=directory / "fit", overwrite=overwrite, progress=progress
    )
    replay = replay_port(fitted.model, port, out=directory, overwrite=overwrite, progress=progress)
    result = replay.result
    return DemoResult(
        format_port_summary(result.hindcast, replay.evaluation, result.notes, directory),
        f"crestline port fit {port} --recipe sparse --full --out {directory / 'paper'}",
    )
