"""The domain flag: whether readings and forcing lie within the range of the training storms."""

import numpy as np

from crestline.core.arrays import Floats
from crestline.flood_surrogate.dynamics import CoastalDynamics, build_level_windows
from crestline.flood_surrogate.records import TrainingRecords
from crestline.flood_surrogate.site import SAMPLES_PER_HOUR, FloodSite

_TOLERANCE = 1.05
"""Ratio to the training maximum from which a value is outside the domain."""
_DURATIONS_HOURS = (1, 6, 24)
_MAX_STATE_RATIO = 1.25
"""Of a forecast map's norm to the largest in training."""
_MIN_INFLOW_RATIO = 0.5
"""Of an inflow to the lowest in training."""


class DomainChecker:
    """Compares inputs with the training maxima.

    Parameters
    ----------
    site : FloodSite
        Gives the names.
    records : TrainingRecords
        The training series.
    coastal_dynamics : CoastalDynamics or None
        Gives the range of level changes on a coast.
    gauge_noise : float
        Nominal standard deviation of a reading [m].
    """

    def __init__(
        self,
        site: FloodSite,
        records: TrainingRecords,
        coastal_dynamics: CoastalDynamics | None,
        gauge_noise: float,
    ) -> None:
        self._site, self._coastal_dynamics = site, coastal_dynamics
        self._max_depths = records.gauge_depths.max(axis=0)
        margins = (_TOLERANCE - 1) * np.ptp(records.gauge_depths, axis=0) + 3 * gauge_noise
        self._depth_limits = self._max_depths + margins
        self._max_level = float(records.forcing.max())
        self._min_forcing = float(records.forcing.min())
        self._mode_count = records.scores.shape[1]
        self._max_norm = float(np.linalg.norm(records.scores, axis=1).max())
        storms = np.split(records.forcing, np.flatnonzero(records.hours == 0)[1:])
        self._max_means = np.max([_compute_max_means(storm.ravel()) for storm in storms], axis=0)

    def list_warnings(self, history: Floats, forcing: Floats) -> tuple[str, ...]:
        """Describe each input that exceeds the training range.

        Parameters
        ----------
        history : ndarray
            Depth [m], indexed [hour, gauge]; NaN is missing.
        forcing : ndarray
            Past and future samples [m/s, m³/s or m]; NaN is unknown.

        Returns
        -------
        tuple of str
            Empty within the domain.
        """
        peaks = np.fmax.reduce(history, axis=0)
        warnings = [
            f"{self._site.gauges[gauge].name} read a depth of {peaks[gauge]:.2f} m; the most in"
            f" training was {self._max_depths[gauge]:.2f} m."
            for gauge in np.flatnonzero(peaks > self._depth_limits)
        ]
        if self._coastal_dynamics is None:
            factor, unit = (3.6e6, "mm/h") if self._site.kind == "rainfall" else (1, "m³/s")
            means = _compute_max_means(np.where(np.isnan(forcing), 0, forcing))
            warnings += [
                f"The {hours} h mean {self._site.forcing_name} reaches {mean * factor:.3g} {unit};"
                f" the most in training was {limit * factor:.3g} {unit}."
                for hours, mean, limit in zip(_DURATIONS_HOURS, means, self._max_means, strict=True)
                if mean > _TOLERANCE * limit
            ]
            if (lowest := np.fmin.reduce(forcing)) < _MIN_INFLOW_RATIO * self._min_forcing:
                warnings.append(
                    f"The {self._site.forcing_name} falls to {lowest * factor:.3g} {unit}; the"
                    f" least in training, {self._min_forcing * factor:.3g} {unit}, is used instead."
                )
        elif (peak := np.fmax.reduce(forcing)) > self._max_level:
            warnings.append(
                f"The boundary level reaches {peak:.2f} m; the most in training was"
                f" {self._max_level:.2f} m."
            )
        elif not self._coastal_dynamics.is_in_domain(build_level_windows(forcing)).all():
            warnings.append("The boundary level changes faster than in any training storm.")
        return tuple(warnings)

    def list_state_warnings(self, states: Floats) -> tuple[str, ...]:
        """Describe an inland forecast that exceeds the training floods, whatever its inputs.

        Parameters
        ----------
        states : ndarray
            Indexed [lead, component]; the first components are EOF scores of depth.

        Returns
        -------
        tuple of str
            Empty within the domain.
        """
        norm = np.linalg.norm(states[:, : self._mode_count], axis=1).max()
        if self._coastal_dynamics is not None or norm <= _MAX_STATE_RATIO * self._max_norm:
            return ()
        return (
            f"The RMS depth of the forecast reaches {norm / self._max_norm:.2g} times the most in"
            " training.",
        )


def _compute_max_means(samples: Floats) -> list[float]:
    """Return the highest running mean of `samples` over each of `_DURATIONS_HOURS`."""
    widths = [hours * SAMPLES_PER_HOUR for hours in _DURATIONS_HOURS]
    totals = np.concatenate([np.zeros(max(widths)), samples]).cumsum()
    return [float((totals[width:] - totals[:-width]).max()) / width for width in widths]
