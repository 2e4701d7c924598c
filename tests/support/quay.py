"""A small coast whose flood depths can be computed by hand."""

import json

import numpy as np

from tests.support.geodata import write_raster

SEA, QUAY, POLDER, HILL = [15, 100], [75, 165], [105, 45], [200, 100]
NO_DATA, OUTSIDE = [285, 185], [900, 900]
QUAY_LEVEL, WALL_LEVEL, POLDER_LEVEL = 5.3, 7.0, 4.0


def build_quay_bed():
    """Return 10 m cells on chart datum: sea in the west, a quay, and a polder behind a wall."""
    bed = np.full((20, 30), 9.0)
    bed[:, :5] = 0
    bed[:8, 5:10] = QUAY_LEVEL
    bed[12:, 5] = WALL_LEVEL
    bed[12:, 6:14] = POLDER_LEVEL
    bed[:4, 26:] = np.nan
    return bed


def add_flood_map(settings_path, bed=None, assets=None, profile=None, **keys):
    """Write dem.tif, and replace the port's [flood_map]. A key that is None is omitted."""
    bed = build_quay_bed() if bed is None else bed
    write_raster(settings_path.parent / "dem.tif", bed, **({"origin": (0, 0)} | (profile or {})))
    keys = {"file": "dem.tif", "unit": "m", "datum": "CD", "sea": SEA} | keys
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None]
    lines += ["[flood_map.assets]"]
    lines += [f"{json.dumps(name)} = {point}" for name, point in (assets or {}).items()]
    port_text = settings_path.read_text("utf-8").partition("\n[flood_map]")[0]
    settings_path.write_text("\n".join([port_text, "[flood_map]", *lines, ""]), "utf-8")
