"""Viscoplastic materials, such as mud or Carbopol."""

import numpy as np
from numpy.typing import ArrayLike

from crestline.core.arrays import Floats
from crestline.core.validation import require_nonnegative, require_positive


def stress_herschel1926(
    *, shear_rate: ArrayLike, yield_stress: ArrayLike, consistency: ArrayLike, flow_index: ArrayLike
) -> Floats:
    """Compute the shear stress of a flowing Herschel-Bulkley material, τ = τc + K γ̇ⁿ.

    Parameters
    ----------
    shear_rate : ArrayLike
        γ̇ [1/s], positive.
    yield_stress : ArrayLike
        τc [Pa], at least 0.
    consistency : ArrayLike
        K [Pa·sⁿ].
    flow_index : ArrayLike
        n [-]; below 1 for a shear-thinning material.

    Returns
    -------
    Floats
        τ [Pa].
    """
    rate, consistency, flow_index = require_positive(
        shear_rate=shear_rate, consistency=consistency, flow_index=flow_index
    )
    (yield_stress,) = require_nonnegative(yield_stress=yield_stress)
    return np.asarray(yield_stress + consistency * rate**flow_index)
