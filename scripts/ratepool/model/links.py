"""The scales on which effects add."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ratepool.arrays import Floats

LARGEST_LOG = 300  # so that a rate's square is finite


@dataclass(frozen=True)
class Link:
    name: str
    bounded: bool  # a count is out of its trials. Otherwise "trials" are an exposure
    inverse: Callable[[Floats], Floats]  # the rate, per trial
    slope: Callable[[Floats], Floats]  # of the rate on this scale, given the rate
    observed: Callable[[Floats, Floats], Floats]  # from events and trials; finite at no events
    observed_variance: Callable[[Floats, Floats], Floats]  # roughly, by chance alone

    def saturated(self, events: Floats, trials: Floats) -> Floats:
        """Where the likelihood is highest. In a million times the counts, half an event is nothing."""
        return self.observed(1e6 * events, 1e6 * trials)


LOGIT = Link(
    "logit",
    bounded=True,
    inverse=expit,
    slope=lambda rate: rate * (1 - rate),
    observed=lambda y, n: np.log((y + 0.5) / (n - y + 0.5)),
    observed_variance=lambda y, n: 1 / (y + 0.5) + 1 / (n - y + 0.5),
)
LOG = Link(
    "log",
    bounded=False,
    inverse=lambda eta: np.exp(np.minimum(eta, LARGEST_LOG)),
    slope=lambda rate: rate,
    observed=lambda y, n: np.log((y + 0.5) / np.where(n > 0, n, 1)),
    observed_variance=lambda y, n: 1 / (y + 0.5),
)
IDENTITY = Link(
    "identity",
    bounded=False,
    inverse=lambda eta: eta,
    slope=np.ones_like,
    observed=lambda y, n: y / np.where(n > 0, n, 1),
    observed_variance=lambda y, n: 1 / np.where(n > 0, n, 1),
)
