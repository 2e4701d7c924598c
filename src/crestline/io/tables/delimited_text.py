"""Splitting delimited or aligned text into cells."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable

from crestline.core.errors import InputError
from crestline.core.text import normalise_text
from crestline.io.tables.cell_grid import (
    MAX_CELLS,
    MAX_LINE_LENGTH,
    CellGrid,
    CellRow,
    RowBlock,
    check_table_size,
)
from crestline.tables.numbers import DecimalMark, is_missing, is_number, is_word

_SAMPLE_LINES = 300
_BLOCK_LINES = 1000
"""Lines per `RowBlock`. As many at each end of a file stay separate rows, for layout detection."""
_NORMALISED_LINES = re.compile(r"[!-~\n]*")
_COMMENT = re.compile(r"\s*(?:#+|%+|//+|!) ?")
# The apostrophe that `format_csv` writes before text that starts like a formula.
_FORMULA_ESCAPE = re.compile(r"""'(?<![^,"\n]')(?=[-+=@])""")
_WIDE_FIELD = re.compile(r'"[^"]*"|\S+(?: \S+)*')
_NARROW_FIELD = re.compile(r'"[^"]*"|\S+(?: ?[\[(][^\[\]()]*[\])](?!\S))?')


def split_text(text: str, source: str) -> CellGrid:
    """Split text into cells, detecting its delimiter or its column alignment.

    Parameters
    ----------
    text : str
        Decoded file content with LF line endings.
    source : str
        File name, for error messages.

    Returns
    -------
    CellGrid
        The non-empty rows, with comments marked.

    Raises
    ------
    InputError
        If a size limit is exceeded or a quotation mark is not closed.
    """
    lines = _split_lines(text, source)
    separator_hint = re.fullmatch(r'"?sep=([^"])"?\s*', lines[0])  # Excel's convention
    if separator_hint:
        lines[0] = ""
    comments = _find_comments(lines)
    sample = [line for n, line in enumerate(lines[:5000]) if line.strip() and n not in comments]
    sample = sample[:_SAMPLE_LINES]
    delimiter = separator_hint[1] if separator_hint else _choose_delimiter(sample)
    blocks: list[RowBlock] = []
    if delimiter is None:
        rows = _parse_aligned_rows(lines, comments, sample, source)
    else:
        widths = sorted(len(cells) for cells in _split_delimited(sample, delimiter))
        check_table_size(source, sum(map(bool, lines)), widths[len(widths) // 2] if widths else 0)
        if text.count(delimiter) > 2 * MAX_CELLS:  # rows after the sample may be wider
            raise InputError(f"{source} has more than the limit of {MAX_CELLS:,} cells.")
        rows, blocks = _parse_delimited_rows(lines, comments, delimiter, source)
    # Locales that delimit with semicolons may write 1.250 for 1250.
    default_mark: DecimalMark | None = None if delimiter == ";" else "point"
    return CellGrid(source, [row for row in rows if any(row.cells)], default_mark, blocks)


def _split_lines(text: str, source: str) -> list[str]:
    """Split `text` into lines within the size limits, without formula escapes or code fences."""
    if text.count("\n") > MAX_CELLS:
        raise InputError(f"{source} has more than the limit of {MAX_CELLS:,} lines.")
    lines = (_FORMULA_ESCAPE.sub("", text) if "'" in text else text).split("\n")
    if len(longest := max(lines, key=len)) > MAX_LINE_LENGTH:
        raise InputError(
            f"{source}, line {lines.index(longest) + 1}: more than the limit of {MAX_LINE_LENGTH:,}"
            " characters in one line."
        )
    # A table copied from Markdown may include its code fence.
    return ["" if line.startswith("```") else line for line in lines] if "```" in text else lines


def _find_comments(lines: list[str]) -> dict[int, str]:
    """Return the marker of each comment line, by line index."""
    markers = {n: marker for n, line in enumerate(lines) if (marker := _COMMENT.match(line))}
    label_count = sum(bool(re.match(r"#\d", lines[n])) for n in markers)
    has_numbered_labels = 2 * label_count > sum(map(bool, lines))
    return {
        n: marker[0]
        for n, marker in markers.items()
        if not is_missing(re.split(r"[\s,;|]", lines[n].strip())[0])
        and not (has_numbered_labels and re.match(r"#\d", lines[n]))
        and lines[n][marker.end() :][:1] not in (",", ";")  # a column headed "#" or "%"
    }


def _split_delimited(lines: Iterable[str], delimiter: str) -> list[list[str]]:
    """Split each line on its own at `delimiter`, respecting quotes."""
    readers = (
        csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True) for line in lines
    )
    return [list(map(normalise_text, next(reader, []))) for reader in readers]


def _split_fields(line: str, pattern: re.Pattern[str]) -> list[str]:
    """Split a space-aligned line into the fields that match `pattern`."""
    return [normalise_text(field.strip('"')) for field in pattern.findall(line)]


def _count_numeric_characters(rows: list[list[str]]) -> int:
    """Count the characters, excluding spaces, of all numeric cells."""
    return sum(len(cell.replace(" ", "")) for cells in rows for cell in cells if is_number(cell))


def _measure_regularity(rows: list[list[str]]) -> float:
    """Return the fraction of rows that have the most frequent cell count."""
    return max(Counter(map(len, rows)).values(), default=0) / max(len(rows), 1)


def _choose_delimiter(sample: list[str]) -> str | None:
    """Choose the delimiter that maximises the numeric characters; None for white space."""
    data = [line for line in sample if re.search(r"\d", line)] or sample
    splits = {delimiter: _split_delimited(data, delimiter) for delimiter in "\t;|,"}
    usable = [d for d, rows in splits.items() if 2 * sum(len(row) > 1 for row in rows) >= len(data)]
    if not usable:
        return None
    best = max(usable, key=lambda delimiter: _count_numeric_characters(splits[delimiter]))
    if best == "," and _is_single_decimal_comma_column(sample):
        return None
    aligned_rows = [_split_fields(line, _NARROW_FIELD) for line in data]
    return None if _is_space_aligned(best, splits[best], aligned_rows) else best


def _is_space_aligned(delimiter: str, rows: list[list[str]], aligned_rows: list[list[str]]) -> bool:
    """Check whether `delimiter` is only tab padding, or a decimal comma as in "3,55 0,354"."""
    gain = _count_numeric_characters(aligned_rows) - _count_numeric_characters(rows)
    if gain < 0 or 2 * sum(len(row) > 1 for row in aligned_rows) < len(aligned_rows):
        return False
    if delimiter == ",":
        # In "12 Jul 2021 20:00,3.5", spaces give more numbers but leave the comma unexplained.
        # In "1, 0.5", the comma follows an integer, but is no decimal mark.
        comma_cells = [cell for row in aligned_rows for cell in row if "," in cell]
        comma_is_decimal = [is_number(cell) and not cell.endswith(",") for cell in comma_cells]
        is_regular = _measure_regularity(aligned_rows) >= _measure_regularity(rows)
        return gain > 0 and is_regular and 2 * sum(comma_is_decimal) >= len(comma_is_decimal)

    def has_joined_numbers(cell: str) -> bool:
        return " " in cell and not is_number(cell) and all(map(is_number, cell.split()))

    is_ragged = _measure_regularity(aligned_rows) > max(_measure_regularity(rows), 0.9)
    has_joined_cells = 3 * sum(any(map(has_joined_numbers, row)) for row in rows) > len(rows)
    return delimiter == "\t" and (is_ragged or has_joined_cells)


def _is_single_decimal_comma_column(sample: list[str]) -> bool:
    """Check whether the lines are one heading above numbers with decimal commas."""
    heading, *values = [line.strip() for line in sample]
    return "," not in heading and is_word(heading) and all(map(is_number, values))


def _parse_delimited_rows(
    lines: list[str], comments: dict[int, str], delimiter: str, source: str
) -> tuple[list[CellRow], list[RowBlock]]:
    """Parse CSV records, which may span lines, and the comments between them."""
    rows: list[CellRow] = []
    blocks: list[RowBlock] = []
    line_number, is_between_records = 0, True

    def parse_next_block() -> RowBlock | None:
        if line_number % _BLOCK_LINES or len(start_lines) < _BLOCK_LINES // 2:
            return None
        indices = range(line_number, line_number + _BLOCK_LINES)
        if indices.stop + _BLOCK_LINES > len(lines) or not comments.keys().isdisjoint(indices):
            return None
        return _parse_block(lines[indices.start : indices.stop], line_number + 1, delimiter)

    def iterate_lines() -> Iterable[str]:
        # A comment counts only between records: a quoted cell may hold a line that looks like one.
        nonlocal line_number, is_between_records
        while line_number < len(lines):
            if is_between_records and (block := parse_next_block()):
                blocks.append(block)
                line_number = block.lines[-1]
                continue
            line = lines[line_number]
            line_number += 1
            if is_between_records and not line:
                continue
            if is_between_records and line_number - 1 in comments:
                marker = comments[line_number - 1]
                text = line.removeprefix(marker)
                if delimiter == "\t":  # a typed header may be aligned with spaces too
                    text = re.sub(r"\s{2,}", "\t", text)
                cells = _split_delimited([text], delimiter)[0]
                if len(cells) == 1:
                    cells = _split_fields(text, _WIDE_FIELD)
                rows.append(CellRow(line_number, cells, marker))
                continue
            if is_between_records:
                start_lines.append(line_number)
            is_between_records = False
            yield line + "\n"

    start_lines: list[int] = []
    try:
        for cells in csv.reader(iterate_lines(), delimiter=delimiter, skipinitialspace=True):
            is_between_records = True
            if line_number > start_lines[-1] and _has_unclosed_quote(cells, delimiter):
                raise csv.Error
            rows.append(CellRow(start_lines[-1], list(map(normalise_text, cells))))
    except csv.Error:
        raise InputError(
            f"{source}, line {start_lines[-1]}: a quotation mark is never closed, or a cell is"
            " too long."
        ) from None
    return rows, blocks


def _parse_block(lines: list[str], first_line: int, delimiter: str) -> RowBlock | None:
    """Parse `lines` by column; return None unless each is one record, and all have one width."""
    try:
        records = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    if len(records) != len(lines) or len(set(map(len, records))) != 1 or not records[0]:
        return None
    columns = []
    for cells in zip(*records, strict=True):
        text = "\n".join(cells)
        is_normalised = _NORMALISED_LINES.fullmatch(text)
        columns.append(text if is_normalised else "\n".join(map(normalise_text, cells)))
    return RowBlock(range(first_line, first_line + len(lines)), columns)


def _has_unclosed_quote(cells: list[str], delimiter: str) -> bool:
    """Check whether a multi-line quoted cell contains what looks like a data row."""
    later_lines = [line for cell in cells for line in cell.split("\n")[1:]]
    return any(sum(map(is_number, row)) >= 2 for row in _split_delimited(later_lines, delimiter))


def _parse_aligned_rows(
    lines: list[str], comments: dict[int, str], sample: list[str], source: str
) -> list[CellRow]:
    """Split space-aligned lines into cells, skipping blank lines and horizontal rules."""

    def score_pattern(pattern: re.Pattern[str]) -> float:
        rows = [
            cells for line in sample if any(map(is_number, cells := _split_fields(line, pattern)))
        ]
        return _count_numeric_characters(rows) * _measure_regularity(rows) ** 2

    # Wide fields may hold single spaces. On a tie "1 250" is two numbers, not one.
    pattern = max(_NARROW_FIELD, _WIDE_FIELD, key=score_pattern)
    data = [line for line in sample if any(map(is_number, _split_fields(line, pattern)))] or sample
    widths = Counter(len(_split_fields(line, pattern)) for line in data)
    width = max(widths, key=lambda count: (widths[count], count), default=0)
    wider = [count for count in widths if count > width and 5 * widths[count] >= len(data)]
    width = max(wider, default=width)  # many rows may have a blank cell
    check_table_size(source, sum(map(bool, lines)), width)
    assign_columns = _build_column_assigner(
        [line for line in data if len(_split_fields(line, pattern)) == width], pattern
    )
    rows = []
    for index, line in enumerate(lines):
        marker = comments.get(index, "")
        text = line.removeprefix(marker)
        if not text.strip() or (
            re.fullmatch(r"[-=_+\s]*", text) and ("--" in text or "==" in text)
        ):
            continue
        cells, problem = _split_fields(text, pattern), None
        if marker and len(wide_cells := _split_fields(text, _WIDE_FIELD)) == width < len(cells):
            cells = wide_cells
        elif len(cells) != width and 2 * sum(map(is_number, cells)) < len(cells):  # a heading
            options = [_split_fields(text, p) for p in (_WIDE_FIELD, _NARROW_FIELD)]
            fitting = [option for option in (*options, text.split()) if len(option) == width]
            cells = fitting[0] if fitting else assign_columns(text) or [normalise_text(text)]
        elif len(cells) < width:
            assigned = assign_columns(text)
            problem = None if assigned else f"{len(cells)} values for {width} columns"
            cells = assigned or cells
        rows.append(CellRow(index + 1, cells, marker, problem))
    return rows


def _build_column_assigner(
    full_lines: list[str], pattern: re.Pattern[str]
) -> Callable[[str], list[str] | None]:
    """Build a function that assigns a short line's fields to columns by position, or gives None."""
    spans = [[field.span() for field in pattern.finditer(line.expandtabs())] for line in full_lines]
    extents = [
        (min(s for s, _ in column), max(e for _, e in column))
        for column in zip(*spans, strict=True)
    ]

    def assign_columns(line: str) -> list[str] | None:
        cells = [""] * len(extents)
        for field in pattern.finditer(line.expandtabs()):
            overlaps = [
                n for n, (s, e) in enumerate(extents) if field.start() < e and field.end() > s
            ]
            if len(overlaps) != 1 or cells[overlaps[0]]:
                return None
            cells[overlaps[0]] = normalise_text(field[0].strip('"'))
        return cells

    # Without padding, a missing value shifts the others and leaves no gap.
    is_padded = any(re.search(r"\S(  |\t)", line.strip()) for line in full_lines)
    return assign_columns if is_padded else lambda line: None
