"""The verdict section of the report, and the console summary."""

import math
from pathlib import Path

from crestline.core.text import format_list
from crestline.report.number_formatting import MISSING_TEXT, format_percent
from crestline.report.page import Paragraph, ReportBlock, ReportSection, ReportTable
from crestline.screen.compute.risk.screening import DrawdownAdvice, Screening
from crestline.screen.compute.risk.verdict import format_headline, list_screening_warnings
from crestline.screen.report.geometry import describe_geometry
from crestline.screen.report.labels import format_elevation, format_estimate, format_probability

SYNTHETIC_NOTICE = "Synthetic site: not a real reservoir."
NO_MEASURED_VOLUMES = (
    "Overtopping volumes come from simulated flume runs. No measured volumes were available to"
    " validate them."
)


def build_verdict_section(screening: Screening) -> ReportSection:
    """State the verdict, key results, drawdown advice and warnings.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    ReportSection
        The "Verdict" section.
    """
    warnings = list_screening_warnings(screening)
    blocks: list[ReportBlock] = [
        Paragraph(_describe_result(screening), lead=format_headline(screening)),
        Paragraph(describe_geometry(screening.governing), lead="Geometry."),
        _tabulate_key_results(screening),
        Paragraph(format_drawdown_advice(screening), lead="Drawdown."),
        (
            Paragraph(" ".join(warnings), lead="Screening is not sufficient.", style="warning")
            if warnings
            else Paragraph(
                "The governing case is within every validity limit, and its margin exceeds the"
                " uncertainty. Review the Limitations section before signing.",
                lead="Screening is sufficient.",
            )
        ),
    ]
    notes = list(screening.notes[:5])
    if any(not item.scenario.dam.is_shore for item in screening.ranking):
        notes.insert(0, NO_MEASURED_VOLUMES)
    if notes:
        blocks.append(Paragraph(" ".join(notes), style="small"))
    return ReportSection("Verdict", blocks)


def format_screening_summary(screening: Screening, output_directory: Path) -> str:
    """Format the verdict for the console.

    Parameters
    ----------
    screening : Screening
        The screening result.
    output_directory : Path
        Directory of the report.

    Returns
    -------
    str
        Several lines of text.
    """
    warnings = list_screening_warnings(screening)
    lines = [SYNTHETIC_NOTICE] if screening.document.synthetic else []
    lines.append(f"{format_headline(screening)} {_describe_result(screening)}")
    lines += [describe_geometry(screening.governing), format_drawdown_advice(screening)]
    if warnings:
        lines += ["Screening is not sufficient:", *(f"- {warning}" for warning in warnings)]
    return "\n".join([*lines, f"Report: {output_directory / 'report.html'}"])


def _describe_result(screening: Screening) -> str:
    """Describe the governing run-up, overtopping volume and probability."""
    governing, nominal = screening.governing, screening.nominal
    count = len(screening.ranking) + len(screening.refused)
    text = f"Of {count:,} scenarios, “{governing.name}” governs. " if count > 1 else ""
    margin, terms = nominal["margin_m"], governing.scenario.dam.terms
    text += (
        f"The run-up is {format_estimate(nominal['runup_m'])} m, which is"
        f" {format_estimate(abs(margin))} m {'below' if margin > 0 else 'above'} the {terms.level}"
    )
    if margin <= 0 and not governing.scenario.dam.is_shore:
        bound = "at most" if nominal["overtopping_is_upper_bound"] else "about"
        text += (
            f", and the overtopping volume is {bound}"
            f" {format_estimate(nominal['overtopping_m3_per_m'])} m³/m"
        )
    if nominal["lake_spill_m3"] > 0:
        text += (
            ". The lake itself rises above the crest, and spills"
            f" {format_estimate(nominal['lake_spill_m3'])} m³"
        )
    probability = format_probability(
        governing.overtopping_probability, screening.chain.settings.samples
    )
    return f"{text}. If the slide occurs, the probability of {terms.event} is {probability}."


def _tabulate_key_results(screening: Screening) -> ReportTable:
    """Tabulate the nominal results with their 5 % and 95 % quantiles."""
    nominal, quantiles = screening.nominal, screening.governing.statistics.quantiles
    level = screening.governing.scenario.dam.terms.level
    datum = f" [m] (datum: {screening.document.datum})" if screening.document.datum else " [m]"

    def format_row(label: str, name: str) -> list[str]:
        # Every other quantile: the 5 % and 95 % values, without the median.
        tails = map(format_estimate, quantiles[name][::2]) if name in quantiles else ["", ""]
        return [label, format_estimate(nominal[name]), *tails]

    rows = [
        format_row("Wave amplitude at the toe [m]", "amplitude_m"),
        format_row("Run-up [m]", "runup_m"),
    ]
    if math.isnan(nominal["level_m"]):
        rows.append(format_row("Freeboard, after any allowances [m]", "net_freeboard_m"))
    else:
        runup = nominal["runup_elevation_m"]
        crest = runup + nominal["margin_m"]
        rows.append(["Run-up elevation" + datum, format_elevation(runup), "", ""])
        rows.append(
            [
                f"{level.capitalize()} elevation, less allowances{datum}",
                format_elevation(crest),
                "",
                "",
            ]
        )
    bound = ", upper bound" if nominal["overtopping_is_upper_bound"] else ""
    rows += [
        format_row(f"Margin below the {level} [m]", "margin_m"),
        format_row(f"Overtopping volume{bound} [m³/m]", "overtopping_m3_per_m"),
        format_row("Volume over the whole crest [m³]", "overtopping_m3"),
        format_row("Earliest arrival, after impact [s]", "arrival_time_s"),
    ]
    rows = [row for row in rows if row[1] != MISSING_TEXT]
    bold = [index for index, row in enumerate(rows) if row[0].startswith("Margin")]
    return ReportTable(["", "Nominal", "5 %", "95 %"], rows, bold_rows=bold)


def format_drawdown_advice(screening: Screening) -> str:
    """State the drawdown that each criterion requires, over all assessed scenarios.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    str
        One paragraph.
    """
    limit = format_percent(screening.chain.settings.acceptable_probability)
    level = screening.governing.scenario.dam.terms.level
    criteria = (f"the nominal run-up below the {level}", f"the probability under {limit}")
    sentences = []
    for criterion, advice in zip(criteria, screening.drawdown.values(), strict=True):
        attribution = (
            f" (for “{advice.scenario}”)" if advice.scenario != screening.governing.name else ""
        )
        if math.isnan(advice.drawdown_m):
            sentences.append(f"No level in the method's scope keeps {criterion}{attribution}.")
        elif advice.drawdown_m > 0:
            text = f"To keep {criterion}, lower the pool {_format_lowering(advice)}{attribution}"
            caveat = ", where validity limits are exceeded" if advice.limits_exceeded else ""
            sentences.append(f"{text}{caveat}.")
        if advice.unsafe_scenarios:
            names = format_list(
                (f"“{name}”" for name in advice.unsafe_scenarios), quote=False, max_items=3
            )
            sentences.append(f"That level is not safe, or cannot be assessed, for {names}.")
    sentences = sentences or [f"No drawdown is needed to keep the probability under {limit}."]
    if others := screening.drawdown["nominal"].other_lakes:
        sentences.append(f"For the {others} scenarios at other elevations, see ranking.csv.")
    if screening.refused:
        sentences.append("This does not cover the refused scenarios, and may make them worse.")
    return " ".join(sentences)


def _format_lowering(advice: DrawdownAdvice) -> str:
    """Format the drawdown or pool level, rounded towards the lower pool."""
    step = 10.0 ** min(math.floor(math.log10(advice.drawdown_m)) - 1, -1)
    if math.isnan(advice.level_m):
        return f"by {math.ceil(advice.drawdown_m / step) * step:.6g} m"
    return f"to {math.floor(advice.level_m / step) * step:,.7g} m"
