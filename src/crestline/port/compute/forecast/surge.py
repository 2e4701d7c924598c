"""Surge over the forecast horizon, as a linear response to lagged sources.

The response is modulated by the tide and the season. A linear model extrapolates to surges larger
than any in training, where a tree ensemble would saturate.
"""

from dataclasses import dataclass, field

import numpy as np

from crestline.core.arrays import Floats, Ints
from crestline.core.stored_keys import stored_as
from crestline.core.timestamps import DAY, HOUR, YEAR, encode_phase
from crestline.port.compute.observations.conditions import PortConditions
from crestline.port.compute.observations.gridded_channel import WEATHER_CHANNELS, GriddedChannel
from crestline.port.compute.observations.records import (
    FORECAST_SOURCES,
    PRESSURE_FORECAST,
    SURGE_FORECAST,
    WIND_FORECAST,
)
from crestline.port.compute.observations.time_grid import LOOKBACK

# Edges of the lag windows over which a source is averaged [h].
_FINE_LAGS = np.array(
    [0, 0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 3.5, *range(4, 26), 28, 32, 40, 50, 75, 125]
)
_COARSE_LAGS = np.array([0, 0.5, 1, 2, 3, 4, 6, 8, 10, 12.5, 19, 25])
_WEATHER_LAGS = np.array([0, 1, 2, 3, 4, 6, 9, 12, 18, 24, 36, 48])
_FORECAST_ERROR_LAGS = np.array([0, 1, 3, 6, 12, 24])
# Further times at which the tide is a storm term, relative to the row [h].
_STORM_TIDE_HOURS = np.array([-12, -9, -6, -3, -1, 1, 2, 4, 5, 7, 8, 10, 11])


@dataclass(frozen=True)
class SurgeSource:
    """External input of the surge regression.

    Attributes
    ----------
    name : str
        Name of an upstream gauge, "wind", "pressure", or one of `FORECAST_SOURCES`.
    scale : float
        Factor that gives the source the standard deviation of the port's surge.
    limit : float
        Bound on the absolute anomaly, in the source's unit; for measured weather, 1.25 times the
        largest in training. An external forecast is not bounded.
    is_simulated : bool
        Whether an external forecast was simulated from measurements for training.
    reference_spread : float
        Spread of a surge ensemble above which the prediction interval widens [m].
    """

    name: str = field(metadata=stored_as("name"))
    scale: float = field(metadata=stored_as("scale"))
    limit: float = field(metadata=stored_as("limit"))
    is_simulated: bool = field(default=False, metadata=stored_as("simulated"))
    reference_spread: float = field(default=0.0, metadata=stored_as("reference_spread"))


@dataclass(frozen=True)
class SurgeDesign:
    """Feature specification of the surge regression.

    Attributes
    ----------
    sources : tuple[SurgeSource, ...]
        External inputs.
    tide_mean, tide_std : float
        Mean and standard deviation of the tide in training [m].
    surge_std : float
        Standard deviation of the surge in training [m].
    seasonal : bool
        Whether the response varies with the time of year.
    has_storm_terms : bool
        Whether the response also varies with the current surge, with further tide terms.
    forecast_hours : int
        Number of hourly values taken from an external forecast.
    """

    sources: tuple[SurgeSource, ...] = field(metadata=stored_as("sources"))
    tide_mean: float = field(metadata=stored_as("tide_centre"))
    tide_std: float = field(metadata=stored_as("tide_spread"))
    surge_std: float = field(metadata=stored_as("surge_spread"))
    seasonal: bool = field(metadata=stored_as("seasonal"))
    has_storm_terms: bool = field(default=False, metadata=stored_as("storm_terms"))
    forecast_hours: int = field(default=0, metadata=stored_as("forecast_hours"))

    @property
    def source_names(self) -> list[str]:
        """Source names, in the bit order of a source mask."""
        return [source.name for source in self.sources]

    @property
    def constant_feature(self) -> float:
        """Value of the first feature, whose weight is the intercept [m]."""
        return 2 * self.surge_std

    def select_sources(self, source_mask: int) -> list[str]:
        """Select the sources whose bits are set.

        Parameters
        ----------
        source_mask : int
            Bit mask; bit i is source i of the design.

        Returns
        -------
        list[str]
            Source names.
        """
        return [name for index, name in enumerate(self.source_names) if source_mask >> index & 1]

    def compute_seasonal_terms(self, times: Ints) -> list[Floats]:
        """Compute the annual harmonic.

        Parameters
        ----------
        times : Ints
            Times [Unix time, s].

        Returns
        -------
        list[Floats]
            Its cosine and sine; empty unless `seasonal`.
        """
        return encode_phase(times, YEAR) if self.seasonal else []

    def compute_relative_surge(self, conditions: PortConditions, rows: Ints) -> Floats:
        """Compute the mean surge anomaly of the last 6 hours.

        Parameters
        ----------
        conditions : PortConditions
            Gauge and weather records on the time grid.
        rows : Ints
            Indices of the grid slots to evaluate.

        Returns
        -------
        Floats
            Anomaly at each row, in units of `surge_std`.
        """
        edges = np.array([0, conditions.grid.count_slots(6 * HOUR)])
        return np.asarray(conditions.gauge.surge.compute_anomalies(rows, edges)[0] / self.surge_std)

    def count_features(self, step: int, source_mask: int) -> int:
        """Count the features that `build_features` returns.

        Parameters
        ----------
        step : int
            Time step between scores [s].
        source_mask : int
            Bit mask of the sources in use; bit i is source i of the design.

        Returns
        -------
        int
            Number of features.
        """
        fine, coarse, weather = (
            len(_compute_lag_edges(e, step)) - 1 for e in (_FINE_LAGS, _COARSE_LAGS, _WEATHER_LAGS)
        )
        modulators = 4 + 2 * self.seasonal + self.has_storm_terms
        per_gauge, per_weather = fine + modulators * coarse, weather * (1 + modulators)
        widths = {name: len(channels) * per_weather for name, channels in WEATHER_CHANNELS.items()}
        widths[PRESSURE_FORECAST] = self.forecast_hours
        widths[WIND_FORECAST] = 3 * (self.forecast_hours + 1)
        widths[SURGE_FORECAST] = self.forecast_hours + len(_FORECAST_ERROR_LAGS) - 1
        storm_count = (
            33 + 2 * len(_STORM_TIDE_HOURS) + 2 * self.seasonal if self.has_storm_terms else 0
        )
        counts = (widths.get(name, per_gauge) for name in self.select_sources(source_mask))
        return 9 + storm_count + per_gauge + sum(counts)

    def build_features(self, conditions: PortConditions, rows: Ints, source_mask: int) -> Floats:
        """Build the regression features: the port's tide and surge, then each source's.

        Parameters
        ----------
        conditions : PortConditions
            Gauge and weather records on the time grid.
        rows : Ints
            Indices of the grid slots to evaluate.
        source_mask : int
            Bit mask of the sources in use; bit i is source i of the design.

        Returns
        -------
        Floats
            Features, shape (features, rows).
        """
        grid, gauge = conditions.grid, conditions.gauge
        stride = grid.count_slots(3 * HOUR)
        ahead = gauge.tide[rows + stride * np.arange(5)[:, None]]
        tide = np.nan_to_num(ahead - self.tide_mean) / self.tide_std
        now, soon = tide[:2]
        season = self.compute_seasonal_terms(grid.start + grid.step * rows)
        modulators = 0.5 * np.array([now, soon, (now**2 - soon**2) / 2, now * soon / 2, *season])
        fixed = np.array([np.ones(len(rows)), *tide, now**2, soon**2, now * soon])
        blocks = [self.constant_feature * fixed]
        if self.has_storm_terms:
            storm = np.tanh(self.compute_relative_surge(conditions, rows) / 2)
            modulators = np.vstack([modulators, storm])
            blocks += [storm * blocks[0][1:], self._build_context(conditions, rows, season, storm)]

        def append_channel(channel: GriddedChannel, source: SurgeSource, *lags: Floats) -> None:
            direct, modulated = (
                channel.compute_anomalies(rows, _compute_lag_edges(hours, grid.step))
                for hours in lags
            )
            for values in (direct, modulated):
                np.clip(values, -source.limit, source.limit, out=values)
                values *= source.scale
            blocks.append(direct)
            blocks.extend(modulated * modulator for modulator in modulators)

        append_channel(gauge.surge, SurgeSource("", 1.0, np.inf), _FINE_LAGS, _COARSE_LAGS)
        for index, source in enumerate(self.sources):
            if not source_mask >> index & 1:
                continue
            if source.name in FORECAST_SOURCES:
                blocks.append(self._build_forecast_features(conditions, rows, source))
            else:
                is_weather = source.name in WEATHER_CHANNELS
                lags = (_WEATHER_LAGS, _WEATHER_LAGS) if is_weather else (_FINE_LAGS, _COARSE_LAGS)
                for channel in conditions.get_channels(source.name):
                    append_channel(channel, source, *lags)
        return np.concatenate(blocks)

    def _build_context(
        self, conditions: PortConditions, rows: Ints, season: list[Floats], storm: Floats
    ) -> Floats:
        """Build the storm terms of the tide's shape and error, the season and the variability."""
        grid, gauge = conditions.grid, conditions.gauge
        slots = rows + grid.count_slots(HOUR) * _STORM_TIDE_HOURS[:, None]
        tide = np.nan_to_num(gauge.tide[slots] - self.tide_mean) / self.tide_std
        edges = np.array([0, 6 * HOUR, DAY, 5 * DAY]) // grid.step
        variability = np.nan_to_num(gauge.surge.hourly_change.compute_means(rows, edges))
        cycles = gauge.surge.cycle_means[:, rows - grid.count_slots(HOUR) * np.arange(12)[:, None]]
        tide_errors = np.nan_to_num(cycles[:, 1:] - cycles[:, :1])
        scaled = self.surge_std * np.vstack([tide, storm * tide, *season])
        return np.vstack([scaled, 3 * variability, *tide_errors])

    def _build_forecast_features(
        self, conditions: PortConditions, rows: Ints, source: SurgeSource
    ) -> Floats:
        """Build the features of an external forecast.

        Surge and pressure enter as changes from the row's time, so that a constant offset, such as
        another datum or the barometer's height, has no effect.
        """
        forecast = conditions.forecasts[source.name]
        values = forecast.interpolate_values(rows, HOUR * np.arange(self.forecast_hours + 1))
        changes = values[0, 1:] - values[0, 0]
        if source.name == PRESSURE_FORECAST:
            return np.asarray(source.scale * changes)
        if source.name == SURGE_FORECAST:
            edges = _compute_lag_edges(_FORECAST_ERROR_LAGS, conditions.grid.step)
            return np.vstack([changes, forecast.surge_error.compute_anomalies(rows, edges)])
        scale = source.scale * (forecast.stress_ratio[rows] if source.is_simulated else 1)
        return np.asarray(scale * np.vstack([*values, np.hypot(*values)]))


def _compute_lag_edges(hours: Floats, step: int) -> Ints:
    """Convert lag edges from hours to distinct numbers of slots of `step` [s]."""
    return np.unique(np.ceil(hours * HOUR / step).astype(np.int64))


def compute_mean_surge(conditions: PortConditions, rows: Ints) -> Floats:
    """Compute the trailing 30-day mean surge, which carries sea-level drift into the forecast.

    Parameters
    ----------
    conditions : PortConditions
        Gauge and weather records on the time grid.
    rows : Ints
        Indices of the grid slots to evaluate.

    Returns
    -------
    Floats
        Mean surge at each row [m].
    """
    return conditions.gauge.surge.compute_mean(rows, LOOKBACK)


def compute_level_curves(conditions: PortConditions, rows: Ints, anomalies: Floats) -> Floats:
    """Add the tide and the mean surge to forecast anomalies.

    Parameters
    ----------
    conditions : PortConditions
        Gauge and weather records on the time grid.
    rows : Ints
        Indices of the grid slots to evaluate.
    anomalies : Floats
        Forecast surge minus its mean [m], shape (rows, leads).

    Returns
    -------
    Floats
        Forecast level [m], shape (rows, leads).
    """
    tide = conditions.gauge.select_tide_ahead(rows)
    return np.asarray(tide + compute_mean_surge(conditions, rows)[:, None] + anomalies)
