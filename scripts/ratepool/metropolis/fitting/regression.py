"""The lesson's model, y = slope * x + intercept + normal noise, as plain functions for the sampler."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import fsum, inf, log, pi, sqrt
from random import Random
from statistics import NormalDist

from ratepool.metropolis.fitting.sampler import Point
from ratepool.priors import Prior

LogDensity = Callable[[float, float, float], float]  # of the slope, intercept and error


@dataclass(frozen=True)
class LeastSquares:
    """The least-squares line, with all else that the likelihood needs to know of the data."""

    n: int
    mean_x: float
    spread_x: float  # the sum of squares about the mean
    slope: float
    intercept: float
    residual: float  # the sum of squared residuals

    @property
    def estimates(self) -> Point:
        return self.slope, self.intercept, sqrt(self.residual / (self.n - 2))

    def typical_miss(self, slope: float, intercept: float) -> float:
        """The root mean square of another line's residuals."""
        lift = intercept - self.intercept + (slope - self.slope) * self.mean_x
        return sqrt((self.residual + self.spread_x * (slope - self.slope) ** 2) / self.n + lift**2)

    @property
    def correlation(self) -> float:
        """Between the estimates of the slope and the intercept."""
        return -self.mean_x / sqrt(self.mean_x**2 + self.spread_x / self.n)

    @property
    def standard_errors(self) -> Point:
        error = self.estimates[2]
        return (
            error / sqrt(self.spread_x),
            error * sqrt(1 / self.n + self.mean_x**2 / self.spread_x),
            error / sqrt(2 * (self.n - 2)),
        )


def least_squares(xs: Sequence[float], ys: Sequence[float]) -> LeastSquares:
    """Sums are taken about the means, which keeps them accurate for data far from zero."""
    mean_x, mean_y = fsum(xs) / len(xs), fsum(ys) / len(ys)
    centred = [(x - mean_x, y - mean_y) for x, y in zip(xs, ys, strict=True)]
    spread_x = fsum(x * x for x, _ in centred)
    slope = fsum(x * y for x, y in centred) / spread_x
    residual = fsum((y - slope * x) ** 2 for x, y in centred)
    return LeastSquares(len(xs), mean_x, spread_x, slope, mean_y - slope * mean_x, residual)


def log_likelihood(line: LeastSquares) -> LogDensity:
    """The sum of each point's normal log density, without visiting the points.

    Any line's squared residuals add up to the best line's, plus a cost for each way it differs from that.
    """
    n, mean_x, spread_x, residual = line.n, line.mean_x, line.spread_x, line.residual
    best_slope, best_intercept = line.slope, line.intercept
    constant = -n / 2 * log(2 * pi)

    def density(slope: float, intercept: float, error: float) -> float:
        turn = slope - best_slope
        lift = intercept - best_intercept + turn * mean_x
        squares = residual + spread_x * turn * turn + n * lift * lift
        return constant - n * log(error) - squares / (2 * error * error)

    return density


def no_data(slope: float, intercept: float, error: float) -> float:
    """The log likelihood for sampling the priors alone."""
    return 0.0


def log_prior(priors: Sequence[Prior]) -> LogDensity:
    of_slope, of_intercept, of_error = map(_log_density, priors)

    def density(slope: float, intercept: float, error: float) -> float:
        return of_slope(slope) + of_intercept(intercept) + of_error(error) if error > 0 else -inf

    return density


def random_walk(step_size: Point, rng: Random, pivot: float = 0.0) -> Callable[..., Point]:
    """Normal moves. The error is an SD, so it reflects at zero, which keeps the proposal symmetric.

    A change of slope turns the line about its point at x = `pivot`.
    """
    slope_step, intercept_step, error_step = step_size
    normal, uniform = NormalDist().inv_cdf, rng.random  # the normal quantile of a uniform draw is normal

    def propose(slope: float, intercept: float, error: float) -> Point:
        turn = slope_step * normal(uniform())
        lift = intercept_step * normal(uniform())
        stretch = error_step * normal(uniform())
        return slope + turn, intercept + lift - turn * pivot, abs(error + stretch)

    return propose


def support(prior: Prior, positive: bool) -> tuple[float, float]:
    """The range of values that a prior allows."""
    lower, upper = prior.arguments if prior.family == "uniform" else (-inf, inf)
    return max(lower, 0.0) if positive else lower, upper


def _log_density(prior: Prior) -> Callable[[float], float]:
    if prior.family == "normal":
        mean, sd = prior.arguments
        peak, curvature = -log(sd * sqrt(2 * pi)), 0.5 / sd / sd
        return lambda value: peak - curvature * (value - mean) * (value - mean)
    if prior.family == "uniform":
        lower, upper = prior.arguments
        height = -log(upper - lower)
        return lambda value: height if lower <= value <= upper else -inf
    (rate,) = prior.arguments
    return lambda value: log(rate) - rate * value
