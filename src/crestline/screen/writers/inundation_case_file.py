"""The governing scenario as a case for `inundation run` and `inundation ensemble`."""

import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from crestline.ensemble.distributions import Quantity
from crestline.io.output_transaction import Transaction
from crestline.io.rasters import write_geotiff
from crestline.screen.compute.risk.screening import Screening
from crestline.screen.compute.terrain.inundation_case import (
    MIN_SLIDE_DENSITY,
    build_inundation_tables,
)

INUNDATION_CASE_FILE, BED_FILE = "inundation-case/case.toml", "inundation-case/bed.tif"
_UNCERTAIN_KEYS = {
    "slide.volume": ("slide", "volume"),
    "slide.friction_angle_deg": ("slide", "friction_angle_deg"),
    "reservoir.level": ("initial", "level"),
}


def stage_inundation_case(
    screening: Screening, base_directory: Path, output_directory: Path, staging: Transaction
) -> None:
    """Write the case file and, for a terrain that was given as arrays, its GeoTIFF.

    Parameters
    ----------
    screening : Screening
        The screening result; nothing is written without a terrain.
    base_directory : Path
        Where the scenario file's relative paths start.
    output_directory : Path
        The screening's output directory.
    staging : Transaction
        Receives the files.
    """
    shore, document, nominal = screening.shore, screening.document, screening.nominal
    if shore is None or document.terrain is None:
        return
    terrain = document.terrain.model_dump(exclude_none=True)
    case_directory = (output_directory / INUNDATION_CASE_FILE).parent.resolve()

    def relocate_files(files: object) -> Any:
        if isinstance(files, list):
            paths = list(map(relocate_files, files))
            return None if None in paths else paths
        if isinstance(files, str):
            return os.path.relpath(base_directory.resolve() / files, case_directory)
        return None  # an array

    layers = [terrain, *(terrain[key] for key in ("bathymetry", "manning") if key in terrain)]
    layers = [layer for layer in layers if "file" in layer]
    for layer in layers:
        layer["file"] = relocate_files(layer["file"])
    if any(layer["file"] is None for layer in layers):
        ground = shore.located.slide.lake.ground
        path = staging.stage_path(BED_FILE)
        write_geotiff(path, ground.bed, ground.grid, description="bed elevation", unit="m")
        manning = {
            key: value for key, value in terrain.get("manning", {}).items() if value is not None
        }
        terrain = {"file": Path(BED_FILE).name, "manning": manning}
        if ground.grid.crs is None:
            terrain["crs"] = "local"
        if not manning:
            del terrain["manning"]
    names = [
        "Synthetic site" if document.synthetic else "",
        document.name,
        screening.governing.name,
    ]
    title = ": ".join(filter(None, names))[:200] or "Governing screening scenario"
    tables = build_inundation_tables(shore, nominal, screening.governing.scenario.dam)
    _insert_distributions(tables, screening.governing.scenario.inputs)
    comments = [
        "Written by `crestline screen`, which replaces or removes it at its next run.",
        f"Screening gave a run-up of {nominal['runup_m']:.3g} m at the gauge's shore.",
        f"A point mass with this friction enters the water at {nominal['velocity_m_s']:.3g} m/s.",
    ]
    if nominal["density_kg_m3"] < MIN_SLIDE_DENSITY:
        comments.append("A simulated slide must sink: this one is denser, and has the same mass.")
    body = tomlkit.dumps({"title": title, "terrain": terrain} | tables)
    text = "".join(f"# {comment}\n" for comment in comments) + body
    staging.stage_path(INUNDATION_CASE_FILE).write_text(text, "utf-8")


def _insert_distributions(tables: dict[str, Any], inputs: Mapping[str, Quantity]) -> None:
    """Replace each number that is an uncertain input's nominal value by that distribution."""
    for input_key, (table, key) in _UNCERTAIN_KEYS.items():
        quantity = inputs.get(input_key)
        if quantity is None or quantity.kind == "fixed":
            continue
        if math.isclose(tables[table][key], quantity.nominal, rel_tol=1e-3, abs_tol=0.01):
            tables[table][key] = tomlkit.inline_table()
            tables[table][key].update(quantity.build_table())
