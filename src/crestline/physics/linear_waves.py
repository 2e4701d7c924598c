"""Linear (Airy) wave theory."""

import numpy as np
from numpy.typing import ArrayLike

from crestline.core.arrays import Floats
from crestline.core.constants import GRAVITY


def compute_wavenumber(frequency: ArrayLike, depth: ArrayLike) -> Floats:
    """Solve the dispersion relation ω² = g k tanh(k h).

    Parameters
    ----------
    frequency : array_like
        Positive frequency ω / 2π [Hz].
    depth : array_like
        Water depth h [m]; broadcasts against `frequency`.

    Returns
    -------
    Floats
        Wavenumber k [1/m].
    """
    deep_water_kh = (2 * np.pi * np.asarray(frequency)) ** 2 * np.asarray(depth) / GRAVITY
    kh = deep_water_kh / np.sqrt(np.tanh(deep_water_kh))
    for _ in range(4):  # Newton's method, from Eckart's approximation
        tanh = np.tanh(kh)
        kh = kh - (kh * tanh - deep_water_kh) / (tanh + kh * (1 - tanh**2))
    return np.asarray(kh / depth)


def compute_group_velocity(wavenumber: ArrayLike, depth: ArrayLike) -> Floats:
    """Compute the group velocity dω/dk.

    Parameters
    ----------
    wavenumber : array_like
        Positive wavenumber k [1/m].
    depth : array_like
        Water depth h [m]; broadcasts against `wavenumber`.

    Returns
    -------
    Floats
        Group velocity [m/s].
    """
    kh = np.asarray(wavenumber) * np.asarray(depth)
    tanh = np.tanh(kh)
    return np.asarray(np.sqrt(GRAVITY * tanh / wavenumber) * (1 + kh * (1 - tanh**2) / tanh) / 2)
