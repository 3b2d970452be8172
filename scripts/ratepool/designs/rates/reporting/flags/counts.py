"""The distribution of each unit's total count, from its mean and variance, and its mid-p tails."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc, gammainc, ndtr, xlog1py

from ratepool.arrays import Floats, Integers

PLAIN = 1 + 1e-6  # a variance this close to the binomial or Poisson one is taken to be that
LEAST_PRECISION = 0.01


@dataclass(frozen=True)
class CountLaw:
    """Binomial or Poisson counts or, where the variance is greater, beta-binomial or negative binomial."""

    bounded: bool
    trials: Floats
    mean: Floats
    variance: Floats

    def take(self, units: Integers) -> Self:
        return type(self)(self.bounded, self.trials[units], self.mean[units], self.variance[units])

    def above(self, counts: Floats) -> Floats:
        """The mid-p upper tail: the chance of a higher count, and half that of this one.

        It is continuous in the count, so that limits can be drawn between whole numbers.
        """
        return (self.exceeds(counts) + self.exceeds(counts - 1)) / 2

    def exceeds(self, counts: Floats) -> Floats:
        tail = np.array(counts <= -1, float)
        inside = (counts > -1) & (self.mean > 0)
        if self.bounded:
            inside &= counts < self.trials
        some, y = self.take(np.flatnonzero(inside)), counts[inside]
        tail[inside] = some._out_of_trials(y) if self.bounded else some._over_exposure(y)
        return tail

    def _out_of_trials(self, y: Floats) -> Floats:
        n, rate = self.trials, np.minimum(self.mean / self.trials, 1 - 1e-15)
        inflation = self.variance / (n * rate * (1 - rate))
        wide = (inflation > PLAIN) & (n > 1)
        tail = np.empty(len(y))
        tail[~wide] = betainc(y[~wide] + 1, (n - y)[~wide], rate[~wide])
        precision = np.maximum((n - inflation)[wide] / (inflation[wide] - 1), LEAST_PRECISION)
        tail[wide] = _beta_exceeds(rate[wide], precision, y[wide] + 1, (n - y)[wide])
        return tail

    def _over_exposure(self, y: Floats) -> Floats:
        inflation = self.variance / self.mean
        wide = inflation > PLAIN
        tail = np.empty(len(y))
        tail[~wide] = gammainc(y[~wide] + 1, self.mean[~wide])
        extra = inflation[wide] - 1
        tail[wide] = betainc(y[wide] + 1, self.mean[wide] / extra, extra / inflation[wide])
        return tail


def _beta_exceeds(rate: Floats, precision: Floats, a: Floats, b: Floats) -> Floats:
    """The chance that a beta variable with this mean and precision exceeds an independent Beta(a, b).

    That is a beta-binomial tail. The four shapes form a two-by-two table, whose modified signed root
    (Barndorff-Nielsen's r*) gives the chance in a time that does not grow with the counts.
    """
    size, whole = a + b, a + b + precision
    pooled, spared = (a + precision * rate) / whole, (b + precision * (1 - rate)) / whole
    fitted = np.stack([size * pooled, size * spared, precision * pooled, precision * spared])
    gap = size * precision / whole * (a / size - rate)
    least = 1e-3 * np.sqrt(size * precision / whole * pooled * spared)  # r* is 0/0 with no gap at all
    gap = np.where(np.abs(gap) < least, least, gap)
    change = np.maximum(np.array([[1], [-1], [-1], [1]]) * gap / fitted, -1 + 1e-15)
    root = np.sign(gap) * np.sqrt(2 * (fitted * (xlog1py(1 + change, change) - change)).sum(axis=0))
    score = gap * np.sqrt(whole * pooled * spared * size / (a * b * precision * rate * (1 - rate)))
    return ndtr(-root - np.log(score / root) / root)
