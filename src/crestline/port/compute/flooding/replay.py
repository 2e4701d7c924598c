"""Flood maps and assets of a replay."""

from dataclasses import dataclass

import numpy as np

from crestline.core.data_origin import DataOrigin
from crestline.core.timestamps import HOUR
from crestline.port.compute.evaluation.replay import ReplayResult
from crestline.port.compute.flooding.depths import (
    AssetForecast,
    PeakDepthMaps,
    compute_peak_maps,
    forecast_assets,
)
from crestline.port.compute.flooding.levels import (
    LevelOutlook,
    build_level_outlooks,
    build_observed_outlook,
)
from crestline.port.compute.flooding.terrain import FloodTerrain

_MAP_LEAD = 6 * HOUR


@dataclass(frozen=True)
class FloodCase:
    """The flooding that a level series causes.

    Attributes
    ----------
    levels : LevelOutlook
        Levels at the gauge.
    maps : PeakDepthMaps
        Greatest depths.
    assets : list[AssetForecast]
        Flooding at each asset.
    """

    levels: LevelOutlook
    maps: PeakDepthMaps
    assets: list[AssetForecast]


@dataclass(frozen=True)
class ReplayFlooding:
    """Computes the flooding of any forecast of a replay.

    Attributes
    ----------
    terrain : FloodTerrain
        The port's terrain.
    replay : ReplayResult
        Forecasts and readings.
    """

    terrain: FloodTerrain
    replay: ReplayResult

    @property
    def origin(self) -> DataOrigin:
        """Origin of the results: simulated if the readings or the terrain are."""
        is_simulated = self.terrain.is_simulated
        return DataOrigin.SIMULATED if is_simulated else self.replay.hindcast.model.origin

    def find_forecast(self, time: int) -> int | None:
        """Find the forecast that was current at a time.

        Parameters
        ----------
        time : int
            Time [Unix time, s].

        Returns
        -------
        int | None
            Index into the fresh forecasts; None if the data were stale or not replayed.
        """
        scores = self.replay.scores
        ages = time - scores.times[scores.is_fresh]
        indices = np.flatnonzero((ages >= 0) & (ages < self.replay.hindcast.model.step))
        return int(indices[0]) if len(indices) else None

    def find_highest_forecast(self) -> int | None:
        """Find the forecast that was made nearest to 6 hours before the highest reading.

        Returns
        -------
        int | None
            Index into the fresh forecasts; None if there is none.
        """
        rows, conditions = self.replay.scores.rows, self.replay.hindcast.conditions
        if not len(rows):
            return None
        levels = np.nan_to_num(conditions.gauge.max_level[rows[0] :], nan=-np.inf)
        row = rows[0] + levels.argmax() - conditions.grid.count_slots(_MAP_LEAD)
        return int(np.abs(rows - row).argmin())

    def compute_cases(self, index: int) -> tuple[FloodCase, FloodCase | None]:
        """Compute the flooding of one forecast, and that of the readings that followed it.

        Parameters
        ----------
        index : int
            Index into the fresh forecasts.

        Returns
        -------
        tuple[FloodCase, FloodCase | None]
            The forecast; and the observed case, or None if the horizon has a gap.
        """

        def compute_case(levels: LevelOutlook) -> FloodCase:
            maps = compute_peak_maps(self.terrain, levels)
            return FloodCase(levels, maps, forecast_assets(self.terrain, levels))

        ((forecast, observed),) = self._build_levels([index])
        return compute_case(forecast), compute_case(observed) if observed else None

    def list_episode_assets(self) -> list[tuple[int, AssetForecast, float | None]]:
        """Forecast each asset at the time of each episode's explanation.

        Returns
        -------
        list[tuple[int, AssetForecast, float | None]]
            The forecast's time [Unix time, s], the asset, and its depth at the observed levels [m]
            if that is known.
        """
        scores, rows = self.replay.scores, []
        times = [episode.explained_at for episode in self.replay.episodes]
        indices = np.flatnonzero(np.isin(scores.times[scores.is_fresh], times)).tolist()
        for forecast, observed in self._build_levels(indices if self.terrain.assets else []):
            assets = forecast_assets(self.terrain, forecast)
            depths: list[float | None] = [None] * len(assets)
            if observed:
                depths = [asset.depth for asset in forecast_assets(self.terrain, observed)]
            rows += [(forecast.issue_time, *pair) for pair in zip(assets, depths, strict=True)]
        return rows

    def _build_levels(self, indices: list[int]) -> list[tuple[LevelOutlook, LevelOutlook | None]]:
        """Build the forecast and the observed levels at each index into the fresh forecasts."""
        hindcast, scores = self.replay.hindcast, self.replay.scores
        selected = np.array(indices, np.int64)
        forecasts = build_level_outlooks(hindcast.model, hindcast.conditions, scores, selected)
        return [
            (forecast, build_observed_outlook(hindcast.conditions.gauge, row))
            for forecast, row in zip(forecasts, scores.rows[selected].tolist(), strict=True)
        ]
