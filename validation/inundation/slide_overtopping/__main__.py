"""The overtopping interval of the slide-lake demo against reruns, and its volume on three grids."""

import argparse
import contextlib
import tempfile
import tomllib
from pathlib import Path

import numpy as np

from crestline.demos.slide_lake import CASE_FILE, build_files
from crestline.inundation import run_inundation
from validation.checks import CheckTable

CELL_SIZES = (25, 12.5, 6.25)
SLIDE_VOLUMES = 1e6 * 2.0 ** np.arange(-2, 4)
CREST_LEVELS = (614, 618)
"""The demo's, and one that its simulated wave does not reach."""
LAKE_BOUNDS = [100, 50, 2100, 1450]
RISE_PER_VOLUME = 0.85e-6
"""The rise of the lake [m] per m³ of slide."""


def simulate_slide(case, cell_size, volume):
    """Return the summary of a run whose crest has the demo's freeboard above the raised lake."""
    (dam,), slide = case["dam"], case["slide"]
    crest_level = dam["crest_level"] + RISE_PER_VOLUME * (volume - slide["volume"])
    variant = {
        "duration": case["duration"],
        "terrain": case["terrain"] | {"cell_size": cell_size, "bounds": LAKE_BOUNDS},
        "initial": case["initial"],
        "slide": slide | {"volume": volume},
        "dam": [dam | {"crest_level": crest_level}],
    }
    return run_inundation(variant, threads=1).summary


def check_interval_limits(case, checks, crest_level):
    """Compare each limit with the volume of a rerun whose run-up is at that limit."""
    case = case | {"dam": [case["dam"][0] | {"crest_level": crest_level}]}
    summaries = [simulate_slide(case, CELL_SIZES[0], volume) for volume in SLIDE_VOLUMES]
    runups = [s["runup"]["median_runup_m"] - s["slide"]["lake_rise_m"] for s in summaries]
    dams = [summary["dams"]["Dam"] for summary in summaries]
    volumes = [dam["overtopping_volume_m3"] for dam in dams]
    for slide_volume, summary, runup, dam in zip(
        SLIDE_VOLUMES, summaries, runups, dams, strict=True
    ):
        factors = np.divide(
            summary["runup"]["max_runup_interval_m"], summary["runup"]["max_runup_m"]
        )
        limits = zip(
            ("lower", "upper"), factors, dam["overtopping_volume_interval_m3"], strict=True
        )
        for name, factor, limit in limits:
            # The square root of the volume is nearly linear in the run-up.
            expected = np.interp(factor * runup, runups, np.sqrt(volumes), np.nan, np.nan) ** 2
            if expected > 0.01 * slide_volume and not np.isclose(factor, 1):
                quantity = (
                    f"crest at {crest_level} m, slide of {slide_volume:,.0f} m³,"
                    f" {dam['overtopping_volume_m3']:,.0f} m³ simulated: {name} limit [m³]"
                )
                checks.check_relative(quantity, limit, expected, 50)


def check_grid_dependence(case, checks):
    """Require that the interval on each coarser grid contains the volume on the finest."""
    summaries = [simulate_slide(case, size, case["slide"]["volume"]) for size in CELL_SIZES]
    finest_volume = summaries[-1]["dams"]["Dam"]["overtopping_volume_m3"]
    for cell_size, summary in zip(CELL_SIZES, summaries, strict=True):
        dam, runup = summary["dams"]["Dam"], summary["runup"]
        print(
            f"{cell_size} m cells: {dam['overtopping_volume_m3']:,.0f} m³, estimate"
            f" {dam['overtopping_volume_estimate_m3']:,.0f} m³, interval"
            f" {np.round(dam['overtopping_volume_interval_m3'], -3)}, peak"
            f" {dam['peak_discharge_m3_s']:,.0f} m³/s, median run-up"
            f" {runup['median_runup_m']:.1f} m, maximum {runup['max_runup_m']:.1f} m"
        )
        if cell_size != CELL_SIZES[-1]:
            quantity = f"finest volume, in the interval of {cell_size} m cells [m³]"
            checks.check_range(quantity, finest_volume, *dam["overtopping_volume_interval_m3"])


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    checks, files = CheckTable(), build_files()
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        for name, text in files.items():
            Path(name).write_text(text, encoding="utf-8")
        case = tomllib.loads(files[CASE_FILE])
        for crest_level in CREST_LEVELS:
            check_interval_limits(case, checks, crest_level)
        check_grid_dependence(case, checks)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
