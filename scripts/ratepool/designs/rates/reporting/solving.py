"""Whether any sum or difference of the published counts equals a small one.

Two withheld cells in each row and column of a two-way table do not rule that out, so it is tested exactly.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from ratepool.arrays import Floats, Mask
from ratepool.designs.rates.reporting.suppression import CountThreshold, Partition
from ratepool.engine.rows import first_rows, patterns

NEGLIGIBLE = 1e-6


def withhold_until_unsolvable(tables: Sequence[Partition], threshold: CountThreshold) -> None:
    """Adds to the tables' withheld cells, in the finest table that helps to solve for a small one."""
    while weights := solving_weights(tables, threshold.counts.used):
        helping = [pair for pair in zip(tables, weights, strict=True) if pair[1].any()]
        if not helping:
            return  # the cell is the grand total
        table, weight = max(helping, key=lambda pair: len(pair[1]))
        weighty = np.flatnonzero(weight > weight.max() / 2)
        table.uncounted[weighty[threshold.cost(table.cell)[weighty].argmin()]] = True


def solving_weights(tables: Sequence[Partition], used: Mask) -> list[Floats]:
    """By table, the size of each shown cell's weight in a sum that is a small cell. Empty if no sum is."""
    every = [*tables, Partition.shown(0 * tables[0].cell)]
    distinct = first_rows(patterns(*(table.cell[used] for table in tables)))
    rows, ones = np.flatnonzero(used)[distinct], np.ones(len(distinct))
    cells = sparse.vstack(
        [
            sparse.coo_array((ones, (table.cell[rows], np.arange(len(rows)))), (len(table.small), len(rows)))
            for table in every
        ],
        format="csr",
    )
    sizes = cells @ ones
    scale = ~np.concatenate([table.uncounted for table in every]) / np.sqrt(np.maximum(sizes, 1))
    published = (sparse.diags_array(scale) @ cells).T

    def nearest(target: Floats) -> Floats:
        return lsqr(published, target, atol=1e-13, btol=1e-13, iter_lim=100_000)[0]

    # A cell is solved if a random change that keeps every published count keeps its own too.
    change = np.random.default_rng(0).normal(size=len(rows))
    change -= published @ nearest(change)
    small = np.concatenate([table.small for table in every]) & (sizes > 0)
    if not len(solved := np.flatnonzero(small & (np.abs(cells @ change) < NEGLIGIBLE))):
        return []
    weights = np.abs(scale * nearest(cells[solved[:1]].toarray()[0]))
    ends = np.cumsum([len(table.small) for table in tables])
    return np.split(weights * (weights > NEGLIGIBLE), ends)[:-1]
