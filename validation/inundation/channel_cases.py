"""Single waves in a channel, as cases of `run_inundation` with its default physics."""

import numpy as np
import xarray as xr

from crestline.core.constants import GRAVITY
from crestline.inundation import run_inundation

ROW_COUNT = 2


def build_channel_case(x, bed, depth, amplitude, wavenumber, crest_x, duration, manning):
    """Return the case of a wave, amplitude · sech²(wavenumber · (x − crest_x)), that runs east.

    `x` holds the cell centres and `bed` the elevation above still water; all lengths are in m.
    The water starts west of the bed's highest point.
    """
    cell_size = x[1] - x[0]
    y = (np.arange(ROW_COUNT) + 0.5) * cell_size
    level = amplitude / np.cosh(np.minimum(wavenumber * abs(x - crest_x), 100)) ** 2
    velocity = np.sqrt(GRAVITY * (depth + amplitude)) * level / (depth + level)
    if np.ptp(bed) > 0:
        level[np.argmax(bed) + 1 :] = np.nan

    def create_raster(values):
        return xr.DataArray(np.tile(values, (ROW_COUNT, 1)), {"y": y, "x": x})

    return {
        "duration": duration,
        "output_interval": duration,
        "terrain": {"file": create_raster(bed), "crs": "local", "manning": manning},
        "initial": {"level_file": create_raster(level), "velocity_x_file": create_raster(velocity)},
        "boundaries": {"north": "wall", "south": "wall"},
    }


def compute_half_length(wavenumber):
    """Return the distance [m] from the crest to 5 % of its height."""
    return np.arccosh(np.sqrt(20)) / wavenumber


def build_beach_case(relative_height, depth, cot_slope, cells_per_depth, manning):
    """Return the case of a solitary wave whose 5 % point starts at the toe of a plane slope."""
    wavenumber = np.sqrt(0.75 * relative_height) / depth
    crest_x = -cot_slope * depth - compute_half_length(wavenumber)
    top = (2 if cot_slope > 10 else 5) * max(relative_height, relative_height**0.5 / 1.5) * depth
    cell_size = depth / cells_per_depth
    x = np.arange(crest_x - 2 * compute_half_length(wavenumber), top * cot_slope, cell_size)
    duration = (2.2 * -crest_x + 2 * depth * cot_slope) / np.sqrt(GRAVITY * depth)
    bed = np.maximum(x / cot_slope, -depth)
    return build_channel_case(
        x, bed, depth, relative_height * depth, wavenumber, crest_x, duration, manning
    )


def build_dike_case(amplitude, wavenumber, distance, dike, cells_per_depth):
    """Return the frictionless case of a wave in 1 m of water, `distance` [m] from a toe at x = 0.

    `dike` is the slope [°], freeboard [m] and crest width [m], with a vertical back, as in the
    flume. With None, the bed is flat and has a gauge at the toe.
    """
    slope_deg, freeboard, crest_width = dike or (90, 0, 0)
    cell_size, half_length = 1 / cells_per_depth, compute_half_length(wavenumber)
    face_length = (1 + freeboard) / np.tan(np.radians(slope_deg))
    back = face_length + max(crest_width, 1.01 * cell_size)
    first_index = -np.ceil((distance + 2 * half_length) / cell_size)
    x = (np.arange(first_index, (back + (1 if dike else 8)) / cell_size) + 0.5) * cell_size
    bed = np.interp(x, [0, face_length + 1e-9], [-1, freeboard]) if dike else np.full(len(x), -1.0)
    bed[x > back] = -1
    duration = (distance + 3 * half_length + 3 * face_length + 4) / np.sqrt(GRAVITY)
    case = build_channel_case(x, bed, 1, amplitude, wavenumber, -distance, duration, 0)
    if dike is None:
        return case | {"gauge": [{"name": "toe", "x": 0, "y": cell_size}]}
    crest_x = x[x <= back][-1] + cell_size / 4
    return case | {
        "dam": [{"name": "dike", "line": [[crest_x, 0], [crest_x, ROW_COUNT * cell_size]]}]
    }


def get_unit_volume(result):
    """Return the overtopping volume of a run of `build_dike_case` [m³/m]."""
    summary = result.summary
    width = ROW_COUNT * summary["grid"]["cell_size_y_m"]
    return summary["dams"]["dike"]["overtopping_volume_m3"] / width


def calibrate_wave(amplitude, wavelength, cells_per_depth):
    """Return the arguments of `build_dike_case` that give a campaign's wave at the toe.

    As in the flume, the wave is measured without a dike: its crest is `amplitude` [m] high, and
    holds amplitude · `wavelength` / π [m³/m].
    """
    height, volume = amplitude, amplitude * wavelength / np.pi
    for _ in range(3):
        wavenumber = 2 * height / volume
        distance = compute_half_length(wavenumber)
        case = build_dike_case(height, wavenumber, distance, None, cells_per_depth)
        gauge = run_inundation(case, threads=1).summary["gauges"]["toe"]
        wave = height, wavenumber, distance
        height *= amplitude / gauge["max_level_m"]
    return wave
