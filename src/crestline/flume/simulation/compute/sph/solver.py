"""Time integration of fluid particles and moving solids."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.constants import WATER_DENSITY
from crestline.flume.simulation.compute.sph import (
    equations,
    neighbour_search,
    solid_boundaries,
    time_integration,
)
from crestline.flume.simulation.compute.sph import state as field
from crestline.flume.simulation.compute.sph.bed_friction import apply_bed_friction
from crestline.flume.simulation.compute.sph.interpolation import sample_points
from crestline.flume.simulation.compute.sph.shear_stress import ShearStressModel
from crestline.flume.simulation.compute.sph.state import (
    BlowUpError,
    FluidParticles,
    SolidBoundary,
    SphScheme,
)
from crestline.numerics.simd import VECTOR_WIDTH

CLEARANCE = 0.1
"""Minimum distance from a particle's centre to a wall, in spacings."""
# Neighbour lists are rebuilt when the fastest particle has travelled this fraction of the support
# radius. A pair missed meanwhile is at the edge of the kernel, where its weight is negligible.
_SEARCH_INTERVAL = 0.2
# With fewer particles, a per-particle loop finishes before a worker thread has started.
_MIN_THREADED_PARTICLES = 80_000
# A kernel centred on a wall is at most half water. Below half of that, the sampled pressure tapers
# to zero.
_MIN_WET_FRACTION = 0.25
_FLUID, _WALLS = range(2)


class SphSolver:
    """Weakly compressible SPH solver with leapfrog time integration.

    Fluid particles occupy columns 0 to `count` of `state`, and each sort reorders them. Particles
    that pass `outlet` leave the flow, and are frozen in columns `count` to `total`. Wall particles
    follow.

    Parameters
    ----------
    fluid : FluidParticles
        Initial fluid particles.
    solids : Sequence[SolidBoundary]
        Boundaries; the first is the bed.
    scheme : SphScheme
        SPH parameters.
    outlet : float, optional
        Position x beyond which particles leave the flow [m].
    threads : int, optional
        Number of threads, which does not affect the result.
    """

    def __init__(
        self,
        fluid: FluidParticles,
        solids: Sequence[SolidBoundary],
        scheme: SphScheme,
        *,
        outlet: float = math.inf,
        threads: int = 1,
    ) -> None:
        self.scheme, self.solids = scheme, solids
        self.time, self.steps = 0.0, 0
        self._friction_time = 0.0
        self.count = self.total = len(fluid.x)
        self.bulk_modulus = WATER_DENSITY * scheme.sound_speed**2
        damping = scheme.smoothing_length * scheme.sound_speed
        self.scheme_constants = np.array(
            [
                scheme.support,
                self.bulk_modulus,
                scheme.viscosity * damping,
                scheme.diffusion * damping,
            ],
            np.float32,
        )
        self._initialise_state(fluid)
        self._segments = np.concatenate(
            [solid_boundaries.build_segments(solid) for solid in solids]
        )
        self._segment_body = np.repeat(range(len(solids)), [len(s.outline) - 1 for s in solids])
        self._moving = [body for body, solid in enumerate(solids) if solid.is_moving]
        self._next_segments: dict[int, Floats] = {}
        self.shear, self._slide = None, None
        if fluid.rheology:
            count, bed = fluid.viscoplastic_count, solid_boundaries.build_segments(solids[0])
            self.shear = ShearStressModel(
                fluid.rheology, count, bed, scheme.spacing, self.bulk_modulus
            )
            self._slide = self.state[field.BODY]
            self._slide[self.total - count : self.total] = 1 + np.arange(count)
        self._build_grid(outlet)
        self._threads = threads
        self._pool = ThreadPoolExecutor(max(threads - 1, 1))
        self.max_speed = float(np.hypot(fluid.u, fluid.w).max())
        self._sort_particles(_WALLS)
        self.update_neighbours(0.0)
        self._update_accelerations(0.0)

    def get_field(self, row: int) -> Array:
        """Return one field of the particles that are in the flow.

        Parameters
        ----------
        row : int
            Row of the state array, such as `state.PRESSURE`.

        Returns
        -------
        Array
            A float32 view, valid until the next time step.
        """
        return self.state[row, : self.count]

    @property
    def slide_columns(self) -> Array:
        """State columns of the viscoplastic particles, in their initial order."""
        return self.shear.columns if self.shear else np.empty(0, int)

    def compute_outline(self, body: int) -> Floats:
        """Compute the current outline of a solid.

        Parameters
        ----------
        body : int
            Index into `solids`.

        Returns
        -------
        Floats
            Rows of (x, z) [m].
        """
        solid = self.solids[body]
        if solid.motion:
            corners = self._segments[self._segment_body == body, :2]
            return np.vstack([corners, corners[0]])
        return (
            solid.outline + solid.displacement(self.time) if solid.displacement else solid.outline
        )

    def sample_wall_points(self, points: Floats) -> tuple[Floats, Floats]:
        """Sample the fluid at points on a wall.

        Parameters
        ----------
        points : Floats
            Rows of (x, z) [m].

        Returns
        -------
        wet_fraction : Floats
            Fraction of each point's kernel that is filled with fluid.
        pressure : Floats
            Pressure at each point [Pa].
        """
        starts, support = self.cell_starts[_FLUID], self.scheme.support
        wet_fraction, weighted = sample_points(points, self.state, self.grid, starts, support)
        return wet_fraction, weighted / np.maximum(wet_fraction, _MIN_WET_FRACTION)

    def count_escaped(self) -> int:
        """Count the fluid particles that are inside a solid or have a non-finite position.

        Returns
        -------
        int
            Number of particles; 0 in a valid simulation.
        """
        points = self.position[:, : self.count].T
        escaped = ~np.isfinite(points).all(axis=1)
        for body, solid in enumerate(self.solids):
            if not solid.is_screen:
                escaped |= solid_boundaries.is_inside(
                    points, SolidBoundary(self.compute_outline(body))
                )
        return int(escaped.sum())

    def relocate_particles(self, columns: Array, rows: Floats) -> None:
        """Move water particles to new positions, at zero pressure, between two time steps.

        Parameters
        ----------
        columns : Array
            State columns of the particles, which may have left through the outlet.
        rows : Floats
            New x, z, u and w of each [m, m/s].
        """
        self.position[:, columns] = rows[:, :2].T
        self.state[np.ix_([field.X, field.Z, field.U, field.W], columns)] = rows.T
        self.state[field.PRESSURE, columns] = 0
        self.state[field.VOLUME, columns] = self.state[field.REST_VOLUME, columns]
        self.count = self.total
        self.update_neighbours(0.0)
        self._update_accelerations(0.0)

    def advance_to(self, until: float) -> None:
        """Integrate with leapfrog steps that end exactly at a given time.

        Parameters
        ----------
        until : float
            Target time [s], later than `time`.

        Raises
        ------
        BlowUpError
            If a particle's speed exceeds the speed of sound or is not finite.
        """
        step, steps_left = 0.0, 2
        while steps_left > 1:
            # Reduce the step if a jet exceeds a quarter of the speed of sound.
            max_step = self.scheme.time_step / max(1, 4 * self.max_speed / self.scheme.sound_speed)
            steps_left = max(math.ceil((until - self.time) / max_step - 1e-6), 1)
            previous_step, step = step, (until - self.time) / steps_left
            self._advance_velocities((previous_step + step) / 2)
            self._move_particles(step)
            self.time, self.steps = self.time + step, self.steps + 1
        self._advance_velocities(step / 2)
        self.time = until

    def _advance_velocities(self, step: float) -> None:
        """Apply the accelerations for `step` [s]; raise BlowUpError at a supersonic speed."""
        self.max_speed = max(self._run_on_particles(time_integration.advance_velocities, step))
        if self.max_speed > self.scheme.sound_speed:
            raise BlowUpError(f"the water exceeded the sound speed at t = {self.time:.4g} s")

    def _move_particles(self, step: float) -> None:
        """Advance the positions, evaluate dp/dt at the half step, and update the accelerations."""
        travel = (self.max_speed + self._update_solid_velocities(step)) * step
        if self._travel_left < travel:
            self.update_neighbours(travel)
            self._apply_friction()
        self._travel_left -= travel
        clearance = CLEARANCE * self.scheme.spacing
        solid_boundaries.prevent_penetration(
            self.state, self.position, self._segments, self._contacts, clearance, step
        )
        self._advance_positions(step / 2)
        self._run_on_blocks(
            equations.compute_pressure_rate, _FLUID, self.scheme_constants, self._slide
        )
        self._advance_positions(step / 2)
        for body, segments in self._next_segments.items():
            self._segments[self._segment_body == body] = segments
        self._update_accelerations(step)

    def _apply_friction(self) -> None:
        """Apply the bed's shear stress for the time since the previous neighbour search.

        No particle has moved by more than a spacing in that time, so the splitting error is small.
        """
        duration, self._friction_time = self.time - self._friction_time, self.time
        if (roughness := self.scheme.roughness) is not None:
            bed, support = self._segments[: len(self.solids[0].outline) - 1], self.scheme.support
            contacts = solid_boundaries.find_contacts(
                self.position, bed, self.grid, self.cell_starts[_FLUID], support
            )
            apply_bed_friction(self.state, bed, contacts, support, roughness, duration)

    def _update_accelerations(self, step: float) -> None:
        """Advance the pressures by `step` [s], and evaluate the forces. Step 0 initialises them."""
        if not step:
            self._run_on_blocks(
                equations.compute_pressure_rate, _FLUID, self.scheme_constants, self._slide
            )
        self._run_on_particles(time_integration.advance_pressures, self.scheme_constants, step)
        self._run_on_blocks(equations.extrapolate_wall_pressure, _WALLS, self.scheme_constants)
        self._run_on_blocks(
            equations.compute_acceleration, _FLUID, self.scheme_constants, self._slide
        )
        if self.shear and step:
            self.shear.apply_stress(self.state, self.position, step)

    def _advance_positions(self, step: float) -> None:
        """Move the fluid and any moving solids at their current velocities for `step` [s]."""
        self._run_on_particles(time_integration.advance_positions, self.position, step)
        if self._moving:
            time_integration.advance_positions(
                self.total, self._end, self.state, self.position, step
            )
            self._segments[:, :2] += step * self._segments[:, solid_boundaries.VELOCITY_X :]

    def _update_solid_velocities(self, step: float) -> float:
        """Set each moving solid's velocity over `step` [s], and return the maximum speed [m/s]."""
        max_speed = 0.0
        for body in self._moving:
            solid, segment_mask = self.solids[body], self._segment_body == body
            columns = self._body_columns[body]
            if solid.motion:
                velocity, outline = solid.motion.advance_body(self, self.position[:, columns], step)
                corner_velocity = (outline - self.compute_outline(body)) / step
                segment_velocity = (corner_velocity[1:] + corner_velocity[:-1]) / 2
                self._next_segments[body] = solid_boundaries.build_segments(SolidBoundary(outline))
            elif displacement := solid.displacement:
                velocity = segment_velocity = (
                    np.subtract(displacement(self.time + step), displacement(self.time)) / step
                )
            self.state[field.U, columns], self.state[field.W, columns] = velocity
            self._segments[segment_mask, solid_boundaries.VELOCITY_X :] = segment_velocity
            max_speed = max(max_speed, float(np.hypot(*velocity).max()))
        return max_speed

    def update_neighbours(self, travel: float) -> None:
        """Sort the particles, and rebuild the neighbour lists and wall contacts.

        Parameters
        ----------
        travel : float
            Minimum particle displacement for which the wall contacts must remain valid [m].
        """
        self._sort_particles(_FLUID)
        self.count = int(self.cell_starts[_FLUID, -2])
        if self.shear:
            self.shear.update_pairs(self.state, self.total, self.grid, self.cell_starts[_FLUID])
        if self._moving:
            self._sort_particles(_WALLS)
        for kind, starts in ((_FLUID, self.cell_starts), (_WALLS, self.cell_starts[:_WALLS])):
            while required_length := max(
                self._run_on_blocks(neighbour_search.list_neighbours, kind, self.grid, starts)
            ):
                self._lists[kind] = np.empty(
                    (len(self._lists[kind]), required_length + 32), np.uint32
                )
        self._travel_left = max(_SEARCH_INTERVAL * self.scheme.support, travel)
        max_distance = self._travel_left + CLEARANCE * self.scheme.spacing
        self._contacts = solid_boundaries.find_contacts(
            self.position, self._segments, self.grid, self.cell_starts[_FLUID], max_distance
        )

    def _sort_particles(self, kind: int) -> None:
        """Sort the fluid or the wall particles into cells, and group them into blocks."""
        first, stop, carried = (
            (0, self.count, field.CARRIED + bool(self.shear))
            if kind == _FLUID
            else (self.total, self._end, field.CARRIED_BY_WALLS)
        )
        starts, buffer = self.cell_starts[kind], self._block_buffer[first:stop]
        neighbour_search.sort_into_cells(
            first, stop, carried, self.state, self.position, self.grid, starts
        )
        if kind == _WALLS:
            bodies = self.state[field.BODY, first:stop]
            self._body_columns = {
                body: first + np.flatnonzero(bodies == body) for body in self._moving
            }
        self._blocks[kind] = buffer[
            : neighbour_search.split_into_blocks(self.state, self.grid, starts, buffer)
        ]
        if (count := len(self._blocks[kind])) > len(self._lists[kind]):
            self._lists[kind] = np.empty(
                (count + count // 8, self._lists[kind].shape[1]), np.uint32
            )

    def _run_on_particles(self, kernel: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Run `kernel` over the fluid particles, in threads only if there are many."""
        if self.count < _MIN_THREADED_PARTICLES:
            return [kernel(0, self.count, self.state, *arguments)]
        return self._run_in_threads(kernel, self.count, self.state, *arguments)

    def _run_on_blocks(self, kernel: Callable[..., Any], kind: int, *arguments: Any) -> list[Any]:
        """Run `kernel` over the blocks of fluid or wall particles."""
        blocks, lists = self._blocks[kind], self._lists[kind]
        return self._run_in_threads(kernel, len(blocks), self.state, blocks, lists, *arguments)

    def _run_in_threads(self, kernel: Callable[..., Any], count: int, *arguments: Any) -> list[Any]:
        """Call `kernel(start, stop, *arguments)` on each thread's part of `range(count)`."""
        if self._threads == 1:
            return [kernel(0, count, *arguments)]
        bounds = [count * index // self._threads for index in range(self._threads + 1)]
        futures = [
            self._pool.submit(kernel, bounds[index], bounds[index + 1], *arguments)
            for index in range(1, self._threads)
        ]
        return [kernel(0, bounds[1], *arguments), *(future.result() for future in futures)]

    def _initialise_state(self, fluid: FluidParticles) -> None:
        """Allocate `state` and `position`, and fill them with the fluid and wall particles."""
        parts = [solid_boundaries.build_wall_particles(solid, self.scheme) for solid in self.solids]
        x, z, volume = np.concatenate(parts).T
        self._end = self.total + len(x)
        # Padding lets the last block load a full vector. An odd number of cache lines per row
        # prevents conflict misses between fields.
        columns = (self._end + VECTOR_WIDTH) // 32 * 32 + 48
        self.state: Array = np.zeros((field.FIELD_COUNT, columns), np.float32)
        self.position: Floats = np.array([np.r_[fluid.x, x], np.r_[fluid.z, z]])
        for row, fluid_values, wall_values in (
            (field.U, fluid.u, 0),
            (field.W, fluid.w, 0),
            (field.PRESSURE, fluid.pressure, 0),
            (field.VOLUME, fluid.volume, volume),
            (field.REST_VOLUME, fluid.volume * (1 + fluid.pressure / self.bulk_modulus), volume),
            (field.DENSITY, fluid.density, WATER_DENSITY),
            (field.BODY, 0, np.repeat(range(len(parts)), [len(part) for part in parts])),
        ):
            self.state[row, : self.total] = fluid_values
            self.state[row, self.total : self._end] = wall_values

    def _build_grid(self, outlet: float) -> None:
        """Allocate the search grid, the block table and the neighbour lists."""
        corner, extent = self.position.min(axis=1), np.ptp(self.position, axis=1)
        # The top row holds everything far above the water, so a tall wall adds no cells.
        extent[1] = min(extent[1], 4 * (self.position[1, : self.total].max() - corner[1]))
        cell = self.scheme.spacing, self.scheme.support
        columns, rows = (extent // cell).astype(int) + 1
        origin, per_metre = corner - 0.49 * cell[0], np.reciprocal(cell)
        self.grid = np.array([*origin, *per_metre, cell[1], columns, rows, outlet])
        self.cell_starts = np.zeros((2, columns * rows + 2), np.uint32)
        self._block_buffer = np.zeros((self._end, neighbour_search.BLOCK_FIELD_COUNT), np.uint32)
        self._blocks: dict[int, Array] = {}
        self._lists: list[Array] = [np.empty((0, 64), np.uint32)] * 2
