"""EurOtop's freeboard, corrected by its measured error on the test series of CLASH.

EurOtop's design margin is one standard deviation of its own fit. The error on another structure is
larger, and on a rubble mound it grows with the wave period, which equation 5.11 omits.
"""

import math
from dataclasses import replace
from typing import Literal

from crestline.study.compute.design.case import FreeboardEstimate, OvertoppingCase

type StructureKind = Literal["slope", "wall", "rubble mound"]

QUANTILE_LEVELS = (0.05, 0.9, 0.95)
"""Probabilities that the lower limit, the design value and the upper limit suffice."""
REFERENCE_STEEPNESS = 0.035
MARGINS: dict[StructureKind, tuple[tuple[float, float], ...]] = {
    "slope": ((-0.45, 0), (0.40, 0), (0.55, 0)),
    "wall": ((-1.50, 0), (0.50, 0), (1.86, 0)),
    "rubble mound": ((-0.44, -0.10), (0.42, -0.51), (0.58, -0.42)),
}
"""For each quantile, a and b of (required − mean freeboard)/Hm0 = a + b ln(s/REFERENCE_STEEPNESS).
`validation.study.crest_height` fits them."""
_MAX_ARMOUR_ROUGHNESS = 0.6


def classify_structure(case: OvertoppingCase) -> StructureKind:
    """Select the group of CLASH tests that represents a structure.

    Parameters
    ----------
    case : OvertoppingCase
        Sea state and structure.

    Returns
    -------
    StructureKind
        A key of `MARGINS`. Any slope as rough as armour counts as a rubble mound.
    """
    if case.cot_slope < 1:
        return "wall"
    is_armoured = case.is_rubble_mound or case.roughness <= _MAX_ARMOUR_ROUGHNESS
    return "rubble mound" if is_armoured else "slope"


def calibrate_freeboard(
    case: OvertoppingCase,
    design: FreeboardEstimate,
    mean: FreeboardEstimate,
    margins: tuple[tuple[float, float], ...] | None = None,
) -> FreeboardEstimate:
    """Add the quantiles of EurOtop's error to its mean freeboard.

    Parameters
    ----------
    case : OvertoppingCase
        Sea state and structure.
    design, mean : FreeboardEstimate
        Results of EurOtop's two approaches.
    margins : tuple, optional
        Replaces the structure's entry in `MARGINS`, for cross-validation.

    Returns
    -------
    FreeboardEstimate
        The design value, which is at least EurOtop's, and the 90 % prediction interval [m].
    """
    kind, log_steepness = classify_structure(case), math.log(case.steepness / REFERENCE_STEEPNESS)
    lower, freeboard, upper = (
        mean.freeboard + case.wave_height * (intercept + slope * log_steepness)
        for intercept, slope in margins or MARGINS[kind]
    )
    basis = (
        f"EurOtop's mean {(freeboard - mean.freeboard) / case.wave_height:+.2f} Hm0, the"
        f" {100 * QUANTILE_LEVELS[1]:.0f} % quantile of its error on a {kind} in CLASH; at least"
        " EurOtop's design value"
    )
    freeboard = math.nan if math.isnan(design.freeboard) else max(freeboard, design.freeboard)
    return replace(
        design,
        method="Recommended",
        freeboard=freeboard,
        basis=basis,
        lower=min(max(lower, 0.0), mean.freeboard),
        upper=max(freeboard, upper),
        runup=math.nan,
    )
