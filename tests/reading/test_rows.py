"""Each row of a file that is not empty is the header, is data, or is skipped for a reason that is told."""

import csv
import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ratepool.problems import InputError
from ratepool.reading.files import read_cells
from ratepool.reading.skipped import rows_text
from ratepool.reading.table import Table, read_table
from ratepool.settings import Source

HEADER = ["study", "year", "events", "total"]
PROSE = [
    ["Adults"],
    ["Table 2. Deaths by trial"],
    ["Source", "the registry"],
    ["Year", 2020],
    ["* estimated"],
]
cell = st.integers(0, 999) | st.sampled_from(["*", "<5", "NA", "Not Available", "3/40"])
data_rows = st.tuples(
    st.sampled_from(["Ash", "Elm 2", "total hip", "7"]), st.integers(1990, 2030), cell, cell
)
prose = st.lists(st.sampled_from([[], *PROSE]), max_size=3)


@st.composite
def joined_files(draw):
    """Tables one below another, each perhaps with titles and notes; and the numbers of the rows of data."""
    rows, data = [], []
    for block in range(draw(st.integers(1, 3))):
        if block == 0 or draw(st.booleans()):
            rows += draw(prose)
            rows.append([*map(draw(st.sampled_from([str.lower, str.upper, "{} ".format])), HEADER)])
        for row in draw(st.lists(data_rows, min_size=1, max_size=4)):
            rows += [[]] * draw(st.integers(0, 1))
            rows.append(list(row))
            data.append(len(rows))
    return [*rows, [], *draw(prose)], data


def saved(folder, rows, form):
    path = folder.getbasetemp() / ("joined.xlsx" if form == "xlsx" else "joined.csv")
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        text = io.StringIO()
        padded = [row + [""] * (len(HEADER) - len(row)) * (form != ",") for row in rows]
        csv.writer(text, delimiter=form).writerows(padded)
        path.write_text(text.getvalue())
    return Source(data=path)


seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
forms = st.sampled_from([",", ";", "\t", "xlsx"])


@seeded
@given(file=joined_files(), form=forms, wanted=st.sampled_from([HEADER, []]))
def test_joined_tables_are_read_whole_and_every_other_row_is_told(tmp_path_factory, file, form, wanted):
    rows, data = file
    cells = read_cells(source := saved(tmp_path_factory, rows, form), wanted)
    table = Table(cells, source)
    if table.problems:  # a note with a figure in it may be a row that lacks cells
        assert ["Year", 2020] in rows[data[0] :]
        return
    assert set(data) <= set(table.row_numbers)
    told = [number for skipped in table.skipped for number in skipped.numbers]
    header = [index + 1 for index in cells.header.rows]
    assert sorted([*table.row_numbers, *told, *header]) == [at for at, row in enumerate(rows, 1) if row]
    assert all(rows_text(one.numbers) in one.reason and one.reason in table.notes for one in table.skipped)


@seeded
@given(file=joined_files(), form=forms, wanted=st.sampled_from([HEADER, []]), seed=st.integers(0, 999))
def test_in_any_order_of_the_rows_no_data_are_skipped(tmp_path_factory, file, form, wanted, seed):
    rows, data = file
    order = np.random.default_rng(seed).permutation(len(rows))
    try:
        table = read_table(saved(tmp_path_factory, [rows[at] for at in order], form), wanted)
        table.raise_problems()
    except InputError:
        return
    assert {number for number, at in enumerate(order, 1) if at + 1 in data} <= set(table.row_numbers)


ROWS = "Oslo,3,40\nLima,0,125\n"


def test_data_above_the_header_are_refused_until_the_header_is_stated(read):
    content = f"{ROWS}site,cases,size\nPune,12,75\n"
    (problem,) = read(content).problems
    assert "rows 1 and 2: this looks like data" in problem and problem.endswith("header_row: 3")
    table = read(content, header_row=3)
    assert (table.text("site").tolist(), table.notes) == (
        ["Pune"],
        ["Skipped rows 1 and 2: above the header."],
    )


def test_a_second_header_in_another_order_is_refused(read):
    (problem,) = read(f"site,cases,size\n{ROWS}site,size,cases\nPune,75,12\n").problems
    assert "row 4: this header differs" in problem


def test_the_byte_order_mark_of_a_joined_file_is_no_name(read):
    table = read(f"\ufeffsite,cases,size\n{ROWS}" * 2)
    assert (table.counts("cases").tolist(), table.problems) == ([3, 0, 3, 0], [])


@pytest.mark.parametrize(
    "content",
    [
        "treated,died\ntreated,died\ncontrol,died\ntreated,alive\n",
        "died\ndied\nalive\ndied\n",
        "y\ny\nn\ny\n",
    ],
)
def test_data_that_spell_the_header_are_data(read, content):
    table = read(content, content.split()[0].split(","))
    assert (table.row_numbers.tolist(), table.problems) == ([2, 3, 4], [])


def test_a_stray_quotation_mark_cannot_swallow_rows_of_words(read):
    with pytest.raises(InputError, match="row 2: a quotation mark is not closed"):
        read('ward,died\n"A,yes\nB,no\nC",no\nD,yes\n', ["ward", "died"])


def test_rows_of_a_workbook_that_hold_only_errors_or_lie_aside_are_accounted_for(workbook):
    rows = [
        ["site", "cases", "size"],
        ["Oslo", 3, 40],
        ["#REF!"] * 3,
        ["Lima", 1, 9],
        [None] * 4 + ["checked"],
    ]
    table = read_table(Source(data=workbook(Counts=rows)), rows[0])
    assert table.row_numbers.tolist() == [2, 3, 4]
    assert table.notes == ["Skipped row 5: nothing in the table's columns."]
    table = read_table(Source(data=workbook(Counts=[*rows, [None] * 3 + ["Pune", 12, 75]])), rows[0])
    assert "row 6: its figures lie to the right" in table.problems[0]


def test_other_sheets_are_mentioned(workbook):
    path = workbook(About=[["Made up"]], Counts=[["site", "cases"], ["Oslo", 3]])
    assert "The workbook has 1 more" in read_table(Source(data=path), ["site", "cases"]).notes[0]


ARMS = ["Study", "Control Events", "Control Total", "Drug Events", "Drug Total"]


@pytest.mark.parametrize("wanted", [ARMS, []])
@pytest.mark.parametrize(
    "header",
    [
        ",Control,,Drug,\nStudy,Events,Total,Events,Total",
        "Study,Control,,Drug,\n,Events,Total,Events,Total",
        "Deaths in trials\nStudy,Control,Control,Drug,Drug\nStudy,Events,Total,Events,Total",
    ],
)
def test_a_header_of_two_rows(read, header, wanted):
    table = read(f"{header}\nAsh,19,148,12,150\n{header}\nElm,11,92,8,90\n", wanted)
    assert (table.columns, table.problems) == (ARMS, [])
    assert table.counts("Drug Events").tolist() == [12, 8]


def test_a_header_with_merged_cells(workbook):
    rows = [
        ["Study", "Control", None, "Drug"],
        [None, "Events", "Total", "Events", "Total"],
        ["Ash", 1, 9, 2, 8],
    ]
    table = read_table(Source(data=workbook(merge="A1:A2 B1:C1 D1:E1", Trials=rows)), ARMS)
    assert (table.columns, table.counts("Drug Total").tolist()) == (ARMS, [8])


@pytest.mark.parametrize(
    ("wanted", "name"), [([], "Drug Events"), (["Drug Events"], "Drug Events"), (["Events"], "Events")]
)
def test_headings_over_different_names_are_kept_unless_the_config_does_without(read, wanted, name):
    table = read(",Control,,Drug,\nStudy,Deaths,N,Events,Total\nAsh,1,10,2,12\n", wanted)
    assert (table.counts(name).tolist(), table.problems) == ([2], [])


def test_headings_centred_over_their_columns_are_not_guessed(read):
    table = read(",,Control,,,Drug,\nStudy,Events,Total,%,Events,Total,%\nAsh,1,10,10,2,10,20\n", [])
    assert "Control Events" not in table


def test_a_second_two_row_header_with_the_arms_swapped_is_refused(read):
    block = ",{},,{},\nStudy,Events,Total,Events,Total\nAsh,19,148,12,150\n"
    table = read(block.format("Control", "Drug") + block.format("Drug", "Control"), ARMS)
    assert "row 5: this header differs" in table.problems[0]
