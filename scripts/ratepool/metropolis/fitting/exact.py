"""The exact posterior of the regression, by integration, against which the chains are judged.

Given the error and one coefficient, the other coefficient integrates out in closed form. The two that
remain go on grids that close in on the posterior, wherever the priors have pushed it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.special import log_ndtr, logsumexp

from ratepool.arrays import Floats
from ratepool.metropolis.fitting.lesson import Priors
from ratepool.metropolis.fitting.regression import LeastSquares, support
from ratepool.priors import Prior

NEGLIGIBLE = 20.0  # a grid ends where the log density has fallen this far below its peak
CELLS = 300  # in a final grid
FAR = 1e12  # the search starts this many times wider than the scales of the priors and the data


@dataclass(frozen=True)
class ExactMarginal:
    """One parameter's distribution, as rows of cells. Rows may overlap, and all the masses add up to one."""

    edges: Floats  # rows x (cells + 1)
    mass: Floats  # rows x cells

    @property
    def mean(self) -> float:
        return float(np.sum(self.mass * _middles(self.edges)))

    @property
    def sd(self) -> float:
        return float(np.sqrt(np.sum(self.mass * (_middles(self.edges) - self.mean) ** 2)))

    def cdf(self, values: Floats) -> Floats:
        below = np.pad(self.mass.cumsum(axis=1), ((0, 0), (1, 0)))
        return np.sum([np.interp(values, *row) for row in zip(self.edges, below, strict=True)], axis=0)

    def density(self, values: Floats) -> Floats:
        rows = zip(self.edges, _middles(self.edges), self.mass / np.diff(self.edges), strict=True)
        return np.sum(
            [
                np.interp(values, at, height) * (ends[0] <= values) * (values <= ends[-1])
                for ends, at, height in rows
            ],
            axis=0,
        )

    def quantiles(self, probabilities: list[float]) -> Floats:
        # Pooled edges are dense wherever a row is, so the CDF is nearly straight between them.
        weighty = self.mass.sum(axis=1) > 1e-9
        pooled = np.unique(self.edges[weighty])
        values = np.append(pooled[:: max(1, pooled.size // 2000)], pooled[-1])
        return np.interp(probabilities, self.cdf(values), values)


@cache
def exact_posterior(
    line: LeastSquares, priors: Priors, prior_only: bool = False
) -> tuple[ExactMarginal, ...]:
    """The marginals of the slope, intercept and error."""
    if prior_only:
        return tuple(_prior_alone(prior, positive=position == 2) for position, prior in enumerate(priors))

    def log_error_density(log_error: Floats) -> Floats:
        error = np.exp(log_error.ravel())
        log_mass = _given_error(line, priors, error, which=0, cells=40)[1]
        return (logsumexp(log_mass, axis=1) + np.log(error)).reshape(log_error.shape)

    lower, upper = support(priors[2], positive=True)
    scales = [line.estimates[2], *(abs(value) for value in priors[2].arguments if value)]
    log_limits = np.log([max(lower, min(scales) / FAR), min(upper, max(scales) * FAR)])
    log_edges = _grid(log_error_density, *_basins(log_error_density, *log_limits), CELLS)
    error, widths = np.exp(_middles(log_edges)).ravel(), np.diff(log_edges).ravel()

    marginals = []
    for which in (0, 1):
        edges, log_mass = _given_error(line, priors, error, which, CELLS)
        marginals.append(_normalised(edges, log_mass + np.log(error * widths)[:, None]))
    return *marginals, ExactMarginal(np.exp(log_edges), marginals[0].mass.sum(axis=1).reshape(-1, CELLS))


def _given_error(
    line: LeastSquares, priors: Priors, errors: Floats, which: int, cells: int
) -> tuple[Floats, Floats]:
    """For each error, a row of cells of the slope (0) or intercept (1), and the joint log mass in each."""
    error, own, other = errors[:, None], priors[which], priors[1 - which]
    best, other_best = line.estimates[which], line.estimates[1 - which]
    # The sum of squares is residual + weight * gap^2 + other_weight * (other gap + lean * gap)^2.
    other_weight = line.spread_x + line.n * line.mean_x**2 if which else line.n
    weight, lean = line.n * line.spread_x / other_weight, line.n * line.mean_x / other_weight
    of_error = _log_prior(priors[2], error) - (line.n - 1) * np.log(error) - line.residual / (2 * error**2)

    def log_density(values: Floats) -> Floats:
        gap = values - best
        integral = _log_blurred(other, other_best - lean * gap, error / np.sqrt(other_weight))
        return _log_prior(own, values) - weight * gap**2 / (2 * error**2) + integral

    lower, upper = _search_range(own, best, positive=False)
    edges = _grid(log_density, np.full(errors.size, lower), np.full(errors.size, upper), cells)
    return edges, of_error + log_density(_middles(edges)) + np.log(np.diff(edges))


def _prior_alone(prior: Prior, positive: bool) -> ExactMarginal:
    lower, upper = np.array([_search_range(prior, 0.0, positive)]).T
    edges = _grid(lambda values: _log_prior(prior, values), lower, upper, 10 * CELLS)
    return _normalised(edges, _log_prior(prior, _middles(edges)))


def _log_prior(prior: Prior, values: Floats) -> Floats:
    """Up to a constant, and only within the prior's support."""
    if prior.family == "normal":
        return -0.5 * ((values - prior.arguments[0]) / prior.arguments[1]) ** 2
    return -values * (prior.arguments[0] if prior.family == "exponential" else 0.0)


def _log_blurred(prior: Prior, mean: Floats, sd: Floats) -> Floats:
    """The log integral of the prior times a normal density, up to a constant."""
    if prior.family == "normal":
        variance = prior.arguments[1] ** 2 + sd**2
        return -0.5 * ((mean - prior.arguments[0]) ** 2 / variance + np.log(variance))
    lower, upper = prior.arguments
    # By symmetry, work in the lower tail, where a difference of normal CDFs keeps its precision.
    half, distance = (upper - lower) / 2, np.abs(mean - (lower + upper) / 2)
    near, far = log_ndtr((half - distance) / sd), log_ndtr((-half - distance) / sd)
    return near + np.log(np.maximum(-np.expm1(far - near), 1e-300))


def _search_range(prior: Prior, best: float, positive: bool) -> tuple[float, float]:
    lower, upper = support(prior, positive)
    scales = [1 / prior.arguments[0]] if prior.family == "exponential" else np.abs(prior.arguments)
    reach = FAR * (abs(best) + sum(scales))
    return max(lower, -reach), min(upper, reach)


def _basins(log_density: Callable[[Floats], Floats], lower: float, upper: float) -> tuple[Floats, Floats]:
    """A range for each peak. Priors that conflict with the data can give the error two."""
    points = np.linspace(lower, upper, 200)
    heights = log_density(points)
    valleys = points[1:-1][(heights[1:-1] < heights[:-2]) & (heights[1:-1] <= heights[2:])]
    starts, ends = np.array(list(pairwise([lower, *valleys, upper]))).T
    return starts, ends


def _grid(log_density: Callable[[Floats], Floats], lower: Floats, upper: Floats, cells: int) -> Floats:
    """For each of several ranges with one peak, equal cells over the part that is not negligible."""
    rows, last = np.arange(lower.size), 16
    while True:
        points = np.linspace(lower, upper, last + 1, axis=1)
        heights = log_density(points)
        held = heights >= heights.max(axis=1, keepdims=True) - NEGLIGIBLE
        first, final = (
            np.maximum(held.argmax(axis=1) - 1, 0),
            np.minimum(last + 1 - held[:, ::-1].argmax(axis=1), last),
        )
        # Closing in stops well before the cells are too narrow for floating point.
        closing = (final - first < last - 2) & (upper - lower > 1e-10 * np.abs(lower))
        if not closing.any():
            return np.linspace(lower, upper, cells + 1, axis=1)
        lower, upper = (
            np.where(closing, points[rows, first], lower),
            np.where(closing, points[rows, final], upper),
        )


def _normalised(edges: Floats, log_mass: Floats) -> ExactMarginal:
    mass = np.exp(log_mass - log_mass.max())
    return ExactMarginal(edges, mass / mass.sum())


def _middles(edges: Floats) -> Floats:
    return (edges[:, :-1] + edges[:, 1:]) / 2
