"""An analysis in a form that every tool can read, so that all fit the same numbers with the same priors."""

import json
import os
import pickle
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.description import Description, describe_model
from benchmarks.simulated import write_simulated
from ratepool.config import load_config
from ratepool.kinds import KINDS
from ratepool.model.glmm import Model
from ratepool.problems import raise_if_any, suggestion
from ratepool.settings import StanAnalysis


@dataclass(frozen=True)
class Case:
    settings: StanAnalysis
    model_input: Model

    @cached_property
    def description(self) -> Description | None:
        return describe_model(self.model_input)

    def write(self, folder: Path) -> None:
        """Write data.csv and model.json for the peers, and case.pickle for ratepool."""
        (folder / "case.pickle").write_bytes(pickle.dumps((self.settings, self.model_input, cores())))
        if described := self.description:
            described.table.to_csv(folder / "data.csv", index=False)
            model = {key: getattr(described, key) for key in ("family", "terms", "parameters", "baseline")}
            sampler = self.settings.sampler
            model["run"] = {"chains": sampler.chains, "draws": sampler.draws, "cores": cores()}
            (folder / "model.json").write_text(json.dumps(model))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def load_cases(config: Path, simulated: Path, names: list[str] | None, draws: int | None) -> list[Case]:
    analyses = {
        settings.name: settings
        for settings in [*load_config(config), *load_config(write_simulated(simulated))]
        if isinstance(settings, StanAnalysis) and not settings.prior_only
    }
    unknown = [name for name in names or () if name not in analyses]
    raise_if_any(f"There is no case '{name}'. {suggestion(name, analyses)}" for name in unknown)
    cases = []
    for name in names or analyses:
        settings = analyses[name]
        sampler = settings.sampler.model_copy(update={"draws": draws or settings.sampler.draws})
        settings = settings.model_copy(update={"sampler": sampler})
        cases.append(Case(settings, KINDS[settings.model].load(settings).model_input))
    return cases
