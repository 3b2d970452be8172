"""Cells as people and their programs fill them: pairs, markers, long identifiers and strays."""

import resource
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import yaml

from ratepool.problems import Caution
from ratepool.reading.screening import screen
from ratepool.reading.table import read_table
from ratepool.settings import Source

COLUMNS = ["site", "cases", "size"]


@pytest.mark.parametrize(
    ("heading", "cell", "events", "total"),
    [
        ("x", "12/150", 12, 150),
        ("x", "12 / 1,500 (0.8%)", 12, 1500),
        ("x", "12 of 150", 12, 150),
        ("x", "12 (8%)", 12, 12),
        ("x", "12 (8,5 %)", 12, 12),
        ("x", "1 (<1%)", 1, 1),
        ("x", "8.0% (12/150)", 12, 150),
        ("n (%)", "12 (8.0)", 12, 12),
    ],
)
def test_a_count_with_its_total_or_share(read, heading, cell, events, total):
    table = read(f"site\t{heading}\nOslo\t{cell}\n", [heading], decimal=".")
    assert (table.counts(heading)[0], table.counts(heading, "total")[0], table.problems) == (
        events,
        total,
        [],
    )


@pytest.mark.parametrize("heading", ["x", "% (n)", "mean (SD)"])
def test_a_bracket_with_no_sign_of_a_share_is_no_count(read, heading):
    assert np.isnan(read(f"site,{heading}\nOslo,8 (12)\n", [heading]).counts(heading)[0])


def test_a_pair_that_lacks_its_total_is_refused(read):
    table = read("site,x\nOslo,3/40\nLima,5\n", ["x"])
    table.counts("x", "total")
    assert "row 3, column 'x': '5' lacks its total" in table.problems[0]


SUPPRESSED = "site,cases,size,age\nA,38,242,<5\nB,<5,40,5-9\nC,*,*,<5\nD,c,60,5-9\nE,,90,<5\nF,9,77,5-9\n"


def screened(read, **keys):
    table = read(SUPPRESSED, **keys)
    screen(table, [*COLUMNS, "age"], counts=COLUMNS[1:], labels=["site"])
    return table


def test_the_error_suggests_the_markers_and_they_leave_out_just_their_rows(read):
    advice = screened(read).problems[-1]
    keys = yaml.safe_load(advice[advice.index("suppressed: [") :])
    assert keys == {"suppressed": ["<5", "*", "c"]}
    table = screened(read, **keys)
    assert table.text("site").tolist() == ["A", "E", "F"]
    (problem,) = table.problems
    assert "row 6, column 'cases': the value is missing" in problem


def test_the_usual_markers_go_with_missing_values_and_the_reader_is_warned(read):
    table = screened(read, missing="drop", suppressed=["c"])
    assert (table.counts("cases").tolist(), table.problems) == ([38, 9], [])
    (caution,) = [note for note in table.notes if isinstance(note, Caution)]
    assert caution.startswith(
        "4 of the 6 rows were left out: 1 for a missing value and 3 for a suppressed one."
    )
    assert "not random" in caution


def test_control_characters_become_spaces(read):
    assert read("site,cases,size\nOs\x0blo\x1b,3,40\n").text("site")[0] == "Os lo"


def with_stored(path, replacements):
    """The workbook with some of its XML rewritten, since openpyxl rounds long numbers."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            for old, new in replacements.items():
                text = text.replace(f"<v>{old}</v>", f"<v>{new}</v>")
            archive.writestr(name, text)
    return path


@pytest.mark.parametrize(
    ("stored", "is_whole"),
    [
        ([1234567890123450, 1234567890123451, 1234567890123452], True),
        ([1234567890123450, 1234567890123450, 1234567890123460], False),  # as Excel rounds them
        ([123456789012345671, 123456789012345672, 123456789012345673], False),  # beyond a float
    ],
)
def test_long_identifiers_never_merge(workbook, stored, is_whole):
    path = workbook(Counts=[COLUMNS, [101, 1, 9], [102, 2, 9], [103, 3, 9]])
    table = read_table(Source(data=with_stored(path, dict(enumerate(stored, 101)))), COLUMNS)
    names = table.names("site").tolist()
    assert names == list(map(str, stored)) if is_whole else "rounded by a spreadsheet" in table.problems[0]
    assert bool(table.problems) != is_whole


def test_identifiers_that_a_spreadsheet_saved_as_powers_of_ten_are_refused(read):
    table = read("site,cases,size\n1.23457E+11,1,9\n1.23457E+11,2,9\n")
    table.names("site")
    assert "rounded by a spreadsheet" in table.problems[0]


ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"><office:body><office:spreadsheet>
<table:table table:name="S"><table:table-row>{0}</table:table-row>
<table:table-row table:number-rows-repeated="90000"><table:table-cell/></table:table-row>
<table:table-row><table:table-cell table:number-columns-repeated="1000"/>{0}</table:table-row>
</table:table></office:spreadsheet></office:body></office:document-content>""".format(
    '<table:table-cell office:value-type="float" office:value="1"/>'
)


def check_under_a_cap(path):
    (path.parent / "config.yaml").write_text(
        f"analyses: [{{name: a, model: rates, data: {path.name}, formula: 'cases | trials(size) ~ 1'}}]"
    )

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (600_000_000,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (15, 15))

    command = [sys.executable, "-c", "import sys, ratepool.cli; sys.exit(ratepool.cli.main(['check']))"]
    options = {"capture_output": True, "text": True, "env": {"OPENBLAS_NUM_THREADS": "1"}}
    return subprocess.run(command, cwd=path.parent, preexec_fn=cap, **options)


@pytest.mark.parametrize(
    ("place", "said"), [("XFD5000", "row 5,000 and column XFD"), ("Z1048576", "row 1,048,576")]
)
def test_a_stray_far_cell_is_named_quickly(workbook, place, said):
    result = check_under_a_cap(workbook(cells={place: "x"}, Counts=[COLUMNS, ["Oslo", 1, 9]]))
    assert (result.returncode, said in result.stderr) == (2, True), result.stderr


def test_a_stray_far_cell_in_an_open_document(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", ODS)
    assert "row 90,002 and column ALM" in check_under_a_cap(tmp_path / "book.ods").stderr


def test_a_wide_header_over_many_short_rows(tmp_path):
    (tmp_path / "a.csv").write_text(
        "cases,size," + ",".join(f"c{n}" for n in range(1900)) + "\n" + "1,9\n" * 200_000
    )
    assert check_under_a_cap(tmp_path / "a.csv").returncode == 2


def test_a_stray_cell_on_a_sheet_that_is_not_in_use_does_no_harm(workbook):
    path = workbook(cells={"XFD5000": "x"}, Counts=[COLUMNS, ["Oslo", 1, 9]], Scrap=[["a"]])
    assert len(read_table(Source(data=path, sheet="Counts"), COLUMNS)) == 1
