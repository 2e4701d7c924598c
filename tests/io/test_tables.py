import contextlib
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crestline.core.errors import InputError
from crestline.io.files import decode_text
from crestline.io.tables import read_table, reader, workbook_inspection
from crestline.learn.schema import encode_labels
from crestline.study.compute.dataset.columns import build_study_columns
from crestline.study.settings import StudySettings
from tests.support.table_samples import CLEAN_CSV, CSV_VARIANTS, EXPECTED_FRAME


def assert_matches_clean_table(table):
    pd.testing.assert_frame_equal(
        table.to_frame().reset_index(drop=True), EXPECTED_FRAME, check_dtype=False
    )


@pytest.mark.parametrize("name", CSV_VARIANTS)
def test_read_table_variant_matches_clean_csv(write_file, name):
    assert_matches_clean_table(read_table(write_file(CSV_VARIANTS[name])))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_read_table_decodes_units_row(write_file, encoding):
    table = read_table(write_file("Höhe;angle\nm;°\n1;30\n2;45\n", encoding=encoding))
    assert [column.label for column in table.columns.values()] == ["Höhe [m]", "angle [°]"]


@pytest.mark.parametrize("row_count", [2, 300])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_read_table_decodes_symbols_and_accents(write_file, encoding, row_count):
    headings = ["slope [°]", "d50 [µm]", "area [m²]", "durée [s]", "site"]
    text = ";".join(headings) + "\r\n" + "30;250;1,5;12;Sète\r\n" * row_count
    table = read_table(write_file(text, encoding=encoding))
    assert list(table.columns) == headings
    assert set(table.get_column("site").values) == {"Sète"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN_CSV.replace("-3", "−3"), "utf-8"),
        ("γ_f [-],ξ\n" + "0.55,2.1\n" * 50, "utf-8"),
        ("T\n9.2 °C\n7.3 °C\n8.2 °C\n", "cp1252"),
    ],
    ids=["typographic minus", "Greek headings", "degree signs in cells"],
)
def test_decode_without_byte_order_mark(text, encoding):
    assert decode_text(text.encode(encoding), "table.csv") == text


@pytest.mark.parametrize("suffix", ["xlsx", "ods"])
def test_read_table_skips_title_and_notes_sheet(tmp_path, suffix):
    path = tmp_path / f"book.{suffix}"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["see the logbook"]}).to_excel(book, sheet_name="About", index=False)
        EXPECTED_FRAME.to_excel(book, sheet_name="Runs", index=False, startrow=2, startcol=1)
    table = read_table(path)
    assert_matches_clean_table(table)
    assert table.lines.tolist() == [4, 5, 6]


def test_read_table_selects_xls_sheet(tmp_path):
    book = xlwt.Workbook()
    for name in ("May", "June"):
        sheet = book.add_sheet(name)
        for (row, column), cell in np.ndenumerate(
            np.vstack([EXPECTED_FRAME.columns, EXPECTED_FRAME])
        ):
            sheet.write(row, column, cell)
    book.save(tmp_path / "book.xls")
    assert_matches_clean_table(read_table(tmp_path / "book.xls", sheet="june"))
    with pytest.raises(InputError, match=r"'May' and 'June'.\nChoose one with --sheet"):
        read_table(tmp_path / "book.xls")


def test_read_table_numbers_columns_without_header(write_file):
    table = read_table(write_file("0,5 12\n0,75 13\n1,5 14\n"))
    assert table.get_column("column_1").values.tolist() == [0.5, 0.75, 1.5]


def test_read_table_keeps_headings_that_resemble_units(write_file):
    assert list(read_table(write_file("Tests\nm,s,t\n1,2,3\n4,5,6\n")).columns) == ["m", "s", "t"]


@pytest.mark.parametrize("mark", ["", "-", "n/a", "#NUM!", "#DIV/0!", "?", "NaN", "None"])
def test_read_table_parses_missing_marker_as_nan(write_file, mark):
    table = read_table(write_file(f"a,b\n{mark},1\n2,2\n3,3\n"))
    np.testing.assert_array_equal(table.get_column("a").values, [np.nan, 2, 3])


def test_read_table_locates_blank_in_aligned_text(write_file):
    table = read_table(
        write_file("a     b     c\n1.0   2.0   3.0\n4.0         6.0\n7.0   8.0   9.0\n")
    )
    np.testing.assert_array_equal(table.get_column("b").values, [2, np.nan, 8])


def test_read_table_lists_skipped_rows_with_lines(write_file):
    table = read_table(
        write_file('a,b,note\n1,2,"two\nlines"\n\n3,4,5,x\n5,6,\n7,9,\n2,2,\n1,1,\n16,20,\n')
    )
    assert table.lines.tolist() == [2, 6, 7, 8, 9]
    assert [(row.line, row.reason[:7]) for row in table.skipped_rows] == [
        (5, "4 cells"),
        (10, "a total"),
    ]


BODY_ROWS = "id,a,b\n" + "".join(f"r{n},{n}.5,{n * n}\n" for n in range(1, 10))


@pytest.mark.parametrize(
    ("footer", "rows"),
    [
        ("Mean value,5.5,31.67\nSD,2.74,28.1\nCoV,0.5,0.89\n", 9),
        (",5.5,31.6667\n", 9),
        ("Total,1,2\n", 9),
        ("Total reflection,3.5,7\n", 10),
        ("mean,2.5,7\nmax,4.5,9\n", 11),
        ("r10,5.5,32\n", 10),
    ],
)
def test_read_table_detects_summary_rows_by_value(write_file, footer, rows):
    assert len(read_table(write_file(BODY_ROWS + footer))) == rows


@pytest.mark.parametrize("change", ["d [cm],H [cm]", "H [m],d [m]", "cm,cm"])
def test_read_table_rejects_changed_header(write_file, change):
    with pytest.raises(InputError, match="line 4: the headings or units change"):
        read_table(write_file(f"d [m],H [m]\n0.2,0.1\n0.3,0.1\n{change}\n20,10\n30,10\n"))


def test_read_table_skips_rare_short_row(write_file):
    (row,) = read_table(write_file(BODY_ROWS + "r10,7\nr11,1.5,2\n")).skipped_rows
    assert row.line == 11 and "unclear which is missing" in row.reason


def test_read_table_fills_merged_xlsx_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in (["slide", "H"], ["A", 1], [None, 2], ["B", 3]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "book.xlsx")
    assert read_table(tmp_path / "book.xlsx").get_column("slide").values.tolist() == ["A", "A", "B"]


def test_read_table_keeps_category_named_max(write_file):
    assert len(read_table(write_file("tide,level\nmin,1\nmax,5\nmin,2\nmax,6\n"))) == 4


def test_read_table_requires_decimal_for_ambiguous_number(write_file):
    path = write_file("run;mass\n1;900\n2;1,250\n")
    with pytest.raises(
        InputError, match=r"line 3, column 'mass': '1,250' could mean 1.250 or 1250.\nAdd --decimal"
    ):
        read_table(path).get_column("mass")
    assert read_table(path, decimal="comma").get_column("mass").values[1] == 1.25
    assert read_table(path, decimal="point").get_column("mass").values[1] == 1250


def test_read_table_rejects_single_comma_among_decimal_points(write_file):
    with pytest.raises(InputError, match="could mean"):
        read_table(write_file('a,b\n1,1.3\n2,"1,250"\n3,1.4\n')).get_column("b")


def test_get_column_resolves_case_and_unit(write_file):
    table = read_table(write_file("b,B,Depth [m],Hs,HS,x,x\n1,2,3,4,5,6,7\n"))
    actual = [table.get_column(name).values[0] for name in ("b", "B", "depth", "DEPTH [M]", "HS")]
    assert actual == [1, 2, 3, 3, 5]
    for name, message in (
        ("hs", "could mean 'Hs' or 'HS'"),
        ("x", "could mean"),
        ("dept", "Did you mean 'Depth"),
    ):
        with pytest.raises(InputError, match=message):
            table.get_column(name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "contains no table"),
        ("a,b\n", "no rows of data"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "2 headings, but the rows below have 4"),
        ('a,b,c\n1,2,"5\n3,4,5\n6,7,8\n', "line 2: a quotation mark is never closed"),
        (",".join("1" * 1001), "limit is 1,000 columns"),
    ],
)
def test_read_table_reports_cause_of_invalid_file(write_file, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write_file(text))


def test_read_table_rejects_distant_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="1,048,576 rows of 16,384 columns"):
        read_table(tmp_path / "book.xlsx")


def test_read_table_enforces_size_limits(write_file, tmp_path, monkeypatch):
    monkeypatch.setattr(workbook_inspection, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet.xml", "0" * 5000)
    with pytest.raises(InputError, match="unpacks to more"):
        read_table(tmp_path / "book.xlsx")
    monkeypatch.setattr(reader, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_table(write_file(CLEAN_CSV))


allow_shared_fixture = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
numbers = st.floats(-1e6, 1e6).map(lambda value: round(value, 4))


@allow_shared_fixture
@given(
    st.lists(st.tuples(numbers, numbers), min_size=1, max_size=4),
    st.sampled_from([",.", ";,", "\t.", "\t,", " .", " ,"]),
)
def test_read_table_round_trips_numbers(write_file, rows, style):
    separator, mark = style
    lines = [separator.join(f"{value:.4f}".replace(".", mark) for value in row) for row in rows]
    table = read_table(write_file("\n".join([f"first{separator}second", *lines])))
    np.testing.assert_array_equal(table.to_frame(), rows)


@allow_shared_fixture
@given(st.text('12.,;\t "\n#a-[]m', max_size=60))
def test_read_table_returns_table_or_input_error(write_file, text):
    with contextlib.suppress(InputError):
        table = read_table(write_file(text))
        assert all(len(column.values) == len(table) for column in table.columns.values())


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("landslide_height.csv", {}),
        ("landslide_block_amplitude.csv", {}),
        ("landslide_period.csv", {}),
        ("clash_overtopping.csv", {"sep": ";", "encoding": "cp1252", "skiprows": [1]}),
        ("clash_overtopping_raw.csv", {"skiprows": [1], "na_values": [".", "-", "?"]}),
        ("contraction_scour.csv", {"na_values": ["Unknown", "#NUM!"]}),
        ("synolakis_runup.txt", {"sep": r"\s+", "comment": "#", "header": None}),
    ],
)
def test_read_table_matches_configured_pandas_on_real_data(real_tables, name, options):
    expected = pd.read_csv(real_tables / name, **options).dropna(axis=1, how="all")
    actual = read_table(real_tables / name).to_frame()
    assert actual.shape == expected.shape
    np.testing.assert_allclose(
        actual.select_dtypes("number"), expected.select_dtypes("number"), rtol=1e-12
    )


@pytest.mark.parametrize(
    ("heading", "label"),
    [
        ("depth (h)", "depth"),
        ("Slide thickness (s)", "Slide thickness"),
        ("time (t)", "time"),
        ("mass (m)", "mass"),
        ("duration (h)", "duration [h]"),
        ("time to peak height (s)", "time to peak height [s]"),
        ("centre of mass (m)", "centre of mass [m]"),
        ("depth [h]", "depth [h]"),
    ],
)
def test_read_table_distinguishes_symbol_from_unit(write_file, heading, label):
    assert read_table(write_file(f"{heading},b\n1,2\n3,4\n")).get_column(heading).label == label


def test_read_table_merges_equivalent_category_spellings(write_file):
    cells = ["Zürich", "Zu\u0308rich", "Zürich.", "\u200bZürich", "zürich"]
    table = read_table(write_file("site,a\n" + "".join(f"{cell},1\n" for cell in cells)))
    assert set(table.get_column("site").values) == {"Zürich"}


@pytest.mark.parametrize(
    ("labels", "groups"), [("1.1 1.9 1.10", 3), ("0.2 0.20 0.3", 2), ("1 1.0 2", 2)]
)
def test_group_labels_keep_significant_trailing_zero(write_file, labels, groups):
    table = read_table(
        write_file("series,y\n" + "".join(f"{label},1\n" for label in labels.split()))
    )
    columns = build_study_columns(table, StudySettings(group="series"))
    assert len(set(encode_labels(columns.values["series"]))) == groups


def test_read_table_reports_invalid_sheet_with_expected_columns(tmp_path):
    book = openpyxl.Workbook()
    for row in (["d [m]", "H [m]"], [1, 2], ["d [cm]", "H [cm]"], [100, 200]):
        book.active.append(row)
    example = book.create_sheet("Example")
    for row in (["d", "H"], [1, 2]):
        example.append(row)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="sheet 'Sheet', line 3: the headings or units change"):
        read_table(tmp_path / "book.xlsx", expected=["H"])


def test_require_well_formed_rejects_malformed_row(write_file):
    assert len(read_table(write_file(BODY_ROWS + "# the end\n")).require_well_formed()) == 9
    with pytest.raises(InputError, match="line 11: 4 cells for 3 columns"):
        read_table(write_file(BODY_ROWS + "r10,1,5,2\n")).require_well_formed()


@given(
    text=st.text("°µ²é±·€–“Å×γξη−深√abc 0123,.;\n", min_size=1),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_decode_inverts_every_unicode_encoding(text, encoding):
    assert decode_text(text.encode(encoding), "table.csv") == text


@pytest.mark.parametrize("delimiter", [",", ";", "\t", "   "])
@pytest.mark.parametrize("label", ["#3 east bank", "#A", "# 3", "%full", "!urgent", "//old"])
@pytest.mark.parametrize("index", [0, 2])
def test_full_row_with_comment_marker_in_label_is_data(write_file, delimiter, label, index):
    labels = ["north", "south", "west"]
    labels[index] = label
    rows = [
        ["site", "volume", "depth"],
        *([name, f"{n}0", "40"] for n, name in enumerate(labels, 1)),
    ]
    table = read_table(write_file("# survey\n" + "\n".join(map(delimiter.join, rows))))
    assert table.get_column("site").values.tolist() == labels
    assert table.get_column("volume").values.tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,a,b\n#A,1,2\n#B,3,4\n", [1, 3]),
        ("name,a,b\n1,1,2\n#2,3,4\n3,5,6\n", [1, 3, 5]),
        ("case,a,b\n1,1,2\n#2,3,4\n3,5,6\n", [1, 5]),
        ("test,a,b\nT01,1,2\n#T02,3,4\nT03,5,6\n", [1, 5]),
        ("name,a,b\nnorth,1,2\n#south,3,4\nsouth,5,6\n", [1, 5]),
        ("name,a,b\nnorth,1,2\n# east bank,3,4\nsouth,5,6\n", [1, 5]),
        ("time,a,b\n0.1,1,2\n#0.2,3,4\n0.3,5,6\n", [1, 5]),
        ("time,a,b\n2020-01-01,1,2\n#2020-01-02,3,4\n2020-01-03,5,6\n", [1, 5]),
        ("# position,52.1,4.3\nname,a,b\nA,1,2\nB,3,4\n", [1, 3]),
        ("name,a\nA,1\n# gauge moved,3\nB,5\n", [1, 5]),
        ("name,a,b\nA,1,2\nB,3,4\nC,8,9\n# total,12,15\n", [1, 3, 8]),
    ],
)
def test_comment_marker_is_distinguished_from_label(write_file, text, expected):
    assert read_table(write_file(text)).get_column("a").values.tolist() == expected


@pytest.mark.parametrize("time", ["2020-01-01 00:0{}", "00:0{}"])
@pytest.mark.parametrize("gap", [",", ""])
@pytest.mark.parametrize("index", [0, 2])
def test_timestamp_without_a_value_is_a_row(write_file, time, gap, index):
    rows = [time.format(n) + (gap if n == index else ",1.5") for n in range(4)]
    table = read_table(write_file("\n".join(["time,rain", *rows])))
    assert table.get_column("rain").missing_mask.tolist() == [n == index for n in range(4)]
