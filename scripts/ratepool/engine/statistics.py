"""What the predictive checks measure in a set of counts. The report words each by its kind."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from ratepool.arrays import Floats, Integers
from ratepool.engine.rows import group_sums
from ratepool.model.glmm import Draws, Model, Spread
from ratepool.model.terms import INTERCEPT, Grouping

ROUNDING = 1e-12  # a smaller spread is what arithmetic leaves of zero


@dataclass(frozen=True)
class Statistic:
    name: str
    kind: str  # between, within, zeros or full
    grouping: str  # "" for the rows
    of: Callable[[Floats], Floats]  # from data sets x rows of events to a value for each data set


def statistics(model: Model, typical: Draws) -> list[Statistic]:
    """`typical` is one draw from the middle of the posterior."""
    if model.baselines:  # with no count of zeros, which a baseline fitted to one or two events would inflate
        return list(_between_arms(model, model.baselines.index, typical))
    spreads = _each_effect(model) if model.spreads is None else model.spreads
    found = [_between(model, spread, typical) for spread in spreads]
    finest = max(model.groupings, key=lambda term: len(term.levels), default=None)
    if model.family.link.bounded and model.trials.max() <= 1:
        # One yes or no has no spread, and is too coarse to count as a zero.
        return found + (_extremes(model, finest) if finest else [])
    if finest is None or np.bincount(finest.index, model.trials > 0).max() > finest.width:
        found.append(_within(model, finest, typical))
    return found + (_extremes(model, None) if model.family.counts else [])


def _each_effect(model: Model) -> Iterator[Spread]:
    """For an intercept, each level's rate. For a slope, its rows above its own mean against those below."""
    for at, term in enumerate(model.groupings):
        for effect, column in zip(term.effects, term.design.T, strict=True):
            if effect == INTERCEPT:
                yield Spread(f"spread_between_{term.name}", at, np.ones(len(column), np.intp))
                continue
            means = group_sums(column, term.index) / np.maximum(np.bincount(term.index), 1)
            gap = column - means[term.index]
            sides = np.sign(gap * (np.abs(gap) > ROUNDING * np.abs(column))).astype(np.intp)
            if len(np.unique(term.index[sides != 0])) > 1:
                yield Spread(f"spread_between_{term.name}__{effect}", at, sides)


def _between(model: Model, spread: Spread, typical: Draws) -> Statistic:
    """The SD between levels of a contrast on the link's scale, weighted by precision."""
    term, link = model.groupings[spread.grouping], model.family.link
    rate, signs = link.inverse(model.fixed(typical)), np.unique(spread.sides[spread.sides != 0])

    def by_side(values: Floats) -> Floats:
        return np.array([group_sums(values * (spread.sides == sign), term.index) for sign in signs])

    sizes, expected = by_side(model.trials), by_side(model.trials * rate)
    inflation = by_side(model.family.variance(model.trials, rate, model.dispersion(typical)))
    inflation /= by_side(model.trials * link.slope(rate)) + 1e-300
    contrast = np.tensordot(signs, by_side(term.design.T * model.trials) / (sizes[:, None] + 1e-300), 1)
    variance = ((model.factors(typical)[spread.grouping].T @ contrast) ** 2).sum(axis=0)
    variance += (link.observed_variance(expected, sizes) * inflation).sum(axis=0)
    weights = (sizes > 0).all(axis=0) / (variance + 1e-300)
    weights /= weights.sum() + 1e-300
    centre = link.observed(expected, sizes)

    def of(events: Floats) -> Floats:
        residuals = np.tensordot(signs, link.observed(by_side(events), sizes[:, None]) - centre[:, None], 1)
        sd = np.sqrt((residuals - (residuals @ weights)[:, None]) ** 2 @ weights)
        return np.where(sd < ROUNDING, 0, sd)

    return Statistic(spread.name, "between", term.name, of)


def _between_arms(model: Model, study: Integers, typical: Draws) -> Iterator[Statistic]:
    """The root mean square of what baselines and coefficients cannot fit, in SDs, if anything is left."""
    link, trials = model.family.link, model.trials
    expected = trials * link.inverse(model.expected(typical))
    weights = 1 / (link.observed_variance(expected, trials) + np.sum(typical.get("sd", 0) ** 2) / 2)

    def within_studies(values: Floats) -> Floats:
        means = group_sums(values * weights, study) / group_sums(weights, study)
        return (values - means[:, study]) * np.sqrt(weights)

    fitted = linalg.orth(within_studies(model.design.T).T, rcond=1e-10)
    df = len(study) - len(np.unique(study)) - fitted.shape[1]

    def of(events: Floats) -> Floats:
        residuals = within_studies(link.observed(events, trials) - link.observed(expected, trials))
        return np.sqrt(((residuals - residuals @ fitted @ fitted.T) ** 2).sum(axis=1) / df)

    if df > 0:
        yield Statistic("spread_effects", "between", "", of)


def _within(model: Model, grouping: Grouping | None, typical: Draws) -> Statistic:
    """The root mean square of the Pearson residuals, about each group's own level."""
    family, trials, fixed, k = model.family, model.trials, model.fixed(typical), model.dispersion(typical)

    def pearson(events: Floats) -> Floats:
        rate = family.link.inverse(fixed)
        if grouping:
            sizes, *totals = (group_sums(each, grouping.index) for each in (trials, events, trials * rate))
            observed, expected = (family.link.observed(total, sizes) for total in totals)
            rate = family.link.inverse(fixed + (observed - expected)[:, grouping.index])
        residuals, variances = events - trials * rate, family.variance(trials, rate, k)
        if grouping:  # the shift is approximate, so remove what it leaves
            left = group_sums(residuals, grouping.index) / (group_sums(variances, grouping.index) + 1e-9)
            residuals -= variances * left[:, grouping.index]
        # Half an event keeps one row with a tiny variance from deciding the sum.
        variances = variances + (0.5 if family.counts else 1e-300)
        return np.sqrt((residuals**2 / variances).sum(axis=1) / np.count_nonzero(trials))

    return Statistic("spread_rows", "within", grouping.name if grouping else "", pearson)


def _extremes(model: Model, grouping: Grouping | None) -> list[Statistic]:
    group: Integers = grouping.index if grouping else np.arange(len(model.trials))
    sizes = group_sums(model.trials, group)

    def number(name: str, target: Floats | int) -> Statistic:
        def of(events: Floats) -> Floats:
            return ((group_sums(events, group) == target) & (sizes > 0)).sum(axis=1)

        return Statistic(name, name, grouping.name if grouping else "", of)

    is_common = model.family.link.bounded and 2 * model.events.sum() > model.trials.sum()
    return [number("zeros", 0), number("full", sizes)] if is_common else [number("zeros", 0)]
