"""Slides during a simulation. To the water, each is a `BedMotion` that also exerts drag."""

import math
from abc import ABC, abstractmethod

import numpy as np

from crestline.core.arrays import Array
from crestline.shallow_water.bed_motion import BedMotion, BedPatch, RigidSlideMotion
from crestline.shallow_water.grid import Grid, Window
from crestline.shallow_water.kernels import layout as water_layout
from crestline.shallow_water.problem import ShallowWaterProblem
from crestline.shallow_water.slides import exchange_kernels, layout
from crestline.shallow_water.slides.definitions import (
    DeformableSlide,
    GranularRheology,
    Landslide,
    RigidSlide,
)
from crestline.shallow_water.slides.layer_kernels import advance_layer, list_active_cells
from crestline.shallow_water.slides.terrain import compute_smoothed_slopes
from crestline.shallow_water.storage import SolverStorage

MIN_THICKNESS_FRACTION = 1e-4
"""A layer this thin, relative to the slide's largest initial thickness, stays where it is."""
REST_SPEED_FRACTION = 1e-4
"""A slide whose mean speed falls to this fraction of its peak is a deposit from then on."""

_STORED_FIELDS = {
    "thickness": layout.THICKNESS,
    "face_velocity_x": layout.FACE_VELOCITY_X,
    "face_velocity_y": layout.FACE_VELOCITY_Y,
    "max_thickness": layout.MAX_THICKNESS,
    "shore_thickness": layout.SHORE_THICKNESS,
}


class SlideBody(ABC):
    """What all kinds of slide share: their fields, the drag and the measurements.

    Parameters
    ----------
    slide : DeformableSlide or RigidSlide
        The definition.
    problem : ShallowWaterProblem
        Gives the terrain and the initial water.
    storage : SolverStorage
        The water's arrays.
    """

    motion: BedMotion
    """The slide's effect on the bed."""

    def __init__(
        self, slide: Landslide, problem: ShallowWaterProblem, storage: SolverStorage
    ) -> None:
        self.slide, self.grid, self._storage = slide, problem.grid, storage
        self._fields = np.zeros((layout.FIELD_COUNT, storage.fields.shape[1]))
        self._cells = np.zeros(self.grid.bed.size, np.int64)
        self._bodies = np.zeros(1, layout.BODY_DTYPE)
        self._body = body = self._bodies[0]
        self.sums = np.zeros(exchange_kernels.SUM_COUNT)
        self.rest_time = np.array(math.nan)
        self.initial_thickness = np.nan_to_num(slide.thickness).astype(float)

        body["pitch"], body["density"] = storage.pitch, slide.density
        body["cell_sizes"] = self.grid.cell_size_x, self.grid.cell_size_y
        body["min_thickness"] = MIN_THICKNESS_FRACTION * self.initial_thickness.max()
        body["form_drag"] = exchange_kernels.FORM_DRAG_COEFFICIENT
        body["impact_froude_number"] = exchange_kernels.IMPACT_FROUDE_NUMBER
        self._fields[layout.TERRAIN] = water_layout.NO_DATA_BED
        self.get_field(layout.TERRAIN)[:] = np.nan_to_num(
            self.grid.bed, nan=water_layout.NO_DATA_BED
        )
        for axis, slopes in enumerate(compute_smoothed_slopes(self.grid)):
            self.get_field(layout.SLOPE_X + axis)[:] = slopes
        level, depth = problem.initial_level, problem.initial_depth
        level = np.nan if level is None else level
        depth = np.nan if depth is None else depth
        depth = np.where(np.greater(depth, 0), depth + self.initial_thickness, 0)
        depth = np.where(np.isnan(level), depth, level - self.grid.bed)
        self.get_field(layout.STILL_DEPTH)[:] = np.where(
            np.isnan(self.grid.bed), 0, np.fmax(depth, 0)
        )
        submerged = np.minimum(self.initial_thickness, self.get_field(layout.STILL_DEPTH))
        self.submerged_fraction = float(submerged.sum() / self.initial_thickness.sum())
        """The fraction of the volume that starts below the water level."""
        self.displaced_fraction = np.array(1.0)
        """The fraction of the thickness that is part of the water's bed."""

    def get_field(self, field: int) -> Array:
        """Return a view of `field` without its ghost cells.

        Parameters
        ----------
        field : int
            A field number of `slides.layout`.

        Returns
        -------
        ndarray
            A 2-D view.
        """
        return self._storage.get_interior(self._fields[field])

    def _set_thickness(self, patch: BedPatch) -> None:
        """Add `patch` to the thickness, which is zero, and list its cells."""
        window = patch.window.clip(self._storage.shape)
        BedPatch(window, self.get_field(layout.THICKNESS)[window.slices]).add(patch)
        self._list_cells(window)

    def _list_cells(self, window: Window) -> None:
        """List the active cells, for a slide within `window`."""
        if min(window.shape) == 0:
            self._body["cell_count"] = 0
            return
        rows, columns = window.slices
        self._body["bounds"] = rows.start, rows.stop, columns.start, columns.stop
        list_active_cells(self._bodies, self._fields, self._cells)

    def _is_moving(self, time: float) -> bool:
        """Return whether the slide moves in the step that starts at `time` [s]."""
        return self.motion.get_time_range()[0] <= time and math.isnan(self.rest_time)

    def get_max_frequency(self, time: float) -> float:
        """Return the rate [1/s] at which the bulk of the slide crosses cells.

        Parameters
        ----------
        time : float
            The start of the next step [s].

        Returns
        -------
        float
            [1/s]
        """
        if not self._is_moving(time):
            return 0.0
        return self._get_horizontal_speed(time) / min(self.grid.cell_size_x, self.grid.cell_size_y)

    @abstractmethod
    def _get_horizontal_speed(self, time: float) -> float:
        """Return an estimate of the speed [m/s] in the step that starts at `time` [s]."""

    @abstractmethod
    def _move_body(self, start_time: float, end_time: float) -> None:
        """Write the thickness and the cell velocities at `end_time` [s]."""

    @abstractmethod
    def _has_stopped(self, time: float) -> bool:
        """Return whether the slide has come to rest at `time` [s]."""

    def advance_motion(self, start_time: float, end_time: float) -> None:
        """Move and measure the slide, before the water's step.

        Parameters
        ----------
        start_time, end_time : float
            Of the water's step [s].
        """
        if self._is_moving(start_time):
            self._move_body(start_time, end_time)
            exchange_kernels.measure_motion(
                self._bodies,
                self._fields,
                self._cells,
                self.sums,
                float(end_time),
                end_time - start_time,
            )

    def apply_drag(self, start_time: float, end_time: float) -> float:
        """Exchange momentum with the water, after its step.

        Parameters
        ----------
        start_time, end_time : float
            Of the water's step [s].

        Returns
        -------
        float
            See `exchange_kernels.exchange_momentum` [1/s].
        """
        if not self._is_moving(start_time):
            return 0.0
        if self._has_stopped(end_time):
            self.rest_time[...] = end_time
        return exchange_kernels.exchange_momentum(
            self._bodies, self._fields, self._cells, self._get_water_state(), end_time - start_time
        )

    def _get_water_state(self) -> Array:
        """Return the water's current depth and velocity fields."""
        first_field = self._storage.step["buffer"] * water_layout.STATE_FIELD_COUNT
        return self._storage.fields[first_field : first_field + water_layout.STATE_FIELD_COUNT]

    def get_state_views(self) -> dict[str, Array]:
        """Return views of the arrays that carry information from one step to the next.

        Returns
        -------
        dict of ndarray
            By their names in a saved state.
        """
        views = {name: self.get_field(field) for name, field in _STORED_FIELDS.items()}
        return views | {
            "sums": self.sums,
            "rest_time": self.rest_time,
            "displaced_fraction": self.displaced_fraction,
        }

    def restore_state(self, time: float) -> None:
        """Rebuild what follows from the state views, after they were overwritten.

        Parameters
        ----------
        time : float
            The time of the state [s].
        """
        self._list_cells(Window(0, self._storage.shape[0], 0, self._storage.shape[1]))


class RigidSlideBody(SlideBody):
    """A `RigidSlide` during a simulation; see `SlideBody` for the parameters."""

    def __init__(
        self, slide: RigidSlide, problem: ShallowWaterProblem, storage: SolverStorage
    ) -> None:
        super().__init__(slide, problem, storage)
        self._path = RigidSlideMotion(slide.thickness, slide.displacement_x, slide.displacement_y)
        self.motion = self._path
        self._window = Window(0, 0, 0, 0)
        self._move_body(0.0, 0.0)
        self.get_field(layout.MAX_THICKNESS)[:] = np.maximum(self.get_field(layout.THICKNESS), 0)

    def _get_horizontal_speed(self, time: float) -> float:
        return self._path.max_speed

    def _move_body(self, start_time: float, end_time: float) -> None:
        self.get_field(layout.THICKNESS)[self._window.slices] = 0
        patch = self._path.compute_offset(self.grid, end_time)
        self._window = patch.window.clip(self._storage.shape)
        self._set_thickness(patch)
        for axis, velocity in enumerate(self._path.compute_velocity(end_time)):
            self.get_field(layout.VELOCITY_X + axis)[self._window.slices] = velocity

    def _has_stopped(self, time: float) -> bool:
        return time >= self._path.get_time_range()[1]

    def restore_state(self, time: float) -> None:
        """Locate the body at `time` [s]."""
        self._window = self._path.compute_offset(self.grid, time).window.clip(self._storage.shape)


class DeformableSlideBody(SlideBody):
    """A `DeformableSlide` during a simulation; see `SlideBody` for the parameters.

    It is its own `BedMotion`, which interpolates linearly within the last step.
    """

    def __init__(
        self, slide: DeformableSlide, problem: ShallowWaterProblem, storage: SolverStorage
    ) -> None:
        super().__init__(slide, problem, storage)
        self.motion, self._start_time = self, slide.start_time
        body, rheology = self._body, slide.rheology
        body["is_deformable"] = True
        subaerial_fraction = 1 - self.submerged_fraction
        body["impact_drag"] = exchange_kernels.IMPACT_DRAG_COEFFICIENT * subaerial_fraction
        body["impact_form_drag"] = (
            exchange_kernels.IMPACT_FORM_DRAG_COEFFICIENT * subaerial_fraction
        )
        self._air_fraction = slide.get_air_fraction()
        is_submerged = self.get_field(layout.STILL_DEPTH) > 0
        self._saturated_thickness = self.initial_thickness[is_submerged].sum()
        if isinstance(rheology, GranularRheology):
            body["friction_coefficient"] = rheology.friction_coefficient
            body["inverse_turbulence"] = 1 / rheology.turbulence_coefficient
        else:
            body["yield_stress"], body["consistency"] = rheology.yield_stress, rheology.consistency
            body["flow_index"] = rheology.flow_index
        for field in (layout.THICKNESS, layout.MAX_THICKNESS):
            self.get_field(field)[:] = self.initial_thickness
        if slide.initial_speed > 0:
            self._set_initial_velocity(slide.initial_speed)
        self.restore_state(0.0)

    def _set_initial_velocity(self, speed: float) -> None:
        """Give every face of the slide `speed` [m/s], down the slide's mean slope."""
        thickness, slopes = self._fields[layout.THICKNESS], self._fields[layout.SLOPE_X :][:2]
        direction = -(slopes @ thickness)
        if not direction.any():
            raise ValueError(f"initial_speed must be 0 on level terrain, got {speed}")
        direction /= np.hypot(*direction)
        cells = np.flatnonzero(thickness > self._body["min_thickness"])
        horizontal_speed = speed / np.hypot(1, direction @ slopes[:, cells])
        for axis, stride in enumerate((1, self._storage.pitch)):
            velocities = self._fields[layout.FACE_VELOCITY_X + axis]
            for faces in (cells - stride, cells):
                face_terrain = np.maximum(*self._fields[layout.TERRAIN, [faces, faces + stride]])
                is_open = face_terrain < water_layout.NO_DATA_BED
                velocities[faces[is_open]] = direction[axis] * horizontal_speed[is_open]
        self.sums[exchange_kernels.MEAN_SPEED] = speed

    def restore_state(self, time: float) -> None:
        """Make the state at `time` [s] the last step's result."""
        super().restore_state(time)
        thickness = self.get_field(layout.THICKNESS)
        self._window = Window.from_mask(thickness > 0)
        self._time, self._rate = time, BedPatch(self._window, np.zeros(self._window.shape))

    def _get_horizontal_speed(self, time: float) -> float:
        return float(self.sums[exchange_kernels.MEAN_SPEED])

    def _move_body(self, start_time: float, end_time: float) -> None:
        thickness = self.get_field(layout.THICKNESS)
        previous = self.compute_offset(self.grid, start_time)
        # Only the material that has entered the water since the start had air in its pores.
        submerged = self.sums[exchange_kernels.MAX_SUBMERGED_THICKNESS]
        if submerged > self._saturated_thickness:
            entered_fraction = 1 - self._saturated_thickness / submerged
            self.displaced_fraction[...] = 1 - self._air_fraction * entered_fraction
        depths, remaining = self._get_water_state()[water_layout.DEPTH], end_time - start_time
        while remaining > 0:
            self._window = self._window.enclose(Window(*self._body["bounds"].tolist()))
            remaining = advance_layer(
                self._bodies, self._fields, self._cells, self._storage.fields, depths, remaining
            )
        self._time = end_time
        self._rate = BedPatch(
            self._window, self.displaced_fraction * thickness[self._window.slices]
        )
        self._rate.add(previous, -1)
        self._rate.values[...] /= end_time - start_time

    def _has_stopped(self, time: float) -> bool:
        mean_speed, peak = self.sums[[exchange_kernels.MEAN_SPEED, exchange_kernels.MAX_MEAN_SPEED]]
        return bool(mean_speed <= REST_SPEED_FRACTION * peak)

    def check_grid(self, grid: Grid) -> None:
        """Do nothing: the problem has checked the slide against `grid`."""

    def get_time_range(self) -> tuple[float, float]:
        """Return the release time and the time of rest [s], which is infinite until it is known."""
        return self._start_time, math.inf if math.isnan(self.rest_time) else float(self.rest_time)

    def compute_offset(self, grid: Grid, time: float) -> BedPatch:
        """Return the displacing thickness [m] at `time` [s], in the last step or after it."""
        thickness = self.displaced_fraction * self.get_field(layout.THICKNESS)[self._window.slices]
        return BedPatch(self._window, thickness - max(self._time - time, 0) * self._rate.values)

    def compute_rate(self, grid: Grid, time: float) -> BedPatch:
        """Return the rate of change of that thickness [m/s] in the step to `time` [s]."""
        return self._rate


def create_slide_body(
    slide: Landslide, problem: ShallowWaterProblem, storage: SolverStorage
) -> SlideBody:
    """Return the body that simulates `slide`.

    Parameters
    ----------
    slide, problem, storage
        See `SlideBody`.

    Returns
    -------
    SlideBody
        At time 0.
    """
    if isinstance(slide, RigidSlide):
        return RigidSlideBody(slide, problem, storage)
    return DeformableSlideBody(slide, problem, storage)
