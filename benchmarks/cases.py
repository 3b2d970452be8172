"""An analysis in a form that every tool can read, so that all fit the same numbers with the same priors."""

import json
import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.simulated import write_simulated
from ratepool.config import load_config
from ratepool.designs.meta.trials import ARMS
from ratepool.kinds import KINDS
from ratepool.model.glmm import Model
from ratepool.model.terms import INTERCEPT
from ratepool.problems import raise_if_any, suggestion
from ratepool.settings import StanAnalysis


@dataclass(frozen=True)
class Case:
    settings: StanAnalysis
    model_input: Model

    @property
    def suits_peers(self) -> bool:
        """Their workers take binomial models with random intercepts, and the arm-based model."""
        model = self.model_input
        intercepts = all(term.effects == [INTERCEPT] for term in model.groupings)
        if self.settings.model == "meta":
            return bool(model.names["cor"])
        return model.family.name == "binomial" and intercepts

    def write(self, folder: Path) -> None:
        """Write data.csv and model.json for the peers, and case.pickle for ratepool.

        The peers get the design matrix as plain columns x1, x2, ... and the groupings as g1, g2, ...
        """
        given = self.model_input
        (folder / "case.pickle").write_bytes(pickle.dumps((self.settings, given, cores())))
        if not self.suits_peers:
            return
        table, responses, parameters = _meta(given) if self.settings.model == "meta" else _rates(given)
        for parameter, prior in zip(parameters, given.priors.values(), strict=True):
            parameter |= {"prior": str(prior), "family": prior.family, "arguments": prior.arguments}
        sampler = self.settings.sampler
        run = {"chains": sampler.chains, "draws": sampler.draws, "cores": cores()}
        table.to_csv(folder / "data.csv", index=False)
        model = {"responses": responses, "parameters": parameters, **run}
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


Description = tuple[pd.DataFrame, list[str], list[dict[str, Any]]]


def _rates(counts: Model) -> Description:
    columns = {"y": counts.events.astype(int)}
    if (counts.trials != 1).any():  # otherwise the peers use their faster Bernoulli family
        columns["ny"] = counts.trials.astype(int)
    if counts.offset.any():
        columns["shift"] = counts.offset
    groups = {f"g{number}": grouping.index for number, grouping in enumerate(counts.groupings, 1)}
    predictors = _predictors(counts.design[:, len(counts.intercepts) :])
    parameters = _coefficients(predictors, bool(counts.intercepts), "y")
    parameters += [{"class": "sd", "column": group, "response": "y"} for group in groups]
    return pd.DataFrame(columns | predictors | groups), ["y"], parameters


def _meta(model: Model) -> Description:
    predictors = _predictors(model.design[::2, 1 : model.intercepts[1]])
    table = pd.DataFrame(predictors | {"g1": range(len(model.events) // 2)})
    for position, arm in enumerate(ARMS):
        table[arm] = model.events[position::2].astype(int)
        table[f"n{arm}"] = model.trials[position::2].astype(int)
    parameters = [parameter for arm in ARMS for parameter in _coefficients(predictors, True, arm)]
    parameters += [{"class": "sd", "column": "g1", "response": arm} for arm in ARMS]
    return table, list(ARMS), [*parameters, {"class": "cor", "column": "g1", "response": ""}]


def _predictors(design: Any) -> dict[str, Any]:
    return {f"x{number}": column for number, column in enumerate(design.T, 1)}


def _coefficients(predictors: dict[str, Any], has_intercept: bool, response: str) -> list[dict[str, Any]]:
    intercept = [{"class": "Intercept", "column": "Intercept", "response": response}] * has_intercept
    return intercept + [{"class": "b", "column": name, "response": response} for name in predictors]
