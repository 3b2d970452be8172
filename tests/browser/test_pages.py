"""The pages as a reader meets them, in headless Chromium."""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from ratepool.reporting.report import Listing, Report, Section, Verdict
from ratepool.reporting.write import write_report

pytestmark = pytest.mark.browser
PAGES = ["index.html", *(f"{name}/report.html" for name in ("bicycles", "beta_blockers", "regression"))]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open a file on a phone. The test fails if the page logs an error or asks for anything else."""
    page, errors, requests, opened = browser.new_page(viewport={"width": 360, "height": 740}), [], [], []
    page.context.set_offline(True)
    page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("request", lambda request: requests.append(request.url))

    def open_file(path, width=360):
        page.set_viewport_size({"width": width, "height": 740})
        page.goto(path.as_uri())
        opened.append(page.url)
        return page

    yield open_file
    page.close()
    assert errors == []
    assert {url.partition("#")[0] for url in requests if not url.startswith(("data:", "blob:"))} == set(
        opened
    )


def column(listing, position):
    return listing.locator(f"tbody td:nth-child({position + 1})").all_inner_texts()


@pytest.mark.parametrize("name", PAGES)
def test_a_page_mailed_alone_is_whole_and_fits_a_phone(visit, worked_results, tmp_path, name):
    page = visit(Path(shutil.copy(worked_results / name, tmp_path)))
    assert page.locator("h1").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    pictures = page.evaluate("[...document.images].map(image => [image.naturalWidth, image.alt])")
    assert all(width and alt for width, alt in pictures)
    assert pictures or name == "index.html"
    leaving = page.locator('a[href]:not([href^="#"])').count()
    assert leaving == 0 or name == "index.html"


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(visit, worked_results, name):
    page = visit(worked_results / name)
    links = [urlsplit(link) for link in page.evaluate("[...document.links].map(link => link.href)")]
    assert links
    for link in links:
        assert link.scheme == "file"
        assert Path(url2pathname(link.path)).is_file()
        if link.fragment and link.path == urlsplit(page.url).path:
            assert page.locator(f'[id="{link.fragment}"]').count() == 1


def test_the_table_of_units_sorts_and_searches(visit, worked_results):
    listing = visit(worked_results / "bicycles/report.html").locator(".searchable", has_text="Raw rate")
    labels = column(listing, 0)
    position = next(
        i
        for i, cell in enumerate(listing.locator("tbody tr").first.locator("td").all())
        if "%" in cell.inner_text()
    )
    for descending in (False, True):
        listing.locator("th button").nth(position).click()
        rates = [float(text.partition("%")[0].lstrip("<>")) for text in column(listing, position)]
        assert rates == sorted(rates, reverse=descending)
    assert sorted(column(listing, 0)) == sorted(labels) != column(listing, 0)
    listing.locator("input").fill("no such unit")
    assert column(listing, 0) == []
    listing.locator("input").fill(labels[-1])
    assert labels[-1] in column(listing, 0)


def test_a_table_of_21000_rows_stays_light_and_all_within_reach(visit, tmp_path):
    units = range(21_000)
    cells = pd.DataFrame(
        {
            "Unit": [*(f"unit {i}" for i in units[:-1]), "Zoë </script><b>"],
            "Count": [f"{i * 7919 % 21_000 - 5:,}".replace("-", "−") for i in units],
            "Chance": ["–", ">99%", "99%", "1%", "<1%", *["50%"] * 20_995],
            **{f"Rate {j}": [f"{i / 300:.1f}% (10.5% to 72.5%)" for i in units] for j in range(6)},
        }
    )
    section = Section("A" * 200, [Listing(cells, "Units", "units", searchable=True)])
    path = write_report(
        Report(Verdict("pass", "Fine."), {"units": cells}, [], [section]), "B" * 200, [], tmp_path, 1
    )[-1]
    assert path.stat().st_size < 10e6

    page = visit(path)
    listing = page.locator(".searchable")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert len(column(listing, 0)) == 200
    listing.get_by_text("Show more").click()
    assert len(column(listing, 0)) == 400
    for position, first in [
        (1, ["−5", "−4"]),
        (1, ["20,994", "20,993"]),
        (2, ["<1%", "1%"]),
        (2, [">99%", "99%"]),
    ]:
        listing.locator("th button").nth(position).click()
        assert column(listing, position)[:2] == first
    listing.locator("input").fill("ZOE")
    assert column(listing, 0) == ["Zoë </script><b>"]


def units_table(page):
    return page.locator(".searchable", has_text="Raw rate")


def saved(page, block, kind):
    with page.expect_download() as download:
        block.get_by_text(f"Save {kind}").click()
    return download.value.path().read_bytes()


def test_the_finding_comes_first_and_the_checks_are_folded(visit, worked_results):
    page = visit(worked_results / "beta_blockers/report.html")
    assert page.locator("main p").first.inner_text().startswith("Across 22 studies")
    assert page.locator(".badge").count() == 0
    assert page.locator(".verdict").inner_text().startswith("The computation passed.")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d", page.locator("time").inner_text())
    detail = page.get_by_text("highest R-hat")
    assert not detail.is_visible()
    page.get_by_role("link", name="Can the draws be trusted?").click()
    assert detail.is_visible()


def test_a_page_mailed_alone_saves_its_figures_and_tables(visit, worked_results, tmp_path):
    folder = worked_results / "beta_blockers"
    page = visit(Path(shutil.copy(folder / "report.html", tmp_path)))
    forest = page.locator("#figure-forest")
    svg = saved(page, forest, "SVG")
    assert svg == (folder / "figures/forest.svg").read_bytes()
    assert ElementTree.fromstring(svg).tag.endswith("svg")
    png, filed = Image.open(io.BytesIO(saved(page, forest, "PNG"))), Image.open(folder / "figures/forest.png")
    assert png.width == 3 * filed.width // 2
    assert np.mean(png.convert("L")) == pytest.approx(np.mean(filed.convert("L")), abs=3)
    table = pd.read_csv(io.BytesIO(saved(page, page.locator('.listing[data-name="studies"]'), "CSV")))
    assert table.iloc[0, :3].tolist() == ["1", "3 of 38", "3 of 39"]
    sources = page.evaluate("[...document.images].map(image => image.src.split(',')[1])")
    assert all((tmp_path / "report.html").read_text().count(source) == 1 for source in sources)


def test_a_saved_table_has_every_row_and_no_formula(visit, tmp_path):
    cells = pd.DataFrame({"Unit": ["=1+1", 'a "b", c', *map(str, range(300))], "Change": "−1.5"})
    section = Section("Units", [Listing(cells, "Units", "units", searchable=True)])
    page = visit(
        write_report(Report(Verdict("pass", ""), {"units": cells}, [], [section]), "", [], tmp_path)[-1]
    )
    table = pd.read_csv(io.BytesIO(saved(page, page, "CSV")))
    assert table["Unit"].tolist() == ["'=1+1", *cells["Unit"][1:]]
    assert set(table["Change"]) == {-1.5}


@pytest.mark.parametrize("query", ["37", "block 37", " Block  37 "])
def test_a_search_puts_the_named_block_first_and_rings_it(visit, worked_results, query):
    page = visit(worked_results / "bicycles/report.html", 1280)
    listing = units_table(page)
    listing.locator("input").fill(query)
    first = listing.locator("tbody tr").first.locator("td").all_inner_texts()
    assert first[:4] == ["37", "No flag", "fairly busy", "no bike route"]
    assert listing.locator("output").inner_text() == f"{len(column(listing, 0))} of 58 rows match"
    listing.locator(".found a").first.click()
    expect(page.locator("#figure-funnel .ring")).to_be_in_viewport()


def test_a_ring_is_on_its_units_point(visit, worked_results):
    page = visit(worked_results / "bicycles/report.html", 1280)
    units_table(page).get_by_role("button", name="28", exact=True).click()
    for name in ("funnel", "caterpillar"):
        ring = page.locator(f"#figure-{name} .ring").first
        image = Image.open(io.BytesIO(ring.screenshot())).convert("RGB")
        red, _, blue = image.getpixel((image.width // 2, image.height // 2))
        assert blue > red + 100  # of an alarm for a low rate, which no other block has


def test_rounded_rates_sort_on_their_full_values(visit, worked_results):
    listing = units_table(visit(worked_results / "bicycles/report.html"))
    units = pd.read_csv(worked_results / "bicycles/tables/units.csv", dtype={"label": str})
    for heading, name in [("Smoothed", "adjusted_mean"), ("Risk-standardised", "standardised_median")]:
        listing.locator("th button", has_text=heading).click()
        assert column(listing, 0) == units.sort_values(name)["label"].tolist()


def test_the_box_and_the_rows_agree_after_going_back(visit, worked_results):
    page = visit(worked_results / "bicycles/report.html")
    listing = units_table(page)
    listing.locator("input").fill("block 37")
    page.locator("#figure-funnel img").click()
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    assert column(listing, 0) == ["37"]
    visit(worked_results / "index.html").go_back()
    expect(listing.locator("input")).to_have_value("block 37")
    expect(listing.locator("tbody tr")).to_have_count(1)


def test_on_a_phone_figures_enlarge_and_row_labels_stay(visit, worked_results):
    page = visit(worked_results / "bicycles/report.html", 390)
    page.locator("#figure-funnel").get_by_text("Enlarge").click()
    assert page.locator("dialog img").bounding_box()["width"] / (7 * 72) * 7 > 11  # pixels of 7-point text
    page.get_by_role("button", name="Close").click()
    listing = units_table(page)
    expect(listing.locator(".sideways")).to_be_visible()
    label = listing.locator("tbody td").first
    before = label.bounding_box()["x"]
    assert listing.locator(".scroll").evaluate("box => (box.scrollLeft = 9999, box.scrollLeft)") > 100
    assert label.bounding_box()["x"] == before


@pytest.mark.parametrize("name", PAGES)
def test_on_a_laptop_with_a_wide_font_nothing_is_hidden(visit, worked_results, name):
    page = visit(worked_results / name, 1280)
    page.add_style_tag(content="body { font-family: 'DejaVu Sans' }")
    page.evaluate("dispatchEvent(new Event('beforeprint')), dispatchEvent(new Event('resize'))")
    boxes = "[document.documentElement, ...document.querySelectorAll('.scroll')]"
    assert not any(page.evaluate(f"{boxes}.map(box => box.scrollWidth - box.clientWidth)"))


def test_each_run_of_the_lesson_links_to_its_section(visit, worked_results):
    page = visit(worked_results / "regression/report.html")
    links = page.locator('.listing[data-name="runs"] td a').all()
    assert len(links) == 8
    for link in links:
        assert link.inner_text() in page.locator(f"{link.get_attribute('href')} h2").inner_text()


def test_a_report_leads_to_what_a_second_run_changed(visit, worked_results, tmp_path):
    project = shutil.copytree(worked_results.parent, tmp_path / "a copy", ignore=shutil.ignore_patterns(".*"))
    data, untouched = project / "data/meta.asc", project / "results/bicycles/report.html"
    data.write_text(re.sub(r"(?m)^(\s*22\s+)39\b", r"\g<1>139", data.read_text()))
    subprocess.run([Path(sys.executable).with_name("ratepool"), "run"], cwd=project, check=True)
    assert untouched.read_bytes() == (worked_results / "bicycles/report.html").read_bytes()

    visit(project / "results/index.html")
    page = visit(project / "results/beta_blockers/report.html")
    page.get_by_role("link", name="What changed").click()
    changes = page.locator("#changes")
    expect(changes).to_be_in_viewport()
    assert re.search(r"39\D+139", changes.inner_text())
    before, now = changes.locator("tbody tr").first.locator("td").all_inner_texts()[1:3]
    assert float(now.split()[0]) < float(before.split()[0]) == 0.79
