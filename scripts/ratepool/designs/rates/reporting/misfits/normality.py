"""Whether each grouping's effects are far from normal."""

import math

import numpy as np

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.misfits.check import FALSE_MISFIT, AssumptionCheck, rounded
from ratepool.designs.rates.reporting.model import FittedModel

DRAWS = 200
SAMPLES = 2000
MOST_COMPARED = 200  # groups in a normal sample, so that thousands do not fail for a slight departure
FEWEST_GROUPS = 8


def check_normality(model: FittedModel) -> list[AssumptionCheck]:
    """Two signs count. If the model is right, any one draw of the effects is a normal sample, so its skewness
    and kurtosis can be judged. And cross-validation sees a lone extreme group, which that draw has shrunk.
    """
    findings = []
    for term, effects in zip(model.counts.groupings, model.effects.r, strict=True):
        if len(term.levels) >= FEWEST_GROUPS:
            step = math.ceil(model.effects.draws / DRAWS)
            p_values = [_shape(each[:, ::step].T) for each in effects]
            p_value = min(len(p_values) * min(p_values), _most_extreme(model, term.name), 1)
            findings.append(
                AssumptionCheck("normality", "", term.name, rounded(p_value), p_value < FALSE_MISFIT)
            )
    return findings


def _shape(draws: Floats) -> float:
    """How often a normal sample's skewness or kurtosis is as far out as the median draw's."""
    normal = _moments(np.random.default_rng(0).normal(size=(SAMPLES, min(draws.shape[1], MOST_COMPARED))))
    below = (normal < np.median(_moments(draws), axis=1, keepdims=True)).sum(axis=1)
    return float(4 * (1 + np.minimum(below, SAMPLES - below).min()) / (1 + SAMPLES))


def _moments(samples: Floats) -> Floats:
    scores = (samples - samples.mean(axis=1, keepdims=True)) / samples.std(axis=1, keepdims=True).clip(1e-30)
    return np.stack([(scores**3).mean(axis=1), (scores**4).mean(axis=1)])


def _most_extreme(model: FittedModel, grouping: str) -> float:
    """The least tail probability of a group that is left out, allowing for their number."""
    left_out = model.tree["leave_one_out"]
    if left_out.attrs["grouping"] != grouping:
        return 1.0
    tails = np.concatenate([left_out["p_as_low"], left_out["p_as_high"]])
    return float(len(tails) * np.fmin.reduce(tails, initial=1))
