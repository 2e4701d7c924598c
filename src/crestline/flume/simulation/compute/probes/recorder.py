"""Recording of all virtual instruments as time series."""

from array import array
from collections import defaultdict

import numpy as np

from crestline.core.arrays import Floats
from crestline.flume.simulation.compute.probes.incident_wave import IncidentWaveTracker
from crestline.flume.simulation.compute.probes.sensors import (
    FaceProbe,
    SurfaceProbe,
    read_budget,
    read_crest,
    read_max_speed,
    read_paddle,
)
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan
from crestline.flume.simulation.compute.slides.impact_tracking import SlideTracker
from crestline.flume.simulation.compute.slides.source import LandslideSource
from crestline.flume.simulation.compute.sph.solver import SphSolver
from crestline.flume.simulation.compute.sph.state import BlowUpError, X
from crestline.flume.wave_analysis.crest_detection import smooth_gaussian

ENERGY_SERIES = ("kinetic_j_per_m", "potential_j_per_m", "elastic_j_per_m", "outflow_j_per_m")


class SeriesRecorder:
    """All probes of the simulation `plan`, and their readings by heading of series.csv."""

    def __init__(self, plan: SimulationPlan) -> None:
        self.plan, self.surface, self.face = plan, SurfaceProbe(plan), FaceProbe(plan)
        self.incident = IncidentWaveTracker(plan)
        self.slide = None
        if isinstance(plan.source, LandslideSource):
            self.slide = SlideTracker(plan.source, plan.scheme.spacing)
        self.series: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._max_kinetic = 0.0

    def read_probes(self, solver: SphSolver) -> dict[str, float]:
        """Read every probe, and append the values to `series`.

        Parameters
        ----------
        solver : SphSolver
            Solver at the time of the reading.

        Returns
        -------
        dict[str, float]
            Values by series name.

        Raises
        ------
        BlowUpError
            If the total energy has increased in a case without a moving boundary.
        """
        plan, x, elevation = self.plan, self.surface.x, self.surface.measure_elevation(solver)
        self.incident.track_crest(solver, x, elevation)
        levels = np.interp(self.surface.gauges, x, elevation)
        reading = {
            "time_s": solver.time,
            **{f"gauge_{number}_m": level for number, level in enumerate(levels, start=1)},
            **self.face.read_face(solver, x, elevation),
            **read_crest(solver, plan),
            **read_max_speed(solver, plan),
            **read_budget(solver),
        }
        if not plan.depth:
            reading["front_x_m"] = (
                float(solver.get_field(X).max(initial=0)) + plan.scheme.spacing / 2
            )
        if plan.case.wave.has_paddle:
            reading |= read_paddle(solver, plan)
        if self.slide:
            reading |= self.slide.read_slide(solver, x, elevation)
        for name, value in reading.items():
            self.series[name].append(float(value))
        if not plan.source.is_driven:
            self._check_energy(solver.time)
        return reading

    def build_series(self, interval: float) -> dict[str, Floats]:
        """Convert the series to arrays; for a slide, filter acoustic noise from the wall loads.

        Parameters
        ----------
        interval : float
            Time between readings [s].

        Returns
        -------
        dict[str, Floats]
            Arrays by series name.
        """
        series = {name: np.array(values) for name, values in self.series.items()}
        if self.slide:
            # The impact excites a vertical acoustic mode, an artefact of the low sound speed.
            period = 4 * self.plan.depth / self.plan.scheme.sound_speed
            for name in series:
                if name.startswith(("wall_force", "wall_pressure", "pressure_")):
                    series[name] = smooth_gaussian(series[name], 0.45 * period / interval)
        return series

    def _check_energy(self, time: float) -> None:
        """Raise BlowUpError if the total energy has increased, which reveals a mild instability."""
        initial, current = (
            sum(self.series[name][index] for name in ENERGY_SERIES) for index in (0, -1)
        )
        self._max_kinetic = max(self._max_kinetic, self.series["kinetic_j_per_m"][-1])
        # As the particles settle, the surface can rise by a fraction of the spacing.
        settling = 0.2 * self.plan.scheme.spacing / self.plan.source.top * initial
        if not current - initial < 0.2 * self._max_kinetic + settling:
            raise BlowUpError(f"the water gained energy without forcing at t = {time:.4g} s")
