"""A report as one HTML file that needs nothing beside it."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ratepool.reporting.numbers import MISSING, level
from ratepool.reporting.report import Listing, Page, Plot, Report, SmallPrint, Subheading, Verdict, blocks_of

if TYPE_CHECKING:
    from ratepool.reporting.render import Picture

ROWS_SHOWN = 200  # of a searchable table at first; the rest wait as data, so that the page opens at once
ROWS_HELD = 25_000  # beyond this only the CSV has them
MOST_BYTES = 10_000_000  # of a page, so that it can be mailed
NUMBER = re.compile(r"[<>≤≥]?\s*[-−+]?(∞|\d[\d,.]*(e[-−+]\d+)?)%?($| \(| to | ?/| of )")

templates = Environment(
    loader=PackageLoader("ratepool.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
templates.tests["plot"] = lambda block: isinstance(block, Plot)
templates.tests["subheading"] = lambda block: isinstance(block, Subheading)
templates.tests["small_print"] = lambda block: isinstance(block, SmallPrint)
templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
templates.filters["link"] = partial(quote, safe="/#")
templates.filters["level"] = level
templates.globals["rows_shown"] = ROWS_SHOWN


@dataclass(frozen=True)
class Frame:
    """What a page says of itself, beside its report."""

    day: str = ""  # of the fit, so that writing the page again does not change it
    home: str = ""  # its folder under results/, if it is in one
    interval: float | None = None  # unless each table states its own


def page(
    report: Report,
    title: str,
    notes: Sequence[str],
    frame: Frame,
    pictures: Mapping[str, Picture],
    unit_files: Sequence[str] = (),
) -> str:
    """Long tables give up rows until the page is small enough."""

    def holding(rows: int) -> str:
        return templates.get_template("report.html").render(
            report=report,
            title=title,
            notes=[note for note in notes if note not in report.answer],
            frame=frame,
            pictures=pictures,
            unit_files=unit_files,
            grid=partial(_grid, most=rows),
            spots=_spots(report, pictures, rows),
        )

    rows = ROWS_HELD
    while len((html := holding(rows)).encode()) >= MOST_BYTES and rows > ROWS_SHOWN:
        rows //= 2
    return html


def unit_page(one: Page, source: str, verdict: Verdict, day: str, pictures: Mapping[str, Picture]) -> str:
    """`source` is the title of the report that it comes from."""
    return templates.get_template("unit.html").render(
        page=one,
        title=f"{source}: {one.title}",
        verdict=verdict,
        frame=Frame(day),
        pictures=pictures,
        grid=partial(_grid, most=ROWS_HELD),
        spots={},
    )


def _spots(report: Report, pictures: Mapping[str, Picture], most: int) -> dict[str, dict]:
    """By figure, those that a table on the page can ask for."""
    listed = {
        (listing.of, label)
        for listing in blocks_of(report.sections, Listing)
        if listing.of
        for label in listing.cells.iloc[:most, 0]
    }
    return {
        plot.name: {
            label: at for label, at in pictures[plot.name].spots.items() if (plot.of, label) in listed
        }
        for plot in blocks_of(report.sections, Plot)
    }


def _grid(listing: Listing, most: int) -> dict[str, Any]:
    """A listing's cells, which columns after the first hold numbers, and what its script needs."""
    rows = listing.cells.head(most).astype(object).fillna("").to_numpy().tolist()
    columns = range(listing.cells.shape[1])
    numeric = [at > 0 and _is_numeric([row[at] for row in rows[:ROWS_SHOWN]]) for at in columns]
    grid = {"rows": rows, "numeric": numeric}
    if not listing.searchable:
        return grid
    ranks = {
        at: _ranks(np.asarray(listing.values[heading], float)[:most])
        for at, heading in enumerate(listing.cells.columns)
        if heading in listing.values
    }
    return grid | {"data": {"rows": [list(map(str, row)) for row in rows], "ranks": ranks}}


def _is_numeric(cells: list[Any]) -> bool:
    if any(getattr(cell, "keeps_lines", False) for cell in cells):
        return False
    texts = [text for text in map(str, cells) if text not in ("", MISSING)]
    return 2 * sum(bool(NUMBER.match(text)) for text in texts) > len(texts)


def _ranks(values: np.ndarray) -> list[int]:
    """They sort as the values do, in less space. A missing value has 0."""
    return pd.Series(values).rank(method="dense").fillna(0).astype(int).tolist()
