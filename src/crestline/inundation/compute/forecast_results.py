"""Reduce a surrogate's forecast to peak maps and series, one lead at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Floats
from crestline.flood_surrogate.forecast import FloodForecast
from crestline.flood_surrogate.model import FloodSurrogate
from crestline.flood_surrogate.prediction import predict_flood
from crestline.flood_surrogate.site import WET_DEPTH, FloodSite
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.recent_records import (
    GaugeDepthReadings,
    PointReadings,
    RainIntervals,
    sample_forcing,
    sample_gauge_history,
)


@dataclass(frozen=True)
class GaugeUse:
    """What one gauge did for a forecast.

    Attributes
    ----------
    status : str
        "used", or the kind of fault for which it was left out.
    reason : str
        Why it was left out; empty if it was used.
    share : float
        Its fraction of all the gauges' contributions; NaN if it was left out.
    rms_change : float
        The change of the map without it [m]; NaN if it was left out.
    """

    name: str
    status: str
    reason: str = ""
    share: float = np.nan
    rms_change: float = np.nan


@dataclass(frozen=True)
class ForecastResults:
    """A forecast and its reductions. A leading axis of three is expected, lower and upper.

    Attributes
    ----------
    history : ndarray
        Hourly depth [m] up to the issue time, indexed [hour, gauge].
    maps : dict
        Rasters by the stem of their file.
    flooded_areas : ndarray
        Land deeper than `WET_DEPTH` [m²], indexed [bound, lead].
    gauge_depths : ndarray
        In m, indexed [bound, lead, gauge].
    issue_time : float or str
        The time of lead 0, as elapsed seconds or in ISO 8601.
    notes : tuple of str
        What was assumed in reading and predicting.
    """

    model: FloodSurrogate
    forecast: FloodForecast
    history: Floats
    gauges: list[GaugeUse]
    maps: dict[str, Raster]
    flooded_areas: Floats
    gauge_depths: Floats
    issue_time: float | str
    notes: tuple[str, ...]

    @property
    def warnings(self) -> list[str]:
        """Why the forecast is outside the training range, and each gauge that was left out."""
        return [
            *(f"Outside the training range: {text}" for text in self.forecast.domain_warnings),
            *(f"Gauge left out: {gauge.reason}" for gauge in self.gauges if gauge.reason),
        ]


def compute_lead_maps(forecast: FloodForecast, index: int) -> list[Raster]:
    """Compute the maps of one lead.

    Parameters
    ----------
    forecast : FloodForecast
        The forecast.
    index : int
        Into `forecast.lead_hours`.

    Returns
    -------
    list of ndarray
        The expected, lower and upper depth [m], and the probability of flooding.
    """
    leads = slice(index, index + 1)
    stacks = (
        forecast.compute_depth(leads),
        *forecast.compute_interval(leads),
        forecast.compute_probability(leads=leads),
    )
    return [stack[0] for stack in stacks]


def compute_forecast(
    model: FloodSurrogate,
    readings: GaugeDepthReadings,
    forcing: RainIntervals | PointReadings | None,
) -> tuple[FloodForecast, Floats]:
    """Forecast from the latest readings.

    Parameters
    ----------
    model : FloodSurrogate
        A trained surrogate.
    readings : GaugeDepthReadings
        Its gauges.
    forcing : RainIntervals, PointReadings or None
        Its forcing, on the gauges' clock.

    Returns
    -------
    forecast : FloodForecast
    history : ndarray
        The hourly depths that it was given [m].
    """
    history = sample_gauge_history(readings)
    if forcing is None:
        return predict_flood(model, history), history
    return predict_flood(model, history, *sample_forcing(forcing, readings.times[-1])), history


def reduce_forecast(
    model: FloodSurrogate,
    forecast: FloodForecast,
    store_frame: Callable[..., None] | None,
) -> tuple[dict[str, Raster], Floats, Floats]:
    """Reduce a forecast over its leads. Memory is that of one lead.

    Parameters
    ----------
    model : FloodSurrogate
        The forecast's surrogate.
    forecast : FloodForecast
        The forecast.
    store_frame : callable or None
        Receives each lead [h] and its `compute_lead_maps`.

    Returns
    -------
    maps, flooded_areas, gauge_depths
        As in `ForecastResults`.
    """
    site, lead_count = model.site, len(forecast.lead_hours)
    is_land = ~model.is_sea
    areas, gauge_depths = np.empty((3, lead_count)), np.empty((3, lead_count, len(site.gauges)))
    maps: dict[str, Raster] = {}
    for index, lead in enumerate(forecast.lead_hours):
        depth, lower, upper, probability = frames = compute_lead_maps(forecast, index)
        if store_frame:
            store_frame(float(lead), *frames)
        for bound, values in enumerate((depth, lower, upper)):
            areas[bound, index] = np.count_nonzero((values > WET_DEPTH) & is_land)
            gauge_depths[bound, index] = values.ravel()[site.gauge_cells]
        if not maps:
            maps = {"depth_now": depth, "max_depth": depth, "max_depth_upper": upper}
            maps["flood_probability"] = probability
            maps["arrival_time"] = np.full_like(depth, np.nan)
        for name, values in (
            ("max_depth", depth),
            ("max_depth_upper", upper),
            ("flood_probability", probability),
        ):
            maps[name] = np.maximum(maps[name], values)
        maps["arrival_time"][np.isnan(maps["arrival_time"]) & (depth > WET_DEPTH)] = 3600 * lead
    return maps, areas * site.grid.cell_area, gauge_depths


def list_gauge_uses(
    site: FloodSite, forecast: FloodForecast, contradictions: dict[str, str]
) -> list[GaugeUse]:
    """Describe each gauge's contribution, or why it was left out.

    Parameters
    ----------
    site : FloodSite
        The surrogate's site.
    forecast : FloodForecast
        The forecast.
    contradictions : dict
        From `GaugeDepthReadings`.

    Returns
    -------
    list of GaugeUse
        In the site's order.
    """
    uses = {name: GaugeUse(name, "used") for name in site.gauge_names}
    for item in forecast.compute_contributions():
        uses[item.name] = replace(uses[item.name], share=item.share, rms_change=item.rms_change)
    for fault in forecast.excluded_gauges:
        uses[fault.name] = GaugeUse(fault.name, fault.kind, fault.reason)
    for name, reason in contradictions.items():
        uses[name] = GaugeUse(name, "inconsistent", reason)
    return list(uses.values())
