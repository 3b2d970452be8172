"""The draws as plain arrays, and how many of them a piece of work can afford."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from ratepool.arrays import Floats, Integers
from ratepool.fitting.posterior import VARIABLES, flat
from ratepool.model.glmm import Model

WORK = 20_000_000  # rows x draws, beyond which draws are thinned
FEWEST_DRAWS = 500
MOST_HELD = 1_000_000  # rows x draws, where every row is worked on at once


def spaced_draws(posterior: xr.Dataset, most: int) -> Integers:
    """Chains x draws: the places, among all chains' draws in turn, of about `most` evenly spaced ones."""
    chains, draws = posterior.sizes["chain"], posterior.sizes["draw"]
    return np.arange(chains * draws).reshape(chains, draws)[:, :: _step(chains * draws, most)]


def _step(draws: int, most: int) -> int:
    return math.ceil(draws / max(most, FEWEST_DRAWS))


def variance(z: Floats, factor: Floats) -> Floats:
    """z'Σz, by draw: the variance between groups at rows of their design, given Σ's Cholesky factor."""
    return (np.tensordot(z, factor, 1) ** 2).sum(axis=z.ndim - 1)


@dataclass(frozen=True)
class EffectDraws:
    """Draws that include the group effects. Draws are the last axis, so a unit's lie together."""

    b: Floats  # coefficients x draws
    factors: list[Floats]  # by grouping: effects x effects x draws
    r: list[Floats]  # by grouping: effects x levels x draws
    k: Floats | None  # the family's own parameter

    @classmethod
    def of(cls, counts: Model, posterior: xr.Dataset) -> Self:
        """`r` is empty if the posterior lacks the group effects."""
        draws = {name: flat(posterior[name]) for name in (*VARIABLES, "r") if name in posterior}
        parts = counts.by_grouping("r", draws["r"]) if "r" in draws else []
        r = [
            np.ascontiguousarray(part.T).reshape(term.width, len(term.levels), -1)
            for term, part in zip(counts.groupings, parts, strict=False)
        ]
        return cls(draws["b"].T, counts.factors(draws), r, draws.get(counts.family.parameter or ""))

    @property
    def draws(self) -> int:
        return self.b.shape[1]

    def affordable(self, rows: int) -> EffectDraws:
        """As many evenly spaced draws as work on this many rows can afford."""
        return self.take(slice(None, None, _step(self.draws, WORK // rows)))

    def take(self, draws: Integers | slice) -> EffectDraws:
        factors = [np.ascontiguousarray(factor[..., draws]) for factor in self.factors]
        r = [np.ascontiguousarray(part[..., draws]) for part in self.r]
        return EffectDraws(self.b[:, draws], factors, r, None if self.k is None else self.k[draws])
