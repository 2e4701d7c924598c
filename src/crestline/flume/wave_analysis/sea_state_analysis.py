"""One irregular-wave test: its gauges, incident waves, run-up and overtopping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from crestline.core.arrays import Floats
from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.core.text import format_list
from crestline.flume.settings.recordings import SpectrumSettings
from crestline.flume.wave_analysis.campaign import find_gauge_index
from crestline.flume.wave_analysis.fault_detection import RepairedRecord, repair_record
from crestline.flume.wave_analysis.gauge_analysis import MIN_READINGS, WaveGauge
from crestline.flume.wave_analysis.incident_sea import IncidentSea, measure_incident_sea
from crestline.flume.wave_analysis.individual_waves import (
    compute_exceedance_value,
    find_separated_peaks,
)
from crestline.flume.wave_analysis.overtopping_volumes import (
    OvertoppingVolumes,
    measure_overtopping,
)
from crestline.flume.wave_analysis.sea_state_gauge import (
    PreparedGauge,
    SeaState,
    SeaStateTrace,
    list_raised_flags,
    measure_sea_state,
    prepare_gauge,
    resolve_band,
)


@dataclass(frozen=True)
class SeaStateRecord:
    """The instruments of one test.

    Attributes
    ----------
    runup : WaveGauge | None
        Vertical level of the waterline on the structure [m].
    overtopping : WaveGauge | None
        Cumulative overtopping, with `level` in m³ per metre of crest.
    """

    gauges: list[WaveGauge]
    runup: WaveGauge | None
    overtopping: WaveGauge | None
    notes: list[str]
    origin: DataOrigin


@dataclass(frozen=True)
class RunupStatistics:
    """The run-up maxima above still water [m] at `times` [s], and Ru2% with its standard error."""

    times: Floats
    maxima: Floats
    ru2: float
    ru2_error: float


@dataclass(frozen=True)
class SeaStateTest:
    """The analysis of one test. A result is None if it was not recorded or `flags` says why.

    Attributes
    ----------
    has_array : bool
        Whether three or more gauges have positions, so that `incident` was attempted.
    wave_count : float
        Number of waves in the window, to which Ru2% and the overtopping probability refer.
    flags : tuple[str, ...]
        Flags of the whole test; each gauge has its own too.
    """

    name: str
    traces: list[SeaStateTrace] = field(default_factory=list)
    has_array: bool = False
    incident: IncidentSea | None = None
    runup: RunupStatistics | None = None
    overtopping: OvertoppingVolumes | None = None
    wave_count: float = math.nan
    flags: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    origin: DataOrigin = DataOrigin.AS_GIVEN

    @property
    def measured_traces(self) -> list[SeaStateTrace]:
        """The gauges that have a sea state."""
        return [trace for trace in self.traces if trace.spectrum]


def analyse_test(name: str, record: SeaStateRecord, settings: SpectrumSettings) -> SeaStateTest:
    """Analyse all instruments of a test over one common window.

    Parameters
    ----------
    name : str
        Name of the test.
    record : SeaStateRecord
        Its instruments.
    settings : SpectrumSettings
        Analysis options.

    Returns
    -------
    SeaStateTest
        The results and flags.

    Raises
    ------
    InputError
        If `settings.array` is invalid, or a frequency option excludes the dominant waves.
    """
    prepared = [prepare_gauge(gauge, settings.start) for gauge in record.gauges]
    live = _select_live_gauges([item for item in prepared if isinstance(item, PreparedGauge)])
    interval = (
        max((g.record.time[g.window.samples.start] for g in live), default=math.nan),
        min((g.record.time[g.window.samples.stop - 1] for g in live), default=math.nan),
    )
    traces = []
    for gauge, item in zip(record.gauges, prepared, strict=True):
        if isinstance(item, str):
            blank = SeaState(gauge.name, position_m=gauge.position, depth_m=gauge.depth)
            traces.append(SeaStateTrace(gauge, replace(blank, flags=(item,))))
        else:
            _check_frequencies(gauge, item, settings)
            traces.append(measure_sea_state(gauge, item, interval, settings))
    array = _select_array(name, traces, settings)
    test = SeaStateTest(name, traces, bool(array), notes=record.notes, origin=record.origin)
    if not (measured := [trace.sea_state for trace in test.measured_traces]):
        return test
    flags: dict[str, bool | np.bool_] = {}
    incident = measure_incident_sea(array, settings, flags) if array else None
    period = float(np.median([sea_state.tm_s for sea_state in measured]))
    test = replace(test, incident=incident, wave_count=(interval[1] - interval[0]) / period)
    if incident and incident.gains:
        gains = ", ".join(f"{gauge} {gain:.2f}" for gauge, gain in incident.gains.items())
        test = replace(test, notes=[*test.notes, f"{name}: the relative gains are {gains}."])
    if record.runup and (repaired := _repair_channel(record.runup, period, interval, flags)):
        zero = _find_runup_zero(repaired, record.gauges, settings)
        if zero is None:
            hm0 = max(sea_state.hm0_m for sea_state in measured)
            is_offset = abs(np.median(repaired.values)) > hm0
            flags["run-up zero unknown" if is_offset else "run-up zero assumed"] = True
        if not flags.get("run-up zero unknown"):
            runup = _measure_runup(repaired, zero or 0.0, interval, period, flags)
            test = replace(test, runup=runup)
    if record.overtopping and (
        repaired := _repair_channel(record.overtopping, period, interval, flags)
    ):
        test = replace(test, overtopping=_measure_tank(repaired, interval, period, flags))
    return replace(test, flags=list_raised_flags(flags))


def _select_live_gauges(gauges: list[PreparedGauge]) -> list[PreparedGauge]:
    """Select the gauges that set the window: not those that failed early or see no waves."""
    candidates = [gauge for gauge in gauges if gauge.window.is_stationary] or gauges
    durations = [float(np.ptp(g.record.time[g.window.samples])) for g in candidates]
    return [g for g, t in zip(candidates, durations, strict=True) if t > 0.7 * max(durations)]


def _check_frequencies(
    gauge: WaveGauge, prepared: PreparedGauge, settings: SpectrumSettings
) -> None:
    """Raise InputError if the frequency options leave no band of short waves."""
    period = prepared.period
    low, high = resolve_band(period, gauge.depth, settings)
    start = max(low, settings.split_frequency or 0)
    high = min(high, 0.5 / prepared.time_step)
    if high * period < 1 or start > high / 1.5:
        raise InputError(
            f"Gauge {gauge.name!r}: the band from {start:.3g} to {high:.3g} Hz leaves no short"
            f" waves; the dominant frequency is {1 / period:.3g} Hz.",
            hint="Check --min-frequency, --max-frequency and --split-frequency.",
        )


def _select_array(
    name: str, traces: list[SeaStateTrace], settings: SpectrumSettings
) -> list[SeaStateTrace]:
    """Select the gauges for the separation; none unless there are three distinct positions."""
    names = [trace.gauge.name for trace in traces]
    named = [traces[find_gauge_index(names, g, f"Test {name}: --array")] for g in settings.array]
    array = [trace for trace in named or traces if not math.isnan(trace.gauge.position)]
    if len({trace.gauge.position for trace in array}) >= 3:
        return array
    if named:
        raise InputError(
            f"--array needs three gauges at distinct positions, got {format_list(settings.array)}.",
            hint="Repeat --array for each gauge, and add --positions.",
        )
    return []


def _repair_channel(
    channel: WaveGauge,
    period: float,
    interval: tuple[float, float],
    flags: dict[str, bool | np.bool_],
) -> RepairedRecord | None:
    """Repair a run-up or overtopping record; None, with a flag, if it misses much of `interval`."""
    inside = channel.level[(channel.time >= interval[0]) & (channel.time <= interval[1])]
    is_present = ~np.isnan(inside)
    if is_present.mean() < 0.9 or is_present.sum() < MIN_READINGS:
        flags["structure data missing"] = True
        return None
    return repair_record(channel.time, channel.level, min_wave_duration=period / 10)


def _find_runup_zero(
    record: RepairedRecord, gauges: Sequence[WaveGauge], settings: SpectrumSettings
) -> float | None:
    """Return the run-up gauge's reading in still water [m]; None if the record has none."""
    if not settings.zero:
        return 0.0
    still_until = settings.still_until
    if still_until is None:
        # The still water may precede --start.
        prepared = (prepare_gauge(gauge, -math.inf) for gauge in gauges)
        first = next((item for item in prepared if isinstance(item, PreparedGauge)), None)
        still_until = first.record.time[first.window.still_count] if first else -math.inf
    still = record.values[record.time < still_until]
    return float(np.median(still)) if len(still) >= MIN_READINGS else None


def _crop_record(record: RepairedRecord, interval: tuple[float, float]) -> tuple[Floats, Floats]:
    """Return the times [s] and values within `interval`."""
    inside = (record.time >= interval[0]) & (record.time <= interval[1])
    return record.time[inside], record.values[inside]


def _measure_runup(
    record: RepairedRecord,
    zero: float,
    interval: tuple[float, float],
    period: float,
    flags: dict[str, bool | np.bool_],
) -> RunupStatistics:
    """Find the run-up maxima and Ru2%, for waves of the mean `period` [s]. Updates `flags`."""
    time, values = _crop_record(record, interval)
    peaks = find_separated_peaks(values, 0.4 * period / (time[1] - time[0]))
    maxima, wave_count = values[peaks] - zero, float(np.ptp(time)) / period
    ru2, error = compute_exceedance_value(maxima, 0.02, wave_count)
    flags["too few waves for Ru2%"] = math.isnan(ru2)
    # Waves that reach the gauge's end, or the crest, all read the same.
    top = float(maxima.max(initial=0))
    top_count = np.count_nonzero(maxima > top - max(2 * record.noise, 0.005 * top))
    is_irregular = len(maxima) > 0 and maxima.std() > 0.1 * abs(maxima.mean())
    flags["run-up clipped"] = is_irregular and top_count >= max(0.02 * wave_count, 3)
    if flags["run-up clipped"]:
        ru2 = error = math.nan
    return RunupStatistics(time[peaks], maxima, ru2, error)


def _measure_tank(
    record: RepairedRecord,
    interval: tuple[float, float],
    period: float,
    flags: dict[str, bool | np.bool_],
) -> OvertoppingVolumes | None:
    """Measure the overtopping, with event times on the record's clock. Updates `flags`."""
    time, values = _crop_record(record, interval)
    overtopping = measure_overtopping(values, float(np.ptp(time)) / (len(time) - 1), period)
    duration = float(np.ptp(time))
    collected = overtopping.mean_discharge * duration
    # A discharge, a layer thickness or a falling reading is not a cumulative volume.
    is_varying = np.ptp(values) > 20 * record.noise
    if overtopping.pumped_duration > 0.3 * duration or (
        is_varying and collected < 0.3 * np.ptp(values)
    ):
        flags["overtopping not cumulative"] = True
        return None
    # With 10 events at random times, the last interval is this long in 0.35 % of the tests.
    times = overtopping.times
    if len(times) >= 10 and duration - times[-1] > 3 * np.diff(times, prepend=0).max() + 5 * period:
        flags["tank saturated"] = True
        return None
    flags["tank emptied"] = overtopping.pumped_duration > 0
    flags["few overtopping waves"] = len(overtopping.volumes) < 10
    if collected <= overtopping.min_volume:
        overtopping = replace(overtopping, mean_discharge=0.0)
    flags["small volumes undetected"] = not overtopping.has_reliable_count
    return replace(overtopping, times=times + time[0])
