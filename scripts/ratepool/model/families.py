"""The distributions of a count y out of n trials, or over an exposure n, given its linear predictor eta.

`k` is the family's own parameter, if it has one: phi or shape. All arguments broadcast.
"""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator
from scipy.special import betaln, digamma, expit, gammaln, xlogy

from ratepool.arrays import Floats
from ratepool.model.links import IDENTITY, LOG, LOGIT, Link

HUGE = 1e9  # a larger count leaves no digits for changes in its log likelihood, unless that is near zero
MOST_SIMULATED = 1e18  # NumPy draws no Poisson count of a higher mean


class Family(ABC):
    name: str
    code: int  # in the Stan programs
    link: Link
    parameter: str | None = None  # the name of k
    counts = True
    merges = False  # rows with the same eta can be added up, and the likelihood is log-concave

    @abstractmethod
    def log_kernel(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> Floats:
        """The log likelihood, less `log_constant`."""

    @abstractmethod
    def log_constant(self, y: Floats, n: Floats, k: Floats) -> Floats:
        """The part that does not depend on eta."""

    @abstractmethod
    def score_and_weight(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> tuple[Floats, Floats]:
        """The log likelihood's slope in eta, and its curvature as a positive number."""

    @abstractmethod
    def simulate(self, rng: Generator, n: Floats, rate: Floats, k: Floats) -> Floats: ...

    def inflation(self, n: Floats, rate: Floats, k: Floats) -> Floats | float:
        """The variance, over that of a binomial or Poisson count."""
        return 1.0

    def variance(self, n: Floats, rate: Floats, k: Floats) -> Floats:
        return n * self.link.slope(rate) * self.inflation(n, rate, k)

    def information(self, n: Floats, rate: Floats, k: Floats) -> Floats:
        """The expected weight."""
        return n * self.link.slope(rate) / self.inflation(n, rate, k)

    def log_likelihood(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> Floats:
        return self.log_kernel(y, n, eta, k) + self.log_constant(y, n, k)


class Binomial(Family):
    name, code, link, merges = "binomial", 1, LOGIT, True

    def log_kernel(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> Floats:
        # Twice as quick as with log1p, and off by under 1e-6 unless the count is huge.
        plain = y * eta - n * np.maximum(eta, np.log(1 + LOG.inverse(eta)))
        if np.max(n, initial=0) <= HUGE:
            return plain
        anchor = LOGIT.observed(y, n)
        change = np.minimum(np.where(anchor < 0, eta - anchor, anchor - eta), 700)  # of the rarer outcome
        from_anchor = np.minimum(y, n - y) * change - n * np.log1p(expit(-abs(anchor)) * np.expm1(change))
        return np.where(n > HUGE, from_anchor, plain)

    def log_constant(self, y: Floats, n: Floats, k: Floats) -> Floats:
        anchor = LOGIT.observed(y, n)
        at_anchor = -y * _softplus(-anchor) - (n - y) * _softplus(anchor)
        return -np.log1p(n) - betaln(y + 1, n - y + 1) + np.where(n > HUGE, at_anchor, 0)

    def score_and_weight(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> tuple[Floats, Floats]:
        odds = LOG.inverse(eta)
        spared = 1 / (1 + odds)
        return (y - (n - y) * odds) * spared, n * odds * spared**2

    def simulate(self, rng: Generator, n: Floats, rate: Floats, k: Floats) -> Floats:
        return rng.binomial(np.asarray(n, np.int64), rate)


class Poisson(Family):
    name, code, link, merges = "poisson", 2, LOG, True

    def log_kernel(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> Floats:
        plain = y * eta - n * LOG.inverse(eta)
        if np.max(y, initial=0) <= HUGE:
            return plain
        change = np.minimum(eta - LOG.observed(y - 0.5 * (y > HUGE), n), 600)
        return np.where(y > HUGE, y * (change - np.expm1(change)), plain)

    def log_constant(self, y: Floats, n: Floats, k: Floats) -> Floats:
        at_anchor = -0.5 * np.log(2 * np.pi * np.maximum(y, 1))  # by Stirling's formula
        return np.where(y > HUGE, at_anchor, xlogy(y, n) - gammaln(y + 1))

    def score_and_weight(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> tuple[Floats, Floats]:
        mean = n * LOG.inverse(eta)
        return y - mean, mean

    def simulate(self, rng: Generator, n: Floats, rate: Floats, k: Floats) -> Floats:
        return rng.poisson(np.minimum(n * rate, MOST_SIMULATED))


class BetaBinomial(Family):
    name, code, link, parameter = "beta_binomial", 3, LOGIT, "phi"

    def log_kernel(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> Floats:
        a, b = _beta_shapes(expit(eta), expit(-eta), k)
        return _log_multisets(y, a) + _log_multisets(n - y, b)

    def log_constant(self, y: Floats, n: Floats, k: Floats) -> Floats:
        return -_log_multisets(n, k)

    def score_and_weight(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> tuple[Floats, Floats]:
        a, b = _beta_shapes(expit(eta), expit(-eta), k)
        slope = a * b / k
        score = slope * (digamma(y + a) - digamma(a) - digamma(n - y + b) + digamma(b))
        bend = slope**2 * (_trigamma(a) - _trigamma(y + a) + _trigamma(b) - _trigamma(n - y + b))
        return score, np.maximum(bend + score * (a - b) / k, bend / 100)  # it is not concave everywhere

    def simulate(self, rng: Generator, n: Floats, rate: Floats, k: Floats) -> Floats:
        return rng.binomial(np.asarray(n, np.int64), rng.beta(*_beta_shapes(rate, 1 - rate, k)))

    def inflation(self, n: Floats, rate: Floats, k: Floats) -> Floats:
        return (n + k) / (1 + k)

    def information(self, n: Floats, rate: Floats, k: Floats) -> Floats:
        """Nearly: each outcome's count is taken to be either zero or its mean above zero."""
        a, b = _beta_shapes(rate, 1 - rate, k)
        total = 0
        for own, other in ((a, b), (b, a)):
            some = -np.expm1(_log_multisets(n, other) - _log_multisets(n, k))
            total = total + some * (
                _trigamma(own) - _trigamma(own + n * own / k / np.maximum(some, own / k + 1e-300))
            )
        return (a * b / k) ** 2 * total


class NegativeBinomial(Family):
    name, code, link, parameter = "negbinomial", 4, LOG, "shape"

    def log_kernel(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> Floats:
        ratio = n * LOG.inverse(eta) / k + 1e-300
        return -y * np.log1p(1 / ratio) - k * np.log1p(ratio)

    def log_constant(self, y: Floats, n: Floats, k: Floats) -> Floats:
        return _log_multisets(y, k)

    def score_and_weight(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> tuple[Floats, Floats]:
        mean = n * LOG.inverse(eta)
        share = k / (k + mean)
        return (y - mean) * share, (y + k) * share * mean / (k + mean)

    def simulate(self, rng: Generator, n: Floats, rate: Floats, k: Floats) -> Floats:
        return rng.poisson(np.minimum(rng.gamma(k, n * rate / k), MOST_SIMULATED))

    def inflation(self, n: Floats, rate: Floats, k: Floats) -> Floats:
        return 1 + n * rate / k


class Normal(Family):
    """An estimate with a known error. n is its precision and y is n times it, so both add as counts do."""

    name, code, link, counts = "normal", 5, IDENTITY, False

    def log_kernel(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> Floats:
        return -n * (eta - IDENTITY.observed(y, n)) ** 2 / 2

    def log_constant(self, y: Floats, n: Floats, k: Floats) -> Floats:
        return np.log(n / (2 * np.pi)) / 2

    def score_and_weight(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> tuple[Floats, Floats]:
        return y - n * eta, n * np.ones_like(eta)

    def simulate(self, rng: Generator, n: Floats, rate: Floats, k: Floats) -> Floats:
        return rng.normal(n * rate, np.sqrt(n))


FAMILIES = {
    family.name: family for family in (Binomial(), BetaBinomial(), Poisson(), NegativeBinomial(), Normal())
}


def _softplus(x: Floats) -> Floats:
    """log(1 + exp(x)), several times faster than logaddexp."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def _log_multisets(y: Floats, a: Floats) -> Floats:
    """The log of (y + a - 1) choose y. As a beta function it keeps its digits when either is huge."""
    return -betaln(y + 1, a) - np.log(y + a)


def _beta_shapes(rate: Floats, complement: Floats, phi: Floats) -> tuple[Floats, Floats]:
    return phi * rate + 1e-100, phi * complement + 1e-100


def _trigamma(x: Floats) -> Floats:
    """To four digits, and many times faster than SciPy's."""
    far = x + 1.5
    return 1 / x**2 + 1 / (x + 1) ** 2 + 1 / far - 1 / (12 * far**3 + 4.2 * far)
