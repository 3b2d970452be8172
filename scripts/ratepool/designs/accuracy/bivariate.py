"""The bivariate model: the arm-based one, on the right results among people with and without the condition.

Where studies report several tests, a study's results share one pair of effects and differ by another.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.accuracy.settings import MEASURES
from ratepool.designs.meta.arms import arm_model
from ratepool.designs.meta.contrasts import span
from ratepool.designs.meta.trials import Trials
from ratepool.model.glmm import Model, Spread
from ratepool.model.terms import Grouping, GroupTerm

SD_PRIOR = "student_t(3, 0, 1)"
# A few paired studies cannot rule out a zero here, which would claim that two tests differ by just as much
# in every study. The posterior also narrows so sharply towards zero that the sampler would diverge.
WITHIN_SD_PRIOR = "lognormal(-1, 0.7)"
CHANGE_SCALE = 5  # of the prior on the log odds, across a moderator's two values or across two of its SDs
LEAST_PAIRED = 1 / 3  # of the studies, to tell the variation within them from that between them


def as_arms(counts: pd.DataFrame) -> Trials:
    right, wrong = counts[["tp", "tn"]].to_numpy(float), counts[["fn", "fp"]].to_numpy(float)
    return Trials.of(list(counts["label"]), "counts", "odds_ratio", {"events": right, "total": right + wrong})


def bivariate_model(counts: pd.DataFrame, design: Floats, coefficients: list[str]) -> Model:
    model = arm_model(as_arms(counts), design, coefficients, MEASURES)
    (by_result,), (index, names) = model.groupings, pd.factorize(counts["study"])
    studies = Grouping("study", list(names), index.repeat(2))
    terms = _terms(by_result, studies) if len(names) > 1 else []  # one study has nothing to vary from
    spreads = [
        Spread(f"spread_{measure}", len(terms) - 1, side.astype(np.intp))
        for measure, side in zip(MEASURES, by_result.design.T, strict=True)
    ]
    return replace(model, groupings=terms, units=studies, compared=None, spreads=spreads if terms else [])


def _terms(by_result: GroupTerm, studies: Grouping) -> list[GroupTerm]:
    results = np.bincount(studies.index) // 2
    by_study = replace(by_result, levels=studies.levels, index=studies.index)
    if results.max() == 1:
        return [by_study]
    by_result = replace(by_result, name="result")
    if np.mean(results > 1) < LEAST_PAIRED:
        return [by_result]
    if results.max() > 2:
        return [by_study, by_result]
    # Two results lie either side of their mean. As one term, a study's effects can be integrated out.
    sign = np.where(pd.Series(studies.index[::2]).duplicated(), -1, 1).repeat(2)[:, None]
    effects = [*by_study.effects, *(f"{measure}_within" for measure in MEASURES)]
    design = np.hstack([by_study.design, sign * by_study.design])
    return [replace(by_study, effects=effects, design=design, blocks=[0, 0, 1, 1])]


def with_priors(model: Model, design: Floats, given: Mapping[str, str], prior_only: bool = False) -> Model:
    """A coefficient's default is proper, since a subgroup may well have no false result at all."""
    defaults = {"sd": SD_PRIOR}
    if "sd" not in given:
        defaults |= dict.fromkeys(model.names["sd"][2:], WITHIN_SD_PRIOR)
    for name, column in zip(model.names["b"], np.tile(design, 2).T, strict=True):
        if model.classes[name] == "b" and "b" not in given:
            defaults[name] = f"normal(0, {CHANGE_SCALE / span(column):.3g})"
    return model.with_priors(defaults | dict(given), prior_only)
