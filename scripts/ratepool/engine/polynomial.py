"""A polynomial that stands for a smooth log likelihood of a few parameters, near its peak.

With many groups the likelihood is nearly normal. So some hundreds of its values fix it to several decimals,
where a sampler would ask for tens of thousands.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from ratepool.arrays import Floats, Integers

type Function = Callable[[Floats], Floats]  # of points, one to a row

MOST_TERMS = 1000
HIGHEST_DEGREE = 8
SPREAD = 1.5  # of the points, in SDs
OPTIMISM = 5  # times by which the residuals can understate the error at new points
MOST_STEPS = 8  # towards the peak
BEYOND = 6  # SDs past a typical draw, from where the polynomial gives way to a normal's tail


@dataclass(frozen=True)
class Region:
    """A normal approximation. The last coordinate is never negative."""

    centre: Floats
    axes: Floats

    @property
    def reach(self) -> float:
        return float(np.sqrt(len(self.centre))) + BEYOND

    def points(self, number: int, rng: np.random.Generator) -> Floats:
        points = self.centre + SPREAD * rng.standard_normal((number, len(self.centre))) @ self.axes.T
        points[:, -1] = np.abs(points[:, -1])
        return points

    def standard(self, points: Floats) -> Floats:
        return np.linalg.solve(self.axes, (points - self.centre).T).T


@dataclass(frozen=True)
class Surface:
    region: Region
    factors: Integers  # terms x degree: 0 for the number one, or else a standard coordinate from 1
    weights: Floats
    error: float  # the SD of its residuals

    @classmethod
    def through(cls, region: Region, degree: int, points: Floats, values: Floats) -> Surface:
        factors = np.array(list(combinations_with_replacement(range(points.shape[1] + 1), degree)))
        terms, values = _terms(region.standard(points), factors), values - values.max()
        weights = np.linalg.lstsq(terms, values)[0]
        squares = np.sum((values - terms @ weights) ** 2)
        return cls(region, factors, weights, float(np.sqrt(squares / (len(values) - len(weights)))))

    @classmethod
    def empty(cls, size: int) -> Surface:
        return cls(Region(np.zeros(size), np.eye(size)), np.zeros((0, 0), int), np.zeros(0), 0)

    def at(self, points: Floats) -> Floats:
        """Up to a constant. NaN beyond its reach."""
        standard = self.region.standard(points)
        values = _terms(standard, self.factors) @ self.weights
        return np.where(np.linalg.norm(standard, axis=1) < self.region.reach, values, np.nan)


def peak(log_density: Function, region: Region, rng: np.random.Generator) -> Region | None:
    """The normal approximation at the mode, by Newton's steps from a guess. None if they do not settle."""
    size = len(region.centre)
    if comb(size + 3, 3) > MOST_TERMS:
        return None
    for _ in range(MOST_STEPS):
        points = region.points(_points_for(size, 2), rng)
        if not np.isfinite(values := log_density(points)).all():
            return None
        quadratic = Surface.through(region, 2, points, values)
        upper = np.zeros((size + 1, size + 1))
        upper[*quadratic.factors.T] = quadratic.weights
        slope, precision = upper[0, 1:], -(upper + upper.T)[1:, 1:]
        strengths, directions = np.linalg.eigh(precision)
        if strengths[0] <= 0:
            return None
        centre = region.centre + region.axes @ np.linalg.solve(precision, slope)
        centre[-1] = max(centre[-1], 0)
        last, region = region, Region(centre, region.axes @ directions / np.sqrt(strengths))
        if np.linalg.norm(region.standard(last.centre[None])) < 1:
            return region
    return None


def approximate(
    function: Function, region: Region, tolerance: float, rng: np.random.Generator
) -> Surface | None:
    """That of the lowest degree to be well within the tolerance, or else the last to be within it."""
    size = len(region.centre)
    highest = max(degree for degree in range(HIGHEST_DEGREE + 1) if comb(size + degree, size) <= MOST_TERMS)
    points, values, last_error = np.zeros((0, size)), np.zeros(0), np.inf
    found = None
    for degree in range(3, highest + 1):
        more = region.points(_points_for(size, degree) - len(points), rng)
        points, values = np.vstack([points, more]), np.append(values, function(more))
        if not np.isfinite(values).all():
            break
        polynomial = Surface.through(region, degree, points, values)
        if polynomial.error < tolerance:
            found = polynomial
        if polynomial.error < tolerance / OPTIMISM:
            break
        gain, last_error = polynomial.error / last_error, polynomial.error
        if polynomial.error * (gain / 2) ** (highest - degree) > tolerance:  # it will not get there
            break
    return found


def _points_for(size: int, degree: int) -> int:
    return 2 * comb(size + degree, degree) + 10


def _terms(standard: Floats, factors: Integers) -> Floats:
    return np.column_stack([np.ones(len(standard)), standard])[:, factors].prod(axis=2)
