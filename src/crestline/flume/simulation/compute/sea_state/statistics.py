"""Statistics of a run with regular or irregular waves, and the warnings that apply to them."""

import math
from dataclasses import dataclass, field

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.stored_keys import stored_as
from crestline.flume.simulation.compute.sea_state import discharge_interval
from crestline.flume.simulation.compute.sea_state.control import (
    list_array_numbers,
    measure_regular_height,
    separate_array_waves,
)
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan
from crestline.flume.simulation.compute.setup.wave_sources.periodic import PeriodicSource
from crestline.flume.wave_analysis.individual_waves import (
    compute_exceedance_value,
    find_separated_peaks,
    find_zero_crossing_waves,
)
from crestline.flume.wave_analysis.overtopping_volumes import measure_overtopping
from crestline.flume.wave_analysis.reflection import SeparatedWaves
from crestline.flume.wave_analysis.spectra import compute_spectral_parameters

_BATCH_PERIODS = 5
"""Length of a batch, in periods: longer than a wave group."""
_MAX_HEIGHT_ERROR = 0.07
_MAX_LEVEL_ERROR = 0.1
"""As a fraction of the wave height."""
# The range of the validation tests, with a margin.
_VALIDATED_COT_SLOPE = (0.99, 4.5)
_MIN_VALIDATED_PARTICLES_PER_HEIGHT = 4
_MIN_VALIDATED_PERIOD_COUNT = 40


@dataclass(frozen=True)
class SeaStateStatistics:
    """Results of a wave train, named as in summary.json. A value that was not measured is NaN."""

    hm0_m: float = field(metadata=stored_as("hm0_m"))
    tp_s: float = field(metadata=stored_as("tp_s"))
    tm10_s: float = field(metadata=stored_as("tm10_s"))
    reflection_coefficient: float = field(metadata=stored_as("reflection_coefficient"))
    analysed_waves: int = field(metadata=stored_as("analysed_waves"))
    analysis_start_s: float = field(metadata=stored_as("analysis_start_s"))
    mean_level_m: float = field(metadata=stored_as("mean_level_m"))
    ru2_m: float = field(metadata=stored_as("ru2_m"))
    ru2_error_m: float = field(metadata=stored_as("ru2_error_m"))
    mean_discharge_m2_s: float = field(metadata=stored_as("mean_discharge_m2_s"))
    mean_discharge_low_m2_s: float = field(metadata=stored_as("mean_discharge_low_m2_s"))
    mean_discharge_high_m2_s: float = field(metadata=stored_as("mean_discharge_high_m2_s"))
    sampling_low_m2_s: float = field(metadata=stored_as("sampling_low_m2_s"))
    sampling_high_m2_s: float = field(metadata=stored_as("sampling_high_m2_s"))
    overtopping_probability: float = field(metadata=stored_as("overtopping_probability"))
    max_volume_m3_per_m: float = field(metadata=stored_as("max_volume_m3_per_m"))


def select_analysed_rows(source: PeriodicSource, time: Floats, margin: float = 0.0) -> slice:
    """Select the readings of the analysed repeat period.

    Parameters
    ----------
    source : PeriodicSource
        Source of the waves.
    time : Floats
        Times of the readings [s].
    margin : float, optional
        Time to add at each end [s].

    Returns
    -------
    slice
        Evenly spaced rows; never the last one, whose interval differs.
    """
    start, end = source.analysis_start, source.analysis_start + source.signal.duration
    return slice(*np.searchsorted(time[:-1], [start - margin, end + margin]))


def separate_analysed_waves(
    plan: SimulationPlan, source: PeriodicSource, series: dict[str, Floats]
) -> SeparatedWaves:
    """Separate the incident and reflected waves of the analysed repeat period.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    source : PeriodicSource
        Its source.
    series : dict[str, Floats]
        Its time series.

    Returns
    -------
    SeparatedWaves
        The two wave trains.
    """
    # The separation discards one period at each end.
    rows = select_analysed_rows(source, series["time_s"], source.signal.period)
    return separate_array_waves(plan, source, series, rows)


def compute_sea_state_statistics(
    plan: SimulationPlan, source: PeriodicSource, series: dict[str, Floats]
) -> SeaStateStatistics:
    """Reduce the analysed repeat period to wave, run-up and overtopping statistics.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    source : PeriodicSource
        Its source.
    series : dict[str, Floats]
        Its time series.

    Returns
    -------
    SeaStateStatistics
        The statistics.
    """
    rows, time_step = select_analysed_rows(source, series["time_s"]), series["time_s"][1]
    waves = separate_analysed_waves(plan, source, series)
    hm0 = tp = tm10 = math.nan
    wave_count = round(source.signal.duration / source.signal.period)
    if len(waves.incident):
        spectrum = compute_spectral_parameters(waves.incident, time_step)
        # The record is one repeat period, so its variance needs no taper.
        hm0, tp, tm10 = 4 * float(waves.incident.std()), spectrum.tp, spectrum.tm10
        if plan.case.wave.kind == "jonswap":
            wave_count = len(find_zero_crossing_waves(waves.incident, time_step, hm0 / 50).heights)
    mean_period = source.signal.duration / wave_count
    runup, spacing = series["runup_m"][rows], plan.scheme.spacing
    peaks = runup[find_separated_peaks(runup, 0.4 * mean_period / time_step)]
    ru2, ru2_error = compute_exceedance_value(peaks, 0.02, wave_count)
    discharge = discharge_interval.DischargeEstimate(*[math.nan] * 5)
    probability = max_volume = math.nan
    if plan.bed.has_crest:
        overtopped = np.maximum.accumulate(series["overtopping_m3_per_m"])[rows]
        # Differences below the volume of a particle are rounding errors.
        rate = np.where(np.diff(overtopped) > 0.01 * spacing**2, np.diff(overtopped), 0) / time_step
        batch_count = max(round(source.signal.duration / source.signal.period / _BATCH_PERIODS), 5)
        is_validated = describe_unvalidated_regime(plan) is None
        discharge = discharge_interval.estimate_discharge(
            np.array([batch.mean() for batch in np.array_split(rate, batch_count)]),
            spacing=spacing,
            error_factor=discharge_interval.MODEL_ERROR_FACTOR
            if is_validated
            else discharge_interval.UNVALIDATED_ERROR_FACTOR,
        )
        if discharge.mean > 0:
            volumes = measure_overtopping(overtopped, time_step, mean_period).volumes
            probability, max_volume = min(len(volumes) / wave_count, 1), float(volumes.max())
        if ru2 > plan.bed.top - plan.depth - 2 * spacing or probability > 0.02:
            ru2 = ru2_error = math.nan  # the crest limits the run-up
    levels = [series[f"gauge_{number}_m"][rows] for number in list_array_numbers(plan, source)]
    return SeaStateStatistics(
        hm0_m=hm0,
        tp_s=tp,
        tm10_s=tm10,
        reflection_coefficient=waves.coefficient,
        analysed_waves=wave_count,
        analysis_start_s=source.analysis_start,
        mean_level_m=float(np.mean(levels)),
        ru2_m=ru2,
        ru2_error_m=ru2_error,
        mean_discharge_m2_s=discharge.mean,
        mean_discharge_low_m2_s=discharge.low,
        mean_discharge_high_m2_s=discharge.high,
        sampling_low_m2_s=discharge.sampling_low,
        sampling_high_m2_s=discharge.sampling_high,
        overtopping_probability=probability,
        max_volume_m3_per_m=max_volume,
    )


def measure_incident_height(
    plan: SimulationPlan, source: PeriodicSource, series: dict[str, Floats]
) -> float:
    """Measure the counterpart of `wave.hm0` or `wave.height`.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    source : PeriodicSource
        Its source.
    series : dict[str, Floats]
        Its time series.

    Returns
    -------
    float
        Incident Hm0, or the mean height of regular waves [m]; NaN if the separation failed.
    """
    incident = separate_analysed_waves(plan, source, series).incident
    if plan.case.wave.kind == "regular":
        return measure_regular_height(incident, series["time_s"][1])
    return 4 * float(incident.std()) if len(incident) else math.nan


def describe_unvalidated_regime(plan: SimulationPlan) -> str | None:
    """Describe how a case differs from the tests that measured the discharge's error.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.

    Returns
    -------
    str | None
        A noun phrase; None if the case is like those tests.
    """
    face, (low, high) = plan.bed.face, _VALIDATED_COT_SLOPE
    run, rise = np.diff(face, axis=0).T
    if plan.case.wave.kind == "regular":
        return "regular waves"
    if plan.case.flume.roughness or not plan.case.flume.friction:
        return "a rough or frictionless slope"
    if not np.all((run >= low * rise) & (run <= high * rise)):
        return "a wall, a berm, a foreshore or a slope outside 1:1 to 1:4"
    if plan.source.height < _MIN_VALIDATED_PARTICLES_PER_HEIGHT * plan.scheme.spacing:
        return f"waves under {_MIN_VALIDATED_PARTICLES_PER_HEIGHT} particles high"
    if (plan.case.wave.count or math.inf) < _MIN_VALIDATED_PERIOD_COUNT:
        return f"a wave.count under {_MIN_VALIDATED_PERIOD_COUNT}, which omits the highest waves"
    return None


def list_sea_state_warnings(
    plan: SimulationPlan, statistics: SeaStateStatistics, height: float
) -> list[str]:
    """List the limits of generation, resolution and validation that affect a wave train.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    statistics : SeaStateStatistics
        Its statistics.
    height : float
        Measured counterpart of `wave.hm0` or `wave.height` [m].

    Returns
    -------
    list[str]
        Warning messages; empty if none applies.
    """
    messages, target = [], plan.source.height
    if math.isnan(height):
        messages.append("The incident waves could not be separated from their reflection.")
    elif abs(height / target - 1) > _MAX_HEIGHT_ERROR:
        messages.append(
            f"The incident waves missed their target: {height:.3g} m against {target:g} m. The"
            " results are those of the measured height. Steep waves break or decay before the toe;"
            " shorten the flume, or set a finer numerics.spacing."
        )
    if abs(statistics.mean_level_m) > _MAX_LEVEL_ERROR * target:
        messages.append(
            f"The mean level at the toe was {statistics.mean_level_m:+.2g} m from still water,"
            " which changes the freeboard. The return flow is too large, or water is stored behind"
            " the shoreline."
        )
    if plan.bed.has_crest and math.isnan(statistics.mean_discharge_m2_s):
        messages.append(
            "The mean discharge is not resolved: too few particles or waves overtopped. Use its"
            " upper limit, which a finer numerics.spacing and a larger wave.count reduce."
        )
    if plan.bed.has_crest and (regime := describe_unvalidated_regime(plan)):
        messages.append(
            f"The mean discharge has not been validated for {regime}. Its interval assumes an error"
            f" of a factor of {discharge_interval.UNVALIDATED_ERROR_FACTOR:g}."
        )
    return messages
