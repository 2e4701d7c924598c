"""The report on gauge records: a table and a figure for each test."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crestline import __version__
from crestline.core.arrays import Floats, split_range
from crestline.core.parallel import Runner
from crestline.flume.recordings.flag_descriptions import build_flag_blocks
from crestline.flume.report.scale_effects import build_scale_section, build_scale_verdict
from crestline.flume.wave_analysis.campaign import MeasuredTest
from crestline.flume.wave_analysis.gauge_analysis import GaugeTrace, MeasuredWave
from crestline.report.number_formatting import MISSING_TEXT, format_percent, format_significant
from crestline.report.page import (
    Paragraph,
    Plot,
    ReportBlock,
    ReportPage,
    ReportSection,
    ReportTable,
    render_report,
)
from crestline.report.style import COLOURS, FIGURE_WIDTH, GREY, create_panels, wrap_label

_MAX_PANELS = 16
_PLOT_BINS = 600
_CAPTION = (
    "Readings (grey), the filtered record (blue), and the first wave's arrival, crest, trough and"
    " period (orange). The shaded interval may contain reflections."
)
_HEADINGS = (
    *("Amplitude [m]", "Height [m]", "Period [s]"),
    *("Arrival [s]", "Celerity [m/s]", "Length [m]"),
)


def render_waves_report(
    tests: Sequence[MeasuredTest],
    selected: Sequence[MeasuredWave] | None,
    notes: list[str],
    runner: Runner,
) -> dict[str, bytes]:
    """Render the report on one record or on a campaign.

    Parameters
    ----------
    tests : Sequence[MeasuredTest]
        The analysed tests.
    selected : Sequence[MeasuredWave] | None
        The representative wave of each test of a campaign; None for a single record.
    notes : list[str]
        Notes to print under the summary.
    runner : Runner
        Executor of the figure rendering.

    Returns
    -------
    dict[str, bytes]
        Contents of report.html and of its figures, by relative path.
    """
    return render_report(build_waves_page(tests, selected, notes), runner)


def build_waves_page(
    tests: Sequence[MeasuredTest], selected: Sequence[MeasuredWave] | None, notes: list[str]
) -> ReportPage:
    """Build the report on one record or on a campaign.

    Parameters
    ----------
    tests, selected, notes
        As for `render_waves_report`.

    Returns
    -------
    ReportPage
        The page, whose first section is the summary.
    """
    depths = [max(trace.gauge.depth for trace in test.traces) for test in tests if test.traces]
    if selected is None:
        title, summary = f"Waves: {tests[0].name}", build_wave_blocks(tests[0].traces)
        details = [ReportSection("Gauge records", build_wave_plots(tests[0].traces, "test-1"))]
    else:
        title = f"Waves: {len(tests)} tests"
        waves = list(zip((test.name for test in tests), selected, strict=True))
        rows = [[name, wave.gauge, *_format_cells(wave)] for name, wave in waves]
        table = ReportTable(["Test", "Gauge", *_HEADINGS], rows, text_columns=2)
        flags = build_flag_blocks((name, wave.flags) for name, wave in waves)
        summary = [*flags, table, _build_footnote(selected)]
        details = [
            ReportSection(
                t.name,
                [*build_wave_blocks(t.traces), *build_wave_plots(t.traces, f"test-{number}")],
            )
            for number, t in enumerate(tests, start=1)
            if t.traces
        ]
    summary += [build_scale_verdict(depths), *(Paragraph(note, style="small") for note in notes)]
    sections = [ReportSection("First wave", summary), *details, build_scale_section(depths)]
    notice = " ".join(sorted({test.origin.notice for test in tests} - {""}))
    return ReportPage(title, f"Crestline {__version__}.", sections, notice)


def _format_cells(wave: MeasuredWave) -> list[str]:
    """Format a wave's values in the order of `_HEADINGS`."""
    error = f" ± {format_percent(wave.amplitude_error_m / wave.amplitude_m)}".replace(" ", "\u00a0")
    bound, error = ("≥\u00a0", "") if wave.amplitude_is_lower_bound else ("", error)
    theory = "*" if wave.celerity_from == "theory" else ""
    parts = [
        (bound, wave.amplitude_m, error),
        (bound, wave.height_m, ""),
        ("", wave.period_s, ""),
        ("", wave.celerity_m_s, theory),
        ("", wave.length_m, theory),
    ]
    cells = [
        MISSING_TEXT if math.isnan(value) else f"{prefix}{format_significant(value)}{suffix}"
        for prefix, value, suffix in parts
    ]
    cells.insert(3, MISSING_TEXT if math.isnan(wave.arrival_s) else f"{wave.arrival_s:.3f}")
    return cells


def build_wave_blocks(traces: Sequence[GaugeTrace]) -> list[ReportBlock]:
    """Build the table of one test's waves, with its footnote and flag warnings.

    Parameters
    ----------
    traces : Sequence[GaugeTrace]
        The test's gauges.

    Returns
    -------
    list[ReportBlock]
        The report blocks.
    """
    waves = [trace.wave for trace in traces]
    table = ReportTable(["Gauge", *_HEADINGS], [[w.gauge, *_format_cells(w)] for w in waves])
    return [table, _build_footnote(waves), *build_flag_blocks((w.gauge, w.flags) for w in waves)]


def _build_footnote(waves: Sequence[MeasuredWave]) -> Paragraph:
    """Build the footnote that explains "±" and, if used, "*"."""
    note = "± One standard error due to noise, excluding gauge calibration error."
    if any(wave.celerity_from == "theory" for wave in waves):
        note += " * From wave theory. Measurement requires two gauges with known positions."
    return Paragraph(note, style="small")


def build_wave_plots(traces: Sequence[GaugeTrace], name: str) -> list[ReportBlock]:
    """Build the time-series figures of one test, with up to 16 gauges each.

    Parameters
    ----------
    traces : Sequence[GaugeTrace]
        The test's gauges; those without data are omitted.
    name : str
        File stem of the first figure; later ones get "-2", "-3" and so on.

    Returns
    -------
    list[ReportBlock]
        The figures.
    """
    plotted = [trace for trace in traces if len(trace.time)]
    return [
        Plot(f"{name}-{n}" if n > 1 else name, _CAPTION, partial(_plot_records, plotted[part]))
        for n, part in enumerate(split_range(len(plotted), _MAX_PANELS), start=1)
        if plotted
    ]


def _plot_records(traces: Sequence[GaugeTrace]) -> Figure:
    """Plot one panel per gauge."""
    figure, all_axes = create_panels(
        len(traces), columns=2, height=1.5 if traces[2:] else 2.2, width=FIGURE_WIDTH
    )
    for axes, trace in zip(all_axes, traces, strict=True):
        _draw_trace(axes, trace)
    for axes in all_axes[-2:]:
        axes.set_xlabel("Time [s]")
    figure.supylabel("Surface elevation [m]", fontsize=8.5)
    return figure


def draw_record(axes: Axes, trace: GaugeTrace) -> None:
    """Draw one gauge's record and its first wave, with axis labels.

    Parameters
    ----------
    axes : Axes
        Target axes.
    trace : GaugeTrace
        An analysed gauge that has data.
    """
    _draw_trace(axes, trace)
    axes.set(xlabel="Time [s]", ylabel="Surface elevation [m]")


def _draw_trace(axes: Axes, trace: GaugeTrace) -> None:
    """Draw a gauge's raw and filtered series, and mark its first wave."""
    wave, gauge = trace.wave, trace.gauge
    start, end = trace.time[[0, -1]]
    if (span := np.fmax(wave.period_s, 2 * (wave.crest_time_s - wave.arrival_s))) > 0:
        # Zoom in, so that the first wave remains visible in a long record.
        start, end = max(start, wave.arrival_s - 4 * span), min(end, wave.arrival_s + 12 * span)
    readings = reduce_series(gauge.time, gauge.level - wave.zero_m, start, end)
    axes.plot(*readings, color=GREY, alpha=0.5, linewidth=0.6)
    axes.plot(
        *reduce_series(trace.time, trace.elevation, start, end), color=COLOURS[0], linewidth=0.9
    )
    axes.axhline(0, color=GREY, linewidth=0.4)
    end_time = wave.arrival_s + wave.period_s
    style = {"color": COLOURS[1], "linewidth": 0.8, "markersize": 3.5}
    axes.plot(wave.crest_time_s, wave.amplitude_m, "o", **style)  # type: ignore[arg-type]
    axes.plot([wave.arrival_s, end_time], [wave.trough_m] * 2, "|-", **style)  # type: ignore[arg-type]
    if wave.window_end_s < end:
        axes.axvspan(wave.window_end_s, end, color=GREY, alpha=0.12, linewidth=0)
    axes.set_title(
        wrap_label(": ".join([wave.gauge, ", ".join(wave.flags)]).rstrip(": "), 55), loc="left"
    )
    axes.locator_params(nbins=4)


def reduce_series(time: Floats, values: Floats, start: float, end: float) -> tuple[Floats, Floats]:
    """Crop a series and, if it is long, reduce it to each bin's minimum and maximum for plotting.

    Parameters
    ----------
    time, values : Floats
        The series.
    start, end : float
        Interval to keep [s].

    Returns
    -------
    tuple[Floats, Floats]
        At most 1,200 times and values.
    """
    inside = (time >= start) & (time <= end)
    time, values = time[inside], values[inside]
    if len(time) <= 2 * _PLOT_BINS:
        return time, values
    edges = np.linspace(0, len(time), _PLOT_BINS, endpoint=False).astype(int)
    extremes = np.c_[np.fmin.reduceat(values, edges), np.fmax.reduceat(values, edges)]
    return np.repeat(time[edges], 2), extremes.ravel()
