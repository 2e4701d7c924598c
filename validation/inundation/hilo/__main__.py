"""The tsunami of March 2011 in Hilo harbour, against the tide gauge and two current meters.

The grid is cut at the benchmark's control point, where its level record is imposed as it is.
"""

import numpy as np
import pandas as pd

from validation.checks import CheckTable
from validation.inundation.terrain_cases import parse_arguments, run_case
from validation.metrics import compute_rms

CONTROL_LATITUDE = 19.7576
GAUGES = {"tide": (204.9447, 19.7308), "HAI1125": (204.918, 19.7452), "HAI1126": (204.93, 19.7417)}
START, DURATION = 8 * 3600, 4 * 3600
METER_INTERVAL = 360


def find_first_crest(times, levels):
    """Return the time of the highest level before the first trough below -0.5 m."""
    return times[np.argmax(levels[: np.argmax(levels < -0.5)])]


if __name__ == "__main__":
    arguments = parse_arguments(__doc__, cell_size=20)
    forcing = {
        "kind": "tide",
        "file": arguments.data / "se.dat",
        "time_unit": "min",
        "time_offset": -START,
        "offset": 0.13,
    }
    case = {
        "title": "Hilo harbour",
        "duration": DURATION,
        "terrain": {
            "file": arguments.data / "bed.tif",
            "crs": "EPSG:4326",
            "manning": 0.025,
            "bounds": [204.9, 19.71, 204.965, CONTROL_LATITUDE],
        },
        "initial": {"level": 0},
        "boundaries": {"north": forcing, "east": "wall", "west": "wall", "south": "wall"},
        "gauge": [{"name": name, "x": x, "y": y} for name, (x, y) in GAUGES.items()],
    }
    result = run_case(case, arguments)
    times, levels = result.gauges.index.to_numpy(), result.gauges.tide_level_m.to_numpy()
    record = np.loadtxt(arguments.data / "TG_1617760_detided.txt")
    observed_times, observed = record[np.isfinite(record[:, 1])].T
    shift = find_first_crest(observed_times, observed) - find_first_crest(times, levels)
    is_compared = (observed_times >= shift) & (observed_times <= shift + DURATION)
    observed_times, observed = observed_times[is_compared] - shift, observed[is_compared]
    errors = np.interp(observed_times, times, levels) - observed
    print(
        f"forcing delay {(START - shift) / 60:.0f} min; tide gauge {levels.max():+.2f} to"
        f" {levels.min():+.2f} m, observed {np.max(observed):+.2f} to {np.min(observed):+.2f}"
        f" m; RMSE {compute_rms(errors):.2f} m, RMS of the record {compute_rms(observed):.2f} m"
    )
    range_ratio = np.ptp(levels) / np.ptp(observed)
    checks = CheckTable()
    checks.check_range("simulated over observed range at the tide gauge", range_ratio, 1 / 1.6, 1.6)
    for name in ("HAI1125", "HAI1126"):
        hours, east, north = np.loadtxt(arguments.data / f"{name}_detided_harmonic.txt").T
        meter_times = 3600 * hours - shift
        is_compared = (meter_times >= 0) & (meter_times <= DURATION)
        window = round(METER_INTERVAL / times[1])
        velocities = result.velocities.filter(like=name).rolling(window, 1, center=True).mean()
        speeds = pd.Series(np.hypot(*velocities.to_numpy().T))
        simulated = np.interp(meter_times[is_compared], times, speeds)
        measured = np.hypot(east, north)[is_compared] / 100
        print(f"{name}: peak speed {simulated.max():.2f} m/s, observed {measured.max():.2f} m/s")
        ratio = compute_rms(simulated) / compute_rms(measured)
        checks.check_range(f"simulated over observed RMS speed at {name}", ratio, 0.5, 2)
    checks.print_and_exit()
