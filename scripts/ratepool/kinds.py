"""The kinds of analysis. Each is a package with `settings`, `data` and `reporting`, and a fitter."""

from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from ratepool.parts import Part
from ratepool.problems import Caution
from ratepool.settings import Analysis


@dataclass(frozen=True)
class Kind:
    """Its modules are imported on use, so that a run with nothing to do stays quick."""

    package: str
    fitter: str  # the package whose `fit` takes its model input
    programs: tuple[str, ...] = ()  # under stan/; a run compiles the first ahead, a fit any other it needs
    builds_on: tuple[str, ...] = ()  # the kinds whose code it imports

    @property
    def settings(self) -> type[Analysis]:
        return self._module("settings").Settings

    def load(self, settings: Analysis) -> Any:
        return self.import_data().load(settings)

    def fit(self, model_input: Any, settings: Analysis, threads: int) -> Any:
        return self.import_fitter().fit(model_input, settings, threads)

    def report(self, data: Any, tree: Any, settings: Analysis) -> Any:
        """The kind's report, with the notes on the data that qualify its answer beside that answer."""
        made = self.import_reporting().report(data, tree, settings)
        cautions = [str(note) for note in data.notes if isinstance(note, Caution)]
        return replace(made, answer=made.answer and [*made.answer, *cautions])

    def split(self, settings: Analysis) -> list[Part]:
        """The parts into which the kind itself cuts an entry with no `each`. Most entries have none."""
        return self._module("parts").split(settings) if self._has("parts") else []

    def overview(self, parts: list[Any], settings: Analysis) -> Any:
        """What the kind adds to the overview of its finished parts, if anything."""
        return self._module("overview").overview(parts, settings) if self._has("overview") else None

    def gives_away(self, analyses: list[Any]) -> bool:
        """Whether the reports on these data, side by side, could tell what one of them withholds."""
        return self._has("disclosure") and self._module("disclosure").gives_away(analyses)

    def import_data(self) -> Any:
        return self._module("data")

    def import_fitter(self) -> Any:
        return import_module(f"ratepool.{self.fitter}")

    def import_reporting(self) -> Any:
        return self._module("reporting")

    def _has(self, name: str) -> bool:
        return find_spec(f"ratepool.{self.package}.{name}") is not None

    def _module(self, name: str) -> Any:
        return import_module(f"ratepool.{self.package}.{name}")


KINDS = {
    "rates": Kind("designs.rates", "engine", ("glmm", "glmm_integrated")),
    "meta": Kind("designs.meta", "engine", ("glmm",)),
    "network": Kind("designs.network", "engine", ("glmm",), builds_on=("meta",)),
    "accuracy": Kind("designs.accuracy", "engine", ("glmm",), builds_on=("meta",)),
    "metropolis": Kind("metropolis", "metropolis.fitting"),
}
