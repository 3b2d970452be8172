"""Which cells of a table are withheld so that no small count can be read from it, or worked out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ratepool.arrays import Floats, Integers, Mask
from ratepool.model.glmm import Model


@dataclass(frozen=True)
class Threshold:
    """A count is small if it is below `least`. So is one that is that close to its trials."""

    counts: Model
    least: int  # 0 unless small counts are suppressed

    def rarer(self, cell: Integers, rows: Mask | bool = True) -> Floats:
        """By cell, over these rows: the events, or the trials without one if those are fewer."""
        events, trials = (np.bincount(cell, each * rows) for each in (self.counts.events, self.counts.trials))
        return np.minimum(events, trials - events) if self.counts.family.link.bounded else events

    def is_small(self, cell: Integers, rows: Mask | bool = True) -> Mask:
        """A cell with no trials has no count."""
        return (self.rarer(cell, rows) < self.least) & (np.bincount(cell, self.counts.trials * rows) > 0)


@dataclass(frozen=True)
class Division:
    """The rows as one table divides them into cells."""

    cell: Integers  # of each row
    small: Mask  # by cell
    uncounted: Mask  # the small cells, and those whose counts would give them away

    @classmethod
    def of(cls, cell: Integers, earlier: Sequence["Division"], fewest: int) -> Self:
        """What a table must withhold for having few rows, given the tables that are published before it."""
        sizes = np.bincount(cell)
        small = sizes < fewest
        uncounted = small.copy()
        for table in earlier if fewest else ():
            block = _blocks(cell, table.cell)
            own, others, others_small = (
                np.bincount(block[cell], rows)
                for rows in (uncounted[cell], table.uncounted[table.cell], table.small[table.cell])
            )
            exposed = (own + others > 0) & (own < fewest) & (others_small < fewest)
            uncounted[_smallest(sizes, exposed[block] & ~uncounted, block)] = True
        return cls(cell, small, uncounted)

    def suppressed(self, threshold: Threshold, earlier: Sequence["Division"]) -> Self:
        """With small counts withheld too. Any sum that subtraction gives is of several cells, and not small.

        The grand total is taken to be known, since the estimates nearly give it.
        """
        if not threshold.least:
            return self
        small = self.small | threshold.is_small(self.cell)
        uncounted, sizes = self.uncounted | small, threshold.rarer(self.cell)
        has_trials = np.bincount(self.cell, threshold.counts.trials) > 0
        whole = Division(0 * self.cell, np.zeros(1, bool), np.zeros(1, bool))
        tables = [(table, _blocks(self.cell, table.cell)) for table in earlier or [whole]]
        before = -1
        while before < (before := uncounted.sum()):
            for table, block in tables:
                own = Division(self.cell, small, uncounted)
                has_own = np.bincount(block, uncounted & has_trials) > 0
                exposed = np.where(
                    has_own,
                    own._tells(threshold, block[self.cell]),
                    table._tells(threshold, block[self.cell]),
                )
                uncounted[_smallest(sizes, exposed[block] & ~uncounted & has_trials, block)] = True
        return type(self)(self.cell, small, uncounted)

    def _tells(self, threshold: Threshold, block: Integers) -> Mask:
        """By block of rows: whether the sum of its withheld cells is one cell's count, or is small."""
        rows = self.uncounted[self.cell] & threshold.counts.used
        first = np.unique(self.cell[rows], return_index=True)[1]
        cells = np.bincount(block[rows][first], minlength=block.max() + 1)
        return (cells == 1) | threshold.is_small(block, rows)


def _smallest(sizes: Floats, allowed: Mask, block: Integers) -> Integers:
    """The smallest of the allowed cells in each block."""
    spare = np.flatnonzero(allowed)
    spare = spare[np.argsort(sizes[spare], kind="stable")]
    return spare[np.unique(block[spare], return_index=True)[1]]


def _blocks(cell: Integers, other: Integers) -> Integers:
    """Each cell's block. Sums over two tables are of the same rows just where their cells form one."""
    cells = cell.max() + 1
    size = cells + other.max() + 1
    links = coo_array((np.ones(len(cell), bool), (cell, cells + other)), shape=(size, size))
    return connected_components(links, directed=False)[1][:cells]
