"""A small workbook that stands for a huge grid is refused before calamine allocates it."""

import io
import random
import struct
import zipfile

import pytest
import python_calamine
import xlwt

from crestline.core.errors import InputError
from crestline.io.tables.reader import parse_table
from crestline.io.tables.xls_scan import _read_workbook_stream, _scan_globals
from tests.support.fuzzing import (
    assert_no_unexpected_errors,
    build_zip,
    mutate_bytes,
    read_zip_members,
)
from tests.support.workbooks import (
    ODS_EMPTY_CELLS,
    ODS_NUMBER_CELL,
    ODS_TEXT_CELL,
    XLSX_SHEET_PATH,
    build_workbook,
    build_workbook_members,
    format_ods_row,
)

VALUE = "<c><v>1</v></c>"
FAR_CELL = '<row r="999999"><c r="XFD999999"><v>1</v></c></row>'
LAST_ROW = '<row r="1048576">{}</row>'
ODS_FORMULA = '<table:table-cell table:formula="{}" table:number-columns-repeated="{}"/>'


def read_workbook(data):
    return parse_table(data, "book", None, None)


@pytest.fixture
def assert_refused(monkeypatch):
    """Fail if the workbook reaches calamine, which is what would allocate the memory."""
    monkeypatch.setattr(python_calamine, "CalamineWorkbook", None)

    def assert_refused(data, message="limit"):
        with pytest.raises(InputError, match=message):
            read_workbook(data)

    return assert_refused


XML_ROWS = {
    "no_cell_references": LAST_ROW.format("<c/>" * 90 + VALUE),
    "no_row_references": "<row/>" * 20_000 + f"<row>{'<c/>' * 900}{VALUE}</row>",
    "column_after_empty_reference": LAST_ROW.format('<c r="CA5"/>' + VALUE),
    "endless_row": f"<row>{'<c/>' * 20_000}</row>",
    "slash_in_attribute": FAR_CELL.replace('9"><v', '9" x="/"><v'),
    "spaces_in_tag": FAR_CELL.replace('<c r="', f'<c{" " * 500}r = "'),
    "leading_zeros": FAR_CELL.replace("XFD", "xfd" + "0" * 20),
    "namespace_prefix": LAST_ROW.format('<x:c r="XFD999999"><x:v>1</x:v></x:c>'),
    "comment_in_row": LAST_ROW.format("<c/>" * 90 + "<!-- </row> -->" + VALUE),
    "inline_string": LAST_ROW.format("<c/>" * 90 + '<c t="inlineStr"><is><t>x</t></is></c>'),
    "ods_formulas": format_ods_row(ODS_FORMULA.format("of:=1", 900), 100_000),
    "ods_long_formula": format_ods_row(ODS_FORMULA.format("1+" * 5000, 100), 1000),
    "ods_long_date": format_ods_row(
        f'<table:table-cell office:date-value="{"1" * 10_000}"/>', 100_000
    ),
    "ods_repeated_values": format_ods_row(
        ODS_NUMBER_CELL.format('table:number-columns-repeated="900"'), 10_000
    ),
    "ods_repeated_tabs": format_ods_row(ODS_TEXT_CELL.format("", "<text:tab/>" * 10_000), 100_000),
    "ods_empty_runs": format_ods_row(ODS_EMPTY_CELLS + "<table:table-cell/>") * 5000,
    "ods_nested_table": format_ods_row(ODS_EMPTY_CELLS, 999_000)
    + format_ods_row(
        ODS_TEXT_CELL.format("", "<table:table/>")
        + ODS_NUMBER_CELL.format('table:number-columns-repeated="90"')
    ),
}


@pytest.mark.parametrize("name", XML_ROWS)
def test_oversized_sheet_is_refused(assert_refused, name):
    assert_refused(build_workbook(XML_ROWS[name]))


@pytest.mark.parametrize(
    ("path", "encoding"), [("xl/data.bin", "utf-8"), (XLSX_SHEET_PATH, "utf-16")]
)
def test_sheet_is_found_under_any_path_and_encoding(assert_refused, path, encoding):
    sheet = f"<worksheet><sheetData>{FAR_CELL}</sheetData></worksheet>".encode(encoding)
    assert_refused(build_zip(build_workbook_members("openpyxl") | {path: sheet}))


@pytest.mark.parametrize("value", ["<v>0</v>", "<f>A1</f><v>0</v>", f"<v>{'0' * 30}</v>", "<v/>"])
def test_long_shared_string_is_counted_for_every_cell(assert_refused, value):
    strings = {"xl/sharedStrings.xml": f"<sst><si ><t>{'x' * 2**20}</t></si></sst>"}
    assert_refused(build_workbook(f'<row><c t = "s">{value}</c></row>' * 600, **strings))


def test_sheet_names_that_share_one_part_count_together():
    parts = read_zip_members(build_workbook('<row r="3000"><c r="VA3000"><v>1</v></c></row>'))
    sheets = "".join(
        f'<sheet xmlns:r="r" name="s{index}" sheetId="{index}" r:id="rId1"/>' for index in range(99)
    )
    workbook = parts["xl/workbook.xml"].decode().replace("</sheets>", sheets + "</sheets>")
    with pytest.raises(InputError, match="limit of 2,500,000 cells"):
        read_workbook(build_zip(parts | {"xl/workbook.xml": workbook}, zipfile.ZIP_DEFLATED))


def test_cells_without_references_are_read():
    data = build_workbook('<row><c t="inlineStr"><is><t>z</t></is></c><c><v>3</v></c></row>')
    assert read_workbook(data).get_column("b").values.tolist() == [1, 2, 3]


def build_xls(cells, sheet_count=1):
    workbook = xlwt.Workbook()
    for sheet_index in range(sheet_count):
        sheet = workbook.add_sheet(f"sheet{sheet_index}")
        for (row_index, column_index), value in cells.items():
            write = sheet.write_rich_text if isinstance(value, list) else sheet.write
            write(row_index, column_index, value)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize("value", [1, 0.123456789, "x", True, xlwt.Formula("1+1")])
def test_xls_far_cell_is_refused(assert_refused, value):
    assert_refused(build_xls({(0, 0): 1, (65_535, 255): value}), "65,536 rows of 256")


def test_xls_sheets_count_together(assert_refused):
    assert_refused(build_xls({(0, 0): 1, (65_535, 100): 1}, sheet_count=6))


def test_xls_long_shared_string_is_counted_for_every_cell(assert_refused):
    assert_refused(build_xls({(index, 0): "x" * 32_000 for index in range(3000)}))


@pytest.mark.parametrize("offset", [44, 64, 72])
def test_xls_with_an_impossible_sector_count_is_refused(assert_refused, offset):
    data = bytearray(build_xls({(0, 0): 1}))
    struct.pack_into("<I", data, offset, 2**30)
    assert_refused(bytes(data), "more sectors than it has")


def test_xls_shared_string_lengths_match_what_xlwt_wrote():
    rng = random.Random(0)
    texts = [f"{n}{rng.choice('xη') * rng.choice([0, 5, 300, 9000])}" for n in range(300)]
    font = xlwt.Font()
    cells = {(index, 0): [(text, font)] if index % 3 else text for index, text in enumerate(texts)}
    _, lengths = _scan_globals(_read_workbook_stream(build_xls(cells)))
    assert lengths == [len(text) for text in texts]


def test_corrupt_xls_is_read_or_refused():
    sample = build_xls({(0, 0): "a", (0, 1): "b", (1, 0): 1, (1, 1): 2, (2, 0): 3, (2, 1): 0.1})
    assert_no_unexpected_errors(read_workbook, sample, mutate_bytes, rounds=200)


def test_small_sparse_workbook_is_refused_below_the_table_limit(assert_refused):
    # Each sheet spans about 5 million cells, in a file of under 6 kB.
    ods_row = '<table:table-cell table:number-columns-repeated="999"/>' + ODS_NUMBER_CELL.format("")
    for data in (
        build_workbook('<row r="5000"><c r="ALL5000"><v>1</v></c></row>'),
        build_workbook(format_ods_row(ods_row, 5000)),
        build_xls({(0, 0): 1, (20_000, 255): 1}),
    ):
        assert_refused(data, "limit of 2,500,000 cells")


def test_padding_does_not_admit_a_sparse_workbook(assert_refused):
    padding = {"xl/media/image.png": random.Random(0).randbytes(500_000)}
    data = build_workbook('<row r="9999"><c r="ALL9999"><v>1</v></c></row>', **padding)
    assert_refused(data, "limit of 2,500,000 cells")


def test_zip_appended_to_xls_is_never_read():
    valid = build_xls({(0, 0): "depth", (1, 0): 5, (2, 0): 6})
    assert list(read_workbook(valid + build_workbook("")).columns) == ["depth"]
    # An unknown code page passes the size check, but fails in calamine's xls reader.
    offset = valid.index(struct.pack("<HH", 0x0042, 2)) + 4
    invalid = valid[:offset] + b"\xff\xff" + valid[offset + 2 :]
    with pytest.raises(InputError, match="not a workbook that can be read"):
        read_workbook(invalid + build_workbook(""))
