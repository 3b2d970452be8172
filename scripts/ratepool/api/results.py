"""What a `Fit` needs of an analysis, whether it was made just now or read from its folder."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from ratepool.settings import Analysis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = "report.html"


class AnalysisResults(ABC):
    summary: dict[str, Any]  # as in summary.json
    notes: Sequence[str]  # on the data
    caveats: Sequence[str] = ()  # on the results themselves
    table_names: Sequence[str]
    figure_names: Sequence[str]
    parts: Mapping[str, AnalysisResults] = {}
    unfinished: Mapping[str, str] = {}  # each other part, and why it has no results

    def tree(self) -> xr.DataTree:
        """Of an analysis with no parts."""
        raise NotImplementedError

    def inputs(self) -> tuple[Analysis, Any]:
        """Likewise: the settings, and the data as their kind loaded them."""
        raise NotImplementedError

    @abstractmethod
    def csv(self, name: str) -> str: ...

    @abstractmethod
    def figure(self, name: str) -> Figure: ...

    @abstractmethod
    def page(self) -> str: ...

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Write the files for readers, those of its parts included."""
