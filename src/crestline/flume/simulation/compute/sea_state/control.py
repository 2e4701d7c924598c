"""Control of a run with regular or irregular waves: wave maker, calibration and return flow."""

import math
from array import array
from collections.abc import Mapping, Sequence

import numpy as np

from crestline.core.arrays import Floats
from crestline.flume.simulation.compute.sea_state.return_flow import ReturnFlow
from crestline.flume.simulation.compute.sea_state.wave_maker import AbsorbingWaveMaker
from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan
from crestline.flume.simulation.compute.setup.wave_sources.periodic import (
    RAMP_PERIODS,
    PaddleDrive,
    PeriodicSource,
)
from crestline.flume.simulation.compute.sph.solver import SphSolver
from crestline.flume.simulation.compute.sph.state import PRESSURE
from crestline.flume.wave_analysis.individual_waves import find_zero_crossing_waves
from crestline.flume.wave_analysis.reflection import SeparatedWaves, separate_waves
from crestline.flume.wave_analysis.spectra import build_taper

_GAIN_LIMITS = (0.75, 1.5)
_PACKING_RELAXATION_PERIODS = 3
_FIRST_CALIBRATION_PERIODS = 5
_CALIBRATION_GROWTH = 1.15
"""Ratio of the record lengths at successive calibrations."""


def list_array_numbers(plan: SimulationPlan, source: PeriodicSource) -> range:
    """List the gauges that form the reflection array.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    source : PeriodicSource
        Its source.

    Returns
    -------
    range
        Their numbers in series.csv, counted from 1.
    """
    return range(1, len(plan.gauges) + 1)[-len(source.array_x) :]


def separate_array_waves(
    plan: SimulationPlan,
    source: PeriodicSource,
    series: Mapping[str, Sequence[float] | Floats],
    rows: slice,
) -> SeparatedWaves:
    """Separate the incident and reflected waves at the gauge array.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    source : PeriodicSource
        Its source.
    series : Mapping[str, Sequence[float] | Floats]
        Readings by heading of series.csv.
    rows : slice
        Readings to analyse.

    Returns
    -------
    SeparatedWaves
        The two wave trains at the array's first gauge.
    """
    numbers = list_array_numbers(plan, source)
    elevations = np.array([series[f"gauge_{number}_m"][rows] for number in numbers])
    time_step = series["time_s"][1] - series["time_s"][0]
    return separate_waves(elevations, time_step, source.array_x, source.depth)


def measure_regular_height(elevation: Floats, time_step: float) -> float:
    """Measure the mean crest-to-trough height of regular waves.

    Parameters
    ----------
    elevation : Floats
        Evenly sampled elevation about the mean level [m]; may be empty.
    time_step : float
        Sampling interval [s].

    Returns
    -------
    float
        Mean zero-crossing height [m]; NaN without a complete wave.
    """
    if not len(elevation):
        return math.nan
    waves = find_zero_crossing_waves(elevation, time_step, hysteresis=float(elevation.std()) / 2)
    return waves.average_highest(1)[0]


class SeaStateControl:
    """Everything that acts on the water between two readings.

    The paddle's gain is calibrated during the run, from the incident waves measured at the toe.
    That compensates for their decay along the flume.

    Parameters
    ----------
    plan : SimulationPlan
        Plan of the simulation.
    source : PeriodicSource
        Its source.
    solver : SphSolver
        Solver, whose last solid is the paddle.
    interval : float
        Time between readings [s].
    """

    def __init__(
        self, plan: SimulationPlan, source: PeriodicSource, solver: SphSolver, interval: float
    ) -> None:
        drive = solver.solids[-1].displacement
        if not isinstance(drive, PaddleDrive):
            raise TypeError(f"The last solid must have a PaddleDrive, got {drive!r}")
        self._plan, self._source, self._solver, self._drive = plan, source, solver, drive
        self._maker, self._pump = AbsorbingWaveMaker(source, drive, interval), ReturnFlow(plan)
        self._gauge_x, self._period_rows = source.array_x[0], source.signal.period / interval
        travel_rows = source.compute_travel_time(source.toe) / interval
        self._first_row = math.ceil(RAMP_PERIODS * self._period_rows + travel_rows)
        self._calibration_length = _FIRST_CALIBRATION_PERIODS * self._period_rows
        self._is_regular, self._interval = plan.case.wave.kind == "regular", interval
        # At this height above the floor, a kernel contains only water.
        x = np.linspace(source.depth, source.toe, 15)
        self._packing_points = np.column_stack([x, np.full(len(x), plan.scheme.support)])
        self._command, self._gain, self._volume, self._energy = (array("d") for _ in range(4))

    def apply_control(self, series: Mapping[str, Sequence[float]]) -> None:
        """Calibrate if that is due, return overtopped water, and drive the paddle.

        Parameters
        ----------
        series : Mapping[str, Sequence[float]]
            All readings, up to the solver's current time.
        """
        time = self._solver.time
        self._command.append(self._maker.compute_command(self._gauge_x, time))
        self._gain.append(self._maker.applied_gain)
        self._volume.append(self._pump.volume)
        self._energy.append(self._pump.energy)
        is_due = len(self._command) - self._first_row >= self._calibration_length
        if is_due and time < self._source.end_time:
            self._calibrate_gain(series)
            if self._is_regular:  # a few waves suffice, so follow any slow change
                self._first_row += round(self._period_rows)
            else:
                self._calibration_length *= _CALIBRATION_GROWTH
        self._pump.return_particles(self._solver, self._drive(time)[0])
        self._maker.update_control(self._solver)
        self._restore_packing()

    def complete_series(self, series: dict[str, Floats]) -> dict[str, Floats]:
        """Add the returned water, which the probes no longer find behind the crest, and the gain.

        Parameters
        ----------
        series : dict[str, Floats]
            Readings, one for each call of `apply_control`.

        Returns
        -------
        dict[str, Floats]
            The completed series.
        """
        return series | {
            "overtopping_m3_per_m": series["overtopping_m3_per_m"] + self._volume,
            "outflow_j_per_m": series["outflow_j_per_m"] + self._energy,
            "returned_m3_per_m": np.array(self._volume),
            "paddle_gain": np.array(self._gain),
        }

    def _restore_packing(self) -> None:
        """Raise the pressure while the particles are packed more densely than their volumes imply.

        The continuity equation accumulates that error in breaking waves. Uncorrected, it lowers
        the surface by about 2 % of the depth in 50 waves.
        """
        solver = self._solver
        excess = float(np.median(solver.sample_wall_points(self._packing_points)[0])) - 1
        strain = max(excess, 0) / (_PACKING_RELAXATION_PERIODS * self._period_rows)
        solver.get_field(PRESSURE)[:] += solver.bulk_modulus * strain

    def _calibrate_gain(self, series: Mapping[str, Sequence[float]]) -> None:
        """Set the gain to the ratio of the commanded to the measured incident wave height."""
        rows = slice(self._first_row, None)
        waves = separate_array_waves(self._plan, self._source, series, rows)
        if not (count := len(waves.incident)):
            return
        command = np.array(self._command[rows][waves.start_index : waves.start_index + count])
        if self._is_regular:
            commanded, measured = (
                measure_regular_height(elevation, self._interval)
                for elevation in (command, waves.incident)
            )
        else:
            taper = build_taper(count, self._period_rows)
            commanded, measured = np.linalg.norm(taper * [command, waves.incident], axis=1)
        if math.isfinite(gain := commanded / measured):
            self._maker.gain = float(np.clip(gain, *_GAIN_LIMITS))
