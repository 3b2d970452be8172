"""Quick fits of variations on a network's model, with no sampling.

Each arm's likelihood is replaced by the normal that best stands in for it, which expectation propagation
finds. Given tau, all else is then integrated out exactly. Tau is summed over a grid.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from ratepool.arrays import Floats, Integers, Mask
from ratepool.model.families import Family

NODES = np.linspace(-8, 8, 49)[:, None]  # in SDs of an arm's linear predictor
MOST_SWEEPS, STEP, SETTLED = 60, 0.7, 3e-3
LEAST_PRECISION = 1e-4


class Sums(NamedTuple):
    """What some studies say of the coefficients at each tau, with flat baselines. Studies' sums add."""

    products: Floats  # tau x column x column, of the design and then the estimates
    log_scale: Floats

    def less(self, other: Sums) -> Sums:
        return Sums(self.products - other.products, self.log_scale - other.log_scale)

    def fit(self, prior_precision: Floats, contrast: Floats | None = None) -> ContrastAtTau:
        precision, pull = self.products[:, :-1, :-1] + np.diag(prior_precision), self.products[:, :-1, -1]
        wanted = np.stack([pull, np.zeros_like(pull) + (0 if contrast is None else contrast)], axis=1)
        solved = wanted @ np.linalg.solve(precision, wanted.swapaxes(1, 2))
        misfit = self.products[:, -1, -1] - solved[:, 0, 0]
        log_evidence = self.log_scale - (misfit + np.linalg.slogdet(precision)[1]) / 2
        return ContrastAtTau(solved[:, 1, 0], solved[:, 1, 1], misfit, log_evidence)


class ContrastAtTau(NamedTuple):
    """At each tau."""

    mean: Floats  # of a contrast of the coefficients
    variance: Floats
    misfit: Floats  # the weighted sum of squares, which under flat priors is Cochran's Q
    log_evidence: Floats


@dataclass(frozen=True)
class NormalArms:
    family: Family
    events: Floats
    trials: Floats
    offset: Floats
    study: Integers  # sorted
    design: Floats
    estimate: Floats  # of the linear predictor, offset included
    variance: Floats

    def only(self, arms: Mask, columns: Integers | slice = slice(None)) -> Self:
        kept = {name: value[arms] for name, value in vars(self).items() if name != "family"}
        return replace(self, **kept | {"design": kept["design"][:, columns]})

    def sums(self, taus: Floats) -> Sums:
        weights, totals, centred = self._within_studies(taus)
        products = (centred * weights[..., None]).swapaxes(1, 2) @ centred
        return Sums(products, (np.log(weights).sum(axis=1) - np.log(totals).sum(axis=1)) / 2)

    def refined(self, tau: float, prior_precision: Floats) -> Self:
        """Each arm's normal gives its linear predictor the mean and variance that its counts would."""
        arms = self
        for _ in range(MOST_SWEEPS if self.family.counts else 0):
            centre, spread = arms._predicted(tau, prior_precision)
            width = 1 / np.sqrt(1 / spread + 1 / arms.variance)
            middle = width**2 * (centre / spread + arms.estimate / arms.variance)
            eta = middle + width * NODES
            kernel = self.family.log_kernel(self.events, self.trials, eta, np.ones(1))
            shares = softmax(kernel - (eta - centre) ** 2 / spread / 2, axis=0)
            mean = (shares * eta).sum(axis=0)
            variance = (shares * (eta - mean) ** 2).sum(axis=0) + 1e-4 * width**2  # never zero on the grid
            own = np.maximum(1 / variance - 1 / spread, LEAST_PRECISION)
            precision = STEP * own + (1 - STEP) / arms.variance
            pull = STEP * (own * mean + (mean - centre) / spread) + (1 - STEP) * arms.estimate / arms.variance
            change = np.abs([(mean - middle) / width, (precision - 1 / arms.variance) * width**2]).max()
            arms = replace(arms, estimate=pull / precision, variance=1 / precision)
            if change < SETTLED:
                break
        return arms

    def _within_studies(self, taus: Floats) -> tuple[Floats, Floats, Floats]:
        """At each tau: the arms' weights, the studies' totals, and the columns less their studies' means."""
        _, starts, study = np.unique(self.study, return_index=True, return_inverse=True)
        columns = np.column_stack([self.design, self.estimate - self.offset])
        weights = 1 / (self.variance + taus[:, None] ** 2 / 2)
        totals = np.add.reduceat(weights, starts, axis=1)
        means = np.add.reduceat(weights[..., None] * columns, starts, axis=1) / totals[..., None]
        return weights, totals, columns - means[:, study]

    def _predicted(self, tau: float, prior_precision: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of each arm's linear predictor, given all the other arms."""
        (weights,), (totals,), (centred,) = self._within_studies(np.array([tau]))
        design, gaps = centred[:, :-1], centred[:, -1]
        spread = design @ np.linalg.inv(design.T @ (design * weights[:, None]) + np.diag(prior_precision))
        residuals = gaps - spread @ (design.T @ (weights * gaps))
        study = np.unique(self.study, return_inverse=True)[1]
        leverage = weights * (1 / totals[study] + (spread * design).sum(axis=1))
        rest = np.maximum(1 - leverage, 1e-12)
        return self.estimate - residuals / rest, leverage / rest / weights + tau**2 / 2
