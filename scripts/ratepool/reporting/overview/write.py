"""An overview to its files. Its tables are whole and plain, to print and to paste."""

from collections.abc import Sequence
from pathlib import Path

from ratepool.reporting.overview import SmallPrint, Subheading
from ratepool.reporting.page import NUMBER, templates
from ratepool.reporting.render import render
from ratepool.reporting.report import Listing, Plot, Report
from ratepool.reporting.spreadsheet import csv_text

templates.tests["subheading"] = lambda block: isinstance(block, Subheading)
templates.tests["small_print"] = lambda block: isinstance(block, SmallPrint)


def write_page(report: Report, title: str, notes: Sequence[str], folder: Path) -> None:
    plots = [block for section in report.sections for block in section.blocks if isinstance(block, Plot)]
    pictures = {plot.name: render(plot.draw) for plot in plots}
    files = {f"tables/{name}.csv": csv_text(table).encode() for name, table in report.tables.items()}
    for name, picture in pictures.items():
        files |= {f"figures/{name}.png": picture.png, f"figures/{name}.svg": picture.svg}
    page = templates.get_template("overview.html")
    context = {"report": report, "title": title, "notes": notes, "pictures": pictures, "grid": _grid}
    files["report.html"] = page.render(context, has_files=True).encode()
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


def _grid(listing: Listing) -> dict[str, list]:
    """A listing's cells, and which columns after the first hold mostly numbers."""
    rows = listing.cells.astype(object).fillna("").to_numpy().tolist()
    numeric = []
    for position, column in enumerate(zip(*rows, strict=True)):
        texts = [text for text in map(str, column) if text not in ("", "–")]
        is_plain = position > 0 and not any(getattr(cell, "keeps_lines", False) for cell in column)
        numeric.append(is_plain and 2 * sum(bool(NUMBER.match(text)) for text in texts) > len(texts))
    return {"rows": rows, "numeric": numeric or [False] * listing.cells.shape[1]}
