"""How likely a unit's total of events is to be as high, or as low, as it was, given new effects.

Simulation cannot reach the one-in-a-million tails that matter among thousands of units, and quadrature
misses the step that a huge count makes. Barndorff-Nielsen's modified signed root, r*, serves both. It tests
a shift in the linear predictor of the unit's compared rows.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from ratepool.arrays import Floats, Integers
from ratepool.engine.groups import MOST_STEPS, Groups, damping
from ratepool.model import small
from ratepool.model.contrasts import Contrasts


def tails(groups: Groups, unit: Integers, compared: Floats) -> Floats:
    """P(total <= observed) and P(total >= observed), for each unit.

    `unit` is each group's, numbered from zero. `compared` is 1 in the rows that make up the total, else 0.
    """
    if isinstance(groups.family, Contrasts):
        return _of_contrasts(groups, groups.family)
    if not groups.family.counts:
        return ndtr(np.outer([1, -1], _modified_root(groups, unit, compared)))
    owner, count = unit[groups.group], int(unit.max()) + 1
    room = groups.trials - groups.events if groups.family.link.bounded else groups.trials
    sides = []
    for sign, movable in ((1, room * compared), (-1, groups.events * compared)):
        total = np.bincount(owner, movable, count)
        # Half an event corrects for continuity. A total that can go no further moves back, to have a root.
        spread = np.where(total[owner] > 0, sign * movable, -sign * groups.trials * compared)
        half = 0.5 * spread / np.maximum(np.abs(np.bincount(owner, spread, count)), 1e-300)[owner]
        root = _modified_root(replace(groups, events=groups.events + half), unit, compared)
        sides.append(np.where(total > 0, ndtr(sign * root), 1.0))
    return np.stack(sides)


def _of_contrasts(groups: Groups, family: Contrasts) -> Floats:
    """By the signed root of each study's likelihood ratio. At a count's limit, that ratio is the tail."""
    study, curves = groups.dispersion.astype(np.intp), family.curves
    fall = np.maximum(curves.height[study] - groups.log_density(groups.mode()[0]), 0)
    root = np.sign(curves.peak[study] - groups.fixed) * np.sqrt(2 * fall)
    at_limit = family.at_limit[:, study]
    sides = np.where(at_limit, np.exp(-fall), ndtr(np.outer([1, -1], root)))
    return np.where(at_limit[::-1], 1.0, sides)


def tails_of_arms(studies: Groups) -> Floats:
    """A study's contrasts have no one direction. So the upper tail is of their distance from the prediction,
    by the likelihood ratio, and the lower one is always one. The first effect is the baseline.
    """
    g = studies.mode()[0]
    exact = studies.family.link.saturated(studies.events, studies.trials)
    fall = studies.log_kernel(exact) - studies.log_density(g) - g[0] ** 2 / 2
    as_far = chdtrc(np.bincount(studies.group) - 1, 2 * np.maximum(fall, 0))
    return np.stack([np.ones_like(as_far), as_far])


class _Point(NamedTuple):
    """Each unit's log density at some shift and effects, and its shape there with the effects following."""

    height: Floats
    slope: Floats
    curvature: Floats
    log_scale: Floats  # the log of the effects' precision over the shift's information, halved
    shift: Floats  # after a Newton step in both
    g: Floats
    is_top: bool


def _modified_root(groups: Groups, unit: Integers, compared: Floats) -> Floats:
    family, owner, count = groups.family, unit[groups.group], int(unit.max()) + 1

    def over_rows(values: Floats) -> Floats:
        return np.bincount(owner, values * compared, count)

    def over_groups(values: Floats) -> Floats:
        return np.bincount(unit, values, count)

    def at(shift: Floats, g: Floats) -> _Point:
        eta = groups.fixed + compared * shift[owner] + groups.moved(g)
        rate, (score, weight) = family.link.inverse(eta), groups.score_and_weight(eta)
        information = family.information(groups.trials, rate, groups.dispersion)
        factor = groups.precision_factor(weight)
        cross = small.solve(factor, groups.total(groups.loadings * (weight * compared)))
        standard = small.solve(factor, groups.total(groups.loadings * score) - g)
        slope, own = over_rows(score) - over_groups((cross * standard).sum(axis=0)), over_rows(weight)
        curvature = np.maximum(own - over_groups((cross**2).sum(axis=0)), 1e-16 * own + 1e-300)
        step = slope / curvature
        step_g = small.solve_transposed(factor, standard - cross * step[unit])
        share = damping(groups.moved(step_g) + compared * step[owner], owner, count)
        return _Point(
            over_groups(groups.log_kernel(eta) - (g**2).sum(axis=0) / 2),
            slope,
            curvature,
            over_groups(small.log_determinant(factor)) - np.log(over_rows(information) + 1e-300) / 2,
            shift + share * step,
            g + share[unit] * step_g,
            max(np.max(step * slope), np.max(standard**2, initial=0)) < 1e-6,
        )

    mode = groups.mode()[0]
    null, trials = at(np.zeros(count), mode), over_rows(groups.trials)
    expected = over_rows(groups.trials * family.link.inverse(groups.fixed))
    gap = family.link.observed(over_rows(groups.events), trials) - family.link.observed(expected, trials)
    best = at(gap, 0 * mode)
    for _ in range(MOST_STEPS):
        if best.is_top:
            break
        best = at(best.shift, best.g)
    root = np.sign(null.slope) * np.sqrt(2 * np.maximum(best.height - null.height, 0))
    with np.errstate(all="ignore"):  # the correction is 0/0 at the centre
        score = null.slope * np.exp(null.log_scale - best.log_scale) / np.sqrt(best.curvature)
        return np.where(np.abs(root) > 0.01, root + np.log(score / root) / root, root)
