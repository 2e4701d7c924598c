"""Report pages of a port fit and of a replay."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crestline.core.timestamps import HOUR, MINUTE, format_date, format_datetime
from crestline.port.compute.alerts.episodes import AlertEpisode
from crestline.port.compute.alerts.scorers import METHOD_TITLES
from crestline.port.compute.alerts.state_machine import compute_early_threshold
from crestline.port.compute.evaluation.hindcast import Hindcast
from crestline.port.compute.evaluation.replay import ReplayResult
from crestline.port.compute.evaluation.skill import PortEvaluation
from crestline.port.compute.evaluation.sparse.protocol import ProtocolResult
from crestline.port.compute.forecast.return_levels import ExtremeValueFit
from crestline.port.compute.observations.stations import GaugeStation
from crestline.port.compute.port_model import PortModel
from crestline.port.report.incidents import build_incident_blocks
from crestline.port.report.levels import build_high_water_sections, build_level_sections
from crestline.port.report.protocol import build_protocol_sections
from crestline.port.report.return_levels import build_return_level_section
from crestline.port.report.summary import (
    build_findings,
    build_skill_table,
    describe_incidents,
    format_estimate,
    format_one_decimal,
    make_decimal_formatter,
)
from crestline.report.number_formatting import MISSING_TEXT, format_percent, format_significant
from crestline.report.page import (
    Paragraph,
    Plot,
    ReportBlock,
    ReportPage,
    ReportSection,
    ReportTable,
)
from crestline.report.style import COLOURS, GREY, create_panels

_MAX_EPISODE_ROWS = 15


def build_fit_page(
    hindcast: Hindcast,
    evaluation: PortEvaluation,
    notes: Sequence[str],
    protocol: ProtocolResult | None,
    extremes: ExtremeValueFit | None,
) -> ReportPage:
    """Build the report of a fit.

    Parameters
    ----------
    hindcast : Hindcast
        Scored period and its observed outcome.
    evaluation : PortEvaluation
        Skill metrics of the hindcast.
    notes : Sequence[str]
        Data notes.
    protocol : ProtocolResult | None
        Results of the sparse protocol, if run.
    extremes : ExtremeValueFit | None
        Return levels, if the record is long enough.

    Returns
    -------
    ReportPage
        Page to render.
    """
    method_note = (
        "Results are cross-validated: each quarter is scored by a model and thresholds fitted"
        " to the other three."
    )
    extra_sections = build_protocol_sections(protocol) if protocol else []
    extra_sections.append(build_return_level_section(hindcast.model, extremes))
    return _build_page(
        "warning model", "Training record", method_note, hindcast, evaluation, notes, extra_sections
    )


def build_replay_page(
    replay: ReplayResult, evaluation: PortEvaluation, flood_sections: Sequence[ReportSection] = ()
) -> ReportPage:
    """Build the report of a replay.

    Parameters
    ----------
    replay : ReplayResult
        Scores, episodes and labels.
    evaluation : PortEvaluation
        Skill metrics of the hindcast.
    flood_sections : Sequence[ReportSection], optional
        The flood map, if the port has one.

    Returns
    -------
    ReportPage
        Page to render.
    """
    method_note = "Each forecast uses only the readings available at its time."
    extra_sections = [
        *flood_sections,
        *build_high_water_sections(replay),
        ReportSection("Alert episodes", _build_episode_blocks(replay.episodes)),
    ]
    return _build_page(
        "replay", "Replay", method_note, replay.hindcast, evaluation, replay.notes, extra_sections
    )


def _build_page(
    title: str,
    period: str,
    method_note: str,
    hindcast: Hindcast,
    evaluation: PortEvaluation,
    notes: Sequence[str],
    extra_sections: list[ReportSection],
) -> ReportPage:
    """Build the sections common to both reports, with `extra_sections` after the incidents."""
    model = hindcast.model
    summary: list[ReportBlock] = [*build_findings(hindcast, evaluation)]
    reliability = []
    if evaluation.skills:
        summary += build_skill_table(model, evaluation)
        reliability = [ReportSection("Reliability", _build_reliability_blocks(model, evaluation))]
    data_notes = [Paragraph(note) for note in notes or ["No reading was rejected."]]
    sections = [
        ReportSection("Summary", summary),
        *build_level_sections(evaluation.levels),
        *reliability,
        ReportSection("Incidents", build_incident_blocks(hindcast)),
        *extra_sections,
        ReportSection("Model", build_model_blocks(model, evaluation)),
        ReportSection("Data", data_notes),
    ]
    dates = f"{format_date(hindcast.first)} to {format_date(hindcast.last)}"
    subtitle = f"{period} from {dates}. {method_note}"
    return ReportPage(f"{model.name}: {title}", subtitle, sections, model.origin.notice)


def _build_reliability_blocks(model: PortModel, evaluation: PortEvaluation) -> list[ReportBlock]:
    """Build the reliability diagram and the table of score-level metrics."""
    rows = [
        [
            METHOD_TITLES[name],
            format_estimate(skill.average_precision, make_decimal_formatter(2)),
            make_decimal_formatter(2)(skill.f2),
            format_significant(skill.brier, 2),
            format_estimate(skill.brier_skill, make_decimal_formatter(2)),
            format_significant(skill.false_rows_per_day, 2),
            format_one_decimal(skill.mean_episode_hours)
            if skill.time_on_alert.value
            else MISSING_TEXT,
        ]
        for name, skill in evaluation.skills.items()
    ]
    headings = ["Method", "Average precision", "F2", "Brier score", "Brier skill score"]
    return [
        Plot(
            "port-reliability",
            "Reliability diagram: observed frequency of an incident within"
            f" {model.horizon // HOUR} hours against forecast probability, with 95 % confidence"
            " intervals. A calibrated forecast lies on the diagonal. Both axes have a square-root"
            " scale.",
            partial(_plot_reliability, evaluation),
        ),
        ReportTable(
            [*headings, "False positives per day", "Mean episode duration [h]"],
            rows,
            "Metrics over the individual forecasts",
            bold_rows=[list(evaluation.skills).index(model.method)],
        ),
        Paragraph(
            "The Brier skill score is relative to the calibrated tide table: 0 is no improvement,"
            " and 1 is perfect. The sparse classifier weights both classes equally, so its output"
            " is a ranking, not a calibrated probability.",
            style="small",
        ),
    ]


def _plot_reliability(evaluation: PortEvaluation) -> Figure:
    """Plot observed frequency against forecast probability, on square-root axes."""
    figure, (axes,) = create_panels(1, height=3.0)
    draw_reliability(axes, evaluation)
    return figure


def draw_reliability(axes: Axes, evaluation: PortEvaluation) -> None:
    """Draw the reliability diagram, with 95 % confidence intervals.

    Parameters
    ----------
    axes : Axes
        Target axes.
    evaluation : PortEvaluation
        Skill metrics, with at least one reliability bin.
    """
    forecast = np.sqrt([mean for _, mean, _ in evaluation.reliability])
    observed, low, high = np.sqrt([(e.value, e.low, e.high) for *_, e in evaluation.reliability]).T
    axes.plot([0, 1], [0, 1], color=GREY, lw=0.8)
    axes.vlines(forecast, low, high, color=COLOURS[0], lw=1)
    axes.plot(forecast, observed, "o", ms=4, clip_on=False)
    ticks = np.array([0, 0.01, 0.1, 0.25, 0.5, 0.75, 1])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(np.sqrt(ticks), [f"{100 * tick:g}" for tick in ticks])
    axes.set(xlabel="Forecast probability [%]", ylabel="Observed frequency [%]")


def _build_episode_blocks(episodes: Sequence[AlertEpisode]) -> list[ReportBlock]:
    """Build the episode count and a table of the warnings with the highest forecast peaks."""
    warnings = [episode for episode in episodes if episode.warning_from is not None]
    warnings.sort(key=lambda episode: -np.nan_to_num(episode.forecast_peak))
    rows = [
        [format_datetime(episode.warning_from or episode.start), episode.outcome, episode.reasons]
        for episode in sorted(warnings[:_MAX_EPISODE_ROWS], key=lambda episode: episode.start)
    ]
    outcomes = Counter(episode.outcome for episode in warnings)
    count = Paragraph(
        f"There were {len(episodes):,} episodes, of which {len(warnings):,} became warnings:"
        f" {outcomes['incident']} with an incident, {outcomes['no incident']} false and"
        f" {outcomes['unknown']} with an unknown outcome. episodes.csv explains each one."
    )
    caption = "Warnings with the highest forecast peaks"
    table = ReportTable(["Warning from", "Outcome", "Explanation at that time"], rows, caption, 3)
    return [count, table] if rows else [count]


def build_model_blocks(model: PortModel, evaluation: PortEvaluation | None) -> list[ReportBlock]:
    """Build the tables of the model's configuration and its RMSE by lead time.

    Parameters
    ----------
    model : PortModel
        Fitted port model.
    evaluation : PortEvaluation | None
        Skill over a period, if the model was evaluated.

    Returns
    -------
    list[ReportBlock]
        The tables and their notes.
    """
    scorer, forecaster, method = model.scorer, model.forecaster, METHOD_TITLES[model.method]
    period = f"{format_date(model.trained_from)} to {format_date(model.trained_until)}"
    stations = (model.gauge, *model.upstream, *model.pooled)
    horizon_hours = model.horizon // HOUR
    leads = sorted({1, 3, 6, *range(12, horizon_hours, 12), horizon_hours})
    warning_rule = f"{format_percent(scorer.warning_threshold)} probability"
    if scorer.early_odds_ratio > 1:
        early = format_percent(compute_early_threshold(scorer))
        warning_rule += f" up to 3 hours before the high water, rising to {early} from 12 hours"
    rows = [
        ["Target", f"{describe_incidents(model).capitalize()} within {horizon_hours} hours"],
        ["Method", f"{method}: {'; '.join(scorer.predictors)}" if scorer.predictors else method],
        ["Watch threshold", f"{format_percent(scorer.watch_threshold)} probability"],
        ["Warning threshold", warning_rule],
        ["Training period", period],
        ["Time between forecasts", f"{model.step // MINUTE} minutes"],
        *([station.name, _describe_station(station)] for station in stations),
    ]
    errors = [
        [
            ", ".join([model.name, *forecaster.design.select_sources(member.source_mask)]),
            *(f"{member.lead_rmse[hours * HOUR // model.step - 1]:.3f}" for hours in leads),
        ]
        for member in forecaster.members[:7] + forecaster.members[7:][-1:]
    ]
    caption = "Cross-validated RMSE of the level [m], by lead time"
    blocks: list[ReportBlock] = [
        ReportTable(["", ""], rows, text_columns=2),
        ReportTable(["Available sources", *(f"{hours} h" for hours in leads)], errors, caption),
    ]
    if evaluation and (peaks := evaluation.peaks):
        blocks.append(
            Paragraph(
                f"In this period the forecast peak had a bias of {peaks.bias:+.3f} m. Tide plus"
                f" persistence had an RMSE of {peaks.rmse['tide plus persistence']:.3f} m. The"
                " prediction interval for the time of the peak covered"
                f" {format_percent(peaks.time_coverage)} of the forecasts, and that for its level"
                f" {format_percent(peaks.coverage_on_highest_tides)} on the highest 10 % of tides."
            )
        )
    return [*blocks, Paragraph("The model predicts still water level at the gauge, without waves.")]


def _describe_station(station: GaugeStation) -> str:
    """Describe a gauge's tide model and datum."""
    tide = station.tide
    kinds = {
        "harmonic": f"{len(tide.constituents)} tidal constituents, mean level {tide.mean:.2f} m",
        "user's": f"User-supplied tide predictions, offset {tide.mean:+.2f} m",
        "none": "No tide model: the record is too short",
    }
    return f"{kinds[tide.kind]}; {station.datum or 'datum not stated'}"
