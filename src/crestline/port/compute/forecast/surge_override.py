"""Override of the surge regression where an external surge forecast is far higher.

The regression learns how much of a forecast to use from the storms in training. It therefore
smooths away a surge that is much sharper than those, such as a hurricane's.
"""

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.timestamps import HOUR
from crestline.port.compute.forecast.surge import compute_mean_surge
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.records import SURGE_FORECAST
from crestline.port.compute.observations.time_grid import LOOKBACK

_ERROR_DECAY_TIME = 8 * HOUR
# Excess over the regression at which the override starts and is complete, in units of surge_std.
_OVERRIDE_RANGE = 2.0, 4.0


def raise_to_surge_forecast(
    conditions: PortConditions, rows: Ints, anomalies: Floats, surge_std: float
) -> Floats:
    """Raise predicted anomalies to the bias-corrected surge forecast where that is far higher.

    Parameters
    ----------
    conditions : PortConditions
        Records on the time grid, with a surge forecast.
    rows : Ints
        Indices of grid slots at which the gauge is fresh and the surge forecast is usable.
    anomalies : Floats
        The regression's surge minus its 30-day mean [m], shape (rows, leads).
    surge_std : float
        Standard deviation of the surge in training [m].

    Returns
    -------
    Floats
        Anomalies of the same shape [m]; never lower than `anomalies`.
    """
    grid, forecast = conditions.grid, conditions.forecasts[SURGE_FORECAST]
    leads = grid.step * np.arange(1, grid.lead_count + 1)
    bias = forecast.surge_error.compute_mean(rows, LOOKBACK)
    current_error = forecast.surge_error.values[rows] - bias
    errors = bias + current_error * np.exp(-leads / _ERROR_DECAY_TIME)[:, None]
    surge = forecast.interpolate_values(rows, leads)[0] - errors
    excess = (surge - compute_mean_surge(conditions, rows)).T - anomalies
    return np.asarray(anomalies + excess * np.interp(excess / surge_std, _OVERRIDE_RANGE, (0, 1)))
