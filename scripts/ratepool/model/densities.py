"""Priors as numbers: their densities, their form in Stan, and the normals that pilot fits use."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, gammaln, stdtr, xlog1py, xlogy

from ratepool.arrays import Floats
from ratepool.priors import Prior

NORMAL_DF = 1e30  # a Student t with these degrees of freedom is a normal to the last digit


def _as_student_t(prior: Prior) -> tuple[float, ...]:
    """Degrees of freedom, location and scale."""
    return {"normal": (NORMAL_DF,), "cauchy": (1.0,), "student_t": ()}[prior.family] + prior.arguments


def log_density(prior: Prior, values: ArrayLike, lower: float = -np.inf) -> Floats:
    """The normalised log density, truncated below at `lower`. LKJ is for a single correlation."""
    x = np.asarray(values, dtype=float)
    match prior.family, prior.arguments:
        case "flat", _:
            return np.zeros_like(x)
        case "exponential", (rate,):
            return np.log(rate) - rate * x
        case "lognormal", (mean, scale):
            logs = np.log(np.maximum(x, 1e-300))
            return -0.5 * ((logs - mean) / scale) ** 2 - logs - np.log(np.sqrt(2 * np.pi) * scale)
        case "gamma", (shape, rate):
            return shape * np.log(rate) - gammaln(shape) + xlogy(shape - 1, x) - rate * x
        case "inv_gamma", (shape, scale):
            return shape * np.log(scale) - gammaln(shape) - (shape + 1) * np.log(x) - scale / x
        case "lkj", (shape,):
            return xlog1py(shape - 1, -(x**2)) - betaln(0.5, shape)
    df, location, scale = _as_student_t(prior)
    constant = np.log(scale * np.sqrt(df) * stdtr(df, (location - lower) / scale)) + betaln(0.5, df / 2)
    return -0.5 * (df + 1) * np.log1p(((x - location) / scale) ** 2 / df) - constant


def stan_priors(priors: Sequence[Prior]) -> Floats:
    """A column for each prior, as priors.stan reads them. The last three rows go where none needs them."""

    def row(prior: Prior) -> tuple[float, ...]:
        match prior.family, prior.arguments:
            case "flat" | "exponential", _:
                return 1, 0, 0, sum(prior.arguments), 0, 0, 0
            case "gamma", (shape, rate):
                return 1, 0, 0, rate, shape - 1, 0, 0
            case "inv_gamma", (shape, scale):
                return 1, 0, 0, 0, -shape - 1, 0, scale
            case "lognormal", (mean, scale):
                return 1, 0, 0, 0, mean / scale**2 - 1, 0.5 / scale**2, 0
        df, location, scale = _as_student_t(prior)
        return df, location, 1 / scale, 0, 0, 0, 0

    columns = np.array([row(prior) for prior in priors], dtype=float).reshape(-1, 7).T
    return columns if columns[4:].any() else columns[:4]


def as_normals(priors: Sequence[Prior], values: Floats) -> tuple[Floats, Floats]:
    """The means and precisions of normals with the slope of these coefficients' priors at `values`."""
    df, location, inverse_scale, *_ = stan_priors(priors)
    return location, inverse_scale**2 * df / (df + ((values - location) * inverse_scale) ** 2)
