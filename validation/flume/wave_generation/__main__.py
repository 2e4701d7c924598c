"""Generated wave height against its target, in front of a beach that reflects little.

The height is taken from single gauges, so it is independent of the separation of
incident and reflected waves by which the paddle is calibrated.
"""

import argparse

import numpy as np

from crestline.flume import run_case
from validation.checks import CheckTable

DEPTH, TOLERANCE_PERCENT = 0.5, 7
BEACH = {"slope_deg": 8, "height": 0.8}
WAVES = {
    "regular": {"kind": "regular", "height": 0.15, "period": 1.6, "count": 10},
    "short": {"kind": "jonswap", "hm0": 0.12, "peak_period": 1.25, "count": 30, "seed": 1},
    "long": {"kind": "jonswap", "hm0": 0.16, "peak_period": 2.0, "count": 30, "seed": 2},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WAVES, default=list(WAVES))
    checks = CheckTable()
    for name in parser.parse_args().only:
        wave = WAVES[name]
        run = run_case({"flume": {"depth": DEPTH}, "wave": wave, "dike": BEACH}, threads=1)
        series, start = run.record.series, run.results.analysis_start_s
        end = start + wave["count"] * (wave.get("period") or wave["peak_period"])
        rows = (series["time_s"] >= start) & (series["time_s"] < end)
        gauges = np.array([series[f"gauge_{number}_m"][rows] for number in range(1, 6)])
        if "hm0" in wave:
            target, height = wave["hm0"], 4 * np.std(gauges, axis=1).mean()
        else:
            periods = np.array_split(gauges, wave["count"], axis=1)
            target, height = wave["height"], np.mean([np.ptp(part, axis=1) for part in periods])
        for method, value in (("gauges", height), ("separated", run.results.incident_height_m)):
            checks.check_relative(f"{name}, {method} [m]", value, target, TOLERANCE_PERCENT)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
