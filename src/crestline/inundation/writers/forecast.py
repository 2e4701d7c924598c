"""A surrogate's forecast as NetCDF, GeoTIFF, xarray and summary.json."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crestline import __version__
from crestline.core.data_origin import DataOrigin
from crestline.flood_surrogate.forecast import FloodForecast
from crestline.flood_surrogate.site import WET_DEPTH, FloodSite
from crestline.inundation.compute.forecast_results import ForecastResults, compute_lead_maps
from crestline.inundation.writers.columns import Columns
from crestline.io.netcdf import GRID_MAPPING, NetcdfFrameWriter, describe_coordinates
from crestline.io.rasters import write_geotiff

if TYPE_CHECKING:
    import xarray as xr

DEPTH_FILE = "depth.nc"
_WET = f"a depth over {WET_DEPTH:g} m"
_MAP_LAYERS = {
    "depth_now": ("Expected depth at the issue time", "m"),
    "max_depth": ("Maximum of the expected depth over all leads", "m"),
    "max_depth_upper": ("Maximum of the 90 % interval's upper bound over all leads", "m"),
    "flood_probability": (f"Highest hourly probability of {_WET}", "1"),
    "arrival_time": (f"First lead at which {_WET} is expected", "s"),
}
FILE_NAMES = (DEPTH_FILE, *(f"{name}.tif" for name in _MAP_LAYERS), "summary.json")
_LEAD_AXIS = "lead_hours", {"long_name": "lead after the issue time", "units": "h"}
_VARIABLES = {
    "depth": {
        "long_name": "expected depth",
        "standard_name": "flood_water_thickness",
        "units": "m",
    },
    "lower": {"long_name": "lower bound of the depth's 90 % interval", "units": "m"},
    "upper": {"long_name": "upper bound of the depth's 90 % interval", "units": "m"},
    "flood_probability": {"long_name": f"probability of {_WET}", "units": "1"},
}
"""In the order of `compute_lead_maps`."""


def describe_forecast(forecast: FloodForecast, issue_time: float | str) -> dict[str, Any]:
    """Collect the metadata that every gridded file of a forecast carries.

    Parameters
    ----------
    forecast : FloodForecast
        The forecast.
    issue_time : float or str
        As in `ForecastResults`.

    Returns
    -------
    dict
        With the domain flag `in_domain`, 1 or 0.
    """
    return {
        "source": f"Crestline {__version__}, flood surrogate",
        "comment": " ".join([DataOrigin.SIMULATED.notice, *forecast.domain_warnings]),
        "issue_time": issue_time if isinstance(issue_time, str) else f"{issue_time:.10g} s",
        "in_domain": int(forecast.is_in_domain),
    }


def create_forecast_writer(
    path: Path, site: FloodSite, metadata: dict[str, Any]
) -> NetcdfFrameWriter:
    """Create depth.nc, to which each lead's `compute_lead_maps` are then appended.

    Parameters
    ----------
    path : pathlib.Path
        The file to create.
    site : FloodSite
        Gives the grid.
    metadata : dict
        From `describe_forecast`.

    Returns
    -------
    NetcdfFrameWriter
    """
    first, *others = _VARIABLES.items()
    writer = NetcdfFrameWriter(path, site.grid, *first, metadata, axis=_LEAD_AXIS)
    for name, attributes in others:
        writer.add_variable(name, attributes)
    return writer


def write_forecast_maps(results: ForecastResults, stage_path: Callable[[str], Path]) -> None:
    """Write each map as a GeoTIFF.

    Parameters
    ----------
    results : ForecastResults
        A forecast.
    stage_path : callable
        Returns the path at which to write a named file.
    """
    tags = describe_forecast(results.forecast, results.issue_time)
    for name, (description, unit) in _MAP_LAYERS.items():
        write_geotiff(
            stage_path(f"{name}.tif"),
            results.maps[name],
            results.model.site.grid,
            description=f"{description} (simulated)",
            unit=unit,
            tags=tags,
        )


def create_forecast_dataset(results: ForecastResults) -> xr.Dataset:
    """Build the content of depth.nc in memory.

    Parameters
    ----------
    results : ForecastResults
        A forecast.

    Returns
    -------
    xarray.Dataset
    """
    import xarray as xr

    forecast, grid = results.forecast, results.model.site.grid
    leads = np.asarray(forecast.lead_hours, float)
    frames = np.empty((len(_VARIABLES), len(leads), *grid.shape), np.float32)
    for index in range(len(leads)):
        frames[:, index] = compute_lead_maps(forecast, index)
    coordinates = {
        name: ((name,) if values.ndim else (), values, attributes)
        for name, (values, attributes) in describe_coordinates(grid).items()
    }
    mapping = {"grid_mapping": GRID_MAPPING} if GRID_MAPPING in coordinates else {}
    axis_name, axis_attributes = _LEAD_AXIS
    variables = {
        name: ((axis_name, "y", "x"), values, attributes | mapping)
        for (name, attributes), values in zip(_VARIABLES.items(), frames, strict=True)
    }
    coordinates[axis_name] = (axis_name,), leads, axis_attributes
    return xr.Dataset(variables, coordinates, describe_forecast(forecast, results.issue_time))


def tabulate_gauge_uses(results: ForecastResults) -> Columns:
    """Tabulate what each gauge contributed, or why it was left out.

    Parameters
    ----------
    results : ForecastResults
        A forecast.

    Returns
    -------
    dict
        Columns with a row for each gauge.
    """
    gauges = results.gauges
    return {
        "gauge": [gauge.name for gauge in gauges],
        "status": [gauge.status for gauge in gauges],
        "reason": [gauge.reason for gauge in gauges],
        "share": np.array([gauge.share for gauge in gauges]),
        "rms_change_m": np.array([gauge.rms_change for gauge in gauges]),
    }


def summarise_forecast(results: ForecastResults) -> dict[str, Any]:
    """Collect the content of summary.json.

    Parameters
    ----------
    results : ForecastResults
        A forecast.

    Returns
    -------
    dict
    """
    forecast, columns = results.forecast, tabulate_gauge_uses(results)
    expected, lower, upper = results.flooded_areas.tolist()
    return {
        "data": DataOrigin.SIMULATED,
        "issue_time" if isinstance(results.issue_time, str) else "issue_time_s": results.issue_time,
        "in_domain": forecast.is_in_domain,
        "excluded_gauges": [gauge.name for gauge in results.gauges if gauge.status != "used"],
        "unknown_future_hours": forecast.unknown_future_hours,
        "gauges": [
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        ],
        "lead_hours": list(forecast.lead_hours),
        "flooded_area_m2": {"expected": expected, "lower": lower, "upper": upper},
        "warnings": results.warnings,
        "notes": results.notes,
    }
