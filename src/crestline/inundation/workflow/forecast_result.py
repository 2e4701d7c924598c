"""What `predict_inundation` returns."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crestline.core.data_origin import DataOrigin
from crestline.inundation.compute.forecast_results import ForecastResults
from crestline.inundation.writers.forecast import (
    create_forecast_dataset,
    summarise_forecast,
    tabulate_gauge_uses,
)
from crestline.io.json_output import encode_json
from crestline.report.display import DisplayableResult, select_name

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.axes import Axes

    from crestline.report.page import ReportPage


@dataclass(frozen=True, repr=False)
class InundationForecast(DisplayableResult):
    """Depth maps for now and the next 24 hours. `print` it for the main findings.

    Attributes
    ----------
    summary : dict
        The content of summary.json, with `in_domain` and `excluded_gauges`.
    """

    _results: ForecastResults
    _output_directory: Path | None

    @property
    def summary(self) -> dict[str, Any]:
        """The domain flag, the use of each gauge, and the flooded area by lead."""
        summary: dict[str, Any] = json.loads(encode_json(summarise_forecast(self._results)))
        return summary

    def to_xarray(self) -> "xr.Dataset":
        """Return the content of depth.nc.

        Returns
        -------
        xarray.Dataset
            depth, lower and upper [m], and flood_probability, on (lead_hours, y, x).
        """
        return create_forecast_dataset(self._results)

    def to_frame(self) -> "pd.DataFrame":
        """Return each gauge's status and contribution.

        Returns
        -------
        pandas.DataFrame
            Indexed by gauge.
        """
        import pandas as pd

        origin = DataOrigin.SIMULATED.build_column(len(self._results.gauges))
        return pd.DataFrame(tabulate_gauge_uses(self._results) | origin).set_index("gauge")

    def plot_map(self, name: str = "max_depth", *, ax: "Axes | None" = None) -> "Axes":
        """Plot one of the report's maps.

        Parameters
        ----------
        name : str
            "depth_now", "max_depth", "max_depth_upper" or "flood_probability".
        ax : Axes, optional
            Target axes; a new figure by default.

        Returns
        -------
        Axes
        """
        from crestline.inundation.report.forecast import create_forecast_maps

        views = create_forecast_maps(self._results)
        return self._draw_plot(ax, views[select_name(name, views, "maps")].draw_map)

    def plot_gauge(self, name: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot a gauge's readings, and the forecast in its cell.

        Parameters
        ----------
        name : str, optional
            The gauge; the first by default.
        ax : Axes, optional
            Target axes; a new figure by default.

        Returns
        -------
        Axes
        """
        from crestline.inundation.report.forecast import draw_gauge_forecast

        names = self._results.model.site.gauge_names
        index = names.index(select_name(name, names, "gauges"))
        return self._draw_plot(ax, draw_gauge_forecast, self._results, index, legend=True)

    def _build_summary(self) -> "ReportPage":
        """Build the page that a notebook displays."""
        from crestline.inundation.report.forecast import build_forecast_summary

        return build_forecast_summary(self._results)

    def __str__(self) -> str:
        if self._output_directory is None:
            return super().__str__()
        return f"{super().__str__()}\nReport: {self._output_directory / 'report.html'}"
