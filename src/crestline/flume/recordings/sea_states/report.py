"""The report on sea states: a table and a figure for each test."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crestline import __version__
from crestline.core.arrays import Floats
from crestline.flume.recordings.flag_descriptions import build_flag_blocks
from crestline.flume.recordings.gauges.report import reduce_series
from crestline.flume.wave_analysis.sea_state_analysis import SeaStateTest
from crestline.flume.wave_analysis.sea_state_gauge import SeaState
from crestline.report.number_formatting import MISSING_TEXT, format_percent, format_significant
from crestline.report.page import (
    Paragraph,
    Plot,
    ReportBlock,
    ReportPage,
    ReportSection,
    ReportTable,
)
from crestline.report.style import (
    COLOURS,
    FIGURE_WIDTH,
    GREY,
    create_panels,
    set_log_scale,
    wrap_label,
)

_HEADINGS = (
    "Hm0 [m]",
    "Tm-1,0, total [s]",
    "Tm-1,0, short waves [s]",
    "Tp [s]",
    "H1/3 [m]",
    "Waves",
)
_FOOTNOTE = Paragraph(
    "± One standard error of sampling, excluding gauge calibration. The total Tm-1,0 includes"
    " long waves, and is the period of EurOtop's formulae. A gauge measures incident and"
    " reflected waves together.",
    style="small",
)
_CAPTION = (
    "Variance spectra, with the boundary between long and short waves (dotted); exceedance"
    " probability per wave, with the Rayleigh distribution of the first gauge's Hm0 (dashed); and"
    " that gauge's readings, with the analysed window in blue."
)


def build_sea_state_page(
    tests: Sequence[SeaStateTest], selected: Sequence[SeaState] | None, notes: list[str]
) -> ReportPage:
    """Build the report on one record or on a campaign.

    Parameters
    ----------
    tests : Sequence[SeaStateTest]
        The analysed tests.
    selected : Sequence[SeaState] | None
        The sea state that represents each test of a campaign; None for a single record.
    notes : list[str]
        Notes to print under the summary.

    Returns
    -------
    ReportPage
        The page, whose first section is the summary.
    """
    plots = [
        [Plot(f"test-{n}", _CAPTION, partial(_plot_test, test))] if test.measured_traces else []
        for n, test in enumerate(tests, start=1)
    ]
    if selected is None:
        title, summary = f"Sea state: {tests[0].name}", _build_test_blocks(tests[0])
        details = [ReportSection("Spectra and distributions", plots[0])]
    else:
        title, named = f"Sea states: {len(tests)} tests", list(zip(tests, selected, strict=True))
        rows = [[test.name, state.gauge, *_format_cells(state)] for test, state in named]
        summary = [
            ReportTable(["Test", "Gauge", *_HEADINGS], rows, text_columns=2),
            _FOOTNOTE,
            *build_flag_blocks((test.name, state.flags) for test, state in named),
        ]
        details = [
            ReportSection(test.name, [*_build_test_blocks(test), *plot])
            for test, plot in zip(tests, plots, strict=True)
            if test.traces
        ]
    summary += [Paragraph(note, style="small") for note in notes]
    notice = " ".join(sorted({test.origin.notice for test in tests} - {""}))
    sections = [ReportSection("Summary", summary), *details]
    return ReportPage(title, f"Crestline {__version__}.", sections, notice)


def _format_estimate(value: float, error: float) -> str:
    """Format a value with its standard error, if known."""
    if not (error > 0 and math.isfinite(value + error)):
        return format_significant(value)
    # Two digits of the error, but no more than four of the value.
    decimals = max(1 - math.floor(math.log10(max(error, abs(value) / 100))), 0)
    return f"{value:.{decimals}f}\u00a0±\u00a0{error:.{decimals}f}"


def _format_cells(state: SeaState) -> list[str]:
    """Format a sea state's values in the order of `_HEADINGS`."""
    return [
        _format_estimate(state.hm0_m, state.hm0_error_m),
        format_significant(state.tm10_total_s),
        _format_estimate(state.tm10_s, state.tm10_error_s),
        _format_estimate(state.tp_s, state.tp_error_s),
        format_significant(state.h13_m),
        MISSING_TEXT if math.isnan(state.wave_count) else f"{state.wave_count:,.0f}",
    ]


def _build_test_blocks(test: SeaStateTest) -> list[ReportBlock]:
    """Build the findings, the table of gauges and the flag warnings of one test."""
    blocks: list[ReportBlock] = []
    if sea := test.incident:
        waves = sea.incident
        text = (
            f"Hm0 {_format_estimate(waves.hm0, waves.hm0_error)} m, total Tm-1,0"
            f" {format_significant(waves.tm10_total)} s. The reflection coefficient is"
            f" {sea.coefficient:.3f}\u00a0±\u00a0{sea.coefficient_error:.3f}."
        )
        blocks.append(Paragraph(text, "Incident waves."))
    if test.runup and not math.isnan(test.runup.ru2):
        text = f"Ru2% is {_format_estimate(test.runup.ru2, test.runup.ru2_error)} m."
        blocks.append(Paragraph(text, "Run-up."))
    if tank := test.overtopping:
        discharge = _format_estimate(1000 * tank.mean_discharge, 1000 * tank.mean_discharge_error)
        count = f"{'' if tank.has_reliable_count else 'at least '}{len(tank.volumes)}"
        text = (
            f"The mean discharge is {discharge} l/s/m. Overtopping waves: {count}"
            f" ({format_percent(min(len(tank.volumes) / test.wave_count, 1))}); the largest volume"
            f" is {format_significant(1000 * tank.volumes.max(initial=0))} l/m, and the detection"
            f" limit {format_significant(1000 * tank.min_volume, 2)} l/m."
        )
        blocks.append(Paragraph(text, "Overtopping."))
    states = [trace.sea_state for trace in test.traces]
    table = ReportTable(["Gauge", *_HEADINGS], [[s.gauge, *_format_cells(s)] for s in states])
    flagged = [(test.name, test.flags), *((state.gauge, state.flags) for state in states)]
    return [*blocks, table, _FOOTNOTE, *build_flag_blocks(flagged)]


def _plot_test(test: SeaStateTest) -> Figure:
    """Plot one panel for each result of a test."""
    panels: list[Callable[[Axes], None]] = [
        partial(draw, test=test) for draw in (draw_spectra, draw_wave_heights, _draw_window)
    ]
    if test.runup and len(test.runup.maxima):
        panels.append(partial(_draw_events, test.runup.maxima, test.wave_count, "Run-up [m]"))
    if test.overtopping and len(volumes := test.overtopping.volumes):
        label = "Overtopping volume [l/m]"
        panels.append(partial(_draw_events, 1000 * volumes, test.wave_count, label))
    figure, all_axes = create_panels(len(panels), columns=2, width=FIGURE_WIDTH)
    for axes, draw in zip(all_axes, panels, strict=True):
        draw(axes)
    return figure


def draw_spectra(axes: Axes, test: SeaStateTest) -> None:
    """Draw the spectrum of each gauge, and those of the incident and reflected waves.

    Parameters
    ----------
    axes : Axes
        Target axes.
    test : SeaStateTest
        A test with a sea state.
    """
    spectra = {trace.gauge.name: trace.spectrum for trace in test.traces if trace.spectrum}
    for index, (name, spectrum) in enumerate(spectra.items()):
        colour = GREY if test.incident else COLOURS[index % len(COLOURS)]
        (line,) = axes.plot(spectrum.frequency, spectrum.density, color=colour, linewidth=0.6)
        if index < (1 if test.incident else len(COLOURS)):
            line.set_label("Gauges" if test.incident else wrap_label(name))
    if sea := test.incident:
        axes.plot(sea.incident.frequency, sea.incident.density, COLOURS[0], label="Incident")
        axes.plot(sea.incident.frequency, sea.reflected_density, COLOURS[1], label="Reflected")
    first = next(iter(spectra.values()))
    axes.axvline(first.split_frequency, color=GREY, linestyle=":", linewidth=0.8)
    axes.set(xlabel="Frequency [Hz]", ylabel="Variance density [m²/Hz]")
    axes.set(xlim=(0, 3.5 / min(first.tp, 1.25 * first.tm02)), ylim=(0, None))
    axes.legend()


def draw_wave_heights(axes: Axes, test: SeaStateTest) -> None:
    """Draw the exceedance probability of each gauge's wave heights, and Rayleigh's.

    Parameters
    ----------
    axes : Axes
        Target axes.
    test : SeaStateTest
        A test with a sea state.
    """
    waves_by_gauge = {trace.gauge.name: trace.waves for trace in test.traces if trace.waves}
    for index, (name, waves) in enumerate(waves_by_gauge.items()):
        colour = COLOURS[index % len(COLOURS)]
        _draw_events(waves.heights, len(waves.heights), "Wave height [m]", axes, colour)
        if index < len(COLOURS):
            axes.lines[-1].set_label(wrap_label(name))
    state = test.measured_traces[0].sea_state
    probability = np.geomspace(1 / state.wave_count, 1, 100)
    rayleigh = state.hm0_m * np.sqrt(-np.log(probability) / 2)
    axes.plot(rayleigh, probability, "--", color=GREY, linewidth=0.8, label="Rayleigh")
    axes.legend(loc="lower left")


def _draw_events(
    values: Floats, wave_count: float, label: str, axes: Axes, colour: str = COLOURS[0]
) -> None:
    """Draw the fraction of `wave_count` waves that exceeds each of `values`."""
    probability = np.arange(1, len(values) + 1) / max(wave_count, len(values))
    axes.step(-np.sort(-values), probability, color=colour, linewidth=0.9)
    axes.set(xlabel=label, ylabel="Exceedance probability")
    set_log_scale(axes, "y")


def _draw_window(axes: Axes, test: SeaStateTest) -> None:
    """Draw the first gauge's readings, and the analysed window."""
    trace = test.measured_traces[0]
    time, level = trace.gauge.time, trace.gauge.level - np.nanmedian(trace.gauge.level)
    axes.plot(*reduce_series(time, level, time[0], time[-1]), color=GREY, linewidth=0.4)
    analysed = reduce_series(trace.time, trace.elevation, time[0], time[-1])
    axes.plot(*analysed, color=COLOURS[0], linewidth=0.4)
    axes.set(xlabel="Time [s]", ylabel="Surface elevation [m]")
