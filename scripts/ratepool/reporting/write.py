"""A report to its files: tables, figures, the units' pages and the report's own."""

import multiprocessing
import re
import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from ratepool.reporting.page import Frame, page, templates, unit_page
from ratepool.reporting.prose import compile_prose
from ratepool.reporting.render import render
from ratepool.reporting.report import Listing, Page, Plot, Report, Verdict, blocks_of
from ratepool.reporting.spreadsheet import csv_text
from ratepool.reporting.style import new_figure

UNDATED = Frame()
LONGEST_STEM = 60
DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # no file on Windows has these names

_jobs: list[Callable[[], Any]] = []  # a worker's copy, inherited by forking since a closure cannot be pickled


def write_report(
    report: Report, title: str, notes: Sequence[str], folder: Path, threads: int = 1, frame: Frame = UNDATED
) -> list[Path]:
    """Write each file, the page last, and return their paths."""
    plots = blocks_of(report.sections, Plot)
    if len({plot.name for plot in plots}) < len(plots):
        raise ValueError(f"Two plots share a name: {[plot.name for plot in plots]}")
    if absent := {listing.source for listing in blocks_of(report.sections, Listing)} - set(report.tables):
        raise ValueError(f"Listings cite tables that the report lacks: {sorted(absent)}")

    rendered = _run_all([partial(render, plot.draw) for plot in plots], threads)
    pictures = dict(zip((plot.name for plot in plots), rendered, strict=True))
    written = [
        _write(folder / "tables" / f"{name}.csv", csv_text(table)) for name, table in report.tables.items()
    ]
    for name, picture in pictures.items():
        written.append(_write(folder / "figures" / f"{name}.png", picture.png))
        written.append(_write(folder / "figures" / f"{name}.svg", picture.svg))
    files = [f"units/{stem}.html" for stem in file_stems([one.name for one in report.pages])]
    jobs = [
        partial(_write_unit_page, folder / file, one, title, report.verdict, frame.day)
        for file, one in zip(files, report.pages, strict=True)
    ]
    written += _run_all(jobs, threads)
    return [*written, _write(folder / "report.html", page(report, title, notes, frame, pictures, files))]


def warm_up() -> None:
    """Pays the costs of a first report, in a process from which many will be forked."""
    compile_prose()
    for name in templates.list_templates():
        templates.get_template(name)
    render(lambda: new_figure(1, width=1)[0])


def file_stems(names: Sequence[str]) -> list[str]:
    """Names that are safe on any system, and distinct even where letter case is ignored."""
    stems: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFKC", name))[:LONGEST_STEM].strip("-")
        stem = plain = f"unit-{plain}".strip("-") if not plain or DEVICES.fullmatch(plain) else plain
        number = 1
        while stem.casefold() in stems:
            number += 1
            stem = f"{plain}_{number}"
        stems[stem.casefold()] = stem
    return list(stems.values())


def _write_unit_page(path: Path, one: Page, title: str, verdict: Verdict, day: str) -> Path:
    """Its figures are pixels alone, since the order of an SVG's points would tell which unit each is."""
    pictures = {plot.name: render(plot.draw, pixels_only=True) for plot in blocks_of(one.sections, Plot)}
    return _write(path, unit_page(one, title, verdict, day, pictures))


def _write(path: Path, content: bytes | str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def _run_all[T](jobs: Sequence[Callable[[], T]], threads: int) -> list[T]:
    workers = min(threads, len(jobs))
    if workers < 2:
        return [job() for job in jobs]
    # Not a Pool, which ends its workers by a signal that they can miss, and waits for ever if one dies.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _jobs.extend, (jobs,)) as pool:
        return list(pool.map(_run_inherited, range(len(jobs))))


def _run_inherited(position: int) -> Any:
    return _jobs[position]()
