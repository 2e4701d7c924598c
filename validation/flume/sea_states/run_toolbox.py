"""Print deltares-wave-toolbox's parameters of each record as JSON, with its CPU time.

The toolbox is under the GPL, so this script runs in an environment of its own.
"""

import json
import sys
import time
import warnings

import numpy as np
from deltares_wave_toolbox.series import Series

warnings.simplefilter("ignore")  # it announces its default boundary of the long waves
for path in sys.argv[1:]:
    start = time.process_time()
    elevation = np.loadtxt(path) / 100
    series = Series(np.arange(len(elevation)) / 20, elevation - elevation.mean())
    spectrum = series.get_spectrum()
    values = {
        "hm0_m": spectrum.get_Hm0(),
        "tp_s": spectrum.get_Tp(),
        "tm10_s": spectrum.get_Tmm10_HF(),
        "tm10_total_s": spectrum.get_Tmm10(),
        "hm0_short_m": spectrum.get_Hm0_HF(),
        "h13_m": series.get_Hs()[0],
        "hmax_m": series.get_Hmax(),
    }
    print(json.dumps({"cpu_s": time.process_time() - start, "values": values}))
