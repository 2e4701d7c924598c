"""Detection of a table's header, units and data among the rows of a file."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, compress, takewhile, zip_longest
from statistics import median

from crestline.core.errors import InputError
from crestline.core.text import match_labels, split_bracket
from crestline.io.tables.cell_grid import CellGrid, CellRow, RowBlock, check_table_size
from crestline.io.tables.summary_rows import STATISTIC_LABEL, find_summary_lines, has_summary_label
from crestline.tables.numbers import is_missing, is_number, is_word
from crestline.tables.table import COMMENT_REASON, NOTE_REASON, MalformedRow, SkippedRow
from crestline.units import is_unit_in_any_case

_HEAD_ROWS = 100
_NUMBER_LINES = re.compile(
    r"(?:-?+[0-9]{1,20}+(?:[.,][0-9]{1,20}+|)(?:\n|[eE][-+]?+[0-9]{1,3}+\n))*+"
)
_CLOCK = re.compile(r"\d+:\d\d")
_IDENTIFIER_HEADING = re.compile(r"name|label|scenario|slide|pool|dam", re.IGNORECASE)
_FLAGGED_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)? ?[MNT]")
"""A gauge reading with a BODC flag."""
_DATE = re.compile(r"\d+([-/.])\d+\1\d|\d\d?[- ][A-Za-z]{3,9}[- ]\d\d")


@dataclass(frozen=True)
class TableLayout:
    """The parts of a table.

    Attributes
    ----------
    headings : list[str]
        Header cells; empty if the file has no header.
    units : list[str | None]
        Unit of each column from the rows below the header; empty without such a row.
    data_rows : list[CellRow]
        Rows of data, each padded to the table's width.
    skipped_rows : list[SkippedRow]
        Rows below the header that are not data, in file order.
    blocks : list[RowBlock]
        Further rows of data, between the first and the last of `data_rows`.
    """

    headings: list[str]
    units: list[str | None]
    data_rows: list[CellRow]
    skipped_rows: list[SkippedRow]
    blocks: list[RowBlock]


def restore_labelled_rows(rows: list[CellRow]) -> dict[int, CellRow]:
    """Find the full rows of data whose label starts with a comment marker, as "#3 east bank" does.

    A marker still disables its row if it precedes a measured value, a timestamp, a row number, a
    space and a word, or a label of the same series as an unmarked one, as "#T07" among "T01".

    Parameters
    ----------
    rows : list[CellRow]
        Rows of a text file or sheet.

    Returns
    -------
    dict[int, CellRow]
        Each such row as data, with the marker in its first cell, by line.
    """
    marked = [row for row in rows if row.is_comment and any(map(is_number, row.cells[1:]))]
    if not marked:
        return {}
    uncommented = [row for row in rows if not row.is_comment][: 4 * _HEAD_ROWS]
    sample = [row for row in uncommented if any(map(is_number, row.cells))] or marked
    numeric_columns = [index for index in _find_numeric_columns(sample) if index]
    data = [
        row for row in sample if 2 * _count_numbers(row, numeric_columns) > len(numeric_columns)
    ]
    if not data:
        return {}
    above = [row for row in uncommented if row.line < data[0].line]
    header = max(reversed(above), key=_count_filled_cells, default=None)
    label_count = sum(not _is_timestamp(row.cells[0]) and is_word(row.cells[0]) for row in data)
    is_identifier = header is not None and _IDENTIFIER_HEADING.fullmatch(header.cells[0])
    if 2 * label_count <= len(data) and not is_identifier:
        return {}
    widths = {len(row.cells) for row in data}
    series = {_mask_digits(row.cells[0]) for row in uncommented if is_word(row.cells[0])}
    return {
        row.line: CellRow(row.line, [row.marker.lstrip() + row.cells[0], *row.cells[1:]])
        for row in marked
        if (header is None or row.line > header.line)
        and len(row.cells) in widths
        and _count_numbers(row, numeric_columns) > 2 * _count_names(row, numeric_columns)
        and not STATISTIC_LABEL.match(row.cells[0])
        and _mask_digits(row.cells[0]) not in series
        and (row.cells[0][:1].isdigit() or not row.marker.endswith(" "))
        # "# 2 gauges moved, 3" is a remark, even in a table of two columns.
        and (_count_numbers(row, numeric_columns) > 1 or not row.marker.endswith(" "))
    }


def _mask_digits(label: str) -> str:
    """Replace each number in `label` by 0, so that the labels of one series are equal."""
    return re.sub(r"\d+", "0", label)


def find_layout(grid: CellGrid, expected: list[str]) -> TableLayout:
    """Locate the header, the units and the data in a grid of cells.

    Parameters
    ----------
    grid : CellGrid
        Rows of a text file or sheet.
    expected : list[str]
        Column names that the caller needs; they distinguish the header from a title.

    Returns
    -------
    TableLayout
        The parts of the table.

    Raises
    ------
    InputError
        If there is no table, the header is too short, or a second table follows.
    """
    uncommented = [row for row in grid.rows if not row.is_comment]
    if not uncommented:
        raise InputError(f"{grid.source} contains no table.")
    numeric_columns = _find_numeric_columns(uncommented[: 4 * _HEAD_ROWS])
    header = _find_header(grid.rows, numeric_columns, expected)
    block_row_count = sum(len(block.lines) for block in grid.blocks)
    # The blocks must also outnumber the other rows, to set the table's width.
    if grid.blocks and (
        block_row_count <= len(grid.rows)
        or not all(_is_data_block(block, header, numeric_columns) for block in grid.blocks)
    ):
        unpacked = chain(grid.rows, *(block.unpack_rows() for block in grid.blocks))
        rows = sorted(unpacked, key=lambda row: row.line)
        return find_layout(replace(grid, rows=rows, blocks=[]), expected)
    start = header.line + 1 if header else uncommented[0].line
    rows = [row for row in grid.rows if row.line >= start]
    units: list[str | None] = []
    for _ in range(_HEAD_ROWS if header else 0):
        # A time followed by dashes is a gap in a record, not a row of units.
        if not rows or not _is_units_row(rows[0], numeric_columns) or _DATE.match(rows[0].cells[0]):
            break
        row_units = map(_strip_brackets, rows.pop(0).cells)
        units = [new or old for old, new in zip_longest(units, row_units)]
    headings = header.cells if header else []
    widths = Counter(len(row.cells) for row in rows if not row.is_comment)
    widths += Counter({len(headings): block_row_count})
    modal_width = max(widths, key=widths.__getitem__, default=0)
    if header and not header.is_comment and modal_width > len(headings):
        is_wider_counts = Counter(_measure_width(row) > len(headings) for row in rows)
        if is_wider_counts[True] > is_wider_counts[False]:
            raise InputError(
                f"{grid.source}, line {header.line}: {len(headings)} headings, but the rows below"
                f" have {modal_width} cells.",
                hint=(
                    "Give each column a heading. With decimal commas, separate cells by semicolons."
                ),
            )
    width = max(modal_width, len(headings))
    check_table_size(grid.source, len(rows) + block_row_count, width)
    _check_single_table(rows, headings, units, numeric_columns, grid.source)
    data, skipped_rows = _classify_rows(rows, headings, numeric_columns, width, grid.blocks)
    return TableLayout(headings, units, data, skipped_rows, grid.blocks)


def _is_data_block(block: RowBlock, header: CellRow | None, numeric_columns: list[int]) -> bool:
    """Check that every row of `block` is certainly data, so that none needs to be classified."""
    if header is None or header.line > block.lines[0] or len(block.columns) != len(header.cells):
        return False
    has_header_cell = f"\n{header.cells[0]}\n".casefold() in f"\n{block.columns[0]}\n".casefold()
    if max(numeric_columns, default=0) >= len(block.columns):
        return False
    columns = (block.columns[index] for index in numeric_columns)
    has_numbers = any(_NUMBER_LINES.fullmatch(f"{text}\n") for text in columns)
    return has_numbers and not has_header_cell and not has_summary_label(block)


def _count_filled_cells(row: CellRow) -> int:
    """Count the non-empty cells of `row`."""
    return sum(map(bool, row.cells))


def _measure_width(row: CellRow) -> int:
    """Return the position of the last non-empty cell of `row`, counted from 1."""
    return max((index + 1 for index, cell in enumerate(row.cells) if cell), default=0)


def _find_numeric_columns(rows: list[CellRow]) -> list[int]:
    """Find the indices of the columns that are mostly numeric in the most numeric rows."""
    counts = [sum(map(is_number, row.cells)) for row in rows]
    data = [row for row, count in zip(rows, counts, strict=True) if 2 * count > max(counts)]
    columns = zip_longest(*(row.cells for row in data), fillvalue="")
    return [
        index
        for index, cells in enumerate(columns)
        if sum(map(is_number, cells)) > sum(map(is_word, cells))
    ]


def _select_cells(row: CellRow, indices: list[int]) -> list[str]:
    """Return the cells of `row` at those `indices` that it has."""
    return [row.cells[index] for index in indices if index < len(row.cells)]


def _count_names(row: CellRow, numeric_columns: list[int]) -> int:
    """Count the cells of `row` in `numeric_columns` that could be headings."""
    # "x" or "NM" marks a missing number in a data row, but is a name in a header.
    return sum(
        not is_number(cell) and not is_missing(cell) for cell in _select_cells(row, numeric_columns)
    )


def _count_numbers(row: CellRow, numeric_columns: list[int]) -> int:
    """Count the numeric cells of `row` in `numeric_columns`."""
    return sum(map(is_number, _select_cells(row, numeric_columns)))


def _find_header(
    rows: list[CellRow], numeric_columns: list[int], expected: list[str]
) -> CellRow | None:
    """Find the row that names most numeric columns; on a tie, the one nearest the data."""
    uncommented = [row for row in rows if not row.is_comment]
    date_columns = [
        p for p, cell in enumerate(uncommented[len(uncommented) // 2].cells) if _DATE.match(cell)
    ]

    def is_dated(row: CellRow) -> bool:
        """Check for a timestamp, which makes a row data even if its value is text."""
        return any(map(_DATE.match, _select_cells(row, date_columns)))

    if not numeric_columns:
        return max(
            takewhile(lambda r: not is_dated(r), uncommented[:_HEAD_ROWS]),
            key=_count_filled_cells,
            default=None,
        )
    median_count = median(map(_count_filled_cells, uncommented[-_HEAD_ROWS:]))

    def is_full(row: CellRow) -> bool:
        return 3 * _count_filled_cells(row) > 2 * median_count

    def is_data(row: CellRow) -> bool:
        # A header such as "t, 0.5, 1.5, 2.5" has a word only where the first column has numbers.
        is_axis_header = (
            row is rows[0]
            and numeric_columns[0] == 0
            and not re.search(r"\d", row.cells[0])
            and _count_names(row, [0])
        )
        is_numeric = _count_numbers(row, numeric_columns) > 2 * _count_names(row, numeric_columns)
        # Above a dated record, "Station_Number,490" is metadata.
        is_metadata = 0 in date_columns and row.cells[0][:1].isalpha() and is_word(row.cells[0])
        # So is "PosX [m]:,2,4,6": a label with a colon where the data has a number.
        is_metadata |= any(cell.endswith(":") for cell in _select_cells(row, numeric_columns))
        return is_full(row) and is_numeric and not is_axis_header and not is_metadata

    first_data = next(filter(is_data, uncommented), uncommented[-1])

    def can_be_header(row: CellRow, previous: CellRow | None) -> bool:
        if is_dated(row):
            return False
        name_count = _count_names(row, numeric_columns)
        names_above = _count_names(previous, numeric_columns) if previous else 0
        is_below_names = names_above >= max(name_count, len(numeric_columns) / 2)
        if (
            is_below_names
            and _is_units_row(row, numeric_columns)
            and not _has_expected_names(row, expected)
        ):
            return False
        if row.is_comment:
            has_data_width = (
                _measure_width(first_data) <= _measure_width(row) <= len(first_data.cells)
            )
            return has_data_width and 2 * name_count > len(numeric_columns)
        has_names = 2 * name_count >= len(numeric_columns) or (name_count > 0 and is_full(row))
        return has_names and _count_filled_cells(row) >= min(median_count, 2)

    def rank_candidate(row: CellRow) -> tuple[bool, bool, int, int]:
        name_count = _count_names(row, numeric_columns)
        return _has_expected_names(row, expected), not row.is_comment, name_count, row.line

    above = [row for row in rows if row.line < first_data.line][-_HEAD_ROWS:]
    candidates = compress(above, map(can_be_header, above, [None, *above], strict=False))
    return max(candidates, key=rank_candidate, default=None)


def _has_expected_names(row: CellRow, expected: list[str]) -> bool:
    """Check whether `row` contains more than half of the `expected` column names."""
    count = sum(bool(match_labels(name, row.cells)) for name in expected)
    return 2 * count > len(expected)


def _strip_brackets(cell: str) -> str | None:
    """Remove the brackets that enclose a unit; None if nothing remains."""
    return (cell[1:-1].strip() if cell[:1] + cell[-1:] in ("[]", "()") else cell) or None


def _is_units_row(row: CellRow, numeric_columns: list[int]) -> bool:
    """Check whether `row` has no number and at least half units in `numeric_columns`."""
    cells = [cell for cell in _select_cells(row, numeric_columns) if cell]
    units = [
        cell for cell in cells if cell[0] == "[" or is_unit_in_any_case(_strip_brackets(cell) or "")
    ]
    has_numbers = any(is_number(cell) and cell != "1" for cell in cells)
    marks = {"1", "-"} if "1" in cells else set()  # "-, 1" is a missing value and a number
    return bool(set(units) - marks) and not has_numbers and 2 * len(units) >= len(cells)


def _classify_rows(
    rows: list[CellRow],
    headings: list[str],
    numeric_columns: list[int],
    width: int,
    blocks: list[RowBlock],
) -> tuple[list[CellRow], list[SkippedRow]]:
    """Separate data rows from comments, notes, repeated headers, summaries and malformed rows."""
    data, skipped = list[CellRow](), list[SkippedRow]()
    folded = [heading.casefold() for heading in headings]
    # Some programs drop trailing empty cells. If short rows are rare, any cell may be the missing
    # one.
    last_numeric_index = max(numeric_columns, default=-1)
    row_count = len(rows) + sum(len(block.lines) for block in blocks)
    is_short_rare = 10 * sum(len(row.cells) <= last_numeric_index for row in rows) <= row_count
    time_columns = _find_time_columns(rows, numeric_columns)
    for row in rows:
        cells, line = row.cells, row.line
        if row.is_comment:
            skipped.append(SkippedRow(line, COMMENT_REASON))
        elif row.problem:
            skipped.append(MalformedRow(line, row.problem))
        elif len(cells) > width and any(cells[width:]):
            count = f"{_measure_width(row)} cells for {width} columns"
            skipped.append(MalformedRow(line, f"{count}; is a separator part of a value?"))
        elif (
            folded and cells[0].casefold() == folded[0] and [c.casefold() for c in cells] == folded
        ):
            skipped.append(SkippedRow(line, "a repeated header"))
        elif _is_gap(row, time_columns) and (len(cells) >= width or row is not rows[-1]):
            # A short last row may be a timestamp that a stopped logger truncated.
            data.append(_resize_row(row, width))
        elif _is_note(row, numeric_columns, width):
            skipped.append(SkippedRow(line, NOTE_REASON))
        elif is_short_rare and len(cells) <= last_numeric_index:
            count = f"{len(cells)} cells for {width} columns"
            skipped.append(MalformedRow(line, f"{count}, so it is unclear which is missing"))
        else:
            data.append(_resize_row(row, width))
    summaries = find_summary_lines(data, numeric_columns, blocks)
    skipped += [
        SkippedRow(line, "a total or other summary of the rows above") for line in summaries
    ]
    data_rows = [row for row in data if row.line not in summaries]
    return data_rows, sorted(skipped, key=lambda row: row.line)


def _resize_row(row: CellRow, width: int) -> CellRow:
    """Pad or truncate `row` to `width` cells."""
    if len(row.cells) == width:
        return row
    return CellRow(row.line, (row.cells + [""] * width)[:width])


def _is_timestamp(cell: str) -> bool:
    """Check whether `cell` starts with a date or a time of day."""
    return bool(_DATE.match(cell) or _CLOCK.match(cell))


def _find_time_columns(rows: list[CellRow], numeric_columns: list[int]) -> list[int]:
    """Find the indices of the cells with a date or a time in the first row that has numbers."""
    data = (row for row in rows if not row.is_comment and _count_numbers(row, numeric_columns))
    cells = first.cells if (first := next(data, None)) else []
    return [index for index, cell in enumerate(cells) if _is_timestamp(cell)]


def _is_gap(row: CellRow, time_columns: list[int]) -> bool:
    """Check for a row of a time series that has only its timestamp."""
    if not time_columns or _count_filled_cells(row) != len(time_columns):
        return False
    return sum(map(_is_timestamp, _select_cells(row, time_columns))) == len(time_columns)


def _is_note(row: CellRow, numeric_columns: list[int], width: int) -> bool:
    """Check for a footnote, section title or repeated units row: text without numbers."""
    if not numeric_columns or _count_numbers(row, numeric_columns):
        return False
    if any(map(_FLAGGED_NUMBER.fullmatch, _select_cells(row, numeric_columns))):
        return False
    is_sparse = _count_filled_cells(row) < min(width, 3)
    return any(map(is_word, row.cells)) and (is_sparse or _is_units_row(row, numeric_columns))


def _check_single_table(
    rows: list[CellRow],
    headings: list[str],
    units: list[str | None],
    numeric_columns: list[int],
    source: str,
) -> None:
    """Raise InputError if a later row starts a block with different headings or units."""

    def fold_names(cells: list[str]) -> list[str]:
        return [split_bracket(cell)[0].casefold() for cell in cells if cell]

    names = set(fold_names(headings))
    stated_units = [
        unit or split_bracket(heading or "")[1] for heading, unit in zip_longest(headings, units)
    ]
    for row in rows:
        if row.is_comment or _count_numbers(row, numeric_columns):
            continue
        cells = fold_names(row.cells)
        is_header = len(cells) > 1 and 2 * sum(cell in names for cell in cells) > len(cells)
        texts = [cell.casefold() for cell in row.cells if cell]
        has_changed = is_header and texts != [h.casefold() for h in headings if h]
        if not is_header and _is_units_row(row, numeric_columns):
            pairs = zip(row.cells, stated_units, strict=False)
            has_changed = any(
                is_word(cell) and _strip_brackets(cell) != unit and index in numeric_columns
                for index, (cell, unit) in enumerate(pairs)
                if unit
            )
        if has_changed:
            raise InputError(
                f"{source}, line {row.line}: the headings or units change here.",
                hint="Put all rows under one header, in the same units and order.",
            )
