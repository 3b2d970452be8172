"""The SDs, correlations and family's parameter, as the pilot sees them: normal on unbounded scales."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ratepool.arrays import Floats
from ratepool.engine.blocks import precision_factor
from ratepool.engine.moments import refine_moments, standard_points
from ratepool.model import small
from ratepool.model.arms import Baselines
from ratepool.model.densities import log_density
from ratepool.model.glmm import Model
from ratepool.model.terms import GroupTerm
from ratepool.priors import Prior

FURTHEST = 6  # above the first guess: an SD 400 times as large, or a correlation of 0.99999
WIDEST = 4
WORK = 1_000_000  # points times levels or rows, beyond which some of those stand for all


@dataclass(frozen=True)
class Guess:
    centre: Floats
    scale: Floats  # a Cholesky factor
    start: Floats  # the first centre

    def is_near(self, other: Guess) -> bool:
        change = np.column_stack([self.centre - other.centre, self.scale - other.scale])
        return bool(np.abs(np.linalg.solve(self.scale, change)).max() < 0.15)

    def _towards(self, log_posterior: Callable[[Floats], Floats]) -> Self:
        """Within bounds that keep a lost pilot's arithmetic finite."""
        centre, scale = refine_moments(log_posterior, self.centre, self.scale)
        centre = centre.clip(self.start - 4 * FURTHEST, self.start + FURTHEST)
        return replace(self, centre=centre, scale=scale / max(1, np.abs(scale).max() / WIDEST))


@dataclass(frozen=True)
class Covariance(Guess):
    """A grouping's SDs are unit * sinh(x), linear below the unit and log above. Correlations are tanh(x)."""

    term: GroupTerm
    unit: Floats  # about the smallest SD that the data tell from zero
    priors: list[Prior]  # on the SDs and the partial correlations

    @classmethod
    def first_guess(cls, model: Model, term: GroupTerm, weight: Floats) -> Covariance:
        """`weight` is the likelihood's precision for each level's effects."""
        if isinstance(term, Baselines):
            return Known(np.zeros(0), np.eye(0), np.zeros(0), term, np.zeros(0), [])
        squares = (term.design**2).sum(axis=0).reshape(term.width, -1).sum(axis=1)
        reach = np.sqrt(squares / max(len(term.design), 1))
        reach = np.where(reach > 0, reach, 1)  # the size of each effect's predictor
        unit = 1 / np.sqrt(reach**2 + np.quantile(np.einsum("iij->ij", weight), 0.75, axis=1))
        priors = [model.priors[name] for name in term.sd_names]
        unit = np.minimum(unit, [_smallest(prior) for prior in priors])
        centre = np.append(np.arcsinh(0.5 / reach / unit), np.zeros(len(term.pairs)))
        priors += partial_priors(model, term)
        return cls(centre, np.diag(np.maximum(centre / 3, 1)), centre, term, unit, priors)

    def sd(self, z: Floats | float = 0.0) -> Floats:
        """Each SD at so many of its own SDs from its centre."""
        x = self.centre + z * np.linalg.norm(self.scale, axis=1)
        return self.unit * np.sinh(x[..., : self.term.width])

    @property
    def factor(self) -> Floats:
        return self.term.factor_from_partial(self.sd(), np.tanh(self.centre[self.term.width :]))

    def refined(self, weight: Floats, pull: Floats) -> Self:
        """Given each axis's likelihood as a normal, with its effects integrated out.

        `pull` is draws x effect x axis, and the log likelihood is averaged over those draws.
        """
        width, step = self.term.width, _step(pull[:, 0].size, len(self.centre))
        weight, pull = weight[:, :, None, None, ::step], pull.swapaxes(0, 1)[:, :, None, ::step]
        reach = small.lower_root(weight)
        response = small.solve_transposed(reach, pull)  # as a sum of squares, huge counts keep their digits

        def log_posterior(x: Floats) -> Floats:
            sd, partial = self.unit * np.sinh(x[:, :width]), np.tanh(x[:, width:])
            factor = self.term.factor_from_partial(sd, partial)[:, :, None, :, None]
            root = precision_factor(weight, factor)
            g = small.solve_transposed(root, small.solve(root, small.apply(small.transposed(factor), pull)))
            misfit = (response - small.apply(reach, small.apply(factor, g))) ** 2 + g**2
            by_axis = misfit.sum(axis=0).mean(axis=0) / 2 + small.log_determinant(root)[0]
            prior = sum(map(log_density, self.priors, np.hstack([sd, partial]).T, strict=True))
            jacobian = np.log(np.cosh(x[:, :width])).sum(axis=1) + np.log1p(-(partial**2)).sum(axis=1)
            return np.where((sd >= 0).all(axis=1), prior + jacobian - step * by_axis.sum(axis=1), -np.inf)

        return self._towards(log_posterior)


@dataclass(frozen=True)
class Known(Covariance):
    """That of baselines, which has nothing to estimate."""

    @property
    def factor(self) -> Floats:
        return self.term.factor(self.centre, self.centre)

    def is_near(self, other: Guess) -> bool:
        return True

    def refined(self, weight: Floats, pull: Floats) -> Self:
        return self


@dataclass(frozen=True)
class Dispersion(Guess):
    """The family's parameter is exp(offset) / sinh(x)^power.

    Its inverse is the extra spread. Where the prior lets that vanish, x passes through zero as for an SD.
    """

    offset: float
    power: float

    @classmethod
    def first_guess(cls, model: Model) -> Self:
        prior, counts = model.priors[str(model.family.parameter)], model.events + 0.5
        if prior.family != "inv_gamma":
            centre = np.array([30.0])  # so far from zero, it is a log scale
            return cls(centre, np.array([[1.5]]), centre, 32.0, 1.0)
        # This power makes the prior flat at zero, and the offset is about the highest shape that shows.
        power = float(np.clip(1 / prior.arguments[0], 1, 4))
        highest = np.linalg.norm(counts / model.trials if model.scales_shape else counts) or 1.0
        centre = np.arcsinh([(highest / 2) ** (1 / power)])
        return cls(centre, np.maximum(centre / 3, 0.5)[None], centre, float(np.log(highest)), power)

    def at(self, x: Floats) -> Floats:
        return np.exp(self.offset - self.power * np.log(np.sinh(x)))

    def values(self, model: Model) -> Floats:
        return model.dispersion({str(model.family.parameter): self.at(self.centre[0])})

    def refined(self, model: Model, eta: Floats, shares: Floats) -> Self:
        """Given the rows' linear predictors at some nodes, which have these shares."""
        step = _step(10 * eta.size, 1)
        rows, eta = model.take(np.arange(0, eta.shape[1], step)), eta[:, None, ::step]
        name = str(model.family.parameter)

        def log_posterior(x: Floats) -> Floats:
            value = self.at(x[:, 0])
            k, jacobian = rows.dispersion({name: value}), np.log(value / np.tanh(x[:, 0]))
            kernel = shares @ rows.family.log_kernel(rows.events, rows.trials, eta, k).sum(axis=-1)
            constant = rows.family.log_constant(rows.events, rows.trials, k).sum(axis=-1)
            return step * (kernel + constant) + log_density(model.priors[name], value) + jacobian

        return self._towards(log_posterior)


def partial_priors(model: Model, term: GroupTerm) -> list[Prior]:
    """Under an LKJ prior the partial correlations are independent, each like a lone correlation."""
    shapes = [model.priors[name].arguments[0] for name in term.cor_names] + term.lkj_excess(partial=True)
    return [Prior("lkj", (shape,)) for shape in shapes]


def _smallest(prior: Prior) -> float:
    """A lognormal prior keeps an SD from zero, so that it moves on a log scale throughout."""
    if prior.family != "lognormal":
        return np.inf
    mean, scale = prior.arguments
    return float(np.exp(mean - 4 * min(scale, 3)))


def _step(count: int, dimensions: int) -> int:
    return max(1, count * len(standard_points(dimensions)) // WORK)
