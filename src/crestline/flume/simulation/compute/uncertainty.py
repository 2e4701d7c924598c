"""Range of each headline result, from the measured error of the solver in its regime.

The margins envelop the errors and refinement changes in docs/validation/flume.md. They are not
confidence intervals.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

from crestline.core.stored_keys import get_stored_values
from crestline.flume.simulation.compute.results import CaseResults, SeaStateResults, SlideResults
from crestline.flume.simulation.compute.slides.source import LandslideSource
from crestline.flume.simulation.compute.time_loop import SimulationRecord
from crestline.tables.declarations import FAST_SLIDE_FROUDE

MIN_CREST_PARTICLES = 3
"""Flow depth on the crest, in spacings, below which the overtopping has not converged."""
# Particle speed / long-wave celerity. Unbroken waves up to H/h = 0.6 stay under 0.7, and a
# breaker's jet that is barely resolved reaches 0.97.
_BREAKING_SPEED_RATIO = 0.85
_MAX_WALL_COT_SLOPE, _MIN_GENTLE_COT_SLOPE = 0.2, 6
_NORMAL_QUANTILE_95 = 1.645


class FlowRegime(StrEnum):
    """How the wave meets the face, which decides the solver's error."""

    UNBROKEN = "unbroken"
    GENTLE_SLOPE = "unbroken on a gentle slope"
    BREAKING = "breaking"
    WALL_JET = "breaking on a wall"

    @property
    def is_breaking(self) -> bool:
        """Whether the wave breaks or splashes before its run-up peaks."""
        return self in (FlowRegime.BREAKING, FlowRegime.WALL_JET)


@dataclass(frozen=True)
class ErrorMargin:
    """The true value is between value / (1 + `below`) and value × (1 + `above`)."""

    below: float
    above: float

    def multiply_by(self, factor: float) -> ErrorMargin:
        """Return both margins times `factor`."""
        return ErrorMargin(self.below * factor, self.above * factor)

    def compound_with(self, other: ErrorMargin) -> ErrorMargin:
        """Return the margin of this error and the `other` together."""
        return ErrorMargin(
            (1 + self.below) * (1 + other.below) - 1, (1 + self.above) * (1 + other.above) - 1
        )

    def include_ratio(self, ratio: float) -> ErrorMargin:
        """Return the margin, widened so that the range includes `ratio` times the value."""
        return ErrorMargin(self.below, max(self.above, ratio - 1))

    def raise_to(self, exponent: float) -> ErrorMargin:
        """Return the margin of the value to the power `exponent`."""
        return ErrorMargin((1 + self.below) ** exponent - 1, (1 + self.above) ** exponent - 1)


_UNBROKEN = ErrorMargin(0.09, 0.09)
_RUNUP_MARGINS = {
    FlowRegime.UNBROKEN: _UNBROKEN,
    FlowRegime.GENTLE_SLOPE: ErrorMargin(0.15, 0.15),
    FlowRegime.BREAKING: ErrorMargin(0.2, 0.35),
    FlowRegime.WALL_JET: ErrorMargin(0.2, 0.75),
}
_TONGUE_LENGTH = ErrorMargin(0.15, 0.3)
_IMPACT_LOAD = ErrorMargin(0.3, 0.3)
_SOLITARY_HEIGHT, _BROKEN_HEIGHT = ErrorMargin(0.02, 0.02), ErrorMargin(0.3, 0.3)
_BLOCK_WAVE, _VISCOPLASTIC_WAVE = ErrorMargin(0.3, 0.43), ErrorMargin(0.45, 0.4)
_FAST_VISCOPLASTIC_WAVE = ErrorMargin(1.4, 0.43)
# Each quantity scales as this power of the run-up's excess over the freeboard, as over a weir.
EXCESS_EXPONENTS = {
    "overtopping_m3_per_m": 2.0,
    "peak_discharge_m2_s": 1.5,
    "crest_depth_m": 1.0,
    "overtopping_duration_s": 0.5,
}


def classify_regime(record: SimulationRecord, results: CaseResults) -> FlowRegime:
    """Classify a simulation by its fastest particle and by the slope under the run-up.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.
    results : CaseResults
        Scalar results of `record`.

    Returns
    -------
    FlowRegime
        The regime.
    """
    plan, rise = record.plan, max(results.runup_m, results.spacing_m)
    cot_slope = (plan.bed.find_face_x(plan.depth + rise) - plan.bed.find_face_x(plan.depth)) / rise
    before_peak = record.series["fastest_m_s"][: record.series["runup_tip_m"].argmax() + 1]
    if before_peak.max() > _BREAKING_SPEED_RATIO * plan.source.speed:
        return FlowRegime.WALL_JET if cot_slope < _MAX_WALL_COT_SLOPE else FlowRegime.BREAKING
    return FlowRegime.GENTLE_SLOPE if cot_slope > _MIN_GENTLE_COT_SLOPE else FlowRegime.UNBROKEN


def estimate_ranges(
    record: SimulationRecord, results: CaseResults
) -> dict[str, tuple[float, float]]:
    """Estimate the range that contains the true value of each headline result.

    Parameters
    ----------
    record : SimulationRecord
        Finished simulation.
    results : CaseResults
        Scalar results of `record`.

    Returns
    -------
    dict[str, tuple[float, float]]
        Lower and upper limit, by key of summary.json. A result that is zero, not measured or only
        a lower bound has none.
    """
    coarseness = max(results.spacing_m / record.plan.source.spacing, 1)
    if isinstance(results, SeaStateResults):
        margins = _estimate_sea_state_margins(record, results, coarseness)
    else:
        margins = _estimate_single_wave_margins(record, results, coarseness)
    values = get_stored_values(results)
    return {
        key: (values[key] / (1 + margin.below), values[key] * (1 + margin.above))
        for key, margin in margins.items()
        if 0 < values[key] < math.inf
    }


def _estimate_single_wave_margins(
    record: SimulationRecord, results: CaseResults, coarseness: float
) -> dict[str, ErrorMargin]:
    """Return the margins by key, at `coarseness` times the default spacing."""
    plan, regime = record.plan, classify_regime(record, results)
    generation = _select_generation_margin(record, results)
    runup = _RUNUP_MARGINS[regime].multiply_by(coarseness)
    incident = _BROKEN_HEIGHT if regime.is_breaking else _UNBROKEN
    if plan.case.wave.kind == "solitary":
        incident = _SOLITARY_HEIGHT
    margins = {"incident_height_m": incident.multiply_by(coarseness)}
    if record.runup_has_peaked:
        margins |= _estimate_load_margins(results, regime, coarseness)
    if results.runup_m and not results.runup_is_lower_bound:
        margins["runup_m"] = runup.include_ratio(results.runup_tip_m / results.runup_m)
        if regime.is_breaking and plan.case.gauges.runup == "tip":
            margins["runup_m"] = runup.compound_with(_TONGUE_LENGTH)
    margins = {key: margin.compound_with(generation) for key, margin in margins.items()}
    if isinstance(results, SlideResults):
        margins |= dict.fromkeys(("amplitude_m", "wave_height_m", "A", "H"), generation)
    if results.overtopping_m3_per_m and not results.overtopping_is_lower_bound:
        excess = _estimate_excess_margin(results, runup.compound_with(generation))
        margins |= {key: excess.raise_to(power) for key, power in EXCESS_EXPONENTS.items()}
    return margins


def _estimate_sea_state_margins(
    record: SimulationRecord, results: SeaStateResults, coarseness: float
) -> dict[str, ErrorMargin]:
    """Return the margins by key, at `coarseness` times the default spacing."""
    regime = classify_regime(record, results)
    margins = _estimate_load_margins(results, regime, coarseness)
    # A wave train has fewer particles in its height than a single wave, so its run-up never has
    # the margin of an unbroken wave.
    runup = _RUNUP_MARGINS[regime if regime.is_breaking else FlowRegime.BREAKING]
    runup = runup.multiply_by(coarseness)
    if not results.runup_is_lower_bound:
        margins["runup_m"] = runup
    if (ru2 := results.ru2_m) > 0:
        sampling = _NORMAL_QUANTILE_95 * results.ru2_error_m / ru2
        margins["ru2_m"] = ErrorMargin(
            math.hypot(runup.below, sampling), math.hypot(runup.above, sampling)
        )
    if (mean := results.mean_discharge_m2_s) > 0:
        discharge = ErrorMargin(
            mean / results.mean_discharge_low_m2_s - 1, results.mean_discharge_high_m2_s / mean - 1
        )
        # The largest waves carry much of the discharge, so they share its relative error.
        margins |= dict.fromkeys(("mean_discharge_m2_s", "max_volume_m3_per_m"), discharge)
        excess = discharge.raise_to(1 / EXCESS_EXPONENTS["overtopping_m3_per_m"])
        margins |= {key: excess.raise_to(power) for key, power in EXCESS_EXPONENTS.items()}
    return margins


def _estimate_load_margins(
    results: CaseResults, regime: FlowRegime, coarseness: float
) -> dict[str, ErrorMargin]:
    """Return the margins of the peak force and pressure; the latter includes any impact."""
    load = (_IMPACT_LOAD if regime.is_breaking else _UNBROKEN).multiply_by(coarseness)
    margins = dict.fromkeys(("peak_wall_pressure_pa", "peak_wall_force_n_per_m"), load)
    if regime.is_breaking and results.peak_wall_pressure_pa:
        ratio = results.impact_pressure_pa / results.peak_wall_pressure_pa
        margins["peak_wall_pressure_pa"] = load.include_ratio(ratio * (1 + load.above))
    return margins


def _select_generation_margin(record: SimulationRecord, results: CaseResults) -> ErrorMargin:
    """Return the error of a slide's wave; any other wave is prescribed, and has none."""
    source = record.plan.source
    if not (isinstance(source, LandslideSource) and isinstance(results, SlideResults)):
        return ErrorMargin(0, 0)
    if source.is_block:
        return _BLOCK_WAVE
    return _FAST_VISCOPLASTIC_WAVE if results.Fr > FAST_SLIDE_FROUDE else _VISCOPLASTIC_WAVE


def _estimate_excess_margin(results: CaseResults, runup: ErrorMargin) -> ErrorMargin:
    """Convert the margin of the run-up to that of its excess over the freeboard.

    The excess is about twice the flow depth on the crest, and is resolved to half a spacing.
    """
    excess = max(2 * results.crest_depth_m, results.spacing_m)
    amplified = runup.multiply_by(1 + results.freeboard_m / excess)
    resolution = results.spacing_m / 2 / excess
    return ErrorMargin(amplified.below + resolution, amplified.above + resolution)
