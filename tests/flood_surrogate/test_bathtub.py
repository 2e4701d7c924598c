import numpy as np
import pytest
from scipy import ndimage

from crestline.core.errors import InputError
from crestline.flood_surrogate.bathtub import ConnectedBathtub, find_sea_cells


@pytest.mark.parametrize("level", [-0.2, 0.3, 0.9, 4.0])
def test_compute_depth_matches_connected_component_labelling(level):
    generator = np.random.default_rng(0)
    bed = generator.normal(size=(30, 40)).astype(np.float32)
    bed[generator.random(bed.shape) < 0.2] = np.nan
    bed[:, 0] = -2
    labels, _ = ndimage.label(bed < level)
    expected = np.where(labels == labels[0, 0], level - bed, 0 * bed)
    bathtub = ConnectedBathtub.from_terrain(bed, np.indices(bed.shape)[1] == 0)
    np.testing.assert_allclose(bathtub.compute_depth(level), expected, atol=1e-6)


def test_compute_depth_is_not_dry_for_an_unknown_level():
    bed = np.array([[-1.0, 1.0]])
    assert np.isnan(ConnectedBathtub.from_terrain(bed, bed < 0).compute_depth(np.nan)).all()


def test_find_sea_cells_ignores_a_larger_inland_depression():
    bed = np.ones((5, 8))
    bed[0, 0] = bed[1:4, 3:7] = -1
    assert np.argwhere(find_sea_cells(bed, 0)).tolist() == [[0, 0]]


def test_find_sea_cells_refuses_terrain_above_the_sea():
    with pytest.raises(InputError, match="vertical datum"):
        find_sea_cells(np.ones((3, 3)), 0)


def test_compute_signed_depth_keeps_lakes_and_retains_water_behind_a_sill():
    # The sea, a sill at 1 m, a hollow, a ridge at 3 m, and a lake 2 m deep.
    bed = np.array([[-1, 1, 0.25, 3, 0]], np.float32)
    spill_level = ConnectedBathtub.from_terrain(bed, bed < 0).spill_level
    bathtub = ConnectedBathtub(bed, spill_level, np.array([[0, 0, 0, 0, 2]], np.float32))
    depth = bathtub.compute_signed_depth(np.array(0.5), np.array(2.0))
    assert depth.clip(min=0).tolist() == [[1.5, 0, 0.75, 0, 2]]
