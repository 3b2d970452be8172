"""A report as one HTML file that needs nothing beside it."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from ratepool.reporting.report import Listing, Page, Plot, Report, Verdict

if TYPE_CHECKING:
    from ratepool.reporting.render import Picture

ROWS_SHOWN = 200  # of a searchable table at first; the rest wait as data, so that the page opens at once
ROWS_HELD = 50_000  # beyond this only the CSV has them
NUMBER = re.compile(r"[<>≤≥]?\s*[-−+]?(∞|\d[\d,.]*(e[-−+]\d+)?)%?($| \(| to |/| of )")

templates = Environment(
    loader=PackageLoader("ratepool.reporting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
templates.tests["plot"] = lambda block: isinstance(block, Plot)
templates.filters["base64"] = lambda content: base64.b64encode(content).decode()


def page(
    report: Report,
    title: str,
    notes: Sequence[str],
    pictures: Mapping[str, Picture],
    unit_files: Sequence[str] = (),
) -> str:
    notes = [note for note in notes if note not in report.answer]
    return templates.get_template("report.html").render(
        report=report, title=title, notes=notes, pictures=pictures, unit_files=unit_files, has_files=True
    )


def unit_page(one: Page, source: str, verdict: Verdict, pictures: Mapping[str, Picture]) -> str:
    """`source` is the title of the report that it comes from."""
    return templates.get_template("unit.html").render(
        page=one, title=f"{source}: {one.title}", verdict=verdict, pictures=pictures, has_files=False
    )


def _grid(listing: Listing) -> dict[str, list]:
    """A listing's cells as text, and which of its columns hold mostly numbers."""
    rows = listing.cells.head(ROWS_HELD).astype(object).fillna("").map(str).to_numpy().tolist()
    numeric = [
        2 * sum(bool(NUMBER.match(row[column])) for row in rows[:ROWS_SHOWN])
        > sum(row[column] not in ("", "–") for row in rows[:ROWS_SHOWN])
        for column in range(listing.cells.shape[1])
    ]
    return {"rows": rows, "numeric": numeric}


templates.globals |= {"grid": _grid, "rows_shown": ROWS_SHOWN}
