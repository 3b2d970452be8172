import csv
import io
from dataclasses import replace

import pandas as pd
import pytest
from PIL import Image

from ratepool.reporting import style
from ratepool.reporting.report import Listing, Page, Plot, Report, Section, Verdict
from ratepool.reporting.spreadsheet import csv_text
from ratepool.reporting.write import write_report

MARKUP = '</script><b onclick="x">&'


def report(text):
    def draw():
        figure, axes = style.new_figure(1.5, width=2)
        axes.scatter([1, 2], [3, 4], rasterized=True)
        return figure

    cells = pd.DataFrame({text: [text]})
    blocks = [text, Plot("a", draw, text, text), Plot("b", draw, text, text), Listing(cells, text, "t", True)]
    return Report(Verdict("caution", text, text), {"t": cells}, [text], [Section(text, blocks)])


def test_files_are_the_same_on_any_number_of_workers(tmp_path):
    contents = []
    for threads in (1, 2):
        folder = tmp_path / str(threads)
        paths = write_report(report("text"), "Title", [], folder, threads)
        assert set(paths) == {path for path in folder.rglob("*") if path.is_file()}
        contents.append({path.name: path.read_bytes() for path in paths})
    assert list(contents[0]) == ["t.csv", "a.png", "a.svg", "b.png", "b.svg", "report.html"]
    assert contents[0] == contents[1]
    assert Image.open(io.BytesIO(contents[0]["a.png"])).size == (400, 300)


def test_users_text_is_never_markup(tmp_path):
    html = write_report(report(MARKUP), MARKUP, [MARKUP], tmp_path, 1)[-1].read_text("utf-8")
    assert "<b " not in html
    assert 'onclick="' not in html
    assert "&lt;b onclick" in html


def test_a_units_page_gets_a_safe_file_of_its_own(tmp_path):
    names = ["St. Mary's", "st mary s", "../../up", "CON", "", "病院", MARKUP]
    pages = [Page(name, name, [name], []) for name in names]
    paths = write_report(replace(report("text"), sections=[], pages=pages), "Title", [], tmp_path, 1)
    stems = [path.stem for path in paths if path.parent == tmp_path / "units"]
    assert stems == ["St-Mary-s", "st-mary-s_2", "up", "unit-CON", "unit", "病院", "script-b-onclick-x"]
    assert not any("<b " in path.read_text("utf-8") for path in paths)


def test_a_listing_needs_its_table(tmp_path):
    with pytest.raises(ValueError, match="lacks"):
        write_report(replace(report("text"), tables={}), "Title", [], tmp_path, 1)


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_csv_keeps_text_as_text_and_numbers_in_full(dtype):
    labels = ["=1+1", "+x", "-2+3", "@SUM(A1)", " =1", "a\r=1", "-1", "007", "NA"]
    table = pd.DataFrame({"=label": pd.Series(labels, dtype=dtype), "value": -1 / 3})
    header, *rows = csv.reader(io.StringIO(csv_text(table)))
    assert header == ["'=label", "value"]
    assert [row[0] for row in rows] == ["'=1+1", "'+x", "'-2+3", "'@SUM(A1)", "' =1", "a\n=1", *labels[6:]]
    assert {float(row[1]) for row in rows} == {-1 / 3}
