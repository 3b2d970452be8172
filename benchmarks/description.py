"""A ratepool model as the peers read it: a table of plain columns, and a formula's parts with their priors.

The table has the outcome y; n, which is trials, an exposure or a standard error; and as needed an offset
`shift`, a `study` for its baseline, predictors x1, x2, ..., groupings g1, ... and their effects' z1, ...
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.model.arms import Baselines, Deviations
from ratepool.model.contrasts import BASELINE_SD
from ratepool.model.glmm import Model
from ratepool.model.terms import INTERCEPT, Grouping, GroupTerm
from ratepool.priors import Prior

Parameters = dict[str, dict[str, str]]  # by ratepool's names


@dataclass(frozen=True)
class Description:
    table: pd.DataFrame
    family: str
    terms: list[dict[str, list[str]]]  # with one of `groups`, correlated `columns`; else one SD for them all
    parameters: list[dict[str, Any]]  # in ratepool's order, each with its class, column, group and prior
    baseline: dict[str, Any] | None  # the prior on each study's
    to_ours: Floats  # the matrix that takes the peers' parameters to ratepool's

    @property
    def is_correlated(self) -> bool:
        return any(parameter["class"] == "cor" for parameter in self.parameters)


def describe_model(given: Model) -> Description | None:
    """None where the peers have no likelihood: for fractional counts, or counts mixed with estimates."""
    model, uncentre = given.standardised().centred()
    model = model.take(np.flatnonzero(model.used))
    if model.contrasts:
        model = _on_arms(model)
    if model.family.counts and (model.events % 1).any():  # the NaN of a study with no counts too
        return None
    family, columns = _outcome(model)
    if given.contrasts and given.contrasts.measure == "risk_ratio":
        family = "risk_ratio"
    model, unscale = _rescaled(model)
    names = _add_columns(columns, "x", model.design)
    parameters = {
        name: {"class": INTERCEPT if column == INTERCEPT else "b", "column": column}
        for name, column in zip(model.names["b"], names, strict=True)
    }
    terms, baseline = [], None
    for term in model.groupings:
        if isinstance(term, Baselines):
            columns["study"], baseline = term.index, _prior(Prior("normal", (0, term.sd)))
        elif family == "gaussian" and len(term.levels) == len(model.events):  # it adds to each row's variance
            parameters[term.sd_names[0]] = {"class": "sigma"}
        else:
            terms += _add_term(columns, parameters, term)
    if own := model.family.parameter:
        parameters[own] = {"class": own}
    listed = [
        {"column": "", "group": ""} | parameters[name] | _prior(model.priors[name]) for name in model.classes
    ]
    to_ours, count = np.eye(len(listed)), len(names)
    to_ours[:count, :count] = uncentre @ unscale
    to_ours[: count + len(model.names["sd"])] *= given.unit
    return Description(pd.DataFrame(columns), family, terms, listed, baseline, to_ours)


def _on_arms(model: Model) -> Model:
    """With a row for each arm, and the baselines that ratepool integrates out."""
    assert model.contrasts and model.contrast_of is not None
    events, sizes = (each[model.contrast_of] for each in (model.contrasts.events, model.contrasts.sizes))
    study, arm = np.divmod(np.arange(events.size), 2)
    half, rows, is_rate = arm[:, None] - 0.5, model.take(study), model.contrasts.measure == "rate_ratio"
    baselines = Baselines.of(Grouping("study", [], study), BASELINE_SD)
    return replace(
        rows,
        family_name="poisson" if is_rate else "binomial",
        events=events.ravel(),
        trials=sizes.ravel(),
        design=half * rows.design,
        offset=rows.offset + (np.log(max(events.sum(), 0.5) / sizes.sum()) if is_rate else 0),
        groupings=[baselines, *(replace(term, design=half * term.design) for term in rows.groupings)],
        contrasts=None,
    )


def _outcome(model: Model) -> tuple[str, dict[str, Any]]:
    """The family as brms names it, and the columns of the outcome."""
    family, y, n, shift = model.family.name, model.events, model.trials, model.offset
    columns: dict[str, Any]
    if family == "normal":
        family, columns = "gaussian", {"y": y / n, "n": n**-0.5}
    elif family in ("poisson", "negbinomial") and not (model.family.parameter and model.scales_shape):
        columns, shift = {"y": y.astype(int)}, shift + np.log(n)
    elif family == "binomial" and (n == 1).all():
        family, columns = "bernoulli", {"y": y.astype(int)}
    else:
        columns = {"y": y.astype(int), "n": n if family == "negbinomial" else n.astype(int)}
    return family, columns | ({"shift": shift} if shift.any() else {})


def _rescaled(model: Model) -> tuple[Model, Floats]:
    """With a design that is easy to sample, and the matrix that takes its coefficients back.

    A network's treatments are known only by their differences. Their priors are one normal, which no rotation
    changes, so its design is turned to its principal axes.
    """
    priors, turn = model.priors_on("b"), np.eye(len(model.coefficients))
    if model.baselines and set(priors) == {Prior("normal", (0, *priors[0].arguments[-1:]))}:
        turn = np.linalg.eigh(model.design.T @ model.design).eigenvectors
    size = np.sqrt(np.mean((model.design @ turn) ** 2, axis=0))
    size[size < 1e-12 * size.max(initial=0)] = 1
    scaled = {name: prior.scaled(by) for name, prior, by in zip(model.names["b"], priors, size, strict=True)}
    return replace(model, design=model.design @ turn / size, priors=model.priors | scaled), turn / size


def _add_term(columns: dict[str, Any], parameters: Parameters, term: GroupTerm) -> list[dict[str, list[str]]]:
    """One of the peers' terms for each block of correlated effects."""
    if isinstance(term, Deviations):
        parameters[term.sd_names[0]] = {"class": "sd"}
        is_in = term.design != 0  # a row that is in none takes a level that its column has anyway
        places = np.where(is_in, term.places, term.places[is_in.argmax(axis=0), range(is_in.shape[1])])
        groups, effects = _add_columns(columns, "g", places), _add_columns(columns, "z", term.design)
        if len(groups) == 1:
            parameters[term.sd_names[0]] |= {"group": groups[0], "column": effects[0]}
        return [{"groups": groups, "columns": effects}]
    terms = []
    for block in dict.fromkeys(term.blocks):
        members = [at for at, own in enumerate(term.blocks) if own == block]
        (group,) = _add_columns(columns, "g", term.index[:, None])
        names = dict(zip(members, _add_columns(columns, "z", term.design[:, members]), strict=True))
        for at, column in names.items():
            parameters[term.sd_names[at]] = {"class": "sd", "group": group, "column": column}
        for name, (j, i) in zip(term.cor_names, term.pairs, strict=True):
            if j in names:
                parameters[name] = {"class": "cor", "group": group, "column": f"{names[j]}__{names[i]}"}
        terms.append({"groups": [group], "columns": list(names.values())})
    return terms


def _add_columns(columns: dict[str, Any], letter: str, matrix: Any) -> list[str]:
    """Their new names. A first column of ones is left to the peers, as their own intercept."""
    names: list[str] = []
    for values in matrix.T:
        if not names and letter != "g" and (values == 1).all():
            names.append(INTERCEPT)
        else:
            names.append(f"{letter}{1 + sum(name[0] == letter for name in columns)}")
            columns[names[-1]] = values
    return names


def _prior(prior: Prior) -> dict[str, Any]:
    return {"prior": str(prior), "family": prior.family, "arguments": prior.arguments}
