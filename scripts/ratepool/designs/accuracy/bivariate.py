"""The bivariate model: the arm-based one, on the right results among people with and without the condition.

    right | trials(people) ~ 0 + side + (0 + side | study) + (0 + side | result)

A result is a row of the file. That term is there only where some study has several.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.accuracy.settings import MEASURES
from ratepool.designs.meta.arms import arm_model
from ratepool.designs.meta.trials import Trials
from ratepool.model.glmm import Model, Spread
from ratepool.model.terms import Grouping

SD_PRIOR = "student_t(3, 0, 1)"
# A few paired studies cannot rule out a zero here, which would claim that two tests differ by just as much
# in every study. The posterior also narrows so sharply towards zero that the sampler would diverge.
RESULT_SD_PRIOR = "lognormal(-1, 0.7)"
CHANGE_SCALE = 5  # of the prior on the log odds, across a moderator's two values or across two of its SDs


def as_arms(counts: pd.DataFrame) -> Trials:
    right, wrong = counts[["tp", "tn"]].to_numpy(float), counts[["fn", "fp"]].to_numpy(float)
    return Trials.of(list(counts["label"]), "counts", "odds_ratio", {"events": right, "total": right + wrong})


def bivariate_model(counts: pd.DataFrame, design: Floats, coefficients: list[str]) -> Model:
    """One study alone has nothing to vary from."""
    model = arm_model(as_arms(counts), design, coefficients, MEASURES)
    (by_row,), (index, names) = model.groupings, pd.factorize(counts["study"])
    studies = Grouping("study", list(names), index.repeat(2))
    terms = [replace(by_row, levels=studies.levels, index=studies.index)]
    if len(names) < len(counts):
        terms.append(replace(by_row, name="result"))
    spreads = [
        Spread(f"spread_{measure}", len(terms) - 1, side.astype(np.intp))
        for measure, side in zip(MEASURES, by_row.design.T, strict=True)
    ]
    if len(names) == 1:
        terms, spreads = [], []
    return replace(model, groupings=terms, units=studies, compared=None, spreads=spreads)


def with_priors(model: Model, design: Floats, given: Mapping[str, str], prior_only: bool = False) -> Model:
    """A coefficient's default is proper, since a subgroup may well have no false result at all."""
    defaults = {"sd": SD_PRIOR}
    if "sd" not in given:
        defaults |= {name: RESULT_SD_PRIOR for term in model.groupings[1:] for name in term.sd_names}
    for name, column in zip(model.names["b"], np.tile(design, 2).T, strict=True):
        if model.classes[name] == "b" and "b" not in given:
            span = np.ptp(column) if len(np.unique(column)) == 2 else 2 * column.std()
            defaults[name] = f"normal(0, {CHANGE_SCALE / (span if span > 0 else 1):.3g})"
    return model.with_priors(defaults | dict(given), prior_only)
