"""Detection of summary rows, such as totals and means, among a table's data."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from crestline.core.arrays import Floats
from crestline.io.tables.cell_grid import CellRow, RowBlock
from crestline.tables.numbers import is_word, parse_number, parse_simple_numbers
from crestline.tables.packed_cells import PackedCells

_FOOTER_ROWS = 10
_LABEL_COLUMNS = 3
_DIGIT_LINES = re.compile(r"[-0-9.,\n]*")
_TOTAL = re.compile(
    r"((grand |sub-? ?)?totals?|totale|totaal|sum|summe|gesamt|somme)[.:]?", re.IGNORECASE
)
STATISTIC_LABEL = re.compile(
    r"(Σ|(sub-? ?|grand )?totals?|sum|mean|average|avg|median|min(imum)?|max(imum)?|count|sd|st\.?"
    r" ?dev|std"
    r"|standard|var(iance)?|co?v|range|mittelwert|moyenne)\b",
    re.IGNORECASE,
)
Statistic = Callable[[Floats], float]
_STATISTICS: tuple[Statistic, ...] = (
    np.sum,
    np.mean,
    np.median,
    np.min,
    np.max,
    len,
    np.std,
    lambda v: float(np.std(v, ddof=1)),
)


def find_summary_lines(
    data: list[CellRow], numeric_columns: list[int], blocks: Sequence[RowBlock] = ()
) -> set[int]:
    """Find the rows that summarise other rows.

    A label is rarely sufficient, since "max" may name a design case. In the last 10 rows, the
    numbers must equal a statistic of the rows above.

    Parameters
    ----------
    data : list[CellRow]
        Candidate data rows, in file order.
    numeric_columns : list[int]
        Indices of the numeric columns.
    blocks : Sequence[RowBlock], optional
        Further data rows above the last 10, none of which `has_summary_label`.

    Returns
    -------
    set[int]
        Line numbers of the summary rows.
    """
    labelled = [row for row in data if _is_summary_label(_find_label(row))]
    summary_lines = {row.line for row in labelled if _is_explicit_summary(row, numeric_columns)}
    total_lines = [row.line for row in labelled if _TOTAL.fullmatch(_find_label(row))]

    @cache
    def parse_column(index: int) -> Floats:
        """Return the values of the `blocks`, followed by those of `data`."""
        cells = PackedCells([block.columns[index] for block in blocks])
        in_blocks = parse_simple_numbers(cells)
        in_rows = _parse_cells("" if r.line in summary_lines else r.cells[index] for r in data)
        return np.append(_parse_cells(cells) if in_blocks is None else in_blocks, in_rows)

    block_row_count = sum(len(block.lines) for block in blocks)
    footer_start = max(len(data) - _FOOTER_ROWS, 3)
    for start in range(footer_start, len(data)):
        row = data[start]
        if (
            row.line in summary_lines
            or total_lines == [row.line]
            or _matches_statistic(row, data[:start], numeric_columns, parse_column, block_row_count)
        ):
            # After the first summary row, a statistic's name is sufficient.
            later = (r for r in data[start + 1 :] if STATISTIC_LABEL.match(_find_label(r)))
            return summary_lines | {row.line, *(r.line for r in later)}
    return summary_lines


def has_summary_label(block: RowBlock) -> bool:
    """Check whether a row of a block may be labelled as a summary.

    Parameters
    ----------
    block : RowBlock
        Rows of a text file.

    Returns
    -------
    bool
        True if a cell of the first three columns starts with the name of a statistic.
    """
    texts = [text for text in block.columns[:_LABEL_COLUMNS] if not _DIGIT_LINES.fullmatch(text)]
    return any(_is_summary_label(cell) for text in texts for cell in set(text.split("\n")))


def _is_summary_label(label: str) -> bool:
    """Check whether `label` starts with the name of a statistic or a total."""
    return bool(STATISTIC_LABEL.match(label) or _TOTAL.match(label))


def _parse_cells(cells: Iterable[str]) -> Floats:
    """Return the value of each cell; NaN if it is not a number."""
    return np.array([number.value if number else np.nan for number in map(parse_number, cells)])


def _find_label(row: CellRow) -> str:
    """Return the first word among the first three cells of `row`, or ""."""
    for cell in row.cells[:_LABEL_COLUMNS]:
        if cell[:1].isalpha() and is_word(cell):
            return cell
    return ""


def _is_explicit_summary(row: CellRow, numeric_columns: list[int]) -> bool:
    """Check for a subtotal, or a statistic's name in a numeric column."""
    label = _find_label(row)
    if not STATISTIC_LABEL.match(label):
        return False
    return row.cells.index(label) in numeric_columns or label.lower().startswith("sub")


def _matches_statistic(
    row: CellRow,
    above: list[CellRow],
    numeric_columns: list[int],
    parse_column: Callable[[int], Floats],
    block_row_count: int,
) -> bool:
    """Check whether one statistic of the rows `above` gives all numbers of `row`, as rounded."""
    indices = [
        index
        for index in numeric_columns
        if index < len(row.cells) and parse_number(row.cells[index])
    ]
    statistics = _STATISTICS if STATISTIC_LABEL.match(_find_label(row)) else _STATISTICS[:1]
    # A design's centre point also lies at the mean, but it fills the same cells as other rows.
    sample = above[-200:]
    has_extra_blank = any(
        not cell and all(r.cells[index] for r in sample) for index, cell in enumerate(row.cells)
    )
    has_extra_decimals = len(indices) > 1 and any(
        _count_decimals(row.cells[index]) > 1 + max(_count_decimals(r.cells[index]) for r in sample)
        for index in indices
    )
    if len(statistics) == 1 and len(indices) > 1 and (has_extra_blank or has_extra_decimals):
        statistics = _STATISTICS[:2]
    elif len(statistics) == 1 and len(above) < 4:
        return False
    for index in indices:
        values = parse_column(index)[: block_row_count + len(above)]
        values = values[abs(values) < 1e150]
        stated, digits = parse_number(row.cells[index]), _count_decimals(row.cells[index])
        if stated is None or len(values) < 3:
            return False
        tolerance = min(0.51 * 10.0**-digits, 0.05 * abs(stated.value))
        if "e" in row.cells[index].lower():
            tolerance += 1e-3 * abs(stated.value)
        tolerance += 1e-12 * np.abs(values).max()
        statistics = tuple(s for s in statistics if abs(s(values) - stated.value) <= tolerance)
        if not statistics:
            return False
    return any((number := parse_number(row.cells[index])) and number.value for index in indices)


def _count_decimals(cell: str) -> int:
    """Count the digits after the decimal mark."""
    match = re.search(r"[.,](\d*)$", cell)
    return len(match[1]) if match else 0
