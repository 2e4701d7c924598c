"""Properties of a run with every feature: conservation, symmetry, threads, resuming and failure."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from crestline.shallow_water.bed_motion import BedTransition, RigidSlideMotion
from crestline.shallow_water.boundary_conditions import (
    Boundaries,
    InflowBoundary,
    LevelBoundary,
    OpenBoundary,
)
from crestline.shallow_water.grid import Grid, Window
from crestline.shallow_water.kernels import layout
from crestline.shallow_water.memory import SLIDE_CELL_BYTES, estimate_memory_bytes
from crestline.shallow_water.problem import ShallowWaterProblem
from crestline.shallow_water.recording import CrossSection
from crestline.shallow_water.slides import layout as slide_layout
from crestline.shallow_water.solver import InstabilityError, ShallowWaterSolver
from crestline.shallow_water.sources import Infiltration, Inflow, Rain
from crestline.shallow_water.time_series import LinearSeries
from tests.support.shallow_water_cases import create_noise
from validation.inundation.exact_solutions import WALL, run_problem


def create_problem(seed, dispersion):
    """Return a coast at 1,500 m with every kind of forcing."""
    rng = np.random.default_rng(seed)
    shape = rng.integers(50, 70), rng.integers(40, 60)
    bed = 1500 + 2 * create_noise(seed, shape) + np.linspace(-12, 6, shape[1])
    bed[20:24, 10:19] = np.nan
    thickness = np.zeros(shape)
    thickness[30:36, 20:26] = 1.5
    times = np.linspace(0, 30, 31)
    return ShallowWaterProblem(
        Grid(bed, 2, 2.5, rng.uniform(0.02, 0.05, shape)),
        initial_level=1500.0,
        boundaries=Boundaries(
            west=LevelBoundary(LinearSeries(times, 1500 + 0.5 * np.sin(times))),
            east=InflowBoundary(LinearSeries([0, 30], [0, 40]), 5, 25),
            south=WALL,
            north=OpenBoundary(),
        ),
        inflows=[Inflow(np.array([3, 4]), np.array([37, 37]), LinearSeries([2, 9], [5, 1]))],
        rain=Rain(np.array([3, 7, 12]), rng.uniform(0, 1e-3, (2, *shape))),
        infiltration=Infiltration(rng.uniform(0, 5e-4, shape), 3e-3),
        outlet_cells=(np.array([9]), np.array([38])),
        bed_motions=[
            RigidSlideMotion(
                thickness, LinearSeries([1, 15], [0, -60]), LinearSeries([1, 15], [0, 9])
            ),
            BedTransition(Window(40, 45, 25, 35), np.full((5, 10), 1497.0), 4, 11),
        ],
        dispersion=dispersion,
        gauges=[(10, 10), (42, 30)],
        sections=[CrossSection.from_polyline([(15, 0), (25, 70)])],
    )


def assert_equal_results(actual, expected):
    for get_values in (
        ShallowWaterSolver.export_state,
        lambda solver: vars(solver.get_maps()),
        lambda solver: vars(solver.get_mass_balance()),
    ):
        actual_values = get_values(actual)
        for name, values in get_values(expected).items():
            assert_array_equal(actual_values[name], values, err_msg=name)


@pytest.mark.parametrize("dispersion", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_mass_is_conserved_and_no_depth_is_borrowed(seed, dispersion):
    solver = ShallowWaterSolver(create_problem(seed, dispersion), 1)
    solver.advance_to(20)
    assert abs(solver.get_mass_balance().relative_error) < 1e-7
    # A negative depth would be clipped, and would appear in the residual.
    assert solver.export_state()["depth_residual"].min() > -1e-5


@pytest.mark.parametrize("dispersion", [False, True])
def test_results_do_not_depend_on_thread_count(dispersion):
    solvers = [ShallowWaterSolver(create_problem(0, dispersion), count) for count in (1, 3)]
    for solver in solvers:
        solver.advance_to(8)
    assert_equal_results(*solvers)


@pytest.mark.parametrize("dispersion", [False, True])
@pytest.mark.parametrize("checkpoint_time", [0, 0.01, 2.5, 5, 13])
def test_resumed_run_is_bit_identical(checkpoint_time, dispersion):
    original, resumed = (ShallowWaterSolver(create_problem(1, dispersion), 1) for _ in "ab")
    original.advance_to(checkpoint_time)
    np.savez(file := io.BytesIO(), **original.export_state())
    file.seek(0)
    resumed.import_state(dict(np.load(file)))
    for solver in (original, resumed):
        solver.advance_to(16)
    assert_equal_results(resumed, original)


def test_state_of_another_problem_is_refused():
    state = ShallowWaterSolver(create_problem(0, False), 1).export_state()
    with pytest.raises(ValueError, match="must have shape"):
        ShallowWaterSolver(create_problem(0, True), 1).import_state(state)


@pytest.mark.parametrize("dispersion", [False, True])
@pytest.mark.parametrize("transform", [np.transpose, np.fliplr, np.flipud])
def test_transformed_terrain_gives_the_transformed_flood(transform, dispersion):
    bed, level = create_noise(0, (21, 34), 3), 1 + create_noise(1, (21, 34), 4)
    original, transformed = (
        run_problem(
            Grid(apply(bed), 2, 2, 0.03),
            3,
            Boundaries(),
            initial_level=apply(level),
            dispersion=dispersion,
        ).get_depth()
        for apply in (np.asarray, transform)
    )
    assert np.abs(transformed - transform(original)).mean() < 1e-4  # Rounding moves the switches.


def test_result_does_not_depend_on_the_datum():
    bed = np.round(create_noise(0, (20, 30), 3) * 1024) / 1024  # Exact in float32 at both datums.
    depth = np.where(np.indices(bed.shape)[1] < 10, 2.0, 0)
    low, high = (run_problem(Grid(bed + z, 2, 2, 0.03), 20, initial_depth=depth) for z in (0, 4000))
    assert_array_equal(high.get_depth(), low.get_depth())


@pytest.mark.parametrize("dispersion", [False, True])
def test_very_short_steps_do_not_disturb_the_solution(dispersion):
    grid, level = Grid(np.full((8, 40), -8.0), 1, 1), 0.1 * create_noise(0, (8, 40), 4)
    expected = run_problem(grid, 3, initial_level=level, dispersion=dispersion).get_level()
    solver = run_problem(grid, 0, initial_level=level, dispersion=dispersion)
    for time in (1e-9, 1, 1 + 1e-9, 2, 2 + 1e-5, 2 + 2e-5, 3):
        solver.advance_to(time)
    assert_allclose(solver.get_level(), expected, atol=0.003)


@pytest.mark.parametrize("dispersion", [False, True])
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e6])
def test_corrupt_velocity_raises_instability_error_near_its_cell(value, dispersion):
    problem = replace(create_problem(0, dispersion), bed_motions=())
    solver = ShallowWaterSolver(problem, 2)
    solver.advance_to(1)
    solver._storage.get_state(layout.VELOCITY_X)[40, 5] = value
    with pytest.raises(InstabilityError) as raised:
        solver.advance_to(2)
    error = pickle.loads(pickle.dumps(raised.value))  # As from a worker process.
    assert np.hypot(error.row - 40, error.column - 5) < 20
    with pytest.raises(InstabilityError):
        solver.advance_to(2)


@pytest.mark.parametrize("dispersion", [False, True])
def test_memory_estimate_bounds_the_allocation(dispersion):
    solver = ShallowWaterSolver(create_problem(0, dispersion), 1)
    shape = solver.get_depth().shape
    assert solver._storage.fields.nbytes <= estimate_memory_bytes(*shape, dispersion)
    cell_bytes = estimate_memory_bytes(10**6, 10**6, dispersion) / 10**12
    assert cell_bytes == pytest.approx(4 * len(solver._storage.fields), rel=1e-3)
    assert SLIDE_CELL_BYTES == 8 * (slide_layout.FIELD_COUNT + 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"initial_depth": -1.0}, "initial_depth must be in"),
        ({"initial_level": np.zeros((3, 2))}, "initial_level must be a scalar or have shape"),
        ({"initial_velocity_x": np.inf}, "initial_velocity_x must be in"),
        ({"gauges": [(0, 0)]}, r"gauges: cell \(0, 0\) is off the grid or is no-data"),
        ({"gauges": [(-1, 1)]}, r"gauges: cell \(-1, 1\)"),
        ({"outlet_cells": ([1], [3])}, r"outlet_cells: cell \(1, 3\)"),
        ({"infiltration": Infiltration(np.nan)}, "infiltration.rate must not be NaN"),
        ({"rain": Rain(np.array([0, 1]), np.array([-1.0]))}, "rain.rates must be in"),
        ({"rain": Rain(np.array([0, 1]), np.full((1, 2, 3), np.nan))}, "must not be NaN"),
        ({"bed_motions": [BedTransition(Window(0, 3, 0, 1), np.ones((3, 1)), 0, 1)]}, "window"),
        ({"wet_depth": 0}, "wet_depth must be > 0"),
    ],
)
def test_invalid_problem_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        run_problem(Grid(np.array([[np.nan, 0, 0], [0, 0, 0]]), 1, 1), 1, **settings)
