"""The incident sea at a test's array of gauges, with the checks of that array."""

import math
from dataclasses import dataclass, replace

import numpy as np

from crestline.core.arrays import Floats
from crestline.flume.settings.recordings import SpectrumSettings
from crestline.flume.wave_analysis.reflection import (
    SeparatedWaves,
    estimate_relative_gains,
    select_free_band,
    separate_waves,
)
from crestline.flume.wave_analysis.sea_state_gauge import SeaStateTrace, resolve_band
from crestline.flume.wave_analysis.spectra import (
    SpectralParameters,
    apply_hm0_error_floor,
    compute_spectral_parameters,
)

_MAX_MISFIT = 0.1
"""Fraction of the variance that the separation may leave unexplained."""
_GAIN_TOLERANCE, _MAX_GAIN_RATIO = 0.04, 3
"""A gauge that differs from the median one by more is rescaled; by that ratio, it has failed."""


@dataclass(frozen=True)
class IncidentSea:
    """The separated waves at the first of `gauges`, and their reflection coefficient.

    Attributes
    ----------
    reflected_hm0 : float
        Hm0 of the reflected waves, with the long ones [m].
    reflected_density : Floats
        Variance density of the reflected waves at `incident.frequency` [m²/Hz].
    gains : dict[str, float]
        By gauge name, the factor by which its readings were divided; empty if none was rescaled.
    """

    gauges: tuple[str, ...]
    incident: SpectralParameters
    reflected_hm0: float
    reflected_density: Floats
    coefficient: float
    coefficient_error: float
    gains: dict[str, float]


def measure_incident_sea(
    array: list[SeaStateTrace], settings: SpectrumSettings, flags: dict[str, bool | np.bool_]
) -> IncidentSea | None:
    """Separate the waves at the working gauges of an array.

    Parameters
    ----------
    array : list[SeaStateTrace]
        Gauges with positions.
    settings : SpectrumSettings
        Analysis options; `wall` and the frequencies are used.
    flags : dict[str, bool]
        The test's flags, which this function updates.

    Returns
    -------
    IncidentSea | None
        The separated waves; None if `flags` says why not.
    """
    array = [trace for trace in array if trace.spectrum]
    longest = max((trace.time for trace in array), key=len, default=np.empty(0))
    array = [trace for trace in array if len(trace.time) == len(longest)]
    positions = np.array([trace.gauge.position for trace in array])
    if len(set(positions)) < 3:
        flags["array incomplete"] = True
        return None
    elevations = np.array([trace.elevation for trace in array])
    gaps, step = np.isnan(elevations).any(axis=0), float(np.ptp(longest)) / (len(longest) - 1)
    elevations = np.where(gaps, 0, elevations) / math.sqrt(max(1 - gaps.mean(), 1e-9))
    names, depths = [t.gauge.name for t in array], [t.gauge.depth for t in array]
    # A node at one gauge may hide the swell.
    split = min(trace.sea_state.split_frequency_hz for trace in array)
    free_band = select_free_band(elevations, step, split)
    is_regular = any("regular waves" in trace.sea_state.flags for trace in array)
    rescaled: dict[str, float] = {}
    # At a single frequency, some gains explain any misfit, such as that of a wrong position.
    if not is_regular:
        gains = estimate_relative_gains(elevations, step, positions, depths, free_band)
        if gains is not None and _GAIN_TOLERANCE < abs(np.log(gains)).max() < math.log(
            _MAX_GAIN_RATIO
        ):
            elevations = elevations / gains[:, None]
            rescaled = dict(zip(names, gains.tolist(), strict=True))
    if settings.wall is not None and settings.wall < positions.mean():
        positions = -positions
    waves = separate_waves(elevations, step, positions, depths, free_band)
    if settings.wall is None and _is_reversed(waves):
        waves = separate_waves(elevations, step, -positions, depths, free_band)
        flags["positions reversed"] = waves.misfit <= _MAX_MISFIT
    flags["singular spacing"] = math.isnan(waves.coefficient)
    flags["array misfit"] = waves.misfit > _MAX_MISFIT or _is_reversed(waves)
    if flags["singular spacing"] or flags["array misfit"]:
        return None
    flags["gauges rescaled"] = bool(rescaled)
    flags["partly singular"] = waves.unresolved_fraction > 0.03
    band = resolve_band(array[0].sea_state.tm10_s, depths[0], settings)
    incident, reflected = (
        compute_spectral_parameters(series, step, band, split)
        for series in (waves.incident, waves.reflected + 1e-9 * waves.incident)
    )
    if not is_regular:
        incident = apply_hm0_error_floor(incident, len(waves.incident) * step)
    # The share of the singular frequencies is interpolated, which standing waves make uncertain.
    array_error = waves.unresolved_fraction * waves.coefficient / 2
    # The misfit of regular waves is systematic, so it does not average out over frequencies.
    misfit_error = math.sqrt(waves.misfit) if is_regular else 0.0
    hm0_error = math.hypot(incident.hm0_error, math.hypot(array_error, misfit_error) * incident.hm0)
    return IncidentSea(
        gauges=tuple(names),
        incident=replace(incident, hm0_error=hm0_error),
        reflected_hm0=math.hypot(waves.coefficient * incident.hm0_short, reflected.hm0_long),
        reflected_density=np.interp(incident.frequency, reflected.frequency, reflected.density),
        coefficient=waves.coefficient,
        coefficient_error=math.hypot(waves.coefficient_error, array_error / 2, misfit_error / 2),
        gains=rescaled,
    )


def _is_reversed(waves: SeparatedWaves) -> bool:
    """Test whether the reflected waves are significantly higher than the incident ones."""
    return waves.coefficient > 1 + max(0.05, 2 * waves.coefficient_error)
