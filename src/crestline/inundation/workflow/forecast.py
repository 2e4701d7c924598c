"""Map a flood from gauge readings: `crestline inundation predict`."""

from collections.abc import Callable
from contextlib import closing
from typing import Any, Literal

from crestline.core.errors import InputError
from crestline.flood_surrogate.model import FloodSurrogate, load_surrogate
from crestline.flood_surrogate.site import FloodSite
from crestline.inundation.compute.forecast_results import (
    ForecastResults,
    compute_forecast,
    list_gauge_uses,
    reduce_forecast,
)
from crestline.inundation.compute.recent_records import PointReadings, RainIntervals
from crestline.inundation.readers import recent_forcing
from crestline.inundation.readers.recent_forcing import RainInterval
from crestline.inundation.readers.recent_gauges import read_gauge_readings
from crestline.inundation.readers.recent_tables import RecentTableReader
from crestline.inundation.workflow.forecast_result import InundationForecast
from crestline.inundation.writers import forecast as writers
from crestline.io.files import PathLike
from crestline.io.json_output import encode_json
from crestline.io.output_directory import OutputDirectory, OutputSpec, list_figure_files

_OPTION_NAMES = {"rainfall": "rain", "coastal": "level", "river": "inflow"}


def predict_inundation(
    model: PathLike | FloodSurrogate,
    gauges: Any,
    *,
    rain: Any = None,
    level: Any = None,
    inflow: Any = None,
    rain_interval: RainInterval | None = None,
    timezone: str | None = None,
    day_first: bool | None = None,
    decimal: Literal["point", "comma"] | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
) -> InundationForecast:
    """Map the depth now and hourly for 24 hours, from gauge readings.

    Parameters
    ----------
    model : path or FloodSurrogate
        A model.crest written by `train_surrogate`, or the `model` that it returned.
    gauges : path or pandas.DataFrame
        Times, and columns such as NAME_level_m or NAME_depth_m. The latest row is now.
    rain, level, inflow : path or pandas.DataFrame, optional
        The past and future of the model's forcing, on the clock of `gauges`: basin-mean rain,
        the boundary's sea level, or the total inflow. Times that it omits are unknown, not zero.
    rain_interval : {"starting", "ending", "cumulative"}, optional
        The interval of each rain value. Depths require it; rates are "starting" by default.
    timezone : str, optional
        Of dates that state none.
    day_first : bool, optional
        For dates such as 01/02/2024.
    decimal : {"point", "comma"}, optional
        For numbers such as 1,250.
    out : path, optional
        Directory for depth.nc, the GeoTIFFs and the report. Without it, nothing is written.
    overwrite : bool
        Also replace files in `out` that this command did not write.

    Returns
    -------
    InundationForecast
        The maps with their intervals, the domain flag, and each gauge's contribution.

    Raises
    ------
    InputError
        If a file is invalid or ambiguous, or too few gauges are usable.
    """
    surrogate = model if isinstance(model, FloodSurrogate) else load_surrogate(model)
    site, reader = surrogate.site, RecentTableReader(timezone, day_first, decimal)
    readings = read_gauge_readings(reader.read_table(gauges, "gauges"), site, reader.context)
    sources = {"rain": rain, "level": level, "inflow": inflow}
    forcing = _read_forcing(sources, site, reader, rain_interval)
    forecast, history = compute_forecast(surrogate, readings, forcing)
    issue_time = reader.format_time(float(readings.times[-1]))

    def collect_results(store_frame: Callable[..., None] | None) -> ForecastResults:
        return ForecastResults(
            surrogate,
            forecast,
            history,
            list_gauge_uses(site, forecast, readings.contradictions),
            *reduce_forecast(surrogate, forecast, store_frame),
            issue_time,
            (*reader.context.notes, *forecast.notes),
        )

    if out is None:
        return InundationForecast(collect_results(None), None)

    from crestline.inundation.report.forecast import FIGURE_NAMES, render_forecast_report

    names = (*writers.FILE_NAMES, *list_figure_files(*FIGURE_NAMES), "report.html")
    inputs = [model, *reader.context.paths]
    output = OutputDirectory(
        out, OutputSpec("inundation predict", names), inputs=inputs, overwrite=overwrite
    )
    with output.open_staging() as staging:
        path, metadata = (
            staging.stage_path(writers.DEPTH_FILE),
            writers.describe_forecast(forecast, issue_time),
        )
        with closing(writers.create_forecast_writer(path, site, metadata)) as writer:
            results = collect_results(writer.append_frame)
        writers.write_forecast_maps(results, staging.stage_path)
        files = {"summary.json": encode_json(writers.summarise_forecast(results))}
        output.write_files(files | render_forecast_report(results), staging)
    return InundationForecast(results, output.path)


def _read_forcing(
    sources: dict[str, Any],
    site: FloodSite,
    reader: RecentTableReader,
    rain_interval: RainInterval | None,
) -> RainIntervals | PointReadings | None:
    """Read the one of `sources` that the model takes, and refuse the others."""
    key = _OPTION_NAMES[site.kind]
    for name, source in sources.items():
        if name != key and source is not None:
            raise InputError(
                f"The model takes the {site.forcing_name}, so it cannot use {name}.",
                hint=f"Use --{key}, or train with --forcing {name}.",
            )
    if sources[key] is None:
        return None
    table = reader.read_table(sources[key], key)
    if key == "rain":
        return recent_forcing.read_rain_intervals(table, rain_interval, reader.context)
    if key == "level":
        return recent_forcing.read_boundary_levels(table, site, reader.context)
    return recent_forcing.read_total_inflow(table, reader.context)
