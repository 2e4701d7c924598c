"""What the port's Python calls return, with their notebook displays, plots and tables."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from crestline.core.errors import InputError
from crestline.core.stored_keys import get_stored_values
from crestline.core.timestamps import HOUR, DateLike, format_date
from crestline.io.files import PathLike
from crestline.io.timestamps import parse_time_option
from crestline.port.compute.evaluation.confidence_intervals import IntervalEstimate
from crestline.port.compute.evaluation.hindcast import Hindcast
from crestline.port.compute.evaluation.replay import ReplayResult
from crestline.port.compute.evaluation.skill import PortEvaluation
from crestline.port.compute.evaluation.sparse.protocol import ProtocolResult
from crestline.port.compute.forecast.return_levels import MIN_RECORD_YEARS, ExtremeValueFit
from crestline.port.compute.port_model import PortModel
from crestline.port.writers import results
from crestline.port.writers.forecast_columns import build_high_water_columns
from crestline.port.writers.results import ResultColumns, build_episode_columns, build_score_columns
from crestline.report.display import DisplayableResult

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from matplotlib.axes import Axes

    from crestline.port.compute.flooding.replay import ReplayFlooding
    from crestline.port.compute.flooding.terrain import FloodTerrain
    from crestline.report.page import ReportPage


class FittedPortModel(DisplayableResult, PortModel):
    """A port model, with the attributes of `PortModel`. `print` it for its configuration."""

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the cross-validated RMSE of the forecast level.

        Returns
        -------
        "pd.DataFrame"
            One row per set of available sources and lead time: sources, lead_hours and rmse_m.
        """
        import pandas as pd

        design = self.forecaster.design
        frame = pd.concat(
            [
                pd.DataFrame(
                    {
                        "sources": ", ".join(
                            [self.name, *design.select_sources(member.source_mask)]
                        ),
                        "lead_hours": np.arange(1, len(member.lead_rmse) + 1) * self.step / HOUR,
                        "rmse_m": member.lead_rmse,
                    }
                )
                for member in self.forecaster.members
            ],
            ignore_index=True,
        )
        return frame.assign(**self.origin.build_column(len(frame)))

    def plot_lead_errors(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the RMSE of the level against the lead time, for each set of available sources.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.port.report.notebook_figures import draw_lead_errors

        return self._draw_plot(ax, draw_lead_errors, self.to_frame(), legend=True)

    def _build_summary(self) -> "ReportPage":
        from crestline.port.report.page import build_model_blocks
        from crestline.port.report.summary import describe_incidents
        from crestline.report.page import Paragraph, ReportPage, ReportSection

        text = (
            f"Warns of {describe_incidents(self)} within {self.horizon // HOUR} hours; trained from"
            f" {format_date(self.trained_from)} to {format_date(self.trained_until)}."
        )
        cautions = [Paragraph(caution, "Caution.", "warning") for caution in self.cautions]
        section = ReportSection(
            "Model", [Paragraph(text), *cautions, *build_model_blocks(self, None)]
        )
        return ReportPage(f"{self.name}: warning model", "", [section], self.origin.notice)


def load_port_model(path: PathLike) -> FittedPortModel:
    """Load a model that `port fit` wrote.

    Parameters
    ----------
    path : PathLike
        Path of the model.crest file.

    Returns
    -------
    FittedPortModel
        Validated model.

    Raises
    ------
    InputError
        If the file is unreadable, damaged or of another format.
    """
    return FittedPortModel.from_base(results.load_port_model(path))


class _EvaluatedPeriod(DisplayableResult):
    """The plots that a fit and a replay share."""

    evaluation: PortEvaluation

    @abstractmethod
    def _get_hindcast(self) -> Hindcast:
        """Return the scored period."""

    def plot_forecast(
        self,
        start: DateLike | None = None,
        until: DateLike | None = None,
        *,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Plot the observed level, the forecast peak with its interval, and the alerts.

        Parameters
        ----------
        start, until : DateLike | None, optional
            First and last day in UTC, both inclusive; by default those of the period.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.port.report.notebook_figures import draw_period

        hindcast = self._get_hindcast()
        times = hindcast.conditions.grid.compute_times()[hindcast.slots]
        first = parse_time_option(start, "start") or times[0]
        last = parse_time_option(until, "until", end=True) or times[-1]
        slots = hindcast.slots[(times >= first) & (times <= last)]
        if not len(slots):
            raise InputError(
                f"This result has no forecasts from start={start!r} to until={until!r}.",
                hint=f"It covers {format_date(hindcast.first)} to {format_date(hindcast.last)}.",
            )
        return self._draw_plot(ax, draw_period, hindcast, slots)

    def plot_reliability(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the observed frequency of incidents against their forecast probability.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.port.report.page import draw_reliability

        if not self.evaluation.skills:
            raise InputError("No forecast of this period has a known outcome to verify it against.")
        return self._draw_plot(ax, draw_reliability, self.evaluation)


@dataclass(frozen=True, repr=False)
class PortFit(_EvaluatedPeriod):
    """Result of `fit_port`.

    Attributes
    ----------
    model : FittedPortModel
        Fitted port model.
    evaluation : PortEvaluation
        Skill on held-out quarters of the training record.
    protocol : ProtocolResult | None
        Results of the sparse protocol, if run.
    notes : tuple[str, ...]
        Data notes.
    hindcast : Hindcast
        Out-of-fold scores of the training record.
    extremes : ExtremeValueFit | None
        Return levels of the training record; None if it is too short.
    """

    model: FittedPortModel
    evaluation: PortEvaluation
    protocol: ProtocolResult | None
    notes: tuple[str, ...]
    hindcast: Hindcast
    extremes: ExtremeValueFit | None

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the cross-validated skill of each alert method.

        Returns
        -------
        "pd.DataFrame"
            One row per method, with the metrics of summary.json. The suffixes _low and _high mark
            the bounds of a 95 % confidence interval.
        """
        import pandas as pd

        rows = [
            {"method": name, **get_stored_values(skill)}
            for name, skill in self.evaluation.skills.items()
        ]
        frame = pd.DataFrame(map(_flatten_estimates, rows))
        return frame.assign(**self.model.origin.build_column(len(frame)))

    def plot_return_levels(self, ax: "Axes | None" = None) -> "Axes":
        """Plot the return levels with their 95 % interval, and the observed peaks.

        Parameters
        ----------
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.
        """
        from crestline.port.report.return_levels import draw_return_levels

        if self.extremes is None:
            raise InputError(
                "This fit has no return levels.",
                hint=f"They need {MIN_RECORD_YEARS} years of readings, with distinct storm peaks.",
            )
        return self._draw_plot(ax, draw_return_levels, self.extremes, self.model.flood_level)

    def _get_hindcast(self) -> Hindcast:
        return self.hindcast

    def _build_summary(self) -> "ReportPage":
        from crestline.port.report.page import build_fit_page

        page = build_fit_page(self.hindcast, self.evaluation, self.notes, None, self.extremes)
        return _select_summary(page, self.notes)


@dataclass(frozen=True, repr=False)
class PortReplay(_EvaluatedPeriod):
    """Result of `replay_port`.

    Attributes
    ----------
    evaluation : PortEvaluation
        Skill over the replayed period.
    result : ReplayResult
        Scores, episodes and labels as arrays.
    terrain : FloodTerrain | None
        Terrain of the flood map, if the settings have one.
    """

    evaluation: PortEvaluation
    result: ReplayResult
    terrain: "FloodTerrain | None" = None

    @property
    def flooding(self) -> "ReplayFlooding":
        """Depth maps and assets of any forecast; needs a [flood_map] table."""
        from crestline.port.compute.flooding.replay import ReplayFlooding

        if self.terrain is None:
            raise InputError("The port has no flood map.", hint="Add [flood_map] to its settings.")
        return ReplayFlooding(self.terrain, self.result)

    @cached_property
    def assets(self) -> "pd.DataFrame":
        """Contents of assets.csv."""
        from crestline.port.writers.asset_columns import build_asset_columns

        columns = build_asset_columns(self.flooding)
        return _build_frame(columns, "time", "start", "earliest_start", "peak_time")

    @cached_property
    def scores(self) -> "pd.DataFrame":
        """Contents of scores.csv."""
        return _build_frame(
            build_score_columns(self.result), "time", "peak_time", "peak_earliest", "peak_latest"
        )

    @cached_property
    def episodes(self) -> "pd.DataFrame":
        """Contents of episodes.csv."""
        return _build_frame(build_episode_columns(self.result), "start", "end", "warning_from")

    @cached_property
    def high_waters(self) -> "pd.DataFrame":
        """Contents of high_waters.csv."""
        return _build_frame(build_high_water_columns(self.result), "time", "tide_time", "peak_time")

    def plot_flood_map(
        self, time: DateLike | None = None, *, upper: bool = False, ax: "Axes | None" = None
    ) -> "Axes":
        """Plot the greatest depth within the horizon of one forecast.

        Parameters
        ----------
        time : DateLike | None, optional
            Time of the forecast, in UTC; by default 6 hours before the highest reading.
        upper : bool, optional
            Plot the upper bound instead of the expected depth.
        ax : Axes | None, optional
            Target axes; by default those of a new pyplot figure.

        Returns
        -------
        Axes
            The axes drawn on.

        Raises
        ------
        InputError
            If the port has no flood map, or there is no forecast at `time`.
        """
        from crestline.port.report.flood_map import draw_forecast_map

        flooding, seconds = self.flooding, parse_time_option(time, "time")
        index = (
            flooding.find_highest_forecast() if seconds is None else flooding.find_forecast(seconds)
        )
        if index is None:
            raise InputError(
                f"There is no forecast for time = {time!r}, so the flood extent is unknown.",
                hint="Choose a time of the replay at which the data are not stale.",
            )
        forecast, _ = flooding.compute_cases(index)
        return self._draw_plot(ax, draw_forecast_map, flooding.terrain, forecast, upper)

    def to_frame(self) -> "pd.DataFrame":
        """Tabulate the forecast and alert state at each time.

        Returns
        -------
        "pd.DataFrame"
            A copy of `scores`.
        """
        return self.scores.copy()

    def to_xarray(self) -> "xr.Dataset":
        """Convert the scores to a dataset.

        Returns
        -------
        "xr.Dataset"
            The columns of `scores` on `time`. Times are in UTC, without a time zone; the attributes
            give the port, its datum and the data origin.
        """
        frame, model = (
            self.to_frame().drop(columns="data", errors="ignore"),
            self.result.hindcast.model,
        )
        for name in frame.select_dtypes("datetimetz"):
            frame[name] = frame[name].dt.tz_localize(None)
        for name in frame.select_dtypes("str"):
            frame[name] = frame[name].astype(object)
        dataset: xr.Dataset = frame.set_index("time").to_xarray()
        return dataset.assign_attrs(
            port=model.name, datum=model.gauge.datum or "", time_zone="UTC", data=model.origin.value
        )

    def _get_hindcast(self) -> Hindcast:
        return self.result.hindcast

    def _build_summary(self) -> "ReportPage":
        from crestline.port.report.page import build_replay_page

        return _select_summary(build_replay_page(self.result, self.evaluation), self.result.notes)


def _select_summary(page: ReportPage, notes: Sequence[str]) -> ReportPage:
    """Reduce a report to its first section and the data notes."""
    from crestline.report.page import Paragraph, ReportSection

    data_notes = ReportSection("Data", [Paragraph(note, style="small") for note in notes])
    return replace(page, sections=[page.sections[0], data_notes])


def _flatten_estimates(row: dict[str, Any]) -> dict[str, Any]:
    """Replace each interval estimate by its value and its two bounds."""
    cells: dict[str, Any] = {}
    for key, cell in row.items():
        if isinstance(cell, IntervalEstimate):
            cells |= {key: cell.value, f"{key}_low": cell.low, f"{key}_high": cell.high}
        else:
            cells[key] = cell
    return cells


def _build_frame(columns: ResultColumns, *times: str) -> pd.DataFrame:
    """Build a data frame, parsing the columns named in `times` as UTC timestamps."""
    import pandas as pd

    frame = pd.DataFrame(columns)
    return frame.assign(**{name: pd.to_datetime(frame[name], utc=True) for name in times})
