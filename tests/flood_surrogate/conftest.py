import pytest

from crestline.flood_surrogate.fitting import fit_surrogate
from tests.support import reservoir_valley


@pytest.fixture(scope="session")
def valley_model():
    storms = reservoir_valley.simulate_valley_storms(8, seed=0)
    return fit_surrogate(reservoir_valley.build_valley_site(), storms)


@pytest.fixture(scope="session")
def valley_storms():
    """Storms that `valley_model` was not trained on."""
    return reservoir_valley.simulate_valley_storms(4, seed=1)


@pytest.fixture(scope="session")
def beach_model():
    storms = reservoir_valley.simulate_beach_storms(8, seed=0)
    return fit_surrogate(reservoir_valley.build_beach_site(), storms)
