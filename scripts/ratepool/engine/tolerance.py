"""How near a stand-in for the log likelihood must come to it, and the draws at which that is measured."""

import numpy as np
import xarray as xr

from ratepool.arrays import Floats
from ratepool.engine.blocks import mean_and_draws
from ratepool.engine.pilot import Pilot
from ratepool.fitting.posterior import flat, with_effects

# The SD over the posterior of the error in the log density. It bounds the bias of any posterior mean,
# in posterior SDs, where 10,000 independent draws leave a Monte Carlo error of 0.01.
TOLERANCE = 0.002
POINTS = 12  # at which that is measured


def is_negligible(errors: Floats) -> bool:
    return bool(np.std(errors) < TOLERANCE)


def pilot_terms(pilot: Pilot) -> Floats:
    """Draws x the coefficients and then the effects, spread a little more widely than the pilot expects."""
    mean, draws = mean_and_draws(pilot.blocks, len(pilot.terms))
    return mean + 1.25 * (draws - mean)


def posterior_terms(tree: xr.DataTree) -> Floats:
    """Likewise at evenly spaced draws from a fit."""
    posterior = with_effects(tree)
    parts = [flat(posterior[name]) for name in ("b", "r") if name in posterior]
    places = np.linspace(0, len(parts[0]) - 1, POINTS, dtype=int)
    return np.hstack([part[places] for part in parts], dtype=float)
