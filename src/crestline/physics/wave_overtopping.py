"""Overtopping volume of a single impulse wave at a non-erodible dam.

Neither formula is checked against its source, so both are for comparison only.
"""

import numpy as np
from numpy.typing import ArrayLike

from crestline.core.arrays import Floats
from crestline.core.constants import GRAVITY
from crestline.core.validation import require_nonnegative, require_positive, warn_out_of_range

WEIR_COEFFICIENT = (2 / 3) ** 1.5 * GRAVITY**0.5
"""Critical flow over a broad crest: q = this × head^1.5 [m^0.5/s]."""


def overtopping_volume_muller1995(
    *,
    wave_height: ArrayLike,
    period: ArrayLike,
    depth: ArrayLike,
    slope_deg: ArrayLike,
    freeboard: ArrayLike,
    runup: ArrayLike,
) -> Floats:
    """Compute the overtopping volume by the formula of Müller (1995).

    V = 1.45 κ (H/h)^(4/3) (T sqrt(g/h))^(4/9) h² (1 − f/R)^(11/5), where κ = 1.3^1.5 κq, and κq is
    0.51, 0.47 and 0.41 at 18.4°, 45° and 90°. The crest-width factor is published as a chart and is
    taken as 1, which overestimates V. Not checked against its source.

    Parameters
    ----------
    wave_height : ArrayLike
        Wave height H [m]; tested for H/h from 0.019 to 0.488.
    period : ArrayLike
        Wave period T [s]; tested for T sqrt(g/h) from 9 to 21.
    depth : ArrayLike
        Still-water depth h [m].
    slope_deg : ArrayLike
        Slope angle β [°].
    freeboard : ArrayLike
        Crest height f above still water [m].
    runup : ArrayLike
        Run-up height R [m].

    Returns
    -------
    Floats
        Volume per unit crest length [m³/m].
    """
    H, T, h, slope, R = require_positive(
        wave_height=wave_height, period=period, depth=depth, slope_deg=slope_deg, runup=runup
    )
    (f,) = require_nonnegative(freeboard=freeboard)
    relative_period = T * np.sqrt(GRAVITY / h)
    warn_out_of_range("H/h", H / h, low=0.019, high=0.488, source="Müller (1995)")
    warn_out_of_range("T√(g/h)", relative_period, low=9, high=21, source="Müller (1995)")
    coefficient = 1.3**1.5 * np.interp(slope, [18.4, 45, 90], [0.51, 0.47, 0.41])
    zero_freeboard_volume = (
        1.45 * coefficient * (H / h) ** (4 / 3) * relative_period ** (4 / 9) * h**2
    )
    return np.asarray(zero_freeboard_volume * np.maximum(1 - f / R, 0) ** 2.2)


def overtopping_volume_kobel2017(
    *,
    amplitude: ArrayLike,
    wave_height: ArrayLike,
    depth: ArrayLike,
    slope_deg: ArrayLike,
    freeboard: ArrayLike,
    crest_width: ArrayLike,
) -> Floats:
    """Compute the overtopping volume by the formula of Kobel, Evers & Hager (2017).

    V/h² = 1.35 (a/H)^1.5 [ε (h/w)^((2/ε)(β/90°)^0.25) ((a − f)/bK)^0.12]^0.7, where ε = a/h and w =
    h + f. Tested for ε from 0.013 to 0.7. Not checked against its source.

    Parameters
    ----------
    amplitude : ArrayLike
        Crest amplitude a above still water [m].
    wave_height : ArrayLike
        Wave height H [m].
    depth : ArrayLike
        Still-water depth h [m].
    slope_deg : ArrayLike
        Slope angle β [°].
    freeboard : ArrayLike
        Crest height f above still water [m].
    crest_width : ArrayLike
        Crest width bK [m].

    Returns
    -------
    Floats
        Volume per unit crest length [m³/m]. NaN where the formula is undefined: for bK = 0, and for
        a ≤ f, although overtopping may still occur.
    """
    a, H, h, slope = require_positive(
        amplitude=amplitude, wave_height=wave_height, depth=depth, slope_deg=slope_deg
    )
    f, width = require_nonnegative(freeboard=freeboard, crest_width=crest_width)
    warn_out_of_range("a/h", a / h, low=0.013, high=0.7, source="Kobel et al. (2017)")
    excess = np.where(a > f, a - f, np.nan) / np.where(width > 0, width, np.nan)
    core = a / h * (h / (h + f)) ** (2 * h / a * (slope / 90) ** 0.25) * excess**0.12
    return np.asarray(1.35 * (a / H) ** 1.5 * core**0.7 * h**2)
