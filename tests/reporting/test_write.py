import csv
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from ratepool.reporting import page, style
from ratepool.reporting.page import Frame
from ratepool.reporting.palette import in_few_colours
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


def test_a_units_page_is_dated_and_has_nothing_that_tells_the_others_apart(tmp_path):
    def draw():
        figure, axes = style.new_figure(1.5, width=2)
        style.note_spots(axes, ["Elsewhere"], [0.5], [0.5])
        return figure

    sections = [Section("Among others", [Plot("funnel", draw, "", "", of="ward")])]
    listed = Section("All", [Listing(pd.DataFrame({"Ward": ["Elsewhere"]}), "", "t", True, of="ward")])
    made = replace(report("text"), sections=[*sections, listed], pages=[Page("Here", "Here", [], sections)])
    *_, own, whole = write_report(made, "Title", [], tmp_path, frame=Frame("2026-03-01", "audit"))
    for text in ('"Elsewhere":[[', "image/svg+xml;base64", "index.html"):
        assert text in whole.read_text("utf-8")
        assert text not in own.read_text("utf-8")
    assert "2026-03-01" in own.read_text("utf-8")


def test_a_parts_page_leads_up_to_its_overview_and_the_index(tmp_path):
    html = page.page(replace(report("text"), sections=[]), "Title", [], Frame(home="review/parts/1.1"), {})
    for link in ("../../report.html", "../../../index.html", "../../../index.html#changes"):
        assert f'href="{link}"' in html


def test_tables_give_up_rows_to_keep_a_page_small(monkeypatch):
    monkeypatch.setattr(page, "MOST_BYTES", 400_000)
    cells = pd.DataFrame({"Unit": [f"病院 {'x' * 90} {at}" for at in range(5000)]})
    sections = [Section("Units", [Listing(cells, "Units", "t", True)] * 2)]
    html = page.page(replace(report("text"), sections=sections), "Title", [], Frame(), {})
    assert len(html.encode()) < 400_000
    assert html.count("Only the first 781 rows") + html.count("Only the first 1,562 rows") == 2


def test_few_colours_keep_white_a_pale_tint_and_a_smooth_ramp():
    pixels = np.full((40, 256, 4), 255, np.uint8)
    pixels[10:20, :, :3] = (244, 246, 248)
    pixels[20:30, :, :2] = np.arange(256)[:, None]
    reduced = np.asarray(in_few_colours(Image.fromarray(pixels)).convert("RGBA"), int)
    assert (reduced[:20] == pixels[:20]).all()
    assert np.abs(reduced - pixels).max() <= 2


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
