"""The screened run-up around Portage Lake, against a simulation of the case that `screen` writes.

The slide is hypothetical, so this compares two models, and neither is a measurement.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from crestline.inundation import run_inundation
from crestline.screen import run_screen
from validation.checks import CheckTable
from validation.inundation.terrain_cases import parse_arguments

DISTANCE_RANGES = {
    "all": (0, np.inf),
    "under 700 m": (0, 700),
    "700 m to 2 km": (700, 2000),
    "over 2 km": (2000, np.inf),
}
KNOWN_MEDIANS = {"all": 2.15, "700 m to 2 km": 2.05, "over 2 km": 2.75}
SLIDE = {"x": 2480, "y": 1500, "volume": 2e6, "density": 1800, "thickness": 25, "width": 250}

if __name__ == "__main__":
    arguments, checks = parse_arguments(__doc__, cell_size=20), CheckTable()
    terrain = {"file": str(arguments.data / "bed.tif"), "cell_size": arguments.cell_size}
    scenario = {
        "terrain": terrain | {"manning": 0.03},
        "slide": SLIDE | {"friction_angle_deg": 20},
        "reservoir": {"level": 0},
        "dam": {"x": 560, "y": 4380, "crest_elevation": 4, "crest_length": 300},
    }
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(action="ignore"):
        output_directory = arguments.out or Path(directory)
        shore = run_screen(scenario, samples=100, out=output_directory).shore.columns
        case = output_directory / "inundation-case/case.toml"
        simulated = run_inundation(case, threads=arguments.threads).runup
    nearest = KDTree(simulated[["x", "y"]]).query(np.c_[shore["x"], shore["y"]])[1]
    ratios = shore["runup_m"] / simulated.runup_m.to_numpy()[nearest]
    for name, (low, high) in DISTANCE_RANGES.items():
        is_selected = (shore["distance_m"] >= low) & (shore["distance_m"] < high)
        selected = ratios[is_selected & ~np.isnan(ratios)]
        quantiles = np.quantile(selected, [0.05, 0.5, 0.95])
        print(f"{name}: {len(selected)} points, 5, 50 and 95 % quantiles {quantiles.round(2)}")
        label, known = f"median screened / simulated, {name}", KNOWN_MEDIANS.get(name, ())
        checks.check_range(label, quantiles[1], 0.5, 2, known=known)
    checks.print_and_exit()
