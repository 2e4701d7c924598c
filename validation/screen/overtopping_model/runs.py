"""Read the packaged overtopping campaign."""

import numpy as np
import pandas as pd

from crestline.physics.runup import runup_evers2019
from crestline.physics.single_wave import celerity, crest_volume
from crestline.screen.data import CAMPAIGN_PATH

RUN_COUNTS = {"fit": 246, "test": 60, "refined": 14}


def read_campaign_runs():
    """Return the runs, with derived columns named as in the screening chain."""
    runs = pd.read_csv(CAMPAIGN_PATH)
    amplitude, length = runs.amplitude_m, runs.wavelength_m
    runup = runup_evers2019(amplitude=amplitude, depth=1, slope_deg=runs.slope_deg)
    speed = celerity(amplitude=amplitude, depth=1)
    return runs.assign(
        relative_amplitude=amplitude,
        relative_wavelength=length,
        relative_crest_width=runs.crest_width_m,
        relative_freeboard=runs.freeboard_m / runup,
        net_freeboard_m=runs.freeboard_m,
        runup_m=runup,
        toe_depth_m=1.0,
        toe_celerity_m_s=speed,
        period_s=length / speed,
        overtopping_duration_s=2 * runs.overtopping_m3_per_m / runs.peak_discharge_m2_s,
        share=runs.overtopping_m3_per_m / crest_volume(amplitude=amplitude, wavelength=length),
        **dict.fromkeys(["crest_length_m", "lake_area_m2", "lake_rise_m"], np.nan),
    )


def has_single_overtopping_event(runs):
    """Return which `runs` have no second wave: one crest overtops for about half a period."""
    period = runs.wavelength_m / celerity(amplitude=runs.amplitude_m, depth=1)
    return runs.overtopping_span_s < 0.75 * period
