"""The results of an analysis that was run in this process. Nothing is drawn until it is asked for."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from ratepool.api.progress import announce
from ratepool.api.results import PAGE, AnalysisResults
from ratepool.api.session import session
from ratepool.kinds import KINDS
from ratepool.reporting.report import Plot, Report, blocks_of
from ratepool.reporting.spreadsheet import csv_text
from ratepool.settings import Analysis
from ratepool.workflow.dates import today
from ratepool.workflow.keys import resolved_settings
from ratepool.workflow.steps import findings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ONE_PROCESS = 1  # more would be forked, which is unsafe where threads run, as they do in a notebook's kernel


class Reported(AnalysisResults):
    def __init__(self, settings: Analysis, report: Report, notes: Sequence[str]) -> None:
        self.report, self.notes, self.title = report, notes, settings.title or settings.name
        self.summary = {"title": self.title, "settings": resolved_settings(settings), **findings(report)}
        self.day = today()
        self.plots = {plot.name: plot for plot in blocks_of(report.sections, Plot)}
        self.table_names, self.figure_names = sorted(report.tables), sorted(self.plots)

    def __setstate__(self, arguments: tuple) -> None:
        """A report holds functions, which do not pickle, so it is made again."""
        with session():
            type(self).__init__(self, *arguments)

    def csv(self, name: str) -> str:
        return csv_text(self.report.tables[name])

    def figure(self, name: str) -> Figure:
        from ratepool.api.figures import drawn

        return drawn(self.plots[name])

    def page(self) -> str:
        announce("Drawing the report")
        with tempfile.TemporaryDirectory(prefix="ratepool-") as folder:
            self.write(replace(self.report, pages=[]), Path(folder))
            return Path(folder, PAGE).read_text(encoding="utf-8")

    def export(self, folder: Path) -> None:
        announce(f"Writing {self.title}")
        self.write(self.report, folder)

    def write(self, report: Report, folder: Path) -> None:
        from ratepool.reporting.page import Frame
        from ratepool.reporting.write import write_report

        interval = None if "parts" in self.summary else self.summary["settings"]["interval"]
        write_report(report, self.title, self.notes, folder, ONE_PROCESS, Frame(self.day, "", interval))


class Made(Reported):
    """One fit, with its report."""

    def __init__(self, settings: Analysis, data: Any, tree: xr.DataTree) -> None:
        self.settings, self.data, self.draws = settings, data, tree
        super().__init__(settings, KINDS[settings.model].report(data, tree, settings), data.notes)

    def tree(self) -> xr.DataTree:
        return self.draws

    def inputs(self) -> tuple[Analysis, Any]:
        return self.settings, self.data

    def __getstate__(self) -> tuple:
        return self.settings, self.data, self.draws
