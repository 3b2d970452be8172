"""Pareto smoothed importance sampling (Vehtari et al. 2024), for many sets of weights at once.

docs/checks.md has the measurements that set this beside ArviZ's.
"""

import numpy as np
from scipy.special import exprel

from ratepool.arrays import Floats


def pareto_limit(draws: int) -> float:
    """The highest k at which this many draws give reliable estimates."""
    return float(min(1 - 1 / np.log10(draws), 0.7))


def effective_k(log_weights: Floats, pareto_k: Floats) -> Floats:
    """Pareto k, or -inf for weights so even that the shape of their tail cannot matter."""
    return np.where(log_weights.max(axis=0) > np.log(2 / len(log_weights)), pareto_k, -np.inf)


def log_sum_exp(values: Floats) -> Floats:
    """Along the first axis."""
    top = values.max(axis=0)
    return top + np.log(np.exp(values - top).sum(axis=0))


def smoothed_weights(log_ratios: Floats) -> tuple[Floats, Floats]:
    """Normalised log weights (draws x sets) and each set's Pareto k.

    Where no tail can be fitted the weights stay raw, and k is -inf if the largest are equal and else inf.
    """
    length = int(min(len(log_ratios) / 5, 3 * np.sqrt(len(log_ratios))))
    log_weights = log_ratios - log_ratios.max(axis=0)
    largest = np.argpartition(log_weights, -length - 1, axis=0)[-length - 1 :]
    largest = np.take_along_axis(largest, np.take_along_axis(log_weights, largest, 0).argsort(axis=0), 0)
    raw = np.take_along_axis(log_weights, largest, 0)
    cutoff = np.exp(raw[0])
    with np.errstate(all="ignore"):
        k, scale = _fit_pareto(np.exp(raw[1:]) - cutoff)
        exponential = -np.log1p(-(np.arange(length)[:, None] + 0.5) / length)
        smooth = np.minimum(np.log(cutoff + scale * exponential * exprel(k * exponential)), 0)
    fitted = np.isfinite(smooth).all(axis=0)
    np.put_along_axis(log_weights, largest[1:], np.where(fitted, smooth, raw[1:]), 0)
    k = np.where(fitted, k, np.where(cutoff > 0.999, -np.inf, np.inf))
    return log_weights - log_sum_exp(log_weights), k


def _fit_pareto(excess: Floats) -> tuple[Floats, Floats]:
    """Zhang and Stephens's estimates of shape and scale from sorted columns, with k drawn towards 0.5."""
    count = len(excess)
    points = 30 + int(np.sqrt(count))
    offsets = 1 - np.sqrt(points / (np.arange(points)[:, None] + 0.5))
    grid = 1 / excess[-1] + offsets / (3 * excess[int(count / 4 + 0.5) - 1])
    shapes = np.log1p(-grid[:, None] * excess).mean(axis=1)
    profile = count * (np.log(-grid / shapes) - shapes - 1)
    slope = (grid * np.exp(profile - log_sum_exp(profile))).sum(axis=0)
    shape = np.log1p(-slope * excess).mean(axis=0)
    return (count * shape + 10 * 0.5) / (count + 10), -shape / slope
