"""The findings, warnings and notes of a result, as a report's first section."""

from collections.abc import Iterable, Sequence

from crestline import __version__
from crestline.core.data_origin import DataOrigin
from crestline.report.page import Paragraph, ReportBlock, ReportPage, ReportSection


def build_summary_page(title: str, blocks: Sequence[ReportBlock]) -> ReportPage:
    """Build a page of simulated results, with only its summary.

    Parameters
    ----------
    title : str
        Of the page.
    blocks : sequence
        The content of the summary.

    Returns
    -------
    ReportPage
    """
    sections = [ReportSection("Summary", blocks)]
    return ReportPage(title, f"Crestline {__version__}", sections, DataOrigin.SIMULATED.notice)


def list_summary_blocks(
    findings: Iterable[tuple[str, str]], warnings: Iterable[str], notes: Iterable[str]
) -> list[ReportBlock]:
    """Convert a summary to paragraphs.

    Parameters
    ----------
    findings : iterable of (str, str)
        Each subject, and its statement.
    warnings, notes : iterable of str
        Whole sentences.

    Returns
    -------
    list
    """
    return [
        *(Paragraph(statement, f"{subject}.") for subject, statement in findings),
        *(Paragraph(warning, style="warning") for warning in warnings),
        *(Paragraph(note, style="small") for note in notes),
    ]
