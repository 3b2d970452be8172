"""Coordinates for the baseline of a study with no events, or nothing else.

Its posterior is its wide prior up to a steep wall, which no normal suits. So it is measured from that wall,
and effects_coordinates.stan stretches its noise on the open side.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ratepool.arrays import Floats
from ratepool.engine.pilot import Pilot, effects_design
from ratepool.engine.rows import group_sums
from ratepool.model.glmm import Model


def wall_sides(model: Model) -> Floats:
    """For each baseline: 1 if it has a wall above it, -1 for one below, and otherwise 0."""
    if not (model.baselines and model.family.counts):
        return np.zeros(0)
    study, count = model.baselines.index, model.baselines.size
    events, trials = (group_sums(each, study, count) for each in (model.events, model.trials))
    return (trials > 0) * (1.0 * (events == 0) - (events == trials) * model.family.link.bounded)


def from_walls(model: Model, pilot: Pilot) -> Pilot:
    """Each such baseline gets an SD of one, about where its study would expect one exception."""
    sides = wall_sides(model)
    if not (model.baselines and sides.any()):
        return pilot
    *earlier, block = pilot.blocks
    study, is_walled, terms = model.baselines.index, sides != 0, pilot.terms
    design = sparse.hstack([sparse.csr_array(model.design), effects_design(model)], format="csr")
    design = design * ~np.isin(np.arange(len(terms)), block.terms)  # without the baselines
    expected = model.trials * np.exp(sides[study] * (model.offset + design @ terms))
    totals = np.where(is_walled, group_sums(expected, study, len(sides)), 1)
    shares = is_walled[study] * expected / totals[study]
    shift = sparse.csr_array((shares, (study, np.arange(len(study)))), (len(sides), len(study))) @ design
    walled = replace(
        block,
        weight=np.where(is_walled, 1.0, block.weight),
        pull=np.where(is_walled, shift @ terms - sides * np.log(totals), block.pull),
        shift=sparse.csr_array(shift + sparse.csr_array(block.shift) * ~is_walled[:, None]),
    )
    return replace(pilot, blocks=[*earlier, walled])
