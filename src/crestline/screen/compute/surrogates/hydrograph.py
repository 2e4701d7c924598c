"""The discharge over the crest against time, from the overtopping volume and peak."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from crestline.core.arrays import Floats
from crestline.physics.wave_overtopping import WEIR_COEFFICIENT

_RISE_FRACTION = 1 / 3
"""Assumed time to the peak, over the base of the triangle."""
_SPILL_HEAD_FRACTIONS = np.geomspace(1, 0.002, 80)


def compute_hydrograph(nominal: Mapping[str, Any]) -> tuple[Floats, Floats]:
    """Compute a triangular pulse for the wave, plus weir flow if the lake rises over the crest.

    Parameters
    ----------
    nominal : Mapping[str, Any]
        Nominal values of a scenario that overtops, with its flow quantities.

    Returns
    -------
    times : ndarray
        Since the slide's impact [s].
    discharges : ndarray
        Per metre of crest [m²/s]; zero at both ends. The weir flow needs the crest's length.
    """
    arrival, volume = nominal["arrival_time_s"], nominal["overtopping_m3_per_m"]
    peak = nominal["peak_discharge_m2_s"]
    # Without a predicted peak, the whole wave crest passes in half a period.
    base = 2 * volume / peak if peak > 0 else nominal["period_s"] / 2
    pulse_times = arrival + base * np.array([0, _RISE_FRACTION, 1])
    times, spill = np.r_[0, pulse_times], np.zeros(4)
    if nominal["lake_spill_m3"] > 0 and nominal["crest_length_m"] > 0:
        area = nominal["lake_area_m2"]
        heads = nominal["lake_spill_m3"] / area * _SPILL_HEAD_FRACTIONS
        time_scale = 2 * area / (WEIR_COEFFICIENT * nominal["crest_length_m"])
        spill_times = pulse_times[1] + time_scale * (heads**-0.5 - heads[0] ** -0.5)
        times = np.union1d(times, spill_times)
        weir = np.r_[0, WEIR_COEFFICIENT * heads[:-1] ** 1.5, 0]
        spill = np.interp(times, np.r_[arrival, spill_times], weir)
    return times, np.interp(times, pulse_times, [0, 2 * volume / base, 0]) + spill
