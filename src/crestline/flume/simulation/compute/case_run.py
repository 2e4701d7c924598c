"""Result of one simulated case, with its optional convergence check."""

from dataclasses import dataclass

from crestline.core.stored_keys import get_stored_values
from crestline.flume.simulation.compute.quality_warnings import list_quality_warnings
from crestline.flume.simulation.compute.results import CaseResults
from crestline.flume.simulation.compute.time_loop import SimulationRecord
from crestline.flume.simulation.compute.uncertainty import (
    FlowRegime,
    classify_regime,
    estimate_ranges,
)

REFINEMENT_RATIO = 1.5
"""Original particle spacing divided by the refined spacing."""
REFINEMENT_KEYS = (
    "mean_discharge_m2_s",
    "max_volume_m3_per_m",
    "ru2_m",
    "runup_m",
    "overtopping_m3_per_m",
    "peak_discharge_m2_s",
    "overtopping_duration_s",
    "crest_depth_m",
    "incident_height_m",
    "peak_wall_pressure_pa",
    "peak_wall_force_n_per_m",
    "entry_velocity_m_s",
    "entry_thickness_m",
    "effective_mass_kg",
    "amplitude_m",
    "wave_height_m",
)


@dataclass(frozen=True)
class CaseRun:
    """Result of `run_case`.

    Attributes
    ----------
    name : str
        Name of the case file.
    record : SimulationRecord
        Time series, profiles and particle frames.
    results : CaseResults
        Scalar results.
    solver_cpu_s : float
        CPU time of the solver, excluding compilation [s].
    refined : CaseResults | None
        Results of the same case at a finer spacing, if requested.
    """

    name: str
    record: SimulationRecord
    results: CaseResults
    solver_cpu_s: float
    refined: CaseResults | None = None

    @property
    def changes(self) -> dict[str, float]:
        """Change of each result on refinement, as a fraction of the larger of the two values."""
        if self.refined is None:
            return {}
        original, refined = get_stored_values(self.results), get_stored_values(self.refined)
        pairs = {name: (original.get(name, 0), refined.get(name, 0)) for name in REFINEMENT_KEYS}
        return {
            name: (fine - coarse) / max(fine, coarse)
            for name, (coarse, fine) in pairs.items()
            if coarse + fine > 0
        }

    @property
    def regime(self) -> FlowRegime:
        """How the wave meets the face, which decides the width of `ranges`."""
        return classify_regime(self.record, self.results)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Lower and upper limit of each headline result by key, including any refined value."""
        ranges = estimate_ranges(self.record, self.results)
        refined = get_stored_values(self.refined) if self.refined else {}
        for key, (low, high) in ranges.items():
            if (value := refined.get(key, 0)) > 0:
                ranges[key] = min(low, value), max(high, value)
        return ranges

    @property
    def cautions(self) -> list[str]:
        """Warnings about the reliability of the results."""
        return list_quality_warnings(self.record, self.results)
