"""Rates and counts across a population of groups, by quadrature in place of simulation.

Given a draw, a group's log odds are normal. Over the draws they are a mixture of normals.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, ndtr, ndtri

from ratepool.arrays import Floats

KERNEL_NODES = np.sinh(np.linspace(-3.6, 3.6, 181))  # in widths of a binomial likelihood, dense at its peak
REACH = 6.0  # the normal score beyond which a mixture's mass is ignored


@dataclass(frozen=True)
class Population:
    """The distribution of a group's log odds, as normal scores: nearly a line, so easy to interpolate."""

    log_odds: Floats
    scores: Floats

    @classmethod
    def mixing(cls, centres: Floats, sds: Floats) -> Self:
        """An equal mixture of normals. With SDs of zero, the distribution of the centres themselves."""
        if not sds.any():
            scores = np.linspace(-REACH, REACH, 161)
            return cls(np.quantile(centres, ndtr(scores), method="hazen") + 1e-10 * scores, scores)
        lower, middle, upper = np.quantile(centres, [0.16, 0.5, 0.84])
        width = np.hypot((upper - lower) / 2, np.median(sds))
        reach = np.arcsinh(np.max(np.abs(centres - middle) + REACH * sds) / width)
        log_odds = middle + width * np.sinh(np.linspace(-reach, reach, 161))
        scores = ndtri(ndtr((log_odds[:, None] - centres) / sds).mean(axis=1))
        return cls(log_odds, np.clip(scores, -REACH - 1, REACH + 1))

    def rate_quantiles(self, probabilities: ArrayLike) -> Floats:
        return expit(np.interp(ndtri(probabilities), self.scores, self.log_odds))

    def rate_moments(self) -> tuple[float, float]:
        """The mean and variance of the rate."""
        scores = np.linspace(-REACH, REACH, 2001)
        rates, weights = self.rate_quantiles(ndtr(scores)), np.exp(-(scores**2) / 2)
        mean = np.average(rates, weights=weights)
        return float(mean), float(np.average((rates - mean) ** 2, weights=weights))

    def shortest_rates(self, interval: float) -> tuple[float, float]:
        left_out = np.linspace(0, 1 - interval, 501)
        lower, upper = self.rate_quantiles(left_out), self.rate_quantiles(np.minimum(left_out + interval, 1))
        best = np.argmin(upper - lower)
        return float(lower[best]), float(upper[best])

    def count_cdf(self, counts: ArrayLike, trials: ArrayLike) -> Floats:
        """The probability of at most `counts` events in `trials`. Both may be fractional.

        That is the probability that the rate lies below a Beta(count + 1, trials - count) variable. The
        integral's nodes follow both distributions, so either may be far narrower than the other.
        """
        counts, trials = np.broadcast_arrays(counts, trials)
        inside = (counts > -1) & (counts < trials)
        a, b = counts[inside, None] + 1.0, (trials - counts)[inside, None]
        kernel = np.log(a / b) + np.sqrt(1 / a + 1 / b) * KERNEL_NODES
        own = np.clip(self.log_odds, kernel[:, :1], kernel[:, -1:])
        nodes = np.sort(np.hstack([kernel, own]), axis=1)
        log_density = a * log_expit(nodes) + b * log_expit(-nodes)
        density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
        below = ndtr(np.interp(nodes, self.log_odds, self.scores))
        cdf = np.array(counts >= trials, dtype=float)
        cdf[inside] = np.trapezoid(density * below, nodes) / np.trapezoid(density, nodes)
        return cdf

    def count_quantiles(self, probabilities: ArrayLike, trials: ArrayLike, step: float = 1) -> Floats:
        """The smallest multiples of `step` at which the count's CDF reaches these probabilities."""
        probabilities, trials = np.broadcast_arrays(probabilities, trials)
        short, enough = np.full(trials.shape, -1 / step), np.ceil(trials / step)
        while (enough - short > 1).any():
            middle = np.ceil((short + enough) / 2)
            reached = self.count_cdf(middle * step, trials) >= probabilities
            short, enough = np.where(reached, short, middle), np.where(reached, middle, enough)
        return enough * step

    def shortest_counts(self, interval: float, trials: float) -> tuple[float, float]:
        """The shortest run of counts that holds `interval`. Among equals, the lowest, as for draws."""
        first, last = self.count_quantiles([1e-5, 1 - interval], trials)
        lower = np.unique(np.linspace(first, last, 100).round())
        upper = self.count_quantiles(self.count_cdf(lower - 1, trials) + interval, trials)
        best = np.argmin(upper - lower)
        return float(lower[best]), float(upper[best])
