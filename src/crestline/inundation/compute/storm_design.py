"""Draw training storms from a case's records.

Storm `index` depends only on the records, the seed and `index`, so a larger design extends a
smaller one and reuses its simulations.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks
from scipy.special import ndtri
from scipy.stats import qmc

from crestline.core.arrays import Floats
from crestline.flood_surrogate.site import FORCING_STEP, SAMPLES_PER_HOUR
from crestline.inundation.compute.storm_records import StormRecords

RUNOFF_STORM_HOURS = 48
STORM_TIDE_HOURS = 26
MIN_SEVERITY, MAX_SEVERITY = 0.3, 1.5
"""A storm's magnitude over that of the record's largest event."""
ROUGHNESS_LOG_SD = 0.15
RAIN_PATTERN_SD = (0.35, 0.35, 0.25)
"""Of the coefficients of x, y and xy in the rain's logarithm; x and y span -1 to 1."""
_MAX_EVENT_HOURS = 36
_MIN_DRY_HOURS = 6
_MAX_EVENT_COUNT = 30
_MAX_STRETCH = 1.5
_SHAPE_LOG_SD = 0.5
_RAMP_HOURS = 2


@dataclass(frozen=True)
class DesignStorm:
    """The forcing of one simulation. Sample `i` of each series is at `i * FORCING_STEP`.

    Attributes
    ----------
    severity : float
        Magnitude over that of the record's largest event.
    roughness_factor : float
        Multiplies Manning's n.
    rain_pattern : tuple of float
        See `RAIN_PATTERN_SD`; zeros for uniform rain.
    rain : ndarray or None
        Basin-mean rate in the step that ends at each sample [m/s].
    discharge : ndarray or None
        Sum of the inflows above their base flows [m³/s].
    level : ndarray or None
        Sea level above the initial one [m].
    """

    name: str
    hour_count: int
    severity: float
    roughness_factor: float = 1.0
    rain_pattern: tuple[float, ...] = (0.0, 0.0, 0.0)
    rain: Floats | None = None
    discharge: Floats | None = None
    level: Floats | None = None

    @property
    def times(self) -> Floats:
        """The time of each sample [s]."""
        return FORCING_STEP * np.arange(self.hour_count * SAMPLES_PER_HOUR + 1.0)


def design_storms(records: StormRecords, storm_count: int, seed: int) -> list[DesignStorm]:
    """Draw storms that cover the range of severity, roughness and rain pattern evenly.

    Parameters
    ----------
    records : StormRecords
        The case's forcing.
    storm_count : int
        Number of storms.
    seed : int
        Seed of the design.

    Returns
    -------
    list of DesignStorm
        The first is the record's largest event at `MAX_SEVERITY`. Every second one has uneven rain.
    """
    hour_count = STORM_TIDE_HOURS if records.is_tide_only else RUNOFF_STORM_HOURS
    sample_count = hour_count * SAMPLES_PER_HOUR + 1
    rain_events, flow_events = (
        None if record is None else _find_events(record)
        for record in (records.rain, records.discharge)
    )
    points = qmc.Halton(5, rng=seed).random(storm_count)
    storms = []
    for index, point in enumerate(points):
        rng, is_first = np.random.default_rng([seed, index]), index == 0
        # The dimension of base 2 would tie the severity to the parity of the index.
        severity = (
            MAX_SEVERITY if is_first else MIN_SEVERITY + (MAX_SEVERITY - MIN_SEVERITY) * point[1]
        )
        roughness_score = np.clip(ndtri(point[2]), -2, 2)
        pattern = np.zeros(3)
        if rain_events and index % 2:
            pattern = np.clip(rng.normal(size=3), -2, 2) * RAIN_PATTERN_SD
        runoff_severity = tide_severity = float(severity)
        if records.forcing == "level":
            runoff_severity = rng.uniform(0, MAX_SEVERITY)
        elif records.level is not None:
            tide_severity = rng.uniform(MIN_SEVERITY, MAX_SEVERITY)
        rain = discharge = level = None
        if rain_events:
            rain = runoff_severity * _chain_events(rain_events, sample_count, rng, is_first, 12)
        if flow_events:
            discharge = runoff_severity * _chain_events(flow_events, sample_count, rng, is_first, 3)
        if records.level is not None:
            level = _draw_storm_tide(records.level, tide_severity, sample_count, rng, is_first)
        storms.append(
            DesignStorm(
                f"storm {index + 1}",
                hour_count,
                float(severity),
                1.0 if is_first else float(np.exp(ROUGHNESS_LOG_SD * roughness_score)),
                tuple(pattern.tolist()),
                rain,
                discharge,
                level,
            )
        )
    return storms


def _find_events(record: Floats) -> list[Floats]:
    """Cut the largest events out of a non-negative record, in descending order of volume."""
    remaining = record.copy()
    events: list[Floats] = []
    width = min(_MAX_EVENT_HOURS * SAMPLES_PER_HOUR, len(record))
    while len(events) < _MAX_EVENT_COUNT and remaining.max() > 0.01 * record.max():
        totals = np.append(0, np.cumsum(remaining))
        start = int(np.argmax(totals[width:] - totals[:-width]))
        window = remaining[start : start + width]
        wet = np.flatnonzero(window > 0.01 * window.max())
        spells = np.split(wet, 1 + np.flatnonzero(np.diff(wet) > _MIN_DRY_HOURS * SAMPLES_PER_HOUR))
        spell = max(spells, key=lambda indices: window[indices].sum())
        events.append(window[spell[0] : spell[-1] + 1].copy())
        window[spell[0] : spell[-1] + 1] = 0
    return sorted(events, key=np.sum, reverse=True)


def _chain_events(
    events: list[Floats],
    sample_count: int,
    rng: np.random.Generator,
    starts_with_largest: bool,
    knot_count: int,
) -> Floats:
    """Join events, of which one reaches the record's peak rate or largest event volume.

    Each is stretched in time, and multiplied by a random curve through `knot_count` points, so
    that a record of a single design storm also gives varied shapes.
    """
    volumes = np.array([event.sum() for event in events])
    peak, weights = max(event.max() for event in events), np.sqrt(volumes)
    series = np.zeros(sample_count)
    spans: list[slice] = []
    start = 1 + int(rng.integers(6 * SAMPLES_PER_HOUR))
    while start < sample_count:
        event = events[rng.choice(len(events), p=weights / weights.sum())]
        factors = np.exp(rng.normal(0, _SHAPE_LOG_SD, knot_count))
        event = event * np.interp(
            np.linspace(0, knot_count - 1, len(event)), range(knot_count), factors
        )
        step_count = max(round(len(event) * _MAX_STRETCH ** rng.uniform(-1, 1)), 1)
        if starts_with_largest and not spans:
            event, step_count = events[0], len(events[0])
        edges = np.linspace(0, len(event), step_count + 1)
        totals = np.interp(edges, np.arange(len(event) + 1), np.append(0, np.cumsum(event)))
        rates = np.diff(totals) / np.diff(edges)
        rates *= min(peak / rates.max(), volumes[0] / rates.sum())
        series[start : start + step_count] = rates[: sample_count - start]
        spans.append(slice(start, start + step_count))
        start += step_count + int(rng.integers(2 * SAMPLES_PER_HOUR, 20 * SAMPLES_PER_HOUR))
    early_count = sum(span.start < sample_count / 2 for span in spans)
    main_index = 0 if starts_with_largest else rng.integers(early_count)
    for index, span in enumerate(spans):
        if index != main_index:
            series[span] *= rng.uniform(0.1, 0.8)
    return series


def _draw_storm_tide(
    record: Floats, severity: float, sample_count: int, rng: np.random.Generator, is_largest: bool
) -> Floats:
    """Stretch the record around a high water, and scale or raise it to `severity` [m]."""
    base = min(float(np.median(record)), 0.0)
    heights = record - base
    peaks, _ = find_peaks(
        np.pad(heights, 1, constant_values=-np.inf), distance=3 * SAMPLES_PER_HOUR
    )
    peaks = peaks[np.argsort(-heights[peaks - 1])][:_MAX_EVENT_COUNT] - 1
    weights = np.maximum(heights[peaks], 1e-6) ** 2
    peak = peaks[0] if is_largest else rng.choice(peaks, p=weights / weights.sum())
    stretch = 1.0 if is_largest else _MAX_STRETCH ** rng.uniform(-1, 1)
    offsets = np.arange(sample_count) - int(rng.uniform(0.3, 0.85) * sample_count)
    last = len(record) - 1  # A short record is mirrored at its ends.
    positions = last - np.abs((peak + offsets / stretch) % (2 * last) - last)
    levels = np.interp(positions, np.arange(len(record)), heights)
    target = severity * heights.max()
    if levels.max() > target:
        levels = np.where(levels > 0, levels * target / levels.max(), levels)
    else:
        half_width = SAMPLES_PER_HOUR * 1.5 * 6 ** rng.uniform()
        surge = np.cos(np.pi / 2 * np.clip(offsets / half_width, -1, 1)) ** 2
        is_raised = surge > 1e-3
        levels += surge * np.min((target - levels[is_raised]) / surge[is_raised])
    ramp = np.minimum(np.arange(sample_count) / (_RAMP_HOURS * SAMPLES_PER_HOUR), 1)
    ramped_levels: Floats = (base + levels) * np.sin(np.pi / 2 * ramp) ** 2
    return ramped_levels
