"""Rates and counts across a population of groups, by quadrature in place of simulation.

Given a draw, a group's linear predictor is normal. Over the draws it is a mixture of normals.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.scales import LinkScale

REACH = 6.0  # the normal score beyond which a mixture's mass is ignored
LATTICE = 2**15  # points that stand for the rows of an overdispersed family
GOLDEN = (np.sqrt(5) - 1) / 2
MOST_STEPS = 1e15  # a count's quantile stops here, while floats still tell whole numbers apart


@dataclass(frozen=True)
class GroupDistribution:
    """A group's linear predictor against its normal score: nearly a line, so easy to interpolate."""

    scale: LinkScale
    eta: Floats
    scores: Floats

    @classmethod
    def mixing(cls, scale: LinkScale, centres: Floats, sds: Floats) -> Self:
        """An equal mixture of normals. With SDs of zero, the distribution of the centres themselves."""
        if not sds.any():
            scores = np.linspace(-REACH, REACH, 161)
            return cls(scale, np.quantile(centres, ndtr(scores), method="hazen") + 1e-10 * scores, scores)
        lower, middle, upper = np.quantile(centres, [0.16, 0.5, 0.84])
        width = np.hypot((upper - lower) / 2, np.median(sds))
        reach = np.arcsinh(np.max(np.abs(centres - middle) + REACH * sds) / width)
        eta = middle + width * np.sinh(np.linspace(-reach, reach, 161))
        scores = ndtri(ndtr((eta[:, None] - centres) / sds).mean(axis=1))
        return cls(scale, eta, np.clip(scores, -REACH - 1, REACH + 1))

    @classmethod
    def of_rows(
        cls, scale: LinkScale, centres: Floats, sds: Floats, k: Floats, points: int = LATTICE
    ) -> Self:
        """The own rates of overdispersed rows, given which their counts are binomial or Poisson.

        A lattice spreads evenly over the draws, the group's effect and the row's departure from its group.
        """
        place = np.arange(max(points, len(centres))) + 0.5
        draw = np.arange(len(place)) % len(centres)
        eta = centres[draw] + sds[draw] * ndtri(place * GOLDEN % 1)
        return cls.mixing(scale, scale.row_quantile(place / len(place), eta, k[draw]), np.zeros(1))

    def eta_quantiles(self, probabilities: ArrayLike) -> Floats:
        return np.interp(ndtri(probabilities), self.scores, self.eta)

    def rate_quantiles(self, probabilities: ArrayLike) -> Floats:
        return self.scale.link.inverse(self.eta_quantiles(probabilities))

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

        That is the probability that the rate lies below a beta or gamma variable. The integral's nodes
        follow both distributions, so either may be far narrower than the other.
        """
        counts, trials = np.broadcast_arrays(counts, trials)
        most = self.scale.most(trials)
        inside = (counts > -1) & (counts < most)
        y, n = counts[inside, None], trials[inside, None]
        kernel = self.scale.threshold_nodes(y, n)
        own = np.clip(self.eta, kernel[:, :1], kernel[:, -1:])
        nodes = np.sort(np.hstack([kernel, own]), axis=1)
        log_density = self.scale.threshold_log_density(y, n, nodes)
        density = np.exp(log_density - log_density.max(axis=1, keepdims=True))
        below = ndtr(np.interp(nodes, self.eta, self.scores))
        cdf = np.array(counts >= most, dtype=float)
        cdf[inside] = np.trapezoid(density * below, nodes) / np.trapezoid(density, nodes)
        return cdf

    def count_quantiles(self, probabilities: ArrayLike, trials: ArrayLike, step: float = 1) -> Floats:
        """The smallest multiples of `step` at which the count's CDF reaches these probabilities."""
        probabilities, trials = np.broadcast_arrays(probabilities, trials)
        mean = trials * self.rate_quantiles(np.minimum((1 + probabilities) / 2, 1))
        ample = np.minimum(mean + 10 * np.sqrt(mean) + 30, self.scale.most(trials))
        short, enough = np.full(trials.shape, -1 / step), np.ceil(np.minimum(ample / step, MOST_STEPS))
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
