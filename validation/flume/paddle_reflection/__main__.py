"""Reflection from the absorbing paddle, of a wave group that returns from a vertical wall.

The paddle generates a short group and then only absorbs. Once the group has passed an array of
gauges near the paddle, every wave that travels away from the paddle is a reflection from it.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal.windows import tukey

from crestline.flume.simulation.compute.time_loop import simulate_plan
from crestline.flume.simulation.readers.case_file import parse_case
from tests.support.sea_states import solve_wavenumber
from validation.checks import CheckTable

DEPTH, MAX_REFLECTION = 0.5, 0.15
WAVES = {
    "regular, kh 0.6": {"kind": "regular", "height": 0.13, "period": 2.5},
    "regular, kh 1.0": {"kind": "regular", "height": 0.13, "period": 1.62},
    "regular, kh 2.0": {"kind": "regular", "height": 0.13, "period": 1.02},
    "JONSWAP, kh 0.6": {"kind": "jonswap", "hm0": 0.15, "peak_period": 2.5},
    "JONSWAP, kh 1.0": {"kind": "jonswap", "hm0": 0.15, "peak_period": 1.62},
}


def measure_reflection(wave):
    """Return the paddle's amplitude reflection coefficient for the [wave] table `wave`."""
    case = {"flume": {"depth": DEPTH}, "wave": wave}
    source = parse_case(case, "the case", Path()).source
    period = source.signal.period
    gauges = source.array_x
    group_velocity = 1 / source.compute_travel_time(1)
    distance = gauges[-1] + 3 * period * group_velocity
    case |= {"wave": wave | {"distance": distance}, "gauges": {"x": gauges.tolist()}}
    plan = parse_case(case, "the case", Path())
    # Generation ramps up for two periods, and down for two periods from `end_time`.
    start = 4.5 * period + source.compute_travel_time(gauges[-1])
    duration = 6 * period + source.compute_travel_time(2 * distance + gauges[-1])
    numerics = plan.case.numerics.model_copy(update={"duration": duration})
    plan = replace(
        plan,
        case=plan.case.model_copy(update={"numerics": numerics}),
        source=replace(plan.source, end_time=2 * period),
    )
    series = simulate_plan(plan, keep_frames=False).series
    time = series["time_s"]
    rows = np.flatnonzero(time > start)[:-1]
    elevations = np.array([series[f"gauge_{n + 1}_m"][rows] for n in range(len(gauges))])
    landward, seaward = fit_variances(elevations, time[1], gauges, period)
    return np.sqrt(landward / seaward)


def fit_variances(elevations, time_step, gauges, period):
    """Return the relative variances of the landward and seaward waves from 0.5 to 2.5 / `period`.

    The record is transient, so it is weighted evenly. Noise and bound waves are not subtracted,
    and count as reflection.
    """
    count = elevations.shape[1]
    spectra = np.fft.rfft(elevations * tukey(count, 2 * period / time_step / count))
    variances = np.zeros(2)
    for frequency, measured in zip(np.fft.rfftfreq(count, time_step), spectra.T, strict=True):
        if 0.5 <= frequency * period <= 2.5:
            phase = solve_wavenumber(frequency, DEPTH) * gauges
            trains = np.exp(np.outer(phase, [-1j, 1j]))
            variances += np.abs(np.linalg.lstsq(trains, measured)[0]) ** 2
    return variances


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WAVES, default=list(WAVES))
    checks = CheckTable()
    for name in parser.parse_args().only:
        checks.check_range(name, measure_reflection(WAVES[name]), maximum=MAX_REFLECTION)
    checks.print_and_exit()


if __name__ == "__main__":
    main()
