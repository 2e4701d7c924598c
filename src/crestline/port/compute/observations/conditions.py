"""All records of a port on one time grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from crestline.core.arrays import Ints
from crestline.port.compute.observations.gridded_channel import (
    WEATHER_CHANNELS,
    GriddedChannel,
)
from crestline.port.compute.observations.gridded_gauge import (
    FRESH,
    NO_TIDE_AHEAD,
    GriddedGauge,
)
from crestline.port.compute.observations.time_grid import TimeGrid

if TYPE_CHECKING:
    from crestline.port.compute.observations.issued_forecasts import GriddedForecast


@dataclass(frozen=True)
class PortConditions:
    """All records of a port on one time grid.

    Attributes
    ----------
    grid : TimeGrid
        Time grid.
    gauge : GriddedGauge
        The port's gauge.
    upstream, pooled : Mapping[str, GriddedGauge]
        Further gauges, by name.
    weather : Mapping[str, GriddedChannel]
        Weather channels, by name.
    forecasts : Mapping[str, GriddedForecast]
        External forecasts, by source name.
    """

    grid: TimeGrid
    gauge: GriddedGauge
    upstream: Mapping[str, GriddedGauge]
    pooled: Mapping[str, GriddedGauge]
    weather: Mapping[str, GriddedChannel]
    forecasts: Mapping[str, GriddedForecast] = field(default_factory=dict)

    def get_channels(self, source: str) -> Sequence[GriddedChannel]:
        """Return the channels of a forecast source.

        Parameters
        ----------
        source : str
            Name of an upstream gauge, "wind" or "pressure".

        Returns
        -------
        Sequence[GriddedChannel]
            Its channels; empty if the records lack the source.
        """
        if source in self.upstream:
            return [self.upstream[source].surge]
        names = WEATHER_CHANNELS.get(source, ())
        return [self.weather[name] for name in names] if set(names) <= set(self.weather) else []

    def compute_source_mask(self, sources: Sequence[str], rows: Ints) -> Ints:
        """Determine which sources are usable at each row.

        Parameters
        ----------
        sources : Sequence[str]
            Source names.
        rows : Ints
            Indices of the grid slots to evaluate.

        Returns
        -------
        Ints
            Bit mask of each row; bit i is set if `sources[i]` is usable.
        """
        mask = np.zeros(len(rows), np.int64)
        for index, source in enumerate(sources):
            if source in self.upstream:
                mask |= (
                    np.isin(self.upstream[source].staleness[rows], (FRESH, NO_TIDE_AHEAD)) << index
                )
            elif source in self.forecasts:
                mask |= self.forecasts[source].is_usable[rows] << index
            elif channels := self.get_channels(source):
                mask |= np.all([channel.is_usable(rows) for channel in channels], axis=0) << index
        return mask
