"""The object that `fit` and `open` return."""

import os
import warnings
from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
import xarray as xr

from ratepool.api import display
from ratepool.api.catalogue import Catalogue
from ratepool.api.keywords import Data, as_typed, require_whole
from ratepool.api.pages import standing_alone
from ratepool.api.predicting import SHARED, by_index, predictor, source_of
from ratepool.api.results import AnalysisResults
from ratepool.api.session import session
from ratepool.api.tables import read_csv
from ratepool.problems import Caution, InputError, suggestion
from ratepool.settings import Analysis
from ratepool.workflow.export import require_unused

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Fit:
    """A checked analysis. `ratepool.fit` and `ratepool.open` make one.

    After a failed verdict it has its diagnostics and its draws, and asking for an estimate raises
    `InputError`. With `each`, `variants` or a whole review it is the overview, and each fit is in `parts`.
    """

    def __init__(self, results: AnalysisResults, progress: bool = True) -> None:
        self._results, self._progress = results, progress

    @property
    def verdict(self) -> Literal["pass", "caution", "fail"]:
        """Whether the draws can be trusted. It says nothing of the finding."""
        return self._results.summary["verdict"]["level"]

    @property
    def answer(self) -> list[str]:
        """The sentences that open the report. A failed fit has none."""
        return list(self._results.summary["answer"])

    @property
    def notes(self) -> list[str]:
        """What reading the data assumed or left out."""
        return [str(note) for note in self._results.notes]

    @property
    def summary(self) -> dict[str, Any]:
        """As in summary.json: `verdict` with its cause and advice, `headlines`, `conclusions`, `settings`."""
        return deepcopy(self._results.summary)

    @property
    def parameters(self) -> pd.DataFrame:
        """The model's parameters, as in parameters.csv."""
        return self._estimated("parameters")

    @property
    def estimates(self) -> pd.DataFrame:
        """The quantities derived from them, as in estimates.csv."""
        return self._estimated("estimates")

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Each table of the report, by the stem of its CSV file."""
        names = self._results.table_names
        return Catalogue(names, self._table, lambda name: self._why_no("table", name, names))

    @property
    def figures(self) -> Mapping[str, Figure]:
        """Each figure of the report, by the stem of its file. It is drawn anew, and pyplot never sees it."""
        names = self._results.figure_names
        return Catalogue(names, self._figure, lambda name: self._why_no("figure", name, names))

    @cached_property
    def parts(self) -> Mapping[str, Fit]:
        """The fit of each part and variant, by its name in the overview. Empty for a plain analysis."""
        fits = {name: Fit(part, self._progress) for name, part in self._results.parts.items()}
        return Catalogue(list(fits), fits.__getitem__, self._why_no_part)

    @cached_property
    def idata(self) -> xr.DataTree:
        """The draws, for ArviZ. They are a copy, so that changing them changes nothing here."""
        with session():
            if self._has_parts:
                raise InputError(self._obstacle)
            return self._results.tree().copy(deep=True)

    def predict(
        self,
        rows: Data,
        *,
        groups: Literal["known", "new", "typical"] = "known",
        scale: Literal["rate", "count"] = "rate",
        seed: int | None = None,
        **reading: Any,
    ) -> xr.DataArray:
        """Draws for new rows, with the dimensions chain, draw and row.

        Args:
            rows: The predictors and groups, and for counts the trials or exposure.
            groups: "known" gives a group in the data its own effect, and draws one for any other. "new"
                draws one for every group. "typical" sets them all to zero.
            scale: "rate", per one trial or unit of exposure, or "count".
            seed: For new groups' effects and for counts. By default, the fit's.
            **reading: The config's keys for reading a file, such as `sheet`, `select` and `missing`.
        """
        with session(self._progress):
            require_whole("seed", seed, least=0)
            module, settings, data = self._predicting()
            source = source_of(rows, "predict", settings.model_dump(include=SHARED) | reading)
            tree = self._results.tree()
            draws = module.predict(data, tree, settings, source, groups=groups, scale=scale, seed=seed)
        return _cautioned(by_index(draws, rows))

    def poststratify(
        self, cells: Data, size: str, by: str | Sequence[str | list[str]] | None = None, **reading: Any
    ) -> pd.DataFrame:
        """The rate in a whole population and in its parts, as the config's `poststratify` gives it.

        Args:
            cells: A row for each cell of the population, with its predictors, groups and size.
            size: The column of sizes.
            by: A column to divide the population by, or several. A list among them crosses its columns.
            **reading: As for `predict`.
        """
        with session(self._progress):
            module, settings, data = self._predicting()
            source = source_of(cells, "poststratify", reading)
            columns = as_typed({"size": size, "by": () if by is None else by})
            table = module.poststratify(data, self._results.tree(), settings, source, **columns)
        return _cautioned(table)

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the report as one HTML file that needs no other, and return its path."""
        file = Path(path).expanduser()
        with session(self._progress):
            if file.suffix.lower() not in (".html", ".htm"):
                raise InputError(f"A report is a web page, so give {file} a name that ends in .html.")
            page = standing_alone(self._results.page())
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(page, encoding="utf-8")
        return file

    def export(self, folder: str | os.PathLike[str]) -> Path:
        """Write the report with its tables, figures, units' pages and parts, into a new or empty folder."""
        target = Path(folder).expanduser()
        with session(self._progress):
            require_unused(target)
            target.mkdir(parents=True, exist_ok=True)
            self._results.export(target)
        return target

    def __repr__(self) -> str:
        return display.shown(self._results, "fit.txt")

    def _repr_html_(self) -> str:
        return display.shown(self._results, "fit.html")

    def __reduce__(self) -> tuple[type[Fit], tuple[AnalysisResults, bool]]:
        return Fit, (self._results, self._progress)

    @property
    def _has_parts(self) -> bool:
        return "parts" in self._results.summary

    @property
    def _obstacle(self) -> str:
        """Why it gives no estimates, if it gives none."""
        if self._has_parts:
            first = next(iter(self._results.parts), "NAME")
            return f"This analysis has parts, each with a fit of its own. Take one, as in .parts[{first!r}]."
        if self.verdict != "fail":
            return ""
        verdict = self._results.summary["verdict"]
        advice = f" Try the setting {verdict['advice']}" if verdict["advice"] else ""
        return f"The fit failed its checks, so its estimates are withheld. {verdict['cause']}{advice}"

    def _predicting(self) -> tuple[Any, Analysis, Any]:
        """The kind's module, the settings and the data."""
        module = predictor(self._results.summary["settings"]["model"])
        if self._obstacle:
            raise InputError(self._obstacle)
        return module, *self._results.inputs()

    def _estimated(self, name: str) -> pd.DataFrame:
        if self._obstacle:
            raise InputError(self._obstacle)
        return self.tables[name]

    def _table(self, name: str) -> pd.DataFrame:
        with session():
            return read_csv(self._results.csv(name))

    def _figure(self, name: str) -> Figure:
        with session(self._progress):
            return self._results.figure(name)

    def _why_no(self, kind: str, name: str, names: Sequence[str]) -> str:
        hint = suggestion(str(name), names) if names else " ".join(self._results.caveats)
        return " ".join(filter(None, [f"There is no {kind} {name!r}.", self._obstacle or hint]))

    def _why_no_part(self, name: str) -> str:
        if reason := self._results.unfinished.get(name):
            return f"The part {name!r} has no fit. {reason}"
        hint = (
            suggestion(str(name), self._results.parts) if self._results.parts else "This analysis has none."
        )
        return f"There is no part {name!r}. {hint}"


def _cautioned[T: (xr.DataArray, pd.DataFrame)](result: T) -> T:
    """Warns where a report would put a note beside its answer, as for rows that were left out."""
    for note in result.attrs["notes"]:
        if isinstance(note, Caution):
            warnings.warn(str(note), stacklevel=3)
    return result
