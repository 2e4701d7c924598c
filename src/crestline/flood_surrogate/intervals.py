"""Prediction intervals: a model error, and the spread of the scenarios for unknown forcing."""

from dataclasses import dataclass, field, replace

import numpy as np

from crestline.core.arrays import Array, Floats, Ints, check_consistency, check_shapes
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.decoder import MapDecoder
from crestline.flood_surrogate.scenarios import StateForecast
from crestline.flood_surrogate.site import HORIZON_HOURS

COVERAGE = 0.9
"""Nominal probability that an interval holds the simulated depth of a wet cell."""


@dataclass(frozen=True, eq=False)
class IntervalModel:
    """The half-width of the model error is a map, times an amplitude, times a factor by lead.

    Attributes
    ----------
    error_maps : ndarray of float32
        Typical error [m] at lead 0 and at later leads, indexed [map, cell].
    size_scale : float
        RMS of `MapDecoder.compute_sizes` in training.
    lead_factors : ndarray
        Indexed [pattern, lead]. The patterns are complete, exact inputs; and noisy gauges
        (without past forcing, unless the states are routed).
    pattern_errors : tuple of float
        Cross-validated error of the current scores for those two patterns; for routed states,
        their gauge noise [m].
    spread_factors : ndarray
        Factor of the scenarios' spread, by hours since the forcing became unknown.
    """

    error_maps: np.ndarray = field(metadata=stored_as("error_maps_m"))
    size_scale: float = field(metadata=stored_as("size_scale"))
    lead_factors: np.ndarray = field(metadata=stored_as("lead_factors"))
    pattern_errors: tuple[float, float] = field(metadata=stored_as("pattern_errors"))
    spread_factors: np.ndarray = field(metadata=stored_as("spread_factors"))

    def __post_init__(self) -> None:
        lengths = check_shapes(
            (self.error_maps, "float32 pair cells"),
            (self.lead_factors, "float64 pair leads"),
            (self.spread_factors, "float64 leads"),
        )
        check_consistency((lengths["pair"], lengths["leads"]) == (2, HORIZON_HOURS + 1), "leads")
        check_consistency(min(self.size_scale, *self.pattern_errors) > 0, "error scales")

    def select_cells(self, cells: Ints) -> IntervalModel:
        """Restrict the error maps to some cells.

        Parameters
        ----------
        cells : ndarray of int
            Cell indices.

        Returns
        -------
        IntervalModel
        """
        return replace(self, error_maps=self.error_maps[:, cells])

    def compute_lead_factors(self, pattern_error: float) -> Floats:
        """Interpolate the factors, in variance, to another pattern of available inputs.

        Parameters
        ----------
        pattern_error : float
            Cross-validated error of the current scores for that pattern, or its gauge noise [m];
            see `pattern_errors`.

        Returns
        -------
        ndarray
            By lead.
        """
        (best, degraded), (best_error, degraded_error) = self.lead_factors**2, self.pattern_errors
        degraded_error = max(degraded_error, 1.01 * best_error)
        fraction = (pattern_error**2 - best_error**2) / (degraded_error**2 - best_error**2)
        variance = best + np.clip(fraction, 0, 1) * np.maximum(degraded - best, 0)
        variance += max((pattern_error / degraded_error) ** 2 - 1, 0) * max(degraded[0], best[0])
        factors: Floats = np.sqrt(variance)
        return factors

    def compute_error(self, sizes: Floats, leads: Ints, factors: Floats) -> Array:
        """Compute the half-width of the model error.

        Parameters
        ----------
        sizes : ndarray
            Of the predicted states, from `MapDecoder.compute_sizes`.
        leads : ndarray of int
            Lead of each map [h].
        factors : ndarray
            Factor of each map.

        Returns
        -------
        ndarray of float32
            Indexed [map, cell] [m].
        """
        scales = factors * compute_error_amplitude(sizes, self.size_scale)
        half_width = self.error_maps.take(np.minimum(leads, 1), axis=0)
        half_width *= scales.astype(np.float32)[:, None]
        return half_width


def compute_error_amplitude(sizes: Floats, size_scale: float) -> Floats:
    """Compute the factor by which errors grow with the size of a map.

    Parameters
    ----------
    sizes : ndarray
        From `MapDecoder.compute_sizes`.
    size_scale : float
        RMS of `MapDecoder.compute_sizes` in training.

    Returns
    -------
    ndarray
        About 1 for a typical map.
    """
    amplitude: Floats = 0.3 + 0.7 * sizes / size_scale
    return amplitude


def compute_spreads(
    decoder: MapDecoder, states: StateForecast, leads: Ints, signed_depth: Array
) -> tuple[Array, Array]:
    """Compute how far the low and high scenarios lie from the expected depth.

    Parameters
    ----------
    decoder : MapDecoder
        Of the cells.
    states : StateForecast
        The forecast.
    leads : ndarray of int
        Leads [h].
    signed_depth : ndarray
        Expected depth before clipping [m], indexed [lead, cell].

    Returns
    -------
    below, above : ndarray of float32
        Non-negative distances [m], indexed [lead, cell].
    """
    low = decoder.compute_signed_depth(states.low[leads]) - signed_depth
    high = decoder.compute_signed_depth(states.high[leads]) - signed_depth
    return np.maximum(-np.minimum(low, high), 0), np.maximum(np.maximum(low, high), 0)
