"""The inputs that a port's latest forecast lacks, other than its own gauge."""

import numpy as np

from crestline.port.compute.forecast.input_status import describe_fallbacks
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import FRESH, NO_TIDE_AHEAD, STALE_REASONS
from crestline.port.compute.observations.records import FORECAST_SOURCES
from crestline.port.compute.port_model import PortModel


def list_input_problems(model: PortModel, conditions: PortConditions) -> list[str]:
    """Describe each other gauge, weather record or forecast input that is unusable at present.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    conditions : PortConditions
        Records on a time grid that ends at the latest forecast.

    Returns
    -------
    list[str]
        One sentence for each input.
    """
    gauges = {**conditions.upstream, **conditions.pooled}
    problems = [
        f"The gauge at {name} is not in use: {STALE_REASONS[gauge.staleness[-1]]}."
        for name, gauge in gauges.items()
        if gauge.staleness[-1] not in (FRESH, NO_TIDE_AHEAD)
    ]
    design, last_row = model.forecaster.design, np.array([conditions.grid.size - 1])
    usable_mask = int(conditions.compute_source_mask(design.source_names, last_row)[0])
    problems += describe_fallbacks(model.forecaster, conditions, last_row)
    return problems + [
        f"The {name} is late or missing, so the level is forecast without it."
        for name in design.select_sources(~usable_mask)
        if name not in gauges and name not in FORECAST_SOURCES
    ]
