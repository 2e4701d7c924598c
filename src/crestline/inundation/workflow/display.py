"""Notebook display, plots and conversions of a run and of an ensemble."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from crestline.core.data_origin import DataOrigin
from crestline.core.errors import InputError
from crestline.inundation.compute.ensemble_statistics import EnsembleResults
from crestline.inundation.compute.refinement import GridRefinement
from crestline.inundation.compute.results import FloodResults
from crestline.report.display import DisplayableResult, select_name

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.axes import Axes

    from crestline.report.page import ReportPage


class InundationDisplay(DisplayableResult):
    """The notebook methods of `InundationResult`."""

    _results: FloodResults
    _refinement: GridRefinement | None

    @property
    @abstractmethod
    def maps(self) -> xr.Dataset:
        """The maps."""

    @property
    @abstractmethod
    def depth(self) -> xr.DataArray:
        """The depth frames."""

    @property
    @abstractmethod
    def slide_thickness(self) -> xr.DataArray | None:
        """The frames of the slide's vertical thickness."""

    def to_frame(self, table: str | None = None) -> "pd.DataFrame":
        """Return one of the run's tables.

        Parameters
        ----------
        table : str | None, optional
            "gauges", "velocities", "sections", "buildings", "marks", "runup" or "overtopping"; by
            default the first of these that the case has.

        Returns
        -------
        "pd.DataFrame"
            The attribute of that name, with the column `data`; empty if the case has no such table.
        """
        names = ("gauges", "velocities", "sections", "buildings", "marks", "runup", "overtopping")
        if table is None:
            table = next((name for name in names if not getattr(self, name).empty), names[0])
        frame = getattr(self, select_name(table, names, "tables"))
        return frame.assign(**DataOrigin.SIMULATED.build_column(len(frame)))

    def to_xarray(self) -> "xr.Dataset":
        """Combine the maps and the frames.

        Returns
        -------
        "xr.Dataset"
            The variables of `maps` on (y, x), and `depth` and any `slide_thickness` on (time, y,
            x).
        """
        frames = {"depth": self.depth, "slide_thickness": self.slide_thickness}
        return self.maps.assign(
            {name: values for name, values in frames.items() if values is not None}
        )

    def plot_map(self, name: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the report's maps over the hillshade.

        Parameters
        ----------
        name : str | None, optional
            "max_depth", "arrival_time", "max_speed", "max_depth_speed" or, on a lake or sea,
            "max_level". By default the last if there is one, otherwise the first.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.inundation.report.animation import find_still_level
        from crestline.inundation.report.basemap import Basemap
        from crestline.inundation.report.page import create_flood_maps

        basemap = Basemap(self._results.model)
        still_level = find_still_level(self._results, basemap, self.depth[0].to_numpy())
        views = create_flood_maps(self._results, basemap, still_level)
        return self._draw_plot(ax, views[select_name(name, views, "maps")].draw_map)

    def plot_gauge(self, name: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the level at a gauge, with any observed record.

        Parameters
        ----------
        name : str | None, optional
            Name of the gauge; by default the first.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.inundation.report.figures import draw_gauge

        gauges = {gauge.name: gauge for gauge in self._results.gauges}
        return self._draw_plot(
            ax, draw_gauge, self._results, gauges[select_name(name, gauges, "gauges")]
        )

    def plot_section(self, name: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the discharge through a section.

        Parameters
        ----------
        name : str | None, optional
            Name of the section; by default the first.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.inundation.report.figures import draw_hydrograph

        discharges = {section.name: section.discharges for section in self._results.sections}
        name = select_name(name, discharges, "sections")
        return self._draw_plot(ax, draw_hydrograph, self._results, name, discharges[name])

    def plot_overtopping(self, name: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the discharge over a dam.

        Parameters
        ----------
        name : str | None, optional
            Name of the dam; by default the first.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.inundation.report.figures import draw_hydrograph

        discharges = {dam.name: dam.discharges for dam in self._results.dams}
        name = select_name(name, discharges, "dams")
        return self._draw_plot(ax, draw_hydrograph, self._results, name, discharges[name])

    def plot_runup(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the run-up and its interval along the shoreline.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.inundation.report.chain_sections import draw_runup_profile

        if self._results.runup is None:
            raise InputError("This result has no shoreline, and so no run-up.")
        return self._draw_plot(ax, draw_runup_profile, self._results.runup, self._results)

    def _build_summary(self) -> "ReportPage":
        """Build the page that a notebook displays."""
        from crestline.inundation.report.page import build_flood_summary

        return build_flood_summary(self._results, self._refinement)


class EnsembleDisplay(DisplayableResult):
    """The notebook methods of `InundationEnsemble`."""

    _results: EnsembleResults

    @property
    @abstractmethod
    def maps(self) -> xr.Dataset:
        """The maps."""

    @property
    @abstractmethod
    def table(self) -> pd.DataFrame:
        """The settings and outcomes of each member."""

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the settings and outcomes of each member.

        Returns
        -------
        "pd.DataFrame"
            The attribute `table`.
        """
        return self.table

    def to_xarray(self) -> "xr.Dataset":
        """Return the probability and quantile maps.

        Returns
        -------
        "xr.Dataset"
            A copy of `maps`.
        """
        return self.maps.copy(deep=True)

    def plot_map(self, name: str = "flood_probability", *, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the report's maps over the hillshade.

        Parameters
        ----------
        name : str, optional
            "flood_probability", "max_depth_p50", "max_depth_p95" or "arrival_time_p05".
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.inundation.report.ensemble import create_ensemble_maps

        views = create_ensemble_maps(self._results)
        return self._draw_plot(ax, views[select_name(name, views, "maps")].draw_map)

    def plot_sensitivity(self, outcome: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the fraction of the variance of an outcome's rank that each input explains.

        Parameters
        ----------
        outcome : str | None, optional
            Outcome column of `table`; by default the first that the report plots.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.inundation.report.ensemble import draw_effects
        from crestline.inundation.report.ensemble_findings import HEADLINE_OUTCOMES

        results = self._results
        names = dict.fromkeys([*HEADLINE_OUTCOMES, *results.outcomes])
        effects = {name: results.rank_inputs(name) for name in names if name in results.outcomes}
        name = select_name(outcome, filter(effects.get, effects), "outcomes that vary")
        label = HEADLINE_OUTCOMES[name].label if name in HEADLINE_OUTCOMES else name
        return self._draw_plot(ax, draw_effects, label, effects[name])

    def _build_summary(self) -> "ReportPage":
        """Build the page that a notebook displays."""
        from crestline.inundation.report.ensemble import build_ensemble_summary

        return build_ensemble_summary(self._results)
