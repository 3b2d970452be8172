"""The mean and spread of a density that is known only up to a constant."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import ndtri, softmax

from ratepool.arrays import Floats

WIDER = 1.5  # the points' spread, over that of the last guess
MOST_POINTS = 2000


def refine_moments(
    log_density: Callable[[Floats], Floats], mean: Floats, scale: Floats
) -> tuple[Floats, Floats]:
    """A better guess at the mean and Cholesky scale, by importance sampling about the last one."""
    z = standard_points(len(mean))
    points = mean + WIDER * z @ scale.T
    with np.errstate(all="ignore"):
        logs = np.nan_to_num(log_density(points) + (z**2).sum(axis=1) / 2, nan=-1e300, neginf=-1e300)
    # Where a few points would take all the weight, go only part of the way.
    for _ in range(60):
        weights = softmax(logs)
        if weights @ weights < 8 / len(z):
            break
        logs /= 2
    centre = weights @ points
    spread = (points - centre).T @ ((points - centre) * weights[:, None]) + scale @ scale.T / 100
    moved = np.outer(centre - mean, centre - mean) / 8  # so that points that missed the peak reach for it
    return centre, np.linalg.cholesky(spread + moved)


@cache
def standard_points(dimensions: int) -> Floats:
    """Evenly spread points of a standard normal, in opposite pairs: Roberts's additive recurrence."""
    root = max(np.roots([1, *[0] * (dimensions - 1), -1, -1]).real)
    steps = np.arange(1, min(16 * dimensions**2, MOST_POINTS // 2) + 1)[:, None]
    rest = (0.5 + steps / root ** np.arange(1, dimensions)) % 1
    half = ndtri(np.hstack([(steps - 0.5) / (2 * len(steps)), rest]))
    half = half @ np.linalg.inv(np.linalg.cholesky(half.T @ half / len(half))).T
    return np.vstack([half, -half])
