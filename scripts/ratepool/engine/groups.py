"""One group's effects at a time, given all else: their mode, and integrating them out."""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Self

import numpy as np
from numpy.polynomial.hermite_e import hermegauss

from ratepool.arrays import Floats, Integers, Mask
from ratepool.model import small
from ratepool.model.families import Family
from ratepool.model.glmm import Model

MOST_STEPS = 200
NEGLIGIBLE = 1e-7  # the weight of a node in several dimensions


@dataclass(frozen=True)
class Groups:
    """Independent groups of rows. Each has effects g, standard normal a priori, along the first axis."""

    family: Family
    events: Floats
    trials: Floats
    dispersion: Floats
    fixed: Floats  # the linear predictor without the effects
    loadings: Floats  # effect x row: what one unit of g adds to it
    group: Integers
    size: int

    @classmethod
    def by_draws(
        cls, rows: Model, group: Integers, size: int, fixed: Floats, loadings: Floats, dispersion: Floats
    ) -> Self:
        """The `size` groups of these rows under each draw. `fixed` is draws x rows, as the rest broadcast."""
        events, trials, dispersion = (
            np.broadcast_to(each, fixed.shape).ravel() for each in (rows.events, rows.trials, dispersion)
        )
        loadings = np.broadcast_to(loadings, (len(loadings), *fixed.shape)).reshape(len(loadings), fixed.size)
        numbered = (group + size * np.arange(len(fixed))[:, None]).ravel()
        return cls(
            rows.family, events, trials, dispersion, fixed.ravel(), loadings, numbered, size * len(fixed)
        )

    def total(self, by_row: Floats) -> Floats:
        """Sums the last axis by group."""
        if by_row.ndim == 1:
            return np.bincount(self.group, by_row, self.size)
        return np.array([self.total(each) for each in by_row]).reshape(*by_row.shape[:-1], self.size)

    def moved(self, g: Floats) -> Floats:
        """What these effects add to each row."""
        return np.einsum("ir,ir->r", self.loadings, g.take(self.group, axis=1))

    def log_kernel(self, eta: Floats) -> Floats:
        return self.total(self.family.log_kernel(self.events, self.trials, eta, self.dispersion))

    def log_density(self, g: Floats) -> Floats:
        """Up to the constants of the family and the normal."""
        return self.log_kernel(self.fixed + self.moved(g)) - (g**2).sum(axis=0) / 2

    def score_and_weight(self, eta: Floats) -> tuple[Floats, Floats]:
        return self.family.score_and_weight(self.events, self.trials, eta, self.dispersion)

    def precision_factor(self, weight: Floats) -> Floats:
        gained = self.total(self.loadings[:, None] * (self.loadings * weight))
        return small.cholesky(gained + small.identity(len(gained), 1), floor=1)

    def mode(self) -> tuple[Floats, Floats]:
        """The most probable g, and the Cholesky factor of its precision. By damped Newton steps."""
        observed = self.family.link.observed(self.events, self.trials)
        weight = self.score_and_weight(observed)[1]
        factor = self.precision_factor(weight)
        gap = self.total(self.loadings * (weight * (observed - self.fixed)))
        g = small.solve_transposed(factor, small.solve(factor, gap))
        for _ in range(MOST_STEPS):
            score, weight = self.score_and_weight(self.fixed + self.moved(g))
            factor = self.precision_factor(weight)
            standard = small.solve(factor, self.total(self.loadings * score) - g)
            step = small.solve_transposed(factor, standard)
            g = g + step * damping(self.moved(step), self.group, self.size)
            if np.max(standard**2, initial=0) < 1e-3:
                break
        return g, factor

    def integrate(self, centre: Floats, factor: Floats, nodes: int) -> Floats:
        """The log of each group's kernel averaged over its effects, by adaptive quadrature."""
        spread = small.inverse_transposed(factor)
        eta = self.fixed + self.moved(centre)
        strides = np.einsum("ir,ijr->jr", self.loadings, spread.take(self.group, axis=2))
        at_centre, total = self.log_kernel(eta) - (centre**2).sum(axis=0) / 2, np.zeros(self.size)
        for node, log_weight in zip(*hermite_rule(nodes, len(centre)), strict=True):
            g = centre + np.einsum("ijr,j->ir", spread, node)
            height = (
                self.log_kernel(eta + np.einsum("j,jr->r", node, strides)) - np.einsum("ir,ir->r", g, g) / 2
            )
            total += np.exp(log_weight + height - at_centre)
        return at_centre + np.log(total) - small.log_determinant(factor)

    def subset(self, chosen: Mask) -> Self:
        rows = np.flatnonzero(chosen[self.group])
        by_row = ("events", "trials", "dispersion", "fixed", "loadings")
        group = (np.cumsum(chosen) - 1)[self.group[rows]]
        kept = {name: getattr(self, name).take(rows, axis=-1) for name in by_row}
        return replace(self, **kept, group=group, size=int(chosen.sum()))


def damping(change: Floats, owner: Integers, size: int) -> Floats:
    """The share of each owner's Newton step that keeps its rows where their curvature nearly holds."""
    reach = np.full(size, 1e-300)
    np.maximum.at(reach, owner, np.abs(change))
    return np.log1p(reach) / reach


@cache
def hermite_rule(nodes: int, dimensions: int) -> tuple[Floats, Floats]:
    """Points, and log weights that integrate a function over all space and divide by a normal's constant."""
    line, shares = hermegauss(nodes)
    grid = np.array(list(product(range(nodes), repeat=dimensions)), dtype=np.intp)
    points, weights = line[grid], (shares / shares.sum())[grid].prod(axis=1)
    kept = (weights > NEGLIGIBLE) | (dimensions == 1)
    return points[kept], np.log(weights[kept] / weights[kept].sum()) + (points[kept] ** 2).sum(axis=1) / 2
