"""Rain, uniform or gridded, and infiltration."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from crestline.core.arrays import Array, Floats
from crestline.core.errors import InputError
from crestline.geospatial.grid import Raster, RasterGrid
from crestline.geospatial.sources import RasterSource, resample_sources
from crestline.inundation.readers.rain_intervals import compute_record_rates, plan_intervals
from crestline.inundation.readers.series import RAIN, check_non_negative, read_series
from crestline.inundation.readers.times import convert_timestamps
from crestline.inundation.settings import (
    MAX_RAIN_RATE,
    MM_PER_HOUR,
    InfiltrationSettings,
    RainSettings,
)
from crestline.io.rasters import is_netcdf
from crestline.io.terrain.context import ReadContext, convert_values
from crestline.io.terrain.rasters import (
    align_crs,
    assign_crs,
    check_range,
    open_sources,
    read_field,
)
from crestline.shallow_water.sources import Infiltration, Rain

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True)
class GriddedRainRates:
    """Rain rates [m/s] that are read a frame at a time, in the solver's row order.

    Attributes
    ----------
    frames : xarray.DataArray
        With time as its first dimension.
    factors : ndarray
        From each frame's values to m/s.
    is_cumulative : bool
        Whether the frames are running totals, so that there is one more than there are rates.
    """

    name: str
    frames: xr.DataArray
    factors: Floats
    crs_name: str | None
    grid: RasterGrid
    bed: Raster
    is_cumulative: bool = False

    def __len__(self) -> int:
        return len(self.factors)

    def __getitem__(self, index: int) -> Raster:
        rates = self._read_frame(index)
        if self.is_cumulative:
            rates = self._read_frame(index + 1) - rates
        rates *= np.float32(self.factors[index])
        rates[np.isnan(self.bed)] = 0
        label = f"{self.name}, at time {self.frames[self.frames.dims[0]].values[index]}"
        if count := np.count_nonzero(np.isnan(rates)):
            raise InputError(
                f"{label}, has no value for {count:,} cells of the terrain. It has"
                f" {self._open_frame(index).grid.describe_extent()}.",
                hint="Check its CRS, and fill its gaps: missing rain is not taken as zero.",
            )
        limit_mm_h = MAX_RAIN_RATE / MM_PER_HOUR
        check_range(rates / MM_PER_HOUR, -0.01, limit_mm_h, f"{label}, in mm/h,", "Set its unit.")
        np.maximum(rates, 0, out=rates)
        return rates[::-1]

    def _open_frame(self, index: int) -> RasterSource:
        """Describe one frame as a raster."""
        from crestline.io.data_arrays import convert_data_array

        source = convert_data_array(self.frames[index], self.name)
        return align_crs(assign_crs(source, self.crs_name, self.name), self.grid)

    def _read_frame(self, index: int) -> Raster:
        """Read one frame onto the grid, in the file's unit."""
        return resample_sources([self._open_frame(index)], self.grid)


def read_rain(
    settings: RainSettings, context: ReadContext, grid: RasterGrid, bed: Raster, duration: float
) -> Rain:
    """Read the rain as rates that are constant over each interval.

    Parameters
    ----------
    settings : RainSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.
    grid : RasterGrid
        The computational grid.
    bed : ndarray
        Gridded rain must cover every cell with terrain.
    duration : float
        Of the run [s].

    Returns
    -------
    Rain
    """
    file = settings.file
    if settings.rate is not None:
        return Rain(np.array([0.0, duration]), np.array([settings.rate]))
    if isinstance(file, str) and is_netcdf(path := context.resolve_path(file, "rain.file")):
        from crestline.io.data_arrays import open_netcdf_variable

        frames = open_netcdf_variable(path, settings.variable)
        return _read_gridded_rain(frames, path.name, settings, context, grid, bed, duration)
    if getattr(file, "ndim", 0) == 3:
        return _read_gridded_rain(file, "rain.file", settings, context, grid, bed, duration)
    record = read_series(settings, context, "rain.file", RAIN, duration)
    check_non_negative(record)
    edges, rates = compute_record_rates(record, settings, duration)
    if rates[-1] > 0 and edges[-1] < duration:
        context.add_note(f"{record.location} ends at {edges[-1]:g} s; no rain falls after that.")
    return Rain(edges, rates)


def _read_gridded_rain(
    frames: xr.DataArray,
    name: str,
    settings: RainSettings,
    context: ReadContext,
    grid: RasterGrid,
    bed: Raster,
    duration: float,
) -> Rain:
    """Check every frame within the run, so that a gap is found before the run starts."""
    from crestline.io.cf_grids import translate_netcdf_errors
    from crestline.io.data_arrays import TIME_BOUNDS, find_spatial_dimensions

    spatial = find_spatial_dimensions(frames, name)
    others = [dimension for dimension in frames.dims if dimension not in spatial]
    if len(others) > 1:  # such as one height, or one ensemble member
        frames = frames.squeeze([d for d in others if frames.sizes[d] == 1 and d != "time"])
        others = [dimension for dimension in others if dimension in frames.dims]
    if len(others) != 1 or others[0] not in frames.coords:
        raise InputError(f"{name} needs the dimensions time, y and x, got {frames.dims}.")
    frames, time = frames.transpose(others[0], ...), frames[others[0]]
    with translate_netcdf_errors(name):
        time, stated_edges = time.compute(), None
    if time.dtype.kind == "M":
        if TIME_BOUNDS[0] in time.coords and settings.interval is None and time.size:
            starts, ends = (time[key].to_numpy() for key in TIME_BOUNDS)
            if (starts[1:] == ends[:-1]).all() and (starts < ends).all():
                stated_edges = _convert_dates(np.append(starts[0], ends), context, name)
                stated_edges += settings.time_offset
        times = _convert_dates(time.to_numpy(), context, name)
    elif time.dtype.kind == "m":
        times = time.to_numpy() / np.timedelta64(1, "s")
    elif time.dtype.kind in "fiu" and (
        unit := settings.time_unit or str(time.attrs.get("units", ""))
    ):
        times = convert_values(time.to_numpy(), unit, "s", name)
    else:
        raise InputError(
            f"{name}: {time.name!r} holds neither standard dates nor times with a unit.",
            hint='Add time_unit = "h", for example, to [rain].',
        )
    if not len(times) or not (np.diff(times) > 0).all():
        raise InputError(
            f"{name}: the values of {time.name!r} must increase.",
            hint="Sort the frames by time, with one frame for each time.",
        )
    rain_unit = settings.unit or str(frames.attrs.get("units", "")) or None
    edges, factors = plan_intervals(
        times + settings.time_offset, rain_unit, settings, name, duration, stated_edges
    )
    first = max(int(np.searchsorted(edges, 0, "right")) - 1, 0)
    stop = min(int(np.searchsorted(edges, duration)), len(factors))
    is_cumulative = settings.interval == "cumulative"
    rates = GriddedRainRates(
        name, frames[first:], factors[first:stop], settings.crs, grid, bed, is_cumulative
    )
    for index in range(len(rates)):
        rates[index]  # reading a frame checks it
    return Rain(edges[first : stop + 1], rates)


def _convert_dates(dates: Array, context: ReadContext, name: str) -> Floats:
    """Convert datetime64 values to seconds since the start of the run."""
    if not len(dates) or np.isnat(dates).any():
        raise InputError(f"{name}: a time is missing.")
    return convert_timestamps(dates.astype("M8[s]").astype(np.int64), context, name)


def read_infiltration(
    settings: InfiltrationSettings, context: ReadContext, grid: RasterGrid
) -> Infiltration:
    """Read the infiltration rate and capacity.

    Parameters
    ----------
    settings : InfiltrationSettings
        The table of the case file.
    context : ReadContext
        Resolves paths, and collects notes.
    grid : RasterGrid
        The computational grid.

    Returns
    -------
    Infiltration
        In the solver's row order.
    """
    capacity = settings.capacity or math.inf
    if settings.rate_file is None:
        return Infiltration(settings.rate or 0.0, capacity)
    key = "infiltration.rate_file"
    if any(source.unit is None for source in open_sources(settings.rate_file, context, key)):
        raise InputError(
            f"{context.location}, {key}: the raster states no unit.",
            hint='Write rate_file = { file = "...", unit = "mm/h" }.',
        )
    rates = read_field(settings.rate_file, context, key, grid, "m/s")
    check_range(rates, 0, MAX_RAIN_RATE, f"{context.location}: {key}, in m/s,")
    return Infiltration(np.nan_to_num(rates)[::-1], capacity)
