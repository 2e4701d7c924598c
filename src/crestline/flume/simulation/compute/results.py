"""Scalar results of a simulation: run-up, overtopping, loads, incident wave and budgets."""

import math
from dataclasses import asdict, dataclass, field, fields, replace

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.stored_keys import stored_as
from crestline.flume.simulation.compute.probes.incident_wave import IncidentWave
from crestline.flume.simulation.compute.probes.recorder import ENERGY_SERIES
from crestline.flume.simulation.compute.sea_state.statistics import (
    SeaStateStatistics,
    compute_sea_state_statistics,
    measure_incident_height,
)
from crestline.flume.simulation.compute.setup.wave_sources.periodic import PeriodicSource
from crestline.flume.simulation.compute.slides.dimensionless_groups import (
    SlideParameters,
    compute_slide_parameters,
)
from crestline.flume.simulation.compute.slides.source import LandslideSource
from crestline.flume.simulation.compute.time_loop import SimulationRecord
from crestline.flume.wave_analysis.crest_detection import smooth_gaussian

_NO_INCIDENT = IncidentWave(*[math.nan] * len(fields(IncidentWave)))
_DISCHARGE_SMOOTHING = 0.2
"""Standard deviation of the discharge's Gaussian filter, in time scales."""


@dataclass(frozen=True)
class CaseResults:
    """Scalar results, named as in summary.json. A value that was not measured is NaN."""

    runup_m: float = field(metadata=stored_as("runup_m"))
    runup_tip_m: float = field(metadata=stored_as("runup_tip_m"))
    runup_is_lower_bound: bool = field(metadata=stored_as("runup_is_lower_bound"))
    runup_time_s: float = field(metadata=stored_as("runup_time_s"))
    freeboard_m: float = field(metadata=stored_as("freeboard_m"))
    overtopping_m3_per_m: float = field(metadata=stored_as("overtopping_m3_per_m"))
    overtopping_is_lower_bound: bool = field(metadata=stored_as("overtopping_is_lower_bound"))
    peak_discharge_m2_s: float = field(metadata=stored_as("peak_discharge_m2_s"))
    crest_depth_m: float = field(metadata=stored_as("crest_depth_m"))
    overtopping_duration_s: float = field(metadata=stored_as("overtopping_duration_s"))
    overtopping_span_s: float = field(metadata=stored_as("overtopping_span_s"))
    peak_wall_pressure_pa: float = field(metadata=stored_as("peak_wall_pressure_pa"))
    impact_pressure_pa: float = field(metadata=stored_as("impact_pressure_pa"))
    peak_wall_force_n_per_m: float = field(metadata=stored_as("peak_wall_force_n_per_m"))
    incident_height_m: float = field(metadata=stored_as("incident_height_m"))
    wavelength_m: float = field(metadata=stored_as("wavelength_m"))
    celerity_m_s: float = field(metadata=stored_as("celerity_m_s"))
    crest_velocity_m_s: float = field(metadata=stored_as("crest_velocity_m_s"))
    crest_to_toe_m: float = field(metadata=stored_as("crest_to_toe_m"))
    distance_m: float = field(metadata=stored_as("distance_m"))
    mass_error: float = field(metadata=stored_as("mass_error"))
    energy_lost_j_per_m: float = field(metadata=stored_as("energy_lost_j_per_m"))
    energy_kept: float = field(metadata=stored_as("energy_kept"))
    escaped_particles: int = field(metadata=stored_as("escaped_particles"))
    particles: int = field(metadata=stored_as("particles"))
    spacing_m: float = field(metadata=stored_as("spacing_m"))
    duration_s: float = field(metadata=stored_as("duration_s"))
    steps: int = field(metadata=stored_as("steps"))


@dataclass(frozen=True)
class SlideResults(SlideParameters, CaseResults):
    """Scalar results of a case with a slide."""


@dataclass(frozen=True)
class SeaStateResults(SeaStateStatistics, CaseResults):
    """Scalar results of a case with regular or irregular waves."""


def compute_discharge(record: SimulationRecord) -> Floats:
    """Differentiate the overtopped volume, smoothed because particles cross one at a time.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.

    Returns
    -------
    Floats
        Overtopping discharge at each reading [m²/s].
    """
    return _differentiate_volume(record, record.series["overtopping_m3_per_m"])


def _differentiate_volume(record: SimulationRecord, volume: Floats) -> Floats:
    """Return the smoothed rate [m²/s] of a cumulative `volume` [m³/m] at each reading."""
    time = record.series["time_s"]
    width = min(_DISCHARGE_SMOOTHING * record.plan.time_scale / time[1], len(time))
    return np.asarray(np.gradient(smooth_gaussian(volume, width), time))


def compute_work(series: dict[str, Floats]) -> Floats:
    """Compute the cumulative work done on the water by a paddle or a block.

    Parameters
    ----------
    series : dict[str, Floats]
        Time series of a simulation.

    Returns
    -------
    Floats
        Work at each reading [J/m]; zero if there is neither.
    """
    if "paddle_x_m" not in series:
        return series.get("block_work_j_per_m", 0 * series["time_s"])
    force = series["paddle_force_n_per_m"]
    return np.cumsum(np.r_[0, (force[1:] + force[:-1]) / 2 * np.diff(series["paddle_x_m"])])


def compute_results(record: SimulationRecord) -> CaseResults:
    """Reduce a simulation's time series to scalar results.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.

    Returns
    -------
    CaseResults
        The results; a `SlideResults` for a slide, and a `SeaStateResults` for a wave train.
    """
    plan, series, incident = record.plan, record.series, record.incident or _NO_INCIDENT
    time, runup, tip = series["time_s"], series["runup_m"], series["runup_tip_m"]
    overtopped = np.maximum.accumulate(series["overtopping_m3_per_m"])
    # The crest is level, so water still moving landward on it will eventually overtop.
    volume = overtopped[-1] + series["crossing_m3_per_m"][-1] * record.overtopping_has_ended
    start, end = time[np.searchsorted(overtopped, overtopped[-1] * np.array([0.025, 0.975]))]
    # If all of that water is still on the crest, its discharge is known only at the seaward edge.
    passed = series["overtopping_m3_per_m" if overtopped[-1] else "crossing_m3_per_m"]
    peak_discharge = float(_differentiate_volume(record, passed).max()) if volume else 0.0
    freeboard = plan.bed.top - plan.depth
    # The tip of a thin sheet is resolved only to one spacing, and a few particles of spray do not
    # count as run-up.
    spacing = plan.scheme.spacing
    reaches_top = tip.max() > freeboard - spacing * (2 if overtopped[-1] else 0.25)
    reaches_top |= overtopped[-1] > 5 * spacing**2
    if reaches_top:
        runup = tip
    mass = series["mass_kg_per_m"] + series["outflow_kg_per_m"]
    energy = np.sum([series[name] for name in ENERGY_SERIES], axis=0)
    supplied = energy[0] + compute_work(series)[-1]
    results = CaseResults(
        runup_m=max(float(runup.max()), 0.0),
        runup_tip_m=max(float(tip.max()), 0.0),
        runup_is_lower_bound=bool(reaches_top or not record.runup_has_peaked),
        runup_time_s=float(time[runup.argmax()]),
        freeboard_m=freeboard if plan.bed.has_crest else math.nan,
        overtopping_m3_per_m=float(volume),
        overtopping_is_lower_bound=not record.overtopping_has_ended,
        peak_discharge_m2_s=peak_discharge,
        crest_depth_m=float(series["crest_depth_m"].max()),
        overtopping_duration_s=2 * float(volume) / peak_discharge if peak_discharge else 0.0,
        overtopping_span_s=float(end - start),
        peak_wall_pressure_pa=float(series["wall_mean_pressure_pa"].max()),
        impact_pressure_pa=float(series["wall_pressure_pa"].max()),
        peak_wall_force_n_per_m=float(series["wall_force_n_per_m"].max()),
        incident_height_m=incident.height,
        wavelength_m=incident.length,
        celerity_m_s=incident.celerity,
        crest_velocity_m_s=incident.crest_velocity,
        crest_to_toe_m=incident.crest_to_toe,
        distance_m=incident.front_to_toe,
        mass_error=float(mass[-1] / mass[0] - 1),
        energy_lost_j_per_m=float(supplied - energy[-1]),
        energy_kept=float(energy[-1] / supplied),
        escaped_particles=record.escaped_particles,
        particles=record.particles,
        spacing_m=plan.scheme.spacing,
        duration_s=float(time[-1]),
        steps=record.steps,
    )
    if record.impact and isinstance(plan.source, LandslideSource):
        return SlideResults(
            **asdict(results), **asdict(compute_slide_parameters(plan.source, record.impact))
        )
    if isinstance(plan.source, PeriodicSource):
        statistics = compute_sea_state_statistics(plan, plan.source, series)
        results = replace(
            results,
            incident_height_m=measure_incident_height(plan, plan.source, series),
            overtopping_is_lower_bound=plan.bed.has_crest
            and math.isnan(statistics.mean_discharge_m2_s),
            overtopping_duration_s=math.nan,
            overtopping_span_s=math.nan,
        )
        return SeaStateResults(**asdict(results), **asdict(statistics))
    return results
