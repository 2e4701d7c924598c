"""The first wave at each gauge of a test, from gauge records, video or simulation."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crestline.core.constants import GRAVITY
from crestline.flume.settings.recordings import WaveSettings
from crestline.flume.wave_analysis.gauge_analysis import (
    GaugeTrace,
    MeasuredWave,
    WaveGauge,
    measure_gauge,
)
from crestline.physics.linear_waves import compute_wavenumber

_CELERITY_RATIO_RANGE = (0.5, 1.5)
"""Plausible range of the ratio of measured to theoretical celerity."""


def measure_gauges(gauges: Sequence[WaveGauge], settings: WaveSettings) -> list[GaugeTrace]:
    """Measure the first wave at each gauge, including its celerity and length.

    Parameters
    ----------
    gauges : Sequence[WaveGauge]
        The gauges of one test, on a common time base.
    settings : WaveSettings
        Analysis options.

    Returns
    -------
    list[GaugeTrace]
        One trace per gauge, in order.
    """
    traces = [measure_gauge(gauge, settings) for gauge in gauges]
    ranges = [float(np.ptp(trace.elevation)) if len(trace.time) else 0.0 for trace in traces]
    if any(
        "sea state" in trace.wave.flags and size > max(ranges) / 2
        for trace, size in zip(traces, ranges, strict=True)
    ):
        return [_discard_first_wave(trace) if len(trace.time) else trace for trace in traces]
    timed = [
        trace
        for trace in traces
        if not math.isnan(trace.gauge.position + trace.centroid_time)
        and "reflection at crest" not in trace.wave.flags
    ]
    return [replace(trace, wave=_add_celerity(trace, timed)) for trace in traces]


def _discard_first_wave(trace: GaugeTrace) -> GaugeTrace:
    """Blank the wave of a gauge whose test is a sea state."""
    gauge, zero = trace.gauge, trace.wave.zero_m
    wave = MeasuredWave(gauge.name, zero_m=zero, position_m=gauge.position, depth_m=gauge.depth)
    return replace(trace, wave=replace(wave, flags=("sea state",)))


def _add_celerity(trace: GaugeTrace, timed: list[GaugeTrace]) -> MeasuredWave:
    """Add celerity and length, from the travel time to neighbours in `timed`, else from theory."""
    wave, position = trace.wave, trace.gauge.position
    if math.isnan(wave.amplitude_m):
        return wave
    celerity, source = compute_theoretical_celerity(wave), "theory"
    sides = [
        [other for other in timed if sign * (other.gauge.position - position) > 0]
        for sign in (-1, 1)
    ]
    neighbours = [
        min(side, key=lambda t: abs(t.gauge.position - position)) for side in sides if side
    ]
    if neighbours and any(trace is other for other in timed):
        segments = [
            (n.gauge.position - position, n.centroid_time - trace.centroid_time) for n in neighbours
        ]
        # A crest in a dispersive train travels between its own phase speed and a long wave's.
        long_wave = math.sqrt(GRAVITY * (wave.depth_m + wave.amplitude_m))
        low = _CELERITY_RATIO_RANGE[0] * np.fmin(celerity, long_wave)
        high = _CELERITY_RATIO_RANGE[1] * long_wave
        segments = [(x, t) for x, t in segments if low * abs(t) < abs(x) < high * abs(t)]
        if not segments or len({x * t > 0 for x, t in segments}) > 1:
            return replace(wave, flags=(*wave.flags, "celerity implausible"))
        distance, duration = np.abs(segments).sum(axis=0)
        celerity, source = float(distance / duration), "gauges"
    if math.isnan(celerity):
        return wave
    return replace(
        wave, celerity_m_s=celerity, length_m=celerity * wave.period_s, celerity_from=source
    )


def compute_theoretical_celerity(wave: MeasuredWave) -> float:
    """Compute a wave's celerity from theory, for still-water depth h and amplitude a.

    A solitary wave has c = √(g (h + a)). A wave with a trough below -0.1 a, or a period under 4
    √(h/g), follows the linear dispersion relation ω² = g k tanh(k (h + a)).

    Parameters
    ----------
    wave : MeasuredWave
        Wave with a measured amplitude.

    Returns
    -------
    float
        Celerity [m/s]; NaN if the dispersion relation applies and the period is unknown.
    """
    depth = wave.depth_m + wave.amplitude_m
    long_wave_speed = math.sqrt(GRAVITY * depth)
    has_trough = np.fmin(wave.trough_m, wave.leading_trough_m) < -0.1 * wave.amplitude_m
    is_short = wave.period_s < 4 * math.sqrt(wave.depth_m / GRAVITY)
    if not (has_trough or is_short):
        return long_wave_speed
    return 2 * math.pi / (wave.period_s * float(compute_wavenumber(1 / wave.period_s, depth)))
