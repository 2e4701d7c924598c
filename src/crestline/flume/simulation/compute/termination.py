"""Termination criteria: whether the run-up has peaked and the overtopping has ended."""

from crestline.flume.simulation.compute.setup.simulation_plan import SimulationPlan
from crestline.flume.simulation.compute.slides.source import LandslideSource


class TerminationMonitor:
    """Monitor that decides from successive readings when the simulation `plan` can stop."""

    def __init__(self, plan: SimulationPlan) -> None:
        self._plan, self._arrival, self._time_scale = plan, plan.arrival_time, plan.time_scale
        self._time = self._runup = self._peak = self._volume = 0.0
        self._max_waterline_x = -float("inf")
        self._last_advance = self._last_spill = self._last_inflow = self._inflow = 0.0
        self._max_crest_depth, self._reflection_time = 0.0, plan.reflection_time
        self._planned_times = self._arrival, self._reflection_time

    def observe_reading(self, reading: dict[str, float]) -> None:
        """Update the run-up and overtopping history.

        Parameters
        ----------
        reading : dict[str, float]
            Values by series name, from `SeriesRecorder.read_probes`.
        """
        self._time, self._runup = reading["time_s"], reading["runup_tip_m"]
        if (
            isinstance(source := self._plan.source, LandslideSource)
            and reading["slide_front_m"] < 0
        ):
            delay = max(self._time - source.descent.entry_time, 0)
            self._arrival = self._planned_times[0] + delay
            self._reflection_time = self._planned_times[1] + delay
        # On a berm the water advances without rising.
        has_advanced = reading["waterline_x_m"] > self._max_waterline_x + self._plan.scheme.spacing
        if has_advanced:
            self._max_waterline_x = reading["waterline_x_m"]
        if has_advanced or self._runup > self._peak:
            self._peak, self._last_advance = max(self._peak, self._runup), self._time
        if reading["overtopping_m3_per_m"] > 1.005 * self._volume:
            self._volume, self._last_spill = reading["overtopping_m3_per_m"], self._time
        inflow = reading["overtopping_m3_per_m"] + reading["crossing_m3_per_m"]
        # Ignore the small waves that keep washing onto a low crest after the main wave.
        self._max_crest_depth = max(self._max_crest_depth, reading["crest_depth_m"])
        is_flooded = reading["crest_depth_m"] > max(
            self._plan.scheme.spacing / 2, self._max_crest_depth / 3
        )
        if is_flooded or inflow > 1.005 * self._inflow:
            self._inflow, self._last_inflow = max(inflow, self._inflow), self._time

    @property
    def runup_has_peaked(self) -> bool:
        """Whether the wave has arrived and its run-up has passed the maximum."""
        if self._plan.case.wave.is_periodic:  # a stationary wave train has no event to wait for
            return True
        has_turned = (
            self._runup < 0.9 * self._peak or self._compute_elapsed(self._last_advance) > 10
        )
        has_turned &= self._time >= self._last_advance + self._plan.source.next_crest_delay
        return not self._plan.source.height or (self._has_arrived and has_turned)

    @property
    def overtopping_has_ended(self) -> bool:
        """Whether the run-up has peaked and water has stopped flowing onto the crest."""
        plan = self._plan
        if plan.case.wave.is_periodic or not (plan.bed.has_crest and plan.source.height):
            return True
        return self.runup_has_peaked and (
            not self._last_inflow or self._compute_elapsed(self._last_inflow) > 2
        )

    @property
    def can_stop(self) -> bool:
        """Whether a run without a fixed duration has finished, or its reflection is arriving."""
        if self._plan.fixed_duration:
            return False
        has_receded = (
            self._runup < 0.5 * self._peak or self._compute_elapsed(self._last_advance) > 15
        )
        has_drained = (
            self._compute_elapsed(max(self._last_spill, self._last_inflow))
            > self._crossing_duration
        )
        is_over = has_receded and has_drained and self.overtopping_has_ended
        has_halted = self.runup_has_peaked and self._compute_elapsed(self._last_advance) > 1
        return has_halted and (is_over or self._time > self._reflection_time)

    @property
    def _has_arrived(self) -> bool:
        """Whether the wave has been observed at the shore, or its arrival time has passed."""
        source = self._plan.source
        is_single_wave = not self._plan.case.wave.has_paddle
        is_observed = is_single_wave and self._time > source.end_time and self._peak > source.height
        return is_observed or self._time > self._arrival

    @property
    def _crossing_duration(self) -> float:
        """Time that slow water takes to cross the crest, in time scales."""
        seaward, landward = self._plan.bed.crest_edges
        width = (landward - seaward) / self._plan.source.top
        return 2 + 4 * width if self._last_inflow else 0

    def _compute_elapsed(self, time: float) -> float:
        """Return the time elapsed since `time` [s], in time scales."""
        return (self._time - time) / self._time_scale
