"""A fitted flood surrogate, and its model file."""

import os
from dataclasses import dataclass, field, is_dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from crestline.core.arrays import Bools, check_consistency
from crestline.core.stored_keys import get_stored_values, stored_as
from crestline.flood_surrogate.basis import SpatialBasis
from crestline.flood_surrogate.decoder import MapDecoder
from crestline.flood_surrogate.domain import DomainChecker
from crestline.flood_surrogate.dynamics import CoastalDynamics, RainfallDynamics
from crestline.flood_surrogate.estimation import StateEstimator
from crestline.flood_surrogate.forcing_checks import RiseChecker, SeaLevelChecker
from crestline.flood_surrogate.gauge_checks import GaugeChecker
from crestline.flood_surrogate.intervals import IntervalModel
from crestline.flood_surrogate.records import TrainingRecords
from crestline.flood_surrogate.routed_model import RoutedModel
from crestline.flood_surrogate.site import FloodSite
from crestline.io.model_archive import pack_archive, read_archive

FORMAT, FORMAT_VERSION = "Crestline flood surrogate", 1
_MAX_MAGNITUDE = 1e15
"""Of any stored number; products of larger ones overflow float32."""


@dataclass(frozen=True, eq=False)
class FloodSurrogate:
    """A model from gauge histories and forcing to depth maps, trained on simulations.

    Attributes
    ----------
    site : FloodSite
        Terrain, gauges and kind of forcing.
    basis : SpatialBasis
        EOFs on the flattened grid.
    records : TrainingRecords
        Hourly training series.
    dynamics : RainfallDynamics or CoastalDynamics
        Evolution of the state under forcing.
    intervals : IntervalModel
        Calibrated errors.
    gauge_noise : float
        Nominal standard deviation of a gauge reading [m].
    seed : int
        Seed of the noise added in training.
    routed : RoutedModel or None
        The storage network of a rainfall site, if it improves the maps.
    routed_intervals : IntervalModel or None
        Calibrated errors of the maps that use it.
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {"arbitrary_types_allowed": True}

    site: FloodSite = field(metadata=stored_as("site"))
    basis: SpatialBasis = field(metadata=stored_as("basis"))
    records: TrainingRecords = field(metadata=stored_as("records"))
    dynamics: RainfallDynamics | CoastalDynamics = field(metadata=stored_as("dynamics"))
    intervals: IntervalModel = field(metadata=stored_as("intervals"))
    gauge_noise: float = field(metadata=stored_as("gauge_noise_m"))
    seed: int = field(metadata=stored_as("seed"))
    routed: RoutedModel | None = field(metadata=stored_as("routed"))
    routed_intervals: IntervalModel | None = field(metadata=stored_as("routed_intervals"))

    def __post_init__(self) -> None:
        _check_magnitudes(self)
        records, regressor = self.records, self.dynamics.regressor
        cell_counts = {self.basis.leading_modes.shape[1], self.intervals.error_maps.shape[1]}
        check_consistency(cell_counts == {self.site.bed.size}, "cell count")
        mode_counts = {records.scores.shape[1], regressor.weights.shape[1]}
        check_consistency(mode_counts == {self.basis.mode_count}, "mode count")
        check_consistency(records.gauge_depths.shape[1] == len(self.site.gauges), "gauge count")
        is_coastal = self.site.kind == "coastal"
        check_consistency(isinstance(self.dynamics, CoastalDynamics) == is_coastal, "dynamics")
        check_consistency(len(regressor.offset) == self.dynamics.count_inputs(records), "inputs")
        check_consistency(is_coastal or records.forcing.min() >= 0, "forcing")
        check_consistency(self.gauge_noise > 0 and self.seed >= 0, "gauge noise or seed")
        if self.routed is not None:
            check_consistency(self.site.kind == "rainfall", "kind")
            check_consistency(len(self.routed.tables.depths) == self.site.bed.size, "depth tables")
            check_consistency(len(self.routed.gauge_covariance) == len(self.site.gauges), "gauges")
        if self.routed_intervals is not None:
            cell_count = self.routed_intervals.error_maps.shape[1]
            check_consistency(cell_count == self.site.bed.size, "routed error maps")

    @property
    def storm_count(self) -> int:
        """The number of training storms."""
        return self.records.storm_count

    @property
    def forcing_range(self) -> tuple[float, float]:
        """The lowest and the highest forcing sample in training [m/s, m³/s or m]."""
        return float(self.records.forcing.min()), float(self.records.forcing.max())

    @property
    def is_sea(self) -> Bools:
        """Raster of the cells under the sea or a lake at the start; all false unless coastal."""
        is_land = self.site.find_land_cells(self.records.initial_forcing)
        return ~is_land.reshape(self.site.bed.shape) & ~np.isnan(self.site.bed)

    @cached_property
    def decoder(self) -> MapDecoder:
        """The conversion from states to depth maps."""
        return MapDecoder.from_site(self.site, self.basis)

    @cached_property
    def routed_decoder(self) -> MapDecoder:
        """The conversion from routed states to depth maps."""
        if (routed := self.routed) is None:
            return self.decoder
        return replace(self.decoder, tables=routed.tables, residual_basis=routed.residual_basis)

    @cached_property
    def estimator(self) -> StateEstimator:
        """The regressions from observations to states."""
        is_coastal = self.site.kind == "coastal"
        return StateEstimator(self.records, is_coastal, self.gauge_noise, self.seed)

    @cached_property
    def gauge_checker(self) -> GaugeChecker:
        """The tests of gauges against each other."""
        return GaugeChecker(self.estimator, self.site.gauge_names)

    @cached_property
    def rise_checker(self) -> RiseChecker:
        """The test of all gauges against the past rain or inflow."""
        return RiseChecker(self.estimator, self.site.forcing_name)

    @cached_property
    def sea_level_checker(self) -> SeaLevelChecker:
        """The test of the boundary level against the submerged gauges."""
        return SeaLevelChecker(self.site, self.records, self.gauge_noise)

    @cached_property
    def domain_checker(self) -> DomainChecker:
        """The comparison of inputs with the training range."""
        dynamics = self.dynamics if isinstance(self.dynamics, CoastalDynamics) else None
        return DomainChecker(self.site, self.records, dynamics, self.gauge_noise)

    def to_bytes(self) -> bytes:
        """Serialise the model.

        Returns
        -------
        bytes
            The content of a model.crest file.
        """
        return pack_archive(self, kind=FORMAT, version=FORMAT_VERSION)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to a file that `load_surrogate` opens.

        Parameters
        ----------
        path : str or path-like
            Output file.
        overwrite : bool, optional
            Also replace a file that `save` did not write.
        """
        from crestline.io.output_directory import OutputFile

        OutputFile(path, "surrogate.save", overwrite=overwrite).write(self.to_bytes())


def load_surrogate(path: str | os.PathLike[str]) -> FloodSurrogate:
    """Load a model that `inundation train` or `FloodSurrogate.save` wrote.

    Parameters
    ----------
    path : str or path-like
        A model.crest file.

    Returns
    -------
    FloodSurrogate

    Raises
    ------
    InputError
        If the file is damaged, is another kind of model, or is from a newer release.
    """
    return read_archive(Path(path), FloodSurrogate, kind=FORMAT, version=FORMAT_VERSION)


def _check_magnitudes(value: object) -> None:
    """Raise ValueError if a float in `value`, or in its stored fields, is over `_MAX_MAGNITUDE`."""
    if isinstance(value, np.ndarray | float):
        for reduce_values in (np.fmin.reduce, np.fmax.reduce):
            extreme = reduce_values(value, axis=None, initial=0)
            check_consistency(abs(extreme) <= _MAX_MAGNITUDE, "magnitude of a value")
    elif isinstance(value, tuple):
        for item in value:
            _check_magnitudes(item)
    elif is_dataclass(value):
        _check_magnitudes(tuple(get_stored_values(value).values()))
