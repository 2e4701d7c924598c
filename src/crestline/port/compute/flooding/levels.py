"""The water levels from which a flood map is computed."""

from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.timestamps import DAY, MINUTE
from crestline.port.compute.alerts.outlook import predict_level_curves
from crestline.port.compute.alerts.scoring import ScoredPeriod
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_gauge import GriddedGauge
from crestline.port.compute.port_model import PortModel


@dataclass(frozen=True)
class LevelOutlook:
    """The level at the gauge, from a day before a forecast's time to its horizon.

    Attributes
    ----------
    issue_time : int
        Time of the forecast [Unix time, s].
    times : Ints
        Increasing times, which include `issue_time` [Unix time, s].
    expected, upper : Floats
        Measured levels up to `issue_time`; after it, the expected level and the upper bound of its
        90 % prediction interval [m].
    """

    issue_time: int
    times: Ints
    expected: Floats
    upper: Floats

    @property
    def coming(self) -> slice:
        """Indices from `issue_time` onwards."""
        return slice(int(np.searchsorted(self.times, self.issue_time)), None)

    def interpolate_forecast(self, step: int) -> LevelOutlook:
        """Interpolate the levels after `issue_time` linearly.

        Parameters
        ----------
        step : int
            New time step [s], which divides the present one.

        Returns
        -------
        LevelOutlook
            The same peaks, with the finer step.
        """
        times = np.union1d(self.times, np.arange(self.issue_time, self.times[-1], step))
        expected, upper = (np.interp(times, self.times, v) for v in (self.expected, self.upper))
        return LevelOutlook(self.issue_time, times, expected, upper)


def build_level_outlooks(
    model: PortModel, conditions: PortConditions, scores: ScoredPeriod, selected: Ints
) -> list[LevelOutlook]:
    """Build the level series of selected forecasts, on the more severe reading of the datum.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    conditions : PortConditions
        Gauge and weather records on the time grid.
    scores : ScoredPeriod
        Forecasts of a period.
    selected : Ints
        Indices into `scores.rows`.

    Returns
    -------
    list[LevelOutlook]
        For each forecast, series whose maxima are its expected peak and that peak's upper bound.
        With a step over 15 minutes, they also include the rise between two samples.
    """
    rows, grid = scores.rows[selected], conditions.grid
    curves, _, upper_curves = predict_level_curves(model.forecaster, conditions, rows)
    peaks, upper_peaks = (
        v[selected, None] for v in (scores.forecast.peak, scores.forecast.interval[1])
    )
    curves += peaks - curves.max(axis=1, keepdims=True)
    upper_curves += np.maximum(upper_peaks - upper_curves.max(axis=1, keepdims=True), 0)
    upper_curves = np.maximum(np.minimum(upper_curves, upper_peaks), curves)
    curves = _raise_sampled_peaks(curves, grid.step)
    upper_curves = np.maximum(_raise_sampled_peaks(upper_curves, grid.step), curves)
    past_offsets, forecast_offsets = (
        np.minimum(offsets[scores.is_fresh][selected], 0)
        for offsets in (scores.datum_offset, scores.forecast_offset)
    )
    outlooks = []
    for index, row in enumerate(rows.tolist()):
        slots, levels = _fill_levels(conditions.gauge, row - grid.count_slots(DAY), row)
        slots = np.append(slots, row + 1 + np.arange(grid.lead_count))
        expected, upper = (
            np.append(levels - past_offsets[index], values[index] - forecast_offsets[index])
            for values in (curves, upper_curves)
        )
        times = grid.start + grid.step * slots
        outlooks.append(LevelOutlook(grid.start + grid.step * row, times, expected, upper))
    return outlooks


def build_observed_outlook(gauge: GriddedGauge, row: int) -> LevelOutlook | None:
    """Build the level series that was observed within the horizon of a forecast.

    Parameters
    ----------
    gauge : GriddedGauge
        The port's gauge.
    row : int
        Grid slot of the forecast, at which the gauge is fresh.

    Returns
    -------
    LevelOutlook | None
        The readings as both the expected and the upper level; None if the horizon has a gap.
    """
    grid = gauge.grid
    last = row + grid.lead_count
    if last >= grid.size or np.isnan(gauge.level[row : last + 1]).any():
        return None
    slots, levels = _fill_levels(gauge, row - grid.count_slots(DAY), last)
    return LevelOutlook(
        grid.start + grid.step * row, grid.start + grid.step * slots, levels, levels
    )


def _raise_sampled_peaks(levels: Floats, step: int) -> Floats:
    """Raise each maximum along the last axis to the vertex of a parabola through its neighbours.

    Hourly samples miss a high water by up to 3 % of the tide's amplitude. At a `step` [s] of 15
    minutes, that is 0.2 % and is ignored.
    """
    if step <= 15 * MINUTE:
        return levels
    rise, fall = levels[..., 1:-1] - levels[..., :-2], levels[..., 1:-1] - levels[..., 2:]
    is_peak, raised = (rise > 0) & (fall >= 0), levels.copy()
    raised[..., 1:-1][is_peak] += (rise - fall)[is_peak] ** 2 / (8 * (rise + fall)[is_peak])
    return raised


def _fill_levels(gauge: GriddedGauge, first: int, last: int) -> tuple[Ints, Floats]:
    """Return the slots from `first` to `last` and their levels [m]; gaps interpolate the surge."""
    slots = np.arange(first, last + 1)
    surge = gauge.surge.values[slots]
    is_measured = np.isfinite(surge)
    levels = gauge.tide[slots] + np.interp(slots, slots[is_measured], surge[is_measured])
    levels = _raise_sampled_peaks(np.fmax(levels, gauge.max_level[slots]), gauge.grid.step)
    return slots[np.isfinite(levels)], levels[np.isfinite(levels)]
