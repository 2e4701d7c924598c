"""Bed friction against the Moody diagram and exact solutions."""

import numpy as np
import pytest

from crestline.core.errors import InputError
from crestline.flume import run_case
from crestline.flume.simulation.compute.setup.particle_placement import fill_columns
from crestline.flume.simulation.compute.sph import state as field
from crestline.flume.simulation.compute.sph.bed_friction import compute_drag_velocity
from crestline.flume.simulation.compute.sph.solver import SphSolver
from crestline.flume.simulation.compute.sph.state import FluidParticles, SolidBoundary, SphScheme
from tests.support.flume_cases import SOLITARY_WAVE_CASE


@pytest.mark.parametrize(
    ("reynolds", "relative_roughness", "expected"),
    [(100, 0, 96 / 100), (1e4, 0, 0.0309), (1e5, 0, 0.0180), (1e7, 0.01, 0.0379)],
)
def test_friction_factor_matches_moody_diagram(reynolds, relative_roughness, expected):
    # Haaland's formula is within 2 % of Colebrook's. The hydraulic diameter is 1 m.
    speed = reynolds * 1e-6
    actual = 8 * compute_drag_velocity(speed, 0.25, float(relative_roughness)) / speed
    assert actual == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("spacing", [0.01, 0.02])
def test_sliding_layer_loses_momentum_at_darcy_weisbach_rate(spacing):
    depth, speed, roughness, duration = 0.04, 3.0, 0.0016, 0.1
    x, z, volume = fill_columns([1, 5], lambda x: 0 * x, lambda x: 0 * x + depth, spacing)
    water = FluidParticles(x, z, 0 * x + speed, 0 * x, 9810 * (depth - z), volume, 0 * x + 1000)
    box = SolidBoundary(np.array([[0.0, 0.5], [0, 0], [7, 0], [7, 0.5]]))
    solver = SphSolver(water, [box], SphScheme(spacing, 40, roughness=roughness))
    solver.advance_to(duration)
    # du/dt = -f u² / (8 depth), with f = 0.038 at a relative roughness of 0.01. 15 %: the stress
    # lags by up to one neighbour search, and slows the lowest particles most.
    expected = speed - speed / (1 + 0.038 * speed * duration / (8 * depth))
    assert speed - solver.get_field(field.U).mean() == pytest.approx(expected, rel=0.15)


def test_roughness_without_friction_is_rejected():
    flume = {"depth": 1, "roughness": "2 mm", "friction": False}
    with pytest.raises(InputError, match="no effect with friction = false"):
        run_case(SOLITARY_WAVE_CASE | {"flume": flume})
