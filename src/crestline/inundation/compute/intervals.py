"""Estimates and intervals of the overtopping by a slide's wave, from the error of its run-up."""

import math
from dataclasses import dataclass

import numpy as np

from crestline.core.arrays import Floats
from crestline.inundation.compute.dams import InstrumentedDam
from crestline.inundation.compute.error_factors import (
    Interval,
    LognormalFactor,
    SlideErrors,
    estimate_slide_errors,
)
from crestline.inundation.compute.model import InundationModel
from crestline.inundation.compute.runup import RunupProfile
from crestline.physics.wave_overtopping import WEIR_COEFFICIENT
from crestline.shallow_water.recording import SolverRecords

_MAX_LEVEL_SCALE = 20.0
_MAX_TIME_COUNT = 2000
_RIDGE_SAMPLE_COUNT = 64


@dataclass(frozen=True)
class OvertoppingInterval:
    """What the scatter means for one dam.

    Attributes
    ----------
    critical_factor : float
        The factor on the simulated run-up at which the crest is just reached.
    probability : float
        That the crest is overtopped, given the slide as it is specified.
    volume, peak_discharge : tuple of float
        In m³ and m³/s; NaN after a breach, whose outflow does not scale with the wave.
    median_volume, median_peak_discharge : float
        The best estimates, corrected for the model's bias and the cell size; NaN after a breach.
    """

    critical_factor: float
    probability: float
    volume: Interval
    peak_discharge: Interval
    median_volume: float
    median_peak_discharge: float


@dataclass(frozen=True)
class WaveUncertainty(SlideErrors):
    """The model's error on wave heights and on run-up, and its effect on each dam, by name."""

    dams: dict[str, OvertoppingInterval]


@dataclass(frozen=True)
class CrestWeir:
    """A dam's crest as weirs in parallel, under the simulated water levels times a factor.

    Attributes
    ----------
    times : ndarray
        In s.
    levels : ndarray
        Above the lake's mean level after the slide, by time and crest cell [m].
    freeboards : ndarray
        Above that level, by crest cell [m].
    width : float
        Of one crest cell [m].
    """

    times: Floats
    levels: Floats
    freeboards: Floats
    width: float

    def compute_discharges(self, factor: float) -> Floats:
        """Compute the critical flow over the crest.

        Parameters
        ----------
        factor : float
            Multiplies `levels`.

        Returns
        -------
        ndarray
            At `times` [m³/s].
        """
        heads = np.maximum(factor * self.levels - self.freeboards, 0)
        return np.asarray(WEIR_COEFFICIENT * self.width * (heads * np.sqrt(heads)).sum(axis=1))

    def compute_volume(self, factor: float, end_time: float = math.inf) -> float:
        """Integrate `compute_discharges`.

        Parameters
        ----------
        factor : float
            Multiplies `levels`.
        end_time : float
            Of the integral [s].

        Returns
        -------
        float
            In m³.
        """
        discharges = np.where(self.times <= end_time, self.compute_discharges(factor), 0)
        return float(np.trapezoid(discharges, self.times))


def estimate_uncertainty(
    model: InundationModel,
    records: SolverRecords,
    runup: RunupProfile | None,
    lake_rise: float,
    breach_start_times: list[float],
) -> WaveUncertainty:
    """Carry the scatter of wave generation to the run-up and to each dam.

    Parameters
    ----------
    model : InundationModel
        A case with a slide and a lake.
    records : SolverRecords
        Its time series.
    runup : RunupProfile or None
        Its run-up.
    lake_rise : float
        By the slide's volume [m]. It has none of the wave's error.
    breach_start_times : list of float
        For each breach [s]; NaN if it did not start.

    Returns
    -------
    WaveUncertainty
        Without dams if one fails at a given time, since its flow then has another cause.
    """
    errors, settings = estimate_slide_errors(model), model.inputs.settings
    dams = {}
    if runup and not settings.has_timed_failure:
        breach_time = float(np.fmin.reduce(breach_start_times, initial=math.inf))
        for dam in model.dams:
            weir = create_crest_weir(dam, model, records, runup, lake_rise)
            dams[dam.name] = scale_overtopping(dam, weir, records, errors.runup, breach_time)
    return WaveUncertainty(**vars(errors), dams=dams)


def create_crest_weir(
    dam: InstrumentedDam,
    model: InundationModel,
    records: SolverRecords,
    runup: RunupProfile,
    lake_rise: float,
) -> CrestWeir:
    """Give each crest cell the level record in front of it, scaled to the run-up there.

    Parameters
    ----------
    dam : InstrumentedDam
        One of the model's dams.
    model : InundationModel
        The case that was run.
    records : SolverRecords
        Its time series.
    runup : RunupProfile
        Its run-up.
    lake_rise : float
        Of the mean level [m].

    Returns
    -------
    CrestWeir
    """
    from scipy.spatial import KDTree

    grid, crest = model.inputs.grid, np.column_stack(dam.cells)
    shore = np.column_stack(grid.to_cell_coordinates(runup.x, runup.y)) - 0.5
    nearest = KDTree(shore).query(crest)[1]
    # Higher ground between the shore and the crest shelters it.
    paths = np.round(np.linspace(shore[nearest], crest, _RIDGE_SAMPLE_COUNT)).astype(int)
    ridges = np.fmax.reduce(model.bed[paths[..., 0], paths[..., 1]], axis=0, initial=-np.inf)
    ridges[np.isnan(model.bed[dam.cells])] = np.inf
    rows = slice(None, None, -(-len(records.times) // _MAX_TIME_COUNT))
    rises = records.gauge_levels[rows][:, dam.toe_gauge_indices] - runup.still_level
    levels = np.maximum(rises, 0) / np.maximum(rises.max(axis=0), 1e-12) * runup.heights[nearest]
    length = sum(line.length for line in dam.lines) * np.mean(grid.metres_per_unit)
    freeboards = ridges.astype(float) - runup.still_level - lake_rise
    levels = np.maximum(levels - lake_rise, 0)
    return CrestWeir(records.times[rows], levels, freeboards, float(length / len(crest)))


def scale_overtopping(
    dam: InstrumentedDam,
    weir: CrestWeir,
    records: SolverRecords,
    factor: LognormalFactor,
    breach_time: float,
) -> OvertoppingInterval:
    """Fit the weir's levels to the simulated volume, and scale them over the run-up's interval.

    A factor on the volume would leave a dry crest dry, however near the wave came to it.

    Parameters
    ----------
    dam : InstrumentedDam
        One of the model's dams.
    weir : CrestWeir
        From `create_crest_weir`.
    records : SolverRecords
        The run's time series.
    factor : LognormalFactor
        The error of the run-up.
    breach_time : float
        When the first breach started [s]; infinite if none did.

    Returns
    -------
    OvertoppingInterval
    """
    from scipy.optimize import brentq

    is_intact = records.times <= breach_time
    volume = float(np.abs(records.section_volumes[is_intact][-1, dam.section_indices]).sum())
    peak = float(np.abs(records.section_discharges[:, dam.section_indices]).sum(axis=1).max())
    threshold = float(np.min(weir.freeboards / np.maximum(weir.levels.max(axis=0), 1e-12)))

    def compute_excess(scale: float) -> float:
        return weir.compute_volume(scale, breach_time) - volume

    scale, peak_ratio = min(threshold, 1.0) if threshold > 0 else 1.0, 1.0
    if compute_excess(0) < 0 < compute_excess(_MAX_LEVEL_SCALE):
        scale = brentq(compute_excess, 0, _MAX_LEVEL_SCALE, rtol=1e-4)
        peak_ratio = peak / max(weir.compute_discharges(scale).max(), 1e-30)

    def scale_flow(scaled: float) -> tuple[float, float]:
        """Return the volume and the peak at another scale, on the right side of the simulated."""
        if breach_time < math.inf:
            return math.nan, math.nan
        weir_volume, weir_peak = weir.compute_volume(scaled), weir.compute_discharges(scaled).max()
        if scaled <= scale:
            return min(weir_volume, volume), min(float(weir_peak) * peak_ratio, peak)
        return max(weir_volume, volume), peak + max(float(weir_peak) - peak / peak_ratio, 0)

    volumes, peaks = zip(*map(scale_flow, factor.compute_interval(scale)), strict=True)
    critical_factor = max(threshold, 0.0) / max(scale, 1e-12)
    return OvertoppingInterval(
        critical_factor,
        factor.compute_exceedance(critical_factor),
        volumes,
        peaks,
        *scale_flow(factor.median * scale),
    )
