"""The contrast-based posterior of any subset of the studies, by numerical integration in place of a refit.

With no moderators there are two parameters. Each study's log likelihood is smooth in both, so it is worked
out once on a coarse grid, and a subset's sum is interpolated onto a fine one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ratepool.arrays import Floats, Mask
from ratepool.engine.chunks import slices
from ratepool.engine.units import Units
from ratepool.model.densities import log_density
from ratepool.model.glmm import Model
from ratepool.priors import Prior
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.summary import end_probabilities

KNOTS = 65, 33  # of the effect and of tau
CELLS = 300, 120
REACH = 20, 50  # in the priors' unit: of the effect beyond the studies' own, and of tau
PASSES = 3


@dataclass(frozen=True)
class GridDensity:
    edges: Floats
    mass: Floats  # of each cell

    def quantile(self, probability: Any) -> Any:
        return np.interp(probability, np.append(0, self.mass.cumsum()), self.edges)

    def summary(self, interval: float) -> dict[str, float]:
        return dict(zip(ENDS, self.quantile(end_probabilities(interval)), strict=True))


class Grid:
    def __init__(self, model: Model) -> None:
        """`model` has a row for each study, an intercept alone, and an effect that varies."""
        self.unit, model = model.unit, model.standardised()
        link = model.family.link
        estimates = link.observed(model.events, model.trials)
        variances = link.observed_variance(model.events, model.trials)
        self.centre, self.scale = (
            np.average(estimates, weights=1 / variances),
            min(0.25, variances.min() ** 0.5),
        )
        reach = np.abs(estimates - self.centre).max() + REACH[0]
        self.effects = _stretched(self.centre, self.scale, self.centre - reach, self.centre + reach, KNOTS[0])
        self.steps = np.linspace(0, np.arcsinh((REACH[1] + reach) / self.scale), KNOTS[1])  # tau's asinh

        b, sd = np.reshape(
            np.meshgrid(self.effects, self.scale * np.sinh(self.steps), indexing="ij"), (2, -1, 1)
        )
        units = Units(model)
        parts = [
            units.log_marginal({"b": b[some], "sd": sd[some]}) for some in slices(len(b), len(estimates))
        ]
        self.log_likelihood = np.vstack(parts).reshape(*KNOTS, -1)

    def posterior(self, studies: Mask, effect: Prior, tau: Prior | None) -> tuple[GridDensity, GridDensity]:
        """Of the effect and of tau, under these priors. With none on tau, the effect is common."""
        from scipy.interpolate import RectBivariateSpline  # slow to import

        surface = RectBivariateSpline(
            self.effects, self.steps, self.log_likelihood[..., studies].sum(axis=-1)
        )
        centre, scale, low, high = self.centre, self.scale, 0.0, self.steps[-1]
        for _ in range(PASSES):
            effects = _stretched(centre, scale, self.effects[0], self.effects[-1], CELLS[0] + 1)
            steps = np.linspace(low, high, CELLS[1] + 1) if tau else np.zeros(2)
            taus = self.scale * np.sinh(steps)
            logs = surface(_middles(effects), _middles(steps)) + self._log_mass(effect, effects)[:, None]
            if tau:
                logs += self._log_mass(tau, taus)
            mass = np.exp(logs - logs.max())
            by_effect, by_tau = (mass.sum(axis=axis) / mass.sum() for axis in (1, 0))

            lower, centre, upper = GridDensity(effects, by_effect).quantile([0.25, 0.5, 0.75])
            low, high = GridDensity(steps, by_tau).quantile([1e-6, 1 - 1e-6])
            cell = steps[1] - steps[0]
            scale, low, high = upper - lower, max(low - cell, 0), min(high + cell, self.steps[-1])
        return GridDensity(self.unit * effects, by_effect), GridDensity(self.unit * taus, by_tau)

    def _log_mass(self, prior: Prior, edges: Floats) -> Floats:
        return log_density(prior, self.unit * _middles(edges)) + np.log(np.diff(edges))


def _stretched(centre: float, scale: float, low: float, high: float, count: int) -> Floats:
    """Points that are evenly spaced near the centre, and geometrically far from it."""
    first, last = np.arcsinh((np.array([low, high]) - centre) / scale)
    return centre + scale * np.sinh(np.linspace(first, last, count))


def _middles(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2
