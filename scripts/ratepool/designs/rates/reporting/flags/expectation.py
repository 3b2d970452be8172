"""What each unit's count would be if it were typical: its rows' rates, with nothing of its own in them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.flags.counts import CountLaw
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.engine.chunks import slices
from ratepool.engine.rows import group_sums
from ratepool.model.glmm import Model

MOST_LEVERAGE = 0.8  # a unit that alone decides a coefficient has 1, and no expectation without itself


@dataclass(frozen=True)
class Expectation:
    counts: Model
    index: Integers  # each row's unit
    eta: Floats  # each row's linear predictor
    k: Floats
    noise: Floats  # by unit: the variance, on the link scale, that the groups nested in it add by luck
    doubt: Floats  # by unit: the variance of its linear predictor's estimate

    @classmethod
    def of(cls, model: FittedModel, fitted: FittedValues, position: int) -> Self:
        """From the predictors, and from the groups that contain or cross the unit."""
        counts, others = model.counts, model.outside(position)
        term, eta = counts.groupings[position], fitted.eta(others)
        weight = counts.trials * counts.family.link.slope(counts.family.link.inverse(eta))
        share = weight / np.maximum(np.bincount(term.index, weight), 1e-300)[term.index]
        nested = [at for at in model.inside(position) if len(counts.groupings[at].levels) > len(term.levels)]
        noise = sum((_noise(fitted, at, term.index, share) for at in nested), np.zeros(len(term.levels)))
        doubt = _doubt(fitted, term.index, share, others, model.has_intercept)
        found = cls(counts, term.index, eta, fitted.k, noise, doubt)
        return found._without_own_counts(_noise(fitted, position, term.index, share))

    def total(self, by_row: Floats) -> Floats:
        return np.bincount(self.index, by_row)

    @property
    def events(self) -> Floats:
        return self.total(self.counts.events)

    def shifted(self, shift: float) -> Self:
        return replace(self, eta=self.eta + shift)

    def by_benchmark(self) -> Self:
        """From the offset or exposure alone, which is taken as exact."""
        return replace(self, eta=self.counts.offset, doubt=0 * self.doubt)

    def rates(self) -> Floats:
        return self.counts.family.link.inverse(self.eta)

    def chance_variance(self) -> Floats:
        return self.total(self.counts.family.variance(self.counts.trials, self.rates(), self.k))

    def plain_variance(self) -> Floats:
        """Of binomial or Poisson rows. It is also how fast the expected count grows on the link scale."""
        return self.total(self.counts.trials * self.counts.family.link.slope(self.rates()))

    def law(self) -> CountLaw:
        trials, bounded = self.counts.trials, self.counts.family.link.bounded
        on_link = self.noise + self.doubt
        relative = on_link if bounded else np.expm1(np.minimum(on_link, 50))
        variance = self.chance_variance() + relative * self.plain_variance() ** 2
        return CountLaw(bounded, self.total(trials), self.total(trials * self.rates()), variance)

    def departure(self) -> tuple[Floats, Floats]:
        """Roughly how far each unit lies from this on the link scale, and how precisely luck allows that."""
        law, link, plain = self.law(), self.counts.family.link, self.plain_variance()
        gap = link.observed(self.events, law.trials) - link.observed(law.mean, law.trials)
        return gap, plain**2 / np.maximum(self.chance_variance() + self.noise * plain**2, 1e-300)

    def _without_own_counts(self, spread: Floats) -> Self:
        """A unit's counts pull on its predictors' coefficients, and on the groups around it. This undoes
        that pull, as leaving the unit out would in a normal model. `spread` is its own effect's variance.
        """
        gap, precision = self.departure()
        leverage = np.minimum(self.doubt * precision / (1 + spread * precision), MOST_LEVERAGE)
        pull = gap * leverage / (1 - leverage)
        return replace(self, eta=self.eta - pull[self.index], doubt=self.doubt / (1 - leverage))


def _noise(fitted: FittedValues, position: int, unit: Integers, share: Floats) -> Floats:
    """The variance of each unit's mean of a grouping's effects, when each group lies in one unit."""
    term = fitted.counts.groupings[position]
    z = group_sums(term.design.T * share, term.index)
    owner = np.empty(len(term.levels), np.intp)
    owner[term.index] = unit
    return np.bincount(owner, np.einsum("ig,ij,jg->g", z, fitted.covariance(position), z))


def _doubt(fitted: FittedValues, unit: Integers, share: Floats, others: list[int], centred: bool) -> Floats:
    """The posterior variance of each unit's mean linear predictor; if `centred`, about the mean of all."""
    counts, effects = fitted.counts, fitted.effects
    averaging = sparse.csr_array((share, (unit, np.arange(len(unit)))))
    sums = [(averaging @ counts.design, effects.b)]
    for at in others:
        term = counts.groupings[at]
        for column, r in zip(term.design.T, effects.r[at], strict=True):
            sums.append((sparse.csr_array((share * column, (unit, term.index))), r))
    used = np.bincount(unit, share) > 0
    middle = sum((used / used.sum()) @ weights @ draws for weights, draws in sums) if centred else 0
    variances = [
        np.var(sum(weights[some] @ draws for weights, draws in sums) - middle, axis=1)
        for some in slices(len(used), effects.draws)
    ]
    return np.where(used, np.concatenate(variances), 0)
