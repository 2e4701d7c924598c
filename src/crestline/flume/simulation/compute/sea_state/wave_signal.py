"""The target wave train of a wave maker, as a sum of linear components."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import ifft

from crestline.core.arrays import Array, Floats

_JONSWAP_BAND = (0.5, 2.5)
"""Generated frequencies, as multiples of the peak frequency."""
_CANDIDATE_COUNT = 64


@dataclass(frozen=True)
class WaveSignal:
    """Incident elevation Re Σ a exp(2πi f t) at the toe, which repeats after `duration`.

    Attributes
    ----------
    frequency : Floats
        Frequency f of each component [Hz].
    amplitude : Array
        Complex amplitude a of each component [m].
    period : float
        Period of a regular wave, or peak period [s].
    duration : float
        Repeat period [s].
    """

    frequency: Floats
    amplitude: Array
    period: float
    duration: float

    def sample_elevation(self, sample_count: int) -> Floats:
        """Sample one repeat period evenly, from time 0.

        Parameters
        ----------
        sample_count : int
            Number of samples; more than two in the shortest component's period.

        Returns
        -------
        Floats
            Elevation at the toe [m].
        """
        spectrum = np.zeros(sample_count, complex)
        spectrum[np.rint(self.frequency * self.duration).astype(int)] = self.amplitude
        return np.asarray(ifft(spectrum, norm="forward").real)

    def find_highest_group(self) -> float:
        """Find the maximum of the envelope.

        Returns
        -------
        float
            Its time, from 0 to `duration` [s].
        """
        envelope = _compute_envelope(self.amplitude)
        return float(envelope.argmax() / len(envelope) * self.duration)


def build_regular_signal(*, height: float, period: float, count: int) -> WaveSignal:
    """Build a sinusoidal wave train.

    Parameters
    ----------
    height : float
        Wave height [m].
    period : float
        Wave period [s].
    count : int
        Number of waves.

    Returns
    -------
    WaveSignal
        A signal of one component.
    """
    return WaveSignal(np.array([1 / period]), np.array([height / 2 + 0j]), period, count * period)


def build_jonswap_signal(
    *, hm0: float, peak_period: float, gamma: float, count: int, seed: int
) -> WaveSignal:
    """Build a JONSWAP sea with deterministic amplitudes and random phases.

    One repeat period has exactly the target spectrum. Of 64 sets of phases, the one whose envelope
    is nearest to the Rayleigh distribution is used, so that a short train has typical high waves.

    Parameters
    ----------
    hm0 : float
        Spectral wave height [m].
    peak_period : float
        Peak period [s].
    gamma : float
        Peak enhancement factor; 1 gives the Pierson-Moskowitz shape.
    count : int
        Repeat period, in peak periods.
    seed : int
        Seed of the phases.

    Returns
    -------
    WaveSignal
        The signal.
    """
    low, high = (round(limit * count) for limit in _JONSWAP_BAND)
    ratio = np.arange(low, high + 1) / count
    enhancement = np.exp(-(((ratio - 1) / np.where(ratio < 1, 0.07, 0.09)) ** 2) / 2)
    density = ratio**-5 * np.exp(-1.25 * ratio**-4) * gamma**enhancement
    phases = np.random.default_rng(seed).random((_CANDIDATE_COUNT, len(ratio)))
    candidates = np.sqrt(density / density.sum()) * np.exp(2j * np.pi * phases)
    best = min(candidates, key=_compute_rayleigh_misfit)
    return WaveSignal(
        ratio / peak_period, best * hm0 / np.sqrt(8), peak_period, count * peak_period
    )


def _compute_envelope(amplitude: Array) -> Floats:
    """Sample one repeat period of the envelope of evenly spaced components."""
    return np.asarray(np.abs(ifft(amplitude, 4 * len(amplitude), norm="forward")))


def _compute_rayleigh_misfit(amplitude: Array) -> float:
    """Return the distance from Rayleigh's of the squared envelope's quantiles; Σ |a|² must be 1."""
    squared = np.sort(_compute_envelope(amplitude) ** 2)
    expected = -np.log1p(-(np.arange(len(squared)) + 0.5) / len(squared))
    return float(np.linalg.norm(squared - expected))
