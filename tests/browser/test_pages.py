"""The pages as a reader meets them, in headless Chromium."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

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

    def open_file(path):
        page.goto(path.as_uri())
        opened.append(page.url)
        return page

    yield open_file
    page.close()
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == opened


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
