"""The polynomial that stands for the integrated log likelihood.

Its coordinates are the coefficients and then the SD, on a scale along which the likelihood is smooth at zero.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import linalg

from ratepool.arrays import Floats
from ratepool.engine.distinct import DistinctGroups
from ratepool.engine.pilot import Pilot
from ratepool.engine.polynomial import Region, Surface, approximate, peak
from ratepool.engine.stan_data import coefficient_block
from ratepool.engine.tolerance import TOLERANCE
from ratepool.model.densities import log_density

DOUBLING_NODES = (5, 9, 17, 33, 65, 129)  # behind a polynomial, where they cost little


def enough_nodes(distinct: DistinctGroups, b: Floats, sd: Floats) -> int | None:
    """The fewest that more would hardly change, at these draws."""
    by_nodes = ((nodes, distinct.log_likelihood(nodes, b, sd)) for nodes in DOUBLING_NODES)
    for (nodes, coarse), (_, fine) in pairwise(by_nodes):
        if np.std(coarse - fine) < TOLERANCE / 10:
            return nodes
    return None


def find_surface(distinct: DistinctGroups, nodes: int, rng: np.random.Generator) -> Surface | None:
    """The pilot can be many SDs off, so the peak is found anew."""

    def log_likelihood(points: Floats) -> Floats:
        sd = distinct.pilot.covariances[0].unit * np.sqrt(np.expm1(points[:, -1]))
        return distinct.log_likelihood(nodes, points[:, :-1], sd)

    def log_posterior(points: Floats) -> Floats:
        """With the priors on the coefficients alone, since many groups outweigh that on their SD."""
        priors = map(log_density, distinct.rows.priors_on("b"), points[:, :-1].T, strict=True)
        return log_likelihood(points) + sum(priors)

    region = peak(log_posterior, _pilots_region(distinct), rng)
    return approximate(log_likelihood, region, TOLERANCE / 2, rng) if region else None


def coordinates(pilot: Pilot, b: Floats, sd: Floats) -> Floats:
    return np.column_stack([b, _spread(pilot, sd)])


def surface_data(surface: Surface) -> dict[str, Any]:
    region = surface.region
    to_standard = np.pad(np.linalg.inv(region.axes), [(1, 0), (0, 0)])
    return {
        "degree": surface.factors.shape[1],
        "n_terms": len(surface.weights),
        "factors": surface.factors.T + 1,
        "term_weights": surface.weights,
        "reach": region.reach,
        "u_offset": -to_standard @ region.centre,
        "u_by_b": to_standard[:, :-1],
        "u_by_spread": to_standard[:, -1:],
    }


def _pilots_region(distinct: DistinctGroups) -> Region:
    pilot = distinct.pilot
    axes, pull, _ = coefficient_block(pilot, len(distinct.rows.coefficients))
    middle, above = _spread(pilot, pilot.covariances[0].sd(np.array([[0.0], [1.0]]))[:, 0])
    return Region(np.append(axes @ pull, middle), linalg.block_diag(axes, above - middle))


def _spread(pilot: Pilot, sd: Floats) -> Floats:
    return np.log1p((sd / pilot.covariances[0].unit) ** 2)
