"""Which units' paths over time are withheld."""

import numpy as np

from ratepool.arrays import Mask
from ratepool.designs.rates.periods import Periods
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.solving import solving_weights
from ratepool.designs.rates.reporting.suppression import Partition, blocks
from ratepool.engine.rows import patterns


def hidden_paths(model: FittedModel, position: int, periods: Periods) -> Mask:
    """A path with a small cell is withheld whole. So are more, until nothing small can be had by subtraction
    from the periods' totals or from another table.
    """
    privacy, counts, unit = model.privacy, model.counts, model.counts.groupings[position].index
    hidden = privacy.units[position].uncounted.copy()
    if not (privacy.fewest or privacy.threshold.least):
        return hidden
    _, first, cell = np.unique(patterns(unit, periods.index), return_index=True, return_inverse=True)
    owner, small, cost = unit[first], privacy.is_small(cell), privacy.threshold.cost(unit)
    hidden[owner[small]] = True
    # The total of a unit that is seen once is published, so it covers for nothing.
    can_cover = np.bincount(owner, np.bincount(cell, counts.trials) > 0)[owner] > 1
    earlier = [*privacy.tables, *privacy.margins]
    tables = [(table, blocks(cell, table.cell)) for table in (Partition.shown(periods.index), *earlier)]
    while True:
        paths, exposed = Partition(cell, small, hidden[owner]), np.zeros(len(owner), bool)
        for table, block in tables:
            people = np.bincount(block[cell], hidden[unit])[block]
            exposed |= paths.exposed(privacy.threshold, table, block) | (
                (people > 0) & (people < privacy.fewest)
            )
        exposed &= can_cover & ~paths.uncounted
        if privacy.threshold.least and not exposed.any():
            weights = solving_weights([paths, *earlier], counts.used)
            exposed = weights[0] > 0 if weights else exposed
        if not len(spare := owner[exposed]):
            return hidden
        hidden[spare[cost[spare].argmin()]] = True
