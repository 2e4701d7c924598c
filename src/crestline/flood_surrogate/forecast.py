"""The result of a prediction, which computes its maps on request."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from crestline.core.arrays import Array, Floats, Ints, sample_indices
from crestline.flood_surrogate.conditioning import condition_model
from crestline.flood_surrogate.decoder import MapDecoder
from crestline.flood_surrogate.gauge_checks import GaugeFault
from crestline.flood_surrogate.intervals import COVERAGE, IntervalModel, compute_spreads
from crestline.flood_surrogate.model import FloodSurrogate
from crestline.flood_surrogate.scenarios import StateForecast
from crestline.flood_surrogate.site import WET_DEPTH

_MAX_CONTRIBUTION_CELL_COUNT = 100_000
_MIN_RIVER_ERROR = 0.03
"""Half-width as a fraction of depth. Cross-validation misses hydrographs of other shapes."""


@dataclass(frozen=True)
class GaugeContribution:
    """How much the current map changes if a gauge is left out.

    Attributes
    ----------
    name : str
    share : float
        Fraction of the sum of `rms_change` over the gauges in use.
    rms_change : float
        RMS change of depth over the wet cells [m].
    """

    name: str
    share: float
    rms_change: float


@dataclass(frozen=True, eq=False)
class FloodForecast:
    """Hourly depth maps from now. Maps are north-up float32, with NaN at no-data cells.

    Attributes
    ----------
    model : FloodSurrogate
    excluded_gauges : tuple of GaugeFault
        The gauges left out, each with its reason.
    domain_warnings : tuple of str
        Each input that exceeds the training range.
    notes : tuple of str
        What was unknown, and how it was treated.
    unknown_future_hours : int
        Number of future hours in which some forcing is unknown.
    readings, past_forcing : ndarray
        The inputs in use.
    decoder : MapDecoder
    intervals : IntervalModel
        Those of the model that fit `states`.
    states : StateForecast
    error_factors, spread_factors : ndarray
        By lead, the factors of the model error and of the scenarios' spread.
    """

    model: FloodSurrogate
    excluded_gauges: tuple[GaugeFault, ...]
    domain_warnings: tuple[str, ...]
    notes: tuple[str, ...]
    unknown_future_hours: int
    readings: Floats
    past_forcing: Floats
    decoder: MapDecoder
    intervals: IntervalModel
    states: StateForecast
    error_factors: Floats
    spread_factors: Floats

    @property
    def lead_hours(self) -> Ints:
        """The lead of each map [h], from 0."""
        return np.arange(len(self.states.expected))

    @property
    def is_in_domain(self) -> bool:
        """Whether all inputs lie within the training range."""
        return not self.domain_warnings

    def compute_depth(self, leads: slice = slice(None)) -> Array:
        """Compute the expected depth.

        Parameters
        ----------
        leads : slice, optional
            Of `lead_hours`.

        Returns
        -------
        ndarray
            Depth [m], indexed [lead, row, column].
        """
        return self._to_rasters(self.decoder.compute_depth(self.states.expected[leads]))

    def compute_interval(self, leads: slice = slice(None)) -> tuple[Array, Array]:
        """Compute the 90 % prediction interval of the simulated depth.

        Parameters
        ----------
        leads : slice, optional
            Of `lead_hours`.

        Returns
        -------
        lower, upper : ndarray
            Depth [m], indexed [lead, row, column].
        """
        depth, below, above = self.compute_distribution(self.decoder, self.intervals, leads)
        lower, upper = map(self.decoder.clip_depth, (depth - below, depth + above))
        return self._to_rasters(lower), self._to_rasters(upper)

    def compute_probability(
        self, threshold: float = WET_DEPTH, leads: slice = slice(None)
    ) -> Array:
        """Compute the probability of flooding, from a two-piece normal through the interval.

        Parameters
        ----------
        threshold : float, optional
            Depth to exceed [m].
        leads : slice, optional
            Of `lead_hours`.

        Returns
        -------
        ndarray
            Indexed [lead, row, column].
        """
        depth, below, above = self.compute_distribution(self.decoder, self.intervals, leads)
        margin = depth - np.float32(threshold) + self.decoder.min_depth
        width = np.maximum(np.where(margin > 0, below, above), 1e-9)
        return self._to_rasters(ndtr(float(ndtri((1 + COVERAGE) / 2)) * margin / width))

    def compute_contributions(self) -> tuple[GaugeContribution, ...]:
        """Explain the current map by leaving out each gauge in turn.

        Returns
        -------
        tuple of GaugeContribution
            For the gauges in use, in the site's order.
        """
        model = self.model
        is_wet = self.compute_depth(slice(1)).ravel() > WET_DEPTH
        cells = np.flatnonzero(is_wet if is_wet.any() else ~np.isnan(model.site.bed.ravel()))
        cells = cells[sample_indices(len(cells), _MAX_CONTRIBUTION_CELL_COUNT)]
        depth, changes = self.compute_depth(slice(1)).ravel()[cells], {}
        for gauge, name in enumerate(model.site.gauge_names):
            if np.isnan(self.readings[:, gauge]).all():
                continue
            readings = self.readings.copy()
            readings[:, gauge] = np.nan
            state = condition_model(model, readings, self.past_forcing)
            states = state.project_states(model.records.forcing[None, :0])[0]
            change = state.decoder.compute_depth(states)[0, cells] - depth
            changes[name] = float(np.sqrt(np.mean(change**2)))
        total = sum(changes.values()) or 1.0
        return tuple(GaugeContribution(name, rms / total, rms) for name, rms in changes.items())

    def compute_distribution(
        self, decoder: MapDecoder, intervals: IntervalModel, leads: slice = slice(None)
    ) -> tuple[Array, Array, Array]:
        """Compute the predictive distribution at some cells.

        Parameters
        ----------
        decoder : MapDecoder
            This forecast's, restricted to the cells.
        intervals : IntervalModel
            This forecast's, restricted to the same cells.
        leads : slice, optional
            Of `lead_hours`.

        Returns
        -------
        depth, below, above : ndarray
            The depth before clipping at zero, and the extent of the interval below and above it
            [m], indexed [lead, cell].
        """
        hours = self.lead_hours[leads]
        states = self.states.expected[hours]
        depth = decoder.compute_signed_depth(states)
        width = intervals.compute_error(
            decoder.compute_sizes(states), hours, self.error_factors[hours]
        )
        if self.model.site.kind == "river":
            width = np.hypot(width, _MIN_RIVER_ERROR * np.maximum(depth, 0))
        if not self.spread_factors[hours].any():
            return depth, width, width
        factors = self.spread_factors[hours, None].astype(np.float32)
        below, above = compute_spreads(decoder, self.states, hours, depth)
        return depth, np.hypot(width, factors * below), np.hypot(width, factors * above)

    def _to_rasters(self, maps: Array) -> Array:
        """Reshape [lead, cell] to [lead, row, column]."""
        return maps.reshape(len(maps), *self.model.site.bed.shape)
