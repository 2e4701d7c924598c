"""Assembly of the screening report, with its ranking, limitations and sign-off record."""

from dataclasses import replace

from crestline import __version__
from crestline.report.number_formatting import format_percent
from crestline.report.page import Paragraph, ReportBlock, ReportPage, ReportSection, ReportTable
from crestline.screen.compute.risk.screening import Screening
from crestline.screen.report.calculation import (
    build_calculation_section,
    build_inputs_section,
    build_validity_section,
)
from crestline.screen.report.comparisons import build_comparisons_section, build_overtopping_section
from crestline.screen.report.labels import format_estimate, format_probability
from crestline.screen.report.mitigation import build_mitigation_section
from crestline.screen.report.shore_maps import build_shore_section
from crestline.screen.report.sketches import build_sketches_section
from crestline.screen.report.summary import SYNTHETIC_NOTICE, build_verdict_section
from crestline.screen.report.uncertainty import build_uncertainty_section

_MAX_RANKING_ROWS = 30
_NEGLECTED_EFFECTS = {
    "Reservoir.": (
        "Reflection, focusing by bays and bends, seiches, ice, and damming by the slide."
        " Waves after the largest add to the volume."
    ),
    "Slide.": (
        "Submerged or staged failure, and its probability. The formulas are for granular slides:"
        " rigid blocks made waves about a quarter higher in the laboratory."
    ),
}
_NEGLECTED_AT_DAM = (
    "Erosion and breach, loads on parapets and gates, blocked spillways, oblique waves, higher"
    " run-up at the abutments, and low points of the crest that are not entered as dams. Any"
    " overtopping of an embankment or moraine calls for a breach study. For a concrete dam, check"
    " the loads on its crest, gates and abutments."
)
_NEGLECTED_ON_SHORE = (
    "Vegetation, buildings, oblique waves, higher run-up in gullies, and flow inland over flat"
    " ground. The slope is taken to be smooth and plane."
)
_FURTHER_STUDY = (
    "Proceed to a numerical or physical model if the margin is negative or within the uncertainty,"
    " if a validity limit is exceeded, if the lake resembles neither a straight channel nor an open"
    " basin, or if a neglected effect matters at the site."
)


def build_screening_page(screening: Screening) -> ReportPage:
    """Assemble all sections of the report.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    ReportPage
        The page, stamped if the site is synthetic.
    """
    page = build_verdict_page(screening)
    target = screening.governing.scenario.dam.terms.target
    neglected: list[ReportBlock] = [
        Paragraph(text, lead) for lead, text in _NEGLECTED_EFFECTS.items()
    ]
    if not all(item.scenario.dam.is_shore for item in screening.ranking):
        neglected.append(Paragraph(_NEGLECTED_AT_DAM, "Dam."))
    if any(item.scenario.dam.is_shore for item in screening.ranking):
        neglected.append(Paragraph(_NEGLECTED_ON_SHORE, "Shore."))
    sections = [
        *page.sections,
        *([build_shore_section(screening.shore, target)] if screening.shore else []),
        build_sketches_section(screening),
        build_inputs_section(screening),
        build_calculation_section(screening),
        build_validity_section(screening),
        *([build_overtopping_section(screening)] if screening.chain.has_crest else []),
        build_uncertainty_section(screening),
        build_mitigation_section(screening),
        build_comparisons_section(screening),
        ReportSection("Limitations", [*neglected, Paragraph(_FURTHER_STUDY, "Further study.")]),
        _build_record_section(screening),
    ]
    return replace(page, sections=sections)


def build_verdict_page(screening: Screening) -> ReportPage:
    """Build the report's heading, its verdict and, for several scenarios, their ranking.

    Parameters
    ----------
    screening : Screening
        The screening result.

    Returns
    -------
    ReportPage
        The page, stamped if the site is synthetic.
    """
    document, name = screening.document, screening.governing.name
    sections = [build_verdict_section(screening)]
    if len(screening.ranking) + len(screening.refused) > 1:
        sections.append(_build_ranking_section(screening))
    return ReportPage(
        ": ".join(filter(None, ["Landslide wave screening", document.name])),
        f"Governing scenario: {name}" if name else "VAW method (Evers et al. 2019)",
        sections,
        SYNTHETIC_NOTICE if document.synthetic else "",
    )


def _build_ranking_section(screening: Screening) -> ReportSection:
    """List the refused scenarios and tabulate the highest-ranked ones."""
    blocks: list[ReportBlock] = [
        Paragraph(item.reason, lead=f"Refused: {item.name}.", style="warning")
        for item in screening.refused[:_MAX_RANKING_ROWS]
    ]
    rows = [
        [
            item.name,
            item.nominal["geometry"],
            ", ".join(item.limits_exceeded),
            format_probability(item.overtopping_probability, screening.chain.settings.samples),
            format_estimate(item.nominal["runup_m"]),
            format_estimate(item.nominal["margin_m"]),
            ("≤\u00a0" if item.nominal["overtopping_is_upper_bound"] else "")
            + format_estimate(item.nominal["overtopping_m3_per_m"]),
            format_estimate(item.probable_drawdown_m)
            if item.probable_drawdown_m >= 0
            else "no safe level",
        ]
        for item in screening.ranking[:_MAX_RANKING_ROWS]
    ]
    limit = format_percent(screening.chain.settings.acceptable_probability)
    headings = [
        "Scenario",
        "Geometry",
        "Limits exceeded",
        "Probability",
        "Run-up [m]",
        "Margin [m]",
        "Volume [m³/m]",
        f"Drawdown for {limit} [m]".replace(" %", "\u00a0%"),
    ]
    if all(item.scenario.dam.is_shore for item in screening.ranking):
        for cells in (headings, *rows):
            del cells[-2]  # the overtopping volume
    caption = "Ranked with negative margins first, then by probability"
    blocks.append(ReportTable(headings, rows, caption, 3, [0]))
    if max(len(screening.ranking), len(screening.refused)) > _MAX_RANKING_ROWS:
        blocks.append(
            Paragraph(f"First {_MAX_RANKING_ROWS} shown; ranking.csv has all.", style="small")
        )
    return ReportSection("Scenarios", blocks)


def _build_record_section(screening: Screening) -> ReportSection:
    """Tabulate the version, input hashes, sampling settings and signature lines."""
    document, settings, line = screening.document, screening.chain.settings, "_" * 30
    rows = [
        ["Crestline version", __version__],
        *([f"SHA-256 of {name}", digest] for name, digest in screening.sources.items()),
        ["Samples and seed", f"{settings.samples:,} and {settings.seed}"],
        [
            "Verification",
            (
                "Crestline is tested against seven published worked examples. Its manual reports"
                " the errors against measured waves, held-out flume runs and five recorded events."
            ),
        ],
        ["Author, date and signature", f"{document.author} {line}"],
        ["Checker, date and signature", f"{document.checker} {line}"],
    ]
    return ReportSection("Provenance and signatures", [ReportTable(["", ""], rows, "", 2)])
