"""Intervals of a simulated mean overtopping discharge."""

import math
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.constants import GRAVITY

COVERAGE = 0.9
MODEL_ERROR_FACTOR = 2.5
"""Factor that covers the ratio of simulated to measured discharge; see the flume's validation."""
UNVALIDATED_ERROR_FACTOR = 4.0
"""Assumed factor for a case unlike the validation tests."""
DETECTION_COEFFICIENT = 0.02
"""Discharge that sheets thinner than a particle can carry unseen, divided by √(g spacing³)."""
_MIN_OVERTOPPED_BATCHES = 3


@dataclass(frozen=True)
class DischargeEstimate:
    """A mean discharge and its intervals [m³/s/m].

    Attributes
    ----------
    mean : float
        Simulated mean; NaN if it is not resolved.
    sampling_low, sampling_high : float
        Interval for the finite number of waves.
    low, high : float
        Interval that adds the model's error and its detection limit.
    """

    mean: float
    sampling_low: float
    sampling_high: float
    low: float
    high: float


def estimate_discharge(
    batches: Floats, *, spacing: float, error_factor: float
) -> DischargeEstimate:
    """Estimate the mean discharge from batch means.

    The sampling interval is that of a gamma distribution with the batches' mean and variance, as
    in Fay & Feuer (1997). Its upper limit allows for one more batch like the largest, so it holds
    when a few waves carry all the water.

    Parameters
    ----------
    batches : Floats
        Mean discharge in each of several equal, nearly independent intervals [m³/s/m].
    spacing : float
        Particle spacing [m].
    error_factor : float
        Factor that covers the model's error with the probability `COVERAGE`.

    Returns
    -------
    DischargeEstimate
        The estimate. Its upper limit is never zero.
    """
    detection_limit = DETECTION_COEFFICIENT * math.sqrt(GRAVITY * spacing**3)
    if (mean := float(batches.mean())) <= 0:
        return DischargeEstimate(math.nan, 0.0, math.nan, 0.0, detection_limit)
    variance = float(batches.var(ddof=1)) / len(batches) + (1e-6 * mean) ** 2
    extra, tail = (float(batches.max()) - mean) / len(batches), (1 - COVERAGE) / 2
    sampling_low = _compute_gamma_quantile(mean, variance, tail)
    sampling_high = _compute_gamma_quantile(mean + extra, variance + extra**2, 1 - tail)
    # The two errors are independent, so their logarithms add in quadrature.
    below, above = np.hypot(
        np.log([sampling_low / mean, sampling_high / mean]), math.log(error_factor)
    )
    is_resolved = mean > detection_limit and np.count_nonzero(batches) >= _MIN_OVERTOPPED_BATCHES
    return DischargeEstimate(
        mean if is_resolved else math.nan,
        sampling_low,
        sampling_high,
        mean * math.exp(-below),
        mean * math.exp(above) + detection_limit,
    )


def _compute_gamma_quantile(mean: float, variance: float, probability: float) -> float:
    """Return the quantile `probability` of the gamma distribution with `mean` and `variance`."""
    from scipy.special import gammaincinv

    return float(gammaincinv(mean**2 / variance, probability) * variance / mean)
