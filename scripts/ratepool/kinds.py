"""The kinds of analysis. Each is a package with `settings`, `data` and `reporting`, and a fitter."""

from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

from ratepool.problems import Caution
from ratepool.settings import Analysis


@dataclass(frozen=True)
class Kind:
    """Its modules are imported on use, so that a run with nothing to do stays quick."""

    package: str
    fitter: str  # the package whose `fit` takes its model input
    programs: tuple[str, ...] = ()  # under stan/; a run compiles the first ahead, a fit any other it needs

    @property
    def settings(self) -> type[Analysis]:
        return self._module("settings").Settings

    def load(self, settings: Analysis) -> Any:
        return self._module("data").load(settings)

    def fit(self, model_input: Any, settings: Analysis, threads: int) -> Any:
        return import_module(f"ratepool.{self.fitter}").fit(model_input, settings, threads)

    def report(self, data: Any, tree: Any, settings: Analysis) -> Any:
        """The kind's report, with the notes on the data that qualify its answer beside that answer."""
        made = self._module("reporting").report(data, tree, settings)
        cautions = [str(note) for note in data.notes if isinstance(note, Caution)]
        return replace(made, answer=made.answer and [*made.answer, *cautions])

    def _module(self, name: str) -> Any:
        return import_module(f"ratepool.{self.package}.{name}")


KINDS = {
    "rates": Kind("designs.rates", "engine", ("glmm", "glmm_integrated")),
    "meta": Kind("designs.meta", "engine", ("glmm",)),
    "metropolis": Kind("metropolis", "metropolis.fitting"),
}
