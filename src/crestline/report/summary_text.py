"""A report's summary, abridged for a notebook and formatted as plain text."""

from dataclasses import replace

from crestline.report.page import Paragraph, ReportBlock, ReportPage, ReportSection, ReportTable

_MAX_TABLE_ROWS, _MAX_NOTES = 30, 12


def abridge_page(page: ReportPage) -> ReportPage:
    """Remove a page's figures and links, and truncate its tables and notes, but not its warnings.

    Parameters
    ----------
    page : ReportPage
        The page.

    Returns
    -------
    ReportPage
        One section of paragraphs and tables, which states what was truncated.
    """
    blocks: list[ReportBlock] = []
    note_count = 0
    for block in _list_blocks(page):
        if isinstance(block, Paragraph):
            if block.style == "small":
                note_count += 1
            if block.style != "small" or note_count <= _MAX_NOTES:
                blocks.append(block)
        elif isinstance(block, ReportTable):
            blocks.append(replace(block, rows=block.rows[:_MAX_TABLE_ROWS]))
            if len(block.rows) > _MAX_TABLE_ROWS:
                text = f"First {_MAX_TABLE_ROWS} of {len(block.rows):,} rows."
                blocks.append(Paragraph(text, style="small"))
    if note_count > _MAX_NOTES:
        blocks.append(Paragraph(f"First {_MAX_NOTES} of {note_count:,} notes.", style="small"))
    return replace(page, sections=[ReportSection("Summary", blocks)])


def format_headline(page: ReportPage) -> tuple[str, int]:
    """Format a page's first finding, and count its warnings.

    Parameters
    ----------
    page : ReportPage
        The page.

    Returns
    -------
    tuple[str, int]
        The first paragraph or table row, skipping notes and equations, and the number of warnings.
    """
    findings = [
        block
        for block in _list_blocks(page)
        if isinstance(block, ReportTable)
        or (isinstance(block, Paragraph) and block.style in ("plain", "warning"))
    ]
    warning_count = sum(
        isinstance(item, Paragraph) and item.style == "warning" for item in findings
    )
    if isinstance(first := findings[0], Paragraph):
        return _format_paragraph(first), warning_count
    cells = "; ".join(map(": ".join, zip(first.headings, first.rows[0], strict=True)))
    prefix = f"First of {len(first.rows):,} rows. " if len(first.rows) > 1 else ""
    return f"{prefix}{cells}.".replace("\u00a0", " "), warning_count


def format_page(page: ReportPage) -> str:
    """Format a page's paragraphs and tables as plain text.

    Parameters
    ----------
    page : ReportPage
        The page.

    Returns
    -------
    str
        One line per paragraph or table row.
    """
    lines = [page.title, page.subtitle, page.notice]
    for block in _list_blocks(page):
        if isinstance(block, Paragraph):
            prefix = "Warning: " if block.style == "warning" else ""
            lines.append(prefix + _format_paragraph(block))
        elif isinstance(block, ReportTable):
            lines += [block.caption, *_format_table(block)]
    return "\n".join(filter(None, lines)).replace("\u00a0", " ")


def _list_blocks(page: ReportPage) -> list[ReportBlock]:
    """List the blocks of all sections."""
    return [block for section in page.sections for block in section.blocks]


def _format_paragraph(paragraph: Paragraph) -> str:
    """Join a paragraph's lead and text."""
    return f"{paragraph.lead} {paragraph.text}".strip().replace("\u00a0", " ")


def _format_table(table: ReportTable) -> list[str]:
    """Format the headings and each row as a line of aligned cells."""
    rows = [table.headings, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if index < table.text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]
