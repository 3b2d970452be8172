"""Files as people save them give the clean file's values, and mistakes are named where the user sees them."""

import datetime

import numpy as np
import pytest

from ratepool.limits import MAX_ROWS
from ratepool.problems import InputError
from ratepool.reading.screening import screen
from ratepool.reading.table import read_table
from ratepool.settings import Source

COLUMNS = ["site", "cases", "size"]
CLEAN = "site,cases,size\nOslo,3,40\nLima,0,1250\nPune,12,75\n"


def checked(table):
    table.label_column = "site"
    screen(table, COLUMNS, counts=COLUMNS[1:], labels=["site"])
    values = table.text("site").tolist(), table.counts("cases").tolist(), table.counts("size").tolist()
    table.raise_problems()
    return values


def problems(table):
    with pytest.raises(InputError) as caught:
        checked(table)
    return caught.value.problems


@pytest.mark.parametrize("wanted", [COLUMNS, []])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace("1250", "1.250"),
        CLEAN.replace(",", "\t").replace("1250", "1,250"),
        CLEAN.replace("1250", '"1,250"'),
        CLEAN.replace("1250", "1\u202f250"),
        CLEAN.replace("1250", "1'250"),
        CLEAN.replace("1250", "1.25E+03").replace("12,", "12.0,"),
        CLEAN.replace(",", ";").replace("12;", "12,0;"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace("40\n", "40,\n\n , ,\n"),
        CLEAN.replace("site,cases,size", " Site , CASES,Size\u00a0"),
        CLEAN + "\nSource: the registry, as of 2020\n",
        "sep=,\n" + CLEAN,
        "Cases by site,,\nYear,2020,\n,,\n" + CLEAN,
        "Counts of cases by site and size of site.\nFrom three towns.\n\n"
        "  site   cases  size\n  Oslo       3    40 \n  Lima       0  1250\n  Pune      12    75\n",
        '"site" "cases" "size"\n"1" "Oslo" 3 40\n"2" "Lima" 0 1250\n"3" "Pune" 12 75\n',
        "site,cases,size,remark\nOslo,3,40\nLima,0,1250,late\nPune,12,75\n",
        'site,cases,size,remark\nOslo,3,40,"one, two, three,\nfour"\nLima,0,1250,\nPune,12,75,\n',
    ],
)
def test_layouts_give_the_clean_values(read, content, wanted):
    assert checked(read(content, wanted)) == (["Oslo", "Lima", "Pune"], [3, 0, 12], [40, 1250, 75])


def test_aligned_columns_may_hold_labels_with_spaces(read):
    table = read("site        cases  size\nSan Juan        3    40\nLa Paz 2        5    50\n")
    assert checked(table) == (["San Juan", "La Paz 2"], [3, 5], [40, 50])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("label", ["Gøtzsche 1999", "São Paulo", "Peña", "Åkesson – O’Neil", "ÄÖÜ ß", "é"])
def test_accented_labels_survive_in_short_files(read, label, encoding):
    assert checked(read(CLEAN.replace("Oslo", label).encode(encoding)))[0][0] == label


def test_valid_unicode_is_never_taken_for_a_windows_encoding(read):
    assert checked(read(CLEAN.replace("Oslo", "−2½")))[0][0] == "−2½"


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [
        ("cp1250", ["Łódź", "Wrocław", "Białystok"]),
        ("cp1250", ["Plzeň", "České Budějovice", "Třebíč"]),
        ("cp1250", ["Győr", "Pécs", "Hódmezővásárhely"]),
        ("iso8859_2", ["Łódź", "Wrocław", "Wiśniewski"]),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("cp1251", ["Омск", "Тверь", "Уфа"]),
        ("cp932", ["東京", "大阪", "福岡"]),
        ("cp1252", ["King’s", "Guy’s", "Éire"]),
        ("koi8_r", ["Москва", "Казань", "Омск"]),
        ("cp932", ["東京病院", "さくら医院", "札幌"]),
        ("euc_jp", ["東京病院", "さくら医院", "札幌"]),
        ("cp1252", ["Tromsø", "Køge", "Ærø"]),
        ("cp1252", ["A Coruña", "Logroño", "Cádiz"]),
        ("cp1252", ["St Mary’s", "±65", "5 µg"]),
    ],
)
@pytest.mark.parametrize("rows_before", [0, 30_000])
def test_other_code_pages_are_read_and_noted(read, encoding, labels, rows_before):
    rows = "".join(f"{label},1,{20 + at}\n" for at, label in enumerate(["plain"] * rows_before + labels))
    table = read(f"site,cases,size\n{rows}".encode(encoding))
    assert table.text("site")[-3:].tolist() == labels
    assert "set 'encoding'" in table.notes[0]


def test_joined_files_may_each_have_a_byte_order_mark_before_a_quoted_header(read):
    table = read('\ufeff"site","cases","size"\nOslo,3,50\n\ufeff"site","cases","size"\nLima,7,80\n')
    assert (table.counts("cases").tolist(), table.problems) == ([3, 7], [])


def test_a_code_page_can_be_named(read):
    content = CLEAN.replace("Oslo", "Muğla").encode("cp1254")
    assert checked(read(content, encoding="cp1254"))[0][0] == "Muğla"
    with pytest.raises(InputError, match="nor text in klingon"):
        read(content, encoding="klingon")


def test_labels_stay_as_typed(read):
    labels = ["NA", "007", "7", "1.10", "1.1", "null", "TRUE", "=1+1"]
    rows = "".join(f"{label},1,{20 + place}\n" for place, label in enumerate(labels))
    assert checked(read("site,cases,size\n" + rows))[0] == labels


@pytest.mark.parametrize(
    ("content", "keys", "expected"),
    [
        ("x,n\n1.234,1\n5.678,2\n", {}, [1.234, 5.678]),
        ("x;n\n1,234;1\n0,5;2\n", {}, [1.234, 0.5]),
        ("x;n\n1.234;1\n0,5;2\n", {}, [1234, 0.5]),
        ("x;n\n1.234;1\n1.234.567;2\n", {}, [1234, 1234567]),
        ("x;z\n1.234;0,5\n5.678;2\n", {}, [1234, 5678]),
        ("x\tz\n1.234\t0.5\n5.678\t2\n", {}, [1.234, 5.678]),
        ('x,n\n"1,234",1\n950,2\n', {}, [1234, 950]),
        ('x,n\n"1,00,000.5",1\n−2,2\n', {}, [100000.5, -2]),
        ("x;n\n1.234;1\n5.678;2\n", {"decimal": ","}, [1234, 5678]),
        ("x;n\n1.234;1\n5.678;2\n", {"decimal": "."}, [1.234, 5.678]),
    ],
)
def test_the_decimal_mark_comes_from_evidence(read, content, keys, expected):
    table = read(content, ["x"], **keys)
    assert table.numbers("x").tolist() == expected
    assert not table.problems


@pytest.mark.parametrize(
    ("content", "reader"),
    [
        ("x;n\n1.234;1\n5.678;2\n", "numbers"),
        ("x\tn\n1,234\t1\n56\t2\n", "numbers"),
        ('x,n\n"1,234",1\n"5,678",2\n', "numbers"),
        ("x;y;z\n1.234;0,5;0.5\n5.678;1;1\n", "numbers"),
        ('x,n\n"1,234",1\n2,2\n', "numbers"),
        ("x;n\n12.000;1\n7.000;2\n", "counts"),
        ("x;n\n1.234;1\n5678;2\n", "counts"),
        ("x,n\n1.000,1\n56,2\n", "counts"),
    ],
)
def test_an_ambiguous_number_is_refused_with_the_fix(read, content, reader):
    table = read(content, ["x"])
    assert np.isnan(getattr(table, reader)("x")[0])
    assert "row 2, column 'x'" in table.problems[0]
    assert 'decimal: ","' in table.problems[0]


def test_a_label_is_no_evidence_of_a_decimal_mark(read):
    table = read("site;x\n1.10;1.234\n1.2;5.678\n", ["site", "x"])
    screen(table, ["site", "x"], labels=["site"])
    assert np.isnan(table.numbers("x")).all()


def test_mixed_decimal_marks_are_refused(read):
    table = read("x;n\n0.5;1\n1.5;1\n2,5;1\n", ["x"])
    table.numbers("x")
    assert len(table.problems) == 1
    assert "row 4, column 'x': '2,5'" in table.problems[0]


def test_all_problems_come_at_once_with_the_rows_that_an_editor_shows(read):
    table = read("A title\n\nsite,Cases,size\nOslo,-3,40\n\nLima,2.5,many\nPune,NA,1e99\nRome,1,9\n")
    found = [problem.partition(", ")[2] for problem in problems(table)]
    expected = [
        "row 7 (Pune), column 'Cases': 'NA' is missing",
        "row 6 (Lima), column 'size': 'many' is not a count",
        "row 4 (Oslo), column 'Cases': '-3' is negative",
        "row 6 (Lima), column 'Cases': '2.5' is not a whole number",
        "row 7 (Pune), column 'size': '1e99' is above the limit",
    ]
    assert [problem[: len(start)] for problem, start in zip(found, expected, strict=True)] == expected


def test_a_long_run_of_one_mistake_is_counted(read):
    found = problems(read("site,cases,size\n" + "".join(f"s{n},-1,9\n" for n in range(100))))
    assert len(found) == 26
    assert "75 more rows" in found[-1]


def test_rows_are_dropped_only_on_request_and_are_listed(read):
    table = read(CLEAN + "Rome,,9\n,1,9\nBern,n/a,9\n", missing="drop")
    assert checked(table)[0] == ["Oslo", "Lima", "Pune"]
    assert table.notes == [
        "Dropped for a missing value in 'site': row 6.",
        "Dropped for a missing value in 'cases': row 5 (Rome), row 7 (Bern).",
        "3 of the 6 rows were left out for a missing value.",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("cases", "casse"), "no column 'cases'. Did you mean 'casse'?"),
        ("site,cases,size,cases\nOslo,1,2,3\nLima,1,2,3\n", "columns 2 and 4 are each called 'cases'"),
        (CLEAN.replace("1250", "1,250"), "row 3: 'Lima,0,1,250' has 4 cells, and the header has 3"),
        (CLEAN.replace("0,1250", "1250"), "row 3: 'Lima,1250' has 2 cells"),
        ("site,cases,size,year,kind\nA,1,9,2001,x\nB,9,2002,x\nC,1,9,2003,x\n", "row 3: 'B,9,2002,x'"),
        ("site,cases,size,remark\nA,1,9,\nB,1,2,000,\nC,1,9,\n", "row 3: 'B,1,2,000'"),
        (CLEAN + "Total,15,1365\n", "row 5 (Total): this is a total"),
        (CLEAN + "TOTAL:,14,1300\n", "row 5 (TOTAL:)"),
        (CLEAN + "All sites,15,1365\n", "row 5 (All sites)"),
        (CLEAN + "Rome,1,5\nBern,1,5\nYhteensä,17,1375\n", "row 7 (Yhteensä)"),
        (CLEAN + "Subtotal,15,1365\nRome,1,5\n", "row 5 (Subtotal)"),
        (CLEAN.replace("Oslo", "Overall,15,1365\nOslo"), "row 2 (Overall)"),
    ],
)
def test_mistakes_in_the_layout(read, content, message):
    (problem,) = set(problems(read(content)))
    assert message in problem


def test_sums_that_agree_by_chance_are_no_totals(read):
    rng = np.random.default_rng(1)
    rows = zip(
        rng.choice(["One", "Two", "Combined"], 999), *rng.integers([0, 2], [3, 9], (999, 2)).T, strict=True
    )
    assert len(checked(read("site,cases,size\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows)))[0]) == 999


def test_a_name_with_total_in_it_is_no_total(read):
    names = checked(read(CLEAN.replace("Lima", "TOTAL").replace("Pune", "Total hip replacement")))[0]
    assert names == ["Oslo", "TOTAL", "Total hip replacement"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\ufeff\n,,\n", "is empty"),
        ("site,cases,size\n\n", "no rows of data under the header in row 1"),
        (CLEAN.replace("Lima", '"Lima'), "row 3: a quotation mark is not closed"),
        (CLEAN.replace("Oslo", '"').replace("Lima", '"'), "row 2: a quotation mark is not closed"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x81", "is not a workbook, nor text"),
        (b"PK\x03\x04 cut short", "cannot be opened as a workbook"),
    ],
)
def test_unreadable_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_gets_the_nearest_name(tmp_path):
    (tmp_path / "trials.csv").write_text(CLEAN)
    with pytest.raises(InputError, match=r"does not exist\. Did you mean 'trials.csv'"):
        read_table(Source(data=tmp_path / "trails.csv"), COLUMNS)
    with pytest.raises(InputError, match="cannot be read"):
        read_table(Source(data=tmp_path), COLUMNS)


def test_the_limit_on_rows(read):
    with pytest.raises(InputError, match="more than 2,000,000 rows"):
        read("y\n" + "1\n" * (MAX_ROWS + 1))


def test_select_keeps_row_numbers_and_names_a_near_value(read):
    content = "site,cases,size,year\nOslo,1,9,2020\nOslo,x,9,2021\nLima,2,9,2020.0\nPune,3,9,2020\n"
    table = read(content, select={"Year": "2020", "site": ["oslo", "Lima"]})
    assert checked(table)[1] == [1, 2]
    assert table.row_numbers.tolist() == [2, 4]
    with pytest.raises(InputError, match="Did you mean 'Lima'"):
        read(content, select={"site": "Lina"})


def test_select_tells_labels_from_equal_numbers(read):
    assert read("site,cases,size\n1.10,1,9\n1.1,2,9\n", select={"site": "1.1"}).text("cases").tolist() == [
        "2"
    ]


@pytest.mark.parametrize(
    ("values", "numeric"),
    [("1 2 NA 4", True), ("1 2 3 4 5O", True), ("0 1 2 3+ 3+ 1", False), ("a b c", False), ("5% 7%", True)],
)
def test_a_stray_word_does_not_make_numbers_categories(read, values, numeric):
    assert (
        read("x,n\n" + "".join(f"{value},1\n" for value in values.split()), ["x"]).is_numeric("x") == numeric
    )


def test_yes_and_no(read):
    table = read("y\nYes\nn\nTRUE\n0\n1.0\nmaybe\n", ["y"])
    assert table.yes_no("y")[:5].tolist() == [1, 0, 1, 0, 1]
    assert len(table.problems) == 1
    assert "row 7" in table.problems[0]


def test_a_workbook_keeps_its_row_numbers_and_stored_numbers(workbook):
    rows = [
        [],
        [None, "Title"],
        [None, *COLUMNS, "x", "day"],
        [None, "007", 3, 40.0, 1.234, datetime.date(2020, 1, 2)],
    ]
    path = workbook(About=[["Made up"]], Counts=[*rows, [None, 12, 4, "1,250", 5.678, None]])
    table = read_table(Source(data=path), COLUMNS)
    assert checked(table) == (["007", "12"], [3, 4], [40, 1250])
    assert table.numbers("x").tolist() == [1.234, 5.678]
    assert table.text("day")[0] == "2020-01-02"
    assert table.row_numbers.tolist() == [4, 5]


def test_like_sheets_need_a_choice(workbook):
    path = workbook(North=[COLUMNS, ["Oslo", 1, 9]], South=[COLUMNS, ["Lima", 2, 9]])
    assert checked(read_table(Source(data=path, sheet="south"), COLUMNS))[0] == ["Lima"]
    with pytest.raises(InputError, match="Choose one, as in sheet: North"):
        read_table(Source(data=path), COLUMNS)
    with pytest.raises(InputError, match="Did you mean 'South'"):
        read_table(Source(data=path, sheet="Suoth"), COLUMNS)


def test_a_merged_label_names_each_of_its_rows(workbook):
    path = workbook(merge="A2:A3", Counts=[COLUMNS, ["Oslo", 1, 9], [None, 2, 9]])
    assert checked(read_table(Source(data=path), COLUMNS))[0] == ["Oslo", "Oslo"]
