"""What a surrogate is trained on: the terrain with its gauges, and simulated storms."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from pyproj import CRS
from pyproj.exceptions import CRSError

from crestline.core.arrays import Array, Bools, Floats, Ints, check_consistency, check_shapes
from crestline.core.errors import InputError
from crestline.core.stored_keys import stored_as
from crestline.flood_surrogate.bathtub import ConnectedBathtub
from crestline.geospatial.grid import RasterGrid

HISTORY_HOURS = 12
"""Age of the oldest gauge reading that a prediction uses [h]."""
FORCING_HISTORY_HOURS = 48
"""Age of the oldest forcing that a prediction uses [h]."""
HORIZON_HOURS = 24
"""Longest lead [h]."""
SAMPLES_PER_HOUR = 6
FORCING_STEP = 3600 / SAMPLES_PER_HOUR
"""Interval between samples of rain or boundary level [s]."""
MAX_CELL_COUNT = 10_000_000
WET_DEPTH = 0.05
"""Depth above which a cell counts as wet [m]."""

type SiteKind = Literal["rainfall", "river", "coastal"]


@dataclass(frozen=True)
class SurrogateGauge:
    """A gauge that reads the depth of the cell at (`x`, `y`), in the units of the grid's CRS."""

    name: str = field(metadata=stored_as("name"))
    x: float = field(metadata=stored_as("x"))
    y: float = field(metadata=stored_as("y"))


@dataclass(frozen=True, eq=False)
class FloodSite:
    """The terrain and gauges of a surrogate. Build one with `from_grid`.

    Attributes
    ----------
    kind : {"rainfall", "river", "coastal"}
        Whether the forcing is basin-mean rain, inflow discharge or a boundary level.
    corner, cell_size : tuple of float
        West and north, and width and height, as in `RasterGrid`.
    crs_wkt : str or None
        None for local coordinates.
    vertical_datum : str or None
        Datum of `bed` and of levels; None if the terrain states none.
    bed : ndarray of float32
        North-up raster of bed elevation [m]; NaN is no-data.
    spill_level : ndarray of float32 or None
        As in `ConnectedBathtub`; None unless coastal.
    gauges : tuple of SurrogateGauge
    title : str
        Name of the site for reports; may be empty.
    lake_depth : ndarray of float32 or None
        As in `ConnectedBathtub`; fitting sets it on a coast.
    """

    kind: SiteKind = field(metadata=stored_as("kind"))
    corner: tuple[float, float] = field(metadata=stored_as("west_north"))
    cell_size: tuple[float, float] = field(metadata=stored_as("cell_size"))
    crs_wkt: str | None = field(metadata=stored_as("crs"))
    vertical_datum: str | None = field(metadata=stored_as("vertical_datum"))
    bed: np.ndarray = field(metadata=stored_as("bed_m"))
    spill_level: np.ndarray | None = field(metadata=stored_as("spill_level_m"))
    gauges: tuple[SurrogateGauge, ...] = field(metadata=stored_as("gauges"))
    title: str = field(metadata=stored_as("title"))
    lake_depth: np.ndarray | None = field(default=None, metadata=stored_as("lake_depth_m"))

    def __post_init__(self) -> None:
        check_consistency(self.bed.dtype == np.float32 and self.bed.ndim == 2, "type of bed")
        check_consistency(self.bed.size <= MAX_CELL_COUNT, "cell count")
        check_consistency(self.bed.size and not np.isinf(self.bed).any(), "values of bed")
        check_consistency(min(self.cell_size) > 0, "cell size")
        check_consistency((self.spill_level is None) == (self.kind != "coastal"), "kind")
        if self.spill_level is not None:
            check_consistency(self.spill_level.dtype == np.float32, "type of spill level")
            is_finite = np.isfinite(self.spill_level)
            check_consistency(np.array_equal(is_finite, np.isfinite(self.bed)), "spill level")
        if self.lake_depth is not None:
            lengths = check_shapes((self.lake_depth, "float32 rows columns"))
            check_consistency(tuple(lengths.values()) == self.bed.shape, "lake depth")
        check_consistency(len(set(self.gauge_names)) == len(self.gauges), "gauge names")
        check_consistency(self.gauges or self.kind == "coastal", "gauge count")
        try:
            check_consistency(np.isfinite(self.gauge_bed).all(), "gauge positions")
        except CRSError as error:
            raise ValueError("inconsistent CRS") from error

    @classmethod
    def from_grid(
        cls,
        grid: RasterGrid,
        bed: Array,
        gauges: Sequence[SurrogateGauge],
        *,
        kind: SiteKind = "rainfall",
        vertical_datum: str | None = None,
        sea_mask: Bools | None = None,
        title: str = "",
    ) -> FloodSite:
        """Describe a site.

        Parameters
        ----------
        grid : RasterGrid
            Geometry of `bed`.
        bed : ndarray
            North-up raster of bed elevation [m].
        gauges : sequence of SurrogateGauge
            At least one, unless the site is coastal.
        kind : {"rainfall", "river", "coastal"}
            The kind of forcing.
        vertical_datum : str, optional
            Datum of `bed`.
        sea_mask : ndarray of bool, optional
            Raster that is true at one or more cells of the sea; required if coastal.
        title : str, optional
            Name of the site for reports.

        Returns
        -------
        FloodSite
        """
        bed = np.ascontiguousarray(bed, np.float32)
        if bed.shape != grid.shape:
            raise ValueError(f"bed has shape {bed.shape}, but grid has {grid.shape}")
        if bed.size > MAX_CELL_COUNT:
            raise InputError(
                f"The grid has {bed.size:,} cells; a surrogate takes at most {MAX_CELL_COUNT:,}.",
                hint="Use a larger cell size, or crop the terrain.",
            )
        if (sea_mask is None) != (kind != "coastal"):
            raise ValueError("sea_mask must be given if and only if kind is 'coastal'")
        if kind != "coastal" and not gauges:
            raise InputError(f"A {kind} surrogate needs at least one gauge.", hint="Add a gauge.")
        for gauge in gauges:
            cell = grid.find_cell(gauge.x, gauge.y)
            if cell is None or np.isnan(bed[cell]):
                raise InputError(
                    f"Gauge {gauge.name!r} at ({gauge.x:.9g}, {gauge.y:.9g}) is off the terrain."
                )
        bathtub = None if sea_mask is None else ConnectedBathtub.from_terrain(bed, sea_mask)
        return cls(
            kind,
            (float(grid.west), float(grid.north)),
            (float(grid.cell_width), float(grid.cell_height)),
            None if grid.crs is None else grid.crs.to_wkt(),
            vertical_datum,
            bed,
            None if bathtub is None else bathtub.spill_level,
            tuple(SurrogateGauge(gauge.name, float(gauge.x), float(gauge.y)) for gauge in gauges),
            title,
        )

    @cached_property
    def grid(self) -> RasterGrid:
        """The geometry of `bed`."""
        crs = None if self.crs_wkt is None else CRS.from_wkt(self.crs_wkt)
        return RasterGrid(*self.corner, *self.cell_size, self.bed.shape[0], self.bed.shape[1], crs)

    @property
    def bathtub(self) -> ConnectedBathtub | None:
        """The connected bathtub; None unless coastal."""
        if self.spill_level is None:
            return None
        return ConnectedBathtub(self.bed, self.spill_level, self.lake_depth)

    @property
    def forcing_name(self) -> str:
        """The name of the forcing, for messages."""
        return {"rainfall": "rain", "river": "inflow", "coastal": "boundary level"}[self.kind]

    @property
    def gauge_names(self) -> tuple[str, ...]:
        """The name of each gauge."""
        return tuple(gauge.name for gauge in self.gauges)

    @cached_property
    def gauge_cells(self) -> Ints:
        """The flat index of each gauge's cell."""
        grid, indices = self.grid, []
        for gauge in self.gauges:
            if (cell := grid.find_cell(gauge.x, gauge.y)) is None:
                raise ValueError(f"gauge {gauge.name!r} is off the grid")
            indices.append(cell[0] * grid.column_count + cell[1])
        return np.array(indices, np.int64)

    @property
    def gauge_bed(self) -> Floats:
        """The bed elevation of each gauge's cell [m]."""
        return self.bed.ravel()[self.gauge_cells].astype(float)

    def find_land_cells(self, initial_forcing: float) -> Bools:
        """Find the cells on which errors are measured: those with data, less sea and lakes.

        Parameters
        ----------
        initial_forcing : float
            On a coast, the level [m] below which a connected cell is sea; otherwise unused.

        Returns
        -------
        ndarray of bool
            For each cell of the flattened grid.
        """
        if self.spill_level is None:
            return ~np.isnan(self.bed.ravel())
        is_land = self.spill_level >= initial_forcing
        if self.lake_depth is not None:
            is_land &= self.lake_depth == 0
        return is_land.ravel()


@dataclass(frozen=True, eq=False)
class TrainingStorm:
    """A simulated storm, whose maps stay on disk until they are needed.

    Attributes
    ----------
    name : str
        Name for messages.
    forcing : ndarray
        Samples at `FORCING_STEP` from time 0 to the last map: the basin-mean rain rate [m/s]
        or the inflow [m³/s] over the step that ends at the sample, or the boundary level [m].
    read_depth : callable
        Returns the hourly north-up depth maps [m] from time 0, indexed [hour, row, column].
    parameters : sequence of float
        Hidden factors that are constant in a storm, such as its roughness factor and the
        coefficients of its rain's spatial pattern. A prediction infers them from the gauges.
    """

    name: str
    forcing: Floats
    read_depth: Callable[[], Array]
    parameters: Sequence[float] | Floats = ()

    def read_checked_depth(self, site: FloodSite) -> Array:
        """Read the maps, and check them against the site and the forcing.

        Parameters
        ----------
        site : FloodSite
            The site that was simulated.

        Returns
        -------
        ndarray of float32
            Depth [m], indexed [hour, flat cell]; 0 at no-data cells.
        """
        depth = self.read_depth()
        hour_count, remainder = divmod(len(self.forcing) - 1, SAMPLES_PER_HOUR)
        if remainder or hour_count < 1 or depth.shape != (hour_count + 1, *site.bed.shape):
            raise ValueError(
                f"storm {self.name}: depth of shape {depth.shape} does not match"
                f" {len(self.forcing)} forcing samples and a bed of shape {site.bed.shape}"
            )
        depth = np.where(np.isnan(site.bed), np.float32(0), depth).astype(np.float32, copy=False)
        if not (np.isfinite(depth).all() and np.isfinite(self.forcing).all()):
            raise ValueError(f"storm {self.name}: depth and forcing must be finite")
        return depth.reshape(len(depth), -1)
