"""Synthetic linear sea states, built independently of Crestline's wave theory."""

import numpy as np
import pandas as pd
from scipy.optimize import newton


def build_components(hm0=0.1, tp=1.5, duration=600.0, seed=0):
    """Return frequencies [Hz] and complex amplitudes [m] of a JONSWAP sea with gamma = 3.3."""
    frequency = np.arange(1, 4 * duration / tp) / duration
    ratio = frequency * tp
    width = np.where(ratio < 1, 0.07, 0.09)
    density = ratio**-5 * np.exp(-1.25 * ratio**-4)
    density *= 3.3 ** np.exp(-((ratio - 1) ** 2) / (2 * width**2))
    phase = np.random.default_rng(seed).uniform(0, 2 * np.pi, len(frequency))
    return frequency, hm0 * np.sqrt(density / density.sum() / 8) * np.exp(1j * phase)


def solve_wavenumber(frequency, depth):
    """Return the wavenumber [1/m] of linear theory."""
    omega = 2 * np.pi * np.asarray(frequency)
    guess = np.maximum(omega**2 / 9.81, omega / np.sqrt(9.81 * depth))
    return newton(lambda k: 9.81 * k * np.tanh(k * depth) - omega**2, guess)


def build_sea(positions=(0.0,), reflection=0.0, *, depth=0.5, rate=20, wall=8.0, **options):
    """Return the times [s] and one row of elevations [m] per gauge, for one repeat period."""
    frequency, amplitude = build_components(**options)
    wavenumber, x = solve_wavenumber(frequency, depth), np.array(positions)[:, None]
    transfer = np.exp(-1j * wavenumber * x) + reflection * np.exp(1j * wavenumber * (x - 2 * wall))
    count = round(rate / frequency[0])
    spectra = np.pad(amplitude * transfer, ((0, 0), (1, 0)))
    return np.arange(count) / rate, np.fft.irfft(spectra, count) * count / 2


def compute_dike_discharge(hm0, freeboard):
    """Return q [m²/s] by EurOtop (2018) equation 5.11, for non-breaking waves on a smooth dike."""
    return 0.09 * np.sqrt(9.81 * hm0**3) * np.exp(-((1.5 * freeboard / hm0) ** 1.3))


def write_overtopping_campaign(directory, test_count, duration=150.0):
    """Write tests/*.csv and runs.csv: three gauges at 0, 0.3 and 0.75 m, and a 0.2 m tray."""
    random, log = np.random.default_rng(0), []
    (directory / "tests").mkdir()
    for number in range(1, test_count + 1):
        hm0, tp = random.uniform(0.06, 0.14), random.uniform(1.5, 2)
        freeboard = hm0 * random.uniform(1, 3)
        time, levels = build_sea(
            (0, 0.3, 0.75), 0.5, rate=10, hm0=hm0, tp=tp, duration=duration, seed=number
        )
        inflow = np.maximum(levels[2] - hm0 / 3, 0)
        litres = 200 * duration * compute_dike_discharge(hm0, freeboard) * inflow / inflow.sum()
        columns = {f"wg{n} [m]": level for n, level in enumerate(levels, start=1)}
        columns |= {"time [s]": time, "overtopping [l]": litres.cumsum()}
        pd.DataFrame(columns).round(5).to_csv(directory / f"tests/t{number}.csv", index=False)
        log.append({"test": f"t{number}", "depth [m]": 0.5, "Rc [m]": freeboard})
    pd.DataFrame(log).to_csv(directory / "runs.csv", index=False)
