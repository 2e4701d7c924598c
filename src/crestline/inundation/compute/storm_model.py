"""The model of a case under one training storm."""

from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Floats
from crestline.flood_surrogate.site import FORCING_STEP
from crestline.geospatial.grid import Raster
from crestline.inundation.compute.inputs import CaseInputs
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.compute.storm_design import DesignStorm
from crestline.inundation.compute.storm_records import (
    StormRecords,
    list_hydrographs,
    list_inflow_sides,
)
from crestline.shallow_water.sources import Rain
from crestline.shallow_water.time_series import LinearSeries


@dataclass(frozen=True)
class PatternedRainRates:
    """Rain rasters [m/s] that share one spatial pattern with a basin mean of 1."""

    mean_rates: Floats
    pattern: Raster

    def __len__(self) -> int:
        return len(self.mean_rates)

    def __getitem__(self, index: int) -> Raster:
        return self.pattern * np.float32(self.mean_rates[index])


def apply_storm(model: InundationModel, records: StormRecords, storm: DesignStorm) -> CaseInputs:
    """Replace a case's forcing, duration and output times by those of a storm.

    Parameters
    ----------
    model : InundationModel
        The case as written.
    records : StormRecords
        Its forcing.
    storm : DesignStorm
        The new forcing.

    Returns
    -------
    CaseInputs
        For `build_model`; with hourly frames.
    """
    inputs, times = model.inputs, storm.times
    boundary_series, inflow_series = dict(inputs.boundary_series), inputs.inflow_series
    tide_sides = {}
    if storm.level is not None:
        reference = boundary_series[records.level_sides[0]].values.mean()
        for side in records.level_sides:
            offset = inputs.boundary_series[side].values.mean() - reference
            boundary_series[side] = LinearSeries(times, records.still_level + offset + storm.level)
            table = inputs.settings.boundaries.get_side(side)
            tide_sides[str(side)] = table.model_copy(update={"kind": "tide"})
    if storm.discharge is not None:
        hydrographs = list_hydrographs(model)
        ranges = np.array([np.ptp(series.values) for series in hydrographs])
        scaled = [
            LinearSeries(times, series.values.min() + share * storm.discharge)
            for series, share in zip(hydrographs, ranges / ranges.sum(), strict=True)
        ]
        inflow_series = scaled[: len(inflow_series)]
        boundary_series |= zip(list_inflow_sides(model), scaled[len(inflow_series) :], strict=True)
    rain = None
    if storm.rain is not None:
        rain = Rain(times, storm.rain[1:])
        if any(storm.rain_pattern):
            pattern = _compute_rain_pattern(model.problem.grid.bed, storm.rain_pattern)
            rain = Rain(times, PatternedRainRates(storm.rain[1:], pattern))
    changes = {
        "duration": float(times[-1]),
        "output_interval": 3600.0,
        "gauge_interval": FORCING_STEP,
        "boundaries": inputs.settings.boundaries.model_copy(update=tide_sides),
        # `inputs.manning` already includes the case's own factor.
        "terrain": inputs.settings.terrain.model_copy(
            update={"manning_factor": storm.roughness_factor}
        ),
    }
    return replace(
        inputs,
        settings=inputs.settings.model_copy(update=changes),
        boundary_series=boundary_series,
        inflow_series=inflow_series,
        rain=rain,
        marks=None,
        observed_levels={},
    )


def _compute_rain_pattern(bed: Raster, coefficients: tuple[float, ...]) -> Raster:
    """Compute exp(a x + b y + c x y), scaled to a mean of 1 over the cells with terrain."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, count) for count in bed.shape), indexing="ij")
    pattern = np.exp(coefficients[0] * x + coefficients[1] * y + coefficients[2] * x * y)
    return np.asarray(pattern / pattern[np.isfinite(bed)].mean(), np.float32)
